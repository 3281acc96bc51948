package reconcile

import (
	"context"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// A Scope is one look at one resource, with its pool locked from read to write.
type Scope struct {
	*Options

	Identity naming.Identity
	AWS      *aws.Client
	Read     inventory.Reader
	Memory   *Memory
	// Consistent is true if this reconcile's reads show all that was written for the pool.
	Consistent bool

	resource mr.Resource
	kube     *statusKeeper
	again    time.Duration
}

// A Plan is the outcome of looking at a resource.
type Plan struct {
	// Do is the next write, if any is due. Management policies may forbid it.
	Do func(context.Context) error
	// Creates is true if Do creates the resource. Otherwise it counts as an
	// update, or for a resource that is being deleted, as its deletion.
	Creates bool
	// Gone is true if a resource that is being deleted has left nothing in AWS.
	Gone bool
	// Unsure is true if reads cannot be trusted yet, so the status is not current.
	Unsure bool
}

// Again asks for the next reconcile after at most a time.
func (v *Scope) Again(after time.Duration) {
	v.again = min(v.again, after)
}

// Busy asks for the next reconcile as for something that is changing.
func (v *Scope) Busy() {
	v.Again(Jitter(v.BusyPoll, v.resource.GetName()))
}

// Idle makes the next poll some times later than usual.
func (v *Scope) Idle(times int) {
	if v.again >= v.Poll {
		v.again *= time.Duration(times)
	}
}

// Write makes a write that reads may be slow to show. One that fails may have
// been made all the same, unless AWS refused it.
func (v *Scope) Write(what string, write func() error) error {
	err := write()
	// A refusal that is repeated at every poll must not put off all pruning. One for
	// a taken name or a busy group may answer the SDK's repeat of a write that was made.
	if !Refused(err) || aws.IsAlreadyExists(err) || aws.IsInUse(err) || aws.IsNotFound(err) {
		v.Memory.written = time.Now()
	}
	if !Refused(err) && !aws.IsThrottled(err) {
		v.Memory.Mark(what)
	}
	return err
}

// Wrote reports whether a write is so recent that reads may not show it.
// Making it again would be wrong, or at best a waste.
func (v *Scope) Wrote(what string) bool {
	return v.Memory.Within(v.Settle, what)
}

// MayHaveWritten is Wrote, but also true while the last leader might have.
func (v *Scope) MayHaveWritten(what string) bool {
	return v.Wrote(what) || time.Since(v.Memory.started) < v.Settle
}

// Refused reports whether AWS turned a request down for what it asked.
func Refused(err error) bool {
	return err != nil && aws.Code(err) != "" && !aws.IsTransient(err)
}

// Ready sets the resource's Ready condition.
func (v *Scope) Ready(ready bool, reason xpv2.ConditionReason, format string, args ...any) {
	c := xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: reason, Message: fmt.Sprintf(format, args...), LastTransitionTime: metav1.Now()}
	if ready {
		c.Status = corev1.ConditionTrue
	}
	v.kube.ready = &c
}

// SaveStatus writes the status now. It fails if the resource has changed since
// it was read, so what follows acts on the present spec.
func (v *Scope) SaveStatus(ctx context.Context) error {
	return v.kube.save(ctx, v.resource)
}

// Event records that something happened, on the resource and on its pool, where
// a team looks. The pool's events outlive the pool.
func (v *Scope) Event(eventType string, reason xpv2.ConditionReason, format string, args ...any) {
	v.Recorder.Eventf(v.resource, eventType, string(reason), format, args...)
	if owner := metav1.GetControllerOf(v.resource); owner != nil {
		pool := &corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: v.Identity.Namespace, Name: owner.Name, UID: owner.UID}
		v.Recorder.Eventf(pool, eventType, string(reason), format, args...)
	}
}

// InPool selects the resources of a pool.
func InPool(identity naming.Identity) []client.ListOption {
	return []client.ListOption{client.InNamespace(identity.Namespace), client.MatchingLabels{mr.LabelPool: identity.Name}}
}

// Dependable reports whether a resource may be built on: it is not being
// deleted, nor left over from an earlier pool of the same name.
func (v *Scope) Dependable(sibling mr.Resource) bool {
	return sibling.GetDeletionTimestamp() == nil && controller(sibling) == controller(v.resource)
}

func controller(o metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		return owner.UID
	}
	return ""
}
