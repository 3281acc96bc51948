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

// classChoseSubnets is false if the old subnets are what the class, as it is now,
// would give for another choice of zones by the pool.
func classChoseSubnets(from mr.GroupShape, to *resolved.Pool) bool {
	subnets := to.Sources.Class.Status.Subnets
	var zones, offered []string
	for _, s := range subnets {
		if slices.Contains(from.SubnetIDs, s.ID) {
			zones = append(zones, s.Zone)
		}
	}
	for _, s := range subnets {
		if slices.Contains(zones, s.Zone) {
			offered = append(offered, s.ID)
		}
	}
	return len(to.Sources.Own.Zones) == 0 || set(offered) != set(from.SubnetIDs)
}
