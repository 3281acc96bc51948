package reconcile

import (
	"maps"
	"time"

	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A rest is a reconcile that found nothing to do, and nothing to wait for but the next poll.
type rest struct {
	// version is the resource's, and poll its interval.
	version string
	poll    time.Duration
	due     time.Time
	// readInFull is when a reconcile last used no listing.
	readInFull time.Time
}

// listingAge returns how old a listing may be that stands in for this reconcile's reads. That
// is zero unless it is the routine poll of a resource at rest: an event may be news of AWS.
func (s *Scope) listingAge() time.Duration {
	r := s.rested
	if r.due.IsZero() || !s.Consistent || r.version != s.resource.GetResourceVersion() || time.Now().Before(r.due) {
		return 0
	}
	return min(r.poll, s.Poll) * 3 / 4 // With half, two sets of pools would go on taking turns.
}

// ownReadPolls is how many polls may pass on listings that do not tell everything.
const ownReadPolls = 60

// ReadInFullNowAndThen keeps listings from standing in at every so many polls.
func (s *Scope) ReadInFullNowAndThen() {
	if time.Since(s.rested.readInFull) >= ownReadPolls*s.Poll {
		s.sharing.MaxAge = 0
	}
}

// next returns the time until the resource is reconciled again.
func (s *Scope) next(result cr.Result) time.Duration {
	poll := result.RequeueAfter
	if poll == 0 {
		poll = s.Poll
		switch deleted := s.read.GetDeletionTimestamp(); {
		case s.acted || s.failed:
		case s.waitsForFinalizer() && time.Since(deleted.Time) > s.Settle:
			s.Busy()
		default:
			s.Again(Jitter(Soon, s.key())) // It was stopped short, by a stale read or by another's finalizer.
		}
	}
	if !s.Memory.Consistent(s.Settle) && !s.failed && !s.finished {
		s.Again(s.Settle - s.Memory.SinceWrite())
	}
	poll *= time.Duration(s.polls)
	wait := Jitter(poll, s.resource.GetName())
	if asOf := s.sharing.AsOf; !asOf.IsZero() {
		// Counted from the listing, a change is noticed as soon as by a read of our own. It also
		// brings a cluster's pools together, between 1.1 and 1.2 polls later, for the next listing.
		wait = poll*3/5 + wait/2 - time.Since(asOf)
	}
	if (s.idle || s.finished) && wait <= s.again && s.read.GetDeletionTimestamp() == nil {
		s.rest(poll, wait)
	}
	return max(min(s.again, wait), time.Millisecond)
}

func (s *Scope) rest(poll, wait time.Duration) {
	now := time.Now()
	maps.DeleteFunc(s.Memory.rests, func(_ string, r rest) bool { return now.Sub(r.due) > forgetAfter })
	r := rest{version: s.stored.GetResourceVersion(), poll: poll, due: now.Add(wait), readInFull: s.rested.readInFull}
	if s.sharing.AsOf.IsZero() {
		r.readInFull = now
	}
	s.Memory.rests[s.key()] = r
}
