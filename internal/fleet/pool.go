package fleet

import (
	"cmp"
	"maps"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/release"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// A Pool is what its NodeGroups tell of one.
type Pool struct {
	mr.Standing
	mr.Trial

	Namespace, Name string
	// Trouble is why it needs a person, if it does.
	Trouble xpv2.ConditionReason
	// Progress is the reason of its Progressing condition, as far as the provider knows it.
	Progress xpv2.ConditionReason
	// Behind says why it still runs a release that it has to leave, if it does.
	Behind string

	// composed is true if that was from the class as it is now, and current once the provider has seen the result.
	composed, current bool
	// holdsClass is true if the class's change has failed on it.
	holdsClass bool
	// runs is the image of its oldest group, and wants that of the group which is wanted.
	runs, wants image
}

// An image is one release of an AMI type, or of one of the class's images.
type image struct{ name, version, release string }

func (p *Pool) String() string { return p.Namespace + "/" + p.Name }

// Pools returns a class's pools, by name.
func Pools(class *api.NodePoolClass, groups []mr.NodeGroup) []Pool {
	byName, basis := map[string][]*mr.NodeGroup{}, Basis(class)
	for i := range groups {
		if g := &groups[i]; g.DeletionTimestamp == nil && g.Labels[mr.LabelClass] == class.Name {
			name := g.Namespace + "/" + g.Spec.Pool.Name
			byName[name] = append(byName[name], g)
		}
	}
	pools := make([]Pool, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pools = append(pools, poolOf(class, basis, byName[name]))
	}
	return pools
}

func poolOf(class *api.NodePoolClass, basis string, groups []*mr.NodeGroup) Pool {
	slices.SortFunc(groups, func(a, b *mr.NodeGroup) int {
		return cmp.Or(a.Status.AtProvider.Created.Compare(b.Status.AtProvider.Created.Time), cmp.Compare(a.Name, b.Name))
	})
	p := Pool{Namespace: groups[0].Namespace, Name: groups[0].Spec.Pool.Name, Progress: api.ReasonPreparing}
	for _, g := range groups {
		at, state := &g.Status.AtProvider, rollout.StateOf(g)
		if t := g.Spec.ForProvider.Target; t != nil {
			p.Standing, p.Trial, p.Progress = g.Spec.ForProvider.Standing, state.Trial, cmp.Or(at.Progress.Reason, p.Progress)
			// A function of the first release says nothing of its basis, and knows no stages.
			p.composed = p.Basis == basis || (p.Basis == "" && len(class.Spec.Rollout.Stages) == 0)
			p.current = p.composed && mr.Current(g)
			p.wants = p.imageOf(g, cmp.Or(t.KubernetesVersion, at.KubernetesVersion), t.Release)
		}
		p.Trouble, p.holdsClass = cmp.Or(p.Trouble, troubleOf(g)), p.holdsClass || rollout.HoldsClass(g)
	}
	for _, g := range slices.Backward(groups) {
		if at := &g.Status.AtProvider; at.ARN != "" && at.Release != "" {
			p.runs = p.imageOf(g, at.KubernetesVersion, at.Release)
		}
	}
	if p.rules(class).Behind(p.runs.release) {
		p.Behind = p.whyBehind()
	}
	return p
}

func (p *Pool) imageOf(g *mr.NodeGroup, version, release string) image {
	if name := g.Spec.ForProvider.AMIType; name != mr.AMITypeCustom {
		return image{name, version, release}
	}
	return image{name: p.Image, release: release}
}

func (p *Pool) rules(class *api.NodePoolClass) release.Rules {
	if family := ami.FamilyOf(p.runs.name); family != "" {
		return release.OfFamily(class, family)
	}
	return release.OfImage(class, p.runs.name)
}

func troubleOf(g *mr.NodeGroup) xpv2.ConditionReason {
	switch trouble, ready := rollout.Trouble(rollout.StateOf(g)), g.GetCondition(xpv2.TypeReady).Reason; {
	case trouble != nil:
		return trouble.Reason
	case g.Status.AtProvider.State == mr.StateDegraded:
		return api.ReasonNodeGroupDegraded
	case rollout.NeedsPerson(ready):
		return ready
	case g.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcileError:
		return api.ReasonAWSError
	default:
		return ""
	}
}

// The reasons for which a pool is skipped or behind, beside verdicts and its conditions' reasons.
const (
	reasonPinned = "Pinned"
	// reasonNoRelease is a pool for which the class knows no release to move to.
	reasonNoRelease = "NoRelease"
	// reasonNotComposed is a pool that Crossplane has not composed since the class changed.
	reasonNotComposed = "NotComposed"
)

func (p *Pool) whyBehind() string {
	switch {
	case p.Invalid != "":
		return string(api.ReasonInvalid)
	case p.Trouble != "":
		return string(p.Trouble)
	case !p.current:
		return string(api.ReasonPreparing)
	case p.Open:
		return string(p.Progress)
	case p.Pinned:
		return reasonPinned
	default:
		return reasonNoRelease
	}
}
