// Package nodegroup creates, edits, rolls and deletes EKS node groups. It is the
// one identity that decides when nodes are replaced.
package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// NewReconciler returns the reconciler of NodeGroups.
func NewReconciler(o *reconcile.Options) cr.Reconciler {
	return &reconcile.Reconciler[*mr.NodeGroup]{
		Options: o, Kind: mr.NodeGroupKind, New: func() *mr.NodeGroup { return &mr.NodeGroup{} }, Plan: plan, Announce: announce,
	}
}

type planner struct {
	*reconcile.Scope

	resource *mr.NodeGroup
	spec     mr.NodeGroupParameters
	// target is nil for an outgoing group.
	target *mr.Target
	ref    aws.GroupRef
	// was is the status as it is stored, and at what becomes of it.
	was mr.NodeGroupObservation
	at  *mr.NodeGroupObservation

	// predecessor is the group that serves while this one does not exist, if any.
	predecessor *inventory.Group

	// The rest is what AWS has, once there is a group.
	group   *inventory.Group
	history inventory.History
	// reports is the revision that EKS reports, and launches the one that the Auto
	// Scaling group starts. Either is empty if it is none of ours.
	reports, launches string
	// launchesForeign is true if someone has pointed that group at a template of their own.
	launchesForeign bool
}

func plan(ctx context.Context, v *reconcile.Scope, resource *mr.NodeGroup) (reconcile.Plan, error) {
	p := &planner{
		Scope: v, resource: resource, spec: resource.Spec.ForProvider, target: resource.Spec.ForProvider.Target,
		ref: aws.GroupRef{Cluster: v.Identity.Cluster, Name: meta.GetExternalName(resource)},
		was: resource.Status.AtProvider, at: &resource.Status.AtProvider,
	}
	*p.at = mr.NodeGroupObservation{}
	next, err := p.plan(ctx)
	if err != nil || next.Unsure {
		*p.at = p.was
	}
	return next, err
}

func (p *planner) plan(ctx context.Context) (next reconcile.Plan, err error) {
	if !strings.HasPrefix(p.ref.Name, p.Identity.GroupPrefix()) {
		if p.resource.DeletionTimestamp != nil {
			return reconcile.Plan{Gone: true}, nil
		}
		return next, fmt.Errorf("the external name %q is not one of this pool's: it must start with %q", p.ref.Name, p.Identity.GroupPrefix())
	}
	if p.group, err = p.Read.Group(ctx, p.ref.Name); err != nil {
		return next, err
	}
	switch {
	case p.resource.DeletionTimestamp != nil:
		return p.remove(), nil
	case p.group == nil:
		return p.create(ctx)
	case !p.Identity.Owns(p.group.Tags):
		p.progress(api.ReasonNotOwned, "Node group %s was not created for this pool, and is left alone. Remove it, or give the pool another name.", p.ref.Name)
		p.Ready(false, api.ReasonNotOwned, "%s", p.at.Progress.Message)
		return next, nil
	}

	if err := p.observe(ctx); err != nil {
		return next, err
	}
	if !p.group.Serving() {
		return p.notServing(), nil
	}
	if next, err = p.update(ctx); err == nil {
		err = p.countNodes(ctx)
	}
	return next, err
}

// progress says how far the group is. A change that has been noted stays noted.
func (p *planner) progress(reason xpv2.ConditionReason, format string, args ...any) {
	p.at.Progress = mr.Progress{Reason: reason, Message: fmt.Sprintf(format, args...), Change: p.at.Progress.Change}
}

// notePending records that nodes are to be replaced.
func (p *planner) notePending() {
	if p.target != nil {
		p.at.Progress.Change = p.target.Gate.Change
	}
}

// outgoing returns the pool's other groups that have a NodeGroup and are in EKS.
func (p *planner) outgoing(ctx context.Context) ([]*inventory.Group, error) {
	siblings := &mr.NodeGroupList{}
	if err := p.Client.List(ctx, siblings, reconcile.InPool(p.Identity)...); err != nil {
		return nil, fmt.Errorf("cannot list the pool's NodeGroups: %w", err)
	}
	var names []string
	for i := range siblings.Items {
		if s := &siblings.Items[i]; s.Name != p.resource.Name && p.Dependable(s) {
			names = append(names, meta.GetExternalName(s))
		}
	}
	slices.Sort(names)

	var groups []*inventory.Group
	for _, name := range names {
		g, err := p.Read.Group(ctx, name)
		if err != nil {
			return nil, err
		}
		if g != nil && p.Identity.Owns(g.Tags) {
			groups = append(groups, g)
		}
	}
	return groups, nil
}

// largest returns the serving group with the most nodes, or nil.
func largest(groups []*inventory.Group) *inventory.Group {
	var found *inventory.Group
	for _, g := range groups {
		if g.Serving() && (found == nil || g.LiveSize() > found.LiveSize()) {
			found = g
		}
	}
	return found
}

// resizing reports whether a group is being updated, so that its size is not its own.
func resizing(groups []*inventory.Group) bool {
	return slices.ContainsFunc(groups, func(g *inventory.Group) bool { return g.State == mr.StateUpdating })
}

func clamp(size int32, bounds mr.Scaling) int32 {
	return min(max(size, bounds.Min), bounds.Max)
}
