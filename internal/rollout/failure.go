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
)

// localCodes are failures of one pool's own circumstances: its pods' budgets, or a
// lack of capacity. They say nothing against the change, so they hold no other pool.
var localCodes = []string{
	"PodEvictionFailure", "AsgInstanceLaunchFailures", "InstanceLimitExceeded", "InsufficientFreeAddresses", codeNoEffect, codeUnrecovered,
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
	case gate == nil && d.was.LastFailure != nil:
		return d.was.LastFailure.ClassChange // The successor's resource is yet to come.
	case gate == nil || !gate.FromClass:
		return ""
	default:
		return cmp.Or(gate.ClassChange, unnamedChange)
	}
}

// classChangeStands reports whether the class still asks for what has failed here.
func (d *decision) classChangeStands() bool {
	f := d.was.LastFailure
	return f != nil && f.ClassChange != "" && f.ClassChange == d.classChange()
}

// rememberClassFailure makes a failure hold the class until the class's change has
// succeeded here, or has been withdrawn. A retry, or the pool's own edit, is neither.
func (d *decision) rememberClassFailure() {
	if was := d.was.LastFailure; d.next.LastFailure == nil && d.next.Change != "" && d.classChangeStands() && was.Reason == api.ReasonRolloutFailed {
		d.next.LastFailure = was.DeepCopy() // EKS knows nothing of a health gate that failed.
		d.next.LastFailure.Halt = nil
	}
	f := d.next.LastFailure
	if f == nil {
		return
	}
	f.ClassChange = ""
	ofThisChange := d.target != nil && f.Change == d.target.Gate.Change
	if d.classChangeStands() || (ofThisChange && blamesChange(f)) {
		f.ClassChange = d.classChange()
	}
}

// blamesChange reports whether nodes of the change did not join, or were not healthy.
func blamesChange(f *mr.RolloutFailure) bool {
	ofNodes := f.Reason == api.ReasonRolloutFailed || f.Reason == api.ReasonCreationFailed || f.Reason == api.ReasonNodeGroupDegraded
	return ofNodes && f.Cause != nil && !slices.Contains(localCodes, f.Cause.Code)
}
