package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const onSaturdays = `rollout: {maintenanceWindows: [{schedule: "0 2 * * SAT", duration: 2h}]}`

// disruptions are the two kinds of edit that replace nodes.
var disruptions = map[string]string{"Roll": file(1), "Replace": otherTypes}

// january returns a time in the month in which the clock starts. The 1st is a Saturday.
func january(day, hour int) time.Time { return time.Date(2000, 1, day, hour, 0, 0, 0, time.UTC) }

func daily(hour int) string {
	return fmt.Sprintf(`rollout: {maintenanceWindows: [{schedule: "0 %d * * *", duration: 1h}]}`, hour)
}

// starts returns the requests that replace nodes.
func (s *scene) starts() []awssim.Call { return slices.Concat(calls[roll](s), calls[creation](s)) }

// wantStart checks that nodes were replaced once, from the minute after a time.
func (s *scene) wantStart(at time.Time) {
	s.t.Helper()
	starts := s.starts()
	if len(starts) != 1 {
		s.t.Fatalf("%d starts, want 1; the writes were %v", len(starts), s.writes())
	}
	if late := starts[0].Time.Sub(at); late < 0 || late > time.Minute {
		s.t.Errorf("started at %s, want %s", starts[0].Time.UTC(), at)
	}
}

func TestATuesdayEditWaitsForSaturdayWhileSizeEditsPass(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {name: golden}", onSaturdays)
		s.Run(time.Until(january(4, 12)))
		s.editClass("images: [{name: golden, family: AL2023, id: " + imageB + "}]")
		p.await(api.ReasonWaitingForWindow)

		pending := p.pending()
		p.wantReason(api.ReasonWaitingForWindow, pending.ID, "2000-01-08T02:00:00Z")
		s.want("action", api.ActionRoll, pending.Action)
		s.want("fields", []string{"image"}, pending.Fields)
		s.want("waiting for", "WaitingForWindow", pending.WaitingFor)
		s.want("earliest start", january(8, 2), pending.EarliestStart.UTC())
		s.want("the target is the current revision", false, p.status().TargetRevision == p.status().CurrentRevision)

		p.edit("size: {min: 4}")
		s.Run(2 * time.Minute)
		s.want("nodes", 4, len(p.group().AutoScaling.Instances))
		for _, instance := range p.group().AutoScaling.Instances {
			s.want("the AMI of "+instance.ID, imageA, *instance.Source.Data.ImageId)
		}

		s.Run(time.Until(january(8, 2)))
		p.settle()
		s.wantStart(january(8, 2))
		s.want("release", imageB, p.status().Release)
	}, hourly)
}

func TestWindowsGateRollsAndReplacements(t *testing.T) {
	type windows struct {
		class, pool string
		opens       time.Time
	}
	for action, edit := range disruptions {
		t.Run(action, func(t *testing.T) {
			playEach(t, map[string]windows{
				"OfTheClass":   {class: daily(6), opens: january(1, 6)},
				"OfThePool":    {pool: daily(7), opens: january(1, 7)},
				"ThePoolsWins": {class: daily(6), pool: daily(8), opens: january(1, 8)},
				"InATimeZone":  {pool: `rollout: {maintenanceWindows: [{schedule: "0 2 * * *", duration: 1h, timeZone: America/New_York}]}`, opens: january(1, 7)},
			}, func(s *scene, c windows) {
				s.editClass(c.class)
				p := s.running(c.pool)
				p.edit(edit)
				p.await(api.ReasonWaitingForWindow)
				s.want("earliest start", c.opens, p.pending().EarliestStart.UTC())
				s.Run(time.Until(c.opens))
				p.settle()
				s.wantStart(c.opens)
			}, hourly)
		})
	}
}

func TestAChangeThatHasStartedFinishesAfterItsWindowCloses(t *testing.T) {
	playEach(t, disruptions, func(s *scene, edit string) {
		p := s.running(threeNodes, `rollout: {maintenanceWindows: [{schedule: "0 1 * * *", duration: 1m}]}`)
		p.edit(edit)
		s.Run(time.Until(january(1, 1)))
		p.settle()
		s.wantStart(january(1, 1))
	})
}

func TestPausedHoldsAChangeButNoEditInPlace(t *testing.T) {
	playEach(t, disruptions, func(s *scene, edit string) {
		p := s.running(paused)
		p.edit(edit, "size: {max: 17}")
		s.rest()
		p.wantReason(api.ReasonPaused, "rollout.paused", p.pending().ID)
		p.wantReady()
		s.want("waiting for", "Paused", p.pending().WaitingFor)
		s.want("max", int32(17), p.group().Size.Max)
		s.wantNodesKept()
		p.apply(resumed)
		s.want("starts", 1, len(s.starts()))
	})
}

func TestAnOverrideStartsAWaitingChangeAndNoOther(t *testing.T) {
	playEach(t, disruptions, func(s *scene, edit string) {
		p := s.running(paused, daily(20))
		p.edit(edit)
		p.await(api.ReasonPaused)
		p.override(p.pending().ID, 1)
		p.settle()
		p.edit(file(2))
		s.rest()
		p.wantReason(api.ReasonPaused)
		s.want("starts", 1, len(s.starts()))
	})
}

func TestASpentOverrideDoesNotStartItsChangeASecondTime(t *testing.T) {
	playEach(t, map[string][2]string{
		"Roll": {file(1), "node: null"}, "Replace": {otherTypes, "instanceTypes: [m6i.large]"},
	}, func(s *scene, edits [2]string) {
		p := s.running(paused)
		p.edit(edits[0])
		p.await(api.ReasonPaused)
		p.override(p.pending().ID, 1)
		p.settle()
		p.apply(edits[1], resumed)

		s.forget()
		p.edit(edits[0], paused)
		s.rest()
		s.wantNodesKept()
	})
}

func TestAChangeThatIsRevertedWhileItWaitsRollsNothing(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, paused, "revisionHistoryLimit: 0")
		p.edit(file(1))
		s.rest()
		p.apply("node: null", resumed)
		s.wantNodesKept()
		p.wantVersions(1)
	})
}

func TestRestartedAtRollsOnceForEachValue(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(threeNodes)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		p.edit("rollout: {restartedAt: monday}")
		p.await(api.ReasonRolling)
		s.want("fields", []string{"rollout.restartedAt"}, p.pending().Fields)
		p.wantReady()
		p.settle()
		p.apply("rollout: {restartedAt: tuesday}")
		s.want("rolls", 2, count[roll](s))
		s.want("nodes replaced", 6, p.group().Replaced)
		s.want("release", awssim.DefaultRelease, p.group().Release)
		p.wantEvent("RolloutStarted", p.group().Updates[1].ID)
		p.wantEvent("RolloutSucceeded", p.status().CurrentRevision)
	})
}

func TestThePaceChangesInPlaceAndBeforeARollThatComesWithIt(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("rollout: {maxUnavailable: 2}")
		wantPace := func(nodes, percent *int32, strategy ekstypes.NodegroupUpdateStrategies) {
			got := p.group().UpdateConfig
			s.want("pace", []any{nodes, percent, strategy}, []any{got.MaxUnavailable, got.MaxUnavailablePercentage, got.UpdateStrategy})
		}
		wantPace(new(int32(2)), nil, ekstypes.NodegroupUpdateStrategiesDefault)
		p.apply("rollout: {maxUnavailable: 33%, strategy: Minimal}")
		wantPace(nil, new(int32(33)), ekstypes.NodegroupUpdateStrategiesMinimal)
		s.wantWrites("UpdateNodegroupConfig")

		p.edit("rollout: null", file(1))
		s.await("the roll", func() bool { return count[roll](s) > 0 })
		wantPace(new(int32(1)), nil, ekstypes.NodegroupUpdateStrategiesDefault)
		p.settle()
	})
}
