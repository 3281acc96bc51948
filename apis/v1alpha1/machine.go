package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// CapacityType is how instances are bought.
// +kubebuilder:validation:Enum=OnDemand;Spot;CapacityBlock
type CapacityType string

// The capacity types.
const (
	CapacityOnDemand CapacityType = "OnDemand"
	CapacitySpot     CapacityType = "Spot"
	CapacityBlock    CapacityType = "CapacityBlock"
)

// Family is a kind of node image, and with it a format of user data.
// +kubebuilder:validation:Enum=AL2023;AL2;Bottlerocket;Windows;Ubuntu;Ignition;Custom
type Family string

// The image families.
const (
	FamilyAL2023       Family = "AL2023"
	FamilyAL2          Family = "AL2"
	FamilyBottlerocket Family = "Bottlerocket"
	FamilyWindows      Family = "Windows"
	FamilyUbuntu       Family = "Ubuntu"
	FamilyIgnition     Family = "Ignition"
	FamilyCustom       Family = "Custom"
)

// Variant is an edition of one of EKS's images.
// +kubebuilder:validation:Enum=Standard;NVIDIA;Neuron;FIPS;NVIDIAFIPS;Core2019;Full2019;Core2022;Full2022;Core2025;Full2025
type Variant string

// The variants. Those named Core and Full are editions of Windows Server.
const (
	VariantStandard Variant = "Standard"
	VariantNVIDIA   Variant = "NVIDIA"
	VariantNeuron   Variant = "Neuron"
	VariantFIPS     Variant = "FIPS"
	VariantCore2019 Variant = "Core2019"
	VariantFull2019 Variant = "Full2019"
	VariantCore2022 Variant = "Core2022"
	VariantFull2022 Variant = "Full2022"
	VariantCore2025 Variant = "Core2025"
	VariantFull2025 Variant = "Full2025"

	VariantNVIDIAFIPS Variant = "NVIDIAFIPS"
)

// Values that follow something instead of pinning it.
const (
	// ReleaseLatest follows the newest image.
	ReleaseLatest = "Latest"
	// VersionCluster follows the control plane's Kubernetes version.
	VersionCluster = "Cluster"
)

// Image is one of EKS's images, by family, or one of the class's, by name.
// +kubebuilder:validation:XValidation:rule="!has(self.name) || (!has(self.family) && !has(self.variant))",message="set name, or family and variant, not both: the class says what a named image is"
// +kubebuilder:validation:XValidation:rule="!has(self.family) || self.family in ['AL2023', 'AL2', 'Bottlerocket', 'Windows']",message="EKS has no image of this family: add one to the class's images and set name"
type Image struct {
	// Family picks an image that EKS manages, and joins to the cluster itself.
	// +optional
	Family Family `json:"family,omitempty"`

	// Variant is the family's edition. The default is Standard, or Core2022 for
	// Windows.
	// +optional
	Variant Variant `json:"variant,omitempty"`

	// Name picks one of the class's images. Its user data joins the cluster.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Name string `json:"name,omitempty"`

	// Release pins one of EKS's releases, such as 1.33.5-20261201. Latest follows
	// the newest release, or a named image's SSM parameter. Unset keeps what runs.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(Latest|[0-9][0-9A-Za-z.-]*)$`
	// +optional
	Release string `json:"release,omitempty"`
}

// Volumes are the EBS volumes of a node. All are deleted with it.
type Volumes struct {
	// Root is the volume that the node boots from.
	// +optional
	Root Volume `json:"root,omitzero"`

	// Data is Bottlerocket's volume for images and containers.
	// +optional
	Data Volume `json:"data,omitzero"`

	// Additional volumes are attached, but neither formatted nor mounted.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=deviceName
	// +optional
	Additional []AdditionalVolume `json:"additional,omitzero"`
}

// A Volume is encrypted gp3 unless it says otherwise.
type Volume struct {
	// Size is a whole number of gibibytes, such as 50Gi. The default is the image's.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9.+]{1,32}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$`
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// Type is the EBS volume type.
	// +kubebuilder:validation:Enum=gp3;gp2;io1;io2;st1;sc1
	// +optional
	Type string `json:"type,omitempty"`

	// IOPS is for gp3, io1 and io2. The last two require it.
	// +kubebuilder:validation:Minimum=100
	// +optional
	IOPS int32 `json:"iops,omitempty"`

	// Throughput is in MiB/s, for gp3.
	// +kubebuilder:validation:Minimum=125
	// +optional
	Throughput int32 `json:"throughput,omitempty"`

	// Encrypted is true by default.
	// +optional
	Encrypted *bool `json:"encrypted,omitempty"`

	// KMSKeyID is the key that encrypts the volume. The default is the account's.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	KMSKeyID string `json:"kmsKeyId,omitempty"`

	// SnapshotID fills a data or an additional volume from a snapshot.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^snap-[0-9a-f]+$`
	// +optional
	SnapshotID string `json:"snapshotId,omitempty"`
}

// An AdditionalVolume is a volume beyond those of the image.
// +kubebuilder:validation:XValidation:rule="has(self.size)",message="an additional volume needs a size"
type AdditionalVolume struct {
	// DeviceName is where EC2 attaches the volume, such as /dev/xvdf.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^(/dev/)?(sd|xvd)[a-z]{1,2}$`
	DeviceName string `json:"deviceName"`

	Volume `json:",inline"`
}

// MetadataOptions configure the instance metadata service.
type MetadataOptions struct {
	// HopLimit is 1 by default. At 2, pods can take the node's role.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	HopLimit int32 `json:"hopLimit,omitempty"`

	// Tokens is Required (IMDSv2) by default. Optional also allows IMDSv1.
	// +kubebuilder:validation:Enum=Required;Optional
	// +optional
	Tokens string `json:"tokens,omitempty"`
}

// Repair configures EKS node auto repair.
type Repair struct {
	// Enabled is false by default.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// MaxParallel is how many nodes are repaired at once: a number, or a percentage such as "20%".
	// +kubebuilder:validation:XIntOrString
	// +optional
	MaxParallel *intstr.IntOrString `json:"maxParallel,omitempty"`

	// MaxUnhealthy stops repairs while more nodes than this are unhealthy: a number, or a percentage.
	// +kubebuilder:validation:XIntOrString
	// +optional
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`

	// Overrides change what EKS does about some faults.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Overrides *[]RepairOverride `json:"overrides,omitempty"`
}

// A RepairOverride says what to do about one fault that the node monitoring agent reports.
type RepairOverride struct {
	// Condition is the Node's condition, such as AcceleratedHardwareReady.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Condition string `json:"condition"`

	// Reason is that condition's, such as NvidiaXID13Error.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Reason string `json:"reason"`

	// WaitMinutes is how long the fault must last.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1440
	WaitMinutes int32 `json:"waitMinutes"`

	// Action is what EKS then does.
	// +kubebuilder:validation:Enum=Replace;Reboot;NoAction
	Action string `json:"action"`
}

// CPU sets an instance's processors.
// +kubebuilder:validation:XValidation:rule="has(self.cores) == has(self.threadsPerCore)",message="set cores and threadsPerCore together"
type CPU struct {
	// Cores is the number of cores. The default is the instance type's.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	// +optional
	Cores int32 `json:"cores,omitempty"`

	// ThreadsPerCore is 1 to turn multithreading off.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2
	// +optional
	ThreadsPerCore int32 `json:"threadsPerCore,omitempty"`

	// Credits says whether a burstable type may spend more than it has earned. The default is the account's.
	// +kubebuilder:validation:Enum=Standard;Unlimited
	// +optional
	Credits string `json:"credits,omitempty"`
}

// Values of a pool's fields that are not the default.
const (
	TenancyDedicated = "Dedicated"
	ReservationsOnly = "Only"
)

// InstanceStore says how local NVMe disks are used.
// +kubebuilder:validation:Enum=RAID0;Mount
type InstanceStore string

// The uses of local disks.
const (
	InstanceStoreRAID0 InstanceStore = "RAID0"
	InstanceStoreMount InstanceStore = "Mount"
)

// CapacityReservation targets reserved capacity.
// +kubebuilder:validation:XValidation:rule="[has(self.id), has(self.resourceGroupArn), has(self.preference) && self.preference != 'Only'].filter(x, x).size() <= 1",message="set one of id, resourceGroupArn and preference; only the preference Only goes with another"
type CapacityReservation struct {
	// ID is one reservation or capacity block.
	// +kubebuilder:validation:Pattern=`^cr-[0-9a-f]+$`
	// +optional
	ID string `json:"id,omitempty"`

	// ResourceGroupARN is a group of reservations.
	// +kubebuilder:validation:Pattern=`^arn:`
	// +optional
	ResourceGroupARN string `json:"resourceGroupArn,omitempty"`

	// Preference is Open, to use any open reservation that matches, None, or Only, to
	// launch nothing outside a reservation. The default is Open.
	// +kubebuilder:validation:Enum=Open;None;Only
	// +optional
	Preference string `json:"preference,omitempty"`
}

// EFA attaches Elastic Fabric Adapters.
type EFA struct {
	// Interfaces is how many to attach, one to each network card. The default is 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	// +optional
	Interfaces int32 `json:"interfaces,omitempty"`

	// Only makes them efa-only interfaces, which take no address, beside one ordinary interface.
	// +optional
	Only bool `json:"only,omitempty"`
}
