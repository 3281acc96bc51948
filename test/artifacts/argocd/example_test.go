package argocd

import (
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func documents(t *testing.T, data []byte) []unstructured.Unstructured {
	t.Helper()
	var all []unstructured.Unstructured
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		var u unstructured.Unstructured
		if err := yaml.UnmarshalStrict([]byte(text), &u.Object); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		all = append(all, u)
	}
	return all
}

// source returns what an Application syncs from this repository.
func source(t *testing.T, app unstructured.Unstructured) []unstructured.Unstructured {
	t.Helper()
	dir, _, _ := unstructured.NestedString(app.Object, "spec", "source", "path")
	if _, err := os.Stat(tool.File(t, dir, "kustomization.yaml")); err == nil {
		built, err := exec.CommandContext(t.Context(), tool.Path(t, "kubectl"), "kustomize", tool.File(t, dir)).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", dir, err, built)
		}
		return documents(t, built)
	}
	files, err := os.ReadDir(tool.File(t, dir))
	if err != nil {
		t.Fatal(err)
	}
	var all []unstructured.Unstructured
	for _, file := range files {
		if !file.IsDir() {
			all = append(all, documents(t, read(t, path.Join(dir, file.Name())))...)
		}
	}
	return all
}

func TestTheAppOfAppsInstallsEachKindAfterWhatItNeeds(t *testing.T) {
	waves := map[string]int{}
	for _, app := range source(t, documents(t, read(t, "examples/argocd/root.yaml"))[0]) {
		wave, err := strconv.Atoi(app.GetAnnotations()["argocd.argoproj.io/sync-wave"])
		if err != nil {
			t.Fatalf("%s has no wave: %v", app.GetName(), err)
		}
		if chart, _, _ := unstructured.NestedString(app.Object, "spec", "source", "chart"); chart != "" {
			waves[chart] = wave
			continue
		}
		// Packages create their CRDs a little after Argo CD sees them as healthy.
		options, _, _ := unstructured.NestedStringSlice(app.Object, "spec", "syncPolicy", "syncOptions")
		_, retries, _ := unstructured.NestedMap(app.Object, "spec", "syncPolicy", "retry")
		if !retries || !strings.Contains(strings.Join(options, " "), "SkipDryRunOnMissingResource=true") {
			t.Errorf("%s does not wait for its CRDs", app.GetName())
		}
		for _, u := range source(t, app) {
			waves[u.GetKind()] = wave
		}
	}
	want := map[string]int{
		"crossplane": 0, "DeploymentRuntimeConfig": 1, "Provider": 1, "Function": 1, "Configuration": 1,
		"ClusterRole": 1, "ClusterRoleBinding": 1, "ValidatingAdmissionPolicy": 1, "ValidatingAdmissionPolicyBinding": 1,
		"ClusterProviderConfig": 2, "NodePoolClass": 2, "NodePool": 2,
	}
	if diff := cmp.Diff(want, waves); diff != "" {
		t.Errorf("waves: -want +got:\n%s", diff)
	}
}

func TestAWaveWaitsForItsApplication(t *testing.T) {
	for want, status := range map[string]any{
		Progressing: nil,
		Degraded:    map[string]any{"health": map[string]any{"status": Degraded}, "sync": map[string]any{"status": "Synced"}},
		Healthy:     map[string]any{"health": map[string]any{"status": Healthy}, "sync": map[string]any{"status": "Synced"}},
		// An Application that has yet to create anything calls itself healthy.
		Progressing + " ": map[string]any{"health": map[string]any{"status": Healthy}, "sync": map[string]any{"status": "OutOfSync"}},
	} {
		got, _, err := check("examples/argocd/argocd-cm.yaml", map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "status": status})
		if err != nil || got != strings.TrimSpace(want) {
			t.Errorf("%v: got %s, %v; want %s", status, got, err, want)
		}
	}
}
