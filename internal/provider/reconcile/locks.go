package reconcile

import (
	"sync"
	"time"

	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const (
	// reconcilesPerAccount bounds the workers that one account and region can hold,
	// so that one which does not answer delays no other. With far fewer than Crossplane's
	// 100, a busy API server spends its time composing pools that still wait for us.
	reconcilesPerAccount = 40
	// lockWait is long enough for a sibling's reconcile, and no longer.
	lockWait = time.Second
	// forgetAfter outlasts every poll, and by far any lag in AWS.
	forgetAfter = 6 * time.Hour
)

// Locks hand out each pool to one reconciler at a time. One leader runs, so
// locks in memory are enough. The zero value is ready.
type Locks struct {
	mu         sync.Mutex
	started    time.Time
	swept      time.Time
	pools      map[string]*Memory
	reconciles map[account]int
	classes    map[string]chan struct{}
}

// An account is what reconciles are counted by. Classes have a count of their own,
// so that busy pools cannot keep their class from being read.
type account struct {
	id, region string
	forClasses bool
}

// Pool locks a pool and returns its memory, or nil if the pool or its account is
// busy. The caller must then come back, or call unlock.
func (l *Locks) Pool(identity naming.Identity) (memory *Memory, unlock func()) {
	m := l.memory(identity.Owner())
	timeout := time.NewTimer(lockWait)
	defer timeout.Stop()
	select {
	case m.lock <- struct{}{}:
	case <-timeout.C:
		return nil, nil
	}

	leave := l.enter(account{id: identity.Account, region: identity.Region})
	if leave == nil {
		<-m.lock
		return nil, nil
	}
	return m, func() {
		leave()
		<-m.lock
	}
}

// EnterClass counts a class's reconcile to its account, and returns nil if the
// account is busy. The caller must then come back, or call leave.
func (l *Locks) EnterClass(identity naming.Identity) (leave func()) {
	return l.enter(account{id: identity.Account, region: identity.Region, forClasses: true})
}

func (l *Locks) enter(a account) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reconciles[a] == reconcilesPerAccount {
		return nil
	}
	if l.reconciles == nil {
		l.reconciles = map[account]int{}
	}
	l.reconciles[a]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.reconciles[a]--
	}
}

func (l *Locks) memory(owner string) *Memory {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if l.pools == nil {
		// The leader before us may have written anything, until just now.
		l.started, l.swept = now, now
		l.pools = map[string]*Memory{}
	}
	if now.Sub(l.swept) > forgetAfter {
		l.swept = now
		for key, m := range l.pools {
			if now.Sub(m.used) > forgetAfter {
				delete(l.pools, key)
			}
		}
	}
	m := l.pools[owner]
	if m == nil {
		m = newMemory(l.started)
		l.pools[owner] = m
	}
	m.used = now
	return m
}

// Class locks a class while one of its pools takes a slot.
func (l *Locks) Class(name string) (unlock func()) {
	l.mu.Lock()
	if l.classes == nil {
		l.classes = map[string]chan struct{}{}
	}
	lock := l.classes[name]
	if lock == nil {
		lock = make(chan struct{}, 1)
		l.classes[name] = lock
	}
	l.mu.Unlock()

	lock <- struct{}{}
	return func() { <-lock }
}
