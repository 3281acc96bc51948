package manifest

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

const (
	marker = "s3cr3t"
	web    = `apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata: {name: web, namespace: team-a}
spec:
  instanceTypes: [m6i.large]
  size: {max: 10}
`
	details = `  kubernetesVersion: "1.30"
  node:
    files:
      - path: /etc/a
        mode: "0644"
        content: |
          é😀
          ---
`
	secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: app, namespace: team-a}\n"
	secret     = secretHead + "stringData: {token: " + marker + "}\n"
	clean      = web + details + "---\n" + secret

	webJSON = `{
	"apiVersion": "nodepool.crossplane.io\/v1alpha1", "kind": "NodePool", "metadata": {"name": "web", "namespace": "team-a"},
	"spec": {"instanceTypes": ["m6i.large"], "size": {"max": 10.0}, "kubernetesVersion": "1.30", "labels": null,
		"node": {"files": [{"path": "/etc/a", "mode": "0644", "content": "\u00e9\ud83d\ude00\n---\n"}]}}}`
	secretJSON = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "app"}, "data": {"token": "czNjcjN0"}}`
)

func read(text string) *Set { return Read([]File{{Name: "f", Data: []byte(text)}}, "team-a") }

func encoded(e encoding.Encoding) string {
	text, _ := e.NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	return text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := &Set{}
	want.AddContent("team-a", pool.Ref{Kind: pool.KindSecret, Name: "app"}, map[string][]byte{"token": []byte(marker)})
	want.AddPool(&api.NodePool{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "team-a"},
		Spec: api.NodePoolSpec{
			ClassName: "default", InstanceTypes: []string{"m6i.large"}, Size: api.Size{Max: 10}, Settings: api.Settings{KubernetesVersion: "1.30"},
			Node: api.Node{Files: []api.File{{Path: "/etc/a", Mode: "0644", Source: api.Source{Content: new("é😀\n---\n")}}}},
		},
	})
	claim := strings.Replace(clean, "kind: NodePool", "kind: NodePoolClaim", 1)
	claimed := strings.Replace(web, "name: web,", "name: web, ownerReferences: [{apiVersion: a/v1, kind: XNodePool, name: x, uid: u, controller: true}],", 1)

	for name, text := range map[string]string{
		"clean":               clean,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order marks":    "\ufeff" + web + details + "\ufeff---\n\ufeff" + secret,
		"UTF-16LE":            encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":            encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16 without mark": encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-32":              encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"empty documents":     "%YAML 1.2\n---\n# nothing\n--- # here\nnull\n---\n" + clean + "...\n---\n",
		"other order":         secret + "---\n" + web + details,
		"unrelated kinds":     "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: web}\n---\nreplicas: 3\n---\n- {op: add}\n---\napiVersion: v1\nkind: Service\n---\n" + clean,
		"run of JSON":         webJSON + "\n" + secretJSON,
		"List":                `{"apiVersion": "v1", "kind": "List", "items": [` + webJSON + "," + secretJSON + "]}",
		"no namespace":        strings.ReplaceAll(clean, ", namespace: team-a", ""),
		"stringData wins":     clean + "data: {token: b2xk}\n",
		"merge key":           strings.Replace(clean, "{max: 10}", "{<<: [{max: 3}], max: 10}", 1),
		"claim":               strings.Replace(claim, "spec:\n", "spec:\n  resourceRef: {name: x}\n", 1),
		"claim then its pool": claim + "---\n" + claimed,
		"pool then its claim": claimed + "---\n" + claim,
		"encrypted Secret":    clean + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: other}\ndata: {a: 'ENC[x]'}\nsops: {version: 3.9.0}\n",
		"read back": strings.NewReplacer(
			"name: web,", "name: web, uid: u, generation: 3, creationTimestamp: 2026-01-02T03:04:05Z, managedFields: [{fieldsV1: {'f:spec': {.: {}}}}],",
			"spec:\n", "status: {later: field}\nspec:\n  className: default\n  crossplane: {resourceRefs: []}\n").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, read(text), cmpopts.IgnoreUnexported(Set{}), cmpopts.IgnoreTypes(metav1.TypeMeta{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	const at = "NodePool team-a/web: "
	// Each wanted fault is the start of one that is reported, and there is no other.
	for name, tc := range map[string]struct {
		text string
		want []string
	}{
		"unquoted version":  {web + "  kubernetesVersion: 1.30\n", []string{"f:7: " + at + `spec.kubernetesVersion: 1.30 is read as the number 1.3, not as text: put it in quotes, "1.30"`}},
		"unquoted mode":     {web + "  node:\n    files: [{path: /a, content: a, mode: 0644}]\n", []string{"f:8: " + at + "spec.node.files[0].mode: 0644 is read as the number 420"}},
		"unquoted no":       {web + "  labels: {country: no}\n", []string{"f:7: " + at + "spec.labels.country: no is read as the boolean false"}},
		"unquoted key":      {web + "  labels: {on: a}\n", []string{"f:7: " + at + "spec.labels.on: kubectl reads this key as true"}},
		"octal number":      {web + "  maxPods: 010\n", []string{"f:7: " + at + "spec.maxPods: 010 is read as the number 8"}},
		"misspelt":          {strings.Replace(web, "instanceTypes", "instanceType", 1), []string{"f:5: " + at + `spec.instanceType: unknown field: did you mean "instanceTypes"?`}},
		"misplaced":         {web + "  scripts: []\n", []string{"f:7: " + at + `spec.scripts: unknown field: did you mean "spec.node.scripts"?`}},
		"misspelt kind":     {strings.Replace(web, "NodePool", "Nodepool", 1), []string{`f:2: kind: unknown kind "Nodepool": did you mean "NodePool"?`}},
		"misspelt group":    {strings.Replace(web, "nodepool.", "nodepools.", 1), []string{"f:1: apiVersion: a NodePool needs"}},
		"null name":         {strings.Replace(web, "name: web", "name: null", 1), []string{"f:3: NodePool: metadata.name: Required"}},
		"duplicate key":     {web + "  size: {max: 3}\n", []string{"f:7: " + at + "spec.size: is also set on line 6"}},
		"duplicate in JSON": {strings.Replace(webJSON, `"labels": null`, `"size": {}`, 1), []string{"f:3: " + at + "spec.size: is also set on line 3"}},
		"duplicate object":  {web + "---\n" + web, []string{"f:10: " + at + "metadata.name: NodePool team-a/web is also at f:1"}},
		"late merge":        {strings.Replace(web, "{max: 10}", "{max: 10, <<: {max: 3}}", 1), []string{"f:6: " + at + "spec.size.max: is set before a <<"}},
		"required":          {strings.Replace(web, "{max: 10}", "{min: 1}", 1), []string{"f:6: " + at + "spec.size.max: is required"}},
		"keyed list":        {web + "  node: {units: [{name: a.service, content: a}, {name: a.service, content: b}]}\n", []string{"f:7: " + at + "spec.node.units[1]: Duplicate value"}},
		"every fault": {strings.Replace(web, "{max: 10}", "{min: 11, max: 10}", 1) + "  capacityType: spot\n  maxPods: 0\n", []string{
			"f:6: " + at + "spec.size: min must not exceed max", "f:7: " + at + "spec.capacityType: Unsupported value", "f:8: " + at + "spec.maxPods: 0 should be",
		}},
		"second document broken": {secret + "---\na: b\nc: d: e\n", []string{"f:7: is not valid YAML or JSON"}},
		"not Unicode":            {web + "# caf\xe9\n", []string{"f:7: is not UTF-8"}},
		"endless alias":          {web + "  node: {kubelet: {config: &a {a: *a}}}\n", []string{"f:1: " + at + "is too large or too deep"}},

		"Secret not base64":     {secretHead + "data: {token: " + marker + "!}\n", []string{"f:4: Secret team-a/app: data.token: is not base64"}},
		"Secret as alias":       {secretHead + "stringData: {token: *" + marker + "}\n", []string{"f:1: is not valid YAML or JSON: a value in this document starts with *"}},
		"Secret as number":      {secretHead + "stringData: {pin: 31337}\n", []string{"f:4: Secret team-a/app: stringData.pin: is not read as text"}},
		"Secret badly indented": {secretHead + "stringData:\n  a: |\n" + marker + ": b\n", []string{"f:6: Secret team-a/app: has an unknown field"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for i, fault := range read(tc.text).Faults {
				text := fault.String()
				for _, value := range []string{marker, base64.StdEncoding.EncodeToString([]byte(marker)), "31337"} {
					if strings.Contains(text, value) {
						t.Errorf("quotes a Secret: %s", text)
					}
				}
				if i < len(tc.want) && strings.HasPrefix(text, tc.want[i]) {
					text = tc.want[i]
				}
				got = append(got, text)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLoadReadsEachFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/a.yaml", "d/deep/b.JSON", "d/README.md", "d/.git/c.yaml", "named.txt"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("..", "d/deep/loop"); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range Load([]string{"d", "./d/a.yaml", "named.txt", "-", "-"}, strings.NewReader("")) {
		got = append(got, f.Name)
	}
	if diff := cmp.Diff([]string{"d/a.yaml", "d/deep/b.JSON", "named.txt", "<stdin>"}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, webJSON, "", "[[", "&a [*a]", "kind: List\nitems: &a [{kind: List, items: *a}]", "&a {kind: List, items: [*a]}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, fault := range read(text).Faults {
			if fault.File != "f" || fault.Line < 1 || strings.Contains(fault.String(), "\n") {
				t.Errorf("has no place, or several lines: %#v", fault)
			}
		}
	})
}
