package nodegroup

import (
	"time"

	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// statusLag is how long a workload's status may take to show an eviction.
func (p *planner) statusLag() time.Duration { return p.BusyPoll / 2 }

// followEvictions looks again soon after an eviction, and ever later until the next, so that a
// drain moves as fast as its pods. A large cluster spends at most a fifth of its time listing Nodes for that.
func (p *planner) followEvictions() {
	since := p.Memory.Since(eviction)
	wait := max(2*reconcile.Soon, since/4)
	if left := p.statusLag() - since; left > 0 {
		wait = min(wait, left)
	}
	if wait < p.BusyPoll {
		p.Again(max(wait, 4*p.listedFor))
	}
}

// steady keeps a drain's last description for a moment. Each new one has Crossplane compose
// the pool, and at the pace of evictions that would open its circuit breaker.
func (p *planner) steady(next rollout.State) rollout.State {
	const described = "described a drain"
	was, is := p.state.Drain, &next.Drain
	moving := was.WaitingFor != "" && is.WaitingFor != "" && !was.Unreachable && !is.Unreachable && !is.Overdue && p.Memory.Within(p.BusyPoll, eviction)
	if moving && p.Memory.Within(p.BusyPoll/2, described) {
		is.WaitingFor, is.Blocked = was.WaitingFor, was.Blocked
	} else if is.WaitingFor != was.WaitingFor {
		p.Memory.Mark(described)
	}
	return next
}
