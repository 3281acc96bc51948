package lease

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const valid = 20 * time.Second

// storedLease stands in for the API server.
type storedLease struct {
	resourcelock.Interface

	holder string
	delay  time.Duration
	err    error
	writes int
}

func (*storedLease) Identity() string { return "me" }

func (s *storedLease) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &resourcelock.LeaderElectionRecord{HolderIdentity: s.holder}, nil, nil
}

func (s *storedLease) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	s.writes++
	time.Sleep(s.delay)
	if s.err == nil {
		s.holder = record.HolderIdentity
	}
	return s.err
}

func (s *storedLease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return s.Update(ctx, record)
}

func TestTheFenceIsOpenOnlyWhileTheLeaseIsCertain(t *testing.T) {
	type step func(context.Context, *Lock, *storedLease)
	mine := resourcelock.LeaderElectionRecord{HolderIdentity: "me"}
	var (
		create  step = func(ctx context.Context, l *Lock, _ *storedLease) { _ = l.Create(ctx, mine) }
		renew   step = func(ctx context.Context, l *Lock, _ *storedLease) { _ = l.Update(ctx, mine) }
		release step = func(ctx context.Context, l *Lock, _ *storedLease) {
			_ = l.Update(ctx, resourcelock.LeaderElectionRecord{})
		}
		read      step = func(ctx context.Context, l *Lock, _ *storedLease) { _, _, _ = l.Get(ctx) }
		taken     step = func(_ context.Context, _ *Lock, s *storedLease) { s.holder = "other" }
		slow      step = func(_ context.Context, _ *Lock, s *storedLease) { s.delay = valid / 2 }
		failing   step = func(_ context.Context, _ *Lock, s *storedLease) { s.err = errors.New("unavailable") }
		half      step = func(context.Context, *Lock, *storedLease) { time.Sleep(valid / 2) }
		suspended step = func(_ context.Context, l *Lock, _ *storedLease) { l.Fence.sentByWall = l.Fence.sentByWall.Add(-valid) }
		setBack   step = func(_ context.Context, l *Lock, _ *storedLease) {
			l.Fence.sentByWall = l.Fence.sentByWall.Add(time.Hour)
		}
	)
	for name, tc := range map[string]struct {
		steps  []step
		want   error
		writes int
	}{
		"Standby":                  {[]step{taken, read, half, half}, ErrNotLeader, 0},
		"ElectedAfterStandby":      {[]step{taken, read, half, half, renew, half}, nil, 1},
		"RenewedInTime":            {[]step{create, half, renew, read, half, renew, half}, nil, 3},
		"Paused":                   {[]step{create, half, half}, ErrLapsed, 1},
		"NotRenewedAfterALapse":    {[]step{create, half, half, renew}, ErrLapsed, 1},
		"NotReleasedAfterALapse":   {[]step{create, half, half, release}, ErrLapsed, 1},
		"CountedFromTheRequest":    {[]step{slow, create, half}, ErrLapsed, 1},
		"AnsweredAfterTheDeadline": {[]step{create, half, slow, renew}, ErrLapsed, 2},
		"RenewalFailed":            {[]step{create, half, failing, renew, half}, ErrLapsed, 2},
		"Suspended":                {[]step{create, suspended, renew}, ErrLapsed, 1},
		"WallClockSetBack":         {[]step{create, setBack, half, half}, ErrLapsed, 1},
		"TakenByAnother":           {[]step{create, taken, read}, ErrLapsed, 1},
		"Released":                 {[]step{create, release}, ErrLapsed, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stored := &storedLease{}
				lock := &Lock{Interface: stored, Fence: NewFence(valid)}
				for _, do := range tc.steps {
					do(t.Context(), lock, stored)
				}
				if err := lock.Fence.Check(); !errors.Is(err, tc.want) || stored.writes != tc.writes {
					t.Errorf("got %v after %d writes, want %v after %d", err, stored.writes, tc.want, tc.writes)
				}
			})
		})
	}
}

func TestWaitEndsWithALapseOrTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := NewFence(valid)
		f.Renewed(time.Now())
		ctx, cancel := context.WithTimeout(t.Context(), valid/2)
		defer cancel()
		if err := f.Wait(ctx); err != nil {
			t.Errorf("before the lapse: %v", err)
		}
		if err := f.Wait(t.Context()); !errors.Is(err, ErrLapsed) {
			t.Errorf("after the lapse: %v", err)
		}
	})
}

type methods []string

func (m *methods) RoundTrip(r *http.Request) (*http.Response, error) {
	*m = append(*m, r.Method)
	return httptest.NewRecorder().Result(), nil
}

func TestOnlyReadsPassAClosedFence(t *testing.T) {
	all := methods{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	for age, want := range map[time.Duration]methods{0: all, valid: {http.MethodGet}} {
		var sent methods
		f := NewFence(valid)
		f.Renewed(time.Now().Add(-age))
		for _, method := range all {
			if response, err := f.Transport(&sent).RoundTrip(httptest.NewRequestWithContext(t.Context(), method, "/", http.NoBody)); err == nil {
				_ = response.Body.Close()
			}
		}
		if diff := cmp.Diff(want, sent); diff != "" {
			t.Errorf("%s after the renewal: -want +got:\n%s", age, diff)
		}
	}
}
