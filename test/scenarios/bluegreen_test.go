package scenarios

import (
	"fmt"
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const rollsInPlace = "rollout: {strategy: Default}"

func TestTurningBlueGreenOnOrOffMovesNoNode(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		first := p.group().Name
		p.apply(blueGreen)
		s.wantNodesKept()

		p.apply(file(1))
		twin := p.group().Name
		s.want("whether the group is new", true, twin != first)
		s.forget()
		p.apply(rollsInPlace)
		s.Rebuild()
		p.settle()
		s.wantNodesKept()

		p.apply(file(2))
		s.want("the group after a roll", twin, p.group().Name)
		// The name that this target would get is taken.
		p.apply(blueGreen, file(1))
		s.want("rolls and creations", [2]int{1, 1}, [2]int{count[roll](s), count[creation](s)})
	})
}

func TestAChangeThatHasBegunEndsAsItBegan(t *testing.T) {
	type turn struct {
		from, to         string
		rolls, creations int
	}
	playEach(t, map[string]turn{"Roll": {rollsInPlace, blueGreen, 1, 0}, "Replacement": {blueGreen, rollsInPlace, 0, 1}}, func(s *scene, c turn) {
		p := s.running(threeNodes, c.from)
		p.edit(file(1))
		s.await("the change to begin", func() bool { return count[roll](s)+count[creation](s) > 0 })
		s.Run(time.Minute)
		p.apply(c.to)
		s.want("rolls and creations", [2]int{c.rolls, c.creations}, [2]int{count[roll](s), count[creation](s)})
	})
}

func TestARebuiltControlPlaneRollsNoBlueGreenPool(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(blueGreen)
		for i := range 2 {
			p.edit(file(i))
			s.Rebuild()
			p.settle()
		}
		s.want("rolls and creations", [2]int{0, 2}, [2]int{count[roll](s), count[creation](s)})
	})
}

func TestTheOldGroupStaysForTheSoakAndThenForApproval(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(blueGreen, "rollout: {soak: 3h, approval: Manual, approved: abcdef}")
		p.edit(file(1))
		p.await(api.ReasonSoaking)
		s.Run(2 * time.Hour)
		s.RestartProvider(time.Minute)
		s.Run(55 * time.Minute)
		p.wantReason(api.ReasonSoaking, "overrides disruption budgets")
		s.Run(10 * time.Minute)
		id := p.pending().ID
		p.wantReason(api.ReasonWaitingForApproval, id)
		s.Run(48 * time.Hour)
		p.wantReason(api.ReasonHealthy)
		s.want("what it waits for", string(api.ReasonWaitingForApproval), p.pending().WaitingFor)

		p.edit(paused, fmt.Sprintf("rollout: {approved: %q}", id))
		p.await(api.ReasonPaused)
		s.polls(2)
		s.want("deletions", 0, count[deletion](s))
		p.apply(resumed)
	})
}

func TestAnEditDuringABlueGreenChangeGetsAGroupOfItsOwn(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.edit(file(1))
		p.awaitEviction()
		p.apply(file(2))
		p.wantServing(false)
		s.want("rolls and creations", [2]int{0, 2}, [2]int{count[roll](s), count[creation](s)})
	}, blueGreen)
}

func TestBlueGreenUpgradesKubernetesOnlyIfAsked(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(blueGreen)
		s.must(s.AWS.UpgradeCluster(awssim.DefaultCluster, "1.34"))
		s.polls(1)
		p.edit(file(1))
		p.await(api.ReasonInvalidSpec)
		p.wantReason(api.ReasonInvalidSpec, "spec.rollout.strategy", "1.34")
		s.wantNodesKept()
		p.apply("kubernetesVersion: Cluster")
		s.want("the version", "1.34", p.status().KubernetesVersion)
		s.want("rolls", 0, count[roll](s))
	})
}

func TestTurningBlueGreenOffDoesNotRollAChangeThatHasFailed(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(blueGreen)
		s.fail(awssim.Creation, "NodeCreationFailure")
		p.edit(file(1))
		p.await(api.ReasonCreationFailed)
		s.forget()
		p.edit(rollsInPlace)
		s.polls(2)
		s.Rebuild()
		s.polls(2)
		s.wantNodesKept()
		p.wantReason(api.ReasonCreationFailed)
	})
}
