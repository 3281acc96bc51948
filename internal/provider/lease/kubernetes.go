package lease

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A Lock is leader election's lock, which tells a Fence what becomes of the lease.
type Lock struct {
	resourcelock.Interface

	Fence *Fence
}

// Get reads the lease. Another holder closes the Fence at once.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.Fence.lose()
	}
	return record, raw, err
}

// Create takes a lease that does not exist.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or releases the lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// Nor is a lapsed lease released, since by now it may be another's.
	if err := l.Fence.Check(); errors.Is(err, ErrLapsed) {
		return err
	}
	if record.HolderIdentity != l.Identity() {
		l.Fence.lose()
		return send(ctx, record)
	}
	sentAt := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	l.Fence.Renewed(sentAt)
	return nil
}

// Transport returns a way to the API server that sends writes only while the Fence is open.
func (f *Fence) Transport(next http.RoundTripper) http.RoundTripper {
	return transport{fence: f, next: next}
}

type transport struct {
	fence *Fence
	next  http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return t.next.RoundTrip(r)
	}
	if err := t.fence.Check(); err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // A RoundTripper must, and the fence's error says more.
		}
		return nil, err
	}
	return t.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
