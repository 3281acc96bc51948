package scenarios

import (
	"context"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

func TestALowerMaxThatComesWithOtherInstanceTypesLeavesTheOldGroupItsNodes(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		p.scale(8)
		p.edit(otherTypes, paused, "size: {min: 1, max: 2}")
		p.await(api.ReasonPaused)
		s.rest()
		s.Rebuild()
		s.rest()
		s.want("the old group's size", int32(8), p.group().Size.Desired)

		p.edit("rollout: {paused: false}")
		p.settle()
		s.want("the new group's size", awssim.Size{Min: 1, Max: 2, Desired: 2}, p.group().Size)
	})
}

func TestALowerMaxReachesAnOldGroupOfTheSameInstanceTypes(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("rollout: {maxUnavailable: 5}")
		p.scale(8)
		p.edit("capacityType: Spot", paused, "size: {min: 1, max: 2}")
		s.rest()
		p.wantReason(api.ReasonPaused)
		s.want("the old group's size", awssim.Size{Min: 1, Max: 2, Desired: 2}, p.group().Size)
	})
}

func TestMaxUnavailableStaysWithinTheGroup(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("size: {min: 1, max: 3}", "rollout: {maxUnavailable: 5}")
		s.want("at creation", int32(3), *p.group().UpdateConfig.MaxUnavailable)

		p.edit("size: {min: 1, max: 2}")
		p.settle()
		s.want("after a lower max", int32(2), *p.group().UpdateConfig.MaxUnavailable)
	})
}

func TestARollThatDoesNotPutTheAutoScalingGroupBackIsNotRepeated(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		p.edit(file(1))
		p.settle()
		// Something else points the group away again as soon as a roll has ended.
		s.AWS.AddHook(awssim.Hook{Before: func(context.Context, awssim.Call) error {
			if g := p.group(); g.Status != ekstypes.NodegroupStatusUpdating {
				return s.AWS.Repoint(g.Cluster, g.Name, g.Template.TemplateID, 1)
			}
			return nil
		}})
		s.Run(2 * time.Hour)
		s.want("rolls", 2, len(p.group().Updates))
		s.wantText("the failure", world.Condition(s.Pool("team-a", "web"), api.TypeDegraded).Message, "NoEffect")
	})
}

func TestAReleaseTooOldForARevisionThatExistsIsRefused(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, `userData: {content: "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {kubelet: {flags: [--v=2]}}}"}`)
		p.edit("image: {release: 1.33.3-20250801}")
		s.rest()
		s.wantWrites()
		s.wantText("the refusal", world.Condition(s.Pool("team-a", "web"), api.TypeValid).Message, "image.release")
	})
}

func TestTheVersionThatARollWouldFallBackToIsKept(t *testing.T) {
	play(t, func(s *scene) {
		s.AWS.Configure(func(o *awssim.Options) { o.Behavior.ReportsTargetDuringUpdate = true })
		p := s.running(inS3, "size: {min: 0}", "revisionHistoryLimit: 0")
		release := s.hold(awssim.VersionUpdate)
		p.edit(file(1))
		s.Run(15 * time.Minute)
		p.wantVersions(1, 2)
		release()
		p.settle()
		p.wantVersions(2)
	})
}
