// Package function measures the composition function over gRPC, beside
// function-go-templating and beside a function that does nothing.
package function

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// Calls is enough for a median that moves by a few percent between runs.
const Calls = 400

// Run builds and starts the three servers, and calls each in turn, so many times
// for each size. It returns fn_SIZE_vs_peer and fn_SIZE_vs_floor, and the medians
// fn_SIZE_ms, fn_SIZE_peer_ms and fn_SIZE_floor_ms, for the sizes small and large.
//
// The peer serves metrics on port 8080 of every interface, and has no flag for
// that. Run needs no network, so it can be called in a network namespace.
func Run(ctx context.Context, calls int) (map[string]float64, error) {
	peerProgram, err := tool.Find("function-go-templating")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "nodepool-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := build(ctx, dir); err != nil {
		return nil, err
	}

	var servers []*server
	for _, command := range [][]string{{filepath.Join(dir, "fn"), "--metrics-address=127.0.0.1:0"}, {peerProgram}, {filepath.Join(dir, "floor")}} {
		s, err := start(ctx, command[0], command[1:]...)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		servers = append(servers, s)
	}

	figures := map[string]float64{}
	for _, size := range []struct {
		key   string
		bytes int
	}{{"fn_small", 2 << 10}, {"fn_large", 200 << 10}} {
		ours, peer, floor, err := compare(ctx, servers, size.bytes, calls)
		if err != nil {
			return nil, err
		}
		figures[size.key+"_ms"], figures[size.key+"_peer_ms"], figures[size.key+"_floor_ms"] = ours, peer, floor
		figures[size.key+"_vs_peer"], figures[size.key+"_vs_floor"] = peer/ours, ours/floor
	}
	return figures, nil
}

func build(ctx context.Context, dir string) error {
	root, err := tool.Root()
	if err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "go", "-C", root, "build", "-o", dir, "./fn", "./test/bench/function/floor").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the functions: %w: %s", err, out)
	}
	return nil
}

// compare returns the medians of our server, the peer and the floor, in milliseconds.
func compare(ctx context.Context, servers []*server, size, calls int) (ours, peer, floor float64, err error) {
	settled, err := settledRequest(size)
	if err != nil {
		return 0, 0, 0, err
	}
	theirs, err := peerRequest(ctx, servers[1], size)
	if err != nil {
		return 0, 0, 0, err
	}
	requests := []*fnv1.RunFunctionRequest{settled, theirs, settled}

	// Each server follows each other equally often: one still collecting garbage
	// slows the next.
	orders, warmUp := [][]int{{0, 1, 2}, {0, 2, 1}}, calls/10
	times := make([][]time.Duration, len(servers))
	for round := range warmUp + calls {
		for _, i := range orders[round%len(orders)] {
			began := time.Now()
			rsp, err := servers[i].call(ctx, requests[i])
			times[i] = append(times[i], time.Since(began))
			if err == nil {
				err = checkSettled(requests[i], rsp)
			}
			if err != nil {
				return 0, 0, 0, err
			}
		}
	}
	return median(times[0][warmUp:]), median(times[1][warmUp:]), median(times[2][warmUp:]), nil
}

// checkSettled makes sure that a server did the whole job.
func checkSettled(req *fnv1.RunFunctionRequest, rsp *fnv1.RunFunctionResponse) error {
	if observed, desired := len(req.GetObserved().GetResources()), len(rsp.GetDesired().GetResources()); desired == 0 || desired != observed {
		return fmt.Errorf("%d resources were desired, of %d observed", desired, observed)
	}
	for _, c := range rsp.GetConditions() {
		if c.GetType() == string(api.TypeProgressing) && c.GetReason() != string(api.ReasonSettled) {
			return fmt.Errorf("the pool is %s, not settled", c.GetReason())
		}
	}
	return nil
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2]) / float64(time.Millisecond)
}
