package e2e

import (
	"context"
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

var everyAccident = flag.Bool("every-accident", false, "delete each package and definition in every way, and not only a sample")

var (
	configurationKind    = schema.GroupVersionKind{Group: "pkg.crossplane.io", Version: "v1", Kind: "Configuration"}
	providerKind         = schema.GroupVersionKind{Group: "pkg.crossplane.io", Version: "v1", Kind: "Provider"}
	functionKind         = schema.GroupVersionKind{Group: "pkg.crossplane.io", Version: "v1", Kind: "Function"}
	providerRevisionKind = providerKind.GroupVersion().WithKind("ProviderRevision")
	xrdKind              = schema.GroupVersionKind{Group: "apiextensions.crossplane.io", Version: "v2", Kind: "CompositeResourceDefinition"}
	mrdKind              = schema.GroupVersionKind{Group: "apiextensions.crossplane.io", Version: "v1alpha1", Kind: "ManagedResourceDefinition"}
	crdKind              = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
)

var poolKinds = []schema.GroupVersionKind{
	api.GroupVersion.WithKind(api.NodePoolClaimKind), api.GroupVersion.WithKind(api.XNodePoolKind), api.GroupVersion.WithKind(api.NodePoolKind),
}

// A part is something of the installation.
type part struct {
	kind schema.GroupVersionKind
	name string
}

func (p part) object() *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(p.kind)
	o.SetName(p.name)
	return o
}

var (
	configuration = part{configurationKind, "nodepool-" + packages.Configuration}
	provider      = part{providerKind, "nodepool-" + packages.Provider}
	function      = part{functionKind, "nodepool-" + packages.Function}
)

// victims are what an accident may delete.
var victims = map[string][]part{
	"Provider":      {provider},
	"Function":      {function},
	"Configuration": {configuration},
	"Packages":      {configuration, function, provider},
	"PoolXRD":       {{xrdKind, "nodepools.nodepool.crossplane.io"}},
	"ClaimXRD":      {{xrdKind, "xnodepools.nodepool.crossplane.io"}},
	"GroupMRD":      {{mrdKind, "nodegroups.nodepool.m.crossplane.io"}},
	"PoolCRD":       {{crdKind, "nodepools.nodepool.crossplane.io"}},
	"ClaimCRD":      {{crdKind, "nodepoolclaims.nodepool.crossplane.io"}},
	"CompositeCRD":  {{crdKind, "xnodepools.nodepool.crossplane.io"}},
	"ClassCRD":      {{crdKind, "nodepoolclasses.nodepool.crossplane.io"}},
	"GroupCRD":      {{crdKind, "nodegroups.nodepool.m.crossplane.io"}},
	"TemplateCRD":   {{crdKind, "launchtemplates.nodepool.m.crossplane.io"}},
}

// An accident deletes a victim, and is followed by what a person would try. Its
// name is its words, such as "PoolXRD-Foreground-Down-Restart":
//
//   - Foreground deletes in the foreground, as Argo CD does.
//   - Down has the provider away until the repairs are over.
//   - Install installs the packages again at once, before anything else is tried.
//   - Restart restarts Crossplane.
type accident string

func (a accident) has(word string) bool { return slices.Contains(strings.Split(string(a), "-"), word) }

// accidents has each kind of victim, and each way, at least once.
func accidents() []accident {
	if !*everyAccident {
		return []accident{
			"Provider", "Configuration-Install-Restart", "Packages-Foreground",
			"PoolXRD-Restart", "ClaimXRD-Foreground-Down", "PoolCRD-Down", "GroupCRD",
		}
	}
	var all []accident
	for _, victim := range slices.Sorted(maps.Keys(victims)) {
		all = append(all, accident(victim))
	}
	for _, word := range []accident{"-Foreground", "-Down", "-Install", "-Restart"} {
		for _, a := range all {
			all = append(all, a+word)
		}
	}
	return all
}

// happen runs an accident and its repair. No node may be lost at any moment.
func (a accident) happen(st *site) {
	back := func() {}
	if a.has("Down") {
		back = st.stage.HoldProvider()
		defer back()
	}
	propagation := metav1.DeletePropagationBackground
	if a.has("Foreground") {
		propagation = metav1.DeletePropagationForeground
	}
	victim, _, _ := strings.Cut(string(a), "-")
	for _, p := range victims[victim] {
		st.must(st.stage.Client.Delete(st.Context(), p.object(), client.PropagationPolicy(propagation)))
	}
	st.awaitStill("the accident")

	if a.has("Install") {
		st.must(st.applyPackages(st.Context()))
		st.awaitStill("installing again")
	}
	if a.has("Restart") {
		st.must(st.stage.RestartCrossplane(st.Context()))
		st.awaitStill("restarting Crossplane")
	}
	st.repair(back)
	st.recovers()
}

// repair follows the steps that docs/recovery.md gives after such an accident.
func (st *site) repair(providerBack func()) {
	st.Helper()
	st.unstick(xrdKind, providerRevisionKind, providerKind)
	st.unstick(poolKinds...)
	st.must(st.applyPackages(st.Context()))
	st.must(st.stage.RestartCrossplane(st.Context()))
	st.awaitStill("applying the packages")
	// The garbage collector may yet find that an owner has gone, now that its kind is back.
	st.must(st.stage.RestartControllerManager())
	providerBack()
	st.awaitIntact(func(ctx context.Context) error {
		if err := st.stage.Healthy(ctx); err != nil {
			return errors.Join(err, st.unstickLate(ctx), st.applyPackages(ctx))
		}
		return nil
	})
}

func (st *site) applyPackages(ctx context.Context) error {
	var errs error
	for pkg, p := range map[string]part{packages.Configuration: configuration, packages.Provider: provider, packages.Function: function} {
		o := p.object()
		o.Object["spec"] = map[string]any{"package": st.stage.Packages().Ref(pkg)}
		errs = errors.Join(errs, apply(ctx, st.stage.Client, o))
	}
	return errs
}

// unstick removes the finalizers from objects of some kinds that are being deleted.
func (st *site) unstick(kinds ...schema.GroupVersionKind) {
	st.Helper()
	var stuck []string
	for _, kind := range kinds {
		names, err := st.dropFinalizers(st.Context(), kind)
		st.must(err)
		stuck = append(stuck, names...)
	}
	if len(stuck) > 0 {
		st.awaitStill("removing the finalizers of " + strings.Join(stuck, ", "))
	}
}

// unstickLate frees each kind of pool that is terminating. The deletion of its
// objects can begin after the rest of a repair.
func (st *site) unstickLate(ctx context.Context) error {
	var errs error
	for _, kind := range poolKinds {
		crd := part{crdKind, strings.ToLower(kind.Kind) + "s." + kind.Group}.object()
		err := st.stage.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd)
		if err == nil && crd.GetDeletionTimestamp() != nil {
			_, err = st.dropFinalizers(ctx, kind)
		}
		errs = errors.Join(errs, client.IgnoreNotFound(err))
	}
	return errs
}

// dropFinalizers returns the names of the objects that were being deleted.
func (st *site) dropFinalizers(ctx context.Context, kind schema.GroupVersionKind) ([]string, error) {
	var names []string
	objects, errs := st.list(ctx, kind)
	for _, o := range objects {
		if o.DeletionTimestamp != nil {
			names = append(names, kind.Kind+" "+o.Name)
			errs = errors.Join(errs, client.IgnoreNotFound(st.stage.Client.Patch(ctx, &o, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))))
		}
	}
	return names, errs
}

// runAccidents gives each accident a site of its own, in turn.
func runAccidents(t *testing.T, s *stage.Stage) {
	t.Helper()
	keepInstances(t, s)
	run := func(name string, scenario func(*site)) {
		if !t.Run(name, func(t *testing.T) { scenario(newSite(t, s)) }) {
			t.Log(s.Tails())
			must(t, s.Rebuild(t.Context())) // It may be past repair.
		}
	}
	for _, a := range accidents() {
		run(string(a), a.happen)
	}
	run("Restored", restored)
	run("FrozenLeader", frozenLeader)
}
