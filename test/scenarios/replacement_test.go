package scenarios

import (
	"slices"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// watchCapacity fails the test if a group is deleted while no other is active with so many nodes.
func (p *subject) watchCapacity(nodes int) {
	before := p.s.AfterCall
	p.s.AfterCall = func(call awssim.Call) {
		before(call)
		if in, ok := call.Input.(*deletion); ok && !slices.ContainsFunc(p.groups(), func(g awssim.Group) bool {
			serves := g.Status == ekstypes.NodegroupStatusActive || g.Status == ekstypes.NodegroupStatusUpdating
			return g.Name != *in.NodegroupName && serves && len(g.AutoScaling.Instances) >= nodes
		}) {
			p.s.t.Errorf("%s was deleted while no other group served with %d nodes", *in.NodegroupName, nodes)
		}
	}
}

func TestASuccessorStartsAtTheLiveSizeAndTheOldGroupGoesOnceItIsActive(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running(inS3, "instanceTypes: [m5.large]")
		old := p.group()
		p.scale(7)
		p.watchCapacity(7)
		release := s.hold(awssim.Creation)
		p.edit(otherTypes)
		s.Run(6 * time.Minute)

		p.wantReason(api.ReasonReplacing, old.Name)
		p.wantReady()
		s.want("action", api.ActionReplace, p.pending().Action)
		s.want("fields", []string{"instanceTypes"}, p.pending().Fields)
		s.want("the group that serves", old.Name, p.status().NodeGroup.Name)
		s.want("size at creation", int32(7), *only[creation](s).ScalingConfig.DesiredSize)
		s.want("deletions", 0, count[deletion](s))

		release()
		p.settle()
		s.want("deleted", old.Name, *only[deletion](s).NodegroupName)
		s.want("types", []string{"m5.large", "m6i.large"}, slices.Sorted(slices.Values(p.group().InstanceTypes)))
		s.want("size", awssim.Size{Min: 1, Max: 10, Desired: 7}, p.group().Size)
		s.want("the group that serves", p.group().Name, p.status().NodeGroup.Name)
		p.wantVersions(1)
		p.wantEvent("RolloutSucceeded")
	})
}

func TestASuccessorCatchesUpWithAGroupThatGrewMeanwhile(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(threeNodes)
		release := s.hold(awssim.Creation)
		p.edit(otherTypes)
		p.await(api.ReasonReplacing)
		s.Run(time.Minute)
		p.scale(8)
		p.watchCapacity(8)
		release()
		p.settle()
		s.want("size at creation", int32(3), *only[creation](s).ScalingConfig.DesiredSize)
		s.want("size", int32(8), p.group().Size.Desired)
	})
}

func TestASuccessorStartsWithinItsOwnBounds(t *testing.T) {
	type bounds struct {
		live, want int32
		size       string
	}
	playEach(t, map[string]bounds{
		"Empty":     {0, 0, "size: {initial: 2}"},
		"LowerMax":  {9, 4, "size: {max: 4}"},
		"HigherMin": {1, 5, "size: {min: 5}"},
	}, func(s *scene, c bounds) {
		p := s.running("size: {min: 0}")
		p.scale(c.live)
		p.apply(otherTypes, c.size)
		s.want("size at creation", c.want, *only[creation](s).ScalingConfig.DesiredSize)
		s.want("size", c.want, p.group().Size.Desired)
	})
}

func TestASuccessorDoesNotInheritTheSurgeOfARoll(t *testing.T) {
	scenario := func(s *scene) {
		p := s.running(inS3, threeNodes)
		p.edit(file(1))
		p.await(api.ReasonRolling)
		p.apply(otherTypes)
		s.want("size", int32(3), p.group().Size.Desired)
	}
	playEitherWay(t, scenario)
	t.Run("TrailingReads", func(t *testing.T) {
		play(t, scenario, func(o *world.Options) { o.AWS.Durations.Lag = 25 * time.Second })
	})
}

func TestAFailedSuccessorLeavesTheOldGroupServing(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, threeNodes)
		old := p.group()
		fix := s.fail(awssim.Creation, "AsgInstanceLaunchFailures")
		p.edit(otherTypes, file(1))
		s.rest()
		s.polls(3)

		change := p.pending().ID
		p.wantReason(api.ReasonCreationFailed, "AsgInstanceLaunchFailures", "other instance types", change)
		p.wantReady()
		s.want("creations", 1, count[creation](s))
		s.want("deletions", 0, count[deletion](s))
		s.want("the old group's updates", 0, len(p.groups()[0].Updates))
		s.want("the group that serves", old.Name, p.status().NodeGroup.Name)

		fix()
		p.watchCapacity(3)
		p.override(change, 1)
		p.settle()
		s.want("creations", 2, count[creation](s))
		s.want("types", 2, len(p.group().InstanceTypes))
	})
}

func TestAThirdShapeTakesThePlaceOfAFailedSuccessor(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, threeNodes)
		fix := s.fail(awssim.Creation, "")
		p.edit(otherTypes)
		p.await(api.ReasonCreationFailed)
		fix()
		p.watchCapacity(3)
		p.apply("instanceTypes: [c6i.large]")
		s.want("types", []string{"c6i.large"}, p.group().InstanceTypes)
	})
}

func TestARevertAtAnyStageOfAReplacementEndsWithOneHealthyGroup(t *testing.T) {
	type stage struct {
		// reach makes the edit, and returns what lets AWS go on.
		reach func(*scene, *subject) (release func())
		// spared says that the first group must be the one that is left.
		spared bool
	}
	until := func(holds func([]awssim.Group) bool, prepare func(*scene) func()) func(*scene, *subject) func() {
		return func(s *scene, p *subject) func() {
			release := prepare(s)
			p.edit(otherTypes, file(1))
			s.await("the stage", func() bool { return holds(p.groups()) })
			return release
		}
	}
	state := func(i int, want ekstypes.NodegroupStatus) func([]awssim.Group) bool {
		return func(groups []awssim.Group) bool { return len(groups) == 2 && groups[i].Status == want }
	}
	nothing := func(*scene) func() { return func() {} }

	playEach(t, map[string]stage{
		"Waiting": {func(_ *scene, p *subject) func() {
			p.edit(otherTypes, file(1), paused)
			p.await(api.ReasonPaused)
			return func() {}
		}, true},
		"Creating":       {until(state(1, ekstypes.NodegroupStatusCreating), func(s *scene) func() { return s.hold(awssim.Creation) }), true},
		"CreationFailed": {until(state(1, ekstypes.NodegroupStatusCreateFailed), func(s *scene) func() { return s.fail(awssim.Creation, "") }), true},
		"JustActive":     {until(state(1, ekstypes.NodegroupStatusActive), nothing), false},
		"OldDeleting":    {until(state(0, ekstypes.NodegroupStatusDeleting), func(s *scene) func() { return s.hold(awssim.Deletion) }), false},
		"OldUndeletable": {until(state(0, ekstypes.NodegroupStatusDeleteFailed), func(s *scene) func() { return s.fail(awssim.Deletion, "") }), false},
		"Done":           {until(func(groups []awssim.Group) bool { return len(groups) == 1 && len(groups[0].InstanceTypes) == 2 }, nothing), false},
	}, func(s *scene, c stage) {
		p := s.running(inS3)
		p.scale(4)
		old := p.group()
		p.watchCapacity(4)
		release := c.reach(s, p)
		p.revert()
		s.Run(5 * time.Minute)
		p.wantReady()
		release()
		p.settle()

		s.want("name", old.Name, p.group().Name)
		s.want("size", int32(4), p.group().Size.Desired)
		s.want("rolls", 0, count[roll](s))
		if c.spared {
			s.want("ARN", old.ARN, p.group().ARN)
		}
	})
}

func TestAReplacementKeepsTheReleaseThatRuns(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		p.edit(otherTypes, paused)
		s.rest()
		s.want("fields", []string{"instanceTypes"}, p.pending().Fields)
		p.apply(resumed)
		s.want("release", awssim.DefaultRelease, p.group().Release)
		s.want("the newest release", newRelease, p.status().LatestRelease)
	})
}

func TestAReplacementThatMovesTheVersionOrReleaseSaysSo(t *testing.T) {
	t.Run("UpgradedCluster", func(t *testing.T) {
		play(t, func(s *scene) {
			p := s.running()
			s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
			p.edit(otherTypes, paused)
			s.rest()
			s.want("fields", []string{"instanceTypes", "kubernetesVersion", "image.release"}, p.pending().Fields)
			p.apply(resumed)
			s.want("version", "1.34", p.group().KubernetesVersion)
		})
	})
	t.Run("OtherVariant", func(t *testing.T) {
		play(t, func(s *scene) {
			p := s.running()
			s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
			p.edit("image: {variant: NVIDIA}", paused)
			s.rest()
			s.want("fields", []string{"image", "image.release"}, p.pending().Fields)
			p.apply(resumed)
			s.want("release", newRelease, p.group().Release)
		})
	})
}

func TestAReplacementThatEKSCouldNotCreateAtThePinnedVersionIsRefused(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(`kubernetesVersion: "1.33"`)
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		s.rest()
		p.edit(otherTypes)
		s.rest()
		p.wantReason(api.ReasonInvalidSpec, "spec.kubernetesVersion", "1.34")
		s.wantWrites()
	})
}

func TestSizeEditsReachTheOldGroupWhileItsReplacementWaits(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		p.edit(otherTypes, paused)
		p.await(api.ReasonPaused)
		change := p.pending().ID
		p.edit("size: {min: 4, max: 20}")
		s.Run(2 * time.Minute)
		s.wantWrites("UpdateNodegroupConfig")
		s.want("size", awssim.Size{Min: 4, Max: 20, Desired: 4}, p.group().Size)
		s.rest()
		p.wantReason(api.ReasonPaused)
		s.want("change", change, p.pending().ID)
	})
}

func TestAReplacementSurvivesTheLossOfTheControlPlane(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		p.scale(5)
		p.watchCapacity(5)
		release := s.hold(awssim.Creation)
		p.edit(otherTypes, file(1), "revisionHistoryLimit: 0")
		s.await("the successor", func() bool { return len(p.groups()) == 2 })
		s.Rebuild()
		s.Run(5 * time.Minute)
		p.wantReady()
		release()
		p.settle()
		s.want("creations", 1, count[creation](s))
		p.wantVersions(2)
	})
}

func TestAChangeOfBootstrapModeReplacesTheGroup(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, threeNodes)
		p.watchCapacity(3)
		p.apply("image: {name: flatcar}")
		s.want("AMI type", ekstypes.AMITypesCustom, p.group().AMIType)
		p.apply("image: null")
		s.want("AMI type", ekstypes.AMITypesAl2023X8664Standard, p.group().AMIType)
		s.want("rolls", 0, count[roll](s))
	})
}

func TestAPoolWithAFailedSuccessorIsStillResizedAndDeletedWhole(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		s.fail(awssim.Creation, "")
		p.edit(otherTypes, file(1))
		p.await(api.ReasonCreationFailed)
		p.edit("size: {min: 4}")
		s.rest()
		s.want("the old group's size", int32(4), p.groups()[0].Size.Desired)
		p.delete()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}
