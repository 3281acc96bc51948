package nodegroup

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// editRetry is how long an edit that EKS took, and then failed, is left alone.
const editRetry = 30 * time.Minute

// edits are what EKS can change in place.
type edits struct {
	config aws.ConfigChange
	// groupTags are the node group's, and scalingTags its Auto Scaling group's, to
	// which EKS passes none on.
	groupTags, scalingTags aws.TagChange
	// failure is why EKS failed the last edit, if it did.
	failure *api.Failure
}

func (p *planner) tagging() string       { return "tag node group " + p.ref.Name }
func (p *planner) refusedConfig() string { return "refused config of " + p.ref.Name }

func (p *planner) configuring() string {
	text, _ := json.Marshal(p.edits.config) //nolint:errchkjson // It is plain data.
	return "configure node group " + p.ref.Name + " " + string(text)
}

func (p *planner) gatherEdits() {
	if p.group.Serving() {
		p.findConfig()
	}
	p.findTags()
	facts := rollout.Edits{Refused: p.Memory.Within(p.Poll, p.refusedConfig()), NewTerm: p.edits.groupTags.Set[naming.TagManager] != ""}
	switch {
	case reflect.ValueOf(p.edits.config).IsZero():
	case p.Wrote(p.configuring()):
		facts.Config = rollout.EditPending
	case p.edits.failure != nil && p.Memory.Within(editRetry, p.configuring()):
		facts.Failure = p.edits.failure
	default:
		facts.Config = rollout.EditDue
	}
	switch {
	case p.edits.groupTags.Empty() && p.edits.scalingTags.Empty():
	case p.MayHaveWritten(p.tagging()) || p.Memory.Within(p.Poll/2, "refused "+p.tagging()):
		// On a stale read, the record of our keys would lose one that was just set.
		facts.Tags = rollout.EditPending
	default:
		facts.Tags = rollout.EditDue
	}
	p.facts.Edits = facts
}

func (p *planner) findConfig() {
	if p.target != nil {
		p.edits.config = p.resize(p.facts.Floor())
		addEdits(&p.edits.config, p.group.GroupSpec, p.target)
		return
	}
	p.edits.config = p.resize(0)
	if pace := p.group.Pace; pace.MaxUnavailable > p.spec.Scaling.Max {
		pace.MaxUnavailable = p.spec.Scaling.Max // EKS refuses more than the group can have.
		p.edits.config.Pace = &pace
	}
}

func (p *planner) configure(ctx context.Context) error {
	err := p.Write(p.configuring(), func() error { return p.AWS.ConfigureNodeGroup(ctx, p.ref, p.edits.config) })
	if reconcile.Refused(err) && !aws.IsInUse(err) {
		p.Memory.Mark(p.refusedConfig())
	} else if err == nil {
		p.Event(corev1.EventTypeNormal, "NodeGroupUpdated", "Updating node group %s in place", p.ref.Name)
	}
	return err
}

// resize leaves the desired size to the autoscaler, unless it is out of bounds.
func (p *planner) resize(floor int32) aws.ConfigChange {
	var change aws.ConfigChange
	have, want, live := p.group.Size, p.spec.Scaling, p.group.LiveSize()
	if have.Min == want.Min && have.Max == want.Max && live >= floor {
		return change
	}
	change.Min, change.Max = &want.Min, &want.Max
	// EKS checks the bounds against its own figure, which trails the live one.
	if desired := rollout.Clamp(max(live, floor), want); desired != live || rollout.Clamp(have.Desired, want) != have.Desired {
		change.Desired = &desired
	}
	return change
}

func addEdits(change *aws.ConfigChange, have aws.GroupSpec, want *mr.Target) {
	for key, value := range want.Labels {
		if have.Labels[key] != value {
			if change.SetLabels == nil {
				change.SetLabels = map[string]string{}
			}
			change.SetLabels[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(have.Labels)) {
		if _, wanted := want.Labels[key]; !wanted {
			change.RemoveLabels = append(change.RemoveLabels, key)
		}
	}
	for _, taint := range want.Taints {
		if !slices.Contains(have.Taints, taint) {
			change.SetTaints = append(change.SetTaints, taint)
		}
	}
	for _, taint := range have.Taints {
		// A key and an effect make a taint, so a new value is an update.
		if !slices.ContainsFunc(want.Taints, func(t api.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			change.RemoveTaints = append(change.RemoveTaints, taint)
		}
	}
	if have.Repair != want.Repair {
		change.Repair = &want.Repair
	}
	if have.Pace != want.Pace {
		change.Pace = &want.Pace
	}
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

func (p *planner) findTags() {
	p.edits.groupTags = reconcile.Retag(p.group.Tags, p.groupTags())
	if g := p.group.Scaling; g != nil && p.target != nil && p.group.Serving() {
		p.edits.scalingTags = reconcile.Retag(g.Tags, reconcile.Tags(p.Identity, scalingTags(p.target)))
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
	return err
}

// scalingTags adds what Cluster Autoscaler needs to scale a group up from zero.
func scalingTags(t *mr.Target) map[string]string {
	const prefix = "k8s.io/cluster-autoscaler/node-template/"
	tags := map[string]string{}
	maps.Copy(tags, t.Tags)
	for key, value := range t.Labels {
		tags[prefix+"label/"+key] = value
	}
	for _, taint := range t.Taints {
		tags[prefix+"taint/"+taint.Key] = taint.Value + ":" + taint.Effect
	}
	return tags
}
