package inventory

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// Sharing lets a routine poll skip a read of its own, where a listing for the whole cluster
// agrees with the last one. Whatever differs is read again, so no change is learnt from a listing.
type Sharing struct {
	// MaxAge is how old a listing may be. With zero, none is used.
	MaxAge time.Duration
	// AsOf is when the oldest listing began that stood in for a read, if any did.
	AsOf time.Time
}

func (s *Sharing) allowed() bool { return s != nil && s.MaxAge > 0 }

func (s *Sharing) use(began time.Time) {
	if s.AsOf.IsZero() || began.Before(s.AsOf) {
		s.AsOf = began
	}
}

// scalingGroup returns the Auto Scaling group of a node group that has just been read.
func (r Reader) scalingGroup(ctx context.Context, g *aws.NodeGroup) (*aws.ScalingGroup, error) {
	if last := r.Cache.groups[g.Name]; r.Sharing.allowed() && last.Scaling != nil && reflect.DeepEqual(&last.NodeGroup, g) {
		if listing := r.AWS.ScalingGroups(ctx, r.Identity.Cluster, r.Sharing.MaxAge); reflect.DeepEqual(listing.Items[g.ScalingGroup], last.Scaling) {
			r.Sharing.use(listing.Began)
			return last.Scaling, nil
		}
	}
	found, err := r.AWS.ScalingGroup(ctx, g.ScalingGroup)
	keep(&r.Cache.groups, g.Name, Group{NodeGroup: *g, Scaling: found})
	return found, err
}

// Object returns the current object of a revision, or nil if there is none.
func (r Reader) Object(ctx context.Context, revision string) (*aws.Object, error) {
	key := r.Identity.Key(revision)
	if last := r.Cache.objects[key]; r.Sharing.allowed() && last != nil {
		if listing := r.AWS.Objects(ctx, r.Identity.Storage, r.Identity.ClusterPrefix(), r.Sharing.MaxAge); listing.Items[key] == last.Stamp {
			r.Sharing.use(listing.Began)
			return last, nil
		}
	}
	found, err := r.AWS.Object(ctx, r.Identity.Storage, key)
	keep(&r.Cache.objects, key, found)
	return found, err
}

// UnchangedTemplate returns the pool's template with the versions that were last read, or nil
// unless a listing shows that none was added since, and that a needed one is still there.
// It shows that only of the default and the latest.
func (r Reader) UnchangedTemplate(ctx context.Context, needed int64) (*aws.Template, []aws.TemplateVersion) {
	last := r.Cache.template
	i := slices.IndexFunc(last, func(v aws.TemplateVersion) bool { return v.Default })
	if !r.Sharing.allowed() || i < 0 {
		return nil, nil
	}
	byDefault, latest := last[i], last[len(last)-1]
	if needed != byDefault.Number && needed != latest.Number {
		return nil, nil
	}
	listing := r.AWS.Templates(ctx, r.Identity.Cluster, r.Sharing.MaxAge)
	t := listing.Items[r.Identity.Template()]
	if t == nil || t.ID != latest.TemplateID || t.Default != byDefault.Number || t.Latest != latest.Number {
		return nil, nil
	}
	r.Sharing.use(listing.Began)
	return t, last
}
