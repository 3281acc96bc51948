package scenarios

import (
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

const eviction = "PodEvictionFailure"

// failedRoll returns a pool of three nodes whose roll has failed after one.
func (s *scene) failedRoll(edit string) (p *subject, fix func()) {
	s.t.Helper()
	p = s.running(inS3, threeNodes, "revisionHistoryLimit: 0")
	fix = s.fail(awssim.VersionUpdate, eviction)
	p.edit(edit)
	p.await(api.ReasonRolloutFailed)
	s.rest()
	return p, fix
}

func TestAFailedRollSaysWhatBlockedItAndIsNotRetried(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p, _ := s.failedRoll(file(1))
		s.polls(3)

		update := p.group().Updates[0]
		blamed := update.Errors[0].ResourceIds
		s.want("failure", &api.Failure{Code: eviction, Message: *update.Errors[0].ErrorMessage, UpdateID: update.ID, ResourceIDs: blamed}, p.status().Failure)
		p.wantReason(api.ReasonRolloutFailed, eviction, update.ID, blamed[0], "disruption budgets", "rollout.override", p.pending().ID)
		p.wantReason(api.ReasonFailed)
		p.wantReady()
		p.wantEvent("RolloutFailed", eviction)
		s.want("nodes", &api.NodeCount{Total: 3, Updated: 1}, p.status().Nodes)
		s.wantText("the version that the pool calls current", p.template().Versions[0].Description, p.status().CurrentRevision)
		s.want("forced", false, only[roll](s).Force)
		p.wantVersions(1, 2)
	})
}

// upsets are what must never be taken for a request.
var upsets = map[string]func(*scene, *subject){
	"Time":    func(*scene, *subject) {},
	"Restart": func(s *scene, _ *subject) { s.RestartProvider(time.Second) },
	"Rebuild": func(s *scene, _ *subject) { s.Rebuild() },
	"Resize":  func(_ *scene, p *subject) { p.edit("size: {max: 12}") },
}

func TestAnOverrideIsGoodForOneTry(t *testing.T) {
	playEach(t, upsets, func(s *scene, upset func(*scene, *subject)) {
		p, fix := s.failedRoll(file(1))
		change := p.pending().ID
		upset(s, p)
		s.rest()
		s.want("rolls before an override", 1, count[roll](s))
		s.want("change", change, p.pending().ID)

		p.override(change, 1)
		s.rest()
		upset(s, p)
		s.rest()
		s.want("rolls after the first attempt", 2, count[roll](s))
		p.wantReason(api.ReasonRolloutFailed, p.group().Updates[len(p.group().Updates)-1].Errors[0].ResourceIds[0], "attempt: 2")

		fix()
		p.override(change, 2)
		p.settle()
		s.want("rolls after the second", 3, count[roll](s))
		p.wantVersions(2)
	})
}

func TestAnOverrideOfAnotherChangeDoesNothing(t *testing.T) {
	play(t, func(s *scene) {
		p, _ := s.failedRoll(file(1))
		p.override("abcdef", 5)
		s.rest()
		s.want("rolls", 1, count[roll](s))
		p.wantReason(api.ReasonRolloutFailed)
	})
}

func TestForceGetsPastADisruptionBudgetOnce(t *testing.T) {
	play(t, func(s *scene) {
		p, _ := s.failedRoll(file(1))
		s.forget()
		p.apply("rollout: {override: {change: '" + p.pending().ID + "', force: true}}")
		s.want("forced", true, only[roll](s).Force)

		s.forget()
		p.edit(file(2))
		p.await(api.ReasonRolloutFailed)
		s.want("the next change is forced", false, only[roll](s).Force)
	})
}

func TestARevertPutsTheAutoScalingGroupBack(t *testing.T) {
	for name, edit := range map[string]string{"UserData": file(1), "Release": "image: {release: " + newRelease + "}"} {
		t.Run(name, func(t *testing.T) {
			playUnderEachBehavior(t, func(s *scene) {
				p := s.running(inS3, threeNodes, "revisionHistoryLimit: 0")
				before := p.group().AutoScaling.Launches
				s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
				fix := s.fail(awssim.VersionUpdate, "")
				p.edit(edit)
				p.await(api.ReasonRolloutFailed)
				fix()
				p.revert()
				p.settle()

				s.want("rolls", 2, count[roll](s))
				s.want("release", awssim.DefaultRelease, p.group().Release)
				s.want("the AMI of new nodes", before.Data.ImageId, p.group().AutoScaling.Launches.Data.ImageId)
				p.wantVersions(1)
			})
		})
	}
}

func TestARevertDuringARollWaitsForItAndRollsBack(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running(inS3, threeNodes, "revisionHistoryLimit: 0")
		release := s.hold(awssim.VersionUpdate)
		p.edit(file(1))
		p.await(api.ReasonRolling)
		s.Run(time.Minute)
		p.revert()
		s.Run(5 * time.Minute)
		s.want("rolls while one runs", 1, count[roll](s))
		p.wantVersions(1, 2)
		if _, settled := p.says(api.ReasonSettled); settled {
			t.Errorf("settled while EKS rolls to another revision: %s", p)
		}
		release()
		p.settle()
		s.want("rolls", 2, count[roll](s))
		s.want("versions", 1, len(p.versions()))
	})
}

func TestAFailedRevertIsNotRetriedEither(t *testing.T) {
	play(t, func(s *scene) {
		p, _ := s.failedRoll(file(1))
		p.revert()
		s.rest()
		s.polls(2)
		s.want("rolls", 2, count[roll](s))
		p.wantReason(api.ReasonRolloutFailed, p.pending().ID)
	})
}

func TestANewEditIsTriedAfterAFailedRoll(t *testing.T) {
	play(t, func(s *scene) {
		p, fix := s.failedRoll(file(1))
		fix()
		p.apply(file(2))
		s.want("rolls", 2, count[roll](s))
		p.wantVersions(3)
	})
}

func TestAPoolCarriesTheReasonWhyAWSRefusedAnUpdate(t *testing.T) {
	t.Run("Roll", func(t *testing.T) {
		play(t, func(s *scene) {
			p := s.running()
			p.edit("image: {release: 1.33.9-20990101}")
			s.polls(4)
			rolls := calls[roll](s)
			p.wantReason(api.ReasonRolloutFailed, rolls[0].Code(), "1.33.9-20990101")
			p.wantReady()
			if len(rolls) > 6 {
				t.Errorf("%d requests in 5 polls", len(rolls))
			}
			p.revert()
			p.settle()
			s.want("nodes replaced", 0, p.group().Replaced)
		})
	})
	t.Run("Size", func(t *testing.T) {
		play(t, func(s *scene) {
			p := s.running()
			p.edit("size: {max: 100}")
			s.polls(2)
			p.wantReason(api.ReasonAWSError, calls[configure](s)[0].Code())
			p.wantReady()
			p.revert()
			p.settle()
		}, func(o *world.Options) { o.AWS.Quotas.NodesPerGroup = 50 })
	})
}

func TestAnEditInPlaceThatEKSFailsIsShownAndNotRepeatedWithoutEnd(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		fix := s.fail(awssim.ConfigUpdate, "AccessDenied")
		p.edit("labels: {job: train}")
		s.polls(4)
		if n := count[configure](s); n > 8 {
			t.Errorf("%d updates in 5 polls", n)
		}
		s.wantText("the message of Degraded", p.condition(api.TypeDegraded).Message, "AccessDenied")
		p.edit(file(1))
		s.await("a roll in spite of it", func() bool { return p.group().Template.Number == 2 })
		fix()
		p.settle()
		s.want("labels", p.withOurLabels(map[string]string{"job": "train"}), p.group().Labels)
	})
}

func TestAReplacementEndsAFailedRoll(t *testing.T) {
	play(t, func(s *scene) {
		p, _ := s.failedRoll(file(1))
		p.apply(otherTypes)
		s.want("rolls", 1, count[roll](s))
		p.wantVersions(2)
	})
}
