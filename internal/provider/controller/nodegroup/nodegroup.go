// Package nodegroup gathers the facts about an EKS node group, lets package rollout
// decide, and carries out its one action.
package nodegroup

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/provider/workload"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// NewReconciler returns the reconciler of NodeGroups.
func NewReconciler(o *reconcile.Options) cr.Reconciler {
	return reconcile.New(o, reconcile.Kind[*mr.NodeGroup]{
		Name: mr.NodeGroupKind, New: func() *mr.NodeGroup { return &mr.NodeGroup{} }, Plan: plan, Early: early, Announce: announce,
	})
}

// early reports whether the pool has nothing in AWS yet, or a template so new that EC2 would hardly show it.
func early(s *reconcile.Scope, t *mr.LaunchTemplate) bool {
	if left := reconcile.Soon - s.Memory.SinceWrite(); left > 0 {
		s.Again(left)
		return true
	}
	at := &t.Status.AtProvider
	return at.ID == "" && len(at.NodeGroups) == 0 && naming.Manages(t) && t.GetCondition(xpv2.TypeReady).Reason == xpv2.ReasonCreating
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

	// state and facts go into the decision, and action comes out.
	state  rollout.State
	facts  rollout.Facts
	action rollout.Action

	// group is nil if EKS has none. others are the pool's other groups.
	group  *inventory.Group
	others []*inventory.Group
	// old is the group that the pool takes over from, if that could be read.
	old *inventory.Group
	// version is that of the target, once it is known to be launchable.
	version aws.TemplateRef
	edits   edits

	// class is set if it gives cluster access, and cluster once that has been used.
	class   *api.NodePoolClass
	cluster *workload.Cluster
	// listedFor is how long it took to list the cluster's Nodes.
	listedFor time.Duration
}

func plan(ctx context.Context, s *reconcile.Scope, resource *mr.NodeGroup) (reconcile.Plan, error) {
	p := &planner{
		Scope: s, resource: resource, spec: resource.Spec.ForProvider, target: resource.Spec.ForProvider.Target,
		ref: aws.GroupRef{Cluster: s.Identity.Cluster, Name: meta.GetExternalName(resource)},
		was: resource.Status.AtProvider, at: &resource.Status.AtProvider, state: rollout.StateOf(resource),
	}
	*p.at = mr.NodeGroupObservation{}
	next, err := p.plan(ctx)
	if err != nil || next.Unsure {
		*p.at = p.was
	}
	return next, err
}

func (p *planner) plan(ctx context.Context) (next reconcile.Plan, err error) {
	deleting := p.resource.DeletionTimestamp != nil
	if !strings.HasPrefix(p.ref.Name, p.Identity.GroupPrefix()) {
		if deleting {
			return reconcile.Plan{Gone: true}, nil
		}
		return next, fmt.Errorf("the external name %q is not one of this pool's: it must start with %q", p.ref.Name, p.Identity.GroupPrefix())
	}
	if p.group, err = p.Read.Group(ctx, p.ref.Name); err != nil {
		return next, err
	}
	foreign := p.group != nil && !p.Identity.Owns(p.group.Tags)
	switch {
	case deleting && (p.group == nil || foreign):
		p.Ready(false, xpv2.ReasonDeleting, "")
		return reconcile.Plan{Gone: p.Consistent}, nil // A group that has just been created may not show yet.
	case foreign:
		p.notOwned()
		return next, nil
	case p.group == nil && p.mayExist():
		p.Busy()
		return reconcile.Plan{Unsure: true}, nil
	}

	if err := p.gather(ctx); err != nil {
		return next, err
	}
	if deleting {
		return p.remove(ctx)
	}
	if err := p.decide(ctx); err != nil {
		return next, err
	}
	if err := p.countNodes(ctx); err != nil {
		return next, err
	}
	return p.planAction(ctx)
}

// mayExist reports whether a group that EKS does not show may only be too new to.
func (p *planner) mayExist() bool {
	return !p.Consistent && (p.was.ARN != "" || p.target == nil || rollout.Replacing(p.state) || p.Wrote(p.creation()))
}

func (p *planner) notOwned() {
	advice := "Node group " + p.ref.Name + " was not created for this pool, and is left alone. Remove it, or give the pool another name."
	rollout.Store(p.at, rollout.State{Phase: mr.PhaseFailed, LastFailure: &mr.RolloutFailure{Reason: api.ReasonNotOwned, Advice: advice}})
	p.Ready(false, api.ReasonNotOwned, "%s", advice)
}

// decide reads what could only stop a change once nothing else does. Most
// reconciles then read neither the class's other pools nor the template's versions.
func (p *planner) decide(ctx context.Context) error {
	next, action := p.decideWithNodes(ctx, rollout.Decide)
	if next.Change != "" && next.Phase == mr.PhaseWaiting && next.WaitingFor == (mr.Wait{Reason: api.ReasonPreparing}) {
		if err := p.gatherClass(ctx); err != nil {
			return err
		}
		next, action = rollout.Decide(p.state, p.facts, time.Now())
	}
	if action.Starts() {
		if err := p.gatherVersion(ctx, p.launch(next, action).Revision); err != nil {
			return err
		}
		next, action = rollout.Decide(p.state, p.facts, time.Now())
	}
	p.explainBoot(ctx, &next)
	p.action = action
	p.logStranded()
	p.report(p.steady(next))
	return nil
}
