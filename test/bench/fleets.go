package main

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane-contrib/nodepool/test/bench/fleet"
)

// converge returns a settled fleet, which the caller must stop.
func (b *bench) converge(ctx context.Context, pools int) (*fleet.Fleet, fleet.Convergence, error) {
	f, err := fleet.Start(ctx, fleet.Options{Pools: pools, Secrets: b.Secrets, Poll: b.Poll, BusyPoll: fleet.BusyPoll, Reconciles: b.Reconciles, Progress: b.progress})
	if err != nil {
		return nil, fleet.Convergence{}, err
	}
	c, err := f.Converge(ctx)
	if err != nil {
		f.Stop()
		return nil, fleet.Convergence{}, err
	}
	name := fmt.Sprintf("%d pools", pools)
	b.notef(name, "%d to a class, %d unrelated Secrets, --poll=%s --busy-poll=%s --settle=%s", fleet.PoolsPerClass, b.Secrets, b.Poll, fleet.BusyPoll, fleet.Settle)
	b.notef("  all Ready", "%.1f s, with %d calls to AWS of which it throttled %d", c.Ready.Seconds(), sum(c.Calls), c.Throttled)
	perPool := func(n int) float64 { return float64(n) / float64(pools) }
	b.progress(fmt.Sprintf("All were Ready in %.0f s, with %.1f calls to AWS and %.1f writes for each", c.Ready.Seconds(), perPool(sum(c.Calls)), perPool(sum(c.Writes))))
	b.notef("  calls for a pool", "%.1f: %s", perPool(sum(c.Calls)), ranked(c.Calls, "%.2f", perPool))
	b.notef("  writes for a pool", "%.1f: %s", perPool(sum(c.Writes)), ranked(c.Writes, "%.2f", perPool))
	b.notef("  CPU seconds", "%s", ranked(c.CPU, "%.1f", time.Duration.Seconds))
	return f, c, nil
}

func (b *bench) small(ctx context.Context) error {
	f, c, err := b.converge(ctx, b.Small)
	if err != nil {
		return err
	}
	defer f.Stop()
	b.smallReady = c.Ready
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
	f, c, err := b.converge(ctx, b.Large)
	if err != nil {
		return err
	}
	defer f.Stop()
	if b.smallReady > 0 {
		b.figures["converge_500_vs_50"] = c.Ready.Seconds() / b.smallReady.Seconds()
	}
	b.figures["aws_calls_per_new_pool"] = float64(sum(c.Calls)) / float64(b.Large)
	b.figures["kube_writes_per_new_pool"] = float64(sum(c.Writes)) / float64(b.Large)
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

func (b *bench) idle(ctx context.Context) error {
	f, err := fleet.Start(ctx, fleet.Options{Pools: b.Small, Poll: b.Poll, BusyPoll: fleet.BusyPoll, Progress: b.progress})
	if err != nil {
		return err
	}
	defer f.Stop()
	if _, err := f.Converge(ctx); err != nil {
		return err
	}
	perHour, err := f.RestWrites(ctx)
	if err == nil {
		b.figures["rest_writes_per_pool_hour"] = perHour
	}
	return err
}

// drain leaves the provider its own poll and busy poll, since those pace a drain.
func (b *bench) drain(ctx context.Context) error {
	f, err := fleet.Start(ctx, fleet.Options{Poll: 2 * time.Minute, BusyPoll: 10 * time.Second, Progress: b.progress})
	if err != nil {
		return err
	}
	defer f.Stop()
	shop, err := f.OpenShop(ctx)
	if err != nil {
		return err
	}
	defer shop.Stop()
	theirs, err := shop.DrainWithKubectl(ctx)
	if err != nil {
		return err
	}
	ours, err := shop.Replace(ctx, "m5.large")
	if err != nil {
		return err
	}
	b.figures["drain_vs_kubectl"] = ours.Seconds() / theirs.Seconds()
	b.notef("drain", "%.1f s, and %.1f s with kubectl", ours.Seconds(), theirs.Seconds())

	if err := shop.Crowd(ctx, crowdNodes, crowdPods); err != nil {
		return err
	}
	if ours, err = shop.Replace(ctx, "m6i.large"); err != nil {
		return err
	}
	b.notef("  in a large cluster", "%.1f s, among %d Nodes and %d pods", ours.Seconds(), crowdNodes, crowdPods)
	b.figures["provider_rss_large_cluster_mib"], err = b.memory(f)
	return err
}
