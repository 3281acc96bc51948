package rollout

import (
	"cmp"
	"fmt"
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
	// failure is set once some have not been for longer than the deadline.
	failure    *api.Failure
	waitingFor string
}

// judge looks at the group's own Nodes. A cluster that cannot be reached is neither
// healthy nor a failure of the change.
func (d *decision) judge() verdict {
	status, v := metav1.ConditionTrue, verdict{waitingFor: "checking that the Nodes of " + d.Name + " stay healthy"}
	var unhealthy []string
	if !d.sees() {
		status, v.waitingFor = metav1.ConditionUnknown, d.Cluster.Unreachable
	} else {
		own := d.own()
		var why string
		unhealthy, why = d.Cluster.Unhealthy(own)
		launched := len(drain.Instances(own))
		if nodes := max(int(d.Group.Size), launched); len(unhealthy) > 0 || launched < nodes {
			status = metav1.ConditionFalse
			v.waitingFor = fmt.Sprintf("%d of %d Nodes of %s are healthy: %s", max(launched-len(unhealthy), 0), nodes, d.Name, cmp.Or(why, "an instance has not been launched"))
		}
	}

	health := d.was.Health
	if health.Status != status || d.was.Change != d.target.Gate.Change {
		health = mr.Health{Status: status, Since: d.stamp()}
	}
	d.next.Health = health
	switch lasted := d.now.Sub(health.Since.Time); {
	case status == metav1.ConditionTrue:
		v.passed = lasted >= d.Settle || d.Group.Size == 0
	case status == metav1.ConditionFalse && lasted > d.deadline():
		v.failure = &api.Failure{Code: CodeUnhealthy, Message: v.waitingFor, ResourceIDs: unhealthy[:min(len(unhealthy), maxResourceIDs)]}
		if len(unhealthy) == 0 {
			v.failure.Code = "AsgInstanceLaunchFailures" // A lack of capacity says nothing against the change.
		}
	}
	if !v.passed {
		d.next.Due = metav1.NewTime(health.Since.Add(d.deadline() + d.Settle))
	}
	return v
}

// unverified reports whether the group has been rolled, and its Nodes have not been
// found healthy since. In a replacement, that gate is the replacement's own.
func (d *decision) unverified() bool {
	if d.Cluster == nil || d.target == nil || d.older() != nil {
		return false
	}
	good := d.knownGood()
	return d.rollEnded() || (d.was.Health.Status != "" && d.was.Predecessor == "") || (good.Revision != "" && !sameTarget(good, d.Group.Reports))
}

// verifyRoll makes a roll count as good once its Nodes are healthy, however late that is.
func (d *decision) verifyRoll() {
	v := d.judge()
	if v.passed {
		d.next.LastGood, d.next.Health = d.Group.Reports, mr.Health{}
		d.settleOrReplace()
		return
	}
	d.notePending()
	d.work(mr.PhaseVerifying, "%s", v.waitingFor)
	if known := d.was.LastFailure; v.failure == nil && known != nil && known.Change == d.next.Change && known.Cause != nil && known.Cause.UpdateID == d.Group.lastRollID() {
		v.failure = known.Cause // It stands until the gate has been passed.
	}
	if v.failure != nil {
		v.failure.UpdateID = d.Group.lastRollID()
		d.fail(api.ReasonRolloutFailed, v.failure, "Revert the edit, or make the Nodes healthy.")
	}
}
