// Package lease keeps a leader whose lease may have lapsed from writing. Leader
// election alone does not: a process that was paused works on, from what it read
// before, until it has failed to renew for a whole deadline.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"
)

// The reasons for which a Fence stops a write.
var (
	ErrNotLeader = errors.New("this replica is not the leader")
	ErrLapsed    = errors.New("this replica's lease may have lapsed, so another may be the leader")
)

// A Fence says whether this process is certainly still the leader. It is safe for
// concurrent use.
type Fence struct {
	valid time.Duration

	mu sync.Mutex
	// sent and sentByWall are one moment by two clocks. The monotonic one stands still
	// while the machine is suspended, and the wall clock can be set back.
	sent, sentByWall time.Time
	lapsed           bool
}

// NewFence returns a Fence that is open for a time after each renewal was sent. That
// must be less than the other replicas wait before they take the lease.
func NewFence(valid time.Duration) *Fence {
	return &Fence{valid: valid}
}

// Renewed records that the lease was taken or renewed, by a request sent at a time. It
// does not undo a lapse: what the process read before one may be out of date.
func (f *Fence) Renewed(sentAt time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !errors.Is(f.check(), ErrLapsed) && sentAt.After(f.sent) {
		f.sent, f.sentByWall = sentAt, sentAt.Round(0)
	}
}

// Check returns nil if a write may be sent now. Once it has returned ErrLapsed it always will.
func (f *Fence) Check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.check()
}

func (f *Fence) check() error {
	if f.sent.IsZero() {
		return ErrNotLeader
	}
	f.lapsed = f.lapsed || max(time.Since(f.sent), time.Since(f.sentByWall)) >= f.valid
	if f.lapsed {
		return ErrLapsed
	}
	return nil
}

// lose ends the leadership, if it has begun.
func (f *Fence) lose() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lapsed = !f.sent.IsZero()
}

// Wait returns ErrLapsed soon after a lapse, or nil once the context has ended.
func (f *Fence) Wait(ctx context.Context) error {
	// A timer for the deadline would sleep through a suspension.
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for !errors.Is(f.Check(), ErrLapsed) {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
	}
	return ErrLapsed
}
