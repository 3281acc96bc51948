package object

import (
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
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
	s := inventory.Inventory{Versions: versions}
	why, _ := s.Needs(p.Identity, p.spec.Revision)
	if why == "" && p.Consistent {
		if s, err = p.Read.InventoryWith(ctx, versions); err != nil {
			return reconcile.Plan{}, err
		}
		why, _ = s.Needs(p.Identity, p.spec.Revision)
	}
	poolLeft := len(s.Groups) > 0 || len(inventory.Listed(p.Identity, versions)) > 0
	if p.Template == nil && poolLeft && p.Consistent {
		return p.LetGo("its pool's LaunchTemplate has left the pool in AWS"), nil
	}
	if why != "" {
		return p.guard(ctx, why)
	}
	p.Ready(false, xpv2.ReasonDeleting, "")
	if !p.Consistent {
		return reconcile.Plan{}, nil
	}
	if t := p.Template; t != nil && t.DeletionTimestamp != nil {
		if deleted, err := p.PoolDeleted(ctx); !deleted {
			return reconcile.Plan{}, err
		}
	}

	stored, err := p.Read.Stored(ctx, p.spec.Revision)
	if err != nil {
		return reconcile.Plan{}, err
	}
	if ours, err := p.Read.Owns(ctx, stored, p.seen()); err != nil || !ours {
		return reconcile.Plan{Gone: true}, err
	}
	return reconcile.Plan{Needs: xpv2.ManagementActionDelete, Do: func(ctx context.Context) error {
		if err := p.WriteS3("delete object "+p.key, func() error { return p.AWS.DeleteObjectVersions(ctx, p.Identity.Storage, stored) }); err != nil {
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
	if p.wanted() {
		// The function answers this by letting the Object go, and making it again.
		p.Ready(false, api.ReasonDeletionUnconfirmed, "Object %s is being deleted, but its pool still needs %s, so that stays. The pool makes the Object again.", p.object.Name, p.url())
	} else {
		p.Ready(false, api.ReasonDeletionBlocked, "%s is kept: %s", p.url(), why)
	}
	return plan, nil
}

// wanted reports whether the Object was deleted by accident: its pool's template has
// outlived that by a while, and still has a version of its revision.
func (p *planner) wanted() bool {
	t := p.Template
	return t != nil && t.DeletionTimestamp == nil && time.Since(p.object.DeletionTimestamp.Time) >= p.Settle &&
		slices.ContainsFunc(t.Status.AtProvider.Versions, func(v mr.Version) bool { return v.Revision == p.spec.Revision })
}
