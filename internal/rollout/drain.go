package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// The group that has the target says what becomes of all of its pool's Nodes, in every
// decision. Unless a step says otherwise, they serve, so no mark outlasts its reason.

const (
	// capLimit is how long a drain waits for EKS to keep the autoscaler from the old group.
	capLimit = 10 * time.Minute
	// patience is how many times --settle a group that is deleted waits for a batch's
	// workloads. They may have nowhere else to go, and budgets still hold.
	patience = 4
)

// sees reports whether the facts have the pool's Nodes and pods, and asks for them.
func (d *decision) sees() bool {
	d.look = true
	return d.Cluster.Pods && d.Cluster.Unreachable == ""
}

func (d *decision) own() []drain.Member { return d.Cluster.Of(d.Name) }

// outgoing returns the members of the groups that are this one's to drain.
func (d *decision) outgoing() []drain.Member {
	var names []string
	for _, other := range d.Others {
		if d.target != nil && retirable(other) {
			names = append(names, other.Name)
		}
	}
	return d.Cluster.Of(names...)
}

func (d *decision) give(order drain.Order) (progress drain.Progress) {
	d.order = &order
	d.step, progress = d.Cluster.Plan(order, d.now)
	return progress
}

// keepMarks leaves every Node as it is.
func (d *decision) keepMarks() { d.order = &drain.Order{} }

func (d *decision) restoreNodes() {
	if d.Cluster == nil || d.order != nil || d.target == nil {
		return
	}
	order := drain.Order{Serve: d.outgoing()}
	if d.Group != nil && !d.Group.leaving() {
		order.Serve = append(order.Serve, d.own()...)
	}
	d.give(order)
}

// protect keeps the autoscaler from a successor's Nodes while they are empty.
func (d *decision) protect() {
	if d.Cluster != nil {
		d.give(drain.Order{Protect: d.own(), Serve: d.outgoing()})
	}
}

// batch returns how many of some Nodes are drained at once.
func (d *decision) batch(nodes int) int {
	pace := d.Group.Pace
	if t := d.Spec.Target; t != nil {
		pace = t.Pace
	}
	return max(1, int(pace.MaxUnavailable), nodes*int(pace.MaxUnavailablePercent)/100)
}

// drain gives an order, and keeps the deadline of its present batch. An order that
// evicts nothing for a reason of ours has none. advice says how to force it.
func (d *decision) drain(order drain.Order, advice string) drain.Progress {
	state, progress := &d.next.Drain, drain.Progress{WaitingFor: d.Cluster.Unreachable}
	if state.Unreachable = !d.sees(); state.Unreachable {
		d.keepMarks()
	} else if progress = d.give(order); progress.Done() {
		return progress
	}
	state.WaitingFor, state.Advice, state.Blocked = progress.WaitingFor, advice, progress.Blocked || state.Unreachable
	if order.Batch > 0 {
		d.keepDeadline(progress.BatchStarted)
	}
	return progress
}

// keepDeadline counts from when the present batch began, or else from when the drain could go on.
func (d *decision) keepDeadline(batchStarted time.Time) {
	state := &d.next.Drain
	if state.Since = d.was.Drain.Since; state.Since.IsZero() || state.Unreachable != d.was.Drain.Unreachable {
		state.Since = d.stamp()
	}
	if batchStarted.After(state.Since.Time) {
		state.Since = metav1.NewTime(batchStarted)
	}
	d.next.Due = metav1.NewTime(state.Since.Add(d.deadline()))
	state.Overdue = d.now.After(d.next.Due.Time)
}

// verifyAndDrain moves the others' pods to this group once its Nodes are healthy, and
// reports whether that is done. Unless free is true, it evicts none.
func (d *decision) verifyAndDrain(free bool) bool {
	onwards, health := d.older() != nil, verdict{passed: true}
	if onwards {
		health = d.judge()
	}
	if health.failure != nil {
		d.fail(api.ReasonRolloutFailed, health.failure, "")
		return false
	}
	if begun := d.takingOver() && d.was.Phase != mr.PhaseVerifying; !begun && (!health.passed || !free) {
		d.work(mr.PhaseVerifying, "%s", health.waitingFor)
		if w, braked := d.brake(); braked && health.passed {
			d.next.WaitingFor = w
		}
		// A drain that an earlier control plane began keeps its marks.
		d.give(drain.Order{Protect: d.own()})
		return false
	}

	order := drain.Order{Protect: d.own(), Leave: d.outgoing()}
	if !d.next.Drain.Ended.IsZero() {
		order.Patience = time.Nanosecond // Its workloads had recovered.
	}
	if free && health.passed && d.capped() && !d.forced() {
		order.Batch = d.batch(len(order.Leave))
	}
	progress := d.drain(order, fmt.Sprintf("To delete %s with its pods, set %s.", d.next.Predecessor, d.forcing(d.next.Change)))
	if onwards && progress.Behind && order.Batch > 0 && d.movedLate() {
		d.keepDeadline(d.stamp().Time) // The time that a budget took was not the workloads' to recover in.
	}
	switch {
	case health.passed && (progress.Done() || d.forced()):
		if d.next.Drain = (mr.DrainState{Ended: d.next.Drain.Ended}); d.next.Drain.Ended.IsZero() {
			d.next.Drain.Ended = d.stamp()
		}
		d.next.Due = metav1.Time{}
		return true
	case onwards && d.next.Drain.Overdue && !d.next.Drain.Unreachable && progress.Behind:
		d.fail(api.ReasonRolloutFailed, &api.Failure{Code: codeUnrecovered, Message: progress.WaitingFor}, "")
	case !health.passed && !d.next.Drain.Unreachable:
		d.work(mr.PhaseDraining, "%s", health.waitingFor)
	default:
		d.work(mr.PhaseDraining, "moving pods from %s to %s", d.next.Predecessor, d.Name)
	}
	return false
}

// movedLate reports whether pods have left only after their batch had used much of its deadline.
func (d *decision) movedLate() bool {
	return d.was.Drain.Overdue || (d.Cluster.JustEvicted && d.next.Due.Sub(d.now) < d.deadline()/2)
}

// capped reports whether the autoscaler can no longer grow the outgoing groups, as it
// would for the evicted pods. Each sees to that itself, once this one Vacates it.
func (d *decision) capped() bool {
	return d.waitedForCap(mr.PhaseDraining) || !slices.ContainsFunc(d.Others, func(g Peer) bool { return g.Serving() && g.canGrow() })
}

func (d *decision) waitedForCap(in mr.Phase) bool {
	return d.was.Phase == in && d.now.Sub(d.was.Since.Time) > capLimit
}

// isEmpty reports whether the group's Nodes are cordoned, and have no pod to lose.
func (d *decision) isEmpty() bool {
	if d.Cluster == nil || len(d.own()) == 0 {
		return true
	}
	if !d.sees() {
		return false
	}
	_, progress := d.Cluster.Plan(drain.Order{Leave: d.own()}, d.now)
	return progress.Empty
}

// drainGroup drains the group's own Nodes, and reports whether they may go.
func (d *decision) drainGroup() bool {
	if d.Cluster == nil || len(d.own()) == 0 || d.Forced {
		return true
	}
	order := drain.Order{Serve: d.outgoing(), Leave: d.own(), Patience: patience * d.Settle}
	if d.older() != nil && !d.deleted {
		order.Patience = d.deadline() // These pods do have somewhere to go.
	}
	g := d.Group
	grows := d.deleted && g.Serving() && g.canGrow() && !d.waitedForCap(mr.PhaseDeleting)
	if !grows {
		order.Batch = d.batch(len(order.Leave))
	}
	if d.drain(order, "").Empty && len(d.step.Edits) == 0 {
		return true
	}
	if grows && d.Consistent && !g.Updating && !g.Changed && !d.next.Drain.Unreachable {
		d.action = Action{Verb: Cap}
	}
	return false
}

// makeRoom drains ahead of an edit in place that would kill pods. Like every such edit
// it waits for no window and no pause, but it does for a replacement or a roll to end.
func (d *decision) makeRoom() {
	edits, g := d.Edits, d.Group
	if d.Cluster == nil || d.target == nil || edits.Evicting == EditDone || d.order != nil || Working(d.next) {
		return
	}
	// What is left of the edit goes first. It caps the size, and keeps evicted pods from coming back.
	if g.Updating || g.Changed || !d.Consistent || edits.Evicting == EditPending || edits.Config != EditDone {
		d.next.Drain = d.was.Drain
		d.keepMarks()
		return
	}
	own, limit := d.own(), int(d.Spec.Scaling.Max)
	surplus := len(drain.Instances(own)) - limit
	if g.ForcedBy(d.target.Gate.ForceEdit) || len(own) == 0 || (surplus <= 0 && len(edits.Taints) == 0) {
		d.action = Action{Verb: ConfigureAll}
		return
	}

	order, what := drain.Order{Leave: own, Taints: edits.Taints}, "before a NoExecute taint"
	if surplus > 0 {
		order, what = drain.Order{}, fmt.Sprintf("to shrink to size.max %d", limit)
		order.Leave, order.Serve = drain.Surplus(own, surplus, d.now)
	}
	order.Batch = d.batch(len(own))
	id := naming.Edit(d.target.Gate.Change, d.Spec.Scaling.Max, d.target.Taints)
	switch progress := d.drain(order, "Revert the edit, or to let it kill the pods, set "+d.forcing(id)+"."); {
	case !progress.Done():
		d.next.Drain.WaitingFor = what + ": " + d.next.Drain.WaitingFor
	case surplus > 0:
		d.action = Action{Verb: Terminate, Instances: drain.Instances(order.Leave)}
	default:
		d.action = Action{Verb: ConfigureAll}
	}
}
