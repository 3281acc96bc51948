package pool

import (
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// ClassReshapes reports whether the class is among the causes of the difference
// between a group's shape and the pool's. What a pool leaves out is the class's.
func (p *Resolved) ClassReshapes(from mr.GroupShape) bool {
	to, image := p.Shape, p.own.Image
	image.Release = ""
	sameTypes := slices.Equal(sorted(from.InstanceTypes), sorted(to.InstanceTypes))
	return from.NodeRoleARN != to.NodeRoleARN ||
		(from.CapacityType != to.CapacityType && p.own.CapacityType == "") ||
		(from.AMIType != to.AMIType && image == api.Image{} && sameTypes) ||
		(!slices.Equal(sorted(from.SubnetIDs), to.SubnetIDs) && !p.onlyZonesDiffer(from.SubnetIDs))
}

// onlyZonesDiffer reports whether some subnets are what the class, as it is now,
// would give for another choice of zones.
func (p *Resolved) onlyZonesDiffer(ids []string) bool {
	var zones, offered []string
	for _, s := range p.subnets {
		if slices.Contains(ids, s.ID) {
			zones = append(zones, s.Zone)
		}
	}
	for _, s := range p.subnets {
		if slices.Contains(zones, s.Zone) {
			offered = append(offered, s.ID)
		}
	}
	return len(p.own.Zones) > 0 && slices.Equal(sorted(offered), sorted(ids))
}
