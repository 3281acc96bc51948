package class

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
)

// groupsOf returns a class's NodeGroups. They are the cache's own, and only to be read.
func groupsOf(ctx context.Context, cache client.Reader, class string) ([]mr.NodeGroup, error) {
	groups := &mr.NodeGroupList{}
	if err := cache.List(ctx, groups, client.MatchingLabels{mr.LabelClass: class}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("cannot list the NodeGroups of class %q: %w", class, err)
	}
	return groups.Items, nil
}

// followed returns the class that one follows, or nil if there is none.
func followed(ctx context.Context, cache client.Reader, class *api.NodePoolClass) (*fleet.Class, error) {
	follow, other := class.Spec.Releases.Follow, &api.NodePoolClass{}
	if follow == nil {
		return nil, nil //nolint:nilnil // That is no error.
	}
	if err := cache.Get(ctx, client.ObjectKey{Name: follow.ClassName}, other); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	groups, err := groupsOf(ctx, cache, other.Name)
	return &fleet.Class{NodePoolClass: other, Pools: fleet.Pools(other, groups)}, err
}

// offer returns what Latest stands for, given the newest that a look-up has found.
func (r *reading) offer(l lookup, newest string) fleet.Offer {
	var last fleet.Offer
	if facts, exists := r.recorded(l); exists {
		last = fleet.Offer{Release: cmp.Or(facts.Release, facts.ID), Previous: facts.Previous, Proven: facts.Proven}
		if facts.ID != "" && facts.ID == facts.Newest {
			last.Release = "" // It was held back.
		}
	}
	var version string
	if l.step == stepReleases {
		version = l.version
	}
	return r.fleet.Offered(r.followed, l.asked.Name, version, newest, last, time.Now())
}

func requirementStep(i int) string { return fmt.Sprintf("spec.releases.required[%d]", i) }

// readRequirements finds which are due, and which AMIs are too old for each.
func (r *reading) readRequirements(ctx context.Context) {
	last := r.class.Status.Required
	for i, required := range r.class.Spec.Releases.Required {
		var facts api.RequirementFacts
		if required.By != nil {
			if facts.Due = !time.Now().Before(required.By.Time); !facts.Due {
				r.wait = min(r.wait, time.Until(required.By.Time))
			}
		}
		if facts.ID = required.ID; facts.ID != "" {
			var read bool
			if facts.Older, read = r.olderAMIs(ctx, requirementStep(i), required); !read {
				// With none taken for older, a pool that has moved would go back.
				at := slices.IndexFunc(last, func(f api.RequirementFacts) bool { return f.ID == facts.ID && !f.Unread })
				if facts.Unread = at < 0; !facts.Unread {
					facts.Older = last[at].Older
				}
			}
		}
		r.required = append(r.required, facts)
	}
}

func (r *reading) olderAMIs(ctx context.Context, step string, required api.Requirement) (older []string, read bool) {
	if r.conn == nil {
		return nil, false
	}
	ids := r.fleet.AMIs(required.Image)
	for _, facts := range r.images {
		if facts.Name == required.Image && facts.ID != "" {
			ids = append(ids, facts.ID)
		}
	}
	found, err := r.conn.Images(ctx, append(slices.Clip(ids), required.ID))
	floor, exists := found[required.ID]
	if err == nil && !exists {
		err = fmt.Errorf("%s has no AMI %s: correct the id, or share the AMI with this account", r.identity.Region, required.ID)
	}
	if !r.passed(step, err) {
		return nil, false
	}
	older = slices.DeleteFunc(ids, func(id string) bool { return !found[id].Created.Before(floor.Created) })
	return slices.Compact(slices.Sorted(slices.Values(older))), true
}
