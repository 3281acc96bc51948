// Package report writes what the command line has found, for people and for programs.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/compose"
)

// redacted is not base64, so an API server refuses a resource that holds it.
const redacted = "REDACTED (use --show-secrets)"

// JSON returns a value as indented JSON.
func JSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Findings returns a line for each warning and each error.
func Findings(f preview.Findings) string {
	var out strings.Builder
	for _, warning := range f.Warnings {
		fmt.Fprintf(&out, "warning: %s\n", warning)
	}
	for _, fault := range f.Errors {
		fmt.Fprintf(&out, "error: %s\n", fault)
	}
	return out.String()
}

// Resources returns a pool's composed resources as YAML documents.
func Resources(r preview.Rendering, showSecrets bool) ([]byte, error) {
	var out []byte
	for _, resource := range r.Resources.All() {
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(resource)
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", resource.GetName(), err)
		}
		for _, path := range secretFields(r, resource) {
			if showSecrets {
				break
			}
			if err := unstructured.SetNestedField(object, redacted, path...); err != nil {
				return nil, fmt.Errorf("cannot redact %s: %w", resource.GetName(), err)
			}
		}
		document, err := yaml.Marshal(object)
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", resource.GetName(), err)
		}
		out = append(append(out, "---\n"...), document...)
	}
	return out, nil
}

func secretFields(r preview.Rendering, resource compose.Resource) [][]string {
	var paths [][]string
	switch resource := resource.(type) {
	case *compose.Secret:
		for key := range resource.Data {
			if r.SecretInPayload {
				paths = append(paths, []string{"data", key})
			}
		}
	case *mr.LaunchTemplate:
		if r.SecretInTemplate() {
			paths = append(paths, []string{"spec", "forProvider", "desired", "userData"})
		}
	}
	return paths
}
