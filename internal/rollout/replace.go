package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// A replacement takes two decisions. The successor verifies its Nodes, drains the
// others, and enters Retiring once it does their work. Each outgoing group then
// looks at it, and at its own Nodes, again, and deletes itself.

func (d *decision) provisioning(predecessor string) {
	d.notePending()
	d.next.Predecessor = predecessor
	d.work(mr.PhaseProvisioning, "%s is taking the place of %s", d.Name, predecessor)
	// Once it waits for a brake, it does so too while it keeps up with the other's size.
	if w, shut := d.brake(); shut && d.was.Phase == mr.PhaseProvisioning && d.was.WaitingFor.Reason != "" {
		d.next.WaitingFor = w
	}
}

// retirable reports whether a group is one that only its successor can do away with.
func retirable(g Peer) bool { return g.Serving() || g.State == mr.StateCreating }

// covers reports whether a group is active, with at least so many nodes in service.
func covers(g Peer, nodes int32) bool {
	return g.State == mr.StateActive && g.Size >= nodes && g.InService >= nodes
}

func (d *decision) canRetireOthers() bool {
	return slices.ContainsFunc(d.Others, retirable) && !AnyUpdating(d.Others) && covers(d.Group.Peer, d.Floor())
}

// older returns the serving group that this one was made to replace, or nil. A group
// that the pool goes back to has none.
func (d *decision) older() *Peer {
	var found *Peer
	for i, other := range d.Others {
		if other.Serving() && (d.Group == nil || !d.Group.Created.Before(other.Created)) && (found == nil || other.Created.Before(found.Created)) {
			found = &d.Others[i]
		}
	}
	return found
}

// brake returns what keeps the outgoing groups as they are, if anything does. An
// override passes the pause that it was set in spite of, and no later one.
func (d *decision) brake() (mr.Wait, bool) {
	attempts, gate := &d.next.Attempts, d.target.Gate
	if id := overrideID(d.override("")); id != "" && id != attempts.Override {
		attempts.Override, attempts.WhilePaused = id, true
	}
	attempts.WhilePaused = attempts.WhilePaused && gate.Paused
	return d.shutGate(attempts.WhilePaused && gate.Override != nil, true)
}

// takingOver reports whether this change has got past Provisioning, and is not to go
// back there for a moment in which either group changes its size.
func (d *decision) takingOver() bool {
	was := d.was
	return was.Change == d.target.Gate.Change && Replacing(was) && was.Phase != mr.PhaseProvisioning && (was.Phase != mr.PhaseRetiring || !was.Drain.Ended.IsZero())
}

// takeOver takes a replacement from Provisioning to Retiring. covered is true while the
// group has the nodes to do the others' work.
func (d *decision) takeOver(covered bool) {
	d.notePending()
	d.next.Predecessor = d.Others[slices.IndexFunc(d.Others, retirable)].Name
	if d.takingOver() {
		d.next.Drain.Ended = d.was.Drain.Ended
	}
	brake, braked := d.brake()
	if d.Cluster != nil && !d.verifyAndDrain(covered && !braked) {
		if braked && d.next.Phase == mr.PhaseDraining {
			d.next.WaitingFor = brake
		}
		return
	}

	// The group that a revert returns to has proved itself.
	gate, onwards := d.target.Gate, d.older() != nil
	if d.next.Drain.Ended.IsZero() && onwards && (gate.Soak.Duration > 0 || gate.NeedsApproval) {
		d.next.Drain.Ended = d.stamp()
	}
	switch ends := d.next.Drain.Ended.Add(gate.Soak.Duration); {
	case onwards && d.now.Before(ends):
		d.soak(ends, waitf("", "%s is kept until %s; a revert until then returns to it", d.next.Predecessor, ends.UTC().Format(time.RFC3339)))
	case onwards && gate.NeedsApproval:
		d.soak(ends, waitf(api.ReasonWaitingForApproval, "%s is kept until rollout.approved is %q; a revert returns to it", d.next.Predecessor, gate.Change))
	case braked && d.next.Drain.Ended.IsZero():
		d.next.Phase, d.next.WaitingFor = mr.PhaseProvisioning, brake
	case braked:
		d.soak(ends, brake)
	case !covered:
		d.soak(ends, waitf("", "waiting for %s to have all of its nodes", d.Name))
	default:
		d.retiring()
	}
}

// soak keeps the predecessor. What does so past the soak's end gives the slot back in time.
func (d *decision) soak(ends time.Time, w mr.Wait) {
	d.next.Phase, d.next.WaitingFor, d.next.Due = mr.PhaseSoaking, w, metav1.NewTime(ends.Add(phaseLimit))
}

func (d *decision) retiring() {
	d.notePending()
	d.work(mr.PhaseRetiring, "deleting the outgoing node group")
}

// settleOrReplace decides for a group that needs no roll. It keeps its slot until
// the nodes that it replaces are gone, or EKS has failed to delete them.
func (d *decision) settleOrReplace() {
	deleting := slices.ContainsFunc(d.Others, func(g Peer) bool { return g.State == mr.StateDeleting })
	switch predecessor := d.Predecessor(); {
	case d.target != nil && predecessor != nil && d.takingOver():
		d.takeOver(false)
	case d.target != nil && predecessor != nil:
		d.provisioning(predecessor.Name)
		d.protect()
		if d.Group.State == mr.StateDegraded {
			d.next.LastFailure = &mr.RolloutFailure{Reason: api.ReasonNodeGroupDegraded, Cause: d.Group.firstIssue(), Change: d.next.Change}
		}
	case d.target != nil && deleting && !slices.ContainsFunc(d.Others, retirable) && (Replacing(d.was) || d.was.Phase == ""):
		d.retiring()
	default:
		d.next.Phase = mr.PhaseSettled
	}
}

// retire deletes an outgoing group that its successor has drained.
func (d *decision) retire() {
	if d.Successor.Forced || d.DeleteSent || d.isEmpty() {
		d.deleteDrained()
		return
	}
	d.next.Phase, d.next.WaitingFor = mr.PhaseSettled, waitf(api.ReasonDraining, "waiting for its successor to drain it")
}

// succeeded reports whether an outgoing group's successor can do its work now.
func (d *decision) succeeded() bool {
	s := d.Successor
	if s == nil {
		return false
	}
	if !d.Group.Serving() {
		return covers(s.Peer, 0)
	}
	return covers(s.Peer, min(d.Group.Size, s.Limit))
}

// Succeeds names the outgoing groups that a group in some state lets go.
func Succeeds(s State, f Facts) []string {
	var names []string
	if s.Phase == mr.PhaseRetiring {
		for _, other := range f.Others {
			names = append(names, other.Name)
		}
	}
	return names
}

// Remove decides for a group whose pool has been deleted.
func Remove(state State, facts Facts, now time.Time) (State, Action) {
	d := &decision{Facts: facts, now: now, was: state, next: State{LastGood: state.LastGood}}
	d.deleted = true
	if facts.Spec.Target != nil {
		d.orderOld(drain.Order{}) // Its pods may have to go back there.
	}
	if len(d.old.step.Edits) > 0 && !d.Forced {
		d.work(mr.PhaseDeleting, "uncordoning the node group that the pool was taking over from")
	} else {
		d.deleteGroup()
	}
	d.keepTime()
	return d.end(true)
}

// Release decides for a group whose deletion has been called off: its Nodes lose our marks.
func Release(state State, facts Facts, now time.Time) (State, Action) {
	d := &decision{Facts: facts, now: now, was: state, next: State{Phase: mr.PhaseSettled, LastGood: state.LastGood}}
	if d.Cluster != nil && d.sees() {
		d.give(drain.Order{Serve: d.own()})
	}
	d.keepTime()
	return d.end(true)
}
