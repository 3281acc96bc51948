package preview

import (
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Disrupts reports whether any pod would be evicted or killed.
func (c Comparison) Disrupts() bool {
	return slices.ContainsFunc(c.Pools, func(p Change) bool { return len(p.Disruptions) > 0 })
}

// disruptions returns what an edit does to pods. Unless the status counts the nodes,
// there may be as many as the old size allows.
func disruptions(verdict Verdict, was *api.NodePool, old, edited *pool.Resolved) []change.Disruption {
	nodes := old.Scaling.Max
	if counted := was.Status.Nodes; counted != nil {
		nodes = min(nodes, counted.Total)
	}
	effect := map[Verdict]change.Effect{Roll: change.Roll, Replace: change.Replace}[verdict]
	return append(change.Disrupts(effect, edited), change.DisruptsInPlace(old, edited, nodes)...)
}
