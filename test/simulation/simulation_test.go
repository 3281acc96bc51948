package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

const defaultHistories = 240

func fromEnv(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return n
}

func TestPromisesHoldThroughRandomHistories(t *testing.T) {
	first, count := fromEnv(t, "FIRST_SEED", 1), fromEnv(t, "HISTORIES", defaultHistories)
	if focus != "" && !slices.ContainsFunc(slices.Concat(actions, clusterActions, stageActions), isFocus) {
		t.Fatalf("FOCUS must be the name of an action in actions_test.go, cluster_test.go or stages_test.go, and %q is not", focus)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1600))

	failFast := flag.Lookup("test.failfast").Value.String() == "true"

	var taken, ran, violations atomic.Uint64
	t.Run("workers", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(strconv.Itoa(worker), func(t *testing.T) {
				t.Parallel()
				for n := taken.Add(1); n <= count && (!failFast || violations.Load() == 0); n = taken.Add(1) {
					seed := first + n - 1
					var h *history
					synctest.Test(t, func(*testing.T) { h = play(seed, count == 1) })
					ran.Add(1)
					if count == 1 {
						t.Log(h.story())
					}
					if h.violation != "" {
						violations.Add(1)
						t.Errorf("seed %d: %s", seed, h.violation)
						fmt.Fprintf(os.Stderr, "a violation in history %d\n", seed) // A soak's errors show only at its end.
					}
				}
			})
		}
	})
	fmt.Printf("%d histories, %d violations\n", ran.Load(), violations.Load()) // make soak ends with this line.
}

func TestASeedRepeatsItsHistory(t *testing.T) {
	var stories [2]string
	for i := range stories {
		synctest.Test(t, func(*testing.T) { stories[i] = play(12, true).story() })
	}
	if stories[0] != stories[1] {
		t.Errorf("two runs of one seed differ:\n%s\n\n%s", stories[0], stories[1])
	}
}
