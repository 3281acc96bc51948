package memlimit

import (
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestSoftLimitIsBelowTheContainers(t *testing.T) {
	const unchanged = 1 << 40
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(unchanged))
	for name, tc := range map[string]struct {
		file, text, env string
		want            int64
	}{
		"cgroup v2":           {"memory.max", "134217728\n", "", 96 << 20},
		"cgroup v2, no limit": {"memory.max", "max\n", "", unchanged},
		"cgroup v1":           {"memory/memory.limit_in_bytes", "402653184\n", "", 288 << 20},
		"cgroup v1, no limit": {"memory/memory.limit_in_bytes", "9223372036854771712\n", "", unchanged},
		"no memory cgroup":    {"cpu.max", "100000 100000\n", "", unchanged},
		"GOMEMLIMIT is set":   {"memory.max", "134217728\n", "64MiB", unchanged},
	} {
		t.Setenv("GOMEMLIMIT", tc.env)
		followed := follow(fstest.MapFS{tc.file: {Data: []byte(tc.text)}})
		if got := debug.SetMemoryLimit(unchanged); got != tc.want || followed != (tc.want != unchanged) {
			t.Errorf("%s: got %d, %t; want %d", name, got, followed, tc.want)
		}
	}
}
