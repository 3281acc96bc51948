package simulation

import (
	"slices"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// Accidents to the control plane. None of them asks for anything, so by promise 9 none
// may cost a node.

// forgets reports whether a control plane may now lose what it knows, and notes that it
// does. It may not while a pool is deleted: one that has left Git cannot be taken back.
func (h *history) forgets() bool {
	if slices.ContainsFunc(h.pools, func(p *poolModel) bool { return p.leaving }) {
		return false
	}
	h.adopting, h.rebuilt = true, true
	return true
}

// deafen notes that edits may not be heard until a repair.
func (h *history) deafen() {
	if h.deafUntil = (time.Time{}); h.deafFrom.IsZero() {
		h.deafFrom = time.Now()
	}
}

func (h *history) deaf() bool { return !h.deafFrom.IsZero() && h.deafUntil.IsZero() }

// repair applies the manifests until the control plane is whole.
func (h *history) repair() {
	if !h.deaf() && h.Intact() {
		return
	}
	// What was lost a moment ago may have yet to go.
	h.Run(2 * maxLag)
	h.note("repair")
	if slices.ContainsFunc(h.pools, func(p *poolModel) bool { return p.leaving }) {
		h.clearWay() // A pool that is deleted in the foreground comes back only once it has gone.
	}
	h.Repair()
	if !h.Until(2*time.Hour, h.Intact) {
		h.violate("applying the manifests again does not repair the control plane: %s", h.describe(h.pools[0]))
	}
	h.deafUntil = time.Now()
}

func (h *history) rebuild(*poolModel) {
	if h.forgets() {
		h.Rebuild()
	}
}

func (h *history) losePackage(*poolModel) {
	if !h.forgets() {
		return
	}
	h.deafen()
	for range pick(h, 1, 1, 2) {
		switch what := pick(h, "Provider", "Provider", "Function", "XRD", "XRD", api.NodePoolKind, api.NodePoolKind,
			mr.NodeGroupKind, mr.LaunchTemplateKind, mr.ObjectKind, api.NodePoolClassKind, api.ClusterProviderConfigKind); what {
		case "Provider":
			down := pick(h, 0, 10*time.Second, 3*time.Minute)
			h.note("    the Provider, for %s", down)
			h.LoseProvider(down)
		case "Function":
			h.note("    the Function")
			h.LoseFunction()
		case "XRD":
			h.note("    the XRD")
			h.LoseXRD()
		default:
			h.note("    the CRD of %s", what)
			h.LoseCRD(what)
		}
	}
	if h.chance(0.3) {
		h.Run(pick(h, 0, 20*time.Second, 2*time.Minute))
		h.Repair()
	}
}

func (h *history) restore(*poolModel) {
	if !h.forgets() {
		return
	}
	how := world.Restore{
		PoolsAfter: pick(h, 0, 10*time.Second, 3*time.Minute), CollectorAfter: pick(h, 0, 30*time.Second, 5*time.Minute),
		Status: h.chance(0.5), FieldManagers: h.chance(0.5),
	}
	h.note("    %+v", how)
	h.deafen()
	h.Restore(how)
	h.Run(max(how.PoolsAfter, how.CollectorAfter))
}

func (h *history) loseReferences(p *poolModel) {
	if !h.forgets() {
		return
	}
	if h.chance(0.6) {
		h.note("    the pool's")
		h.EraseReferences(namespace, p.name)
		return
	}
	h.note("    the owner's")
	h.deafen()
	h.Disown(namespace, p.name)
}

func (h *history) deleteByHand(p *poolModel) {
	composed := h.Composed(namespace, p.name)
	if len(composed) == 0 || !h.forgets() {
		return
	}
	if h.chance(0.6) {
		composed = append(composed[:0], pick(h, composed...))
	}
	for _, o := range composed {
		h.note("    %T %s", o, o.GetName())
		h.Delete(o)
	}
}

// abandon deletes a pool under Orphan, and later takes its nodes back.
func (h *history) abandon(p *poolModel) {
	if !p.exists || h.deaf() || !h.forgets() {
		return
	}
	if h.chance(0.5) {
		h.invalidate(p)
	}
	p.orphan = true
	h.apply(p)
	h.Run(propagation)
	h.note("%s: deleted", p.name)
	h.deafen()
	pick(h, h.Delete, h.DeleteInForeground)(p.manifest())
	h.Run(pick(h, 0, 20*time.Second, 3*time.Minute))
	h.note("%s: created", p.name)
	h.apply(p)
}

func (h *history) pauseLeader(*poolModel) {
	h.wakeLeader()
	anyCall, left := h.chance(0.3), h.rand.IntN(4)
	if anyCall {
		left = h.rand.IntN(60)
	}
	h.pause = h.PauseLeader(func(beforeAWSWrite bool) bool {
		if anyCall || beforeAWSWrite {
			left--
		}
		if left < 0 {
			h.note("the leader is paused")
		}
		return left < 0
	})
}

func (h *history) wakeLeader() {
	if h.pause == nil {
		return
	}
	h.note("the leader wakes")
	h.pause.Wake()
	h.Run(time.Second)
	if h.pause.Writes > 0 {
		h.violate("promise 9: a leader wrote %d times after its lease had lapsed", h.pause.Writes)
	}
	h.pause = nil
}
