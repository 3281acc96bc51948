package scenarios

import (
	"fmt"
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

func TestAReplacementMovesEveryPodBeforeTheOldGroupGoes(t *testing.T) {
	for name, edit := range map[string]func(*scene, *shop){
		"InstanceTypes": func(_ *scene, p *shop) { p.edit(otherTypes) },
		"ClassSubnets":  func(s *scene, _ *shop) { s.editClass("subnetIds: [subnet-0a1b2c3d4e5f60001]") },
		"BlueGreen":     func(_ *scene, p *shop) { p.edit(blueGreen, file(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				edit(s, p)
				p.await(api.ReasonVerifying)
				s.want("the action", api.ActionReplace, p.pending().Action)
				s.wantNoText("Progressing", p.condition(api.TypeProgressing).Message, "overrides")
				p.await(api.ReasonDraining)
				least := shopReplicas
				s.await("the old group to go", func() bool {
					least = min(least, p.cluster.Ready("shop"))
					return len(p.groups()) == 1
				})
				p.settle()
				p.wantServing(false)
				p.wantEvictions(shopReplicas)
				s.want("the fewest ready pods", shopReplicas-1, least)
				s.want("rolls", 0, count[roll](s))
				p.wantEvent("RolloutSucceeded")
			})
		})
	}
}

func TestABlockedDrainNamesItsBudgetAndGoesOnOnceReleased(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.allow(0)
		p.edit(otherTypes, rollsBack)
		p.await(api.ReasonDrainBlocked)
		p.wantReason(api.ReasonDrainBlocked, "team-a/shop-", "budget team-a/shop", "force: true")
		p.wantReason(api.ReasonDraining, "0 of 3 Nodes drained")
		requests := p.cluster.Writes
		p.wantStill(time.Hour)
		if tries := p.cluster.Writes - requests; tries > 2*120 {
			t.Errorf("%d evictions of two pods were tried in 120 polls", tries)
		}
		p.allow(1)
		p.settle()
		p.wantServing(false)
	})
}

func TestPodsAndBudgetsOfOtherNamespacesAreOnlyCounted(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.Apply(workloadsim.Workload{Namespace: "payments", Name: "ledger"})
		p.cluster.SetBudget(workloadsim.Budget{Namespace: "payments", Name: "vault", Workload: "ledger"})
		p.edit(otherTypes)
		p.await(api.ReasonDrainBlocked)
		p.wantReason(api.ReasonDrainBlocked, "1 pod in other namespaces", "1 budget in other namespaces")
		s.wantNoText("what the team can read", fmt.Sprint(p, s.Events, s.Composed(namespace, p.name)), "payments", "ledger", "vault")
		s.wantText("the provider's log", fmt.Sprint(s.Logs), "payments/ledger-")
	})
}

func TestOnlyForceEndsADrainThatIsBlocked(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.allow(0)
		p.edit(otherTypes)
		p.await(api.ReasonDrainBlocked)
		p.override(p.suggestedChange(), 1)
		p.wantStill(time.Hour)
		p.losesPods = true
		p.apply("rollout: {override: {force: true}}")
		p.wantServing(false)
	})
}

func TestADrainWaitsForPodsThatAnEvictionWouldNotMove(t *testing.T) {
	for name, c := range map[string]struct {
		pod  workloadsim.Workload
		says string
	}{
		"Bare":           {workloadsim.Workload{Kind: workloadsim.Bare}, "no controller"},
		"DoNotDisrupt":   {workloadsim.Workload{Kind: workloadsim.Job, Annotations: workloadsim.DoNotDisrupt}, "not to be disrupted"},
		"NotSafeToEvict": {workloadsim.Workload{Kind: workloadsim.Job, Annotations: workloadsim.NotSafeToEvict}, "not to be disrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(_ *scene, p *shop) {
				c.pod.Name, c.pod.RunsFor = "report", 90*time.Minute
				p.cluster.Apply(c.pod)
				p.edit(otherTypes)
				p.await(api.ReasonDrainBlocked)
				p.wantReason(api.ReasonDrainBlocked, "2 of 3 Nodes drained", "team-a/report", c.says)
				p.settle()
				p.wantServing(false)
				p.wantEvictions(shopReplicas)
			})
		})
	}
}

func TestAPodUnderTwoBudgetsIsNamedWithBoth(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.cluster.SetBudget(workloadsim.Budget{Name: "second", Workload: "shop", MaxUnavailable: 1})
		p.edit(otherTypes)
		p.await(api.ReasonDrainBlocked)
		p.wantReason(api.ReasonDrainBlocked, "two budgets", "team-a/second, team-a/shop")
		p.cluster.RemoveBudget("second")
		p.settle()
		p.wantServing(false)
	})
}

func TestADrainDoesNotWaitForThePodsOfADeadNode(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.allow(2)
		p.cluster.KillNode(p.nodeOf("shop"))
		p.apply(otherTypes)
		p.wantServing(false)
	})
}

func TestAPauseHoldsADrainAndItsDeadline(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.edit(otherTypes)
		p.awaitEviction()
		p.edit(paused)
		p.await(api.ReasonPaused)
		p.wantStill(3 * time.Hour)
		p.wantReason(api.ReasonHealthy)
		first, others := p.cordoned()
		s.want("cordoned Nodes", [2]int{3, 0}, [2]int{first, others})
		p.edit(resumed)
		s.await("the old group to go", func() bool {
			p.s.want("Degraded", false, p.condition(api.TypeDegraded).Reason == api.ReasonDrainBlocked)
			return len(p.groups()) == 1
		})
	})
}

func TestAnOverridePassesThePauseThatItWasSetUnderAndNoLaterOne(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.edit(otherTypes)
		p.awaitEviction()
		p.edit(paused)
		p.await(api.ReasonPaused)
		p.override(p.pending().ID, 1)
		p.awaitEviction()
		p.edit(resumed)
		p.awaitEviction()
		p.edit(paused)
		p.await(api.ReasonPaused)
		p.wantStill(time.Hour)
	})
}

func TestARevertInAnyPhaseReturnsToTheOldNodes(t *testing.T) {
	for _, edit := range []string{otherTypes, file(1)} {
		for name, reach := range map[string]func(*shop){
			"Provisioning": func(p *shop) { p.await(api.ReasonReplacing) },
			"Verifying":    func(p *shop) { p.await(api.ReasonVerifying) },
			"Draining":     (*shop).awaitEviction,
			"Soaking":      func(p *shop) { p.await(api.ReasonSoaking) },
			"Approval":     func(p *shop) { p.await(api.ReasonWaitingForApproval) },
		} {
			t.Run(name, func(t *testing.T) {
				playShop(t, func(s *scene, p *shop) {
					old := p.nodeNames()
					p.edit(edit)
					reach(p)
					p.revert()
					p.settle()
					p.wantServing(true)
					s.want("the instances", old, p.nodeNames())
					s.want("the group's max", int32(10), p.group().Size.Max)
					s.want("rolls", 0, count[roll](s))
				}, blueGreen, "rollout: {soak: 30m, approval: Manual}")
			})
		}
	}
}

func TestOnlyOurOwnCordonsAndMarksAreUndone(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		theirs := p.cluster.Nodes()[0].Name
		p.cluster.Cordon(theirs, true)
		p.cluster.Annotate(theirs, workloadsim.ScaleDownDisabled, "true")
		p.edit(otherTypes)
		p.awaitEviction()
		p.revert()
		p.settle()
		n := p.cluster.Nodes()[0]
		s.want("their cordon", true, n.Cordoned)
		s.want("their annotation", map[string]string{workloadsim.ScaleDownDisabled: "true"}, n.Annotations)
		first, _ := p.cordoned()
		s.want("cordoned Nodes", 1, first)
	})
}

func TestADrainOutlivesItsControlPlane(t *testing.T) {
	for name, lose := range map[string]func(*scene){
		"Restart": func(s *scene) { s.RestartProvider(time.Minute) },
		"Rebuild": func(s *scene) { s.Rebuild() },
	} {
		t.Run(name+"AndEnds", func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				p.edit(file(1))
				p.awaitEviction()
				lose(s)
				p.settle()
				p.wantServing(false)
				p.wantEvictions(shopReplicas)
				s.want("creations and rolls", [2]int{1, 0}, [2]int{count[creation](s), count[roll](s)})
			}, blueGreen)
		})
		t.Run(name+"AndIsReverted", func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				p.edit(file(1))
				p.awaitEviction()
				p.revert()
				lose(s)
				p.settle()
				p.wantServing(true)
			}, blueGreen)
		})
	}
}

func TestAnUnreachableClusterIsNeitherHealthyNorDrained(t *testing.T) {
	for name, reach := range map[string]func(*shop){
		"Verifying": func(p *shop) { p.await(api.ReasonReplacing) },
		"Draining":  (*shop).awaitEviction,
		"Soaking":   func(p *shop) { p.await(api.ReasonSoaking) },
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				p.edit(otherTypes)
				reach(p)
				p.cluster.SetAccess(workloadsim.Unreachable)
				p.await(api.ReasonClusterUnreachable)
				p.wantStill(3 * time.Hour)
				p.wantGroups(2)
				s.want("the class's access", api.ReasonClusterUnreachable, s.class().Status.GetCondition(api.TypeClusterAccess).Reason)
				p.cluster.SetAccess(workloadsim.Reachable)
				p.settle()
				p.wantServing(false)
			}, rollsBack, "rollout: {soak: 5m}")
		})
	}
}

func TestTheAutoscalerNeitherGrowsTheOldGroupNorTakesNodesAway(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.SetAutoscaler(true)
		p.allow(0)
		p.edit(otherTypes)
		p.await(api.ReasonDrainBlocked)
		s.Run(time.Hour)
		s.want("the empty new nodes", 3, len(p.groups()[1].AutoScaling.Instances))
		p.cluster.Apply(workloadsim.Workload{Name: "rush", Replicas: 14})
		p.allow(1)
		p.await(api.ReasonWaitingForApproval)
		s.Run(time.Hour)
		s.want("the empty old nodes", 3, len(p.groups()[0].AutoScaling.Instances))
		s.want("ready pods", 14, p.cluster.Ready("rush"))
	}, "rollout: {approval: Manual}")
}

func TestADrainTouchesNoNodeOfAnotherPool(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		other := s.fleet([]string{"other"}, threeNodes)[0]
		p.cluster.Apply(workloadsim.Workload{Name: "theirs", Replicas: 3, NodeSelector: other.identity.Labels()})
		p.edit(otherTypes)
		s.settle(p.subject, other)
		for _, e := range p.cluster.Evictions() {
			s.want("the group of an evicted pod", p.first, e.Node.Machine.Group)
		}
		s.want("their pods", 3, p.cluster.Ready("theirs"))
	})
}
