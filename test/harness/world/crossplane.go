package world

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/fn/runner"
)

// crossplane stands in for Crossplane's composite reconciler. Like the real one it
// deletes what a response leaves out, and then applies the rest one by one.
type crossplane struct {
	world  *World
	server *server
	// noFunction is true while the Function is not installed.
	noFunction bool
	queue      queue
	composites map[types.UID]*composite
	// encoded has stored objects as the function gets them.
	encoded map[client.Object]*structpb.Struct
}

type composite struct {
	refs     map[string]key
	required map[string]*fnv1.ResourceSelector
	// applying is true until all of a response has been applied.
	applying, again bool
}

func (xr *composite) requires(o client.Object) bool {
	for _, selector := range xr.required {
		if selects(selector, o) {
			return true
		}
	}
	return false
}

// selects reports whether an object is one that a function has asked for.
func selects(selector *fnv1.ResourceSelector, o client.Object) bool {
	if selector.GetKind() != kindOf(o) {
		return false
	}
	if match := selector.GetMatchLabels(); match != nil {
		return cmp.Or(selector.GetNamespace(), o.GetNamespace()) == o.GetNamespace() && labels.SelectorFromSet(match.GetLabels()).Matches(labels.Set(o.GetLabels()))
	}
	return selector.GetNamespace() == o.GetNamespace() && selector.GetMatchName() == o.GetName()
}

func newCrossplane(s *server) *crossplane {
	c := &crossplane{world: s.world, server: s, composites: map[types.UID]*composite{}, encoded: map[client.Object]*structpb.Struct{}}
	c.queue = queue{server: s, due: map[key]time.Time{}, work: c.reconcile}
	return c
}

func (c *crossplane) notice(k key, before, after client.Object) {
	delete(c.encoded, before)
	changed := after
	if after == nil {
		changed = before
	}
	for _, p := range c.server.objects.sorted(func(k key, _ client.Object) bool { return k.kind == api.NodePoolKind }) {
		own := k == keyOf(p) && (before == nil || before.GetGeneration() != changed.GetGeneration())
		composed := k.namespace == p.GetNamespace() && poolOf(changed) == p.GetName()
		xr := c.composites[p.GetUID()]
		if own || composed || (xr != nil && xr.requires(changed)) {
			c.queue.add(keyOf(p), 20*time.Millisecond+c.world.lag())
		}
	}
}

func (c *crossplane) reconcile(k key) {
	p := c.server.pool(k.namespace, k.name)
	if p == nil || p.DeletionTimestamp != nil {
		return
	}
	xr := c.composites[p.UID]
	if xr == nil {
		xr = &composite{}
		c.composites[p.UID] = xr
	}
	if xr.again = xr.applying; xr.applying {
		return
	}

	if c.noFunction {
		c.finish(p, nil, errors.New("cannot find an active FunctionRevision"))
		return
	}

	c.world.Compositions++
	rsp := c.run(p, xr)
	for _, result := range rsp.GetResults() {
		witness{c.world}.Event(p, corev1.EventTypeWarning, "ComposeResources", result.GetMessage())
		if result.GetSeverity() == fnv1.Severity_SEVERITY_FATAL {
			c.finish(p, rsp, errors.New(result.GetMessage()))
			return
		}
	}

	desired, refs := rsp.GetDesired().GetResources(), map[string]key{}
	var objects []client.Object
	for _, name := range slices.Sorted(maps.Keys(desired)) {
		o := decode(desired[name].GetResource())
		o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(p, api.GroupVersion.WithKind(api.NodePoolKind))})
		objects, refs[name] = append(objects, o), keyOf(o)
	}
	for _, name := range slices.Sorted(maps.Keys(xr.refs)) {
		if o := c.server.objects[xr.refs[name]]; desired[name] == nil && o != nil && controllerOf(o) == p.UID {
			c.server.delete(xr.refs[name])
		}
	}
	c.world.rand.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	xr.refs, xr.applying = refs, true
	c.apply(p, rsp, objects, nil)
}

// everyStatusField is the input of a Configuration that is no older than the function.
var everyStatusField = &structpb.Struct{Fields: map[string]*structpb.Value{"statusLevel": structpb.NewNumberValue(math.MaxInt32)}}

// run calls the function until it has all that it asks for.
func (c *crossplane) run(p *api.NodePool, xr *composite) *fnv1.RunFunctionResponse {
	objects := c.server.objects
	observed := &fnv1.State{Composite: c.encode(p), Resources: map[string]*fnv1.Resource{}}
	for name, k := range xr.refs {
		if o := objects[k]; o != nil && cmp.Or(controllerOf(o), p.UID) == p.UID {
			observed.Resources[name] = c.encode(o)
		}
	}
	for {
		req := &fnv1.RunFunctionRequest{Input: everyStatusField, Observed: observed, RequiredResources: map[string]*fnv1.Resources{}}
		for name, selector := range xr.required {
			req.RequiredResources[name] = &fnv1.Resources{}
			for _, o := range objects.sorted(func(k key, o client.Object) bool { return k.kind == selector.GetKind() && selects(selector, o) }) {
				req.RequiredResources[name].Items = append(req.RequiredResources[name].Items, c.encode(o))
			}
		}
		rsp, err := runner.New(witness{c.world}, c.world.Render).RunFunction(context.Background(), req)
		must(err)
		xr.required = rsp.GetRequirements().GetResources()
		if !slices.ContainsFunc(slices.Collect(maps.Keys(xr.required)), func(name string) bool { return req.GetRequiredResources()[name] == nil }) {
			return rsp
		}
	}
}

// apply goes on after an object that is invalid, and stops at any other refusal.
func (c *crossplane) apply(p *api.NodePool, rsp *fnv1.RunFunctionResponse, objects []client.Object, invalid error) {
	server := c.server
	for i, o := range objects {
		before := server.objects[keyOf(o)]
		if err := server.apply(o); kerrors.IsInvalid(err) {
			invalid = err
		} else if err != nil {
			c.finish(p, rsp, err)
			return
		}
		if server.objects[keyOf(o)] != before {
			c.world.Writes++
			c.server.later(c.world.lag()/4, func() { c.apply(p, rsp, objects[i+1:], invalid) })
			return
		}
	}
	c.finish(p, rsp, invalid)
}

func (c *crossplane) finish(composed *api.NodePool, rsp *fnv1.RunFunctionResponse, failure error) {
	xr, stored := c.composites[composed.UID], c.server.pool(composed.Namespace, composed.Name)
	xr.applying = false
	if stored == nil || stored.UID != composed.UID {
		return
	}

	next, conditions := stored.DeepCopy(), &xpv2.ConditionedStatus{Conditions: slices.Clone(stored.Status.Conditions)}
	var wait time.Duration
	synced := xpv2.ReconcileSuccess()
	if failure != nil {
		synced = xpv2.ReconcileError(failure)
	}
	if failure == nil || kerrors.IsInvalid(failure) {
		var result api.NodePool
		must(runtime.DefaultUnstructuredConverter.FromUnstructured(rsp.GetDesired().GetComposite().GetResource().AsMap(), &result))
		// Watches never drop an event here, so the TTL only has to be there.
		next.Status, wait = result.Status, max(rsp.GetMeta().GetTtl().AsDuration(), c.world.timing.Poll)
		if rsp.GetDesired().GetComposite().GetReady() == fnv1.Ready_READY_TRUE {
			conditions.SetConditions(xpv2.Available())
		} else {
			conditions.SetConditions(xpv2.Creating())
		}
	}
	conditions.SetConditions(synced.WithObservedGeneration(composed.Generation))
	for _, reported := range rsp.GetConditions() {
		status := corev1.ConditionFalse
		if reported.GetStatus() == fnv1.Status_STATUS_CONDITION_TRUE {
			status = corev1.ConditionTrue
		}
		conditions.SetConditions(xpv2.Condition{Type: xpv2.ConditionType(reported.GetType()), Status: status, Reason: xpv2.ConditionReason(reported.GetReason()), Message: reported.GetMessage()})
	}
	next.Status.Conditions = conditions.Conditions
	if c.server.put(keyOf(next), next); c.server.pool(next.Namespace, next.Name) != stored {
		c.world.Writes++
	}
	if failure != nil {
		wait = 30 * time.Second
	}
	if xr.again {
		wait = c.world.lag()
	}
	c.queue.add(keyOf(next), wait)
}

func (c *crossplane) encode(o client.Object) *fnv1.Resource {
	if c.encoded[o] == nil {
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
		must(err)
		c.encoded[o], err = structpb.NewStruct(object)
		must(err)
	}
	return &fnv1.Resource{Resource: c.encoded[o]}
}

func decode(s *structpb.Struct) client.Object {
	var o runtime.Object = &corev1.Secret{}
	if kind := s.GetFields()["kind"].GetStringValue(); kind != "Secret" {
		var err error
		o, err = scheme.New(groupVersions[kind].WithKind(kind))
		must(err)
	}
	must(runtime.DefaultUnstructuredConverter.FromUnstructured(s.AsMap(), o))
	return o.(client.Object) //nolint:forcetypeassert // All of our kinds are.
}

// must is for what fails only if this package is wrong.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
