package preview

import (
	"cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
)

// removesOrphan reads only the specs, as a deletion policy takes effect on an invalid
// pool too. A pool that is deleted may see its class's edit first.
func (d *differ) removesOrphan(was, is *api.NodePool) bool {
	return was != nil && orphans(was, d.from, d.to) && !orphans(cmp.Or(is, was), d.to, d.from)
}

// orphans reports whether deleting a pool leaves its nodes, under its class in the
// first set that has that.
func orphans(p *api.NodePool, sets ...*manifest.Set) bool {
	settings := p.Spec.Settings
	if class := classOf(p, sets...); class != nil {
		settings = change.WithDefaults(settings, class.Spec.Defaults)
	}
	return settings.DeletionPolicy == api.DeletionPolicyOrphan
}
