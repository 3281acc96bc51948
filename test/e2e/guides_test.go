package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/guide"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// pages has what each of guide.Pages takes for granted, and what must come of it.
var pages = map[string]page{
	"docs/recovery.md": {after: hasUninstalled},
	"docs/getting-started.md": {
		exact:  true,
		before: map[string]func(*reader){"# class.yaml\n": hasOnlyCrossplane, "--for=condition=Ready": hasAFirstNode},
	},
	"docs/platform-teams.md": {
		exact: true,
		before: map[string]func(*reader){
			"--for=condition=ClusterAccess": runsACanary,
			"# the new release":             getsANewRelease,
		},
		after: hasUpgraded,
	},
	"docs/app-teams.md": {
		user: "developer", exact: true,
		before: map[string]func(*reader){"kubectl get nodepoolclass": joinsTheTeam, "nodepool diff": opensABranch},
		after:  keptTheCanary,
	},
	"docs/cli.md":       {before: map[string]func(*reader){"nodepool render": hasARepository}},
	"docs/moving.md":    {before: map[string]func(*reader){"npool/store": addsARenamedCopy}, after: callsTheRenameOff},
	"docs/migrating.md": {exact: true, before: map[string]func(*reader){"nodepool import": hasAGroupOfTerraforms}},
	"docs/fleet.md": {
		before: map[string]func(*reader){"> live.yaml": plansAnUpgrade, "order of": func(r *reader) { r.do("rm branch/pools.yaml") }},
	},
	"docs/runbook.md": {placeholders: strings.NewReplacer("NAMESPACE", "team-a", "NAME", "web")},
}

// followGuides types every command of the guides, on a control plane that runs NodePool and some pools.
func followGuides(t *testing.T, s *stage.Stage) {
	t.Helper()
	workloadcluster.Require(t)
	r := newReader(t, s)
	r.download()
	for _, file := range guide.Pages {
		// Each page builds on those before it.
		if !t.Run(path.Base(file), func(t *testing.T) {
			r.T = t
			r.follow(file, pages[file])
		}) {
			t.Log(s.Describe(t.Context(), ""), s.Tails())
		}
	}
}

// hasOnlyCrossplane is a new user's start, in a cluster that enforces the restricted Pod Security level.
func hasOnlyCrossplane(r *reader) {
	r.typed = nil
	must(r.T, os.RemoveAll(filepath.Join(r.home, ".kube", "cache")))
	// Crossplane would remember the kinds that it has served.
	must(r.T, errors.Join(r.stage.RestartCrossplane(r.Context()), r.stage.Apply(r.Context(), restrictedNamespace), r.stage.StartCluster(r.Context())))
	r.addWorkloadContext()
}

// download gets the install file of the release that was last published.
func (r *reader) download() {
	must(r.T, r.stage.Packages().WriteInstall(filepath.Join(r.dir, "install.yaml")))
}

// hasAFirstNode checks that what was typed so far is enough, and is at most five commands.
func hasAFirstNode(r *reader) {
	commands, err := guide.Commands(strings.Join(r.typed, "\n"))
	if err != nil || len(commands) > 5 {
		r.Errorf("a first node takes %d commands: %q, %v", len(commands), commands, err)
	}
	first := r.stage.Pool("default", "first")
	r.eventually(func(ctx context.Context) error {
		nodes, err := first.Nodes(ctx)
		if len(nodes) == 0 {
			return errors.Join(err, errors.New("no Node has joined"), errors.New(r.stage.Describe(ctx, first.Namespace)))
		}
		return nil
	})
	must(r.T, r.stage.RestartControllerManager())
	r.Run("Install", func(t *testing.T) { checkInstall(t, r.stage) })
}

func poolYAML(namespace, name, more string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: NodePool, metadata: {namespace: %s, name: %s}, spec: {instanceTypes: [m6i.large], size: {min: 1, max: 10}, %s}}\n",
		api.GroupVersion, namespace, name, more)
}

// runsACanary adds a pool, for an upgrade to leave alone.
func runsACanary(r *reader) {
	must(r.T, errors.Join(r.stage.AddNamespace(r.Context(), "platform"), r.stage.Apply(r.Context(), poolYAML("platform", "canary", ""))))
}

func getsANewRelease(r *reader) {
	must(r.T, r.stage.Publish(r.Context(), controlplane.NextVersion))
	r.download()
	r.instances = r.canaryInstances()
}

func (r *reader) canaryInstances() []string {
	r.awaitSettled(r.canary)
	return instances(r.canary)
}

func hasUpgraded(r *reader) {
	r.eventually(r.stage.Healthy)
	r.Run("Install", func(t *testing.T) { checkInstall(t, r.stage) })
}

// keptTheCanary comes a page after the upgrade, when the new release has had time to roll it.
func keptTheCanary(r *reader) {
	if diff := cmp.Diff(r.instances, r.canaryInstances()); diff != "" {
		r.Errorf("nodes: -before +after:\n%s", diff)
	}
}

// joinsTheTeam gives the developer nothing but Kubernetes' edit role in team-a.
func joinsTheTeam(r *reader) {
	must(r.T, r.stage.AddNamespace(r.Context(), r.web.Namespace))
	must(r.T, r.stage.Apply(r.Context(), `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: developer, namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: User, name: developer}]`))
	r.eventually(func(ctx context.Context) error {
		_, err := r.shell(ctx, "kubectl auth can-i patch nodepools.nodepool.crossplane.io -n team-a")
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

func addsARenamedCopy(r *reader) {
	group := r.web.InAWS().Groups[0].Name
	r.write("store.yaml", strings.Replace(r.read("web.yaml"), "name: web", "name: store", 1))
	r.write("handover.yaml", r.read("class.yaml")+"  handovers: [{nodeGroup: "+group+", to: team-a/store}]\n")
	r.do("kubectl apply -f handover.yaml -f store.yaml")
}

// callsTheRenameOff keeps web for the later pages.
func callsTheRenameOff(r *reader) {
	r.do("kubectl apply -f class.yaml && kubectl delete -f store.yaml")
}

// hasAGroupOfTerraforms also makes the bucket, which the stand-in for CloudFormation does not.
func hasAGroupOfTerraforms(r *reader) {
	r.stage.AWS.AddBucket(awssim.Bucket{Name: "nodepool-111122223333-eu-west-1-prod"})
	_, err := r.stage.AWS.Console(&eks.CreateNodegroupInput{
		ClusterName: new(awssim.DefaultCluster), NodegroupName: new("Batch_Spot"), CapacityType: "SPOT",
		NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
	})
	must(r.T, err)
	time.Sleep(stage.Settle) // Reads trail the creation.
}

// plansAnUpgrade upgrades the cluster, and opens a branch in which a pool is pinned to a release.
func plansAnUpgrade(r *reader) {
	must(r.T, r.stage.AWS.UpgradeCluster(awssim.DefaultCluster, "1.34"))
	r.do("kubectl wait nodepoolclass/default --for=jsonpath={.status.cluster.version}=1.34 --timeout=4m")
	r.write("branch/class.yaml", strings.Replace(r.read("class.yaml"), "namespaces: [", "namespaces: [shop, ", 1)+"  defaults: {kubernetesVersion: \"1.34\"}\n")
	r.write("branch/pools.yaml", poolYAML("shop", "db", "image: {release: "+awssim.DefaultRelease+"}"))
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
