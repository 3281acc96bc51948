package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout/window"
)

// admit returns the version to launch if the target may start now. Otherwise it
// says in the status what it waits for. Only what replaces nodes is gated.
func (p *planner) admit(ctx context.Context, override *api.Override, gated bool) (*aws.TemplateRef, error) {
	if gated {
		if wait, err := p.waitForWindow(override); wait || err != nil {
			return nil, err
		}
		if wait, err := p.waitForRebuild(ctx); wait || err != nil {
			return nil, err
		}
		if wait, err := p.waitForClass(ctx, p.Client, override); wait || err != nil {
			return nil, err
		}
	}
	reason := api.ReasonPreparing
	if !gated {
		reason = api.ReasonCreating
	}
	version, missing, err := p.launchable(ctx)
	if version == nil {
		p.progress(reason, "waiting for the %s of revision %s", missing, p.target.Revision)
	} else {
		p.progress(reason, "")
	}
	return version, err
}

func (p *planner) waitForWindow(override *api.Override) (bool, error) {
	gate := p.target.Gate
	if override != nil {
		return false, nil
	}
	if gate.Paused {
		p.progress(api.ReasonPaused, "change %s waits while rollout.paused is set", gate.Change)
		return true, nil
	}
	opens, err := window.NextOpening(gate.MaintenanceWindows, time.Now())
	if err != nil || opens.IsZero() {
		return false, err
	}
	p.progress(api.ReasonWaitingForWindow, "change %s waits for the maintenance window at %s", gate.Change, opens.Format(time.RFC3339))
	p.at.Progress.EarliestStart = &metav1.Time{Time: opens}
	p.Again(time.Until(opens))
	return true, nil
}

// waitForRebuild gives a new control plane time to learn which of the class's pools
// are rolling, and which have failed.
func (p *planner) waitForRebuild(ctx context.Context) (bool, error) {
	template, err := p.template(ctx, p.Client)
	if template == nil {
		return false, err
	}
	left := 2*p.Settle - time.Since(template.CreationTimestamp.Time)
	if left > 0 {
		p.progress(api.ReasonPreparing, "")
		p.Again(left)
	}
	return left > 0, nil
}

// Hold returns the reason for which a group may keep other pools of its class
// waiting, if any. What needs a person holds no slot.
func Hold(g *mr.NodeGroup) xpv2.ConditionReason {
	at, target := g.Status.AtProvider, g.Spec.ForProvider.Target
	reason := at.Progress.Reason
	replacing := reason == api.ReasonReplacing && len(at.Succeeds) == 0
	// A request that AWS merely refused has touched no node, and would touch none elsewhere.
	updateFailed := reason == api.ReasonRolloutFailed && at.Progress.Failure != nil && at.Progress.Failure.UpdateID != ""
	failed := updateFailed || (reason == api.ReasonCreationFailed && at.State == mr.StateCreateFailed) || (replacing && at.State == mr.StateDegraded)
	switch {
	case g.DeletionTimestamp != nil:
		return ""
	case failed && target != nil && target.Gate.FromClass:
		return api.ReasonHeldByClass
	case !failed && (replacing || reason == api.ReasonRolling):
		return api.ReasonWaitingForSlot
	default:
		return ""
	}
}

// waitForClass looks at the class's other pools. Each turns from holding a slot to
// having failed in one write, so no pool starts between the two.
func (p *planner) waitForClass(ctx context.Context, from client.Reader, override *api.Override) (bool, error) {
	groups := &mr.NodeGroupList{}
	if err := from.List(ctx, groups, client.MatchingLabels{mr.LabelClass: p.resource.Labels[mr.LabelClass]}); err != nil {
		return false, fmt.Errorf("cannot list the class's NodeGroups: %w", err)
	}
	var rolling, failed []string
	for i := range groups.Items {
		g := &groups.Items[i]
		switch pool, hold := g.Namespace+"/"+g.Spec.Pool.Name, Hold(g); {
		case pool == p.Identity.Namespace+"/"+p.Identity.Name:
		case hold == api.ReasonWaitingForSlot:
			rolling = append(rolling, pool)
		case hold == api.ReasonHeldByClass:
			failed = append(failed, pool)
		}
	}
	slices.Sort(rolling)
	slices.Sort(failed)

	switch gate := p.target.Gate; {
	case len(failed) > 0 && gate.FromClass && override == nil:
		p.progress(api.ReasonHeldByClass, "change %s comes from the class, and such a change has failed on %s", gate.Change, strings.Join(failed, ", "))
	case len(slices.Compact(rolling)) >= int(gate.MaxConcurrent):
		p.progress(api.ReasonWaitingForSlot, "change %s waits for its turn: the class rolls %d at a time", gate.Change, gate.MaxConcurrent)
	default:
		return false, nil
	}
	return true, nil
}

// takeSlot writes to the status that a change starts, before it does. A crash then
// loses no slot, and a spec that has moved on since it was read starts nothing.
func (p *planner) takeSlot(ctx context.Context, override *api.Override, reason xpv2.ConditionReason, message string) (bool, error) {
	defer p.Locks.Class(p.resource.Labels[mr.LabelClass])()
	if wait, err := p.waitForClass(ctx, p.Live, override); wait || err != nil {
		return false, err
	}
	// Slow reads may have outlasted the window.
	if wait, err := p.waitForWindow(override); wait || err != nil {
		return false, err
	}
	before := p.at.Progress
	p.progress(reason, "%s", message)
	if err := p.SaveStatus(ctx); err != nil {
		p.at.Progress = before
		return false, err
	}
	return true, nil
}

// template returns the pool's LaunchTemplate, or nil if there is none to build on.
func (p *planner) template(ctx context.Context, from client.Reader) (*mr.LaunchTemplate, error) {
	template := &mr.LaunchTemplate{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: p.Identity.Namespace, Name: p.Identity.Name}, template); err != nil || !p.Dependable(template) {
		return nil, client.IgnoreNotFound(err)
	}
	return template, nil
}

// launchable returns the target's version if a node could boot from it now, or
// else what is missing.
func (p *planner) launchable(ctx context.Context) (version *aws.TemplateRef, missing string, err error) {
	missing = "launch template version"
	for _, from := range []client.Reader{p.Client, p.Live} {
		template, err := p.template(ctx, from)
		if template == nil || inventory.Ours(template.Status.AtProvider.Versions, p.target.Revision) < 0 {
			return nil, missing, err // The template wakes us.
		}
	}

	found, err := p.Read.Versions(ctx)
	versions := inventory.Listed(p.Identity, found)
	i := inventory.Ours(versions, p.target.Revision)
	if i < 0 {
		p.Again(reconcile.Jitter(reconcile.Soon, p.ref.Name))
		return nil, missing, err
	}
	if holds, err := p.Read.Holds(ctx, versions[i].RevisionInfo); !holds {
		p.Busy()
		return nil, "object", err
	}
	return new(aws.TemplateVersion{TemplateID: found[0].TemplateID, Number: versions[i].Number}.Ref()), "", nil
}
