package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// What is drained: a pod of each Deployment on each Node.
const (
	DrainedNodes = 50
	Deployments  = 20
	// Batch is how many Nodes are drained at once, and how many pods each budget lets go.
	Batch = 5

	shop      = awssim.DefaultCluster
	poolLabel = "nodepool.crossplane.io/pool"
)

// A Shop is a workload cluster whose Deployments run on one pool.
type Shop struct {
	*workloadcluster.Cluster

	fleet *Fleet
}

// OpenShop starts a workload cluster, with its pods on the pool first. The caller must stop it.
func (f *Fleet) OpenShop(ctx context.Context) (*Shop, error) {
	f.options.Progress(fmt.Sprintf("Starting a cluster with %d Nodes and %d pods", DrainedNodes, DrainedNodes*Deployments))
	cluster, err := workloadcluster.StartLarge(ctx, f.aws)
	if err != nil {
		return nil, err
	}
	s := &Shop{Cluster: cluster, fleet: f}
	err = f.plane.Apply(ctx, class(shop)+"  clusterAccess: {source: EKS}\n")
	if err == nil {
		err = s.settle(ctx, "first", "m6i.large")
	}
	for i := 0; i < Deployments && err == nil; i++ {
		err = errors.Join(s.Deploy(ctx, app(i)), s.Protect(ctx, app(i), app(i).Name, DrainedNodes-Batch))
	}
	if err != nil {
		defer s.Stop()
		return nil, fmt.Errorf("%w\n%s", err, s.Tails())
	}
	return s, nil
}

func app(i int) workloadcluster.App {
	return workloadcluster.App{Namespace: shop, Name: fmt.Sprint("app-", i), Replicas: DrainedNodes, NodeLabels: map[string]string{"for": shop}}
}

// settle applies a pool, and waits until it has nothing left to do.
func (s *Shop) settle(ctx context.Context, name, instanceType string) error {
	plane := s.fleet.plane
	err := plane.Apply(ctx, fmt.Sprintf(`
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata: {namespace: %[1]q, name: %[2]q}
spec:
  className: %[1]q
  instanceTypes: [%[3]q]
  size: {min: %[4]d, max: %[4]d}
  labels: {for: %[1]q}
  rollout: {maxUnavailable: %[5]d}
`, shop, name, instanceType, DrainedNodes, Batch))
	if err != nil {
		return err
	}
	return plane.Eventually(ctx, patience, func(ctx context.Context) error {
		pool := &api.NodePool{}
		if err := plane.Client.Get(ctx, client.ObjectKey{Namespace: shop, Name: name}, pool); err != nil {
			return err
		}
		return errors.Join(stage.Synced(pool), stage.Settled(pool))
	})
}

// DrainWithKubectl moves the pods to the pool second. One kubectl takes its Nodes one by
// one, so each Node of a batch gets its own.
func (s *Shop) DrainWithKubectl(ctx context.Context) (time.Duration, error) {
	s.fleet.options.Progress("Draining them with kubectl")
	nodes, err := s.Nodes(ctx, map[string]string{poolLabel: "first"})
	if err := errors.Join(err, s.settle(ctx, "second", "m6i.large")); err != nil {
		return 0, err
	}
	return s.timeDrain(ctx, func(ctx context.Context) error {
		if err := s.Kubectl(ctx, "cordon", "--selector", poolLabel+"=first"); err != nil {
			return err
		}
		for batch := range slices.Chunk(nodes, Batch) {
			group, ctx := errgroup.WithContext(ctx)
			for i := range batch {
				group.Go(func() error { return s.Kubectl(ctx, "drain", "--ignore-daemonsets", batch[i].Name) })
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Replace has the provider move the pods of the pool second to another instance type.
func (s *Shop) Replace(ctx context.Context, instanceType string) (time.Duration, error) {
	s.fleet.options.Progress("Draining them with a change to " + instanceType)
	return s.timeDrain(ctx, func(ctx context.Context) error { return s.settle(ctx, "second", instanceType) })
}

// timeDrain returns the time from the first eviction until the last of the pods has gone.
// It is an error if a pod was killed, or a budget broken.
func (s *Shop) timeDrain(ctx context.Context, drain func(context.Context) error) (took time.Duration, err error) {
	for i := range Deployments {
		if _, err := s.AwaitPods(ctx, app(i)); err != nil {
			return 0, err
		}
	}
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(shop)); err != nil {
		return 0, err
	}
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error { return drain(both) })
	group.Go(func() (err error) {
		took, err = s.awaitGone(both, &pods)
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	record, err := s.Record(ctx, shop)
	return took, errors.Join(err, record.Harm())
}

func (s *Shop) awaitGone(ctx context.Context, pods *corev1.PodList) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	left := map[types.UID]bool{}
	for i := range pods.Items {
		left[pods.Items[i].UID] = true
	}
	events, err := s.Client.Watch(ctx, pods, client.InNamespace(shop), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion}})
	if err != nil {
		return 0, err
	}
	defer events.Stop()
	var first time.Time
	for e := range events.ResultChan() {
		pod, ok := e.Object.(*corev1.Pod)
		if !ok {
			break
		}
		if first.IsZero() && pod.DeletionTimestamp != nil {
			first = time.Now()
		}
		if e.Type == watch.Deleted {
			delete(left, pod.UID)
		}
		if len(left) == 0 {
			return time.Since(first), nil
		}
	}
	return 0, fmt.Errorf("the watch ended with %d pods left", len(left))
}
