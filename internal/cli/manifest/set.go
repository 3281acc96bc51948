// Package manifest reads pools, classes, Secrets and ConfigMaps from files. It
// reads them as kubectl would, and judges them as the API server would.
package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// A Set is what some files hold. An object with faults is in it too, without
// the fields that could not be read. The zero value is an empty Set.
type Set struct {
	// Pools has claims too, which keep their kind.
	Pools   map[types.NamespacedName]*api.NodePool
	Classes map[string]*api.NodePoolClass
	// Content has the Secrets and ConfigMaps of each namespace.
	Content map[string]pool.Content

	// Faults are what the API server would refuse.
	Faults []Problem
	// Partial is true if a document could not be read, so objects may be missing.
	Partial bool

	sources map[ID]*source
}

// An ID names an object. A claim has the ID of the pool that it becomes.
type ID struct {
	Kind      string
	Namespace string
	Name      string
}

// PoolID returns the ID of a pool or a claim.
func PoolID(p *api.NodePool) ID { return ID{api.NodePoolKind, p.Namespace, p.Name} }

// ClassID returns the ID of a class.
func ClassID(name string) ID { return ID{Kind: api.NodePoolClassKind, Name: name} }

func (id ID) String() string {
	if id.Name == "" {
		return id.Kind
	}
	return id.Kind + " " + path.Join(id.Namespace, id.Name)
}

// AddPool adds a pool or a claim, in the place of any other of its name.
func (s *Set) AddPool(p *api.NodePool) {
	put(&s.Pools, types.NamespacedName{Namespace: p.Namespace, Name: p.Name}, p)
}

// AddClass adds a class, in the place of any other of its name.
func (s *Set) AddClass(c *api.NodePoolClass) { put(&s.Classes, c.Name, c) }

// AddContent adds the decoded data of a Secret or a ConfigMap.
func (s *Set) AddContent(namespace string, ref pool.Ref, data map[string][]byte) {
	content := s.Content[namespace]
	put(&content, ref, data)
	put(&s.Content, namespace, content)
}

func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// PoolNames returns the names of the pools in any of some sets, sorted.
func PoolNames(sets ...*Set) []types.NamespacedName {
	var names []types.NamespacedName
	for _, s := range sets {
		names = slices.AppendSeq(names, maps.Keys(s.Pools))
	}
	slices.SortFunc(names, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(names)
}

// Refused reports whether the API server would refuse an object.
func (s *Set) Refused(id ID) bool { return s.sources[id] != nil && len(s.sources[id].faulty) > 0 }

// Explains reports whether one of Faults is at, above or below a field, so that
// another complaint about it would be an echo.
func (s *Set) Explains(id ID, field string) bool {
	return s.sources[id] != nil && s.sources[id].explains(field)
}

// Locate returns a problem with the file and line of an object's field.
func (s *Set) Locate(id ID, field, message string) Problem {
	if src := s.sources[id]; src != nil {
		return src.locate(field, message)
	}
	return Problem{Object: id.String(), Field: field, Message: message}
}
