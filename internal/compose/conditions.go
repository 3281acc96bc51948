package compose

import (
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/prose"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// Every result sets all three conditions, since Crossplane keeps one until it is
// overwritten.

const maxMessage = 4500

func condition(t xpv2.ConditionType, holds bool, reason xpv2.ConditionReason, message string) xpv2.Condition {
	c := xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: prose.Clip(message, maxMessage)}
	if holds {
		c.Status = corev1.ConditionTrue
	}
	return c
}

func valid() xpv2.Condition {
	return condition(api.TypeValid, true, api.ReasonValid, "")
}

func progressing(reason xpv2.ConditionReason, message string) xpv2.Condition {
	return condition(api.TypeProgressing, true, reason, message)
}

func invalidConditions(observed Resources, faults pool.Faults) []xpv2.Condition {
	return []xpv2.Condition{
		condition(api.TypeValid, false, faults[0].Reason, faults.Error()),
		condition(api.TypeProgressing, false, api.ReasonInvalid, "until the pool is valid, what runs keeps running and no change starts; only a pause, windows, deletionPolicy and a larger size are applied"),
		degraded(observed),
	}
}

func (c *composer) progressing(p mr.Progress) xpv2.Condition {
	switch {
	case p.Reason == api.ReasonSettled:
		return condition(api.TypeProgressing, false, p.Reason, "")
	case rollout.NeedsPerson(p.Reason):
		return condition(api.TypeProgressing, false, api.ReasonFailed, "see the Degraded condition")
	case rollout.Overridable(p.Reason) && p.Change != "" && !c.pool.Sources.Class.Spec.Rollout.Paused:
		return progressing(p.Reason, fmt.Sprintf("%s; to start it now, set rollout.override: {change: %q}", p.Message, p.Change))
	default:
		return progressing(p.Reason, p.Message)
	}
}

// degraded carries the gravest trouble of any composed resource up to the pool,
// which is all that a team and Argo CD look at.
func degraded(observed Resources) xpv2.Condition {
	for _, look := range []func(Resources) (xpv2.ConditionReason, string){superseded, lostObject, stuckGroup, unhealthyGroup, providerError, expiringObject} {
		if reason, message := look(observed); reason != "" {
			return condition(api.TypeDegraded, true, reason, message)
		}
	}
	return condition(api.TypeDegraded, false, api.ReasonHealthy, "")
}

func lostObject(observed Resources) (xpv2.ConditionReason, string) {
	return objectWith(observed, api.ReasonObjectMissing, api.ReasonPayloadAltered)
}

func expiringObject(observed Resources) (xpv2.ConditionReason, string) {
	return objectWith(observed, api.ReasonObjectExpiring)
}

func objectWith(observed Resources, reasons ...xpv2.ConditionReason) (xpv2.ConditionReason, string) {
	for _, o := range observed.Objects {
		c := o.GetCondition(xpv2.TypeReady)
		for _, reason := range reasons {
			if c.Reason == reason && observed.inUse(o.Spec.ForProvider.Revision) {
				return reason, c.Message
			}
		}
	}
	return "", ""
}

func superseded(observed Resources) (xpv2.ConditionReason, string) {
	if t := observed.Template; t != nil {
		if c := t.GetCondition(xpv2.TypeReady); c.Reason == api.ReasonSuperseded {
			return c.Reason, c.Message
		}
	}
	return "", ""
}

// trouble returns why any group needs a person, or nil. One with a cause says the most.
func (r Resources) trouble() (found *mr.RolloutFailure) {
	for _, g := range r.Groups {
		if t := rollout.Trouble(rollout.StateOf(g)); t != nil && (found == nil || found.Cause == nil) {
			found = t
		}
	}
	return found
}

// withBoot returns a failure's cause, with what a node's console has told of it.
func withBoot(f *mr.RolloutFailure) *api.Failure {
	if f.Cause == nil || f.Boot == "" {
		return f.Cause
	}
	cause := *f.Cause
	cause.Message = strings.TrimSuffix(cause.Message, ".") + ". " + f.Boot
	return &cause
}

func stuckGroup(observed Resources) (xpv2.ConditionReason, string) {
	switch t := observed.trouble(); {
	case t != nil && t.Cause != nil:
		return t.Reason, rollout.Explain(*withBoot(t)) + " " + t.Advice
	case t != nil:
		return t.Reason, t.Advice
	}
	for _, g := range observed.reported().NodeGroups {
		if g.State == mr.StateDeleteFailed {
			return api.ReasonDeletionFailed, fmt.Sprintf("EKS could not delete the outgoing node group %s, and the provider keeps trying: its NodeGroup says what blocks it", g.Name)
		}
	}
	return "", ""
}

func unhealthyGroup(observed Resources) (xpv2.ConditionReason, string) {
	for _, g := range observed.Groups {
		if at := g.Status.AtProvider; at.State == mr.StateDegraded {
			sentences := []string{"EKS reports node group " + meta.GetExternalName(g) + " as degraded."}
			for _, issue := range at.Issues {
				sentences = append(sentences, rollout.Explain(issue))
			}
			return api.ReasonNodeGroupDegraded, strings.Join(sentences, " ")
		}
	}
	return "", ""
}

func providerError(observed Resources) (xpv2.ConditionReason, string) {
	for _, r := range observed.managed() {
		if c := r.GetCondition(xpv2.TypeReady); c.Reason == api.ReasonNotOwned {
			return c.Reason, c.Message
		}
		if c := r.GetCondition(xpv2.TypeSynced); c.Reason == xpv2.ReasonReconcileError {
			return api.ReasonAWSError, fmt.Sprintf("%s %s: %s", r.GetObjectKind().GroupVersionKind().Kind, r.GetName(), c.Message)
		}
	}
	return "", ""
}
