package live

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// Headline returns the condition that says the most of a pool.
func (p *Summary) Headline() xpv2.Condition {
	conditions := xpv2.ConditionedStatus{Conditions: p.Conditions}
	valid, degraded, synced := conditions.GetCondition(api.TypeValid), conditions.GetCondition(api.TypeDegraded), conditions.GetCondition(xpv2.TypeSynced)
	switch {
	case p.State != Present:
		return p.deletion()
	case p.Stale:
		return xpv2.Condition{Type: api.TypeProgressing, Reason: api.ReasonPreparing, Message: "waiting for Crossplane to read the spec"}
	case valid.Status == corev1.ConditionFalse:
		return valid
	case degraded.Status == corev1.ConditionTrue:
		return degraded
	case synced.Status == corev1.ConditionFalse:
		return synced
	default:
		progressing := conditions.GetCondition(api.TypeProgressing)
		progressing.Reason = cmp.Or(progressing.Reason, api.ReasonPreparing)
		return progressing
	}
}

// deletion says how far a pool that has been deleted is. Every teardown is blocked by the
// nodes for a while, so only their group's own trouble counts.
func (p *Summary) deletion() xpv2.Condition {
	c := xpv2.Condition{Type: api.TypeProgressing, Reason: xpv2.ReasonDeleting}
	if p.State == Gone && len(p.Deletions)+len(p.Groups) == 0 {
		c.Reason = xpv2.ConditionReason(Gone)
	}
	for _, d := range p.Deletions {
		blocked := d.Reason == string(api.ReasonDeletionBlocked) && d.Kind == mr.NodeGroupKind
		if blocked || d.Reason == string(api.ReasonDeletionFailed) || d.Reason == string(xpv2.ReasonReconcileError) {
			return xpv2.Condition{Type: api.TypeDegraded, Reason: xpv2.ConditionReason(d.Reason), Message: d.Message}
		}
	}
	return c
}

// NeedsPerson returns why a pool gets no further by itself, if it does not.
func (p *Summary) NeedsPerson() xpv2.ConditionReason {
	if c := p.Headline(); c.Type != api.TypeProgressing || c.Reason == api.ReasonWaitingForApproval {
		return c.Reason
	}
	return ""
}

// Unfinished reports whether a pool has yet to be what its spec says, or to be gone.
func (p *Summary) Unfinished() bool {
	reason := p.Headline().Reason
	return reason != api.ReasonSettled && reason != xpv2.ConditionReason(Gone)
}
