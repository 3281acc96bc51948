package class

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// derivedName matches the end of every name that naming gives a node group.
var derivedName = regexp.MustCompile(`-[0-9a-f]{8}-[0-9a-f]{8}$`)

// leftBehind lists, by name, the class's groups in EKS that none of this control plane's
// NodeGroups is for. Only the groups that it lists are described each time.
func (m *memory) leftBehind(ctx context.Context, r *reading, cache client.Reader) ([]api.LeftBehindGroup, error) {
	names, err := r.conn.NodeGroupNames(ctx, r.identity.Cluster)
	if err != nil {
		return nil, err
	}
	// A resource is older than its group, so read after EKS none is missed.
	resources := &mr.NodeGroupList{}
	if err := cache.List(ctx, resources, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("cannot list NodeGroups: %w", err)
	}
	managed := map[string]bool{}
	for i := range resources.Items {
		if of := naming.Of(&resources.Items[i]); of.Account == r.identity.Account && of.Region == r.identity.Region && of.Cluster == r.identity.Cluster {
			managed[meta.GetExternalName(&resources.Items[i])] = true
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return managed[name] || !derivedName.MatchString(name) })
	// A group that a pool takes back, or that is made again, may come to be this class's.
	maps.DeleteFunc(m.othersGroups, func(name string, _ bool) bool {
		_, still := slices.BinarySearch(names, name)
		return !still
	})

	var left []api.LeftBehindGroup
	for _, name := range names {
		if m.othersGroups[name] || len(left) == api.MaxLeftBehind {
			continue
		}
		g, err := r.conn.NodeGroup(ctx, aws.GroupRef{Cluster: r.identity.Cluster, Name: name})
		if err != nil {
			return nil, err
		}
		if g == nil || g.State == mr.StateDeleting {
			continue
		}
		pool, class := r.identity, g.Tags[naming.TagClass]
		pool.Namespace, pool.Name = g.Tags[naming.TagNamespace], g.Tags[naming.TagPool]
		if pool.Owns(g.Tags) && strings.HasPrefix(name, pool.GroupPrefix()) && (class == "" || class == r.class.Name) {
			left = append(left, api.LeftBehindGroup{Name: name, Namespace: pool.Namespace, Pool: pool.Name})
		} else {
			m.othersGroups[name] = true
		}
	}
	return left, nil
}
