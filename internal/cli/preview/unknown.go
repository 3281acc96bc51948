package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

func missingContent(sides ...*side) []string {
	unknown := map[string]bool{}
	for _, s := range sides {
		for _, ref := range s.missing {
			unknown[fmt.Sprintf("what %s %q holds, as it is missing from the files: taken to be valid and unchanged", ref.Kind, ref.Name)] = true
		}
	}
	return slices.Sorted(maps.Keys(unknown))
}

// doubt says where the verdict rests on facts that the files lack. Where the
// edit itself may replace nodes and no status hints otherwise, it says that it does.
func (c *Change) doubt(before, after *side, old, edited *pool.Resolved) {
	has := func(name string) bool {
		return slices.ContainsFunc(c.Fields, func(f Field) bool { return strings.Contains(f.Name, name) })
	}
	if (before.zonesUnknown || after.zonesUnknown) && has("zones") {
		c.Unknown = append(c.Unknown, "the zones of the class's subnets: nothing is replaced if the pool ends up with the same subnets")
	}
	if was, is := old.Machine.ImageID, edited.Machine.ImageID; was != is && (strings.HasPrefix(was, unknownAMI) || strings.HasPrefix(is, unknownAMI)) {
		c.Unknown = append(c.Unknown, "which AMI an SSM parameter holds: taken to be another than the one that runs")
	}
	if after.clusterUnknown && edited.Boot.SelfJoin && (old.Machine.ImageID != edited.Machine.ImageID || old.Boot.Arch != edited.Boot.Arch) {
		c.Unknown = append(c.Unknown, "the architecture of the class's image: taken to be "+edited.Boot.Arch)
	}
	pinned := func(ask string) bool { return ask != "" && ask != api.ReleaseLatest && ask != api.VersionCluster }
	tracked := slices.ContainsFunc(after.class.Spec.Images, func(image api.ClassImage) bool {
		return image.SSMParameter != "" && image.Name == cmp.Or(after.pool.Spec.Image.Name, after.class.Spec.Defaults.Image.Name)
	})
	upgrade := Roll
	if edited.BlueGreen || pool.KeepsWayBack(edited) {
		upgrade = Replace
	}
	for _, ask := range []struct {
		field, was, is, runs string
		matters              bool
	}{
		{"kubernetesVersion", before.version(), after.version(), before.pool.Status.KubernetesVersion, edited.KubernetesVersion != ""},
		{"image.release", before.release(), after.release(), before.pool.Status.Release, !edited.Boot.SelfJoin || tracked},
	} {
		switch {
		case !ask.matters || ask.is == "" || ask.is == ask.was:
		case has(ask.field) && (!after.clusterUnknown || pinned(ask.was)):
		case after.clusterUnknown:
			if !has(ask.field) {
				c.Fields = append(c.Fields, Field{ask.field, upgrade})
			}
			c.Unknown = append(c.Unknown, fmt.Sprintf("whether the nodes already have %s %s: taken not to, since the class has no status", ask.field, ask.is))
		case ask.was == "" && ask.runs == "":
			c.Unknown = append(c.Unknown, fmt.Sprintf("which %s runs: taken to be what a new pool gets, and nodes roll if theirs is older", ask.field))
		}
	}
	if !has("image") && mayHaveToMove(before, after, old) {
		c.Fields = append(c.Fields, Field{"image.release", upgrade})
		c.Unknown = append(c.Unknown, "whether the class's releases move these nodes, and when: taken to, once there is a release to move to")
	}
	if was, is := old.KubernetesVersion, edited.KubernetesVersion; !edited.Boot.SelfJoin && ami.Compare(is, was) < 0 && !after.clusterUnknown {
		c.Notes = append(c.Notes, fmt.Sprintf("EKS may refuse to take nodes back from Kubernetes %s to %s", was, is))
	}
	// EKS creates a group at the control plane's version, whatever the old one has.
	versionsUnknown := after.clusterUnknown || cmp.Or(before.version(), before.pool.Status.KubernetesVersion) == ""
	replaced := old.Group != edited.Group
	if replaced && versionsUnknown && !edited.Boot.SelfJoin && after.version() == "" && !has("kubernetesVersion") {
		c.Unknown = append(c.Unknown, "whether the nodes are behind the control plane: if so, the new group also upgrades them")
	}
	if after.clusterUnknown && has("kubernetesVersion") {
		c.Unknown = append(c.Unknown, "the control plane's version: taken to allow this one")
	}
}
