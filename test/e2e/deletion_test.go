package e2e

import (
	"context"
	"errors"
	"fmt"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// exists reports whether the API server has an object.
func (tm *team) exists(o client.Object) bool {
	tm.Helper()
	err := tm.stage.Client.Get(tm.Context(), client.ObjectKeyFromObject(o), o)
	tm.must(client.IgnoreNotFound(err))
	return err == nil
}

func (tm *team) awaitGone(o client.Object) {
	tm.Helper()
	tm.eventually(func(ctx context.Context) error {
		if err := tm.stage.Client.Get(ctx, client.ObjectKeyFromObject(o), o); !apierrors.IsNotFound(err) {
			return errors.Join(err, fmt.Errorf("%s is still there, with finalizers %v", o.GetName(), o.GetFinalizers()))
		}
		return nil
	})
}

// slowDeletion creates web and deletes it in some way. It returns while EKS is
// still deleting the group, which it finishes once finish is called.
func (tm *team) slowDeletion(remove func() error) (finish func()) {
	tm.Helper()
	tm.secret(secretScript("a"))
	tm.settle(fromSecret)
	finish = tm.aws.Hold(tm.work(awssim.Deletion))
	tm.Cleanup(finish)
	tm.must(remove())
	tm.eventually(func(context.Context) error {
		if status := tm.group(tm.web).Status; status != ekstypes.NodegroupStatusDeleting {
			return fmt.Errorf("the group is %s", status)
		}
		return nil
	})
	if f := tm.web.InAWS(); f.Template == nil || len(f.Objects) != 1 || f.Objects[0].Current == nil {
		tm.Errorf("the template and the object must outlast the group, got %v", inventory(tm.web))
	}
	return finish
}

func foregroundDeletion(tm *team) {
	finish := tm.slowDeletion(func() error {
		return tm.web.Delete(tm.Context(), client.PropagationPolicy(metav1.DeletePropagationForeground))
	})
	pool := tm.object(api.NodePoolKind, "web")
	if !tm.exists(pool) {
		tm.Error("the pool has gone before its node group")
	}
	finish()
	tm.awaitGone(pool)
	tm.must(tm.web.InAWS().Empty())
}

func backgroundDeletion(tm *team) {
	finish := tm.slowDeletion(func() error {
		return tm.web.Delete(tm.Context(), client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	tm.awaitGone(tm.object(api.NodePoolKind, "web"))
	tm.status(tm.web, tm.group(tm.web).Name) // It still tells what is left.
	finish()
	tm.eventually(func(ctx context.Context) error { return tm.stage.Remains(ctx, tm.name) })
	tm.must(tm.web.InAWS().Empty())
}

// namespaceDeletion takes the Secrets, the pool and its resources away in no order.
func namespaceDeletion(tm *team) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tm.name}}
	finish := tm.slowDeletion(func() error { return tm.stage.Client.Delete(tm.Context(), namespace) })
	finish()
	tm.awaitGone(namespace)
	tm.must(tm.web.InAWS().Empty())
}

// recreated applies a pool again while all that it had is still being deleted.
func recreated(tm *team) {
	finish := tm.slowDeletion(func() error { return tm.web.Delete(tm.Context()) })
	old := tm.group(tm.web)
	tm.awaitGone(tm.object(api.NodePoolKind, "web"))
	tm.pool("web", fromSecret)
	if pool := tm.await(tm.web); stage.Ready(pool) == nil {
		tm.Error("the new pool is Ready on a group that is being deleted")
	}
	finish()

	pool := tm.await(tm.web, stage.Settled)
	if g := tm.group(tm.web); g.ARN == old.ARN || g.Status != ekstypes.NodegroupStatusActive {
		tm.Errorf("got group %s, which is %s; want a new one that is active", g.ARN, g.Status)
	}
	tm.runs(tm.web, pool.Status.CurrentRevision)
	tm.versions(tm.web, 1)

	// With no wait at all, the new pool races the garbage collector.
	tm.must(tm.web.Delete(tm.Context()))
	tm.must(wait.PollUntilContextTimeout(tm.Context(), 10*time.Millisecond, stage.Patience, true, func(ctx context.Context) (bool, error) {
		err := tm.editor.Create(ctx, tm.poolManifest(api.NodePoolKind, "web", fromSecret))
		return err == nil, client.IgnoreAlreadyExists(err)
	}))
	tm.runs(tm.web, tm.await(tm.web, stage.Settled).Status.CurrentRevision)
	tm.versions(tm.web, 1)
}

// orphan leaves a working pool behind, which a pool of the same name takes back.
func orphan(tm *team) {
	const policy = "{deletionPolicy: Orphan, revisionHistoryLimit: 0}"
	tm.settle(policy, script("a"))
	tm.settle(policy, script("b"))
	tm.versions(tm.web, 1) // It prunes all the same.
	before := inventory(tm.web)

	tm.must(tm.web.Delete(tm.Context()))
	tm.eventually(func(ctx context.Context) error { return tm.stage.Remains(ctx, tm.name) })
	tm.aws.Probe()
	if diff := cmp.Diff(before, inventory(tm.web)); diff != "" {
		tm.Fatalf("deleting the pool changed AWS (-before +after):\n%s", diff)
	}

	tm.settle(script("b"))
	if diff := cmp.Diff(before, inventory(tm.web)); diff != "" {
		tm.Errorf("taking the pool back changed AWS (-before +after):\n%s", diff)
	}
}

func classInUse(tm *team) {
	tm.settle()
	class := &api.NodePoolClass{ObjectMeta: metav1.ObjectMeta{Name: tm.name}}
	tm.must(tm.stage.Client.Delete(tm.Context(), class))
	tm.awaitClassDegraded(api.ReasonInUse, tm.web.String())

	tm.pool("web", "size: {min: 3, max: 5}")
	tm.eventually(func(context.Context) error {
		if size := tm.group(tm.web).Size; size.Min != 3 {
			return fmt.Errorf("got size %+v: a pool must take edits while its class waits for it", size)
		}
		return nil
	})
	tm.must(tm.web.Delete(tm.Context()))
	tm.awaitGone(class)
	tm.must(tm.web.InAWS().Empty())
}
