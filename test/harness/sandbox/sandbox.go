// Package sandbox runs a node's scripts against a scratch file system.
package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

var scratch = []string{"/etc", "/run", "/tmp", "/usr/local", "/var"}

// A Sandbox has the machine's programs, read-only, and folders of its own for
// all that a node writes. They last from one command to the next.
type Sandbox struct {
	// Env holds variables as NAME=value.
	Env []string
	// Loopback shares the machine's network, to reach the test's own servers.
	Loopback bool

	tb    testing.TB
	bwrap string
	root  string
	binds []string
}

// New returns an empty sandbox, or ends a test that cannot have one.
func New(tb testing.TB) *Sandbox {
	tb.Helper()
	s := &Sandbox{tb: tb, bwrap: tool.Path(tb, "bwrap"), root: tb.TempDir()}
	for _, dir := range scratch {
		s.must(os.MkdirAll(s.Path(dir), 0o755))
	}
	if out, err := s.Run("true"); err != nil {
		tool.Missing(tb, "bwrap does not work here: "+out)
	}
	return s
}

// Mount makes a folder of the machine readable at the same place, and returns
// that place with links resolved.
func (s *Sandbox) Mount(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	s.must(err)
	s.binds = append(s.binds, "--ro-bind", dir, dir)
	return dir
}

// Path returns where the machine has a file of the sandbox.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.root, name) }

// Write creates an executable file, and its folders.
func (s *Sandbox) Write(name string, content []byte) {
	s.must(os.MkdirAll(filepath.Dir(s.Path(name)), 0o755))
	s.must(os.WriteFile(s.Path(name), content, 0o755))
}

// Read returns a file's content, or nothing if there is no such file.
func (s *Sandbox) Read(name string) string {
	content, _ := os.ReadFile(s.Path(name))
	return string(content)
}

// Run runs a command, and returns all that it printed.
func (s *Sandbox) Run(command ...string) (string, error) {
	args := []string{"--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"}
	if s.Loopback {
		args = append(args, "--share-net")
	}
	for _, dir := range []string{"/bin", "/sbin", "/lib", "/lib64"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	for _, dir := range scratch {
		args = append(args, "--bind", s.Path(dir), dir)
	}
	args = append(append(args, s.binds...), command...)

	cmd := exec.CommandContext(s.tb.Context(), s.bwrap, args...)
	cmd.Env = append([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "AWS_EC2_METADATA_DISABLED=true"}, s.Env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *Sandbox) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}
