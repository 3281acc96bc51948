package fleet

import (
	"cmp"
	"slices"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/release"
)

// A Class is one with its pools.
type Class struct {
	*api.NodePoolClass

	Pools []Pool
	// New is true while pools that run may have yet to report, as after a rebuild.
	New bool
}

// An Offer is what Latest stands for in a class, for one image.
type Offer struct {
	// Release is empty if none that is known will do.
	Release string
	// Previous is the one that was offered before it.
	Previous string
	// Proven is true if it has run healthy in the class that is followed.
	Proven bool
}

// Offered returns what Latest stands for, given the newest release that AWS has. version is
// empty for one of the class's images. followed is nil if there is no such class.
func (c Class) Offered(followed *Class, name, version, newest string, last Offer, now time.Time) Offer {
	usable := func(r string) bool {
		return r != "" && !release.Blocked(c.NodePoolClass, r) && (followed == nil || !release.Blocked(followed.NodePoolClass, r))
	}
	best := func(all ...string) string {
		var found string
		for _, r := range all {
			if usable(r) {
				found = ami.Newer(found, r) // AMIs have no order, so of those the first wins.
			}
		}
		return found
	}

	var offer Offer
	if follow := c.Spec.Releases.Follow; follow == nil {
		offer.Release = cmp.Or(best(newest), best(last.Release), best(last.Previous), best(c.running(name, version)...))
	} else {
		other := cmp.Or(followed, &Class{NodePoolClass: &api.NodePoolClass{}})
		proven := other.proven(name, version, now.Add(-soak(follow.Soak)))
		if last.Proven {
			proven = append(proven, last.Release, last.Previous)
		}
		if offer.Release = best(proven...); offer.Release != "" {
			offer.Proven = true
		} else {
			// This is for new pools. What runs has more to say for it than the newest.
			safe := func(all ...string) string {
				return best(slices.DeleteFunc(all, func(r string) bool { return other.doubts(image{name, version, r}) })...)
			}
			if offer.Release = cmp.Or(safe(c.running(name, version)...), safe(other.running(name, version)...)); offer.Release == "" && !c.New {
				offer.Release = safe(newest)
			}
		}
	}
	if offer.Previous = last.Previous; last.Release != offer.Release && usable(last.Release) {
		offer.Previous = last.Release
	}
	return offer
}

// running returns the releases of an image that pools run, first those of pools that follow Latest.
func (c Class) running(name, version string) []string {
	var all []string
	for _, follows := range []bool{true, false} {
		for _, p := range c.Pools {
			if p.runs.name == name && p.runs.version == version && follows == (!p.Keeps && !p.Pinned) && !slices.Contains(all, p.runs.release) {
				all = append(all, p.runs.release)
			}
		}
	}
	return all
}

// AMIs returns those that pools of one of the class's images run.
func (c Class) AMIs(name string) []string { return c.running(name, "") }

// proven returns the releases of an image that have run healthy since some time. Only the one
// that the class offers counts, since a pool forgets its failure once another is asked of it.
// So does one that every pool runs, unless it is an AMI: nothing says that those are newer.
func (c Class) proven(name, version string, since time.Time) []string {
	running := c.running(name, version)
	return slices.DeleteFunc(slices.Clone(running), func(r string) bool {
		offered := slices.ContainsFunc(c.Status.Images, func(f api.ImageFacts) bool {
			return f.Name == name && cmp.Or(f.Release, f.ID) == r && (version != "" || f.Newest == "" || f.Proven)
		})
		unanimous := version != "" && len(running) == 1
		return (!offered && !unanimous) || !c.proves(image{name, version, r}, since)
	})
}

// doubts reports whether a pool has yet to take a release, or has failed to.
func (c Class) doubts(candidate image) bool {
	return slices.ContainsFunc(c.Pools, func(p Pool) bool {
		takes := p.Open && p.wants.name == candidate.name && cmp.Or(p.wants.release, p.offered(c.NodePoolClass)) == candidate.release
		return takes && p.runs != candidate && (p.Verdict == mr.VerdictPending || p.Verdict == mr.VerdictUnhealthy)
	})
}

// offered returns the AMI that a class has for a pool's image, if that is one of its own.
func (p *Pool) offered(class *api.NodePoolClass) string {
	if i := slices.IndexFunc(class.Status.Images, func(f api.ImageFacts) bool { return f.Name == p.Image }); i >= 0 {
		return class.Status.Images[i].ID
	}
	return ""
}

func (c Class) proves(candidate image, since time.Time) bool {
	var witnessed bool
	for _, p := range c.Pools {
		switch {
		case p.runs != candidate:
		case p.Verdict == mr.VerdictUnhealthy || p.Unseen:
			return false
		case p.Serving.IsZero():
		case !p.Serving.After(since):
			witnessed = true
		case p.Since.After(since) && !p.Asked.IsZero():
			return false // It has only just taken it, or recovered.
		}
	}
	return witnessed && !c.doubts(candidate)
}
