package fleet

import (
	"testing"
	"time"
)

func TestWritesAtRestAreCountedOverWholeIntervals(t *testing.T) {
	start := time.Now()
	var writes []write
	compose := func(pool string, after time.Duration, resources int) {
		var w write
		w.Verb, w.Time = "patch", start.Add(after)
		for range resources {
			writes = append(writes, w)
		}
		w.Object.Resource, w.Object.Subresource, w.Object.Name = "nodepools", "status", pool
		writes = append(writes, w)
	}
	compose("a", -time.Minute, 9)
	compose("a", 0, 9)
	compose("b", 0, 9)
	compose("never", 0, 9)
	compose("a", 15*time.Minute, 3)
	compose("b", 15*time.Minute, 5)
	if perHour, composed := writesPerHour(writes, start.Add(5*time.Minute)); perHour != 20 || composed != 2 {
		t.Errorf("%g writes an hour for each of %d pools, want 20 for each of 2", perHour, composed)
	}
}
