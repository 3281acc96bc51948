package compose

import (
	"cmp"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// find returns the first item that matches, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func (r Resources) group(externalName string) *mr.NodeGroup {
	return find(r.Groups, func(g *mr.NodeGroup) bool { return meta.GetExternalName(g) == externalName })
}

func (r Resources) object(revision string) *mr.Object {
	return find(r.Objects, func(o *mr.Object) bool { return o.Spec.ForProvider.Revision == revision })
}

func (r Resources) secret(name string) *Secret {
	return find(r.Secrets, func(s *Secret) bool { return s.Name == name })
}

// reported returns what the template's status says of AWS.
func (r Resources) reported() *mr.LaunchTemplateObservation {
	if r.Template == nil {
		return &mr.LaunchTemplateObservation{}
	}
	return &r.Template.Status.AtProvider
}

// version returns the first version of a revision, which is the one whose bytes count.
func (r Resources) version(revision string) (mr.Version, bool) {
	for _, v := range r.reported().Versions {
		if v.Revision == revision {
			return v, true
		}
	}
	return mr.Version{}, false
}

// asked returns the revision that the template was last asked for, if any.
func (r Resources) asked() *mr.Revision {
	if r.Template == nil {
		return nil
	}
	return r.Template.Spec.ForProvider.Desired
}

// inUse reports whether nodes run a revision, or may start from it.
func (r Resources) inUse(revision string) bool {
	return r.reported().InUse(revision) ||
		slices.ContainsFunc(r.Groups, func(g *mr.NodeGroup) bool { return g.Status.AtProvider.Revision == revision })
}

// alive reports whether a group is in EKS, and is not on its way out.
func alive(g *mr.NodeGroup) bool {
	return g != nil && g.DeletionTimestamp == nil && g.Status.AtProvider.ARN != "" && !leaving(g.Status.AtProvider.State)
}

func leaving(state string) bool {
	return state == mr.StateDeleting || state == mr.StateDeleteFailed
}

func ready(r mr.Resource) bool {
	return r.GetDeletionTimestamp() == nil && r.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue
}

// serving reports whether any group's nodes serve.
func (r Resources) serving() bool {
	return slices.ContainsFunc(r.Groups, func(g *mr.NodeGroup) bool { return ready(g) })
}

// currentGroup returns the group whose nodes serve: the oldest outgoing one while it stays.
// name is that of the group which is wanted.
func (r Resources) currentGroup(name string) *mr.NodeGroup {
	own := r.group(name)
	outgoing := find(slices.SortedStableFunc(slices.Values(r.Groups), byAge), func(g *mr.NodeGroup) bool { return meta.GetExternalName(g) != name && ready(g) })
	switch {
	case outgoing != nil && (own == nil || !ready(own) || rollout.Follows(rollout.StateOf(own))):
		return outgoing
	case alive(own):
		return own
	default:
		return nil
	}
}

func runningGroup(g *mr.NodeGroup) pool.RunningGroup {
	at := g.Status.AtProvider
	return pool.RunningGroup{
		Name: meta.GetExternalName(g), Shape: g.Spec.ForProvider.GroupShape, AMIType: g.Spec.ForProvider.AMIType,
		Revision: at.Revision, KubernetesVersion: at.KubernetesVersion, Release: at.Release, Change: rollout.Begun(rollout.StateOf(g)),
	}
}

// movingTo returns the revision that nodes are moving to, where that is known, and
// whether any are.
func (r Resources) movingTo() (revision string, moving bool) {
	for _, g := range r.Groups {
		switch s := rollout.StateOf(g); {
		case s.Phase == mr.PhaseRolling || (s.Phase == mr.PhaseVerifying && s.Predecessor == ""):
			return s.Attempts.Revision, true
		case rollout.Replacing(s):
			revision, moving = cmp.Or(s.LastGood.Revision, s.Attempts.Revision), true
		}
	}
	return revision, moving
}

// byAge goes by EKS, since a rebuilt control plane makes resources in another order.
func byAge(a, b *mr.NodeGroup) int {
	return a.Status.AtProvider.Created.Compare(b.Status.AtProvider.Created.Time)
}

// running returns what the fields that keep what runs should keep.
func (r Resources) running() pool.Running {
	running := pool.Running{Revisions: r.reported().Versions}
	keep := func(id, fingerprint string) {
		if id != "" {
			running.Images = append(running.Images, pool.RunningImage{ID: id, Fingerprint: fingerprint})
		}
	}
	keepUsed := func(use mr.Use) {
		for _, v := range slices.Backward(r.reported().Versions) {
			if slices.Contains(v.Uses, use) {
				keep(v.ImageID, v.Fingerprint)
			}
		}
	}

	// Once nodes are moving, the AMI to keep is the one that they are moving to. The
	// template may have been asked for a newer one since.
	destination, moving := r.movingTo()
	if v, ok := r.version(destination); ok {
		keep(v.ImageID, v.Fingerprint)
	} else if moving {
		keepUsed(mr.UseRunningUpdate)
	}
	for _, g := range slices.SortedStableFunc(slices.Values(r.Groups), byAge) {
		if hasTarget(g) {
			running.Named = append(running.Named, runningGroup(g))
		}
		at := g.Status.AtProvider
		if at.State == mr.StateCreateFailed {
			running.Failed = append(running.Failed, meta.GetExternalName(g))
		}
		if !alive(g) || at.State == mr.StateCreateFailed {
			continue
		}
		running.Groups = append(running.Groups, runningGroup(g))
		if v, ok := r.version(at.Revision); ok && !moving {
			keep(v.ImageID, v.Fingerprint)
		}
	}
	var reported []pool.RunningGroup
	for _, g := range r.reported().NodeGroups {
		if !leaving(g.State) {
			reported = append(reported, pool.RunningGroup{Name: g.Name, Shape: g.GroupShape})
		}
	}
	running.Named = append(reported, running.Named...)
	if asked := r.asked(); asked != nil && asked.ImageID != "" {
		running.Images = append(running.Images, pool.RunningImage{ID: asked.ImageID, Fingerprint: asked.Fingerprint, Asked: true})
	}
	// On a rebuilt control plane, the template's report is all that there is.
	keepUsed(mr.UseRunningUpdate)
	keepUsed(mr.UseNodeGroup)
	return running
}

// unfit returns what the provider has found wrong with what a template asks for.
func (r Resources) unfit(t *mr.LaunchTemplate) (faults pool.Faults) {
	if check := r.reported().Check; len(check.Faults) > 0 && check.Of == naming.CheckOf(&t.Spec.ForProvider) {
		for _, f := range check.Faults {
			faults.Add(f.Field, "%s", f.Message)
		}
	}
	return faults
}
