package preview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/release"
)

// assumeRequired keeps the facts of the requirements that another class has too, and tells
// from the clock which are due.
func (s *side) assumeRequired(lender *api.NodePoolClass) {
	s.class.Status.Required = nil
	for _, required := range s.class.Spec.Releases.Required {
		var facts api.RequirementFacts
		if lender != nil {
			if i := slices.IndexFunc(lender.Spec.Releases.Required, same(required)); i >= 0 && i < len(lender.Status.Required) {
				facts = lender.Status.Required[i]
			}
		}
		facts.Due = required.By != nil && !time.Now().Before(required.By.Time)
		s.class.Status.Required = append(s.class.Status.Required, facts)
	}
}

func same(a api.Requirement) func(api.Requirement) bool {
	return func(b api.Requirement) bool { return equality.Semantic.DeepEqual(a, b) }
}

// mayHaveToMove reports whether an edit of the class's releases may reach a pool, now or
// at a requirement's date, for all that the files tell.
func mayHaveToMove(before, after *side, old *pool.Resolved) bool {
	was, is := before.class.Spec.Releases, after.class.Spec.Releases
	runs := cmp.Or(before.pool.Status.Release, old.Target.Release)
	if id := old.Machine.ImageID; runs == "" && !old.KeepsImage && !strings.HasPrefix(id, unknownAMI) {
		runs = id
	}
	blocks := slices.ContainsFunc(is.Blocked, func(entry string) bool {
		return !slices.Contains(was.Blocked, entry) && strings.HasPrefix(entry, "ami-") == old.Boot.SelfJoin
	})
	requires := slices.ContainsFunc(is.Required, func(r api.Requirement) bool {
		ours := r.Image == old.Standing.Image && (r.Image != "" || r.Family == old.Boot.Family)
		return ours && !slices.ContainsFunc(was.Required, same(r)) && (r.Image == "" || r.ID != runs)
	})
	switch {
	case runs == "":
		return blocks || requires
	case old.Boot.SelfJoin:
		return requires || (blocks && release.Blocked(after.class, runs))
	default:
		return (blocks || requires) && release.OfFamily(after.class, old.Boot.Family).Behind(runs)
	}
}
