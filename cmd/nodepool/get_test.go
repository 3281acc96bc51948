package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// livePool returns a pool as a cluster lists it, with conditions that are written TYPE=STATUS/REASON.
func livePool(name string, updated int, conditions ...string) string {
	list := []string{`{type: Synced, status: "True", observedGeneration: 1}`}
	for _, c := range conditions {
		parts := strings.FieldsFunc(c, func(r rune) bool { return r == '=' || r == '/' })
		list = append(list, fmt.Sprintf("{type: %s, status: %q, reason: %s}", parts[0], parts[1], parts[2]))
	}
	return fmt.Sprintf(`
- apiVersion: nodepool.crossplane.io/v1alpha1
  kind: NodePool
  metadata: {name: %s, namespace: team-a, generation: 1}
  spec: {instanceTypes: [m6i.large, m5.large], size: {min: 2, max: 10}}
  status: {kubernetesVersion: "1.33", release: 1.33.4-20261101, latestRelease: 1.33.5-20261201, nodes: {total: 4, updated: %d}, conditions: [%s]}`,
		name, updated, strings.Join(list, ", "))
}

const (
	settled = "Progressing=False/Settled"
	rolling = "Progressing=True/Rolling"
	failed  = "Degraded=True/RolloutFailed"
)

func TestGetListsEachPoolOnALine(t *testing.T) {
	const pinned = `
- apiVersion: nodepool.crossplane.io/v1alpha1
  kind: NodePoolClass
  metadata: {name: default}
  spec: {releases: {required: [{family: AL2023, release: "20261201"}]}}
- apiVersion: nodepool.m.crossplane.io/v1alpha1
  kind: NodeGroup
  metadata: {name: api-1, namespace: team-a, generation: 1, labels: {nodepool.crossplane.io/pool: api, nodepool.crossplane.io/class: default}}
  spec: {pool: {name: api}, forProvider: {amiType: AL2023_x86_64_STANDARD, standing: {pinned: true}, target: {}}}
  status: {observedGeneration: 1, atProvider: {arn: a, release: 1.33.4-20261101}}`
	cluster := pinned + livePool("api", 4, settled) + livePool("bad", 0, "Valid=False/PolicyViolated") + livePool("db", 1, rolling, failed) +
		livePool("jobs", 0, "Progressing=True/WaitingForStage") + livePool("web", 2, rolling)
	const want = `NAMESPACE  NAME  CLASS    TYPES        NODES     VERSION  RELEASE          BEHIND                 STATE
team-a     api   default  m6i.large+1  4 (2-10)  1.33     1.33.4-20261101  30d must move: Pinned  Settled
team-a     bad   default  m6i.large+1  4 (2-10)  1.33     1.33.4-20261101  30d                    PolicyViolated
team-a     db    default  m6i.large+1  4 (2-10)  1.33     1.33.4-20261101  30d                    RolloutFailed
team-a     jobs  default  m6i.large+1  4 (2-10)  1.33     1.33.4-20261101  30d                    WaitingForStage
team-a     web   default  m6i.large+1  4 (2-10)  1.33     1.33.4-20261101  30d                    Rolling

Pools: 5 (1 settled, 1 waiting, 1 changing, 1 failed, 1 invalid). Must move: 1. Nodes: 20.
`
	status, got, stderr := nodepool("get -A" + serve(t, "", cluster))
	if diff := cmp.Diff(want, got); diff != "" || status != 0 {
		t.Error(status, stderr, diff)
	}
	if _, got, _ := nodepool("get -n other -o json" + serve(t, "", cluster)); !strings.Contains(got, `"pools": []`) {
		t.Errorf("for no pool, got %s", got)
	}
}

func TestCheckSaysWhetherAPersonIsNeeded(t *testing.T) {
	for condition, want := range map[string]int{
		settled: 0, rolling: 0, "Progressing=True/Paused": 0,
		failed: 3, "Valid=False/InvalidSpec": 3, "Progressing=True/WaitingForApproval": 3,
	} {
		status, _, stderr := nodepool("status --check" + serve(t, "", livePool("web", 0, condition)))
		if _, reason, _ := strings.Cut(condition, "/"); status != want || strings.Contains(stderr, "team-a/web ("+reason+")") != (want == 3) {
			t.Errorf("%s: got exit status %d, and %q", condition, status, stderr)
		}
	}
}

func TestWatchFollowsAChangeToItsEnd(t *testing.T) {
	const begun = "team-a/web [....................] 0/4 Rolling\nteam-a/web [##########..........] 2/4 Rolling\n"
	for last, want := range map[string]struct {
		line   string
		status int
	}{
		livePool("web", 4, settled):         {"team-a/web [####################] 4/4 Settled\n", 0},
		livePool("web", 2, rolling, failed): {"team-a/web [##########..........] 2/4 RolloutFailed\n", 3},
	} {
		status, got, stderr := nodepool("status web --watch --interval 1ms" + serve(t, "", livePool("web", 0, rolling), livePool("web", 0, rolling), livePool("web", 2, rolling), last))
		if diff := cmp.Diff(begun+want.line, regexp.MustCompile(`(?m)^[0-9:]{8} `).ReplaceAllString(got, "")); diff != "" || status != want.status {
			t.Error(status, stderr, diff)
		}
	}
}
