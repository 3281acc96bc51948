package change

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// A Disruption is one way in which pods lose their node.
type Disruption struct {
	// Cause says what does it.
	Cause string `json:"cause"`
	// OverridesBudgets is true if it does so whatever their disruption budgets say.
	OverridesBudgets bool `json:"overridesBudgets"`
}

// Deletion is what deleting a pool's node group does without cluster access.
var Deletion = Disruption{"EKS deletes the node group", true}

// Removal returns what deleting a pool does to pods.
func Removal(p *resolved.Pool) Disruption {
	if p.Drain.ClusterAccess {
		return Disruption{"every node is drained, and the node group deleted", false}
	}
	return Deletion
}

// Disrupts returns what a roll or a replacement to a pool does to pods.
func Disrupts(effect Effect, to *resolved.Pool) []Disruption {
	forced := to.Target.Gate.Override != nil && to.Target.Gate.Override.Force
	switch {
	case effect == Replace && !to.Drain.ClusterAccess:
		return []Disruption{{"EKS deletes the old node group", true}}
	case effect == Replace && forced:
		return []Disruption{{"rollout.override forces the replacement", true}}
	case effect == Replace:
		return []Disruption{{"the old node group is drained", false}}
	case effect == Roll && forced:
		return []Disruption{{"rollout.override forces the roll", true}}
	case effect == Roll:
		return []Disruption{{"EKS drains every node", false}}
	default:
		return nil
	}
}

// DisruptsInPlace returns what the edits that replace no node do to pods. They wait
// for no window and no pause. nodes is how many there may be.
func DisruptsInPlace(from, to *resolved.Pool, nodes int32) []Disruption {
	var all []Disruption
	overrides, shrinks := !to.Drain.ClusterAccess || to.Target.Gate.ForceEdit != nil, "size.max drains and ends up to %d of %d nodes"
	if overrides {
		shrinks = "size.max ends up to %d of %d nodes at once"
	}
	// A lower max counts the new instance types, so it does not reach a group of others.
	if to.Scaling.Max < nodes && set(from.Shape.InstanceTypes) == set(to.Shape.InstanceTypes) {
		all = append(all, Disruption{fmt.Sprintf(shrinks, nodes-to.Scaling.Max, nodes), overrides})
	}
	if from.Group != to.Group {
		return all // An outgoing group keeps its taints.
	}
	for _, taint := range to.Target.Taints {
		if taint.Effect == string(corev1.TaintEffectNoExecute) && !slices.Contains(from.Target.Taints, taint) {
			all = append(all, Disruption{fmt.Sprintf("the NoExecute taint %q removes the pods that do not tolerate it", taint.Key), overrides})
		}
	}
	return all
}

// OverridesBudgets reports whether any of some disruptions does.
func OverridesBudgets(all []Disruption) bool {
	return slices.ContainsFunc(all, func(d Disruption) bool { return d.OverridesBudgets })
}
