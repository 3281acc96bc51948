package object

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// remove deletes the object once nothing names it, and guards it until then.
// No new version can come to name it: none is created on a terminating Object.
func (p *planner) remove(ctx context.Context) (reconcile.Plan, error) {
	p.Busy()
	versions, err := p.Read.Versions(ctx)
	if err != nil {
		return reconcile.Plan{}, err
	}
	why, _ := inventory.Inventory{Versions: versions}.Needs(p.Identity, p.spec.Revision)
	if why == "" && p.Consistent {
		s, err := p.Read.InventoryWith(ctx, versions)
		if err != nil {
			return reconcile.Plan{}, err
		}
		why, _ = s.Needs(p.Identity, p.spec.Revision)
	}
	if why != "" {
		return p.guard(ctx, why)
	}
	p.Ready(false, xpv2.ReasonDeleting, "")
	if !p.Consistent {
		return reconcile.Plan{}, nil
	}

	stored, err := p.Read.Stored(ctx, p.spec.Revision)
	if err != nil {
		return reconcile.Plan{}, err
	}
	if ours, err := p.Read.Owns(ctx, stored, p.seen()); err != nil || !ours {
		return reconcile.Plan{Gone: true}, err
	}
	return reconcile.Plan{Do: func(ctx context.Context) error {
		if err := p.AWS.DeleteObjectVersions(ctx, p.Identity.Storage, stored); err != nil {
			return err
		}
		p.Event(corev1.EventTypeNormal, "ObjectDeleted", "Deleted %s, which nothing can launch any more", p.url())
		return nil
	}}, nil
}

// guard goes on restoring an object that is still needed, while there is a Secret.
func (p *planner) guard(ctx context.Context, why string) (reconcile.Plan, error) {
	var plan reconcile.Plan
	if p.spec.SecretName != "" {
		var err error
		if plan, err = p.keep(ctx); err != nil {
			return reconcile.Plan{}, err
		}
	}
	p.Ready(false, api.ReasonDeletionBlocked, "%s is kept: %s", p.url(), why)
	return plan, nil
}
