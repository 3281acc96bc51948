package nodegroup

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// editRetry is how long an edit that EKS took, and then failed, is left alone.
const editRetry = 30 * time.Minute

// edits are what EKS can change in place.
type edits struct {
	// whole is all of the configuration's edit. With cluster access, config leaves out
	// what would kill pods.
	config, whole aws.ConfigChange
	// capped is true for an outgoing group that is being drained, and must not grow.
	capped bool
	// floor is the size of a successor whose pods are coming back to an outgoing group.
	floor int32
	// groupTags are the node group's, and scalingTags its Auto Scaling group's, to
	// which EKS passes none on.
	groupTags, scalingTags aws.TagChange
	// failure is why EKS failed the last edit, if it did.
	failure *api.Failure
}

func tagging(group string) string { return "tag node group " + group }

func (p *planner) tagging() string       { return tagging(p.ref.Name) }
func (p *planner) refusedConfig() string { return "refused config of " + p.ref.Name }

func (p *planner) configuring(change aws.ConfigChange) string {
	text, _ := json.Marshal(change) //nolint:errchkjson // It is plain data.
	return "configure node group " + p.ref.Name + " " + string(text)
}

func (p *planner) gatherEdits() {
	p.findTags()
	facts := rollout.Edits{Refused: p.Memory.Within(p.Poll, p.refusedConfig())}
	if p.group.Serving() {
		p.findConfig(&facts)
	}
	switch {
	case p.edits.groupTags.Empty() && p.edits.scalingTags.Empty():
	case p.MayHaveWritten(p.tagging()) || p.tagsRefused(p.ref.Name):
		// On a stale read, the record of our keys would lose one that was just set.
		facts.Tags = rollout.EditPending
	default:
		facts.Tags = rollout.EditDue
	}
	p.facts.Edits = facts
}

func (p *planner) configure(ctx context.Context, change aws.ConfigChange) error {
	err := p.Write(p.configuring(change), func() error { return p.AWS.ConfigureNodeGroup(ctx, p.ref, change) })
	if reconcile.Refused(err) && !aws.IsInUse(err) {
		p.Memory.Mark(p.refusedConfig())
		p.Memory.Mark("refused " + p.configuring(change))
	} else if err == nil {
		p.Event(corev1.EventTypeNormal, "NodeGroupUpdated", "Updating node group %s in place", p.ref.Name)
	}
	return err
}

// groupTags returns the tags that the group should have. An outgoing group keeps its
// own, but is marked as ours all the same.
func (p *planner) groupTags() map[string]string {
	var tags map[string]string
	if p.target != nil {
		tags = reconcile.Tags(p.Identity, p.target.Tags)
	} else {
		tags = maps.Clone(p.group.Tags)
	}
	if class := p.resource.Labels[mr.LabelClass]; class != "" {
		tags[naming.TagClass] = class
	}
	if t := p.Template; t != nil && naming.Manages(t) {
		tags[naming.TagManager] = naming.TermOf(t)
	}
	return tags
}

func (p *planner) tagsRefused(group string) bool {
	return p.Memory.Within(p.Poll/2, "refused "+tagging(group))
}

// awaitsTerm reports whether a group has yet to be tagged with our term, and AWS has not refused that.
func (p *planner) awaitsTerm(g *inventory.Group) bool {
	t := p.Template
	return t != nil && naming.Manages(t) && g.Tags[naming.TagManager] != naming.TermOf(t) && !p.tagsRefused(g.Name)
}

func (p *planner) findTags() {
	p.edits.groupTags = reconcile.Retag(p.group.Tags, p.groupTags())
	if g := p.group.Scaling; g != nil && p.target != nil && p.group.Serving() {
		p.edits.scalingTags = reconcile.Retag(g.Tags, reconcile.Tags(p.Identity, scalingTags(p.target, p.Identity, g.Tags)))
	}
}

func (p *planner) tag(ctx context.Context) error {
	err := p.Write(p.tagging(), func() error {
		if err := p.AWS.TagNodeGroup(ctx, p.group.ARN, p.edits.groupTags); err != nil {
			return err
		}
		return p.AWS.TagScalingGroup(ctx, p.group.ScalingGroup, p.edits.scalingTags)
	})
	if reconcile.Refused(err) {
		p.Memory.Mark("refused " + p.tagging()) // so that other edits get their turn
	}
	if err == nil && p.was.State == mr.StateCreating && p.edits.groupTags.Empty() && p.group.Scaling != nil {
		p.settleNewGroup()
	}
	return err
}

// settleNewGroup ends a creation whose last step was to tag the Auto Scaling group, without reading it all again.
func (p *planner) settleNewGroup() {
	p.facts.Edits.Tags = rollout.EditDone
	next, action := rollout.Decide(p.state, p.facts, time.Now())
	if rollout.Progress(next).Reason == api.ReasonSettled && action.Same(rollout.Action{}) && p.facts.Cluster == nil && len(p.others) == 0 {
		maps.Copy(p.group.Scaling.Tags, p.edits.scalingTags.Set) // The next listing is compared with these.
		p.Finished()
		p.report(next)
	}
}

// scalingTags adds what Cluster Autoscaler needs to scale a group up from zero. A hint gives way to anyone else's.
func scalingTags(t *mr.Target, identity naming.Identity, have map[string]string) map[string]string {
	const prefix = naming.AutoscalerPrefix + "node-template/"
	tags := map[string]string{}
	maps.Copy(tags, t.Tags)
	for key, value := range t.Labels {
		tags[prefix+"label/"+key] = value
	}
	for _, taint := range t.Taints {
		tags[prefix+"taint/"+taint.Key] = taint.Value + ":" + taint.Effect
	}
	// A pool may have used all of the room before there were these.
	if ours := identity.Labels(); len(tags)+len(ours) <= naming.MaxScalingTags {
		for key, value := range ours {
			tags[prefix+"label/"+key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.Hints)) {
		if _, own := tags[prefix+key]; !own && !reconcile.Foreign(have, prefix+key) && len(tags) < naming.MaxScalingTags {
			tags[prefix+key] = t.Hints[key]
		}
	}
	return tags
}
