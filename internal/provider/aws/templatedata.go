package aws

import (
	"encoding/base64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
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
	if m.EFAInterfaces == 0 {
		data.SecurityGroupIds = m.SecurityGroupIDs
	}
	for card := range m.EFAInterfaces {
		data.NetworkInterfaces = append(data.NetworkInterfaces, types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{
			InterfaceType: new("efa"), NetworkCardIndex: &card, DeviceIndex: new(min(card, 1)),
			Groups: m.SecurityGroupIDs, DeleteOnTermination: new(true),
		})
	}

	if m.PlacementGroup != "" {
		data.Placement = &types.LaunchTemplatePlacementRequest{GroupName: &m.PlacementGroup}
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
			Encrypted: &d.Encrypted, KmsKeyId: optional(d.KMSKeyID), DeleteOnTermination: new(true),
		},
	}
}

func metadataOptions(m mr.Metadata) *types.LaunchTemplateInstanceMetadataOptionsRequest {
	options := &types.LaunchTemplateInstanceMetadataOptionsRequest{
		HttpEndpoint:            types.LaunchTemplateInstanceMetadataEndpointStateEnabled,
		HttpTokens:              types.LaunchTemplateHttpTokensStateRequired,
		HttpPutResponseHopLimit: optional(m.HopLimit),
	}
	if m.AllowV1 {
		options.HttpTokens = types.LaunchTemplateHttpTokensStateOptional
	}
	if m.IPv6 {
		options.HttpProtocolIpv6 = types.LaunchTemplateInstanceMetadataProtocolIpv6Enabled
	}
	return options
}

func reservation(r api.CapacityReservation) *types.LaunchTemplateCapacityReservationSpecificationRequest {
	switch {
	case r.Preference != "":
		return &types.LaunchTemplateCapacityReservationSpecificationRequest{
			CapacityReservationPreference: types.CapacityReservationPreference(strings.ToLower(r.Preference)),
		}
	case r.ID != "" || r.ResourceGroupARN != "":
		return &types.LaunchTemplateCapacityReservationSpecificationRequest{CapacityReservationTarget: &types.CapacityReservationTarget{
			CapacityReservationId: optional(r.ID), CapacityReservationResourceGroupArn: optional(r.ResourceGroupARN),
		}}
	default:
		return nil
	}
}
