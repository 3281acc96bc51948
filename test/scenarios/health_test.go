package scenarios

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// awaitRollback waits until a failed change has been undone.
func (p *shop) awaitRollback() {
	p.s.t.Helper()
	p.await(api.ReasonRollingBack)
	p.await(api.ReasonFailed)
	p.s.rest()
	p.s.wantText("Degraded", p.condition(api.TypeDegraded).Message, "was rolled back")
	p.s.want("Degraded", corev1.ConditionTrue, p.condition(api.TypeDegraded).Status)
	p.wantReady()
}

func TestAReplacementWhoseNodesAreNotHealthyIsRolledBackWithNoPodMoved(t *testing.T) {
	for flaw, code := range map[workloadsim.Flaw]string{
		workloadsim.NeverJoins: "NodeCreationFailure", workloadsim.NeverReady: "NodeCreationFailure",
		workloadsim.KeepsStartupTaint: "NodesUnhealthy", workloadsim.DaemonUnready: "NodesUnhealthy",
	} {
		t.Run(string(flaw), func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				cure := p.spoilNew(flaw)
				p.edit(file(1))
				p.awaitRollback()
				s.want("the cause", code, p.status().Failure.Code)
				p.wantServing(true)
				p.wantEvictions(0)

				cure()
				p.wantStill(2 * time.Hour)
				s.Rebuild()
				p.wantStill(2 * time.Hour)
				s.want("the cause after a rebuild", code, p.status().Failure.Code)

				p.override(p.suggestedChange(), 1)
				p.settle()
				p.wantServing(false)
			}, blueGreen, rollsBack, "deletionPolicy: Orphan")
		})
	}
}

func TestAHaltedReplacementKeepsBothGroupsUntilAPersonActs(t *testing.T) {
	for name, act := range map[string]func(*shop){
		"Retry":    func(p *shop) { p.override(p.suggestedChange(), 1) },
		"Fix":      func(p *shop) { p.edit(file(2)) },
		"Revert":   (*shop).revert,
		"Rollback": func(p *shop) { p.edit(rollsBack); p.awaitRollback(); p.revert(); p.revert() },
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				cure := p.spoilNew(workloadsim.DaemonUnready)
				p.edit(otherTypes)
				p.await(api.ReasonRolloutFailed)
				p.wantReason(api.ReasonRolloutFailed, "NodesUnhealthy", "0 of 3 Nodes", "DaemonSet pod")
				s.want("the action", api.ActionReplace, p.pending().Action)
				cure()
				p.wantStill(time.Hour)
				p.wantGroups(2)
				p.wantNoMarks()
				act(p)
				p.settle()
				p.wantServing(name == "Revert" || name == "Rollback")
				s.want("the record", "", p.group().Tags[naming.TagHalted])
			})
		})
	}
}

func TestNoBatchFollowsOneWhoseWorkloadsDidNotRecover(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.RemoveBudget("shop")
		p.spoilNew(workloadsim.BreaksWorkloads)
		p.edit(otherTypes)
		p.await(api.ReasonRolloutFailed)
		p.wantReason(api.ReasonRolloutFailed, "WorkloadsNotRecovered", "team-a/shop (4 of 6 ready)")
		p.wantEvictions(2)
		p.wantStill(time.Hour)
		p.wantNoMarks()

		p.edit(rollsBack)
		p.awaitRollback()
		p.wantServing(true)
		s.want("the old group's max", int32(10), p.group().Size.Max)
	})
}

func TestNodesThatFallSickInTheSoakAreRolledBack(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.allow(2)
		p.edit(otherTypes)
		p.await(api.ReasonSoaking)
		p.cluster.KillNode(p.nodeOf("shop"))
		p.awaitRollback()
		p.wantServing(true)
	}, rollsBack, "rollout: {soak: 5m}")
}

func TestARollCountsAsGoodOnlyOnceItsNodesAreHealthy(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		good := p.status().CurrentRevision
		cure := p.spoilNew(workloadsim.DaemonUnready)
		p.edit(file(1))
		p.await(api.ReasonVerifying)
		p.await(api.ReasonRolloutFailed)
		p.wantReason(api.ReasonRolloutFailed, "NodesUnhealthy")
		s.Rebuild()
		p.wantStill(time.Hour)
		p.wantReason(api.ReasonRolloutFailed, "NodesUnhealthy")
		s.want("the current revision", good, p.status().CurrentRevision)
		p.wantVersions(1, 2)

		cure()
		p.settle()
		p.wantVersions(2)
		s.want("the record", "", p.group().Tags[naming.TagLastGood])
	}, inS3, "revisionHistoryLimit: 0")
}

func TestAFailedRollIsRolledBackAtOnceAndOnlyOnce(t *testing.T) {
	const closed = "rollout: {maintenanceWindows: [{schedule: 0 0 1 6 *, duration: 1h}]}"
	for _, flaw := range []workloadsim.Flaw{workloadsim.NeverJoins, workloadsim.DaemonUnready} {
		t.Run(string(flaw), func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				good := p.status().CurrentRevision
				cure := p.spoilNew(flaw)
				p.edit(file(1))
				p.await(api.ReasonRolling)
				p.edit(closed)
				p.awaitRollback()
				s.want("rolls", 2, count[roll](s))
				p.wantServing(true)
				for _, instance := range p.group().AutoScaling.Instances {
					s.wantText("the version of "+instance.ID, instance.Source.Description, good)
				}
				cure()
				s.Rebuild()
				p.wantStill(2 * time.Hour)
				p.wantReason(api.ReasonRolloutFailed, "was rolled back")
				p.override(p.suggestedChange(), 1)
				p.settle()
			}, rollsBack, inS3, "revisionHistoryLimit: 0")
		})
	}
}

func TestARollIsRolledBackWithoutClusterAccessToo(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := &shop{subject: s.running(threeNodes, rollsBack)}
		s.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, AfterNodes: 1})
		p.edit(file(1))
		p.awaitRollback()
		p.revert()
		p.settle()
		s.want("rolls", 2, count[roll](s))
		p.apply(file(1)) // Asked for again, it is tried again.
	})
}

func TestARollbackThatFailsIsNotRepeated(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(threeNodes, rollsBack)
		s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		p.edit(file(1))
		p.await(api.ReasonRollingBack)
		s.Run(3 * time.Hour)
		p.wantReason(api.ReasonRolloutFailed, "rollback has failed too")
		s.want("rolls", 2, count[roll](s))
	})
}

func TestAPauseHoldsARollback(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.spoilNew(workloadsim.DaemonUnready)
		p.edit(file(1))
		p.await(api.ReasonVerifying)
		p.edit(paused)
		p.await(api.ReasonPaused)
		p.wantStill(time.Hour)
		p.wantReason(api.ReasonRolloutFailed)
		p.edit(resumed)
		p.awaitRollback()
	}, rollsBack)
}

func TestABadReleaseIsRolledBackWithoutADowngrade(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.spoil(workloadsim.DaemonUnready)
		p.edit("image: {release: " + awssim.DefaultRelease + "}")
		p.awaitRollback()
		p.wantServing(true)
		s.want("the release", awssim.PreviousRelease, p.status().Release)
		s.want("rolls", 0, count[roll](s))
	}, rollsBack, "image: {release: "+awssim.PreviousRelease+"}")
}

func TestUnhealthyNodesHoldTheClassAndABudgetDoesNot(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(*shop)
		holds   bool
	}{
		"Unhealthy": {func(p *shop) { p.spoil(workloadsim.DaemonUnready) }, true},
		"Budget":    {func(p *shop) { p.allow(0) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				next := s.fleet([]string{"next"}, paused)[0]
				c.trouble(p)
				s.editClass("rollout: {maxConcurrent: 1}, " + file(1))
				p.await(api.ReasonReplacing)
				next.edit(resumed)
				s.Run(2 * time.Hour)
				_, held := next.says(api.ReasonHeldByClass)
				s.want("whether the next pool is held", c.holds, held)
				s.want("whether it has rolled", !c.holds, count[roll](s) > 0)
			}, blueGreen, rollsBack)
		})
	}
}

func TestTheClassSaysWhetherItsAccessWorks(t *testing.T) {
	const fromSecret = "clusterAccess: {source: Secret, secretRef: {namespace: crossplane-system, name: prod, key: config}}"
	for name, c := range map[string]struct {
		access     workloadsim.Access
		kubeconfig string
		reason     xpv2.ConditionReason
		says       string
	}{
		"EKS":           {reason: xpv2.ReasonAvailable},
		"Kubeconfig":    {kubeconfig: workloadsim.Kubeconfig, reason: xpv2.ReasonAvailable},
		"NoAccessEntry": {access: workloadsim.Unauthorized, reason: api.ReasonAccessDenied, says: "access entry"},
		"NoRole":        {access: workloadsim.Forbidden, reason: api.ReasonAccessDenied, says: "create pods/eviction"},
		"Unreachable":   {access: workloadsim.Unreachable, reason: api.ReasonClusterUnreachable, says: "does not answer"},
		"NoKubeconfig":  {kubeconfig: "token: hunter2: x", reason: api.ReasonClusterUnreachable, says: "spec.clusterAccess.secretRef: it is no kubeconfig"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *scene) {
				s.AttachCluster().SetAccess(c.access)
				if s.editClass(withAccess); c.kubeconfig != "" {
					s.Apply(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "crossplane-system", Name: "prod"}, Data: map[string][]byte{"config": []byte(c.kubeconfig)}})
					s.editClass(fromSecret)
				}
				s.running() // A pool that removes no node needs no access.
				status := s.class().Status
				access := status.GetCondition(api.TypeClusterAccess)
				s.want("the reason", c.reason, access.Reason)
				s.wantText("the message", access.Message, c.says)
				s.want("Ready", corev1.ConditionTrue, status.GetCondition(xpv2.TypeReady).Status)
				s.want("Degraded", c.says != "", status.GetCondition(api.TypeDegraded).Status == corev1.ConditionTrue)

				s.editClass("clusterAccess: null")
				s.rest()
				s.want("the conditions without access", 4, len(s.class().Status.Conditions))
			})
		})
	}
}
