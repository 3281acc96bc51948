package rollout

import (
	"cmp"
	"fmt"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const (
	// codeNoEffect is our own code, for rolls that succeed and do not help.
	codeNoEffect = "NoEffect"
	// CodeUnhealthy and codeUnrecovered are ours too, for the health gates.
	CodeUnhealthy   = "NodesUnhealthy"
	codeUnrecovered = "WorkloadsNotRecovered"
	// unnamedChange stands for the class's change where the gate does not name it.
	unnamedChange = "unnamed"
	// codeNoLaunch is EKS's for a lack of capacity, and ours when the health gate finds one.
	codeNoLaunch = "AsgInstanceLaunchFailures"
)

// gateCodes are those with which a health gate fails.
var gateCodes = []string{CodeUnhealthy, codeUnrecovered, codeNoLaunch}

// localCodes are failures of one pool's own circumstances: its pods' budgets, or a
// lack of capacity. They say nothing against the change, so they hold no other pool.
var localCodes = []string{
	"PodEvictionFailure", codeNoLaunch, "InstanceLimitExceeded", "InsufficientFreeAddresses", codeNoEffect, codeUnrecovered,
}

func (d *decision) fail(reason xpv2.ConditionReason, cause *api.Failure, advice string, args ...any) {
	d.next.Phase, d.next.WaitingFor = mr.PhaseFailed, mr.Wait{}
	d.next.LastFailure = &mr.RolloutFailure{Reason: reason, Cause: cause, Advice: fmt.Sprintf(advice, args...)}
	if d.target != nil {
		d.next.LastFailure.Change = d.target.Gate.Change
	}
}

// refused is a request that has touched no node, so it is no failure of the change.
func (d *decision) refused(reason xpv2.ConditionReason) {
	d.fail(reason, d.Refusal, "AWS refused the request, which is repeated at every poll.")
	d.next.LastFailure.Change = ""
}

// keepFailedCreation remembers a failed creation while it is tried again.
func (d *decision) keepFailedCreation() {
	if f := d.was.LastFailure; f != nil && f.Reason == api.ReasonCreationFailed && (f.Change == d.target.Gate.Change || d.classChangeStands()) {
		d.next.LastFailure = f.DeepCopy()
		d.next.LastFailure.Halt = nil
	}
}

// classChange returns what the class asks of the pool, if anything.
func (d *decision) classChange() string {
	gate := d.PoolGate
	if d.target != nil {
		gate = &d.target.Gate
	}
	switch {
	case gate == nil:
		return d.was.FailedClassChange // The successor's resource is yet to come.
	case !gate.FromClass:
		return ""
	default:
		return cmp.Or(gate.ClassChange, unnamedChange)
	}
}

// classChangeStands reports whether the class still asks for what has failed in this
// pool. Each of its groups remembers that, since the one that failed may be deleted.
func (d *decision) classChangeStands() bool {
	asked := d.classChange()
	return asked != "" && (d.was.FailedClassChange == asked || slices.ContainsFunc(d.Siblings, func(s State) bool { return s.FailedClassChange == asked }))
}

// rememberClassFailure makes a failure hold the class until the class's change has
// succeeded here, or has been withdrawn. A retry, or the pool's own edit, is neither.
func (d *decision) rememberClassFailure() {
	stands, was := d.classChangeStands(), d.was.LastFailure
	if d.next.LastFailure == nil && d.next.Change != "" && stands && was != nil && was.Reason == api.ReasonRolloutFailed {
		d.next.LastFailure = was.DeepCopy() // A retry is Degraded until it has succeeded.
		d.next.LastFailure.Halt = nil
	}
	f := d.next.LastFailure
	unfinished := d.target == nil || d.next.Change != "" || f != nil
	if (stands && unfinished) || (f != nil && d.target != nil && f.Change == d.target.Gate.Change && BlamesChange(f)) {
		d.next.FailedClassChange = d.classChange()
	}
}

// BlamesChange reports whether nodes of the change did not join, or were not healthy.
func BlamesChange(f *mr.RolloutFailure) bool {
	ofNodes := f.Reason == api.ReasonRolloutFailed || f.Reason == api.ReasonCreationFailed || f.Reason == api.ReasonNodeGroupDegraded
	return ofNodes && f.Cause != nil && !slices.Contains(localCodes, f.Cause.Code)
}
