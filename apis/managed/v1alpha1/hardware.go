package v1alpha1

// Hardware is the node group that a revision is meant for.
type Hardware struct {
	GroupShape `json:",inline"`

	// Zones are those of its subnets.
	// +listType=atomic
	// +optional
	Zones []string `json:"zones,omitempty"`

	// DiskFields has, for each of the revision's disks, the field of the pool that describes it.
	// +listType=atomic
	// +optional
	DiskFields []string `json:"diskFields,omitempty"`

	// OlderVersion is the Kubernetes version that is asked for, if the control plane's is newer.
	// +optional
	OlderVersion string `json:"olderVersion,omitempty"`
}

// A MachineCheck says whether EC2 can launch a revision on some hardware.
type MachineCheck struct {
	// Of identifies the two.
	// +optional
	Of string `json:"of,omitempty"`

	// Faults are why it cannot.
	// +listType=atomic
	// +optional
	Faults []FieldFault `json:"faults,omitempty"`
}

// A FieldFault is something wrong with a field of a pool.
type FieldFault struct {
	// Field is a path from the pool's spec.
	Field string `json:"field"`

	// Message says what is wrong, and how to fix it.
	Message string `json:"message"`
}
