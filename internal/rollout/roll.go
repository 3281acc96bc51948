package rollout

import (
	"cmp"
	"slices"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const (
	// issueLag is how long EKS may go on reporting an issue that a roll has fixed.
	issueLag = 30 * time.Minute
	// maxRolls bounds the rolls to one target. They count until rollsCountFor has
	// passed with the group on that target.
	maxRolls      = 3
	rollsCountFor = 24 * time.Hour
)

// Aim returns a group's target in full. Left out, EKS would take the cluster's
// Kubernetes version and the newest release, so what runs is named.
func Aim(spec mr.NodeGroupParameters, runs mr.Reached) mr.Reached {
	to := mr.Reached{Revision: spec.Target.Revision}
	if spec.AMIType == mr.AMITypeCustom {
		return to
	}
	to.KubernetesVersion, to.Release = cmp.Or(spec.Target.KubernetesVersion, runs.KubernetesVersion), spec.Target.Release
	if to.KubernetesVersion == runs.KubernetesVersion {
		to.Release = cmp.Or(to.Release, runs.Release)
	}
	to.Release = cmp.Or(to.Release, spec.Target.FirstRelease)
	return to
}

// Reaches reports whether what a group has reached is a target.
func Reaches(at mr.Reached, t *mr.Target) bool {
	return at.Revision == t.Revision && cmp.Or(t.KubernetesVersion, at.KubernetesVersion) == at.KubernetesVersion && cmp.Or(t.Release, at.Release) == at.Release
}

func (g *Group) lastRollID() string {
	if g.LastRoll == nil {
		return ""
	}
	return g.LastRoll.ID
}

// rollFailed is true until a later roll succeeds: the Auto Scaling group may launch
// the failed target, and the nodes that it replaced are still there.
func (g *Group) rollFailed() bool { return g.LastRoll != nil && g.LastRoll.Failure != nil }

// noteLastGood does not believe EKS during or after a roll that has not succeeded, nor
// with cluster access until that roll's Nodes are healthy.
func (d *decision) noteLastGood() {
	d.next.LastGood = d.knownGood()
	// An outgoing group is not judged, so a roll of ours stays unproven until the pool comes back to it.
	unjudged := d.unverified() || d.failedGate() || (d.Cluster != nil && d.target == nil && d.was.Attempts.Change != "")
	if d.next.LastGood.Revision == "" || (!d.Group.Updating && !d.Group.rollFailed() && !unjudged) {
		d.next.LastGood = d.Group.Reports
	}
}

// knownGood returns the last good target as it was, if that is known.
func (d *decision) knownGood() mr.Reached {
	if d.was.LastGood.Revision != "" {
		return d.was.LastGood
	}
	return ParseLastGood(d.Group.LastGood)
}

func sameTarget(a, b mr.Reached) bool {
	return a.Revision == b.Revision && a.KubernetesVersion == b.KubernetesVersion && a.Release == b.Release
}

// rollEnded reports whether the roll that the state waited for has ended since.
func (d *decision) rollEnded() bool {
	return d.was.Phase == mr.PhaseRolling && d.Group.LastRoll != nil && d.Group.LastRoll.ID != d.was.Attempts.LastRoll
}

// noteLastRoll counts a roll that has ended, and remembers one that has failed.
func (d *decision) noteLastRoll() {
	attempts := &d.next.Attempts
	switch {
	case d.rollEnded():
		attempts.LastRoll, attempts.Ended = d.Group.LastRoll.ID, d.stamp()
		if !d.Group.rollFailed() {
			attempts.Rolls++
		}
	case d.was.Phase == mr.PhaseSettled && d.now.Sub(attempts.Ended.Time) > rollsCountFor:
		attempts.Rolls = 0
	}
	const advice = "New nodes can start from what failed, until the group has rolled or been replaced."
	if d.Group.rollFailed() {
		d.next.LastFailure = &mr.RolloutFailure{Reason: api.ReasonRolloutFailed, Cause: d.Group.LastRoll.Failure, Change: d.failedChange(), Advice: advice}
	} else if d.failedGate() {
		d.next.LastFailure = d.was.LastFailure.DeepCopy()
		d.next.LastFailure.Halt, d.next.LastFailure.Advice = nil, advice
	}
}

// failedChange returns the change that the failed roll was for, if that can be told.
func (d *decision) failedChange() string {
	last, known := d.Group.LastRoll, d.was.LastFailure
	var change string
	switch {
	case known != nil && known.Cause != nil && known.Cause.UpdateID == last.ID:
		change = known.Change
	case d.rollEnded() || (d.was.Phase == mr.PhaseFailed && d.was.Attempts.LastRoll == last.ID):
		change = d.was.Attempts.Change
	case d.was.LastGood == mr.Reached{} && d.target != nil:
		change = d.target.Gate.Change // A new control plane assumes so, rather than try again unasked.
	}
	if last.To == nil || d.target == nil {
		return change
	}
	alike := func(a, b string) bool { return a == "" || b == "" || a == b }
	switch want := Aim(d.Spec, d.Group.Reports); {
	case last.To.Revision == want.Revision && alike(last.To.KubernetesVersion, want.KubernetesVersion) && alike(last.To.Release, want.Release):
		return d.target.Gate.Change
	case change == d.target.Gate.Change:
		return ""
	default:
		return change
	}
}

// rollMayRun reports whether a roll runs, or one of ours may and does not show yet.
func (d *decision) rollMayRun() bool {
	return d.Group.Rolling != nil || (d.was.Phase == mr.PhaseRolling && (d.Group.Updating || !d.Consistent))
}

func (d *decision) rolling() {
	d.notePending()
	d.work(mr.PhaseRolling, "EKS is replacing the nodes of %s", d.Name)
	d.next.Attempts = d.was.Attempts // The roll is counted once the phase ends.
	if d.was.Phase != mr.PhaseRolling {
		// Someone else has started it: a person, or an earlier control plane.
		d.next.Attempts = mr.Attempts{Change: d.next.Change, LastRoll: d.Group.lastRollID()}
		if d.was.Attempts.Change == d.next.Change {
			d.next.Attempts.Rolls = d.was.Attempts.Rolls // Or two tools would take turns for ever.
		}
		if to := d.Group.Rolling.To; to != nil {
			d.next.Attempts.Revision = to.Revision
		}
	}
}

// upToDate is false after a failed roll even if all reports match.
func (d *decision) upToDate() bool {
	return Reaches(d.next.LastGood, d.target) && d.launchesTarget()
}

// launchesTarget reports whether EKS has put the group on its target, healthy or not.
func (d *decision) launchesTarget() bool {
	g := d.Group
	// A copy that cannot be read is no reason to roll.
	launches := cmp.Or(g.Launches, d.target.Revision) == d.target.Revision && !g.LaunchesForeign
	return Reaches(g.Reports, d.target) && launches && !d.repointed() && !g.rollFailed()
}

// repointed reports whether EKS says that the Auto Scaling group has been edited,
// and has had time to notice the last roll.
func (d *decision) repointed() bool {
	rolled := d.next.Attempts.Ended.Time
	if last := d.Group.LastRoll; last != nil && last.Started.After(rolled) {
		rolled = last.Started
	}
	return d.now.Sub(rolled) >= issueLag &&
		slices.ContainsFunc(d.Group.Issues, func(issue api.Failure) bool { return issue.Code == "Ec2LaunchTemplateVersionMismatch" })
}

// roll starts to replace the nodes, or says why not.
func (d *decision) roll() {
	d.notePending()
	lastRoll := d.Group.lastRollID()
	override, failure := d.override(lastRoll), d.next.LastFailure
	switch {
	case override == nil && d.hadNoEffect():
		d.fail(api.ReasonRolloutFailed,
			&api.Failure{Code: codeNoEffect, UpdateID: lastRoll, Message: "the update succeeded, but the Auto Scaling group still launches something else, or is changed again and again"},
			"Stop whatever edits the group. Then set rollout.restartedAt, or try again with %s.", d.nextOverride())
	case override == nil && failure != nil && failure.Change == d.next.Change:
		d.fail(api.ReasonRolloutFailed, failure.Cause, "Revert the edit, or try again with %s.", d.nextOverride())
	case d.Refusal != nil:
		d.refused(api.ReasonRolloutFailed)
	case !d.admit(override):
		if failure != nil && Overridable(d.next.WaitingFor.Reason) {
			failure.Advice = "New nodes can start from what failed, until change " + d.next.Change + " has run. To start it now, set " + d.nextOverride() + "."
		}
	case d.Group.NewTerm:
		// Until the group shows the term, the control plane that had the pool could roll it too.
	case d.Edits.Tags == EditDue || ((d.Edits.Config != EditDone || d.Edits.Evicting != EditDone) && !d.Edits.Refused):
		// Edits go first. One that is refused does not: a degraded group may need this roll to take it.
	default:
		d.action = using(RollNodes, override, lastRoll)
		if good := d.next.LastGood; good.Revision != "" && (d.Cluster != nil || d.target.Gate.Rollback) {
			d.action.Record = Record{Group: d.Name, Key: naming.TagLastGood, Value: formatLastGood(good)}
		}
		if d.Fresh {
			d.begin(override, lastRoll)
			d.work(mr.PhaseRolling, "EKS is replacing the nodes of %s", d.Name)
		}
	}
}

// begin notes a try at the target.
func (d *decision) begin(override *api.Override, lastRoll string) {
	if f := d.was.LastFailure; d.was.Phase == mr.PhaseFailed && d.next.LastFailure == nil && f != nil && f.Change == "" {
		d.next.LastFailure = f.DeepCopy() // AWS may well refuse again, and Degraded should not flap.
	}
	attempts := &d.next.Attempts
	if attempts.Change != d.next.Change || override != nil {
		attempts.Rolls = 0
	}
	attempts.Change, attempts.Revision, attempts.LastRoll = d.next.Change, d.target.Revision, lastRoll
	attempts.WhilePaused, attempts.Override = d.target.Gate.Paused, overrideID(override)
}

// hadNoEffect reports whether rolls to the target succeed and do not put the group
// on it, or not for long. Another would do no better.
func (d *decision) hadNoEffect() bool {
	if known := d.was.LastFailure; known != nil && known.Cause != nil && known.Cause.Code == codeNoEffect &&
		known.Change == d.next.Change && known.Cause.UpdateID == d.Group.lastRollID() {
		return true
	}
	justRepeated := d.Group.Repeated && d.now.Sub(d.next.Attempts.Ended.Time) < issueLag && Reaches(d.next.LastGood, d.target)
	return d.next.Attempts.Change == d.next.Change && (justRepeated || d.next.Attempts.Rolls >= maxRolls)
}
