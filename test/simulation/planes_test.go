package simulation

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// notice is the most that a control plane takes to learn of a takeover before it writes.
var notice = 2 * timing.Settle

// secondPlane points Git at a new control plane, and leaves the old one running. That
// must have its pools already, since the last to take one over keeps it.
func (h *history) secondPlane(*poolModel) {
	s := h.AWS.Snapshot()
	unborn := func(p *poolModel) bool { return p.exists && len(groupsOf(s, p)) == 0 }
	if h.old != nil || h.adopting || slices.ContainsFunc(h.pools, unborn) || !h.forgets() {
		return
	}
	h.old, h.Plane = h.Plane, h.Twin()
}

// diverge asks each of two control planes for a replacement of its own, before either knows of the other.
func (h *history) diverge(p *poolModel) {
	if h.old != nil || !p.exists {
		return
	}
	if h.secondPlane(p); h.old == nil {
		return
	}
	other := *p
	other.types = []string{"r6i.large"}
	p.asked += 2 // There, and back.
	h.old.Apply(other.manifest())
	editTypes(h, p)
}

// superseded reports whether the old control plane must know by now that a pool is not its own.
func (h *history) superseded(p *poolModel) bool {
	return p.manager == h.Plane && time.Since(p.managedAt) > notice
}

// stoodDown reports whether there is no old control plane that still means to run a pool.
func (h *history) stoodDown(p *poolModel) bool {
	if h.old == nil || !slices.ContainsFunc(h.old.Composed(namespace, p.name), isLiveTemplate) {
		return true
	}
	return world.Condition(h.old.Pool(namespace, p.name), api.TypeDegraded).Reason == api.ReasonSuperseded
}

func isLiveGroup(o client.Object) bool {
	g, ok := o.(*mr.NodeGroup)
	return ok && g.DeletionTimestamp == nil && g.Spec.ForProvider.Target != nil
}

func isLiveTemplate(o client.Object) bool {
	_, ok := o.(*mr.LaunchTemplate)
	return ok && o.GetDeletionTimestamp() == nil
}

// useOldPlane edits or deletes a pool where it should no longer be. An edit before the
// takeover leaves the new control plane a commit behind.
func (h *history) useOldPlane(p *poolModel, harmless bool) {
	if pool := h.old.Pool(namespace, p.name); pool == nil || !slices.ContainsFunc(h.old.Composed(namespace, p.name), isLiveTemplate) {
		return
	}
	superseded := h.superseded(p) || h.stoodDown(p)
	if superseded && h.chance(0.3) {
		h.note("%s: deleted on the old plane", p.name)
		h.old.Delete(p.manifest())
		return
	}
	other := *p
	if other.file += 1000; h.chance(0.3) {
		other.types = []string{"r6i.large"}
	}
	switch {
	case superseded:
		other.min, other.max = 0, 1
	case harmless:
		return
	default:
		p.asked += 2 // There, and back.
	}
	h.note("%s: edited on the old plane", p.name)
	h.old.Apply(other.manifest())
}

// checkWriter follows who manages each pool, and holds the old control plane to that.
func (h *history) checkWriter(call awssim.Call, before, after awssim.Snapshot) {
	if in, ok := call.Input.(*s3.PutObjectInput); ok && call.Applied && before.Object(*in.Key) == nil {
		h.late[*in.Key] = h.Caller() == h.old
	}
	for _, p := range h.pools {
		if h.Caller() == h.old && h.superseded(p) && !reflect.DeepEqual(partOf(before, p), partOf(after, p)) {
			h.violate("promise 9: a control plane that was superseded called %s for %s", call.Operation, p.name)
		}
		for _, g := range groupsOf(after, p) {
			was := before.Group(g.Name)
			if p.manager != h.Caller() && naming.Manager(g.Tags) != "" && (was == nil || naming.Manager(was.Tags) != naming.Manager(g.Tags)) {
				p.manager, p.managedAt = h.Caller(), time.Now()
			}
		}
	}
}

// partOf returns what AWS holds for a pool, less what changes without a write.
func partOf(s awssim.Snapshot, p *poolModel) []any {
	identity := identityOf(p.name)
	part := []any{s.Template(identity.Template())}
	for _, g := range groupsOf(s, p) {
		part = append(part, g.Name, g.Status, g.Tags, len(g.Updates))
		if g.AutoScaling != nil {
			part = append(part, g.AutoScaling.Tags)
		}
	}
	for _, o := range s.Objects {
		if strings.HasPrefix(o.Key, identity.KeyPrefix()) {
			part = append(part, o.Key, len(o.Versions), o.Current)
		}
	}
	return part
}

// checkOldPlane holds at rest, after which the old control plane may be shut down.
func (h *history) checkOldPlane() {
	if h.old == nil {
		return
	}
	for _, p := range h.pools {
		if !h.stoodDown(p) {
			h.violate("the old control plane does not say that %s is superseded: %v", p.name, h.old.Pool(namespace, p.name).Status.Conditions)
		}
	}
	if h.chance(0.6) {
		h.old.Shutdown()
		h.old = nil
	}
}
