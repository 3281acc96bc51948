package packages

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func objects(t *testing.T, documents []byte) map[string]map[string]any {
	t.Helper()
	all := map[string]map[string]any{}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(documents)); ; {
		var u unstructured.Unstructured
		err := decoder.Decode(&u)
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		all[u.GetKind()+"/"+u.GetName()] = u.Object
	}
}

func TestTheInstallFileIsWhatKustomizeBuilds(t *testing.T) {
	kustomize := exec.CommandContext(t.Context(), tool.Path(t, "kubectl"), "kustomize", tool.File(t, "examples", "kustomize"))
	kustomize.Stderr = t.Output()
	built, err := kustomize.Output()
	must(t, err)
	want := objects(t, built)
	// The example also shows a patch, for IRSA.
	unstructured.RemoveNestedField(want["DeploymentRuntimeConfig/"+Provider], "spec", "serviceAccountTemplate", "metadata", "annotations")

	file := filepath.Join(t.TempDir(), "dist", "install.yaml")
	must(t, Release{Root: tool.File(t), Registry: "registry.example.com/nodepool", Version: "v0.1.0"}.WriteInstall(file))
	written, err := os.ReadFile(file)
	must(t, err)
	if diff := cmp.Diff(want, objects(t, written)); diff != "" {
		t.Errorf("-kustomize +file:\n%s", diff)
	}
}
