package scenarios

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A force stays in the manifest after it has done its work.

var suggestedForce = regexp.MustCompile(`rollout\.override: (\{[^}]*force: true\})`)

// force sets the override that a blocked drain suggests, and waits until the pool has settled.
func (p *shop) force() {
	p.s.t.Helper()
	p.await(api.ReasonDrainBlocked)
	found := suggestedForce.FindStringSubmatch(p.condition(api.TypeDegraded).Message)
	if found == nil {
		p.s.t.Fatalf("no force is suggested: %s", p)
	}
	p.losesPods = true
	p.apply("rollout: {override: " + found[1] + "}")
}

func (p *shop) wantNoKillsIn(d time.Duration) {
	p.s.t.Helper()
	before := len(p.cluster.Kills())
	p.s.Run(d)
	p.s.want("killed pods", before, len(p.cluster.Kills()))
}

func TestAForceDoesNotReachALaterRevertToItsChange(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.edit(file(1))
		p.await(api.ReasonSoaking)
		p.apply(fmt.Sprintf("rollout: {override: {change: %q, force: true}}", p.pending().ID))
		p.edit(file(2))
		p.await(api.ReasonSoaking)
		p.allow(0)
		p.revert()
		p.wantNoKillsIn(time.Hour)
		p.wantGroups(2)
		p.force()
	}, blueGreen, "rollout: {soak: 30m}")
}

func TestAForceDoesNotReachALaterShrinkToTheSameSize(t *testing.T) {
	playShop(t, func(_ *scene, p *shop) {
		p.allow(0)
		p.edit(twoAtMost)
		p.force()
		p.apply("size: {min: 3, initial: 3, max: 3}")
		p.cluster.Remove("shop")
		p.s.Run(time.Minute)
		p.open()
		p.revert()
		p.wantNoKillsIn(time.Hour)
		p.force()
	})
}
