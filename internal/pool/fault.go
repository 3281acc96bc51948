package pool

import (
	"errors"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// A Fault is one thing wrong with a pool or its class.
type Fault struct { //nolint:errname // It is data for a condition first, and an error second.
	// Field is a path from "spec" or "metadata" for the pool, or from "class".
	Field string
	// Reason is a reason of the Valid condition.
	Reason xpv2.ConditionReason
	// Message says what is wrong and how to fix it. It quotes no Secret.
	Message string
}

func (f Fault) Error() string { return f.Field + ": " + f.Message }

// Invalid returns a fault in a field.
func Invalid(field, format string, args ...any) Fault {
	return Fault{Field: field, Reason: api.ReasonInvalidSpec, Message: fmt.Sprintf(format, args...)}
}

// Faults are all that is wrong, so that one edit can fix it.
type Faults []Fault //nolint:errname,recvcheck // Named as Fault is. Only adding needs a pointer.

func (fs Faults) Error() string {
	messages := make([]string, len(fs))
	for i, f := range fs {
		messages[i] = f.Error()
	}
	return prose.Messages(messages)
}

// Add records a fault in a field.
func (fs *Faults) Add(field, format string, args ...any) { //nolint:goprintffuncname // It has no unformatted twin.
	*fs = append(*fs, Invalid(field, format, args...))
}

func (fs *Faults) addAsf(reason xpv2.ConditionReason, field, format string, args ...any) {
	*fs = append(*fs, Fault{Field: field, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Err returns the faults as an error, which is nil if there are none.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	return fs
}

// FaultsOf returns the faults in an error. Any other error is one fault of the
// whole spec.
func FaultsOf(err error) Faults {
	if err == nil {
		return nil
	}
	if fs, ok := errors.AsType[Faults](err); ok {
		return fs
	}
	if f, ok := errors.AsType[Fault](err); ok {
		return Faults{f}
	}
	return Faults{Invalid("spec", "%v", err)}
}
