package compose

import (
	"cmp"
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// secretBudget bounds the base64 in one response, of which Crossplane takes 4 MiB.
const secretBudget = 3 << 20

// payloads returns an Object for every revision that has one in S3, and a Secret
// for those that may have to be restored.
func (c *composer) payloads(desired revision) ([]*mr.Object, []*Secret) {
	set := payloadSet{composer: c, seen: map[string]bool{}}
	set.add(c.pool.Target.Revision, desired.stored, false)

	// A report that trails the spec may lack a version that has just been created.
	asked := c.observed.asked()
	trusted := asked != nil && asked.Revision == c.pool.Target.Revision && mr.Current(c.observed.Template)

	for _, v := range slices.Backward(c.observed.reported().Versions) {
		if v.Payload == nil || set.seen[v.Revision] {
			continue
		}
		first, _ := c.observed.version(v.Revision)
		s := c.earlier(v.Revision, cmp.Or(first.Payload, v.Payload))
		if trusted && !c.observed.inUse(v.Revision) {
			s.secret = nil
		}
		set.add(v.Revision, s, false)
	}
	// An orphaning pool's template may delete nothing, so these need an Object that may.
	for _, revision := range c.observed.reported().OrphanedObjects {
		if !set.seen[revision] {
			set.add(revision, &stored{}, true)
		}
	}
	for _, o := range c.observed.Objects {
		params := o.Spec.ForProvider
		switch {
		case set.seen[params.Revision] || o.DeletionTimestamp != nil:
		case !trusted || c.observed.inUse(params.Revision):
			set.add(params.Revision, c.earlier(params.Revision, &params.Payload), false)
		case !deletable(o) || (o.Status.ObservedGeneration == 0 && len(o.Finalizers) == 0):
			// Left out under Orphan, or before the provider has seen it, it would stay in S3.
			set.add(params.Revision, &stored{payload: params.Payload}, true)
		}
	}

	slices.SortFunc(set.objects, func(a, b *mr.Object) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(set.secrets, func(a, b *Secret) int { return cmp.Compare(a.Name, b.Name) })
	return set.objects, set.secrets
}

// earlier returns what the object of a revision other than the desired one should hold.
func (c *composer) earlier(revision string, payload *mr.Payload) *stored {
	if payload.Rotating {
		return c.rotated(revision)
	}
	return c.kept(payload)
}

// A payloadSet collects Objects and Secrets, the most important first.
type payloadSet struct {
	*composer

	seen    map[string]bool
	objects []*mr.Object
	secrets []*Secret
	bytes   int
}

func (set *payloadSet) add(revision string, s *stored, retired bool) {
	if s == nil {
		return
	}
	set.seen[revision] = true
	identity := set.pool.Identity
	object := &mr.Object{
		TypeMeta:   managedType(mr.ObjectKind),
		ObjectMeta: set.metadata(identity.Name+"-"+revision, identity.Key(revision)),
		Spec: mr.ObjectSpec{
			ResourceSpec: set.spec(retired),
			ForProvider:  mr.ObjectParameters{Revision: revision, Payload: s.payload},
		},
	}
	if s.secret != nil && set.admit(s.secret) {
		object.Spec.ForProvider.SecretName = s.secret.Name
		if s.recipe != "" {
			object.Annotations[annotationRecipe] = s.recipe
		}
	}
	set.objects = append(set.objects, object)
}

// admit adds a Secret if there is room. Revisions that differ only in their
// machine can share one.
func (set *payloadSet) admit(secret *Secret) bool {
	if slices.ContainsFunc(set.secrets, func(s *Secret) bool { return s.Name == secret.Name }) {
		return true
	}
	size := 0
	for _, value := range secret.Data {
		size += len(value)
	}
	if set.bytes+size > secretBudget {
		return false
	}
	set.bytes += size
	set.secrets = append(set.secrets, secret)
	return true
}
