// Package examples_test puts every example through Crossplane's own render and
// validate commands.
package examples_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/function-sdk-go/logging"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/fn/runner"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

type object = *unstructured.Unstructured

func TestEveryExampleRendersAndValidates(t *testing.T) {
	functions, examples := serve(t), tool.File(t, "examples")
	var all []object
	for pattern, class := range map[string]string{
		filepath.Join(examples, "*.yaml"):                    filepath.Join(examples, "class.yaml"),
		filepath.Join(examples, "argocd/manifests/*/*.yaml"): filepath.Join(examples, "class.yaml"),

		"testdata/*.yaml": "testdata/class.yaml",
	} {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, file := range files {
			t.Run(strings.TrimPrefix(file, examples+"/"), func(t *testing.T) {
				objects := read(t, file)
				all = append(all, objects...)
				required := ofKind(objects, api.NodePoolClassKind, "Secret", "ConfigMap")
				if len(ofKind(objects, api.NodePoolClassKind)) == 0 {
					required = append(required, read(t, class)...)
				}
				pools := ofKind(objects, api.NodePoolKind)
				for _, claim := range ofKind(objects, api.NodePoolClaimKind) {
					out := render(t, "claim", composite(claim), functions, required)
					if len(ofKind(out, api.NodePoolKind)) != 1 {
						t.Errorf("claim %s became %v", claim.GetName(), out)
					}
					pools = append(pools, ofKind(out, api.NodePoolKind)...)
				}
				for _, pool := range pools {
					all = append(all, renderPool(t, pool, functions, required)...)
				}
			})
		}
	}

	// One run for all, since reading the schemas takes longest. Kubernetes' own
	// kinds have none here.
	all = slices.DeleteFunc(all, func(o object) bool { return !strings.Contains(o.GetAPIVersion(), "crossplane.io") })
	schemas := strings.Join([]string{
		tool.File(t, "apis/nodepool/definition.yaml"), tool.File(t, "apis/claim/definition.yaml"), tool.File(t, "package/provider/crds"),
		tool.File(t, "bin/tools/crossplane-module/cluster/crds"),
	}, ",")
	// Without the empty image, it would pull Crossplane's schemas from a registry.
	crossplane(t, "resource", "validate", schemas, write(t, all...), "--crossplane-image=", "--cache-dir", t.TempDir(), "--error-on-missing-schemas")
}

// renderPool answers a pool that first asks what AWS has: nothing.
func renderPool(t *testing.T, pool object, functions string, required []object) []object {
	t.Helper()
	out := render(t, "nodepool", pool, functions, required)
	if templates := ofKind(out, mr.LaunchTemplateKind); len(templates) == 1 && len(ofKind(out, mr.NodeGroupKind)) == 0 {
		templates[0].Object["status"] = map[string]any{"observedGeneration": int64(1)}
		out = render(t, "nodepool", pool, functions, required, "--observed-resources", write(t, templates...))
	}
	if len(ofKind(out, mr.LaunchTemplateKind)) != 1 || len(ofKind(out, mr.NodeGroupKind)) != 1 {
		t.Errorf("pool %s became %v", pool.GetName(), out)
	}
	return out
}

func render(t *testing.T, kind string, xr object, functions string, required []object, more ...string) []object {
	t.Helper()
	return parse(t, crossplane(t, append([]string{
		"composition", "render", write(t, xr), tool.File(t, "apis", kind, "composition.yaml"), functions, "--include-full-xr",
		"--crossplane-binary", tool.Path(t, "crossplane-core"), "--xrd", tool.File(t, "apis", kind, "definition.yaml"), "--required-resources", write(t, required...),
	}, more...)...))
}

// composite returns what Crossplane makes of a claim.
func composite(claim object) object {
	xr := claim.DeepCopy()
	xr.SetKind(api.XNodePoolKind)
	xr.SetNamespace("")
	xr.Object["spec"].(map[string]any)["claimRef"] = map[string]any{
		"apiVersion": claim.GetAPIVersion(), "kind": claim.GetKind(), "namespace": claim.GetNamespace(), "name": claim.GetName(),
	}
	return xr
}

// serve runs the function, and returns the file that tells Crossplane where.
func serve(t *testing.T) string {
	t.Helper()
	tool.Path(t, "crossplane")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	fnv1.RegisterFunctionRunnerServiceServer(server, runner.New(logging.NewNopLogger(), userdata.Render))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	function := parse(t, []byte(`{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: nodepool-function-nodepool},
  spec: {package: "registry.example.com/nodepool/function-nodepool:v0.0.0"}}`))[0]
	function.SetAnnotations(map[string]string{
		"render.crossplane.io/runtime": "Development", "render.crossplane.io/runtime-development-target": listener.Addr().String(),
	})
	return write(t, function)
}

func crossplane(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), tool.Path(t, "crossplane"), args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("crossplane %s %s: %v\n%s%s", args[0], args[1], err, out, &stderr)
	}
	return out
}

func ofKind(objects []object, kinds ...string) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !slices.Contains(kinds, o.GetKind()) })
}

func read(t *testing.T, file string) []object {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, text)
}

func parse(t *testing.T, text []byte) []object {
	t.Helper()
	var objects []object
	for documents := kyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		o := &unstructured.Unstructured{}
		if err = errors.Join(err, yaml.UnmarshalStrict(document, &o.Object)); err != nil {
			t.Fatal(err)
		}
		if o.Object != nil {
			objects = append(objects, o)
		}
	}
}

func write(t *testing.T, objects ...object) string {
	t.Helper()
	var text []byte
	for _, o := range objects {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			t.Fatal(err)
		}
		text = append(append(text, "---\n"...), document...)
	}
	file := filepath.Join(t.TempDir(), "objects.yaml")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}
