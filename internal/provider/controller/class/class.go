// Package class reads from AWS, once for all of a class's pools, what they need
// to know of the cluster and its images.
package class

import (
	"context"
	"fmt"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/providerconfig"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

const timeout = 2 * time.Minute

// A Reconciler reconciles NodePoolClasses.
type Reconciler struct {
	*reconcile.Options

	// memories holds a *memory for each class, by name.
	memories sync.Map
}

type memory struct {
	trouble reconcile.Trouble
	swept   time.Time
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
	wait := r.refresh(ctx, class)
	if user != "" {
		// Starting from what is stored keeps the condition's time.
		class.Status.SetConditions(stored.GetCondition(api.TypeDegraded))
		set(class, api.TypeDegraded, true, api.ReasonInUse, "The class is being deleted, and stays until its pools have gone, such as "+user)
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

// guard keeps a class from being deleted while it is in use, and names a pool
// that uses a class that is being deleted.
func (r *Reconciler) guard(ctx context.Context, class *api.NodePoolClass) (user string, err error) {
	if class.DeletionTimestamp == nil {
		if controllerutil.AddFinalizer(class, reconcile.InUseFinalizer) {
			err = r.Client.Update(ctx, class)
		}
		return "", err
	}
	for _, kind := range []string{mr.LaunchTemplateKind, mr.NodeGroupKind, mr.ObjectKind} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(mr.GroupVersion.WithKind(kind + "List"))
		if err := r.Live.List(ctx, list, client.MatchingLabels{mr.LabelClass: class.Name}); err != nil {
			return "", fmt.Errorf("cannot list the class's resources: %w", err)
		}
		if len(list.Items) > 0 {
			return list.Items[0].Namespace + "/" + list.Items[0].Labels[mr.LabelPool], nil
		}
	}
	if controllerutil.RemoveFinalizer(class, reconcile.InUseFinalizer) {
		err = r.Client.Update(ctx, class)
	}
	return "", err
}

// refresh fills in the status, and returns when to come back. After a failure
// the last facts stay, so that pools go on working.
func (r *Reconciler) refresh(ctx context.Context, class *api.NodePoolClass) time.Duration {
	remembered, _ := r.memories.LoadOrStore(class.Name, &memory{})
	m := remembered.(*memory) //nolint:forcetypeassert // Nothing else is stored.
	identity := naming.InClass(&class.Spec, "", "")
	leave := r.Locks.EnterClass(identity)
	if leave == nil {
		return reconcile.Jitter(time.Second, class.Name)
	}
	defer leave()

	conn, err := r.Connect(ctx, providerconfig.Of(class), identity)
	if err == nil {
		err = r.read(ctx, conn, class, identity)
	}
	if err != nil {
		transient := aws.IsTransient(err)
		wait, report := m.trouble.Again(r.Timing, err, transient)
		if report {
			set(class, xpv2.TypeReady, false, api.ReasonLookupFailed, aws.Stable(err).Error())
			set(class, api.TypeDegraded, true, api.ReasonLookupFailed, aws.Stable(err).Error())
		}
		if !transient {
			class.Status.ObservedGeneration = class.Generation
		}
		return reconcile.Jitter(wait, class.Name)
	}
	m.trouble, class.Status.ObservedGeneration = reconcile.Trouble{}, class.Generation

	if time.Since(m.swept) >= sweepInterval {
		if done, err := r.sweep(ctx, conn, identity); err != nil {
			m.swept = time.Now()
			r.Recorder.Eventf(class, corev1.EventTypeWarning, "SweepFailed", "Cannot look for forgotten objects: %v", aws.Stable(err))
		} else if done {
			m.swept = time.Now()
		}
	}
	return reconcile.Jitter(r.Poll, class.Name)
}

func set(class *api.NodePoolClass, t xpv2.ConditionType, holds bool, reason xpv2.ConditionReason, message string) {
	c := xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now(), ObservedGeneration: class.Generation}
	if holds {
		c.Status = corev1.ConditionTrue
	}
	class.Status.SetConditions(c)
}
