package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Rollout says when and how a pool's nodes are replaced.
type Rollout struct {
	// MaxUnavailable is how many nodes are replaced at once: 1 to 100, or a
	// percentage such as "33%". The default is 1. A number past size.max counts as that.
	// +kubebuilder:validation:XIntOrString
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Strategy is Default, which launches new nodes before it drains old ones,
	// Minimal, which frees capacity first, or BlueGreen, which makes every roll a
	// replacement that can be paused and reverted.
	// +kubebuilder:validation:Enum=Default;Minimal;BlueGreen
	// +optional
	Strategy string `json:"strategy,omitempty"`

	// Soak is how long a replacement keeps its old group once that is drained, such
	// as 30m. The default is not at all.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^([0-9]+[hms])+$`
	// +optional
	Soak string `json:"soak,omitempty"`

	// Deadline is how long new nodes may take to be healthy, and each batch to
	// drain. The default is 1h.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^([0-9]+[hms])+$`
	// +optional
	Deadline string `json:"deadline,omitempty"`

	// OnFailure is Halt, the default, which leaves a failed change as it is, or
	// Rollback, which returns to the last good target at once.
	// +kubebuilder:validation:Enum=Halt;Rollback
	// +optional
	OnFailure string `json:"onFailure,omitempty"`

	// Approval is Automatic, the default, or Manual, under which a replacement keeps
	// its old group until approved names the change.
	// +kubebuilder:validation:Enum=Automatic;Manual
	// +optional
	Approval string `json:"approval,omitempty"`

	// Approved is the ID, in status.pendingChange, of the change that may end.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{6}$`
	// +optional
	Approved string `json:"approved,omitempty"`

	// MaintenanceWindows are when a roll or a replacement may start. They take
	// the place of the class's.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	MaintenanceWindows []MaintenanceWindow `json:"maintenanceWindows,omitempty"`

	// Paused keeps rolls and replacements from starting, and a replacement from
	// draining or deleting its old group. Size edits still apply.
	// +optional
	Paused *bool `json:"paused,omitempty"`

	// RestartedAt rolls the nodes whenever its value changes. By custom it is a
	// time.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	RestartedAt string `json:"restartedAt,omitempty"`

	// Override starts one change now, or tries it again.
	// +optional
	Override *Override `json:"override,omitempty"`
}

// Values of a Rollout's fields that are not the default.
const (
	StrategyMinimal   = "Minimal"
	StrategyBlueGreen = "BlueGreen"
	OnFailureRollback = "Rollback"
	ApprovalManual    = "Manual"
)

// A MaintenanceWindow is a recurring time in which changes may start.
type MaintenanceWindow struct {
	// Schedule is when the window opens, as five cron fields.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Schedule string `json:"schedule"`

	// Duration is how long it stays open, such as 2h or 90m.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^([0-9]+[hms])+$`
	Duration string `json:"duration"`

	// TimeZone is an IANA name such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// An Override starts one change in spite of paused, windows and earlier
// failures. It is good for one try, and does nothing for any other change.
type Override struct {
	// Change is the ID in status.pendingChange, or the one that a blocked drain gives.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{6}$`
	Change string `json:"change"`

	// Attempt is raised to try again. The default is 1.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Force replaces nodes even if a disruption budget keeps pods from draining.
	// +optional
	Force bool `json:"force,omitempty"`
}
