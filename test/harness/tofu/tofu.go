// Package tofu runs OpenTofu, with the AWS provider, against the simulator.
package tofu

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// A Workspace is a copy of a configuration, with its state. What it creates is
// foreign to the simulator, as if a person had.
type Workspace struct {
	// Env leads an AWS client to the simulator, and to no file or service of this machine.
	Env []string

	program, dir string
}

// New copies a folder, whose configuration gets the simulator's URL as the variable endpoint.
func New(tb testing.TB, sim *awssim.Sim, source string) *Workspace {
	tb.Helper()
	w := &Workspace{program: tool.Path(tb, "tofu"), dir: tb.TempDir()}
	found, _ := filepath.Glob(tool.File(tb, "bin", "tools", "tofu-plugins", "*", "hashicorp", "aws", "*", "*")) // The pattern is valid.
	if len(found) != 1 {
		tool.Missing(tb, "the AWS provider is not in bin/tools/tofu-plugins: run make tools")
	}
	// An override needs no init, which would ask a registry, and no checksum of a gigabyte.
	config := fmt.Sprintf("provider_installation {\n  dev_overrides {\n    %q = %q\n  }\n}\n", "registry.terraform.io/hashicorp/aws", found[0])
	if err := os.CopyFS(w.dir, os.DirFS(source)); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(w.dir, ".tofurc"), []byte(config), 0o644); err != nil {
		tb.Fatal(err)
	}
	server := httptest.NewServer(sim.ConsoleHandler())
	tb.Cleanup(server.Close)
	w.Env = []string{
		"HOME=" + w.dir, "TF_VAR_endpoint=" + server.URL,
		"AWS_ENDPOINT_URL=" + server.URL, "AWS_ACCESS_KEY_ID=local", "AWS_SECRET_ACCESS_KEY=local", "AWS_EC2_METADATA_DISABLED=true",
	}
	return w
}

// Run runs a command, such as apply. Its error holds the output.
func (w *Workspace) Run(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, w.program, append(args, "-input=false", "-no-color")...)
	cmd.Dir, cmd.Env = w.dir, w.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("tofu %v: %w\n%s", args, err, out)
	}
	return nil
}
