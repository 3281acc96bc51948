package scenarios

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestAnIssueThatOutlastsEveryRollEndsInDegraded(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		for range 8 * 6 {
			if g := p.group(); g.Status == mr.StateActive {
				s.must(s.AWS.Degrade(cluster, g.Name, "Ec2LaunchTemplateVersionMismatch", "again"))
			}
			s.RestartProvider(time.Second)
			s.Run(10 * time.Minute)
		}
		if rolls := count[roll](s); rolls < 1 || rolls > 3 {
			t.Errorf("%d rolls in eight hours, want one to three", rolls)
		}
		p.wantReason(api.ReasonRolloutFailed, "NoEffect")
	}, hourly)
}

func TestDroppingLatestInMidRollKeepsTheAMIThatNodesAreMovingTo(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		const imageC = "ami-0c0c0c0c0c0c0c0c0"
		s.AWS.AddImage(awssim.Image{ID: imageC})
		p := s.running("image: {name: nightly}")
		release := s.hold(awssim.VersionUpdate)
		s.AWS.SetParameter(nightly, imageB)
		p.edit("image: {release: Latest}")
		s.await("the roll", func() bool { return count[roll](s) == 1 })
		s.AWS.SetParameter(nightly, imageC)
		s.await("the newer AMI", func() bool { return p.status().LatestRelease == imageC })
		s.Run(time.Minute)
		p.revert()
		s.Run(time.Minute)
		release()
		p.settle()
		s.want("rolls", 1, count[roll](s))
		s.want("AMI", imageB, p.group().Release)
	})
}

func TestAReplacementHoldsItsSlotUntilTheOldNodesAreGoneButNotForEver(t *testing.T) {
	playEach(t, map[string]awssim.Work{"Creation": awssim.Creation, "Deletion": awssim.Deletion}, func(s *scene, work awssim.Work) {
		s.editClass(oneAtATime)
		pools := s.fleet([]string{"stuck", "other"})
		stuck, other := pools[0], pools[1]
		release := s.hold(work)
		stuck.edit(otherTypes)
		stuck.await(api.ReasonReplacing)
		other.edit(file(1))
		s.Run(50 * time.Minute)
		other.wantReason(api.ReasonWaitingForSlot)

		other.await(api.ReasonSettled)
		s.wantText("why the pool is degraded", stuck.condition(api.TypeDegraded).Message, "has not ended since")
		release()
		s.settle(pools...)
	})
}

func TestAnUpdateThatEKSListsAndCannotFindHoldsNothingUp(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		p.apply("size: {max: 7}")
		lost := p.group().Updates[0].ID
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if in, ok := call.Input.(*eks.DescribeUpdateInput); ok && *in.UpdateId == lost {
				return &awssim.Error{Status: http.StatusNotFound, Code: "ResourceNotFoundException", Message: "No update found"}
			}
			return nil
		}})
		s.RestartProvider(time.Second)
		p.apply(file(1))
		s.want("rolls", 1, count[roll](s))
	})
}

func TestEveryWriteToAWSIsLogged(t *testing.T) {
	play(t, func(s *scene) {
		p := s.create("web", inS3, "revisionHistoryLimit: 0")
		p.settle()
		p.apply(file(1), "size: {max: 7}")
		p.delete()
		p.awaitGone()
		for _, write := range []string{
			"put object", "create the launch template version", "create node group", "tag node group", "configure node group", "roll node group",
			"delete launch template versions", "delete object", "delete node group", "delete the launch template",
		} {
			if !slices.ContainsFunc(s.Logs, func(line string) bool { return strings.Contains(line, write) && strings.Contains(line, "web") }) {
				t.Errorf("no line says %q: %q", write, s.Logs)
			}
		}
	})
}

func TestAFailedGroupIsDeletedOnlyIfItsPoliciesAllowThat(t *testing.T) {
	play(t, func(s *scene) {
		fix := s.fail(awssim.Creation, "")
		p := s.create("web", orphan)
		p.await(api.ReasonCreationFailed)
		s.rest()
		fix()
		resources := p.resources()
		p.delete()
		p.awaitGone()

		// Written by hand, with something new to try that would need the group deleted.
		for _, r := range resources {
			r.SetOwnerReferences(nil)
			r.SetFinalizers(nil)
			r.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate})
			switch r := r.(type) {
			case *mr.NodeGroup:
				r.Spec.ForProvider.Target.Labels = map[string]string{"another": "try"}
			case *mr.LaunchTemplate:
				s.console(&eks.UntagResourceInput{ResourceArn: new(p.group().ARN), TagKeys: []string{"nodepool.crossplane.io/manager"}})
			}
			s.Apply(r)
		}
		s.polls(2)
		s.want("deletions", 0, count[deletion](s))

		for _, r := range resources {
			r.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll})
			s.Apply(r)
		}
		s.polls(1)
		s.want("deletions once they do", 1, count[deletion](s))
	})
}

func TestAFailedCreationOfAnOrphaningPoolCanBeTriedAgain(t *testing.T) {
	play(t, func(s *scene) {
		fix := s.fail(awssim.Creation, "")
		p := s.create("web", orphan)
		p.await(api.ReasonCreationFailed)
		fix()
		p.override(p.suggestedChange(), 1)
		p.settle()
		p.delete()
		p.awaitGone()
		s.want("state of the group that is left", mr.StateActive, string(p.group().Status))
	})
}

func TestThePollAnnotationSetsHowOftenAResourceIsRead(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(orphan)
		resources := p.resources()
		p.delete()
		p.awaitGone()
		for _, r := range resources {
			r.SetOwnerReferences(nil)
			r.SetFinalizers(nil)
			r.GetAnnotations()["crossplane.io/poll-interval"] = "1m"
			s.Apply(r)
		}
		s.Run(5 * time.Minute)
		s.forget()
		s.Run(12 * time.Minute)
		if reads := count[eks.DescribeNodegroupInput](s); reads < 10 {
			t.Errorf("%d reads in twelve minutes, want one a minute", reads)
		}
	})
}
