package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Standing is what a class has to know of a pool, which the provider may not read.
type Standing struct {
	// Basis identifies the spec and the facts of the class that the pool was composed from.
	// +optional
	Basis string `json:"basis,omitempty"`

	// Stage is the pool's. It is unset for one that matches none.
	// +optional
	Stage string `json:"stage,omitempty"`

	// Image is the name of the class's image that it runs, if it runs one.
	// +optional
	Image string `json:"image,omitempty"`

	// Pinned is true if it pins a release.
	// +optional
	Pinned bool `json:"pinned,omitempty"`

	// Keeps is true if it stays on the release that it runs.
	// +optional
	Keeps bool `json:"keeps,omitempty"`

	// Invalid is the reason of the pool's Valid condition, while that is false.
	// +optional
	Invalid xpv2.ConditionReason `json:"invalid,omitempty"`

	// InvalidByClass is true if it became invalid when its class changed.
	// +optional
	InvalidByClass bool `json:"invalidByClass,omitempty"`
}

// A Verdict is what a pool says for or against its class's change.
type Verdict string

// The verdicts. The last four prove nothing.
const (
	// VerdictPending has yet to take the change.
	VerdictPending Verdict = "Pending"
	// VerdictHealthy has nothing left to take, and serves.
	VerdictHealthy Verdict = "Healthy"
	// VerdictUnhealthy has failed on it, or has fallen sick since.
	VerdictUnhealthy Verdict = "Unhealthy"

	// VerdictInvalid cannot be composed.
	VerdictInvalid Verdict = "Invalid"
	// VerdictPaused is kept from it by its own pause.
	VerdictPaused Verdict = "Paused"
	// VerdictEmpty has no node.
	VerdictEmpty Verdict = "Empty"
	// VerdictBlocked has trouble of its own, such as a budget.
	VerdictBlocked Verdict = "Blocked"
)

// A Trial is how a pool has fared with its class's changes.
type Trial struct {
	// ClassChange is the last that was asked of it.
	// +optional
	ClassChange string `json:"classChange,omitempty"`

	// Asked is when that was, or when this control plane found the group.
	// +optional
	Asked metav1.Time `json:"asked,omitzero"`

	// Open is true until it has taken that change, or the change is withdrawn.
	// +optional
	Open bool `json:"open,omitempty"`

	// Verdict is Pending, Healthy, Unhealthy, Invalid, Paused, Empty or Blocked.
	// +optional
	Verdict Verdict `json:"verdict,omitempty"`

	// Since is when it took the change, recovered or dropped out. A stage's soak counts from then.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// Serving is since when it has had healthy nodes of its present release, without a break.
	// +optional
	Serving metav1.Time `json:"serving,omitzero"`

	// Unseen is true while the cluster cannot be reached.
	// +optional
	Unseen bool `json:"unseen,omitempty"`
}
