package workloadsim

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The model as the API server shows it.

const (
	daemonNamespace = "kube-system"
	daemonSet       = "aws-node"
)

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func (n *node) object() corev1.Node {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: conditionStatus(n.ready), LastTransitionTime: metav1.NewTime(n.startedAt)}
	switch {
	case n.dead():
		ready.Status, ready.Reason, ready.LastTransitionTime = corev1.ConditionUnknown, "NodeStatusUnknown", metav1.NewTime(n.diedAt)
	case n.ready:
		ready.Reason, ready.LastTransitionTime = "KubeletReady", metav1.NewTime(n.startedAt.Add(readyAfter))
	default:
		ready.Reason = "KubeletNotReady"
	}
	return corev1.Node{
		TypeMeta: typeMeta("v1", "Node"),
		ObjectMeta: metav1.ObjectMeta{
			Name: n.machine.ID, UID: types.UID("node-" + n.machine.ID), ResourceVersion: strconv.Itoa(n.version), CreationTimestamp: metav1.NewTime(n.startedAt),
			Labels: n.allLabels(), Annotations: n.annotations,
		},
		Spec:   corev1.NodeSpec{ProviderID: n.machine.ProviderID, Unschedulable: n.unschedulable(), Taints: n.taints()},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{ready}},
	}
}

func controller(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
}

func podStatus(phase corev1.PodPhase, ready bool) corev1.PodStatus {
	return corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: conditionStatus(ready)}}}
}

func (n *node) daemonPod() corev1.Pod {
	name := daemonSet + "-" + n.machine.ID
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: daemonNamespace, Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(n.startedAt),
			OwnerReferences: controller("apps/v1", "DaemonSet", daemonSet),
		},
		Spec:   corev1.PodSpec{NodeName: n.machine.ID, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}},
		Status: podStatus(corev1.PodRunning, n.daemonReady),
	}
}

// object is for a pod that is bound.
func (p *pod) object() corev1.Pod {
	w := p.of
	out := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: w.Namespace, Name: p.name, UID: types.UID(p.uid), CreationTimestamp: metav1.NewTime(p.boundAt),
			Labels: map[string]string{"app": w.Name}, Annotations: w.Annotations,
		},
		Spec:   corev1.PodSpec{NodeName: p.node.machine.ID, NodeSelector: w.NodeSelector},
		Status: podStatus(corev1.PodPending, p.ready()),
	}
	switch w.Kind {
	case ReplicaSet, StatefulSet:
		out.OwnerReferences = controller("apps/v1", string(w.Kind), w.Name)
	case Job:
		out.OwnerReferences = controller("batch/v1", string(w.Kind), w.Name)
	case Bare:
	}
	for _, key := range w.Tolerates {
		out.Spec.Tolerations = append(out.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	switch {
	case p.succeeded:
		out.Status.Phase = corev1.PodSucceeded
	case p.started:
		out.Status.Phase = corev1.PodRunning
	}
	if p.terminating() {
		out.DeletionTimestamp, out.DeletionGracePeriodSeconds = new(metav1.NewTime(p.goneAt)), new(int64(w.StopsIn.Seconds()))
	}
	return out
}

func selectorOf(workload string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": workload}}
}

func (c *Cluster) budgetObject(b Budget) policyv1.PodDisruptionBudget {
	return policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name, Generation: 1},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selectorOf(b.Workload), MaxUnavailable: new(intstr.FromInt(b.MaxUnavailable))},
		Status:     c.budgetStatus(b),
	}
}

func (c *Cluster) ownerObject(w *workload) any {
	meta := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, UID: types.UID(w.Name)}
	replicas, ready := int32(w.Replicas), int32(c.available(w.Name))
	if w.Kind == StatefulSet {
		// Its controller, unlike a ReplicaSet's, counts a pod that is ending for as long as it is ready.
		ready = int32(len(c.podsThat(func(p *pod) bool { return p.of == w && p.ready() })))
		return appsv1.StatefulSet{
			TypeMeta: typeMeta("apps/v1", "StatefulSet"), ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selectorOf(w.Name)},
			Status: appsv1.StatefulSetStatus{Replicas: replicas, ReadyReplicas: ready, AvailableReplicas: ready},
		}
	}
	return appsv1.ReplicaSet{
		TypeMeta: typeMeta("apps/v1", "ReplicaSet"), ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selectorOf(w.Name)},
		Status: appsv1.ReplicaSetStatus{Replicas: replicas, ReadyReplicas: ready, AvailableReplicas: ready},
	}
}
