package preview

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
)

// A Step is the pools of one stage whose nodes an edit of their class replaces.
type Step struct {
	Class string `json:"class"`
	// Stage is empty for the pools that match none.
	Stage string `json:"stage,omitempty"`
	Soak  string `json:"soak,omitempty"`
	// AtOnce is how many of the pools change at a time.
	AtOnce int32    `json:"atOnce"`
	Pools  []string `json:"pools"`
	// Nodes counts those of the pools that have a status. Uncounted is the number of the others.
	Nodes     int32 `json:"nodes"`
	Uncounted int   `json:"uncounted,omitempty"`

	place int
}

// order returns the steps of each class that is edited.
func (d *differ) order() []Step {
	var steps []Step
	for _, c := range d.Pools {
		if c.Class == "" || !c.Verdict.AtLeast(Roll) {
			continue
		}
		name, rollout := types.NamespacedName{Namespace: c.Namespace, Name: c.Name}, d.to.Classes[c.Class].Spec.Rollout
		stage, _, _ := fleet.StageOf(rollout.Stages, d.to.Pools[name]) // A pool of a class with a bad stage is refused.
		i := slices.IndexFunc(steps, func(s Step) bool { return s.Class == c.Class && s.Stage == stage })
		if i < 0 {
			step := Step{Class: c.Class, Stage: stage, AtOnce: cmp.Or(rollout.MaxConcurrent, api.DefaultMaxConcurrent), place: fleet.Place(rollout.Stages, stage)}
			if stage != "" {
				step.Soak = rollout.Stages[step.place].Soak
			}
			i, steps = len(steps), append(steps, step)
		}
		steps[i].Pools = append(steps[i].Pools, name.String())
		if nodes := d.from.Pools[name].Status.Nodes; nodes != nil {
			steps[i].Nodes += nodes.Total
		} else {
			steps[i].Uncounted++
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.place, b.place)) })
	return steps
}
