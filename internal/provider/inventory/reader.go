// Package inventory reads what a pool has in AWS, and tells from that what can
// still launch a node. Any failed look-up is an error, on which nothing is deleted.
package inventory

import (
	"context"
	"slices"
	"strings"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// maxCached bounds a Cache. Starting afresh only costs a few reads.
const maxCached = 64

// A Cache holds what has been read of a pool. Its zero value is ready, and the pool's lock guards it.
type Cache struct {
	// AWS never changes a template's version, nor an update that has ended.
	versions  map[aws.TemplateRef]marks
	histories map[string]*cachedHistory

	// These are the last reads, for Sharing to compare with.
	groups   map[string]Group
	objects  map[string]*aws.Object
	template []aws.TemplateVersion
}

func keep[K comparable, V any](in *map[K]V, key K, value V) {
	if *in == nil || len(*in) > maxCached {
		*in = map[K]V{}
	}
	(*in)[key] = value
}

// marks are the revisions that a version's description and instance tags name.
type marks struct {
	described, tagged mr.RevisionInfo
	// copied is true for a version of a template that EKS made.
	copied bool
}

type cachedHistory struct {
	ended map[string]aws.Update
	// missing has when each update was first listed and not found. The empty ID is the list.
	missing map[string]time.Time
	// history holds for as long as the group's time of modification is asOf.
	history History
	asOf    time.Time
}

// A Reader reads one pool.
type Reader struct {
	AWS      *aws.Client
	Identity naming.Identity
	Cache    *Cache
	// Sharing is nil if every read is to be the pool's own.
	Sharing *Sharing
	// Settle is how long AWS's reads may trail its writes.
	Settle time.Duration
}

// A Group is a node group with its Auto Scaling group.
type Group struct {
	aws.NodeGroup

	// Scaling is nil before EKS has created it, and after it has deleted it.
	Scaling *aws.ScalingGroup
}

// LiveSize is the size that the group aims for. EKS's own figure trails the
// autoscaler. During a roll it includes the nodes that EKS adds for the time.
func (g *Group) LiveSize() int32 {
	if g.Scaling != nil {
		return g.Scaling.Desired
	}
	return g.Size.Desired
}

// Serving reports whether the group has come up, and is not on its way out.
func (g *Group) Serving() bool {
	return g.State == mr.StateActive || g.State == mr.StateUpdating || g.State == mr.StateDegraded
}

// Group returns the group of a name, whoever owns it, or nil if there is none.
func (r Reader) Group(ctx context.Context, name string) (*Group, error) {
	return r.group(ctx, name, r.Identity.Owns)
}

// OthersGroup is Group, with the Auto Scaling group also of one that the pool does not own.
func (r Reader) OthersGroup(ctx context.Context, name string) (*Group, error) {
	return r.group(ctx, name, func(map[string]string) bool { return true })
}

func (r Reader) group(ctx context.Context, name string, withScaling func(tags map[string]string) bool) (*Group, error) {
	found, err := r.AWS.NodeGroup(ctx, aws.GroupRef{Cluster: r.Identity.Cluster, Name: name})
	if found == nil {
		return nil, err
	}
	g := &Group{NodeGroup: *found}
	if g.ScalingGroup != "" && withScaling(g.Tags) {
		if g.Scaling, err = r.scalingGroup(ctx, found); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Versions returns the versions of the pool's template, oldest first.
func (r Reader) Versions(ctx context.Context) ([]aws.TemplateVersion, error) {
	versions, err := r.AWS.TemplateVersions(ctx, r.Identity.Template())
	for _, v := range versions {
		r.remember(v)
	}
	r.Cache.template = versions
	return versions, err
}

// LastVersions returns what Versions last did, without a read.
func (r Reader) LastVersions() []aws.TemplateVersion { return r.Cache.template }

// Described returns the revision of a version that we created. It is empty for
// anyone else's, and exists is false for one that has been deleted.
func (r Reader) Described(ctx context.Context, ref aws.TemplateRef) (revision string, exists bool, err error) {
	m, exists, err := r.marks(ctx, ref)
	return m.described.Revision, exists, err
}

// Launches returns the revision that a version of any template would launch. It
// is empty if that is none of the pool's, or cannot be told.
func (r Reader) Launches(ctx context.Context, ref aws.TemplateRef) (mr.RevisionInfo, error) {
	m, _, err := r.marks(ctx, ref)
	return m.tagged, err
}

// Foreign reports whether a version is known to be neither one of the pool's
// revisions nor in one of EKS's copies.
func (r Reader) Foreign(ctx context.Context, ref aws.TemplateRef) (bool, error) {
	m, exists, err := r.marks(ctx, ref)
	return exists && !m.copied && m.tagged.Revision == "", err
}

func (r Reader) marks(ctx context.Context, ref aws.TemplateRef) (marks, bool, error) {
	if m, ok := r.Cache.versions[ref]; ok || ref.ID == "" {
		return m, ok, nil
	}
	v, err := r.AWS.TemplateVersion(ctx, ref)
	if v == nil {
		return marks{}, false, err
	}
	return r.remember(*v), true, nil
}

func (r Reader) remember(v aws.TemplateVersion) marks {
	m := marks{copied: strings.HasPrefix(v.TemplateName, "eks-")}
	if info, ours := naming.ParseDescription(v.Description); ours {
		m.described = info
	}
	m.tagged, _ = r.Identity.ParseInstanceTags(v.InstanceTags)
	keep(&r.Cache.versions, v.Ref(), m)
	return m
}

// A History is what a group's updates say of it.
type History struct {
	// Running is the update under way, if any.
	Running *aws.Update
	// LastRoll is the last roll that has ended, if any.
	LastRoll *aws.Update
	// LastSuccess is the last roll that succeeded, if any.
	LastSuccess *aws.Update
	// Repeated is true if the last two rolls both succeeded, with one target.
	Repeated bool
	// Failed are the rolls that failed with no success since.
	Failed []aws.Update
	// EditFailure is why the last edit in place failed, if it did.
	EditFailure *api.Failure
}

// History returns a group's history. It costs no read while the group stays as it was.
func (r Reader) History(ctx context.Context, g *Group) (History, error) {
	cached := r.Cache.histories[g.ARN]
	if cached == nil {
		cached = newHistory()
		keep(&r.Cache.histories, g.ARN, cached)
	}
	if g.State == mr.StateActive && !g.Modified.IsZero() && g.Modified.Equal(cached.asOf) {
		return cached.history, nil
	}

	settled := time.Since(g.Modified) >= r.Settle
	updates, err := r.updates(ctx, g, cached)
	if err != nil {
		return History{}, err
	}
	history := historyOf(updates)
	if settled && history.Running == nil {
		cached.history, cached.asOf = history, g.Modified
	}
	return history, nil
}

// NoteNoHistory records that a group, as it is now, has had no update.
func (r Reader) NoteNoHistory(g *Group) {
	cached := newHistory()
	cached.asOf = g.Modified
	keep(&r.Cache.histories, g.ARN, cached)
}

func newHistory() *cachedHistory {
	return &cachedHistory{ended: map[string]aws.Update{}, missing: map[string]time.Time{}}
}

func (r Reader) updates(ctx context.Context, g *Group, cached *cachedHistory) ([]aws.Update, error) {
	// If one read knows of something that the next does not, something is moving, or
	// else EKS has lost it. Only time tells the two apart.
	var updates []aws.Update
	moving := func(id string) bool {
		if cached.missing[id].IsZero() {
			cached.missing[id] = time.Now()
		}
		return time.Since(cached.missing[id]) < 2*r.Settle
	}

	ids, err := r.AWS.UpdateIDs(ctx, g.GroupRef)
	if aws.IsNotFound(err) && moving("") {
		return []aws.Update{{Running: true}}, nil
	}
	if err != nil {
		return nil, err
	}
	delete(cached.missing, "")
	slices.Sort(ids)
	for _, id := range ids {
		update, known := cached.ended[id]
		if !known {
			update, err = r.AWS.Update(ctx, g.GroupRef, id)
		}
		switch {
		case known:
		case aws.IsNotFound(err) && moving(id):
			update = aws.Update{Running: true}
		case aws.IsNotFound(err):
			continue
		case err != nil:
			return nil, err
		case !update.Running:
			cached.ended[id] = update
		}
		updates = append(updates, update)
	}
	return updates, nil
}

func historyOf(updates []aws.Update) History {
	slices.SortStableFunc(updates, func(a, b aws.Update) int { return a.Created.Compare(b.Created) })
	var h History
	for _, u := range updates {
		switch {
		case u.Running:
			if h.Running == nil || u.Roll {
				h.Running = &u
			}
		case !u.Roll:
			h.EditFailure = u.Failure
		case u.Failure != nil:
			h.LastRoll, h.Failed, h.Repeated = &u, append(h.Failed, u), false
		default:
			h.Repeated = h.LastRoll != nil && h.LastRoll.Failure == nil && h.LastRoll.Target == u.Target
			h.LastRoll, h.LastSuccess, h.Failed = &u, &u, nil
		}
	}
	return h
}
