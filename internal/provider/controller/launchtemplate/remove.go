package launchtemplate

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// remove deletes the template once the pool's node groups have gone. No new
// group can appear meanwhile: none is created on a terminating LaunchTemplate.
func (p *planner) remove(ctx context.Context) (reconcile.Plan, error) {
	p.Busy()
	if p.cannotTakeOver {
		return p.LetGo("this control plane has not taken the pool over"), nil
	}
	p.Ready(false, xpv2.ReasonDeleting, "")
	if p.template.Annotations[mr.AnnotationDeletion] == mr.DeletionCancel {
		// The NodeGroups go first: they uncordon their Nodes.
		groups, _, err := p.siblings(ctx, p.Live)
		if err != nil || slices.ContainsFunc(groups, func(g mr.NodeGroup) bool { return g.DeletionTimestamp != nil }) {
			return reconcile.Plan{}, err
		}
		return p.LetGo("the deletion was called off"), nil
	}
	if deleted, err := p.PoolDeleted(ctx); !deleted || !naming.Manages(p.template) {
		return reconcile.Plan{}, err
	}
	s, err := p.Read.InventoryWith(ctx, p.versions)
	if err != nil {
		return reconcile.Plan{}, err
	}
	if p.yieldTo(s.Manager()) {
		return p.superseded(), nil
	}
	if len(s.Groups) > 0 {
		return reconcile.Plan{}, p.blockedBy(ctx, s.Groups)
	}
	p.at.NodeGroups = nil
	if !p.Consistent {
		return reconcile.Plan{}, nil
	}

	found, err := p.AWS.Template(ctx, p.Identity.Template())
	if err != nil {
		return reconcile.Plan{}, err
	}
	if found != nil && p.Identity.Owns(found.Tags) {
		return reconcile.Plan{Needs: xpv2.ManagementActionDelete, Do: func(ctx context.Context) error {
			if err := p.Write("delete the launch template", func() error { return p.AWS.DeleteTemplate(ctx, found.ID) }); err != nil {
				return err
			}
			p.template.Status.AtProvider.Versions = nil
			p.Event(corev1.EventTypeNormal, "TemplateDeleted", "Deleted launch template %s", p.Identity.Template())
			return nil
		}}, nil
	}

	orphans, err := p.orphans(ctx, s)
	if err != nil || len(orphans) == 0 {
		return reconcile.Plan{Gone: true}, err
	}
	next := p.deleteOrphans(orphans)
	if next.Do == nil {
		p.Ready(false, api.ReasonDeletionBlocked, "The object of revision %s is kept: %s", orphans[0].Revision, orphans[0].Needed)
	}
	return next, nil
}

func (p *planner) blockedBy(ctx context.Context, groups []inventory.GroupInventory) (err error) {
	if p.at.NodeGroups, err = p.summarize(ctx, groups); err != nil {
		return err
	}
	g, fix := p.at.NodeGroups[0], ""
	if g.Unclaimed {
		// That may have been on purpose, so the group is not ours to delete.
		fix = ", and its NodeGroup resource was removed without deleting it. Delete it in EKS, or set this resource's managementPolicies to [Observe] to leave both"
	}
	p.Ready(false, api.ReasonDeletionBlocked, "Launch template %s is kept: node group %s is still in EKS%s", p.Identity.Template(), g.Name, fix)
	return nil
}
