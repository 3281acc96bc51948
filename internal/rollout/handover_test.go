package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// handoverSummary gives the phase, its reason, the size that the pool needs, and what happens to the old Nodes.
func handoverSummary(h mr.HandoverState, step drain.Step) string {
	text := "handover:" + string(h.Phase)
	if h.Reason != "" {
		text += "/" + string(h.Reason)
	}
	if h.Size > 0 {
		text += fmt.Sprint(" needs:", h.Size)
	}
	if i := slices.IndexFunc(step.Edits, func(e drain.Edit) bool { return e.From.Spec.Unschedulable != e.To.Spec.Unschedulable }); i >= 0 {
		text += fmt.Sprint(" cordon:", step.Edits[i].To.Spec.Unschedulable)
	}
	if len(step.Evictions) > 0 {
		text += fmt.Sprint(" evict:", len(step.Evictions))
	}
	return text
}

// handedOver gives the pool three healthy Nodes, beside an old group of three with a pod each.
func handedOver(s *scene) {
	s.Cluster, s.Settle = &Cluster{Pods: true, View: drain.View{Pool: "a/web", Nodes: map[string][]*corev1.Node{}}}, 30*time.Second
	s.Old = &OldGroup{Name: "old", Group: &Peer{Name: "old", State: mr.StateActive}}
	for range 3 {
		joins("web")(s)
		joins("old")(s)
	}
}

func joins(group string) event {
	return func(s *scene) {
		c := s.Cluster
		name := fmt.Sprint(group, len(c.Members))
		m := drain.Member{Group: group, Instance: name, Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}}
		if group == "old" {
			m.Pods = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}}}}
			s.Old.Group.Size++
		}
		c.Members, c.Nodes[name] = append(c.Members, m), []*corev1.Node{m.Node}
		healthy(s)
	}
}

// marking marks the Nodes as an order of the pool's does.
func marking(order func([]drain.Member) drain.Order) event {
	return func(s *scene) {
		step, _ := s.Cluster.Plan(order(s.Cluster.Of("old")), s.now)
		for _, e := range step.Edits {
			*e.From = *e.To
		}
	}
}

var (
	cordoned   = marking(func(old []drain.Member) drain.Order { return drain.Order{Foreign: true, Leave: old} })
	uncordoned = marking(func(old []drain.Member) drain.Order { return drain.Order{Foreign: true, Serve: old} })
)

func oldNodesGo(s *scene) {
	s.Cluster.Members, s.Old.Group.Size = s.Cluster.Of("web"), 0
}

func oldIs(change func(*OldGroup)) event { return func(s *scene) { change(s.Old) } }

func TestSequencesOfAHandover(t *testing.T) {
	const (
		verifies = "Settled handover:Waiting/Verifying needs:3"
		drains   = "Settled handover:Draining/Draining needs:3"
		isDone   = "Settled handover:Drained"
		blocked  = "Settled handover:Blocked/HandoverBlocked needs:3 degraded:HandoverBlocked"
	)
	verifying := func(more ...step) []step { return append([]step{{handedOver, verifies}}, more...) }
	draining := func(more ...step) []step {
		return verifying(append([]step{{nothing, drains + " cordon:true"}, {cordoned, drains + " evict:1"}}, more...)...)
	}
	drained := func(more ...step) []step { return draining(append([]step{{oldPodsGo, isDone}}, more...)...) }
	withdraw := oldIs(func(old *OldGroup) { old.Withdrawn = true })
	play(t, map[string][]step{
		"it ends with the old group": drained(
			step{oldIs(func(old *OldGroup) { old.Group.State = mr.StateDeleting }), "Settled handover:Deleting"},
			step{oldIs(func(old *OldGroup) { old.Group = nil }), "Settled handover:NotFound"},
		),
		"the pool grows first, but not past its max or for a roll's surge": verifying(
			step{oldIs(func(old *OldGroup) { old.Group.State, old.Group.Size = mr.StateUpdating, 7 }), "Settled handover:Waiting/Preparing needs:3"},
			step{oldIs(func(old *OldGroup) { old.Group.State, old.Group.Size = mr.StateActive, 30 }), "Settled handover:Waiting/Verifying needs:9"},
		),
		"Nodes that go bad stop the evictions": draining(
			step{unhealthy, verifies},
			step{after(time.Hour), blocked},
			step{healthy, verifies},
			step{nothing, drains + " evict:1"},
		),
		"a window keeps it from beginning": verifying(
			step{onSundays, "Settled handover:Waiting/WaitingForWindow needs:3"},
			step{after(24 * time.Hour), drains + " cordon:true"},
		),
		"one that an earlier control plane began waits for no window": verifying(
			step{all(onSundays, cordoned), drains + " evict:1"},
		),
		"no override passes a pause, which stops the deadline and still cordons": draining(
			step{all(pause, override(1), after(2*time.Hour)), "Settled handover:Waiting/Paused needs:3"},
			step{all(joins("old"), oldIs(func(old *OldGroup) { old.Group.Size = 3 })), "Settled handover:Waiting/Paused needs:3 cordon:true"},
			step{all(cordoned, resume), drains + " evict:1"},
		),
		"a drain past its deadline goes on": draining(
			step{after(time.Hour), "Settled handover:Blocked/Draining needs:3 evict:1 degraded:DrainBlocked"},
			step{oldPodsGo, isDone},
		),
		"it gives way to the pool's own change": draining(
			step{all(edit("b"), onSundays), "Waiting/WaitingForWindow handover:Waiting/Preparing needs:3"},
		),
		"a drained group is not safe while it starts a node": drained(
			step{all(unhealthy, pause), isDone},
			step{all(healthy, resume, oldIs(func(old *OldGroup) { old.Group.Size++ })), "Settled handover:Waiting/Verifying"},
			step{nothing, "Settled handover:Draining/Draining"},
			step{oldIs(func(old *OldGroup) { old.Group.Size-- }), isDone},
		),
		"nor while it cannot be seen": drained(
			step{unreachable("no answer"), "Settled handover:Waiting/Verifying"},
			step{after(2 * time.Hour), "Settled handover:Blocked/Verifying degraded:ClusterUnreachable"},
		),
		"an empty group is safe only once the pool is healthy": {
			{all(handedOver, cordoned, oldPodsGo, unhealthy), "Settled handover:Waiting/Verifying"},
			{healthy, "Settled handover:Waiting/Verifying"},
			{nothing, isDone},
		},
		"a pause keeps it from beginning with a group of no nodes": {
			{all(handedOver, oldNodesGo, pause), "Settled handover:Waiting/Verifying"},
			{nothing, "Settled handover:Waiting/Paused"},
			{joins("old"), "Settled handover:Waiting/Paused needs:1"},
			{all(oldNodesGo, resume), isDone},
		},
		"a withdrawal passes a pause, and waits for the cluster": draining(
			step{all(pause, withdraw, unreachable("no answer")), "Settled handover:Waiting/Verifying"},
			step{unreachable(""), "Settled handover:Waiting/Updating cordon:false"},
			step{uncordoned, "Settled"},
		),
		"a group that cannot be read keeps its marks": draining(
			step{oldIs(func(old *OldGroup) { old.Group, old.Unreadable = nil, "denied" }), blocked},
		),
		"a group that another pool is taking over is left to it": verifying(
			step{all(cordoned, func(s *scene) { s.Cluster.Pool = "b/web" }), "Settled handover:Blocked/HandoverBlocked degraded:HandoverBlocked"},
		),
		"a control plane that does not manage the pool writes nothing": draining(
			step{all(joins("old"), func(s *scene) { s.Managed = false }), "Settled/Preparing handover:Waiting/Verifying needs:4"},
		),
	})
}
