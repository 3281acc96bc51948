package drain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// names lists things of one kind. A pool's team reads its status, and may not be
// allowed to see other namespaces, so what is there is only counted.
type names struct {
	kind, namespace string
	own, others     []string
}

func (v *View) names(kind string) *names { return &names{kind: kind, namespace: v.Namespace} }

func (n *names) add(namespace, name string) {
	list := &n.others
	if namespace == n.namespace {
		list = &n.own
	}
	if full := namespace + "/" + name; !slices.Contains(*list, full) {
		*list = append(*list, full)
	}
}

func (n *names) count() int { return len(n.own) + len(n.others) }

func (n *names) String() string {
	var parts []string
	if len(n.own) > 0 {
		parts = append(parts, plural(n.kind, len(n.own))+" "+prose.Some(n.own))
	}
	if len(n.others) > 0 {
		parts = append(parts, fmt.Sprintf("%d %s in other namespaces", len(n.others), plural(n.kind, len(n.others))))
	}
	return strings.Join(parts, " and ")
}

func plural(noun string, n int) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// describe says how far a drain is, and what it waits for.
func (v *View) describe(o Order, e emptying) (text string, blocked bool) {
	clauses := []string{fmt.Sprintf("%d of %d Nodes drained", len(o.Leave)-len(e.current)-len(e.queued), len(o.Leave))}
	say := func(n *names, format string, more ...any) {
		if n.count() > 0 {
			clauses = append(clauses, fmt.Sprintf(format, append([]any{n}, more...)...))
		}
	}

	var nodes []string
	byStay := map[stay]*names{}
	for s := evictable; s <= returned; s++ {
		byStay[s] = v.names("pod")
	}
	refused, refusing, ambiguous, overlapping := v.names("pod"), v.names("budget"), v.names("pod"), v.names("budget")
	for _, n := range e.current {
		nodes = append(nodes, n.Node.Name)
		for _, pod := range n.pods {
			pods, budgets := byStay[pod.stay], v.names("budget")
			covering := v.budgetsOf(pod.Pod)
			switch {
			case pod.stay != evictable:
			case len(covering) > 1:
				pods, budgets = ambiguous, overlapping
			case len(covering) == 1 && covering[0].Status.DisruptionsAllowed < 1:
				pods, budgets = refused, refusing
			}
			pods.add(pod.Namespace, pod.Name)
			for _, b := range covering {
				budgets.add(b.Namespace, b.Name)
			}
		}
	}
	if len(nodes) > 0 {
		clauses = append(clauses, "draining "+prose.Some(nodes))
	}
	say(refused, "no disruption is allowed for %s by %s", refusing)
	say(ambiguous, "Kubernetes never evicts a pod under two budgets, as with %s under %s: keep one", overlapping)
	say(byStay[undisturbed], "waiting for %s, marked not to be disrupted, to end")
	say(byStay[bare], "no controller would make %s again: delete, or annotate with "+annotationSafeToEvict+"=true")
	say(byStay[returned], "a toleration has let %s come back to a drained Node: narrow it")
	say(byStay[evictable], "evicting %s")
	say(byStay[terminating], "waiting for %s to terminate")

	behind := v.names("workload")
	for _, w := range e.behind {
		behind.add(w.Namespace, fmt.Sprintf("%s (%d of %d ready)", w.Name, v.Workloads[w.Workload].Ready, w.Ready))
	}
	say(behind, "waiting for %s to recover")
	blocked = refused.count()+ambiguous.count() > 0 || slices.ContainsFunc(e.current, func(n occupied) bool { return pinned(n.pods) > 0 })
	return strings.Join(clauses, "; "), blocked
}

func (v *View) budgetsOf(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	var covering []*policyv1.PodDisruptionBudget
	for i := range v.Budgets {
		b := &v.Budgets[i]
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil && b.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, b)
		}
	}
	return covering
}
