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

// Deletion is what deleting a pool's node group does.
var Deletion = Disruption{"EKS deletes the node group", true}

// Disrupts returns what a roll or a replacement to a pool does to pods.
func Disrupts(effect Effect, to *resolved.Pool) []Disruption {
	override := to.Target.Gate.Override
	switch {
	case effect == Replace:
		return []Disruption{{"EKS deletes the old node group", true}}
	case effect == Roll && override != nil && override.Force:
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
	// A lower max counts the new instance types, so it does not reach a group of others.
	if to.Scaling.Max < nodes && set(from.Shape.InstanceTypes) == set(to.Shape.InstanceTypes) {
		all = append(all, Disruption{fmt.Sprintf("size.max ends up to %d of %d nodes at once", nodes-to.Scaling.Max, nodes), true})
	}
	if from.Identity.Group(from.Shape) != to.Identity.Group(to.Shape) {
		return all // An outgoing group keeps its taints.
	}
	for _, taint := range to.Target.Taints {
		if taint.Effect == string(corev1.TaintEffectNoExecute) && !slices.Contains(from.Target.Taints, taint) {
			all = append(all, Disruption{fmt.Sprintf("the NoExecute taint %q removes the pods that do not tolerate it", taint.Key), true})
		}
	}
	return all
}

// OverridesBudgets reports whether any of some disruptions does.
func OverridesBudgets(all []Disruption) bool {
	return slices.ContainsFunc(all, func(d Disruption) bool { return d.OverridesBudgets })
}
