package awssim

import (
	"cmp"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// leastHardDisk is the size in GiB from which st1 and sc1 start.
const leastHardDisk = 125

// checkLaunch is the dry run of a launch, which EKS makes before it takes a template version.
func (s *Sim) checkLaunch(g *group, t target) error {
	data := value(t.source).data
	types := g.instanceTypes(&data)
	for _, name := range types {
		if err := s.checkType(name, &data); err != nil {
			return err
		}
	}
	// Only a creation fails on a zone. Auto Scaling later launches where it can.
	for _, zone := range s.zonesOf(g) {
		if g.asg == nil && !slices.ContainsFunc(types, func(name string) bool { return s.offers(name, zone) }) {
			return badRequest(invalidRequest, "Your requested instance type (%s) is not supported in your requested Availability Zone (%s).", types[0], zone)
		}
	}
	if id := value(value(data.CapacityReservationSpecification).CapacityReservationTarget).CapacityReservationId; id != nil {
		if r, ok := s.reservations[*id]; !ok || r.expiredAt(s.now) || !slices.Contains(types, r.InstanceType) || !slices.Contains(s.zonesOf(g), r.Zone) {
			return badRequest(invalidRequest, "The capacity reservation %s does not exist, has ended, or is for another type or zone.", *id)
		}
	}
	// EKS tags every instance with kubernetes.io/cluster/NAME.
	if tags := value(data.MetadataOptions).InstanceMetadataTags; tags == "enabled" || (tags == "" && s.opts.TagsInMetadata) {
		return badRequest(invalidRequest, "'kubernetes.io/cluster/%s' is not a valid tag key while tags are in instance metadata.", g.cluster.Name)
	}
	return s.checkVolumes(data.BlockDeviceMappings, s.imageOf(g, t))
}

func (s *Sim) checkType(name string, data *ec2types.ResponseLaunchTemplateData) error {
	info := typeInfo(name)
	if info == nil {
		return invalid("The following supplied instance types do not exist: [%s]", name)
	}
	for _, nic := range data.NetworkInterfaces {
		kind, card := value(nic.InterfaceType), value(nic.NetworkCardIndex)
		switch {
		case (kind == "efa" || kind == "efa-only") && !takesAdapter(name, card):
			return badRequest(invalidRequest, "Network card %d of %s does not support an interface of type %s.", card, name, kind)
		case kind == "efa-only" && card == 0 && value(nic.DeviceIndex) == 0:
			return badRequest(invalidRequest, "The primary network interface cannot be of type efa-only.")
		case value(nic.AssociatePublicIpAddress) && len(data.NetworkInterfaces) > 1:
			return badRequest(invalidRequest, "The associatePublicIPAddress parameter cannot be specified when launching with multiple network interfaces.")
		}
	}
	if cpu := data.CpuOptions; cpu != nil && cpu.CoreCount != nil &&
		(!slices.Contains(info.VCpuInfo.ValidCores, *cpu.CoreCount) || !slices.Contains(info.VCpuInfo.ValidThreadsPerCore, value(cpu.ThreadsPerCore))) {
		return badRequest(invalidRequest, "The CPU options are not valid for %s.", name)
	}
	if group := value(data.Placement).GroupName; group != nil &&
		!slices.Contains(info.PlacementGroupInfo.SupportedStrategies, ec2types.PlacementGroupStrategy(s.placements[*group])) {
		return badRequest(invalidRequest, "The placement group '%s' is unknown, or does not support %s.", *group, name)
	}
	return nil
}

func (s *Sim) checkVolumes(volumes []ec2types.LaunchTemplateBlockDeviceMapping, image Image) error {
	for _, volume := range volumes {
		disk := value(volume.Ebs)
		snapshot := cmp.Or(value(disk.SnapshotId), image.snapshotOf(value(volume.DeviceName)))
		least, exists := s.snapshots[snapshot]
		switch size := valueOr(disk.VolumeSize, least); {
		case snapshot != "" && !exists:
			return badRequest(invalidRequest, "The snapshot '%s' does not exist.", snapshot)
		case size < least:
			return badRequest(invalidRequest, "Volume of size %dGB is smaller than snapshot '%s', expect size >= %dGB", size, snapshot, least)
		case size < leastHardDisk && (disk.VolumeType == ec2types.VolumeTypeSt1 || disk.VolumeType == ec2types.VolumeTypeSc1):
			return badRequest(invalidRequest, "Volume of %dGiB is too small; minimum is %dGiB.", size, leastHardDisk)
		}
	}
	return nil
}

// imageOf returns the AMI that a group's nodes boot from.
func (s *Sim) imageOf(g *group, t target) Image {
	if g.custom() {
		return s.images[t.release]
	}
	return s.images[s.publishedImage(releaseLine{g.os(), t.version}, string(g.spec.AmiType), g.architecture(), t.release)]
}
