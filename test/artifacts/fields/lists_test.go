package fields_test

import (
	"path/filepath"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// Server-side apply merges two managers' sets into a list that neither wrote. For
// instance types, that replaces the group while Argo CD says Synced.
func TestNoListOfASpecIsASet(t *testing.T) {
	crds, err := filepath.Glob(tool.File(t, "package/provider/crds/*.yaml"))
	if err != nil || len(crds) == 0 {
		t.Fatalf("found no CRD: %v", err)
	}
	files := []string{poolSchema, "apis/claim/definition.yaml"}
	for _, crd := range crds {
		files = append(files, "package/provider/crds/"+filepath.Base(crd))
	}
	for _, file := range files {
		var walk func(path string, schema apiextensionsv1.JSONSchemaProps)
		walk = func(path string, schema apiextensionsv1.JSONSchemaProps) {
			if schema.XListType != nil && *schema.XListType == "set" {
				t.Errorf("%s: %s is a set: mark it +listType=atomic", file, path)
			}
			if schema.Items != nil {
				walk(path+"[]", *schema.Items.Schema)
			}
			for name, property := range schema.Properties {
				walk(path+"."+name, property)
			}
		}
		walk("spec", spec(t, file))
	}
}
