// Package tool finds the programs that tests and the demo run.
package tool

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot find the checkout: %w", err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("cannot find the checkout: run from inside it")
}

// Find returns the path of a program: the one that make pinned in bin/tools,
// else the one on PATH.
func Find(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(filepath.Join(root, "bin", "tools", name)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in bin/tools nor on PATH: run make tools", name)
	}
	return path, nil
}

// Path is Find for a test, which ends as Missing says if there is no such program.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	path, err := Find(name)
	if err != nil {
		Missing(tb, err.Error())
	}
	return path
}

// Missing ends a test that cannot run on this machine. It skips for a user,
// but fails in CI, where a skip would hide that nothing was checked.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// File returns the absolute path of a file given from the top of the checkout.
func File(tb testing.TB, elem ...string) string {
	tb.Helper()
	root, err := Root()
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(append([]string{root}, elem...)...)
}
