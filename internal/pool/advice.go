package pool

import (
	"fmt"
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
)

// efaRuleVersion is the first whose cluster security group lets EFA's traffic out.
const efaRuleVersion = "1.33"

// advise warns of machines that start, but not as they seem to. A running pool may be one of them.
func (r *resolver) advise(p *Resolved) {
	warnf := func(field, format string, args ...any) {
		p.Warnings = append(p.Warnings, field+": "+fmt.Sprintf(format, args...))
	}
	spec, m := &r.spec, &p.Machine
	if name, variant := r.lacksDrivers(p); name != "" {
		warnf("spec.image.variant", "this image has no drivers for the accelerators of %s: set it to %s, or to Standard if you install them yourself", name, variant)
	}
	if p.Boot.Traits().DataDevice != "" && spec.Volumes.Root.Size != nil && spec.Volumes.Data.Size == nil {
		warnf("spec.volumes.data", "%s keeps images and containers here, and not on the root volume that has the size: set its size", p.Boot.Family)
	}

	windows, sharedIsWindows := p.Boot.Family == api.FamilyWindows, r.defaultFamily() == api.FamilyWindows
	if p.Shape.NodeRoleARN == r.class.RoleFor(r.Pool.Namespace, "") && r.Pool.Spec.NodeRole == "" && windows != sharedIsWindows {
		warnf("spec.nodeRole", "a role has one access entry, so Windows and Linux nodes cannot share the class's: name one of its optionalNodeRoles")
	}

	if zones := p.Hardware.Zones; len(zones) > 1 {
		if m.PlacementGroup != "" {
			warnf("spec.zones", "if %s is a cluster placement group, nodes start in only one of the pool's zones: name that one", m.PlacementGroup)
		}
		if m.CapacityReservation.ID != "" {
			warnf("spec.zones", "reservation %s is in one zone, and the pool in several: name its zone", m.CapacityReservation.ID)
		}
	}
	if m.EFAInterfaces > 0 && ami.Compare(r.facts.Cluster.Version, efaRuleVersion) < 0 && slices.Equal(m.SecurityGroupIDs, []string{r.facts.Cluster.SecurityGroupID}) {
		warnf("spec.securityGroups", "before Kubernetes %s the cluster's group has no outbound rule to itself, which EFA needs: add that rule, or a group that has it", efaRuleVersion)
	}
}

// lacksDrivers returns an instance type whose accelerator EKS's image cannot drive, and the variant that can.
func (r *resolver) lacksDrivers(p *Resolved) (string, api.Variant) {
	if p.Boot.SelfJoin || r.spec.Image.Variant == api.VariantStandard {
		return "", ""
	}
	for _, name := range r.spec.InstanceTypes {
		variant := ami.Accelerator(name)
		if variant == api.VariantNVIDIA && (p.Boot.Variant == api.VariantFIPS || p.Boot.Variant == api.VariantNVIDIAFIPS) {
			variant = api.VariantNVIDIAFIPS
		}
		if image, exists := ami.Find(p.Boot.Family, variant, p.Boot.Arch); exists && image.Type != p.Shape.AMIType {
			return name, variant
		}
	}
	return "", ""
}

// defaultFamily returns that of the class's pools that name no image.
func (r *resolver) defaultFamily() api.Family {
	image := r.class.Defaults.Image
	if i := slices.IndexFunc(r.class.Images, func(own api.ClassImage) bool { return own.Name == image.Name }); i >= 0 {
		return r.class.Images[i].Family
	}
	return image.Family
}
