package pool

import (
	"slices"
	"strconv"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/release"
)

// A group has the name of its shape, unless it took the place of another of that
// shape. No name is stored: a group that has the target is the one that is wanted,
// whatever it is called and whatever the strategy is now.

// chooseGroup resolves a pool, and names the group that it wants.
func chooseGroup(in Inputs) (*Resolved, error) {
	oldest, err := resolveFor(in, 0)
	same := ofShape(in.Running.Groups, oldest)
	for i, g := range same {
		p, err := oldest, err
		if i > 0 {
			p, err = resolveFor(in, i)
		}
		if err == nil && g.has(&p.Target) {
			p.Group = g.Name
			return p, nil
		}
	}

	switch p, cluster := oldest, in.Class.Status.Cluster.Version; {
	case err != nil:
		return nil, err
	case len(same) == 0:
		p.Group = p.Identity.Group(p.Shape)
		if named := ofShape(in.Running.Named, p); len(named) > 0 {
			p.Group = named[0].Name
		}
	case slices.Contains(in.Running.Failed, twin(p, same)):
		p.Group = twin(p, same) // Whatever the strategy is now, what has failed is not rolled onto nodes that serve.
	case p.Moved && !p.Drain.ClusterAccess:
		p.Group = same[0].Name // Only a roll then respects disruption budgets.
	case p.Shape.AMIType != mr.AMITypeCustom && p.KubernetesVersion != cluster:
		if p.BlueGreen {
			var faults Faults
			faults.Add("spec.rollout.strategy", "BlueGreen needs a new node group, which EKS creates only at the control plane's %s, and these nodes are %s: "+
				"move kubernetesVersion, and any pinned release, to that, or use strategy Default", cluster, p.KubernetesVersion)
			return nil, faults.Err()
		}
		p.Group = same[0].Name
	case p.BlueGreen || (KeepsWayBack(p) && same[0].upgradedBy(&p.Target)) || same[0].downgradedByClass(p):
		p.Group = twin(p, same)
	default:
		p.Group = same[0].Name
	}
	return oldest, nil
}

// KeepsWayBack reports whether a pool takes a newer version or release in a new group.
// EKS may refuse a downgrade, so a roll that has succeeded could not be undone.
func KeepsWayBack(p *Resolved) bool {
	return p.Target.Gate.Rollback && p.Drain.ClusterAccess && !p.Target.Pace.Minimal
}

// ofShape returns those groups that have a pool's shape.
func ofShape(groups []RunningGroup, p *Resolved) []RunningGroup {
	name := p.Identity.Group(p.Shape)
	return slices.DeleteFunc(slices.Clone(groups), func(g RunningGroup) bool { return g.Name != name && p.Identity.Group(g.Shape) != name })
}

// has reports whether a group has reached a target, or is being rolled to it.
func (g RunningGroup) has(t *mr.Target) bool {
	alike := func(a, b string) bool { return a == "" || b == "" || a == b } // A group that has just been created reports nothing.
	return g.Change == t.Gate.Change || (alike(g.Revision, t.Revision) && alike(g.KubernetesVersion, t.KubernetesVersion) && alike(g.Release, t.Release))
}

func (g RunningGroup) upgradedBy(t *mr.Target) bool {
	return ami.Compare(t.KubernetesVersion, g.KubernetesVersion) > 0 || ami.Compare(t.Release, g.Release) > 0
}

// downgradedByClass reports whether a pool leaves a blocked release for an older one, with its
// pods drained. EKS may refuse to roll to that.
func (g RunningGroup) downgradedByClass(p *Resolved) bool {
	older := p.Target.Release != "" && ami.Compare(p.Target.Release, g.Release) < 0
	return older && release.Blocked(p.Sources.Class, g.Release) && p.Drain.ClusterAccess && !p.Target.Pace.Minimal
}

// twin returns a name for the target that no running group has. One that was made for
// this target may have been rolled to another since.
func twin(p *Resolved, running []RunningGroup) string {
	for n := 0; ; n++ {
		name := p.Identity.Twin(p.Shape, p.Target.Gate.Change, strconv.Itoa(n))
		if !slices.ContainsFunc(running, func(g RunningGroup) bool { return g.Name == name }) {
			return name
		}
	}
}
