package preview

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// handoverTo returns the group that a pool takes over from, in the first set that has its class.
func handoverTo(p *api.NodePool, sets ...*manifest.Set) string {
	if class := classOf(p, sets...); class != nil {
		return class.Spec.HandoverTo(p.Namespace, p.Name)
	}
	return ""
}

// handover adds what a handover that begins or ends does. It replaces none of the pool's
// own nodes, so the verdict stays.
func (d *differ) handover(c *Change, was, is *api.NodePool) {
	from, to := handoverTo(was, d.from, d.to), handoverTo(is, d.to, d.from)
	if from == to || c.Refused {
		return
	}
	if from != "" {
		c.Notes = append(c.Notes, fmt.Sprintf("the handover from node group %s ends: if that group still exists, it is uncordoned", from))
	}
	if to != "" {
		c.Notes = append(c.Notes, fmt.Sprintf("the pool takes over from node group %s: it gets that group's live size, and then drains it", to))
		c.Disruptions = append(c.Disruptions, change.Disruption{Cause: "node group " + to + " is drained"})
	}
}

// checkHandovers warns of handovers that would move no pod.
func checkHandovers(set *manifest.Set, class *api.NodePoolClass) Findings {
	var f Findings
	for i, h := range class.Spec.Handovers {
		warn := func(field, format string, args ...any) {
			f.Warnings = append(f.Warnings, set.Locate(manifest.ClassID(class.Name), fmt.Sprintf("spec.handovers[%d]%s", i, field), fmt.Sprintf(format, args...)))
		}
		if class.Spec.ClusterAccess == nil {
			warn("", "node group %s cannot be drained without cluster access: set spec.clusterAccess", h.NodeGroup)
		}
		namespace, name, _ := strings.Cut(h.To, "/")
		switch p := set.Pools[types.NamespacedName{Namespace: namespace, Name: name}]; {
		case p == nil:
			warn(".to", "pool %s is not in these files: nothing is drained until a pool of this class has that name", h.To)
		case pool.ClassName(&p.Spec) != class.Name:
			warn(".to", "pool %s is of class %q, so nothing is drained: move the handover to that class", h.To, pool.ClassName(&p.Spec))
		}
	}
	return f
}
