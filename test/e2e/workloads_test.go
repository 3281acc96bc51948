package e2e

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/demo/story"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

const accessByEKS = "clusterAccess: {source: EKS}"

func runWorkloads(t *testing.T, s *stage.Stage) {
	t.Helper()
	workloadcluster.Require(t)
	must(t, s.StartCluster(t.Context()))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.Cluster.Tails())
		}
	})

	t.Run("MissingRole", func(t *testing.T) { missingRole(newTeam(t, s, "")) })
	// Each of these has a pool of its own. The longest are first.
	t.Run("Shops", func(t *testing.T) {
		t.Run("Demo", func(t *testing.T) {
			t.Parallel()
			if err := story.TellWorkloads(t.Context(), s, story.NewNarrator(t.Output())); err != nil {
				t.Fatalf("%v\n%s", err, s.Describe(t.Context(), story.Namespace))
			}
		})
		for _, scenario := range []struct {
			name string
			run  func(*shop)
		}{
			{"DeadNode", deadNode},
			{"BlockedDeletion", blockedDeletion},
			{"Unreachable", unreachable},
			{"BlockedDrain", blockedDrain},
			{"RevertSoaking", revertSoaking},
			{"RevertDraining", revertDraining},
			{"RevertVerifying", revertVerifying},
			{"RevertProvisioning", revertProvisioning},
			{"PausedAndApproved", pausedAndApproved},
			{"TwoBudgets", twoBudgets},
			{"BarePod", barePod},
			{"UndisturbedJob", undisturbedJob},
			{"Shrink", shrink},
			{"VerifiedRoll", verifiedRoll},
			{"DrainedDeletion", drainedDeletion},
		} {
			t.Run(scenario.name, func(t *testing.T) {
				t.Parallel()
				sh := newShop(t, s, "")
				sh.open()
				scenario.run(sh)
			})
		}
	})
	t.Run("MidDrain", func(t *testing.T) { midDrain(t, s) })
	t.Run("Migration", func(t *testing.T) { migration(newShop(t, s, "")) })
}

// missingRole takes the role from every class, so it runs alone.
func missingRole(tm *team) {
	cluster := tm.stage.Cluster
	tm.must(cluster.RevokeRole(tm.Context()))
	tm.Cleanup(func() { tm.must(cluster.GrantRole(context.WithoutCancel(tm.Context()))) })
	tm.class(accessByEKS)
	c, err := tm.stage.AwaitAccess(tm.Context(), tm.name, corev1.ConditionFalse)
	tm.must(err)
	if c.Reason != api.ReasonAccessDenied || !strings.Contains(c.Message, "workload-rbac.yaml") {
		tm.Errorf("got %s: %s; want %s, and the file to apply", c.Reason, c.Message, api.ReasonAccessDenied)
	}
	tm.must(cluster.GrantRole(tm.Context()))
	tm.access(accessByEKS)
}

// access applies the team's class with a way into the cluster, and waits until that works.
func (tm *team) access(field string) {
	tm.Helper()
	tm.class(field)
	_, err := tm.stage.AwaitAccess(tm.Context(), tm.name, corev1.ConditionTrue)
	tm.must(err)
}
