package launchtemplate

import (
	"context"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// prune deletes what nothing uses, on an inventory that can be trusted, and notes if
// nothing is left to do. Versions are part of the template, so that counts as an update.
func (p *planner) prune(ctx context.Context, found *aws.Template, s inventory.Inventory, state string) (reconcile.Plan, error) {
	if surplus := Surplus(p.at.Versions, int(p.spec.RevisionHistoryLimit)); len(surplus) > 0 {
		return reconcile.Plan{Do: func(ctx context.Context) error { return p.deleteVersions(ctx, found.ID, surplus) }}, nil
	}
	if change := reconcile.Retag(found.Tags, reconcile.Tags(p.Identity, p.spec.Tags)); !change.Empty() {
		return reconcile.Plan{Do: func(ctx context.Context) error {
			return p.Write("tag the launch template", func() error { return p.AWS.TagTemplate(ctx, found.ID, change) })
		}}, nil
	}
	orphans, err := p.orphans(ctx, s)
	if err != nil {
		return reconcile.Plan{}, err
	}
	p.at.OrphanedObjects = nil
	if reconcile.Allows(p.template, xpv2.ManagementActionDelete) {
		if next := p.deleteOrphans(orphans); next.Do != nil {
			return next, nil
		}
	}
	for _, orphan := range orphans {
		if orphan.Needed == "" {
			p.at.OrphanedObjects = append(p.at.OrphanedObjects, orphan.Revision) // The function gives it an Object.
		}
	}

	switch {
	case slices.ContainsFunc(s.Groups, func(g inventory.GroupInventory) bool { return !g.Serving() || g.State == mr.StateUpdating }):
		// The group wakes us when it has done.
	case slices.ContainsFunc(p.at.Versions, onlyInstances):
		p.Busy() // Nothing tells when the last of them has gone.
	case len(orphans) == 0 && len(s.Groups) == 1 && !p.at.NodeGroups[0].Unclaimed && !slices.ContainsFunc(p.at.Versions, p.lingers):
		p.Memory.Pruned, p.Memory.TagsSeen = p.withStatus(state), time.Now()
	}
	return reconcile.Plan{}, nil
}

func onlyInstances(v mr.Version) bool {
	return slices.Equal(v.Uses, []mr.Use{mr.UseInstances})
}

// lingers reports whether a version is kept for a use that will end.
func (p *planner) lingers(v mr.Version) bool {
	return v.Revision != p.spec.Desired.Revision && slices.ContainsFunc(v.Uses, func(use mr.Use) bool { return use != mr.UseNotOurs })
}

// Surplus returns the numbers of the unused versions beyond the newest few. A
// second version of a revision, which a lost reply can cause, is no history.
func Surplus(versions []mr.Version, history int) []int64 {
	var surplus []int64
	for i, v := range slices.Backward(versions) {
		switch {
		case len(v.Uses) > 0:
		case history > 0 && inventory.Ours(versions, v.Revision) == i:
			history--
		default:
			surplus = append(surplus, v.Number)
		}
	}
	slices.Reverse(surplus)
	return surplus
}

func (p *planner) deleteVersions(ctx context.Context, id string, numbers []int64) error {
	err := p.Write(fmt.Sprint("delete launch template versions ", numbers), func() error {
		if slices.ContainsFunc(p.versions, func(v aws.TemplateVersion) bool { return v.Default && slices.Contains(numbers, v.Number) }) {
			desired := p.at.Versions[inventory.Ours(p.at.Versions, p.spec.Desired.Revision)]
			if err := p.AWS.SetDefaultVersion(ctx, aws.TemplateVersion{TemplateID: id, Number: desired.Number}.Ref()); err != nil {
				return err
			}
		}
		return p.AWS.DeleteTemplateVersions(ctx, id, numbers)
	})
	if err != nil {
		return err
	}
	at := &p.template.Status.AtProvider
	at.Versions = slices.DeleteFunc(at.Versions, func(v mr.Version) bool { return slices.Contains(numbers, v.Number) })
	p.Event(corev1.EventTypeNormal, "VersionsPruned", "Deleted versions %v of launch template %s", numbers, p.Identity.Template())
	return nil
}

// orphans finds objects whose Object was lost, as with a control plane, before
// their version was pruned.
func (p *planner) orphans(ctx context.Context, s inventory.Inventory) ([]inventory.Orphan, error) {
	listing, err := p.AWS.ObjectVersions(ctx, p.Identity.Storage, p.Identity.KeyPrefix())
	if err != nil || len(listing) == 0 {
		return nil, err
	}
	claimed, err := p.Claimed(ctx, p.Identity)
	if err != nil {
		return nil, err
	}
	return p.Read.Orphans(ctx, s, listing, claimed)
}

func (p *planner) deleteOrphans(orphans []inventory.Orphan) reconcile.Plan {
	for _, orphan := range orphans {
		if orphan.Needed == "" {
			return reconcile.Plan{Needs: xpv2.ManagementActionDelete, Do: func(ctx context.Context) error {
				return p.WriteS3("delete object "+p.Identity.Key(orphan.Revision), func() error {
					return p.AWS.DeleteObjectVersions(ctx, p.Identity.Storage, orphan.Versions)
				})
			}}
		}
	}
	return reconcile.Plan{}
}
