package compose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A claim that loses its resourceRef, to Argo CD's Replace=true or to a restore, gets a
// new composite from Crossplane, and its earlier one lives on. So a composite has roles:
//
//   - The bound one, which the claim names, has the claim's spec and reports to it.
//   - The keeper composes the pool, from the bound one's spec. It stays the keeper, since
//     under server-side apply no other could remove a field that it has set.
//   - The bound one owns the keeper, so that deleting the claim deletes the pool. It takes
//     and deletes any others, so a claim comes to have two composites at most.

// What Crossplane puts on composites and on what they compose.
const (
	LabelClaimName      = "crossplane.io/claim-name"
	LabelClaimNamespace = "crossplane.io/claim-namespace"
	annotationComposed  = "crossplane.io/composition-resource-name"
)

// A Composite is an XNodePool.
type Composite struct {
	metav1.ObjectMeta

	Spec api.NodePoolSpec
	// HadPool is true if its resourceRefs name the pool.
	HadPool bool
}

func controls(owner *Composite, o metav1.Object) bool {
	return metav1.IsControlledBy(o, &owner.ObjectMeta)
}

// adopted reports whether another composite has ever composed this one, whose own spec
// is then out of date. Unlike an owner reference, the mark survives a restore.
func (x *Composite) adopted() bool { return x.Annotations[annotationComposed] != "" }

// nameTaken reports whether the pool of the claim's name is not the claim's.
func (c *Claim) nameTaken() bool {
	if c.Existing == nil || controls(&c.Self, c.Existing) {
		return false
	}
	labels, controller := c.Existing.Labels, metav1.GetControllerOfNoCopy(c.Existing)
	return labels[LabelClaimName] != c.Name.Name || labels[LabelClaimNamespace] != c.Name.Namespace ||
		(controller != nil && controller.Kind != api.XNodePoolKind)
}

// NeedsBinding reports whether the claim and its other composites must be read. They
// need not be for a composite that has its pool to itself, as nearly all do.
func (c *Claim) NeedsBinding() bool {
	alone := c.Existing != nil && controls(&c.Self, c.Existing) && !c.Self.adopted() && len(c.Composed) == 0
	return !alone && !c.nameTaken()
}

// roles returns the bound composite and the keeper, or why Self must change nothing.
func (c *Claim) roles() (bound, keeper *Composite, why string) {
	// A composite that is rendered offline has no claim to find.
	offline := !c.Found && c.Existing == nil && len(c.Others)+len(c.Composed) == 0 && !c.Self.adopted()
	if offline || !c.NeedsBinding() {
		return &c.Self, &c.Self, ""
	}
	if bound = c.oldest(func(x *Composite) bool { return x.Name == c.Bound }); bound == nil {
		return nil, nil, fmt.Sprintf("waiting for NodePoolClaim %s to be bound to an XNodePool", c.Name)
	}

	if c.Existing != nil && metav1.GetControllerOfNoCopy(c.Existing) != nil {
		keeper = c.oldest(func(x *Composite) bool { return controls(x, c.Existing) })
	} else {
		keeper = cmp.Or(c.oldest(func(x *Composite) bool { return x.HadPool }), bound)
	}
	switch {
	case keeper == nil:
		why = fmt.Sprintf("waiting for NodePool %s to go, since the XNodePool that controls it has been deleted", c.Name)
	case bound != &c.Self && keeper != &c.Self:
		why = fmt.Sprintf("NodePoolClaim %s is now bound to XNodePool %s, which will delete this one", c.Name, bound.Name)
	}
	return bound, keeper, why
}

// oldest returns the first of the claim's composites that matches and is not being deleted.
func (c *Claim) oldest(matches func(*Composite) bool) *Composite {
	all := []*Composite{&c.Self}
	for i := range c.Others {
		all = append(all, &c.Others[i])
	}
	if all = slices.DeleteFunc(all, func(x *Composite) bool { return x.DeletionTimestamp != nil || !matches(x) }); len(all) == 0 {
		return nil
	}
	return slices.MinFunc(all, func(a, b *Composite) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// composites returns those that Self composes. Crossplane deletes one that is left out,
// and with it all that it owns.
func (c *Claim) composites(bound, keeper *Composite) []metav1.PartialObjectMetadata {
	// One that has an owner may yet be deleted by it, and must then take nothing along.
	leads := bound == &c.Self && metav1.GetControllerOfNoCopy(&c.Self) == nil
	// Once it is certain that the pool hangs from Self alone, no other's deletion reaches it.
	secured := leads && c.Existing != nil && controls(keeper, c.Existing) &&
		(keeper == &c.Self || (controls(&c.Self, keeper) && len(keeper.OwnerReferences) == 1))

	owners := map[string][]metav1.OwnerReference{}
	for _, name := range c.Composed {
		owners[name] = nil
	}
	for i := range c.Others {
		x := &c.Others[i]
		controller, ours := metav1.GetControllerOf(x), controls(&c.Self, x)
		switch {
		case !leads || x.DeletionTimestamp != nil:
		case x == keeper && controller != nil && !ours:
			// It can have one controller only. The last stays a plain owner for one step.
			controller.Controller = new(false)
			owners[x.Name] = []metav1.OwnerReference{*controller}
		case x != keeper && ours && secured && slices.Contains(c.Composed, x.Name):
			delete(owners, x.Name)
		case x == keeper || ours:
			owners[x.Name] = nil
		// A newer one is the claim's next, seen before the claim names it.
		case controller == nil && !c.Self.CreationTimestamp.Before(&x.CreationTimestamp):
			owners[x.Name] = nil
		}
	}

	var composed []metav1.PartialObjectMetadata
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		composed = append(composed, metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.XNodePoolKind},
			ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners[name]},
		})
	}
	return composed
}
