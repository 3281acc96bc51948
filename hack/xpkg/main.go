// Xpkg builds the three packages in bin/xpkg, and can push them and write the file that installs them.
package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

type command struct {
	Registry string   `help:"Host and path that the packages are named under." required:""`
	Version  string   `help:"Semantic version of the packages."                required:""`
	Arch     []string `help:"Architectures to build for."                      required:""`
	Push     bool     `help:"Push the packages, and write bin/dist/install.yaml."`
}

func main() {
	k := kong.Parse(&command{})
	k.FatalIfErrorf(k.Run())
}

// Run builds the packages, and prints where they went.
func (c *command) Run() error {
	root, err := tool.Root()
	if err != nil {
		return err
	}
	crossplane, err := tool.Find("crossplane")
	if err != nil {
		return err
	}
	release := packages.Release{
		Root: root, Out: filepath.Join(root, "bin", "xpkg"), Crossplane: crossplane,
		Registry: c.Registry, Version: c.Version, Archs: c.Arch,
	}
	ctx := context.Background()
	if err := release.Build(ctx); err != nil {
		return err
	}
	if !c.Push {
		fmt.Println("The packages are in", release.Out)
		return nil
	}
	if err := release.Push(ctx); err != nil {
		return err
	}
	if err := release.WriteInstall(filepath.Join(root, packages.InstallFile)); err != nil {
		return err
	}
	fmt.Println("Pushed. Install with: kubectl apply -f", packages.InstallFile)
	return nil
}
