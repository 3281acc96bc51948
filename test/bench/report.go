package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

// A target bounds a figure, from above unless it is a floor.
type target struct {
	key     string
	bound   float64
	isFloor bool
}

var targets = []target{
	{"fn_small_vs_peer", 1, true},
	{"fn_large_vs_peer", 5, true},
	{"fn_small_vs_floor", 1.5, false},
	{"fn_large_vs_floor", 1.5, false},
	{"reads_per_pool_poll", 1.5, false},
	{"aws_calls_per_new_pool", 20, false},
	{"kube_writes_per_new_pool", 22, false},
	{"rest_writes_per_pool_hour", 40, false},
	{"settled_writes", 0, false},
	{"provider_rss_mib", 150, false},
	{"converge_500_vs_50", 12, false},
	{"apply_to_create_s", 3, false},
	{"drain_vs_kubectl", 1, false},
	{"provider_rss_large_cluster_mib", 150, false},
}

func (t target) judge(value float64) string {
	bound, holds := "at most", value <= t.bound
	if t.isFloor {
		bound, holds = "at least", value >= t.bound
	}
	verdict := "MISSED"
	if holds {
		verdict = "holds"
	}
	return fmt.Sprintf("%s %g\t%s", bound, t.bound, verdict)
}

// A report holds the figures that have a target, and notes on how they came about.
type report struct {
	figures map[string]float64
	notes   []string
}

func (r *report) notef(subject, format string, args ...any) {
	r.notes = append(r.notes, subject+"\t"+fmt.Sprintf(format, args...))
}

func (r *report) print(to io.Writer) error {
	lines := append([]string{"", fmt.Sprintf("machine\t%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())}, r.notes...)
	lines = append(lines, "", "FIGURE\tVALUE\tTARGET")
	for _, t := range targets {
		if value, measured := r.figures[t.key]; measured {
			lines = append(lines, fmt.Sprintf("%s\t%.2f\t%s", t.key, value, t.judge(value)))
		}
	}
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

func (r *report) write(file string) error {
	text, err := json.MarshalIndent(r.figures, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(text, '\n'), 0o600)
}

func sum[T int | float64](values map[string]T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
}

func float[T int | float64](value T) float64 { return float64(value) }

// ranked lists names with their values, the largest first.
func ranked[T any](values map[string]T, format string, number func(T) float64) string {
	names := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(number(values[b]), number(values[a])), cmp.Compare(a, b))
	})
	for i, name := range names {
		names[i] = name + " " + fmt.Sprintf(format, number(values[name]))
	}
	return strings.Join(names, ", ")
}
