package preview

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
)

const (
	access    = "spec: {clusterAccess: {source: EKS}}"
	blueGreen = "rollout: {strategy: BlueGreen}"
)

func withoutPools(s *manifest.Set) *manifest.Set {
	s.Pools = nil
	return s
}

func TestClusterAccessKeepsBudgets(t *testing.T) {
	for name, edit := range map[string]struct{ from, to string }{
		"a replacement":       {"", "capacityType: Spot"},
		"a blue-green change": {blueGreen, blueGreen + ", maxPods: 9"},
		"a lower max":         {"size: {max: 30}", "size: {max: 3}"},
		"a NoExecute taint":   {"", "taints: [{key: a, effect: NoExecute}]"},
	} {
		for class, overrides := range map[string]bool{access: false, "spec: {}": true} {
			got := Diff(set(edit.from, class), set(edit.to, class), Options{})
			if !got.Disrupts() || change.OverridesBudgets(got.Pools[0].Disruptions) != overrides {
				t.Errorf("%s in a class with %s: got %+v", name, class, got.Pools[0])
			}
		}
	}
}

func TestForceOverridesBudgetsInSpiteOfClusterAccess(t *testing.T) {
	from, to := set("", access), set("capacityType: Spot", access)
	for _, p := range to.Pools {
		rendering, _ := Render(to, p)
		id := rendering.Resources.Groups[0].Spec.ForProvider.Target.Gate.Change
		forced := set(fmt.Sprintf("capacityType: Spot, rollout: {override: {change: %q, force: true}}", id), access)
		if got := Diff(from, forced, Options{}).Pools[0]; !change.OverridesBudgets(got.Disruptions) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestADeletionDrainsOnlyIfBothSidesHaveClusterAccess(t *testing.T) {
	for name, tc := range map[string]struct {
		from, to  *manifest.Set
		overrides bool
	}{
		"kept":                   {set("", access), withoutPools(set("", access)), false},
		"class not in the files": {set("", access), &manifest.Set{}, false},
		"removed with the pool":  {set("", access), withoutPools(set("")), true},
		"added with the pool":    {set(""), withoutPools(set("", access)), true},
	} {
		if got := Diff(tc.from, tc.to, Options{}); !got.Disrupts() || change.OverridesBudgets(got.Pools[0].Disruptions) != tc.overrides {
			t.Errorf("%s: got %+v", name, got.Pools[0])
		}
	}
}

func TestAnEditThatTakesClusterAccessAway(t *testing.T) {
	const bySecret = "spec: {clusterAccess: {source: Secret, secretRef: {namespace: a, name: b, key: c}}}"
	for name, tc := range map[string]struct {
		from, to *manifest.Set
		want     bool
	}{
		"removed":            {set("", access), set(""), true},
		"of an invalid pool": {set("", access), set("zones: [mars]"), true},
		"added":              {set(""), set("", access), false},
		"another source":     {set("", access), set("", bySecret), false},
	} {
		if got := Diff(tc.from, tc.to, Options{}); got.Pools[0].RemovesClusterAccess != tc.want || got.Verdict != None || got.Disrupts() {
			t.Errorf("%s: got %+v", name, got.Pools[0])
		}
	}
}

func TestBlueGreen(t *testing.T) {
	// After one change, a group no longer has the name of its shape.
	twin := set(blueGreen)
	for _, p := range twin.Pools {
		p.Status.NodeGroup = &api.NodeGroupIdentifiers{Name: "team-a-web-00000000-00000000"}
		p.Status.KubernetesVersion = twin.Classes[api.DefaultName].Status.Cluster.Version
	}
	replaced := []Field{{"maxPods", Replace}}
	for name, tc := range map[string]struct {
		from, to *manifest.Set
		fields   []Field
		notes    []string
	}{
		"turned on":             {from: set(""), to: set(blueGreen)},
		"turned off":            {from: set(blueGreen), to: set("")},
		"turned off on a twin":  {from: twin, to: set("")},
		"a roll":                {from: set(blueGreen), to: set(blueGreen + ", maxPods: 9"), fields: replaced},
		"a roll of a twin":      {from: twin, to: set(blueGreen + ", maxPods: 9"), fields: replaced},
		"turned on with a roll": {from: set(""), to: set(blueGreen + ", maxPods: 9"), fields: replaced},
		"turned off with one":   {from: set(blueGreen), to: set("maxPods: 9"), fields: []Field{{"maxPods", Roll}}},
		"an edit in place":      {from: set(blueGreen), to: set(blueGreen + ", labels: {a: b}"), fields: []Field{{"labels", InPlace}}},
		"a release, with no status": {
			from: set(blueGreen, fromGit), to: set(blueGreen+", image: {release: Latest}", fromGit), fields: []Field{{"image.release", Replace}},
		},
		"a roll of a pinned version, with no status": {
			from: set(blueGreen+", kubernetesVersion: '1.31'", fromGit), to: set(blueGreen+", kubernetesVersion: '1.31', maxPods: 9", fromGit), fields: replaced,
		},
		"soak and approval": {
			from: set(blueGreen), to: set("maxPods: 9, rollout: {strategy: BlueGreen, soak: 30m, approval: Manual}"), fields: replaced,
			notes: []string{"the old group is kept for a soak of 30m0s", "the old group is kept until rollout.approved names the pending change"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := Diff(tc.from, tc.to, Options{}).Pools[0]
			var acting []Field
			for _, f := range got.Fields {
				if f.Verdict != None {
					acting = append(acting, f)
				}
			}
			if diff := cmp.Diff(tc.fields, acting) + cmp.Diff(tc.notes, got.Notes); diff != "" || got.Refused {
				t.Errorf("got %+v:\n%s", got, diff)
			}
		})
	}
}
