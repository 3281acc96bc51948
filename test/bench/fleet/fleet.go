// Package fleet measures the provider with many pools, on a local control plane
// and a simulated AWS that throttles.
package fleet

import (
	"context"
	"fmt"
	"net/http/httptest"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
)

// The provider's timing. AWS takes a second where it would take minutes, so that
// waiting for it pads no figure.
const (
	BusyPoll = 2 * time.Second
	Settle   = 5 * time.Second
)

const (
	// patience bounds every wait.
	patience = 40 * time.Minute
	// writers is how many objects are created at once.
	writers     = 8
	secretBytes = 4 << 10
)

var durations = awssim.Durations{Create: time.Second, Boot: 200 * time.Millisecond, Lag: 200 * time.Millisecond}

// Options describe a fleet.
type Options struct {
	Pools int
	// Secrets is the number of Secrets that have nothing to do with any pool.
	Secrets int
	// Poll and BusyPoll are the provider's --poll and --busy-poll.
	Poll, BusyPoll time.Duration
	// Reconciles is Crossplane's --max-concurrent-reconciles, or 0 for its default.
	Reconciles int
	// Progress is told of each slow step before it starts.
	Progress func(step string)
}

// A Fleet is a control plane with classes for so many pools.
type Fleet struct {
	options Options
	plane   *controlplane.Plane
	aws     *awssim.Sim
	server  *httptest.Server
	// provider is its process ID.
	provider int
}

// Start returns a Fleet that has no pool yet. Call controlplane.Isolate first.
func Start(ctx context.Context, o Options) (*Fleet, error) {
	var args []string
	if o.Reconciles > 0 {
		args = append(args, fmt.Sprintf("--max-concurrent-reconciles=%d", o.Reconciles))
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Progress:       o.Progress,
		CrossplaneArgs: args,
		ProviderEnv: []string{
			"NODEPOOL_POLL=" + o.Poll.String(), "NODEPOOL_BUSY_POLL=" + o.BusyPoll.String(), "NODEPOOL_SETTLE=" + Settle.String(),
			"NODEPOOL_PPROF_ADDRESS=" + pprofAddress,
		},
	})
	if err != nil {
		return nil, err
	}
	sim := awssim.New(awssim.Options{Durations: durations, Throttling: awssim.Throttling{Rates: true}})
	f := &Fleet{options: o, plane: plane, aws: sim, server: httptest.NewServer(sim)}
	for _, step := range []func(context.Context) error{f.addSecrets, f.install, f.addClasses} {
		if err := step(ctx); err != nil {
			defer f.Stop()
			return nil, fmt.Errorf("%w\n%s", err, plane.Tails())
		}
	}
	f.provider = plane.ProviderPID()
	return f, nil
}

// Stop ends the control plane and AWS.
func (f *Fleet) Stop() {
	f.plane.Stop()
	f.server.Close()
}

func (f *Fleet) addSecrets(ctx context.Context) error {
	f.options.Progress(fmt.Sprintf("Creating %d unrelated Secrets", f.options.Secrets))
	return each(ctx, f.options.Secrets, func(ctx context.Context, i int) error {
		return f.plane.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("unrelated-%d", i)},
			Data:       map[string][]byte{"value": []byte(noise(i, secretBytes))},
		})
	})
}

func (f *Fleet) install(ctx context.Context) error {
	if err := f.plane.Install(ctx, controlplane.Version); err != nil {
		return err
	}
	return f.plane.Apply(ctx, awssim.ProviderConfig(f.server.URL))
}

// each calls do for 0 to n-1, a few at a time.
func each(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
