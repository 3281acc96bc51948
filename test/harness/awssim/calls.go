package awssim

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// A Call is one request that reached the simulator.
type Call struct {
	Time               time.Time
	Service, Operation string
	Write              bool
	// Principal is the ARN of the assumed role's session, or else the access key.
	Principal string
	// Input is the SDK's input struct, such as *eks.CreateNodegroupInput. Do not change it.
	Input any
	// Err is the *Error that the caller got, or why it got no answer. It is nil for a success.
	Err error
	// Applied says that the call was carried out, even if a hook then spoilt the reply.
	Applied bool
	// Needs is what IAM would have checked. It is empty if the call was
	// throttled or a hook failed it first.
	Needs []Permission
	// ResourceTags are the tags of the instance, or of the Auto Scaling group, that a call on an instance is checked against.
	ResourceTags map[string]string
}

// Code returns AWS's error code, "" for a success, or "Disconnected".
func (c Call) Code() string {
	if refusal, ok := errors.AsType[*Error](c.Err); ok {
		return refusal.Code
	}
	if c.Err != nil {
		return "Disconnected"
	}
	return ""
}

// A Permission is an IAM action on a resource, which is "*" for an action that takes none.
type Permission struct{ Action, Resource string }

// A Hook runs around every call, outside the simulator's lock: it may block and
// use the controls. ctx is the request's. If a function returns an *Error the
// caller gets that, and for any other error its connection is dropped.
type Hook struct {
	// Before can fail a call, which then has no effect.
	Before func(ctx context.Context, call Call) error
	// After can spoil the reply to a call that has had its effect.
	After func(ctx context.Context, call Call) error
}

// AddHook installs h until remove is called.
func (s *Sim) AddHook(h Hook) (remove func()) {
	s.enter()
	defer s.leave()
	s.hooks = append(slices.Clip(s.hooks), &h)
	return func() {
		s.enter()
		defer s.leave()
		s.hooks = dropped(s.hooks, func(other *Hook) bool { return other == &h })
	}
}

// Calls returns the calls that have ended, in that order.
func (s *Sim) Calls() []Call {
	s.enter()
	defer s.leave()
	return slices.Clone(s.calls)
}

// TakeCalls returns the log and empties it.
func (s *Sim) TakeCalls() []Call {
	s.enter()
	defer s.leave()
	calls := s.calls
	s.calls = nil
	return calls
}

// Console carries out an operation as a person at the console would. input is
// a pointer to the SDK's input struct, and the result is its output struct;
// neither may be changed afterwards. AWS's rules apply, but not lag, throttling,
// hooks or the log.
//
// What the console creates is foreign: it is no leftover, and a call that
// changes it is a violation. An instance that misses an object which the console
// spoilt is none.
func (s *Sim) Console(input any) (any, error) {
	for _, op := range operations {
		if reflect.TypeOf(input) == reflect.PointerTo(op.input) {
			s.enter()
			defer s.leave()
			return op.run(&request{Sim: s, Call: Call{Service: op.service, Operation: op.name, Input: input}, console: true, asOf: s.now})
		}
	}
	return nil, fmt.Errorf("%T is not the input of a simulated operation", input)
}

type consoleKey struct{}

// ConsoleHandler is [Sim.Console] over HTTP, for other tools than the one under test.
func (s *Sim) ConsoleHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), consoleKey{}, true)))
	})
}

// A request is a call while it holds the lock.
type request struct {
	*Sim
	Call

	console bool
	// asOf is the moment that a read sees.
	asOf time.Time
}

// need records that IAM checks an action of the call's own service.
func (r *request) need(action, resource string) {
	r.needOf(r.Service, action, resource)
}

func (r *request) needOf(service, action, resource string) {
	if !r.opts.NoCallLog {
		r.Needs = append(r.Needs, Permission{Action: service + ":" + action, Resource: resource})
	}
}

// touch records a violation if the caller changes what the console made.
func (r *request) touch(foreign bool, what string) {
	if foreign && !r.console {
		r.violate(Violation{Kind: TouchedForeign, Detail: r.Operation + " changed " + what + ", which was made by hand"})
	}
}

func (s *Sim) call(ctx context.Context, op *operation, signer signer, input any) (any, error) {
	if ctx.Value(consoleKey{}) != nil {
		return s.Console(input)
	}
	r := &request{Sim: s, Call: Call{Service: op.service, Operation: op.name, Write: op.write, Input: input}}
	s.enter()
	r.Time = s.now
	r.Principal, r.Err = s.authenticate(op, signer)
	hooks := s.hooks
	s.leave()

	for _, h := range hooks {
		if h.Before != nil && r.Err == nil {
			r.Err = h.Before(ctx, r.Call)
		}
	}
	if r.Err == nil {
		r.Err = ctx.Err()
	}
	var output any
	if r.Err == nil {
		output, r.Err = r.perform(op)
		r.Applied = r.Err == nil
		for _, h := range hooks {
			if h.After != nil {
				r.Err = firstError(h.After(ctx, r.Call), r.Err)
			}
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.opts.NoCallLog {
		s.calls = append(s.calls, r.Call)
	}
	return output, r.Err
}

func (r *request) perform(op *operation) (any, error) {
	r.enter()
	defer r.leave()
	r.launchByChance()
	defer r.launchByChance()
	if err := r.throttle(op); err != nil {
		return nil, err
	}
	r.asOf = r.now
	if lag := r.opts.Durations.Lag; lag > 0 && !op.write && r.chance(0.5) {
		r.asOf = r.now.Add(-time.Duration(r.rand.Int64N(int64(lag) + 1)))
	}
	return op.run(r)
}

func (s *Sim) throttle(op *operation) error {
	if !s.chance(s.opts.Throttling.Chance) && s.withinRate(op) {
		return nil
	}
	if op.service == EKS && op.write && s.chance(0.5) {
		return ThrottledAsBadRequest()
	}
	return Throttled(op.service)
}

func (s *Sim) withinRate(op *operation) bool {
	if !s.opts.Throttling.Rates || op.service == S3 || op.service == STS {
		return true
	}
	if s.limiters[op] == nil {
		s.limiters[op] = rate.NewLimiter(20, 100)
		if op.write {
			s.limiters[op] = rate.NewLimiter(5, 50)
		}
	}
	return s.limiters[op].AllowN(s.now, 1)
}
