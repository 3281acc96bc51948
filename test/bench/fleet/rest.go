package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
)

// polls is how many polls a fleet is watched for.
const polls = 2

// Rest is what a settled fleet did over two polls.
type Rest struct {
	// Reads has the reads from AWS for one pool in one poll, by operation.
	Reads map[string]float64
	// Writes names each write to AWS, and each Kubernetes object that changed.
	Writes []string
	// Requests counts the provider's requests to write to Kubernetes, changes or not.
	Requests int
	// Cores is the share of a core that each program used.
	Cores map[string]float64
}

// awaitClasses waits for the last write of a fleet's creation: a class tells its progress late.
func (f *Fleet) awaitClasses(ctx context.Context) error {
	f.options.Progress("Waiting until every class has counted its pools as settled")
	return f.plane.Eventually(ctx, time.Minute+time.Duration(f.options.Pools)*time.Second, func(ctx context.Context) error {
		var classes api.NodePoolClassList
		if err := f.plane.Client.List(ctx, &classes); err != nil {
			return err
		}
		settled := 0
		for _, class := range classes.Items {
			if counts := class.Status.Pools; counts != nil {
				settled += int(counts.Settled)
			}
		}
		if settled < f.options.Pools {
			return fmt.Errorf("the classes count %d of %d pools as settled", settled, f.options.Pools)
		}
		return nil
	})
}

// Rest lets one poll pass once all has settled, and watches the pools for two more.
func (f *Fleet) Rest(ctx context.Context) (Rest, error) {
	if err := f.awaitClasses(ctx); err != nil {
		return Rest{}, err
	}
	// Jitter makes a poll up to a fifth longer.
	mean, longest := f.options.Poll*11/10, f.options.Poll*12/10
	f.options.Progress(fmt.Sprintf("Waiting for one poll, and watching %d more", polls))
	if err := sleep(ctx, longest); err != nil {
		return Rest{}, err
	}
	before, err := f.plane.ResourceVersions(ctx)
	if err != nil {
		return Rest{}, err
	}
	f.aws.TakeCalls()
	cpu, began := cpuTimes(), time.Now()
	if err := sleep(ctx, polls*longest); err != nil {
		return Rest{}, err
	}
	// A reconcile that a rate limit has held up comes later still.
	var calls []awssim.Call
	err = f.plane.Eventually(ctx, longest, func(context.Context) error {
		calls = append(calls, f.aws.TakeCalls()...)
		return f.allPolled(calls)
	})
	if err != nil {
		return Rest{}, err
	}

	r := Rest{Reads: readsPerPoll(calls, began.Add(polls*mean), f.options.Pools), Cores: map[string]float64{}}
	for program, used := range cpuSince(cpu) {
		r.Cores[program] = used.Seconds() / time.Since(began).Seconds()
	}
	after, err := f.plane.ResourceVersions(ctx)
	if err != nil {
		return Rest{}, err
	}
	requests, err := f.plane.Writes(controlplane.Provider, began)
	r.Writes, r.Requests = writes(calls, before, after), len(requests)
	return r, err
}

// allPolled is an error until every group has been read twice. A provider that had
// stopped would also write nothing.
func (f *Fleet) allPolled(calls []awssim.Call) error {
	reconciles, polled := map[string]int{}, 0
	for _, call := range calls {
		if in, ok := call.Input.(*eks.DescribeNodegroupInput); ok && call.Err == nil {
			if reconciles[*in.NodegroupName]++; reconciles[*in.NodegroupName] == polls {
				polled++
			}
		}
	}
	if polled < f.options.Pools {
		return fmt.Errorf("only %d of %d pools were polled %d times: is the poll too short for the rate limits?", polled, f.options.Pools, polls)
	}
	return nil
}

// readsPerPoll counts the reads of two polls of mean length, which end at a time.
// If the groups were read less often than that, it divides by the smaller number:
// falling behind must not look like thrift.
func readsPerPoll(calls []awssim.Call, end time.Time, pools int) map[string]float64 {
	reads := map[string]float64{}
	for _, call := range calls {
		if !call.Write && call.Time.Before(end) {
			reads[call.Operation]++
		}
	}
	reconciles := min(float64(polls*pools), reads["DescribeNodegroup"])
	for operation := range reads {
		reads[operation] /= reconciles
	}
	return reads
}

func writes(calls []awssim.Call, before, after map[string]string) []string {
	var found []string
	for _, call := range calls {
		if call.Write {
			found = append(found, call.Operation)
		}
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, object := range slices.Sorted(maps.Keys(all)) {
		if before[object] != after[object] {
			found = append(found, object)
		}
	}
	return found
}
