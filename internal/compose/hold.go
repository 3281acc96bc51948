package compose

import (
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// A pool whose spec cannot be carried out, for good or for a moment, is held: it asks
// for what exists, with its brakes as the spec has them now. A fatal result would
// leave a queued change to start, and a deletion to ignore Orphan.

// hold answers for a pool that waits a moment for something.
func hold(req Request, why string) Result {
	status := req.Pool.Status
	status.Conditions = []xpv2.Condition{valid(), progressing(api.ReasonPreparing, why), degraded(req.Observed)}
	// Shutting a gate that nothing waits at would only cost every pool of a class two writes.
	return Result{Resources: held(req, status.PendingChange != nil, nil), Status: status, Ready: req.Observed.serving()}
}

// holdInvalid answers for an invalid pool that has something in AWS.
func holdInvalid(req Request, faults pool.Faults) Result {
	resources := held(req, true, reverted(req))
	status := req.Pool.Status
	status.Conditions = invalidConditions(req.Observed, faults)
	if wanted := find(resources.Groups, hasTarget); wanted != nil {
		wanted.Spec.ForProvider.Standing = invalidStanding(req, faults[0].Reason)
		reportInvalid(&status, req, wanted)
	}
	return Result{Resources: resources, Status: status, Ready: req.Observed.serving()}
}

// invalidStanding tells the class that a pool is invalid, and whether that came with a change of the class.
func invalidStanding(req Request, reason xpv2.ConditionReason) mr.Standing {
	var was mr.Standing
	if g := find(req.Observed.Groups, hasTarget); g != nil {
		was = g.Spec.ForProvider.Standing
	}
	is := was
	if is.Invalid = reason; req.Class != nil {
		pool.Place(&is, req.Pool, req.Class)
	}
	if was.Invalid == "" {
		edited := (&xpv2.ConditionedStatus{Conditions: req.Pool.Status.Conditions}).GetCondition(xpv2.TypeSynced).ObservedGeneration != req.Pool.Generation
		is.InvalidByClass = is.Basis != was.Basis && was.Basis != "" && !edited && reason != api.ReasonContentMissing
	}
	return is
}

func hasTarget(g *mr.NodeGroup) bool { return g.Spec.ForProvider.Target != nil }

// held returns what exists, with the brakes applied. If back is set, the groups go back to it.
func held(req Request, shut bool, back *pool.Resolved) Resources {
	brakes, r := pool.BrakesOf(req.Pool, req.Class), req.Observed.Unchanged()
	if back != nil {
		shut = !retarget(r.Groups, back, req.Observed)
	}
	if wanted := find(r.Groups, hasTarget); wanted != nil && shut {
		// Another control plane may have made the group that serves, and the brakes reach only one that has a resource.
		for _, stray := range req.Observed.strays() {
			r.Groups = append(r.Groups, beside(wanted, stray, r.Template))
		}
	}
	for _, g := range r.Groups {
		spec := &g.Spec.ForProvider
		spec.Scaling.Min, spec.Scaling.Max = max(spec.Scaling.Min, brakes.Size.Min), max(spec.Scaling.Max, brakes.Size.Max)
		if t := spec.Target; t != nil {
			t.Gate.Held, t.Gate.Paused = shut || (t.Gate.Held && back == nil), brakes.Paused
			// What failed here must not hold the class once the class asks for something else.
			if t.Gate.Held && t.Gate.ClassChange != "" && req.Class != nil && !strings.HasPrefix(t.Gate.ClassChange, classEdit(req.Class)) {
				t.Gate.FromClass, t.Gate.ClassChange = false, ""
			}
			if brakes.WindowsValid {
				t.Gate.MaintenanceWindows = brakes.Windows
			}
		}
	}
	if brakes.DeletionPolicy != "" {
		for _, m := range r.managed() {
			m.SetManagementPolicies(policies(brakes.DeletionPolicy == api.DeletionPolicyOrphan && !req.Observed.disposable(m)))
		}
	}
	return r
}

// beside returns an outgoing group that has the last valid settings of the wanted one, but no lower max than in EKS.
func beside(wanted *mr.NodeGroup, stray mr.GroupSummary, template *mr.LaunchTemplate) *mr.NodeGroup {
	g := wanted.DeepCopy()
	g.Name, g.Spec.ResourceSpec = groupResourceName(naming.Of(template), stray.Name), template.Spec.ResourceSpec
	meta.SetExternalName(g, stray.Name)
	like := wanted.Spec.ForProvider
	g.Spec.ForProvider = mr.NodeGroupParameters{GroupShape: stray.GroupShape, Scaling: like.Scaling, Drain: like.Drain}
	g.Spec.ForProvider.Scaling.Max = max(like.Scaling.Max, stray.Max)
	return g
}

// reverted returns a pool that only its class's policy refuses, if it asks for what
// one of its groups has reached already. Policy is no reason to keep it from that.
func reverted(req Request) *pool.Resolved {
	if req.Class == nil || req.classUnread() {
		return nil
	}
	p, err := pool.Resolve(pool.Inputs{Pool: req.Pool, Class: req.Class, Content: req.Content, Running: req.Observed.running(), IgnorePolicy: true})
	if err != nil {
		return nil
	}
	g := req.Observed.group(p.Group)
	if !alive(g) || !ready(g) || !rollout.Reaches(rollout.StateOf(g).LastGood, &p.Target) {
		return nil
	}
	// A successor has reached its target too, but going on to it is no revert.
	if slices.ContainsFunc(req.Observed.Groups, func(other *mr.NodeGroup) bool {
		return alive(other) && other.CreationTimestamp.Before(&g.CreationTimestamp)
	}) {
		return nil
	}
	return p
}

// retarget makes some groups go back to what one of them has reached. A group
// that has the target already keeps what can be edited in place. It reports whether that leaves anything to undo.
func retarget(groups []*mr.NodeGroup, back *pool.Resolved, observed Resources) bool {
	last := find(groups, hasTarget)
	if last == nil {
		return false
	}
	target, name := last.Spec.ForProvider.Target, back.Group
	if meta.GetExternalName(last) != name {
		target = back.Target.DeepCopy() // The successor's taints were never meant for this group.
		target.Pace.MaxUnavailable = min(target.Pace.MaxUnavailable, observed.group(name).Spec.ForProvider.Scaling.Max)
	}
	target.Revision, target.KubernetesVersion, target.Release, target.Gate = back.Target.Revision, back.Target.KubernetesVersion, back.Target.Release, back.Target.Gate
	for _, g := range groups {
		if g.Spec.ForProvider.Target = nil; meta.GetExternalName(g) == name {
			g.Spec.ForProvider.Target = target
		}
	}
	return rollout.StateOf(observed.group(name)).LastFailure != nil ||
		slices.ContainsFunc(observed.Groups, func(g *mr.NodeGroup) bool { return meta.GetExternalName(g) != name && alive(g) })
}

// reportInvalid keeps the facts of an invalid pool's status true. No node counts as
// up to date, since nothing is known to be what the spec asks for.
func reportInvalid(s *api.NodePoolStatus, req Request, wanted *mr.NodeGroup) {
	name, target := meta.GetExternalName(wanted), wanted.Spec.ForProvider.Target
	state, current := rollout.StateOf(req.Observed.group(name)), req.Observed.currentGroup(name)
	req.Observed.report(s, name)
	s.TargetRevision, s.LatestRelease = target.Revision, ""
	if current != nil {
		s.LatestRelease = pool.LatestRelease(req.Pool, req.Class, runningGroup(current))
	}

	if state.Change != target.Gate.Change {
		s.PendingChange = nil
		return
	}
	change := api.PendingChange{ID: state.Change, Action: api.ActionRoll}
	if current != nil && meta.GetExternalName(current) != name {
		change.Action = api.ActionReplace
	}
	if was := s.PendingChange; was != nil && was.ID == change.ID {
		change.Fields, change.OverridesBudgets = was.Fields, was.OverridesBudgets
	}
	switch reason := state.WaitingFor.Reason; {
	case target.Gate.Held && reason != "":
		change.WaitingFor = string(api.ReasonInvalid)
	case Waiting(reason):
		change.WaitingFor, change.EarliestStart = string(reason), state.WaitingFor.Until
	}
	s.PendingChange = &change
}
