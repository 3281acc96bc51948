package fleet

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Node of EKS's has about so many labels, and reports at most so many images.
const nodeLabels, nodeImages = 20, 50

// Crowd adds Nodes and pods of no pool, until the cluster has so many. No kubelet runs them.
func (s *Shop) Crowd(ctx context.Context, nodes, pods int) error {
	s.fleet.options.Progress(fmt.Sprintf("Filling the cluster up to %d Nodes and %d pods", nodes, pods))
	have, err := s.Nodes(ctx, nil)
	if err != nil {
		return err
	}
	more := nodes - len(have)
	if err := each(ctx, more, func(ctx context.Context, i int) error { return s.Client.Create(ctx, bystander(i)) }); err != nil {
		return err
	}
	// Each Node also gets the pod of a DaemonSet.
	return each(ctx, pods-nodes-DrainedNodes*Deployments, func(ctx context.Context, i int) error {
		return s.Client.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("bystander-", i)},
			Spec:       corev1.PodSpec{NodeName: fmt.Sprint("bystander-", i%more), Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		})
	})
}

func bystander(i int) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bystander-", i), Labels: map[string]string{}},
		Spec:       corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///eu-west-1a/i-f%016x", i)},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	for n := range nodeLabels {
		node.Labels[fmt.Sprint("labels.example.com/label-", n)] = fmt.Sprint("value-of-node-", i)
	}
	for n := range nodeImages {
		name := fmt.Sprint("images.example.com/team/image-", n)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{name + ":v1", fmt.Sprintf("%s@sha256:%064x", name, n)}})
	}
	return node
}
