package rollout

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// StateOf returns a NodeGroup's state. For a status that has only a progress, as
// the first release wrote, it returns the state that the progress stands for.
func StateOf(g *mr.NodeGroup) State {
	at := &g.Status.AtProvider
	p := at.Progress
	if at.Rollout.Phase != "" || (p.Reason == "" && at.ARN == "") {
		return at.Rollout
	}
	s := State{
		Change: p.Change, WaitingFor: mr.Wait{Message: p.Message, Until: p.EarliestStart},
		LastGood: mr.Reached{Revision: at.Revision, TemplateVersion: at.TemplateVersion, KubernetesVersion: at.KubernetesVersion, Release: at.Release},
	}
	switch {
	case p.Reason == api.ReasonRolling:
		s.Phase, s.Attempts.Change = mr.PhaseRolling, p.Change
	case p.Reason == api.ReasonReplacing && len(at.Succeeds) > 0:
		s.Phase, s.Attempts.WhilePaused = mr.PhaseRetiring, true
	case p.Reason == api.ReasonReplacing:
		s.Phase, s.Attempts.WhilePaused = mr.PhaseProvisioning, true
	case NeedsPerson(p.Reason):
		s.Phase, s.WaitingFor = mr.PhaseFailed, mr.Wait{}
		s.LastFailure = &mr.RolloutFailure{Reason: p.Reason, Cause: p.Failure, Advice: p.Message, Change: p.Change}
		touchedNodes := at.State == mr.StateCreateFailed || (p.Failure != nil && p.Failure.UpdateID != "")
		if t := g.Spec.ForProvider.Target; t != nil && t.Gate.FromClass && touchedNodes && BlamesChange(s.LastFailure) {
			s.FailedClassChange = unnamedChange
		}
	case slices.Contains([]xpv2.ConditionReason{"", api.ReasonSettled, api.ReasonUpdating}, p.Reason):
		s.Phase, s.WaitingFor.Reason = mr.PhaseSettled, p.Reason
	default:
		s.Phase, s.WaitingFor.Reason = mr.PhaseWaiting, p.Reason
	}
	return s
}

// Store puts a state in a status, with all that derives from it.
func Store(at *mr.NodeGroupObservation, s State) {
	good := s.LastGood
	at.Rollout, at.Progress = s, Progress(s)
	at.Revision, at.TemplateVersion, at.KubernetesVersion, at.Release = good.Revision, good.TemplateVersion, good.KubernetesVersion, good.Release
}
