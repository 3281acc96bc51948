package alerts

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func TestEveryPanelOfTheDashboardShowsThePoolOnceForTwoReplicas(t *testing.T) {
	const named = `pool_namespace="team-a", pool="web", reason="Invalid"`
	type sample struct {
		Labels string `json:"labels"`
		Value  int    `json:"value"`
	}
	want := map[string]sample{
		"Pools": {"{}", 1}, "Nodes": {"{}", 3}, "Failed or invalid": {"{}", 1}, "Behind": {"{}", 1},
		"Pools by state":                           {`{state="invalid"}`, 1},
		"Nodes by release":                         {`{release="1.33.5-20261201"}`, 3},
		"What changes wait for, in all classes":    {`{reason="WaitingForStage"}`, 1},
		"Stages in progress":                       {`{class="default", stage="canary"}`, 1},
		"Pools that need a person, in all classes": {"{" + named + "}", 1},
		"Pools that are behind":                    {`{class="default", ` + named + "}", 1},
	}
	p := healthy()
	onBlockedRelease(api.ReasonWaitingForStage)(p)
	invalid(p)
	p.class.Status.Rollout.Stage = "canary"

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text, err := os.ReadFile(tool.File(t, "deploy", "dashboard.json"))
	if err != nil || json.Unmarshal(text, &dashboard) != nil || len(dashboard.Panels) != len(want) {
		t.Fatalf("want %d panels, got %v: %v", len(want), dashboard, err)
	}
	var inputs, checks []map[string]any
	for name, value := range series(t, p) {
		inputs = append(inputs, map[string]any{"series": name, "values": fmt.Sprint(value)})
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			checks = append(checks, map[string]any{"expr": strings.ReplaceAll(target.Expr, "$class", ".*"), "eval_time": "0m", "exp_samples": []sample{want[panel.Title]}})
		}
	}
	testRules(t, map[string]any{"interval": "1m", "input_series": inputs, "promql_expr_test": checks})
}
