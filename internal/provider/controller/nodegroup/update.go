package nodegroup

import (
	"context"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// update takes a serving group one step towards its spec: edits in place first,
// since they wait for no window, and then a roll.
func (p *planner) update(ctx context.Context) (reconcile.Plan, error) {
	var outgoing []*inventory.Group
	if p.target != nil {
		var err error
		if outgoing, err = p.outgoing(ctx); err != nil {
			return reconcile.Plan{}, err
		}
	}
	if p.waitForUpdate() {
		p.holdSlotFor(outgoing)
		return reconcile.Plan{}, nil
	}

	var floor int32
	if g := largest(outgoing); g != nil && !resizing(outgoing) {
		floor = clamp(g.LiveSize(), p.spec.Scaling)
	}
	p.progress(api.ReasonSettled, "")
	configure, configured := p.configure(floor)
	retag, tagged := p.retag()

	var roll reconcile.Plan
	if p.target != nil {
		var err error
		if roll, err = p.roll(ctx); err != nil {
			return reconcile.Plan{}, err
		}
	}
	if !configured || !tagged {
		p.Busy()
		if p.at.Progress.Reason == api.ReasonSettled {
			p.progress(api.ReasonUpdating, "")
		}
	}
	p.succeed(outgoing, floor)

	switch {
	case retag.Do != nil:
		return retag, nil
	case configured:
		return roll, nil
	case roll.Do != nil && p.Memory.Within(p.Poll, p.refusedConfig()):
		return roll, nil // It may be just what a degraded group needs to take edits again.
	default:
		return configure, nil
	}
}

// waitForUpdate reports whether an update runs, or one of ours may and does not show yet.
func (p *planner) waitForUpdate() bool {
	wasRolling := p.was.Progress.Reason == api.ReasonRolling
	running := p.history.Running
	switch {
	case running != nil && running.Roll:
		p.Memory.Mark(p.rolled())
		fallthrough
	case wasRolling && (p.updating() || !p.Consistent):
		p.notePending()
		p.progress(api.ReasonRolling, "EKS is replacing the nodes of %s", p.ref.Name)
	case p.updating():
		// A change that waits, or has failed, still does while EKS resizes the group.
		if was := p.was.Progress; p.target != nil && was.Change == p.target.Gate.Change && was.Reason != api.ReasonReplacing {
			p.at.Progress = was
		} else {
			p.progress(api.ReasonUpdating, "")
		}
	default:
		return false
	}
	p.Busy()
	return true
}

// holdSlotFor keeps a replacement in its slot while an outgoing group serves.
func (p *planner) holdSlotFor(outgoing []*inventory.Group) {
	reason := p.at.Progress.Reason
	if g := largest(outgoing); g != nil && (reason == api.ReasonSettled || reason == api.ReasonUpdating) {
		p.notePending()
		p.progress(api.ReasonReplacing, "%s is taking the place of %s", p.ref.Name, g.Name)
	}
}

// succeed says which outgoing groups may go: all, once this one is active and has
// as many nodes in service as the largest of them aims for.
func (p *planner) succeed(outgoing []*inventory.Group, floor int32) {
	if len(outgoing) == 0 {
		return
	}
	p.Busy()
	p.holdSlotFor(outgoing)
	scaling := p.group.Scaling
	if p.group.State != mr.StateActive || scaling == nil || scaling.Desired < floor || resizing(outgoing) {
		return
	}
	for _, instance := range scaling.Instances {
		if instance.InService {
			floor--
		}
	}
	if floor <= 0 {
		for _, g := range outgoing {
			p.at.Succeeds = append(p.at.Succeeds, g.Name)
		}
	}
}
