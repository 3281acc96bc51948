package drain

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Stranded returns the pods of some members that no other Node would take, and names
// them for the pool's team. It goes by node selectors, required node affinity and taints.
// Room is not counted, since an autoscaler can make more.
func (v *View) Stranded(members []Member, now time.Time) (pods []*corev1.Pod, text string) {
	open := v.openBeside(members)
	named := v.names("pod")
	for _, m := range members {
		for _, pod := range leavers(m, nil, nil, now) {
			if pod.stay != terminating && !slices.ContainsFunc(open, func(n *corev1.Node) bool { return fits(pod.Pod, n) }) {
				pods = append(pods, pod.Pod)
				named.add(pod.Namespace, pod.Name)
			}
		}
	}
	return pods, named.String()
}

// openBeside returns the cluster's Nodes that take pods, but for those of some members.
func (v *View) openBeside(members []Member) []*corev1.Node {
	var open []*corev1.Node
	leaving := Instances(members)
	for instance, nodes := range v.Nodes {
		_, leaves := slices.BinarySearch(leaving, instance)
		for _, n := range nodes {
			if !leaves && ready(n) && !n.Spec.Unschedulable {
				open = append(open, n)
			}
		}
	}
	return open
}

func fits(pod *corev1.Pod, node *corev1.Node) bool {
	if !labels.ValidatedSetSelector(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
		return false
	}
	for _, taint := range node.Spec.Taints {
		tolerated := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			return false
		}
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return true
	}
	return slices.ContainsFunc(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		empty := len(term.MatchExpressions)+len(term.MatchFields) == 0
		return !empty && meets(node.Labels, term.MatchExpressions) && meetsByName(node.Name, term.MatchFields)
	})
}

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpExists: selection.Exists, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// meets is false for a requirement that is malformed, as it is for the scheduler.
func meets(have labels.Set, all []corev1.NodeSelectorRequirement) bool {
	return !slices.ContainsFunc(all, func(r corev1.NodeSelectorRequirement) bool {
		requirement, err := labels.NewRequirement(r.Key, operators[r.Operator], r.Values)
		return err != nil || !requirement.Matches(have)
	})
}

// meetsByName matches the one field that the API allows, with In or NotIn. A name may be too long for a label.
func meetsByName(name string, all []corev1.NodeSelectorRequirement) bool {
	return !slices.ContainsFunc(all, func(r corev1.NodeSelectorRequirement) bool {
		return slices.Contains(r.Values, name) != (r.Operator == corev1.NodeSelectorOpIn)
	})
}
