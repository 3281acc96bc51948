package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// runMishaps runs, side by side, the accidents that touch only one team.
func runMishaps(t *testing.T, s *stage.Stage) {
	t.Helper()
	keepInstances(t, s)
	group := mr.GroupVersion.WithKind(mr.NodeGroupKind)
	for name, run := range map[string]func(*team){
		"OrphanedAgainstPolicy":      orphanedWhileInvalid(api.NodePoolKind, tightenPolicy),
		"OrphanedWithoutSecret":      orphanedWhileInvalid(api.NodePoolKind, deleteSecret),
		"ClaimOrphanedWithoutSecret": orphanedWhileInvalid(api.NodePoolClaimKind, deleteSecret),
		"ReferencesErased":           referencesErased,
		"GroupDeleted":               deletedByHand(api.NodePoolKind, group),
		"ObjectDeleted":              deletedByHand(api.NodePoolKind, mr.GroupVersion.WithKind(mr.ObjectKind)),
		"PartsDeleted":               deletedByHand(api.NodePoolKind, composedKinds...),
		"PartsOfClaimDeleted":        deletedByHand(api.NodePoolClaimKind, composedKinds...),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newTeam(t, s, ""))
		})
	}
}

// write applies web as a pool or as a claim.
func (tm *team) write(kind string, fields ...string) *unstructured.Unstructured {
	tm.Helper()
	o := tm.poolManifest(kind, "web", fields...)
	tm.must(apply(tm.Context(), tm.editor, o))
	return o
}

// manages is an error until this control plane has a term for a settled pool, and its groups say so.
func (tm *team) manages(ctx context.Context, p stage.Pool) error {
	pool, template := tm.object(api.NodePoolKind, p.Name), &mr.LaunchTemplate{}
	key := client.ObjectKeyFromObject(pool)
	if err := errors.Join(tm.stage.Client.Get(ctx, key, pool), tm.stage.Client.Get(ctx, key, template)); err != nil {
		return err
	}
	if !naming.Manages(template) || !metav1.IsControlledBy(template, pool) {
		return fmt.Errorf("%s is not managed from here", p)
	}
	for _, g := range p.InAWS().Groups {
		if got := naming.Manager(g.Tags); got != template.Status.Term {
			return fmt.Errorf("%s is tagged with the term %q, want %q", g.Name, got, template.Status.Term)
		}
	}
	return passes(pool, stage.Settled)
}

func tightenPolicy(tm *team) { tm.class(`policy: {instanceTypes: ["c7g.*"]}`) }

func deleteSecret(tm *team) {
	tm.must(tm.editor.Delete(tm.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: tm.name, Name: "content"}}))
}

// orphanedWhileInvalid sets Orphan on a pool that has become invalid, and deletes it.
func orphanedWhileInvalid(kind string, invalidate func(*team)) func(*team) {
	return func(tm *team) {
		tm.secret(secretScript("a"))
		tm.write(kind, fromSecret)
		tm.await(tm.web, stage.Settled)
		tm.autoscale(tm.web)
		intact := watchNodes(tm.web)

		invalidate(tm)
		tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonInvalid))
		o := tm.write(kind, fromSecret, "deletionPolicy: Orphan")
		tm.await(tm.web, func(pool *api.NodePool) error {
			if pool.Spec.DeletionPolicy != "Orphan" {
				return errors.New("want it to be Orphan")
			}
			return nil
		})
		tm.must(tm.editor.Delete(tm.Context(), o))
		tm.eventually(func(ctx context.Context) error { return tm.stage.Remains(ctx, tm.name) })
		tm.aws.Probe()
		tm.must(intact())

		tm.class()
		tm.secret(secretScript("a"))
		tm.write(kind, fromSecret)
		tm.eventually(func(ctx context.Context) error { return tm.manages(ctx, tm.web) })
		tm.must(intact())

		tm.must(tm.empty(tm.Context()))
		tm.must(tm.web.InAWS().Empty()) // It is no longer Orphan.
	}
}

// deletedByHand deletes some of what a pool is composed of, as an admin could.
func deletedByHand(kind string, parts ...schema.GroupVersionKind) func(*team) {
	return func(tm *team) {
		o := tm.write(kind, script("a"))
		tm.await(tm.web, stage.Settled)
		tm.autoscale(tm.web)
		intact := watchNodes(tm.web)

		deleted := tm.dump(parts...)
		for _, part := range deleted {
			tm.must(tm.stage.Client.Delete(tm.Context(), &part))
		}
		tm.eventually(func(ctx context.Context) error {
			tm.must(intact())
			now := tm.dump(parts...)
			for _, old := range deleted {
				if !slices.ContainsFunc(now, func(o unstructured.Unstructured) bool {
					return o.GetKind() == old.GetKind() && o.GetName() == old.GetName() && o.GetUID() != old.GetUID()
				}) {
					return fmt.Errorf("%s %s has not been made again", old.GetKind(), old.GetName())
				}
			}
			return tm.manages(ctx, tm.web)
		})
		tm.awaitPolls(tm.web)
		tm.await(tm.web, stage.Settled)
		tm.must(intact())

		tm.must(tm.editor.Delete(tm.Context(), o))
		tm.awaitEmpty(tm.web)
	}
}

// referencesErased replaces the whole pool, as Argo CD's Replace=true does, while
// it has an outgoing group and the payload of an earlier revision. Its spec names neither.
func referencesErased(tm *team) {
	const history = "revisionHistoryLimit: 1"
	tm.settle(history, script("a"))
	tm.settle(history, script("b"))
	tm.autoscale(tm.web)
	release := tm.aws.Hold(tm.work(awssim.Creation))
	defer release()
	tm.pool("web", history, script("b"), largerType)
	tm.awaitGroups(tm.web, ekstypes.NodegroupStatusActive, ekstypes.NodegroupStatusCreating)
	tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonReplacing))
	tm.versions(tm.web, 2)
	intact, successor, composed := watchNodes(tm.web), tm.web.InAWS().Groups[1].ARN, len(tm.dump(composedKinds...))

	pool := tm.object(api.NodePoolKind, "web")
	tm.must(tm.editor.Patch(tm.Context(), pool, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "remove", "path": "/spec/crossplane"}]`))))
	tm.eventually(func(ctx context.Context) error {
		err := tm.editor.Get(ctx, client.ObjectKeyFromObject(pool), pool)
		if refs, _, _ := unstructured.NestedSlice(pool.Object, "spec", "crossplane", "resourceRefs"); len(refs) != composed {
			return fmt.Errorf("the pool refers to %v, want all %d of its resources", refs, composed)
		}
		return err
	})
	tm.awaitPolls(tm.web)
	tm.must(intact())

	release()
	tm.awaitGroups(tm.web, ekstypes.NodegroupStatusActive)
	if g := tm.group(tm.web); g.ARN != successor || g.Size.Desired != autoscaledSize || rolls(g) > 0 {
		tm.Errorf("got group %s of %d nodes after %d rolls, want %s of %d after none", g.ARN, g.Size.Desired, rolls(g), successor, autoscaledSize)
	}
	tm.settle("revisionHistoryLimit: 0", script("b"), largerType)
	tm.versions(tm.web, 1)
	tm.eventually(func(context.Context) error {
		if left := tm.dump(composedKinds...); len(left) != len(composedKinds) {
			return fmt.Errorf("the pool has %d resources, want one of each kind", len(left))
		}
		return nil
	})
}
