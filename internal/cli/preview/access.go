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
	class := classOf(p, sets...)
	return class != nil && class.Spec.ClusterAccess != nil
}

// classOf returns a pool's class from the first set that has it. It is nil if there is no pool.
func classOf(p *api.NodePool, sets ...*manifest.Set) *api.NodePoolClass {
	for _, set := range sets {
		if p != nil && set.Classes[pool.ClassName(&p.Spec)] != nil {
			return set.Classes[pool.ClassName(&p.Spec)]
		}
	}
	return nil
}
