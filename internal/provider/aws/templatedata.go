package aws

import (
	"encoding/base64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/machine"
)

// optional returns nil for a zero value, which leaves the choice to AWS.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func templateData(v NewVersion) *types.RequestLaunchTemplateData {
	m := v.Machine
	data := &types.RequestLaunchTemplateData{
		ImageId:                          optional(m.ImageID),
		KeyName:                          optional(m.KeyName),
		UserData:                         optional(base64.StdEncoding.EncodeToString(v.UserData)),
		MetadataOptions:                  metadataOptions(m.Metadata),
		CapacityReservationSpecification: reservation(m.CapacityReservation),
	}
	for _, d := range m.Disks {
		data.BlockDeviceMappings = append(data.BlockDeviceMappings, blockDevice(d))
	}
	for _, kind := range []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface} {
		data.TagSpecifications = append(data.TagSpecifications, types.LaunchTemplateTagSpecificationRequest{ResourceType: kind, Tags: toEC2Tags(v.InstanceTags)})
	}

	// EKS takes security groups on the instance or on its interfaces, never on both.
	interfaces := machine.Interfaces(m, v.EFACards)
	if len(interfaces) == 0 {
		data.SecurityGroupIds = m.SecurityGroupIDs
	}
	for _, nic := range interfaces {
		data.NetworkInterfaces = append(data.NetworkInterfaces, types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{
			InterfaceType: &nic.Type, NetworkCardIndex: &nic.Card, DeviceIndex: &nic.Device,
			Groups: m.SecurityGroupIDs, DeleteOnTermination: new(true),
		})
	}
	if len(interfaces) == 1 { // With more, EC2 gives no public address, and takes no word on it.
		data.NetworkInterfaces[0].AssociatePublicIpAddress = m.PublicAddress
	}

	if m.PlacementGroup != "" || m.Dedicated {
		data.Placement = &types.LaunchTemplatePlacementRequest{GroupName: optional(m.PlacementGroup)}
	}
	if m.Dedicated {
		data.Placement.Tenancy = types.TenancyDedicated
	}
	if m.CPU.Cores != 0 {
		data.CpuOptions = &types.LaunchTemplateCpuOptionsRequest{CoreCount: &m.CPU.Cores, ThreadsPerCore: &m.CPU.ThreadsPerCore}
	}
	if m.CPU.Credits != "" {
		data.CreditSpecification = &types.CreditSpecificationRequest{CpuCredits: new(strings.ToLower(m.CPU.Credits))}
	}
	if m.DetailedMonitoring {
		data.Monitoring = &types.LaunchTemplatesMonitoringRequest{Enabled: new(true)}
	}
	if m.CapacityBlockType != "" {
		data.InstanceType = types.InstanceType(m.CapacityBlockType)
		data.InstanceMarketOptions = &types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: types.MarketTypeCapacityBlock}
	}
	return data
}

func blockDevice(d mr.Disk) types.LaunchTemplateBlockDeviceMappingRequest {
	return types.LaunchTemplateBlockDeviceMappingRequest{
		DeviceName: &d.DeviceName,
		Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{
			VolumeType: types.VolumeType(d.Type), VolumeSize: optional(d.SizeGiB),
			Iops: optional(d.IOPS), Throughput: optional(d.Throughput),
			Encrypted: &d.Encrypted, KmsKeyId: optional(d.KMSKeyID), DeleteOnTermination: new(true), SnapshotId: optional(d.SnapshotID),
		},
	}
}

func metadataOptions(m mr.Metadata) *types.LaunchTemplateInstanceMetadataOptionsRequest {
	options := &types.LaunchTemplateInstanceMetadataOptionsRequest{
		HttpEndpoint:            types.LaunchTemplateInstanceMetadataEndpointStateEnabled,
		HttpTokens:              types.LaunchTemplateHttpTokensStateRequired,
		HttpPutResponseHopLimit: optional(m.HopLimit),
		// An account may turn this on by default, and EC2 then launches nothing with a slash in a tag's key.
		InstanceMetadataTags: types.LaunchTemplateInstanceMetadataTagsStateDisabled,
	}
	if m.AllowV1 {
		options.HttpTokens = types.LaunchTemplateHttpTokensStateOptional
	}
	if m.IPv6 {
		options.HttpProtocolIpv6 = types.LaunchTemplateInstanceMetadataProtocolIpv6Enabled
	}
	return options
}

var preferences = map[string]types.CapacityReservationPreference{
	"None": types.CapacityReservationPreferenceNone, api.ReservationsOnly: types.CapacityReservationPreferenceCapacityReservationsOnly,
}

func reservation(r api.CapacityReservation) *types.LaunchTemplateCapacityReservationSpecificationRequest {
	if r == (api.CapacityReservation{}) {
		return nil
	}
	spec := &types.LaunchTemplateCapacityReservationSpecificationRequest{CapacityReservationPreference: preferences[r.Preference]}
	if r.ID != "" || r.ResourceGroupARN != "" {
		spec.CapacityReservationTarget = &types.CapacityReservationTarget{CapacityReservationId: optional(r.ID), CapacityReservationResourceGroupArn: optional(r.ResourceGroupARN)}
	}
	return spec
}
