package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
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

// recompose has Crossplane run the function for some pools, by touching the
// classes that they read.
func (tm *team) recompose(pools ...stage.Pool) {
	tm.Helper()
	start := time.Now()
	touch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {"touched": %q}}}`, start))
	classes := map[string]bool{}
	for _, p := range pools {
		classes[tm.await(p).Spec.ClassName] = true
	}
	for class := range classes {
		tm.must(tm.stage.Client.Patch(tm.Context(), tm.object(api.NodePoolClassKind, class), touch))
	}
	tm.eventually(func(context.Context) error {
		writes, err := tm.stage.Writes(controlplane.Crossplane, start)
		for _, p := range pools {
			if !slices.ContainsFunc(writes, func(w controlplane.Write) bool {
				return w.Object.Resource == "launchtemplates" && w.Object.Namespace == p.Namespace && w.Object.Name == p.Name
			}) {
				return errors.Join(err, fmt.Errorf("%s has not been composed again", p))
			}
		}
		return err
	})
}
