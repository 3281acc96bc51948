// Package workloadsim is a workload cluster in memory: the Nodes of the AWS
// simulator's instances, their pods, and the few calls that the provider makes.
// In a world it is used like this:
//
//	c := w.AttachCluster()
//	c.Apply(workloadsim.Workload{Name: "shop", Replicas: 4})
//	c.SetBudget(workloadsim.Budget{Name: "shop", Workload: "shop", MaxUnavailable: 1})
//	cure := c.Spoil(workloadsim.NeverReady, func(m awssim.Machine) bool { return m.InstanceType == "c6i.large" })
//	w.Run(time.Hour)
//	if len(c.Kills()) > 0 || c.Ready("shop") != 4 { ... }
//
// A test causes things with [Cluster.Apply], [Cluster.SetBudget], [Cluster.Spoil],
// [Cluster.KillNode], [Cluster.Cordon], [Cluster.SetAccess] and [Cluster.SetAutoscaler].
// It looks with [Cluster.Nodes], [Cluster.Pods], [Cluster.Ready],
// [Cluster.Evictions] and [Cluster.Kills].
//
// A Node registers when its instance has booted, and is healthy 15 seconds later.
// It holds four pods beside its DaemonSet's. A pod is ready 10 seconds after it is
// bound, and gone 5 seconds after its eviction. EKS drains through the same
// eviction rules as the provider.
//
// It has no goroutine or timer, and is not safe for concurrent use. Whoever moves
// the clock calls [Cluster.Step] at the times that it returns.
package workloadsim

import (
	"slices"
	"time"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// A Cluster is the Kubernetes side of one EKS cluster.
type Cluster struct {
	// PodsPerNode is how many pods fit on a Node, beside its DaemonSet's.
	PodsPerNode int
	// Requests counts what has reached the API server, and Writes the patches and evictions among it.
	Requests, Writes int

	aws  *awssim.Sim
	name string

	nodes      []*node
	pods       []*pod
	workloads  []*workload
	budgets    []Budget
	spoilers   []*spoiler
	access     Access
	autoscaler autoscaler
	evictions  []Eviction
	kills      []Kill
	serial     int

	// changed asks for another pass, as do a new count of AWS's changes and the time in due.
	changed    bool
	awsChanges uint64
	now, due   time.Time
}

// New attaches a Cluster to one of the simulator's, which from then on drains in its rolls.
func New(aws *awssim.Sim, name string) *Cluster {
	aws.Attach(name)
	return &Cluster{PodsPerNode: 4, aws: aws, name: name, changed: true}
}

// Step brings the cluster up to the present. It returns when it must be called
// next, or zero. It must also be called after a change in AWS, and costs little if there was none.
func (c *Cluster) Step() time.Time {
	c.now = time.Now()
	for c.changed || c.awsChanges != c.aws.Changes() || (!c.due.IsZero() && !c.now.Before(c.due)) {
		c.changed, c.awsChanges, c.due = false, c.aws.Changes(), time.Time{}
		c.syncNodes()
		c.advancePods()
		c.createPods()
		c.schedule()
		c.drainForEKS()
		c.autoscale()
	}
	return earlier(c.due, c.aws.NextChange())
}

// reached reports whether a time has come, and otherwise asks for a pass then.
func (c *Cluster) reached(t time.Time) bool {
	if c.now.Before(t) {
		c.due = earlier(c.due, t)
		return false
	}
	return true
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// edit makes a test's change between two steps.
func (c *Cluster) edit(change func()) {
	c.Step()
	change()
	c.changed = true
	c.Step()
}

func (c *Cluster) next() int {
	c.serial++
	return c.serial
}

// An Eviction is one that was granted.
type Eviction struct {
	Time time.Time
	// ByEKS is false for one that came through the API.
	ByEKS bool
	// Pod and Node are as they were just before.
	Pod  Pod
	Node Node
}

// ByTaint is the cause of a pod that a NoExecute taint of its group removed.
const ByTaint awssim.Cause = "NoExecute taint"

// A Kill is a pod, not of a DaemonSet, that lost its Node before it had ended.
// What ran on a dead Node was not killed: it was lost already.
type Kill struct {
	Time  time.Time
	Cause awssim.Cause
	Pod   Pod
	Node  Node
}

func (k Kill) String() string {
	return "pod " + k.Pod.Name + " on " + k.Node.Name + " of " + k.Node.Machine.Group + " was killed by " + string(k.Cause)
}

// Evictions returns all so far, oldest first. It must only be read.
func (c *Cluster) Evictions() []Eviction {
	c.Step()
	return slices.Clip(c.evictions)
}

// Kills returns all so far, oldest first. It must only be read.
func (c *Cluster) Kills() []Kill {
	c.Step()
	return slices.Clip(c.kills)
}

func find[T any](list []*T, match func(*T) bool) *T {
	if at := slices.IndexFunc(list, match); at >= 0 {
		return list[at]
	}
	return nil
}
