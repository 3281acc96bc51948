package workloadsim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// DefaultNamespace is that of a workload or a budget that names none.
const DefaultNamespace = "team-a"

// The annotations with which a pod asks to be left to end by itself.
var (
	DoNotDisrupt   = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
	NotSafeToEvict = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
)

// deadToleration is how long a pod stays on a dead Node before it is deleted.
const deadToleration = 5 * time.Minute

// A Kind is what owns a workload's pods.
type Kind string

// The kinds.
const (
	// ReplicaSet replaces a pod as soon as it begins to end, and StatefulSet once it has gone.
	ReplicaSet  Kind = "ReplicaSet"
	StatefulSet Kind = "StatefulSet"
	// Job starts a pod again unless it has run to its end.
	Job Kind = "Job"
	// Bare pods have no owner, and nothing replaces them.
	Bare Kind = "Bare"
)

// A Workload is some pods of one kind. They carry the label app, with its name.
type Workload struct {
	// Name must be unique in the cluster.
	Namespace, Name string
	// Kind is ReplicaSet by default, and Replicas 1.
	Kind     Kind
	Replicas int

	Annotations  map[string]string
	NodeSelector map[string]string
	// Tolerates lists the keys of taints. An empty key tolerates all but a cordon, or a drain would never end.
	Tolerates []string

	// StartsIn and StopsIn are 10 and 5 seconds by default.
	StartsIn, StopsIn time.Duration
	// RunsFor is how long a pod takes to succeed, once bound. Zero is for ever.
	RunsFor time.Duration
}

type workload struct {
	Workload

	made int
}

// A Pod is what a test sees of one.
type Pod struct {
	Namespace, Name, Workload string
	// Node is empty until the pod is bound.
	Node                          string
	Ready, Terminating, Succeeded bool
}

type pod struct {
	of              *workload
	name, uid       string
	node            *node
	boundAt, goneAt time.Time

	started, succeeded bool
}

// Apply adds a workload, or changes the one of its name. A change is no rollout: it applies to the pods where they are.
func (c *Cluster) Apply(spec Workload) {
	spec.Namespace, spec.Kind, spec.Replicas = cmp.Or(spec.Namespace, DefaultNamespace), cmp.Or(spec.Kind, ReplicaSet), cmp.Or(spec.Replicas, 1)
	spec.StartsIn, spec.StopsIn = cmp.Or(spec.StartsIn, 10*time.Second), cmp.Or(spec.StopsIn, 5*time.Second)
	c.edit(func() {
		if w := c.workload(spec.Name); w != nil {
			w.Workload = spec
			return
		}
		c.workloads = append(c.workloads, &workload{Workload: spec})
	})
}

// Remove deletes a workload, and at once its pods.
func (c *Cluster) Remove(name string) {
	c.edit(func() {
		c.workloads = slices.DeleteFunc(c.workloads, func(w *workload) bool { return w.Name == name })
		c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return p.of.Name == name })
	})
}

// Pods returns all but those of the DaemonSet, oldest first.
func (c *Cluster) Pods() []Pod {
	c.Step()
	var all []Pod
	for _, p := range c.pods {
		all = append(all, p.view())
	}
	return all
}

// Ready counts the ready pods of a workload that are not ending.
func (c *Cluster) Ready(workload string) int {
	c.Step()
	return c.available(workload)
}

func (c *Cluster) available(workload string) int {
	return len(c.podsThat(func(p *pod) bool { return p.of.Name == workload && p.ready() && !p.terminating() }))
}

func (c *Cluster) workload(name string) *workload {
	return find(c.workloads, func(w *workload) bool { return w.Name == name })
}

func (c *Cluster) podsThat(match func(*pod) bool) []*pod {
	var found []*pod
	for _, p := range c.pods {
		if match(p) {
			found = append(found, p)
		}
	}
	return found
}

// podsOn leaves out those that have succeeded.
func (c *Cluster) podsOn(n *node) []*pod {
	return c.podsThat(func(p *pod) bool { return p.node == n && !p.succeeded })
}

func (p *pod) terminating() bool { return !p.goneAt.IsZero() }

func (p *pod) ready() bool {
	return p.started && !p.succeeded && p.node.ready && p.node.flaw() != BreaksWorkloads
}

func (p *pod) view() Pod {
	v := Pod{Namespace: p.of.Namespace, Name: p.name, Workload: p.of.Name, Ready: p.ready(), Terminating: p.terminating(), Succeeded: p.succeeded}
	if p.node != nil {
		v.Node = p.node.machine.ID
	}
	return v
}

func (w *workload) tolerates(t corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectPreferNoSchedule || slices.Contains(w.Tolerates, t.Key) || slices.Contains(w.Tolerates, "")
}

func (w *workload) fits(labels map[string]string, taints []corev1.Taint) bool {
	for key, value := range w.NodeSelector {
		if labels[key] != value {
			return false
		}
	}
	return !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return !w.tolerates(t) })
}

// stop begins a pod's deletion.
func (c *Cluster) stop(p *pod) {
	if !p.terminating() {
		p.goneAt, c.changed = c.now.Add(p.of.StopsIn), true
	}
}

func (c *Cluster) kill(p *pod, cause awssim.Cause) {
	if !p.node.dead() {
		c.kills = append(c.kills, Kill{Time: c.now, Cause: cause, Pod: p.view(), Node: p.node.view()})
	}
}

// advancePods is the kubelets, and the controller that acts on NoExecute taints.
func (c *Cluster) advancePods() {
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool {
		switch {
		case !p.terminating():
			return false
		case p.node == nil || p.succeeded:
			return true
		}
		return !p.node.dead() && c.reached(p.goneAt)
	})
	for _, p := range c.pods {
		switch {
		case p.node == nil || p.succeeded || p.terminating():
		case p.node.dead():
			if c.reached(p.node.diedAt.Add(deadToleration)) {
				c.stop(p)
			}
		case slices.ContainsFunc(groupTaints(p.node.machine.Taints), func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute && !p.of.tolerates(t) }):
			c.kill(p, ByTaint)
			c.stop(p)
		default:
			p.started = p.started || c.reached(p.boundAt.Add(p.of.StartsIn))
			p.succeeded = p.of.RunsFor > 0 && c.reached(p.boundAt.Add(p.of.RunsFor))
		}
	}
}

// createPods is the workloads' controllers.
func (c *Cluster) createPods() {
	for _, w := range c.workloads {
		counted := c.podsThat(func(p *pod) bool { return p.of == w && (!p.terminating() || w.Kind == StatefulSet) })
		missing := w.Replicas - len(counted)
		if w.Kind == Bare {
			missing = w.Replicas - w.made
		}
		for range missing {
			w.made++
			c.pods = append(c.pods, &pod{of: w, name: c.podName(w), uid: fmt.Sprint("pod-", c.next())})
		}
		for _, surplus := range counted[min(w.Replicas, len(counted)):] {
			c.stop(surplus)
		}
	}
}

// podName uses a StatefulSet's names again, so that only the UID tells two such pods apart.
func (c *Cluster) podName(w *workload) string {
	if w.Kind != StatefulSet {
		return fmt.Sprint(w.Name, "-", w.made)
	}
	for ordinal := 0; ; ordinal++ {
		if name := fmt.Sprint(w.Name, "-", ordinal); c.pod(w.Namespace, name) == nil {
			return name
		}
	}
}

func (c *Cluster) pod(namespace, name string) *pod {
	return find(c.pods, func(p *pod) bool { return p.of.Namespace == namespace && p.name == name })
}

func (c *Cluster) pending() []*pod {
	return c.podsThat(func(p *pod) bool { return p.node == nil && !p.terminating() })
}

// schedule binds each pending pod to the emptiest Node that it fits, and of those to the oldest.
func (c *Cluster) schedule() {
	for _, p := range c.pending() {
		least := c.PodsPerNode
		var best *node
		for _, n := range c.nodes {
			if load := len(c.podsOn(n)); n.ready && !n.unschedulable() && load < least && p.of.fits(n.allLabels(), n.taints()) {
				best, least = n, load
			}
		}
		if best != nil {
			p.node, p.boundAt, c.changed = best, c.now, true
		}
	}
}
