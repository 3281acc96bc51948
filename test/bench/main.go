// Command bench measures the function beside its peers, and the provider with a
// fleet of pools. It prints a table, and writes the figures that have a target.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crossplane-contrib/nodepool/test/bench/fleet"
	"github.com/crossplane-contrib/nodepool/test/bench/function"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
)

// The sizes that the targets are set for.
const (
	smallFleet = 50
	largeFleet = 500
	secrets    = 10000
)

// singles is how many pools are applied one by one. The cluster has room for five.
const singles = 5

type flags struct {
	Parts   []string      `default:"function,small,large" enum:"function,small,large" help:"What to measure: function, small, large."`
	Small   int           `default:"${small}"             help:"Pools in the small fleet, which also times single pools."`
	Large   int           `default:"${large}"             help:"Pools in the large fleet, which is also watched at rest."`
	Secrets int           `default:"${secrets}"           help:"Unrelated Secrets in each cluster."`
	Poll    time.Duration `default:"50s"                  help:"The provider's poll. The rate limits need 60ms for each pool."`

	// Crossplane's default of 100 overloads an API server that shares two cores.
	Reconciles int `default:"10" help:"Crossplane's --max-concurrent-reconciles."`

	Heap string `help:"Write the provider's heap profile, with the large fleet, to this file." type:"path"`
	Out  string `default:"bin/bench.json"       help:"Where a run of all parts at the default sizes writes its figures." type:"path"`
}

func (f *flags) Validate() error {
	if f.Small < 1 || f.Large < 1 || f.Reconciles < 1 || f.Secrets < 0 || f.Poll < fleet.BusyPoll {
		return fmt.Errorf("--small, --large and --reconciles must be at least 1, --secrets at least 0, and --poll at least %s", fleet.BusyPoll)
	}
	return nil
}

func (f *flags) Run() error {
	if err := controlplane.Isolate(); err != nil {
		return err
	}
	ctrllog.SetLogger(klog.Background())
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()

	b := &bench{flags: f, began: time.Now(), report: report{figures: map[string]float64{}}}
	complete := f.Small == smallFleet && f.Large == largeFleet && f.Secrets == secrets
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"function", b.function}, {"small", b.small}, {"large", b.large}} {
		if !slices.Contains(f.Parts, part.name) {
			complete = false
		} else if err := part.run(ctx); err != nil {
			return errors.Join(err, b.print(os.Stdout))
		}
	}
	if err := b.print(os.Stdout); err != nil {
		return err
	}
	if !complete {
		b.progress("This was not the full benchmark, so " + f.Out + " is not written")
		return nil
	}
	b.progress("Writing " + f.Out)
	return b.write(f.Out)
}

type bench struct {
	*flags
	report

	began time.Time
	// smallReady is how long the small fleet took, if it has run.
	smallReady time.Duration
}

func (b *bench) progress(step string) {
	fmt.Fprintf(os.Stderr, "%5.0fs  %s\n", time.Since(b.began).Seconds(), step)
}

func (b *bench) function(ctx context.Context) error {
	b.progress("Calling the function, its peer and its floor")
	figures, err := function.Run(ctx, function.Calls)
	if err != nil {
		return err
	}
	for _, size := range []string{"fn_small", "fn_large"} {
		b.figures[size+"_vs_peer"], b.figures[size+"_vs_floor"] = figures[size+"_vs_peer"], figures[size+"_vs_floor"]
		b.notef(size+", median ms", "ours %.2f, peer %.2f, floor %.2f", figures[size+"_ms"], figures[size+"_peer_ms"], figures[size+"_floor_ms"])
	}
	return nil
}

// converge returns a settled fleet, which the caller must stop.
func (b *bench) converge(ctx context.Context, pools int) (*fleet.Fleet, time.Duration, error) {
	f, err := fleet.Start(ctx, fleet.Options{Pools: pools, Secrets: b.Secrets, Poll: b.Poll, Reconciles: b.Reconciles, Progress: b.progress})
	if err != nil {
		return nil, 0, err
	}
	c, err := f.Converge(ctx)
	if err != nil {
		f.Stop()
		return nil, 0, err
	}
	name := fmt.Sprintf("%d pools", pools)
	b.notef(name, "%d to a class, %d unrelated Secrets, --poll=%s --busy-poll=%s --settle=%s", fleet.PoolsPerClass, b.Secrets, b.Poll, fleet.BusyPoll, fleet.Settle)
	b.notef("  Crossplane", "--max-concurrent-reconciles=%d", b.Reconciles)
	b.notef("  all Ready", "%.1f s, with %d calls to AWS of which it throttled %d", c.Ready.Seconds(), sum(c.Calls), c.Throttled)
	b.notef("  calls", "%s", ranked(c.Calls, "%.0f", float))
	b.notef("  writes to Kubernetes", "%s", ranked(c.Writes, "%.0f", float))
	b.notef("  CPU seconds", "%s", ranked(c.CPU, "%.1f", time.Duration.Seconds))
	return f, c.Ready, nil
}

func (b *bench) small(ctx context.Context) error {
	f, ready, err := b.converge(ctx, b.Small)
	if err != nil {
		return err
	}
	defer f.Stop()
	b.smallReady = ready
	times, err := f.ApplyToCreate(ctx, singles)
	if err != nil {
		return err
	}
	b.figures["apply_to_create_s"] = times[len(times)/2].Seconds()
	b.notef("  one more pool", "%.2f to %.2f s until CreateNodegroup, over %d pools", times[0].Seconds(), times[len(times)-1].Seconds(), len(times))
	_, err = b.memory(f)
	return err
}

func (b *bench) large(ctx context.Context) error {
	f, ready, err := b.converge(ctx, b.Large)
	if err != nil {
		return err
	}
	defer f.Stop()
	if b.smallReady > 0 {
		b.figures["converge_500_vs_50"] = ready.Seconds() / b.smallReady.Seconds()
	}
	rest, err := f.Rest(ctx)
	if err != nil {
		return err
	}
	b.figures["reads_per_pool_poll"], b.figures["settled_writes"] = sum(rest.Reads), float64(len(rest.Writes))
	b.notef("  reads at rest", "%s", ranked(rest.Reads, "%.2f", float))
	b.notef("  writes at rest", "%d changes %q, and %d requests by the provider", len(rest.Writes), rest.Writes[:min(len(rest.Writes), 5)], rest.Requests)
	b.notef("  cores at rest", "%s", ranked(rest.Cores, "%.3f", float))
	if b.figures["provider_rss_mib"], err = b.memory(f); err != nil || b.Heap == "" {
		return err
	}
	return f.SaveHeap(ctx, b.Heap)
}

// memory returns the provider's peak.
func (b *bench) memory(f *fleet.Fleet) (float64, error) {
	all, err := f.Memory()
	if err != nil {
		return 0, err
	}
	b.notef("  peak MiB", "%s", ranked(all, "%.0f", func(m fleet.Memory) float64 { return m.Peak }))
	b.notef("  provider's MiB now", "%.0f, without the pages of its program", all[fleet.Provider].Own)
	return all[fleet.Provider].Peak, nil
}

func main() {
	ctx := kong.Parse(&flags{}, kong.Name("bench"), kong.Description("NodePool's benchmarks."),
		kong.Vars{"small": fmt.Sprint(smallFleet), "large": fmt.Sprint(largeFleet), "secrets": fmt.Sprint(secrets)})
	ctx.FatalIfErrorf(ctx.Run())
}
