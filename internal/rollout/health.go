package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

const (
	defaultDeadline = time.Hour
	// maxResourceIDs keeps a failure readable.
	maxResourceIDs = 5
)

func (d *decision) deadline() time.Duration {
	return cmp.Or(d.Spec.Drain.Deadline.Duration, defaultDeadline)
}

// A verdict is what the health gate makes of a group's Nodes.
type verdict struct {
	// passed is true once all have been healthy for a while. A Node has no DaemonSet's
	// pod for a moment after it joins, and looks healthy then.
	passed bool
	// failure is set once the deadline has passed with no more of them healthy than before. So
	// a group that keeps growing does not fail, and Nodes that come and go do.
	failure    *api.Failure
	waitingFor string
}

// judge looks at the group's own Nodes. A cluster that cannot be reached is neither
// healthy nor a failure of the change.
func (d *decision) judge() verdict {
	status, v := metav1.ConditionTrue, verdict{waitingFor: "checking that the Nodes of " + d.Name + " stay healthy"}
	var unhealthy []string
	var healthy int
	if !d.sees() {
		status, v.waitingFor = metav1.ConditionUnknown, d.Cluster.Unreachable
	} else {
		own := d.own()
		var why string
		unhealthy, why = d.Cluster.Unhealthy(own)
		launched := len(drain.Instances(own))
		healthy = max(launched-len(unhealthy), 0)
		if nodes := max(int(d.Group.Size), launched); len(unhealthy) > 0 || launched < nodes {
			status = metav1.ConditionFalse
			v.waitingFor = fmt.Sprintf("%d of %d Nodes of %s are healthy: %s", healthy, nodes, d.Name, cmp.Or(why, "an instance has not been launched"))
		}
	}

	health := d.noteHealth(status, int32(healthy))
	steady, began := d.now.Sub(health.Since.Time) >= d.Settle, health.Since
	if status == metav1.ConditionFalse {
		began = health.Progressed
	}
	switch {
	case status == metav1.ConditionTrue && (steady || d.Group.Size == 0):
		v.passed, d.next.Health = true, mr.Health{Status: status, Since: health.Since}
	case status == metav1.ConditionFalse && steady && d.now.Sub(began.Time) > d.deadline():
		v.failure = &api.Failure{Code: CodeUnhealthy, Message: v.waitingFor, ResourceIDs: unhealthy[:min(len(unhealthy), maxResourceIDs)]}
		if len(unhealthy) == 0 {
			v.failure.Code = codeNoLaunch // A lack of capacity says nothing against the change.
		}
	}
	if !v.passed {
		d.next.Due = metav1.NewTime(began.Add(d.deadline() + d.Settle))
	}
	return v
}

// noteHealth records what has been found of the Nodes.
func (d *decision) noteHealth(status metav1.ConditionStatus, healthy int32) mr.Health {
	health := d.was.Health
	if d.was.Change != d.target.Gate.Change {
		health = mr.Health{}
	}
	if health.Status != status {
		health.Status, health.Since = status, d.stamp()
	}
	if status != metav1.ConditionUnknown && (health.Progressed.IsZero() || healthy > health.Most) {
		health.Most, health.Progressed = healthy, d.stamp()
	}
	d.next.Health = health
	return health
}

// unverified reports whether the group has been rolled, and its Nodes have not been
// found healthy since. In a replacement, that gate is the replacement's own.
func (d *decision) unverified() bool {
	if d.Cluster == nil || d.target == nil || d.older() != nil {
		return false
	}
	good := d.knownGood()
	return d.rollEnded() || d.failedGate() || (d.was.Health.Status != "" && d.was.Predecessor == "") || (good.Revision != "" && !sameTarget(good, d.Group.Reports))
}

// failedGate reports whether the group has failed a health gate, of which EKS knows
// nothing. That stands until its Nodes pass the gate, or it is rolled again, or is gone.
func (d *decision) failedGate() bool {
	f := d.was.LastFailure
	if d.Cluster == nil || f == nil || f.Reason != api.ReasonRolloutFailed || f.Cause == nil || !slices.Contains(gateCodes, f.Cause.Code) {
		return false
	}
	if f.Cause.UpdateID == "" {
		// While a successor is wanted, its halt says so. The group that serves may have read that halt too.
		return d.target == nil && (f.Halt == nil || d.was.Predecessor != "")
	}
	return f.Cause.UpdateID == d.Group.lastRollID()
}

// verifyRoll makes a roll count as good once its Nodes are healthy, however late that is.
func (d *decision) verifyRoll() {
	v, known := d.judge(), d.next.LastFailure
	// A group that has lost its unhealthy nodes would start more of them.
	if v.passed && (known == nil || d.Group.Size > 0) {
		d.next.LastGood, d.next.Health, d.next.LastFailure = d.Group.Reports, mr.Health{}, nil
		d.settleOrReplace()
		return
	}
	d.notePending()
	d.work(mr.PhaseVerifying, "%s", v.waitingFor)
	if v.failure == nil && known != nil {
		v.failure = known.Cause
	}
	if v.failure != nil {
		v.failure.UpdateID = d.Group.lastRollID()
		d.fail(api.ReasonRolloutFailed, v.failure, "Revert the edit, or make the Nodes healthy.")
	}
}
