package change

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// A share is what a class's spec adds to one field of a pool's revision, and no more:
// a class edit that makes no revision must not be blamed for the pool's next own one.
type share struct {
	// name is stored, in a hash, and never changes.
	name string
	// values returns nothing, or zero values, where the class adds nothing.
	values func(*resolved.Pool) []any
}

// releasedShares is the order in which the first release hashed them.
const releasedShares = "node tags groups noClusterGroup optionalGroup image labels taints defaultTags volumes metadata " +
	"maxPods instanceStore reservation placement efa key monitoring restartedAt"

var shares = inStoredOrder(strings.Fields(releasedShares), func(f *Field) string { return f.share.name })

func classShare(p *resolved.Pool) []byte {
	var all []byte
	for _, f := range shares {
		for _, value := range f.share.values(p) {
			if !reflect.ValueOf(value).IsZero() {
				text, _ := json.Marshal(value) //nolint:errchkjson // It was read from JSON.
				all = append(append(all, f.share.name...), text...)
			}
		}
	}
	return all
}

// always is the share of a class's field that reaches every pool.
func always(name string, value func(*api.NodePoolClassSpec) any) share {
	return share{name, func(p *resolved.Pool) []any { return []any{value(&p.Sources.Class.Spec)} }}
}

// ifDefaulted is the share of a default, which counts where it filled something in.
func ifDefaulted(name string, value func(*api.Settings) any) share {
	return share{name, func(p *resolved.Pool) []any {
		if equality.Semantic.DeepEqual(value(p.Sources.Own), value(p.Sources.Merged)) {
			return nil
		}
		return []any{value(&p.Sources.Class.Spec.Defaults)}
	}}
}

// ifWeJoin limits a share to pools whose labels and taints are in the user data.
func ifWeJoin(s share) share {
	return share{s.name, func(p *resolved.Pool) []any {
		if !p.Boot.RendersJoin() {
			return nil
		}
		return s.values(p)
	}}
}

func imageShare(p *resolved.Pool) []any {
	if own := p.Sources.Own.Image; own.Name != "" || own.Family != "" {
		return nil
	}
	image := p.Sources.Class.Spec.Defaults.Image
	image.Release = "" // EKS moves that without a new revision.
	return []any{image}
}

func optionalGroupsShare(p *resolved.Pool) []any {
	var ids []any
	for _, group := range p.Sources.Class.Spec.OptionalSecurityGroups {
		if slices.Contains(p.Sources.Merged.SecurityGroups, group.Name) {
			ids = append(ids, group.ID)
		}
	}
	return ids
}

// classChoseImage is false where other instance types may have brought another architecture.
func classChoseImage(from mr.GroupShape, to *resolved.Pool) bool {
	own := to.Sources.Own.Image
	own.Release = ""
	return own == api.Image{} && set(from.InstanceTypes) == set(to.Shape.InstanceTypes)
}

// classChoseRole is false if the pool names a role, and the class still offers the old one.
func classChoseRole(from mr.GroupShape, to *resolved.Pool) bool {
	class := &to.Sources.Class.Spec
	gives := func(role api.NodeRole) bool {
		return class.RoleFor(to.Identity.Namespace, role.Name) == from.NodeRoleARN
	}
	return to.Sources.Own.NodeRole == "" || (!gives(api.NodeRole{}) && !slices.ContainsFunc(class.OptionalNodeRoles, gives))
}

// classChoseSubnets is false if the old subnets are what the class, as it is now,
// would give for another choice of zones or of subnets by the pool.
func classChoseSubnets(from mr.GroupShape, to *resolved.Pool) bool {
	own, merged, class := to.Sources.Own, to.Sources.Merged, to.Sources.Class
	zoneOf := map[string]string{}
	for _, s := range class.Status.Subnets {
		zoneOf[s.ID] = s.Zone
	}
	inOtherZone := func(id string) bool {
		return len(merged.Zones) > 0 && !slices.ContainsFunc(from.SubnetIDs, func(old string) bool { return zoneOf[old] == zoneOf[id] })
	}
	gives := func(s api.SubnetSet) bool {
		chosen := own.Subnets != ""
		if s.Name == merged.Subnets {
			chosen = len(own.Zones) > 0
		}
		return chosen && set(slices.DeleteFunc(slices.Clone(s.IDs), inOtherZone)) == set(from.SubnetIDs)
	}
	return !gives(api.SubnetSet{IDs: class.Spec.SubnetIDs}) && !slices.ContainsFunc(class.Spec.OptionalSubnets, gives)
}
