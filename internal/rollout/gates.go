package rollout

import (
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/rollout/window"
)

// A gate can keep a roll or a replacement from starting.
type gate struct {
	// check returns what the change waits for, or the zero Wait.
	check func(*decision) mr.Wait
	// overridable is the reason with which it waits, if rollout.override passes it.
	overridable xpv2.ConditionReason
	// brake is true if it also keeps the outgoing group of a replacement from being deleted.
	brake bool
}

// gates are asked in this order, and the first that is shut is what the pool reports.
var gates = []gate{
	{check: held, brake: true},
	{check: classPaused, brake: true},
	{check: paused, overridable: api.ReasonPaused, brake: true},
	{check: releaseAllowed},
	{check: stagePassed, overridable: api.ReasonWaitingForStage},
	{check: inWindow, overridable: api.ReasonWaitingForWindow},
	{check: managed},
	{check: classFailed, overridable: api.ReasonHeldByClass},
	{check: freeSlot},
}

// Overridable reports whether rollout.override ends a wait.
func Overridable(reason xpv2.ConditionReason) bool {
	return reason != "" && slices.ContainsFunc(gates, func(g gate) bool { return g.overridable == reason })
}

// shutGate returns the wait of the first gate that is shut, if one is.
func (d *decision) shutGate(overridden, brakesOnly bool) (mr.Wait, bool) {
	for _, g := range gates {
		if (overridden && g.overridable != "") || (brakesOnly && !g.brake) {
			continue
		}
		if w := g.check(d); w.Reason != "" {
			return w, true
		}
	}
	return mr.Wait{}, false
}

func held(d *decision) mr.Wait {
	if gate := d.target.Gate; gate.Held || d.ClassMissing {
		return waitf(api.ReasonPreparing, "change %s waits until the pool is valid, and its class has been read", gate.Change)
	}
	return mr.Wait{}
}

func classPaused(d *decision) mr.Wait {
	if d.ClassPaused {
		return waitf(api.ReasonPaused, "change %s waits while the class's rollout.paused is set", d.target.Gate.Change)
	}
	return mr.Wait{}
}

func releaseAllowed(d *decision) mr.Wait {
	if release := d.target.Gate.BlockedRelease; release != "" {
		return waitf(api.ReasonReleaseBlocked, "new nodes would run %s, which the class blocks or holds back, and it knows no other release: pin one, or wait for the next", release)
	}
	return mr.Wait{}
}

func stagePassed(d *decision) mr.Wait {
	if gate := d.target.Gate; gate.FromClass && d.AwaitedStage != "" {
		return waitf(api.ReasonWaitingForStage, "change %s comes from the class, and waits until it has passed stage %s", gate.Change, d.AwaitedStage)
	}
	return mr.Wait{}
}

func paused(d *decision) mr.Wait {
	if gate := d.target.Gate; gate.Paused {
		return waitf(api.ReasonPaused, "change %s waits while rollout.paused is set", gate.Change)
	}
	return mr.Wait{}
}

func inWindow(d *decision) mr.Wait {
	gate := d.target.Gate
	opens, err := window.NextOpening(gate.MaintenanceWindows, d.now)
	switch {
	case err != nil:
		return waitf(api.ReasonWaitingForWindow, "change %s waits for a maintenance window, but %v", gate.Change, err)
	case opens.IsZero():
		return mr.Wait{}
	}
	w := waitf(api.ReasonWaitingForWindow, "change %s waits for the maintenance window at %s", gate.Change, opens.Format(time.RFC3339))
	w.Until = &metav1.Time{Time: opens}
	return w
}

// managed also gives a new control plane time to learn which of the class's pools
// are changing, and which have failed.
func managed(d *decision) mr.Wait {
	if !d.Managed {
		return waitf(api.ReasonPreparing, "waiting to take the pool over")
	}
	return mr.Wait{}
}

// classFailed lets a pool that has failed itself go on, or two would hold each other.
func classFailed(d *decision) mr.Wait {
	if gate := d.target.Gate; gate.FromClass && len(d.Class.Failed) > 0 && !d.classChangeStands() {
		return waitf(api.ReasonHeldByClass, "change %s comes from the class, and such a change has failed on %s", gate.Change, strings.Join(d.Class.Failed, ", "))
	}
	return mr.Wait{}
}

func freeSlot(d *decision) mr.Wait {
	if gate := d.target.Gate; len(d.Class.Changing) >= int(gate.MaxConcurrent) {
		return waitf(api.ReasonWaitingForSlot, "change %s waits for its turn: the class rolls %d at a time", gate.Change, gate.MaxConcurrent)
	}
	return mr.Wait{}
}

// admit reports whether a change may start now, and otherwise says what it waits for.
func (d *decision) admit(override *api.Override) bool {
	w, shut := d.shutGate(override != nil, false)
	if !shut && d.Missing != "" {
		w, shut = d.waitForMissing(api.ReasonPreparing), true
	}
	if !shut {
		w = mr.Wait{Reason: api.ReasonPreparing}
	}
	d.wait(w)
	return !shut
}

func (d *decision) waitForMissing(reason xpv2.ConditionReason) mr.Wait {
	return waitf(reason, "waiting for the %s of revision %s", d.Missing, d.target.Revision)
}
