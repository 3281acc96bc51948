package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// startupTaints begin the keys of the taints that a Node loses once it can run pods.
// So does every key that ends in not-ready, such as Cilium's and the EBS driver's.
var startupTaints = []string{
	"node.cloudprovider.kubernetes.io/uninitialized",
	corev1.TaintNodeNetworkUnavailable,
	corev1.TaintNodeUnreachable,
	"startup-taint.cluster-autoscaler.kubernetes.io/",
	"ignore-taint.cluster-autoscaler.kubernetes.io/",
	"readiness.k8s.io/",
}

// Unhealthy returns the instances among some members that are not healthy, and what
// is wrong with the first.
func (v *View) Unhealthy(members []Member) (instances []string, why string) {
	for _, m := range members {
		if fault := v.fault(m); fault != "" {
			if instances = append(instances, m.Instance); why == "" {
				why = fault
			}
		}
	}
	return instances, why
}

// fault returns nothing for a Node that is Ready, has lost its start-up taints, and
// whose DaemonSets' pods are ready.
func (v *View) fault(m Member) string {
	if m.Node == nil {
		return m.Instance + " has not joined the cluster"
	}
	if !ready(m.Node) {
		return "Node " + m.Node.Name + " is not Ready"
	}
	for _, taint := range m.Node.Spec.Taints {
		if strings.HasSuffix(taint.Key, "not-ready") || slices.ContainsFunc(startupTaints, func(key string) bool { return strings.HasPrefix(taint.Key, key) }) {
			return fmt.Sprintf("Node %s still has the taint %s", m.Node.Name, taint.Key)
		}
	}
	unready := v.names("DaemonSet pod")
	for i := range m.Pods {
		if pod := &m.Pods[i]; ofDaemonSet(pod) && !podReady(pod) {
			unready.add(pod.Namespace, pod.Name)
		}
	}
	if unready.count() > 0 {
		return fmt.Sprintf("Node %s waits for %s to be ready", m.Node.Name, unready)
	}
	return ""
}

// startUp is longer than a Node takes to be Ready.
const startUp = 5 * time.Minute

// WentBad reports whether a member's Node is not Ready, for another reason than that it has just joined.
func (m Member) WentBad() bool {
	return m.Node != nil && slices.ContainsFunc(m.Node.Status.Conditions, func(c corev1.NodeCondition) bool {
		late := c.LastTransitionTime.Sub(m.Node.CreationTimestamp.Time) > startUp
		return c.Type == corev1.NodeReady && (c.Status == corev1.ConditionUnknown || (c.Status == corev1.ConditionFalse && late))
	})
}

func ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
