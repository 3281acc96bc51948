package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

func shrink(sh *shop) {
	sh.autoscale(sh.web)
	sh.eventually(sh.web.Unmarked)
	before, ledger := instances(sh.web), sh.web.App("ledger", autoscaledSize)
	sh.deploy(ledger, autoscaledSize)

	sh.pool("web", "size: {min: 2, max: 2}")
	sh.progress(api.ReasonDraining, ledger.Name)
	sh.awaitPolls(sh.web)
	if now := instances(sh.web); !slices.Equal(before, now) {
		sh.Fatalf("got instances %v while the drain is blocked, want %v", now, before)
	}

	sh.protect(ledger, autoscaledSize-1)
	sh.rests()
	after := instances(sh.web)
	if size := sh.group(sh.web).Size; size.Max != 2 || len(after) != 2 {
		sh.Errorf("got size %+v and instances %v, want two", size, after)
	}
	for _, id := range before {
		if cause := sh.aws.EndedBy(id); !slices.Contains(after, id) && cause != awssim.ByTermination {
			sh.Errorf("%s was ended by %s, which lets AWS choose the instance", id, cause)
		}
	}
}

// drainedDeletion deletes a pool whose pods have another to go to.
func drainedDeletion(sh *shop) {
	sh.must(sh.cluster.Clear(sh.Context(), sh.name))
	roaming := sh.web.App("roaming", 2)
	delete(roaming.NodeLabels, mr.LabelPool)
	sh.deploy(roaming, 1)
	spare := sh.stage.Pool(sh.name, "spare")
	sh.pool(spare.Name)
	sh.await(spare, stage.Settled)

	sh.must(sh.web.Delete(sh.Context()))
	sh.eventually(func(context.Context) error { return sh.web.InAWS().Empty() })
	sh.evicted(roaming.Name, 2)
	_, err := sh.cluster.AwaitPods(sh.Context(), roaming)
	sh.must(err)
}

// blockedDeletion is called off, the pool taken back, and then deleted by force.
func blockedDeletion(sh *shop) {
	sh.protect(sh.app, 2)
	sh.deleteInVain()
	sh.endDeletion(mr.DeletionCancel)
	sh.eventually(func(ctx context.Context) error {
		return errors.Join(sh.stage.Remains(ctx, sh.name), sh.web.Unmarked(ctx))
	})
	sh.awaitGroups(sh.web, ekstypes.NodegroupStatusActive)

	sh.pool("web")
	sh.eventually(func(ctx context.Context) error { return sh.manages(ctx, sh.web) })
	sh.returned()
	sh.evicted("", 0)
	sh.deleteInVain()
	sh.must(sh.record().Harm())

	sh.forced = true
	sh.endDeletion(mr.DeletionForce)
	sh.awaitEmpty(sh.web)
	sh.eventually(func(context.Context) error {
		if killed := sh.record().Killed; len(killed) != 2 {
			return fmt.Errorf("%v were killed, want both pods", killed)
		}
		return nil
	})
}

// deleteInVain deletes web, and waits until its NodeGroup says what is in the way, and what to do.
func (sh *shop) deleteInVain() {
	sh.Helper()
	sh.must(sh.web.Delete(sh.Context()))
	sh.eventually(func(ctx context.Context) error {
		var groups mr.NodeGroupList
		if err := sh.stage.Client.List(ctx, &groups, client.InNamespace(sh.name)); err != nil || len(groups.Items) != 1 {
			return errors.Join(err, fmt.Errorf("got %d NodeGroups, want one", len(groups.Items)))
		}
		c := groups.Items[0].GetCondition(xpv2.TypeReady)
		words := []string{sh.app.Name, mr.AnnotationDeletion, mr.DeletionForce, mr.DeletionCancel}
		if c.Reason != api.ReasonDeletionBlocked || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Message, w) }) {
			return fmt.Errorf("got %s: %s; want %s, and %q", c.Reason, c.Message, api.ReasonDeletionBlocked, words)
		}
		return nil
	})
	sh.keepsFirstInstances()
}

func (sh *shop) endDeletion(how string) {
	sh.Helper()
	template := &mr.LaunchTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: sh.name, Name: sh.web.Name}}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, mr.AnnotationDeletion, how)
	sh.must(sh.stage.Client.Patch(sh.Context(), template, client.RawPatch(types.MergePatchType, patch)))
}
