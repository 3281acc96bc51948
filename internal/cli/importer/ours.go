package importer

import (
	"bytes"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

// owner returns the pool that a group was made for, if NodePool made it.
func (g *Group) owner() (poolName, bool) {
	owner := naming.Identity{Cluster: value(g.EKS.ClusterName), Namespace: g.EKS.Tags[naming.TagNamespace], Name: g.EKS.Tags[naming.TagPool]}
	// Tags may have been copied to another group. The name cannot be.
	return poolName{owner.Namespace, owner.Name}, owner.Owns(g.EKS.Tags) && strings.HasPrefix(g.Name, owner.GroupPrefix())
}

// revision returns what NodePool noted on the template's version, if it wrote that.
func (g *Group) revision() (mr.RevisionInfo, bool) { return naming.ParseDescription(g.Description) }

// noteOwner pauses a pool that has its group already. Applied, it would be an edit, and might roll the nodes.
func (d *draft) noteOwner() {
	if _, ours := d.group.owner(); ours {
		d.pool.Spec.Rollout.Paused = new(true)
		d.notef("", "is NodePool's own, for pool %s/%s: keep that pool's manifest if you have it. This one takes the group back with no handover, "+
			"and is paused until you have read nodepool status. Windows, deadlines and other settings that AWS does not hold are not in it", d.name.namespace, d.name.name)
	}
}

// checkRendersAlike makes sure that nothing was lost with the part of the user data that NodePool wrote.
// Bottlerocket's is all settings, of which none is dropped.
func (d *draft) checkRendersAlike() error {
	revision, ours := d.group.revision()
	if format := ami.TraitsOf(d.family).Format; !ours || format == ami.FormatBottlerocket || format == ami.FormatOpaque {
		return nil
	}
	set := d.read()
	if p := set.Pools[types.NamespacedName{Namespace: d.name.namespace, Name: d.name.name}]; p != nil {
		if boot, err := preview.Boot(set, p); err == nil {
			boot.Revision = revision.Revision
			if rendered, err := userdata.Render(boot); err == nil && bytes.Equal(rendered.Template, d.group.UserData) {
				return nil
			}
		}
	}
	return errors.New("NodePool rendered it from fields that cannot be read back")
}

// withoutPayload leaves out a payload in S3, which may hold Secrets, and the stub, whose
// object goes with the old revision.
func withoutPayload(d *draft, _ error) error {
	if ami.TraitsOf(d.family).Nodeadm {
		if _, err := d.liftFromParts(d.group.UserData); err != nil {
			d.notef("node.kubelet", "does not carry over: %v", err)
		}
	}
	d.pool.Spec.Rollout.Paused = new(true)
	d.notef("userData", "is in S3, where it may hold Secrets, and does not carry over: copy node and userData from the pool's manifest")
	return nil
}
