package controlplane

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// EarlierVersion is the version at which InstallEarlier installs. It is before Version.
const EarlierVersion = "v0.0.1"

// Export returns a folder with the source of a commit of this checkout. If the
// history lacks that commit, the test ends as tool.Missing says.
func Export(tb testing.TB, commit string) string {
	tb.Helper()
	var stderr bytes.Buffer
	git := exec.CommandContext(tb.Context(), tool.Path(tb, "git"), "archive", "--format=tar", commit)
	git.Dir, git.Stderr = tool.File(tb), &stderr
	archive, err := git.Output()
	if err != nil {
		tool.Missing(tb, fmt.Sprintf("cannot read commit %s; in a shallow clone, run git fetch --unshallow: %v: %s", commit, err, &stderr))
	}
	dir := tb.TempDir()
	if err := extract(tar.NewReader(bytes.NewReader(archive)), dir); err != nil {
		tb.Fatal(err)
	}
	return dir
}

func extract(archive *tar.Reader, dir string) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		file := filepath.Join(dir, header.Name)
		data, err := io.ReadAll(archive)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, header.FileInfo().Mode())); err != nil {
			return err
		}
	}
}

// InstallEarlier is Install for the source of an earlier release, whose own
// program builds and pushes the packages.
func (p *Plane) InstallEarlier(ctx context.Context, source string) error {
	release := p.release(EarlierVersion)
	release.Root = source
	err := p.publish(ctx, release, func(ctx context.Context, r packages.Release) error {
		cmd := exec.CommandContext(ctx, "go", "run", "./hack/xpkg", "--registry", r.Registry, "--version", r.Version, "--arch", r.Archs[0], "--push")
		cmd.Dir = r.Root
		cmd.Env = append(cmd.Environ(), "PATH="+filepath.Dir(r.Crossplane)+string(os.PathListSeparator)+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.install(ctx, release)
}
