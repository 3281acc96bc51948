package workload

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/crossplane-contrib/nodepool/internal/drain"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const (
	// pageSize bounds the whole Nodes that are in memory at once.
	pageSize = 250
	// retryAfter is how long a failed list of Nodes answers for all of a cluster's pools.
	retryAfter = 5 * time.Second
)

// A Cluster is a workload cluster, as one identity. It is safe for concurrent use.
type Cluster struct {
	kube  kubernetes.Interface
	token atomic.Pointer[func(context.Context) (string, error)]
	used  time.Time // guarded by the Factory
	// atOnce is how many requests one call may have under way.
	atOnce int

	// listing is a lock for last, which pools share.
	listing chan struct{}
	last    listed
	// written is when a Node was last changed, in nanoseconds.
	written atomic.Int64
}

type listed struct {
	nodes       map[string][]*corev1.Node
	err         error
	began, done time.Time
}

// Nodes returns the cluster's Nodes by instance ID, as they were at most some time ago.
// They must only be read. A label could be forged, so the provider ID alone counts.
func (c *Cluster) Nodes(ctx context.Context, maxAge time.Duration) (map[string][]*corev1.Node, error) {
	oldest := time.Now().Add(-maxAge)
	select {
	case c.listing <- struct{}{}:
		defer func() { <-c.listing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if last := c.last; (last.err != nil && time.Since(last.done) < retryAfter) ||
		(last.err == nil && last.began.After(oldest) && last.began.UnixNano() > c.written.Load()) {
		return last.nodes, last.err
	}
	c.last = listed{began: time.Now()}
	c.last.nodes, c.last.err = c.list(ctx)
	c.last.done = time.Now()
	return c.last.nodes, c.last.err
}

func (c *Cluster) list(ctx context.Context) (map[string][]*corev1.Node, error) {
	nodes := map[string][]*corev1.Node{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := c.kube.CoreV1().Nodes().List(ctx, options)
		if err != nil {
			return nil, failed("list Nodes", err)
		}
		for i := range page.Items {
			if id := page.Items[i].Spec.ProviderID; strings.HasPrefix(id, "aws://") {
				nodes[path.Base(id)] = append(nodes[path.Base(id)], slim(&page.Items[i]))
			}
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return nodes, nil
		}
	}
}

// slim keeps what package drain reads of a Node.
func slim(n *corev1.Node) *corev1.Node {
	ours := func(from map[string]string) map[string]string {
		kept := map[string]string{}
		for key, value := range from {
			if strings.HasPrefix(key, naming.TagPrefix) || key == drain.AnnotationNoScaleDown {
				kept[key] = value
			}
		}
		return kept
	}
	s := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.Name, ResourceVersion: n.ResourceVersion, CreationTimestamp: n.CreationTimestamp, Labels: n.Labels, Annotations: ours(n.Annotations),
		},
		Spec: corev1.NodeSpec{Unschedulable: n.Spec.Unschedulable, Taints: n.Spec.Taints},
	}
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			s.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
		}
	}
	return s
}

// each calls do for 0 to n-1, a few at a time, until one fails.
func (c *Cluster) each(n int, do func(i int) error) error {
	var group errgroup.Group
	var stopped atomic.Bool
	group.SetLimit(c.atOnce)
	for i := range n {
		group.Go(func() error {
			if stopped.Load() {
				return nil
			}
			err := do(i)
			stopped.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return group.Wait()
}

// AddPods gives members the pods of their Nodes, without their containers.
func (c *Cluster) AddPods(ctx context.Context, members []drain.Member) error {
	return c.each(len(members), func(i int) (err error) {
		if m := &members[i]; m.Node != nil {
			m.Pods, err = c.pods(ctx, m.Node.Name)
		}
		return err
	})
}

func (c *Cluster) pods(ctx context.Context, node string) ([]corev1.Pod, error) {
	list, err := c.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, failed("list pods", err)
	}
	for i := range list.Items {
		pod := &list.Items[i]
		pod.ManagedFields, pod.Spec = nil, corev1.PodSpec{NodeName: node, Tolerations: pod.Spec.Tolerations, NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity}
		pod.Status = corev1.PodStatus{Phase: pod.Status.Phase, Conditions: pod.Status.Conditions}
	}
	return list.Items, nil
}

// Availability returns that of those workloads which exist.
func (c *Cluster) Availability(ctx context.Context, workloads []drain.Workload) (map[drain.Workload]drain.Availability, error) {
	var mu sync.Mutex
	found := map[drain.Workload]drain.Availability{}
	err := c.each(len(workloads), func(i int) error {
		a, err := c.availability(ctx, workloads[i])
		if kerrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return failed("read a ReplicaSet or a StatefulSet", err)
		}
		mu.Lock()
		defer mu.Unlock()
		found[workloads[i]] = a
		return nil
	})
	return found, err
}

func (c *Cluster) availability(ctx context.Context, w drain.Workload) (drain.Availability, error) {
	if w.Kind == drain.KindStatefulSet {
		set, err := c.kube.AppsV1().StatefulSets(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
		if err != nil {
			return drain.Availability{}, err
		}
		return drain.Availability{Replicas: ptr.Deref(set.Spec.Replicas, 1), Ready: set.Status.ReadyReplicas}, nil
	}
	set, err := c.kube.AppsV1().ReplicaSets(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
	if err != nil {
		return drain.Availability{}, err
	}
	return drain.Availability{Replicas: ptr.Deref(set.Spec.Replicas, 1), Ready: set.Status.ReadyReplicas}, nil
}

// Budgets returns the disruption budgets of some namespaces.
func (c *Cluster) Budgets(ctx context.Context, namespaces []string) ([]policyv1.PodDisruptionBudget, error) {
	var all []policyv1.PodDisruptionBudget
	for _, namespace := range namespaces {
		list, err := c.kube.PolicyV1().PodDisruptionBudgets(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, failed("list disruption budgets", err)
		}
		all = append(all, list.Items...)
	}
	return all, nil
}

// An Error is a failed request. Its text is the same each time, and names nothing in
// the cluster, since it goes into a status that a team reads.
type Error struct {
	text  string
	cause error
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.cause }

func failed(what string, err error) error {
	why := "the API server does not answer"
	if status, ok := errors.AsType[*kerrors.StatusError](err); ok {
		why = fmt.Sprintf("the API server answers %d %s", status.ErrStatus.Code, status.ErrStatus.Reason)
	}
	return &Error{text: "cannot " + what + ": " + strings.TrimSpace(why), cause: err}
}
