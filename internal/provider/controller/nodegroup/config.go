package nodegroup

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// labels returns the labels that the group should have.
func (p *planner) labels() map[string]string {
	return change.Overlay(p.target.Labels, p.Identity.Labels())
}

// findConfig finds the edit of the group's configuration, and how far it is.
func (p *planner) findConfig(facts *rollout.Edits) {
	bounds, live := p.bounds(), p.group.LiveSize()
	var taints []api.Taint
	if p.target != nil {
		taints = p.target.Taints
	}
	p.edits.whole = p.configFor(bounds, taints)
	p.edits.config = p.edits.whole

	if p.facts.Cluster != nil {
		taints, facts.Taints = softened(p.group.Taints, taints)
		surplus := live > bounds.Max
		// The live size is the limit until nodes have been drained, for the autoscaler too.
		bounds.Max = max(bounds.Max, live)
		if p.edits.config = p.configFor(bounds, taints); surplus && (!p.Consistent || p.facts.Group.Changed) {
			p.edits.config, facts.Config = aws.ConfigChange{}, rollout.EditPending // That size may be a stale one, or a roll's surge.
		}
		if p.target != nil && (surplus || len(facts.Taints) > 0) {
			facts.Evicting = max(rollout.EditDue, p.stateOf(p.edits.whole, facts))
		}
	}
	// A setting that EKS refuses, or has failed, must not hold back a size.
	if size := p.sizeOf(p.edits.config); facts.Config == rollout.EditDone && p.turnedDown(p.edits.config) && !reflect.DeepEqual(size, p.edits.config) && size.Max != nil {
		p.stateOf(p.edits.config, facts)
		p.edits.config = size
	}
	facts.Config = max(facts.Config, p.stateOf(p.edits.config, facts))
}

// turnedDown reports whether EKS has lately refused or failed an edit.
func (p *planner) turnedDown(edit aws.ConfigChange) bool {
	return p.Memory.Within(p.Poll, "refused "+p.configuring(edit)) || (p.edits.failure != nil && p.Memory.Within(editRetry, p.configuring(edit)))
}

// sizeOf returns the part of an edit that concerns the size.
func (p *planner) sizeOf(edit aws.ConfigChange) aws.ConfigChange {
	size := aws.ConfigChange{Min: edit.Min, Max: edit.Max, Desired: edit.Desired}
	if edit.Max != nil && p.group.Pace.MaxUnavailable > *edit.Max {
		size.Pace = edit.Pace
	}
	return size
}

// stateOf says how far an edit is. One that EKS has failed is left alone for a while.
func (p *planner) stateOf(edit aws.ConfigChange, facts *rollout.Edits) rollout.EditState {
	switch {
	case reflect.ValueOf(edit).IsZero():
		return rollout.EditDone
	case p.Wrote(p.configuring(edit)):
		return rollout.EditPending
	case p.edits.failure != nil && p.Memory.Within(editRetry, p.configuring(edit)):
		facts.Failure = p.edits.failure
		return rollout.EditDone
	default:
		return rollout.EditDue
	}
}

// bounds returns those that the group should have now.
func (p *planner) bounds() mr.Scaling {
	bounds := p.spec.Scaling
	switch {
	case p.edits.capped:
		return p.capped()
	case p.blockEnds():
		bounds.Min = 0
	}
	return bounds
}

// capped returns the bounds that keep the autoscaler from growing a group that is drained.
func (p *planner) capped() mr.Scaling {
	live := p.group.LiveSize()
	return mr.Scaling{Min: min(p.spec.Scaling.Min, live), Max: max(live, 1)}
}

// blockEnds reports whether EKS has scaled a capacity block to zero, as it does before
// the block's end. A min that the spec has raised since is how a block is started.
func (p *planner) blockEnds() bool {
	reached := p.was.ReachedMin
	return p.spec.CapacityType == api.CapacityBlock && p.group.Size.Min == 0 && p.group.LiveSize() == 0 && (reached == nil || *reached == p.spec.Scaling.Min)
}

// reachedMin returns what blockEnds needs to know at the next reconcile.
func (p *planner) reachedMin() *int32 {
	if want := p.spec.Scaling.Min; p.spec.CapacityType == api.CapacityBlock && (p.group.Size.Min == want || p.blockEnds()) {
		return &want
	}
	return p.was.ReachedMin
}

// softened returns the taints to have while pods leave ahead of new NoExecute ones, and
// those. Each is first a NoSchedule taint, so that no evicted pod comes back.
func softened(have, want []api.Taint) (soft []api.Taint, evicting []corev1.Taint) {
	for _, t := range want {
		if t.Effect != string(corev1.TaintEffectNoExecute) || slices.Contains(have, t) {
			soft = append(soft, t)
			continue
		}
		evicting = append(evicting, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffectNoExecute})
		if t.Effect = string(corev1.TaintEffectNoSchedule); !slices.ContainsFunc(want, sameTaint(t)) {
			soft = append(soft, t)
		}
	}
	return soft, evicting
}

// sameTaint goes by key and effect, as EKS does, so a new value is an update.
func sameTaint(a api.Taint) func(api.Taint) bool {
	return func(b api.Taint) bool { return a.Key == b.Key && a.Effect == b.Effect }
}

// configFor returns the edit that gives the group some bounds and taints, and the rest of its spec.
func (p *planner) configFor(bounds mr.Scaling, taints []api.Taint) aws.ConfigChange {
	if p.target == nil {
		return p.sizeOnly(bounds, min(p.edits.floor, bounds.Max))
	}

	edit, have := p.resize(bounds, max(p.facts.Floor(), p.facts.HandoverFloor(p.state))), p.group.GroupSpec
	labels := p.labels()
	for key, value := range labels {
		if have.Labels[key] != value {
			edit.SetLabels = change.Overlay(edit.SetLabels, map[string]string{key: value})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(have.Labels)) {
		if _, wanted := labels[key]; !wanted {
			edit.RemoveLabels = append(edit.RemoveLabels, key)
		}
	}
	for _, taint := range taints {
		if !slices.Contains(have.Taints, taint) {
			edit.SetTaints = append(edit.SetTaints, taint)
		}
	}
	for _, taint := range have.Taints {
		if !slices.ContainsFunc(taints, sameTaint(taint)) {
			edit.RemoveTaints = append(edit.RemoveTaints, taint)
		}
	}
	// Rules that no spec has set may be EKS's own defaults.
	rules := p.target.RepairRules
	if have.Repair != p.target.Repair || ((rules != nil || p.was.RepairRulesSet) && !equality.Semantic.DeepEqual(have.RepairRules, rules)) {
		edit.Repair, edit.RepairRules = &p.target.Repair, rules
	}
	if have.Pace != p.target.Pace {
		edit.Pace = &p.target.Pace
	}
	return edit
}

// sizeOnly returns the edit of a group that is otherwise to stay as it is.
func (p *planner) sizeOnly(bounds mr.Scaling, floor int32) aws.ConfigChange {
	edit := p.resize(bounds, floor)
	if pace := p.group.Pace; pace.MaxUnavailable > bounds.Max {
		pace.MaxUnavailable = bounds.Max // EKS refuses more than the group can have.
		edit.Pace = &pace
	}
	return edit
}

// resize leaves the desired size to the autoscaler, unless it is out of bounds.
func (p *planner) resize(want mr.Scaling, floor int32) aws.ConfigChange {
	var edit aws.ConfigChange
	have, live := p.group.Size, p.group.LiveSize()
	if have.Min == want.Min && have.Max == want.Max && live >= floor {
		return edit
	}
	edit.Min, edit.Max = &want.Min, &want.Max
	// EKS checks the bounds against its own figure, which trails the live one.
	if desired := rollout.Clamp(max(live, floor), want); desired != live || rollout.Clamp(have.Desired, want) != have.Desired {
		edit.Desired = &desired
	}
	return edit
}
