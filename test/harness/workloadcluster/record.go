package workloadcluster

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// A Record is what has happened to some pods. Those of DaemonSets are left out.
type Record struct {
	// Evicted names the pods that were evicted, in order.
	Evicted []string
	// Killed names those whose Node was removed while they ran on it.
	Killed []string
	// Broken has a line for each pod whose eviction or killing broke a budget.
	Broken []string
	// FewestReady has, for each budget that lost a pod in either way, the fewest ready pods that a loss left.
	FewestReady map[string]int
}

// Harm is an error if a pod was killed or a budget broken.
func (r Record) Harm() error {
	lines := slices.Clone(r.Broken)
	for _, pod := range r.Killed {
		lines = append(lines, pod+" lost its Node while it ran")
	}
	if len(lines) > 0 {
		return fmt.Errorf("workloads were harmed:\n  %s", strings.Join(lines, "\n  "))
	}
	return nil
}

// A replay is the state of one namespace, or of all, after some events.
type replay struct {
	Record

	pods    map[types.UID]*corev1.Pod
	budgets map[types.UID]*policyv1.PodDisruptionBudget
	// lost has the pods whose Node is gone. They seem ready until they are collected.
	lost map[types.UID]bool
}

// judge replays events, oldest first.
func judge(events []event, namespace string) Record {
	r := replay{
		Record: Record{FewestReady: map[string]int{}},
		pods:   map[types.UID]*corev1.Pod{}, budgets: map[types.UID]*policyv1.PodDisruptionBudget{}, lost: map[types.UID]bool{},
	}
	for _, e := range events {
		if in := e.object.GetNamespace(); namespace != "" && in != "" && in != namespace {
			continue
		}
		switch o := e.object.(type) {
		case *policyv1.PodDisruptionBudget:
			if r.budgets[o.UID] = o; e.deleted {
				delete(r.budgets, o.UID)
			}
		case *corev1.Pod:
			r.podChanged(o, e.deleted)
		case *corev1.Node:
			if e.deleted {
				r.nodeRemoved(o)
			}
		}
	}
	return r.Record
}

func (r *replay) podChanged(pod *corev1.Pod, deleted bool) {
	if ofDaemonSet(pod) {
		return
	}
	before := r.pods[pod.UID]
	if r.pods[pod.UID] = pod; deleted {
		delete(r.pods, pod.UID)
	}
	begunToGo := before != nil && before.DeletionTimestamp == nil && (deleted || pod.DeletionTimestamp != nil)
	if !begunToGo || !evicted(pod) {
		return
	}
	r.Evicted = append(r.Evicted, pod.Name)
	if r.serves(before) {
		r.checkBudgets(pod, "evicting")
	}
}

func (r *replay) nodeRemoved(node *corev1.Node) {
	for _, pod := range r.pods {
		if pod.Spec.NodeName != node.Name || pod.Status.Phase != corev1.PodRunning {
			continue
		}
		served := r.serves(pod)
		r.lost[pod.UID] = true
		if node.Labels[kubeletLabel] != kubeletRunning {
			continue // It died with its Node, earlier.
		}
		r.Killed = append(r.Killed, pod.Name)
		if served {
			r.checkBudgets(pod, "killing")
		}
	}
}

func (r *replay) checkBudgets(gone *corev1.Pod, how string) {
	for _, budget := range r.budgets {
		if !covers(budget, gone) {
			continue
		}
		ready := 0
		for _, pod := range r.pods {
			if covers(budget, pod) && r.serves(pod) {
				ready++
			}
		}
		if fewest, ok := r.FewestReady[budget.Name]; !ok || ready < fewest {
			r.FewestReady[budget.Name] = ready
		}
		if want := int(budget.Status.DesiredHealthy); ready < want {
			r.Broken = append(r.Broken, fmt.Sprintf("%s %s left budget %s with %d of %d pods", how, gone.Name, budget.Name, ready, want))
		}
	}
}

func (r *replay) serves(pod *corev1.Pod) bool { return !r.lost[pod.UID] && Serving(pod) }

// Serving reports whether a pod is ready, and is not shutting down.
func Serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Reason == "EvictionByEvictionAPI"
	})
}

func ofDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && budget.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
}
