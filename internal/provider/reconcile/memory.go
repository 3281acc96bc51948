package reconcile

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// A Memory is what the provider recalls of one pool. It saves reads and repeated
// writes. Losing it is safe, since a new one assumes a write at start-up.
type Memory struct {
	Cache inventory.Cache
	// Pruned notes the state in which an inventory last found nothing to do.
	Pruned string
	// TagsSeen is when the template's tags were last read.
	TagsSeen time.Time
	// Founded is when this provider created the template, if the pool then had nothing else in EC2 or EKS.
	Founded time.Time

	lock     chan struct{}
	used     time.Time // guarded by the Locks
	started  time.Time
	written  time.Time
	marks    map[string]time.Time
	troubles map[string]*Trouble
	owners   map[types.UID]*ownerCheck
	rests    map[string]rest
}

func newMemory(started time.Time) *Memory {
	return &Memory{
		lock: make(chan struct{}, 1), started: started, written: started,
		marks: map[string]time.Time{}, troubles: map[string]*Trouble{}, owners: map[types.UID]*ownerCheck{}, rests: map[string]rest{},
	}
}

// Mark notes that something happened now.
func (m *Memory) Mark(what string) {
	maps.DeleteFunc(m.marks, func(_ string, at time.Time) bool { return time.Since(at) > time.Hour })
	m.marks[what] = time.Now()
}

// Within reports whether something was marked less than a time ago, of at most an hour.
func (m *Memory) Within(d time.Duration, what string) bool {
	at, marked := m.marks[what]
	return marked && time.Since(at) < d
}

// Since returns how long ago something was marked, or more than an hour if it was not.
func (m *Memory) Since(what string) time.Duration { return time.Since(m.marks[what]) }

// SinceWrite returns how long ago the pool's last write was.
func (m *Memory) SinceWrite() time.Duration { return time.Since(m.written) }

// Started returns when this provider began to work.
func (m *Memory) Started() time.Time { return m.started }

// Consistent reports whether reads that start now show all of the pool's writes.
func (m *Memory) Consistent(settle time.Duration) bool {
	return time.Since(m.written) >= settle
}
