package contract

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

const (
	// readPatience is for a write to show.
	readPatience = 3 * time.Minute
	// stepPatience is for a console, and for a change that starts no node.
	stepPatience = 15 * time.Minute
	// workPatience is for nodes. EKS gives up on them sooner.
	workPatience = time.Hour

	firstPoll = 10 * time.Millisecond
	lastPoll  = 10 * time.Second
)

// A finalError ends a wait at once.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// until tries until there is no error. It waits through all but a refusal and a finalError.
func until(ctx context.Context, patience time.Duration, try func() error) error {
	return retry(ctx, patience, func(err error) bool {
		_, final := errors.AsType[finalError](err)
		return !final && !aws.IsAccessDenied(err)
	}, try)
}

// whenIdle makes a write that EKS refuses while the last update is in progress.
func whenIdle(ctx context.Context, write func() error) error {
	return retry(ctx, readPatience, func(err error) bool { return aws.IsInUse(err) || aws.IsThrottled(err) }, write)
}

func retry(ctx context.Context, patience time.Duration, passing func(error) bool, try func() error) error {
	deadline := time.Now().Add(patience)
	for poll := firstPoll; ; poll = min(2*poll, lastPoll) {
		err := try()
		if err == nil || !passing(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", patience, err)
		}
		if err := sleep(ctx, poll); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// shows waits for a write that has just been made, and notes how long a read missed it.
func (s *suite) shows(ctx context.Context, read func() error) error {
	written, lag := time.Now(), s.lag
	err := until(ctx, readPatience, func() error {
		age := time.Since(written)
		err := read()
		if err != nil && !aws.IsTransient(err) {
			lag = max(lag, age)
		}
		return err
	})
	// A write that never shows is no matter of lag.
	if err == nil {
		s.lag = lag
	}
	return err
}

func (s *suite) lagIsShort(context.Context) error {
	if s.lag >= s.Settle {
		return fmt.Errorf("a read missed a write that was %s old: raise the provider's --settle from %s", s.lag.Round(time.Second), s.Settle)
	}
	return nil
}
