package inventory

import (
	"context"
	"maps"
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// Holds reports whether a node of a revision would find its payload now.
func (r Reader) Holds(ctx context.Context, info mr.RevisionInfo) (bool, error) {
	if info.Payload == nil {
		return true, nil
	}
	found, err := r.Object(ctx, info.Revision)
	return found != nil && found.Owner == r.Identity.Owner() && (info.Payload.Rotating || found.SHA256 == info.Payload.SHA256), err
}

// Stored returns every version of a revision's object.
func (r Reader) Stored(ctx context.Context, revision string) ([]aws.ObjectVersion, error) {
	key := r.Identity.Key(revision)
	versions, err := r.AWS.ObjectVersions(ctx, r.Identity.Storage, key)
	return slices.DeleteFunc(versions, func(v aws.ObjectVersion) bool { return v.Key != key }), err
}

// Owns reports whether the versions at one key are the pool's to delete. Whoever
// alters an object drops its mark, so seen says that it is known to have had ours.
func (r Reader) Owns(ctx context.Context, versions []aws.ObjectVersion, seen bool) (bool, error) {
	content := false
	for _, v := range versions {
		if v.Marker {
			continue
		}
		owner, err := r.AWS.VersionOwner(ctx, r.Identity.Storage, v)
		if err != nil || (owner != "" && owner != r.Identity.Owner()) {
			return false, err
		}
		content, seen = true, seen || owner != ""
	}
	// Markers alone are what an interrupted deletion of ours leaves.
	return len(versions) > 0 && (seen || !content), nil
}

// An Orphan is an object of the pool that nothing in Kubernetes stands for.
type Orphan struct {
	Revision string
	Versions []aws.ObjectVersion
	// Needed says why it must stay all the same, if it must.
	Needed string
}

// Orphans picks from a listing the objects that are the pool's own, and whose
// revision is not claimed.
func (r Reader) Orphans(ctx context.Context, s Inventory, listing []aws.ObjectVersion, claimed []string) ([]Orphan, error) {
	byRevision := map[string][]aws.ObjectVersion{}
	for _, v := range listing {
		if owner, revision, ok := r.Identity.ParseKey(v.Key); ok && owner == r.Identity && !slices.Contains(claimed, revision) {
			byRevision[revision] = append(byRevision[revision], v)
		}
	}
	var orphans []Orphan
	for _, revision := range slices.Sorted(maps.Keys(byRevision)) {
		ours, err := r.Owns(ctx, byRevision[revision], false)
		if err != nil {
			return nil, err
		}
		if ours {
			why, _ := s.Needs(r.Identity, revision)
			orphans = append(orphans, Orphan{Revision: revision, Versions: byRevision[revision], Needed: why})
		}
	}
	return orphans, nil
}
