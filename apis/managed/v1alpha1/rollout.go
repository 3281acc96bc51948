package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A Phase is where a node group is in its rollout.
type Phase string

// The phases of a rollout.
const (
	// PhaseCreating is a group that is coming up, with no other to take over from.
	PhaseCreating Phase = "Creating"
	// PhaseSettled is a group whose nodes are its target.
	PhaseSettled Phase = "Settled"
	// PhaseWaiting is a change that has not started.
	PhaseWaiting Phase = "Waiting"
	// PhaseRolling is EKS replacing the group's nodes.
	PhaseRolling Phase = "Rolling"
	// PhaseProvisioning is a group that is coming up beside the one that it replaces.
	PhaseProvisioning Phase = "Provisioning"
	// PhaseVerifying is a group whose new Nodes have yet to be healthy.
	PhaseVerifying Phase = "Verifying"
	// PhaseDraining is a group to which pods move from the one that it replaces.
	PhaseDraining Phase = "Draining"
	// PhaseSoaking is a group that serves, while the one that it replaces is kept.
	PhaseSoaking Phase = "Soaking"
	// PhaseRetiring is a group that serves, while the one that it replaces is deleted.
	PhaseRetiring Phase = "Retiring"
	// PhaseDeleting is a group that EKS is deleting.
	PhaseDeleting Phase = "Deleting"
	// PhaseRollingBack is a group whose failed change is being undone.
	PhaseRollingBack Phase = "RollingBack"
	// PhaseFailed is a group that gets no further without a person.
	PhaseFailed Phase = "Failed"
)

// RolloutState is all that the provider remembers of a group's rollout.
type RolloutState struct {
	// Phase is where the group is: Creating, Settled, Waiting, Rolling, Provisioning,
	// Verifying, Draining, Soaking, Retiring, Deleting, RollingBack or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Since is when it got there.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// Overdue is true once it has been there for longer than the phase may take.
	// +optional
	Overdue bool `json:"overdue,omitempty"`

	// Due is when the phase should have ended, where a deadline or a soak says so.
	// +optional
	Due metav1.Time `json:"due,omitzero"`

	// Predecessor is the group whose place it is taking, or has failed to take.
	// +optional
	Predecessor string `json:"predecessor,omitempty"`

	// Health is that of its Nodes, while a change depends on it.
	// +optional
	Health Health `json:"health,omitzero"`

	// Drain is how far a drain is, of its own Nodes or its predecessor's.
	// +optional
	Drain DrainState `json:"drain,omitzero"`

	// Change is the change that has not finished, if nodes are to be replaced.
	// +optional
	Change string `json:"change,omitempty"`

	// WaitingFor is what keeps the group in its phase, if that is more than EKS's work.
	// +optional
	WaitingFor Wait `json:"waitingFor,omitzero"`

	// LastFailure stays until its change has succeeded, or has been withdrawn and
	// no node can start from it.
	// +optional
	LastFailure *RolloutFailure `json:"lastFailure,omitempty"`

	// FailedClassChange is set while a failure in this pool holds back the class's other
	// pools. It is the gate's classChange, or "unnamed" where the gate has none.
	// +optional
	FailedClassChange string `json:"failedClassChange,omitempty"`

	// Trial is how the pool has fared with its class's changes.
	// +optional
	Trial Trial `json:"trial,omitzero"`

	// LastGood is the target that all nodes last reached.
	// +optional
	LastGood Reached `json:"lastGood,omitzero"`

	// Attempts are the tries at the change that was last started.
	// +optional
	Attempts Attempts `json:"attempts,omitzero"`

	// Handover is how far it has taken over from a group that the class's handovers name.
	// +optional
	Handover HandoverState `json:"handover,omitzero"`
}

// HandoverState is how far a handover is. It runs beside the group's own rollout.
type HandoverState struct {
	api.HandoverStatus `json:",inline"`

	// Reason is that of the pool's Progressing condition, while the handover has not ended.
	// +optional
	Reason xpv2.ConditionReason `json:"reason,omitempty"`

	// Trouble is that of its Degraded condition, while the handover needs a person.
	// +optional
	Trouble xpv2.ConditionReason `json:"trouble,omitempty"`

	// Begun is true once it has passed the gates, and the old group may be cordoned.
	// +optional
	Begun bool `json:"begun,omitempty"`

	// Size is how many nodes the pool needs to take over, until the old group is drained.
	// +optional
	Size int32 `json:"size,omitempty"`

	// Due is when the present step should have ended, or when the next maintenance window opens.
	// +optional
	Due metav1.Time `json:"due,omitzero"`

	// Health is that of the pool's own Nodes.
	// +optional
	Health Health `json:"health,omitzero"`

	// Drain is how far the old group's drain is.
	// +optional
	Drain DrainState `json:"drain,omitzero"`
}

// Health is what was last found of a group's Nodes.
type Health struct {
	// Status is True, False, or Unknown while the cluster cannot be reached.
	Status metav1.ConditionStatus `json:"status"`

	// Since is when that was first found.
	Since metav1.Time `json:"since"`

	// Most is how many Nodes have been healthy at once, at most, since the gate was last passed.
	// +optional
	Most int32 `json:"most,omitempty"`

	// Progressed is when that number last rose. The deadline counts from then.
	// +optional
	Progressed metav1.Time `json:"progressed,omitzero"`
}

// DrainState is how far a drain is. Its batches are noted on the Nodes.
type DrainState struct {
	// WaitingFor says what keeps it from ending.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`

	// Advice says how to force it.
	// +optional
	Advice string `json:"advice,omitempty"`

	// Since is when the deadline of the present batch began.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// Blocked is true while it waits for more than pods to end and to start.
	// +optional
	Blocked bool `json:"blocked,omitempty"`

	// Unreachable is true while the cluster cannot be read.
	// +optional
	Unreachable bool `json:"unreachable,omitempty"`

	// Overdue is true once the batch has passed its deadline.
	// +optional
	Overdue bool `json:"overdue,omitempty"`

	// Ended is when a predecessor was found drained. Its soak counts from then.
	// +optional
	Ended metav1.Time `json:"ended,omitzero"`
}

// A Wait is what a group waits for.
type Wait struct {
	// Reason is a reason of a pool's Progressing condition.
	// +optional
	Reason xpv2.ConditionReason `json:"reason,omitempty"`

	// Message says more.
	// +optional
	Message string `json:"message,omitempty"`

	// Until is when the next maintenance window opens.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// A RolloutFailure is something that went wrong with a group.
type RolloutFailure struct {
	// Reason is a reason of a pool's Degraded condition.
	Reason xpv2.ConditionReason `json:"reason"`

	// Cause is AWS's account, if it gave one.
	// +optional
	Cause *api.Failure `json:"cause,omitempty"`

	// Boot names the step at which a node's boot failed, if its console tells.
	// +optional
	Boot string `json:"boot,omitempty"`

	// Advice says what to do.
	// +optional
	Advice string `json:"advice,omitempty"`

	// Change is the change that failed.
	// +optional
	Change string `json:"change,omitempty"`

	// Halt is set if the change goes no further, even once its cause has passed.
	// +optional
	Halt *Halt `json:"halt,omitempty"`
}

// A Halt keeps a change from being tried again unasked.
type Halt struct {
	// Attempt is that of the override when the change failed. A higher one tries again.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Refusal is why AWS turned down the rollback, if it did.
	// +optional
	Refusal *api.Failure `json:"refusal,omitempty"`
}

// Reached is a target that a group's nodes have reached.
type Reached struct {
	// Revision is empty if the nodes run none of the pool's revisions.
	// +optional
	Revision string `json:"revision,omitempty"`

	// TemplateVersion is the version of the launch template.
	// +optional
	TemplateVersion int64 `json:"templateVersion,omitempty"`

	// KubernetesVersion is the nodes' Kubernetes version.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Release is their EKS release, or their AMI.
	// +optional
	Release string `json:"release,omitempty"`
}

// Attempts are the tries at one change.
type Attempts struct {
	// Change is the change.
	// +optional
	Change string `json:"change,omitempty"`

	// Revision is the revision that it moves nodes to.
	// +optional
	Revision string `json:"revision,omitempty"`

	// WhilePaused is true if an override started it in spite of a pause.
	// +optional
	WhilePaused bool `json:"whilePaused,omitempty"`

	// Override is the last override that a replacement has taken note of.
	// +optional
	Override string `json:"override,omitempty"`

	// Rolls is how many rolls to it have succeeded, with no edit or override between.
	// +optional
	Rolls int32 `json:"rolls,omitempty"`

	// LastRoll is the EKS update that was last counted.
	// +optional
	LastRoll string `json:"lastRoll,omitempty"`

	// Ended is when that update was seen to end.
	// +optional
	Ended metav1.Time `json:"ended,omitzero"`
}
