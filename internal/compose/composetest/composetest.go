// Package composetest gives a pool's composed resources the status that they
// have once Crossplane and the provider have done their part, one step at a time.
package composetest

import (
	"cmp"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Apply returns desired resources as an API server holds them after it held others.
func Apply(desired, before compose.Resources) compose.Resources {
	applied := desired.Unchanged()
	if t := applied.Template; t != nil {
		old := cmp.Or(before.Template, &mr.LaunchTemplate{})
		t.Status, t.Generation = old.Status, generation(old.Generation, old.Spec, t.Spec)
	}
	for _, g := range applied.Groups {
		old := namesake(before.Groups, g)
		g.Status, g.Generation = old.Status, generation(old.Generation, old.Spec, g.Spec)
	}
	for _, o := range applied.Objects {
		old := namesake(before.Objects, o)
		o.Status, o.Generation = old.Status, generation(old.Generation, old.Spec, o.Spec)
	}
	return applied
}

func namesake[T any](items []*T, of compose.Resource) *T {
	for _, item := range items {
		if r, ok := any(item).(compose.Resource); ok && r.GetName() == of.GetName() {
			return item
		}
	}
	return new(T)
}

func generation(old int64, before, after any) int64 {
	if equality.Semantic.DeepEqual(before, after) {
		return old
	}
	return old + 1
}

// Prepare stores every object and creates the desired version. It moves no node.
func Prepare(r compose.Resources) {
	for _, o := range r.Objects {
		o.Status.AtProvider.SHA256 = o.Spec.ForProvider.SHA256
		seen(o)
	}
	for _, g := range r.Groups {
		g.Status.ObservedGeneration = g.Generation
	}
	seen(r.Template)
	r.Template.Status.Term = naming.NewTerm(r.Template, time.Unix(0, 0), "")
	at, desired := &r.Template.Status.AtProvider, r.Template.Spec.ForProvider.Desired
	if desired == nil {
		return
	}
	at.ID, at.Versions = "lt-0123456789abcdef0", slices.Clone(at.Versions)
	if number(r, desired.Revision) == 0 {
		last := int64(0)
		for _, v := range at.Versions {
			last = v.Number
		}
		at.Versions = append(at.Versions, mr.Version{Number: last + 1, RevisionInfo: desired.RevisionInfo, ImageID: desired.ImageID})
	}
	markUses(r)
}

// Finish is Prepare, and then brings the group that has a target to it. An outgoing
// group that it had already let go is deleted, if its policies allow that.
func Finish(r compose.Resources) {
	Prepare(r)
	for _, g := range r.Groups {
		letGo := slices.ContainsFunc(r.Groups, func(successor *mr.NodeGroup) bool {
			return successor.Spec.ForProvider.Target != nil && slices.Contains(successor.Status.AtProvider.Succeeds, meta.GetExternalName(g))
		})
		if letGo && slices.Contains(g.Spec.ManagementPolicies, xpv2.ManagementActionAll) {
			g.Status.AtProvider, g.Status.Conditions = mr.NodeGroupObservation{}, nil
		}
	}
	for _, g := range r.Groups {
		target, was, name := g.Spec.ForProvider.Target, g.Status.AtProvider, meta.GetExternalName(g)
		if target == nil {
			continue
		}
		seen(g)
		g.Status.AtProvider = mr.NodeGroupObservation{
			ARN: "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod/" + name, State: mr.StateActive, AutoScalingGroup: "eks-" + name,
			Revision: target.Revision, TemplateVersion: number(r, target.Revision),
			KubernetesVersion: cmp.Or(target.KubernetesVersion, was.KubernetesVersion, "1.33"),
			Release:           cmp.Or(r.Template.Spec.ForProvider.Desired.ImageID, target.Release, was.Release, "1.33.5-20261201"),
			DesiredSize:       3, UpdatedNodes: 3, Nodes: []mr.RevisionNodes{{Revision: target.Revision, Count: 3}},
			Progress: mr.Progress{Reason: api.ReasonSettled},
		}
		for _, other := range r.Groups {
			if other != g {
				g.Status.AtProvider.Succeeds = append(g.Status.AtProvider.Succeeds, meta.GetExternalName(other))
			}
		}
	}
	markUses(r)
}

func seen(r mr.Resource) {
	_, status := r.Common()
	status.ObservedGeneration = r.GetGeneration()
	status.Conditions = []xpv2.Condition{xpv2.Available(), xpv2.ReconcileSuccess()}
}

func number(r compose.Resources, revision string) int64 {
	for _, v := range r.Template.Status.AtProvider.Versions {
		if v.Revision == revision {
			return v.Number
		}
	}
	return 0
}

func markUses(r compose.Resources) {
	desired := r.Template.Spec.ForProvider.Desired
	for i := range r.Template.Status.AtProvider.Versions {
		v := &r.Template.Status.AtProvider.Versions[i]
		v.Uses = nil
		if desired != nil && v.Revision == desired.Revision {
			v.Uses = append(v.Uses, mr.UseDesired)
		}
		if slices.ContainsFunc(r.Groups, func(g *mr.NodeGroup) bool { return g.Status.AtProvider.Revision == v.Revision }) {
			v.Uses = append(v.Uses, mr.UseNodeGroup, mr.UseAutoScalingGroup, mr.UseInstances)
		}
	}
}

// Settle composes a pool, and finishes what that asks for, until nothing is left
// to do. It leaves the outcome in the request, and returns the last result.
func Settle(req *compose.Request, render compose.Renderer) (compose.Result, error) {
	const rounds = 5 // An orphaning pool's replacement takes four.
	var result compose.Result
	for range rounds {
		var err error
		if result, err = compose.Compose(*req, render); err != nil {
			return result, err
		}
		req.Pool.Status, req.Observed = result.Status, Apply(result.Resources, req.Observed)
		Finish(req.Observed)
	}
	return result, nil
}
