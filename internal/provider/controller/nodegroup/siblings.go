package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// gatherOthers reads the pool's other groups, and the edits, which depend on their size.
func (p *planner) gatherOthers(ctx context.Context, from client.Reader) error {
	p.others, p.facts.Others, p.facts.Successor = nil, nil, nil
	siblings, err := p.siblings(ctx, from)
	p.noteSiblings(siblings)
	switch {
	case err != nil:
	case p.group != nil:
		err = p.readSiblings(ctx, siblings)
	case len(siblings) == 0 && time.Since(p.Memory.Founded) < p.Settle:
		// The pool had no group a moment ago, and one made since might not show yet.
	case p.target != nil && p.Template != nil && p.Template.Status.AtProvider.ID != "":
		// EKS is asked, not Kubernetes: a rebuilt control plane may not know of them yet.
		p.others, err = p.Read.Groups(ctx)
		p.others = slices.DeleteFunc(p.others, func(g *inventory.Group) bool { return g.Name == p.ref.Name })
	}
	for _, g := range p.others {
		peer := p.peer(g)
		if peer.Serving() && p.Wrote(deletion(g.Name)) {
			peer.State = mr.StateDeleting // A read that trails would reopen the replacement.
		}
		p.facts.Others = append(p.facts.Others, peer)
	}
	if p.group != nil {
		p.gatherEdits()
	}
	return err
}

// siblings returns the pool's other NodeGroups.
func (p *planner) siblings(ctx context.Context, from client.Reader) ([]mr.NodeGroup, error) {
	list := &mr.NodeGroupList{}
	if err := from.List(ctx, list, reconcile.InPool(p.Identity)...); err != nil {
		return nil, fmt.Errorf("cannot list the pool's NodeGroups: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b mr.NodeGroup) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(s mr.NodeGroup) bool { return s.Name == p.resource.Name || !p.SameOwner(&s) }), nil
}

// noteSiblings takes what the others remember, and what the wanted one asks of an outgoing group.
func (p *planner) noteSiblings(siblings []mr.NodeGroup) {
	p.facts.Siblings = nil
	for i := range siblings {
		s := &siblings[i]
		state, target := rollout.StateOf(s), s.Spec.ForProvider.Target
		p.facts.Siblings = append(p.facts.Siblings, state)
		if p.target != nil || target == nil || !p.Dependable(s) {
			continue
		}
		p.facts.PoolGate, p.edits.capped = &target.Gate, p.facts.Cluster != nil && rollout.Vacates(state)
		if rollout.ReturnsTo(state) == p.ref.Name && s.Status.AtProvider.State == mr.StateActive {
			p.edits.floor = s.Status.AtProvider.DesiredSize
		}
	}
}

// readSiblings reads the groups that concern this one: all outgoing ones for a
// group with a target, and for an outgoing one the successor that lets it go.
func (p *planner) readSiblings(ctx context.Context, siblings []mr.NodeGroup) error {
	for i := range siblings {
		s := &siblings[i]
		spec := s.Spec.ForProvider
		succeeds := p.Dependable(s) && mr.Current(s) && spec.Target != nil && slices.Contains(s.Status.AtProvider.Succeeds, p.ref.Name)
		if p.target == nil && !succeeds {
			continue
		}
		g, err := p.Read.Group(ctx, meta.GetExternalName(s))
		if err != nil {
			return err
		}
		if g == nil || !p.Identity.Owns(g.Tags) {
			continue
		}
		if p.others = append(p.others, g); p.target == nil {
			peer := p.peer(g)
			p.facts.Successor = &rollout.Successor{Peer: peer, Limit: spec.Scaling.Max, Forced: peer.ForcedBy(spec.Target.Gate.Override)}
		}
	}
	return nil
}
