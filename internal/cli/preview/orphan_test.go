package preview

import (
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
)

func TestAnEditThatTakesOrphanAway(t *testing.T) {
	const orphan, byDefault = "deletionPolicy: Orphan", "spec: {defaults: {deletionPolicy: Orphan}}"
	noPool, noClass := set(""), set("")
	noPool.Pools, noClass.Classes = nil, nil
	for name, tc := range map[string]struct {
		from, to *manifest.Set
		want     bool
	}{
		"removed":                  {set(orphan), set(""), true},
		"default removed":          {set("", byDefault), set(""), true},
		"default overridden":       {set("", byDefault), set("deletionPolicy: Delete", byDefault), true},
		"in an invalid edit":       {set(orphan), set("zones: [mars]"), true},
		"of an invalid pool":       {set(orphan + ", zones: [mars]"), set(""), true},
		"default goes with a pool": {set("", byDefault), noPool, true},
		"added":                    {set(""), set(orphan), false},
		"moved to the class":       {set(orphan), set("", byDefault), false},
		"moved to the pool":        {set("", byDefault), set(orphan), false},
		"pool deleted":             {set(orphan), noPool, false},
		"class not in the files":   {set("", byDefault), noClass, false},
	} {
		t.Run(name, func(t *testing.T) {
			got := Diff(tc.from, tc.to, Options{}).Pools[0]
			promisesToStay := got.Verdict == Delete && len(got.Notes) > 0
			if got.RemovesOrphan != tc.want || promisesToStay != (name == "pool deleted") {
				t.Errorf("got %+v", got)
			}
		})
	}
}
