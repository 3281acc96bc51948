package scenarios

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// leftBehind returns the pools whose groups a class lists.
func (s *scene) leftBehind(name string) []string {
	s.t.Helper()
	class := &api.NodePoolClass{}
	s.must(s.Kube().Get(s.t.Context(), client.ObjectKey{Name: name}, class))
	var pools []string
	for _, g := range class.Status.LeftBehind {
		pools = append(pools, g.Pool)
	}
	return pools
}

// plantGroup makes a group in the console, with a name such as a pool's groups have.
func (s *scene) plantGroup(pool string, tags map[string]string) string {
	s.t.Helper()
	name := s.identity(pool).GroupPrefix() + "0123abcd"
	s.console(&creation{ClusterName: new(cluster), NodegroupName: &name, NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA}, Tags: tags})
	return name
}

func TestAClassListsAGroupWhileItIsLeftBehind(t *testing.T) {
	play(t, func(s *scene) {
		p := s.fleet([]string{"kept", "web"}, "deletionPolicy: Orphan")[0]
		name := p.group().Name
		s.want("while it is managed", []string{}, s.leftBehind(api.DefaultName))
		abandon := func() {
			p.delete()
			p.awaitGone()
			s.polls(1)
			s.want("left behind", []api.LeftBehindGroup{{Name: name, Namespace: namespace, Pool: "kept"}}, s.class().Status.LeftBehind)
		}
		abandon()
		allow := s.deny("ListNodegroups")
		s.polls(1)
		s.want("while EKS cannot be asked", []string{"kept"}, s.leftBehind(api.DefaultName))
		s.want("the class's trouble", api.ReasonHealthy, s.class().Status.GetCondition(api.TypeDegraded).Reason)
		allow()

		p.apply()
		s.want("once it is taken back", []string{}, s.leftBehind(api.DefaultName))
		s.wantNodesKept()

		abandon()
		s.hold(awssim.Deletion)
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: &name})
		s.polls(1)
		s.want("while it is being deleted", []string{}, s.leftBehind(api.DefaultName))
	})
}

func TestEachClassListsItsOwnGroupsAndThoseThatNameNoClass(t *testing.T) {
	play(t, func(s *scene) {
		gpu := s.classManifest()
		gpu.Name = "gpu"
		s.Apply(gpu)
		s.plantGroup("unnamed", s.identity("unnamed").Tags(nil))
		s.plantGroup("of-gpu", s.identity("of-gpu").Tags(map[string]string{naming.TagClass: "gpu"}))
		foreign := []string{s.plantGroup("untagged", nil), s.plantGroup("copied", s.identity("unnamed").Tags(nil))}
		s.polls(2)
		s.want("the default class's", []string{"unnamed"}, s.leftBehind(api.DefaultName))
		s.want("the other's", []string{"of-gpu", "unnamed"}, s.leftBehind("gpu"))

		s.forget()
		writes := s.Writes
		s.polls(3)
		s.want("writes to Kubernetes", writes, s.Writes)
		s.want("lists for each reading", count[eks.DescribeClusterInput](s), count[eks.ListNodegroupsInput](s))
		for _, call := range calls[eks.DescribeNodegroupInput](s) {
			if name := *call.Input.(*eks.DescribeNodegroupInput).NodegroupName; slices.Contains(foreign, name) {
				s.t.Errorf("%s was described again", name)
			}
		}
	})
}

func TestTheListOfGroupsLeftBehindIsBounded(t *testing.T) {
	play(t, func(s *scene) {
		var pools []string
		for i := range api.MaxLeftBehind + 2 {
			pools = append(pools, fmt.Sprintf("p%02d", i))
			s.plantGroup(pools[i], s.identity(pools[i]).Tags(nil))
		}
		s.polls(2)
		s.want("left behind", pools[:api.MaxLeftBehind], s.leftBehind(api.DefaultName))
	}, func(o *world.Options) { o.AWS.Quotas.GroupsPerCluster = 2 * api.MaxLeftBehind })
}
