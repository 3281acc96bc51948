package e2e

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// awaitPolls returns once the provider has had the chance to act on some pools:
// it has read each one's groups from EKS, and again a whole poll later. A test
// that nothing happens waits for this, which takes longer on a slower machine.
func (tm *team) awaitPolls(pools ...stage.Pool) {
	tm.Helper()
	start := len(tm.aws.Calls())
	tm.eventually(func(context.Context) error {
		first, last := map[string]time.Time{}, map[string]time.Time{}
		for _, call := range tm.aws.Calls()[start:] {
			if in, ok := call.Input.(*eks.DescribeNodegroupInput); ok {
				if last[*in.NodegroupName] = call.Time; first[*in.NodegroupName].IsZero() {
					first[*in.NodegroupName] = call.Time
				}
			}
		}
		for _, p := range pools {
			for _, g := range p.InAWS().Groups {
				if last[g.Name].Sub(first[g.Name]) < stage.Poll {
					return fmt.Errorf("the provider has not polled %s", g.Name)
				}
			}
		}
		return nil
	})
}
