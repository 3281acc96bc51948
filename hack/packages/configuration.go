package packages

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	pkgmetav1 "github.com/crossplane/crossplane/apis/v2/pkg/meta/v1"
	"sigs.k8s.io/yaml"
)

// activation holds the policy that activates the provider's managed kinds.
const activation = "apis/activation"

// buildConfiguration packs a copy of crossplane.yaml and apis/ that names this
// release's registry and version.
func (r Release) buildConfiguration(ctx context.Context) error {
	stage, err := os.MkdirTemp("", "configuration-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)

	err = rewrite(r.Root, stage, "crossplane.yaml", func(c *pkgmetav1.Configuration) {
		for i, d := range c.Spec.DependsOn {
			c.Spec.DependsOn[i].Package = new(r.Registry + "/" + path.Base(*d.Package))
			c.Spec.DependsOn[i].Version = r.Version
		}
	})
	if err != nil {
		return err
	}
	for _, api := range []string{"apis/nodepool", "apis/claim"} {
		if err := os.CopyFS(filepath.Join(stage, api), os.DirFS(filepath.Join(r.Root, api))); err != nil {
			return err
		}
		err := rewrite(r.Root, stage, api+"/composition.yaml", func(c *xpextv1.Composition) {
			for i := range c.Spec.Pipeline {
				c.Spec.Pipeline[i].FunctionRef.Name = r.Name(Function)
			}
		})
		if err != nil {
			return err
		}
	}
	if err := os.CopyFS(filepath.Join(stage, activation), os.DirFS(filepath.Join(r.Root, activation))); err != nil {
		return err
	}
	return r.pack(ctx, stage, r.Files(Configuration)[0])
}

func rewrite[T any](from, to, file string, edit func(*T)) error {
	data, err := os.ReadFile(filepath.Join(from, file))
	if err != nil {
		return err
	}
	var object T
	if err := yaml.UnmarshalStrict(data, &object); err != nil {
		return fmt.Errorf("cannot read %s: %w", file, err)
	}
	edit(&object)
	if data, err = yaml.Marshal(&object); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, file), data, 0o644)
}
