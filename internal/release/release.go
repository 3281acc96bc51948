// Package release holds a class's rules for releases: which are blocked, and which are
// too old. It is pure. A release is one of an image of EKS's, or an AMI of the class's.
package release

import (
	"slices"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
)

// Rules are a class's, for one image.
type Rules struct {
	class *api.NodePoolClass
	// family is set for an image of EKS's, and image for one of the class's.
	family api.Family
	image  string
}

// OfFamily returns the rules for a family of EKS's images.
func OfFamily(class *api.NodePoolClass, family api.Family) Rules {
	return Rules{class: class, family: family}
}

// OfImage returns the rules for one of the class's images.
func OfImage(class *api.NodePoolClass, name string) Rules { return Rules{class: class, image: name} }

// Blocked reports whether a class blocks a release. An entry may leave out what differs
// between Kubernetes versions, or Bottlerocket's commit.
func Blocked(class *api.NodePoolClass, release string) bool {
	head, tail, _ := strings.Cut(release, "-")
	return release != "" && slices.ContainsFunc(class.Spec.Releases.Blocked, func(entry string) bool {
		return entry == release || (head != "ami" && (entry == head || entry == tail))
	})
}

// Usable reports whether a release is known, and not blocked.
func (r Rules) Usable(release string) bool { return release != "" && !Blocked(r.class, release) }

// An Unmet requirement is one that a release is too old for.
type Unmet struct {
	api.Requirement

	Due bool
}

// Unmet returns a requirement that a release is too old for, or nil. One that is due goes first.
func (r Rules) Unmet(release string) *Unmet {
	var found *Unmet
	for i, required := range r.class.Spec.Releases.Required {
		var facts api.RequirementFacts
		if i < len(r.class.Status.Required) {
			facts = r.class.Status.Required[i]
		}
		older := required.Image == r.image && slices.Contains(facts.Older, release)
		if r.image == "" {
			older = required.Family == r.family && ami.Compare(patch(r.family, release), patch(r.family, required.Release)) < 0
		}
		if older && release != "" && (found == nil || facts.Due || !found.Due) {
			found = &Unmet{required, facts.Due}
		}
	}
	return found
}

// Good reports whether a pool may stay on a release.
func (r Rules) Good(release string) bool { return r.Usable(release) && r.Unmet(release) == nil }

// Behind reports whether a pool has to leave a release.
func (r Rules) Behind(release string) bool { return release != "" && !r.Good(release) }

// Overdue reports whether a pool has to leave a release in spite of its own brakes.
func (r Rules) Overdue(release string) bool {
	unmet := r.Unmet(release)
	return unmet != nil && unmet.Due
}

// patch returns the part of a release that all Kubernetes versions share.
func patch(family api.Family, release string) string {
	head, tail, cut := strings.Cut(release, "-")
	if !cut || ami.TraitsOf(family).OwnReleaseNumbers {
		return head
	}
	return tail
}
