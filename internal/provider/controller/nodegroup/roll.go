package nodegroup

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// issueLag is how long EKS may go on reporting an issue that a roll has fixed.
const issueLag = 30 * time.Minute

func (p *planner) rolled() string { return "rolled " + p.ref.Name }

// roll plans to replace the nodes if they are not the target, or says why not yet.
func (p *planner) roll(ctx context.Context) (reconcile.Plan, error) {
	template, err := p.template(ctx, p.Client)
	if err != nil {
		return reconcile.Plan{}, err
	}
	if template != nil && template.Status.AtProvider.ID != "" && template.Status.AtProvider.ID != p.group.Template.ID {
		p.progress(api.ReasonTemplateLost, "Someone deleted the launch template of node group %s, and EKS cannot give a group another. Its nodes serve but cannot roll. The pool's team can fix it with an edit that replaces the group, such as one more instance type.", p.ref.Name)
		return reconcile.Plan{}, nil
	}
	if p.upToDate() {
		return reconcile.Plan{}, nil
	}
	if p.reports == "" && !p.Consistent {
		p.progress(api.ReasonUpdating, "") // Its version may only be too new to read.
		return reconcile.Plan{}, nil
	}

	p.notePending()
	after := ""
	if last := p.history.LastRoll; last != nil {
		after = last.ID
	}
	override := p.override(after)
	if override == nil {
		if p.hadNoEffect() {
			return reconcile.Plan{}, nil
		}
		if failed, err := p.failedBefore(ctx); err != nil || failed {
			return reconcile.Plan{}, err
		}
	}
	if p.stillRefused() {
		return reconcile.Plan{}, nil
	}
	version, err := p.admit(ctx, override, true)
	if version == nil {
		return reconcile.Plan{}, err
	}
	return reconcile.Plan{Do: func(ctx context.Context) error { return p.startRoll(ctx, *version, override, after) }}, nil
}

// reportsTarget reports whether EKS says that the group is the target.
func (p *planner) reportsTarget() bool {
	t, at := p.target, p.at
	return at.Revision == t.Revision && cmp.Or(t.KubernetesVersion, at.KubernetesVersion) == at.KubernetesVersion && cmp.Or(t.Release, at.Release) == at.Release
}

// upToDate is false after a failed roll even if all reports match, since the nodes
// that it replaced are still there.
func (p *planner) upToDate() bool {
	repointed := slices.ContainsFunc(p.group.Issues, func(issue api.Failure) bool { return issue.Code == "Ec2LaunchTemplateVersionMismatch" }) &&
		!p.Memory.Within(issueLag, p.rolled())
	// A copy that cannot be read is no reason to roll.
	launchesTarget := cmp.Or(p.launches, p.target.Revision) == p.target.Revision && !p.launchesForeign && !repointed
	return p.reportsTarget() && launchesTarget && len(p.history.Failed) == 0
}

// launch returns the target in full. Left out, EKS would take the cluster's
// Kubernetes version and the newest release, so what runs is named.
func (p *planner) launch(version aws.TemplateRef) aws.Launch {
	to := aws.Launch{Template: version}
	if p.spec.AMIType == mr.AMITypeCustom {
		return to
	}
	to.KubernetesVersion, to.Release = cmp.Or(p.target.KubernetesVersion, p.group.KubernetesVersion), p.target.Release
	if to.KubernetesVersion == p.group.KubernetesVersion {
		to.Release = cmp.Or(to.Release, p.group.Release)
	}
	return to
}

// hadNoEffect reports, also in the status, whether a roll that was to put the Auto
// Scaling group back has succeeded and not done so. Another would do no better.
func (p *planner) hadNoEffect() bool {
	was, last := p.was.Progress, p.history.LastRoll
	if !p.history.Repeated || !p.reportsTarget() || was.Change != p.target.Gate.Change ||
		(was.Reason != api.ReasonRolling && (was.Failure == nil || was.Failure.UpdateID != last.ID)) {
		return false
	}
	p.failed(api.ReasonRolloutFailed,
		&api.Failure{Code: "NoEffect", UpdateID: last.ID, Message: "the update succeeded, but the Auto Scaling group still launches something else"},
		"Set rollout.restartedAt, or try again with rollout.override: {change: %q, attempt: %d}.", p.target.Gate.Change, p.nextAttempt())
	return true
}

// failedBefore reports, also in the status, whether the last roll was to this very target.
func (p *planner) failedBefore(ctx context.Context) (bool, error) {
	last := p.history.LastRoll
	if last == nil || last.Failure == nil {
		return false, nil
	}
	revision, known, err := p.Read.Described(ctx, aws.TemplateRef{ID: p.group.Template.ID, Version: last.Target.Template.Version})
	if err != nil {
		return false, err
	}
	alike := func(a, b string) bool { return a == "" || b == "" || a == b }
	want := p.launch(aws.TemplateRef{})
	same := revision == p.target.Revision && alike(last.Target.KubernetesVersion, want.KubernetesVersion) && alike(last.Target.Release, want.Release)
	if !known || last.Target.Template.Version == "" {
		// EKS does not say what the roll was to. It was this change, unless there was another.
		same = cmp.Or(p.was.Progress.Change, p.target.Gate.Change) == p.target.Gate.Change &&
			(p.was.Progress.Reason == api.ReasonRolling || p.was.Progress.Failure != nil || p.was.ARN == "")
	}
	if same {
		p.failed(api.ReasonRolloutFailed, last.Failure, "Revert the edit, or try again with rollout.override: {change: %q, attempt: %d}.", p.target.Gate.Change, p.nextAttempt())
	}
	return same, nil
}

func (p *planner) startRoll(ctx context.Context, version aws.TemplateRef, override *api.Override, after string) error {
	if taken, err := p.takeSlot(ctx, override, api.ReasonRolling, "EKS is replacing the nodes of "+p.ref.Name); !taken {
		return err
	}
	var id string
	err := p.Write(p.rolled(), func() (err error) {
		if override != nil {
			if err := p.AWS.TagNodeGroup(ctx, p.group.ARN, aws.TagChange{Set: attemptTag(override, after)}); err != nil {
				return err
			}
		}
		id, err = p.AWS.RollNodeGroup(ctx, p.ref, p.launch(version), override != nil && override.Force)
		return err
	})
	if err != nil {
		return p.notStarted(api.ReasonRolloutFailed, err)
	}
	p.Event(corev1.EventTypeNormal, "RolloutStarted", "Started update %s of node group %s, to revision %s (change %s)", id, p.ref.Name, p.target.Revision, p.target.Gate.Change)
	return nil
}
