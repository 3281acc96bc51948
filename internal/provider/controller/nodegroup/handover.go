package nodegroup

import (
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// nameOld asks the class itself which group the pool takes over from, so that a withdrawal
// reaches an invalid pool too. class is nil if it is missing, which withdraws nothing.
func (p *planner) nameOld(class *api.NodePoolClass) {
	last := p.state.Handover
	old := rollout.OldGroup{Name: last.NodeGroup}
	if class != nil {
		if old.Name = class.Spec.HandoverTo(p.Identity.Namespace, p.Identity.Name); old.Name == "" && last.Begun {
			old = rollout.OldGroup{Name: last.NodeGroup, Withdrawn: true}
		}
	}
	if old.Name != "" && p.target != nil {
		p.facts.Old = &old
	}
}

// gatherOld reads that group. It is kept apart from the pool's own, which are all that
// is ever written to. A refusal stops only the handover.
func (p *planner) gatherOld(ctx context.Context) error {
	old := p.facts.Old
	if old == nil {
		return nil
	}
	g, err := p.Read.OthersGroup(ctx, old.Name)
	switch {
	case reconcile.Refused(err):
		old.Unreadable = aws.Stable(err).Error()
	case g == nil:
		return err
	case p.Identity.Owns(g.Tags):
		old.Own = true
	default:
		p.old, old.Group = g, new(p.peer(g))
	}
	return nil
}

// watchHandover says when to look again. An edit releases a brake, and wakes us.
func (p *planner) watchHandover(h mr.HandoverState) {
	switch {
	case h.Reason == api.ReasonWaitingForWindow && h.Due.After(time.Now()):
		p.Again(time.Until(h.Due.Time))
	case slices.Contains([]xpv2.ConditionReason{api.ReasonPreparing, api.ReasonUpdating, api.ReasonVerifying, api.ReasonDraining}, h.Reason):
		p.Busy()
	}
}

// logStranded names the pods that the status may only count.
func (p *planner) logStranded() {
	for _, pod := range p.action.Stranded {
		if what := "stranded " + string(pod.UID); !p.Memory.Within(time.Hour, what) {
			p.Memory.Mark(what)
			p.Log.Info("A pod fits only the old node group", "namespace", p.Identity.Namespace, "pool", p.Identity.Name,
				"nodeGroup", p.facts.Old.Name, "pod", pod.Namespace+"/"+pod.Name)
		}
	}
}

func announceHandover(s *reconcile.Scope, was, is mr.HandoverState) {
	switch {
	case is.Phase == api.HandoverDrained && was.Phase != is.Phase:
		s.Event(corev1.EventTypeNormal, "HandoverDrained", "Node group %s is drained, and safe to destroy", is.NodeGroup)
	case is.Phase == api.HandoverDraining && !was.Begun:
		s.Event(corev1.EventTypeNormal, "HandoverStarted", "Draining node group %s", is.NodeGroup)
	}
}
