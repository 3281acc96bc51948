package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodePoolStatus says what runs, and what is about to.
type NodePoolStatus struct {
	// Conditions are Ready, Valid, Progressing and Degraded, and Crossplane's own.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []xpv2.Condition `json:"conditions,omitempty"`

	// CurrentRevision is the revision that the node group reports.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`

	// TargetRevision is the revision that the spec asks for.
	// +optional
	TargetRevision string `json:"targetRevision,omitempty"`

	// PendingChange is the roll or replacement that has not finished.
	// +optional
	PendingChange *PendingChange `json:"pendingChange,omitempty"`

	// Failure is why the pending change, or the creation, failed.
	// +optional
	Failure *Failure `json:"failure,omitempty"`

	// KubernetesVersion is the version that runs.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Release is the EKS release, or the AMI, that runs.
	// +optional
	Release string `json:"release,omitempty"`

	// LatestRelease is the newest one for that Kubernetes version.
	// +optional
	LatestRelease string `json:"latestRelease,omitempty"`

	// Nodes counts the pool's instances.
	// +optional
	Nodes *NodeCount `json:"nodes,omitempty"`

	// NodeGroup identifies the group that serves.
	// +optional
	NodeGroup *NodeGroupIdentifiers `json:"nodeGroup,omitempty"`

	// LaunchTemplate identifies the pool's template.
	// +optional
	LaunchTemplate *LaunchTemplateIdentifiers `json:"launchTemplate,omitempty"`

	// Handover is set while the class's handovers name the pool.
	// +optional
	Handover *HandoverStatus `json:"handover,omitempty"`
}

// A HandoverPhase is how far a handover is.
type HandoverPhase string

// The phases of a handover.
const (
	// HandoverWaiting waits for the pool's Nodes, for a gate or a brake, or for the cluster.
	HandoverWaiting HandoverPhase = "Waiting"
	// HandoverBlocked gets no further without a person.
	HandoverBlocked HandoverPhase = "Blocked"
	// HandoverDraining is moving the old group's pods.
	HandoverDraining HandoverPhase = "Draining"
	// HandoverDrained is an old group that is safe to destroy.
	HandoverDrained HandoverPhase = "Drained"
	// HandoverDeleting is an old group that someone is destroying.
	HandoverDeleting HandoverPhase = "Deleting"
	// HandoverNotFound is an old group that has been destroyed, or never existed.
	HandoverNotFound HandoverPhase = "NotFound"
)

// HandoverStatus says how far a pool has taken over from a node group.
type HandoverStatus struct {
	// NodeGroup is the old group's name in EKS.
	NodeGroup string `json:"nodeGroup"`

	// Phase is Waiting, Blocked, Draining, Drained, Deleting or NotFound. Only Drained
	// says that the group is safe to destroy.
	Phase HandoverPhase `json:"phase"`

	// Message says more.
	// +optional
	Message string `json:"message,omitempty"`
}

// Current reports whether a pool's status describes its present spec.
//
// A function's conditions carry no generation. Crossplane stamps Responsive before
// it calls the function and Synced after, so an edit in between shows only in the first.
func (p *NodePool) Current() bool {
	conditions := xpv2.ConditionedStatus{Conditions: p.Status.Conditions}
	before := conditions.GetCondition("Responsive").ObservedGeneration
	return conditions.GetCondition(xpv2.TypeSynced).ObservedGeneration == p.Generation && (before == 0 || before == p.Generation)
}

// ChangeAction is what a change does to nodes.
// +kubebuilder:validation:Enum=Roll;Replace
type ChangeAction string

// What a change can do to nodes.
const (
	ActionRoll    ChangeAction = "Roll"
	ActionReplace ChangeAction = "Replace"
)

// A PendingChange will replace nodes, or is replacing them.
type PendingChange struct {
	// ID is what rollout.override.change takes.
	ID string `json:"id"`

	// Action is Roll, within the node group, or Replace, with a new group.
	Action ChangeAction `json:"action"`

	// Fields are the fields that cause it. None means that it undoes a failed
	// roll, or a change made outside Kubernetes.
	// +listType=atomic
	// +optional
	Fields []string `json:"fields,omitempty"`

	// WaitingFor is why it has not started, or cannot end: a reason of the Progressing condition.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`

	// EarliestStart is when the next maintenance window opens.
	// +optional
	EarliestStart *metav1.Time `json:"earliestStart,omitempty"`

	// OverridesBudgets is true if it ends nodes whatever their pods' disruption budgets
	// say: it is forced, or is a replacement without cluster access.
	// +optional
	OverridesBudgets bool `json:"overridesBudgets,omitempty"`
}

// A Failure is AWS's account of something that went wrong.
type Failure struct {
	// Code is AWS's code, such as PodEvictionFailure.
	Code string `json:"code"`

	// Message is AWS's message.
	// +optional
	Message string `json:"message,omitempty"`

	// UpdateID is the EKS update that failed.
	// +optional
	UpdateID string `json:"updateId,omitempty"`

	// ResourceIDs are the instances, or other resources, concerned.
	// +listType=atomic
	// +optional
	ResourceIDs []string `json:"resourceIds,omitempty"`
}

// NodeCount counts instances.
type NodeCount struct {
	// Total is the number of instances.
	Total int32 `json:"total"`

	// Updated is how many of them are what the spec asks for.
	Updated int32 `json:"updated"`
}

// NodeGroupIdentifiers find a node group in AWS.
type NodeGroupIdentifiers struct {
	// Name is the node group's name in EKS.
	Name string `json:"name"`

	// ARN is its Amazon Resource Name.
	// +optional
	ARN string `json:"arn,omitempty"`

	// AutoScalingGroup is the name of its Auto Scaling group.
	// +optional
	AutoScalingGroup string `json:"autoScalingGroup,omitempty"`
}

// LaunchTemplateIdentifiers find a launch template in AWS.
type LaunchTemplateIdentifiers struct {
	// Name is the template's name in EC2.
	Name string `json:"name"`

	// ID is its ID.
	ID string `json:"id"`

	// Version is the version that the node group reports.
	// +optional
	Version int64 `json:"version,omitempty"`
}
