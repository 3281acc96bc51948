package launchtemplate

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// A new pool has one version, which is the desired one, so an inventory could find nothing
// to prune. While its creation goes as it should, it is spared one. Nothing here writes to
// AWS, and the marks are of one spec, so an edit or a restart leads back to the inventory.

func (p *planner) foundNoGroup() string { return fmt.Sprint("found no group ", p.template.UID) }

func (p *planner) madeNew() string {
	return fmt.Sprint("made a new template ", p.template.UID, p.template.Generation)
}

// spareNewPool reports whether it has done all that a new pool needs now.
func (p *planner) spareNewPool(ctx context.Context) (bool, error) {
	t := p.template
	if t.DeletionTimestamp != nil || !mr.Current(t) || !naming.Manages(t) || !naming.Passed(t) || p.spec.Desired == nil {
		return false, nil
	}
	if p.NoTemplateYet(&p.at) && p.spec.Desired.Payload != nil {
		stored, err := p.stored(ctx, p.Client)
		p.Busy()
		return !stored || p.justTookOver(), err
	}
	if !p.Memory.Within(time.Hour, p.madeNew()) || len(p.at.Versions) != 1 || len(p.at.NodeGroups) > 0 {
		return false, nil
	}
	groups, objects, err := p.siblings(ctx, p.Client)
	if err != nil || len(groups) != 1 || len(objects) > 1 || !p.Dependable(&groups[0]) {
		return false, err
	}
	switch g := &groups[0]; g.Status.AtProvider.Progress.Reason {
	case "", api.ReasonPreparing, api.ReasonCreating:
		return p.stillAsMade(ctx) // The group wakes us.
	case api.ReasonSettled:
		return p.settleNewPool(ctx, g)
	default:
		return false, nil
	}
}

// stillAsMade looks at the template once in a poll, since EKS takes several to create a group.
func (p *planner) stillAsMade(ctx context.Context) (bool, error) {
	const seen = "found the new template as it was made"
	age := min(p.Memory.Since(p.madeNew()), p.Memory.Since(seen))
	if age >= p.Poll {
		versions, err := p.Read.Versions(ctx)
		if err != nil || !p.asMade(versions) {
			return false, err
		}
		p.Memory.Mark(seen)
		age = 0
	}
	p.Again(p.Poll - age)
	return true, nil
}

func (p *planner) asMade(versions []aws.TemplateVersion) bool {
	return len(versions) == 1 && versions[0].TemplateID == p.at.ID && inventory.Ours(inventory.Listed(p.Identity, versions), p.spec.Desired.Revision) == 0
}

// settleNewPool takes the group's word for what runs, unless an earlier pool of the name has left an object.
func (p *planner) settleNewPool(ctx context.Context, g *mr.NodeGroup) (bool, error) {
	at, name := &g.Status.AtProvider, meta.GetExternalName(g)
	p.versions = p.Read.LastVersions()
	listed := inventory.Listed(p.Identity, p.versions)
	if !p.asMade(p.versions) || at.State != mr.StateActive || at.TemplateVersion != listed[0].Number || at.Manager != naming.TermOf(p.template) {
		return false, nil
	}
	if orphans, err := p.orphans(ctx, inventory.Inventory{Versions: p.versions}); err != nil || len(orphans) > 0 {
		return false, err
	}
	state, err := p.state(ctx)
	if err != nil {
		return false, err
	}

	p.at.Versions = listed
	version := &listed[0]
	version.Uses = []mr.Use{mr.UseAutoScalingGroup, mr.UseDesired, mr.UseNodeGroup}
	if len(at.Nodes) > 0 {
		inventory.AddUse(version, mr.UseInstances)
	}
	p.at.NodeGroups = []mr.GroupSummary{{Name: name, GroupShape: g.Spec.ForProvider.GroupShape, Max: g.Spec.ForProvider.Scaling.Max, State: at.State}}
	p.template.Status.AtProvider = p.at
	p.Memory.Pruned, p.Memory.TagsSeen = p.withStatus(state), time.Now()
	p.Ready(true, xpv2.ReasonAvailable, "")
	p.Finished()
	return true, nil
}
