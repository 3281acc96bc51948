package controller

import (
	"cmp"
	"context"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/providerconfig"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// A waker says whom a change concerns, so that each step is woken by the one
// before it. Every reconcile costs reads from AWS, so it wakes no more than that. If
// the cache fails it wakes nobody, and the next poll makes up for it.
type waker struct {
	cache client.Reader
}

// changed reports whether an object came or went, or some aspect of it changed.
func changed[T client.Object, A comparable](before, after client.Object, aspect func(T) A) bool {
	was, existed := before.(T)
	is, exists := after.(T)
	return !existed || !exists || aspect(was) != aspect(is)
}

func request(o client.Object) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(o)}
}

func named(namespace, name string) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

func samePool(o client.Object) []client.ListOption {
	return []client.ListOption{client.InNamespace(o.GetNamespace()), client.MatchingLabels{mr.LabelPool: o.GetLabels()[mr.LabelPool]}, client.UnsafeDisableDeepCopy}
}

func template(of client.Object) []reconcile.Request {
	return named(of.GetNamespace(), of.GetLabels()[mr.LabelPool])
}

func (waker) templateForObject(_ context.Context, before, after client.Object) []reconcile.Request {
	if before == nil || !changed(before, after, func(o *mr.Object) string {
		return o.Status.AtProvider.SHA256 + string(o.GetCondition(xpv2.TypeReady).Status)
	}) {
		return nil
	}
	return template(before)
}

func (waker) templateForGroup(_ context.Context, before, after client.Object) []reconcile.Request {
	if before == nil || !changed(before, after, func(g *mr.NodeGroup) string {
		at := g.Status.AtProvider
		return fmt.Sprint(at.State, at.TemplateVersion, at.Progress.Change, len(at.Nodes), at.Manager)
	}) {
		return nil
	}
	return template(before)
}

func termOf(t *mr.LaunchTemplate) string { return naming.TermOf(t) + t.Status.SupersededBy }

func versionsOf(t *mr.LaunchTemplate) string {
	numbers := make([]int64, len(t.Status.AtProvider.Versions))
	for i, v := range t.Status.AtProvider.Versions {
		numbers[i] = v.Number
	}
	return fmt.Sprint(t.Status.AtProvider.ID, numbers, termOf(t))
}

// checkOf changes when a check against EC2's facts is passed.
func checkOf(t *mr.LaunchTemplate) string {
	if !naming.Passed(t) {
		return ""
	}
	return "passed " + t.Status.AtProvider.Check.Of
}

// objectsForTemplate wakes all of a pool's Objects for a new term, those that are being
// deleted when a version comes or goes, and those that wait for a check when it is passed.
func (w waker) objectsForTemplate(ctx context.Context, before, after client.Object) []reconcile.Request {
	objects := &mr.ObjectList{}
	versions, passed := changed(before, after, versionsOf), changed(before, after, checkOf)
	if (!versions && !passed) || w.cache.List(ctx, objects, samePool(cmp.Or(after, before))...) != nil {
		return nil
	}
	all := after != nil && changed(before, after, termOf)
	var requests []reconcile.Request
	for i := range objects.Items {
		if o := &objects.Items[i]; all || (versions && o.DeletionTimestamp != nil) || (passed && o.Status.AtProvider.SHA256 == "") {
			requests = append(requests, request(o))
		}
	}
	return requests
}

// objectsForClass wakes a class's Objects when it finds a lifecycle rule, or no longer does. Their polls would not.
func (w waker) objectsForClass(ctx context.Context, before, after client.Object) []reconcile.Request {
	objects := &mr.ObjectList{}
	if before == nil || after == nil || !changed(before, after, func(c *api.NodePoolClass) bool {
		return c.Status.GetCondition(api.TypeDegraded).Reason == api.ReasonLifecycleRule
	}) || w.cache.List(ctx, objects, client.MatchingLabels{mr.LabelClass: after.GetName()}, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	requests := make([]reconcile.Request, len(objects.Items))
	for i := range objects.Items {
		requests[i] = request(&objects.Items[i])
	}
	return requests
}

func (w waker) groupsForTemplate(ctx context.Context, before, after client.Object) []reconcile.Request {
	versions := changed(before, after, versionsOf)
	if !versions && !changed(before, after, checkOf) {
		return nil
	}
	return w.groups(ctx, samePool(cmp.Or(after, before)), func(g *mr.NodeGroup) bool { return versions || g.Status.AtProvider.ARN == "" })
}

// lettingGo names the outgoing groups that a group's present spec lets go.
func lettingGo(g *mr.NodeGroup) []string {
	if !mr.Current(g) {
		return nil
	}
	return g.Status.AtProvider.Succeeds
}

func classChange(g *mr.NodeGroup) string {
	if t := g.Spec.ForProvider.Target; t != nil {
		return t.Gate.ClassChange
	}
	return ""
}

// groupsForGroup wakes the groups of a replacement when the other changes, and the pools
// that wait for the class when one stops rolling or failing.
func (w waker) groupsForGroup(ctx context.Context, before, after client.Object) []reconcile.Request {
	var requests []reconcile.Request
	g := cmp.Or(after, before)
	if changed(before, after, func(g *mr.NodeGroup) string {
		at := &g.Status.AtProvider
		return fmt.Sprint(g.DeletionTimestamp != nil, at.State, at.DesiredSize, lettingGo(g), classChange(g), rollout.Vacates(at.Rollout), rollout.ReturnsTo(at.Rollout), at.Rollout.FailedClassChange)
	}) {
		requests = w.groups(ctx, samePool(g), func(other *mr.NodeGroup) bool { return other.Name != g.GetName() })
	}

	if was, ok := before.(*mr.NodeGroup); ok {
		requests = append(requests, w.groupsInLine(ctx, was, after)...)
	}
	return requests
}

// groupsForClass wakes the groups that the class's brake, its stages or its handovers may stop or let go.
func (w waker) groupsForClass(ctx context.Context, before, after client.Object) []reconcile.Request {
	class, exists := after.(*api.NodePoolClass)
	if !exists || !changed(before, after, func(c *api.NodePoolClass) string {
		return fmt.Sprint(c.Spec.Rollout.Paused, len(c.Spec.Rollout.Stages), c.Status.Rollout.Basis, c.Status.Rollout.Passed, c.Spec.Handovers)
	}) {
		return nil
	}
	inClass := []client.ListOption{client.MatchingLabels{mr.LabelClass: after.GetName()}, client.UnsafeDisableDeepCopy}
	return w.groups(ctx, inClass, func(g *mr.NodeGroup) bool {
		state := &g.Status.AtProvider.Rollout
		return state.Change != "" || state.Handover.NodeGroup != "" || class.Spec.HandoverTo(g.Namespace, g.Spec.Pool.Name) != ""
	})
}

func classForStatus(_ context.Context, _, after client.Object) []reconcile.Request {
	if after == nil {
		return nil
	}
	return named("", after.GetName())
}

func classForGroup(_ context.Context, before, after client.Object) []reconcile.Request {
	return named("", cmp.Or(after, before).GetLabels()[mr.LabelClass])
}

func (w waker) groups(ctx context.Context, among []client.ListOption, concerned func(*mr.NodeGroup) bool) []reconcile.Request {
	groups := &mr.NodeGroupList{}
	if w.cache.List(ctx, groups, among...) != nil {
		return nil
	}
	var requests []reconcile.Request
	for i := range groups.Items {
		if g := &groups.Items[i]; concerned(g) {
			requests = append(requests, request(g))
		}
	}
	return requests
}

func (w waker) terminatingClass(ctx context.Context, before, after client.Object) []reconcile.Request {
	class := &api.NodePoolClass{}
	if after != nil || w.cache.Get(ctx, client.ObjectKey{Name: before.GetLabels()[mr.LabelClass]}, class) != nil || class.DeletionTimestamp == nil {
		return nil
	}
	return named("", class.Name)
}

func (w waker) classesForConfig(ctx context.Context, _, after client.Object) []reconcile.Request {
	classes := &api.NodePoolClassList{}
	if after == nil || w.cache.List(ctx, classes, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	var requests []reconcile.Request
	for i := range classes.Items {
		if class := &classes.Items[i]; providerconfig.Of(class) == after.GetName() {
			requests = append(requests, request(class))
		}
	}
	return requests
}

func configForClass(_ context.Context, before, after client.Object) []reconcile.Request {
	was, existed := before.(*api.NodePoolClass)
	if !existed || !changed(before, after, providerconfig.Of) {
		return nil
	}
	return named("", providerconfig.Of(was))
}
