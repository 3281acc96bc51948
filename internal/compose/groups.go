package compose

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// groups returns the group that the spec describes, and every other until EKS no
// longer has it.
func (c *composer) groups(fromClass bool, class *api.NodePoolClass) []*mr.NodeGroup {
	name, target := c.pool.Group, c.pool.Target
	if fromClass {
		target.Gate.FromClass = true
		target.Gate.ClassChange = classEdit(class) + naming.Hash(6, c.pool.Machine.ImageID, target.KubernetesVersion, target.Release)
	}
	groups := []*mr.NodeGroup{c.group(name, c.pool.Shape, &target)}

	for _, g := range c.observed.Groups {
		if other := meta.GetExternalName(g); other != name && (!gone(g) || c.observed.unclaimed(other)) {
			groups = append(groups, c.outgoing(other, g.Spec.ForProvider.GroupShape, g.Spec.ForProvider.Scaling.Max))
		}
	}
	for _, g := range c.observed.strays() {
		if g.Name != name {
			groups = append(groups, c.outgoing(g.Name, g.GroupShape, g.Max))
		}
	}
	slices.SortFunc(groups, func(a, b *mr.NodeGroup) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

// groupInDoubt reports whether the provider has yet to say what one of the groups runs. Until
// then another may be the one to want, or the change may be the class's, so none may start.
func (c *composer) groupInDoubt() bool {
	p, t := c.pool, c.observed.Template
	if t == nil || t.Status.ObservedGeneration == 0 {
		// So may another revision be the one to keep.
		_, autoscaler := naming.SplitTags(p.Target.Tags)
		return p.BlueGreen || pool.KeepsWayBack(p) || autoscaler != nil || p.Boot.Proxy != nil
	}
	return slices.ContainsFunc(t.Status.AtProvider.NodeGroups, func(reported mr.GroupSummary) bool {
		g := c.observed.group(reported.Name)
		expected := reported.Unclaimed || p.Identity.Group(reported.GroupShape) == p.Identity.Group(p.Shape)
		return !leaving(reported.State) && ((g == nil && expected) || (g != nil && g.Status.ObservedGeneration == 0))
	})
}

// classEdit identifies what a class asks of nodes. Pausing or pacing it, or changing
// its policy, asks for nothing else.
func classEdit(class *api.NodePoolClass) string {
	spec := class.Spec
	spec.Rollout, spec.Policy, spec.ProviderConfigRef, spec.ClusterAccess = api.ClassRollout{}, api.Policy{}, api.ProviderConfigRef{}, nil
	spec.Releases = api.Releases{} // What they ask for is in the target.
	spec.Handovers = nil
	d := &spec.Defaults
	d.Rollout, d.DeletionPolicy, d.RevisionHistoryLimit = api.Rollout{RestartedAt: d.Rollout.RestartedAt}, "", nil
	text, _ := json.Marshal(spec) //nolint:errchkjson // It was read from JSON.
	return naming.Hash(6, string(text))
}

// unclaimed reports whether the template asks for a resource for a group. While it
// does, one that was dropped would be made again at once, and so on without end.
func (r Resources) unclaimed(name string) bool {
	return slices.ContainsFunc(r.reported().NodeGroups, func(g mr.GroupSummary) bool {
		return g.Name == name && g.Unclaimed && g.State != mr.StateDeleting
	})
}

// strays returns the pool's groups in EKS that are yet to get a resource.
func (r Resources) strays() []mr.GroupSummary {
	return slices.DeleteFunc(slices.Clone(r.reported().NodeGroups), func(g mr.GroupSummary) bool { return !r.unclaimed(g.Name) || r.group(g.Name) != nil })
}

// outgoing returns a group that stays as it is, but for size edits. A lower max is
// not one of them if it counts other instances: five large nodes are no reason to
// cut forty small ones to five.
func (c *composer) outgoing(name string, shape mr.GroupShape, maxSize int32) *mr.NodeGroup {
	g := c.group(name, shape, nil)
	if scaling := &g.Spec.ForProvider.Scaling; !sets.New(shape.InstanceTypes...).Equal(sets.New(c.pool.Shape.InstanceTypes...)) {
		scaling.Max = max(scaling.Max, maxSize)
	}
	return g
}

// gone reports whether the provider has found that EKS lacks an outgoing group, which
// it will then never create.
func gone(g *mr.NodeGroup) bool {
	return !hasTarget(g) && mr.Current(g) && g.Status.AtProvider.ARN == ""
}

// disposable reports whether a resource is a group that has to go for its pool to
// get on: one that has failed or is rolled back, or an outgoing one whose successor serves.
func (r Resources) disposable(m mr.Resource) bool {
	desired, isGroup := m.(*mr.NodeGroup)
	if !isGroup {
		return false
	}
	name := meta.GetExternalName(desired)
	if g := r.group(name); g != nil {
		at := g.Status.AtProvider
		if at.State == mr.StateCreateFailed || at.State == mr.StateDeleteFailed || (at.Rollout.Phase == mr.PhaseRollingBack && at.Rollout.Predecessor != "") {
			return true
		}
	}
	return !hasTarget(desired) && slices.ContainsFunc(r.Groups, func(g *mr.NodeGroup) bool { return slices.Contains(g.Status.AtProvider.Succeeds, name) })
}

func (c *composer) group(name string, shape mr.GroupShape, target *mr.Target) *mr.NodeGroup {
	g := &mr.NodeGroup{
		TypeMeta:   managedType(mr.NodeGroupKind),
		ObjectMeta: c.metadata(groupResourceName(c.pool.Identity, name), name),
		Spec:       mr.NodeGroupSpec{ForProvider: mr.NodeGroupParameters{GroupShape: shape, Scaling: c.pool.Scaling, Drain: c.pool.Drain, Target: target}},
	}
	if target != nil {
		g.Spec.ForProvider.Standing = c.pool.Standing
	}
	g.Spec.ResourceSpec = c.spec(c.observed.disposable(g))
	return g
}

func groupResourceName(identity naming.Identity, group string) string {
	return identity.Name + "-" + strings.TrimPrefix(group, identity.GroupPrefix())
}
