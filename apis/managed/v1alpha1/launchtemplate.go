package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A LaunchTemplate is a pool's EC2 launch template, with one version for each
// revision that is in use or kept as history.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,nodepoolparts}
// +kubebuilder:printcolumn:name="SYNCED",type=string,JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type=string,JSONPath=".metadata.annotations.crossplane\\.io/external-name"
// +kubebuilder:printcolumn:name="REVISION",type=string,JSONPath=".spec.forProvider.desired.revision"
// +kubebuilder:printcolumn:name="BLOCKED-BY",type=string,JSONPath=".status.conditions[?(@.reason=='DeletionBlocked')].message",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type LaunchTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LaunchTemplateSpec `json:"spec"`
	// +optional
	Status LaunchTemplateStatus `json:"status,omitzero"`
}

// LaunchTemplateList is a list of LaunchTemplates.
// +kubebuilder:object:root=true
type LaunchTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LaunchTemplate `json:"items"`
}

// LaunchTemplateSpec is the desired state of a LaunchTemplate.
type LaunchTemplateSpec struct {
	ResourceSpec `json:",inline"`

	// ForProvider describes the template.
	ForProvider LaunchTemplateParameters `json:"forProvider"`
}

// LaunchTemplateParameters describe a template.
type LaunchTemplateParameters struct {
	// Desired is the revision that must have a version. Without it the provider
	// only reports what AWS has, so that the function can keep what runs.
	// +optional
	Desired *Revision `json:"desired,omitempty"`

	// Hardware is what the desired revision is to run on. Nothing is written for either until
	// both have been checked against EC2's facts.
	// +optional
	Hardware *Hardware `json:"hardware,omitempty"`

	// RevisionHistoryLimit is how many versions are kept beside those in use.
	// +kubebuilder:validation:Minimum=0
	RevisionHistoryLimit int32 `json:"revisionHistoryLimit"`

	// Tags go on the template, and through a new version on what it launches.
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// RevisionInfo is what a version's description says of its revision.
type RevisionInfo struct {
	// Revision is the digest of the inputs.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{20}$`
	Revision string `json:"revision"`

	// Payload is set if the user data is a stub that fetches from S3.
	// +optional
	Payload *Payload `json:"payload,omitempty"`

	// Fingerprint is the function's note of the inputs, from which it tells
	// which fields differ between two revisions.
	// +kubebuilder:validation:MaxLength=136
	// +optional
	Fingerprint string `json:"fingerprint,omitempty"`
}

// A Revision is the content of one version. Once the version exists, only the
// digest is compared.
type Revision struct {
	RevisionInfo `json:",inline"`

	Machine `json:",inline"`

	// UserData is the payload or its stub, in base64.
	// +optional
	UserData []byte `json:"userData,omitempty"`
}

// A Machine is what a version holds beside user data, in EC2's own terms.
type Machine struct {
	// ImageID is the AMI, unless EKS picks it.
	// +optional
	ImageID string `json:"imageId,omitempty"`

	// CapacityBlockType is the instance type of a capacity block, which EKS
	// wants here and not on the node group.
	// +optional
	CapacityBlockType string `json:"capacityBlockType,omitempty"`

	// Disks are the block device mappings.
	// +listType=atomic
	// +optional
	Disks []Disk `json:"disks,omitempty"`

	// SecurityGroupIDs are all of the groups. With none, EKS attaches the cluster's.
	// +listType=atomic
	// +optional
	SecurityGroupIDs []string `json:"securityGroupIds,omitempty"`

	// Metadata configures the instance metadata service.
	Metadata Metadata `json:"metadata"`

	// CapacityReservation targets reserved capacity.
	// +optional
	CapacityReservation api.CapacityReservation `json:"capacityReservation,omitzero"`

	// PlacementGroup is the name of a placement group.
	// +optional
	PlacementGroup string `json:"placementGroup,omitempty"`

	// EFAInterfaces is the number of Elastic Fabric Adapters.
	// +optional
	EFAInterfaces int32 `json:"efaInterfaces,omitempty"`

	// EFAOnly makes them efa-only interfaces, beside an ordinary one.
	// +optional
	EFAOnly bool `json:"efaOnly,omitempty"`

	// PublicAddress overrides the subnet's choice.
	// +optional
	PublicAddress *bool `json:"publicAddress,omitempty"`

	// CPU sets the processors.
	// +optional
	CPU api.CPU `json:"cpu,omitzero"`

	// Dedicated is true for hardware that no other account uses.
	// +optional
	Dedicated bool `json:"dedicated,omitempty"`

	// KeyName is the name of a key pair.
	// +optional
	KeyName string `json:"keyName,omitempty"`

	// DetailedMonitoring sends metrics every minute.
	// +optional
	DetailedMonitoring bool `json:"detailedMonitoring,omitempty"`
}

// A Disk is an EBS volume.
type Disk struct {
	// DeviceName is where it is attached.
	DeviceName string `json:"deviceName"`

	// SizeGiB is its size, unless that is the image's.
	// +optional
	SizeGiB int32 `json:"sizeGiB,omitempty"`

	// Type is the EBS volume type.
	Type string `json:"type"`

	// IOPS is provisioned operations a second.
	// +optional
	IOPS int32 `json:"iops,omitempty"`

	// Throughput is in MiB/s.
	// +optional
	Throughput int32 `json:"throughput,omitempty"`

	// Encrypted says whether it is.
	Encrypted bool `json:"encrypted"`

	// KMSKeyID is the key, unless that is the account's default.
	// +optional
	KMSKeyID string `json:"kmsKeyId,omitempty"`

	// SnapshotID is what it is filled from.
	// +optional
	SnapshotID string `json:"snapshotId,omitempty"`
}

// Metadata configures the instance metadata service.
type Metadata struct {
	// HopLimit is how far a token's reply may travel.
	HopLimit int32 `json:"hopLimit"`

	// AllowV1 serves requests without a token too.
	// +optional
	AllowV1 bool `json:"allowV1,omitempty"`

	// IPv6 serves on the IPv6 address too.
	// +optional
	IPv6 bool `json:"ipv6,omitempty"`
}

// LaunchTemplateStatus is the observed state of a LaunchTemplate.
type LaunchTemplateStatus struct {
	ResourceStatus `json:",inline"`

	// AtProvider is what AWS has.
	// +optional
	AtProvider LaunchTemplateObservation `json:"atProvider,omitzero"`

	// Term says since when this control plane manages the pool. It is put on the
	// pool's node groups as a tag, and the newest term wins. Without one the
	// provider writes nothing to AWS for the pool.
	// +optional
	Term string `json:"term,omitempty"`

	// SupersededBy is the newer term of another control plane, once one has been seen.
	// +optional
	SupersededBy string `json:"supersededBy,omitempty"`
}

// LaunchTemplateObservation is what AWS has.
type LaunchTemplateObservation struct {
	// ID is the template's ID, once it exists.
	// +optional
	ID string `json:"id,omitempty"`

	// Versions are those that hold one of the pool's revisions, oldest first.
	// +listType=atomic
	// +optional
	Versions []Version `json:"versions,omitempty"`

	// NodeGroups are all of the pool's groups in EKS. From them a rebuilt control
	// plane learns of a group that the spec no longer describes.
	// +listType=atomic
	// +optional
	NodeGroups []GroupSummary `json:"nodeGroups,omitempty"`

	// Check is the outcome of the last check against EC2's facts.
	// +optional
	Check MachineCheck `json:"check,omitzero"`

	// OrphanedObjects are the revisions whose object nothing needs and no Object stands
	// for, while the template's own policies do not let it delete them.
	// +listType=atomic
	// +optional
	OrphanedObjects []string `json:"orphanedObjects,omitempty"`
}

// InUse reports whether a revision has a version that is more than history.
func (o *LaunchTemplateObservation) InUse(revision string) bool {
	return slices.ContainsFunc(o.Versions, func(v Version) bool { return v.Revision == revision && len(v.Uses) > 0 })
}

// A Use is a reason to keep a version.
// +kubebuilder:validation:Enum=Desired;NodeGroup;RunningUpdate;FailedUpdate;AutoScalingGroup;Instances;LastGood;NotOurs
type Use string

// The reasons to keep a version.
const (
	UseDesired          Use = "Desired"
	UseNodeGroup        Use = "NodeGroup"
	UseRunningUpdate    Use = "RunningUpdate"
	UseFailedUpdate     Use = "FailedUpdate"
	UseAutoScalingGroup Use = "AutoScalingGroup"
	UseInstances        Use = "Instances"
	UseLastGood         Use = "LastGood"
	UseNotOurs          Use = "NotOurs"
)

// A Version is one version of the template.
type Version struct {
	// Number is EC2's version number. It is 0 for a revision that can still be
	// launched although someone deleted its version.
	Number int64 `json:"number"`

	RevisionInfo `json:",inline"`

	// ImageID is its AMI, unless EKS picks it.
	// +optional
	ImageID string `json:"imageId,omitempty"`

	// Created is when EC2 made it.
	// +optional
	Created *metav1.Time `json:"created,omitempty"`

	// AutoscalerTags are those that the first release put on instances, and so in a revision.
	// +optional
	AutoscalerTags map[string]string `json:"autoscalerTags,omitempty"`

	// Uses say why it is kept. A version with none is history.
	// +listType=atomic
	// +optional
	Uses []Use `json:"uses,omitempty"`
}

// A GroupSummary is enough of a node group to take it back.
type GroupSummary struct {
	// Name is its name in EKS.
	Name string `json:"name"`

	GroupShape `json:",inline"`

	// Max is the greatest number of its nodes.
	Max int32 `json:"max"`

	// State is EKS's, such as ACTIVE.
	State string `json:"state"`

	// Unclaimed is true if no NodeGroup stands for it.
	// +optional
	Unclaimed bool `json:"unclaimed,omitempty"`
}
