package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// Condition types, beside Crossplane's Ready and Synced.
const (
	// TypeValid is false while a pool's spec cannot be carried out.
	TypeValid xpv2.ConditionType = "Valid"
	// TypeProgressing is true while AWS is not yet what the spec asks for, and
	// nothing has failed.
	TypeProgressing xpv2.ConditionType = "Progressing"
	// TypeDegraded is true while a pool or a class needs a person.
	TypeDegraded xpv2.ConditionType = "Degraded"
	// TypeClusterAccess is on a class with clusterAccess, and true while that works.
	TypeClusterAccess xpv2.ConditionType = "ClusterAccess"
	// TypeMachineChecks is false on a class while the provider may not read what it checks pools against.
	TypeMachineChecks xpv2.ConditionType = "MachineChecks"
)

// Reasons of Valid.
const (
	ReasonValid          xpv2.ConditionReason = "Valid"
	ReasonClassNotFound  xpv2.ConditionReason = "ClassNotFound"
	ReasonClassNotReady  xpv2.ConditionReason = "ClassNotReady"
	ReasonContentMissing xpv2.ConditionReason = "ContentMissing"
	ReasonPolicyViolated xpv2.ConditionReason = "PolicyViolated"
	ReasonInvalidSpec    xpv2.ConditionReason = "InvalidSpec"
)

// Reasons of Progressing while it is true, and work is under way.
const (
	ReasonCreating  xpv2.ConditionReason = "Creating"
	ReasonPreparing xpv2.ConditionReason = "Preparing"
	ReasonUpdating  xpv2.ConditionReason = "Updating"
	ReasonRolling   xpv2.ConditionReason = "Rolling"
	ReasonReplacing xpv2.ConditionReason = "Replacing"

	ReasonVerifying   xpv2.ConditionReason = "Verifying"
	ReasonDraining    xpv2.ConditionReason = "Draining"
	ReasonSoaking     xpv2.ConditionReason = "Soaking"
	ReasonRollingBack xpv2.ConditionReason = "RollingBack"
)

// Reasons of Progressing while it is true, and a change waits to start or to end.
const (
	ReasonPaused           xpv2.ConditionReason = "Paused"
	ReasonWaitingForWindow xpv2.ConditionReason = "WaitingForWindow"
	ReasonWaitingForSlot   xpv2.ConditionReason = "WaitingForSlot"
	ReasonHeldByClass      xpv2.ConditionReason = "HeldByClass"

	ReasonWaitingForApproval xpv2.ConditionReason = "WaitingForApproval"
	ReasonWaitingForStage    xpv2.ConditionReason = "WaitingForStage"
	ReasonReleaseBlocked     xpv2.ConditionReason = "ReleaseBlocked"
)

// WaitingReasons lists the reasons for which a change waits.
func WaitingReasons() []xpv2.ConditionReason {
	return []xpv2.ConditionReason{
		ReasonPaused, ReasonWaitingForWindow, ReasonWaitingForSlot, ReasonHeldByClass, ReasonWaitingForApproval, ReasonWaitingForStage, ReasonReleaseBlocked,
	}
}

// Reasons of Progressing while it is false.
const (
	ReasonSettled xpv2.ConditionReason = "Settled"
	ReasonFailed  xpv2.ConditionReason = "Failed"
	ReasonInvalid xpv2.ConditionReason = "Invalid"
)

// Reasons of a pool's Degraded, and of its managed resources' Ready.
const (
	ReasonHealthy           xpv2.ConditionReason = "Healthy"
	ReasonRolloutFailed     xpv2.ConditionReason = "RolloutFailed"
	ReasonCreationFailed    xpv2.ConditionReason = "CreationFailed"
	ReasonNodeGroupDegraded xpv2.ConditionReason = "NodeGroupDegraded"
	ReasonObjectMissing     xpv2.ConditionReason = "ObjectMissing"
	ReasonPayloadAltered    xpv2.ConditionReason = "PayloadSecretAltered"
	ReasonObjectExpiring    xpv2.ConditionReason = "ObjectExpiring"
	ReasonTemplateLost      xpv2.ConditionReason = "TemplateLost"
	ReasonNotOwned          xpv2.ConditionReason = "NotOwned"
	ReasonAWSError          xpv2.ConditionReason = "AWSError"
	ReasonDeletionBlocked   xpv2.ConditionReason = "DeletionBlocked"
	ReasonDeletionFailed    xpv2.ConditionReason = "DeletionFailed"
	// ReasonDrainBlocked is a batch of Nodes that has not drained within the deadline.
	ReasonDrainBlocked xpv2.ConditionReason = "DrainBlocked"
	// ReasonHandoverBlocked is a handover that gets no further without a person.
	ReasonHandoverBlocked xpv2.ConditionReason = "HandoverBlocked"
	// ReasonClusterUnreachable is also a reason of a class's ClusterAccess and Degraded.
	ReasonClusterUnreachable xpv2.ConditionReason = "ClusterUnreachable"
	// ReasonSuperseded is a pool that another control plane has taken over.
	ReasonSuperseded xpv2.ConditionReason = "Superseded"
	// ReasonDeletionUnconfirmed is a managed resource that is being deleted while its
	// pool may still exist.
	ReasonDeletionUnconfirmed xpv2.ConditionReason = "DeletionUnconfirmed"
)

// Reasons of a class's Ready, Degraded and ClusterAccess.
const (
	ReasonLookupFailed  xpv2.ConditionReason = "LookupFailed"
	ReasonImageNotFound xpv2.ConditionReason = "ImageNotFound"
	ReasonLifecycleRule xpv2.ConditionReason = "LifecycleRuleExpiresObjects"
	ReasonInUse         xpv2.ConditionReason = "InUse"
	ReasonAccessDenied  xpv2.ConditionReason = "AccessDenied"
)

// Reasons of a class's Degraded and Progressing that are about its pools. Its Progressing
// also says Preparing, Rolling, Soaking, Paused or Settled, of its own change.
const (
	// ReasonChangeFailed is a change of the class that has failed on a pool, or made one invalid.
	ReasonChangeFailed xpv2.ConditionReason = "ChangeFailed"
	// ReasonPoolsDegraded and ReasonPoolsChanging are of the pools' own doing.
	ReasonPoolsDegraded xpv2.ConditionReason = "PoolsDegraded"
	ReasonPoolsChanging xpv2.ConditionReason = "PoolsChanging"
)
