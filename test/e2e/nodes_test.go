package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// autoscaledSize is above a team's pool's minimum, so a group that was made again shows it.
const autoscaledSize = 4

// keepInstances stops AWS from replacing instances at random, until the test ends.
// Any that goes is then the provider's doing.
func keepInstances(t *testing.T, s *stage.Stage) {
	t.Helper()
	var chance float64
	s.AWS.Configure(func(o *awssim.Options) { chance, o.LaunchChance = o.LaunchChance, 0 })
	t.Cleanup(func() { s.AWS.Configure(func(o *awssim.Options) { o.LaunchChance = chance }) })
}

// autoscale grows a pool's group as Cluster Autoscaler would, and waits until the pool says so.
func (tm *team) autoscale(p stage.Pool) {
	tm.Helper()
	tm.must(tm.aws.Scale(awssim.DefaultCluster, tm.group(p).Name, autoscaledSize))
	tm.await(p, func(pool *api.NodePool) error {
		if n := pool.Status.Nodes; n == nil || n.Total != autoscaledSize {
			return fmt.Errorf("want %d nodes, got %+v", autoscaledSize, n)
		}
		return nil
	})
}

// instances names a pool's instances.
func instances(p stage.Pool) []string {
	var ids []string
	for _, g := range p.InAWS().Groups {
		if g.AutoScaling != nil {
			for _, instance := range g.AutoScaling.Instances {
				ids = append(ids, instance.ID)
			}
		}
	}
	return ids
}

// watchNodes returns a check that some pools still have the groups, instances,
// template versions and objects of this moment, with no update since.
func watchNodes(pools ...stage.Pool) (intact func() error) {
	all := func() map[string][]string {
		have := map[string][]string{}
		for _, p := range pools {
			have[p.String()] = slices.Concat(inventory(p), instances(p))
		}
		return have
	}
	before := all()
	return func() error {
		if diff := cmp.Diff(before, all()); diff != "" {
			return fmt.Errorf("AWS changed (-before +after):\n%s", diff)
		}
		return nil
	}
}

// tagGroup is the operation with which a control plane takes a pool over.
const tagGroup = "TagResource"

// noWriteSince checks that no call from the one at an index on wrote to AWS, but by the operations allowed.
func (tm *team) noWriteSince(start int, allowed ...string) {
	tm.Helper()
	for _, call := range tm.aws.Calls()[start:] {
		if call.Write && call.Service != awssim.STS && !slices.Contains(allowed, call.Operation) {
			tm.Errorf("the provider called %s with %s", call.Operation, asJSON(call.Input))
		}
	}
}
