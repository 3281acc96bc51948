package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// timeout ends a reconcile that AWS does not answer.
const timeout = time.Minute

// A Planner looks at a resource and at AWS, fills in the status, and says what
// to do next. It writes nothing itself, and on an error leaves the status alone.
type Planner[T mr.Resource] func(context.Context, *Scope, T) (Plan, error)

// A Reconciler runs a Planner inside crossplane-runtime's reconciler, which sees
// to finalizers, management policies and pausing.
type Reconciler[T mr.Resource] struct {
	Options *Options
	Kind    string
	New     func() T
	Plan    Planner[T]
	// Announce, if set, is told how a reconcile changed what is stored.
	Announce func(v *Scope, before, after T)
}

// Reconcile reconciles one resource.
func (r *Reconciler[T]) Reconcile(ctx context.Context, req cr.Request) (cr.Result, error) {
	o, found := r.Options, r.New()
	if err := o.Client.Get(ctx, req.NamespacedName, found); err != nil {
		return cr.Result{}, client.IgnoreNotFound(err)
	}
	identity := naming.Of(found)
	memory, unlock := o.Locks.Pool(identity)
	if memory == nil {
		return cr.Result{RequeueAfter: Jitter(time.Second, req.Name)}, nil
	}
	defer unlock()

	v := &Scope{
		Options: o, Identity: identity, Memory: memory, Consistent: memory.Consistent(o.Settle),
		resource: found, kube: &statusKeeper{Client: o.Client, stored: found}, again: Jitter(o.Poll, req.Name),
	}
	e := &external[T]{Scope: v, planner: r.Plan, key: r.Kind + "/" + req.Name}
	result, err := managed.NewReconciler(clientOnly{client: v.kube}, resource.ManagedKind(mr.GroupVersion.WithKind(r.Kind)),
		managed.WithExternalConnector(managed.ExternalConnectorFn(func(context.Context, resource.Managed) (managed.ExternalClient, error) { return e, nil })),
		managed.WithManagementPolicies(),
		managed.WithInitializers(),
		managed.WithReferenceResolver(managed.ReferenceResolverFn(func(context.Context, resource.Managed) error { return nil })),
		// A crash during Create blocks nothing, and Consistent does the grace period's work.
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithTimeout(timeout),
		managed.WithLogger(o.Log.WithValues("kind", r.Kind)),
	).Reconcile(ctx, req)
	if err != nil || result.IsZero() {
		delete(memory.troubles, e.key)
		return result, err
	}

	v.announce(found, v.kube.stored)
	if stored, ok := v.kube.stored.(T); ok && r.Announce != nil {
		r.Announce(v, found, stored)
	}
	if !e.failed {
		delete(memory.troubles, e.key)
	}
	if !memory.Consistent(o.Settle) && !e.failed {
		v.Again(o.Settle - time.Since(memory.written))
	}
	if result.RequeueAfter == 0 && !e.acted && !e.failed {
		v.Again(Jitter(Soon, req.Name)) // It was stopped short, by a stale read or by another's finalizer.
	}
	return cr.Result{RequeueAfter: max(v.again, time.Millisecond)}, nil
}

// clientOnly is as much of a manager as crossplane-runtime's reconciler uses.
type clientOnly struct {
	manager.Manager

	client client.Client
}

func (m clientOnly) GetClient() client.Client   { return m.client }
func (m clientOnly) GetScheme() *runtime.Scheme { return m.client.Scheme() }

// announce makes an event of new trouble, and of nothing that stays as it was.
func (v *Scope) announce(before, after mr.Resource) {
	troubles := []xpv2.ConditionReason{
		xpv2.ReasonReconcileError, api.ReasonObjectMissing, api.ReasonPayloadAltered, api.ReasonObjectExpiring,
		api.ReasonNotOwned, api.ReasonDeletionFailed,
	}
	for _, t := range []xpv2.ConditionType{xpv2.TypeReady, xpv2.TypeSynced} {
		was, is := before.GetCondition(t), after.GetCondition(t)
		switch {
		case was.Reason == is.Reason && was.Message == is.Message:
		case slices.Contains(troubles, is.Reason):
			v.Event(corev1.EventTypeWarning, is.Reason, "%s", is.Message)
		case is.Reason == api.ReasonDeletionBlocked:
			v.Event(corev1.EventTypeNormal, is.Reason, "%s", is.Message)
		}
	}
}

// external puts a Planner in the terms of crossplane-runtime.
type external[T mr.Resource] struct {
	*Scope

	planner Planner[T]
	key     string

	plan          Plan
	acted, failed bool
}

func (e *external[T]) Observe(ctx context.Context, mg resource.Managed) (managed.ExternalObservation, error) {
	r := mg.(T) //nolint:forcetypeassert // The reconciler makes it from our kind.
	spec, status := r.Common()
	e.resource = r

	var err error
	if e.AWS, err = e.Connect(ctx, spec.ProviderConfigRef.Name, e.Identity); err == nil {
		e.Read = inventory.Reader{AWS: e.AWS, Identity: e.Identity, Cache: &e.Memory.Cache, Settle: e.Settle}
		e.plan, err = e.planner(ctx, e.Scope, r)
	}
	if err != nil {
		e.plan, e.kube.ready = Plan{}, nil
		return managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}, e.fail(err)
	}
	if !e.plan.Unsure {
		status.ObservedGeneration = r.GetGeneration()
	}
	// Create would wrap the write in two annotations, to guard against a name that is
	// lost. Ours cannot be, and every update counts towards Crossplane's circuit
	// breaker. So Create is only for policies that tell it from Update.
	policy := managed.NewManagementPoliciesResolver(true, spec.ManagementPolicies)
	creates := e.plan.Creates && (!policy.ShouldCreate() || !policy.ShouldUpdate())
	if creates && policy.ShouldUpdate() {
		e.plan.Do = nil
	}
	return managed.ExternalObservation{ResourceExists: !e.plan.Gone && !creates, ResourceUpToDate: e.plan.Do == nil}, nil
}

func (e *external[T]) act(ctx context.Context) error {
	e.acted = true
	if e.plan.Do == nil {
		return nil
	}
	if err := e.plan.Do(ctx); err != nil {
		return e.fail(err)
	}
	e.Again(Soon)
	return nil
}

// fail schedules the next try, and returns the error if it is worth a condition.
func (e *external[T]) fail(err error) error {
	trouble := e.Memory.troubles[e.key]
	if trouble == nil {
		trouble = &Trouble{}
		e.Memory.troubles[e.key] = trouble
	}
	wait, report := trouble.Again(e.Timing, err, e.passing(err))
	e.failed, e.again = true, Jitter(wait, e.key)
	e.Log.Debug("Scope failed", "resource", e.key, "namespace", e.Identity.Namespace, "error", err, "reported", report)
	if !report {
		e.kube.keepSynced = true
		return nil
	}
	return aws.Stable(err)
}

// passing reports whether an error is likely to go away by itself.
func (e *external[T]) passing(err error) bool {
	return aws.IsTransient(err) || aws.IsAlreadyExists(err) || aws.IsInUse(err) || errors.Is(err, aws.ErrPartlyDeleted) ||
		(aws.IsNotFound(err) && !e.Consistent) || kerrors.IsConflict(err) || kerrors.IsNotFound(err)
}

func (e *external[T]) Create(ctx context.Context, _ resource.Managed) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, e.act(ctx)
}

func (e *external[T]) Update(ctx context.Context, _ resource.Managed) (managed.ExternalUpdate, error) {
	return managed.ExternalUpdate{}, e.act(ctx)
}

func (e *external[T]) Delete(ctx context.Context, _ resource.Managed) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, e.act(ctx)
}

func (*external[T]) Disconnect(context.Context) error { return nil }
