package drain

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations by which a pod asks to be left alone, or allows an eviction.
const (
	annotationDoNotDisrupt = "karpenter.sh/do-not-disrupt"
	annotationSafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// The kinds of Workload.
const (
	KindReplicaSet  = "ReplicaSet"
	KindStatefulSet = "StatefulSet"
)

// killTime is how long kubelet may take to end a pod once its grace period is over.
// After that only a finalizer keeps it.
const killTime = time.Minute

// A stay is why a pod is still on its Node.
type stay int

const (
	evictable stay = iota
	terminating
	// undisturbed pods have asked to be waited for.
	undisturbed
	// bare pods have no controller, so an eviction would be their end.
	bare
	// returned pods tolerate the cordon, so each eviction would only bring another.
	returned
)

// A leaver is a pod that has to leave its Node.
type leaver struct {
	*corev1.Pod

	stay stay
}

// leavers returns the pods that a member has to lose. With taints, those are the pods
// that do not tolerate them.
func leavers(m Member, b *batch, taints []corev1.Taint, now time.Time) []leaver {
	barriers := []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	if len(taints) > 0 {
		barriers = slices.Clone(taints)
		for i := range barriers {
			barriers[i].Effect = corev1.TaintEffectNoSchedule
		}
	}

	var all []leaver
	for i := range m.Pods {
		pod := &m.Pods[i]
		switch safe := pod.Annotations[annotationSafeToEvict]; {
		case ofNode(pod) || ended(pod) || (len(taints) > 0 && tolerates(pod, taints)):
		case pod.DeletionTimestamp != nil:
			// On a dead Node it stays until the Node is deleted.
			if ready(m.Node) && now.Before(pod.DeletionTimestamp.Add(killTime)) {
				all = append(all, leaver{pod, terminating})
			}
		case pod.Annotations[annotationDoNotDisrupt] == yes || safe == "false":
			all = append(all, leaver{pod, undisturbed})
		case metav1.GetControllerOfNoCopy(pod) == nil && safe != yes:
			all = append(all, leaver{pod, bare})
		case b != nil && !pod.CreationTimestamp.Time.Before(b.Started) && tolerates(pod, barriers):
			all = append(all, leaver{pod, returned})
		default:
			all = append(all, leaver{pod, evictable})
		}
	}
	return all
}

// pinned counts the pods that no eviction of ours will move.
func pinned(pods []leaver) (n int) {
	for _, pod := range pods {
		if pod.stay > terminating {
			n++
		}
	}
	return n
}

// ofNode reports whether a pod exists for its Node alone.
func ofNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || ofDaemonSet(pod)
}

func ofDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// tolerates reports whether a pod may stay under some taints for good.
func tolerates(pod *corev1.Pod, taints []corev1.Taint) bool {
	return !slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return t.TolerationSeconds == nil && t.ToleratesTaint(logr.Discard(), &taint, true)
		})
	})
}

func workloadOf(pod *corev1.Pod) (Workload, bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() || (owner.Kind != KindReplicaSet && owner.Kind != KindStatefulSet) {
		return Workload{}, false
	}
	return Workload{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}, true
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
