package simulation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// Promise 10: the actions that need the brakes, and the checks that they work.

// invalidate makes a pool invalid, or hides its class's facts.
func (h *history) invalidate(p *poolModel) {
	switch how := h.rand.IntN(5); {
	case how < 2 && p.invalidAt.IsZero():
		h.note("    its Secret is missing")
		p.invalidAt = time.Now()
		h.apply(p)
	case how < 4 && h.class.strictAt.IsZero():
		h.note("    the policy is tightened")
		h.class.strictAt = time.Now()
		h.Apply(h.class.manifest())
	default:
		h.note("    the class's facts are hidden")
		h.outage(p)
	}
	h.Run(pick(h, 0, 20*time.Second))
}

// outage fails the calls that a class reads its facts with.
func (h *history) outage(*poolModel) {
	if h.endOutage != nil {
		return
	}
	cluster := h.chance(0.5)
	h.endOutage = h.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
		if call.Service == awssim.SSM || (cluster && call.Operation == "DescribeCluster") {
			return awssim.Denied(call.Service)
		}
		return nil
	}})
}

func (h *history) brakeInvalid(p *poolModel) {
	h.invalidate(p)
	switch pick(h, "pause", "class", "window", "grow", "grow") {
	case "pause":
		p.pausedAt = cmp.Or(p.pausedAt, time.Now())
	case "class":
		h.class.pausedAt = cmp.Or(h.class.pausedAt, time.Now())
		h.Apply(h.class.manifest())
	case "window":
		p.windowedAt = cmp.Or(p.windowedAt, time.Now())
	case "grow":
		p.max += 2
	}
	h.apply(p)
}

// queueAndBreak leaves an edit behind a pause, which an invalid pool then lifts, or
// swaps for another brake or a revert.
func (h *history) queueAndBreak(p *poolModel) {
	p.pausedAt = cmp.Or(p.pausedAt, time.Now())
	pick(h, editFile, editTypes)(h, p)
	h.Run(time.Minute)
	h.invalidate(p)
	h.Run(propagation)
	if p.pausedAt = (time.Time{}); h.chance(0.5) {
		h.revert(p)
	}
	if h.chance(0.5) {
		h.brakeInvalid(p)
	}
	h.apply(p)
}

func (h *history) failAndRevert(p *poolModel) {
	fail(awssim.VersionUpdate)(h, p)
	editFile(h, p)
	h.Until(5*time.Minute, func() bool {
		return world.Condition(h.Pool(namespace, p.name), api.TypeDegraded).Reason == api.ReasonRolloutFailed
	})
	p.pausedAt = cmp.Or(p.pausedAt, time.Now())
	h.revert(p)
}

// breakSuccessor deletes the new group of a replacement at the worst time: when it has
// been seen to serve, and the old one has yet to go.
func (h *history) breakSuccessor(p *poolModel) {
	editTypes(h, p)
	var successor string
	if !h.Until(5*time.Minute, func() bool {
		for _, o := range h.Composed(namespace, p.name) {
			if g, ok := o.(*mr.NodeGroup); ok && g.Status.AtProvider.Rollout.Phase == mr.PhaseRetiring {
				successor = identityOf(p.name).Group(g.Spec.ForProvider.GroupShape)
			}
		}
		return successor != ""
	}) || slices.ContainsFunc(groupsOf(h.AWS.Snapshot(), p), func(g awssim.Group) bool { return !serving(g) }) {
		return
	}
	h.note("    %s is deleted in the console", successor)
	h.RestartProvider(timing.Settle + time.Second)
	p.asked, p.brokenAt = p.asked+1, time.Now()
	_, _ = h.AWS.Console(&eks.DeleteNodegroupInput{ClusterName: new(awssim.DefaultCluster), NodegroupName: &successor})
}

// heard reports whether an edit of some time, if it is not zero, must have reached the
// provider that is writing. Only a lost package or pool can keep it from that.
func (h *history) heard(p *poolModel, at time.Time) bool {
	if at.IsZero() || !p.exists || h.Caller() != h.Plane {
		return false
	}
	if p.createdAt.After(at) {
		at = p.createdAt
	}
	if !h.deafFrom.IsZero() && h.deafFrom.Sub(at) < propagation && (h.deaf() || time.Since(h.deafUntil) < propagation) {
		return false
	}
	return time.Since(at) > propagation
}

// brake says what must keep a pool's nodes from being replaced now, if anything does. A
// policy that refuses a pool still lets it end on what one of its groups has reached.
func (h *history) brake(p *poolModel, toReached bool) string {
	switch {
	case h.heard(p, p.invalidAt) || (h.heard(p, h.class.strictAt) && !toReached):
		return "the pool was invalid"
	case p.override == nil && (h.heard(p, p.pausedAt) || h.heard(p, h.class.pausedAt)):
		return "the pool was paused"
	}
	return ""
}

// checkBrakes looks at the pools before what is wrong with them is put right.
func (h *history) checkBrakes() {
	invalid := func(p *poolModel) bool {
		return !p.invalidAt.IsZero() || !h.class.strictAt.IsZero() || h.endOutage != nil
	}
	s := h.AWS.Snapshot()
	if !slices.ContainsFunc(h.pools, func(p *poolModel) bool { return invalid(p) || launchesFailed(s, p) != nil }) {
		return
	}
	h.repair()
	h.Run(3 * propagation)

	s = h.AWS.Snapshot()
	for _, p := range h.pools {
		if composed := h.Composed(namespace, p.name); !p.exists || !slices.ContainsFunc(composed, isLiveTemplate) || !slices.ContainsFunc(composed, isLiveGroup) {
			continue // It has lost its resources, and cannot be composed again while it is invalid.
		}
		degraded := world.Condition(h.Pool(namespace, p.name), api.TypeDegraded)
		if u := launchesFailed(s, p); u != nil && time.Since(u.Ended) > propagation && degraded.Status != corev1.ConditionTrue {
			h.violate("promise 10: new nodes get the revision of failed update %s, and nothing says so: %s", u.ID, h.describe(p))
		}
		if groups := groupsOf(s, p); invalid(p) && len(groups) == 1 && idle(groups[0]) && groups[0].Size.Max < p.max {
			h.violate("promise 10: an invalid pool has not grown from %d nodes to %d: %s", groups[0].Size.Max, p.max, h.describe(p))
		}
	}
}

// idle reports whether EKS has been able to take an update for some time.
func idle(g awssim.Group) bool {
	return g.Status == ekstypes.NodegroupStatusActive && time.Since(g.Modified) > propagation
}

// launchesFailed returns the failed roll whose version a pool's new nodes would get, or nil.
func launchesFailed(s awssim.Snapshot, p *poolModel) *awssim.Update {
	for _, g := range groupsOf(s, p) {
		if past := rolls(&g); len(past) > 0 && serving(g) {
			last := past[len(past)-1]
			if last.Status == ekstypes.UpdateStatusFailed && g.AutoScaling.Source.Number == last.Template.Number && last.Template.Number != g.Template.Number {
				return &last
			}
		}
	}
	return nil
}
