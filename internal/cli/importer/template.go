package importer

import (
	"cmp"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/api/resource"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/machine"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// carryTemplate fills in what a launch template says, apart from user data and tags.
func (d *draft) carryTemplate() {
	t, spec := &d.group.Template, &d.pool.Spec
	d.carryVolumes()
	d.carryMetadata()
	d.carryNetwork()
	spec.SSHKeyName = value(cmp.Or(t.KeyName, value(d.group.EKS.RemoteAccess).Ec2SshKey))
	spec.PlacementGroup = value(value(t.Placement).GroupName)
	if value(value(t.Monitoring).Enabled) {
		spec.DetailedMonitoring = new(true)
	}
	reservation := value(t.CapacityReservationSpecification)
	target := value(reservation.CapacityReservationTarget)
	spec.CapacityReservation = api.CapacityReservation{ID: value(target.CapacityReservationId), ResourceGroupARN: value(target.CapacityReservationResourceGroupArn)}
	if reservation.CapacityReservationPreference == ec2types.CapacityReservationPreferenceNone {
		spec.CapacityReservation = api.CapacityReservation{Preference: "None"}
	}
	if reservation.CapacityReservationPreference == ec2types.CapacityReservationPreferenceCapacityReservationsOnly {
		spec.CapacityReservation.Preference = api.ReservationsOnly
	}
	if value(t.Placement).Tenancy == ec2types.TenancyDedicated {
		spec.Tenancy = api.TenancyDedicated
	}
	spec.CPU = api.CPU{Cores: value(value(t.CpuOptions).CoreCount), ThreadsPerCore: value(value(t.CpuOptions).ThreadsPerCore)}
	if (spec.CPU.Cores == 0) != (spec.CPU.ThreadsPerCore == 0) {
		d.notef("launchTemplate.cpuOptions", "has only one of coreCount and threadsPerCore, and does not carry over: set both in spec.cpu")
		spec.CPU = api.CPU{}
	}
	if slices.ContainsFunc(spec.InstanceTypes, ami.Burstable) {
		spec.CPU.Credits = map[string]string{"standard": "Standard", "unlimited": "Unlimited"}[value(value(t.CreditSpecification).CpuCredits)]
	}
}

func (d *draft) carryVolumes() {
	g, volumes, traits := d.group, &d.pool.Spec.Volumes, ami.TraitsOf(d.family)
	root := cmp.Or(value(g.Image.RootDeviceName), traits.RootDevice)
	disks := map[string]ec2types.LaunchTemplateEbsBlockDevice{root: {}}
	if traits.DataDevice != "" {
		disks[traits.DataDevice] = ec2types.LaunchTemplateEbsBlockDevice{}
	}
	if size := g.EKS.DiskSize; size != nil {
		disks[cmp.Or(traits.DataDevice, root)] = ec2types.LaunchTemplateEbsBlockDevice{VolumeSize: size}
	}
	for _, m := range slices.Concat(g.Launched.BlockDeviceMappings, g.Template.BlockDeviceMappings) {
		if m.Ebs != nil {
			disks[value(m.DeviceName)] = *m.Ebs
		}
	}

	var open []string
	for _, device := range sortedKeys(disks) {
		ebs := d.withImageDefaults(device, disks[device])
		if ebs.VolumeType == "" || ebs.Encrypted == nil {
			open = append(open, device)
		}
		switch v := volumeOf(ebs); {
		case device == root:
			if volumes.Root = v; v.SnapshotID != "" {
				volumes.Root.SnapshotID = ""
				d.notef("volumes", "snapshot %s of the root volume does not carry over: the image's is taken", v.SnapshotID)
			}
		case device == traits.DataDevice:
			volumes.Data = v
		case v.Size == nil:
			d.notef("volumes", "%s does not carry over, since it has no size: add it to volumes.additional", device)
		default:
			volumes.Additional = append(volumes.Additional, api.AdditionalVolume{DeviceName: device, Volume: v})
		}
	}
	if len(open) > 0 {
		d.notef("volumes", "the type or encryption of %s was left to AWS: the pool's defaults are gp3, and encrypted", strings.Join(open, " and "))
	}
}

// withImageDefaults fills in what an own AMI says of one of its volumes.
func (d *draft) withImageDefaults(device string, ebs ec2types.LaunchTemplateEbsBlockDevice) ec2types.LaunchTemplateEbsBlockDevice {
	for _, m := range d.group.Image.BlockDeviceMappings {
		if value(m.DeviceName) != device || m.Ebs == nil {
			continue
		}
		if ebs.VolumeType == "" {
			ebs.VolumeType, ebs.Iops, ebs.Throughput = m.Ebs.VolumeType, cmp.Or(ebs.Iops, m.Ebs.Iops), cmp.Or(ebs.Throughput, m.Ebs.Throughput)
		}
		if device != value(d.group.Image.RootDeviceName) && device != ami.TraitsOf(d.family).DataDevice {
			ebs.VolumeSize = cmp.Or(ebs.VolumeSize, m.Ebs.VolumeSize)
		}
	}
	return ebs
}

func volumeOf(ebs ec2types.LaunchTemplateEbsBlockDevice) api.Volume {
	v := api.Volume{Throughput: value(ebs.Throughput), KMSKeyID: value(ebs.KmsKeyId), SnapshotID: value(ebs.SnapshotId)}
	if ebs.VolumeSize != nil {
		v.Size = resource.NewQuantity(int64(*ebs.VolumeSize)<<30, resource.BinarySI)
	}
	if ebs.VolumeType != resolved.DefaultVolumeType {
		v.Type = string(ebs.VolumeType)
	}
	if ebs.VolumeType != ec2types.VolumeTypeGp2 { // whose IOPS follow from its size
		v.IOPS = value(ebs.Iops)
	}
	if ebs.Encrypted != nil && !*ebs.Encrypted {
		v.Encrypted = new(false)
	}
	return v
}

// carryMetadata errs on the side of access where AWS does not say: pods may depend on it.
func (d *draft) carryMetadata() {
	asked, launched := value(d.group.Template.MetadataOptions), value(d.group.Launched.MetadataOptions)
	hops := value(cmp.Or(asked.HttpPutResponseHopLimit, launched.HttpPutResponseHopLimit))
	tokens := cmp.Or(asked.HttpTokens, launched.HttpTokens)
	al2023 := d.family == api.FamilyAL2023
	if hops == 0 {
		if hops = 2; al2023 && !d.group.ownImage() {
			hops = 1
		}
		d.notef("metadataOptions", "the hop limit was left to AWS, and is taken to be %d: compare it with a running instance's", hops)
	}
	if tokens == "" && !al2023 && d.group.Image.ImdsSupport != ec2types.ImdsSupportValuesV20 {
		tokens = ec2types.LaunchTemplateHttpTokensStateOptional
		d.notef("metadataOptions", "IMDSv1 was not turned off, and stays on: remove tokens if nothing uses it")
	}

	options := &d.pool.Spec.MetadataOptions
	if hops > 1 {
		options.HopLimit = hops
	}
	if tokens == ec2types.LaunchTemplateHttpTokensStateOptional {
		options.Tokens = resolved.TokensOptional
	}
}

func (d *draft) carryNetwork() {
	t, spec := &d.group.Template, &d.pool.Spec
	groups, efa := slices.Clone(t.SecurityGroupIds), api.EFA{}
	for _, nic := range t.NetworkInterfaces {
		groups, spec.PublicAddress = append(groups, nic.Groups...), cmp.Or(spec.PublicAddress, nic.AssociatePublicIpAddress)
		if kind := value(nic.InterfaceType); kind == machine.EFA || kind == machine.EFAOnly {
			efa.Interfaces, efa.Only = efa.Interfaces+1, efa.Only || kind == machine.EFAOnly
		}
	}
	if d.securityGroups = sorted(groups); len(groups) == 0 {
		d.securityGroups = []string{d.cluster.Facts.SecurityGroupID} // EKS's own choice.
	}
	if efa.Interfaces > 0 {
		spec.EFA = &efa
	}
	differ := slices.ContainsFunc(t.NetworkInterfaces, func(nic ec2types.LaunchTemplateInstanceNetworkInterfaceSpecification) bool {
		secondary := value(nic.NetworkCardIndex)+value(nic.DeviceIndex) > 0
		return !slices.Equal(sorted(nic.Groups), sorted(groups)) || (secondary && cmp.Or(value(nic.InterfaceType), machine.Ordinary) == machine.Ordinary)
	})
	if differ {
		d.notef("launchTemplate.networkInterfaces", "has %d: the pool gets the primary one and the EFAs, with all of their security groups on each", len(t.NetworkInterfaces))
	}
}
