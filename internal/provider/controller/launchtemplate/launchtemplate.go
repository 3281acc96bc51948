// Package launchtemplate gives each revision a version once its object is in S3,
// and prunes the versions that nothing uses.
package launchtemplate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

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

// tagPolls is how many polls pass between two looks at a settled template's tags.
const tagPolls = 12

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
	// Until reads can be trusted, they would add nothing to a version that is known.
	if d := p.spec.Desired; !s.Consistent && d != nil && template.DeletionTimestamp == nil && mr.Current(template) && naming.Passed(template) && inventory.Ours(p.at.Versions, d.Revision) >= 0 {
		return reconcile.Plan{}, nil
	}
	var err error
	if p.versions, err = s.Read.Versions(ctx); err != nil {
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

// stillTagged looks at the template's own tags, at every so many polls.
func (p *planner) stillTagged(ctx context.Context) (bool, error) {
	if time.Since(p.Memory.TagsSeen) < tagPolls*p.Poll {
		return true, nil
	}
	found, err := p.AWS.Template(ctx, p.Identity.Template())
	if found == nil {
		return false, err
	}
	p.Memory.TagsSeen = time.Now()
	return reconcile.Retag(found.Tags, reconcile.Tags(p.Identity, p.spec.Tags)).Empty(), nil
}

// state sums up all that could make a version worth pruning, short of an inventory.
func (p *planner) state(ctx context.Context) (string, error) {
	groups, objects, err := p.siblings(ctx, p.Client)
	if err != nil {
		return "", err
	}
	var words []string
	for _, v := range p.versions {
		words = append(words, fmt.Sprint(v.TemplateID, v.Number))
	}
	for _, g := range groups {
		at := g.Status.AtProvider
		words = append(words, fmt.Sprint(g.UID, at.State, at.TemplateVersion, at.Progress.Change, len(at.Nodes)))
	}
	for _, o := range objects {
		words = append(words, o.Name)
	}
	slices.Sort(words)
	return fmt.Sprint(p.template.UID, p.template.Generation, words), nil
}

// withStatus adds the status to a state, so that an inventory whose findings could not
// be stored is made again.
func (p *planner) withStatus(state string) string {
	status, _ := json.Marshal(p.at) //nolint:errchkjson // It is plain data.
	return naming.Hash(32, state, string(status))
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
	if len(p.versions) == 0 && first && p.spec.Desired != nil {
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
