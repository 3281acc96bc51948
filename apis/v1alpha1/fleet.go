package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DefaultMaxConcurrent is how many pools of a class roll at once, unless it says otherwise.
const DefaultMaxConcurrent = 3

// ClassRollout paces changes across pools.
type ClassRollout struct {
	// MaxConcurrent is how many pools may roll at once. The default is 3.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// MaintenanceWindows apply to pools that have none of their own. With none
	// at all, a change starts at once.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	MaintenanceWindows []MaintenanceWindow `json:"maintenanceWindows,omitempty"`

	// Paused pauses every pool of the class. No pool's override passes it.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Stages are the order in which a change from the class, or a release, reaches
	// pools. A pool is in the first that it matches, and goes last if it matches none.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Stages []Stage `json:"stages,omitempty"`
}

// A Stage is a set of pools that take a change before later ones do.
type Stage struct {
	// Name is what the status calls it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Name string `json:"name"`

	// Selector matches the labels of a NodePool, or of its claim.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Namespaces are patterns, such as *-dev. With a selector, a pool has to match both.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`

	// Soak is how long its pools have to stay healthy with a change, such as 24h.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}[hms])+$`
	// +optional
	Soak string `json:"soak,omitempty"`
}

// Releases says which releases of EKS's images, and which AMIs of the class's own, pools run.
type Releases struct {
	// Follow makes Latest what has proved itself in another class.
	// +optional
	Follow *Follow `json:"follow,omitempty"`

	// Blocked are releases or AMIs. No pool moves to one, and pools on one move off,
	// even if they pin it. A date such as "20261224" blocks it for every Kubernetes version.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=64
	// +listType=atomic
	// +optional
	Blocked []string `json:"blocked,omitempty"`

	// Required are the oldest releases that pools may run.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Required []Requirement `json:"required,omitempty"`
}

// Follow names the class in which a release has to prove itself.
type Follow struct {
	// ClassName is a class on the same control plane.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	ClassName string `json:"className"`

	// Soak is how long a release has to run healthy there, such as 72h.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}[hms])+$`
	// +optional
	Soak string `json:"soak,omitempty"`
}

// A Requirement moves the pools that run an older release, in their windows.
// +kubebuilder:validation:XValidation:rule="has(self.family) == has(self.release) && has(self.image) == has(self.id) && has(self.family) != has(self.image)",message="set family and release, or image and id"
type Requirement struct {
	// Family is one of EKS's.
	// +optional
	Family Family `json:"family,omitempty"`

	// Release is the oldest of that family that may run: a date such as "20261224",
	// or for Bottlerocket a version.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[0-9][0-9a-f.-]*$`
	// +optional
	Release string `json:"release,omitempty"`

	// Image names one of the class's images.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Image string `json:"image,omitempty"`

	// ID is the oldest AMI of that image that may run, by its creation date.
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-f]+$`
	// +optional
	ID string `json:"id,omitempty"`

	// By is when older pools move in spite of their own pin, pause and windows. They
	// still keep to stages, the class's pause and disruption budgets.
	// +optional
	By *metav1.Time `json:"by,omitempty"`
}

// RequirementFacts are what the provider has found of one of releases.required.
type RequirementFacts struct {
	// Due is true once its date has passed.
	// +optional
	Due bool `json:"due,omitempty"`

	// ID is its id, if it has one.
	// +optional
	ID string `json:"id,omitempty"`

	// Unread is true if that AMI could not be read. Pools of its image then hold.
	// +optional
	Unread bool `json:"unread,omitempty"`

	// Older are the AMIs in use that were created before its id, or no longer exist.
	// +listType=atomic
	// +optional
	Older []string `json:"older,omitempty"`
}

// PoolCounts counts a class's pools. Each is in one of settled, waiting, changing,
// failed and invalid. One that has never been valid is not counted.
type PoolCounts struct {
	// Total is the number of pools.
	Total int32 `json:"total"`

	// Settled are what their specs ask for.
	Settled int32 `json:"settled"`

	// Waiting have a change that is held back.
	Waiting int32 `json:"waiting"`

	// Changing have work under way.
	Changing int32 `json:"changing"`

	// Failed need a person.
	Failed int32 `json:"failed"`

	// Invalid have a spec that cannot be carried out.
	Invalid int32 `json:"invalid"`

	// Behind run a blocked release, or one older than is required, whatever else they do.
	Behind int32 `json:"behind"`
}

// MaxNamedPools bounds each list of pools in a class's status, since every pool is handed its class.
const MaxNamedPools = 10

// FleetStatus says how far a change from the class has got.
type FleetStatus struct {
	// Basis identifies the spec and the facts of the class that this is about.
	// +optional
	Basis string `json:"basis,omitempty"`

	// Passed is how many stages the change has passed. The next one's pools may start.
	// +optional
	Passed int32 `json:"passed,omitempty"`

	// Stage is the one in progress. It is unset for the pools that match none.
	// +optional
	Stage string `json:"stage,omitempty"`

	// WaitingFor says what keeps the change from going on, or from ending.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`

	// Until is when the stage's soak ends, if it has begun.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// Skipped are the first pools that cannot take part in their stage.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Skipped []NamedPool `json:"skipped,omitempty"`

	// Behind are the first pools that count as behind.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Behind []NamedPool `json:"behind,omitempty"`

	// Broken are the first pools that the class's change has failed on, or made invalid.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Broken []NamedPool `json:"broken,omitempty"`
}

// A NamedPool is a pool in a list of a class's status.
type NamedPool struct {
	// Pool is NAMESPACE/NAME.
	Pool string `json:"pool"`

	// Reason is why it is in the list.
	Reason string `json:"reason"`
}
