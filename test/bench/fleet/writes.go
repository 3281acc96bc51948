package fleet

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
)

// A write is a request of Crossplane's or the provider's, whether or not it changed anything.
type write struct {
	controlplane.Write

	by string
}

func (w write) kind() string {
	kind := w.by + " " + w.Verb + " " + path.Join(w.Object.Resource, w.Object.Subresource)
	if w.Response.Code == http.StatusConflict {
		kind += " (conflict)"
	}
	return kind
}

// endsComposition reports whether this is the last write that every composition of a pool makes.
func (w write) endsComposition() bool {
	return w.Verb == "patch" && w.Object.Resource == "nodepools" && w.Object.Subresource == "status"
}

// writes returns those since a time, in order.
func (f *Fleet) writes(since time.Time) ([]write, error) {
	var all []write
	for _, by := range []string{controlplane.Crossplane, controlplane.Provider} {
		found, err := f.plane.Writes(by, since)
		if err != nil {
			return nil, err
		}
		for _, w := range found {
			all = append(all, write{w, by})
		}
	}
	slices.SortStableFunc(all, func(a, b write) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// RestWrites returns the write requests for a settled pool in an hour. Crossplane makes its
// own in bursts, so this waits until it has composed every pool once more of its own accord.
func (f *Fleet) RestWrites(ctx context.Context) (perHour float64, err error) {
	f.options.Progress("Waiting until Crossplane has composed every settled pool again")
	if err := sleep(ctx, 2*f.options.Poll); err != nil {
		return 0, err
	}
	for quiet := time.Now(); time.Since(quiet) < patience; {
		if err := sleep(ctx, 15*time.Second); err != nil {
			return 0, err
		}
		writes, err := f.writes(time.Time{})
		if err != nil {
			return 0, err
		}
		if perHour, pools := writesPerHour(writes, quiet); pools >= f.options.Pools {
			return perHour, nil
		}
	}
	return 0, fmt.Errorf("some pools were not composed in %s", patience)
}

// writesPerHour divides all writes since a quiet moment by the time that they stand for: for
// each pool, that from its last composition before then to its last one since.
func writesPerHour(writes []write, quiet time.Time) (perHour float64, composed int) {
	before, since := map[string]time.Time{}, map[string]time.Time{}
	count := 0
	for _, w := range writes {
		last := before
		if w.Time.After(quiet) {
			last, count = since, count+1
		}
		if w.endsComposition() {
			last[w.Object.Namespace+"/"+w.Object.Name] = w.Time
		}
	}
	var hours float64
	for pool, at := range since {
		hours += at.Sub(before[pool]).Hours()
	}
	return float64(count) / hours, len(since)
}
