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
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// editRetry is how long an edit that EKS took, and then failed, is left alone.
const editRetry = 30 * time.Minute

func (p *planner) refusedConfig() string { return "refused config of " + p.ref.Name }

// configure plans the edits that EKS makes in place. The size is raised to floor.
// It is done, for now, also with an edit that has failed, and then says so.
func (p *planner) configure(floor int32) (next reconcile.Plan, done bool) {
	change := p.resize(floor)
	if p.target != nil {
		addEdits(&change, p.group.GroupSpec, p.target)
	} else if pace := p.group.Pace; pace.MaxUnavailable > p.spec.Scaling.Max {
		pace.MaxUnavailable = p.spec.Scaling.Max // EKS refuses more than the group can have.
		change.Pace = &pace
	}
	if reflect.ValueOf(change).IsZero() {
		return next, true
	}
	text, _ := json.Marshal(change) //nolint:errchkjson // It is plain data.
	write := "configure " + p.ref.Name + " " + string(text)
	if p.Wrote(write) {
		return next, false
	}
	if failure := p.history.EditFailure; failure != nil && p.Memory.Within(editRetry, write) {
		p.failed(api.ReasonAWSError, failure, "The edit replaces no node, and is tried again every half hour.")
		return next, true
	}
	return reconcile.Plan{Do: func(ctx context.Context) error {
		err := p.Write(write, func() error { return p.AWS.ConfigureNodeGroup(ctx, p.ref, change) })
		if reconcile.Refused(err) && !aws.IsInUse(err) {
			p.Memory.Mark(p.refusedConfig())
		} else if err == nil {
			p.Event(corev1.EventTypeNormal, "NodeGroupUpdated", "Updating node group %s in place", p.ref.Name)
		}
		return err
	}}, false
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
	if desired := clamp(max(live, floor), want); desired != live || clamp(have.Desired, want) != have.Desired {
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

// retag plans the tags of the group and of its Auto Scaling group, which EKS
// does not pass on.
func (p *planner) retag() (next reconcile.Plan, done bool) {
	if p.target == nil {
		return next, true
	}
	own := reconcile.Retag(p.group.Tags, reconcile.Tags(p.Identity, p.target.Tags))
	var scaling aws.TagChange
	if g := p.group.Scaling; g != nil {
		scaling = reconcile.Retag(g.Tags, reconcile.Tags(p.Identity, scalingTags(p.target)))
	}
	if own.Empty() && scaling.Empty() {
		return next, true
	}
	// On a stale read, the record of our keys would lose one that was just set.
	write := "tag " + p.ref.Name
	if p.MayHaveWritten(write) || p.Memory.Within(p.Poll/2, "refused "+write) {
		return next, false
	}
	return reconcile.Plan{Do: func(ctx context.Context) error {
		err := p.Write(write, func() error {
			if err := p.AWS.TagNodeGroup(ctx, p.group.ARN, own); err != nil {
				return err
			}
			return p.AWS.TagScalingGroup(ctx, p.group.ScalingGroup, scaling)
		})
		if reconcile.Refused(err) {
			p.Memory.Mark("refused " + write) // so that other edits get their turn
		}
		return err
	}}, false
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
