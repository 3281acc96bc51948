package alerts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const revision = "0123456789abcdef0123"

// A pool is a cache that holds the resources of team-a/web.
type pool struct {
	client.Reader

	class    api.NodePoolClass
	group    mr.NodeGroup
	template mr.LaunchTemplate
	object   mr.Object
}

func healthy() *pool {
	p := &pool{}
	meta := metav1.ObjectMeta{Namespace: "team-a", Name: "web", Labels: map[string]string{mr.LabelPool: "web", mr.LabelClass: "default"}}
	p.group.ObjectMeta, p.template.ObjectMeta, p.object.ObjectMeta = meta, meta, meta
	p.class.Name, p.group.Spec.Pool.Name = "default", "web"
	p.group.Spec.ForProvider = mr.NodeGroupParameters{GroupShape: mr.GroupShape{AMIType: "AL2023_x86_64_STANDARD"}, Target: &mr.Target{}}
	p.object.Spec.ForProvider.Revision, p.object.Spec.ForProvider.SecretName = revision, "payload"
	p.template.Status.AtProvider.Versions = []mr.Version{{Number: 1, RevisionInfo: mr.RevisionInfo{Revision: revision}, Uses: []mr.Use{mr.UseDesired}}}
	return p
}

func (p *pool) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *api.NodePoolClassList:
		list.Items = []api.NodePoolClass{p.class}
	case *mr.NodeGroupList:
		list.Items = []mr.NodeGroup{p.group}
	case *mr.LaunchTemplateList:
		list.Items = []mr.LaunchTemplate{p.template}
	case *mr.ObjectList:
		list.Items = []mr.Object{p.object}
	}
	return nil
}

func because(r mr.Resource, reason xpv2.ConditionReason) {
	r.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Reason: reason})
}

// onBlockedRelease has three nodes run a release that the class blocks, and their change wait.
func onBlockedRelease(waitsFor xpv2.ConditionReason) func(*pool) {
	return func(p *pool) {
		const release = "1.33.5-20261201"
		p.class.Spec.Releases.Blocked, p.group.Generation, p.group.Status.ObservedGeneration = []string{release}, 1, 1
		p.group.Status.AtProvider = mr.NodeGroupObservation{ARN: "arn", Nodes: []mr.RevisionNodes{{Revision: revision, Count: 3}}}
		rollout.Store(&p.group.Status.AtProvider, rollout.State{
			Phase: mr.PhaseWaiting, WaitingFor: mr.Wait{Reason: waitsFor}, LastGood: mr.Reached{Release: release}, Trial: mr.Trial{Open: true},
		})
	}
}

func invalid(p *pool) { p.group.Spec.ForProvider.Standing.Invalid = api.ReasonPolicyViolated }

func TestAlerts(t *testing.T) {
	const (
		failed  = `alertname="NodePoolRolloutFailed", severity="warning"`
		missing = `alertname="NodePoolObjectMissing", severity="critical"`
		drain   = `alertname="NodePoolDrainBlocked", severity="warning"`
		away    = `alertname="NodePoolClusterUnreachable", severity="warning"`
		blocked = `alertname="NodePoolDeletionBlocked", severity="warning"`

		degraded = `alertname="NodePoolGroupDegraded", severity="warning"`
		behind   = `alertname="NodePoolBehind", class="default", severity="warning"`
	)
	progress := func(reason xpv2.ConditionReason) func(*pool) {
		return func(p *pool) { p.group.Status.AtProvider.Progress.Reason = reason }
	}
	object := func(reason xpv2.ConditionReason) func(*pool) {
		return func(p *pool) { because(&p.object, reason) }
	}
	draining := func(state mr.DrainState) func(*pool) {
		return func(p *pool) {
			rollout.Store(&p.group.Status.AtProvider, rollout.State{Phase: mr.PhaseDraining, Drain: state})
		}
	}
	lostHistory := func(p *pool) {
		because(&p.object, api.ReasonObjectMissing)
		p.template.Status.AtProvider.Versions[0].Uses = nil
	}
	teardown := func(p *pool) {
		because(&p.object, api.ReasonDeletionBlocked)
		p.template.DeletionTimestamp = new(metav1.Now())
	}
	for name, tc := range map[string]struct {
		state func(*pool)
		// scrapes, in promtool's notation, has a 1 for each minute that shows the state.
		scrapes string
		// want has the labels of the alert that fires at a minute, if one does.
		want map[int]string
	}{
		"Waiting":        {progress(api.ReasonWaitingForWindow), "1x90", map[int]string{90: ""}},
		"RolloutFailed":  {progress(api.ReasonRolloutFailed), "1x10 stale", map[int]string{4: "", 6: failed + `, reason="RolloutFailed"`, 15: ""}},
		"CreationFailed": {progress(api.ReasonCreationFailed), "1x10", map[int]string{6: failed + `, reason="CreationFailed"`}},
		"Draining":       {draining(mr.DrainState{WaitingFor: "a budget"}), "1x90", map[int]string{90: ""}},
		"DrainBlocked":   {draining(mr.DrainState{Overdue: true}), "1x10 stale", map[int]string{4: "", 6: drain, 15: ""}},
		"Unreachable":    {draining(mr.DrainState{Overdue: true, Unreachable: true}), "1x20", map[int]string{14: "", 16: away}},
		"ObjectMissing":  {object(api.ReasonObjectMissing), "1x10", map[int]string{6: missing + `, reason="ObjectMissing"`}},
		"PayloadAltered": {object(api.ReasonPayloadAltered), "1x10", map[int]string{6: missing + `, reason="PayloadSecretAltered"`}},
		"ObjectRestored": {object(api.ReasonObjectMissing), "1 stale", map[int]string{1: "", 6: ""}},
		"HistoryLost":    {lostHistory, "1x90", map[int]string{90: ""}},
		"HistoryKept":    {object(api.ReasonDeletionBlocked), "1x90", map[int]string{90: ""}},
		"SlowTeardown":   {teardown, "1x40 stale", map[int]string{40: "", 61: ""}},
		"TemplateKept":   {func(p *pool) { because(&p.template, api.ReasonDeletionBlocked) }, "1x70", map[int]string{59: "", 61: blocked}},
		"Unconfirmed":    {func(p *pool) { because(&p.template, api.ReasonDeletionUnconfirmed) }, "1x70", map[int]string{61: blocked}},
		"GroupStuck":     {progress(api.ReasonDeletionFailed), "1x70", map[int]string{61: blocked}},
		"Invalid":        {invalid, "1x40", map[int]string{29: "", 31: `alertname="NodePoolInvalid", severity="warning"`}},
		"GroupDegraded":  {func(p *pool) { p.group.Status.AtProvider.State = mr.StateDegraded }, "1x20", map[int]string{14: "", 16: degraded}},
		"StaysBehind":    {onBlockedRelease(api.ReasonPaused), "1x1450", map[int]string{1439: "", 1441: behind}},
		"WaitsItsTurn":   {onBlockedRelease(api.ReasonWaitingForWindow), "1x1450", map[int]string{1441: ""}},
		"ProviderDown":   {teardown, "1x30 stale _ 1x40", map[int]string{61: blocked}},
	} {
		t.Run(name, func(t *testing.T) {
			p := healthy()
			tc.state(p)
			var inputs, checks []map[string]any
			for s := range series(t, p) {
				inputs = append(inputs, map[string]any{"series": s, "values": tc.scrapes})
			}
			for minute, labels := range tc.want {
				var firing []map[string]any
				if labels != "" {
					firing = append(firing, map[string]any{"labels": `ALERTS{alertstate="firing", pool_namespace="team-a", pool="web", ` + labels + "}", "value": 1})
				}
				checks = append(checks, map[string]any{"expr": `ALERTS{alertstate="firing"}`, "eval_time": fmt.Sprintf("%dm", minute), "exp_samples": firing})
			}
			testRules(t, map[string]any{"interval": "1m", "input_series": inputs, "promql_expr_test": checks})
		})
	}
}

func TestRulesAreWellFormed(t *testing.T) {
	promtool(t, "check", "rules", "--lint-fatal", tool.File(t, "deploy", "alerts.yaml"))
}

// series returns the series that are not zero for a pool, as two replicas serve them.
func series(t *testing.T, p *pool) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(controller.Collector{Cache: p})
	families, err := registry.Gather()
	if err != nil || len(families) == 0 {
		t.Fatalf("got %d metrics, and the error %v", len(families), err)
	}
	all := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var labels strings.Builder
			for _, label := range metric.GetLabel() {
				fmt.Fprintf(&labels, "%s=%q,", label.GetName(), label.GetValue())
			}
			for _, pod := range []string{"leader", "standby"} {
				if metric.GetGauge().GetValue() != 0 {
					all[fmt.Sprintf("%s{%spod=%q}", family.GetName(), &labels, pod)] = metric.GetGauge().GetValue()
				}
			}
		}
	}
	return all
}

func testRules(t *testing.T, test map[string]any) {
	t.Helper()
	text, err := yaml.Marshal(map[string]any{"rule_files": []string{tool.File(t, "deploy", "alerts.yaml")}, "tests": []any{test}})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "test.yaml")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "test", "rules", file)
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), tool.Path(t, "promtool"), args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args[0], err, out)
	}
}
