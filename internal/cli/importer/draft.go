package importer

import (
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
)

// A source is all that one pool is made from.
type source struct {
	cluster *Cluster
	group   *Group
	options Options
	name    poolName
}

// A draft is a pool, with what it needs its class to offer.
type draft struct {
	source

	pool api.NodePool
	// binary is user data that is not text, and so goes into a ConfigMap.
	binary []byte

	family                  api.Family
	role                    string
	subnets, securityGroups []string

	// notes list what does not carry over, and faults why the pool is not valid.
	notes, faults []manifest.Problem
}

func (d *draft) notef(field, format string, args ...any) {
	d.notes = append(d.notes, d.group.problem(field, format, args...))
}

// convert tries each way to carry the user data, and returns the first pool that is
// valid. If none is, it returns the first that could be written, with its faults.
func convert(s source) *draft {
	var first *draft
	var why error
	for _, w := range waysFor(s.group) {
		d := newDraft(s, w.family)
		if err := w.carry(d, why); err != nil {
			why = err
			continue
		}
		if d.validate(); len(d.faults) == 0 {
			return d
		}
		if first == nil {
			first = d
		}
		why = errors.New(d.faults[0].Field + " would be refused: " + d.faults[0].Message)
	}
	return first
}

func newDraft(s source, family api.Family) *draft {
	d := &draft{source: s, family: family, pool: api.NodePool{
		TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.NodePoolKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name.namespace, Name: s.name.name},
		Spec:       api.NodePoolSpec{ClassName: s.options.Class},
	}}
	for _, err := range s.group.Unread {
		d.notef("", "%v", err)
	}
	d.noteOwner()
	d.carryGroup()
	d.carryTags()
	d.carryTemplate()
	d.noteLeftovers()
	return d
}

// read returns the pool and a class for it alone, as the command line would read them.
func (d *draft) read() *manifest.Set {
	class := classFor([]*draft{d})
	class.Status.Cluster = &d.cluster.Facts
	text, err := encode(class, []*draft{d})
	if err != nil {
		return &manifest.Set{Faults: []manifest.Problem{{Message: err.Error()}}}
	}
	return manifest.Read([]manifest.File{{Data: text}}, d.name.namespace)
}

// validate takes out the labels and tags that no pool may have, and records any other fault.
func (d *draft) validate() {
	spec := &d.pool.Spec
	for _, fault := range preview.Validate(d.read()).Errors {
		field, key, _ := strings.Cut(strings.TrimSuffix(fault.Field, "]"), "[")
		entries := map[string]map[string]string{"spec.labels": spec.Labels, "spec.tags": spec.Tags}[field]
		if _, refused := entries[key]; refused {
			delete(entries, key)
			d.notef(strings.TrimPrefix(fault.Field, "spec."), "does not carry over (%s)", fault.Message)
		}
	}
	findings := preview.Validate(d.read())
	for _, fault := range findings.Errors {
		d.faults = append(d.faults, d.group.problem(fault.Field, "%s", fault.Message))
	}
	for _, warning := range findings.Warnings {
		d.notef(warning.Field, "%s", warning.Message)
	}
}

func sorted(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
