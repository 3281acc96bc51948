package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A NodePool is an EKS managed node group, with its launch template and its
// user data.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,shortName=npool
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=".status.conditions[?(@.type=='Progressing')].reason"
// +kubebuilder:printcolumn:name="DEGRADED",type=string,JSONPath=".status.conditions[?(@.type=='Degraded')].status"
// +kubebuilder:printcolumn:name="NODES",type=integer,JSONPath=".status.nodes.total"
// +kubebuilder:printcolumn:name="UPDATED",type=integer,JSONPath=".status.nodes.updated"
// +kubebuilder:printcolumn:name="PENDING",type=string,JSONPath=".status.pendingChange.id"
// +kubebuilder:printcolumn:name="CLASS",type=string,JSONPath=".spec.className"
// +kubebuilder:printcolumn:name="TYPES",type=string,JSONPath=".spec.instanceTypes"
// +kubebuilder:printcolumn:name="MIN",type=integer,JSONPath=".spec.size.min"
// +kubebuilder:printcolumn:name="MAX",type=integer,JSONPath=".spec.size.max"
// +kubebuilder:printcolumn:name="VERSION",type=string,JSONPath=".status.kubernetesVersion"
// +kubebuilder:printcolumn:name="RELEASE",type=string,JSONPath=".status.release",priority=1
// +kubebuilder:printcolumn:name="REVISION",type=string,JSONPath=".status.currentRevision",priority=1
// +kubebuilder:printcolumn:name="NODEGROUP",type=string,JSONPath=".status.nodeGroup.name",priority=1
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodePoolSpec `json:"spec"`
	// +optional
	Status NodePoolStatus `json:"status,omitzero"`
}

// NodePoolList is a list of NodePools.
// +kubebuilder:object:root=true
type NodePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodePool `json:"items"`
}

// DefaultName is the name of the class, and of the provider config, that
// applies where none is given.
const DefaultName = "default"

// NodePoolSpec says what nodes a team wants.
type NodePoolSpec struct {
	// ClassName is the NodePoolClass that gives the cluster, network and policy.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="className is immutable: create a new pool in the other class"
	// +optional
	ClassName string `json:"className,omitempty"`

	// InstanceTypes are the EC2 types to launch, all of one architecture.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z][a-z0-9-]*\.[a-z0-9-]+$`
	// +listType=atomic
	InstanceTypes []string `json:"instanceTypes"`

	// Size bounds the number of nodes.
	Size Size `json:"size"`

	Settings `json:",inline"`

	// Node says how to prepare each node, in the same terms for every family.
	// +optional
	Node Node `json:"node,omitzero"`

	// UserData is the team's own user data, and where the payload is kept.
	// +optional
	UserData UserData `json:"userData,omitzero"`
}

// Size bounds a pool. Between the bounds, the autoscaler decides.
// +kubebuilder:validation:XValidation:rule="!has(self.min) || self.min <= self.max",message="min must not exceed max"
type Size struct {
	// Min is the least number of nodes. The default is 1, or 0 if initial is 0.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Min *int32 `json:"min,omitempty"`

	// Max is the greatest number of nodes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	Max int32 `json:"max"`

	// Initial is the number of nodes at creation, within min and max. The default is min.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Initial *int32 `json:"initial,omitempty"`
}

// Settings are the fields of a pool for which a class may give defaults.
type Settings struct {
	// CapacityType is how instances are bought. The default is OnDemand.
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`

	// NodeRole names one of the class's optionalNodeRoles. The default is its nodeRoleArn.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	NodeRole string `json:"nodeRole,omitempty"`

	// Subnets names one of the class's optionalSubnets. The default is its subnetIds.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Subnets string `json:"subnets,omitempty"`

	// Zones narrows the pool's subnets to those in these availability zones.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	// +optional
	Zones []string `json:"zones,omitzero"`

	// KubernetesVersion is the nodes' version, such as "1.33", in quotes.
	// Cluster follows the control plane. Unset keeps what runs.
	// +kubebuilder:validation:Pattern=`^(Cluster|1\.[0-9]{2,3})$`
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Image is what the nodes boot. The default is EKS's AL2023.
	// +optional
	Image Image `json:"image,omitzero"`

	// Labels are put on each Node when it registers.
	// +kubebuilder:validation:MaxProperties=50
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are put on each Node when it registers.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Taints []Taint `json:"taints,omitzero"`

	// Tags are put on the node group, Auto Scaling group, launch template,
	// instances, volumes and network interfaces. Those that start with
	// k8s.io/cluster-autoscaler/ are not put on what is launched.
	// +kubebuilder:validation:MaxProperties=40
	// +optional
	Tags map[string]string `json:"tags,omitempty"`

	// MaxPods is the most pods on one node. The default is the image's.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxPods int32 `json:"maxPods,omitempty"`

	// Volumes are the EBS volumes of each node.
	// +optional
	Volumes Volumes `json:"volumes,omitzero"`

	// SecurityGroups names some of the class's optionalSecurityGroups.
	// +kubebuilder:validation:MaxItems=15
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	// +optional
	SecurityGroups []string `json:"securityGroups,omitzero"`

	// MetadataOptions opens the instance metadata service beyond the default.
	// +optional
	MetadataOptions MetadataOptions `json:"metadataOptions,omitzero"`

	// Repair lets EKS replace unhealthy nodes.
	// +optional
	Repair Repair `json:"repair,omitzero"`

	// InstanceStore puts local NVMe disks to use: RAID0 joins them under
	// kubelet and containerd, Mount mounts each on its own.
	// +optional
	InstanceStore InstanceStore `json:"instanceStore,omitempty"`

	// CapacityReservation says which reserved capacity to launch into.
	// +optional
	CapacityReservation CapacityReservation `json:"capacityReservation,omitzero"`

	// PlacementGroup is the name of an existing EC2 placement group.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	PlacementGroup string `json:"placementGroup,omitempty"`

	// EFA attaches Elastic Fabric Adapters. The pool must be in one zone.
	// +optional
	EFA *EFA `json:"efa,omitempty"`

	// PublicAddress gives each node a public IPv4 address, or none. The default is the subnet's.
	// +optional
	PublicAddress *bool `json:"publicAddress,omitempty"`

	// CPU sets the processors of each node.
	// +optional
	CPU CPU `json:"cpu,omitzero"`

	// Tenancy is Default, or Dedicated for hardware that no other account uses.
	// +kubebuilder:validation:Enum=Default;Dedicated
	// +optional
	Tenancy string `json:"tenancy,omitempty"`

	// SSHKeyName is the name of an existing EC2 key pair.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	SSHKeyName string `json:"sshKeyName,omitempty"`

	// DetailedMonitoring sends EC2 metrics every minute instead of every five.
	// +optional
	DetailedMonitoring *bool `json:"detailedMonitoring,omitempty"`

	// RevisionHistoryLimit is how many revisions are kept beside those in use.
	// The default is 2.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=20
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`

	// Rollout says when and how nodes are replaced.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`

	// DeletionPolicy says what deleting the pool does in AWS. The default is
	// Delete; Orphan leaves a working node group behind.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// DeletionPolicy says what deleting a pool does in AWS.
// +kubebuilder:validation:Enum=Delete;Orphan
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
)

// A Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	// Key is the taint's key.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Key string `json:"key"`

	// Value is the taint's value.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`

	// Effect is what happens to pods that do not tolerate the taint.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect string `json:"effect"`
}
