package pool

import (
	"cmp"
	"fmt"
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// checkTypes refuses what a type's name alone rules out. The provider asks EC2 about the rest.
func (r *resolver) checkTypes() {
	for i, name := range r.Pool.Spec.InstanceTypes {
		if !ami.HasSize(name) && !isKnownType(name) {
			r.faults.Add(fmt.Sprintf("spec.instanceTypes[%d]", i), "%s has no size that EC2 knows%s: correct it", name, prose.Suggest(name, ami.KnownTypes()))
		}
	}
	if r.Pool.Spec.CPU.Credits != "" && !slices.ContainsFunc(r.spec.InstanceTypes, ami.Burstable) {
		r.faults.Add("spec.cpu.credits", "only burstable types, such as t3.large, have credits: remove it")
	}
}

func isKnownType(name string) bool {
	_, known := slices.BinarySearch(ami.KnownTypes(), name)
	return known
}

func (r *resolver) hardware(p *Resolved) mr.Hardware {
	h := mr.Hardware{GroupShape: p.Shape}
	for _, subnet := range r.facts.Subnets {
		if slices.Contains(p.Shape.SubnetIDs, subnet.ID) {
			h.Zones = append(h.Zones, subnet.Zone)
		}
	}
	h.Zones = sorted(h.Zones)
	for i, disk := range p.Machine.Disks {
		field := "spec.volumes.root"
		if n := slices.IndexFunc(r.spec.Volumes.Additional, func(v api.AdditionalVolume) bool { return v.DeviceName == disk.DeviceName }); n >= 0 {
			field = fmt.Sprintf("spec.volumes.additional[%d]", n)
		} else if i > 0 {
			field = "spec.volumes.data"
		}
		h.DiskFields = append(h.DiskFields, field)
	}
	if asked := p.Target.KubernetesVersion; asked != "" && ami.Compare(asked, r.facts.Cluster.Version) < 0 {
		h.OlderVersion = asked
	}
	return h
}

// hints returns what Cluster Autoscaler cannot learn from an instance type.
func hints(p *Resolved) map[string]string {
	hints, traits := map[string]string{}, p.Boot.Traits()
	if p.Boot.Family == api.FamilyWindows {
		hints["label/kubernetes.io/os"] = "windows"
		hints["resources/vpc.amazonaws.com/PrivateIPv4Address"] = "5" // As few as any type that runs Windows has.
	}
	var size int32
	for i, disk := range p.Machine.Disks {
		if disk.DeviceName == traits.DataDevice || i == 0 {
			size = disk.SizeGiB
		}
	}
	if !p.Boot.SelfJoin {
		size = cmp.Or(size, traits.DiskGiB)
	}
	// kubelet keeps a tenth free, and reserves 1 GiB.
	if usable := size*9/10 - 1; usable > 0 && p.Boot.InstanceStore != api.InstanceStoreRAID0 {
		hints["resources/ephemeral-storage"] = fmt.Sprintf("%dGi", usable)
	}
	if len(hints) == 0 {
		return nil
	}
	return hints
}
