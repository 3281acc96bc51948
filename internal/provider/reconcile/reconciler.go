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
		managed.WithPollIntervalHook(func(r resource.Managed, poll time.Duration) time.Duration { return Jitter(poll, r.GetName()) }),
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
	result, err := r.managed.Reconcile(context.WithValue(ctx, scopeKey{}, s), req)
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

// next returns the time until the resource is reconciled again.
func (s *Scope) next(result cr.Result) time.Duration {
	poll := result.RequeueAfter
	if poll == 0 {
		poll = Jitter(s.Poll, s.key())
		switch deleted := s.read.GetDeletionTimestamp(); {
		case s.acted || s.failed:
		case s.waitsForFinalizer() && time.Since(deleted.Time) > s.Settle:
			s.Busy()
		default:
			s.Again(Jitter(Soon, s.key())) // It was stopped short, by a stale read or by another's finalizer.
		}
	}
	if !s.Memory.Consistent(s.Settle) && !s.failed {
		s.Again(s.Settle - time.Since(s.Memory.written))
	}
	return max(min(s.again, poll*time.Duration(s.polls)), time.Millisecond)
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
