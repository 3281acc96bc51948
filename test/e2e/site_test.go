package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// A site is what an accident happens to: a pool, and a claim of each delete
// policy. Each has a payload in S3, and more nodes than it would start with.
type site struct {
	*team

	// manifests are what Git holds.
	manifests []*unstructured.Unstructured
	pools     []stage.Pool
	intact    func() error
	firstCall int
}

func newSite(t *testing.T, s *stage.Stage) *site {
	t.Helper()
	tm := newTeam(t, s, "")
	st := &site{team: tm, manifests: []*unstructured.Unstructured{
		tm.poolManifest(api.NodePoolKind, "web", script("a")),
		tm.poolManifest(api.NodePoolClaimKind, "foreground", script("a"), "compositeDeletePolicy: Foreground"),
		tm.poolManifest(api.NodePoolClaimKind, "background", script("a"), "compositeDeletePolicy: Background"),
	}}
	for _, o := range st.manifests {
		st.pools = append(st.pools, s.Pool(tm.name, o.GetName()))
	}
	t.Cleanup(func() {
		if census, err := st.census(context.WithoutCancel(t.Context())); t.Failed() {
			t.Logf("at the end: %v\n%s", err, strings.Join(census, "\n"))
		}
	})
	st.eventually(st.sync)
	for _, p := range st.pools {
		st.must(st.aws.Scale(awssim.DefaultCluster, st.group(p).Name, autoscaledSize))
	}
	st.intact, st.firstCall = watchNodes(st.pools...), len(st.aws.Calls())
	return st
}

// sync applies whichever of the provider config, the class and the pools is missing,
// as a GitOps tool does again and again. It is an error until this control plane
// manages them all, and nothing is being deleted.
func (st *site) sync(ctx context.Context) error {
	var errs error
	if st.stage.Client.Get(ctx, client.ObjectKey{Name: api.DefaultName}, &api.ClusterProviderConfig{}) != nil {
		errs = st.stage.Connect(ctx)
	}
	for _, o := range append([]*unstructured.Unstructured{st.classManifest()}, st.manifests...) {
		live := o.DeepCopy()
		if st.stage.Client.Get(ctx, client.ObjectKeyFromObject(o), live) != nil {
			errs = errors.Join(errs, apply(ctx, st.stage.Client, live))
		}
		if o.GetKind() != api.NodePoolClassKind {
			errs = errors.Join(errs, passes(live, stage.Settled))
		}
	}
	for _, p := range st.pools {
		if errs == nil {
			errs = st.manages(ctx, p)
		}
	}
	if errs != nil {
		return errs
	}
	census, err := st.census(ctx)
	for _, line := range census {
		if strings.Contains(line, deleting) {
			errs = errors.Join(errs, errors.New(line))
		}
	}
	return errors.Join(errs, err)
}

// passes checks a pool or a claim.
func passes(o *unstructured.Unstructured, check stage.Check) error {
	pool := &api.NodePool{}
	if err := errors.Join(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, pool), check(pool)); err != nil {
		return fmt.Errorf("%s %s: %w", o.GetKind(), o.GetName(), err)
	}
	return nil
}

// awaitIntact is eventually, but ends the test as soon as AWS has changed.
func (st *site) awaitIntact(check func(context.Context) error) {
	st.Helper()
	st.eventually(func(ctx context.Context) error {
		st.must(st.intact())
		err := check(ctx)
		if err != nil {
			time.Sleep(stage.Settle / 2) // These checks are dear, and would slow what they wait for.
		}
		return err
	})
}

// recovers checks that the same manifests take every pool back as it is, and
// that deleting them still deletes their nodes.
func (st *site) recovers() {
	st.Helper()
	restore := func(ctx context.Context) error { return errors.Join(st.unstickLate(ctx), st.sync(ctx)) }
	st.awaitIntact(restore)
	st.awaitStill("applying the manifests")
	st.awaitIntact(restore)
	st.noWriteSince(st.firstCall, tagGroup)

	for _, o := range st.manifests {
		st.must(st.stage.Client.Delete(st.Context(), o.DeepCopy()))
	}
	st.awaitEmpty(st.pools...)
}

// awaitStill lets the consequences of something run their course. It returns
// once nothing has come, gone or begun to go for longer than the provider waits
// before a deletion. Which objects stay stuck differs from run to run.
func (st *site) awaitStill(after string) {
	st.Helper()
	var last []string
	since := time.Now()
	st.awaitIntact(func(ctx context.Context) error {
		now, err := st.census(ctx)
		if err != nil || !slices.Equal(now, last) {
			last, since = now, time.Now()
		}
		if time.Since(since) < 2*stage.Settle {
			return errors.Join(err, errors.New("objects still come and go"))
		}
		return nil
	})
	st.Logf("%s after %s:\n%s", time.Now().Format(time.TimeOnly), after, strings.Join(last, "\n"))
}

const deleting = " is being deleted"

// census has a line for each of our packages and definitions, and for all that the team has.
func (st *site) census(ctx context.Context) ([]string, error) {
	var lines []string
	for _, kind := range slices.Concat(installedKinds, []schema.GroupVersionKind{
		api.GroupVersion.WithKind(api.ClusterProviderConfigKind), api.GroupVersion.WithKind(api.NodePoolClassKind),
		api.GroupVersion.WithKind(api.NodePoolClaimKind), api.GroupVersion.WithKind(api.XNodePoolKind), api.GroupVersion.WithKind(api.NodePoolKind),
		mr.GroupVersion.WithKind(mr.ObjectKind), mr.GroupVersion.WithKind(mr.LaunchTemplateKind), mr.GroupVersion.WithKind(mr.NodeGroupKind),
	}) {
		objects, err := st.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			othersClaim := kind.Kind == api.XNodePoolKind && o.Labels[compose.LabelClaimNamespace] != st.name
			othersClass := kind.Kind == api.NodePoolClassKind && o.Name != st.name
			if othersClaim || othersClass || (kind == crdKind && !strings.Contains(o.Name, ".nodepool.")) {
				continue
			}
			line := fmt.Sprintf("%s %s %.8s", kind.Kind, o.Name, o.UID)
			if o.DeletionTimestamp != nil {
				line += fmt.Sprintf("%s, with finalizers %v", deleting, o.Finalizers)
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// list returns the team's objects of a kind, or all if it has no namespace. A kind that is not served has none.
func (tm *team) list(ctx context.Context, kind schema.GroupVersionKind) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := tm.stage.Client.List(ctx, &list, client.InNamespace(tm.name)); err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return nil, err
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items, nil
}
