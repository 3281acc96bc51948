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
)

// Every result sets all three conditions, since Crossplane keeps one until it is
// overwritten.

func condition(t xpv2.ConditionType, holds bool, reason xpv2.ConditionReason, message string) xpv2.Condition {
	c := xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: message}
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
		condition(api.TypeProgressing, false, api.ReasonInvalid, "no edit is applied until the pool is valid; what runs keeps running"),
		degraded(observed),
	}
}

func (c *composer) progressing(p mr.Progress) xpv2.Condition {
	switch {
	case p.Reason == api.ReasonSettled:
		return condition(api.TypeProgressing, false, p.Reason, "")
	case stuck(p.Reason):
		return condition(api.TypeProgressing, false, api.ReasonFailed, "see the Degraded condition")
	case Waiting(p.Reason) && p.Reason != api.ReasonWaitingForSlot:
		return progressing(p.Reason, fmt.Sprintf("%s; to start it now, set rollout.override: {change: %q}", p.Message, p.Change))
	default:
		return progressing(p.Reason, p.Message)
	}
}

// stuck reports whether a group gets no further without a person.
func stuck(reason xpv2.ConditionReason) bool {
	return reason == api.ReasonRolloutFailed || reason == api.ReasonCreationFailed ||
		reason == api.ReasonTemplateLost || reason == api.ReasonNotOwned || reason == api.ReasonDeletionFailed || reason == api.ReasonAWSError
}

// degraded carries the gravest trouble of any composed resource up to the pool,
// which is all that a team and Argo CD look at.
func degraded(observed Resources) xpv2.Condition {
	for _, look := range []func(Resources) (xpv2.ConditionReason, string){lostObject, stuckGroup, unhealthyGroup, providerError, expiringObject} {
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

func stuckGroup(observed Resources) (xpv2.ConditionReason, string) {
	for _, g := range observed.Groups {
		if p := g.Status.AtProvider.Progress; stuck(p.Reason) {
			if p.Failure == nil {
				return p.Reason, p.Message
			}
			return p.Reason, describe(*p.Failure) + " " + p.Message
		}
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
				sentences = append(sentences, describe(issue))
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

// describe gives AWS's own words, and then who can fix it and how.
func describe(f api.Failure) string {
	text := f.Code
	if f.UpdateID != "" {
		text += " in update " + f.UpdateID
	}
	if len(f.ResourceIDs) > 0 {
		text += " (" + strings.Join(f.ResourceIDs, ", ") + ")"
	}
	return text + ": " + strings.TrimSuffix(f.Message, ".") + ". " + fix(f.Code)
}

func fix(code string) string {
	switch code {
	case "PodEvictionFailure":
		return "The team that owns the pods can fix it: let their disruption budgets allow an eviction, or set rollout.override.force."
	case "NodeCreationFailure", "Ec2LaunchTemplateInvalidConfiguration", "KubernetesLabelInvalid":
		return "The pool's team can most often fix it: check its user data, scripts, labels and proxy. If those are right, ask the platform team about the node role and the network."
	case "AsgInstanceLaunchFailures", "Ec2InstanceTypeDoesNotExist":
		return "The pool's team can fix a lack of capacity, with other instance types or zones; the platform team can fix a quota or a KMS key."
	case "InstanceLimitExceeded", "InsufficientFreeAddresses", "ResourceLimitExceededException":
		return "The platform team can fix it: raise the quota, or add subnets to the class."
	case "SourceEc2LaunchTemplateNotFound", "Ec2LaunchTemplateNotFound":
		return "Nobody can bring a deleted version back. The pool's team can fix it with an edit that replaces the group, such as one more instance type."
	case "Ec2LaunchTemplateVersionMismatch":
		return "The provider fixes it with a roll, when the pool may roll."
	default:
		return "The platform team can fix it, in AWS or in the class, unless the message names a field of the pool."
	}
}
