package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/demo/story"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

const (
	trackedParameter = "/images/tracked"
	trackedImages    = "images: [{name: tracked, family: AL2023, ssmParameter: " + trackedParameter + "}]"
)

var trackedImage = api.ClassImage{Name: "tracked", Family: api.FamilyAL2023, SSMParameter: trackedParameter}

// A fleet is every pool of examples/, and one more whose image follows an SSM
// parameter. It has settled before each scenario, and after.
type fleet struct {
	*team

	// examples are as in their files, and tracked is the one more.
	examples []*unstructured.Unstructured
	tracked  stage.Pool
}

func newFleet(t *testing.T, s *stage.Stage) *fleet {
	t.Helper()
	f := &fleet{team: newTeam(t, s, story.Namespace), tracked: s.Pool(story.Namespace, "tracked")}
	files, err := filepath.Glob(filepath.Join(s.Examples, "*.yaml"))
	must(t, err)
	synced, err := filepath.Glob(filepath.Join(s.Examples, "argocd", "manifests", "pools", "*.yaml"))
	must(t, err)
	for _, file := range slices.Concat(files, synced) {
		text, err := os.ReadFile(file)
		must(t, err)
		for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
			var o *unstructured.Unstructured
			if err := decoder.Decode(&o); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			if o != nil {
				f.examples = append(f.examples, o)
			}
		}
	}
	s.AWS.SetParameter(trackedParameter, awssim.GoldenImage)
	f.sync(script("a"))
	for _, p := range f.pools() {
		f.versions(p, 1)
		f.health(f.await(p, stage.Settled), argocd.Healthy)
	}
	return f
}

// in returns the fleet for a subtest.
func (f *fleet) in(t *testing.T) *fleet {
	t.Helper()
	sub := *f
	sub.team = f.team.in(t)
	return &sub
}

// sync applies everything in no helpful order, as from Git, and waits for it.
func (f *fleet) sync(trackedFields string) {
	f.Helper()
	f.class(trackedImages)
	f.pool("tracked", "image: {name: tracked}", trackedFields)
	for _, o := range f.examples {
		f.must(apply(f.Context(), f.stage.Client, o.DeepCopy()))
	}
	for _, p := range f.pools() {
		f.await(p, stage.Settled)
	}
}

func (f *fleet) pools() []stage.Pool {
	pools := []stage.Pool{f.tracked}
	for _, o := range f.examples {
		if o.GetKind() == api.NodePoolKind || o.GetKind() == api.NodePoolClaimKind {
			pools = append(pools, f.stage.Pool(o.GetNamespace(), o.GetName()))
		}
	}
	return pools
}

// untouched runs a disturbance, and checks that the provider writes nothing to
// AWS during it, nor once it has seen every pool again, but by the operations allowed.
func (f *fleet) untouched(disturb func(), allowed ...string) {
	f.Helper()
	start := len(f.aws.Calls())
	disturb()
	f.recompose(f.pools()...)
	f.awaitPolls(f.pools()...)
	for _, p := range f.pools() {
		f.await(p, stage.Settled)
	}
	f.noWriteSince(start, allowed...)
}

// dryRun compares each example with what is live, in both of Argo CD's ways.
func dryRun(f *fleet) {
	for _, o := range f.examples {
		f.eventually(func(ctx context.Context) error {
			live, predicted := &unstructured.Unstructured{}, o.DeepCopy()
			live.SetGroupVersionKind(o.GroupVersionKind())
			if err := errors.Join(apply(ctx, f.stage.Client, predicted, client.DryRunAll), f.stage.Client.Get(ctx, client.ObjectKeyFromObject(o), live)); err != nil {
				return err
			}
			if live.GetResourceVersion() != predicted.GetResourceVersion() {
				return fmt.Errorf("%s %s changed between the two reads", o.GetKind(), o.GetName())
			}
			live.SetManagedFields(nil)
			predicted.SetManagedFields(nil)
			if diff := cmp.Diff(live.Object, predicted.Object); diff != "" {
				f.Errorf("%s %s (-live +dry run):\n%s", o.GetKind(), o.GetName(), diff)
			}
			if !equality.Semantic.DeepDerivative(o.Object["spec"], live.Object["spec"]) {
				f.Errorf("%s %s lost or changed a field (-file +live):\n%s", o.GetKind(), o.GetName(), cmp.Diff(o.Object["spec"], live.Object["spec"]))
			}
			return nil
		})
	}
}

// quiet checks that settled pools are composed and polled without a write.
func quiet(f *fleet) {
	versions := func() map[string]string {
		all, err := f.stage.ResourceVersions(f.Context())
		f.must(err)
		maps.DeleteFunc(all, func(key, _ string) bool { return !strings.Contains(key, " "+f.name+"/") })
		return all
	}
	// An instance that launches in an empty pool is news, and may be reported.
	keepInstances(f.T, f.stage)

	f.awaitPolls(f.pools()...) // A template's status may trail its pool's by one poll.
	start, before := time.Now(), versions()
	f.untouched(func() {})
	if diff := cmp.Diff(before, versions()); diff != "" {
		f.Errorf("objects changed (-before +after):\n%s", diff)
	}
	writes, err := f.stage.Writes(controlplane.Provider, start)
	f.must(err)
	for _, w := range writes {
		if w.Object.Namespace == f.name || w.Object.Name == f.name || w.Object.Name == api.DefaultName {
			f.Errorf("the provider wrote: %s %s", w.Verb, w.URI)
		}
	}
}

// selected checks that the CRD keeps its selectable fields on its way through Crossplane. The
// provider would work without them, but list a whole class for every roll.
func selected(f *fleet) {
	count := func(selector client.MatchingFields) int {
		var groups mr.NodeGroupList
		f.must(f.stage.Client.List(f.Context(), &groups, client.InNamespace(f.name), selector))
		return len(groups.Items)
	}
	settled, rolling := count(client.MatchingFields{mr.FieldPhase: "Settled", mr.FieldFailedClassChange: ""}), count(client.MatchingFields{mr.FieldPhase: "Rolling"})
	if settled == 0 || rolling > 0 {
		f.Errorf("%d groups of a settled fleet are selected as settled, and %d as rolling", settled, rolling)
	}
}

// providerKilled ends the provider once EKS has accepted a roll, and before the
// provider has heard so. The next one must wait for the lease, and carry on.
func providerKilled(f *fleet) {
	release := f.aws.Hold(f.work(awssim.VersionUpdate))
	defer release()
	var once sync.Once
	var killed atomic.Int64
	defer f.aws.AddHook(awssim.Hook{After: func(_ context.Context, call awssim.Call) error {
		if call.Operation == "UpdateNodegroupVersion" && call.Applied {
			once.Do(func() {
				pid := f.stage.ProviderPID()
				f.stage.KillProvider()
				killed.Store(int64(pid))
			})
		}
		return nil
	}})()

	f.pool("tracked", "image: {name: tracked}", script("b"))
	f.eventually(func(context.Context) error {
		if old, now := int(killed.Load()), f.stage.ProviderPID(); old == 0 || now == 0 || now == old {
			return fmt.Errorf("process %d was killed, and %d runs", old, now)
		}
		return nil
	})
	f.awaitPolls(f.tracked)
	f.await(f.tracked, stage.Ready, stage.Reason(api.TypeProgressing, api.ReasonRolling))
	release()

	f.runs(f.tracked, f.await(f.tracked, stage.Settled).Status.CurrentRevision)
	f.versions(f.tracked, 2)
	for _, p := range f.pools() {
		if n := rolls(f.group(p)); (p == f.tracked) != (n == 1) || n > 1 {
			f.Errorf("%s rolled %d times; only %s must roll, and once", p, n, f.tracked)
		}
	}
}

func packagesUpdated(f *fleet) {
	f.untouched(func() { f.must(f.stage.Update(f.Context(), controlplane.NextVersion)) })
}

// rebuilt loses the control plane. The new one has only the manifests, and finds
// newer images than the pools run.
func rebuilt(f *fleet) {
	const newRelease, newImage = "1.33.6-20261215", "ami-0123456789abcdef7"
	// A pool that asks for the newest image would be right to roll.
	f.examples = slices.DeleteFunc(slices.Clone(f.examples), func(o *unstructured.Unstructured) bool {
		release, _, _ := unstructured.NestedString(o.Object, "spec", "image", "release")
		if release == api.ReleaseLatest {
			f.must(f.stage.Client.Delete(f.Context(), o.DeepCopy()))
			f.eventually(func(context.Context) error { return f.stage.Pool(o.GetNamespace(), o.GetName()).InAWS().Empty() })
		}
		return release == api.ReleaseLatest
	})
	// With history, there is an object that no manifest describes.
	f.pool("tracked", "image: {name: tracked}", script("b"))
	f.await(f.tracked, stage.Settled)
	f.versions(f.tracked, 2)
	f.awaitPolls(f.tracked)

	f.untouched(func() {
		f.must(f.stage.Rebuild(f.Context()))
		f.must(f.stage.Remains(f.Context(), ""))
		f.aws.PublishRelease(awssim.AL2023, awssim.DefaultVersion, newRelease)
		f.aws.AddImage(awssim.Image{ID: newImage, Name: "newer"})
		f.aws.SetParameter(trackedParameter, newImage)
		f.enrol()
		f.sync(script("b"))
		for _, p := range f.pools() {
			f.eventually(func(ctx context.Context) error { return f.manages(ctx, p) })
		}
	}, tagGroup)
	for p, want := range map[stage.Pool][2]string{f.web: {awssim.DefaultRelease, newRelease}, f.tracked: {awssim.GoldenImage, newImage}} {
		if s := f.await(p, stage.Settled).Status; [2]string{s.Release, s.LatestRelease} != want {
			f.Errorf("%s runs %s and knows of %s, want %v", p, s.Release, s.LatestRelease, want)
		}
	}
}

func asJSON(v any) []byte {
	text, _ := json.Marshal(v) // It is only for a message.
	return text
}
