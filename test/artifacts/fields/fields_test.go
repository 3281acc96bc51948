// Package fields_test holds docs/fields.md to the API and to the code.
package fields_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func TestEveryFieldDoesWhatTheTableSays(t *testing.T) {
	pools, classes := table(t, api.NodePoolKind), table(t, api.NodePoolClassKind)
	ofPools, ofClasses := poolEdits(), classEdits()
	for field, immutable := range fields(t, "apis/nodepool/definition.yaml") {
		t.Run("pool/"+field, func(t *testing.T) {
			check(t, pools.claim(t, field), immutable, ofPools[field], func(patch, other string) pool.Inputs {
				return pool.Inputs{Class: pooltest.Class(), Pool: pooltest.Pool(patch, other)}
			})
		})
	}
	for field, immutable := range fields(t, "package/provider/crds/nodepool.crossplane.io_nodepoolclasses.yaml") {
		if strings.HasSuffix(field, ".contentFrom") {
			continue // A class may not use it.
		}
		t.Run("class/"+field, func(t *testing.T) {
			claim := classes.claim(t, field)
			if claim == asInAPool {
				claim = pools.claim(t, strings.TrimPrefix(field, "defaults."))
			}
			check(t, claim, immutable, ofClasses[field], func(patch, other string) pool.Inputs {
				class, spec, _ := strings.Cut(patch, "&")
				return pool.Inputs{Class: pooltest.Class("spec: {" + class + "}"), Pool: pooltest.Pool(spec, other)}
			})
		})
	}
}

func check(t *testing.T, claim string, immutable bool, e edit, inputs func(patch, other string) pool.Inputs) {
	t.Helper()
	got := "refused"
	if !immutable {
		if e == "" {
			t.Fatal("there is no edit of this field to try")
		}
		got = effect(t, inputs(e.side(false), ""), inputs(e.side(true), ""))
	}
	if named := "image: {name: golden}"; got == "in place" {
		if other := effect(t, inputs(e.side(false), named), inputs(e.side(true), named)); other != got {
			got += ", but " + other + " with a named image"
		}
	}
	if got != claim {
		t.Errorf("docs/fields.md says %q, but the effect is %q", claim, got)
	}
}

func effect(t *testing.T, before, after pool.Inputs) string {
	t.Helper()
	render := func(*pool.Boot) (userdata.UserData, error) { return userdata.UserData{}, nil }
	req := compose.Request{Pool: before.Pool, Class: before.Class, Content: pooltest.Content()}
	was, err := composetest.Settle(&req, render)
	if err != nil {
		t.Fatal(err)
	}
	req.Pool, req.Class = after.Pool, after.Class
	is, err := compose.Compose(req, render)
	if err != nil {
		t.Fatal(err)
	}
	// The provider reads the initial size only when it creates a group.
	is.Resources.Groups[0].Spec.ForProvider.Scaling.Initial = was.Resources.Groups[0].Spec.ForProvider.Scaling.Initial
	switch change := is.Status.PendingChange; {
	case change != nil:
		return strings.ToLower(string(change.Action))
	case equality.Semantic.DeepEqual(was.Resources, is.Resources):
		return "nothing"
	default:
		return "in place"
	}
}

const asInAPool = "as in a pool"

type row struct{ effect, notes string }

type rows map[string]row

func table(t *testing.T, kind string) rows {
	t.Helper()
	_, section, _ := strings.Cut(string(read(t, "docs/fields.md")), "\n## "+kind+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	all := rows{}
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); strings.HasPrefix(line, "| `") {
			all[strings.Trim(cells[1], " `")] = row{strings.TrimSpace(cells[2]), cells[3]}
		}
	}
	return all
}

// claim returns the effect in a field's own row, or in that of a parent that names it.
func (all rows) claim(t *testing.T, field string) string {
	t.Helper()
	path := strings.Split(field, ".")
	for n := len(path); n > 0; n-- {
		r, found := all[strings.Join(path[:n], ".")]
		unnamed := slices.ContainsFunc(path[n:], func(name string) bool { return !strings.Contains(r.notes, "`"+name+"`") })
		if found && (!unnamed || r.effect == asInAPool) {
			return r.effect
		}
	}
	t.Fatalf("docs/fields.md lacks %s", field)
	return ""
}

// fields lists the leaves of a schema's spec, and whether each is immutable.
func fields(t *testing.T, file string) map[string]bool {
	t.Helper()
	var definition apiextensionsv1.CustomResourceDefinition // An XRD has its schema in the same place.
	if err := yaml.Unmarshal(read(t, file), &definition); err != nil {
		t.Fatal(err)
	}
	leaves := map[string]bool{}
	var walk func(path string, schema apiextensionsv1.JSONSchemaProps, immutable bool)
	walk = func(path string, schema apiextensionsv1.JSONSchemaProps, immutable bool) {
		for _, rule := range schema.XValidations {
			immutable = immutable || rule.Rule == "self == oldSelf"
		}
		if schema.Items != nil {
			schema = *schema.Items.Schema
		}
		if len(schema.Properties) == 0 || strings.HasSuffix(path, ".contentFrom") {
			leaves[path[1:]] = immutable
			return
		}
		for name, property := range schema.Properties {
			walk(path+"."+name, property, immutable)
		}
	}
	walk("", definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], false)
	return leaves
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	text, err := os.ReadFile(tool.File(t, file))
	if err != nil {
		t.Fatal(err)
	}
	return text
}
