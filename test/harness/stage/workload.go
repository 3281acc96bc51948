package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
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

// AwaitAccess returns a class's ClusterAccess condition, once that has a status and
// the class knows the workload cluster's endpoint.
func (s *Stage) AwaitAccess(ctx context.Context, name string, want corev1.ConditionStatus) (c xpv2.Condition, err error) {
	err = s.Await(ctx, func(ctx context.Context) error {
		class, err := s.AwaitClass(ctx, name)
		if err != nil {
			return err
		}
		if c = class.Status.GetCondition(api.TypeClusterAccess); c.Status != want || class.Status.Cluster.Endpoint != s.Cluster.Endpoint.URL() {
			return fmt.Errorf("class %s: want ClusterAccess to be %s, got %s", name, want, summary(class.Status.Conditions))
		}
		return nil
	})
	return c, err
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

// Unmarked is an error until the pool has a Node for each instance, and none is
// starting up, nor cordoned, tainted or annotated by a change.
func (p Pool) Unmarked(ctx context.Context) error {
	nodes, errs := p.Nodes(ctx)
	instances := 0
	for _, g := range p.InAWS().Groups {
		if g.AutoScaling != nil {
			instances += len(g.AutoScaling.Instances)
		}
	}
	if len(nodes) != instances {
		errs = errors.Join(errs, fmt.Errorf("%s has %d Nodes for %d instances", p, len(nodes), instances))
	}
	for _, node := range nodes {
		passing := func(t corev1.Taint) bool {
			return strings.HasPrefix(t.Key, "node.") || strings.HasPrefix(t.Key, markPrefix)
		}
		if node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, passing) {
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
