package workload

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// Edit changes a Node's marks. It fails with a conflict if the Node has changed since
// it was read, so a cordon that someone else has just made is never taken for ours.
func (c *Cluster) Edit(ctx context.Context, e drain.Edit) error {
	patch, err := client.MergeFromWithOptions(e.From, client.MergeFromWithOptimisticLock{}).Data(e.To)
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

// Evict asks once for a pod's eviction. It returns the API server's refusal, if there
// is one, apart from a failure to ask.
func (c *Cluster) Evict(ctx context.Context, pod *corev1.Pod) (refusal, err error) {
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
