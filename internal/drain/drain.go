// Package drain judges Nodes, and plans how pods leave them. It is pure: the provider
// reads the cluster, and carries out the Step that Plan returns. All that a drain has
// to remember is marked on the Nodes, so any control plane can go on with it, or undo it.
package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// A Member is an instance of one of a pool's Auto Scaling groups, with its Node. An
// instance that has registered twice is two members.
type Member struct {
	Group, Instance, Zone string
	// Node is nil if none has the instance's provider ID.
	Node *corev1.Node
	Pods []corev1.Pod
}

// A Workload is a ReplicaSet or a StatefulSet.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Availability is how many pods a workload wants, and how many are ready.
type Availability struct{ Replicas, Ready int32 }

// A View is what a cluster shows of one pool.
type View struct {
	// Namespace, Labels and Pool, as NAMESPACE/NAME, name the pool. Pods of other namespaces are counted, not named.
	Namespace, Pool string
	Labels          map[string]string

	// Members include those of a group that the pool takes over from.
	Members []Member
	// Nodes are all of the cluster's, by instance.
	Nodes map[string][]*corev1.Node
	// Workloads has those of Concerned that still exist, and Budgets those of their namespaces.
	Workloads map[Workload]Availability
	Budgets   []policyv1.PodDisruptionBudget
	// JustEvicted is true if a workload's status may not show an eviction yet.
	JustEvicted bool
}

// Of returns the members of some groups.
func (v *View) Of(groups ...string) []Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return !slices.Contains(groups, m.Group) })
}

// An Order says what is to become of some members. Others are left as they are.
type Order struct {
	// Serve lose all our marks.
	Serve []Member
	// Protect serve, and the autoscaler may not remove them.
	Protect []Member
	// Leave are cordoned, protected and emptied.
	Leave []Member
	// Foreign is true if the members are not the pool's. They get none of its labels, and
	// those that leave are marked as handed over to it.
	Foreign bool

	// Taints, if any, are the NoExecute taints that Leave are about to get. Only the pods
	// that these would remove then go, and a NoSchedule taint stands in for the cordon.
	Taints []corev1.Taint
	// Batch is how many Nodes are emptied at once. With 0, no pod is evicted.
	Batch int
	// Patience is how long after its start a batch waits for its workloads. Zero is for ever.
	Patience time.Duration
}

// A Step is the writes that are due.
type Step struct {
	Edits     []Edit
	Evictions []corev1.Pod
}

// An Edit is a change of a Node's marks.
type Edit struct{ From, To *corev1.Node }

// Empty reports whether there is nothing to write.
func (s Step) Empty() bool { return len(s.Edits)+len(s.Evictions) == 0 }

// Progress is how far the members that leave are.
type Progress struct {
	// Empty is true once none of them has a pod to lose, or can get one.
	Empty bool
	// Recovered is true if the last batch's workloads are as available as before it.
	Recovered bool
	// Behind is true if one of them is known not to be.
	Behind bool
	// BatchStarted is when that batch began.
	BatchStarted time.Time
	// WaitingFor says what is left to do, and Blocked whether a budget or a pod refuses that.
	WaitingFor string
	Blocked    bool
}

// Done reports whether the members may be removed.
func (p Progress) Done() bool { return p.Empty && p.Recovered }

// Plan returns the next step of an order. No pod is evicted until every mark stands, so
// none can land on a Node that is about to go, and each finds the uncordoned ones open.
func (v *View) Plan(o Order, now time.Time) (Step, Progress) {
	var step Step
	edit := func(m Member, want marks) {
		if m.Node != nil {
			if to := v.marked(m, want, o.Foreign); !sameMarks(m.Node, to) {
				step.Edits = append(step.Edits, Edit{m.Node, to})
			}
		}
	}
	for _, m := range o.Serve {
		edit(m, marks{})
	}
	for _, m := range o.Protect {
		edit(m, marks{protected: true})
	}
	others := len(step.Edits)
	leaving := func(b *batch) marks { return marks{cordoned: len(o.Taints) == 0, protected: true, batch: b} }
	for _, m := range o.Leave {
		edit(m, leaving(batchOf(m.Node)))
	}

	e := v.emptying(o, now)
	progress := Progress{
		Empty: len(step.Edits) == others && len(e.current)+len(e.queued) == 0, Recovered: len(e.behind) == 0 && (!v.JustEvicted || v.seenReady(e.moved)),
		Behind: len(e.behind) > 0, BatchStarted: e.started,
	}
	progress.WaitingFor, progress.Blocked = v.describe(o, e)
	if o.Patience > 0 && now.Sub(e.started) >= o.Patience {
		progress.Recovered, progress.Behind = true, false
	}
	if len(step.Edits) > 0 || o.Batch == 0 {
		return step, progress
	}

	nodes := e.current
	if len(nodes) == 0 && progress.Recovered {
		nodes = e.queued[:min(o.Batch, len(e.queued))]
	}
	for _, n := range nodes {
		edit(n.Member, leaving(v.noted(n, e.started, now)))
		for _, pod := range n.pods {
			if pod.stay == evictable {
				step.Evictions = append(step.Evictions, *pod.Pod)
			}
		}
	}
	return step, progress
}

// An occupied member has pods that have to leave it.
type occupied struct {
	Member

	batch *batch
	pods  []leaver
}

// emptying sorts the members that leave by how far they are.
type emptying struct {
	// current are in a batch, and queued are not yet.
	current, queued []occupied
	// started is when the last batch began, and behind are those of its workloads that have not recovered.
	started       time.Time
	moved, behind []moved
}

func (v *View) emptying(o Order, now time.Time) emptying {
	var e emptying
	for _, m := range o.Leave {
		n := occupied{Member: m, batch: batchOf(m.Node)}
		switch n.pods = leavers(m, n.batch, o.Taints, now); {
		case len(n.pods) == 0:
		case n.batch != nil:
			e.current = append(e.current, n)
		default:
			e.queued = append(e.queued, n)
		}
	}
	// A long job holds up only the last batch. A Node that is not Ready goes first: its
	// pods use up their budgets, so no other Node could be drained until they are replaced.
	serving := func(n occupied) int {
		if n.Node != nil && ready(n.Node) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(e.queued, func(a, b occupied) int {
		return cmp.Or(cmp.Compare(pinned(a.pods), pinned(b.pods)), cmp.Compare(serving(a), serving(b)), cmp.Compare(a.Node.Name, b.Node.Name))
	})

	e.started, e.moved = lastBatch(o.Leave)
	for _, m := range e.moved {
		if is, exists := v.Workloads[m.Workload]; exists && is.Ready < min(m.Ready, is.Replicas) {
			e.behind = append(e.behind, moved{m.Workload, min(m.Ready, is.Replicas)})
		}
	}
	return e
}

// seenReady reports whether the members' own pods show that some workloads have recovered.
// Unlike a workload's status, those cannot trail an eviction.
func (v *View) seenReady(workloads []moved) bool {
	seen := map[Workload]int32{}
	for _, m := range v.Members {
		for i := range m.Pods {
			if w, owned := workloadOf(&m.Pods[i]); owned && m.Pods[i].DeletionTimestamp == nil && podReady(&m.Pods[i]) {
				seen[w]++
			}
		}
	}
	return !slices.ContainsFunc(workloads, func(m moved) bool { return seen[m.Workload] < min(m.Ready, v.Workloads[m.Workload].Replicas) })
}

// noted returns a member's batch, with the availability of each workload that is about to move.
func (v *View) noted(n occupied, lastStarted, now time.Time) *batch {
	b := batch{Started: now.Truncate(time.Second).UTC()}
	if n.batch != nil {
		b = *n.batch
	} else if !b.Started.After(lastStarted) {
		b.Started = lastStarted.Add(time.Second) // Its time is what tells one batch from the next.
	}
	for _, pod := range n.pods {
		w, owned := workloadOf(pod.Pod)
		if owned && !slices.ContainsFunc(b.Moved, func(m moved) bool { return m.Workload == w }) {
			b.Moved = append(slices.Clip(b.Moved), moved{w, v.Workloads[w].Ready})
		}
	}
	return &b
}

// Concerned returns the workloads that Plan needs for an order, and the namespaces whose budgets it names.
func (v *View) Concerned(o Order, now time.Time) (workloads []Workload, namespaces []string) {
	_, last := lastBatch(o.Leave)
	for _, m := range last {
		workloads = append(workloads, m.Workload)
	}
	e := v.emptying(o, now)
	nodes := e.current
	if len(nodes) == 0 {
		nodes = e.queued[:min(o.Batch, len(e.queued))]
	}
	for _, n := range nodes {
		for _, pod := range n.pods {
			namespaces = append(namespaces, pod.Namespace)
			if w, owned := workloadOf(pod.Pod); owned && !slices.Contains(workloads, w) {
				workloads = append(workloads, w)
			}
		}
	}
	slices.Sort(namespaces)
	return workloads, slices.Compact(namespaces)
}
