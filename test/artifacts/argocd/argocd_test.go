package argocd

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

var update = flag.Bool("update", false, "Write "+patchFile+" from the scripts beside it.")

func read(t *testing.T, file string) []byte {
	t.Helper()
	text, err := os.ReadFile(tool.File(t, file))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestThePatchHoldsTheScripts(t *testing.T) {
	const header = `# Written from the scripts beside it by go test ./test/artifacts/argocd -update. Apply it with
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
# or list it among the patches of Argo CD's kustomization.
`
	script := func(name string) string { return string(read(t, "deploy/argocd/"+name+".lua")) }
	actions := func(scripts ...string) string {
		var definitions []map[string]string
		for _, pair := range scripts {
			name, file, _ := strings.Cut(pair, "=")
			definitions = append(definitions, map[string]string{"name": name, "action.lua": script("actions/" + file)})
		}
		text, err := yaml.Marshal(map[string]any{"discovery.lua": script("actions/discovery"), "definitions": definitions})
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const actionPrefix = "resource.customizations.actions."
	ours, class := api.GroupVersion.Group+"_", api.NodePoolClassKind
	data := map[string]string{keyPrefix + ours + class: script("nodepoolclass"), actionPrefix + ours + class: actions("pause=pause", "resume=resume")}
	for _, kind := range []string{api.NodePoolKind, api.NodePoolClaimKind} {
		data[keyPrefix+ours+kind] = script("nodepool")
		data[actionPrefix+ours+kind] = actions("pause=pause", "resume=resume", "start-now=override", "retry=override", "approve=approve")
	}
	for _, kind := range []string{mr.NodeGroupKind, mr.LaunchTemplateKind, mr.ObjectKind} {
		data[keyPrefix+mr.GroupVersion.Group+"_"+kind] = script("managed")
	}
	for _, kind := range []string{"Provider", "Function", "Configuration"} {
		data[keyPrefix+"pkg.crossplane.io_"+kind] = script("package")
	}
	patch, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]string{"name": "argocd-cm"}, "data": data})
	if err == nil && *update {
		err = os.WriteFile(tool.File(t, patchFile), append([]byte(header), patch...), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(header+string(patch), string(read(t, patchFile))); diff != "" {
		t.Errorf("%s is stale: run go test ./test/artifacts/argocd -update\n%s", patchFile, diff)
	}
}

// object returns one of generation 2. Its conditions are written
// TYPE=STATUS/REASON, then perhaps @GENERATION; a later one replaces an earlier.
func object(kind string, seen int, conditions string) map[string]any {
	byType := map[string]map[string]any{}
	for word := range strings.FieldsSeq(conditions) {
		parts := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune("=/@", r) })
		byType[parts[0]] = map[string]any{"type": parts[0], "status": parts[1], "reason": parts[2], "message": "see " + parts[0]}
		if len(parts) > 3 {
			byType[parts[0]]["observedGeneration"], _ = strconv.Atoi(parts[3])
		}
	}
	o := map[string]any{"apiVersion": api.GroupVersion.String(), "kind": kind, "metadata": map[string]any{"generation": 2}}
	var list []any
	for _, c := range byType {
		list = append(list, c)
	}
	if status := (map[string]any{"conditions": list}); len(list) > 0 {
		if o["status"] = status; seen > 0 {
			status["observedGeneration"] = seen
		}
	}
	return o
}

func TestPoolsAndClaims(t *testing.T) {
	const settled = "Synced=True/ReconcileSuccess@2 Ready=True/Available@2 Valid=True/Valid Progressing=False/Settled Degraded=False/Healthy "
	const stale, fatal = "Progressing Waiting for Crossplane to read the spec", settled + "Synced=False/ReconcileError@2 Ready=True/Available@1 "
	cases := map[string]string{
		"":      stale,
		settled: "Healthy Settled: see Progressing",
		settled + "Synced=True/ReconcileSuccess@2 Ready=True/Available@2 Responsive=True/WatchCircuitClosed@1": stale,
		settled + "Synced=True/ReconcileSuccess@1":                                                             stale,
		settled + "Synced=False/ReconcileError@1 Valid=False/InvalidSpec":                                      stale,
		"Synced=True/ReconcileSuccess@2 Ready=False/Waiting@2":                                                 "Progressing Waiting for nodes to serve",
		settled + "Ready=False/Creating@2":                                                                     "Progressing Waiting for nodes to serve",
		settled + "Synced=False/ReconcilePaused@2":                                                             "Suspended ReconcilePaused: see Synced",
		settled + "Progressing=False/Failed Degraded=True/RolloutFailed":                                       "Degraded RolloutFailed: see Degraded",
		settled + "Progressing=True/Paused Degraded=True/AWSError":                                             "Degraded AWSError: see Degraded",
		settled + "Valid=Unknown/FatalError@2 Progressing=Unknown/FatalError@2":                                "Degraded FatalError: see Valid",
		fatal + "Valid=False/PolicyViolated Progressing=False/Invalid":                                         "Degraded PolicyViolated: see Valid",
		settled + "Progressing=True/Draining Degraded=True/DrainBlocked":                                       "Degraded DrainBlocked: see Degraded",
		settled + "Progressing=True/Verifying Degraded=True/ClusterUnreachable":                                "Degraded ClusterUnreachable: see Degraded",
		settled + "Progressing=True/RollingBack Degraded=True/RolloutFailed":                                   "Degraded RolloutFailed: see Degraded",
		fatal: "Degraded ReconcileError: see Synced",
	}
	for status, reasons := range map[string][]xpv2.ConditionReason{
		Progressing: {
			api.ReasonCreating, api.ReasonPreparing, api.ReasonUpdating, api.ReasonRolling, api.ReasonReplacing,
			api.ReasonVerifying, api.ReasonDraining, api.ReasonRollingBack,
		},
		Healthy: append(api.WaitingReasons(), api.ReasonSoaking),
	} {
		for _, reason := range reasons {
			cases[settled+"Progressing=True/"+string(reason)] = status + " " + string(reason) + ": see Progressing"
		}
	}
	for conditions, want := range cases {
		for _, kind := range []string{api.NodePoolKind, api.NodePoolClaimKind} {
			if status, message := Health(object(kind, 0, conditions)); status+" "+message != want {
				t.Errorf("%s with %s: got %s %s, want %s", kind, conditions, status, message, want)
			}
		}
	}
}

func TestClasses(t *testing.T) {
	const stale, settled = "Progressing Waiting for the provider to read the spec", "Ready=True/Available Degraded=False/Healthy Progressing=False/Settled@2 "
	for _, c := range []struct {
		seen             int
		conditions, want string
	}{
		{0, "", stale},
		{1, "Ready=True/Available Degraded=True/ImageNotFound", stale},
		{2, settled, "Healthy Available: see Ready"},
		{2, "Ready=True/Available Degraded=False/Healthy", stale},
		{2, settled + "Progressing=False/Settled@1", stale},
		{2, settled + "Progressing=True/Preparing@2 Degraded=True/ChangeFailed", "Progressing Preparing: see Progressing"},
		{2, settled + "Progressing=True/Soaking@2", "Progressing Soaking: see Progressing"},
		{2, settled + "Progressing=True/Paused@2", "Suspended Paused: see Progressing"},
		{2, settled + "Progressing=True/Rolling@2 Degraded=True/ChangeFailed", "Degraded ChangeFailed: see Degraded"},
		{2, settled + "Progressing=True/PoolsChanging@2 Degraded=True/PoolsDegraded", "Healthy PoolsDegraded: see Degraded"},
		{2, "Ready=True/Available Degraded=True/ImageNotFound", "Degraded ImageNotFound: see Degraded"},
		{2, "Ready=True/Available ClusterAccess=False/ClusterUnreachable Degraded=True/ClusterUnreachable", "Degraded ClusterUnreachable: see Degraded"},
		{2, "Ready=False/LookupFailed", "Degraded LookupFailed: see Ready"},
		{0, "Ready=False/LookupFailed@2", "Degraded LookupFailed: see Ready"},
	} {
		if status, message := Health(object(api.NodePoolClassKind, c.seen, c.conditions)); status+" "+message != c.want {
			t.Errorf("%s: got %s %s, want %s", c.conditions, status, message, c.want)
		}
	}
}

func TestTypedAndForeignObjects(t *testing.T) {
	for object, want := range map[any]string{&api.NodePool{}: Progressing, &api.NodePoolClass{}: Progressing, &api.ClusterProviderConfig{}: Unknown} {
		if status, message := Health(object); status != want {
			t.Errorf("%T: got %s %s, want %s", object, status, message, want)
		}
	}
}
