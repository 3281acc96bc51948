package rollout

import (
	"fmt"
	"strconv"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// An override is good for one try, also across crashes and rebuilds. So before
// the try the group is tagged with the change, the attempt, and the last roll
// before it. Once another roll has ended, the override is spent.

// atCreation stands for the last roll where the try is the group's creation.
const atCreation = "creation"

// using returns an action that uses up an override, if there is one.
func using(verb Verb, o *api.Override, lastRoll string) Action {
	if o == nil {
		return Action{Verb: verb}
	}
	return Action{Verb: verb, Attempt: fmt.Sprintf("%s/%d/%s", o.Change, o.Attempt, lastRoll), Force: o.Force}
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
	parts := strings.Split(g.Attempt, "/")
	if len(parts) != 3 || parts[0] != d.target.Gate.Change {
		return 0, ""
	}
	n, _ := strconv.ParseInt(parts[1], 10, 32)
	return int32(n), parts[2]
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

// forced reports whether the override waives the drain of a replacement.
func (d *decision) forced() bool {
	return d.target != nil && d.target.Gate.Override != nil && d.target.Gate.Override.Force
}
