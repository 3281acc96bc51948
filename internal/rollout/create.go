package rollout

import (
	"cmp"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// absent decides for a group that EKS does not have. If another of the pool's serves,
// this is a replacement, and passes the gates. A first creation waits for none.
func (d *decision) absent() {
	if d.target == nil {
		d.next.Phase = mr.PhaseSettled
		return
	}
	d.keepFailedCreation()
	predecessor, override := d.Predecessor(), d.override("")
	if predecessor != nil {
		d.notePending()
	}
	switch {
	case d.Refusal != nil:
		d.refused(api.ReasonCreationFailed)
	case predecessor == nil && d.target.Gate.BlockedRelease != "":
		d.wait(releaseAllowed(d))
	case predecessor == nil && d.Missing != "":
		d.wait(d.waitForMissing(api.ReasonCreating))
	case predecessor == nil:
		d.wait(mr.Wait{Reason: api.ReasonCreating})
		d.action = using(Create, override, atCreation)
	case AnyUpdating(d.Others):
		d.wait(waitf(api.ReasonPreparing, "waiting for an update of %s to end", predecessor.Name))
	case !d.admit(override):
	case predecessor.NewTerm:
		// The control plane that had the pool reads no group of ours, and could replace that one too.
		d.wait(waitf(api.ReasonPreparing, "waiting for %s to be tagged as this control plane's; if it lasts, check that its NodeGroup is Synced and not paused", predecessor.Name))
	default:
		d.action = using(Create, override, atCreation)
		if d.Fresh {
			d.begin(override, "")
			d.provisioning(predecessor.Name)
		}
	}
}

// notServing decides for a group that is coming up, has failed to, or is going.
func (d *decision) notServing() {
	d.next.LastGood = d.Group.Reports
	predecessor := d.Predecessor()
	if predecessor != nil || d.was.Change != "" {
		d.notePending()
	}
	if d.target != nil {
		d.keepFailedCreation()
	}
	switch {
	case d.Group.leaving():
		d.deleteGroup()
	case d.Group.State == mr.StateCreateFailed:
		d.creationFailed()
	case d.target == nil && d.succeeded():
		d.retire()
	case d.target != nil && predecessor != nil:
		d.provisioning(predecessor.Name)
		d.protect()
	default:
		d.work(mr.PhaseCreating, "EKS is creating node group %s", d.Name)
	}
}

// creationFailed keeps the group as evidence until there is something new to
// try. EKS can then only delete it, after which it is created again.
func (d *decision) creationFailed() {
	if d.target == nil {
		d.deleteGroup()
		return
	}
	reports := d.Group.Reports
	if d.override("") != nil || (reports.Revision != "" && !Reaches(reports, d.target)) || d.Group.Edited {
		d.deleteGroup()
		return
	}
	d.fail(api.ReasonCreationFailed, d.Group.firstIssue(), "Edit the pool, or try again with %s.", d.nextOverride())
}

// deleteGroup drains the group and deletes it. If EKS fails to, it does both again, since
// the group may meanwhile have launched nodes, or had its cordons undone.
func (d *decision) deleteGroup() {
	switch {
	case d.Group.State == mr.StateDeleting || d.DeleteSent || d.drainGroup():
		d.deleteDrained()
	case d.Group.State == mr.StateDeleteFailed:
		d.fail(api.ReasonDeletionFailed, d.Group.firstIssue(),
			"The deletion of node group %s is tried again once it is drained: %s. To let its pods be killed, delete it in EKS.",
			d.Name, cmp.Or(d.next.Drain.WaitingFor, "its Nodes are being cordoned"))
	default:
		d.work(mr.PhaseDeleting, "draining node group %s, to delete it", d.Name)
	}
}

func (d *decision) deleteDrained() {
	d.work(mr.PhaseDeleting, "EKS is deleting node group %s", d.Name)
	if d.Group.State == mr.StateDeleteFailed {
		d.fail(api.ReasonDeletionFailed, d.Group.firstIssue(), "The deletion of node group %s is tried again at every poll.", d.Name)
	}
	if d.Group.State != mr.StateDeleting && !d.DeleteSent {
		d.action = Action{Verb: Delete}
	}
}

func (g *Group) firstIssue() *api.Failure {
	if len(g.Issues) == 0 {
		return &api.Failure{Code: g.State, Message: "EKS gave no reason"}
	}
	return &g.Issues[0]
}
