package reconcile

import (
	"context"
	"math"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// timeout ends a reconcile that AWS does not answer.
const timeout = time.Minute

// A Kind is what is particular to one kind of managed resource.
type Kind[T mr.Resource] struct {
	Name string
	New  func() T
	// Plan looks at a resource and at AWS, fills in the status, and says what to do
	// next. It writes nothing to AWS itself, and on an error leaves the status alone.
	Plan func(context.Context, *Scope, T) (Plan, error)
	// Early, if set, reports whether a new resource would only find that it has to wait for its
	// pool's template. That has been read from AWS, is not being deleted, and has no error.
	Early func(*Scope, *mr.LaunchTemplate) bool
	// Announce, if set, is told how a reconcile changed what is stored.
	Announce func(s *Scope, before, after T)
}

// A reconciler holds a pool's lock around crossplane-runtime's reconciler, which
// sees to finalizers, management policies, pausing and the poll interval.
type reconciler[T mr.Resource] struct {
	*Options

	kind    Kind[T]
	managed *managed.Reconciler
}

// New returns the reconciler of a kind.
func New[T mr.Resource](o *Options, kind Kind[T]) cr.Reconciler {
	options := []managed.ReconcilerOption{
		managed.WithTypedExternalConnector(managed.TypedExternalConnectorFn[T](func(ctx context.Context, _ T) (managed.TypedExternalClient[T], error) {
			return &external[T]{Scope: scopeOf(ctx), planner: kind.Plan}, nil
		})),
		managed.WithManagementPolicies(),
		managed.WithInitializers(),
		managed.WithReferenceResolver(managed.ReferenceResolverFn(func(context.Context, resource.Managed) error { return nil })),
		// A crash during Create blocks nothing, and Consistent does the grace period's work.
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithTimeout(timeout),
		managed.WithPollInterval(o.Poll),
		managed.WithMinPollInterval(o.BusyPoll),
		managed.WithLogger(o.Log.WithValues("kind", kind.Name)),
	}
	if o.Metrics != nil {
		options = append(options, managed.WithMetricRecorder(o.Metrics))
	}
	mgr := withClient{Manager: o.Manager, client: statusClient{o.Client}}
	return &reconciler[T]{Options: o, kind: kind, managed: managed.NewReconciler(mgr, resource.ManagedKind(mr.GroupVersion.WithKind(kind.Name)), options...)}
}

// Reconcile reconciles one resource.
func (r *reconciler[T]) Reconcile(ctx context.Context, req cr.Request) (cr.Result, error) {
	found := r.kind.New()
	if err := r.Client.Get(ctx, req.NamespacedName, found); err != nil {
		return cr.Result{}, client.IgnoreNotFound(err)
	}
	identity := naming.Of(found)
	memory, unlock := r.Locks.Pool(identity)
	if memory == nil {
		return cr.Result{RequeueAfter: Jitter(time.Second, req.Name)}, nil
	}
	defer unlock()

	s := &Scope{
		Options: r.Options, Identity: identity, Memory: memory, Consistent: memory.Consistent(r.Settle),
		kind: r.kind.Name, resource: found, read: found, stored: found, again: math.MaxInt64, polls: 1,
	}
	if memory.Within(r.Settle, s.overwritten()) {
		// The cache has yet to show our last write, so this would read AWS only to end in a conflict.
		return cr.Result{RequeueAfter: Jitter(Soon, req.Name)}, nil
	}
	if wait := r.waitForTemplate(ctx, s); wait > 0 {
		return cr.Result{RequeueAfter: wait}, nil
	}
	s.rested = memory.rests[s.key()]
	delete(memory.rests, s.key())
	result, err := r.managed.Reconcile(context.WithValue(ctx, scopeKey{}, s), req)
	if s.stored.GetResourceVersion() != s.read.GetResourceVersion() {
		memory.Mark(s.overwritten())
	}
	if !s.failed || result.IsZero() {
		delete(memory.troubles, s.key())
	}
	if err != nil {
		return result, err
	}
	if result.IsZero() {
		return result, s.endOwnerCheck(ctx)
	}

	s.announceTrouble()
	before, wasRead := s.read.(T)
	if after, isStored := s.stored.(T); wasRead && isStored && r.kind.Announce != nil {
		r.kind.Announce(s, before, after)
	}
	return cr.Result{RequeueAfter: s.next(result)}, nil
}

// waitForTemplate puts off a new resource's first reconcile, for at most a poll after its template's. To say
// that it waits would take reads from AWS and a status, for which Crossplane applies the whole pool again.
func (r *reconciler[T]) waitForTemplate(ctx context.Context, s *Scope) time.Duration {
	_, status := s.resource.Common()
	if r.kind.Early == nil || len(status.Conditions) > 0 || len(s.resource.GetFinalizers()) > 0 || s.resource.GetDeletionTimestamp() != nil {
		return 0
	}
	t, err := s.FindTemplate(ctx, s.Client)
	unread, waiting := t != nil && len(t.Status.Conditions) == 0, "waiting "+string(s.resource.GetUID())
	if unread || !s.Memory.Within(time.Hour, waiting) {
		s.Memory.Mark(waiting)
	}
	switch {
	case err != nil || !s.Memory.Within(s.Poll, waiting):
		return 0
	case t == nil || unread:
	case t.DeletionTimestamp != nil || t.GetCondition(xpv2.TypeSynced).Status != corev1.ConditionTrue || !r.kind.Early(s, t):
		return 0
	}
	s.Busy() // The template wakes us, unless it fails.
	return s.again
}

// overwritten is the mark of the version that was read, once we have stored another.
func (s *Scope) overwritten() string {
	return "overwrote " + string(s.read.GetUID()) + " " + s.read.GetResourceVersion()
}

// waitsForFinalizer reports whether crossplane-runtime leaves the deletion to another first.
func (s *Scope) waitsForFinalizer() bool {
	return s.read.GetDeletionTimestamp() != nil && len(s.read.GetFinalizers()) > 1
}

// announceTrouble makes an event of new trouble, and of nothing that stays as it was.
func (s *Scope) announceTrouble() {
	for _, t := range []xpv2.ConditionType{xpv2.TypeReady, xpv2.TypeSynced} {
		was, is := s.read.GetCondition(t), s.stored.GetCondition(t)
		switch {
		case was.Reason == is.Reason && was.Message == is.Message:
		case is.Reason == xpv2.ReasonReconcileError || is.Reason == api.ReasonDeletionUnconfirmed || rollout.NeedsPerson(is.Reason):
			s.Event(corev1.EventTypeWarning, is.Reason, "%s", is.Message)
		case is.Reason == api.ReasonDeletionBlocked:
			s.Event(corev1.EventTypeNormal, is.Reason, "%s", is.Message)
		}
	}
}
