package preview

import (
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// removesAccess reads only the classes, as the provider does for an invalid pool too.
func (d *differ) removesAccess(was *api.NodePool) bool {
	return was != nil && hasAccess(was, d.from, d.to) && !hasAccess(was, d.to, d.from)
}

// hasAccess reports whether a pool's class has cluster access, in the first set that has the class.
func hasAccess(p *api.NodePool, sets ...*manifest.Set) bool {
	for _, set := range sets {
		if class := set.Classes[pool.ClassName(&p.Spec)]; class != nil {
			return class.Spec.ClusterAccess != nil
		}
	}
	return false
}
