package workloadsim

import (
	"maps"
	"slices"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// These count from a Node's registration.
const (
	readyAfter       = 5 * time.Second
	initializedAfter = 10 * time.Second
	daemonAfter      = 15 * time.Second
)

const startupTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// A Flaw is a way in which a machine fails to become a healthy Node.
type Flaw string

// The flaws. EKS notices only the first two.
const (
	NeverJoins        Flaw = "never joins"
	NeverReady        Flaw = "is never Ready"
	KeepsStartupTaint Flaw = "keeps its start-up taint"
	DaemonUnready     Flaw = "has an unready DaemonSet pod"
	// BreaksWorkloads is a healthy Node on which no other pod becomes ready.
	BreaksWorkloads Flaw = "breaks workloads"
)

// A Node is what a test sees of one. It must only be read.
type Node struct {
	// Name is the instance's ID.
	Name    string
	Machine awssim.Machine
	Flaw    Flaw
	// Healthy says that it is Ready, has lost its start-up taint, and that its DaemonSet's pod is ready.
	Healthy, Dead bool
	// Cordoned is spec.unschedulable as set through the API or by [Cluster.Cordon], and not by EKS.
	Cordoned    bool
	Annotations map[string]string
}

type node struct {
	machine awssim.Machine
	spoiler *spoiler
	// startedAt is when the machine began to work as it should, and diedAt when it stopped.
	startedAt, diedAt time.Time
	emptySince        time.Time

	state
	version  int
	cordoned bool
	// The maps are replaced, never changed, so that what a test has seen stays.
	labels, annotations map[string]string
}

type state struct{ registered, ready, initialized, daemonReady bool }

type spoiler struct {
	flaw    Flaw
	matches func(awssim.Machine) bool
}

// Spoil gives a flaw to the machines that match and are launched from now on.
// cure ends that, and mends those that have it.
func (c *Cluster) Spoil(flaw Flaw, matches func(awssim.Machine) bool) (cure func()) {
	s := &spoiler{flaw, matches}
	c.edit(func() { c.spoilers = append(c.spoilers, s) })
	return func() {
		c.edit(func() {
			c.spoilers = slices.DeleteFunc(c.spoilers, func(other *spoiler) bool { return other == s })
			for _, n := range c.nodes {
				if n.spoiler == s {
					n.spoiler = nil
				}
			}
		})
	}
}

// KillNode stops a Node's kubelet for good, and leaves its instance running. It panics if there is no such Node.
func (c *Cluster) KillNode(name string) { c.edit(func() { c.node(name).diedAt = c.now }) }

// Cordon cordons or uncordons a Node, as a person does. It panics if there is no such Node.
func (c *Cluster) Cordon(name string, cordoned bool) {
	c.edit(func() {
		n := c.node(name)
		n.cordoned, n.version = cordoned, c.next()
	})
}

// Annotate sets an annotation of a Node, as a person does. It panics if there is no such Node.
func (c *Cluster) Annotate(name, key, value string) {
	c.edit(func() {
		n := c.node(name)
		n.annotations, n.version = patched(n.annotations, map[string]*string{key: &value}), c.next()
	})
}

// Nodes returns those that have registered, oldest first.
func (c *Cluster) Nodes() []Node {
	c.Step()
	var all []Node
	for _, n := range c.nodes {
		if n.registered {
			all = append(all, n.view())
		}
	}
	return all
}

func (c *Cluster) node(name string) *node {
	return find(c.nodes, func(n *node) bool { return n.registered && n.machine.ID == name })
}

func (n *node) view() Node {
	return Node{
		Name: n.machine.ID, Machine: n.machine, Flaw: n.flaw(), Healthy: n.ready && n.initialized && n.daemonReady, Dead: n.dead(),
		Cordoned: n.cordoned, Annotations: n.annotations,
	}
}

func (n *node) dead() bool { return !n.diedAt.IsZero() }

func (n *node) flaw() Flaw {
	if n.spoiler == nil {
		return ""
	}
	return n.spoiler.flaw
}

func (n *node) unschedulable() bool { return n.cordoned || n.machine.Cordoned }

// syncNodes makes a node of each machine, and removes those whose machine has gone.
func (c *Cluster) syncNodes() {
	gone := slices.Clone(c.nodes)
	for _, m := range c.aws.Machines() {
		if m.Cluster != c.name {
			continue
		}
		n := find(c.nodes, func(n *node) bool { return n.machine.ID == m.ID })
		if n == nil {
			n = c.addNode(m)
		}
		gone = slices.DeleteFunc(gone, func(other *node) bool { return other == n })
		c.updateNode(n, m)
	}
	for _, n := range gone {
		c.removeNode(n)
	}
}

func (c *Cluster) addNode(m awssim.Machine) *node {
	n := &node{machine: m, startedAt: m.BootsAt, spoiler: find(c.spoilers, func(s *spoiler) bool { return s.matches(m) })}
	if n.flaw() == NeverJoins || n.flaw() == NeverReady {
		c.aws.NeverReady(m.ID)
	}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *Cluster) updateNode(n *node, m awssim.Machine) {
	var is state
	is.registered = n.flaw() != NeverJoins && c.reached(n.startedAt)
	is.ready = is.registered && n.flaw() != NeverReady && !n.dead() && c.reached(n.startedAt.Add(readyAfter))
	is.initialized = is.registered && n.flaw() != KeepsStartupTaint && c.reached(n.startedAt.Add(initializedAfter))
	is.daemonReady = is.ready && n.flaw() != DaemonUnready && c.reached(n.startedAt.Add(daemonAfter))

	was := n.machine
	if is != n.state || m.Cordoned != was.Cordoned || !maps.Equal(m.Labels, was.Labels) || !slices.Equal(m.Taints, was.Taints) {
		n.version = c.next()
	}
	n.state, n.machine = is, m
}

func (c *Cluster) removeNode(n *node) {
	for _, p := range c.podsOn(n) {
		c.kill(p, c.aws.EndedBy(n.machine.ID))
	}
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return p.node == n })
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
}

func (n *node) allLabels() map[string]string {
	m := n.machine
	labels := map[string]string{
		"eks.amazonaws.com/nodegroup": m.Group, corev1.LabelHostname: m.ID, corev1.LabelTopologyZone: m.Zone, corev1.LabelInstanceTypeStable: m.InstanceType,
	}
	maps.Copy(labels, m.Labels)
	maps.Copy(labels, n.labels)
	return labels
}

var effects = map[ekstypes.TaintEffect]corev1.TaintEffect{
	ekstypes.TaintEffectNoSchedule: corev1.TaintEffectNoSchedule, ekstypes.TaintEffectNoExecute: corev1.TaintEffectNoExecute,
	ekstypes.TaintEffectPreferNoSchedule: corev1.TaintEffectPreferNoSchedule,
}

func groupTaints(taints []ekstypes.Taint) []corev1.Taint {
	var all []corev1.Taint
	for _, t := range taints {
		taint := corev1.Taint{Key: *t.Key, Effect: effects[t.Effect]}
		if t.Value != nil {
			taint.Value = *t.Value
		}
		all = append(all, taint)
	}
	return all
}

func (n *node) taints() []corev1.Taint {
	all := groupTaints(n.machine.Taints)
	add := func(has bool, key string, effect corev1.TaintEffect) {
		if has {
			all = append(all, corev1.Taint{Key: key, Effect: effect})
		}
	}
	add(!n.initialized, startupTaint, corev1.TaintEffectNoSchedule)
	add(!n.ready && !n.dead(), corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule)
	add(n.dead(), corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)
	add(n.dead(), corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
	add(n.unschedulable(), corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	return all
}

// patched returns a copy of m with a JSON merge patch applied.
func patched(m map[string]string, patch map[string]*string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, m)
	for key, value := range patch {
		if delete(out, key); value != nil {
			out[key] = *value
		}
	}
	return out
}
