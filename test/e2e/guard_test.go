package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// installedKinds are those of the packages, and of all that they define.
var installedKinds = []schema.GroupVersionKind{
	configurationKind, providerKind, functionKind, xrdKind, mrdKind, crdKind,
	configurationKind.GroupVersion().WithKind("ConfigurationRevision"),
	providerRevisionKind,
	functionKind.GroupVersion().WithKind("FunctionRevision"),
}

// guard applies deploy/guard.yaml, and waits until it is in force.
func guard(t *testing.T, s *stage.Stage) {
	t.Helper()
	policy, err := os.ReadFile(tool.File(t, "deploy", "guard.yaml"))
	must(t, err)
	must(t, s.Apply(t.Context(), string(policy)))
	awaitGuard(t, s)
}

func awaitGuard(t *testing.T, s *stage.Stage) {
	t.Helper()
	must(t, s.Await(t.Context(), func(ctx context.Context) error {
		if err := s.Client.Delete(ctx, provider.object(), client.DryRunAll); !apierrors.IsForbidden(err) {
			return errors.Join(err, errors.New("the guard is not in force"))
		}
		return nil
	}))
}

// guardRefuses tries to delete every package, revision and definition of a
// control plane that has been upgraded. Only ours that are in use are refused.
func guardRefuses(tm *team) {
	refused := 0
	for _, kind := range installedKinds {
		for _, o := range tm.dump(kind) {
			state := o.Object["spec"].(map[string]any)["desiredState"]
			want := strings.Contains(o.GetName(), "nodepool") && state != "Inactive"
			err := tm.stage.Client.Delete(tm.Context(), &o, client.DryRunAll)
			if got := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "no longer managed"); got != want || (!want && err != nil) {
				tm.Errorf("deleting %s %s: got %v, want refused to be %t", kind.Kind, o.GetName(), err, want)
			} else if got {
				refused++
			}
		}
	}
	if want := 3 + 3 + 2 + 4 + 8; refused != want {
		tm.Errorf("%d were refused, want %d: the packages, their revisions, the XRDs, the MRDs and the CRDs", refused, want)
	}
	if err := tm.stage.Client.DeleteAllOf(tm.Context(), part{kind: xrdKind}.object(), client.DryRunAll); !apierrors.IsForbidden(err) {
		tm.Errorf("deleting all XRDs at once: got %v, want it refused", err)
	}
}

// uninstalls takes NodePool off a guarded control plane that has no pool, by the
// commands that the refusals give. Nothing of it may stay.
func uninstalls(tm *team) {
	ctx := tm.Context()
	for _, kind := range []string{api.NodePoolClassKind, api.ClusterProviderConfigKind} {
		for _, o := range tm.dump(api.GroupVersion.WithKind(kind)) {
			tm.must(client.IgnoreNotFound(tm.stage.Client.Delete(ctx, &o)))
			tm.awaitGone(&o)
		}
	}
	// While the Configuration is there, Crossplane would install the other two again.
	for _, p := range []part{configuration, function, provider} {
		_, command, found := strings.Cut(fmt.Sprint(tm.stage.Client.Delete(ctx, p.object())), "run: kubectl ")
		if !found {
			tm.Fatalf("deleting %s was not refused with a command to run", p.name)
		}
		label := exec.CommandContext(ctx, tool.Path(tm, "kubectl"), append(strings.Fields(command), "--kubeconfig", tm.stage.Kubeconfig(), "--cache-dir", tm.TempDir())...)
		if out, err := label.CombinedOutput(); err != nil {
			tm.Fatalf("%s: %v\n%s", label, err, out)
		}
		tm.must(tm.stage.Client.Delete(ctx, p.object(), client.PropagationPolicy(metav1.DeletePropagationForeground)))
		tm.awaitGone(p.object())
	}
	tm.eventually(func(ctx context.Context) error {
		for _, kind := range installedKinds {
			objects, err := tm.list(ctx, kind)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(objects, func(o metav1.PartialObjectMetadata) bool { return strings.Contains(o.Name, "nodepool") }); i >= 0 {
				return fmt.Errorf("%s %s is left, with finalizers %v", kind.Kind, objects[i].Name, objects[i].Finalizers)
			}
		}
		return nil
	})
}
