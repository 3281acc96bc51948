package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// commandLine builds nodepool once. The temporary folder goes when the tests end.
var commandLine = sync.OnceValues(func() (string, error) {
	program := filepath.Join(os.TempDir(), "nodepool")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", program, "github.com/crossplane-contrib/nodepool/cmd/nodepool")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, out)
	}
	return program, nil
})

// status returns what nodepool status says of a pool, once that has some words.
func (tm *team) status(p stage.Pool, words ...string) (said string) {
	tm.Helper()
	program, err := commandLine()
	tm.must(err)
	tm.eventually(func(ctx context.Context) error {
		out, err := exec.CommandContext(ctx, program, "status", p.Name, "--namespace", p.Namespace, "--kubeconfig", tm.stage.Kubeconfig()).CombinedOutput()
		if err != nil {
			tm.Fatalf("nodepool status: %v\n%s", err, out)
		}
		for _, word := range words {
			if !strings.Contains(string(out), word) {
				return fmt.Errorf("nodepool status does not say %q:\n%s", word, out)
			}
		}
		said = string(out)
		return nil
	})
	return said
}
