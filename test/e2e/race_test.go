package e2e

import (
	"context"
	"debug/buildinfo"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

var raceProvider = flag.String("race-provider", "", "the absolute path of a provider built with -race, for TestRace")

// TestRace edits ten pools of one class faster than they can follow, while the
// race detector watches the provider. make race runs it.
func TestRace(t *testing.T) {
	if *raceProvider == "" {
		t.Skip("this needs a second build of the provider: run make race")
	}
	info, err := buildinfo.ReadFile(*raceProvider)
	must(t, err)
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Fatalf("%s was not built with -race", *raceProvider)
	}
	s := start(t, stage.Options{ProviderProgram: *raceProvider})

	t.Run("Edits", func(t *testing.T) { rapidEdits(newTeam(t, s, "")) })
	t.Run("NoViolation", func(t *testing.T) { must(t, s.Violations()) })
	t.Run("NoLeftovers", func(t *testing.T) { must(t, s.Leftovers()) })
	t.Run("NoReport", func(t *testing.T) {
		log := s.Log(controlplane.Provider)
		for _, report := range []string{"WARNING: DATA RACE", "fatal error: ", "panic: ", "Observed a panic"} {
			if at := strings.Index(log, report); at >= 0 {
				t.Errorf("the provider printed %q %d times, first here:\n%.6000s", report, strings.Count(log, report), log[at:])
			}
		}
	})
}

func rapidEdits(tm *team) {
	const count, rounds, pause = 10, 30, time.Second
	random := rand.New(rand.NewPCG(1, 2))
	var pools []stage.Pool
	for i := range count {
		pools = append(pools, tm.stage.Pool(tm.name, fmt.Sprint("pool-", i)))
	}
	for round := range rounds {
		tm.secret(secretScript(fmt.Sprint(round)))
		tm.must(apply(tm.Context(), tm.stage.Client, tm.classManifest(fmt.Sprintf("tags: {edition: %q}", fmt.Sprint(round/10)))))
		for _, p := range pools {
			edits := []string{
				script(fmt.Sprint(random.IntN(4))), fromSecret, tokenContent, largerType, paused, "revisionHistoryLimit: 0",
				fmt.Sprintf("size: {min: %d, max: 5}", 1+random.IntN(3)), fmt.Sprintf("labels: {round: %q}", fmt.Sprint(round)),
			}
			tm.pool(p.Name, slices.DeleteFunc(edits, func(string) bool { return random.IntN(3) > 0 })...)
			if random.IntN(40) == 0 {
				tm.must(p.Delete(tm.Context()))
			}
		}
		time.Sleep(pause) // This paces the edits, so that they meet work in every phase.
	}
	for _, p := range pools {
		tm.eventually(func(ctx context.Context) error {
			tm.pool(p.Name, script("last")) // Again, in case it was on its way out.
			return tm.manages(ctx, p)
		})
	}
	for _, p := range pools {
		tm.runs(p, tm.await(p, stage.Settled).Status.TargetRevision)
	}
	tm.Logf("%d edits led to %d calls to AWS", count*rounds, len(tm.aws.Calls()))
}
