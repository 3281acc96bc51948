package preview

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnEditOfReleasesIsTakenToRollUnlessTheFilesShowThatItDoesNot(t *testing.T) {
	const (
		required     = `required: [{family: AL2023, release: "20261201"}]`
		rolls, stays = "roll: image.release", "none"
	)
	for name, c := range map[string]struct{ pool, releases, want string }{
		"what runs is unknown":   {"", required, rolls},
		"pinned to an older one": {"image: {release: 1.33.4-20261101}", required, rolls},
		"pinned to that one":     {"image: {release: 1.33.5-20261201}", required, stays},
		"another family":         {"image: {family: Bottlerocket}", required, stays},
		"its pin is blocked":     {"image: {release: 1.33.4-20261101}", `blocked: ["20261101"]`, rolls},
		"another is blocked":     {"image: {release: 1.33.4-20261101}", `blocked: ["20261201"]`, stays},
		"an AMI is blocked":      {"", "blocked: [ami-0001]", stays},
		"its AMI may be blocked": {"image: {name: nightly}", "blocked: [ami-0001]", rolls},
	} {
		got := Diff(set(c.pool, "status: null"), set(c.pool, "status: null", "spec: {releases: {"+c.releases+"}}"), Options{})
		if diff := cmp.Diff(c.want, outcome(got.Pools[0])); diff != "" || len(got.Errors) > 0 {
			t.Errorf("%s: %v %s", name, got.Errors, diff)
		}
	}
}
