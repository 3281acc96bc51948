package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A phaseReport is how a phase shows to others.
type phaseReport struct {
	// reason is that of the pool's Progressing condition, unless the state has a better one.
	reason xpv2.ConditionReason
	// overdue is that of its Degraded condition once the phase has taken too long.
	// A phase in which EKS does no work has none.
	overdue xpv2.ConditionReason
	// slot is true if the phase counts towards the class's maxConcurrent.
	slot bool
}

var phases = map[mr.Phase]phaseReport{
	mr.PhaseSettled:      {reason: api.ReasonSettled},
	mr.PhaseWaiting:      {reason: api.ReasonPreparing},
	mr.PhaseCreating:     {reason: api.ReasonCreating, overdue: api.ReasonCreationFailed},
	mr.PhaseRolling:      {reason: api.ReasonRolling, overdue: api.ReasonRolloutFailed, slot: true},
	mr.PhaseProvisioning: {reason: api.ReasonReplacing, overdue: api.ReasonCreationFailed, slot: true},
	mr.PhaseVerifying:    {reason: api.ReasonVerifying, overdue: api.ReasonRolloutFailed, slot: true},
	mr.PhaseDraining:     {reason: api.ReasonDraining, overdue: api.ReasonDrainBlocked, slot: true},
	mr.PhaseSoaking:      {reason: api.ReasonSoaking, overdue: api.ReasonCreationFailed, slot: true},
	mr.PhaseRollingBack:  {reason: api.ReasonRollingBack, overdue: api.ReasonRolloutFailed, slot: true},
	mr.PhaseRetiring:     {reason: api.ReasonReplacing, overdue: api.ReasonDeletionFailed, slot: true},
	mr.PhaseDeleting:     {reason: api.ReasonPreparing, overdue: api.ReasonDeletionFailed},
}

// Working reports whether EKS or a drain is at work on a group, or on the one that it replaces.
func Working(s State) bool { return phases[s.Phase].overdue != "" }

// Replacing reports whether a group has begun to take another's place, and not ended.
func Replacing(s State) bool {
	past := s.Phase == mr.PhaseVerifying || s.Phase == mr.PhaseDraining || s.Phase == mr.PhaseSoaking
	return s.Phase == mr.PhaseProvisioning || s.Phase == mr.PhaseRetiring || (past && s.Predecessor != "")
}

// Vacates reports whether a group is moving the pods of its pool's other groups, or has.
func Vacates(s State) bool {
	return s.Phase == mr.PhaseDraining || s.Phase == mr.PhaseSoaking || s.Phase == mr.PhaseRetiring
}

// ReturnsTo returns the group to which a rollback is moving a successor's pods, if it is.
func ReturnsTo(s State) string {
	if s.Phase != mr.PhaseRollingBack || s.Drain.WaitingFor == "" {
		return ""
	}
	return s.Predecessor
}

// Progress sums a state up.
func Progress(s State) mr.Progress {
	if f := s.LastFailure; s.Phase == mr.PhaseFailed && f != nil {
		return mr.Progress{Reason: f.Reason, Message: f.Advice, Change: s.Change, Failure: f.Cause}
	}
	p := mr.Progress{
		Reason: cmp.Or(s.WaitingFor.Reason, phases[s.Phase].reason), Message: s.WaitingFor.Message,
		Change: s.Change, EarliestStart: s.WaitingFor.Until,
	}
	if s.Drain.WaitingFor != "" {
		p.Message = strings.TrimPrefix(p.Message+": "+s.Drain.WaitingFor, ": ")
		if p.Reason == api.ReasonPreparing || p.Reason == api.ReasonUpdating {
			p.Reason = api.ReasonDraining
		}
	}
	if h := s.Handover; h.Reason != "" && p.Reason == api.ReasonSettled {
		p.Reason, p.Message = h.Reason, h.Message
	}
	return p
}

// Trouble returns why a group needs a person, or nil. A failed roll counts until no
// node can start from it, whatever the group does meanwhile.
func Trouble(s State) *mr.RolloutFailure {
	switch f := s.LastFailure; {
	case f != nil && (s.Phase == mr.PhaseFailed || f.Reason == api.ReasonRolloutFailed || f.Halt != nil):
		return f
	case f != nil && f.Reason == api.ReasonCreationFailed && f.Change == "":
		return f // A refused creation is being sent again.
	case (s.Drain.Overdue && s.Drain.Unreachable) || (s.Overdue && s.Health.Status == metav1.ConditionUnknown):
		return &mr.RolloutFailure{Reason: api.ReasonClusterUnreachable, Advice: Progress(s).Message + ". No node is removed meanwhile. The platform team can fix it: see the class's ClusterAccess condition."}
	case s.Drain.Overdue:
		return &mr.RolloutFailure{Reason: api.ReasonDrainBlocked, Advice: "A drain has passed its deadline, and goes on once it can: " + s.Drain.WaitingFor + ". " + s.Drain.Advice}
	case s.Overdue && s.WaitingFor.Reason == "" && s.Health.Status != metav1.ConditionFalse:
		return &mr.RolloutFailure{
			Reason: phases[s.Phase].overdue,
			Advice: fmt.Sprintf("This has not ended since %s: %s. The platform team can look at the group's updates and its Auto Scaling group's activities in AWS.",
				s.Since.UTC().Format(time.RFC3339), s.WaitingFor.Message),
		}
	case s.Handover.Trouble != "":
		return &mr.RolloutFailure{Reason: s.Handover.Trouble, Advice: s.Handover.Message}
	default:
		return nil
	}
}

// Hold returns the reason for which a group may keep other pools of its class
// waiting, if any. What needs a person holds no slot, and nor does an overdue state
// that nothing updates any more.
func Hold(g *mr.NodeGroup, now time.Time) xpv2.ConditionReason {
	s, target := StateOf(g), g.Spec.ForProvider.Target
	degraded := s.LastFailure != nil && s.LastFailure.Reason == api.ReasonNodeGroupDegraded
	switch {
	case g.DeletionTimestamp != nil || g.GetCondition(xpv2.TypeReady).Reason == api.ReasonSuperseded:
		return ""
	case phases[s.Phase].slot && !s.Overdue && !overdue(s, g.Status.AtProvider.DesiredSize, now) && !degraded:
		return api.ReasonWaitingForSlot
	case HoldsClass(g), unproven(s) && target != nil && target.Gate.FromClass:
		return api.ReasonHeldByClass
	default:
		return ""
	}
}

// unproven reports whether a change has started nodes of which nothing good is known.
func unproven(s State) bool {
	return s.Phase == mr.PhaseRolling || (Working(s) && s.Health.Status != "" && s.Health.Status != metav1.ConditionTrue)
}

// HoldsClass reports whether a change from the class has failed on a group, and stands.
func HoldsClass(g *mr.NodeGroup) bool { return StateOf(g).FailedClassChange != "" }

// ClassOf returns what the groups of a class mean for one of its pools.
func ClassOf(groups []mr.NodeGroup, namespace, pool string, now time.Time) Class {
	var c Class
	for i := range groups {
		g := &groups[i]
		name, hold := g.Namespace+"/"+g.Spec.Pool.Name, Hold(g, now)
		if hold == "" || (g.Namespace == namespace && g.Spec.Pool.Name == pool) {
			continue
		}
		if hold == api.ReasonWaitingForSlot {
			c.Changing = append(c.Changing, name)
		}
		if hold == api.ReasonHeldByClass || HoldsClass(g) {
			c.Failed = append(c.Failed, name)
		}
	}
	slices.Sort(c.Changing)
	slices.Sort(c.Failed)
	return Class{Changing: slices.Compact(c.Changing), Failed: slices.Compact(c.Failed)}
}

// An Outcome is how a roll, a replacement or a creation has ended.
type Outcome struct {
	// Failure is nil for a success.
	Failure *mr.RolloutFailure
	// Counts is true if nodes were to be replaced.
	Counts bool
}

// Ended returns what has ended between two states, if anything has.
func Ended(was, is State) (Outcome, bool) {
	f, known := is.LastFailure, was.LastFailure
	if f != nil && f.Cause != nil && f.Reason != api.ReasonDeletionFailed && f.Reason != api.ReasonNodeGroupDegraded {
		again := is.Phase == mr.PhaseFailed && f.Reason == api.ReasonCreationFailed && Working(was)
		again = (again && f.Halt == nil) || (f.Halt != nil && Working(was) && was.Phase != mr.PhaseRollingBack)
		if again || known == nil || known.Cause == nil || known.Cause.UpdateID != f.Cause.UpdateID {
			return Outcome{Failure: f, Counts: is.Change != ""}, true
		}
	}
	rolled := was.Phase == mr.PhaseRolling && is.Attempts.Ended.After(was.Attempts.Ended.Time) && is.Phase != mr.PhaseVerifying
	rolled = rolled || (was.Phase == mr.PhaseVerifying && was.Predecessor == "" && is.Phase == mr.PhaseSettled)
	replaced := was.Phase == mr.PhaseRetiring && !Replacing(is) && is.Phase != mr.PhaseDeleting
	return Outcome{Counts: true}, rolled || replaced
}

// NeedsPerson reports whether a reason, of a group's progress or of any managed
// resource's Ready condition, is trouble that does not end by itself.
func NeedsPerson(reason xpv2.ConditionReason) bool {
	return slices.Contains([]xpv2.ConditionReason{
		api.ReasonRolloutFailed, api.ReasonCreationFailed, api.ReasonDeletionFailed, api.ReasonTemplateLost, api.ReasonNotOwned,
		api.ReasonSuperseded, api.ReasonAWSError, api.ReasonObjectMissing, api.ReasonPayloadAltered, api.ReasonObjectExpiring,
		api.ReasonDrainBlocked, api.ReasonClusterUnreachable, api.ReasonHandoverBlocked,
	}, reason)
}

// Explain gives AWS's own words for a failure, and then who can fix it and how.
func Explain(f api.Failure) string {
	text := f.Code
	if f.UpdateID != "" {
		text += " in update " + f.UpdateID
	}
	if len(f.ResourceIDs) > 0 {
		text += " (" + strings.Join(f.ResourceIDs, ", ") + ")"
	}
	return text + ": " + strings.TrimSuffix(f.Message, ".") + ". " + remedy(f.Code)
}

func remedy(code string) string {
	switch code {
	case "PodEvictionFailure":
		return "The team that owns the pods can fix it: let their disruption budgets allow an eviction, or set rollout.override.force."
	case codeUnrecovered:
		return "The team that owns the pods can fix it: see why they do not get ready on the new Nodes."
	case CodeUnhealthy, "NodeCreationFailure", "Ec2LaunchTemplateInvalidConfiguration", "KubernetesLabelInvalid":
		return "The pool's team can most often fix it: check its user data, scripts, labels and proxy. If those are right, ask the platform team about the node role and the network."
	case codeNoLaunch, "Ec2InstanceTypeDoesNotExist":
		return "The pool's team can fix a lack of capacity, with other instance types or zones; the platform team can fix a quota or a KMS key."
	case "InstanceLimitExceeded", "InsufficientFreeAddresses", "ResourceLimitExceededException":
		return "The platform team can fix it: raise the quota, or add subnets to the class."
	case "SourceEc2LaunchTemplateNotFound", "Ec2LaunchTemplateNotFound":
		return "Nobody can bring a deleted version back. The pool's team can fix it with an edit that replaces the group, such as one more instance type. Without cluster access, EKS overrides disruption budgets when it deletes the old group."
	case "Ec2LaunchTemplateVersionMismatch":
		return "The provider fixes it with a roll, when the pool may roll."
	default:
		return "The platform team can fix it, in AWS or in the class, unless the message names a field of the pool."
	}
}

// Follows reports whether a group has not yet taken the place of one that serves.
func Follows(s State) bool {
	return Replacing(s) || (s.Predecessor != "" && s.LastFailure != nil && s.LastFailure.Halt != nil)
}

// Begun returns the change that has begun to roll a group's nodes, and has not succeeded.
func Begun(s State) string {
	switch f := s.LastFailure; {
	case s.Phase == mr.PhaseRolling || (s.Phase == mr.PhaseVerifying && s.Predecessor == ""):
		return s.Attempts.Change
	case f != nil && f.Reason == api.ReasonRolloutFailed && (f.Halt == nil || s.Phase == mr.PhaseRollingBack):
		return f.Change
	default:
		return ""
	}
}
