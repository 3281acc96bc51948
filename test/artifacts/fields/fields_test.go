// Package fields_test holds the table of fields, and so docs/fields.md, to the API,
// to what the function composes, and to what the preview says.
package fields_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const (
	poolSchema  = "apis/nodepool/definition.yaml"
	classSchema = "package/provider/crds/nodepool.crossplane.io_nodepoolclasses.yaml"

	// rootSnapshot is refused: the root volume is the image's.
	rootSnapshot = "volumes.root.snapshotId"

	offers = "spec: {optionalNodeRoles: [{name: windows, arn: 'arn:aws:iam::111122223333:role/windows'}], optionalSubnets: [{name: public, ids: [subnet-c]}]}"
)

func TestEveryFieldDoesWhatTheTableSays(t *testing.T) {
	ofPools, ofClasses := poolEdits(), classEdits()
	for field, immutable := range fields(t, poolSchema) {
		if field == rootSnapshot {
			continue
		}
		t.Run("pool/"+field, func(t *testing.T) {
			check(t, row(t, field).Summary(), immutable, ofPools[field], func(patch, other string) pool.Inputs {
				return pool.Inputs{Class: pooltest.Class(offers), Pool: pooltest.Pool(patch, other)}
			})
		})
	}
	for field, immutable := range fields(t, classSchema) {
		if strings.HasSuffix(field, ".contentFrom") || field == "defaults."+rootSnapshot {
			continue // A class may not use it.
		}
		t.Run("class/"+field, func(t *testing.T) {
			f := row(t, change.ClassPrefix+field)
			if f.Effect == change.AsInAPool {
				f = row(t, strings.TrimPrefix(field, "defaults."))
			}
			check(t, f.Summary(), immutable, ofClasses[field], func(patch, other string) pool.Inputs {
				class, spec, _ := strings.Cut(patch, "&")
				spec, status, _ := strings.Cut(spec, "&")
				return pool.Inputs{Class: pooltest.Class(offers, "spec: {"+class+"}", "status: {"+status+"}"), Pool: pooltest.Pool(spec, other)}
			})
		})
	}
}

func TestEveryRowIsOfAField(t *testing.T) {
	leaves := slices.Collect(maps.Keys(fields(t, poolSchema)))
	for field := range fields(t, classSchema) {
		leaves = append(leaves, change.ClassPrefix+field)
	}
	for _, f := range change.Fields {
		covers := func(leaf string) bool { return strings.HasPrefix(leaf+".", f.Path+".") }
		if !slices.ContainsFunc(leaves, covers) && !strings.HasPrefix(f.Path, "class.status.") {
			t.Errorf("the API has no field %s", f.Path)
		}
	}
}

func check(t *testing.T, claim string, immutable bool, e edit, inputs func(patch, other string) pool.Inputs) {
	t.Helper()
	got := "refused"
	if !immutable {
		if e == "" {
			t.Fatal("there is no edit of this field to try: add one to edits_test.go")
		}
		got = effect(t, inputs(e.side(false), ""), inputs(e.side(true), ""))
	}
	if named := "image: {name: golden}"; got == "in place" {
		if other := effect(t, inputs(e.side(false), named), inputs(e.side(true), named)); other != got {
			got += ", but " + other + " with a named image"
		}
	}
	if got != claim {
		t.Errorf("the table says %q, but the effect is %q", claim, got)
	}
}

func effect(t *testing.T, before, after pool.Inputs) string {
	t.Helper()
	req := compose.Request{Pool: before.Pool, Class: before.Class, Content: content()}
	was, err := composetest.Settle(&req, userdata.Render)
	if err != nil {
		t.Fatal(err)
	}
	previewed := previewOf(req.Pool, req.Class, after)
	req.Pool, req.Class = after.Pool, after.Class
	is, err := compose.Compose(req, userdata.Render)
	if err != nil {
		t.Fatal(err)
	}
	effect, fields := composedEffect(was, is)
	verdict := preview.Verdict(strings.ReplaceAll(effect.String(), " ", "-"))
	if effect < change.InPlace {
		verdict = preview.None
	}
	var disruptive []string
	for _, f := range previewed.Fields {
		if f.Verdict.AtLeast(preview.Roll) {
			disruptive = append(disruptive, f.Name)
		}
	}
	if previewed.Verdict != verdict || !slices.Equal(fields, disruptive) || (effect == change.Control && len(previewed.Fields) == 0) {
		t.Errorf("the function's effect is %s %v, but the preview says %s %v", effect, fields, previewed.Verdict, previewed.Fields)
	}
	return effect.String()
}

// composedEffect returns what a composition does after another, and the fields of its pending change.
func composedEffect(was, is compose.Result) (change.Effect, []string) {
	if pending := is.Status.PendingChange; pending != nil {
		return map[api.ChangeAction]change.Effect{api.ActionRoll: change.Roll, api.ActionReplace: change.Replace}[pending.Action], pending.Fields
	}
	before, after := &was.Resources.Groups[0].Spec.ForProvider, &is.Resources.Groups[0].Spec.ForProvider
	after.Scaling.Initial = before.Scaling.Initial // The provider reads it only when it creates a group.
	after.Standing = before.Standing               // Only the class's status follows from it.
	after.Target.FirstRelease = before.Target.FirstRelease
	if equality.Semantic.DeepEqual(was.Resources, is.Resources) {
		return change.Nothing, nil
	}
	after.Target.Gate, after.Drain = before.Target.Gate, before.Drain
	if equality.Semantic.DeepEqual(before, after) {
		return change.Control, nil
	}
	return change.InPlace, nil
}

// previewOf returns what nodepool diff says of an edit of a pool that runs.
func previewOf(running *api.NodePool, class *api.NodePoolClass, after pool.Inputs) preview.Change {
	set := func(p *api.NodePool, class *api.NodePoolClass) *manifest.Set {
		s := &manifest.Set{Content: map[string]pool.Content{p.Namespace: content()}}
		s.AddClass(class)
		s.AddPool(p)
		return s
	}
	return preview.Diff(set(running, class), set(after.Pool, after.Class), preview.Options{}).Pools[0]
}

// row returns a field's own row, or that of a parent whose notes name it.
func row(t *testing.T, field string) *change.Field {
	t.Helper()
	path := strings.Split(field, ".")
	for n := len(path); n > 0; n-- {
		for _, f := range change.Fields {
			unnamed := slices.ContainsFunc(path[n:], func(name string) bool { return !strings.Contains(f.Notes, "`"+name+"`") })
			if f.Path == strings.Join(path[:n], ".") && (!unnamed || f.Effect == change.AsInAPool) {
				return f
			}
		}
	}
	t.Fatalf("internal/change/table.go has no row for %s", field)
	return nil
}

// fields lists the leaves of a schema's spec, and whether each is immutable.
func fields(t *testing.T, file string) map[string]bool {
	t.Helper()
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
	walk("", spec(t, file), false)
	return leaves
}

func spec(t *testing.T, file string) apiextensionsv1.JSONSchemaProps {
	t.Helper()
	var definition apiextensionsv1.CustomResourceDefinition // An XRD has its schema in the same place.
	if err := yaml.Unmarshal(read(t, file), &definition); err != nil {
		t.Fatal(err)
	}
	return definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	text, err := os.ReadFile(tool.File(t, file))
	if err != nil {
		t.Fatal(err)
	}
	return text
}
