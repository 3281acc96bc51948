// Package memlimit gives Go's soft memory limit for the container that a program runs in.
package memlimit

import (
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// unlimited is less than what cgroup v1 says for no limit, and more than any machine has.
const unlimited = 1 << 60

// FollowContainer sets the soft limit, and reports whether it did. It does not if
// GOMEMLIMIT is set, or if the container has no limit.
func FollowContainer() bool { return follow(os.DirFS("/sys/fs/cgroup")) }

func follow(cgroup fs.FS) bool {
	limit, ok := soft(cgroup)
	if !ok || os.Getenv("GOMEMLIMIT") != "" {
		return false
	}
	debug.SetMemoryLimit(limit)
	return true
}

// soft leaves a quarter of the container's limit for what Go does not count, such as
// the program's own pages. A container sees its own cgroup as the root.
func soft(cgroup fs.FS) (limit int64, ok bool) {
	for _, file := range []string{"memory.max", "memory/memory.limit_in_bytes"} {
		text, err := fs.ReadFile(cgroup, file)
		if err != nil {
			continue
		}
		if hard, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && hard > 0 && hard < unlimited {
			return hard / 4 * 3, true
		}
	}
	return 0, false
}
