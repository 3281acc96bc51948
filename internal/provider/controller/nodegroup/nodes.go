package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

const eviction = "evict a pod"

func marking(e drain.Edit) string {
	return fmt.Sprint("mark Node ", e.To.Name, e.To.Spec.Unschedulable, e.To.Annotations)
}

// A decider is one of package rollout's entry points.
type decider func(rollout.State, rollout.Facts, time.Time) (rollout.State, rollout.Action)

// gatherAccess asks the class itself whether there is cluster access, since a pool that
// is invalid or deleted passes no edit on.
func (p *planner) gatherAccess(ctx context.Context) error {
	class, err := p.gatherRules(ctx, p.Client)
	if err != nil {
		return err
	}
	theirs := naming.InClass(&class.Spec, p.Identity.Namespace, p.Identity.Name)
	ours := theirs.Owner() == p.Identity.Owner()
	if !ours {
		class = nil
	}
	switch p.nameOld(class); {
	case ours && class.Spec.ClusterAccess != nil:
		p.class, p.facts.Cluster = class, &rollout.Cluster{}
	case !ours && p.spec.Drain.ClusterAccess:
		p.facts.Cluster = &rollout.Cluster{Unreachable: fmt.Sprintf("NodePoolClass %q, which gave access to the cluster, is missing", p.resource.Labels[mr.LabelClass])}
	}
	return nil
}

// groups returns those of the pool's groups that have been read.
func (p *planner) groups() []*inventory.Group {
	return slices.DeleteFunc(append([]*inventory.Group{p.group}, p.others...), func(g *inventory.Group) bool { return g == nil })
}

// setMembers lists the instances of the pool's Auto Scaling groups and the old one's, with their Nodes.
func (p *planner) setMembers(nodes map[string][]*corev1.Node) {
	view := drain.View{
		Namespace: p.Identity.Namespace, Pool: p.Identity.Namespace + "/" + p.Identity.Name, Labels: p.Identity.Labels(),
		Nodes: nodes, JustEvicted: p.Memory.Within(p.statusLag(), eviction),
	}
	for _, g := range append(p.groups(), p.old) {
		if g == nil || g.Scaling == nil {
			continue
		}
		for _, instance := range g.Scaling.Instances {
			m := drain.Member{Group: g.Name, Instance: instance.ID, Zone: instance.Zone}
			if len(nodes[instance.ID]) == 0 {
				view.Members = append(view.Members, m)
			}
			for _, m.Node = range nodes[instance.ID] {
				view.Members = append(view.Members, m)
			}
		}
	}
	p.facts.Cluster.View = view
}

// decideWithNodes reads no more of the cluster than a decision turns out to need: the
// Nodes as another pool may have read them, or else fresh Nodes with their pods.
func (p *planner) decideWithNodes(ctx context.Context, decide decider) (rollout.State, rollout.Action) {
	now, c := time.Now(), p.facts.Cluster
	if c == nil {
		return decide(p.state, p.facts, now)
	}
	if !c.Pods {
		p.setMembers(nil)
	}
	next, action := decide(p.state, p.facts, now)
	if c.Unreachable != "" || (!action.Look && (p.target == nil || len(c.Members) == 0)) {
		return next, action
	}

	err := p.readNodes(ctx, action.Look)
	if _, action = decide(p.state, p.facts, now); err == nil {
		err = p.readWorkloads(ctx, action.Orders, now)
	}
	if err != nil {
		p.Log.Debug("Cannot read the cluster", "namespace", p.Identity.Namespace, "pool", p.Identity.Name, "error", err, "cause", errors.Unwrap(err))
		p.setMembers(nil)
		c.Pods, c.Unreachable = false, err.Error()
	}
	return decide(p.state, p.facts, now)
}

// readWorkloads reads those that some orders concern, and their budgets.
func (p *planner) readWorkloads(ctx context.Context, orders []drain.Order, now time.Time) (err error) {
	var workloads []drain.Workload
	var namespaces []string
	c := p.facts.Cluster
	for _, order := range orders {
		moved, budgeted := c.Concerned(order, now)
		workloads, namespaces = append(workloads, moved...), append(namespaces, budgeted...)
	}
	if c.Workloads, err = p.cluster.Availability(ctx, workloads); err != nil {
		return err
	}
	slices.Sort(namespaces)
	c.Budgets, err = p.cluster.Budgets(ctx, slices.Compact(namespaces))
	return err
}

func (p *planner) readNodes(ctx context.Context, withPods bool) (err error) {
	c := p.facts.Cluster
	if c.Pods {
		return nil
	}
	if p.cluster, err = p.Enter(ctx, p.class, p.AWS); err != nil {
		return errors.New("the class's clusterAccess does not work") // The class says why, to those who may read it.
	}
	maxAge := p.Poll
	if withPods {
		maxAge = 0
	} else if p.state.Phase != mr.PhaseSettled || !mr.Current(p.resource) || p.state.Drain != (mr.DrainState{}) {
		maxAge = p.BusyPoll
	}
	began := time.Now()
	nodes, err := p.cluster.Nodes(ctx, maxAge)
	p.listedFor = time.Since(began)
	if p.setMembers(nodes); err != nil || !withPods {
		return err
	}
	if p.joined() && !slices.ContainsFunc(c.Members, func(m drain.Member) bool { return m.Node != nil }) {
		return errors.New("the cluster has none of the pool's Nodes, so clusterAccess may lead to another")
	}
	err = p.cluster.AddPods(ctx, c.Members)
	c.Pods = err == nil
	return err
}

// joined reports whether EKS knows that instances of the pool have become Nodes. With
// an unproven roll it does not: they may be what fails to join.
func (p *planner) joined() bool {
	return slices.ContainsFunc(p.groups(), func(g *inventory.Group) bool {
		return g.State == mr.StateActive && p.peer(g).InService > 0 && g.Tags[naming.TagLastGood] == ""
	})
}

// takeStep marks Nodes, and evicts only if every mark stands.
func (p *planner) takeStep(ctx context.Context) error {
	defer p.followEvictions()
	marked := true
	for _, edit := range p.action.Step.Edits {
		err := p.cluster.Edit(ctx, edit)
		p.Memory.Mark(marking(edit))
		switch {
		case kerrors.IsConflict(err) || kerrors.IsNotFound(err):
			marked = false
		case err != nil:
			return err
		case edit.From.Spec.Unschedulable != edit.To.Spec.Unschedulable:
			p.Log.Info("Changed a Node's cordon", "namespace", p.Identity.Namespace, "pool", p.Identity.Name, "node", edit.To.Name, "cordoned", edit.To.Spec.Unschedulable)
		}
	}
	if !marked {
		return nil
	}
	return p.cluster.Evict(ctx, p.action.Step.Evictions, p.noteEviction)
}

// noteEviction logs what the status only counts.
func (p *planner) noteEviction(pod *corev1.Pod, refusal, err error) {
	about := []any{"namespace", p.Identity.Namespace, "pool", p.Identity.Name, "node", pod.Spec.NodeName, "pod", pod.Namespace + "/" + pod.Name}
	switch refused := "refused " + string(pod.UID); {
	case refusal == nil:
		p.Memory.Mark(eviction) // Without an answer it may have been made.
		if err == nil {
			p.Log.Info("Evicted a pod", about...)
		}
	case !p.Memory.Within(time.Hour, refused):
		p.Memory.Mark(refused)
		p.Log.Info("An eviction was refused", append(about, "error", refusal)...)
	}
}
