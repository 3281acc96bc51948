package cli

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// run runs a program in a folder, and returns what it prints. Go gets make's
// flags, so that it builds from the same cache, and no network.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false -trimpath", "GOPROXY=off", "MAKEFLAGS=",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "AWS_EC2_METADATA_DISABLED=true")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &stderr)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// repository returns a new Git repository of the checkout, uncommitted work included.
func repository(t *testing.T) string {
	t.Helper()
	root, repo := os.DirFS(tool.File(t)), t.TempDir()
	must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name == "bin" || strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(filepath.Join(repo, name), 0o755)
		case !entry.Type().IsRegular() || name == ".git":
			return nil
		}
		info, err := entry.Info()
		must(t, err)
		data, err := fs.ReadFile(root, name)
		must(t, err)
		return os.WriteFile(filepath.Join(repo, name), data, info.Mode())
	}))
	git := tool.Path(t, "git")
	run(t, repo, git, "init", "--quiet")
	run(t, repo, git, "add", ".")
	run(t, repo, git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=snapshot")
	return repo
}

func TestInstalled(t *testing.T) {
	repo, home, examples := repository(t), t.TempDir(), t.TempDir()
	must(t, os.CopyFS(examples, os.DirFS(tool.File(t, "examples"))))

	run(t, repo, tool.Path(t, "make"), "archive", "VERSION=v1.2.3")
	archives, _ := filepath.Glob(filepath.Join(repo, "bin", "dist", "*.tar.gz"))
	run(t, home, "tar", append([]string{"-xzf"}, archives...)...)
	nodepool := filepath.Join(home, "nodepool")

	clone, gobin := t.TempDir(), t.TempDir()
	t.Setenv("GOBIN", gobin)
	run(t, clone, tool.Path(t, "git"), "clone", "--quiet", "file://"+repo, ".")
	run(t, clone, "go", "install", "./cmd/nodepool")
	must(t, os.RemoveAll(repo))
	must(t, os.RemoveAll(clone))
	t.Setenv("PATH", home+string(os.PathListSeparator)+os.Getenv("PATH"))

	render := []string{"render", "class.yaml", "ignition.yaml"}
	rendered := run(t, examples, nodepool, render...)
	t.Run("renders an example", func(t *testing.T) {
		var kinds []string
		for line := range strings.Lines(rendered) {
			if kind, ok := strings.CutPrefix(line, "kind: "); ok {
				kinds = append(kinds, strings.TrimSpace(kind))
			}
		}
		if diff := cmp.Diff([]string{"Secret", "Object", "LaunchTemplate", "NodeGroup"}, kinds); diff != "" {
			t.Error(diff)
		}
		if diff := cmp.Diff(rendered, run(t, examples, filepath.Join(gobin, "nodepool"), render...)); diff != "" {
			t.Error("installed from Git:", diff)
		}
	})
	t.Run("knows its version", func(t *testing.T) {
		if got := run(t, home, nodepool, "version") + run(t, home, nodepool, "--version"); got != "v1.2.3\nv1.2.3\n" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("is a plugin of kubectl", func(t *testing.T) {
		kubectl := tool.Path(t, "kubectl")
		must(t, os.Symlink(nodepool, filepath.Join(home, "kubectl-nodepool")))
		if diff := cmp.Diff(rendered, run(t, examples, kubectl, append([]string{"nodepool"}, render...)...)); diff != "" {
			t.Error(diff)
		}
		if help := run(t, home, kubectl, "nodepool", "help", "diff"); !strings.HasPrefix(help, "Usage: kubectl nodepool diff") {
			t.Errorf("got %s", help)
		}
	})
	t.Run("completes in bash", func(t *testing.T) {
		const script = `eval "$(nodepool completion bash)"; complete -p nodepool
			for line in 'nodepool val' 'nodepool diff --fail-on ro' 'nodepool render ign'; do COMP_LINE=$line nodepool; done`
		want := []string{"complete", "-o", "filenames", "-C", "'nodepool'", "nodepool", "validate", "roll", "ignition.yaml"}
		if diff := cmp.Diff(want, strings.Fields(run(t, examples, tool.Path(t, "bash"), "-c", script))); diff != "" {
			t.Error(diff)
		}
	})
	t.Run("writes templates", func(t *testing.T) { checkTemplates(t, nodepool) })
}

func checkTemplates(t *testing.T, nodepool string) {
	t.Helper()
	dir := t.TempDir()
	for _, tc := range []struct{ region, partition, role, storage, flags string }{
		{"eu-west-1", "aws", "node", "", "--provider-role=provider"},
		{"cn-north-1", "aws-cn", "teams/{namespace}", "kmsKeyId: alias/data", "-n team-a,team-b"},
		{"us-gov-west-1", "aws-us-gov", "node", "kmsKeyId: 1234abcd-12ab-34cd-56ef-1234567890ab, bucketOwner: '444455556666'", ""},
		{"eu-west-2", "aws", "teams/node-{namespace}", "", "--create-roles -n team-a,team-b"},
		{"cn-northwest-1", "aws-cn", "node", "", "--create-roles --hub=arn:aws-cn:eks:cn-north-1:444455556666:cluster/hub"},
		{"us-east-1", "aws", "node", "", "--create-roles --hub=arn:aws:eks:us-east-1:444455556666:cluster/hub --hub-stack"},
	} {
		class := "apiVersion: nodepool.crossplane.io/v1alpha1\nkind: NodePoolClass\nmetadata: {name: a}\nspec: {clusterName: prod, subnetIds: [subnet-1], region: " + tc.region +
			", nodeRoleArn: 'arn:" + tc.partition + ":iam::111122223333:role/" + tc.role + "', storage: {bucket: data, " + tc.storage + "}" +
			", optionalNodeRoles: [{name: windows, arn: 'arn:" + tc.partition + ":iam::111122223333:role/" + tc.role + "-windows'}]" +
			", clusterAccess: {source: EKS}, images: [{name: a, family: Ubuntu, ssmParameter: '/images/{version}:stable'}]}"
		must(t, os.WriteFile(filepath.Join(dir, "class.yaml"), []byte(class), 0o644))
		args := append([]string{"setup", "class.yaml"}, strings.Fields(tc.flags)...)
		stack := run(t, dir, nodepool, args...)
		if all, own := strings.Count(stack, "arn:a"), strings.Count(stack, "arn:"+tc.partition+":"); all != own {
			t.Errorf("%s: %d of %d ARNs are in the partition", tc.region, own, all)
		}
		must(t, os.WriteFile(filepath.Join(dir, "stack.yaml"), []byte(stack), 0o644))
		t.Run("that cfn-lint passes in "+tc.region, func(t *testing.T) {
			run(t, dir, tool.Path(t, "cfn-lint"), "--region", tc.region, "--template", "stack.yaml")
		})
		checkLifecycle(t, run(t, dir, nodepool, append(args, "-o", "json")...), !strings.Contains(tc.storage, "bucketOwner") && !strings.Contains(tc.flags, "hub-stack"))
	}
}

// checkLifecycle fails for any action that could reach a current object.
func checkLifecycle(t *testing.T, stack string, wantBucket bool) {
	t.Helper()
	var template struct {
		Resources map[string]struct {
			Properties struct {
				LifecycleConfiguration struct{ Rules []map[string]any }
			}
		}
	}
	must(t, json.Unmarshal([]byte(stack), &template))
	var got, want []string
	for _, rule := range template.Resources["Bucket"].Properties.LifecycleConfiguration.Rules {
		got = append(got, slices.Sorted(maps.Keys(rule))...)
	}
	if wantBucket {
		want = []string{"AbortIncompleteMultipartUpload", "ExpiredObjectDeleteMarker", "Id", "NoncurrentVersionExpiration", "Prefix", "Status"}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
