package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAReplacementShowsTheUpgradeThatComesWithIt(t *testing.T) {
	web := poolYAML("web", "")
	inFolder(t, map[string]string{
		"running": web + `status: {kubernetesVersion: "1.32", release: 1.32.9-20261201, nodeGroup: {name: web-of-other-subnets}}`,
		"edited":  strings.Replace(web, "m6i.large", "m6i.large, m5.large", 1),
	})
	const replaced = "team-a/web: replace\n  instanceTypes (replace)\n"
	const overridden = "  warning: disruption budgets are overridden: EKS deletes the old node group\n"
	for class, want := range map[string]string{
		"class.yaml": replaced + "  kubernetesVersion (roll)\n  image.release (roll)\n" + overridden,
		"git.yaml":   replaced + overridden + "  not known: whether the nodes are behind the control plane: if so, the new group also upgrades them\n",
	} {
		_, got, stderr := nodepool("diff --from running --to edited --from " + class + " --to " + class)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s%s", class, diff, stderr)
		}
	}
}

func TestEveryOutputSaysThatOrphanIsTakenAway(t *testing.T) {
	const warning = "warning: deletionPolicy is no longer Orphan, so deleting this pool deletes its nodes"
	inFolder(t, map[string]string{"orphan": poolYAML("web", "deletionPolicy: Orphan"), "plain": poolYAML("web", "")})
	for output, wants := range map[string][]string{
		"text":     {"team-a/web: none\n  deletionPolicy (none)\n  " + warning + "\n"},
		"markdown": {"| `team-a/web` | none (**removes Orphan**) |", "- " + warning},
		"json":     {`"removesOrphan": true`},
	} {
		diff := "diff --from git.yaml --to git.yaml -o " + output
		_, removed, _ := nodepool(diff + " --from orphan --to plain")
		_, added, _ := nodepool(diff + " --from plain --to orphan")
		for _, want := range wants {
			if !strings.Contains(removed, want) || strings.Contains(added, want) {
				t.Errorf("want %q only in the first of:\n%s\n%s", want, removed, added)
			}
		}
	}
}

func TestEveryOutputSaysThatClusterAccessIsTakenAway(t *testing.T) {
	const (
		class = "apiVersion: nodepool.crossplane.io/v1alpha1\nkind: NodePoolClass\nmetadata: {name: default}\n" +
			"spec:\n  region: eu-west-1\n  clusterName: prod\n  nodeRoleArn: arn:aws:iam::111122223333:role/node\n  subnetIds: [subnet-1]\n  storage: {bucket: data}\n"
		warning = "warning: the class no longer has clusterAccess"
	)
	inFolder(t, map[string]string{"web": poolYAML("web", ""), "with": class + "  clusterAccess: {source: EKS}\n", "without": class})
	for output, want := range map[string]string{"text": warning, "markdown": "none (**removes cluster access**)", "json": `"removesClusterAccess": true`} {
		diff := "diff --from web --to web --fail-on disruption -o " + output
		status, removed, stderr := nodepool(diff + " --from with --to without")
		_, added, _ := nodepool(diff + " --from without --to with")
		if status != 0 || !strings.Contains(removed, want) || strings.Contains(added, want) {
			t.Errorf("exit status %d, %s; want %q only in the first of:\n%s\n%s", status, stderr, want, removed, added)
		}
	}
}

func TestAClassEditShowsTheOrderOfItsPools(t *testing.T) {
	canary := strings.Replace(poolYAML("web", ""), "team-a}", "team-a, labels: {tier: canary}}", 1)
	files := map[string]string{"pools": poolYAML("api", "") + "status: {nodes: {total: 5, updated: 5}}\n" + poolYAML("db", "") + canary}
	inFolder(t, files)
	edited := strings.Replace(files["git.yaml"], "\nspec:\n", `
spec:
  securityGroupIds: [sg-0123]
  rollout: {stages: [{name: canary, selector: {matchLabels: {tier: canary}}, soak: 2h}]}
`, 1)
	if err := os.WriteFile("edited", []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	const want = `  order of NodePoolClass "default", 3 pools at a time:
    1. stage canary: team-a/web (nodes: not known), then a soak of 2h
    2. team-a/api, team-a/db (nodes: at least 5)
`
	if _, got, stderr := nodepool("diff --from git.yaml --from pools --to edited --to pools"); !strings.HasSuffix(got, want) {
		t.Errorf("want it to end with\n%s\ngot\n%s%s", want, got, stderr)
	}
}
