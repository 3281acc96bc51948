package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

const (
	gp3IOPS       = 3000
	gp3Throughput = 125
	maxVolumeGiB  = 64 << 10
)

// leastGiB has the volume types that do not start at 1 GiB.
var leastGiB = map[string]int32{"io1": 4, "io2": 4, "st1": 125, "sc1": 125}

func (r *resolver) resolveMachine(p *Resolved, rootDevice string) {
	spec, m := &r.spec, &p.Machine
	m.Disks = r.disks(p.Boot.Family, rootDevice)
	m.Metadata = mr.Metadata{
		HopLimit: cmp.Or(spec.MetadataOptions.HopLimit, 1),
		AllowV1:  spec.MetadataOptions.Tokens == resolved.TokensOptional,
		IPv6:     p.Boot.Cluster.IPv6,
	}
	m.PlacementGroup, m.KeyName = spec.PlacementGroup, spec.SSHKeyName
	m.DetailedMonitoring = ptr.Deref(spec.DetailedMonitoring, false)
	if spec.EFA != nil {
		m.EFAInterfaces, m.EFAOnly = cmp.Or(spec.EFA.Interfaces, 1), spec.EFA.Only
	}
	m.CPU, m.Dedicated, m.PublicAddress = spec.CPU, spec.Tenancy == api.TenancyDedicated, spec.PublicAddress
	if !slices.ContainsFunc(spec.InstanceTypes, ami.Burstable) {
		m.CPU.Credits = "" // A default of the class is for its burstable pools.
	}
	if ptr.Deref(m.PublicAddress, false) && (m.EFAOnly || m.EFAInterfaces > 1) {
		r.faults.Add("spec.publicAddress", "EC2 gives none to an instance with several interfaces: remove it, or use one EFA without only")
	}
	m.SecurityGroupIDs = r.securityGroups()
	m.CapacityReservation = spec.CapacityReservation
	if m.CapacityReservation.Preference == "Open" { // which is EC2's own default
		m.CapacityReservation.Preference = ""
	}

	reserved := m.CapacityReservation.ID != "" || m.CapacityReservation.ResourceGroupARN != "" || m.CapacityReservation.Preference == api.ReservationsOnly
	switch {
	case spec.CapacityType == api.CapacitySpot && reserved:
		r.faults.Add("spec.capacityReservation", "Spot instances use no reservation: remove it, or use OnDemand")
	case spec.CapacityType != api.CapacityBlock:
	case m.CapacityReservation.ID == "":
		r.faults.Add("spec.capacityReservation.id", "a capacity block is launched by its reservation: set its ID")
	case len(spec.InstanceTypes) != 1:
		r.faults.Add("spec.instanceTypes", "a capacity block has one instance type: name only that")
	default:
		m.CapacityBlockType = spec.InstanceTypes[0]
	}
}

// securityGroups returns none where EKS's own choice, the cluster's group, is
// right. Naming any group drops that one, so it is then named too.
func (r *resolver) securityGroups() []string {
	ids := slices.Clone(r.class.SecurityGroupIDs)
	offered := make([]string, len(r.class.OptionalSecurityGroups))
	for i, group := range r.class.OptionalSecurityGroups {
		offered[i] = group.Name
	}
	for i, name := range r.spec.SecurityGroups {
		if at := slices.Index(offered, name); at >= 0 {
			ids = append(ids, r.class.OptionalSecurityGroups[at].ID)
		} else {
			r.faults.Add(fmt.Sprintf("spec.securityGroups[%d]", i), "class %q offers no group %q: choose from %v", r.Class.Name, name, offered)
		}
	}

	switch attach := ptr.Deref(r.class.AttachClusterSecurityGroup, true); {
	case !attach && len(ids) == 0:
		r.faults.Add("class.attachClusterSecurityGroup", "is false, which leaves nodes with no group: list one in securityGroupIds")
	case !attach || (len(ids) == 0 && r.spec.EFA == nil && r.spec.PublicAddress == nil):
	case r.facts.Cluster.SecurityGroupID == "":
		r.notRead("class.status.cluster.securityGroupId", "the cluster's security group")
	default:
		ids = append(ids, r.facts.Cluster.SecurityGroupID)
	}
	return sorted(ids)
}

// disks returns the image's own volumes first, the root before all.
func (r *resolver) disks(family api.Family, rootDevice string) []mr.Disk {
	volumes := r.spec.Volumes
	disks := []mr.Disk{r.disk("spec.volumes.root", rootDevice, volumes.Root)}
	if t := disks[0].Type; t == "st1" || t == "sc1" {
		r.faults.Add("spec.volumes.root.type", "nothing boots from %s: use gp3", t)
	}
	if volumes.Root.SnapshotID != "" {
		r.faults.Add("spec.volumes.root.snapshotId", "the root volume is the image's: remove it, or make an AMI of the snapshot")
	}
	if least := ami.TraitsOf(family).RootSnapshotGiB; r.spec.Image.Name == "" && disks[0].SizeGiB != 0 && disks[0].SizeGiB < least {
		r.faults.Add("spec.volumes.root.size", "%s is smaller than the snapshot of EKS's %s image: use at least %dGi", volumes.Root.Size, family, least)
	}
	if device := ami.TraitsOf(family).DataDevice; device != "" {
		disks = append(disks, r.disk("spec.volumes.data", device, volumes.Data))
	} else if r.Pool.Spec.Volumes.Data != (api.Volume{}) {
		r.faults.Add("spec.volumes.data", "only Bottlerocket has a data volume: use root, or additional")
	}

	own := len(disks)
	for i, v := range volumes.Additional {
		field := fmt.Sprintf("spec.volumes.additional[%d]", i)
		if slices.ContainsFunc(disks, func(d mr.Disk) bool { return deviceLetters(d.DeviceName) == deviceLetters(v.DeviceName) }) {
			r.faults.Add(field+".deviceName", "%s is taken by another volume: choose a later letter", v.DeviceName)
		}
		disks = append(disks, r.disk(field, v.DeviceName, v.Volume))
	}
	slices.SortFunc(disks[own:], func(a, b mr.Disk) int { return cmp.Compare(a.DeviceName, b.DeviceName) })
	return disks
}

// deviceLetters returns what tells devices apart: EC2 takes sdf and xvdf for one.
func deviceLetters(device string) string {
	name := strings.TrimPrefix(device, "/dev/")
	return strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(name, "xvd"), "sd"), "0123456789")
}

func (r *resolver) disk(field, device string, v api.Volume) mr.Disk {
	d := mr.Disk{
		DeviceName: device, Type: cmp.Or(v.Type, resolved.DefaultVolumeType), IOPS: v.IOPS, Throughput: v.Throughput,
		Encrypted: ptr.Deref(v.Encrypted, true), KMSKeyID: v.KMSKeyID, SnapshotID: v.SnapshotID,
	}
	if v.Size != nil {
		bytes := v.Size.Value()
		if gib := bytes >> 30; bytes%(1<<30) == 0 && gib >= 1 && gib <= maxVolumeGiB {
			d.SizeGiB = int32(gib)
		} else {
			r.faults.Add(field+".size", "%s is not a whole number of gibibytes from 1 to %d: write it like 50Gi", v.Size, maxVolumeGiB)
		}
	}

	if least := leastGiB[d.Type]; d.SizeGiB != 0 && d.SizeGiB < least {
		r.faults.Add(field+".size", "%s starts at %dGi: raise it, or use gp3", d.Type, least)
	}

	provisioned := d.Type == "io1" || d.Type == "io2"
	switch {
	case provisioned && d.IOPS == 0:
		r.faults.Add(field+".iops", "%s needs it: set it", d.Type)
	case d.IOPS != 0 && !provisioned && d.Type != resolved.DefaultVolumeType:
		r.faults.Add(field+".iops", "%s has none to set: remove it, or use gp3", d.Type)
	case d.IOPS != 0 && d.IOPS < gp3IOPS && d.Type == resolved.DefaultVolumeType:
		r.faults.Add(field+".iops", "gp3 has at least %d: raise it, or remove it", gp3IOPS)
	}
	if d.Throughput != 0 && d.Type != resolved.DefaultVolumeType {
		r.faults.Add(field+".throughput", "%s has none to set: remove it, or use gp3", d.Type)
	}
	if iops := max(d.IOPS, gp3IOPS); d.Type == resolved.DefaultVolumeType && d.Throughput > iops/4 {
		r.faults.Add(field+".throughput", "gp3 gives at most %d MiB/s at %d IOPS: lower it, or raise iops to four times it", iops/4, iops)
	}
	if d.KMSKeyID != "" && !d.Encrypted {
		r.faults.Add(field+".kmsKeyId", "the volume is not encrypted: remove it, or remove encrypted")
	}

	// Spelling out what gp3 has anyway is no change.
	if d.Type == resolved.DefaultVolumeType && d.IOPS == gp3IOPS {
		d.IOPS = 0
	}
	if d.Throughput == gp3Throughput {
		d.Throughput = 0
	}
	return d
}
