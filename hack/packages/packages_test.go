package packages

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNames(t *testing.T) {
	for _, tc := range []struct{ registry, version, want string }{
		{"registry.example.com/nodepool", "v1.2.3", "nodepool-function-nodepool"},
		{"registry.example.com", "v1.2.3-rc.1", "function-nodepool"},
		{"127.0.0.1:5000/a.b/c_d", "v1.2.3", "a-b-cd-function-nodepool"},
		{"registry.example.com/nodepool", "1.2.3", "refused"},
		{"registry.example.com/nodepool", "v1.2", "refused"},
		{"registry.example.com/nodepool", "", "refused"},
		{"registry.example.com/NodePool", "v1.2.3", "refused"},
		{"registry.example.com/nodepool/", "v1.2.3", "refused"},
		{"localhost:5000/nodepool", "v1.2.3", "refused"},
		{"registry.example.com/" + strings.Repeat("a", 63), "v1.2.3", "refused"},
	} {
		r := Release{Registry: tc.registry, Version: tc.version}
		got := r.Name(Function)
		if r.validate() != nil {
			got = "refused"
		}
		if got != tc.want {
			t.Errorf("%s at %q: got %s, want %s", tc.registry, tc.version, got, tc.want)
		}
	}
}

// The real metadata is packed with empty programs, because a second build of
// the AWS SDK takes minutes. test/harness/controlplane runs the real ones.
func TestPushesNonRootImagesForBothArchitectures(t *testing.T) {
	crossplane := tool.Path(t, "crossplane")
	root := t.TempDir()
	for _, dir := range []string{"apis/nodepool", "apis/claim", activation, "package"} {
		must(t, os.CopyFS(filepath.Join(root, dir), os.DirFS(tool.File(t, dir))))
	}
	must(t, os.Symlink(tool.File(t, "crossplane.yaml"), filepath.Join(root, "crossplane.yaml")))
	const program = "package main\n\nfunc main() {}\n"
	for file, content := range map[string]string{"go.mod": "module empty\n", "fn/main.go": program, "cmd/provider/main.go": program} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, file), []byte(content), 0o600))
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()

	r := Release{
		Root: root, Out: t.TempDir(), Crossplane: crossplane,
		Registry: server.Listener.Addr().String() + "/team/infra", Version: "v1.2.3", Archs: []string{"amd64", "arm64"},
	}
	must(t, r.Build(t.Context()))
	must(t, r.Push(t.Context()))

	for _, pkg := range []string{Function, Provider} {
		ref, err := name.ParseReference(r.Ref(pkg))
		must(t, err)
		index, err := remote.Index(ref)
		must(t, err)
		manifest, err := index.IndexManifest()
		must(t, err)
		got := map[string][]string{}
		for _, m := range manifest.Manifests {
			image, err := index.Image(m.Digest)
			must(t, err)
			config, err := image.ConfigFile()
			must(t, err)
			got[m.Platform.String()] = append([]string{config.Config.User}, config.Config.Entrypoint...)
		}
		want := map[string][]string{"linux/amd64": {"65532:65532", "/" + pkg}, "linux/arm64": {"65532:65532", "/" + pkg}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: user and entry point (-want +got):\n%s", pkg, diff)
		}
	}
}
