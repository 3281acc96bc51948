package drain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	noon = time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)
	shop = Workload{Kind: KindReplicaSet, Namespace: "team-a", Name: "shop"}
)

func pod(name string, edits ...func(*corev1.Pod)) corev1.Pod {
	p := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team-a", Name: name, CreationTimestamp: metav1.NewTime(noon.Add(-time.Hour))},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	}
	for _, edit := range slices.Insert(edits, 0, ownedBy(shop.Kind)) {
		edit(&p)
	}
	return p
}

func ownedBy(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: shop.Name, Controller: new(true)}}
	}
}

func annotated(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Annotations = map[string]string{key: value} }
}

func tolerating(t corev1.Toleration) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.Tolerations = append(p.Spec.Tolerations, t) }
}

func member(name string, pods ...corev1.Pod) Member {
	return Member{Instance: "i-" + name, Pods: pods, Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}}
}

// carryOut makes a step's edits and evictions, and names the pods that went.
func carryOut(step Step, members []Member) (evicted []string) {
	for _, e := range step.Edits {
		*e.From = *e.To
	}
	for _, p := range step.Evictions {
		evicted = append(evicted, p.Name)
		for i := range members {
			members[i].Pods = slices.DeleteFunc(members[i].Pods, func(other corev1.Pod) bool { return other.Name == p.Name })
		}
	}
	return evicted
}

func TestADrainCordonsAllAndThenEvictsBatchByBatch(t *testing.T) {
	members := []Member{member("a", pod("1")), member("b", pod("2")), member("c"), member("d", pod("3")), {Instance: "i-pending"}}
	v := &View{Namespace: "team-a"}
	for i, c := range []struct {
		ready, replicas int32
		want            string
	}{
		{3, 3, "[] 2 of 5 Nodes drained"},
		{3, 3, "[1 2] 2 of 5 Nodes drained"},
		{1, 3, "[] 4 of 5 Nodes drained; waiting for workload team-a/shop (1 of 3 ready) to recover"},
		{2, 2, "[3] 4 of 5 Nodes drained"}, // It has been scaled down since.
		{1, 2, "[] 5 of 5 Nodes drained; waiting for workload team-a/shop (1 of 2 ready) to recover"},
		{2, 9, "[] done"}, // That it has been scaled up is not the drain's doing.
	} {
		v.Workloads = map[Workload]Availability{shop: {Replicas: c.replicas, Ready: c.ready}}
		step, progress := v.Plan(Order{Leave: members, Batch: 2}, noon)
		if progress.Done() {
			progress.WaitingFor = "done"
		}
		if got := fmt.Sprint(carryOut(step, members), " ", progress.WaitingFor); got != c.want {
			t.Fatalf("step %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestJustAfterAnEvictionOnlyReadyPodsLetTheNextBatchBegin(t *testing.T) {
	ready := func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	terminating := func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(noon)) }
	for name, c := range map[string]struct {
		successors []corev1.Pod
		want       []string
	}{
		"None":        {nil, nil},
		"NotReady":    {[]corev1.Pod{pod("3")}, nil},
		"Terminating": {[]corev1.Pod{pod("3", ready, terminating)}, nil},
		"Ready":       {[]corev1.Pod{pod("3", ready)}, []string{"2"}},
	} {
		t.Run(name, func(t *testing.T) {
			members := []Member{member("a", pod("1", ready)), member("b", pod("2", ready)), member("new", c.successors...)}
			// The workload's status never shows the eviction.
			v := &View{Members: members, Workloads: map[Workload]Availability{shop: {Replicas: 2, Ready: 2}}}
			var evicted []string
			for range 3 {
				v.JustEvicted = len(evicted) > 0
				step, _ := v.Plan(Order{Leave: members[:2], Batch: 1}, noon)
				evicted = carryOut(step, members)
			}
			if !slices.Equal(evicted, c.want) {
				t.Errorf("the second batch evicted %v, want %v", evicted, c.want)
			}
		})
	}
}

func TestTheMarksOfADrainAreAStoredFormat(t *testing.T) {
	members := []Member{member("a", pod("1"))}
	v := &View{Workloads: map[Workload]Availability{shop: {Replicas: 3, Ready: 2}}}
	for range 2 {
		step, _ := v.Plan(Order{Leave: members, Batch: 1}, noon)
		carryOut(step, members)
	}
	if diff := cmp.Diff(map[string]string{
		"nodepool.crossplane.io/cordoned": "true", "nodepool.crossplane.io/protected": "true",
		"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
		"nodepool.crossplane.io/draining":                      `{"started":"2000-01-01T12:00:00Z","moved":[{"kind":"ReplicaSet","namespace":"team-a","name":"shop","ready":2}]}`,
	}, members[0].Node.Annotations); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestWhichPodsHaveToLeave(t *testing.T) {
	const stays = stay(-1)
	var (
		noOwner   = func(p *corev1.Pod) { p.OwnerReferences = nil }
		isNew     = func(p *corev1.Pod) { p.CreationTimestamp.Time = noon }
		phase     = func(phase corev1.PodPhase) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Status.Phase = phase } }
		deletedAt = func(at time.Time) func(*corev1.Pod) {
			return func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: at} }
		}
		everything = tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists})
		gpu        = []corev1.Taint{{Key: "gpu", Value: "a", Effect: corev1.TaintEffectNoExecute}}
	)
	for name, c := range map[string]struct {
		pod    corev1.Pod
		taints []corev1.Taint
		want   stay
	}{
		"OfAReplicaSet":          {pod: pod(""), want: evictable},
		"OfADaemonSet":           {pod: pod("", ownedBy("DaemonSet")), want: stays},
		"Mirror":                 {pod: pod("", noOwner, annotated(corev1.MirrorPodAnnotationKey, "")), want: stays},
		"Ended":                  {pod: pod("", noOwner, phase(corev1.PodFailed)), want: stays},
		"Bare":                   {pod: pod("", noOwner), want: bare},
		"BareButSafe":            {pod: pod("", noOwner, annotated(annotationSafeToEvict, "true")), want: evictable},
		"NotToBeDisrupted":       {pod: pod("", annotated(annotationDoNotDisrupt, "true")), want: undisturbed},
		"InItsInitContainers":    {pod: pod("", annotated(annotationDoNotDisrupt, "true"), phase(corev1.PodPending)), want: undisturbed},
		"BareAndPending":         {pod: pod("", noOwner, phase(corev1.PodPending)), want: bare},
		"InItsGracePeriod":       {pod: pod("", deletedAt(noon.Add(time.Hour))), want: terminating},
		"KeptByAFinalizer":       {pod: pod("", deletedAt(noon.Add(-time.Hour))), want: stays},
		"ToleratesTheCordon":     {pod: pod("", everything), want: evictable},
		"CameBack":               {pod: pod("", everything, isNew), want: returned},
		"ToleratesTheTaint":      {pod("", everything), gpu, stays},
		"ToleratesAnotherValue":  {pod("", tolerating(corev1.Toleration{Key: "gpu", Value: "b"})), gpu, evictable},
		"ToleratesItForAWhile":   {pod("", tolerating(corev1.Toleration{Key: "gpu", Value: "a", TolerationSeconds: new(int64(60))})), gpu, evictable},
		"CameBackPastNoSchedule": {pod("", isNew, tolerating(corev1.Toleration{Key: "gpu", Value: "a", Effect: corev1.TaintEffectNoSchedule})), gpu, returned},
	} {
		got := stays
		if found := leavers(member("a", c.pod), &batch{Started: noon}, c.taints, noon); len(found) > 0 {
			got = found[0].stay
		}
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestANodeIsHealthyWithoutStartUpTaintsAndWithItsDaemons(t *testing.T) {
	tainted := func(key string) Member {
		m := member("a")
		m.Node.Spec.Taints = []corev1.Taint{{Key: key}}
		return m
	}
	system := func(p *corev1.Pod) { p.Namespace = "kube-system" }
	for want, m := range map[string]Member{
		"":                               tainted("dedicated"),
		"i-a has not joined":             {Instance: "i-a"},
		"is not Ready":                   {Node: &corev1.Node{}},
		"uninitialized":                  tainted("node.cloudprovider.kubernetes.io/uninitialized"),
		"node.cilium.io/agent-not-ready": tainted("node.cilium.io/agent-not-ready"),
		"1 DaemonSet pod in other":       member("a", pod("unready"), pod("aws-node", ownedBy("DaemonSet"), system)),
	} {
		if _, why := (&View{Namespace: "team-a"}).Unhealthy([]Member{m}); !strings.Contains(why, want) || (why == "") != (want == "") {
			t.Errorf("got %q, want %q", why, want)
		}
	}
}

func TestTheSurplusKeepsZonesEvenAndSparesBusyNodes(t *testing.T) {
	in := func(zone string, m Member) Member {
		m.Zone = zone
		return m
	}
	members := []Member{
		in("x", member("job", pod("1", annotated(annotationDoNotDisrupt, "true")))), in("x", member("busy", pod("2"), pod("3"))),
		in("x", member("light", pod("4"))), in("y", member("empty")),
	}
	if leave, _ := Surplus(members, 2, noon); !slices.Equal(Instances(leave), []string{"i-busy", "i-light"}) {
		t.Errorf("chose %v", Instances(leave))
	}
	members[3].Node.Annotations = map[string]string{AnnotationCordoned: yes}
	if leave, _ := Surplus(members, 1, noon); !slices.Equal(Instances(leave), []string{"i-empty"}) {
		t.Errorf("chose %v, and not the Node that was chosen before", Instances(leave))
	}
}

func TestADeadNodeIsDrainedFirst(t *testing.T) {
	members := []Member{member("a", pod("serving")), member("b", pod("lost"))}
	members[1].Node.Status.Conditions[0].Status = corev1.ConditionUnknown
	var evicted []string
	for range 2 {
		step, _ := (&View{}).Plan(Order{Leave: members, Batch: 1}, noon)
		evicted = append(evicted, carryOut(step, members)...)
	}
	if !slices.Equal(evicted, []string{"lost"}) {
		t.Errorf("the first batch evicted %v, want the pod that no longer serves", evicted)
	}
}
