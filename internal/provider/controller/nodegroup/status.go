package nodegroup

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// report puts a state, and what AWS has, in the status, and says when to look again.
func (p *planner) report(state rollout.State) {
	rollout.Store(p.at, state)
	p.at.Succeeds, p.at.Manager = rollout.Succeeds(state, p.facts), p.manager()
	if opens := state.WaitingFor.Until; opens != nil && opens.After(time.Now()) {
		p.Again(time.Until(opens.Time))
	}
	// A brake is released by an edit, which wakes us, as does a template that is ready.
	working := rollout.Working(state) && state.WaitingFor.Reason == ""
	watching := state.Drain.WaitingFor != "" || state.Health.Status != "" || state.Phase == mr.PhaseRollingBack
	if working || watching || p.facts.Successor != nil || (p.facts.Managed && p.editing()) {
		p.Busy()
	}
	if state.Drain.WaitingFor != "" || state.Handover.Reason != "" {
		p.followEvictions()
	}
	p.watchHandover(state.Handover)

	g := p.group
	if g == nil {
		p.at.DesiredSize = p.was.DesiredSize // One that was deleted behind our back comes back at its size.
		p.Ready(false, xpv2.ReasonCreating, "")
		return
	}
	p.at.ARN, p.at.State, p.at.AutoScalingGroup, p.at.DesiredSize, p.at.Issues = g.ARN, g.State, g.ScalingGroup, g.LiveSize(), g.Issues
	p.at.Created, p.at.ReachedMin = metav1.NewTime(g.Created.Truncate(time.Second)), p.reachedMin()
	p.at.RepairRulesSet = (p.target != nil && p.target.RepairRules != nil) || (p.was.RepairRulesSet && g.RepairRules != nil)
	switch g.State {
	case mr.StateDeleting, mr.StateDeleteFailed:
		p.at.DesiredSize = p.was.DesiredSize // EKS scales it to zero first.
	case mr.StateCreateFailed:
		p.at.DesiredSize = 0 // It never had one to come back at.
	}
	empty := g.Scaling != nil && g.Scaling.Desired > 0 && len(g.Scaling.Instances) == 0
	switch {
	case g.State == mr.StateCreating:
		p.Ready(false, xpv2.ReasonCreating, "")
	case !g.Serving() || (g.State == mr.StateDegraded && empty):
		p.Ready(false, xpv2.ReasonUnavailable, "EKS reports %s", g.State)
		p.reportDeleteFailed()
	default:
		p.Ready(true, xpv2.ReasonAvailable, "")
	}
}

// editing reports whether an edit of this group, or of one that it waits for, is under way.
func (p *planner) editing() bool {
	edits := p.facts.Edits
	tagging := edits.Tags != rollout.EditDone && (p.group.Serving() || p.awaitsTerm(p.group))
	return tagging || edits.Config != rollout.EditDone || edits.Evicting != rollout.EditDone || (p.facts.Group != nil && p.facts.Group.Updating) ||
		rollout.AnyUpdating(p.facts.Others) || slices.ContainsFunc(p.facts.Others, func(g rollout.Peer) bool { return g.NewTerm && g.Serving() })
}

func (p *planner) reportDeleteFailed() {
	if f := p.at.Rollout.LastFailure; f != nil && f.Reason == api.ReasonDeletionFailed {
		p.Ready(false, api.ReasonDeletionFailed, "EKS cannot delete node group %s: %s: %s [%s]. The platform team can fix it in AWS. %s",
			p.ref.Name, f.Cause.Code, f.Cause.Message, strings.Join(f.Cause.ResourceIDs, " "), f.Advice)
	}
}

// countNodes counts instances by revision, and those that are the target.
func (p *planner) countNodes(ctx context.Context) error {
	if p.group == nil || !p.group.Serving() || p.group.Scaling == nil {
		return nil
	}
	scaling, state := p.group.Scaling, p.at.Rollout
	rolling := state.Phase == mr.PhaseRolling || state.Phase == mr.PhaseVerifying || p.at.Progress.Reason == api.ReasonRolloutFailed
	for _, instance := range scaling.Instances {
		info, err := p.Read.Launches(ctx, instance.Template)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(p.at.Nodes, func(n mr.RevisionNodes) bool { return n.Revision == info.Revision })
		if i < 0 {
			i, p.at.Nodes = len(p.at.Nodes), append(p.at.Nodes, mr.RevisionNodes{Revision: info.Revision})
		}
		p.at.Nodes[i].Count++

		// A roll to a new release keeps the revision, so there the copy's version tells.
		moved := rolling && instance.Template == scaling.Template
		if p.target != nil && info.Revision == p.target.Revision && (moved || p.at.Revision != p.target.Revision || rollout.Reaches(state.LastGood, p.target)) {
			p.at.UpdatedNodes++
		}
	}
	slices.SortFunc(p.at.Nodes, func(a, b mr.RevisionNodes) int { return cmp.Compare(a.Revision, b.Revision) })
	return nil
}

// announce makes an event, and a count, of the end of a roll or a replacement.
func announce(s *reconcile.Scope, before, after *mr.NodeGroup) {
	announceHandover(s, before.Status.AtProvider.Rollout.Handover, after.Status.AtProvider.Rollout.Handover)
	outcome, ended := rollout.Ended(rollout.StateOf(before), rollout.StateOf(after))
	switch f := outcome.Failure; {
	case !ended:
	case f != nil:
		s.Event(corev1.EventTypeWarning, f.Reason, "%s: %s", f.Cause.Code, f.Cause.Message)
		if outcome.Counts {
			s.Rollouts.WithLabelValues(reconcile.OutcomeFailed).Inc()
		}
	case after.DeletionTimestamp == nil && after.Spec.ForProvider.Target != nil:
		s.Event(corev1.EventTypeNormal, "RolloutSucceeded", "The nodes run revision %s", after.Status.AtProvider.Revision)
		s.Rollouts.WithLabelValues(reconcile.OutcomeSucceeded).Inc()
	}
}
