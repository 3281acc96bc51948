package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

const (
	legacy    = "web-2024"
	withdrawn = "handovers: []"
)

func handing(group, pool string) string {
	return fmt.Sprintf("handovers: [{nodeGroup: %s, to: %s/%s}]", group, namespace, pool)
}

// playLegacy plays with a shop that runs on a group which was made by hand with two nodes, and
// has grown to three. Its pool does not exist yet. Every scene checks that no such group is written to.
func playLegacy(t *testing.T, scenario func(*scene, *shop)) {
	t.Helper()
	play(t, func(s *scene) {
		p := &shop{subject: &subject{s: s, name: "web", identity: s.identity("web")}, cluster: s.AttachCluster(), first: legacy}
		s.editClass(withAccess)
		s.console(&creation{
			ClusterName: new(cluster), NodegroupName: new(legacy), NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
			ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(1)), DesiredSize: new(int32(2)), MaxSize: new(int32(9))},
		})
		s.Run(5 * time.Minute)
		s.must(s.AWS.Scale(cluster, legacy, 3))
		s.Run(time.Minute)
		p.allow(1)
		p.open()

		scenario(s, p)

		s.want("pods that were killed", []workloadsim.Kill{}, p.cluster.Kills())
	})
}

// takeOver commits the handover and the pool together.
func (p *shop) takeOver(patches ...string) {
	p.s.editClass(handing(p.first, p.name))
	p.edit(append([]string{shortDeadline}, patches...)...)
}

func (p *subject) handover() api.HandoverStatus {
	if h := p.status().Handover; h != nil {
		return *h
	}
	return api.HandoverStatus{}
}

func (p *subject) awaitHandover(phase api.HandoverPhase) {
	p.s.t.Helper()
	if !p.s.Until(patience, func() bool { return p.handover().Phase == phase }) {
		p.s.t.Fatalf("waited in vain for the handover to be %q: it is %+v, in %s", phase, p.handover(), p)
	}
}

func (p *shop) wantCordoned(nodes int) {
	p.s.t.Helper()
	first, others := p.cordoned()
	p.s.want("cordoned Nodes of the old group, and of others", []int{nodes, 0}, []int{first, others})
}

// wantArgoCD checks the health that Argo CD shows for the pool, and for its NodeGroup.
func (p *subject) wantArgoCD(ofPool, ofGroup string) {
	p.s.t.Helper()
	health, message := argocd.Health(p.s.Pool(namespace, p.name))
	p.s.want("the pool's health", ofPool, health)
	p.s.wantText("its message", message, legacy)
	for _, r := range p.resources() {
		if _, isGroup := r.(*mr.NodeGroup); isGroup {
			r.GetObjectKind().SetGroupVersionKind(mr.GroupVersion.WithKind(mr.NodeGroupKind))
			health, message = argocd.Health(r)
			p.s.want("its NodeGroup's health, with "+message, ofGroup, health)
		}
	}
}

// destroyOld deletes the old group as its owner would, and waits until the pool has seen that.
func (p *shop) destroyOld() {
	p.s.t.Helper()
	p.s.console(&deletion{ClusterName: new(cluster), NodegroupName: &p.first})
	p.awaitHandover(api.HandoverNotFound)
}

func TestAHandoverMovesEveryPodAndSaysThatTheOldGroupMayGo(t *testing.T) {
	playLegacy(t, func(s *scene, p *shop) {
		p.takeOver()
		least := shopReplicas
		s.await("the old group to be drained", func() bool {
			least = min(least, p.cluster.Ready("shop"))
			return p.handover().Phase == api.HandoverDrained
		})
		s.want("the size at creation", int32(3), *only[creation](s).ScalingConfig.DesiredSize)
		s.want("the fewest ready pods", shopReplicas-1, least)
		p.settle()
		p.wantReason(api.ReasonSettled, legacy, "safe to destroy")
		p.wantEvent("HandoverStarted", legacy)
		p.wantEvent("HandoverDrained", legacy)
		p.wantCordoned(3)

		p.destroyOld()
		p.settle()
		s.editClass(withdrawn)
		p.awaitHandover("")
		p.wantServing(false)
		p.wantEvictions(shopReplicas)
	})
}

func TestArgoCDFollowsAHandover(t *testing.T) {
	playLegacy(t, func(s *scene, p *shop) {
		p.allow(0)
		p.takeOver(paused)
		p.await(api.ReasonPaused)
		p.wantArgoCD(argocd.Healthy, argocd.Healthy) // Else the commit that resumes it would never be synced.
		p.edit(resumed)
		s.Run(time.Minute)
		p.wantArgoCD(argocd.Progressing, argocd.Progressing)
		p.await(api.ReasonDrainBlocked)
		p.wantArgoCD(argocd.Degraded, argocd.Degraded)
		p.allow(1)
		p.awaitHandover(api.HandoverDrained)
		p.wantArgoCD(argocd.Healthy, argocd.Healthy)
	})
}

func TestAPoolThatExistsGrowsBeforeItTakesOver(t *testing.T) {
	playLegacy(t, func(s *scene, p *shop) {
		p.apply()
		s.want("the size without a handover", int32(1), p.group().Size.Desired)
		s.editClass(handing(legacy, p.name))
		p.awaitEviction()
		s.want("Nodes at the first eviction", 6, len(p.cluster.Nodes()))
		p.awaitHandover(api.HandoverDrained)

		// From then on its size is the autoscaler's, also for a control plane that knows nothing.
		p.scale(4)
		s.must(s.AWS.Scale(cluster, legacy, 5))
		s.polls(2)
		s.Rebuild()
		s.polls(2)
		s.want("the handover", api.HandoverDrained, p.handover().Phase)
		s.want("the size", int32(4), p.group().Size.Desired)
		p.wantCordoned(5)
	})
}

func TestNoPodIsHandedOverToUnhealthyNodes(t *testing.T) {
	playLegacy(t, func(_ *scene, p *shop) {
		cure := p.spoilNew(workloadsim.DaemonUnready)
		p.takeOver()
		p.await(api.ReasonHandoverBlocked)
		p.wantReason(api.ReasonHandoverBlocked, "0 of 3 Nodes")
		p.wantCordoned(0)
		p.wantEvictions(0)
		cure()
		p.awaitHandover(api.HandoverDrained)
		p.settle()
	})
}

func TestAHandoverStopsAtPodsThatDoNotRecover(t *testing.T) {
	playLegacy(t, func(_ *scene, p *shop) {
		p.allow(shopReplicas)
		p.spoilNew(workloadsim.BreaksWorkloads)
		p.takeOver()
		p.await(api.ReasonDrainBlocked)
		p.wantReason(api.ReasonDrainBlocked, "to recover", "remove it from the class's handovers")
		p.wantEvictions(2)
	})
}

func TestPodsThatFitOnlyTheOldGroupAreNamedBeforeAnyCordon(t *testing.T) {
	playLegacy(t, func(s *scene, p *shop) {
		byName := map[string]string{"eks.amazonaws.com/nodegroup": legacy}
		p.cluster.Apply(workloadsim.Workload{Name: "pinned", NodeSelector: byName})
		p.cluster.Apply(workloadsim.Workload{Namespace: "payments", Name: "ledger", NodeSelector: byName})
		p.takeOver(paused)
		p.await(api.ReasonHandoverBlocked)
		p.wantReason(api.ReasonHandoverBlocked, "pod team-a/pinned-1 and 1 pod in other namespaces")
		s.wantNoText("what the team can read", fmt.Sprint(p, s.Events, s.Composed(namespace, p.name)), "payments", "ledger", "shop-")
		s.wantText("the provider's log", fmt.Sprint(s.Logs), "payments/ledger-1")
		p.edit(resumed)
		p.wantStill(time.Hour)
		p.wantCordoned(0)

		p.cluster.Apply(workloadsim.Workload{Name: "pinned"})
		p.cluster.Remove("ledger")
		p.awaitHandover(api.HandoverDrained)
	})
}

func TestEveryBrakeStopsAHandover(t *testing.T) {
	for name, c := range map[string]struct {
		pool, class string
		says        string
	}{
		"PoolPause":   {pool: paused, says: "while rollout.paused"},
		"ClassPause":  {class: paused, says: "class's rollout.paused"},
		"InvalidPool": {pool: "subnets: absent", says: "until the pool is valid"},
	} {
		t.Run(name, func(t *testing.T) {
			playLegacy(t, func(s *scene, p *shop) {
				p.takeOver()
				p.awaitEviction()
				s.editClass(c.class)
				p.edit(c.pool)
				s.Run(time.Second)
				p.wantStill(time.Hour)
				s.wantText("the handover", p.handover().Message, c.says)
				s.wantNoText("Progressing", p.condition(api.TypeProgressing).Message, "override")
				p.wantReason(api.ReasonHealthy)
				p.wantCordoned(3)
				s.revertClass()
				p.revert()
				p.awaitHandover(api.HandoverDrained)
			})
		})
	}
}

func TestAHandoverBeginsInAWindowAndKeepsItsEmptyNodesUntilThen(t *testing.T) {
	playLegacy(t, func(s *scene, p *shop) {
		p.cluster.SetAutoscaler(true)
		p.takeOver("rollout: {maintenanceWindows: [{schedule: 0 1 * * *, duration: 1m}]}")
		p.await(api.ReasonWaitingForWindow)
		p.wantStill(time.Until(january(1, 1)) - time.Second)
		p.wantCordoned(0)
		s.wantWrites()
		s.want("Nodes", 6, len(p.cluster.Nodes()))
		p.awaitHandover(api.HandoverDrained)
	})
}

func TestTheOldGroupServesAgainOnceItsHandoverIsGone(t *testing.T) {
	for name, end := range map[string]func(*scene, *shop){
		"Withdrawn": func(s *scene, _ *shop) { s.editClass(withdrawn) },
		"Misspelt":  func(s *scene, p *shop) { s.editClass(handing("web-2042", p.name)) },
		"WithdrawnFromAnInvalidPool": func(s *scene, p *shop) {
			p.edit("subnets: absent")
			s.editClass(withdrawn)
		},
		"WithdrawnWithNoControlPlane": func(s *scene, _ *shop) {
			s.Shutdown()
			s.editClass(withdrawn)
			s.Rebuild()
		},
		"PoolDeleted": func(_ *scene, p *shop) { p.delete() },
	} {
		t.Run(name, func(t *testing.T) {
			playLegacy(t, func(s *scene, p *shop) {
				theirs := p.nodeNames()[2]
				p.cluster.Cordon(theirs, true)
				p.takeOver()
				p.awaitEviction()
				end(s, p)
				s.polls(2)
				p.wantCordoned(1)
				p.cluster.Cordon(theirs, false)
				p.wantNoMarks()
				s.want("ready pods", shopReplicas, p.cluster.Ready("shop"))
			})
		})
	}
}

func TestAWithdrawalDoesNotUncordonAGroupThatIsBeingDestroyed(t *testing.T) {
	playLegacy(t, func(s *scene, p *shop) {
		p.takeOver()
		p.awaitHandover(api.HandoverDrained)
		release := s.hold(awssim.Deletion)
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(legacy)})
		s.Run(5 * time.Second) // until every read shows it
		writes := p.cluster.Writes
		s.editClass(withdrawn)
		p.awaitHandover(api.HandoverDeleting)
		s.polls(1)
		release()
		p.awaitHandover("")
		s.want("writes to the cluster", writes, p.cluster.Writes)
	})
}

func TestAHandoverGoesOnAfterAnAccident(t *testing.T) {
	for name, accident := range map[string]func(*scene, *shop){
		"Restart":     func(s *scene, _ *shop) { s.RestartProvider(time.Minute) },
		"Rebuild":     func(s *scene, _ *shop) { s.Rebuild() },
		"Roll":        func(_ *scene, p *shop) { p.edit(file(1)) },
		"Replacement": func(_ *scene, p *shop) { p.edit(otherTypes) },
	} {
		t.Run(name, func(t *testing.T) {
			playLegacy(t, func(s *scene, p *shop) {
				p.takeOver()
				p.awaitEviction()
				accident(s, p)
				s.await("the old group to be drained", func() bool {
					first, _ := p.cordoned()
					s.want("cordoned Nodes of the old group", 3, first)
					return t.Failed() || p.handover().Phase == api.HandoverDrained
				})
				p.settle()
				p.destroyOld()
				p.wantServing(false)
			})
		})
	}
}

func TestAnOldGroupThatCannotBeSeenIsNeverCalledDrained(t *testing.T) {
	deny := func(denied func(input any) bool) func(*scene, *shop) func() {
		return func(s *scene, _ *shop) func() {
			return s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
				if denied(call.Input) {
					return &awssim.Error{Status: http.StatusForbidden, Code: "AccessDeniedException", Message: "not for you"}
				}
				return nil
			}})
		}
	}
	for name, c := range map[string]struct {
		blind func(*scene, *shop) (cure func())
		says  string
	}{
		"Denied": {deny(func(input any) bool {
			in, ok := input.(*eks.DescribeNodegroupInput)
			return ok && *in.NodegroupName == legacy
		}), "AccessDeniedException"},
		"NoClusterAccess": {func(s *scene, _ *shop) func() {
			s.revertClass()
			return func() { s.editClass(withAccess) }
		}, "set the class's clusterAccess"},
		"Unreachable": {func(_ *scene, p *shop) func() {
			p.cluster.SetAccess(workloadsim.Unreachable)
			return func() { p.cluster.SetAccess(workloadsim.Reachable) }
		}, "ClusterAccess condition"},
	} {
		t.Run(name, func(t *testing.T) {
			playLegacy(t, func(s *scene, p *shop) {
				cure := c.blind(s, p)
				p.takeOver()
				p.awaitHandover(api.HandoverBlocked)
				s.wantText("Degraded", p.condition(api.TypeDegraded).Message, legacy, c.says)
				p.edit("labels: {edited: meanwhile}")
				s.polls(1)
				s.want("a label", "meanwhile", p.group().Labels["edited"])
				p.wantCordoned(0)
				cure()
				p.awaitHandover(api.HandoverDrained)
				s.want("the size", int32(3), p.group().Size.Desired)
			})
		})
	}
}

func TestAHandoverOfNoGroupOrOfThePoolsOwnMovesNothing(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		s.editClass(handing("web-2042", p.name))
		p.awaitHandover(api.HandoverNotFound)
		p.settle()
		p.wantReason(api.ReasonSettled, "no node group web-2042", "correct its name")
		s.editClass(handing(p.first, p.name))
		p.await(api.ReasonHandoverBlocked)
		p.wantReason(api.ReasonHandoverBlocked, "this pool's own")
		p.wantEvictions(0)
		p.wantServing(true)
	})
}
