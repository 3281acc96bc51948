package report

import (
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/live"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

func TestStatusShowsAGroupsPhaseAndItsDrain(t *testing.T) {
	const budget = "budget team-a/web allows no eviction"
	since := metav1.NewTime(time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC))
	for name, tc := range map[string]struct {
		state rollout.State
		want  string
	}{
		"Settled": {rollout.State{Phase: mr.PhaseSettled, Since: since}, ""},
		"Soaking": {
			rollout.State{Phase: mr.PhaseSoaking, Since: since, Due: metav1.NewTime(since.Add(30 * time.Minute))},
			"Phase: Soaking since 2027-01-04T10:00:00Z, overdue after 2027-01-04T10:30:00Z",
		},
		"Approval": {
			rollout.State{Phase: mr.PhaseSoaking, WaitingFor: mr.Wait{Reason: api.ReasonWaitingForApproval}},
			"Phase: Soaking; WaitingForApproval",
		},
		"Draining": {
			rollout.State{Phase: mr.PhaseDraining, WaitingFor: mr.Wait{Message: "Draining: " + budget}, Drain: mr.DrainState{WaitingFor: budget}},
			"Phase: Draining Drain: " + budget,
		},
		"Shrinking": {rollout.State{Phase: mr.PhaseSettled, Drain: mr.DrainState{WaitingFor: budget}}, "Drain: " + budget},
	} {
		var group mr.NodeGroup
		rollout.Store(&group.Status.AtProvider, tc.state)
		_, below, _ := strings.Cut(StatusText(live.Summarise(&live.Snapshot{Groups: []mr.NodeGroup{group}})), "outgoing\n")
		if got := strings.Join(strings.Fields(below), " "); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestStatusShowsAHandover(t *testing.T) {
	p := api.NodePool{Status: api.NodePoolStatus{Handover: &api.HandoverStatus{NodeGroup: "old", Phase: api.HandoverDrained, Message: "old may go"}}}
	if got := StatusText(live.Summarise(&live.Snapshot{Pools: []api.NodePool{p}})); !strings.Contains(got, "Handover:  Drained: old may go\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestStatusSaysHowToEndADeletionThatDrains(t *testing.T) {
	const advice = "annotate the LaunchTemplate"
	group := mr.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "web", DeletionTimestamp: new(metav1.Now())}}
	group.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Reason: xpv2.ReasonDeleting, Message: advice})
	got := StatusText(live.Summarise(&live.Snapshot{Groups: []mr.NodeGroup{group}}))
	if !strings.Contains(strings.Join(strings.Fields(got), " "), "NodeGroup/web Deleting "+advice) {
		t.Errorf("got:\n%s", got)
	}
}
