package reconcile

import (
	"context"
	"fmt"
	"math"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// A Scope is one reconcile of one resource, with its pool locked from read to write.
type Scope struct {
	*Options

	Identity naming.Identity
	// Template is the pool's LaunchTemplate, which holds its term. It may be being
	// deleted, and is nil if there is none under the resource's owner.
	Template *mr.LaunchTemplate
	AWS      *aws.Client
	Read     inventory.Reader
	Memory   *Memory
	// Consistent is true if the reads show all that was written for the pool.
	Consistent bool

	kind string
	// resource is being worked on. read is how it was found, and stored how the API
	// server has it now.
	resource, read, stored mr.Resource
	ready                  *xpv2.Condition
	// keepSynced is true after a fault that is not worth a report, nor a success.
	keepSynced    bool
	acted, failed bool
	again         time.Duration
	polls         int

	// rested is how the last reconcile ended, if it was idle. idle is true if this one finds nothing to do.
	rested         rest
	idle, finished bool
	sharing        inventory.Sharing
}

type scopeKey struct{}

// scopeOf returns the scope that crossplane-runtime's reconciler was called in.
func scopeOf(ctx context.Context) *Scope {
	return ctx.Value(scopeKey{}).(*Scope) //nolint:forcetypeassert // Reconcile always puts it there.
}

func (s *Scope) key() string { return s.kind + "/" + s.resource.GetName() }

// Again asks for the next reconcile after at most a time.
func (s *Scope) Again(after time.Duration) {
	s.again = min(s.again, after)
}

// Busy asks for the next reconcile as for something that is changing.
func (s *Scope) Busy() {
	s.Again(Jitter(s.BusyPoll, s.resource.GetName()))
}

// Finished says that nothing is left to do, nor to confirm, until the next poll.
func (s *Scope) Finished() { s.finished, s.again = true, math.MaxInt64 }

// Idle makes the next poll some times later than usual.
func (s *Scope) Idle(times int) { s.polls = times }

// Write makes a write that reads may be slow to show. One that fails may have
// been made all the same, unless AWS refused it.
func (s *Scope) Write(what string, write func() error) error {
	err := s.WriteS3(what, write)
	// A refusal that is repeated at every poll must not put off all pruning. One for
	// a taken name or a busy group may answer the SDK's repeat of a write that was made.
	if !Refused(err) || aws.IsAlreadyExists(err) || aws.IsInUse(err) || aws.IsNotFound(err) {
		s.Memory.written = time.Now()
	}
	if !Refused(err) && !aws.IsThrottled(err) {
		s.Memory.Mark(what)
	}
	return err
}

// WriteS3 makes a write that every later read shows, and logs it.
func (s *Scope) WriteS3(what string, write func() error) error {
	err := write()
	if err != nil {
		s.log("A write to AWS failed", "write", what, "error", aws.Stable(err))
	} else {
		s.log("Wrote to AWS", "write", what)
	}
	return err
}

func (s *Scope) log(message string, pairs ...any) {
	s.Log.Info(message, append([]any{"namespace", s.Identity.Namespace, "pool", s.Identity.Name, "cluster", s.Identity.Cluster}, pairs...)...)
}

// Wrote reports whether a write is so recent that reads may not show it.
// Making it again would be wrong, or at best a waste.
func (s *Scope) Wrote(what string) bool {
	return s.Memory.Within(s.Settle, what)
}

// MayHaveWritten is Wrote, but also true while the last leader might have.
func (s *Scope) MayHaveWritten(what string) bool {
	return s.Wrote(what) || time.Since(s.Memory.started) < s.Settle
}

// Refused reports whether AWS turned a request down for what it asked.
func Refused(err error) bool {
	return err != nil && aws.Code(err) != "" && !aws.IsTransient(err)
}

// Ready sets the resource's Ready condition.
func (s *Scope) Ready(ready bool, reason xpv2.ConditionReason, format string, args ...any) {
	c := xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: reason, Message: fmt.Sprintf(format, args...), LastTransitionTime: metav1.Now()}
	if ready {
		c.Status = corev1.ConditionTrue
	}
	s.ready = &c
	s.resource.SetConditions(c)
}

// Event records that something happened: in the log, and on the pool, where a team looks.
// The pool's events outlive the pool. A warning, or a step of a deletion, is also put on the resource.
func (s *Scope) Event(eventType string, reason xpv2.ConditionReason, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	s.log(message, "reason", reason, "resource", s.key())
	owner := metav1.GetControllerOf(s.resource)
	if owner == nil || eventType == corev1.EventTypeWarning || s.resource.GetDeletionTimestamp() != nil {
		s.Recorder.Event(s.resource, eventType, string(reason), message)
	}
	if owner != nil {
		pool := &corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: s.Identity.Namespace, Name: owner.Name, UID: owner.UID}
		s.Recorder.Event(pool, eventType, string(reason), message)
	}
}
