package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// Histories in which the class has cluster access: their model, and their actions.

const (
	ourPrefix   = "nodepool.crossplane.io/"
	poolLabel   = ourPrefix + "pool"
	deletionKey = ourPrefix + "deletion"
	taintKey    = "example.com/reserved"
	deadline    = 10 * time.Minute
)

// careModel is how a pool asks for its workloads to be looked after.
type careModel struct {
	strategy         string
	batch            int
	soak             time.Duration
	rollback, manual bool
	approved         string
	tainted          bool
}

func (c careModel) addTo(spec *api.NodePoolSpec) {
	r := &spec.Rollout
	r.Strategy, r.Deadline, r.Approved, r.MaxUnavailable = c.strategy, deadline.String(), c.approved, new(intstr.FromInt(c.batch))
	if c.soak > 0 {
		r.Soak = c.soak.String()
	}
	if c.rollback {
		r.OnFailure = api.OnFailureRollback
	}
	if c.manual {
		r.Approval = api.ApprovalManual
	}
	if c.tainted {
		spec.Taints = []api.Taint{{Key: taintKey, Effect: "NoExecute"}}
	}
}

var clusterActions = []action{
	{"fail the deletion of a group that pods can reach", 1, true, (*history).failDeletion},
	{"replace nodes that have pods", 8, true, func(h *history, p *poolModel) {
		pick(h, editTypes, editTypes, editFile)(h, p)
		h.untilDraining()
	}},
	{"ship an unhealthy image", 8, true, (*history).shipUnhealthy},
	{"pause in mid-drain", 2, true, (*history).pauseInDrain},
	{"change a pool whose drain is blocked", 3, true, func(h *history, p *poolModel) {
		h.block(p)
		pick(h, editTypes, editFile, (*history).recreate)(h, p)
		h.Run(pick(h, 3*time.Minute, 2*deadline))
	}},
	{"add or drop a NoExecute taint", 3, true, func(h *history, p *poolModel) {
		p.care.tainted, p.retainted = !p.care.tainted, true
		h.ask(p) // With an image of the class's, taints are in the user data.
	}},
	{"force a drain", 1, true, func(h *history, p *poolModel) {
		if h.force(p); p.override != nil {
			p.override.Force, p.forced = true, true
			h.apply(p)
		}
	}},
	{"force a deletion, or call it off", 2, true, (*history).endDeletion},

	{"shrink", 5, false, tweak(func(h *history, p *poolModel) { p.max = pick[int32](h, 1, 1, 2); p.min = min(p.min, p.max) })},
	{"block drains", 3, false, (*history).block},
	{"release drains", 2, false, func(h *history, _ *poolModel) { h.unblock() }},
	{"scale a workload", 3, false, (*history).deploy},
	{"approve", 2, false, (*history).approve},
	{"change the strategy", 2, false, tweak(func(h *history, p *poolModel) { p.care.strategy = pickStrategy(h) })},
	{"lose or regain the cluster", 4, false, func(h *history, _ *poolModel) {
		h.Cluster.SetAccess(pick(h, workloadsim.Reachable, workloadsim.Unreachable, workloadsim.Unreachable, workloadsim.Unauthorized, workloadsim.Forbidden))
	}},
	{"wait past the deadline", 3, false, func(h *history, _ *poolModel) { h.Run(deadline + 2*time.Minute) }},
	{"kill a Node", 2, false, onNode(func(h *history, n workloadsim.Node) { h.Cluster.KillNode(n.Name) })},
	{"mark a Node by hand", 3, false, onNode((*history).markByHand)},
}

// hasCluster is true for every fourth seed, so that the others spend no time on pods.
func hasCluster(seed uint64) bool { return seed%4 == 0 || slices.ContainsFunc(clusterActions, isFocus) }

func pickStrategy(h *history) string {
	return pick(h, "", "", api.StrategyMinimal, api.StrategyBlueGreen, api.StrategyBlueGreen)
}

func (h *history) attachCluster() {
	h.AttachCluster().SetAutoscaler(h.chance(0.5))
	h.AWS.Configure(func(o *awssim.Options) { o.Durations.Drain, o.RollsKeepSurge = 3*time.Minute, h.chance(0.15) })
	h.class.access = &api.ClusterAccess{Source: api.AccessEKS}
	if h.chance(0.3) {
		ref := xpv2.SecretReference{Namespace: "crossplane-system", Name: "kubeconfig"}
		h.Apply(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}, Data: map[string][]byte{"config": []byte(workloadsim.Kubeconfig)}})
		h.class.access = &api.ClusterAccess{Source: api.AccessSecret, SecretRef: &xpv2.SecretKeySelector{SecretReference: ref, Key: "config"}}
	}
	h.watchCluster()
}

func (h *history) addWorkloads(p *poolModel) {
	p.min = max(p.min, pick[int32](h, 0, 2, 3))
	p.care = &careModel{
		strategy: pickStrategy(h), batch: pick(h, 1, 1, 2), soak: pick(h, 0, 0, 3*time.Minute, 12*time.Minute),
		rollback: h.chance(0.5), manual: h.chance(0.2),
	}
	h.note("%s: %+v", p.name, *p.care)
	h.deploy(p)
	h.Cluster.Apply(workloadsim.Workload{Name: p.name + "-db", Kind: workloadsim.StatefulSet, NodeSelector: on(p), Tolerates: pick(h, nil, []string{taintKey})})
}

func on(p *poolModel) map[string]string { return map[string]string{poolLabel: p.name} }

// deploy runs a workload with a budget, on one pool or wherever it fits.
func (h *history) deploy(p *poolModel) {
	name := p.name + "-shop"
	h.Cluster.Apply(workloadsim.Workload{Name: name, Replicas: pick(h, 2, 3, 6), NodeSelector: pick(h, on(p), on(p), nil), StopsIn: pick(h, 0, 40*time.Second)})
	h.Cluster.SetBudget(workloadsim.Budget{Name: name, Workload: name, MaxUnavailable: pick(h, 1, 1, 3)})
}

// block gives a pool a pod that no drain may move, or not for a while.
func (h *history) block(p *poolModel) {
	w := workloadsim.Workload{Name: fmt.Sprint("blocker-", len(h.drains.blockers)), NodeSelector: on(p)}
	how := pick(h, "a budget", "two budgets", "a bare pod", "a job")
	h.note("    %s", how)
	switch how {
	case "two budgets":
		h.Cluster.SetBudget(workloadsim.Budget{Name: w.Name + "-too", Workload: w.Name, MaxUnavailable: 1})
		fallthrough
	case "a budget":
		h.Cluster.SetBudget(workloadsim.Budget{Name: w.Name, Workload: w.Name})
	case "a bare pod":
		w.Kind = workloadsim.Bare
	case "a job":
		w.Kind, w.Annotations, w.RunsFor = workloadsim.Job, pick(h, workloadsim.DoNotDisrupt, workloadsim.NotSafeToEvict), pick(h, 4*time.Minute, 24*time.Hour)
	}
	h.drains.blockers = append(h.drains.blockers, w)
	h.Cluster.Apply(w)
}

func (h *history) unblock() {
	for _, w := range h.drains.blockers {
		h.Cluster.Remove(w.Name)
		h.Cluster.RemoveBudget(w.Name)
		h.Cluster.RemoveBudget(w.Name + "-too")
	}
	h.drains.blockers = nil
}

// clearWay does what a blocked drain asks of a team, and replaces dead nodes. Pods that have nowhere to go lose their budgets.
func (h *history) clearWay() {
	if h.Cluster == nil {
		return
	}
	h.Cluster.SetAccess(workloadsim.Reachable)
	h.unblock()
	for _, n := range h.Cluster.Nodes() {
		if n.Dead {
			_, _ = h.AWS.Console(&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &n.Machine.ID, ShouldDecrementDesiredCapacity: new(false)})
		}
	}
	for _, p := range h.pools {
		h.Cluster.RemoveBudget(p.name + "-shop")
	}
}

// makeRoom removes the workloads, which may be unable to recover because a pool is too small, or is tainted.
func (h *history) makeRoom() {
	if h.Cluster == nil {
		return
	}
	for _, pod := range h.Cluster.Pods() {
		h.Cluster.Remove(pod.Workload)
	}
}

// shipUnhealthy makes an edit, and spoils every machine of a group or a revision that is new.
func (h *history) shipUnhealthy(p *poolModel) {
	flaw := pick(h, workloadsim.NeverJoins, workloadsim.NeverReady, workloadsim.KeepsStartupTaint, workloadsim.DaemonUnready, workloadsim.BreaksWorkloads, workloadsim.BreaksWorkloads)
	h.note("    it %s", flaw)
	known := h.AWS.Machines()
	h.cancels = append(h.cancels, h.Cluster.Spoil(flaw, func(m awssim.Machine) bool {
		return m.Labels[poolLabel] == p.name && !slices.ContainsFunc(known, func(old awssim.Machine) bool {
			return old.Group == m.Group && old.Tags["aws:ec2launchtemplate:version"] == m.Tags["aws:ec2launchtemplate:version"]
		})
	}))
	pick(h, editTypes, editFile)(h, p)
	if h.Run(pick(h, 0, 4*time.Minute, 2*deadline, 2*deadline)); h.chance(0.3) {
		h.note("    the control plane is rebuilt")
		h.rebuild(p)
		h.Run(3 * time.Minute)
	}
}

func (h *history) untilDraining() {
	before := len(h.Cluster.Evictions())
	h.Until(6*time.Minute, func() bool { return len(h.Cluster.Evictions()) > before })
}

// pauseInDrain holds a drain with a budget until the pause must have been heard.
func (h *history) pauseInDrain(p *poolModel) {
	name := p.name + "-shop"
	h.Cluster.SetBudget(workloadsim.Budget{Name: name, Workload: name})
	editTypes(h, p)
	h.Run(4 * time.Minute)
	if p.pausedAt.IsZero() {
		p.pausedAt = time.Now()
	}
	h.apply(p)
	h.Run(propagation + time.Second)
	h.Cluster.SetBudget(workloadsim.Budget{Name: name, Workload: name, MaxUnavailable: 1})
	h.Run(time.Minute)
}

func (h *history) approve(p *poolModel) {
	if change := h.change(p); change != "" {
		p.care.approved = change
		h.apply(p)
	}
}

// endDeletion deletes a pool whose drain is blocked, and then does one of the two things that its status offers.
func (h *history) endDeletion(p *poolModel) {
	h.prepareRemoval(p)
	h.block(p)
	h.remove(p)
	h.Run(pick(h, 20*time.Second, 3*time.Minute))
	answer := pick(h, "Force", "Cancel")
	h.note("    %s", answer)
	for _, o := range h.Composed(namespace, p.name) {
		if _, ok := o.(*mr.LaunchTemplate); ok {
			p.forced = p.forced || answer == "Force"
			h.Annotate(o, deletionKey, answer)
		}
	}
	if answer == "Cancel" {
		h.Run(pick(h, 20*time.Second, 3*time.Minute))
		h.adopting, h.rebuilt = true, true
		h.create(p)
	}
}

// failDeletion has EKS fail to delete a replaced group, which then launches a Node that has no cordon.
func (h *history) failDeletion(p *poolModel) {
	fail(awssim.Deletion)(h, p)
	editTypes(h, p)
	var nodes []workloadsim.Node
	if !h.Until(2*deadline, func() bool {
		s := h.AWS.Snapshot()
		nodes = slices.DeleteFunc(h.Cluster.Nodes(), func(n workloadsim.Node) bool {
			g := s.Group(n.Machine.Group)
			return g == nil || g.Status != ekstypes.NodegroupStatusDeleteFailed
		})
		return len(nodes) > 0
	}) {
		return
	}
	_, _ = h.AWS.Console(&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &nodes[0].Machine.ID, ShouldDecrementDesiredCapacity: new(false)})
	h.Run(2 * time.Minute)
	h.deploy(p)
}

func onNode(do func(*history, workloadsim.Node)) func(*history, *poolModel) {
	return func(h *history, p *poolModel) {
		nodes := slices.DeleteFunc(h.Cluster.Nodes(), func(n workloadsim.Node) bool { return n.Machine.Labels[poolLabel] != p.name })
		if len(nodes) > 0 {
			do(h, pick(h, nodes...))
		}
	}
}

// markByHand leaves alone a Node that the provider has marked: no one could tell whose mark it then is.
func (h *history) markByHand(n workloadsim.Node) {
	switch {
	case n.Cordoned || len(n.Annotations) > 0:
	case h.chance(0.5):
		h.drains.cordoned[n.Name] = true
		h.Cluster.Cordon(n.Name, true)
	default:
		h.drains.protected[n.Name] = true
		h.Cluster.Annotate(n.Name, workloadsim.ScaleDownDisabled, "true")
	}
}
