package contract

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// A Verdict is what became of an assumption.
type Verdict string

// The verdicts.
const (
	Confirmed    Verdict = "confirmed"
	NotConfirmed Verdict = "NOT CONFIRMED"
	NotChecked   Verdict = "not checked"
)

// A Result is the verdict on one assumption.
type Result struct {
	Name, Assumption string
	Verdict          Verdict
	// Detail says why it is not confirmed.
	Detail string
}

// A suite is a trial under way, with what its checks leave for later ones.
type suite struct {
	Trial

	client *aws.Client
	// status has the class's facts, as the provider would find them.
	status api.NodePoolClassStatus
	// lag is the longest that a read was seen to trail its write.
	lag time.Duration

	scratchID string
	// revisions are the pool's two, and group its node group before the roll.
	revisions [2]revision
	group     *aws.NodeGroup
	update    aws.Update
}

// Run yields each result as its check ends. The last check deletes what the
// others made, but may fail or not be reached: follow it with Clean.
func (t Trial) Run(ctx context.Context, client *aws.Client) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		s, usable := &suite{Trial: t, client: client, status: *t.Class.Status.DeepCopy()}, map[string]bool{"": true}
		for _, c := range checks {
			var err error
			gap, isGap := t.Gaps[c.name]
			switch {
			case isGap:
				err = skip(gap)
			case ctx.Err() != nil:
				err = ctx.Err()
			case !usable[c.after]:
				err = skip("it needs " + c.after)
			default:
				err = c.run(s, ctx)
			}
			usable[c.name] = err == nil || isGap
			if !yield(judge(ctx, c, err)) {
				return
			}
		}
	}
}

func judge(ctx context.Context, c check, err error) Result {
	r := Result{Name: c.name, Assumption: c.assumption, Verdict: Confirmed}
	switch reason, skipped := errors.AsType[skip](err); {
	case skipped:
		r.Verdict, r.Detail = NotChecked, string(reason)
	case err != nil && ctx.Err() != nil:
		r.Verdict, r.Detail = NotChecked, "the run was interrupted"
	case err != nil:
		r.Verdict, r.Detail = NotConfirmed, aws.Stable(err).Error()
	}
	return r
}

// equal returns the error of the read, or else of the comparison.
func equal[T any](what string, want, got T, err error) error {
	if err == nil && !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
		return fmt.Errorf("%s: got %+v, want %+v", what, got, want)
	}
	return err
}

// refused returns nil if a call has failed in the expected way.
func refused(what string, err error, expected func(error) bool) error {
	switch {
	case err == nil:
		return fmt.Errorf("%s was accepted", what)
	case !expected(err):
		return fmt.Errorf("%s failed in another way: %w", what, err)
	}
	return nil
}

func hasCode(code string) func(error) bool {
	return func(err error) bool { return aws.Code(err) == code }
}
