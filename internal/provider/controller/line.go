package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// woken is how many of the pools that wait for a slot are woken at once. One would do, but it may be stuck.
const woken = 3

// groupsInLine wakes the pools that wait for the class. For a free slot those are only the first
// few, since all would be the square of a class's pools. Each that leaves the line wakes the next.
func (w waker) groupsInLine(ctx context.Context, was *mr.NodeGroup, after client.Object) []reconcile.Request {
	now := time.Now()
	waits := func(g *mr.NodeGroup) xpv2.ConditionReason { return g.Status.AtProvider.Progress.Reason }
	holds := func(g *mr.NodeGroup) bool {
		return rollout.Hold(g, now) == api.ReasonHeldByClass || rollout.HoldsClass(g)
	}
	is, exists := after.(*mr.NodeGroup)
	everyone := holds(was) != (exists && holds(is))
	freed := rollout.Hold(was, now) != "" && changed(was, after, func(g *mr.NodeGroup) xpv2.ConditionReason { return rollout.Hold(g, now) })
	left := waits(was) == api.ReasonWaitingForSlot && changed(was, after, waits)

	groups := &mr.NodeGroupList{}
	if (!everyone && !freed && !left) || w.cache.List(ctx, groups, client.MatchingLabels{mr.LabelClass: was.Labels[mr.LabelClass]}, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	var requests []reconcile.Request
	var line []*mr.NodeGroup
	for i := range groups.Items {
		switch g := &groups.Items[i]; {
		case waits(g) == api.ReasonHeldByClass && (everyone || holds(was)), waits(g) == api.ReasonWaitingForSlot && everyone:
			requests = append(requests, request(g))
		case waits(g) == api.ReasonWaitingForSlot && g.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionTrue:
			line = append(line, g)
		}
	}
	slices.SortFunc(line, func(a, b *mr.NodeGroup) int {
		return cmp.Or(a.Status.AtProvider.Rollout.Since.Compare(b.Status.AtProvider.Rollout.Since.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, g := range line[:min(woken, len(line))] {
		requests = append(requests, request(g))
	}
	return requests
}
