package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

const (
	withAccess = "clusterAccess: {source: EKS}"
	blueGreen  = "rollout: {strategy: BlueGreen}"
	rollsBack  = "rollout: {onFailure: Rollback}"
	// shortDeadline leaves room for a batch, and makes a failure quick.
	shortDeadline = "rollout: {deadline: 10m}"

	shopReplicas = 6
)

// A shop is a pool of three nodes in a class with cluster access. It runs a workload
// whose budget lets one pod go at a time.
type shop struct {
	*subject

	cluster *workloadsim.Cluster
	// first is the group that it began with.
	first string
	// losesPods is set by a scenario that kills some on purpose.
	losesPods bool
}

// playShop plays a scenario, and then checks that no pod was killed.
func playShop(t *testing.T, scenario func(*scene, *shop), patches ...string) {
	t.Helper()
	play(t, func(s *scene) {
		p := &shop{cluster: s.AttachCluster()}
		s.editClass(withAccess)
		p.subject = s.running(append([]string{threeNodes, shortDeadline}, patches...)...)
		p.first = p.group().Name
		p.allow(1)
		p.open()

		scenario(s, p)

		if kills := p.cluster.Kills(); (len(kills) > 0) != p.losesPods {
			t.Errorf("the pods that were killed are %v", kills)
		}
	})
}

func (p *shop) open() {
	p.s.t.Helper()
	p.cluster.Apply(workloadsim.Workload{Name: "shop", Replicas: shopReplicas})
	p.s.await("the shop to open", func() bool { return p.cluster.Ready("shop") == shopReplicas })
}

// allow sets how many of the shop's pods may be unavailable.
func (p *shop) allow(pods int) {
	p.cluster.SetBudget(workloadsim.Budget{Name: "shop", Workload: "shop", MaxUnavailable: pods})
}

// spoil gives a flaw to every node that starts from now on.
func (p *shop) spoil(flaw workloadsim.Flaw) {
	p.cluster.Spoil(flaw, func(awssim.Machine) bool { return true })
}

// spoilNew gives a flaw to the nodes of any other revision, or group, than those of now.
func (p *shop) spoilNew(flaw workloadsim.Flaw) (cure func()) {
	good := p.cluster.Nodes()[0].Machine
	return p.cluster.Spoil(flaw, func(m awssim.Machine) bool {
		return m.Group != good.Group || m.Tags[naming.TagRevision] != good.Tags[naming.TagRevision]
	})
}

// cordoned counts the cordoned Nodes of the first group, and of the others.
func (p *shop) cordoned() (first, others int) {
	for _, n := range p.cluster.Nodes() {
		if n.Cordoned && n.Machine.Group == p.first {
			first++
		} else if n.Cordoned {
			others++
		}
	}
	return first, others
}

func (p *shop) awaitEviction() {
	p.s.t.Helper()
	before := len(p.cluster.Evictions())
	p.s.await("an eviction", func() bool { return len(p.cluster.Evictions()) > before })
}

// wantServing checks that one group is left, with no mark on its Nodes and all of the shop's pods.
func (p *shop) wantServing(first bool) {
	p.s.t.Helper()
	p.s.want("whether the first group serves", first, p.group().Name == p.first)
	p.s.want("ready pods", shopReplicas, p.cluster.Ready("shop"))
	p.wantNoMarks()
}

func (p *shop) wantNoMarks() {
	p.s.t.Helper()
	for _, n := range p.cluster.Nodes() {
		if n.Cordoned || len(n.Annotations) > 0 {
			p.s.t.Errorf("Node %s is cordoned (%t), or has the annotations %v", n.Name, n.Cordoned, n.Annotations)
		}
	}
}

func (p *shop) wantEvictions(n int) {
	p.s.t.Helper()
	p.s.want("evictions", n, len(p.cluster.Evictions()))
}

func (p *shop) wantGroups(n int) {
	p.s.t.Helper()
	p.s.want("node groups", n, len(p.groups()))
}

// wantStill lets a time pass, in which nothing may be evicted, created, rolled or deleted.
func (p *shop) wantStill(d time.Duration) {
	p.s.t.Helper()
	before := len(p.cluster.Evictions())
	p.s.forget()
	p.s.Run(d)
	p.s.wantNodesKept()
	p.wantEvictions(before)
}

func (p *shop) nodeNames() []string {
	var names []string
	for _, n := range p.cluster.Nodes() {
		names = append(names, n.Name)
	}
	return names
}

// nodeOf returns the Node of a workload's first pod.
func (p *shop) nodeOf(workload string) string {
	pods := p.cluster.Pods()
	return pods[slices.IndexFunc(pods, func(pod workloadsim.Pod) bool { return pod.Workload == workload })].Node
}

func (s *scene) wantNoText(what, text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.t.Errorf("%s has %q: %q", what, part, text)
		}
	}
}
