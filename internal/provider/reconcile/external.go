package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/workload"
)

// A Plan is the outcome of looking at a resource.
type Plan struct {
	// Do is the next write, if any is due.
	Do func(context.Context) error
	// Needs is what the management policies must allow for it. The default is Update.
	Needs xpv2.ManagementAction
	// Paced is true if the write is no reason to look again soon.
	Paced bool
	// Gone is true if a resource that is being deleted has nothing left to do.
	Gone bool
	// Unsure is true if reads cannot be trusted yet, so the status is not current.
	Unsure bool
}

// Allows reports whether a resource's management policies allow an action.
func Allows(r mr.Resource, action xpv2.ManagementAction) bool {
	policies := r.GetManagementPolicies()
	return slices.Contains(policies, action) || slices.Contains(policies, xpv2.ManagementActionAll)
}

// external puts one reconcile's plan in the terms of crossplane-runtime.
type external[T mr.Resource] struct {
	*Scope

	planner func(context.Context, *Scope, T) (Plan, error)
	plan    Plan
}

func (e *external[T]) Observe(ctx context.Context, r T) (managed.ExternalObservation, error) {
	e.resource = r
	var err error
	if e.plan, err = e.look(ctx, r); err != nil {
		e.plan, e.ready = Plan{}, nil
		return managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}, e.fail(err)
	}
	// No write rests on a listing: neither its plan, nor the second look that it may take.
	if e.sharing.MaxAge = 0; e.plan.Do != nil && !e.sharing.AsOf.IsZero() {
		e.plan = Plan{Unsure: true}
		e.Again(0)
	}
	e.idle = e.plan.Do == nil && !e.plan.Unsure
	if _, status := r.Common(); !e.plan.Unsure {
		status.ObservedGeneration = r.GetGeneration()
	}
	if e.plan.Needs == "" {
		e.plan.Needs = xpv2.ManagementActionUpdate
	}
	due := e.plan.Do != nil
	if !Allows(r, e.plan.Needs) || !e.mayWrite(e.Template) {
		e.plan.Do = nil
	}
	// Create would wrap the write in two annotations, to guard against a name that is
	// lost. Ours cannot be, and every update counts towards Crossplane's circuit
	// breaker. So Create is only for policies that have no Update.
	creates := due && e.plan.Needs == xpv2.ManagementActionCreate && r.GetDeletionTimestamp() == nil && !Allows(r, xpv2.ManagementActionUpdate)
	return managed.ExternalObservation{ResourceExists: !e.plan.Gone && !creates, ResourceUpToDate: e.plan.Do == nil}, nil
}

// look settles what needs no AWS first: the way there may have gone with the packages.
func (e *external[T]) look(ctx context.Context, r T) (plan Plan, err error) {
	if naming.Of(r) != e.Identity {
		e.Again(Soon) // It has been made again since its pool was locked.
		return Plan{Unsure: true}, nil
	}
	if e.Template, err = e.FindTemplate(ctx, e.Client); err != nil {
		return plan, err
	}
	if r.GetDeletionTimestamp() != nil {
		why, err := e.reasonToLetGo(ctx)
		if err != nil {
			return plan, err
		}
		if why != "" {
			return e.LetGo(why), nil
		}
	}
	if t := e.Template; t != nil && naming.TermOf(t) != "" && !naming.Manages(t) {
		e.SaySuperseded()
		return plan, nil
	}

	spec, _ := r.Common()
	if e.AWS, err = e.Connect(ctx, spec.ProviderConfigRef.Name, e.Identity); err != nil {
		return plan, err
	}
	e.sharing = inventory.Sharing{MaxAge: e.listingAge()}
	e.Read = inventory.Reader{AWS: e.AWS, Identity: e.Identity, Cache: &e.Memory.Cache, Sharing: &e.sharing, Settle: e.Settle}
	return e.planner(ctx, e.Scope, r)
}

// SaySuperseded reports that another control plane has taken the pool over.
func (s *Scope) SaySuperseded() {
	s.Ready(false, api.ReasonSuperseded, "Another control plane took this pool over at %s, so this one no longer changes or deletes anything of it in AWS. "+
		"Delete the pool here, which leaves its nodes. To take it back, apply it here again after that.", naming.TermStart(s.Template.Status.SupersededBy).Format(time.RFC3339))
}

func (e *external[T]) act(ctx context.Context) error {
	e.acted = true
	if e.plan.Do == nil {
		return nil
	}
	switch ended, err := e.termEnded(ctx); {
	case err != nil:
		return e.fail(err)
	case ended:
		e.Busy()
		return nil
	}
	current, err := e.stillCurrent(ctx)
	if err == nil && current {
		err = e.plan.Do(ctx)
	}
	if err != nil {
		return e.fail(err)
	}
	if !e.plan.Paced && !e.finished {
		e.Again(Soon)
	}
	return nil
}

// fail schedules the next try, and returns the error if it is worth a condition.
func (e *external[T]) fail(err error) error {
	trouble := e.Memory.troubles[e.key()]
	if trouble == nil {
		trouble = &Trouble{}
		e.Memory.troubles[e.key()] = trouble
	}
	wait, report := trouble.Again(e.Timing, err, e.passing(err))
	e.failed, e.again = true, Jitter(wait, e.key())
	e.Log.Debug("Reconcile failed", "resource", e.key(), "namespace", e.Identity.Namespace, "error", err, "reported", report)
	if !report {
		e.keepSynced = true
		return nil
	}
	return aws.Stable(err)
}

// passing reports whether an error is likely to go away by itself.
func (e *external[T]) passing(err error) bool {
	_, inCluster := errors.AsType[*workload.Error](err)
	return inCluster || aws.IsTransient(err) || aws.IsAlreadyExists(err) || aws.IsInUse(err) || errors.Is(err, aws.ErrPartlyDeleted) ||
		(aws.IsNotFound(err) && !e.Consistent) || kerrors.IsConflict(err) || kerrors.IsNotFound(err)
}

func (e *external[T]) Create(ctx context.Context, _ T) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, e.act(ctx)
}

func (e *external[T]) Update(ctx context.Context, _ T) (managed.ExternalUpdate, error) {
	return managed.ExternalUpdate{}, e.act(ctx)
}

func (e *external[T]) Delete(ctx context.Context, _ T) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, e.act(ctx)
}

func (*external[T]) Disconnect(context.Context) error { return nil }
