package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodePoolClassStatus holds what the provider read from AWS, once for all pools, and how those fare.
type NodePoolClassStatus struct {
	xpv2.ConditionedStatus `json:",inline"`

	// ObservedGeneration is the generation of the spec that this describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Cluster is what a node needs to join.
	// +optional
	Cluster *ClusterFacts `json:"cluster,omitempty"`

	// Subnets gives the zone of each subnet.
	// +listType=atomic
	// +optional
	Subnets []SubnetFacts `json:"subnets,omitempty"`

	// Images gives what Latest stands for: the release of EKS's images, by AMI type,
	// and the AMI of the class's own, by name.
	// +listType=atomic
	// +optional
	Images []ImageFacts `json:"images,omitempty"`

	// Required has an entry for each of releases.required.
	// +listType=atomic
	// +optional
	Required []RequirementFacts `json:"required,omitempty"`

	// Pools counts the class's pools. It may trail them by a minute or two.
	// +optional
	Pools *PoolCounts `json:"pools,omitempty"`

	// Rollout says how far a change from the class has got.
	// +optional
	Rollout FleetStatus `json:"rollout,omitzero"`

	// LeftBehind lists, by name, the first 50 node groups that a pool of this class
	// made and that no NodeGroup on this control plane manages. A group that
	// does not name its class is listed by every class of the cluster.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	LeftBehind []LeftBehindGroup `json:"leftBehind,omitempty"`
}

// MaxLeftBehind bounds a class's list of groups, since every pool is handed its class.
const MaxLeftBehind = 50

// A LeftBehindGroup is a node group in EKS that has outlived its NodeGroup resource.
type LeftBehindGroup struct {
	// Name is the group's name in EKS.
	Name string `json:"name"`

	// Namespace is that of the pool that made it.
	Namespace string `json:"namespace"`

	// Pool is the name of the pool that made it.
	Pool string `json:"pool"`
}

// ClusterFacts are what a node needs to join a cluster.
type ClusterFacts struct {
	// Version is the control plane's Kubernetes version.
	Version string `json:"version"`

	// Endpoint is the API server's URL.
	Endpoint string `json:"endpoint"`

	// CertificateAuthority is the API server's CA, as base64 of PEM.
	CertificateAuthority string `json:"certificateAuthority"`

	// ServiceCIDR is the range of service addresses, IPv4 or IPv6.
	ServiceCIDR string `json:"serviceCIDR"`

	// VPCCIDRs are the ranges of the cluster's VPC.
	// +listType=atomic
	// +optional
	VPCCIDRs []string `json:"vpcCIDRs,omitempty"`

	// SecurityGroupID is the cluster security group.
	// +optional
	SecurityGroupID string `json:"securityGroupId,omitempty"`

	// PrivateEndpoint is true if the API server has an address inside the VPC.
	// +optional
	PrivateEndpoint *bool `json:"privateEndpoint,omitempty"`

	// Created tells the cluster from an earlier one of its name.
	// +optional
	Created *metav1.Time `json:"created,omitempty"`
}

// SubnetFacts place a subnet.
type SubnetFacts struct {
	// ID is the subnet's ID.
	ID string `json:"id"`

	// Zone is its availability zone.
	Zone string `json:"zone"`
}

// ImageFacts are the current state of one image.
type ImageFacts struct {
	// Name is an EKS AMI type, or the name of one of the class's images.
	Name string `json:"name"`

	// KubernetesVersion is set where this is not the image for the control
	// plane's version, but for an older one.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Release is the newest release of one of EKS's images that the class's releases allow.
	// +optional
	Release string `json:"release,omitempty"`

	// ID is the AMI of one of the class's images. It is unset while the image's
	// ssmParameter has never been read.
	// +optional
	ID string `json:"id,omitempty"`

	// Newest is the release or the AMI that AWS has, if the class's releases hold it back.
	// +optional
	Newest string `json:"newest,omitempty"`

	// Previous is what Latest stood for before, and does again if its successor is blocked.
	// +optional
	Previous string `json:"previous,omitempty"`

	// Proven is true if the release or the AMI has run healthy in the class that is followed.
	// +optional
	Proven bool `json:"proven,omitempty"`

	// SSMParameter is where that AMI was read from, as the spec names it.
	// +optional
	SSMParameter string `json:"ssmParameter,omitempty"`

	// Architecture is that AMI's: x86_64 or arm64.
	// +optional
	Architecture string `json:"architecture,omitempty"`

	// RootDeviceName is where that AMI expects its root volume.
	// +optional
	RootDeviceName string `json:"rootDeviceName,omitempty"`
}
