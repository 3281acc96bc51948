package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

func rolling(group string) string  { return "roll node group " + group }
func deletion(group string) string { return "delete node group " + group }

func (p *planner) creation() string { return "create node group " + p.ref.Name }
func (p *planner) creating() string { return "found " + p.ref.Name + " being created" }
func (p *planner) deletion() string { return deletion(p.ref.Name) }

// planAction returns the writes that carry out the decision.
func (p *planner) planAction(ctx context.Context) (reconcile.Plan, error) {
	plan, err := p.planVerb(ctx)
	return p.withStep(plan), err
}

// withStep puts the step with the Nodes before a plan's write to AWS. No write that ends
// a node comes with a step that it depends on, so one that fails holds nothing up.
func (p *planner) withStep(plan reconcile.Plan) reconcile.Plan {
	if p.action.Step.Empty() {
		return plan
	}
	write := plan.Do
	// A refused eviction is no reason to look again sooner. Nor is a mark that did not hold.
	plan.Paced = write == nil && !slices.ContainsFunc(p.action.Step.Edits, func(e drain.Edit) bool { return !p.Wrote(marking(e)) })
	plan.Do = func(ctx context.Context) error {
		err := p.takeStep(ctx)
		if write != nil {
			err = cmp.Or(write(ctx), err)
		}
		return err
	}
	return plan
}

func (p *planner) planVerb(ctx context.Context) (reconcile.Plan, error) {
	switch p.action.Verb {
	case rollout.Create:
		spec, err := p.groupSpec(ctx)
		spec.Release = cmp.Or(spec.Release, p.target.FirstRelease)
		return reconcile.Plan{Needs: xpv2.ManagementActionCreate, Paced: len(p.others) == 0, Do: func(ctx context.Context) error { return p.create(ctx, spec) }}, err
	case rollout.RollNodes, rollout.RollBack:
		return reconcile.Plan{Do: p.roll}, nil
	case rollout.Tag:
		return reconcile.Plan{Do: p.tag}, nil
	case rollout.Configure:
		return reconcile.Plan{Do: func(ctx context.Context) error { return p.configure(ctx, p.edits.config) }}, nil
	case rollout.ConfigureAll:
		return reconcile.Plan{Do: func(ctx context.Context) error { return p.configure(ctx, p.edits.whole) }}, nil
	case rollout.Cap:
		return reconcile.Plan{Do: func(ctx context.Context) error { return p.configure(ctx, p.sizeOnly(p.capped(), 0)) }}, nil
	case rollout.Terminate:
		return reconcile.Plan{Do: p.terminate}, nil
	case rollout.Note:
		if p.Busy(); p.Wrote(noting(p.action.Record)) {
			return reconcile.Plan{}, nil
		}
		return reconcile.Plan{Do: p.note}, nil
	case rollout.Delete:
		return reconcile.Plan{Needs: xpv2.ManagementActionDelete, Do: p.retire}, nil
	default:
		return reconcile.Plan{}, nil
	}
}

// confirm decides again, on facts that no cache has touched, and reports whether the
// action stands. It stores the state first: a crash then loses no slot.
func (p *planner) confirm(ctx context.Context) (bool, error) {
	p.facts.Fresh = true
	before := *p.at
	next, action := rollout.Decide(p.state, p.facts, time.Now())
	if p.report(next); !action.Same(p.action) {
		return false, nil
	}
	if err := p.SaveStatus(ctx); err != nil {
		*p.at = before
		return false, err
	}
	return true, nil
}

// takeSlot confirms a roll or a replacement, while no other pool of the class does.
func (p *planner) takeSlot(ctx context.Context) (bool, error) {
	defer p.Locks.Class(p.resource.Labels[mr.LabelClass])()
	if _, err := p.gatherRules(ctx, p.Live); err != nil {
		return false, err
	}
	if err := p.confirmClass(ctx); err != nil {
		return false, err
	}
	return p.confirm(ctx)
}

func (p *planner) roll(ctx context.Context) error {
	if taken, err := p.takeSlot(ctx); !taken {
		return err
	}
	to := p.launch(p.at.Rollout, p.action)
	var id string
	err := p.Write(rolling(p.ref.Name), func() (err error) {
		if err := p.noteAttempt(ctx, p.group.ARN); err != nil {
			return err
		}
		if err := p.writeRecord(ctx); err != nil {
			return err
		}
		id, err = p.AWS.RollNodeGroup(ctx, p.ref, aws.Launch{Template: p.version, KubernetesVersion: to.KubernetesVersion, Release: to.Release}, p.action.Force)
		return err
	})
	if err != nil {
		return p.notStarted(err)
	}
	if p.action.Verb == rollout.RollBack {
		p.Event(corev1.EventTypeNormal, "RollbackStarted", "Started update %s of node group %s, back to revision %s", id, p.ref.Name, to.Revision)
		return nil
	}
	p.Event(corev1.EventTypeNormal, "RolloutStarted", "Started update %s of node group %s, to revision %s (change %s)", id, p.ref.Name, p.target.Revision, p.target.Gate.Change)
	return nil
}

// launch returns what an action that starts nodes is to give them.
func (p *planner) launch(state rollout.State, action rollout.Action) mr.Reached {
	switch {
	case action.Verb == rollout.Create:
		return mr.Reached{Revision: p.target.Revision}
	case action.Verb == rollout.RollNodes:
		return rollout.Aim(p.spec, p.facts.Group.Reports)
	case p.spec.AMIType == mr.AMITypeCustom:
		return mr.Reached{Revision: state.LastGood.Revision}
	default:
		return state.LastGood
	}
}

func noting(r rollout.Record) string {
	return fmt.Sprintf("set %s=%s on node group %s", r.Key, r.Value, r.Group)
}

func (p *planner) note(ctx context.Context) error {
	return p.Write(noting(p.action.Record), func() error { return p.writeRecord(ctx) })
}

// writeRecord writes the action's record, if it has one.
func (p *planner) writeRecord(ctx context.Context) error {
	r, groups := p.action.Record, p.groups()
	i := slices.IndexFunc(groups, func(g *inventory.Group) bool { return g.Name == r.Group })
	switch {
	case i < 0:
		return nil
	case r.Value == "":
		return p.AWS.TagNodeGroup(ctx, groups[i].ARN, aws.TagChange{Remove: []string{r.Key}})
	default:
		return p.AWS.TagNodeGroup(ctx, groups[i].ARN, aws.TagChange{Set: map[string]string{r.Key: r.Value}})
	}
}

// terminate ends drained instances one by one. If EKS lowered the size, Auto Scaling would choose others.
func (p *planner) terminate(ctx context.Context) error {
	for _, id := range p.action.Instances {
		if err := p.Write("terminate instance "+id, func() error { return p.AWS.RemoveInstance(ctx, id) }); err != nil {
			return err
		}
	}
	p.Event(corev1.EventTypeNormal, "NodesRemoved", "Terminating %d drained nodes of %s, for size.max %d", len(p.action.Instances), p.ref.Name, p.spec.Scaling.Max)
	return nil
}

// noteAttempt tags a group with the override that the action uses up, if any.
func (p *planner) noteAttempt(ctx context.Context, arn string) error {
	if p.action.Attempt == "" {
		return nil
	}
	return p.AWS.TagNodeGroup(ctx, arn, aws.TagChange{Set: map[string]string{naming.TagAttempt: p.action.Attempt}})
}

func (p *planner) groupSpec(ctx context.Context) (aws.GroupSpec, error) {
	t, scaling, predecessor := p.target, p.spec.Scaling, p.predecessor()
	spec := aws.GroupSpec{
		GroupRef: p.ref, Shape: p.spec.GroupShape,
		Launch: aws.Launch{Template: p.version, KubernetesVersion: t.KubernetesVersion, Release: t.Release},
		Size:   aws.Size{Min: scaling.Min, Max: scaling.Max, Desired: p.facts.FirstSize(p.was.DesiredSize)},
		Labels: p.labels(), Taints: t.Taints, Tags: p.groupTags(), Repair: t.Repair, RepairRules: t.RepairRules, Pace: t.Pace,
	}
	if p.action.Attempt != "" {
		spec.Tags[naming.TagAttempt] = p.action.Attempt
	}
	if predecessor == nil {
		return spec, nil
	}
	if attempt := predecessor.Tags[naming.TagAttempt]; attempt != "" && p.action.Attempt == "" {
		spec.Tags[naming.TagAttempt] = attempt
	}
	spec.Size.Desired = rollout.Clamp(predecessor.LiveSize(), scaling)
	if spec.Release != "" || spec.Shape.AMIType == mr.AMITypeCustom || spec.Shape.AMIType != predecessor.Shape.AMIType {
		return spec, nil
	}
	// The release that runs is kept, unless the cluster has moved on to a version without it.
	cluster, err := p.AWS.Cluster(ctx, p.ref.Cluster)
	if cluster.Facts.Version == predecessor.KubernetesVersion {
		spec.KubernetesVersion, spec.Release = cmp.Or(spec.KubernetesVersion, predecessor.KubernetesVersion), predecessor.Release
	}
	return spec, err
}

// predecessor returns the group that serves while this one does not exist, or nil.
func (p *planner) predecessor() *inventory.Group {
	for _, g := range p.others {
		if peer := p.facts.Predecessor(); peer != nil && peer.Name == g.Name {
			return g
		}
	}
	return nil
}

func (p *planner) create(ctx context.Context, spec aws.GroupSpec) error {
	predecessor := p.predecessor()
	if predecessor != nil {
		if taken, err := p.takeSlot(ctx); !taken {
			return err
		}
	}
	err := p.Write(p.creation(), func() (err error) {
		p.at.ARN, err = p.AWS.CreateNodeGroup(ctx, spec)
		return err
	})
	if err != nil {
		return p.notStarted(err)
	}
	p.at.State = mr.StateCreating
	p.Memory.Mark(p.creating())
	p.Busy()
	p.Event(corev1.EventTypeNormal, "NodeGroupCreated", "Creating node group %s at size %d, with revision %s", p.ref.Name, spec.Size.Desired, p.target.Revision)
	if predecessor == nil {
		return nil
	}
	// After a revert, only the predecessor is left to tell that the override is spent.
	return p.noteAttempt(ctx, predecessor.ARN)
}

// request names a creation or a roll as AWS would judge it: the same one gets the same answer.
func (p *planner) request() string {
	var state string
	if p.group != nil {
		state = p.group.State
	}
	return fmt.Sprint("refused ", p.ref.Name, p.resource.Generation, state)
}

// refusal returns why AWS has just turned that request down, if it has.
func (p *planner) refusal() *api.Failure {
	switch f := p.state.LastFailure; {
	case f == nil || p.state.Phase != mr.PhaseFailed || !p.Memory.Within(p.Poll, p.request()):
		return nil
	case f.Halt != nil:
		return f.Halt.Refusal
	case f.Change == "":
		return f.Cause
	default:
		return nil
	}
}

// notStarted handles the error of a roll or a creation. A refusal has touched no
// node, so it gives the slot back, and is tried again at the next poll.
func (p *planner) notStarted(err error) error {
	if !reconcile.Refused(err) || aws.IsInUse(err) {
		return err // This try may have started, or an earlier one that is now in the way.
	}
	p.Memory.Mark(p.request())
	p.facts.Refusal = &api.Failure{Code: aws.Code(err), Message: aws.Message(err)}
	next, _ := rollout.Decide(p.state, p.facts, time.Now())
	p.report(next)
	return nil
}

// retire deletes a group of a pool that goes on.
func (p *planner) retire(ctx context.Context) error {
	if p.facts.Successor != nil {
		if err := p.gatherOthers(ctx, p.Live); err != nil {
			return err
		}
		if confirmed, err := p.confirm(ctx); !confirmed {
			return err
		}
	}
	return p.deleteGroup(ctx)
}

func (p *planner) deleteGroup(ctx context.Context) error {
	if err := p.Write(p.deletion(), func() error { return p.AWS.DeleteNodeGroup(ctx, p.ref) }); err != nil {
		return err
	}
	p.Event(corev1.EventTypeNormal, "NodeGroupDeleted", "Deleting node group %s", p.ref.Name)
	return nil
}
