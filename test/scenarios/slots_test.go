package scenarios

import (
	"slices"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const oneAtATime = "rollout: {maxConcurrent: 1}"

var trio = []string{"a", "b", "c"}

// saying returns those of some pools that have a reason.
func saying(pools []*subject, reason xpv2.ConditionReason) []*subject {
	return slices.DeleteFunc(slices.Clone(pools), func(p *subject) bool { _, ok := p.says(reason); return !ok })
}

func TestNoMorePoolsChangeAtOnceThanTheClassAllows(t *testing.T) {
	playEach(t, map[string]string{"Roll": file(1), "Replace": "subnetIds: [" + awssim.DefaultSubnetA + "]"}, func(s *scene, edit string) {
		s.editClass("rollout: {maxConcurrent: 2}")
		pools := s.fleet([]string{"a", "b", "c", "d", "e"}, threeNodes)
		s.editClass(edit)
		most, queued := 0, 0
		s.await("five changes", func() bool {
			changing := 0
			for _, g := range s.AWS.Snapshot().Groups {
				if g.Status == ekstypes.NodegroupStatusUpdating || g.Status == ekstypes.NodegroupStatusCreating {
					changing++
				}
			}
			most, queued = max(most, changing), max(queued, len(saying(pools, api.ReasonWaitingForSlot)))
			return queued > 0 && len(saying(pools, api.ReasonSettled)) == len(pools)
		})
		s.settle(pools...)
		s.want("most at once", 2, most)
		s.want("most in the queue", 3, queued)
		s.want("starts", 5, len(s.starts()))
	})
}

func TestAClassEditThatFailsOnOnePoolStopsBeforeTheNext(t *testing.T) {
	type change struct {
		edit    string
		work    awssim.Work
		failure xpv2.ConditionReason
	}
	playEach(t, map[string]change{
		"Node":     {file(1), awssim.VersionUpdate, api.ReasonRolloutFailed},
		"Defaults": {"defaults: {maxPods: 20}", awssim.VersionUpdate, api.ReasonRolloutFailed},
		"Release":  {"defaults: {image: {release: " + newRelease + "}}", awssim.VersionUpdate, api.ReasonRolloutFailed},
		"Subnets":  {"subnetIds: [" + awssim.DefaultSubnetA + "]", awssim.Creation, api.ReasonCreationFailed},
		"Capacity": {"defaults: {capacityType: Spot}", awssim.Creation, api.ReasonCreationFailed},
	}, func(s *scene, c change) {
		s.editClass(oneAtATime)
		pools := s.fleet(trio, threeNodes)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		fix := s.fail(c.work, "")
		s.editClass(c.edit)
		s.rest()

		failed, held := saying(pools, c.failure), saying(pools, api.ReasonHeldByClass)
		if len(s.starts()) != 1 || len(failed) != 1 || len(held) != 2 {
			s.t.Fatalf("%d starts, %d failed and %d held, want 1, 1 and 2", len(s.starts()), len(failed), len(held))
		}
		held[0].wantReason(api.ReasonHeldByClass, namespace+"/"+failed[0].name)

		fix()
		s.revertClass()
		s.settle(pools...)
		for _, p := range held {
			s.want("updates of a pool that was held", 0, len(p.group().Updates))
		}
	})
}

func TestAHeldClassEditStaysHeldUntilItSucceedsWhereItFailed(t *testing.T) {
	playEach(t, upsets, func(s *scene, upset func(*scene, *subject)) {
		s.editClass(oneAtATime)
		pools := s.fleet(trio, threeNodes)
		fix := s.fail(awssim.VersionUpdate, "")
		// The last pool goes first, so that it is not the first to be looked at afterwards.
		pools[0].edit(paused)
		pools[1].edit(paused)
		s.Run(time.Minute)
		s.editClass(file(1))
		failed := pools[2]
		failed.await(api.ReasonRolloutFailed)
		pools[0].revert()
		pools[1].revert()
		s.rest()
		upset(s, failed)
		s.rest()
		s.want("rolls", 1, count[roll](s))

		fix()
		failed.override(failed.pending().ID, 1)
		s.settle(pools...)
		s.want("rolls", 4, count[roll](s))
	})
}

func TestAPoolsOwnFailureHoldsNobody(t *testing.T) {
	playEach(t, map[string]string{"Roll": file(1), "InstanceTypes": otherTypes, "Zones": "zones: [eu-west-1a]"}, func(s *scene, edit string) {
		s.editClass(oneAtATime + ", images: [{name: golden, family: AL2023, id: " + imageA + "}]")
		unlucky, other := s.running(), s.fleet([]string{"other"}, "image: {name: golden}")[0]
		for _, work := range []awssim.Work{awssim.VersionUpdate, awssim.Creation} {
			s.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: work, Group: unlucky.identity.GroupPrefix() + "*"}})
		}
		unlucky.edit(edit)
		unlucky.await(api.ReasonFailed)

		s.editClass("images: [{name: golden, family: AL2023, id: " + imageB + "}]")
		other.settle()
		s.want("the other pool's AMI", imageB, other.group().Release)
		unlucky.wantReason(api.ReasonFailed)
	})
}

func TestAReplacementThatNeedsAPersonHoldsNoSlot(t *testing.T) {
	playEach(t, map[string]func(*scene, *subject){
		"DegradedSuccessor": func(s *scene, p *subject) {
			s.must(s.AWS.Degrade(cluster, p.groups()[1].Name, "AsgInstanceLaunchFailures", "no capacity"))
		},
		"InvalidPool": func(_ *scene, p *subject) { p.edit("zones: [nowhere]") },
	}, func(s *scene, spoil func(*scene, *subject)) {
		s.editClass(oneAtATime)
		pools := s.fleet([]string{"stuck", "other"}, threeNodes)
		stuck, other := pools[0], pools[1]
		stuck.edit(otherTypes)
		s.await("the successor", func() bool {
			return len(stuck.groups()) == 2 && stuck.groups()[1].AutoScaling != nil
		})
		spoil(s, stuck)
		other.apply(file(1))
		s.want("groups of the stuck pool", 2, len(stuck.groups()))
	})
}

func TestARebuiltControlPlaneCountsTheRollsThatAreUnderWay(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass(oneAtATime)
		pools := s.fleet(trio)
		release := s.hold(awssim.VersionUpdate)
		pools[2].edit(file(1))
		pools[2].await(api.ReasonRolling)
		pools[0].edit(file(1))
		pools[0].await(api.ReasonWaitingForSlot)
		s.Chaos.Lag = 8 * time.Second
		s.Rebuild()
		s.polls(1)
		s.want("rolls", 1, count[roll](s))
		release()
		s.settle(pools...)
	})
}
