package rollout

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// An override is good for one try, also across crashes and rebuilds. So before
// the try the group is tagged with the change, the attempt, and the last roll
// before it. Once another roll has ended, the override is spent.

// These stand for the last roll: where the try is the group's creation, and once
// what an override forced is over.
const (
	atCreation = "creation"
	atRest     = "rest"
)

// using returns an action that uses up an override, if there is one.
func using(verb Verb, o *api.Override, lastRoll string) Action {
	if o == nil {
		return Action{Verb: verb}
	}
	return Action{Verb: verb, Attempt: overrideID(o) + "/" + lastRoll, Force: o.Force}
}

// attemptAt returns the attempt at a change that the group is tagged with, or 0.
func (p Peer) attemptAt(change string) (attempt int32, after string) {
	parts := strings.Split(p.Attempt, "/")
	if len(parts) != 3 || parts[0] != change {
		return 0, ""
	}
	n, _ := strconv.ParseInt(parts[1], 10, 32)
	return int32(n), parts[2]
}

// lastAttempt returns the attempt at the target that the group is tagged with, or 0.
// Until there is a group, its predecessor's tag counts.
func (d *decision) lastAttempt() (attempt int32, after string) {
	g := d.Predecessor()
	if d.Group != nil {
		g = &d.Group.Peer
	}
	if g == nil {
		return 0, ""
	}
	return g.attemptAt(d.target.Gate.Change)
}

// override returns the pool's override if it has not been spent.
func (d *decision) override(lastRoll string) *api.Override {
	o := d.target.Gate.Override
	if attempt, after := d.lastAttempt(); o == nil || o.Attempt < attempt || (o.Attempt == attempt && after != lastRoll) {
		return nil
	}
	return o
}

// nextOverride returns the override that would start the target now, as YAML.
func (d *decision) nextOverride() string {
	return fmt.Sprintf("rollout.override: {change: %q, attempt: %d}", d.target.Gate.Change, d.highestAttempt()+1)
}

// highestAttempt returns the highest attempt at the target that has been made or asked for, or 0.
func (d *decision) highestAttempt() int32 {
	attempt, _ := d.lastAttempt()
	if o := d.target.Gate.Override; o != nil {
		return max(attempt, o.Attempt)
	}
	return attempt
}

func overrideID(o *api.Override) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%s/%d", o.Change, o.Attempt)
}

// ForcedBy reports whether an override waives the drains that the group makes.
func (p Peer) ForcedBy(o *api.Override) bool {
	if o == nil || !o.Force {
		return false
	}
	attempt, after := p.attemptAt(o.Change)
	return o.Attempt > attempt || (o.Attempt == attempt && after != atRest)
}

// forced reports whether the override waives the drain of a replacement.
func (d *decision) forced() bool { return d.target != nil && d.Group.ForcedBy(d.target.Gate.Override) }

// forcing returns the override that would waive a change's drain, as YAML.
func (d *decision) forcing(change string) string {
	attempt, _ := d.Group.attemptAt(change)
	return fmt.Sprintf("rollout.override: {change: %q, attempt: %d, force: true}", change, attempt+1)
}

// spendForce records that a force has nothing left to waive. It stays in the spec, and
// would kill pods if the pool came back to the same change, or to the same size.
func (d *decision) spendForce() {
	atEase := d.next.Phase == mr.PhaseSettled && d.next.WaitingFor.Reason == "" && len(d.Others) == 0
	if d.Cluster == nil || d.target == nil || d.Group == nil || d.action.Verb != "" || !d.Consistent || !atEase {
		return
	}
	if o := cmp.Or(d.target.Gate.Override, d.target.Gate.ForceEdit); d.Group.ForcedBy(o) {
		d.action = Action{Verb: Note, Record: Record{Group: d.Name, Key: naming.TagAttempt, Value: overrideID(o) + "/" + atRest}}
	}
}
