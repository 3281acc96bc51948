package preview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
)

const handover = "spec: {handovers: [{nodeGroup: old, to: team-a/web}]}"

func TestAHandoverDisruptsPodsWhenItIsAdded(t *testing.T) {
	for name, tc := range map[string]struct {
		from, to *manifest.Set
		verdict  Verdict
		disrupts bool
		note     string
	}{
		"with its pool": {withoutPools(set("", access)), set("", access, handover), Create, true, "takes over from node group old"},
		"to a pool":     {set("", access), set("", access, handover), None, true, "takes over from node group old"},
		"kept":          {set("", access, handover), set("", access, handover), None, false, "[]"},
		"withdrawn":     {set("", access, handover), set("", access), None, false, "it is uncordoned"},
	} {
		got := Diff(tc.from, tc.to, Options{})
		if c := got.Pools[0]; c.Verdict != tc.verdict || got.Disrupts() != tc.disrupts || change.OverridesBudgets(c.Disruptions) || !strings.Contains(fmt.Sprint(c.Notes), tc.note) {
			t.Errorf("%s: got %+v", name, c)
		}
	}
}

func TestAHandoverThatWouldMoveNothingDrawsAWarning(t *testing.T) {
	for want, s := range map[string]*manifest.Set{
		"set spec.clusterAccess": set("", handover),
		"is not in these files":  withoutPools(set("", access, handover)),
		`is of class "other"`:    set("className: other", access, handover),
	} {
		if got := Validate(s).Warnings; !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
	if got := Validate(set("", access, handover)).Warnings; len(got) > 0 {
		t.Errorf("a sound handover draws %v", got)
	}
}
