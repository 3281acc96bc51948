package nodegroup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

const missingVersion = "launch template version"

// gather reads the facts that every decision needs.
func (p *planner) gather(ctx context.Context) error {
	p.facts = rollout.Facts{Name: p.ref.Name, Spec: p.spec, Consistent: p.Consistent, Settle: p.Settle, Refusal: p.refusal()}
	if p.group == nil || p.group.ARN != p.was.ARN {
		p.state.LastGood = mr.Reached{} // It was another group's.
	}
	if err := p.gatherAccess(ctx); err != nil {
		return err
	}
	if err := p.gatherGroup(ctx); err != nil {
		return err
	}
	if err := p.gatherOthers(ctx, p.Client); err != nil {
		return err
	}
	if err := p.gatherOld(ctx); err != nil {
		return err
	}

	t := p.Template
	p.facts.Managed = t != nil && naming.Manages(t) && p.supersededBy() == "" && !p.premature()
	if p.target != nil && (!hasVersion(t, p.target.Revision) || !p.checked(t)) {
		p.facts.Missing = missingVersion
	}
	if g := p.group; g != nil {
		p.facts.TemplateLost = t != nil && t.Status.AtProvider.ID != "" && t.Status.AtProvider.ID != g.Template.ID
		p.facts.DeleteSent = p.Wrote(p.deletion()) || (g.State == mr.StateDeleteFailed && p.Memory.Within(p.Poll, p.deletion()))
	}
	return nil
}

func hasVersion(t *mr.LaunchTemplate, revision string) bool {
	return t != nil && t.DeletionTimestamp == nil && inventory.Ours(t.Status.AtProvider.Versions, revision) >= 0
}

// checked reports whether the group exists, or its shape has passed the template's check against EC2's facts.
func (p *planner) checked(t *mr.LaunchTemplate) bool {
	h := t.Spec.ForProvider.Hardware
	return p.group != nil || h == nil || (naming.Passed(t) && p.Identity.Group(h.GroupShape) == p.Identity.Group(p.spec.GroupShape))
}

// manager returns the newest term on any of the pool's groups that have been read.
func (p *planner) manager() string {
	return inventory.Manager(append([]*inventory.Group{p.group}, p.others...))
}

// supersededBy returns a term that has ended ours, if the groups have one.
func (p *planner) supersededBy() string {
	if t := p.Template; t != nil && naming.TermOf(t) != "" && p.manager() > naming.TermOf(t) {
		return p.manager()
	}
	return ""
}

// premature reports whether the template has a term that it is about to give back.
func (p *planner) premature() bool {
	return p.Template != nil && naming.Premature(p.Template, p.manager(), p.Settle)
}

func (p *planner) peer(g *inventory.Group) rollout.Peer {
	peer := rollout.Peer{
		Name: g.Name, State: g.State, Size: g.LiveSize(), Max: g.Size.Max, Created: g.Created,
		Attempt: g.Tags[naming.TagAttempt], Halted: g.Tags[naming.TagHalted], NewTerm: p.awaitsTerm(g),
	}
	peer.Changed = time.Since(g.Modified) < p.Settle || p.Wrote(rolling(g.Name))
	if g.Scaling != nil {
		for _, instance := range g.Scaling.Instances {
			if instance.InService {
				peer.InService++
			}
		}
	}
	return peer
}

func (p *planner) gatherGroup(ctx context.Context) error {
	g := p.group
	if g == nil {
		return nil
	}
	facts := &rollout.Group{
		Peer: p.peer(g), Issues: g.Issues, LastGood: g.Tags[naming.TagLastGood], Pace: g.Pace,
		Reports: mr.Reached{TemplateVersion: g.Template.Number(), KubernetesVersion: g.KubernetesVersion, Release: g.Release},
	}
	p.facts.Group = facts
	if t, scaling := p.target, p.spec.Scaling; t != nil {
		facts.Edited = !maps.Equal(change.Overlay(g.Labels, p.Identity.Labels()), p.labels()) || !slices.Equal(g.Taints, t.Taints) || scaling.Min < g.Size.Min || scaling.Max < g.Size.Desired
	}
	if g.Scaling != nil {
		launches, err := p.Read.Launches(ctx, g.Scaling.Template)
		if err != nil {
			return err
		}
		if facts.Launches = launches.Revision; facts.Launches == "" {
			if facts.LaunchesForeign, err = p.Read.Foreign(ctx, g.Scaling.Template); err != nil {
				return err
			}
		}
	}
	revision, exists, err := p.Read.Described(ctx, g.Template)
	if err != nil {
		return err
	}
	if facts.Reports.Revision = revision; !exists {
		// Someone has deleted the version. EKS's copy is as good, and is no reason to roll.
		facts.Reports.Revision = facts.Launches
	}
	if g.State == mr.StateCreating {
		p.Memory.Mark(p.creating())
	}
	if !facts.Serving() {
		return nil
	}
	if p.justCreated() {
		p.Read.NoteNoHistory(g)
	}
	return p.gatherUpdates(ctx)
}

// justCreated reports whether the group has become active since a look a moment ago. EKS takes no update before that.
func (p *planner) justCreated() bool {
	return p.was.State == mr.StateCreating && p.group.State == mr.StateActive && p.Memory.Within(2*p.Settle, p.creating())
}

func (p *planner) gatherUpdates(ctx context.Context) error {
	history, err := p.Read.History(ctx, p.group)
	if err != nil {
		return err
	}
	facts := p.facts.Group
	facts.Updating, facts.Repeated = p.group.State == mr.StateUpdating || history.Running != nil, history.Repeated
	p.edits.failure = history.EditFailure
	if u := history.Running; u != nil && u.Roll {
		if facts.Rolling, err = p.rollOf(ctx, u); err != nil {
			return err
		}
	}
	if u := history.LastRoll; u != nil {
		facts.LastRoll, err = p.rollOf(ctx, u)
	}
	return err
}

func (p *planner) rollOf(ctx context.Context, u *aws.Update) (*rollout.Roll, error) {
	roll := &rollout.Roll{ID: u.ID, Started: u.Created, Failure: u.Failure}
	if u.Target.Template.Version == "" || (!u.Running && u.Failure == nil) {
		return roll, nil // The group itself tells where one that succeeded has led.
	}
	revision, known, err := p.Read.Described(ctx, aws.TemplateRef{ID: p.group.Template.ID, Version: u.Target.Template.Version})
	if known {
		roll.To = &mr.Reached{Revision: revision, KubernetesVersion: u.Target.KubernetesVersion, Release: u.Target.Release}
		if u.Target.KubernetesVersion == "" && u.Target.Release == "" {
			// An update of the template alone names neither, and keeps both.
			roll.To.KubernetesVersion, roll.To.Release = p.group.KubernetesVersion, p.group.Release
		}
	}
	return roll, err
}

// gatherRules reads the class's own brake and its stages, which no pool's spec can keep
// from us. It returns the class, which is empty if that is missing.
func (p *planner) gatherRules(ctx context.Context, from client.Reader) (*api.NodePoolClass, error) {
	class := &api.NodePoolClass{}
	if name := p.resource.Labels[mr.LabelClass]; name != "" {
		if err := from.Get(ctx, client.ObjectKey{Name: name}, class); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot get NodePoolClass %q: %w", name, err)
		}
	}
	p.facts.ClassPaused, p.facts.AwaitedStage = class.Spec.Rollout.Paused, fleet.Awaited(class, p.spec.Standing)
	p.facts.ClassMissing = class.Name == "" && p.spec.Standing.Basis != ""
	return class, nil
}

// gatherVersion finds a revision's version if a node could boot from it now, and
// otherwise what is missing.
func (p *planner) gatherVersion(ctx context.Context, revision string) error {
	p.facts.Missing = missingVersion
	template, err := p.FindTemplate(ctx, p.Live)
	if !hasVersion(template, revision) || !p.checked(template) {
		return err // The template wakes us.
	}
	found, err := p.Read.Versions(ctx)
	versions := inventory.Listed(p.Identity, found)
	i := inventory.Ours(versions, revision)
	if i < 0 {
		p.Again(reconcile.Jitter(reconcile.Soon, p.ref.Name))
		return err
	}
	if holds, err := p.Read.Holds(ctx, versions[i].RevisionInfo); !holds {
		p.facts.Missing = "object"
		p.Busy()
		return err
	}
	p.facts.Missing, p.version = "", aws.TemplateVersion{TemplateID: found[0].TemplateID, Number: versions[i].Number}.Ref()
	return nil
}
