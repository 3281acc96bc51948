package packages

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// InstallFile is where make push writes what installs the packages.
const InstallFile = "bin/dist/install.yaml"

// base is the folder of the Kustomize base.
const base = "deploy"

// WriteInstall writes the Kustomize base as one file, that names this release's packages.
func (r Release) WriteInstall(file string) error {
	data, err := os.ReadFile(filepath.Join(r.Root, base, "kustomization.yaml"))
	if err != nil {
		return err
	}
	var kustomization struct {
		Resources []string `yaml:"resources"`
	}
	if err := yaml.Unmarshal(data, &kustomization); err != nil {
		return fmt.Errorf("cannot read the Kustomize base: %w", err)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, resource := range kustomization.Resources {
		if err := r.copyDocuments(encoder, filepath.Join(r.Root, base, resource)); err != nil {
			return fmt.Errorf("cannot read %s/%s: %w", base, resource, err)
		}
	}
	if err := errors.Join(encoder.Close(), os.MkdirAll(filepath.Dir(file), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(file, out.Bytes(), 0o644)
}

// copyDocuments works on YAML's nodes, so that whoever reviews the file has its comments.
func (r Release) copyDocuments(to *yaml.Encoder, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if pkg := field(document.Content[0], "spec", "package"); pkg != nil {
			field(document.Content[0], "metadata", "name").SetString(r.Name(pkg.Value))
			pkg.SetString(r.Ref(pkg.Value))
		}
		if err := to.Encode(&document); err != nil {
			return err
		}
	}
}

// field returns the node at a path of keys, or nil.
func field(node *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return node
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == path[0] {
			return field(node.Content[i+1], path[1:]...)
		}
	}
	return nil
}
