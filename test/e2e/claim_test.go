package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// replaceClaim writes the claim as Argo CD's Replace=true does, which erases its resourceRef.
func (tm *team) replaceClaim(fields ...string) {
	tm.Helper()
	tm.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, claim := tm.object(api.NodePoolClaimKind, "web"), tm.poolManifest(api.NodePoolClaimKind, "web", fields...)
		if err := tm.editor.Get(tm.Context(), client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		claim.SetResourceVersion(live.GetResourceVersion())
		return tm.editor.Update(tm.Context(), claim)
	}))
}

func (tm *team) composites(ctx context.Context) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(api.GroupVersion.WithKind(api.XNodePoolKind + "List"))
	err := tm.stage.Client.List(ctx, list, client.MatchingLabels{compose.LabelClaimNamespace: tm.name})
	return list.Items, err
}

// awaitComposites waits until the claim has so many, which all hang from the one that it names.
func (tm *team) awaitComposites(want int) {
	tm.Helper()
	tm.eventually(func(ctx context.Context) error {
		claim := tm.object(api.NodePoolClaimKind, "web")
		err := client.IgnoreNotFound(tm.editor.Get(ctx, client.ObjectKeyFromObject(claim), claim))
		bound, _, _ := unstructured.NestedString(claim.Object, "spec", "resourceRef", "name")
		all, listErr := tm.composites(ctx)
		if err = errors.Join(err, listErr); len(all) != want {
			err = errors.Join(err, fmt.Errorf("got %d composites, want %d", len(all), want))
		}
		for _, x := range all {
			if owners := x.GetOwnerReferences(); x.GetName() != bound && (len(owners) != 1 || owners[0].Name != bound) {
				err = errors.Join(err, fmt.Errorf("the claim is bound to %q, but %s has the owners %v", bound, x.GetName(), owners))
			}
		}
		return err
	})
}

func historyLimit(want *int32) stage.Check {
	return func(p *api.NodePool) error {
		if diff := cmp.Diff(want, p.Spec.RevisionHistoryLimit); diff != "" {
			return errors.New("revisionHistoryLimit: -want +got:\n" + diff)
		}
		return nil
	}
}

func claimReplaced(tm *team) {
	tm.tracked(api.NodePoolClaimKind, "web", "revisionHistoryLimit: 4")
	tm.awaitClaim(stage.Settled)
	first, before := tm.await(tm.web, stage.Settled), inventory(tm.web)
	reaches := func(limit *int32, composites int) {
		tm.Helper()
		tm.awaitComposites(composites)
		pool := tm.await(tm.web, historyLimit(limit), stage.Settled)
		tm.awaitClaim(stage.Settled)
		if diff := cmp.Diff(before, inventory(tm.web)); diff != "" || pool.UID != first.UID {
			tm.Fatalf("pool %s became %s, and AWS changed (-before +after):\n%s", first.UID, pool.UID, diff)
		}
	}

	// The first composite has set this field, so only it can remove it.
	tm.replaceClaim()
	reaches(nil, 2)
	tm.tracked(api.NodePoolClaimKind, "web", "revisionHistoryLimit: 5")
	reaches(new(int32(5)), 2)
	tm.replaceClaim("revisionHistoryLimit: 6")
	reaches(new(int32(6)), 2)

	// A restore that drops owner references leaves the same as this.
	all, err := tm.composites(tm.Context())
	tm.must(err)
	for _, o := range append(all, *tm.object(api.NodePoolKind, "web")) {
		tm.must(tm.stage.Client.Patch(tm.Context(), &o, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"ownerReferences":null}}`))))
	}
	tm.replaceClaim()
	reaches(nil, 2)

	// And one that also leaves the composites out, as this. The claim is paused meanwhile,
	// and the bound composite goes first, or each would put back what is taken away.
	tm.must(tm.stage.Client.Patch(tm.Context(), tm.object(api.NodePoolClaimKind, "web"),
		client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"annotations":{"crossplane.io/paused":"true"}}}`))))
	tm.awaitClaim(stage.Reason("Synced", "ReconcilePaused"))
	all, err = tm.composites(tm.Context())
	tm.must(err)
	slices.SortFunc(all, func(a, b unstructured.Unstructured) int {
		return len(a.GetOwnerReferences()) - len(b.GetOwnerReferences())
	})
	for _, x := range all {
		tm.must(tm.stage.Client.Delete(tm.Context(), &x, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
		tm.awaitGone(&x)
	}
	tm.replaceClaim("revisionHistoryLimit: 7")
	reaches(new(int32(7)), 1)

	tm.replaceClaim("revisionHistoryLimit: 8")
	reaches(new(int32(8)), 2)
	claim := tm.object(api.NodePoolClaimKind, "web")
	tm.must(tm.editor.Delete(tm.Context(), claim))
	tm.awaitGone(claim)
	tm.must(tm.web.InAWS().Empty())
	tm.awaitComposites(0)
}
