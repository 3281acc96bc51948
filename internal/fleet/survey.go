package fleet

import (
	"cmp"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

const (
	// composeLimit is how long a pool that Crossplane does not compose holds its class.
	composeLimit = time.Hour
	// dropOutLimit is the least that a stage waits for a pool that has dropped out, which may be back in a moment.
	dropOutLimit = 10 * time.Minute
)

// A Summary is what a class's status says of its pools.
type Summary struct {
	Pools   api.PoolCounts
	Rollout api.FleetStatus
	// Progress is the reason of the class's Progressing condition.
	Progress xpv2.ConditionReason
	// Next is when this changes by itself, if it does.
	Next time.Time
}

type survey struct {
	Summary

	class *api.NodePoolClass
	pools []Pool
	now   time.Time
	// stale is true while the provider has yet to read a pool's spec. No further stage is passed then.
	stale bool
}

// Summarize sums a class's pools up. changed is when its basis last did, or any time since.
func Summarize(class *api.NodePoolClass, pools []Pool, changed, now time.Time) Summary {
	s := &survey{class: class, pools: pools, now: now}
	s.Rollout.Basis = Basis(class)
	s.count()

	limit, open := changed.Add(composeLimit), s.some(func(p *Pool) bool { return p.Open })
	if s.stale = s.some(func(p *Pool) bool { return !p.current }) && now.Before(limit); s.stale {
		s.Next = limit
	}
	switch {
	case s.stale && (!open || s.some(s.castsDoubt)):
		s.Progress, s.Rollout.WaitingFor = api.ReasonPreparing, toBeComposed
	case open:
		s.walkStages()
	}
	if s.Progress == "" {
		s.Progress = api.ReasonSettled
		if s.Pools.Waiting+s.Pools.Changing > 0 {
			s.Progress = api.ReasonPoolsChanging
		}
	}
	return s.Summary
}

const toBeComposed = "pools to be composed from the class as it is now"

func (s *survey) some(match func(*Pool) bool) bool {
	for i := range s.pools {
		if match(&s.pools[i]) {
			return true
		}
	}
	return false
}

// castsDoubt reports whether a pool's unread spec could undo a stage that has been passed. Every
// pool gets a new spec when it has taken a change, which must not shut the stages each time.
func (s *survey) castsDoubt(p *Pool) bool {
	stored := &s.class.Status
	underWay := stored.Rollout.Basis == s.Rollout.Basis && stored.GetCondition(api.TypeProgressing).Reason != api.ReasonPreparing
	return !p.current && (!p.composed || !underWay || Place(s.class.Spec.Rollout.Stages, p.Stage) < int(stored.Rollout.Passed))
}

func (s *survey) count() {
	c := &s.Pools
	for i := range s.pools {
		p := &s.pools[i]
		switch c.Total++; {
		case p.Invalid != "":
			c.Invalid++
		case p.Trouble != "" || p.holdsClass:
			c.Failed++
		case slices.Contains(api.WaitingReasons(), p.Progress):
			c.Waiting++
		case p.Progress == api.ReasonSettled:
			c.Settled++
		default:
			c.Changing++
		}
		if p.Behind != "" {
			c.Behind++
			name(&s.Rollout.Behind, p, p.Behind)
		}
		switch {
		case p.holdsClass:
			name(&s.Rollout.Broken, p, string(cmp.Or(p.Trouble, api.ReasonRolloutFailed)))
		case p.InvalidByClass && p.current:
			name(&s.Rollout.Broken, p, string(p.Invalid))
		}
	}
}

func name(list *[]api.NamedPool, p *Pool, reason string) {
	if len(*list) < api.MaxNamedPools {
		*list = append(*list, api.NamedPool{Pool: p.String(), Reason: reason})
	}
}

// names lists the pools of which something is true, or is empty.
func (s *survey) names(match func(*Pool) bool) string {
	var names []string
	for i := range s.pools {
		if p := &s.pools[i]; match(p) {
			names = append(names, p.String())
		}
	}
	return prose.Some(names)
}

// walkStages finds the first stage that has not been passed. Each lasts for its soak,
// from the end of the last or from when its pools took the change, whichever is later.
// So one whose pools prove nothing still gives the others' trouble time to show.
func (s *survey) walkStages() {
	stages, start := s.class.Spec.Rollout.Stages, s.asked()
	for i := range len(stages) + 1 {
		var stage api.Stage
		if i < len(stages) {
			stage = stages[i]
		}
		in := func(p *Pool) bool { return Place(stages, p.Stage) == i }
		ends := s.endOf(in, start, soak(stage.Soak))
		later := slices.ContainsFunc(s.pools, func(p Pool) bool { return p.Open && Place(stages, p.Stage) > i })
		s.Rollout.Stage, s.Rollout.WaitingFor = stage.Name, s.obstacle(in, later)
		switch {
		case s.Rollout.WaitingFor != "":
			s.Progress = api.ReasonRolling
		case later && s.now.Before(ends):
			s.Progress, s.Next = api.ReasonSoaking, ends
			s.Rollout.WaitingFor, s.Rollout.Until = "its soak to end at "+ends.UTC().Format(time.RFC3339), new(metav1.NewTime(ends))
		case s.stale && s.Rollout.Passed >= s.class.Status.Rollout.Passed:
			s.Progress, s.Rollout.WaitingFor = api.ReasonRolling, toBeComposed
		case later:
			s.Rollout.Passed, start = s.Rollout.Passed+1, ends
			continue
		default:
			s.Rollout.Stage = "" // Only pools that cannot take part are left.
			return
		}
		if s.class.Spec.Rollout.Paused {
			s.Progress, s.Rollout.WaitingFor = api.ReasonPaused, "rollout.paused to be removed"
		}
		return
	}
}

// asked returns when the newest of the changes that are open first reached a pool.
func (s *survey) asked() (newest time.Time) {
	first := map[string]time.Time{}
	for _, p := range s.pools {
		if at, seen := first[p.ClassChange]; !p.Asked.IsZero() && (!seen || p.Asked.Time.Before(at)) {
			first[p.ClassChange] = p.Asked.Time
		}
	}
	for _, p := range s.pools {
		if p.Open {
			newest = latest(newest, first[p.ClassChange])
		}
	}
	return newest
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// endOf returns the end of a stage's soak, and names the pools that it skips.
func (s *survey) endOf(in func(*Pool) bool, start time.Time, soak time.Duration) time.Time {
	ends := start.Add(soak)
	for i := range s.pools {
		p := &s.pools[i]
		if !in(p) {
			continue
		}
		if why := s.skipped(p); why != "" {
			name(&s.Rollout.Skipped, p, why)
		}
		switch {
		case p.Open || p.Invalid != "":
			ends = latest(ends, p.Since.Add(max(soak, dropOutLimit)))
		case !p.Asked.IsZero(): // A pool that was made with the change must not start the soak again.
			ends = latest(ends, p.Since.Add(soak))
		}
	}
	return ends
}

// skipped says why a pool proves nothing, if it does not.
func (s *survey) skipped(p *Pool) string {
	switch {
	case !p.composed:
		return reasonNotComposed
	case p.Verdict == mr.VerdictPending || p.Verdict == mr.VerdictUnhealthy:
		return ""
	case p.Verdict != mr.VerdictHealthy:
		return string(p.Verdict)
	case (p.Pinned || p.Keeps) && slices.ContainsFunc(s.pools, func(other Pool) bool {
		to := other.wants.release
		if to == "" && (other.Keeps || other.Pinned) {
			return false // Its change is of something else.
		}
		to = cmp.Or(to, other.offered(s.class))
		return other.Open && other.wants.name == p.runs.name && to != other.runs.release && to != p.runs.release
	}):
		return reasonPinned
	default:
		return ""
	}
}

// obstacle says what keeps a stage from soaking, if anything does. The health of its
// pools matters only while a later stage has something to take.
func (s *survey) obstacle(in func(*Pool) bool, later bool) string {
	for _, kind := range []struct {
		holds func(*Pool) bool
		what  string
	}{
		{func(p *Pool) bool { return p.InvalidByClass && p.composed }, "to be valid again"},
		{func(p *Pool) bool {
			return p.Verdict == mr.VerdictUnhealthy && (p.Open || (later && !p.Asked.IsZero()))
		}, "to be healthy"},
		{func(p *Pool) bool { return p.Verdict == mr.VerdictPending && p.composed }, "to take the change"},
		{func(p *Pool) bool { return later && p.Unseen && !p.Asked.IsZero() }, "to be seen in the cluster"},
	} {
		if names := s.names(func(p *Pool) bool { return in(p) && kind.holds(p) }); names != "" {
			return names + " " + kind.what
		}
	}
	return ""
}
