package class

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A write of a class's status has Crossplane compose all of its pools. One for each pool's
// step would be the square of their number, so a large class tells its progress in steps.
const (
	// perPool is added to the time between two writes, for each pool.
	perPool = 200 * time.Millisecond
	// perFleetPool takes its place for mere progress, which every class may have at once. On a
	// small API server, telling it then takes about a tenth of the time.
	perFleetPool = 600 * time.Millisecond
	// steps is how many writes tell of one pass through all pools.
	steps = 10
	// progressPerPool is how long less than a step may go untold, for each pool.
	progressPerPool = 5 * time.Second
)

// writeAt returns when a status that differs from the stored one is to be written. fleet is the
// number of pools in all classes, which share the API server.
func (m *poolsMemory) writeAt(stored, next *api.NodePoolClassStatus, fleet int32, settle time.Duration) time.Time {
	if next.Rollout.Basis == stored.Rollout.Basis && next.Rollout.Passed < stored.Rollout.Passed {
		return time.Time{} // A stage that is no longer passed is shut at once.
	}
	pools := next.Pools.Total
	if stored.Pools == nil || !equality.Semantic.DeepEqual(withoutProgress(stored), withoutProgress(next)) {
		return m.written.Add(settle + time.Duration(pools)*perPool)
	}
	earliest := m.written.Add(settle + time.Duration(fleet)*perFleetPool)
	if !lessThanAStep(stored.Pools, next.Pools) {
		return earliest
	}
	at := m.written.Add(time.Duration(pools) * progressPerPool)
	if stopped := m.still.Add(settle); !m.still.IsZero() && stopped.Before(at) {
		at = stopped
	}
	if at.Before(earliest) {
		return earliest
	}
	return at
}

func lessThanAStep(was, is *api.PoolCounts) bool {
	step := is.Total / steps
	within := func(a, b int32) bool { return max(a-b, b-a) < step }
	return step > 1 && within(was.Total, is.Total) && within(was.Settled, is.Settled)
}

// withoutProgress returns a status less what changes whenever one pool gets on.
func withoutProgress(status *api.NodePoolClassStatus) *api.NodePoolClassStatus {
	s := status.DeepCopy()
	s.Pools = &api.PoolCounts{Failed: s.Pools.Failed, Invalid: s.Pools.Invalid}
	s.Rollout.WaitingFor, s.Rollout.Behind = "", nil
	progressing := s.GetCondition(api.TypeProgressing)
	if progressing.Message = ""; progressing.Reason == api.ReasonPreparing {
		progressing.Reason = api.ReasonPoolsChanging // Each new pool is unread for a moment.
	}
	s.SetConditions(progressing)
	for i := range s.Conditions {
		s.Conditions[i].LastTransitionTime.Reset()
	}
	return s
}
