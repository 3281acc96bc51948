package compose_test

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

func TestComposeClaim(t *testing.T) {
	type outcome struct {
		State          string
		Ready, Refused bool
	}
	unsynced := xpv2.Condition{Type: xpv2.TypeSynced, Status: "False", Reason: xpv2.ReasonReconcileError, ObservedGeneration: 3}
	for name, c := range map[string]struct {
		edit func(*compose.Claim)
		want outcome
	}{
		"Settled":      {func(*compose.Claim) {}, outcome{"Valid Settled Healthy", true, false}},
		"New":          {func(c *compose.Claim) { c.Existing = nil }, outcome{"Valid Preparing Healthy", false, false}},
		"Edited":       {func(c *compose.Claim) { c.Self.Spec.MaxPods = 9 }, outcome{"Valid Preparing Healthy", true, false}},
		"StaleStatus":  {func(c *compose.Claim) { c.Existing.Generation++ }, outcome{"Valid Preparing Healthy", true, false}},
		"PoolUnsynced": {func(c *compose.Claim) { c.Existing.Status.Conditions[4] = unsynced }, outcome{"Valid Settled ReconcileError", true, false}},
		"PoolInvalid": {func(c *compose.Claim) {
			c.Existing.Status.Conditions[0] = xpv2.Condition{Type: api.TypeValid, Status: "False", Reason: api.ReasonPolicyViolated}
			c.Existing.Status.Conditions[4] = unsynced
		}, outcome{"PolicyViolated Settled Healthy", true, false}},
		"NameTaken": {func(c *compose.Claim) { c.Existing.OwnerReferences = nil }, outcome{"InvalidSpec Invalid Healthy", false, true}},
		"NoClaim":   {func(c *compose.Claim) { c.Name, c.Existing = types.NamespacedName{}, nil }, outcome{"InvalidSpec Invalid Healthy", false, true}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.settle()
			w.Pool.Generation, w.Pool.OwnerReferences = 3, []metav1.OwnerReference{{UID: "composite", Controller: new(true)}}
			// Only Crossplane's own conditions have a generation.
			w.Pool.Status.Conditions = append(w.Pool.Status.Conditions, xpv2.Available().WithObservedGeneration(3), xpv2.ReconcileSuccess().WithObservedGeneration(3))
			claim := compose.Claim{Name: types.NamespacedName{Namespace: "team-a", Name: "web"}, Existing: w.Pool}
			claim.Self.UID, claim.Self.Spec = "composite", w.Pool.Spec
			c.edit(&claim)

			got, err := compose.ComposeClaim(claim)
			equal(t, "outcome", c.want, outcome{state(got.Status), got.Ready, err != nil})
			if err == nil {
				want := pooltest.Pool()
				want.Spec = claim.Self.Spec
				equal(t, "pool", want, got.Pool)
			}
		})
	}
}
