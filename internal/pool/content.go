package pool

import (
	"cmp"
	"maps"
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// References lists the Secrets and ConfigMaps that a pool reads, each once.
func References(spec *api.NodePoolSpec) []Ref {
	var refs []Ref
	add := func(s api.Source) {
		if ref, _, ok := reference(s.ContentFrom); ok && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	for _, ca := range spec.Node.TrustedCAs {
		add(ca.Source)
	}
	for _, file := range spec.Node.Files {
		add(file.Source)
	}
	for _, unit := range spec.Node.Units {
		add(unit.Source)
	}
	for _, script := range spec.Node.Scripts {
		add(script.Source)
	}
	add(spec.UserData.Source)
	return refs
}

func reference(from *api.ContentFrom) (ref Ref, key string, ok bool) {
	switch {
	case from == nil:
		return Ref{}, "", false
	case from.SecretKeyRef != nil:
		return Ref{KindSecret, from.SecretKeyRef.Name}, from.SecretKeyRef.Key, true
	case from.ConfigMapKeyRef != nil:
		return Ref{KindConfigMap, from.ConfigMapKeyRef.Name}, from.ConfigMapKeyRef.Key, true
	default:
		return Ref{}, "", false
	}
}

// read returns a source's content. If there is none to be had it records why,
// and ok is false.
func (r *resolver) read(field string, s api.Source) (content []byte, origin Origin, ok bool) {
	origin.Field = field
	ref, key, isRef := reference(s.ContentFrom)
	switch {
	case isRef == (s.Content != nil):
		r.faults.Add(field, "needs exactly one source: set content or contentFrom")
		return nil, origin, false
	case !isRef:
		return []byte(*s.Content), origin, true
	case origin.FromClass():
		r.faults.Add(field+".contentFrom", "a class has no namespace to read from: use content")
		return nil, origin, false
	}

	origin.Secret = ref.Kind == KindSecret
	data, exists := r.Content[ref]
	content, ok = data[key]
	switch {
	case !exists:
		r.faults.addAsf(api.ReasonContentMissing, field+".contentFrom", "there is no %s %q in namespace %q: create it", ref.Kind, ref.Name, r.Pool.Namespace)
	case !ok:
		r.faults.addAsf(api.ReasonContentMissing, field+".contentFrom", "%s %q has no key %q: add it, or choose from %v", ref.Kind, ref.Name, key, slices.Sorted(maps.Keys(data)))
	}
	return content, origin, ok
}

// checkSize refuses too much content before anything parses or renders it.
func (r *resolver) checkSize(pieces []Piece) {
	total := 0
	for _, p := range pieces {
		total += p.Size
	}
	if total > MaxPayload {
		largest := slices.MaxFunc(pieces, func(a, b Piece) int { return cmp.Compare(a.Size, b.Size) })
		r.faults.Add(largest.Field, "is %d of %d bytes, and a payload may have %d (512 KiB): have a script fetch large content instead", largest.Size, total, MaxPayload)
	}
}
