package compose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// groups returns the group that the spec describes, and every other for as long
// as it must stay.
func (c *composer) groups(change *change) []*mr.NodeGroup {
	name, target := c.groupName, c.pool.Target
	target.Gate.FromClass = change != nil && change.fromClass
	groups := []*mr.NodeGroup{c.group(name, c.pool.Shape, &target, false)}

	for _, g := range c.observed.Groups {
		other := meta.GetExternalName(g)
		if other == name || g.DeletionTimestamp != nil {
			continue
		}
		retired := c.succeeded(other) || idle(g)
		// Left out before the provider has seen it, or under Orphan, it would stay in EKS.
		if !retired || !deletable(g) || g.Status.ObservedGeneration == 0 {
			groups = append(groups, c.outgoing(other, g.Spec.ForProvider.GroupShape, g.Spec.ForProvider.Scaling.Max, retired))
		}
	}
	for _, g := range c.observed.reported().NodeGroups {
		if g.Unclaimed && g.Name != name && g.State != mr.StateDeleting && c.observed.group(g.Name) == nil {
			groups = append(groups, c.outgoing(g.Name, g.GroupShape, g.Max, c.succeeded(g.Name)))
		}
	}
	slices.SortFunc(groups, func(a, b *mr.NodeGroup) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

// outgoing returns a group that stays as it is, but for size edits. A lower max is
// not one of them if it counts other instances: five large nodes are no reason to
// cut forty small ones to five.
func (c *composer) outgoing(name string, shape mr.GroupShape, maxSize int32, retired bool) *mr.NodeGroup {
	g := c.group(name, shape, nil, retired)
	if scaling := &g.Spec.ForProvider.Scaling; !sets.New(shape.InstanceTypes...).Equal(sets.New(c.pool.Shape.InstanceTypes...)) {
		scaling.Max = max(scaling.Max, maxSize)
	}
	return g
}

// succeeded reports whether the group that the spec describes can take an
// outgoing group's place now.
func (c *composer) succeeded(outgoing string) bool {
	successor := c.observed.group(c.groupName)
	return alive(successor) && mr.Current(successor) && successor.Spec.ForProvider.Target != nil &&
		slices.Contains(successor.Status.AtProvider.Succeeds, outgoing)
}

// idle reports whether an outgoing group has nothing to lose: it was never
// created, or failed to be, or is already being deleted.
func idle(g *mr.NodeGroup) bool {
	at := g.Status.AtProvider
	return g.Spec.ForProvider.Target == nil && mr.Current(g) && (at.ARN == "" || at.State == mr.StateCreateFailed || leaving(at.State))
}

func (c *composer) group(name string, shape mr.GroupShape, target *mr.Target, retired bool) *mr.NodeGroup {
	identity := c.pool.Identity
	return &mr.NodeGroup{
		TypeMeta:   managedType(mr.NodeGroupKind),
		ObjectMeta: c.metadata(identity.Name+"-"+strings.TrimPrefix(name, identity.GroupPrefix()), name),
		Spec: mr.NodeGroupSpec{
			ResourceSpec: c.spec(retired),
			ForProvider:  mr.NodeGroupParameters{GroupShape: shape, Scaling: c.pool.Scaling, Target: target},
		},
	}
}
