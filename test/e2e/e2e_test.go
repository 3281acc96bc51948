package e2e

import (
	"context"
	"errors"
	"flag"
	"testing"

	"github.com/crossplane-contrib/nodepool/test/demo/story"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

func TestMain(m *testing.M) {
	// Scenarios mostly wait, so more of them fit than there are cores. The
	// command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	controlplane.Main(m)
}

// start returns a stage that ends with the test.
func start(t *testing.T, o stage.Options) *stage.Stage {
	t.Helper()
	controlplane.Require(t)
	s, err := stage.Start(t.Context(), o)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.Tails())
		}
		s.Stop()
	})
	return s
}

func TestEndToEnd(t *testing.T) {
	s := start(t, stage.Options{})

	t.Run("Demo", func(t *testing.T) {
		if err := story.Tell(t.Context(), s, story.NewNarrator(t.Output())); err != nil {
			t.Fatalf("%v\n%s", err, s.Describe(t.Context(), story.Namespace))
		}
	})

	// Each of these has a namespace and a class of its own. The longest are first.
	t.Run("Teams", func(t *testing.T) {
		for _, scenario := range []struct {
			name string
			run  func(*team)
		}{
			{"Guardrails", guardrails},
			{"ClaimReplaced", claimReplaced},
			{"Claim", claim},
			{"BadEdits", badEdits},
			{"BadPools", badPools},
			{"Window", window},
			{"FailedUpdate", failedUpdate},
			{"Replacement", replacement},
			{"ThereAndBack", thereAndBack},
			{"RotatedSecret", rotatedSecret},
			{"RotatedToken", rotatedToken},
			{"RestoredObject", restoredObject},
			{"Offload", offload},
			{"Orphan", orphan},
			{"Recreated", recreated},
			{"ForegroundDeletion", foregroundDeletion},
			{"BackgroundDeletion", backgroundDeletion},
			{"NamespaceDeletion", namespaceDeletion},
			{"ClassInUse", classInUse},
			{"AssumedRole", assumedRole},
			{"TightenedPolicy", tightenedPolicy},
			{"Takeover", takeover},
			{"Admission", admission},
		} {
			t.Run(scenario.name, func(t *testing.T) {
				t.Parallel()
				scenario.run(newTeam(t, s, ""))
			})
		}
	})

	// These disturb the whole control plane, so they take turns.
	t.Run("Fleet", func(t *testing.T) {
		f := newFleet(t, s)
		for _, scenario := range []struct {
			name string
			run  func(*fleet)
		}{
			{"DryRun", dryRun},
			{"Quiet", quiet},
			{"Selected", selected},
			{"ProviderKilled", providerKilled},
			{"PackagesUpdated", packagesUpdated},
			{"Rebuilt", rebuilt},
		} {
			t.Run(scenario.name, func(t *testing.T) { scenario.run(f.in(t)) })
		}
	})

	t.Run("Mishaps", func(t *testing.T) { runMishaps(t, s) })
	t.Run("Accidents", func(t *testing.T) { runAccidents(t, s) })
	// This comes last, because the workload cluster stays once it has started.
	t.Run("Workloads", func(t *testing.T) { runWorkloads(t, s) })

	// These judge all that went before.
	t.Run("NoViolation", func(t *testing.T) { must(t, s.Violations()) })
	t.Run("NoSecretShown", func(t *testing.T) { noSecretShown(t, s) })
	t.Run("PolicySuffices", func(t *testing.T) { policySuffices(t, s) })
	if t.Failed() {
		return // A scenario that fails leaves its pools.
	}
	t.Run("NoLeftovers", func(t *testing.T) {
		must(t, s.Await(t.Context(), func(ctx context.Context) error { return errors.Join(s.Leftovers(), s.Remains(ctx, "")) }))
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
