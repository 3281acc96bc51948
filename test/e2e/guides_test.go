package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// guides are read in this order, on one control plane. The first installs NodePool, and the last removes it.
var guides = []page{
	{
		file: "docs/platform-teams.md", exact: true,
		before: map[string]func(*reader){"--for=condition=Ready": hasAFirstNode, "# the new release": getsANewRelease},
		after:  hasUpgraded,
	},
	{file: "README.md"},
	{
		file: "docs/app-teams.md", user: "developer", exact: true,
		before: map[string]func(*reader){"# web.yaml\n": joinsTheTeam, "nodepool diff": opensABranch},
	},
	{file: "docs/cli.md", before: map[string]func(*reader){"nodepool render": hasARepository}},
	{file: "docs/argocd.md", before: map[string]func(*reader){"patch configmap": hasArgoCDsSettings}},
	{
		file: "docs/runbook.md", placeholders: strings.NewReplacer("NAMESPACE", "team-a", "NAME", "web"),
		after: func(r *reader) {
			r.do("kubectl annotate -n team-a launchtemplates.nodepool.m.crossplane.io web nodepool.crossplane.io/deletion-")
		},
	},
	{
		file:   "docs/fleet.md",
		before: map[string]func(*reader){"> live.yaml": plansAnUpgrade, "order of": func(r *reader) { r.do("rm branch/pools.yaml") }},
	},
	{file: "docs/recovery.md", after: hasUninstalled},
}

func TestEveryShellBlockRunsOrSaysWhyNot(t *testing.T) {
	files, err := fs.Glob(os.DirFS(tool.File(t)), "docs/*.md")
	must(t, err)
	for _, file := range append(files, "README.md") {
		isRead := slices.ContainsFunc(guides, func(p page) bool { return p.file == file })
		for _, b := range blocksOf(t, file) {
			if b.Script != "" && b.NotRun == "" && !isRead {
				t.Errorf("%s:%d: add the page to guides, or put <!-- not run: REASON --> above the block", file, b.Line)
			}
			if _, err := syntax.NewParser().Parse(strings.NewReader(b.Script), ""); err != nil {
				t.Errorf("%s:%d: %v", file, b.Line, err)
			}
		}
	}
}

func TestGuides(t *testing.T) {
	workloadcluster.Require(t)
	for _, name := range append([]string{"moto_server"}, readerTools...) {
		tool.Path(t, name)
	}
	s := start(t, stage.Options{Bare: true})
	must(t, s.StartCluster(t.Context()))
	must(t, s.Apply(t.Context(), restrictedNamespace))
	r := newReader(t, s)
	r.download()
	for i, p := range guides {
		passed := t.Run(path.Base(p.file), func(t *testing.T) {
			r.T = t
			r.follow(p)
		})
		if !passed && i == 0 {
			return
		}
	}
	must(t, s.Violations())
}

// download gets the install file of the release that was last published.
func (r *reader) download() {
	must(r.T, r.stage.Packages().WriteInstall(filepath.Join(r.dir, "install.yaml")))
}

// hasAFirstNode checks that what was typed so far is enough, and is at most five commands.
func hasAFirstNode(r *reader) {
	script, err := syntax.NewParser().Parse(strings.NewReader(strings.Join(r.typed, "\n")), "")
	must(r.T, err)
	commands := 0
	syntax.Walk(script, func(n syntax.Node) bool {
		if _, ok := n.(*syntax.CallExpr); ok {
			commands++
		}
		return true
	})
	if commands > 5 {
		r.Errorf("a first node takes %d commands", commands)
	}
	r.eventually(func(ctx context.Context) error {
		nodes, err := r.web.Nodes(ctx)
		if len(nodes) == 0 {
			return errors.Join(err, errors.New("no Node has joined"), errors.New(r.stage.Describe(ctx, r.web.Namespace)))
		}
		return nil
	})
	checkInstall(r.T, r.stage)
}

func getsANewRelease(r *reader) {
	r.awaitSettled(r.web)
	must(r.T, r.stage.Publish(r.Context(), controlplane.NextVersion))
	r.download()
}

func hasUpgraded(r *reader) {
	r.eventually(r.stage.Healthy)
	checkInstall(r.T, r.stage)
	r.awaitSettled(r.web)
	if f := r.web.InAWS(); len(f.Groups) != 1 || len(f.Versions()) != 1 {
		r.Errorf("the pool has %d groups and %d template versions, want its first of each", len(f.Groups), len(f.Versions()))
	}
}

// joinsTheTeam gives the developer nothing but Kubernetes' edit role in team-a.
func joinsTheTeam(r *reader) {
	must(r.T, r.stage.Apply(r.Context(), `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: developer, namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: User, name: developer}]`))
	r.eventually(func(ctx context.Context) error {
		_, err := r.shell(ctx, "kubectl auth can-i patch nodepools -n team-a")
		return err
	})
}

// opensABranch first checks that the platform guide's class has taken the app guide's pool.
func opensABranch(r *reader) {
	r.awaitSettled(r.web)
	r.do("mkdir main branch && cp class.yaml web.yaml main && cp class.yaml branch && sed s/50Gi/100Gi/ web.yaml > branch/web.yaml")
}

func hasARepository(r *reader) {
	r.do("mkdir classes pools && cp class.yaml classes && cp web.yaml pools && cp -r branch fleet")
	// Without a flag, userdata would not print a Secret's content.
	r.write("pools/web.yaml", strings.Replace(r.read("web.yaml"), "contentFrom: {secretKeyRef: {name: app, key: token}}", "content: example", 1))
}

func hasArgoCDsSettings(r *reader) {
	r.do("kubectl create namespace argocd && kubectl create configmap argocd-cm -n argocd")
}

// plansAnUpgrade adds a canary, upgrades the cluster, and opens a branch in which a pool is pinned to a release.
func plansAnUpgrade(r *reader) {
	pool := func(namespace, name, more string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: NodePool, metadata: {namespace: %s, name: %s}, spec: {instanceTypes: [m6i.large], size: {min: 1, max: 10}, %s}}\n",
			api.GroupVersion, namespace, name, more)
	}
	class := strings.Replace(r.read("class.yaml"), "namespaces: [", "namespaces: [platform, shop, ", 1)
	must(r.T, errors.Join(r.stage.AddNamespace(r.Context(), "platform"), r.stage.Apply(r.Context(), class+"---\n"+pool("platform", "canary", ""))))
	r.awaitSettled(r.stage.Pool("platform", "canary"))
	must(r.T, r.stage.AWS.UpgradeCluster(awssim.DefaultCluster, "1.34"))
	r.do("kubectl wait nodepoolclass/default --for=jsonpath={.status.cluster.version}=1.34 --timeout=4m")
	r.write("branch/class.yaml", class+"  defaults: {kubernetesVersion: \"1.34\"}\n")
	r.write("branch/pools.yaml", pool("shop", "db", "image: {release: "+awssim.DefaultRelease+"}"))
}

func hasUninstalled(r *reader) {
	r.eventually(func(ctx context.Context) error {
		out, err := r.shell(ctx, "kubectl get pkg,pkgrev,crd,clusterroles,validatingadmissionpolicies,deploymentruntimeconfigs -o name")
		left := slices.DeleteFunc(strings.Fields(out), func(name string) bool { return !strings.Contains(name, "nodepool") })
		if len(left) > 0 {
			return fmt.Errorf("these are left: %v", left)
		}
		return errors.Join(err, r.stage.Leftovers())
	})
}
