package fields_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// kubectl expands a category before it looks for a kind, so "kubectl wait provider" would mean ours.
func TestNoCategoryHidesAKindThatTheGuidesName(t *testing.T) {
	kinds := []string{"provider", "function", "configuration", "composition", "node", "nodepool", "nodegroup", "object"}
	files, err := filepath.Glob(tool.File(t, "package/provider/crds/*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no CRD: %v", err)
	}
	for _, file := range append(files, tool.File(t, poolSchema), tool.File(t, "apis/claim/definition.yaml")) {
		var definition struct {
			Spec struct {
				Names      apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
				ClaimNames apiextensionsv1.CustomResourceDefinitionNames `json:"claimNames"`
			} `json:"spec"`
		}
		text, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(text, &definition)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, category := range slices.Concat(definition.Spec.Names.Categories, definition.Spec.ClaimNames.Categories) {
			if slices.Contains(kinds, strings.TrimSuffix(category, "s")) {
				t.Errorf("%s: the category %q hides the kind of that name", file, category)
			}
		}
	}
}
