package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// These are the procedures of docs/moving.md.

func TestAPoolIsRenamedThroughAHandover(t *testing.T) {
	playShop(t, func(s *scene, old *shop) {
		s.editClass(handing(old.first, "store"))
		p := s.create("store")
		p.awaitHandover(api.HandoverDrained)
		s.settle(p, old.subject)
		writes := old.cluster.Writes
		s.polls(2)
		s.want("writes to the cluster while both pools rest", writes, old.cluster.Writes)
		old.wantCordoned(3)
		marked := slices.IndexFunc(old.cluster.Nodes(), func(n workloadsim.Node) bool { return n.Machine.Tags[naming.TagPool] == old.name })
		s.want("the stored mark", `{"nodeGroup":"`+old.first+`","to":"team-a/store"}`, old.cluster.Nodes()[marked].Annotations[drain.AnnotationHandover])

		old.delete()
		old.awaitGone()
		p.awaitHandover(api.HandoverNotFound)
		p.settle()
		old.wantNoMarks()
		old.wantEvictions(shopReplicas)
		s.want("ready pods", shopReplicas, old.cluster.Ready("shop"))
	})
}

func TestAGroupThatWasLeftBehindIsHandedOver(t *testing.T) {
	playShop(t, func(s *scene, old *shop) {
		old.delete()
		old.awaitGone()
		before := old.group()
		s.editClass(handing(old.first, "store"))
		p := s.create("store")
		p.awaitHandover(api.HandoverDrained)
		p.settle()
		s.want("the old group's size", before.Size, old.group().Size)
		s.want("its tags", before.Tags, old.group().Tags)
		s.want("the new group's size", int32(3), p.group().Size.Desired)
		s.want("left behind", []string{old.name}, s.leftBehind(api.DefaultName))

		s.console(&deletion{ClusterName: new(cluster), NodegroupName: &old.first})
		p.awaitHandover(api.HandoverNotFound)
		old.wantNoMarks()
		s.want("ready pods", shopReplicas, old.cluster.Ready("shop"))
	}, orphan)
}

func TestAPoolMovesToAnotherClassWithItsNodes(t *testing.T) {
	play(t, func(s *scene) {
		other := s.classManifest()
		other.Name = "other"
		s.Apply(other)
		p := s.running(inS3, orphan)
		p.delete()
		p.awaitGone()

		p = s.create("web", inS3, "className: other")
		p.settle()
		s.wantNodesKept()
		s.want("left behind", []string{}, s.leftBehind(api.DefaultName))
	})
}

func TestADeletedPoolMovesItsPodsToAGroupThatOthersMade(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		s.console(&creation{
			ClusterName: new(cluster), NodegroupName: new("by-hand"), NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
			ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(3)), DesiredSize: new(int32(3)), MaxSize: new(int32(3))},
		})
		s.Run(5 * time.Minute)
		p.delete()
		least := shopReplicas
		s.await("the pool's resources to go", func() bool {
			least = min(least, p.cluster.Ready("shop"))
			return len(s.Composed(namespace, p.name)) == 0
		})
		s.want("the fewest ready pods", shopReplicas-1, least)
		s.want("ready pods", shopReplicas, p.cluster.Ready("shop"))
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestAnOrphansUserDataStaysUntilItsGroupAndTemplateAreDeleted(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, orphan, file(1))
		keys := []string{p.object().Key}
		p.delete()
		p.awaitGone()
		s.Run(28 * time.Hour)
		p.scale(5)
		s.Run(5 * time.Minute)
		s.want("objects after a day of sweeps", keys, p.keys())
		s.want("nodes", 5, len(p.group().AutoScaling.Instances))

		s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		s.Run(3 * time.Hour)
		s.want("objects while the template stays", keys, p.keys())
		s.console(&ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(p.template().ID)})
		s.Run(3 * time.Hour)
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	}, hourly)
}
