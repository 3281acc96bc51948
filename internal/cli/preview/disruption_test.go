package preview

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
)

func TestWhatAnEditDoesToPods(t *testing.T) {
	const (
		large, small = "size: {max: 30}", "size: {max: 3}"
		noExecute    = "taints: [{key: a, value: b, effect: NoExecute}]"
		replaced     = "overrides: EKS deletes the old node group"
		tainted      = `overrides: the NoExecute taint "a" removes the pods that do not tolerate it`
	)
	noPool := set("")
	noPool.Pools = nil
	counted := func(nodes int32) *manifest.Set {
		s := set(large)
		for _, p := range s.Pools {
			p.Status.Nodes = &api.NodeCount{Total: nodes}
		}
		return s
	}
	forced := func(change string) *manifest.Set {
		return set(fmt.Sprintf("maxPods: 9, rollout: {override: {change: %q, force: true}}", change))
	}
	var id string
	for _, p := range set("maxPods: 9").Pools {
		rendering, _ := Render(set(""), p)
		id = rendering.Resources.Groups[0].Spec.ForProvider.Target.Gate.Change
	}

	for name, tc := range map[string]struct {
		from, to *manifest.Set
		want     []string
	}{
		"a roll":                     {set(""), set("maxPods: 9"), []string{"respects: EKS drains every node"}},
		"a forced roll":              {set(""), forced(id), []string{"overrides: rollout.override forces the roll"}},
		"force for another change":   {set(""), forced("000000"), []string{"respects: EKS drains every node"}},
		"a replacement":              {set(""), set("capacityType: Spot"), []string{replaced}},
		"a lower max":                {set(large), set(small + ", rollout: {paused: true}"), []string{"overrides: size.max ends up to 27 of 30 nodes at once"}},
		"a max below the count":      {counted(20), set(small), []string{"overrides: size.max ends up to 17 of 20 nodes at once"}},
		"a max that fits the count":  {counted(3), set(small), nil},
		"a lower max of other types": {set(large), set(small + ", instanceTypes: [m6i.4xlarge]"), []string{replaced}},
		"a higher max":               {set(small), set(large), nil},
		"a NoExecute taint":          {set(""), set(noExecute), []string{tainted}},
		"another value of one":       {set("taints: [{key: a, effect: NoExecute}]"), set(noExecute), []string{tainted}},
		"one removed":                {set(noExecute), set(""), nil},
		"a NoSchedule taint":         {set(""), set("taints: [{key: a, effect: NoSchedule}]"), nil},
		"a deletion":                 {set(""), noPool, []string{"overrides: EKS deletes the node group"}},
		"a deletion under Orphan":    {set("deletionPolicy: Orphan"), noPool, nil},
		"a creation":                 {noPool, set(noExecute), nil},
		"an invalid edit":            {set(large), set(small + ", zones: [mars]"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			comparison := Diff(tc.from, tc.to, Options{})
			var got []string
			for _, d := range comparison.Pools[0].Disruptions {
				got = append(got, map[bool]string{true: "overrides: ", false: "respects: "}[d.OverridesBudgets]+d.Cause)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" || comparison.Disrupts() != (tc.want != nil) {
				t.Errorf("disrupts: %t; -want +got:\n%s", comparison.Disrupts(), diff)
			}
		})
	}
}
