package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

const twoAtMost = "size: {initial: 2, max: 2}"

func TestALowerMaxDrainsTheNodesThatGoEvenOnAPausedPool(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.scale(8)
		s.polls(1)
		p.cluster.SetAutoscaler(true)
		p.apply(twoAtMost)
		p.wantServing(true)
		g := p.group()
		s.want("the size", awssim.Size{Min: 1, Max: 2, Desired: 2}, g.Size)
		nodes := p.cluster.Nodes()
		s.want("whether both zones have a node", true, nodes[0].Machine.Zone != nodes[1].Machine.Zone)
	}, paused)
}

func TestAShrinkThatABudgetBlocksCanBeRevertedOrForced(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.allow(0)
		p.edit(twoAtMost)
		p.await(api.ReasonDrainBlocked)
		p.wantReason(api.ReasonDraining, "size.max 2", "budget team-a/shop")
		s.want("the autoscaler's limit", int32(3), p.group().Size.Max)
		p.revert()
		p.settle()
		p.wantServing(true)

		p.edit(twoAtMost)
		p.force()
		p.wantServing(true)

		// That force was for that edit alone.
		p.edit("size: {initial: 1, max: 1}")
		p.await(api.ReasonDrainBlocked)
	})
}

func TestANoExecuteTaintWaitsUntilThePodsThatItWouldKillHaveMoved(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.Apply(workloadsim.Workload{Name: "trainer", Replicas: 2, Tolerates: []string{"gpu"}})
		other := s.fleet([]string{"other"}, threeNodes)[0]
		p.edit("taints: [{key: gpu, value: a, effect: NoExecute}]")
		p.await(api.ReasonDraining)
		s.settle(p.subject, other)
		p.wantEvictions(shopReplicas)
		p.wantServing(true)
		s.want("taints", 1, len(p.group().Taints))
		s.want("the taint's effect", "NO_EXECUTE", string(p.group().Taints[0].Effect))
	})
}

func TestASurgeThatEKSLeavesBehindIsDrained(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		s.AWS.Configure(func(o *awssim.Options) { o.RollsKeepSurge = true })
		p.apply(file(1))
		p.wantServing(true)
		s.want("the size", awssim.Size{Min: 1, Max: 3, Desired: 3}, p.group().Size)
	}, "size: {max: 3}")
}

func TestACapacityBlockThatEKSHasEmptiedStaysEmpty(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("zones: [eu-west-1a], capacityType: CapacityBlock, instanceTypes: [p5.48xlarge], capacityReservation: {id: cr-0123456789abcdef0}, size: {min: 0}")
		p.apply("size: {min: 2}")
		s.want("the nodes of a block that has begun", 2, len(p.group().AutoScaling.Instances))
		s.must(s.AWS.EndCapacityBlock(cluster, p.group().Name))
		s.polls(2)
		s.Rebuild()
		p.settle()
		s.want("the nodes of a block that ends", 0, len(p.group().AutoScaling.Instances))
		p.apply("size: {min: 1}")
		s.want("the nodes after an edit", 1, len(p.group().AutoScaling.Instances))
	})
}

func TestADeletedPoolIsDrainedFirst(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		s.fleet([]string{"other"}, threeNodes)
		p.delete()
		p.awaitGone()
		p.wantGroups(0)
		p.wantEvictions(shopReplicas)
		s.want("ready pods", shopReplicas, p.cluster.Ready("shop"))
	})
}

func TestADeletionEndsThoughPodsWithoutABudgetHaveNowhereToGo(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.cluster.RemoveBudget("shop")
		p.delete()
		p.awaitGone()
		p.wantEvictions(shopReplicas)
	})
}

func TestTheAutoscalerDoesNotGrowADeletedPool(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.RemoveBudget("shop")
		p.cluster.SetAutoscaler(true)
		p.delete()
		p.awaitGone()
		s.want("the last scale-up", time.Time{}, p.cluster.LastScaleUp())
		p.wantEvictions(shopReplicas)
	})
}

// blockDeletion deletes the pool under a budget that allows nothing.
func (p *shop) blockDeletion() {
	p.s.t.Helper()
	p.allow(0)
	p.delete()
	p.s.await("the deletion to be blocked", func() bool {
		return slices.ContainsFunc(p.s.Events, func(e world.Event) bool {
			return e.Reason == string(api.ReasonDeletionBlocked) && e.Kind == mr.NodeGroupKind
		})
	})
	p.wantEvent("DeletionBlocked", "budget team-a/shop", "nodepool.crossplane.io/deletion=Force", "nodepool.crossplane.io/deletion=Cancel")
	p.wantStill(3 * time.Hour)
}

func (p *shop) annotateDeletion(value string) {
	template := &mr.LaunchTemplate{}
	p.s.must(p.s.Kube().Get(p.s.t.Context(), client.ObjectKey{Namespace: namespace, Name: p.name}, template))
	p.s.Annotate(template, mr.AnnotationDeletion, value)
}

func TestABlockedDeletionCanBeForced(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.blockDeletion()
		p.losesPods = true
		p.annotateDeletion(mr.DeletionForce)
		p.awaitGone()
		p.wantGroups(0)
	})
}

func TestABlockedDeletionCanBeCalledOffAndThePoolTakenBack(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.blockDeletion()
		p.annotateDeletion(mr.DeletionCancel)
		p.awaitGone()
		p.wantNoMarks()
		p.apply()
		s.wantNodesKept()
		p.wantServing(true)
		p.wantVersions(1)
	}, inS3)
}

// failDeletion leaves the first group DELETE_FAILED, and has a pod come to it that its budget keeps there.
func (p *shop) failDeletion(start func(*shop)) {
	p.s.t.Helper()
	p.cluster.RemoveBudget("shop")
	fix := p.s.fail(awssim.Deletion, "Ec2SecurityGroupDeletionFailure")
	start(p)
	p.s.await("the deletion to fail", func() bool {
		return p.s.AWS.Snapshot().Group(p.first).Status == ekstypes.NodegroupStatusDeleteFailed
	})
	fix()
	var nodes []string
	for _, n := range p.cluster.Nodes() {
		if n.Machine.Group == p.first {
			nodes = append(nodes, n.Name)
			p.cluster.Cordon(n.Name, false)
		}
	}
	p.cluster.SetBudget(workloadsim.Budget{Name: "late", Workload: "late"})
	p.cluster.Apply(workloadsim.Workload{Name: "late", Replicas: 1})
	p.s.await("a pod on the group", func() bool { return p.cluster.Ready("late") == 1 && slices.Contains(nodes, p.nodeOf("late")) })
	p.s.polls(3)
}

func TestAGroupThatEKSFailedToDeleteIsDrainedBeforeAnotherTry(t *testing.T) {
	for name, start := range map[string]func(*shop){
		"Replaced":      func(p *shop) { p.edit(otherTypes) },
		"DeletedByHand": func(p *shop) { p.s.console(&deletion{ClusterName: new(cluster), NodegroupName: &p.first}) },
		"WithItsPool":   (*shop).delete,
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				was := p.group().ARN
				p.failDeletion(start)
				says := func(r mr.Resource) bool {
					return strings.Contains(r.GetCondition(xpv2.TypeReady).Message, "budget team-a/late")
				}
				s.want("whether a resource names the budget", true, slices.ContainsFunc(p.resources(), says))
				p.wantStill(20 * time.Minute)
				p.cluster.RemoveBudget("late")
				s.await("the deletion", func() bool {
					return !slices.ContainsFunc(p.groups(), func(g awssim.Group) bool { return g.ARN == was })
				})
			})
		})
	}
}

func TestTheDrainAfterAFailedDeletionCanBeForced(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.failDeletion((*shop).delete)
		p.wantEvent("DeletionBlocked", "budget team-a/late", "nodepool.crossplane.io/deletion=Force")
		p.losesPods = true
		p.annotateDeletion(mr.DeletionForce)
		p.awaitGone()
	})
}

func TestADeletionWaitsForAClusterThatCannotBeReached(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.RemoveBudget("shop")
		p.cluster.SetAccess(workloadsim.Unreachable)
		p.delete()
		p.wantStill(3 * time.Hour)
		groups := &mr.NodeGroupList{}
		s.must(s.Kube().List(t.Context(), groups))
		s.wantText("the NodeGroup's Ready", groups.Items[0].GetCondition(xpv2.TypeReady).Message, "does not answer", "=Force")

		// A cluster that is gone has taken its groups with it.
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: &p.first})
		s.await("the group to go", func() bool { return len(p.groups()) == 0 })
		s.must(s.AWS.DeleteCluster(cluster))
		p.awaitGone()
	})
}
