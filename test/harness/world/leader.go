package world

import (
	"time"

	"github.com/crossplane-contrib/nodepool/internal/provider/lease"
)

// These follow from the default of the provider's --lease.
const (
	leaseDuration = 30 * time.Second
	renewDeadline = leaseDuration * 2 / 3
)

// A Pause stops the leader in the middle of a reconcile, as SIGSTOP or a frozen
// machine does. Once its lease has run out, another replica takes over.
type Pause struct {
	// Writes counts the requests to write that the old leader has sent after it woke,
	// to AWS or to Kubernetes.
	Writes int

	plane    *Plane
	at       func(beforeAWSWrite bool) bool
	provider *provider
	since    time.Time
	woken    bool
	// backlog is the work that came due meanwhile.
	backlog []key
	// A reconcile that may be paused has a goroutine of its own, which runs only
	// while the world's waits for it to stop.
	stopped, resume chan struct{}
}

// PauseLeader stops the provider at the first moment for which a function is true. It is
// asked around every call, except between the fence's check and the sending of a write.
// It must be called between reconciles, and be followed by Wake.
func (p *Plane) PauseLeader(at func(beforeAWSWrite bool) bool) *Pause {
	p.pause = &Pause{plane: p, at: at, stopped: make(chan struct{}), resume: make(chan struct{})}
	return p.pause
}

// Begun reports whether the leader has been stopped.
func (p *Pause) Begun() bool { return p.provider != nil }

// Wake lets the old leader go on, no sooner than its lease has run out. It works from
// the cache that it had, until its leader election gives up. A Pause that has not
// begun is called off.
func (p *Pause) Wake() {
	if p.plane.pause == p {
		p.plane.pause = nil
	}
	if !p.Begun() || p.woken {
		return
	}
	old := p.provider
	old.world.Run(max(0, leaseDuration-time.Since(p.since)))
	p.woken = true
	p.resume <- struct{}{}
	<-p.stopped
	for _, k := range p.backlog {
		old.queue.add(k, 0)
	}
	old.server.later(renewDeadline, old.kill)
}

// work runs a reconcile until it ends or is paused.
func (p *provider) work(k key) {
	switch pause := p.plane.pause; {
	case p.pause != nil && !p.pause.woken:
		p.pause.backlog = append(p.pause.backlog, k)
	case p.pause != nil || pause == nil:
		p.reconcile(k)
	default:
		go func() {
			p.reconcile(k)
			pause.stopped <- struct{}{}
		}()
		<-pause.stopped
	}
}

func (p *provider) mayPause(beforeAWSWrite bool) {
	pause := p.plane.pause
	if pause == nil || p.pause != nil || p.ctx.Err() != nil || !pause.at(beforeAWSWrite) {
		return
	}
	p.renew()
	p.plane.pause, p.pause, pause.provider, pause.since = nil, pause, p, time.Now()
	p.plane.replace(p, leaseDuration)
	pause.stopped <- struct{}{}
	<-pause.resume
}

// renew stands for all renewals since the last, which are too many to play one by
// one. They leave the fence as a new one is after its first.
func (p *provider) renew() {
	p.fence = lease.NewFence(renewDeadline)
	p.fence.Renewed(time.Now())
}

// mayWrite is asked before each write is sent.
func (p *provider) mayWrite(toAWS bool) error {
	if p.mayPause(toAWS); p.pause == nil {
		p.renew()
	}
	return p.fence.Check()
}

func (p *provider) wrote() {
	if p.pause != nil {
		p.pause.Writes++
	}
}
