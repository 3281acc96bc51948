package workloadcluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// Spoil keeps the Nodes of some machines from being healthy, until mend is called. They
// are Ready, which satisfies EKS, but keep their start-up taint.
func (c *Cluster) Spoil(match func(awssim.Machine) bool) (mend func()) {
	b := c.bridge
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spoilt[&match] = true
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.spoilt, &match)
	}
}

// Kill ends a Node's kubelet, and leaves its instance running. It returns once
// Kubernetes has noticed. The Node's pods can then be evicted, but never go.
func (c *Cluster) Kill(ctx context.Context, name string) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "dead"}}}`, kubeletLabel)
	if err := c.Client.Patch(ctx, node, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	return c.servers.Await(ctx, func(ctx context.Context) error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(node), node); err != nil {
			return err
		}
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable }) {
			return fmt.Errorf("%s is not yet taken for unreachable", name)
		}
		return nil
	})
}
