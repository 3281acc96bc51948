package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/argocdserver"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const (
	teamApp, packagesApp      = "nodepool-team-a", "nodepool-packages"
	stagingApp, productionApp = "nodepool-staging", "nodepool-production"
	poolFile                  = "manifests/pools/apps.yaml"
)

// gitops is a control plane that gets everything from examples/argocd, through a real Argo CD.
type gitops struct {
	*testing.T

	stage *stage.Stage
	argo  *argocdserver.Server
	repo  string
	pool  stage.Pool
}

func TestArgoCD(t *testing.T) {
	for _, name := range argocdserver.Tools {
		tool.Path(t, name)
	}
	s := start(t, stage.Options{Bare: true})
	argo, err := argocdserver.Start(t.Context(), s.Plane, tool.File(t, "deploy/argocd/argocd-cm.yaml"), tool.File(t, "examples/argocd/argocd-cm.yaml"))
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(argo.Tails())
		}
		argo.Stop()
	})
	g := gitops{T: t, stage: s, argo: argo, repo: t.TempDir(), pool: s.Pool("team-a", "apps")}
	g.copyExample()

	for _, scenario := range []struct {
		name string
		run  func(gitops)
	}{
		{"FromNothing", fromNothing},
		{"FixAfterATypo", fixAfterATypo},
		{"FixWhileAPoolWaits", fixWhileAPoolWaits},
		{"Actions", actions},
		{"BadClassEdit", badClassEdit},
		{"PackagesApplicationDeleted", packagesApplicationDeleted},
		{"PruneAsksFirst", pruneAsksFirst},
	} {
		if !t.Run(scenario.name, func(t *testing.T) {
			g.T = t
			scenario.run(g)
			g.awaitAllInSync()
		}) {
			return
		}
	}
	argo.Stop()
	// These come last: they uninstall all of this, and start again from nothing.
	t.Run("Guides", func(t *testing.T) { followGuides(t, s) })
	must(t, s.Violations())
}

// copyExample puts in the repository's URL and the registry, as a user does. Crossplane
// is there already, and its chart is on the internet.
func (g gitops) copyExample() {
	ours := strings.NewReplacer("https://git.example.com/platform/nodepool.git", "file://"+g.repo, "registry.example.com/nodepool", g.stage.Packages().Registry)
	for _, dir := range []string{"deploy", "examples/kustomize", "examples/argocd"} {
		must(g.T, os.CopyFS(filepath.Join(g.repo, dir), os.DirFS(tool.File(g, dir))))
	}
	must(g.T, os.Remove(g.file("apps/crossplane.yaml")))
	must(g.T, filepath.WalkDir(g.repo, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(name)
		return errors.Join(err, os.WriteFile(name, []byte(ours.Replace(string(text))), 0o600))
	}))
	g.commit("The example")
}

func (g gitops) file(name string) string { return filepath.Join(g.repo, "examples/argocd", name) }

func (g gitops) write(name, text string) { must(g.T, os.WriteFile(g.file(name), []byte(text), 0o600)) }

func (g gitops) edit(name, from, to string) {
	g.Helper()
	text, err := os.ReadFile(g.file(name))
	if err != nil || !strings.Contains(string(text), from) {
		g.Fatalf("%s has no %q: %v", name, from, err)
	}
	g.write(name, strings.Replace(string(text), from, to, 1))
}

func (g gitops) commit(message string) {
	g.Helper()
	must(g.T, g.argo.Commit(g.Context(), g.repo, message))
}

func (g gitops) eventually(check func(context.Context) error) {
	g.Helper()
	must(g.T, g.stage.Await(g.Context(), check))
}

func (g gitops) await(checks ...stage.Check) *api.NodePool {
	g.Helper()
	pool, err := g.pool.Await(g.Context(), checks...)
	must(g.T, err)
	return pool
}

func (g gitops) awaitApp(name, what string, holds func(argocdserver.Application) bool) (app argocdserver.Application) {
	g.Helper()
	g.eventually(func(ctx context.Context) error {
		apps, err := g.argo.Applications(ctx)
		if app = apps[name]; err == nil && !holds(app) {
			err = fmt.Errorf("want %s %s, got %s", name, what, app)
		}
		return err
	})
	return app
}

func inSync(a argocdserver.Application) bool {
	refreshing := a.Annotations["argocd.argoproj.io/refresh"] != ""
	idle := a.Status.Operation.Phase == "Succeeded" || a.Status.Operation.Phase == ""
	return a.Status.Sync.Status == "Synced" && a.Status.Health.Status == argocd.Healthy && idle && !refreshing
}

func (g gitops) awaitAllInSync() {
	g.Helper()
	g.eventually(func(ctx context.Context) error {
		apps, err := g.argo.Applications(ctx)
		for _, app := range apps {
			if !inSync(app) {
				err = errors.Join(err, fmt.Errorf("want it synced and healthy: %s", app))
			}
		}
		return err
	})
}

func fromNothing(g gitops) {
	must(g.T, g.argo.Kubectl(g.Context(), "apply", "-f", g.file("root.yaml")))
	g.awaitApp(teamApp, "in sync", inSync)
	g.awaitAllInSync()
	g.await(stage.Settled)
	apps, err := g.argo.Applications(g.Context())
	must(g.T, err)
	for _, app := range apps {
		if app.Status.Operation.Retries > 0 {
			g.Errorf("a sync failed at first: %s", app)
		}
	}
}

// fixAfterATypo adds a pool: Argo CD would not even try to sync a typo in one that exists.
func fixAfterATypo(g gitops) {
	const file = "manifests/pools/new.yaml"
	g.write(file, fmt.Sprintf("{apiVersion: %s, kind: NodePool, metadata: {name: new}, spec: {instanceTypes: [m6i.large], size: {max: ten}}}", api.GroupVersion))
	g.commit("A typo")
	g.awaitApp(teamApp, "to retry", func(a argocdserver.Application) bool { return a.Status.Operation.Retries > 0 })
	g.edit(file, "ten", "10")
	g.commit("Its fix")
	_, err := g.stage.Pool(g.pool.Namespace, "new").Await(g.Context(), stage.Settled)
	must(g.T, err)
}

// fixWhileAPoolWaits has a later wave, for whose sake Argo CD waits for the pool's health.
func fixWhileAPoolWaits(g gitops) {
	before := g.await(stage.Settled).Status.CurrentRevision
	g.write("manifests/pools/later.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: "1"}}}`)
	g.edit(poolFile, "spec:\n", "spec:\n  maxPods: 20\n  rollout: {paused: true}\n")
	g.commit("An edit that waits")
	g.await(stage.Reason(api.TypeProgressing, api.ReasonPaused))
	g.edit(poolFile, "  rollout: {paused: true}\n", "")
	g.commit("Let it go")
	g.await(stage.Past(before), stage.Settled)
}

func (g gitops) act(action string) {
	g.Helper()
	// An action is offered once Argo CD has seen the status that calls for it.
	g.eventually(func(ctx context.Context) error {
		return g.argo.Run(ctx, "app", "actions", "run", teamApp, action, "--kind", api.NodePoolKind, "--resource-name", g.pool.Name)
	})
}

func actions(g gitops) {
	g.act("pause")
	cure := g.stage.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: "NodeCreationFailure", Always: true})
	g.edit(poolFile, "maxPods: 20", "maxPods: 21")
	g.commit("A roll")
	g.await(stage.Reason(api.TypeProgressing, api.ReasonPaused))
	g.act("start-now")
	g.await(stage.Reason(api.TypeDegraded, api.ReasonRolloutFailed))
	g.eventually(func(ctx context.Context) error {
		tree, err := g.argo.Tree(ctx, teamApp)
		if !slices.ContainsFunc(tree, func(n argocdserver.Node) bool {
			return n.Kind == mr.NodeGroupKind && n.Health.Status == argocd.Degraded
		}) {
			return errors.Join(err, fmt.Errorf("want a Degraded NodeGroup in %+v", tree))
		}
		return nil
	})
	cure()
	g.act("retry")
	g.await(stage.Settled)

	g.act("resume")
	g.edit(poolFile, "instanceTypes: [m6i.large]", "instanceTypes: [m7i.large]\n  rollout: {approval: Manual}")
	g.commit("A replacement")
	g.await(stage.Reason(api.TypeProgressing, api.ReasonWaitingForApproval))
	g.act("approve")
	g.await(stage.Settled)
}

func badClassEdit(g gitops) {
	g.stage.AWS.AddCluster(awssim.Cluster{Name: "staging"})
	g.stage.AWS.AddBucket(awssim.Bucket{Name: "staging-user-data"})
	classes := []string{"staging", "production"}
	for _, class := range classes {
		g.write("manifests/pools/"+class+".yaml", fmt.Sprintf(`{apiVersion: %s, kind: NodePool, metadata: {name: %s, labels: {tier: canary}},
		  spec: {className: %[2]s, instanceTypes: [m6i.large], size: {max: 3}}}`, api.GroupVersion, class))
	}
	must(g.T, g.argo.Kubectl(g.Context(), "apply", "-f", g.file("fleet/applicationset.yaml")))
	g.awaitApp(productionApp, "in sync", inSync)
	g.commit("A pool in each class")
	for _, class := range classes {
		_, err := g.stage.Pool(g.pool.Namespace, class).Await(g.Context(), stage.Settled)
		must(g.T, err)
	}

	const edit = "spec:\n  tags: {patch: bad}\n"
	g.stage.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: "NodeCreationFailure"})
	for _, class := range classes {
		g.edit("fleet/"+class+"/class.yaml", "spec:\n", edit)
	}
	g.commit("A bad edit of both")
	g.awaitApp(stagingApp, "Degraded", func(a argocdserver.Application) bool { return a.Status.Health.Status == argocd.Degraded })
	_, err := g.stage.Pool(g.pool.Namespace, "staging").Await(g.Context(), stage.Reason(api.TypeDegraded, api.ReasonRolloutFailed, "was rolled back"))
	must(g.T, err)
	g.awaitApp(productionApp, "OutOfSync", func(a argocdserver.Application) bool { return a.Status.Sync.Status == "OutOfSync" })

	for _, class := range classes {
		g.edit("fleet/"+class+"/class.yaml", edit, "spec:\n")
	}
	g.commit("Revert it")
	g.awaitApp(stagingApp, "in sync", inSync)
	if production, err := g.stage.AwaitClass(g.Context(), "production"); err != nil || production.Generation != 1 {
		g.Errorf("the edit has reached production: %v, %v", production, err)
	}
}

func packagesApplicationDeleted(g gitops) {
	provider := func() *pkgv1.Provider {
		p := &pkgv1.Provider{}
		must(g.T, g.stage.Client.Get(g.Context(), client.ObjectKey{Name: g.stage.Packages().Name(packages.Provider)}, p))
		return p
	}
	keepInstances(g.T, g.stage)
	before, installed, deleted := instances(g.pool), provider(), g.awaitApp(packagesApp, "in sync", inSync)
	must(g.T, g.argo.Run(g.Context(), "app", "delete", packagesApp, "--cascade", "--yes"))
	g.awaitApp(packagesApp, "made again by its parent", func(a argocdserver.Application) bool { return a.UID != deleted.UID && a.Status.Sync.Status == "Synced" })
	if now := provider(); now.UID != installed.UID || now.DeletionTimestamp != nil {
		g.Error("the Provider went with its Application")
	}
	g.await(stage.Settled)
	if diff := cmp.Diff(before, instances(g.pool)); diff != "" || len(before) == 0 {
		g.Errorf("want the nodes %v to stay: -before +after:\n%s", before, diff)
	}
}

func pruneAsksFirst(g gitops) {
	must(g.T, os.Remove(g.file(poolFile)))
	g.commit("Remove the pool")
	g.awaitApp(teamApp, "OutOfSync", func(a argocdserver.Application) bool { return a.Status.Sync.Status == "OutOfSync" })
	g.eventually(func(ctx context.Context) error { return g.argo.Run(ctx, "app", "sync", teamApp, "--prune", "--async") })
	g.awaitApp(teamApp, "to ask", func(a argocdserver.Application) bool {
		return strings.Contains(a.Status.Operation.Message, "confirmation")
	})
	g.await(stage.Settled)
	must(g.T, g.argo.Run(g.Context(), "app", "confirm-deletion", teamApp))
	g.eventually(func(context.Context) error { return g.pool.InAWS().Empty() })
}
