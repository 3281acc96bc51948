package nodegroup

import (
	"cmp"
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// observe reads what the group runs, and fills in the facts of the status.
func (p *planner) observe(ctx context.Context) (err error) {
	g := p.group
	if g.Serving() {
		if p.history, err = p.Read.History(ctx, g); err != nil {
			return err
		}
	}
	if g.Scaling != nil {
		launches, err := p.Read.Launches(ctx, g.Scaling.Template)
		if err != nil {
			return err
		}
		if p.launches = launches.Revision; p.launches == "" {
			if p.launchesForeign, err = p.Read.Foreign(ctx, g.Scaling.Template); err != nil {
				return err
			}
		}
	}
	reports, exists, err := p.Read.Described(ctx, g.Template)
	if err != nil {
		return err
	}
	if p.reports = reports; !exists {
		// Someone has deleted the version. EKS's copy is as good, and is no reason to roll.
		p.reports = p.launches
	}

	*p.at = mr.NodeGroupObservation{
		ARN: g.ARN, State: g.State, AutoScalingGroup: g.ScalingGroup, DesiredSize: g.LiveSize(), Issues: g.Issues,
		Revision: p.reports, TemplateVersion: g.Template.Number(), KubernetesVersion: g.KubernetesVersion, Release: g.Release,
	}
	// EKS may report a roll's target before the nodes have reached it.
	if was := p.was; was.ARN == g.ARN && was.Revision != "" && (p.updating() || len(p.history.Failed) > 0) {
		p.at.Revision, p.at.TemplateVersion, p.at.KubernetesVersion, p.at.Release = was.Revision, was.TemplateVersion, was.KubernetesVersion, was.Release
	}

	empty := g.Scaling != nil && g.Scaling.Desired > 0 && len(g.Scaling.Instances) == 0
	switch {
	case g.State == mr.StateCreating:
		p.Ready(false, xpv2.ReasonCreating, "")
	case !g.Serving() || (g.State == mr.StateDegraded && empty):
		p.Ready(false, xpv2.ReasonUnavailable, "EKS reports %s", g.State)
	default:
		p.Ready(true, xpv2.ReasonAvailable, "")
	}
	return nil
}

func (p *planner) updating() bool {
	return p.group.State == mr.StateUpdating || p.history.Running != nil
}

// countNodes counts instances by revision, and those that are the target.
func (p *planner) countNodes(ctx context.Context) error {
	scaling := p.group.Scaling
	if scaling == nil {
		return nil
	}
	reason := p.at.Progress.Reason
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
		moved := (reason == api.ReasonRolling || reason == api.ReasonRolloutFailed) && instance.Template == scaling.Template
		if p.target != nil && info.Revision == p.target.Revision && (moved || p.at.Revision != p.target.Revision || p.reportsTarget()) {
			p.at.UpdatedNodes++
		}
	}
	slices.SortFunc(p.at.Nodes, func(a, b mr.RevisionNodes) int { return cmp.Compare(a.Revision, b.Revision) })
	return nil
}
