package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// The fields by which NodeGroups can be selected.
const (
	FieldPhase             = "status.atProvider.rollout.phase"
	FieldFailedClassChange = "status.atProvider.rollout.failedClassChange"
)

// A NodeGroup is an EKS managed node group. Its external name is its name in EKS.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,nodepoolparts}
// +kubebuilder:selectablefield:JSONPath=".status.atProvider.rollout.phase"
// +kubebuilder:selectablefield:JSONPath=".status.atProvider.rollout.failedClassChange"
// +kubebuilder:printcolumn:name="SYNCED",type=string,JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type=string,JSONPath=".metadata.annotations.crossplane\\.io/external-name"
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=".status.atProvider.state"
// +kubebuilder:printcolumn:name="PROGRESS",type=string,JSONPath=".status.atProvider.progress.reason"
// +kubebuilder:printcolumn:name="REVISION",type=string,JSONPath=".status.atProvider.revision",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type NodeGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeGroupSpec `json:"spec"`
	// +optional
	Status NodeGroupStatus `json:"status,omitzero"`
}

// NodeGroupList is a list of NodeGroups.
// +kubebuilder:object:root=true
type NodeGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeGroup `json:"items"`
}

// NodeGroupSpec is the desired state of a NodeGroup.
type NodeGroupSpec struct {
	ResourceSpec `json:",inline"`

	// ForProvider describes the group.
	ForProvider NodeGroupParameters `json:"forProvider"`
}

// NodeGroupParameters describe a node group.
type NodeGroupParameters struct {
	GroupShape `json:",inline"`

	// Scaling bounds the group.
	Scaling Scaling `json:"scaling"`

	// Drain says how pods leave its nodes.
	// +optional
	Drain Drain `json:"drain,omitzero"`

	// Standing is the pool's within its class. Only the group with a target has it.
	// +optional
	Standing Standing `json:"standing,omitzero"`

	// Target is what the nodes should be. A group without one is outgoing: it is
	// never created, and only its bounds are kept, until its successor serves.
	// +optional
	Target *Target `json:"target,omitempty"`
}

// A GroupShape is what EKS cannot change in a group.
type GroupShape struct {
	// NodeRoleARN is the nodes' IAM role.
	NodeRoleARN string `json:"nodeRoleArn"`

	// SubnetIDs are where nodes start.
	// +listType=atomic
	SubnetIDs []string `json:"subnetIds"`

	// InstanceTypes are the types to launch, unless the template has one.
	// +listType=atomic
	// +optional
	InstanceTypes []string `json:"instanceTypes,omitempty"`

	// CapacityType is how instances are bought.
	CapacityType api.CapacityType `json:"capacityType"`

	// AMIType is EKS's name of its image, or CUSTOM where the template has an AMI.
	AMIType string `json:"amiType"`
}

// AMITypeCustom is the AMI type of a group whose template names the AMI.
const AMITypeCustom = "CUSTOM"

// Scaling bounds a group.
type Scaling struct {
	// Min is the least number of nodes.
	Min int32 `json:"min"`

	// Max is the greatest number of nodes.
	Max int32 `json:"max"`

	// Initial is the size at creation, unless the group succeeds another.
	Initial int32 `json:"initial"`
}

// Drain says how pods leave a group's nodes.
type Drain struct {
	// ClusterAccess is true if the class had cluster access when this was composed.
	// No node is then removed while the class is missing.
	// +optional
	ClusterAccess bool `json:"clusterAccess,omitempty"`

	// Deadline is how long new nodes may take to be healthy, and each batch to drain.
	// The default is an hour.
	// +optional
	Deadline metav1.Duration `json:"deadline,omitzero"`
}

// A Target is what a group's nodes should be, and how to get there.
type Target struct {
	// Revision is the revision of the pool's template to launch.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{20}$`
	Revision string `json:"revision"`

	// KubernetesVersion is the version of EKS's image. Unset keeps what runs.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Release is the release of EKS's image. Unset keeps what runs.
	// +optional
	Release string `json:"release,omitempty"`

	// FirstRelease is the one to take where EKS would take the newest: for a new group, or
	// a new Kubernetes version.
	// +optional
	FirstRelease string `json:"firstRelease,omitempty"`

	// Labels are the nodes' labels.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are the nodes' taints.
	// +listType=atomic
	// +optional
	Taints []api.Taint `json:"taints,omitempty"`

	// Tags go on the group and its Auto Scaling group.
	// +optional
	Tags map[string]string `json:"tags,omitempty"`

	// Repair lets EKS replace unhealthy nodes.
	// +optional
	Repair bool `json:"repair,omitempty"`

	// RepairRules has the limits and overrides of repair, if there are any.
	// +optional
	RepairRules *api.Repair `json:"repairRules,omitempty"`

	// Hints tell Cluster Autoscaler what a node of an empty group would have. Each is a
	// tag of the Auto Scaling group, less the prefix of a node template.
	// +optional
	Hints map[string]string `json:"hints,omitempty"`

	// Pace is how fast EKS replaces nodes.
	Pace Pace `json:"pace"`

	// Gate says when a roll or a replacement may start, and how it ends.
	Gate Gate `json:"gate"`
}

// Pace is how fast EKS replaces nodes.
type Pace struct {
	// MaxUnavailable is the number of nodes at once.
	// +optional
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`

	// MaxUnavailablePercent is their share instead.
	// +optional
	MaxUnavailablePercent int32 `json:"maxUnavailablePercent,omitempty"`

	// Minimal frees capacity before it launches more.
	// +optional
	Minimal bool `json:"minimal,omitempty"`
}

// A Gate says when a roll or a replacement may start, and how it ends.
type Gate struct {
	// Change identifies the target, for an override.
	Change string `json:"change"`

	// FromClass is true if the class is among the causes of the change. It then
	// waits while such a change has failed on another pool of the class.
	// +optional
	FromClass bool `json:"fromClass,omitempty"`

	// ClassChange identifies what the class asks for, if fromClass is true. It tells
	// a class edit that was withdrawn from one that the pool has added its own to.
	// +optional
	ClassChange string `json:"classChange,omitempty"`

	// Held keeps it from starting, and no override passes it. It is set while the
	// target may be out of date, because the pool is invalid or its class unread.
	// +optional
	Held bool `json:"held,omitempty"`

	// BlockedRelease is the release that new nodes would get, if the class blocks it. None then starts.
	// +optional
	BlockedRelease string `json:"blockedRelease,omitempty"`

	// Paused keeps it from starting, and keeps an outgoing group from being drained or deleted.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// MaintenanceWindows are when it may start. None means at any time.
	// +listType=atomic
	// +optional
	MaintenanceWindows []api.MaintenanceWindow `json:"maintenanceWindows,omitempty"`

	// MaxConcurrent is how many pools of the class may roll at once.
	MaxConcurrent int32 `json:"maxConcurrent"`

	// Override is the pool's, if it names this change.
	// +optional
	Override *api.Override `json:"override,omitempty"`

	// ForceEdit is the pool's override, if it lets a lower max, or a NoExecute taint, apply without a drain.
	// +optional
	ForceEdit *api.Override `json:"forceEdit,omitempty"`

	// Soak is how long the outgoing group is kept once it is drained.
	// +optional
	Soak metav1.Duration `json:"soak,omitzero"`

	// NeedsApproval keeps the outgoing group after that.
	// +optional
	NeedsApproval bool `json:"needsApproval,omitempty"`

	// Rollback returns to the last good target if the change fails.
	// +optional
	Rollback bool `json:"rollback,omitempty"`
}

// NodeGroupStatus is the observed state of a NodeGroup.
type NodeGroupStatus struct {
	ResourceStatus `json:",inline"`

	// AtProvider is what AWS has.
	// +optional
	AtProvider NodeGroupObservation `json:"atProvider,omitzero"`
}

// The states of a node group in EKS.
const (
	StateCreating     = "CREATING"
	StateActive       = "ACTIVE"
	StateUpdating     = "UPDATING"
	StateDegraded     = "DEGRADED"
	StateDeleting     = "DELETING"
	StateCreateFailed = "CREATE_FAILED"
	StateDeleteFailed = "DELETE_FAILED"
)

// NodeGroupObservation is what AWS has.
type NodeGroupObservation struct {
	// ARN is the group's Amazon Resource Name, while it exists.
	// +optional
	ARN string `json:"arn,omitempty"`

	// Created is when EKS created it.
	// +optional
	Created metav1.Time `json:"created,omitzero"`

	// State is EKS's, such as ACTIVE.
	// +optional
	State string `json:"state,omitempty"`

	// AutoScalingGroup is the name of its Auto Scaling group.
	// +optional
	AutoScalingGroup string `json:"autoScalingGroup,omitempty"`

	// Revision is the revision that it last reached.
	// +optional
	Revision string `json:"revision,omitempty"`

	// TemplateVersion is the version of the template that it last reached.
	// +optional
	TemplateVersion int64 `json:"templateVersion,omitempty"`

	// KubernetesVersion is its Kubernetes version.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Release is its EKS release, or its AMI.
	// +optional
	Release string `json:"release,omitempty"`

	// DesiredSize is the size that its Auto Scaling group aims for.
	// +optional
	DesiredSize int32 `json:"desiredSize,omitempty"`

	// ReachedMin is the least size that the spec asked for when the group last had it.
	// +optional
	ReachedMin *int32 `json:"reachedMin,omitempty"`

	// RepairRulesSet is true while the group has limits or overrides of repair that a spec asked for.
	// +optional
	RepairRulesSet bool `json:"repairRulesSet,omitempty"`

	// Nodes counts its instances by revision.
	// +listType=atomic
	// +optional
	Nodes []RevisionNodes `json:"nodes,omitempty"`

	// UpdatedNodes is how many of them are the target.
	// +optional
	UpdatedNodes int32 `json:"updatedNodes,omitempty"`

	// Succeeds lists the outgoing groups whose place it can take now: it is
	// active, and at their live size.
	// +listType=atomic
	// +optional
	Succeeds []string `json:"succeeds,omitempty"`

	// Manager is the term of the control plane that manages it, from its tag.
	// +optional
	Manager string `json:"manager,omitempty"`

	// Rollout is the state of its rollout.
	// +optional
	Rollout RolloutState `json:"rollout,omitzero"`

	// Progress sums that state up.
	// +optional
	Progress Progress `json:"progress,omitzero"`

	// Issues are EKS's health issues.
	// +listType=atomic
	// +optional
	Issues []api.Failure `json:"issues,omitempty"`
}

// RevisionNodes counts the instances of one revision.
type RevisionNodes struct {
	// Revision is empty for instances launched from no revision of the pool.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Count is the number of instances.
	Count int32 `json:"count"`
}

// Progress is how far a group is from its target.
type Progress struct {
	// Reason is a reason of a pool's Progressing or Degraded condition.
	// +optional
	Reason xpv2.ConditionReason `json:"reason,omitempty"`

	// Message says more.
	// +optional
	Message string `json:"message,omitempty"`

	// Change is the change that has not finished, if nodes are to be replaced.
	// +optional
	Change string `json:"change,omitempty"`

	// EarliestStart is when the next maintenance window opens.
	// +optional
	EarliestStart *metav1.Time `json:"earliestStart,omitempty"`

	// Failure is why the change failed.
	// +optional
	Failure *api.Failure `json:"failure,omitempty"`
}
