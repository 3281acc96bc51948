package rollout

import (
	"fmt"
	"slices"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// EKS remembers a roll or a creation that has failed, but not once it has been undone,
// and it knows nothing of our health gates. Such a change is halted: that is recorded
// on the group that serves, before anything is undone, and stands until the change is
// withdrawn or a higher attempt is asked for.

// hasWayBack reports whether other nodes than the target's have served.
func (d *decision) hasWayBack() bool {
	if d.older() != nil {
		return true
	}
	return d.Group != nil && d.Group.Serving() && d.knownGood().Revision != "" && !Reaches(d.knownGood(), d.target)
}

func (d *decision) stands(f *mr.RolloutFailure) bool {
	gate := d.target.Gate
	return f != nil && f.Halt != nil && f.Change == gate.Change && (gate.Override == nil || gate.Override.Attempt <= f.Halt.Attempt)
}

// peers returns the pool's groups that can be tagged, this one included.
func (d *decision) peers() []Peer {
	peers := slices.Clone(d.Others)
	if d.Group != nil {
		peers = append(peers, d.Group.Peer)
	}
	return slices.DeleteFunc(peers, Peer.leaving)
}

// halted returns the failure that keeps the target from being tried, or nil.
func (d *decision) halted() *mr.RolloutFailure {
	if d.target == nil || !d.hasWayBack() {
		return nil
	}
	if d.stands(d.was.LastFailure) {
		return d.was.LastFailure.DeepCopy()
	}
	for _, g := range d.peers() {
		if f := parseHalt(g.Halted); d.stands(f) {
			return f
		}
	}
	return nil
}

// haltIfDue halts a change that has just failed, if it is to be rolled back, or would
// otherwise go on by itself to touch more of the old nodes.
func (d *decision) haltIfDue() {
	f := d.next.LastFailure
	if d.target == nil || f == nil || f.Halt != nil || f.Cause == nil || f.Change != d.target.Gate.Change || f.Cause.Code == codeNoEffect || !d.hasWayBack() {
		return
	}
	var due bool
	switch rollback := d.target.Gate.Rollback; f.Reason {
	case api.ReasonRolloutFailed, api.ReasonCreationFailed:
		atGate := d.next.Predecessor != ""
		due = d.next.Phase == mr.PhaseFailed && (rollback || atGate)
	case api.ReasonNodeGroupDegraded:
		due = rollback && d.was.Phase == mr.PhaseProvisioning && d.now.Sub(d.was.Since.Time) > d.deadline()
	default:
	}
	if due {
		f.Halt = &mr.Halt{Attempt: d.highestAttempt()}
		d.next, d.action, d.order, d.step = State{Attempts: d.next.Attempts}, Action{}, nil, drain.Step{}
		d.stayHalted(f)
	}
}

// stayHalted keeps a halted change where it is, or undoes it.
func (d *decision) stayHalted(f *mr.RolloutFailure) {
	d.notePending()
	d.next.Phase, d.next.LastFailure = mr.PhaseFailed, f
	f.Advice = fmt.Sprintf("The change goes no further. Revert the edit, or try again with %s.", d.retry(f))
	if d.Group != nil {
		d.noteLastGood()
	}

	serves := d.older()
	if serves != nil {
		d.next.Predecessor = serves.Name
	} else {
		serves = &d.Group.Peer
	}
	switch record := formatHalt(f); {
	case serves.Halted != record:
		d.action = Action{Verb: Note, Record: Record{Group: serves.Name, Key: naming.TagHalted, Value: record}}
		if d.was.Phase == mr.PhaseRollingBack || (d.target.Gate.Rollback && d.was.Phase != mr.PhaseFailed) {
			d.work(mr.PhaseRollingBack, "returning to the last good target")
		}
	case serves.Name != d.Name:
		d.undoReplacement(f)
	default:
		d.undoRoll(f)
	}
	// A rollback that waits keeps its cordons, and its note of the last batch.
	if d.Cluster != nil && d.order == nil && serves.Name != d.Name && d.next.Phase == mr.PhaseRollingBack {
		d.give(drain.Order{Serve: d.outgoing()})
	}
}

func (d *decision) retry(f *mr.RolloutFailure) string {
	return fmt.Sprintf("rollout.override: {change: %q, attempt: %d}", f.Change, max(f.Halt.Attempt, d.highestAttempt())+1)
}

func (d *decision) sayRolledBack(f *mr.RolloutFailure) {
	f.Advice = fmt.Sprintf("The change was rolled back, and the last good target serves. Revert the edit, or try again with %s.", d.retry(f))
}

// undoReplacement moves the pods back to the old group, and deletes this one.
func (d *decision) undoReplacement(f *mr.RolloutFailure) {
	g := d.Group
	switch brake, braked := d.brake(); {
	case g == nil:
		d.sayRolledBack(f)
	case !g.leaving() && !d.target.Gate.Rollback:
	case !g.leaving() && braked:
		d.next.Phase, d.next.WaitingFor = mr.PhaseRollingBack, brake
	case g.Updating:
		d.work(mr.PhaseRollingBack, "waiting for an update of %s to end", d.Name)
	default:
		d.deleteGroup()
		if d.next.Phase == mr.PhaseFailed {
			return // The tag keeps the halt meanwhile.
		}
		d.next.Phase, f.Advice = mr.PhaseRollingBack, "The change is being rolled back."
		if d.next.Drain.Overdue {
			f.Advice = "Its rollback is blocked, and goes on once it can: " + d.next.Drain.WaitingFor + "."
		}
	}
}

// undoRoll rolls to the last good target, once. That waits for no window and no slot.
func (d *decision) undoRoll(f *mr.RolloutFailure) {
	g, good := d.Group, d.next.LastGood
	refusal := f.Halt.Refusal
	f.Halt.Refusal = nil
	switch brake, braked := d.brake(); {
	case g.Rolling != nil || (d.was.Phase == mr.PhaseRollingBack && d.was.WaitingFor.Reason == "" && (g.Updating || !d.Consistent)):
		d.rollingBack(f)
		return
	case !g.rollFailed() && sameTarget(g.Reports, good):
		d.sayRolledBack(f)
	case g.rollFailed() && g.lastRollID() != f.Cause.UpdateID:
		f.Advice = fmt.Sprintf("Its rollback has failed too, with %s. Revert the edit to roll back again, or try the change again with %s.", g.LastRoll.Failure.Code, d.retry(f))
	case !d.target.Gate.Rollback || g.lastRollID() != f.Cause.UpdateID:
	case d.Refusal != nil:
		f.Halt.Refusal = d.Refusal
		f.Advice = fmt.Sprintf("AWS refused the rollback, which is repeated at every poll: %s: %s. To go forward instead, fix the cause with an edit, or fix it elsewhere and set rollout.restartedAt.",
			d.Refusal.Code, strings.TrimSuffix(d.Refusal.Message, "."))
	case braked:
		d.next.Phase, d.next.WaitingFor = mr.PhaseRollingBack, brake
	case d.Missing != "":
		d.next.Phase, d.next.WaitingFor = mr.PhaseRollingBack, waitf(api.ReasonRollingBack, "waiting for the %s of revision %s", d.Missing, good.Revision)
	case g.Updating:
		d.next.Phase, d.next.WaitingFor = mr.PhaseRollingBack, waitf(api.ReasonRollingBack, "waiting for an update of %s to end", d.Name)
	default:
		d.action = Action{Verb: RollBack}
		if d.rollingBack(f); refusal != nil && !d.Fresh {
			d.next.Phase, d.next.WaitingFor = mr.PhaseFailed, mr.Wait{}
		}
	}
	d.editInPlace()
}

func (d *decision) rollingBack(f *mr.RolloutFailure) {
	d.work(mr.PhaseRollingBack, "EKS is returning the nodes of %s to revision %s", d.Name, d.next.LastGood.Revision)
	f.Advice = "The change is being rolled back."
}

// dropOldRecords removes a record that no longer says anything, so that a change which
// was withdrawn and is asked for again is tried.
func (d *decision) dropOldRecords() {
	if d.target == nil || d.target.Gate.Held || d.action.Verb != "" || !d.Consistent {
		return
	}
	for _, g := range d.peers() {
		if g.Halted != "" && !d.stands(parseHalt(g.Halted)) {
			d.action = Action{Verb: Note, Record: Record{Group: g.Name, Key: naming.TagHalted}}
			return
		}
	}
	if g := d.Group; g != nil && g.LastGood != "" && d.next.Phase == mr.PhaseSettled && !g.Updating {
		d.action = Action{Verb: Note, Record: Record{Group: d.Name, Key: naming.TagLastGood}}
	}
}
