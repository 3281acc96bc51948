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
	crowdNodes = 2000
	crowdPods  = 20000
)

// singles is how many pools are applied one by one. The cluster has room for five.
const singles = 5

type flags struct {
	Parts   []string      `default:"${parts}" enum:"${parts}" help:"What to measure."`
	Small   int           `default:"${small}"             help:"Pools in the small fleet, which also times single pools."`
	Large   int           `default:"${large}"             help:"Pools in the large fleet, which is also watched at rest."`
	Secrets int           `default:"${secrets}"           help:"Unrelated Secrets in each cluster."`
	Poll    time.Duration `default:"50s"                  help:"The provider's poll. The rate limits need 60ms for each pool."`

	Reconciles int `help:"Crossplane's --max-concurrent-reconciles. The default is Crossplane's."`

	Heap string `help:"Write the provider's heap profile, with the large fleet, to this file." type:"path"`
	Out  string `default:"bin/bench.json"       help:"Where a run of all parts at the default sizes writes its figures." type:"path"`
}

func (f *flags) Validate() error {
	if f.Small < 1 || f.Large < 1 || f.Reconciles < 0 || f.Secrets < 0 || f.Poll < fleet.BusyPoll {
		return fmt.Errorf("--small and --large must be at least 1, --secrets and --reconciles at least 0, and --poll at least %s", fleet.BusyPoll)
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
	complete := f.Small == smallFleet && f.Large == largeFleet && f.Secrets == secrets && f.Reconciles == 0
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"function", b.function}, {"small", b.small}, {"large", b.large}, {"idle", b.idle}, {"drain", b.drain}} {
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

func main() {
	ctx := kong.Parse(&flags{}, kong.Name("bench"), kong.Description("NodePool's benchmarks."),
		kong.Vars{"parts": "function,small,large,idle,drain", "small": fmt.Sprint(smallFleet), "large": fmt.Sprint(largeFleet), "secrets": fmt.Sprint(secrets)})
	ctx.FatalIfErrorf(ctx.Run())
}
