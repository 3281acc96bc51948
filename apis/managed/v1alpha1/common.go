package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// Labels on everything that a pool is composed of.
const (
	// LabelPool holds the name of the pool.
	LabelPool = "nodepool.crossplane.io/pool"
	// LabelClass holds the name of its class.
	LabelClass = "nodepool.crossplane.io/class"
)

// AnnotationDeletion is set on a LaunchTemplate, to end a deletion of its pool that waits for a drain.
const AnnotationDeletion = "nodepool.crossplane.io/deletion"

// The values of AnnotationDeletion.
const (
	// DeletionForce deletes the nodes with their pods.
	DeletionForce = "Force"
	// DeletionCancel uncordons the nodes, and leaves the pool in AWS.
	DeletionCancel = "Cancel"
)

// ResourceSpec is what the spec of every managed resource has.
type ResourceSpec struct {
	// Pool is the pool, in this namespace, that the resource belongs to.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="pool is immutable"
	Pool Pool `json:"pool"`

	// ProviderConfigRef names the ClusterProviderConfig to reach AWS with.
	ProviderConfigRef api.ProviderConfigRef `json:"providerConfigRef"`

	// ManagementPolicies are the actions that the provider may take.
	// +kubebuilder:default={"*"}
	// +optional
	ManagementPolicies xpv2.ManagementPolicies `json:"managementPolicies,omitempty"`
}

// Pool places a pool in AWS. With the namespace, it gives every name and
// ownership tag.
type Pool struct {
	// Name is the pool's name.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Account is the cluster's AWS account.
	// +kubebuilder:validation:MaxLength=12
	Account string `json:"account"`

	// Region is the cluster's region.
	// +kubebuilder:validation:MaxLength=32
	Region string `json:"region"`

	// ClusterName is the cluster's name.
	// +kubebuilder:validation:MaxLength=100
	ClusterName string `json:"clusterName"`

	// Storage is where the pool's payloads are.
	Storage api.Storage `json:"storage"`
}

// ResourceStatus is what the status of every managed resource has.
type ResourceStatus struct {
	xpv2.ConditionedStatus `json:",inline"`

	// ObservedGeneration is the generation of the spec that atProvider was last
	// compared with.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// Current reports whether a resource's status describes its present spec.
func Current(r Resource) bool {
	_, status := r.Common()
	return status.ObservedGeneration > 0 && status.ObservedGeneration == r.GetGeneration()
}

// Payload says which bytes a revision has in S3.
type Payload struct {
	// SHA256 is their checksum, in hex. A template version of rotating content
	// has none.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	// +optional
	SHA256 string `json:"sha256,omitempty"`

	// Rotating is true if new bytes may overwrite them.
	// +optional
	Rotating bool `json:"rotating,omitempty"`
}
