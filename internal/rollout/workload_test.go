package rollout

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// withCluster gives the old group and the new one three Nodes each. Every old one has a
// pod that stays until oldPodsGo, and is cordoned already, as by an earlier control plane.
func withCluster(s *scene) {
	s.Cluster, s.Settle = &Cluster{Pods: true}, 30*time.Second
	for _, group := range []string{"old", "web"} {
		for _, name := range []string{"a", "b", "c"} {
			m := drain.Member{Group: group, Instance: group + name, Node: &corev1.Node{}}
			if group == "old" {
				m.Node.Spec.Unschedulable, m.Node.Annotations = true, map[string]string{drain.AnnotationNoScaleDown: "true"}
				m.Pods = []corev1.Pod{{}}
			}
			s.Cluster.Members = append(s.Cluster.Members, m)
		}
	}
}

func nodesReady(status corev1.ConditionStatus) event {
	return func(s *scene) {
		for _, m := range s.Cluster.Members {
			m.Node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
		}
	}
}

func oldPodsGo(s *scene) {
	for i := range s.Cluster.Members {
		s.Cluster.Members[i].Pods = nil
	}
}

func unreachable(why string) event { return func(s *scene) { s.Cluster.Unreachable = why } }

// noted records the halt of the change to a revision, on the group that serves.
func noted(record string) event {
	return func(s *scene) {
		if len(s.Others) > 0 {
			s.Others[0].Halted = record
		} else {
			s.Group.Halted = record
		}
	}
}

var (
	healthy   = nodesReady(corev1.ConditionTrue)
	unhealthy = nodesReady(corev1.ConditionFalse)
	rollback  = gated(func(g *mr.Gate) { g.Rollback = true })
)

func TestSequencesWithClusterAccess(t *testing.T) {
	verifying := func(more ...step) []step {
		return append([]step{
			{all(withCluster, edit("b"), fromClass("1"), successor), "Provisioning do:Create slot"},
			{comesUp(mr.StateActive, 3), "Verifying slot"},
		}, more...)
	}
	draining := func(more ...step) []step {
		return verifying(append([]step{{healthy, "Verifying slot"}, {nothing, "Draining slot"}}, more...)...)
	}
	play(t, map[string][]step{
		"a replacement soaks, and waits for approval": draining(
			step{all(oldPodsGo, gated(func(g *mr.Gate) { g.Soak, g.NeedsApproval = metav1.Duration{Duration: time.Hour}, true })), "Soaking slot"},
			step{after(time.Hour), "Soaking/WaitingForApproval slot"},
			step{after(time.Hour), "Soaking/WaitingForApproval"},
			step{gated(func(g *mr.Gate) { g.NeedsApproval = false }), "Retiring slot"},
			step{oldGroupGone, "Settled"},
		),
		"a blocked drain gives its slot back, and holds no other pool": draining(
			step{all(rollback, after(time.Hour)), "Draining degraded:DrainBlocked"},
			step{oldPodsGo, "Retiring slot"},
		),
		"a pause stops the deadline": draining(
			step{pause, "Draining/Paused slot"},
			step{after(2 * time.Hour), "Draining/Paused"},
			step{resume, "Draining slot"},
		),
		"a successor that grows stays in its drain": draining(
			step{func(s *scene) { s.Group.Updating, s.Group.State = true, mr.StateUpdating }, "Draining slot"},
		),
		"Nodes that cannot be seen are not rolled back, and hold the class": verifying(
			step{all(rollback, unreachable("no answer")), "Verifying slot"},
			step{after(2 * time.Hour), "Verifying degraded:ClusterUnreachable holds-class"},
			step{all(healthy, unreachable("")), "Verifying slot"},
		),
		"unhealthy Nodes halt a replacement, and hold the class through a retry": verifying(
			step{after(time.Hour), "Failed do:Note degraded:RolloutFailed holds-class"},
			step{all(healthy, noted("to-b/0/RolloutFailed/NodesUnhealthy/")), "Failed degraded:RolloutFailed holds-class"},
			step{override(1), "Verifying do:Note degraded:RolloutFailed slot holds-class"},
			step{all(noted(""), oldPodsGo), "Retiring degraded:RolloutFailed slot holds-class"},
			step{oldGroupGone, "Settled"},
		),
		"a roll is good once its Nodes are healthy, however late": {
			{all(withCluster, unhealthy, edit("b")), "Rolling do:Roll slot"},
			{rollRuns, "Rolling slot"},
			{rollSucceeds, "Verifying slot"},
			{after(time.Hour), "Failed degraded:RolloutFailed"},
			{healthy, "Failed degraded:RolloutFailed"},
			{nothing, "Settled"},
		},
	})
}
