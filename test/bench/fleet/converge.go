package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// A Convergence is what it took to bring up all pools at once.
type Convergence struct {
	// Ready is the time from the first apply until every pool is Ready.
	Ready time.Duration
	// Calls counts the calls to AWS by operation, and Throttled those it refused for their rate.
	Calls     map[string]int
	Throttled int
	// Writes counts the requests to write to Kubernetes until all are settled, by who asked for what.
	Writes map[string]int
	// CPU is the time that each program used meanwhile.
	CPU map[string]time.Duration
}

// Converge applies all pools, and returns once they are settled.
func (f *Fleet) Converge(ctx context.Context) (Convergence, error) {
	f.options.Progress(fmt.Sprintf("Applying %d pools", f.options.Pools))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Listing the pools again and again would take the API server from its work.
	pools, err := cache.New(f.plane.Config, cache.Options{Scheme: f.plane.Client.Scheme()})
	if err != nil {
		return Convergence{}, err
	}
	go func() { _ = pools.Start(ctx) }() // Its readers are told if it fails.

	f.aws.TakeCalls()
	before, began := cpuTimes(), time.Now()
	err = each(ctx, f.options.Pools, func(ctx context.Context, i int) error {
		size := [...]int{inlineBytes, storedBytes}[i%2]
		return f.plane.Apply(ctx, pool(team(i/PoolsPerClass), fmt.Sprintf("pool-%d", i), size, i))
	})
	if err != nil {
		return Convergence{}, err
	}
	if err := f.await(ctx, pools, stage.Ready); err != nil {
		return Convergence{}, err
	}
	c := Convergence{Ready: time.Since(began), Calls: map[string]int{}, CPU: cpuSince(before)}
	for _, call := range f.aws.TakeCalls() {
		c.Calls[call.Operation]++
		if code := call.Code(); code == awssim.Throttled(call.Service).Code || code == awssim.ThrottledAsBadRequest().Code {
			c.Throttled++
		}
	}
	if err := f.await(ctx, pools, stage.Settled); err != nil {
		return c, err
	}
	writes, err := f.writes(began)
	if err != nil {
		return c, err
	}
	c.Writes = map[string]int{}
	for _, w := range writes {
		c.Writes[w.kind()]++
	}
	return c, f.verify(ctx)
}

func (f *Fleet) await(ctx context.Context, pools client.Reader, check stage.Check) error {
	told := time.Now()
	return f.plane.Eventually(ctx, patience, func(ctx context.Context) error {
		var list api.NodePoolList
		if err := pools.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		done, why := 0, errors.New("some are not listed")
		for i := range list.Items {
			if err := check(&list.Items[i]); err != nil {
				why = fmt.Errorf("%s: %w", list.Items[i].Name, err)
			} else {
				done++
			}
		}
		if done == f.options.Pools {
			return nil
		}
		if time.Since(told) > 30*time.Second {
			told = time.Now()
			f.options.Progress(fmt.Sprintf("%d of %d pools are there", done, f.options.Pools))
		}
		return fmt.Errorf("%d of %d pools are there: %w", done, f.options.Pools, why)
	})
}

// verify makes sure that the whole job was done, and that no pool was blamed on the way.
func (f *Fleet) verify(ctx context.Context) error {
	now, pools := f.aws.Snapshot(), f.options.Pools
	if len(now.Groups) != pools || len(now.Templates) != pools || len(now.Objects) != pools/2 {
		return fmt.Errorf("%d pools have %d groups, %d templates and %d objects", pools, len(now.Groups), len(now.Templates), len(now.Objects))
	}
	if violations := f.aws.Violations(); len(violations) > 0 {
		return fmt.Errorf("%d violations, such as: %s", len(violations), violations[0])
	}
	var events corev1.EventList
	if err := f.plane.Client.List(ctx, &events, client.MatchingFields{"type": corev1.EventTypeWarning}); err != nil {
		return err
	}
	for i := range events.Items {
		e := &events.Items[i]
		if reason := xpv2.ConditionReason(e.Reason); reason == xpv2.ReasonReconcileError || reason == api.ReasonCreationFailed {
			return fmt.Errorf("%s %s was reported as failed: %s", e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Message)
		}
	}
	return nil
}

// ApplyToCreate applies pools with user data in S3, one by one with a pause
// between. It returns the times until their CreateNodegroup calls, sorted.
func (f *Fleet) ApplyToCreate(ctx context.Context, samples int) ([]time.Duration, error) {
	f.options.Progress(fmt.Sprintf("Applying %d pools one by one", samples))
	var times []time.Duration
	for i := range samples {
		if err := sleep(ctx, Settle+f.options.BusyPoll); err != nil {
			return nil, err
		}
		took, err := f.applyOne(ctx, pool(team(0), fmt.Sprintf("single-%d", i), storedBytes, i))
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	slices.Sort(times)
	return times, nil
}

func (f *Fleet) applyOne(ctx context.Context, manifest string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var once sync.Once
	created := make(chan time.Time, 1)
	remove := f.aws.AddHook(awssim.Hook{After: func(_ context.Context, call awssim.Call) error {
		if call.Operation == "CreateNodegroup" && call.Applied {
			once.Do(func() { created <- call.Time })
		}
		return nil
	}})
	defer remove()

	began := time.Now()
	if err := f.plane.Apply(ctx, manifest); err != nil {
		return 0, err
	}
	select {
	case at := <-created:
		return at.Sub(began), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("no node group was created: %w", ctx.Err())
	}
}
