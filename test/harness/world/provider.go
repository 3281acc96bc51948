package world

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource/fake"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller"
	"github.com/crossplane-contrib/nodepool/internal/provider/lease"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/provider/workload"
)

var (
	errDead = errors.New("the provider has died")

	groupVersions = map[string]schema.GroupVersion{
		"Secret": corev1.SchemeGroupVersion, "ConfigMap": corev1.SchemeGroupVersion, "Event": corev1.SchemeGroupVersion,
		"Lease": coordinationv1.SchemeGroupVersion, crdKind: crdGroupVersion, xrdKind: xrdGroupVersion,
		api.NodePoolKind: api.GroupVersion, api.NodePoolClassKind: api.GroupVersion, api.ClusterProviderConfigKind: api.GroupVersion,
		mr.ObjectKind: mr.GroupVersion, mr.LaunchTemplateKind: mr.GroupVersion, mr.NodeGroupKind: mr.GroupVersion,
	}
	scheme = func() *runtime.Scheme {
		s := runtime.NewScheme()
		if err := errors.Join(api.AddToScheme(s), mr.AddToScheme(s)); err != nil {
			panic(err)
		}
		return s
	}()
)

// A provider is one life of the provider's process.
type provider struct {
	world  *World
	plane  *Plane
	server *server
	ctx    context.Context //nolint:containedctx // It ends with the process.
	kill   context.CancelFunc

	controllers []controller.Controller
	queue       queue
	cache       store
	// delivered is, for each kind, when its watch will have caught up.
	delivered map[string]time.Time

	fence *lease.Fence
	// pause is set once the process has been stopped.
	pause *Pause
}

type providerKey struct{}

func providerOf(ctx context.Context) *provider {
	return ctx.Value(providerKey{}).(*provider) //nolint:forcetypeassert // Only providers call AWS.
}

func startProvider(plane *Plane) *provider {
	w := plane.world
	p := &provider{world: w, plane: plane, server: plane.server, cache: maps.Clone(plane.server.objects), delivered: map[string]time.Time{}}
	p.ctx, p.kill = context.WithCancel(context.WithValue(context.Background(), providerKey{}, p))
	p.queue = queue{server: p.server, reconcile: true, due: map[key]time.Time{}, work: p.work}
	factory := aws.NewFactory(aws.WithHTTPClient(w.AWS), aws.WithoutRateLimits(), aws.WithFence(func() error { return p.mayWrite(true) }),
		aws.WithBackoff(func(attempt int) time.Duration { return time.Duration(attempt) * 100 * time.Millisecond }))
	p.controllers = controller.Controllers(&reconcile.Options{
		Timing: w.timing, Client: kube{provider: p, from: p.cache}, Live: kube{provider: p, from: p.server.objects, live: true},
		Workload: workload.NewFactory(workload.WithTransport(p), workload.OneAtATime(), workload.WithFence(func() error { return p.mayWrite(true) })),
		AWS:      factory, Locks: &reconcile.Locks{}, Recorder: witness{w}, Log: witness{w}, Rollouts: reconcile.NewRollouts(),
		Manager: &fake.Manager{Scheme: scheme},
	})
	for _, o := range p.cache.sorted(func(key, client.Object) bool { return true }) {
		p.enqueue(keyOf(o), w.lag())
	}
	return p
}

// enqueue wakes every controller of an object's kind. The queue's keys have a controller's name for a kind.
func (p *provider) enqueue(k key, after time.Duration) {
	for _, c := range p.controllers {
		if kindOf(c.For) == k.kind {
			p.queue.add(key{c.Name, k.namespace, k.name}, after)
		}
	}
}

// survives is asked around every call, and is where the provider may die.
func (p *provider) survives() error {
	if p.ctx.Err() == nil && p.pause == nil && p.world.chance(p.world.Chaos.Crash) {
		p.plane.RestartProvider(time.Second + p.world.lag())
	}
	if p.ctx.Err() != nil {
		return errDead
	}
	return nil
}

func (p *provider) reconcile(k key) {
	for _, c := range p.controllers {
		if c.Name != k.kind || p.ctx.Err() != nil {
			continue
		}
		result, err := c.Reconciler.Reconcile(p.ctx, cr.Request{NamespacedName: client.ObjectKey{Namespace: k.namespace, Name: k.name}})
		if err != nil {
			p.world.Logs = append(p.world.Logs, err.Error())
			result.RequeueAfter = time.Second
		}
		if result.RequeueAfter > 0 {
			p.queue.add(k, result.RequeueAfter)
		}
	}
}

// notice brings a change to the cache, late but in order within its kind.
func (p *provider) notice(k key, after client.Object) {
	if !provided(k.kind) || p.pause != nil {
		return
	}
	delay := max(p.world.lag(), time.Until(p.delivered[k.kind]))
	p.delivered[k.kind] = time.Now().Add(delay)
	p.server.later(delay, func() {
		if p.pause != nil {
			return
		}
		before := p.cache[k]
		if p.cache[k] = after; after == nil {
			delete(p.cache, k)
		}
		if p.ctx.Err() == nil {
			p.wake(k, before, after)
		}
	})
}

func (p *provider) wake(k key, before, after client.Object) {
	if before == nil || after == nil || resource.DesiredStateChanged().Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after}) {
		p.enqueue(k, 0)
	}
	for _, c := range p.controllers {
		for _, watch := range c.Watches {
			if kindOf(watch.Of) != k.kind {
				continue
			}
			for _, req := range watch.Wake(p.ctx, before, after) {
				p.queue.add(key{c.Name, req.Namespace, req.Name}, 0)
			}
		}
	}
}
