package world

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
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
	world *World
	ctx   context.Context //nolint:containedctx // It ends with the process.
	kill  context.CancelFunc

	controllers []controller.Controller
	queue       queue
	cache       store
	// delivered is, for each kind, when its watch will have caught up.
	delivered map[string]time.Time
}

func startProvider(w *World) *provider {
	p := &provider{world: w, cache: maps.Clone(w.server.objects), delivered: map[string]time.Time{}}
	p.ctx, p.kill = context.WithCancel(context.Background())
	p.queue = queue{world: w, reconcile: true, due: map[key]time.Time{}, work: p.reconcile}
	p.controllers = controller.Controllers(&reconcile.Options{
		Timing: w.timing, Client: kube{provider: p, from: p.cache}, Live: kube{provider: p, from: w.server.objects},
		AWS: w.factory, Locks: &reconcile.Locks{}, Recorder: witness{w}, Log: witness{w}, Rollouts: reconcile.NewRollouts(),
	})
	for _, o := range p.cache.sorted(func(key, client.Object) bool { return true }) {
		p.queue.add(keyOf(o), w.lag())
	}
	return p
}

// survives is asked around every call, and is where the provider may die.
func (p *provider) survives() error {
	if p.ctx.Err() == nil && p.world.chance(p.world.Chaos.Crash) {
		p.world.RestartProvider(time.Second + p.world.lag())
	}
	if p.ctx.Err() != nil {
		return errDead
	}
	return nil
}

func (p *provider) reconcile(k key) {
	for _, c := range p.controllers {
		if c.Kind != k.kind || p.ctx.Err() != nil {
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
	if k.kind == api.NodePoolKind || groupVersions[k.kind].Group == "" {
		return
	}
	delay := max(p.world.lag(), time.Until(p.delivered[k.kind]))
	p.delivered[k.kind] = time.Now().Add(delay)
	p.world.later(delay, func() {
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
		p.queue.add(k, 0)
	}
	for _, c := range p.controllers {
		for _, watch := range c.Watches {
			if kindOf(watch.Of) != k.kind {
				continue
			}
			for _, req := range watch.Wake(p.ctx, before, after) {
				p.queue.add(key{c.Kind, req.Namespace, req.Name}, 0)
			}
		}
	}
}

// kube is the provider's client. It has only what the provider needs.
type kube struct {
	client.Client

	provider *provider
	from     store
}

func (k kube) Scheme() *runtime.Scheme { return scheme }

func (k kube) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return k.from.Get(ctx, name, into)
}

func (k kube) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return k.from.List(ctx, list, opts...)
}

func (k kube) Update(_ context.Context, o client.Object, _ ...client.UpdateOption) error {
	return k.write(o, false)
}

func (k kube) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	return k.call(func(s *server) error {
		s.world.Writes++
		if err := s.create(o); err != nil {
			return err
		}
		overwrite(o, s.objects[keyOf(o)])
		return nil
	})
}

func (k kube) Delete(_ context.Context, o client.Object, _ ...client.DeleteOption) error {
	return k.call(func(s *server) error {
		s.world.Writes++
		if s.objects[keyOf(o)] == nil {
			return kerrors.NewNotFound(schema.GroupResource{Resource: kindOf(o)}, o.GetName())
		}
		s.delete(keyOf(o))
		return nil
	})
}

func (k kube) Status() client.SubResourceWriter { return kubeStatus{kube: k} }

func (k kube) write(o client.Object, status bool) error {
	return k.call(func(s *server) error { return s.update(o, status) })
}

func (k kube) call(do func(*server) error) error {
	if err := k.provider.survives(); err != nil {
		return err
	}
	if err := do(k.provider.world.server); err != nil {
		return err
	}
	return k.provider.survives()
}

type kubeStatus struct {
	client.SubResourceWriter

	kube kube
}

func (s kubeStatus) Update(_ context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.kube.write(o, true)
}

// A witness takes down events and logs.
type witness struct {
	world *World
}

func (w witness) Event(about runtime.Object, eventType, reason, message string) {
	e := Event{Kind: kindOf(about), Type: eventType, Reason: reason, Message: message}
	switch o := about.(type) {
	case *corev1.ObjectReference:
		e.Kind, e.Name = o.Kind, o.Name
	case client.Object:
		e.Name = o.GetName()
	}
	w.world.Events = append(w.world.Events, e)
	w.world.Writes++
}

func (w witness) Eventf(about runtime.Object, eventType, reason, format string, args ...any) {
	w.Event(about, eventType, reason, fmt.Sprintf(format, args...))
}

func (w witness) AnnotatedEventf(about runtime.Object, _ map[string]string, eventType, reason, format string, args ...any) {
	w.Eventf(about, eventType, reason, format, args...)
}

func (w witness) Info(message string, pairs ...any) {
	w.world.Logs = append(w.world.Logs, fmt.Sprint(message, pairs))
}

// Debug keeps what has an error in it, which is where input could be quoted.
func (w witness) Debug(message string, pairs ...any) {
	for _, value := range pairs {
		if _, failed := value.(error); failed {
			w.Info(message, pairs...)
		}
	}
}

func (w witness) WithValues(...any) logging.Logger { return w }
