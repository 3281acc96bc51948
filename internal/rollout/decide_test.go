package rollout

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const (
	starts  = "Rolling do:Roll slot"
	rolling = "Rolling slot"
	noJoin  = "NodeCreationFailure"
)

func TestARollWaitsAtEachGateInTurn(t *testing.T) {
	play(t, map[string][]step{
		"NoGate": {{nothing, "Settled"}, {edit("b"), starts}, {rollRuns, rolling}, {rollSucceeds, "Settled"}},
		"EveryGate": {
			{all(edit("b"), fromClass("1"), hold, pause, onSundays, func(s *scene) {
				s.Managed, s.Missing, s.Class = false, "object", Class{Changing: []string{"x"}, Failed: []string{"y"}}
			}), "Waiting/Preparing"},
			{release, "Waiting/Paused"},
			{resume, "Waiting/WaitingForWindow"},
			{after(24 * time.Hour), "Waiting/Preparing"},
			{func(s *scene) { s.Managed = true }, "Waiting/HeldByClass"},
			{func(s *scene) { s.Class.Failed = nil }, "Waiting/WaitingForSlot"},
			{func(s *scene) { s.Class.Changing = nil }, "Waiting/Preparing"},
			{func(s *scene) { s.Missing = "" }, starts},
		},
		"AnOverridePassesNeitherAHoldNorTheSlots": {
			{all(edit("b"), hold, pause, onSundays, override(1), func(s *scene) { s.Class.Changing = []string{"x"} }), "Waiting/Preparing"},
			{release, "Waiting/WaitingForSlot"},
			{func(s *scene) { s.Class.Changing = nil }, starts},
		},
		"Reverted": {{all(edit("b"), pause), "Waiting/Paused"}, {edit("a"), "Settled"}},
		"EditsGoFirst": {
			{all(edit("b"), func(s *scene) { s.Edits = Edits{Tags: EditDue, Config: EditDue} }), "Waiting/Preparing do:Tag"},
			{func(s *scene) { s.Edits.Tags = EditPending }, "Waiting/Preparing do:Configure"},
			{func(s *scene) { s.Edits.Config = EditPending }, "Waiting/Preparing"},
			{func(s *scene) { s.Edits.Config = EditDone }, starts},
		},
		"EditsPassAPause":         {{all(edit("b"), pause, hold, func(s *scene) { s.Edits.Config = EditDue }), "Waiting/Preparing do:Configure"}},
		"NotManaged":              {{func(s *scene) { s.Managed, s.Edits.Config = false, EditDue }, "Settled/Preparing"}},
		"ARollWaitsForTheTerm":    {{all(edit("b"), func(s *scene) { s.Edits.Tags, s.Group.NewTerm = EditPending, true }), "Waiting/Preparing"}},
		"ATakeoverWaitsForNoRoll": {{all(rollRuns, func(s *scene) { s.Edits.Tags, s.Group.NewTerm = EditDue, true }), "Rolling do:Tag slot"}},
		"ARefusedRollStaysDegradedWhileItIsSentAgain": {
			{all(edit("b"), func(s *scene) { s.Refusal = &api.Failure{Code: "AccessDenied"} }), "Failed degraded:RolloutFailed"},
			{func(s *scene) { s.Refusal = nil }, "Rolling do:Roll degraded:RolloutFailed slot"},
			{rollRuns, rolling},
		},
		"TheRequestWasLost": {
			{edit("b"), starts},
			{func(s *scene) { s.Consistent = false }, rolling},
			{func(s *scene) { s.Consistent = true }, starts},
		},
	})
}

func TestAFailedRollIsRememberedUntilNoNodeCanStartFromIt(t *testing.T) {
	const failed = " degraded:RolloutFailed"
	fails := []step{{edit("b"), starts}, {rollRuns, rolling}, {rollFails(noJoin), "Failed" + failed}}[:3:3]
	untold := func(s *scene) { s.Group.LastRoll.To = nil }
	play(t, map[string][]step{
		"NotRetried":             append(fails, step{after(48 * time.Hour), "Failed" + failed}),
		"NotRetriedIfEKSIsVague": append(fails, step{untold, "Failed" + failed}),
		"RevertOutsideTheWindow": append(fails, []step{
			{all(edit("a"), onSundays, untold), "Waiting/WaitingForWindow" + failed},
			{override(1), "Rolling do:Roll" + failed + " slot"},
			{rollRuns, "Rolling" + failed + " slot"},
			{rollSucceeds, "Settled"},
		}...),
		"AnOverrideIsGoodForOneTry": append(fails, []step{
			{override(1), "Rolling do:Roll" + failed + " slot"},
			{all(rollRuns, rollFails(noJoin)), "Failed" + failed},
			{override(2), "Rolling do:Roll" + failed + " slot"},
		}...),
		"ARevertInMidRollIsNotBlamed": {
			{edit("b"), starts}, {rollRuns, rolling}, {edit("a"), rolling},
			{all(rollFails(noJoin), untold), "Rolling do:Roll" + failed + " slot"},
		},
	})
}

func TestAFailureHoldsTheClassUntilItsChangeSucceedsOrIsWithdrawn(t *testing.T) {
	const held = "Failed degraded:RolloutFailed holds-class"
	start := []step{{all(edit("b"), fromClass("1")), starts}, {rollRuns, rolling}}
	fails := append(start[:2:2], step{rollFails(noJoin), held})[:3:3]
	play(t, map[string][]step{
		"Retried": append(fails, []step{
			{override(1), "Rolling do:Roll degraded:RolloutFailed slot holds-class"},
			{rollRuns, "Rolling degraded:RolloutFailed slot holds-class"},
			{rollSucceeds, "Settled"},
		}...),
		"RetryRefused":    append(fails, step{all(override(1), func(s *scene) { s.Refusal = &api.Failure{Code: "AccessDenied"} }), held}),
		"ThePoolsOwnEdit": append(fails, step{all(edit("c"), pause), "Waiting/Paused degraded:RolloutFailed holds-class"}),
		"ThePoolsOwnReplacement": append(fails, []step{
			{func(s *scene) { s.Spec.Target = nil }, "Settled degraded:RolloutFailed holds-class"},
			{func(s *scene) { s.PoolGate = &mr.Gate{FromClass: true, ClassChange: "1"} }, "Settled degraded:RolloutFailed holds-class"},
			{func(s *scene) { s.PoolGate = &mr.Gate{} }, "Settled degraded:RolloutFailed"},
		}...),
		"AnUnrelatedEdit":    append(fails, step{fromClass("2"), held}),
		"ClassReverted":      append(fails, step{all(edit("a"), fromClass(""), pause), "Waiting/Paused degraded:RolloutFailed"}),
		"ClassFixed":         append(fails, step{all(edit("c"), fromClass("2"), pause), "Waiting/Paused degraded:RolloutFailed"}),
		"OneTeamsBudget":     append(start[:2:2], step{rollFails("PodEvictionFailure"), "Failed degraded:RolloutFailed"}),
		"NoCapacity":         append(start[:2:2], step{rollFails("AsgInstanceLaunchFailures"), "Failed degraded:RolloutFailed"}),
		"ARefusalHoldsNoOne": {{all(edit("b"), fromClass("1"), func(s *scene) { s.Refusal = &api.Failure{Code: "AccessDenied"} }), "Failed degraded:RolloutFailed"}},
		"ACreationRetried": {
			{all(successor, edit("b"), fromClass("1")), "Provisioning do:Create slot"},
			{comesUp(mr.StateCreateFailed, 0, api.Failure{Code: noJoin}), "Failed degraded:CreationFailed holds-class"},
			{override(1), "Deleting do:Delete holds-class"},
			{func(s *scene) { s.Group = nil }, "Provisioning do:Create slot holds-class"},
			{comesUp(mr.StateCreating, 0), "Provisioning slot holds-class"},
			{comesUp(mr.StateActive, 3), "Retiring slot holds-class"},
			{oldGroupGone, "Settled"},
		},
	})
}

func TestEverythingIsBounded(t *testing.T) {
	mismatch := func(s *scene) { s.Group.Issues = []api.Failure{{Code: "Ec2LaunchTemplateVersionMismatch"}} }
	rolled := step{all(rollRuns, rollSucceeds), "Settled"}
	rolledByHand := func(s *scene) {
		rollRuns(s)
		s.Group.Launches, s.Group.Rolling.To = "theirs", nil
	}
	again := step{after(issueLag), starts}
	play(t, map[string][]step{
		"RollsToOneTarget": {
			{mismatch, starts}, rolled, again, rolled, again, rolled,
			{after(issueLag), "Failed degraded:RolloutFailed"},
			{after(72 * time.Hour), "Failed degraded:RolloutFailed"},
			{override(1), starts},
		},
		"TwoToolsTakeTurns": {
			{rolledByHand, rolling}, {rollSucceeds, starts}, rolled,
			{rolledByHand, rolling}, {rollSucceeds, "Failed degraded:RolloutFailed"},
		},
		"RollsCountForADay": {
			{mismatch, starts}, rolled, again, rolled, again, rolled,
			{func(s *scene) { s.Group.Issues, s.now = nil, s.now.Add(25*time.Hour) }, "Settled"},
			{mismatch, starts},
		},
		"ARollThatNeverEnds": {
			{edit("b"), starts}, {all(rollRuns, after(phaseLimit)), rolling},
			{after(3 * nodeLimit), "Rolling degraded:RolloutFailed"},
			{rollSucceeds, "Settled"},
		},
		"AClassRollThatNeverEnds": {{all(edit("b"), fromClass("1")), starts}, {all(rollRuns, after(3*time.Hour)), "Rolling degraded:RolloutFailed holds-class"}},
		"ASuccessorThatStaysShort": {
			{all(successor, edit("b")), "Provisioning do:Create slot"},
			{comesUp(mr.StateActive, 2), "Provisioning slot"},
			{after(phaseLimit), "Provisioning degraded:CreationFailed"},
			{comesUp(mr.StateActive, 3), "Retiring slot"},
			{all(oldGroup(mr.StateDeleting), after(phaseLimit)), "Retiring degraded:DeletionFailed"},
		},
		"APausedReplacement": {
			{all(successor, edit("b")), "Provisioning do:Create slot"},
			{all(pause, comesUp(mr.StateActive, 3)), "Provisioning/Paused slot"},
			{after(phaseLimit), "Provisioning/Paused"},
			{func(s *scene) { s.Others[0].Size = 5 }, "Provisioning/Paused"},
			{resume, "Provisioning slot"},
		},
	})
}

func TestAReplacementHoldsItsSlotUntilTheOldNodesAreGone(t *testing.T) {
	created := []step{{all(successor, edit("b")), "Provisioning do:Create slot"}, {comesUp(mr.StateCreating, 0), "Provisioning slot"}}[:2:2]
	play(t, map[string][]step{
		"ToTheEnd": append(created, []step{
			{comesUp(mr.StateActive, 3), "Retiring slot"},
			{oldGroup(mr.StateDeleting), "Retiring slot"},
			{oldGroupGone, "Settled"},
		}...),
		"Brakes": append(created, []step{
			{all(comesUp(mr.StateActive, 3), pause), "Provisioning/Paused slot"},
			{all(override(1), hold), "Provisioning/Preparing slot"},
			{all(release, onSundays), "Retiring slot"},
		}...),
		"AnOverridePassesNoLaterPause": {
			{all(successor, edit("b"), onSundays, override(1)), "Provisioning do:Create slot"},
			{all(comesUp(mr.StateActive, 3), pause), "Provisioning/Paused slot"},
			{override(2), "Retiring slot"},
		},
		"AnOverridePassesThePauseThatItWasFor": {
			{all(successor, edit("b"), pause, override(1)), "Provisioning do:Create slot"},
			{comesUp(mr.StateActive, 3), "Retiring slot"},
		},
		"TheOldGroupGrew":    append(created, step{all(comesUp(mr.StateActive, 3), func(s *scene) { s.Others[0].Size = 5 }), "Provisioning slot"}),
		"TheOldGroupResizes": append(created, step{all(comesUp(mr.StateActive, 3), oldGroup(mr.StateUpdating)), "Provisioning slot"}),
		"DegradedSuccessor":  append(created, step{comesUp(mr.StateDegraded, 3, api.Failure{Code: noJoin}), "Provisioning"}),
		"DeletionFails":      append(created, step{comesUp(mr.StateActive, 3), "Retiring slot"}, step{oldGroup(mr.StateDeleteFailed), "Settled"}),
		"AFirstGroupWaitsForNoGate": {
			{all(pause, onSundays, func(s *scene) { s.Group, s.Missing = nil, "object" }), "Waiting/Creating"},
			{func(s *scene) { s.Missing = "" }, "Waiting/Creating do:Create"},
			{comesUp(mr.StateCreating, 0), "Creating"},
			{comesUp(mr.StateActive, 3), "Settled"},
		},
	})
}

func TestAnOutgoingGroupIsDeletedOnlyForASuccessorThatCoversIt(t *testing.T) {
	outgoing := func(s *scene) { s.Spec.Target = nil }
	succeededBy := func(state string, inService, maxSize int32) event {
		return func(s *scene) {
			s.Successor = &Successor{Peer: Peer{Name: "next", State: state, Size: inService, InService: inService}, Limit: maxSize}
		}
	}
	play(t, map[string][]step{
		"Serving": {
			{outgoing, "Settled"},
			{succeededBy(mr.StateActive, 2, 9), "Settled"},
			{succeededBy(mr.StateDegraded, 3, 9), "Settled"},
			{succeededBy(mr.StateDeleting, 3, 9), "Settled"},
			{succeededBy(mr.StateActive, 3, 9), "Deleting do:Delete"},
			{state(mr.StateDeleting), "Deleting"},
			{state(mr.StateDeleteFailed), "Failed do:Delete degraded:DeletionFailed"},
			{func(s *scene) { s.DeleteSent = true }, "Failed degraded:DeletionFailed"},
		},
		"ASmallerSuccessor": {{all(outgoing, succeededBy(mr.StateActive, 2, 2)), "Deleting do:Delete"}},
		"NotManaged":        {{all(outgoing, succeededBy(mr.StateActive, 3, 9), func(s *scene) { s.Managed = false }), "Deleting"}},
		"FailedToComeUp":    {{all(outgoing, state(mr.StateCreateFailed)), "Deleting do:Delete"}},
	})
}

func TestAProgressWithoutAStateReadsAsItself(t *testing.T) {
	failure := &api.Failure{Code: noJoin, UpdateID: "update-1"}
	for _, progress := range []mr.Progress{
		{Reason: api.ReasonSettled},
		{Reason: api.ReasonUpdating},
		{Reason: api.ReasonCreating, Message: "EKS is creating node group web"},
		{Reason: api.ReasonPaused, Message: "waits", Change: "to-b"},
		{Reason: api.ReasonRolling, Message: "rolls", Change: "to-b"},
		{Reason: api.ReasonReplacing, Message: "replaces", Change: "to-b"},
		{Reason: api.ReasonRolloutFailed, Message: "Revert.", Change: "to-b", Failure: failure},
	} {
		g := &mr.NodeGroup{}
		g.Spec.ForProvider.Target = &mr.Target{Gate: mr.Gate{FromClass: true}}
		g.Status.AtProvider = mr.NodeGroupObservation{ARN: "arn", Revision: "a", Release: "r", Progress: progress}
		got := g.Status.AtProvider
		Store(&got, StateOf(g))
		got.Rollout = State{}
		if diff := cmp.Diff(g.Status.AtProvider, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", progress.Reason, diff)
		}
		if want := progress.Failure != nil; HoldsClass(g) != want {
			t.Errorf("%s holds its class: %t, want %t", progress.Reason, !want, want)
		}
	}
}
