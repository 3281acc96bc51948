package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const marker = "s3cr3t-marker"

// nodepool runs a command line, with empty standard input.
func nodepool(line string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = run(&console{program: "nodepool", in: strings.NewReader(""), out: &out, err: &errs}, strings.Fields(line))
	return status, out.String(), errs.String()
}

func poolYAML(name, spec string) string {
	return "---\napiVersion: nodepool.crossplane.io/v1alpha1\nkind: NodePool\nmetadata: {name: " + name +
		", namespace: team-a}\nspec:\n  instanceTypes: [m6i.large]\n  size: {max: 10}\n  " + spec + "\n"
}

// inFolder moves to a folder with some files, class.yaml, and git.yaml, which is
// that class without its status.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	class, err := os.ReadFile(tool.File(t, "examples", "class.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	files["class.yaml"] = string(class)
	files["git.yaml"], _, _ = strings.Cut(string(class), "\nstatus:")
	files["subnets.yaml"] = strings.Replace(files["git.yaml"], ", subnet-0a1b2c3d4e5f60002", "", 1)
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestExitStatus(t *testing.T) {
	inFolder(t, map[string]string{
		"web": poolYAML("web", ""), "api": poolYAML("api", ""), "rolled": poolYAML("web", "tags: {a: b}"),
		"smaller": strings.Replace(poolYAML("web", ""), "max: 10", "max: 5", 1),
		"typo":    poolYAML("web", "lables: {a: b}"), "bad": poolYAML("web", "zones: [mars]"), "broken": "a: [",
	})
	for line, want := range map[string]int{
		"version": 0, "completion zsh": 0, "render class.yaml web api": 0, "validate git.yaml web": 0, "setup git.yaml": 0,
		"userdata class.yaml web api --pool team-a/api":                                     0,
		"diff --from git.yaml --from web --to git.yaml --to rolled":                         0,
		"diff --from git.yaml --from web --to git.yaml --to rolled --fail-on replace":       0,
		"diff --from absent --to git.yaml --to web --fail-on roll":                          0,
		"diff --from git.yaml --from typo --from broken --to git.yaml --to web -o json":     0,
		"diff --from git.yaml --from web --to git.yaml --to rolled --fail-on roll":          3,
		"diff --from git.yaml --from web --to git.yaml --fail-on roll -o markdown":          3,
		"diff --from git.yaml --from web --from api --to git.yaml --to typo --fail-on roll": 1,
		"diff --from git.yaml --from web --to git.yaml --to smaller --fail-on roll":         0,
		"diff --from git.yaml --from web --to git.yaml --to smaller --fail-on disruption":   3,
		"diff --from git.yaml --from smaller --to git.yaml --to web --fail-on disruption":   0,
		"diff --from web --to absent":                                                       1,

		"render web": 1, "render git.yaml web": 1, "render class.yaml": 1, "render absent": 1, "render class.yaml bad": 1,
		"render class.yaml typo": 1, "userdata class.yaml typo": 1, "validate class.yaml typo -o json": 1, "setup class.yaml typo": 1,
		"validate -": 1, "validate class.yaml bad": 1, "setup web": 1, "status --kubeconfig absent": 1,

		"": 2, "rendr": 2, "render": 2, "render web --nope": 2, "diff --from web": 2, "diff --from - --to -": 2,
		"diff --from web --to web --fail-on none": 2, "userdata class.yaml web api": 2, "render class.yaml web --pool api": 2,
		"status -A -n a": 2, "setup git.yaml -n a": 2, "completion tcsh": 2,

		"setup git.yaml --create-roles": 0, "setup git.yaml --create-roles --hub-stack": 2, "setup git.yaml --create-roles --hub prod": 2,
		"setup git.yaml --class other": 2, "setup git.yaml --provider-role a/b": 2,
	} {
		got, stdout, stderr := nodepool(line)
		if got != want || (got != 0 && stderr == "" && !strings.Contains(line, "json")) {
			t.Errorf("%s: exit status %d, want %d\n%s", line, got, want, stderr)
		}
		if got != 0 && stdout != "" && !strings.HasPrefix(line, "diff") && !strings.Contains(line, "json") {
			t.Errorf("%s: failed, but printed %s", line, stdout)
		}
	}
}

func TestEveryExampleIsValidAndRenders(t *testing.T) {
	t.Chdir(tool.File(t, "examples"))
	examples, _ := filepath.Glob("*.yaml")
	for _, command := range []string{"validate", "render"} {
		if status, _, stderr := nodepool(command + " " + strings.Join(examples, " ")); status != 0 {
			t.Errorf("%s: %s", command, stderr)
		}
	}
}

func TestValidateReportsEveryFaultWhereItIs(t *testing.T) {
	inFolder(t, map[string]string{"a": poolYAML("a", "lables: {}\n  zones: [mars]"), "b": poolYAML("b", "sshKeyName: me")})
	_, stdout, _ := nodepool("validate -o json class.yaml a b")
	var findings preview.Findings
	if err := json.Unmarshal([]byte(stdout), &findings); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, fault := range findings.Errors {
		fault.Object, fault.Message = "", ""
		got = append(got, fault.String())
	}
	if diff := cmp.Diff([]string{"a:8: spec.lables", "a:9: spec.zones[0]", "b:8: spec.sshKeyName"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnEditCanBeSeenBeforeItIsApplied(t *testing.T) {
	web := poolYAML("web", `userData: {content: "#!/bin/sh\necho one\n"}`)
	inFolder(t, map[string]string{
		"web": web, "size": strings.Replace(web, "max: 10", "max: 20", 1), "script": strings.Replace(web, "one", "'```'", 1),
		"api": poolYAML("api", ""), "broken": "a: [",
	})
	const overridden = "  warning: disruption budgets are overridden: "
	const replaced = ": replace\n  zones or class.subnetIds (replace)\n" + overridden + "EKS deletes the old node group\n  through an edit of NodePoolClass \"default\"\n" +
		"  not known: whether the nodes are behind the control plane: if so, the new group also upgrades them\n"
	const order = "  order of NodePoolClass \"default\", 3 pools at a time:\n    1. team-a/api, team-a/web (nodes: not known)\n"
	for args, want := range map[string]string{
		"--to git.yaml --to size":                        "team-a/web: in-place\n  size.max (in-place)\n",
		"--to git.yaml --to size --from broken":          "team-a/web: in-place\n  size.max (in-place)\n",
		"--to git.yaml --to api":                         "team-a/api: create\nteam-a/web: delete\n" + overridden + "EKS deletes the node group\n",
		"--to subnets.yaml --to web --from api --to api": "team-a/api" + replaced + "team-a/web" + replaced + order,
		"--to git.yaml --to script":                      "team-a/web: roll\n  userData (roll)\n    --- userData\n    +++ userData\n    @@ -1,2 +1,2 @@\n     #!/bin/sh\n    -echo one\n    +echo '```'\n",
		"--to git.yaml --to script --output markdown":    "| Pool | Verdict | Fields |\n|---|---|---|\n| `team-a/web` | **roll** | `userData` (roll) |\n\n### `team-a/web`: roll\n\n````diff\n--- userData\n+++ userData\n@@ -1,2 +1,2 @@\n #!/bin/sh\n-echo one\n+echo '```'\n````\n",
	} {
		_, got, stderr := nodepool("diff --from git.yaml --from web " + args)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s%s", args, diff, stderr)
		}
	}
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/\n]{16,}`)

// reveals looks for the marker through any depth of base64, at any alignment.
func reveals(text string) bool {
	if strings.Contains(text, marker) {
		return true
	}
	for _, encoded := range base64Run.FindAllString(text, -1) {
		for skip := range 4 {
			if decoded, _ := base64.RawStdEncoding.DecodeString(encoded[skip:]); reveals(string(decoded)) {
				return true
			}
		}
	}
	return false
}

func TestASecretIsShownOnlyOnRequest(t *testing.T) {
	const ref = "contentFrom: {secretKeyRef: {name: app, key: a}}"
	secret := func(value string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: app, namespace: team-a}\ndata: {a: " + base64.StdEncoding.EncodeToString([]byte(value)) + "}\n"
	}
	const script = "#!/bin/sh\necho " + marker + "\n"
	for name, tc := range map[string]struct {
		spec, value string
		// shownBy lists the commands that print it on request.
		shownBy string
	}{
		"in S3":        {"userData: {" + ref + "}", script, "render payload diff"},
		"a file":       {"node: {files: [{path: /etc/a, " + ref + "}]}", marker, "render payload diff"},
		"rotating":     {"userData: {onChange: NewNodesOnly, " + ref + "}", script, "render payload diff"},
		"inline":       {"userData: {storage: Inline, " + ref + "}", script, "render userdata payload diff"},
		"bad Ignition": {"image: {name: flatcar}\n  userData: {" + ref + "}", `{"ignition": {"version": "` + marker + `"}}`, ""},
		"bad TOML":     {"image: {family: Bottlerocket}\n  userData: {" + ref + "}", marker + " = " + marker, ""},
		"bad CA":       {"node: {trustedCAs: [{name: a, " + ref + "}]}", marker, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"new": secret(tc.value) + poolYAML("web", tc.spec), "old": secret("#!/bin/sh\n") + poolYAML("web", tc.spec)})
			const diff = "diff --from class.yaml --from old --to class.yaml --to new"
			for line, command := range map[string]string{
				"render class.yaml new": "render", "userdata class.yaml new": "userdata", "userdata --payload class.yaml new": "payload",
				diff: "diff", diff + " -o json": "diff", diff + " -o markdown": "diff",
				"diff --from class.yaml --from new --to class.yaml --to old": "", "validate class.yaml new": "", "setup class.yaml new": "",
			} {
				if _, stdout, stderr := nodepool(line); reveals(stdout + stderr) {
					t.Errorf("%s reveals it:\n%s%s", line, stdout, stderr)
				}
				if command == "" {
					continue
				}
				if _, stdout, stderr := nodepool(line + " --show-secrets"); reveals(stdout) != strings.Contains(tc.shownBy, command) {
					t.Errorf("%s --show-secrets printed:\n%s%s", line, stdout, stderr)
				}
			}
		})
	}
}
