package change

import (
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// Serving is the group whose nodes serve.
type Serving struct {
	Group string
	Shape mr.GroupShape

	Revision string
	// Fingerprint is nil if the revision's template version is not known.
	Fingerprint *string

	KubernetesVersion string
	Release           string

	// Pool is what the group was made from. Only a preview has that, so only it
	// learns of the edits that apply at once.
	Pool *resolved.Pool
}

// A Change is the difference between the nodes that serve and a pool.
type Change struct {
	// Effect is the worst that happens.
	Effect Effect
	// Fields are those that differ, as far as is known, each with its worst effect.
	Fields []Difference
	// FromClass is true if the class is among the causes of a roll or a replacement.
	FromClass bool
}

// A Difference is a field that differs, with what that alone would do.
type Difference struct {
	Name   string
	Effect Effect
}

// Diff returns what it takes to bring a group to a pool. The class may have set
// a field that the pool did not.
func Diff(from Serving, to *resolved.Pool) Change {
	var c Change
	if from.Group != to.Group {
		c.reshape(from.Shape, to)
	}
	if from.Revision != to.Target.Revision {
		c.revise(from.Fingerprint, to.Fingerprint)
	}
	if to.Shape.AMIType != mr.AMITypeCustom {
		c.upgrade(from, to)
	}
	if from.Group != to.Group && to.Identity.Group(from.Shape) == to.Identity.Group(to.Shape) {
		for i := range c.Fields {
			c.Fields[i].Effect = Replace // The group is new for their sake alone.
		}
	}
	for _, f := range Fields {
		if from.Pool != nil && f.differs != nil && f.differs(from.Pool, to) {
			c.add(min(f.Effect, InPlace), false, f.shownAs())
		}
	}
	return c
}

// Names lists the fields that differ.
func (c *Change) Names() []string {
	var names []string
	for _, f := range c.Fields {
		names = append(names, f.Name)
	}
	return names
}

func (c *Change) reshape(from mr.GroupShape, to *resolved.Pool) {
	c.Effect = Replace
	for _, f := range Fields {
		if f.shape != nil && f.shape(from) != f.shape(to.Shape) && (f.decides == nil || f.decides(to.Sources.Merged)) {
			c.add(Replace, f.classReshapes != nil && f.classReshapes(from, to), f.shownAs())
		}
	}
}

func (c *Change) revise(running *string, asked string) {
	c.Effect = max(c.Effect, Roll)
	if running == nil {
		return
	}
	from, to := parse(*running), parse(asked)
	var names []string
	for _, f := range inputs {
		if from.differs(to, f.code) && (f.code != clusterCode || clusterChanged(from, to)) {
			names = append(names, f.shownAs())
		}
	}
	if len(names) == 0 {
		names = []string{"revision"} // A fingerprint is short enough to miss a change.
	}
	c.add(Roll, classChanged(from, to), names...)
}

// upgrade adds the moves of one of EKS's images, which make no revision.
func (c *Change) upgrade(from Serving, to *resolved.Pool) {
	version, release := to.Target.KubernetesVersion, to.Target.Release
	if c.Effect == Replace {
		// A new group has these whether they were asked for or not.
		version, release = to.KubernetesVersion, to.Boot.Release
	}
	if version != "" && version != from.KubernetesVersion {
		c.add(Roll, to.FollowsVersion, versionPath, releasePath)
	} else if release != "" && release != from.Release {
		c.add(Roll, to.FollowsRelease, releasePath)
	}
}

func (c *Change) add(effect Effect, fromClass bool, names ...string) {
	c.Effect, c.FromClass = max(c.Effect, effect), c.FromClass || fromClass
	for _, name := range names {
		if !slices.ContainsFunc(c.Fields, func(f Difference) bool { return f.Name == name }) {
			c.Fields = append(c.Fields, Difference{name, effect})
		}
	}
}
