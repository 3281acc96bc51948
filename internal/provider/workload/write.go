package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// A nodePatch is a JSON merge patch that names each key. Only ours were read, so one
// made by comparing two Nodes would remove all annotations with the last of ours.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
}

// changes has nil for a key that is removed.
func changes(from, to map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range from {
		if _, kept := to[key]; !kept {
			changed[key] = nil
		}
	}
	for key, value := range to {
		if was, had := from[key]; !had || was != value {
			changed[key] = &value
		}
	}
	return changed
}

// Edit changes a Node's marks. It fails with a conflict if the Node has changed since
// it was read, so a cordon that someone else has just made is never taken for ours.
func (c *Cluster) Edit(ctx context.Context, e drain.Edit) error {
	var p nodePatch
	p.Metadata.ResourceVersion = e.From.ResourceVersion
	p.Metadata.Labels, p.Metadata.Annotations = changes(e.From.Labels, e.To.Labels), changes(e.From.Annotations, e.To.Annotations)
	p.Spec.Unschedulable = e.To.Spec.Unschedulable
	patch, err := json.Marshal(p)
	if err != nil {
		return fmt.Errorf("cannot make a patch for Node %s: %w", e.From.Name, err)
	}
	_, err = c.kube.CoreV1().Nodes().Patch(ctx, e.From.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	c.written.Store(time.Now().UnixNano())
	if err != nil {
		return failed("mark Node "+e.From.Name, err)
	}
	return nil
}

// Evict asks once for each pod's eviction, and tells done of each outcome, one at a time: the API
// server's refusal, or a failure to ask, after which no more are asked for. One controller's pods
// go in turn, since evictions under one budget conflict, for which the API server waits.
func (c *Cluster) Evict(ctx context.Context, pods []corev1.Pod, done func(pod *corev1.Pod, refusal, err error)) error {
	var queues [][]*corev1.Pod
	index := map[types.UID]int{}
	for i := range pods {
		var owner types.UID
		if ref := metav1.GetControllerOfNoCopy(&pods[i]); ref != nil {
			owner = ref.UID
		}
		if _, known := index[owner]; !known {
			index[owner], queues = len(queues), append(queues, nil)
		}
		queues[index[owner]] = append(queues[index[owner]], &pods[i])
	}
	var mu sync.Mutex
	return c.each(len(queues), func(i int) error {
		for _, pod := range queues[i] {
			refusal, err := c.evict(ctx, pod)
			mu.Lock()
			done(pod, refusal, err)
			mu.Unlock()
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Cluster) evict(ctx context.Context, pod *corev1.Pod) (refusal, err error) {
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		// A StatefulSet's next pod has the same name, on another Node.
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	// A budget's refusal says when to try again, which client-go would wait for.
	err = c.kube.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
	if _, answered := errors.AsType[*kerrors.StatusError](err); answered || err == nil {
		return err, nil
	}
	return nil, failed("evict a pod", err)
}

// Needs are the permissions that the provider uses in a cluster.
var Needs = []authorizationv1.ResourceAttributes{
	{Verb: "list", Resource: "nodes"},
	{Verb: "patch", Resource: "nodes"},
	{Verb: "list", Resource: "pods"},
	{Verb: "create", Resource: "pods", Subresource: "eviction"},
	{Verb: "list", Group: "policy", Resource: "poddisruptionbudgets"},
	{Verb: "get", Group: "apps", Resource: "replicasets"},
	{Verb: "get", Group: "apps", Resource: "statefulsets"},
}

// Denied lists those of Needs that the cluster does not grant.
func (c *Cluster) Denied(ctx context.Context) ([]string, error) {
	var denied []string
	for _, need := range Needs {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}
		answer, err := c.kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return nil, failed("sign in", err)
		}
		if !answer.Status.Allowed {
			denied = append(denied, need.Verb+" "+path.Join(need.Resource, need.Subresource))
		}
	}
	return denied, nil
}
