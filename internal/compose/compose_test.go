package compose_test

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

func TestANewPoolAsksForEverythingAtOnce(t *testing.T) {
	w := newWorld(t, inS3("a"))
	w.Pool.Labels = map[string]string{"app.kubernetes.io/instance": "pools"}
	w.Pool.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "pools:nodepool.crossplane.io/NodePool:team-a/web"}
	p, err := pool.Resolve(pool.Inputs{Pool: w.Pool, Class: w.Class})
	if err != nil {
		t.Fatal(err)
	}
	revision, group, sum := p.Target.Revision, p.Identity.Group(p.Shape), naming.Hash(64, "v1 pods=0 a")
	key := "nodepool/prod/team-a/web/" + revision

	metadata := func(name, external string) metav1.ObjectMeta {
		m := metav1.ObjectMeta{Name: name, Namespace: "team-a", Labels: map[string]string{mr.LabelPool: "web", mr.LabelClass: "default"}}
		if external != "" {
			m.Annotations = map[string]string{"crossplane.io/external-name": external}
		}
		return m
	}
	kind := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: "nodepool.m.crossplane.io/v1alpha1", Kind: kind}
	}
	spec := mr.ResourceSpec{Pool: p.Identity.Spec(), ProviderConfigRef: api.ProviderConfigRef{Name: "default"}, ManagementPolicies: xpv2.ManagementPolicies{"*"}}
	got := w.step()
	equal(t, "resources", compose.Resources{
		Secrets: []*compose.Secret{{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metadata("web-payload-"+sum[:16], ""),
			Immutable: true, Type: compose.SecretType, Data: map[string]string{"payload": "djEgcG9kcz0wIGE="},
		}},
		Objects: []*mr.Object{{TypeMeta: kind("Object"), ObjectMeta: metadata("web-"+revision, key), Spec: mr.ObjectSpec{
			ResourceSpec: spec,
			ForProvider:  mr.ObjectParameters{Revision: revision, Payload: mr.Payload{SHA256: sum}, SecretName: "web-payload-" + sum[:16]},
		}}},
		Template: &mr.LaunchTemplate{TypeMeta: kind("LaunchTemplate"), ObjectMeta: metadata("web", "nodepool/prod/team-a/web"), Spec: mr.LaunchTemplateSpec{
			ResourceSpec: spec,
			ForProvider: mr.LaunchTemplateParameters{RevisionHistoryLimit: 2, Hardware: &p.Hardware, Desired: &mr.Revision{
				RevisionInfo: mr.RevisionInfo{Revision: revision, Payload: &mr.Payload{SHA256: sum}, Fingerprint: p.Fingerprint},
				Machine:      p.Machine, UserData: []byte("v1 s3://prod-user-data/" + key),
			}},
		}},
		Groups: []*mr.NodeGroup{{TypeMeta: kind("NodeGroup"), ObjectMeta: metadata("web-"+group[len(group)-8:], group), Spec: mr.NodeGroupSpec{
			ResourceSpec: spec,
			ForProvider:  mr.NodeGroupParameters{GroupShape: p.Shape, Scaling: mr.Scaling{Min: 1, Max: 10, Initial: 1}, Standing: p.Standing, Target: &p.Target},
		}}},
	}, got.Resources)
	equal(t, "state", "Valid Creating Healthy", state(got.Status))
	equal(t, "ready", false, got.Ready)

	settled := w.settle()
	equal(t, "settled resources", got.Resources, settled.Resources)
	equal(t, "ready", true, settled.Ready)
	settled.Status.Conditions = nil
	equal(t, "status", api.NodePoolStatus{
		CurrentRevision: revision, TargetRevision: revision,
		KubernetesVersion: "1.33", Release: "1.33.5-20261201", LatestRelease: "1.33.5-20261201",
		Nodes:          &api.NodeCount{Total: 3, Updated: 3},
		NodeGroup:      &api.NodeGroupIdentifiers{Name: group, ARN: "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod/" + group, AutoScalingGroup: "eks-" + group},
		LaunchTemplate: &api.LaunchTemplateIdentifiers{Name: "nodepool/prod/team-a/web", ID: "lt-0123456789abcdef0", Version: 1},
	}, settled.Status)
}

func TestPendingChange(t *testing.T) {
	type change struct {
		Action    api.ChangeAction
		Fields    []string
		FromClass bool
	}
	const upgraded = `status: {cluster: {version: "1.34"}, images: [{name: AL2023_x86_64_STANDARD, release: 1.34.1-20270101}]}`
	const published = `status: {images: [{name: AL2023_x86_64_STANDARD, release: 1.33.6-20270101}, {name: nightly, id: ami-0002}]}`
	for name, c := range map[string]struct {
		before, after, class string
		want                 change
	}{
		"Size":                {after: "size: {max: 20}"},
		"ClusterUpgrade":      {class: upgraded},
		"NewRelease":          {class: published},
		"NewAMI":              {before: "image: {name: nightly}", class: published},
		"OwnEdit":             {after: "maxPods: 9, volumes: {root: {size: 50Gi}}", want: change{api.ActionRoll, []string{"volumes", "maxPods"}, false}},
		"ClassEdit":           {class: "spec: {tags: {a: b}}", want: change{api.ActionRoll, []string{"tags"}, true}},
		"FollowedRelease":     {before: "image: {release: Latest}", class: published, want: change{api.ActionRoll, []string{"image.release"}, true}},
		"FollowedAMI":         {before: "image: {name: nightly, release: Latest}", class: published, want: change{api.ActionRoll, []string{"image"}, true}},
		"FollowedCluster":     {before: "kubernetesVersion: Cluster", class: upgraded, want: change{api.ActionRoll, []string{"kubernetesVersion", "image.release"}, true}},
		"Replacement":         {after: "capacityType: Spot", want: change{api.ActionReplace, []string{"capacityType"}, false}},
		"ReplacementUpgrades": {after: "capacityType: Spot", class: upgraded, want: change{api.ActionReplace, []string{"capacityType", "kubernetesVersion", "image.release"}, false}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.before)
			w.settle()
			w.Class = pooltest.Class(c.class)
			result := w.edit(c.before, c.after).step()
			var got change
			if p := result.Status.PendingChange; p != nil {
				got.Action, got.Fields = p.Action, p.Fields
				equal(t, "overrides budgets", p.Action == api.ActionReplace, p.OverridesBudgets)
				equal(t, "says so", p.OverridesBudgets, strings.Contains(result.Status.Conditions[1].Message, "overrides disruption budgets"))
			}
			for _, g := range result.Resources.Groups {
				got.FromClass = got.FromClass || (g.Spec.ForProvider.Target != nil && g.Spec.ForProvider.Target.Gate.FromClass)
			}
			equal(t, "change", c.want, got)
			equal(t, "ready", true, result.Ready)
			equal(t, "change afterwards", nil, w.settle().Status.PendingChange)
		})
	}
}

func TestConditionsCarryTheProvidersWord(t *testing.T) {
	failure := &api.Failure{Code: "PodEvictionFailure", Message: "Reached max retries.", UpdateID: "u-1", ResourceIDs: []string{"i-1"}}
	for name, c := range map[string]struct {
		report         func(r compose.Resources, at *mr.NodeGroupObservation)
		state, message string
	}{
		"NoWordYet": {func(_ compose.Resources, at *mr.NodeGroupObservation) { at.Progress.Reason = "" }, "Valid Preparing Healthy", ""},
		"Rolling":   {func(_ compose.Resources, at *mr.NodeGroupObservation) { at.Progress.Reason = api.ReasonRolling }, "Valid Rolling Healthy", ""},
		"Paused":    {func(_ compose.Resources, at *mr.NodeGroupObservation) { at.Progress.Reason = api.ReasonPaused }, "Valid Paused Healthy", ""},
		"OfAnEarlierChange": {func(_ compose.Resources, at *mr.NodeGroupObservation) {
			at.Progress = mr.Progress{Reason: api.ReasonPaused, Change: "000000"}
		}, "Valid Preparing Healthy", ""},
		"Failed": {func(_ compose.Resources, at *mr.NodeGroupObservation) {
			at.Progress.Reason, at.Progress.Failure, at.Progress.Message = api.ReasonRolloutFailed, failure, "Then try again."
		}, "Valid Failed RolloutFailed", "PodEvictionFailure in update u-1 (i-1): Reached max retries. The team that owns the pods can fix it: " +
			"let their disruption budgets allow an eviction, or set rollout.override.force. Then try again."},
		"Refused": {func(r compose.Resources, _ *mr.NodeGroupObservation) {
			r.Template.Status.SetConditions(xpv2.Condition{Type: xpv2.TypeSynced, Reason: xpv2.ReasonReconcileError, Message: "AccessDenied"})
		}, "Valid Preparing AWSError", "LaunchTemplate web: AccessDenied"},
		"ObjectLost": {func(r compose.Resources, _ *mr.NodeGroupObservation) {
			r.Objects[0].Status.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Reason: api.ReasonObjectMissing, Message: "gone"})
		}, "Valid Preparing ObjectMissing", "gone"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, inS3("a"))
			w.settle()
			change := w.edit(inS3("b")).prepare().Status.PendingChange.ID
			at := &w.Observed.Groups[0].Status.AtProvider
			at.Progress = mr.Progress{Reason: api.ReasonPreparing, Change: change}
			c.report(w.Observed, at)
			got := w.step()
			equal(t, "state", c.state, state(got.Status))
			equal(t, "message", c.message, got.Status.Conditions[2].Message)
			equal(t, "ready", true, got.Ready)
		})
	}
}

func TestABadNewPoolAsksForNothing(t *testing.T) {
	w := newWorld(t, inS3("a"), "zones: [mars-1a]")
	got, err := compose.Compose(w.Request, w.render)
	equal(t, "field", "spec.zones[0]", pool.FaultsOf(err)[0].Field)
	equal(t, "state", "InvalidSpec Invalid Healthy", state(got.Status))
	equal(t, "resources", compose.Resources{}, got.Resources)
}

func TestABadEditChangesNothingButTheBrakes(t *testing.T) {
	const bad = "zones: [mars-1a], labels: {a: b}, maxPods: 9"
	window := []api.MaintenanceWindow{{Schedule: "0 2 * * SAT", Duration: "2h"}}
	for name, c := range map[string]struct {
		edit, class string
		want        func(*mr.NodeGroupParameters)
	}{
		"NoBrake":        {want: func(*mr.NodeGroupParameters) {}},
		"Pause":          {edit: "rollout: {paused: true}", want: func(p *mr.NodeGroupParameters) { p.Target.Gate.Paused = true }},
		"PauseByClass":   {class: "spec: {defaults: {rollout: {paused: true}}}, status: null", want: func(p *mr.NodeGroupParameters) { p.Target.Gate.Paused = true }},
		"Window":         {edit: "rollout: {maintenanceWindows: [{schedule: 0 2 * * SAT, duration: 2h}]}", want: func(p *mr.NodeGroupParameters) { p.Target.Gate.MaintenanceWindows = window }},
		"BadWindow":      {edit: "rollout: {maintenanceWindows: [{schedule: never, duration: 2h}]}", want: func(*mr.NodeGroupParameters) {}},
		"Larger":         {edit: "size: {min: 4, max: 9}", want: func(p *mr.NodeGroupParameters) { p.Scaling.Min, p.Scaling.Max = 4, 9 }},
		"Smaller":        {edit: "size: {min: 1, max: 2}", want: func(*mr.NodeGroupParameters) {}},
		"PastPolicy":     {edit: "size: {max: 9}", class: "spec: {policy: {maxSize: 8}}", want: func(*mr.NodeGroupParameters) {}},
		"OtherNamespace": {edit: "size: {max: 9}", class: "spec: {policy: {namespaces: [other]}}", want: func(*mr.NodeGroupParameters) {}},
	} {
		t.Run(name, func(t *testing.T) {
			const size = "size: {min: 2, max: 5}"
			w := newWorld(t, inS3("a"), size)
			want := w.settle().Resources.Unchanged()
			want.Groups[0].Spec.ForProvider.Target.Gate.Held = true
			c.want(&want.Groups[0].Spec.ForProvider)
			w.Class = pooltest.Class(c.class)
			got := w.edit(inS3("b"), size, bad, c.edit).step()
			standing := got.Resources.Groups[0].Spec.ForProvider.Standing
			equal(t, "what the class is told", got.Status.Conditions[0].Reason, standing.Invalid)
			want.Groups[0].Spec.ForProvider.Standing = standing
			equal(t, "resources", want, got.Resources)
			equal(t, "progress", api.ReasonInvalid, got.Status.Conditions[1].Reason)
			equal(t, "ready", true, got.Ready)
		})
	}
}

func TestOrphanReachesAllOfAPoolWhoseClassIsMissing(t *testing.T) {
	w := newWorld(t, inS3("a"))
	w.settle()
	w.Class = nil
	for _, spec := range []string{orphan, ""} { // Without the class, no one can tell that the default is Delete.
		got := w.edit(spec).step().Resources
		equal(t, "policies", []string{", orphaned", ", orphaned", ", orphaned"}, []string{policy(got.Template), policy(got.Groups[0]), policy(got.Objects[0])})
	}
}

func TestAResourceDeletedByHandIsReleasedOnlyOnceTheProviderAsks(t *testing.T) {
	w := newWorld(t)
	w.settle()
	for reason, want := range map[xpv2.ConditionReason]string{xpv2.ReasonDeleting: "target", api.ReasonDeletionUnconfirmed: "target, orphaned"} {
		g := w.group(old)
		g.DeletionTimestamp = new(metav1.Now())
		g.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Reason: reason})
		equal(t, string(reason), map[string]string{old: want}, groups(w.step()))
	}
}

func TestATemplateWithoutATermIsVouchedForUnlessItsPoolIsAboutToBeCollected(t *testing.T) {
	for _, ownerGone := range []bool{false, true} {
		w := newWorld(t)
		w.settle()
		w.Observed.Template.Status.Term, w.OwnerGone = "", ownerGone
		holder := naming.Holder(w.Observed.Template)
		equal(t, "vouched for", !ownerGone, w.step().Resources.Template.Annotations[naming.AnnotationOwnerSeen] == holder)
	}
}

func TestHalfOfAClassEditChangesNothing(t *testing.T) {
	w := newWorld(t, inS3("a"))
	before := w.settle()
	w.Class = pooltest.Class("metadata: {generation: 2}, spec: {tags: {a: b}}, status: {observedGeneration: 1}")
	held := w.step()
	equal(t, "resources", before.Resources, held.Resources)
	equal(t, "state", "Valid Preparing Healthy", state(held.Status))
}

func TestAClassBeingDeletedKeepsItsPoolsAndTakesNoMore(t *testing.T) {
	w := newWorld(t)
	before := w.settle()
	w.Class.DeletionTimestamp = new(metav1.Now())
	equal(t, "result", before, w.step())
	w.wipe()
	got, _ := compose.Compose(w.Request, w.render)
	equal(t, "state", "ClassNotReady Invalid Healthy", state(got.Status))
}

func TestARebuiltControlPlaneKeepsTheAMIThatRuns(t *testing.T) {
	w := newWorld(t, "image: {name: nightly}", inS3("a"))
	before := w.settle()
	reported := w.wipe()
	w.Class = pooltest.Class("status: {images: [{name: nightly, id: ami-0002}]}")
	for range 2 {
		asking := w.step().Resources
		equal(t, "resources before the template reports", 1, len(asking.All()))
		equal(t, "revision before the template reports", nil, asking.Template.Spec.ForProvider.Desired)
	}
	w.report(reported)
	before.Resources.Groups[0].Spec.ForProvider.Standing.Basis = fleet.Basis(w.Class)
	equal(t, "resources", before.Resources, w.step().Resources)
	composetest.Finish(w.Observed)
	equal(t, "latest", "ami-0002", w.step().Status.LatestRelease)
}
