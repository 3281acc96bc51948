package class

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// A PoolsReconciler keeps what a class's status says of its pools. It reads only the cache.
type PoolsReconciler struct {
	*reconcile.Options

	// memories holds a *poolsMemory for each class, by name.
	memories sync.Map
}

type poolsMemory struct {
	uid types.UID
	// basis is the class's since changed.
	basis   string
	changed time.Time
	// written is when the status last was, and passing since when a further stage has been found passed.
	written, passing time.Time
	// still is since when no pool has been changing.
	still time.Time
	// pools is read by other classes' reconciles.
	pools atomic.Int32
}

// NewPoolsReconciler returns the reconciler of a class's counts, stages and conditions.
func NewPoolsReconciler(o *reconcile.Options) *PoolsReconciler { return &PoolsReconciler{Options: o} }

// Reconcile sums one class's pools up.
func (r *PoolsReconciler) Reconcile(ctx context.Context, req cr.Request) (cr.Result, error) {
	class := &api.NodePoolClass{}
	if err := r.Client.Get(ctx, req.NamespacedName, class); err != nil {
		r.memories.Delete(req.Name)
		return cr.Result{}, client.IgnoreNotFound(err)
	}
	if class.Status.ObservedGeneration != class.Generation || class.DeletionTimestamp != nil {
		return cr.Result{}, nil // Its facts wake us.
	}
	groups, err := groupsOf(ctx, r.Client, class.Name)
	if err != nil {
		return cr.Result{}, err
	}
	m, now, stored := r.memoryOf(class), time.Now(), class.Status.DeepCopy()
	summary := fleet.Summarize(class, fleet.Pools(class, groups), m.changed, now)
	if wait := m.confirm(&stored.Rollout, &summary.Rollout, r.Settle); wait > 0 {
		return cr.Result{RequeueAfter: wait}, nil
	}
	report(class, summary)
	if summary.Pools.Changing > 0 {
		m.still = time.Time{}
	} else if m.still.IsZero() {
		m.still = now
	}

	var wait time.Duration
	if !summary.Next.IsZero() {
		wait = max(summary.Next.Sub(now), reconcile.Soon)
	}
	if equality.Semantic.DeepEqual(stored, &class.Status) {
		return cr.Result{RequeueAfter: wait}, nil
	}
	if early := m.writeAt(stored, &class.Status, r.fleet(m, summary.Pools.Total), r.Settle).Sub(now); early > 0 {
		return cr.Result{RequeueAfter: min(early, cmp.Or(wait, early))}, nil
	}
	if err = r.Client.Status().Update(ctx, class); err == nil {
		m.written = now
		r.announce(class, stored)
	}
	return settle(wait, err)
}

func (r *PoolsReconciler) memoryOf(class *api.NodePoolClass) *poolsMemory {
	remembered, _ := r.memories.Load(class.Name)
	m, ok := remembered.(*poolsMemory)
	if !ok || m.uid != class.UID {
		m = &poolsMemory{uid: class.UID}
		r.memories.Store(class.Name, m)
	}
	if basis := fleet.Basis(class); m.basis != basis {
		m.basis, m.changed, m.passing = basis, time.Now(), time.Time{}
	}
	return m
}

// fleet notes how many pools a class has, and returns how many all have.
func (r *PoolsReconciler) fleet(m *poolsMemory, pools int32) (all int32) {
	m.pools.Store(pools)
	for _, remembered := range r.memories.Range {
		if other, ok := remembered.(*poolsMemory); ok {
			all += other.pools.Load()
		}
	}
	return all
}

// confirm returns how long a stage has yet to be found passed before that is believed. A
// pool's NodeGroup may be missing for a moment, and its stage would look empty.
func (m *poolsMemory) confirm(stored, found *api.FleetStatus, settle time.Duration) time.Duration {
	if found.Passed == 0 || (found.Basis == stored.Basis && found.Passed <= stored.Passed) {
		m.passing = time.Time{}
		return 0
	}
	if m.passing.IsZero() {
		m.passing = time.Now()
	}
	return settle - time.Since(m.passing)
}

func report(class *api.NodePoolClass, s fleet.Summary) {
	class.Status.Pools, class.Status.Rollout = &s.Pools, s.Rollout
	var message string
	switch waits := s.Rollout.WaitingFor; {
	case s.Rollout.Stage != "":
		message = fmt.Sprintf("stage %s waits for %s", s.Rollout.Stage, waits)
	case waits != "":
		message = "waiting for " + waits
	}
	set(class, api.TypeProgressing, s.Progress != api.ReasonSettled, s.Progress, message)

	// What is wrong with the class itself says more.
	switch class.Status.GetCondition(api.TypeDegraded).Reason {
	case api.ReasonHealthy, api.ReasonChangeFailed, api.ReasonPoolsDegraded:
		reason, message := poolsWarning(&class.Status)
		set(class, api.TypeDegraded, reason != api.ReasonHealthy, reason, message)
	default:
	}
}

// poolsWarning says what is wrong with a class's pools, as its status has them.
func poolsWarning(s *api.NodePoolClassStatus) (reason xpv2.ConditionReason, message string) {
	switch {
	case len(s.Rollout.Broken) > 0:
		names := make([]string, len(s.Rollout.Broken))
		for i, p := range s.Rollout.Broken {
			names[i] = fmt.Sprintf("%s (%s)", p.Pool, p.Reason)
		}
		return api.ReasonChangeFailed, "A change of the class has broken " + strings.Join(names, ", ") + ". Revert or fix it, or add its release to releases.blocked."
	case s.Pools != nil && s.Pools.Failed+s.Pools.Invalid > 0:
		return api.ReasonPoolsDegraded, "Some pools have failed, or are invalid, for reasons of their own. nodepool get -A lists them."
	default:
		return api.ReasonHealthy, ""
	}
}

func (r *PoolsReconciler) announce(class *api.NodePoolClass, stored *api.NodePoolClassStatus) {
	if c := class.Status.GetCondition(api.TypeDegraded); c.Reason == api.ReasonChangeFailed && c.Message != stored.GetCondition(api.TypeDegraded).Message {
		r.Recorder.Event(class, corev1.EventTypeWarning, string(c.Reason), c.Message)
	}
	if was, is := stored.Rollout, class.Status.Rollout; is.Passed > was.Passed {
		r.Recorder.Eventf(class, corev1.EventTypeNormal, "StagePassed", "The change has passed stage %s", class.Spec.Rollout.Stages[is.Passed-1].Name)
	}
}
