package workloadcluster

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// An App is a Deployment whose pods are spread evenly over the Nodes with some labels.
type App struct {
	Namespace, Name string
	Replicas        int32
	NodeLabels      map[string]string
	// Tolerant pods also run on a spoilt Node.
	Tolerant bool
}

func (a App) labels() map[string]string { return map[string]string{"app": a.Name} }

// Template returns the App's pod.
func (a App) Template() corev1.PodTemplateSpec {
	spec := corev1.PodSpec{
		Containers:   []corev1.Container{{Name: a.Name, Image: a.Name}},
		NodeSelector: a.NodeLabels,
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: a.labels()}, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}},
	}
	if a.Tolerant {
		spec.Tolerations = []corev1.Toleration{{Key: startupTaint, Operator: corev1.TolerationOpExists}}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: a.labels()}, Spec: spec}
}

// AddNamespace creates a namespace, unless it exists.
func (c *Cluster) AddNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// Deploy creates an App and its namespace, and waits until every pod is ready.
func (c *Cluster) Deploy(ctx context.Context, a App) error {
	err := errors.Join(c.AddNamespace(ctx, a.Namespace), c.Client.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name},
		Spec:       appsv1.DeploymentSpec{Replicas: &a.Replicas, Selector: &metav1.LabelSelector{MatchLabels: a.labels()}, Template: a.Template()},
	}))
	if err != nil {
		return err
	}
	_, err = c.AwaitPods(ctx, a)
	return err
}

// AwaitPods returns the Node of each of an App's pods, once all are ready.
func (c *Cluster) AwaitPods(ctx context.Context, a App) (nodes map[string]string, err error) {
	err = c.servers.Await(ctx, func(ctx context.Context) error {
		var pods corev1.PodList
		if err := c.Client.List(ctx, &pods, client.InNamespace(a.Namespace), client.MatchingLabels(a.labels())); err != nil {
			return err
		}
		nodes = map[string]string{}
		for _, pod := range pods.Items {
			if Serving(&pod) {
				nodes[pod.Name] = pod.Spec.NodeName
			}
		}
		if len(nodes) != int(a.Replicas) {
			return fmt.Errorf("%s/%s has %d ready pods, want %d", a.Namespace, a.Name, len(nodes), a.Replicas)
		}
		return nil
	})
	return nodes, err
}

// Protect creates or changes a disruption budget for an App, and waits until it is in force.
func (c *Cluster) Protect(ctx context.Context, a App, name string, minAvailable int32) error {
	return c.servers.Await(ctx, func(ctx context.Context) error {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name}}
		_, err := controllerutil.CreateOrUpdate(ctx, c.Client, budget, func() error {
			budget.Spec.Selector, budget.Spec.MinAvailable = &metav1.LabelSelector{MatchLabels: a.labels()}, new(intstr.FromInt32(minAvailable))
			return nil
		})
		if err == nil && budget.Status.ObservedGeneration != budget.Generation {
			return fmt.Errorf("budget %s is not yet in force", name)
		}
		return err
	})
}

// Nodes returns the Nodes with some labels.
func (c *Cluster) Nodes(ctx context.Context, labels map[string]string) ([]corev1.Node, error) {
	var nodes corev1.NodeList
	err := c.Client.List(ctx, &nodes, client.MatchingLabels(labels))
	return nodes.Items, err
}

// Clear deletes the budgets and the workloads of a namespace.
func (c *Cluster) Clear(ctx context.Context, namespace string) (errs error) {
	for _, kind := range []client.Object{&policyv1.PodDisruptionBudget{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &batchv1.Job{}, &corev1.Pod{}} {
		errs = errors.Join(errs, c.Client.DeleteAllOf(ctx, kind, client.InNamespace(namespace), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}
	return errs
}
