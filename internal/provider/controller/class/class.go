// Package class reads from AWS, once for all of a class's pools, what they need
// to know of the cluster and its images, and which groups were left behind. It also
// sums the pools up.
package class

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/providerconfig"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

const (
	timeout = 2 * time.Minute
	// awsTimeout leaves time to say in the status that AWS did not answer.
	awsTimeout = timeout - 15*time.Second
)

// A Reconciler reconciles NodePoolClasses.
type Reconciler struct {
	*reconcile.Options

	// memories holds a *memory for each class, by name.
	memories sync.Map
}

type memory struct {
	uid types.UID
	// troubles has the steps that failed last time.
	troubles map[string]*trouble
	// othersGroups names the groups that are known to be another class's, or not ours at all.
	othersGroups map[string]bool
	swept        time.Time
}

// NewReconciler returns the reconciler of NodePoolClasses.
func NewReconciler(o *reconcile.Options) *Reconciler {
	return &Reconciler{Options: o}
}

// Reconcile refreshes one class's status.
func (r *Reconciler) Reconcile(ctx context.Context, req cr.Request) (cr.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	class := &api.NodePoolClass{}
	if err := r.Client.Get(ctx, req.NamespacedName, class); err != nil {
		r.memories.Delete(req.Name)
		return cr.Result{}, client.IgnoreNotFound(err)
	}
	user, err := r.guard(ctx, class)
	if err != nil || (class.DeletionTimestamp != nil && user == "") {
		return settle(0, err)
	}

	stored := class.Status.DeepCopy()
	wait, err := r.refresh(ctx, class)
	if err != nil {
		return cr.Result{}, err
	}
	if user != "" {
		// Starting from what is stored keeps the condition's time.
		class.Status.SetConditions(stored.GetCondition(api.TypeDegraded))
		set(class, api.TypeDegraded, true, api.ReasonInUse, inUseMessage(class, user))
	}
	if equality.Semantic.DeepEqual(stored, &class.Status) {
		return settle(wait, nil)
	}
	if c := class.Status.GetCondition(api.TypeDegraded); c.Status == corev1.ConditionTrue && c.Message != stored.GetCondition(api.TypeDegraded).Message {
		r.Recorder.Event(class, corev1.EventTypeWarning, string(c.Reason), c.Message)
	}
	return settle(wait, r.Client.Status().Update(ctx, class))
}

// settle takes a conflict for what it is: a stale read, to be made again.
func settle(wait time.Duration, err error) (cr.Result, error) {
	switch {
	case kerrors.IsConflict(err):
		return cr.Result{RequeueAfter: reconcile.Soon}, nil
	case err != nil:
		return cr.Result{}, client.IgnoreNotFound(err)
	default:
		return cr.Result{RequeueAfter: wait}, nil
	}
}

func (r *Reconciler) memoryOf(class *api.NodePoolClass) *memory {
	remembered, _ := r.memories.Load(class.Name)
	m, ok := remembered.(*memory)
	if !ok || m.uid != class.UID {
		m = &memory{uid: class.UID, othersGroups: map[string]bool{}}
		r.memories.Store(class.Name, m)
	}
	return m
}

// refresh fills in the status, and returns when to come back.
func (r *Reconciler) refresh(ctx context.Context, class *api.NodePoolClass) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	m, identity := r.memoryOf(class), naming.InClass(&class.Spec, "", "")
	leave := r.Locks.EnterClass(identity)
	if leave == nil {
		return reconcile.Jitter(time.Second, class.Name), nil
	}
	defer leave()

	groups, err := groupsOf(ctx, r.Client, class.Name)
	if err != nil {
		return 0, err
	}
	facts := &reading{class: class, identity: identity, groups: groups, fleet: fleet.Class{NodePoolClass: class, Pools: fleet.Pools(class, groups)}, wait: r.Poll}
	if facts.followed, err = followed(ctx, r.Client, class); err != nil {
		return 0, err
	}
	if facts.followed != nil && time.Since(class.CreationTimestamp.Time) < graceSettles*r.Settle {
		facts.fleet.New, facts.wait = true, r.BusyPoll
	}
	conn, err := r.Connect(ctx, providerconfig.Of(class), identity)
	facts.conn = conn
	facts.passed(stepConnect, err)
	facts.read(ctx)

	// Until the cluster is known no pool can have composed its NodeGroup, so after a
	// rebuild every group would look left behind.
	poolsHadTheirTurn := class.Status.Cluster != nil
	wait := m.publish(facts, r.Timing)
	checkMachineReads(ctx, class, conn)
	if !r.checkAccess(ctx, class, conn) {
		wait = min(wait, 3*r.BusyPoll) // Nothing wakes us when a role or a Secret is put right.
	}
	if len(facts.failures) == 0 {
		reason, message := facts.warning()
		set(class, api.TypeDegraded, reason != api.ReasonHealthy, reason, message)
	}
	if facts.vpc != "" {
		if poolsHadTheirTurn {
			r.listLeftBehind(ctx, m, facts)
		}
		r.sweepIfDue(ctx, m, facts)
	}
	return reconcile.Jitter(wait, class.Name), nil
}

// listLeftBehind keeps the last list after a failure, since no pool depends on it.
func (r *Reconciler) listLeftBehind(ctx context.Context, m *memory, facts *reading) {
	left, err := m.leftBehind(ctx, facts, r.Client)
	if err != nil {
		r.Log.Info("Cannot look for node groups that were left behind", "class", facts.class.Name, "error", aws.Stable(err))
		return
	}
	facts.class.Status.LeftBehind = left
}

func (r *Reconciler) sweepIfDue(ctx context.Context, m *memory, facts *reading) {
	if time.Since(m.swept) < sweepInterval {
		return
	}
	done, err := r.sweep(ctx, facts.conn, facts.identity)
	if err != nil {
		r.Recorder.Eventf(facts.class, corev1.EventTypeWarning, "SweepFailed", "Cannot look for forgotten objects: %v", aws.Stable(err))
	}
	if done || err != nil {
		m.swept = time.Now()
	}
}
