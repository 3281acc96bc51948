package inventory

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// Listed returns those versions that hold a revision of the pool. One made by
// hand from a version of ours is not ours to delete, but needs its object too.
func Listed(identity naming.Identity, versions []aws.TemplateVersion) []mr.Version {
	var listed []mr.Version
	for _, v := range versions {
		if info, ours := naming.ParseDescription(v.Description); ours {
			_, tags := naming.SplitTags(v.InstanceTags)
			listed = append(listed, mr.Version{Number: v.Number, RevisionInfo: info, ImageID: v.ImageID, AutoscalerTags: tags, Created: new(metav1.NewTime(v.Created).Rfc3339Copy())})
		} else if info, named := identity.ParseInstanceTags(v.InstanceTags); named {
			listed = append(listed, mr.Version{Number: v.Number, RevisionInfo: info, ImageID: v.ImageID, Uses: []mr.Use{mr.UseNotOurs}})
		}
	}
	return listed
}

// Ours returns the index of the first version of a revision that we created, or -1.
func Ours(versions []mr.Version, revision string) int {
	return slices.IndexFunc(versions, func(v mr.Version) bool {
		return v.Revision == revision && v.Number > 0 && !slices.Contains(v.Uses, mr.UseNotOurs)
	})
}

// AddUse records one more reason to keep a version.
func AddUse(v *mr.Version, use mr.Use) {
	if !slices.Contains(v.Uses, use) {
		v.Uses = append(slices.Clone(v.Uses), use)
		slices.Sort(v.Uses)
	}
}

// Uses returns the pool's versions, each with what uses it in AWS, and after
// them the revisions that are in use although their version is gone.
func (s Inventory) Uses(identity naming.Identity) []mr.Version {
	versions := Listed(identity, s.Versions)
	byNumber := func(number int64, use mr.Use) {
		for i := range versions {
			// An update that does not tell its version could be to any.
			if versions[i].Number > 0 && (versions[i].Number == number || number == 0) {
				AddUse(&versions[i], use)
			}
		}
	}
	byRevision := func(info mr.RevisionInfo, use mr.Use) {
		i := Ours(versions, info.Revision)
		if i < 0 {
			i = slices.IndexFunc(versions, func(v mr.Version) bool { return v.Revision == info.Revision })
		}
		if i < 0 {
			i, versions = len(versions), append(versions, mr.Version{RevisionInfo: info})
		}
		AddUse(&versions[i], use)
	}

	for _, g := range s.Groups {
		if len(s.Versions) > 0 && g.Template.ID == s.Versions[0].TemplateID {
			byNumber(g.Template.Number(), mr.UseNodeGroup)
			byNumber(g.fallback(), mr.UseNodeGroup)
			if good := rollout.ParseLastGood(g.Tags[naming.TagLastGood]); good.TemplateVersion > 0 {
				byNumber(good.TemplateVersion, mr.UseLastGood)
			}
			if u := g.Running; u != nil && (u.Roll || u.ID == "") {
				byNumber(u.Target.Template.Number(), mr.UseRunningUpdate)
			}
			for _, u := range g.Failed {
				byNumber(u.Target.Template.Number(), mr.UseFailedUpdate)
			}
		}
		if g.Launches.Revision != "" {
			byRevision(g.Launches, mr.UseAutoScalingGroup)
		}
	}
	for _, info := range slices.SortedFunc(slices.Values(s.Instances), func(a, b mr.RevisionInfo) int { return cmp.Compare(a.Revision, b.Revision) }) {
		byRevision(info, mr.UseInstances)
	}
	return versions
}

// fallback returns the version that a group goes back to if a roll fails, or 0 if
// that could be any. During a roll, EKS may report the target instead.
func (g GroupInventory) fallback() int64 {
	reported := g.Template.Number()
	switch {
	case g.State != mr.StateUpdating && g.Running == nil:
		return reported
	case g.LastSuccess != nil:
		return g.LastSuccess.Target.Template.Number()
	}
	// It is the version that the group was created with, which no update names.
	isTarget := func(u aws.Update) bool { return u.Target.Template.Number() == reported }
	if slices.ContainsFunc(g.Failed, isTarget) || (g.Running != nil && isTarget(*g.Running)) {
		return 0
	}
	return reported
}

// Needs says why a revision's object must stay, and with which payload. Why is
// empty if nothing needs it.
func (s Inventory) Needs(identity naming.Identity, revision string) (why string, payload *mr.Payload) {
	for _, v := range s.Uses(identity) {
		switch {
		case v.Revision != revision || v.Payload == nil:
		case v.Number > 0:
			return fmt.Sprintf("version %d of launch template %s names it", v.Number, identity.Template()), v.Payload
		case slices.Contains(v.Uses, mr.UseAutoScalingGroup):
			return "an Auto Scaling group still launches it", v.Payload
		default:
			return "instances that booted from it are still there", v.Payload
		}
	}
	if i := slices.IndexFunc(s.Groups, s.unreadable); i >= 0 {
		return "node group " + s.Groups[i].Name + " may launch a version that cannot be read", nil
	}
	return "", nil
}

// unreadable reports whether a group may launch a version that someone has
// deleted, and of which no copy can be read yet.
func (s Inventory) unreadable(g GroupInventory) bool {
	if u := g.Running; u != nil && u.Roll && !s.has(g.Template.ID, u.Target.Template) {
		return true
	}
	launches := g.State == mr.StateCreating || g.Scaling != nil
	return launches && g.Launches.Revision == "" && !s.has(g.Template.ID, g.Template)
}

func (s Inventory) has(templateID string, ref aws.TemplateRef) bool {
	return slices.ContainsFunc(s.Versions, func(v aws.TemplateVersion) bool { return v.TemplateID == templateID && v.Number == ref.Number() })
}
