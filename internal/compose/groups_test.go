package compose_test

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
)

const (
	old, next = "m6i.large", "m7i.large"
	replaced  = "instanceTypes: [" + next + "]"
	orphan    = "deletionPolicy: Orphan"
)

// replacing returns a pool whose successor could take over.
func replacing(t *testing.T, spec string) *world {
	t.Helper()
	w := newWorld(t, spec)
	w.settle()
	w.edit(spec, replaced).step()
	composetest.Finish(w.Observed)
	return w
}

func TestTheOldGroupStaysUntilEKSNoLongerHasIt(t *testing.T) {
	for name, c := range map[string]struct {
		report func(*mr.NodeGroup)
		stays  bool
	}{
		"Serving":       {func(*mr.NodeGroup) {}, true},
		"Unseen":        {func(g *mr.NodeGroup) { g.Status = mr.NodeGroupStatus{} }, true},
		"BeingDeleted":  {func(g *mr.NodeGroup) { g.Status.AtProvider.State = mr.StateDeleting }, true},
		"DeletedByHand": {func(g *mr.NodeGroup) { g.DeletionTimestamp = new(metav1.Now()) }, true},
		"StaleStatus":   {func(g *mr.NodeGroup) { g.Status.AtProvider.ARN = ""; g.Generation++ }, true},
		"Gone":          {func(g *mr.NodeGroup) { g.Status.AtProvider.ARN = "" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := replacing(t, "")
			c.report(w.group(old))
			got, want := w.step(), map[string]string{next: "target"}
			if c.stays {
				want[old] = "outgoing"
			}
			equal(t, "groups", want, groups(got))
			equal(t, "ready", true, got.Ready)
		})
	}
}

func TestAReplacementIsNotOverWhileTheTemplateReportsTheOldGroup(t *testing.T) {
	for name, c := range map[string]struct {
		reported []string
		want     string
	}{
		"BothGroups":         {[]string{old, next}, "Valid Replacing Healthy"},
		"BeforeTheSuccessor": {[]string{old}, "Valid Replacing Healthy"},
		"OnlyTheSuccessor":   {[]string{next}, "Valid Settled Healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			w := replacing(t, "")
			at := &w.Observed.Template.Status.AtProvider
			for _, instanceType := range c.reported {
				at.NodeGroups = append(at.NodeGroups, mr.GroupSummary{Name: meta.GetExternalName(w.group(instanceType)), State: mr.StateActive})
			}
			composetest.Finish(w.Observed)
			w.step()
			equal(t, "state", c.want, state(w.step().Status))
		})
	}
}

func TestOrphanGrantsDeleteBeforeItRetiresAGroup(t *testing.T) {
	w := replacing(t, orphan)
	w.group(next).Status.AtProvider.Succeeds = nil
	equal(t, "before the successor serves", map[string]string{old: "outgoing, orphaned", next: "target, orphaned"}, groups(w.step()))
	composetest.Finish(w.Observed)
	equal(t, "once it does", map[string]string{old: "outgoing", next: "target, orphaned"}, groups(w.step()))
	equal(t, "at last", map[string]string{next: "target, orphaned"}, groups(w.settle()))
}

func TestARevertEndsWithOneGroup(t *testing.T) {
	t.Run("BeforeTheSuccessorExists", func(t *testing.T) {
		w := newWorld(t)
		before := w.settle()
		w.edit(replaced).prepare()
		equal(t, "resources", before.Resources, w.edit().prepare().Resources)
	})
	t.Run("AsTheSuccessorTakesOver", func(t *testing.T) {
		w := replacing(t, "").edit()
		for range 2 {
			equal(t, "groups", map[string]string{old: "target", next: "outgoing"}, groups(w.step()))
		}
		equal(t, "at last", map[string]string{old: "target"}, groups(w.settle()))
	})
	t.Run("WhileTheOldGroupIsDeleted", func(t *testing.T) {
		w := replacing(t, "").edit()
		dying := w.group(old)
		dying.DeletionTimestamp, dying.Status.AtProvider.Succeeds = new(metav1.Now()), []string{meta.GetExternalName(w.group(next))}
		got := w.step()
		equal(t, "groups", map[string]string{old: "target", next: "outgoing"}, groups(got))
		equal(t, "state", "Valid Preparing Healthy", state(got.Status))
	})
}

func TestARebuiltControlPlaneTakesBackAnOutgoingGroup(t *testing.T) {
	w := replacing(t, "")
	outgoing := w.group(old)
	reported := w.wipe()
	reported.NodeGroups = []mr.GroupSummary{{Name: meta.GetExternalName(outgoing), GroupShape: outgoing.Spec.ForProvider.GroupShape, State: mr.StateActive, Unclaimed: true}}
	w.step()
	w.report(reported)
	equal(t, "groups", map[string]string{old: "outgoing", next: "target"}, groups(w.step()))
	equal(t, "name", outgoing.Name, w.group(old).Name)

	composetest.Finish(w.Observed)
	w.group(old).Status = mr.NodeGroupStatus{}
	equal(t, "before the provider has seen it", map[string]string{old: "outgoing", next: "target"}, groups(w.step()))
	w.Observed.Template.Status.AtProvider.NodeGroups = nil
	equal(t, "at last", map[string]string{next: "target"}, groups(w.settle()))
}

func TestARebuiltControlPlaneStartsNoChangeBeforeItKnowsWhatRuns(t *testing.T) {
	for name, edit := range map[string]string{"Roll": "maxPods: 9", "Replacement": "capacityType: Spot"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.settle()
			running := w.Observed.Groups[0]
			reported := w.wipe()
			reported.NodeGroups = []mr.GroupSummary{{Name: meta.GetExternalName(running), GroupShape: running.Spec.ForProvider.GroupShape, State: mr.StateActive, Unclaimed: true}}
			w.edit(edit).step()
			w.report(reported)
			for _, g := range w.step().Resources.Groups {
				if target := g.Spec.ForProvider.Target; target != nil {
					equal(t, "held", true, target.Gate.Held)
				}
			}
		})
	}
}

func TestAFailedRollThatEKSReportsAsDoneCountsAsTheClasss(t *testing.T) {
	for code, want := range map[string]bool{"NodeCreationFailure": true, "PodEvictionFailure": false} {
		w := newWorld(t)
		w.settle()
		g := w.Observed.Groups[0]
		at, change := &g.Status.AtProvider, g.Spec.ForProvider.Target.Gate.Change
		at.Progress.Change = change
		at.Rollout.LastFailure = &mr.RolloutFailure{Reason: api.ReasonRolloutFailed, Change: change, Cause: &api.Failure{Code: code}}
		equal(t, code, want, w.step().Resources.Groups[0].Spec.ForProvider.Target.Gate.FromClass)
	}
}

func TestAGroupThatAStaleTemplateStillReportsIsNotDroppedAndMadeAgain(t *testing.T) {
	w := replacing(t, "")
	outgoing, reported := w.group(old), &w.Observed.Template.Status.AtProvider
	outgoing.Status.AtProvider.ARN = ""
	reported.NodeGroups = []mr.GroupSummary{{Name: meta.GetExternalName(outgoing), GroupShape: outgoing.Spec.ForProvider.GroupShape, State: mr.StateActive, Unclaimed: true}}
	equal(t, "groups", map[string]string{next: "target", old: "outgoing"}, groups(w.step()))
}
