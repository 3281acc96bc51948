// Package controller wires the provider's controllers: what each reconciles, and
// what wakes it.
package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/class"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/launchtemplate"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/nodegroup"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/object"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/providerconfig"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// workers is for each kind. It is several times what one account can hold.
const workers = 160

// A Controller reconciles one kind.
type Controller struct {
	// Name is the kind, unless another controller has that.
	Name string
	// For is an object of the kind. A change of its spec wakes the controller.
	For        client.Object
	Reconciler cr.Reconciler
	// Watches are the other changes that do.
	Watches []Watch
}

// A Watch wakes a controller for changes of another kind.
type Watch struct {
	// Of is an object of that kind.
	Of client.Object
	// Wake returns whom a change concerns. Before is nil for an object that is new,
	// and after for one that has gone.
	Wake func(ctx context.Context, before, after client.Object) []cr.Request
}

// Controllers returns all of the provider's controllers.
func Controllers(o *reconcile.Options) []Controller {
	w := waker{o.Client}
	return []Controller{
		{mr.ObjectKind, &mr.Object{}, object.NewReconciler(o), []Watch{
			{&mr.LaunchTemplate{}, w.objectsForTemplate},
			{&api.NodePoolClass{}, w.objectsForClass},
		}},
		{mr.LaunchTemplateKind, &mr.LaunchTemplate{}, launchtemplate.NewReconciler(o), []Watch{
			{&mr.Object{}, w.templateForObject},
			{&mr.NodeGroup{}, w.templateForGroup},
		}},
		{mr.NodeGroupKind, &mr.NodeGroup{}, nodegroup.NewReconciler(o), []Watch{
			{&mr.LaunchTemplate{}, w.groupsForTemplate},
			{&mr.NodeGroup{}, w.groupsForGroup},
			{&api.NodePoolClass{}, w.groupsForClass},
		}},
		{api.NodePoolClassKind, &api.NodePoolClass{}, class.NewReconciler(o), []Watch{
			{&api.ClusterProviderConfig{}, w.classesForConfig},
			{&mr.LaunchTemplate{}, w.terminatingClass},
			{&mr.NodeGroup{}, w.terminatingClass},
			{&mr.Object{}, w.terminatingClass},
		}},
		{"Fleet", &api.NodePoolClass{}, class.NewPoolsReconciler(o), []Watch{
			{&api.NodePoolClass{}, classForStatus},
			{&mr.NodeGroup{}, classForGroup},
		}},
		{api.ClusterProviderConfigKind, &api.ClusterProviderConfig{}, providerconfig.NewReconciler(o), []Watch{
			{&api.NodePoolClass{}, configForClass},
		}},
	}
}

// Setup adds all of the provider's controllers to a manager.
func Setup(mgr manager.Manager, o *reconcile.Options) error {
	o.Manager = mgr
	for _, c := range Controllers(o) {
		b := builder.ControllerManagedBy(mgr).
			Named(strings.ToLower(c.Name)).
			For(c.For, builder.WithPredicates(resource.DesiredStateChanged())).
			WithOptions(ctrl.Options{
				MaxConcurrentReconciles: workers,
				RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[cr.Request](reconcile.Soon, time.Minute),
			})
		for _, w := range c.Watches {
			b = b.Watches(w.Of, w.handler())
		}
		if err := b.Complete(c.Reconciler); err != nil {
			return fmt.Errorf("cannot set up the %s controller: %w", c.Name, err)
		}
	}
	return nil
}

type queue = workqueue.TypedRateLimitingInterface[cr.Request]

func (w Watch) handler() handler.Funcs {
	wake := func(ctx context.Context, q queue, before, after client.Object) {
		for _, req := range w.Wake(ctx, before, after) {
			q.Add(req)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			if !e.IsInInitialList { // At start-up everything is reconciled anyway.
				wake(ctx, q, nil, e.Object)
			}
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { wake(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { wake(ctx, q, e.Object, nil) },
	}
}
