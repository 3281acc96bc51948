package main

import (
	"os"
	"strings"
	"testing"
)

func TestStrictMakesAWarningAnError(t *testing.T) {
	inFolder(t, map[string]string{"typo": poolYAML("web", "node: {kubelet: {config: {maxPod: 9}}}"), "clean": poolYAML("web", "")})
	for args, want := range map[string]int{"typo": 0, "typo --strict": 1, "clean --strict": 0} {
		if got, _, stderr := nodepool("validate class.yaml " + args); got != want {
			t.Errorf("%s: exit status %d, want %d: %s", args, got, want, stderr)
		}
	}
}

func TestABadValueIsNamedByItsCause(t *testing.T) {
	inFolder(t, map[string]string{})
	for spec, want := range map[string]string{
		"volumes: {root: {size: 50GB}}":           "spec.volumes.root.size: 50GB is not a size",
		`volumes: {root: {size: "1e-200000000"}}`: "spec.volumes.root.size: 1e-200000000 is not a size",
		"revisionHistoryLimit: 2147483648":        "spec.revisionHistoryLimit: 2147483648 is far out of range",
		`zones: ["\e[31m"]`:                       `no subnet in \x1b[31m`,
	} {
		if err := os.WriteFile("web", []byte(poolYAML("web", spec)), 0o600); err != nil {
			t.Fatal(err)
		}
		if status, _, stderr := nodepool("validate class.yaml web"); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit status %d, and want %q in: %s", spec, status, want, stderr)
		}
	}
}

func TestNamesStayTextInAComment(t *testing.T) {
	inFolder(t, map[string]string{"pools": poolYAML("web", `node: {files: [{path: /a, contentFrom: {secretKeyRef: {name: "<b>x</b> **y** @team", key: k}}}]}`) +
		poolYAML(`"a|b\n# heading \e[31m"`, "")})
	_, comment, _ := nodepool("diff --from class.yaml --to class.yaml --to pools --output markdown")
	for _, markup := range []string{"<b>", "**y**", "@team", "\n# heading", "\x1b"} {
		if strings.Contains(comment, markup) {
			t.Errorf("%q is in the comment:\n%s", markup, comment)
		}
	}
	if !strings.Contains(comment, `team-a/a\|b`) {
		t.Errorf("a bar ends a cell of the table:\n%s", comment)
	}
}
