package nodegroup

import (
	"context"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// remove plans for a NodeGroup that is being deleted. Without a deleted pool, only a
// group that would be deleted anyway is.
func (p *planner) remove(ctx context.Context) (reconcile.Plan, error) {
	if p.supersededBy() != "" {
		return p.LetGo("another control plane manages the pool"), nil
	}
	if p.Template == nil && p.group.State != mr.StateDeleting {
		return p.LetGo("its pool's LaunchTemplate has left the pool in AWS"), nil
	}
	var asked string
	if p.Template != nil {
		asked = p.Template.Annotations[mr.AnnotationDeletion]
	}
	if asked == mr.DeletionCancel && p.group.State != mr.StateDeleting {
		return p.callOff(ctx), nil
	}
	next, action := p.decideWithNodes(ctx, rollout.Decide)
	p.report(next)
	p.Ready(false, xpv2.ReasonDeleting, "")
	if action.Verb == rollout.Delete {
		p.action = action
		return p.planAction(ctx)
	}
	if p.group.State == mr.StateDeleting || (p.group.State == mr.StateDeleteFailed && p.facts.DeleteSent) {
		p.reportDeleteFailed()
		return reconcile.Plan{}, nil
	}

	p.Busy()
	if deleted, err := p.PoolDeleted(ctx); !deleted || p.premature() {
		return reconcile.Plan{}, err
	}
	p.facts.Forced = asked == mr.DeletionForce
	next, p.action = p.decideWithNodes(ctx, rollout.Remove)
	if next = p.steady(next); next.Drain.WaitingFor != "" {
		p.followEvictions()
		annotate := fmt.Sprintf("kubectl annotate -n %s launchtemplates.%s %s %s=", p.Identity.Namespace, mr.GroupVersion.Group, p.Template.Name, mr.AnnotationDeletion)
		next.Drain.Advice = fmt.Sprintf("To delete the nodes with their pods: %s%s. To keep them: %s%s, and then apply the pool again.", annotate, mr.DeletionForce, annotate, mr.DeletionCancel)
		reason := xpv2.ReasonDeleting
		if next.Drain.Blocked || next.Drain.Overdue {
			reason = api.ReasonDeletionBlocked
		}
		p.Ready(false, reason, "Node group %s is deleted once it is drained: %s. %s", p.ref.Name, next.Drain.WaitingFor, next.Drain.Advice)
	}
	rollout.Store(p.at, next)
	if p.action.Verb != rollout.Delete {
		return p.planAction(ctx)
	}
	return p.withStep(reconcile.Plan{Needs: xpv2.ManagementActionDelete, Do: p.deleteGroup}), nil
}

// callOff lets the group go once its Nodes serve again. If the cluster cannot be
// reached, the pool that takes it back sees to that.
func (p *planner) callOff(ctx context.Context) reconcile.Plan {
	if _, p.action = p.decideWithNodes(ctx, rollout.Release); p.action.Step.Empty() || !p.facts.Managed {
		return p.LetGo("the deletion was called off")
	}
	*p.at = p.was
	p.Busy()
	return p.withStep(reconcile.Plan{})
}
