package simulation

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func identityOf(name string) naming.Identity {
	return naming.InClass(&classModel{}.manifest().Spec, namespace, name)
}

func groupsOf(s awssim.Snapshot, p *poolModel) []awssim.Group {
	return slices.DeleteFunc(slices.Clone(s.Groups), func(g awssim.Group) bool { return g.Foreign || g.Tags[naming.TagPool] != p.name })
}

func serving(g awssim.Group) bool {
	return g.Status == ekstypes.NodegroupStatusActive || g.Status == ekstypes.NodegroupStatusUpdating || g.Status == ekstypes.NodegroupStatusDegraded
}

func rolls(g *awssim.Group) []awssim.Update {
	return slices.DeleteFunc(slices.Clone(g.Updates), func(u awssim.Update) bool { return u.Work != awssim.VersionUpdate })
}

// watch checks the promises around every write to AWS.
func (h *history) watch() {
	var before awssim.Snapshot
	h.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
		if call.Write {
			before = h.AWS.Snapshot()
		}
		return nil
	}})
	h.AfterCall = func(call awssim.Call) {
		if !call.Write {
			return
		}
		h.awsWrites++
		after := h.AWS.Snapshot()
		h.noteCall(call)
		h.checkLaunchable(after)
		h.noteCrowding(before)
		h.checkWriter(call, before, after)
		switch in := call.Input.(type) {
		case *eks.UpdateNodegroupVersionInput:
			if was, is := before.Group(*in.NodegroupName), after.Group(*in.NodegroupName); was != nil && is != nil && len(is.Updates) > len(was.Updates) {
				h.checkRoll(before, was, is.Updates[len(is.Updates)-1])
			}
		case *eks.CreateNodegroupInput:
			if is := after.Group(*in.NodegroupName); is != nil && before.Group(*in.NodegroupName) == nil {
				h.checkCreation(before, is)
			}
		case *eks.DeleteNodegroupInput:
			if was := before.Group(*in.NodegroupName); was != nil && serving(*was) {
				h.checkRetirement(before, was)
			}
		case *eks.UpdateNodegroupConfigInput:
			if was := before.Group(*in.NodegroupName); was != nil && !was.Foreign && in.ScalingConfig != nil {
				h.checkResize(was, in.ScalingConfig)
			}
		case *ec2.DeleteLaunchTemplateInput:
			for _, p := range h.pools {
				if name := identityOf(p.name).Template(); !p.leaving && len(groupsOf(before, p)) > 0 && before.Template(name) != nil && after.Template(name) == nil {
					h.violate("promise 9: %s was deleted, and its pool was not", name)
				}
			}
		}
	}
}

func (h *history) noteCall(call awssim.Call) {
	if !h.verbose {
		return
	}
	detail := ""
	switch in := call.Input.(type) {
	case *eks.UpdateNodegroupVersionInput:
		detail = *in.NodegroupName + " to version " + *in.LaunchTemplate.Version + " " + awssdk.ToString(in.ReleaseVersion)
	case *eks.CreateNodegroupInput:
		detail = *in.NodegroupName + " at version " + *in.LaunchTemplate.Version
	case *eks.DeleteNodegroupInput:
		detail = *in.NodegroupName
	}
	if h.Caller() != h.Plane {
		detail += " (old plane)"
	}
	h.note("    %s %s %s", call.Operation, detail, call.Code())
}

// checkLaunchable is promise 1, and promise 5 for templates: any version that
// exists could start a node, and shows no Secret.
func (h *history) checkLaunchable(s awssim.Snapshot) {
	h.AWS.Probe()
	for _, v := range h.AWS.Violations() {
		promise := "promise 1"
		if v.Kind == awssim.TouchedForeign {
			promise = "promise 8"
		}
		h.violate("%s: %s", promise, v)
	}
	for _, t := range s.Templates {
		for _, v := range t.Versions {
			for _, ref := range v.References {
				o := s.Object(ref.Key)
				intact := o != nil && o.Current != nil && (len(ref.Checksums) == 0 || slices.Contains(ref.Checksums, o.Current.SHA256))
				if !intact && !h.spoilt[ref.Key] {
					h.violate("promise 1: version %d of %s names %s, which is missing or altered", v.Number, t.Name, ref.Key)
				}
			}
			if !h.read[v.Description] {
				h.read[v.Description] = true
				if holds(v.UserData, marker) {
					h.violate("promise 5: version %d of %s shows a Secret", v.Number, t.Name)
				}
			}
		}
	}
}

func holds(userData []byte, text string) bool {
	return slices.ContainsFunc(awssim.Decode(userData), func(part []byte) bool { return bytes.Contains(part, []byte(text)) })
}

func (h *history) owner(g *awssim.Group) *poolModel {
	return h.pools[slices.IndexFunc(h.pools, func(p *poolModel) bool { return p.name == g.Tags[naming.TagPool] })]
}

// checkRoll is promise 3.
func (h *history) checkRoll(s awssim.Snapshot, g *awssim.Group, u awssim.Update) {
	p := h.owner(g)
	if p.ran = append(p.ran, targetOf(g, g.Template, g.Release)); rollsBack(p, g, u) && p.asked <= p.attempts.asked {
		p.attempts.undoable = false
		return
	}
	if rollsBack(p, g, u) && time.Since(g.Modified) < propagation {
		p.asked++ // It may have been decided before the last edit was heard of.
	}
	h.checkAttempt(p, "a roll of "+g.Name, targetOf(g, u.Template, u.Release))
	h.checkStart(s, p, "a roll of "+g.Name, u.Template.Description == g.Template.Description && u.Release == g.Release)

	if past := rolls(g); len(past) > 0 {
		last := past[len(past)-1]
		if last.Status == ekstypes.UpdateStatusFailed && last.Template.Description == u.Template.Description && last.Release == u.Release && p.retries == 0 {
			h.violate("promise 3: a roll of %s that had failed was tried again unasked", g.Name)
		}
	}
	image := func(v awssim.Version) string { return awssdk.ToString(v.Data.ImageId) }
	upgrades := image(u.Template) != image(g.Template)
	if g.AMIType != ekstypes.AMITypesCustom {
		upgrades = u.Release != g.Release || u.KubernetesVersion != g.KubernetesVersion
	}
	if upgrades && !p.mayUpgrade {
		h.violate("promise 3: a roll took %s from %s to %s unasked", g.Name, g.Release, u.Release)
	}
}

func (h *history) checkCreation(s awssim.Snapshot, g *awssim.Group) {
	p := h.owner(g)
	if h.Cluster != nil {
		h.drains.born[g.ARN] = time.Now()
	}
	others := slices.DeleteFunc(groupsOf(s, p), func(other awssim.Group) bool { return !serving(other) || time.Since(other.Modified) < timing.Settle })
	if len(others) == 0 {
		return
	}
	if last := p.attempts.successor; last != nil && p.latest && last.Name == g.Name && last.KubernetesVersion != g.KubernetesVersion {
		p.asked++ // For a group that has yet to be made, Latest is a release of the cluster's new version.
	}
	p.attempts.successor = g
	h.checkAttempt(p, "a replacement by "+g.Name, targetOf(g, g.Template, g.Release))
	h.checkStart(s, p, "a replacement by "+g.Name, false)
	if old := others[0]; len(others) == 1 && old.KubernetesVersion == g.KubernetesVersion && old.Release != g.Release && !p.mayUpgrade {
		h.violate("promise 3: a replacement took %s from %s to %s unasked", p.name, old.Release, g.Release)
	}
}

// checkStart holds for anything that begins to replace nodes.
func (h *history) checkStart(s awssim.Snapshot, p *poolModel, what string, toReached bool) {
	if p.asked--; p.asked < 0 {
		h.violate("promise 3: nothing asked for %s", what)
	}
	if brake := h.brake(p, toReached); brake != "" {
		h.violate("promise 10: %s began while %s", what, brake)
	}
	// The provider may be slow between its look at the clock and its call.
	if late := time.Since(time.Now().Truncate(windowEvery)); h.heard(p, p.windowedAt) && p.override == nil && late > windowLength+time.Minute {
		h.violate("promise 10: %s began outside the pool's window", what)
	}

	rolling := int32(0)
	for _, other := range h.pools {
		if other != p && !other.leaving && !h.adopting && slices.ContainsFunc(groupsOf(s, other), func(g awssim.Group) bool {
			return slices.ContainsFunc(rolls(&g), func(u awssim.Update) bool { return u.Ended.IsZero() })
		}) {
			rolling++
		}
	}
	if rolling >= h.class.maxConcurrent {
		h.violate("%s began while the class's slots were taken", what)
	}
}

// checkRetirement is promise 9, for a serving group that is deleted.
func (h *history) checkRetirement(s awssim.Snapshot, g *awssim.Group) {
	p := h.owner(g)
	if p.leaving {
		return
	}
	// No read may show yet what someone has just done to the successor.
	succeeded := time.Since(p.brokenAt) < timing.Settle ||
		slices.ContainsFunc(groupsOf(s, p), func(other awssim.Group) bool { return other.Name != g.Name && serving(other) })
	if !succeeded {
		h.violate("promise 9: %s was deleted with no group to take its place", g.Name)
	}
	h.checkSoak(s, p, g)
	if brake := h.brake(p, true); brake != "" {
		h.violate("promise 10: %s was deleted while %s", g.Name, brake)
	}
}

// checkResize is promise 9, for a group that is made smaller than its pool has asked.
func (h *history) checkResize(g *awssim.Group, to *ekstypes.NodegroupScalingConfig) {
	p := h.owner(g)
	// With cluster access a group is capped at its live size, so that it does not grow while it is drained.
	capped := h.Cluster != nil && to.MaxSize != nil && (*to.MaxSize >= g.Size.Desired || h.justScaled(p))
	if to.MaxSize != nil && *to.MaxSize < min(p.leastMax, g.Size.Max) && !capped {
		h.violate("promise 9: the most nodes of %s were cut to %d", g.Name, *to.MaxSize)
	}
	// EKS has no conditional write, so a size that was set a moment ago can be overwritten.
	if to.DesiredSize != nil && *to.DesiredSize < min(p.leastMax, g.Size.Desired) && time.Since(p.scaledAt) > timing.Settle && (h.Cluster == nil || !h.justScaled(p)) {
		h.violate("promise 9: %s was cut from %d nodes to %d", g.Name, g.Size.Desired, *to.DesiredSize)
	}
}

// checkSecrets is promise 5 for all that people can read in Kubernetes.
func (h *history) checkSecrets(texts ...string) {
	for _, text := range texts {
		if strings.Contains(text, marker) || slices.ContainsFunc(encodedMarkers, func(m string) bool { return strings.Contains(text, m) }) {
			h.violate("promise 5: a Secret shows in %.200s", text)
		}
	}
}
