// Package launchtemplate gives each revision a version once its object is in S3,
// and prunes the versions that nothing uses.
package launchtemplate

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// NewReconciler returns the reconciler of LaunchTemplates.
func NewReconciler(o *reconcile.Options) cr.Reconciler {
	return reconcile.New(o, reconcile.Kind[*mr.LaunchTemplate]{
		Name: mr.LaunchTemplateKind, New: func() *mr.LaunchTemplate { return &mr.LaunchTemplate{} }, Plan: plan,
	})
}

type planner struct {
	*reconcile.Scope

	template *mr.LaunchTemplate
	spec     mr.LaunchTemplateParameters
	// versions are what EC2 lists. There are none if there is no template.
	versions []aws.TemplateVersion
	// at becomes the status.
	at mr.LaunchTemplateObservation
	// cannotTakeOver is true if the template has no term, and waiting gets it none.
	cannotTakeOver bool
}

func plan(ctx context.Context, s *reconcile.Scope, template *mr.LaunchTemplate) (reconcile.Plan, error) {
	p := &planner{Scope: s, template: template, spec: template.Spec.ForProvider, at: *template.Status.AtProvider.DeepCopy()}
	if err := p.keepTerm(ctx); err != nil {
		return reconcile.Plan{}, err
	}
	if template.Status.SupersededBy != "" {
		return p.superseded(), nil
	}
	if spared, err := p.spareNewPool(ctx); spared || err != nil {
		return reconcile.Plan{}, err
	}
	// Until reads can be trusted, they would add nothing to a version that is known.
	if d := p.spec.Desired; !s.Consistent && d != nil && template.DeletionTimestamp == nil && mr.Current(template) && naming.Passed(template) && inventory.Ours(p.at.Versions, d.Revision) >= 0 {
		return reconcile.Plan{}, nil
	}
	if p.listedAsPruned(ctx) {
		p.Ready(true, xpv2.ReasonAvailable, "")
		return reconcile.Plan{}, nil
	}
	*s.Read.Sharing = inventory.Sharing{} // What follows is all read anew.
	var err error
	// If a template has appeared since, EC2 refuses the name, and reads are then not consistent.
	if !s.Consistent || !p.NoTemplateYet(&p.at) || template.DeletionTimestamp != nil {
		p.versions, err = s.Read.Versions(ctx)
	}
	if err != nil {
		return reconcile.Plan{}, err
	}
	step := p.keep
	if template.DeletionTimestamp != nil {
		step = p.remove
	}
	next, err := step(ctx)
	if err == nil {
		template.Status.AtProvider = p.at
	}
	return next, err
}

func (p *planner) keep(ctx context.Context) (reconcile.Plan, error) {
	state, err := p.state(ctx)
	if err != nil {
		return reconcile.Plan{}, err
	}
	// While nothing has moved since an inventory found all in order, one read is enough.
	if p.Consistent && p.Memory.Pruned == p.withStatus(state) && mr.Current(p.template) {
		if tagged, err := p.stillTagged(ctx); tagged || err != nil {
			p.Ready(true, xpv2.ReasonAvailable, "")
			return reconcile.Plan{}, err
		}
	}
	p.Memory.Pruned = ""

	var found *aws.Template
	if len(p.versions) > 0 {
		if found, err = p.AWS.Template(ctx, p.Identity.Template()); err != nil || found == nil {
			p.Again(reconcile.Soon)
			return reconcile.Plan{Unsure: true}, err
		}
		if !p.Identity.Owns(found.Tags) {
			p.at = mr.LaunchTemplateObservation{}
			p.Ready(false, api.ReasonNotOwned, "Launch template %s was not created for this pool, and is left alone. Remove it, or give the pool another name.", p.Identity.Template())
			return reconcile.Plan{}, nil
		}
	}

	s, err := p.observe(ctx)
	if err == nil {
		err = p.check(ctx)
	}
	switch {
	case err != nil:
		return reconcile.Plan{}, err
	case p.yieldTo(s.Manager()):
		return p.superseded(), nil
	case p.spec.Desired == nil:
		p.Ready(false, xpv2.ReasonCreating, "no revision has been asked for")
		return reconcile.Plan{}, nil
	case len(p.at.Check.Faults) > 0:
		p.Ready(false, api.ReasonInvalidSpec, "%s: %s", p.at.Check.Faults[0].Field, p.at.Check.Faults[0].Message)
		return reconcile.Plan{}, nil
	case inventory.Ours(p.at.Versions, p.spec.Desired.Revision) < 0:
		return p.addVersion(ctx, found)
	}
	p.Ready(true, xpv2.ReasonAvailable, "")
	if !p.Consistent || !naming.Manages(p.template) || p.mayHaveRival(s.Manager()) {
		return reconcile.Plan{}, nil
	}
	return p.prune(ctx, found, s, state)
}

func (p *planner) siblings(ctx context.Context, from client.Reader) ([]mr.NodeGroup, []mr.Object, error) {
	groups, objects := &mr.NodeGroupList{}, &mr.ObjectList{}
	for _, list := range []client.ObjectList{groups, objects} {
		if err := from.List(ctx, list, reconcile.InPool(p.Identity)...); err != nil {
			return nil, nil, fmt.Errorf("cannot list the pool's resources: %w", err)
		}
	}
	return groups.Items, objects.Items, nil
}

// observe fills in the status. The inventory is empty if it made none.
func (p *planner) observe(ctx context.Context) (inventory.Inventory, error) {
	first := p.template.Status.ObservedGeneration == 0
	if len(p.versions) > 0 {
		p.at.ID = p.versions[0].TemplateID
	}
	defer p.markDesired()

	// Reads that trail could hide a version or a use, and the function would let go
	// of its payload. So until they are sure, the status only grows.
	if !p.Consistent && !first {
		p.at.Versions = grown(p.at.Versions, inventory.Listed(p.Identity, p.versions))
		return inventory.Inventory{}, nil
	}
	if len(p.versions) == 0 && p.spec.Desired != nil && (first || p.NoTemplateYet(&p.at)) {
		if first {
			p.NoteNoTemplate()
		}
		return inventory.Inventory{}, nil // A new pool has nothing to list yet.
	}

	s, err := p.Read.InventoryWith(ctx, p.versions)
	if err != nil {
		return s, err
	}
	if len(p.versions) == 0 {
		p.at.ID = ""
	}
	p.at.Versions = s.Uses(p.Identity)
	p.at.NodeGroups, err = p.summarize(ctx, s.Groups)
	return s, err
}

func (p *planner) markDesired() {
	if p.spec.Desired == nil {
		return
	}
	if i := inventory.Ours(p.at.Versions, p.spec.Desired.Revision); i >= 0 {
		inventory.AddUse(&p.at.Versions[i], mr.UseDesired)
	}
}

// grown returns known versions, and those listed that are newer than all of them.
func grown(known, listed []mr.Version) []mr.Version {
	newest := int64(0)
	for _, v := range known {
		newest = max(newest, v.Number)
	}
	return append(known, slices.DeleteFunc(listed, func(v mr.Version) bool { return v.Number <= newest })...)
}

func (p *planner) summarize(ctx context.Context, groups []inventory.GroupInventory) ([]mr.GroupSummary, error) {
	resources, _, err := p.siblings(ctx, p.Client)
	if err != nil {
		return nil, err
	}
	var summaries []mr.GroupSummary
	for _, g := range groups {
		claimed := slices.ContainsFunc(resources, func(r mr.NodeGroup) bool { return meta.GetExternalName(&r) == g.Name })
		summaries = append(summaries, mr.GroupSummary{Name: g.Name, GroupShape: g.Shape, Max: g.Size.Max, State: g.State, Unclaimed: !claimed})
	}
	return summaries, nil
}
