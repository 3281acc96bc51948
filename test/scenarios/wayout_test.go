package scenarios

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

func TestAFailedCreationHasAWayOut(t *testing.T) {
	playEach(t, map[string]func(*subject, string){
		"Override":      func(p *subject, change string) { p.override(change, 1) },
		"UserData":      func(p *subject, _ string) { p.edit(file(1)) },
		"InstanceTypes": func(p *subject, _ string) { p.edit(otherTypes) },
		"Labels":        func(p *subject, _ string) { p.edit("labels: {job: other}") },
		"Size":          func(p *subject, _ string) { p.edit("size: {min: 1}") },
	}, func(s *scene, wayOut func(*subject, string)) {
		fix := s.fail(awssim.Creation, "")
		p := s.create("web", inS3, "labels: {job: train}", "size: {min: 5}")
		s.rest()
		s.polls(2)
		p.wantReason(api.ReasonCreationFailed, "NodeCreationFailure", "Edit the pool")
		s.want("code", "NodeCreationFailure", p.status().Failure.Code)
		s.want("creations", 1, count[creation](s))

		fix()
		wayOut(p, p.suggestedChange())
		p.settle()
		s.want("creations", 2, count[creation](s))
	})
}

func TestAnOverrideOfAFailedCreationIsGoodForOneTry(t *testing.T) {
	playEach(t, upsets, func(s *scene, upset func(*scene, *subject)) {
		s.fail(awssim.Creation, "")
		p := s.create("web", inS3)
		p.await(api.ReasonCreationFailed)
		p.override(p.suggestedChange(), 1)
		s.rest()
		s.want("creations", 2, count[creation](s))
		upset(s, p)
		s.rest()
		p.wantReason(api.ReasonCreationFailed, "attempt: 2")
		s.want("creations", 2, count[creation](s))
	})
}

func TestAPoolWhoseCreationFailedIsDeletedWhole(t *testing.T) {
	play(t, func(s *scene) {
		s.fail(awssim.Creation, "")
		p := s.create("web", inS3)
		p.await(api.ReasonCreationFailed)
		p.delete()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestACreationBeyondTheQuotaStartsOnceThereIsRoom(t *testing.T) {
	play(t, func(s *scene) {
		first := s.running()
		second := s.create("batch")
		second.await(api.ReasonCreationFailed)
		second.wantReason(api.ReasonCreationFailed, "ResourceLimitExceededException", "raise the quota")
		first.delete()
		first.awaitGone()
		second.settle()
	}, func(o *world.Options) { o.AWS.Quotas.GroupsPerCluster = 1 })
}

func TestAnOutgoingGroupThatEKSCannotDeleteIsShownAndTriedAgain(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		old := p.group()
		fix := s.fail(awssim.Deletion, "Ec2SecurityGroupDeletionFailure")
		p.edit(otherTypes, file(1), "revisionHistoryLimit: 0")
		p.await(api.ReasonDeletionFailed)
		p.wantReason(api.ReasonDeletionFailed, old.Name)
		p.wantReady()
		s.polls(1)
		p.wantEvent("DeletionFailed", "Ec2SecurityGroupDeletionFailure")
		p.wantVersions(1, 2)
		fix()
		p.settle()
		p.wantVersions(2)
	})
}

func TestADegradedGroupHasAWayOut(t *testing.T) {
	type trouble struct {
		code   string
		wayOut func(*scene, *subject)
	}
	heal := func(s *scene, p *subject) { s.must(s.AWS.Heal(cluster, p.group().Name)) }
	playEach(t, map[string]trouble{
		"MendedInAWS": {"IamNodeRoleNotFound", heal},
		"Replaced":    {"AsgInstanceLaunchFailures", func(_ *scene, p *subject) { p.edit(otherTypes) }},
		"Rolled": {"AsgInstanceLaunchFailures", func(s *scene, p *subject) {
			p.edit(file(1))
			s.await("the roll", func() bool { return p.group().Template.Number == 2 })
			heal(s, p)
		}},
		"RolledOnceMended": {"IamNodeRoleNotFound", func(s *scene, p *subject) {
			p.edit(file(1))
			p.await(api.ReasonRolloutFailed)
			p.wantReason(api.ReasonRolloutFailed, "IamNodeRoleNotFound")
			heal(s, p)
		}},
	}, func(s *scene, c trouble) {
		p := s.running(inS3, threeNodes)
		s.must(s.AWS.Degrade(cluster, p.group().Name, c.code, "in AWS's words"))
		s.rest()
		p.wantReason(api.ReasonNodeGroupDegraded, c.code, "in AWS's words", "can fix")
		p.wantReady()
		s.wantWrites()
		c.wayOut(s, p)
		p.settle()
	})
}

func TestAGroupThatLostItsTemplateServesUntilAnEditReplacesIt(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, threeNodes)
		s.console(&ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(p.template().ID)})
		s.rest()
		p.wantReason(api.ReasonTemplateLost, "instance type")
		p.wantReady()
		s.wantNodesKept()
		p.apply(otherTypes)
		s.want("state", ekstypes.NodegroupStatusActive, p.group().Status)
		s.want("template", p.template().ID, p.group().Template.TemplateID)
	})
}

func TestAFailedCreationIsNotRetriedForTheOrderInWhichEKSListsTaints(t *testing.T) {
	play(t, func(s *scene) {
		s.fail(awssim.Creation, "")
		p := s.create("web", "labels: {a: a, b: b}",
			"taints: [{key: c, effect: NoSchedule}, {key: a, value: a, effect: PreferNoSchedule}, {key: a, effect: NoExecute}, {key: b, effect: NoExecute}]")
		s.polls(5)
		s.want("creations", 1, count[creation](s))
		p.wantReason(api.ReasonCreationFailed)
	})
}
