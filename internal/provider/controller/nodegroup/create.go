package nodegroup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

func (p *planner) creation() string { return "create " + p.ref.Name }

// create plans a group that EKS does not have. If another of the pool's serves,
// this is a replacement.
func (p *planner) create(ctx context.Context) (reconcile.Plan, error) {
	mayExist := p.was.ARN != "" || p.target == nil || p.was.Progress.Reason == api.ReasonReplacing || p.Wrote(p.creation())
	if mayExist && !p.Consistent {
		p.Busy()
		return reconcile.Plan{Unsure: true}, nil
	}
	p.Ready(false, xpv2.ReasonCreating, "")
	if p.target == nil {
		return reconcile.Plan{}, nil
	}
	// A group that was deleted behind our back comes back at the size it had.
	p.at.DesiredSize = p.was.DesiredSize
	if p.stillRefused() {
		return reconcile.Plan{}, nil
	}
	if template, err := p.template(ctx, p.Client); template == nil || template.Status.AtProvider.ID == "" {
		p.progress(api.ReasonCreating, "waiting for the launch template")
		return reconcile.Plan{}, err
	}

	// EKS is asked, not Kubernetes: a rebuilt control plane may not know of it yet.
	groups, err := p.Read.Groups(ctx)
	if err != nil {
		return reconcile.Plan{}, err
	}
	p.predecessor = largest(groups)
	if p.predecessor != nil {
		p.notePending()
	}
	if resizing(groups) && p.predecessor != nil {
		p.progress(api.ReasonPreparing, "waiting for an update of %s to end", p.predecessor.Name)
		p.Busy()
		return reconcile.Plan{}, nil
	}
	override := p.override("")
	version, err := p.admit(ctx, override, p.predecessor != nil)
	if version == nil {
		return reconcile.Plan{}, err
	}
	spec, err := p.groupSpec(ctx, *version)
	if err != nil {
		return reconcile.Plan{}, err
	}
	if override != nil {
		maps.Copy(spec.Tags, attemptTag(override, atCreation))
	} else if p.predecessor != nil && p.predecessor.Tags[naming.TagAttempt] != "" {
		spec.Tags[naming.TagAttempt] = p.predecessor.Tags[naming.TagAttempt]
	}
	return reconcile.Plan{Creates: true, Do: func(ctx context.Context) error { return p.startCreation(ctx, spec, override) }}, nil
}

func (p *planner) groupSpec(ctx context.Context, version aws.TemplateRef) (aws.GroupSpec, error) {
	t, scaling := p.target, p.spec.Scaling
	spec := aws.GroupSpec{
		GroupRef: p.ref, Shape: p.spec.GroupShape,
		Launch: aws.Launch{Template: version, KubernetesVersion: t.KubernetesVersion, Release: t.Release},
		Size:   aws.Size{Min: scaling.Min, Max: scaling.Max, Desired: clamp(cmp.Or(p.was.DesiredSize, scaling.Initial), scaling)},
		Labels: t.Labels, Taints: t.Taints, Tags: reconcile.Tags(p.Identity, t.Tags), Repair: t.Repair, Pace: t.Pace,
	}
	if p.predecessor == nil {
		return spec, nil
	}
	spec.Size.Desired = clamp(p.predecessor.LiveSize(), scaling)
	if spec.Release != "" || spec.Shape.AMIType == mr.AMITypeCustom || spec.Shape.AMIType != p.predecessor.Shape.AMIType {
		return spec, nil
	}
	// The release that runs is kept, unless the cluster has moved on to a version without it.
	cluster, err := p.AWS.Cluster(ctx, p.ref.Cluster)
	if cluster.Facts.Version == p.predecessor.KubernetesVersion {
		spec.KubernetesVersion, spec.Release = cmp.Or(spec.KubernetesVersion, p.predecessor.KubernetesVersion), p.predecessor.Release
	}
	return spec, err
}

func (p *planner) startCreation(ctx context.Context, spec aws.GroupSpec, override *api.Override) error {
	if p.predecessor != nil {
		if taken, err := p.takeSlot(ctx, override, api.ReasonReplacing, p.ref.Name+" is taking the place of "+p.predecessor.Name); !taken {
			return err
		}
	}
	err := p.Write(p.creation(), func() (err error) {
		p.at.ARN, err = p.AWS.CreateNodeGroup(ctx, spec)
		return err
	})
	if err != nil {
		return p.notStarted(api.ReasonCreationFailed, err)
	}
	p.at.State = mr.StateCreating
	p.Event(corev1.EventTypeNormal, "NodeGroupCreated", "Creating node group %s at size %d, with revision %s", p.ref.Name, spec.Size.Desired, p.target.Revision)
	if override != nil && p.predecessor != nil {
		// After a revert, only the predecessor is left to tell that the override is spent.
		return p.AWS.TagNodeGroup(ctx, p.predecessor.ARN, aws.TagChange{Set: attemptTag(override, atCreation)})
	}
	return nil
}

// notServing plans for a group that is coming up, has failed to, or is going.
func (p *planner) notServing() reconcile.Plan {
	replaces := p.was.Progress.Change != "" && p.target != nil
	if replaces {
		p.notePending()
	}
	switch p.group.State {
	case mr.StateCreateFailed:
		return p.creationFailed()
	case mr.StateDeleting, mr.StateDeleteFailed:
		p.at.DesiredSize = p.was.DesiredSize // EKS scales it to zero first.
		return p.deleteGroup()
	}
	p.Busy()
	if replaces {
		p.progress(api.ReasonReplacing, "%s", p.was.Progress.Message)
	} else {
		p.progress(api.ReasonCreating, "EKS is creating node group %s", p.ref.Name)
	}
	return reconcile.Plan{}
}

// creationFailed keeps the group as evidence until there is something new to
// try. EKS can then only delete it, after which it is created again.
func (p *planner) creationFailed() reconcile.Plan {
	if p.target == nil {
		return reconcile.Plan{}
	}
	p.at.DesiredSize = 0 // It never had one to come back at.
	if p.override("") != nil || (p.reports != "" && !p.reportsTarget()) || p.mayFix() {
		return p.deleteGroup()
	}
	p.failed(api.ReasonCreationFailed, p.firstIssue(), "Edit the pool, or try again with rollout.override: {change: %q, attempt: %d}.", p.target.Gate.Change, p.nextAttempt())
	return reconcile.Plan{}
}

// mayFix reports whether an edit that would be made in place could fix a failed
// creation: other labels or taints, or fewer nodes.
func (p *planner) mayFix() bool {
	g, scaling := p.group, p.spec.Scaling
	return !maps.Equal(g.Labels, p.target.Labels) || !slices.Equal(g.Taints, p.target.Taints) || scaling.Min < g.Size.Min || scaling.Max < g.Size.Desired
}

func (p *planner) firstIssue() *api.Failure {
	if len(p.group.Issues) == 0 {
		return &api.Failure{Code: p.group.State, Message: "EKS gave no reason"}
	}
	return &p.group.Issues[0]
}
