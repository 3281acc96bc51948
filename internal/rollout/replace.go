package rollout

import (
	"slices"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A replacement takes two decisions. The successor enters Retiring once it can do
// the others' work. Each outgoing group then looks at it again, and deletes itself.

func (d *decision) provisioning(predecessor string) {
	d.notePending()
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

// brake returns what keeps the outgoing groups from going, if anything does. An
// override passes the pause that it started the change in spite of, and no later one.
func (d *decision) brake() (mr.Wait, bool) {
	startedSo := d.next.Attempts.WhilePaused && d.target.Gate.Override != nil
	return d.shutGate(startedSo || d.override("") != nil, true)
}

func (d *decision) retireOthers() {
	d.notePending()
	if w, shut := d.brake(); shut {
		d.next.Phase, d.next.WaitingFor = mr.PhaseProvisioning, w
		return
	}
	d.retiring()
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
	case d.target != nil && predecessor != nil:
		d.provisioning(predecessor.Name)
		if d.Group.State == mr.StateDegraded {
			d.next.LastFailure = &mr.RolloutFailure{Reason: api.ReasonNodeGroupDegraded, Cause: d.Group.firstIssue(), Change: d.next.Change}
		}
	case d.target != nil && deleting && !slices.ContainsFunc(d.Others, retirable) && (Replacing(d.was) || d.was.Phase == ""):
		d.retiring()
	default:
		d.next.Phase = mr.PhaseSettled
	}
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
	return covers(s.Peer, min(d.Group.Size, s.Max))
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
	d.deleteGroup()
	d.keepTime()
	return d.next, d.action
}
