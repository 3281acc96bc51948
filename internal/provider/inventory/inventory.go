package inventory

import (
	"context"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// An Inventory is everything in AWS that names one of a pool's revisions.
type Inventory struct {
	Versions []aws.TemplateVersion
	Groups   []GroupInventory
	// Instances has the revision of each instance that is not terminating.
	Instances []mr.RevisionInfo
}

// A GroupInventory is one of the pool's groups, with what it can launch.
type GroupInventory struct {
	*Group
	History

	// Launches is the revision that its Auto Scaling group starts nodes from.
	Launches mr.RevisionInfo
}

// Inventory reads the whole pool, in the order in which a revision spreads: from a
// version to a group to instances. A revision on the move is so seen at least once.
func (r Reader) Inventory(ctx context.Context) (Inventory, error) {
	versions, err := r.Versions(ctx)
	if err != nil {
		return Inventory{}, err
	}
	return r.InventoryWith(ctx, versions)
}

// InventoryWith is Inventory for versions that have just been read.
func (r Reader) InventoryWith(ctx context.Context, versions []aws.TemplateVersion) (Inventory, error) {
	s := Inventory{Versions: versions}
	groups, err := r.Groups(ctx)
	if err != nil {
		return Inventory{}, err
	}
	for _, g := range groups {
		found := GroupInventory{Group: g}
		if found.History, err = r.History(ctx, g); err != nil {
			return Inventory{}, err
		}
		if g.Scaling != nil {
			if found.Launches, err = r.Launches(ctx, g.Scaling.Template); err != nil {
				return Inventory{}, err
			}
		}
		s.Groups = append(s.Groups, found)
	}

	instances, err := r.AWS.Instances(ctx, r.Identity.Tags(nil))
	if err != nil {
		return Inventory{}, err
	}
	for _, instance := range instances {
		if info, ok := r.Identity.ParseInstanceTags(instance.Tags); ok {
			s.Instances = append(s.Instances, info)
		}
	}
	return s, nil
}

// Groups returns the groups that the pool owns, by name.
func (r Reader) Groups(ctx context.Context) ([]*Group, error) {
	names, err := r.AWS.NodeGroupNames(ctx, r.Identity.Cluster)
	if err != nil {
		return nil, err
	}
	var groups []*Group
	prefix := r.Identity.GroupPrefix()
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		g, err := r.Group(ctx, name)
		if err != nil {
			return nil, err
		}
		if g != nil && r.Identity.Owns(g.Tags) {
			groups = append(groups, g)
		}
	}
	return groups, nil
}

// Manager returns the newest term that any of some groups is tagged with, or nothing.
func Manager(groups []*Group) string {
	var newest string
	for _, g := range groups {
		if g != nil {
			newest = max(newest, naming.Manager(g.Tags))
		}
	}
	return newest
}

// Manager returns the newest term that any of the pool's groups is tagged with, or nothing.
func (s Inventory) Manager() string {
	groups := make([]*Group, len(s.Groups))
	for i, g := range s.Groups {
		groups[i] = g.Group
	}
	return Manager(groups)
}
