package compose

import (
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// status holds nothing that changes from one poll to the next: each change is
// an event, and too many open Crossplane's circuit breaker.
func (c *composer) status(change *pending, desired revision) api.NodePoolStatus {
	p, progress := c.pool, c.progress(desired)
	s := api.NodePoolStatus{
		Conditions:     []xpv2.Condition{valid(), c.progressing(progress), degraded(c.observed)},
		TargetRevision: p.Target.Revision,
		LatestRelease:  p.LatestRelease,
	}
	if change != nil {
		s.PendingChange = &api.PendingChange{
			ID: p.Target.Gate.Change, Action: change.action, Fields: change.fields,
			EarliestStart: progress.EarliestStart, OverridesBudgets: change.overridesBudgets,
		}
		if progressing := &s.Conditions[1]; change.overridesBudgets && progressing.Status == corev1.ConditionTrue {
			progressing.Message = strings.TrimPrefix(progressing.Message+"; this change overrides disruption budgets", "; ")
		}
		if Waiting(progress.Reason) {
			s.PendingChange.WaitingFor = string(progress.Reason)
		}
	}
	c.observed.report(&s, c.pool.Group)
	if s.Handover != nil && progress.Reason == api.ReasonSettled {
		s.Conditions[1].Message = s.Handover.Message // It is all that Argo CD shows.
	}
	if own := c.observed.group(c.pool.Group); s.Nodes != nil && own != nil && c.knowsTarget(own) {
		s.Nodes.Updated = own.Status.AtProvider.UpdatedNodes
	}
	return s
}

// report puts what runs in a status. name is that of the group which is wanted.
func (r Resources) report(s *api.NodePoolStatus, name string) {
	*s = api.NodePoolStatus{Conditions: s.Conditions, TargetRevision: s.TargetRevision, LatestRelease: s.LatestRelease, PendingChange: s.PendingChange}
	if trouble := r.trouble(); trouble != nil {
		s.Failure = withBoot(trouble)
	}
	for _, g := range r.Groups {
		if h := g.Status.AtProvider.Rollout.Handover; h.NodeGroup != "" && (s.Handover == nil || hasTarget(g)) {
			s.Handover = &h.HandoverStatus
		}
	}
	if id := r.reported().ID; id != "" {
		s.LaunchTemplate = &api.LaunchTemplateIdentifiers{Name: meta.GetExternalName(r.Template), ID: id}
	}
	current := r.currentGroup(name)
	if current == nil {
		return
	}
	at := current.Status.AtProvider
	s.CurrentRevision, s.KubernetesVersion, s.Release = at.Revision, at.KubernetesVersion, at.Release
	s.NodeGroup = &api.NodeGroupIdentifiers{Name: meta.GetExternalName(current), ARN: at.ARN, AutoScalingGroup: at.AutoScalingGroup}
	if s.LaunchTemplate != nil {
		s.LaunchTemplate.Version = at.TemplateVersion
	}
	s.Nodes = &api.NodeCount{}
	for _, g := range r.Groups {
		for _, nodes := range g.Status.AtProvider.Nodes {
			s.Nodes.Total += nodes.Count
		}
	}
}

// Waiting reports whether a reason of Progressing means that a change is held back.
func Waiting(reason xpv2.ConditionReason) bool {
	return slices.Contains(api.WaitingReasons(), reason)
}

// knowsTarget reports whether a group has been given the change that the spec asks for.
func (c *composer) knowsTarget(g *mr.NodeGroup) bool {
	target := g.Spec.ForProvider.Target
	return target != nil && target.Gate.Change == c.pool.Target.Gate.Change
}

// progress returns the provider's word on the spec as it is now. Until it has
// given one, the pool is not settled, whatever was said of an earlier spec.
func (c *composer) progress(desired revision) mr.Progress {
	own := c.observed.group(c.pool.Group)
	switch reason, _ := superseded(c.observed); {
	case reason != "":
		return mr.Progress{Reason: reason}
	case own == nil || own.Status.ObservedGeneration == 0:
		if c.observed.serving() {
			return mr.Progress{Reason: api.ReasonPreparing}
		}
		return mr.Progress{Reason: api.ReasonCreating}
	case own.DeletionTimestamp != nil:
		return mr.Progress{Reason: api.ReasonPreparing, Message: "waiting for the NodeGroup resource, which is being deleted, to go"}
	case !c.knowsTarget(own):
		return mr.Progress{Reason: api.ReasonPreparing}
	}

	progress := own.Status.AtProvider.Progress
	switch {
	case progress.Reason == "" || (progress.Change != "" && progress.Change != c.pool.Target.Gate.Change):
		return mr.Progress{Reason: api.ReasonPreparing}
	case progress.Reason != api.ReasonSettled:
		return progress
	case !mr.Current(own) || !c.given(own):
		return mr.Progress{Reason: api.ReasonUpdating}
	case len(c.observed.Groups) > 1 || c.reportsOutgoing():
		return mr.Progress{Reason: api.ReasonReplacing, Message: "deleting the outgoing node group"}
	case desired.stored != nil && !c.holds(desired.stored):
		return mr.Progress{Reason: api.ReasonUpdating, Message: "storing the user data"}
	default:
		return progress
	}
}

// reportsOutgoing reports whether the template knows of another group than the
// spec's. Crossplane shows no NodeGroup that it has begun to delete, and the
// template may not have seen the successor yet, so a count would not tell.
func (c *composer) reportsOutgoing() bool {
	return slices.ContainsFunc(c.observed.reported().NodeGroups, func(g mr.GroupSummary) bool { return g.Name != c.pool.Group })
}

// given reports whether a group and the template have all of the spec, and not
// only its change. A pool that looks settled can then be deleted as its spec says.
func (c *composer) given(g *mr.NodeGroup) bool {
	t := c.observed.Template
	return t != nil && t.Spec.ForProvider.RevisionHistoryLimit == c.pool.HistoryLimit && deletable(t) != c.pool.Orphan &&
		equality.Semantic.DeepEqual(g.Spec, c.group("", c.pool.Shape, &c.pool.Target).Spec)
}

// holds reports whether the desired revision's object has been seen with its bytes.
func (c *composer) holds(s *stored) bool {
	o := c.observed.object(c.pool.Target.Revision)
	return o != nil && o.Status.AtProvider.SHA256 == s.payload.SHA256
}
