package scenarios

import (
	"path"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

const (
	canarySoak = 40 * time.Minute
	twoStages  = `rollout: {stages: [
	  {name: canary, selector: {matchLabels: {tier: canary}}, soak: 40m}, {name: dev, namespaces: ["team-*"], selector: {matchLabels: {tier: dev}}}]}`
	classPaused = "rollout: {paused: true}"
)

// A ladder has a pool in each stage, and one that matches none.
type ladder struct{ canary, dev, prod *subject }

// inTier applies a pool that has a tier's label.
func (s *scene) inTier(tier, name string, patches ...string) *subject {
	p := &subject{s: s, name: name, identity: s.identity(name), labels: map[string]string{"tier": tier}}
	p.edit(patches...)
	return p
}

func (s *scene) ladder(patches ...string) ladder {
	s.t.Helper()
	s.editClass(twoStages)
	// The last to be applied is the first to change, whatever their order.
	l := ladder{prod: s.inTier("prod", "a-prod", patches...), dev: s.inTier("dev", "b-dev", patches...), canary: s.inTier("canary", "c-canary", patches...)}
	s.settle(l.canary, l.dev, l.prod)
	s.forget()
	return l
}

// awaitRoll waits until a pool's roll has begun, and returns when that was.
func (p *subject) awaitRoll() time.Time {
	p.s.t.Helper()
	p.await(api.ReasonRolling)
	return time.Now()
}

// awaitTaken waits until a pool has rolled, and returns when EKS was done.
func (p *subject) awaitTaken() time.Time {
	p.s.t.Helper()
	p.awaitRoll()
	p.await(api.ReasonSettled)
	updates := p.group().Updates
	return updates[len(updates)-1].Ended
}

func (s *scene) wantNotBefore(what string, earliest, got time.Time) {
	s.t.Helper()
	if got.Before(earliest) {
		s.t.Errorf("%s came at %s, %s too early", what, got, earliest.Sub(got))
	}
}

func (s *scene) wantClass(t xpv2.ConditionType, reason xpv2.ConditionReason, parts ...string) {
	s.t.Helper()
	s.Run(2 * time.Minute) // Its writes are coalesced.
	c := s.class().Status.GetCondition(t)
	s.want("the class's "+string(t), reason, c.Reason)
	s.wantText("its message", c.Message, parts...)
}

func TestAChangeFromTheClassGoesThroughItsStagesInOrder(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		s.want("the counts", &api.PoolCounts{Total: 3, Settled: 3}, s.class().Status.Pools)
		s.editClass(file(1))
		taken := l.canary.awaitTaken()
		s.wantClass(api.TypeProgressing, api.ReasonSoaking, "stage canary waits for its soak to end at")
		s.want("the counts", &api.PoolCounts{Total: 3, Settled: 1, Waiting: 2}, s.class().Status.Pools)
		l.prod.wantReason(api.ReasonWaitingForStage, "stage canary")

		s.wantNotBefore("dev's roll", taken.Add(canarySoak), l.dev.awaitRoll())
		l.prod.wantReason(api.ReasonWaitingForStage)
		l.dev.await(api.ReasonSettled)
		s.want("rolls so far", 2, count[roll](s))
		s.settle(l.prod)
		s.wantClass(api.TypeProgressing, api.ReasonSettled)
		s.wantEvent(api.NodePoolClassKind, api.DefaultName, "StagePassed", "canary")
	})
}

func TestAClassIsNeverHealthyForArgoCDWhileItsEditIsUnfinished(t *testing.T) {
	type badEdit struct{ edit, says string }
	playEach(t, map[string]badEdit{
		"NodesDoNotJoin":  {file(1), "team-a/c-canary (RolloutFailed)"},
		"PoolsAreInvalid": {"policy: {instanceTypes: ['c7*']}", "team-a/a-prod (PolicyViolated)"},
	}, func(s *scene, c badEdit) {
		l := s.ladder()
		cure := s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		s.editClass(c.edit)
		var seen *api.NodePoolClass
		s.await("the class to be Degraded", func() bool {
			class := s.class()
			if seen != nil && seen.ResourceVersion == class.ResourceVersion {
				return false
			}
			seen = class
			health, message := argocd.Health(class)
			if health == argocd.Healthy {
				s.t.Fatalf("it was Healthy: %s", message)
			}
			return health == argocd.Degraded
		})
		s.wantClass(api.TypeDegraded, api.ReasonChangeFailed, c.says)
		s.Run(3 * time.Hour)
		s.want("rolls past the canary", true, count[roll](s) <= 1)

		cure()
		s.revertClass()
		s.settle(l.canary, l.prod)
		s.wantClass(api.TypeDegraded, api.ReasonHealthy)
	})
}

func TestATeamsOwnTroubleShowsInItsClassAndStopsNoSync(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		l.prod.edit("zones: [nowhere]")
		s.wantClass(api.TypeDegraded, api.ReasonPoolsDegraded)
		s.editClass(file(1))
		l.dev.awaitTaken()
		s.wantClass(api.TypeDegraded, api.ReasonPoolsDegraded)
		s.want("the counts", &api.PoolCounts{Total: 3, Settled: 2, Invalid: 1}, s.class().Status.Pools)
		health, _ := argocd.Health(s.class())
		s.want("its health", argocd.Healthy, health)
	})
}

func TestAPoolsOwnEditWaitsForNoStage(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		began := time.Now()
		l.prod.edit(file(1))
		s.wantNotBefore("a minute later", l.prod.awaitRoll(), began.Add(time.Minute))
	})
}

func TestAPoolThatCannotTakePartIsNamedAndHoldsItsStageForOneSoak(t *testing.T) {
	playEach(t, map[string]func(*scene, *subject){
		"Paused":  func(_ *scene, p *subject) { p.edit(paused) },
		"Invalid": func(_ *scene, p *subject) { p.edit("zones: [nowhere]") },
		"Empty":   func(_ *scene, p *subject) { p.scale(0) },
		"Pinned":  func(_ *scene, p *subject) { p.edit("image: {release: " + awssim.DefaultRelease + "}") },
		"Blocked": func(s *scene, _ *subject) {
			s.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: "PodEvictionFailure"})
		},
	}, func(s *scene, dropOut func(*scene, *subject)) {
		l := s.ladder("image: {release: Latest}", "size: {min: 0, initial: 1}")
		dropOut(s, l.canary)
		s.polls(1)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		l.dev.await(api.ReasonWaitingForStage)
		asked := time.Now()
		s.Run(canarySoak / 2)
		s.want("the skipped", []api.NamedPool{{Pool: "team-a/c-canary", Reason: path.Base(s.t.Name())}}, s.class().Status.Rollout.Skipped)
		s.wantNotBefore("dev's roll", asked.Add(canarySoak-time.Minute), l.dev.awaitRoll())
		l.prod.awaitTaken()
	})
}

func TestASoakOutlivesARestartAndIsNeverShortenedByARebuild(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		s.editClass(file(1))
		taken := l.canary.awaitTaken()
		s.Run(canarySoak / 2)
		s.RestartProvider(time.Minute)
		s.wantNotBefore("the soak's end, and a little", l.dev.awaitRoll(), taken.Add(canarySoak+3*time.Minute))
		s.settle(l.prod)

		s.editClass(file(2))
		l.canary.awaitTaken()
		s.Run(canarySoak / 2)
		s.Rebuild()
		rebuilt := time.Now()
		s.wantNotBefore("dev's roll", rebuilt.Add(canarySoak), l.dev.awaitRoll())
	})
}

func TestACanaryThatFallsSickHoldsItsStageAndThenSoaksAgain(t *testing.T) {
	playEach(t, map[string]func(*scene, *workloadsim.Cluster, *subject) (cure func()){
		"InEKS": func(s *scene, _ *workloadsim.Cluster, p *subject) func() {
			s.must(s.AWS.Degrade(cluster, p.group().Name, "NodeCreationFailure", "Instances failed to join"))
			return func() { s.must(s.AWS.Heal(cluster, p.group().Name)) }
		},
		"InTheCluster": func(_ *scene, c *workloadsim.Cluster, p *subject) func() {
			c.KillNode(p.group().AutoScaling.Instances[0].ID)
			return func() { p.scale(0); p.s.Run(time.Minute); p.scale(1) }
		},
	}, func(s *scene, sicken func(*scene, *workloadsim.Cluster, *subject) func()) {
		nodes := s.AttachCluster()
		s.editClass(withAccess)
		l := s.ladder("size: {min: 0, initial: 1}")
		s.editClass(file(1))
		l.canary.awaitTaken()
		cure := sicken(s, nodes, l.canary)
		l.canary.edit(paused) // That is no way out.
		s.Run(2 * canarySoak)
		s.wantClass(api.TypeProgressing, api.ReasonRolling, "stage canary waits for team-a/c-canary to be healthy")
		cured := time.Now()
		cure()
		s.wantNotBefore("dev's roll", cured.Add(canarySoak), l.dev.awaitRoll())
	})
}

func TestANewPoolDoesNotStartItsStagesSoakAgain(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		s.editClass(file(1))
		taken := l.canary.awaitTaken()
		s.Run(canarySoak / 2)
		s.inTier("canary", "late")
		s.wantNotBefore("the soak's end, and a little", l.dev.awaitRoll(), taken.Add(canarySoak+3*time.Minute))
	})
}

func TestTheClassesPauseStopsEverythingAndNoOverridePassesIt(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		other := s.fleet([]string{"other"})[0]
		p.edit(otherTypes)
		p.awaitEviction()
		s.editClass(classPaused)
		s.Run(5 * time.Second)
		other.edit(file(1))
		other.await(api.ReasonPaused)
		other.override(other.pending().ID, 1)
		p.override(p.pending().ID, 1)
		p.wantStill(2 * time.Hour)
		other.wantReason(api.ReasonPaused, "the class's rollout.paused")
		s.wantNoText("its message", other.condition(api.TypeProgressing).Message, "override")

		s.revertClass()
		s.settle(p.subject, other)
		p.wantServing(false)
	})
}

func TestAStageThatCannotBeReadNamesItsField(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		s.editClass("rollout: {stages: [{name: a}, {name: b, namespaces: ['[']}]}")
		p.await(api.ReasonInvalidSpec)
		p.wantReason(api.ReasonInvalidSpec, "rollout.stages[1]", `"["`)
	})
}

func TestACanaryThatFailedAndWasPausedHoldsTheNextChangeToo(t *testing.T) {
	playEach(t, map[string]func(*scene){
		"ARelease": func(s *scene) { s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease) },
		"AnEdit":   func(s *scene) { s.editClass("tags: {a: b}") },
	}, func(s *scene, next func(*scene)) {
		l := s.ladder(latest)
		cure := s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		s.editClass(file(1))
		l.canary.await(api.ReasonRolloutFailed)
		l.canary.edit(paused)
		cure()
		next(s)
		s.Run(3 * canarySoak)
		s.want("rolls", 1, count[roll](s))

		l.canary.edit(resumed)
		l.dev.awaitRoll()
	})
}

func TestPoolsThatAreNotComposedHoldTheirStageForAnHour(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		s.editClass(file(1))
		l.canary.awaitTaken()
		s.LoseFunction()
		s.editClass("rollout: {maxConcurrent: 1}")
		s.wantClass(api.TypeProgressing, api.ReasonPreparing)
		s.Run(2 * time.Hour)
		s.want("the stages that are passed", int32(2), s.class().Status.Rollout.Passed)
		s.want("the last that is skipped", api.NamedPool{Pool: "team-a/a-prod", Reason: "NotComposed"}, s.class().Status.Rollout.Skipped[2])
		s.want("rolls", 1, count[roll](s))
	})
}

func TestAPoolThatHasTakenAnEditIsNotSkippedAndShutsNoStage(t *testing.T) {
	play(t, func(s *scene) {
		l := s.ladder()
		s.editClass(oneAtATime)
		s.settle(s.inTier("prod", "d-prod"), s.inTier("prod", "e-prod"), s.inTier("canary", "f-canary"))
		s.editClass(file(1))
		l.dev.awaitRoll()
		s.want("skipped", []api.NamedPool(nil), s.class().Status.Rollout.Skipped)
		s.await("the last stage", func() bool { return s.class().Status.Rollout.Passed == 2 })
		s.await("the last roll", func() bool {
			if status := s.class().Status.Rollout; status.Passed != 2 {
				t.Fatalf("a stage was shut again: %+v", status)
			}
			return count[roll](s) == 6
		})
	})
}
