// Package change knows every field of a pool and a class, in one table: its default
// from the class, what an edit of it does, its part in a revision's digest, and the
// capability that it needs. The function, the preview and docs/fields.md all read
// that table. It is pure.
package change

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// An Effect is what an edit does.
type Effect int

// The effects, from the mildest.
const (
	// Nothing changes for a running pool.
	Nothing Effect = iota
	// Control changes what NodePool may do with the pool, but not its group or nodes.
	Control
	// InPlace changes the group or the payload, and replaces no node.
	InPlace
	// Roll replaces every node within the group.
	Roll
	// Replace moves the pool to a new group.
	Replace
	// Refused is the effect of an edit of an immutable field.
	Refused
	// AsInAPool is the effect of a class's field that stands for fields of a pool.
	AsInAPool
)

func (e Effect) String() string {
	return [...]string{"nothing", "control", "in place", "roll", "replace", "refused", "as in a pool"}[e]
}

// ClassPrefix starts the path of a class's field.
const ClassPrefix = "class."

// A Field is one row of the table. Most rows set few of these.
type Field struct {
	// Path starts within a pool's spec, or with ClassPrefix.
	Path string
	// Effect is the usual one. Notes give the exceptions, and name in backquotes
	// the fields below Path that have no row of their own.
	Effect Effect
	Notes  string
	// name is what Diff calls the field, if not its path.
	name string

	// Capability must be in the class's policy.allow for a pool that Uses it.
	Capability api.Capability
	Uses       func(*api.NodePoolSpec) bool

	// fill gives a pool's settings the class's default.
	fill func(s, d *api.Settings)

	// digest writes the field's part of a revision, and nothing for its default.
	// code is a letter or digit that is stored with it, and never changes.
	code   string
	digest func(*digester, *resolved.Pool)
	// share is the part of that which the class gave.
	share share

	// shape is the field's value in a group, if only a new group can change it.
	// classReshapes reports whether the class caused a difference in it.
	shape         func(mr.GroupShape) string
	classReshapes func(from mr.GroupShape, to *resolved.Pool) bool
	// decides, if set, reports whether a pool takes that value from this field, and not from another.
	decides func(*api.Settings) bool

	// differs finds the edits that apply at once.
	differs func(from, to *resolved.Pool) bool
}

// Summary returns the field's effect as the docs give it.
func (f *Field) Summary() string {
	if f.Effect == InPlace && f.code != "" {
		return "in place, but roll with a named image"
	}
	return f.Effect.String()
}

func (f *Field) shownAs() string { return cmp.Or(f.name, f.Path) }

// Capabilities lists all that a class can allow.
func Capabilities() []api.Capability {
	var all []api.Capability
	for _, f := range Fields {
		if f.Capability != "" {
			all = append(all, f.Capability)
		}
	}
	return all
}

// in compares one value of two pools.
func in(value func(*resolved.Pool) any) func(from, to *resolved.Pool) bool {
	return func(from, to *resolved.Pool) bool { return !equality.Semantic.DeepEqual(value(from), value(to)) }
}

// inStoredOrder returns the rows that have a key: those that were released first,
// as listed, and then the others by key.
func inStoredOrder(released []string, key func(*Field) string) []*Field {
	rank := func(f *Field) int {
		if i := slices.Index(released, key(f)); i >= 0 {
			return i
		}
		return len(released)
	}
	rows := slices.DeleteFunc(slices.Clone(Fields), func(f *Field) bool { return key(f) == "" })
	slices.SortFunc(rows, func(a, b *Field) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(key(a), key(b))) })
	return rows
}

func sorted(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func set(items []string) string { return strings.Join(sorted(items), ",") }
