package rollout

import (
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/rollout/window"
)

// A handover moves the pods of someone else's node group to a pool. It is decided after
// the group's own rollout, and gives way to that. It has no verb: all that it writes is
// marks on Nodes, and evictions.

// An OldGroup is the node group that a pool takes over from.
type OldGroup struct {
	Name string
	// Group is nil if EKS has none of that name, or Unreadable says why that is not known.
	Group      *Peer
	Unreadable string
	// Own is true if it is one of the pool's own groups.
	Own bool
	// Withdrawn is true if the class no longer names it.
	Withdrawn bool
}

// FirstSize returns the size at which a group starts that replaces none of its pool's.
// last is the size that it had before it was lost, if it was.
func (f *Facts) FirstSize(last int32) int32 {
	size := f.Spec.Scaling.Initial
	switch old := f.Old; {
	case old != nil && old.Group != nil && old.Group.Serving() && !old.Withdrawn:
		size = max(last, old.Group.Size)
	case last > 0:
		size = last
	}
	return Clamp(size, f.Spec.Scaling)
}

// HandoverFloor returns the size that a group in some state needs for its handover.
func (f *Facts) HandoverFloor(s State) int32 {
	if old := f.Old; old == nil || old.Withdrawn || old.Name != s.Handover.NodeGroup {
		return 0
	}
	return min(s.Handover.Size, f.Spec.Scaling.Max)
}

// A handover has a decision of its own, so that its health gate and its deadline run
// apart from those of the pool's.
type handover struct {
	*decision

	pool        *decision
	last, state mr.HandoverState
	// leave are the old group's members, once they have been seen.
	leave    []drain.Member
	patience time.Duration
}

// handOver decides about the handover, if there is one, and undoes the marks of any other.
func (d *decision) handOver() {
	if d.target == nil {
		return
	}
	if d.Old == nil {
		d.orderOld(drain.Order{})
		return
	}
	h := &handover{pool: d}
	if d.was.Handover.NodeGroup == d.Old.Name {
		h.last = d.was.Handover
	}
	h.decision = &decision{Facts: d.Facts, target: d.target, now: d.now, was: State{Change: d.target.Gate.Change, Health: h.last.Health, Drain: h.last.Drain}}
	h.state = mr.HandoverState{HandoverStatus: api.HandoverStatus{NodeGroup: d.Old.Name}, Begun: h.last.Begun, Size: h.last.Size}
	h.next.Drain.Ended = h.last.Drain.Ended

	d.orderOld(drain.Order{})
	h.decide()
	if d.look = d.look || h.look; h.state.Phase == "" {
		return
	}
	h.state.Health, h.state.Drain, h.state.Due = h.next.Health, h.next.Drain, h.next.Due
	d.next.Handover = h.state
	if h.state.Size > 0 && d.order == nil && d.Group != nil && !d.Group.leaving() {
		d.protect()
	}
}

// orderOld gives an order for the old group's Nodes, and releases those whose handover is over.
func (d *decision) orderOld(order drain.Order) (progress drain.Progress) {
	if d.Cluster == nil || d.Cluster.Unreachable != "" {
		return progress
	}
	order.Foreign, order.Serve = true, slices.DeleteFunc(d.Cluster.HandedOver(), func(m drain.Member) bool { return d.keepsCordoned(m.Group) })
	d.old.order = order
	d.old.step, progress = d.Cluster.Plan(order, d.now)
	return progress
}

// keepsCordoned is also true after a withdrawal for a group that is being destroyed, where a pod would be killed.
func (d *decision) keepsCordoned(group string) bool {
	old := d.Old
	if old == nil || old.Name != group {
		return false
	}
	return (!old.Withdrawn && !d.deleted) || (old.Group != nil && old.Group.leaving())
}

func (h *handover) decide() {
	switch old := h.Old; {
	case old.Group != nil && old.Group.leaving():
		h.end(api.HandoverDeleting, "node group %s is being destroyed: EKS reports %s", old.Name, old.Group.State)
	case old.Withdrawn:
		h.withdraw()
	case old.Unreadable != "":
		h.block("Node group %s cannot be read: %s. The platform team can fix it: compare the provider's policy with what nodepool setup prints.", old.Name, old.Unreadable)
	case old.Own:
		h.block("Node group %s is this pool's own. The platform team can fix it: correct the class's handovers.", old.Name)
	case old.Group == nil:
		h.state.Begun = false
		h.end(api.HandoverNotFound, "the cluster has no node group %s: if it has been destroyed, remove it from the class's handovers, and if not, correct its name there", old.Name)
	case h.Cluster == nil:
		h.block("Node group %s cannot be drained or uncordoned without cluster access. The platform team can fix it: set the class's clusterAccess.", old.Name)
	case !h.sees():
		h.unreachable()
	default:
		h.move()
	}
}

// withdraw keeps a state only until the old group's Nodes are seen to serve again.
func (h *handover) withdraw() {
	switch h.state.Size = 0; {
	case h.Cluster == nil:
	case !h.sees():
		h.unreachable()
	case len(h.pool.old.step.Edits) > 0:
		h.say(api.HandoverWaiting, api.ReasonUpdating, "the handover was withdrawn: uncordoning node group %s", h.Old.Name)
	}
}

func (h *handover) unreachable() {
	h.judge()
	h.say(api.HandoverWaiting, api.ReasonVerifying, "the Nodes of node group %s cannot be seen: %s", h.Old.Name, h.Cluster.Unreachable)
	if h.now.After(h.next.Due.Time) {
		h.state.Phase, h.state.Trouble = api.HandoverBlocked, api.ReasonClusterUnreachable
		h.state.Message += ". The platform team can fix it: see the class's ClusterAccess condition."
	}
}

// move takes the old group as far as it may go now.
func (h *handover) move() {
	old := h.Old.Group
	h.leave = h.Cluster.Of(old.Name)
	if h.Cluster.TakenByAnother(slices.Concat(h.leave, h.own())) {
		h.state.Size = 0
		h.block("Nodes of node group %s, or of this pool, are being handed over to another pool. The platform team can fix it: withdraw one of the two handovers.", old.Name)
		return
	}
	h.state.Begun = h.state.Begun || slices.ContainsFunc(h.leave, drain.Member.InHandover)
	if h.last.Phase == api.HandoverDrained {
		h.patience = time.Nanosecond // Its workloads had recovered.
	}
	_, progress := h.Cluster.Plan(h.leaving(0), h.now)
	if !progress.Empty && h.next.Drain.Ended.IsZero() && old.Serving() && old.State != mr.StateUpdating {
		h.state.Size = Clamp(old.Size, h.Spec.Scaling)
	}
	if h.state.Begun {
		h.pool.orderOld(h.leaving(0)) // Whatever it waits for, a Node that joins is cordoned.
	}

	switch done := progress.Done() && h.starting() == 0; {
	case done && h.last.Phase == api.HandoverDrained:
		h.drained()
	case !h.poolServes():
	case done && h.state.Begun:
		h.drained()
	case !h.mayEvict(): // An empty group waits too, since its next Node would be cordoned.
	case done:
		h.drained()
	default:
		h.evict()
	}
}

func (h *handover) leaving(batch int) drain.Order {
	return drain.Order{Foreign: true, Leave: h.leave, Batch: batch, Patience: h.patience}
}

// starting counts the old group's nodes that have yet to join, and would take pods when they do.
func (h *handover) starting() int {
	joined := drain.Instances(slices.DeleteFunc(slices.Clone(h.leave), func(m drain.Member) bool { return m.Node == nil }))
	return max(int(h.Old.Group.Size), len(drain.Instances(h.leave))) - len(joined)
}

// poolServes reports whether the pool has the healthy Nodes to take over, and otherwise says what it lacks.
func (h *handover) poolServes() bool {
	switch g := h.Group; {
	case g == nil || !g.Serving() || Working(h.pool.next):
		h.waitFor(api.ReasonPreparing, "for the pool's own node group")
		return false
	case g.Size < h.state.Size:
		h.waitFor(api.ReasonVerifying, "for the pool to grow to %d nodes", h.state.Size)
		return false
	}
	health := h.judge()
	if health.failure != nil {
		h.block("No pod leaves node group %s, since the pool's Nodes are not healthy within rollout.deadline: %s. %s", h.Old.Name, health.waitingFor, remedy(health.failure.Code))
	} else if !health.passed {
		h.waitFor(api.ReasonVerifying, "for healthy Nodes: %s", health.waitingFor)
	}
	return health.passed
}

// mayEvict reports whether pods may move now, and otherwise says what they wait for. Stranded
// pods come before the brakes, so that a paused pool tells what its handover would run into.
func (h *handover) mayEvict() bool {
	gate, old := h.target.Gate, h.Old.Group
	var stranded string
	h.pool.old.stranded, stranded = h.Cluster.Stranded(h.leave, h.now)
	opens, err := window.NextOpening(gate.MaintenanceWindows, h.now)
	switch {
	case stranded != "":
		h.block("No Node outside node group %s fits %s. Change their node selectors, node affinity or tolerations, or the pool's labels, taints or instance types. The provider's log names every pod.", old.Name, stranded)
	case gate.Held || h.ClassMissing:
		h.waitFor(api.ReasonPreparing, "until the pool is valid, and its class has been read")
	case h.ClassPaused:
		h.waitFor(api.ReasonPaused, "while the class's rollout.paused is set")
	case gate.Paused:
		h.waitFor(api.ReasonPaused, "while rollout.paused is set")
	case h.pool.next.Phase != mr.PhaseSettled || h.pool.order != nil:
		h.waitFor(api.ReasonPreparing, "for the pool's own change to end")
	case old.State == mr.StateUpdating || old.State == mr.StateCreating:
		h.waitFor(api.ReasonPreparing, "while EKS reports it as %s", old.State)
	case !h.Managed:
		h.waitFor(api.ReasonPreparing, "until this control plane has taken the pool over")
	case h.state.Begun:
		return true
	case err != nil:
		h.waitFor(api.ReasonWaitingForWindow, "for a maintenance window, but %v", err)
	case !opens.IsZero():
		h.waitFor(api.ReasonWaitingForWindow, "for the maintenance window at %s", opens.Format(time.RFC3339))
		h.next.Due = metav1.NewTime(opens)
	default:
		return true
	}
	return false
}

func (h *handover) evict() {
	progress := h.pool.orderOld(h.leaving(h.batch(len(h.leave))))
	if progress.Done() {
		progress.WaitingFor = fmt.Sprintf("waiting for nodes that it is starting (%d) to join and be cordoned, or for its size to be lowered", h.starting())
	}
	h.state.Begun = true
	h.keepDeadline(progress.BatchStarted)
	h.say(api.HandoverDraining, api.ReasonDraining, "moving pods from node group %s: %s", h.Old.Name, progress.WaitingFor)
	if h.next.Drain.Overdue {
		h.state.Phase, h.state.Trouble = api.HandoverBlocked, api.ReasonDrainBlocked
		h.state.Message = fmt.Sprintf("The drain of node group %s has passed its deadline, and goes on once it can: %s. To uncordon the group, remove it from the class's handovers.", h.Old.Name, progress.WaitingFor)
	}
}

func (h *handover) drained() {
	if h.state.Begun = true; h.next.Drain.Ended.IsZero() {
		h.next.Drain.Ended = h.stamp()
	}
	h.end(api.HandoverDrained, "node group %s is drained, and safe to destroy", h.Old.Name)
}

func (h *handover) say(phase api.HandoverPhase, reason xpv2.ConditionReason, format string, args ...any) {
	h.state.Phase, h.state.Reason, h.state.Message = phase, reason, fmt.Sprintf(format, args...)
}

func (h *handover) waitFor(reason xpv2.ConditionReason, format string, args ...any) {
	h.say(api.HandoverWaiting, reason, "the handover from node group %s waits %s", h.Old.Name, fmt.Sprintf(format, args...))
}

func (h *handover) block(format string, args ...any) {
	h.say(api.HandoverBlocked, api.ReasonHandoverBlocked, format, args...)
	h.state.Trouble = api.ReasonHandoverBlocked
}

// end leaves the pool settled, and its size to the autoscaler.
func (h *handover) end(phase api.HandoverPhase, format string, args ...any) {
	h.say(phase, "", format, args...)
	h.state.Size, h.next.Health = 0, mr.Health{}
}

// oldNodes is what a decision has for the Nodes of groups that are not the pool's.
type oldNodes struct {
	order    drain.Order
	step     drain.Step
	stranded []*corev1.Pod
}
