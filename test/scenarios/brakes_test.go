package scenarios

import (
	"context"
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const tightened = "policy: {instanceTypes: [c6i.*]}"

// invalidations make a running pool invalid, each in a way that stays through its edits.
var invalidations = map[string]func(*subject){
	"TightenedPolicy": func(p *subject) { p.s.editClass(tightened) },
	"MissingSecret":   func(p *subject) { p.edit("userData: {contentFrom: {secretKeyRef: {name: missing, key: value}}}") },
	"BadField":        func(p *subject) { p.edit("zones: [nowhere]") },
}

func (p *subject) invalidate(how func(*subject)) {
	p.s.t.Helper()
	how(p)
	p.await(api.ReasonInvalid)
}

func TestOrphanTakesEffectOnAnInvalidPool(t *testing.T) {
	playEach(t, invalidations, func(s *scene, how func(*subject)) {
		p := s.running(inS3)
		p.invalidate(how)
		p.edit(orphan)
		s.Run(time.Minute)
		p.delete()
		p.awaitGone()
		s.polls(1)
		s.wantWrites()
		p.object()
	})
}

func TestAQueuedChangeDoesNotStartWhileThePoolIsInvalid(t *testing.T) {
	for name, disruption := range disruptions {
		t.Run(name, func(t *testing.T) {
			playEach(t, invalidations, func(s *scene, how func(*subject)) {
				p := s.running(daily(6))
				p.edit(disruption)
				p.await(api.ReasonWaitingForWindow)
				p.invalidate(how)
				s.Run(time.Until(january(1, 8)))
				s.wantNodesKept()
				s.want("what the change waits for", string(api.ReasonInvalid), p.pending().WaitingFor)
			}, hourly)
		})
	}
}

func TestAClassPausesItsPoolsWhileItsFactsCannotBeRead(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(daily(6))
		p.edit(file(1))
		p.await(api.ReasonWaitingForWindow)
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Service == awssim.SSM {
				return awssim.Throttled(call.Service)
			}
			return nil
		}})
		s.Run(time.Until(january(1, 6)) - 10*time.Second)
		s.editClass("defaults: {" + paused + "}")
		s.Run(2 * time.Hour)
		s.wantNodesKept()
	}, hourly)
}

func TestAnInvalidPoolGrowsWithinPolicyAndTellsTheTruth(t *testing.T) {
	playEach(t, invalidations, func(s *scene, how func(*subject)) {
		s.editClass("policy: {maxSize: 20}")
		p := s.running(threeNodes)
		p.invalidate(how)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		p.edit("size: {min: 4, initial: 4, max: 20}")
		s.rest()
		p.edit("size: {min: 5, initial: 5, max: 21}")
		s.rest()
		s.want("size", awssim.Size{Min: 4, Max: 20, Desired: 4}, p.group().Size)
		s.want("the newest release", newRelease, p.status().LatestRelease)
		s.want("nodes", &api.NodeCount{Total: 4}, p.status().Nodes)
		s.wantNodesKept()
	})
}

func TestARevertUndoesAFailedRollOfAPoolThatPolicyRefuses(t *testing.T) {
	play(t, func(s *scene) {
		p, fix := s.failedRoll(file(1))
		good := p.status().CurrentRevision
		fix()
		p.invalidate(invalidations["TightenedPolicy"])
		p.revert()
		s.rest()
		p.wantReason(api.ReasonHealthy)
		s.wantText("what new nodes get", p.group().AutoScaling.Source.Description, good)

		s.forget()
		p.edit(file(2))
		s.rest()
		s.wantWrites()
	})
}

func TestABrakeKeepsTheOldGroupOfAReplacement(t *testing.T) {
	playEach(t, map[string]string{"Pause": paused, "InvalidPool": "zones: [nowhere]"}, func(s *scene, brake string) {
		p := s.running(threeNodes)
		p.edit(otherTypes)
		p.await(api.ReasonReplacing)
		p.edit(brake)
		s.Run(3 * time.Hour)
		s.want("deletions", 0, count[deletion](s))
		p.wantReason(api.ReasonHealthy)
		p.revert()
		p.settle()
	}, hourly)
}

func TestAPoolThatCanLaunchAFailedRevisionIsDegradedUntilItIsPutBack(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p, fix := s.failedRoll(file(1))
		fix()
		p.patches = p.patches[:len(p.patches)-1]
		p.edit(daily(20))
		p.await(api.ReasonWaitingForWindow)
		s.rest()
		p.wantReason(api.ReasonRolloutFailed, eviction, "New nodes can start from what failed")
		s.want("the alert's series", 1.0, s.gauges("nodepool_")["nodepool_pool_trouble web team-a RolloutFailed"])
		p.override(p.suggestedChange(), 1)
		p.settle()
		s.want("it was put back before its window", true, time.Now().Before(january(1, 20)))
	})
}

func TestARetryDoesNotReleaseThePoolsThatAFailureHolds(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass(oneAtATime)
		pools := s.fleet(trio, threeNodes)
		fix := s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		s.editClass(file(1))
		s.rest()
		s.editClass("rollout: {maxConcurrent: 3}")
		s.rest()
		failed := saying(pools, api.ReasonRolloutFailed)[0]

		release := s.hold(awssim.VersionUpdate)
		failed.override(failed.pending().ID, 1)
		s.polls(2)
		s.want("rolls during the retry", 2, count[roll](s))
		s.want("pools held", 2, len(saying(pools, api.ReasonHeldByClass)))
		fix()
		release()
		s.settle(pools...)
	})
}

func TestOneTeamsBudgetHoldsNoOtherPool(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass(oneAtATime)
		pools := s.fleet(trio, threeNodes)
		s.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: eviction})
		s.editClass(file(1))
		s.rest()
		s.want("failed and settled pools", []int{1, 2}, []int{len(saying(pools, api.ReasonRolloutFailed)), len(saying(pools, api.ReasonSettled))})
	})
}

func TestAPolicyThatRefusesTheSuccessorKeepsTheOldGroupAndItsPods(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(threeNodes)
		old := p.group().Name
		p.edit(otherTypes, "taints: [{key: new, effect: NoExecute}]")
		p.await(api.ReasonReplacing)
		p.invalidate(invalidations["TightenedPolicy"])
		s.rest()
		s.want("deletions", 0, count[deletion](s))

		p.revert()
		s.rest()
		s.want("the group that is left", old, p.group().Name)
		s.want("its taints", 0, len(p.group().Taints))
	})
}

func TestAFailureOnAnInvalidPoolHoldsTheClassUntilTheClassIsFixed(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass(oneAtATime)
		pools := s.fleet([]string{"a", "b"})
		fix := s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		s.editClass(file(1))
		s.rest()
		failed, held := saying(pools, api.ReasonRolloutFailed)[0], saying(pools, api.ReasonHeldByClass)[0]
		failed.invalidate(invalidations["BadField"])
		fix()
		s.editClass("rollout: {maxConcurrent: 2}, policy: {maxSize: 50}")
		s.rest()
		held.wantReason(api.ReasonHeldByClass)

		s.editClass(file(2))
		held.settle()
	})
}
