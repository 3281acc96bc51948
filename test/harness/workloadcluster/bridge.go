package workloadcluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// GroupLabel names a Node's node group.
const GroupLabel = "eks.amazonaws.com/nodegroup"

const (
	// kwok serves only the Nodes with this label.
	kubeletLabel, kubeletRunning = "test.example.com/kubelet", "running"
	// A Node is Ready before the cloud controller takes this taint off.
	startupTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	startupTime  = 500 * time.Millisecond
	tick         = 200 * time.Millisecond
)

var taintEffects = map[ekstypes.TaintEffect]corev1.TaintEffect{
	ekstypes.TaintEffectNoSchedule:       corev1.TaintEffectNoSchedule,
	ekstypes.TaintEffectNoExecute:        corev1.TaintEffectNoExecute,
	ekstypes.TaintEffectPreferNoSchedule: corev1.TaintEffectPreferNoSchedule,
}

// A bridge keeps a Node for each of the simulator's instances, and drains those that EKS would.
type bridge struct {
	sim    *awssim.Sim
	client client.Client
	core   rest.Interface
	nodes  map[string]*registration // by instance ID

	mu      sync.Mutex
	spoilt  map[*func(awssim.Machine) bool]bool
	lastErr error
}

// A registration is what the bridge last put on a Node. It writes only what has changed
// since, so it never undoes, nor does, what the provider should.
type registration struct {
	since    time.Time
	labels   map[string]string
	taints   []corev1.Taint
	cordoned bool
}

func newBridge(sim *awssim.Sim, c client.Client, core rest.Interface) *bridge {
	sim.Attach(awssim.DefaultCluster)
	return &bridge{sim: sim, client: c, core: core, nodes: map[string]*registration{}, spoilt: map[*func(awssim.Machine) bool]bool{}}
}

func (b *bridge) run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := b.sync(ctx); err != nil {
			b.mu.Lock()
			b.lastErr = err // The next round tries again.
			b.mu.Unlock()
		}
		time.Sleep(tick)
	}
}

func (b *bridge) sync(ctx context.Context) (errs error) {
	gone := maps.Clone(b.nodes)
	for _, m := range b.sim.Machines() {
		if m.Cluster != awssim.DefaultCluster || !m.Booted {
			continue
		}
		delete(gone, m.ID)
		err := b.register(ctx, m)
		if err == nil && m.Draining {
			err = b.drain(ctx, m)
		}
		errs = errors.Join(errs, err)
	}
	for id := range gone {
		err := client.IgnoreNotFound(b.client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: NodeName(id)}}))
		if errs = errors.Join(errs, err); err == nil {
			delete(b.nodes, id)
		}
	}
	return errs
}

// NodeName returns the name of an instance's Node.
func NodeName(instanceID string) string {
	return instanceID + "." + awssim.DefaultRegion + ".compute.internal"
}

// register creates a machine's Node, or brings it into step.
func (b *bridge) register(ctx context.Context, m awssim.Machine) error {
	last := b.nodes[m.ID]
	next := b.wanted(m, last)
	if last == nil {
		node := newNode(m)
		next.applyTo(node, &registration{})
		if err := client.IgnoreAlreadyExists(b.client.Create(ctx, node)); err != nil {
			return err
		}
	} else if !maps.Equal(last.labels, next.labels) || !slices.Equal(last.taints, next.taints) || last.cordoned != next.cordoned {
		node := &corev1.Node{}
		if err := b.client.Get(ctx, client.ObjectKey{Name: NodeName(m.ID)}, node); err != nil {
			return client.IgnoreNotFound(err) // A kubelet registers only once.
		}
		next.applyTo(node, last)
		if err := b.client.Update(ctx, node); err != nil {
			return err
		}
	}
	b.nodes[m.ID] = next
	return nil
}

func (b *bridge) wanted(m awssim.Machine, last *registration) *registration {
	r := &registration{since: time.Now(), labels: m.Labels, cordoned: m.Cordoned}
	if last != nil {
		r.since = last.since
	}
	for _, t := range m.Taints {
		r.taints = append(r.taints, corev1.Taint{Key: ptr.Deref(t.Key, ""), Value: ptr.Deref(t.Value, ""), Effect: taintEffects[t.Effect]})
	}
	if time.Since(r.since) < startupTime || b.isSpoilt(m) {
		r.taints = append(r.taints, corev1.Taint{Key: startupTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	return r
}

func (r *registration) applyTo(node *corev1.Node, last *registration) {
	for key := range last.labels {
		delete(node.Labels, key)
	}
	maps.Copy(node.Labels, r.labels)
	ours := slices.Concat(last.taints, r.taints)
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(ours, func(own corev1.Taint) bool { return own.MatchTaint(&t) })
	}), r.taints...)
	if r.cordoned != last.cordoned {
		node.Spec.Unschedulable = r.cordoned
	}
}

func newNode(m awssim.Machine) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("58"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName(m.ID), Labels: map[string]string{
			kubeletLabel: kubeletRunning, GroupLabel: m.Group,
			corev1.LabelHostname: NodeName(m.ID), corev1.LabelTopologyZone: m.Zone, corev1.LabelInstanceTypeStable: m.InstanceType,
		}},
		Spec:   corev1.NodeSpec{ProviderID: m.ProviderID},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v" + m.KubernetesVersion}},
	}
}

// drain evicts as EKS does. How long EKS waits before it overrides a budget is the simulator's affair.
func (b *bridge) drain(ctx context.Context, m awssim.Machine) error {
	var pods corev1.PodList
	if err := b.client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": NodeName(m.ID)}); err != nil {
		return err
	}
	left := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return ofDaemonSet(&pod) || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	if len(left) == 0 {
		b.sim.Drained(m.ID)
	}
	var errs error
	for _, pod := range left {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if err := b.evict(ctx, &pod); !apierrors.IsTooManyRequests(err) {
			errs = errors.Join(errs, client.IgnoreNotFound(err))
		}
	}
	return errs
}

func (b *bridge) evict(ctx context.Context, pod *corev1.Pod) error {
	return b.core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}).
		MaxRetries(0). // A refusal can ask for a wait, which would stop every Node.
		Do(ctx).Error()
}

func (b *bridge) isSpoilt(m awssim.Machine) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for match := range b.spoilt {
		if (*match)(m) {
			return true
		}
	}
	return false
}

func (b *bridge) tail() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return fmt.Sprintf("--- bridge\nlast error: %v\n", b.lastErr)
}
