package stage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// markPrefix starts the key of every label and annotation that NodePool puts on a Node.
const markPrefix = "nodepool.crossplane.io/"

// StartCluster gives AWS's cluster a real API server, in which instances are Nodes from
// then on. That changes its endpoint, so no pool should run yet. Instances no longer
// come and go by chance, which would kill pods.
func (s *Stage) StartCluster(ctx context.Context) (err error) {
	s.AWS.Configure(func(o *awssim.Options) { o.LaunchChance = 0 })
	s.Cluster, err = workloadcluster.Start(ctx, s.AWS)
	return err
}

// NodeLabels returns the labels that name the pool on its Nodes.
func (p Pool) NodeLabels() map[string]string {
	return map[string]string{markPrefix + "namespace": p.Namespace, markPrefix + "pool": p.Name}
}

// App returns a Deployment for the pool's Nodes, in the namespace of the same name as the pool's.
func (p Pool) App(name string, replicas int32) workloadcluster.App {
	return workloadcluster.App{Namespace: p.Namespace, Name: name, Replicas: replicas, NodeLabels: p.NodeLabels()}
}

// Nodes returns the pool's Nodes.
func (p Pool) Nodes(ctx context.Context) ([]corev1.Node, error) {
	return p.stage.Cluster.Nodes(ctx, p.NodeLabels())
}

// Unmarked is an error while a Node of the pool is cordoned or tainted, or has an annotation from a change.
func (p Pool) Unmarked(ctx context.Context) error {
	nodes, errs := p.Nodes(ctx)
	for _, node := range nodes {
		if node.Spec.Unschedulable || len(node.Spec.Taints) > 0 {
			errs = errors.Join(errs, fmt.Errorf("%s is cordoned or tainted: %v", node.Name, node.Spec.Taints))
		}
		for key := range node.Annotations {
			if strings.HasPrefix(key, markPrefix) || strings.HasPrefix(key, "cluster-autoscaler.") {
				errs = errors.Join(errs, fmt.Errorf("%s has the annotation %s", node.Name, key))
			}
		}
	}
	return errs
}

// describeCluster lists a namespace's Nodes and pods.
func (s *Stage) describeCluster(ctx context.Context, namespace string) string {
	if s.Cluster == nil {
		return ""
	}
	var pods corev1.PodList
	nodes, err := s.Cluster.Nodes(ctx, map[string]string{markPrefix + "namespace": namespace})
	if err := errors.Join(err, s.Cluster.Exited(), s.Cluster.Client.List(ctx, &pods, client.InNamespace(namespace))); err != nil {
		return err.Error() + "\n"
	}
	var b strings.Builder
	b.WriteString("--- the workload cluster\n")
	for _, n := range nodes {
		fmt.Fprintf(&b, "Node %s of %s, cordoned: %t, %v, %v\n", n.Name, n.Labels[workloadcluster.GroupLabel], n.Spec.Unschedulable, n.Spec.Taints, n.Annotations)
	}
	for _, p := range pods.Items {
		fmt.Fprintf(&b, "Pod %s on %s, %s, serving: %t\n", p.Name, p.Spec.NodeName, p.Status.Phase, workloadcluster.Serving(&p))
	}
	return b.String()
}
