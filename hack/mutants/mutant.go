package main

import (
	"fmt"
	"io/fs"
	"strings"
)

// A mutant is the product without one safety check.
type mutant struct {
	name string
	// check says what the product makes sure of, and the mutant does not.
	check string
	// focus is the simulation's action that most often needs the check, if any. Drawing
	// it more often catches the mutant in tens of histories, and not in hundreds.
	focus string
	edits []edit
}

// An edit replaces text that a file has exactly once.
type edit struct {
	file, from, to string
}

// sources returns the files that a mutant changes, by path.
func (m mutant) sources(root fs.FS) (map[string]string, error) {
	sources := map[string]string{}
	for _, e := range m.edits {
		if _, read := sources[e.file]; !read {
			source, err := fs.ReadFile(root, e.file)
			if err != nil {
				return nil, fmt.Errorf("mutant %s: %w", m.name, err)
			}
			sources[e.file] = string(source)
		}
		if n := strings.Count(sources[e.file], e.from); n != 1 {
			return nil, fmt.Errorf("mutant %s: %s has %q %d times, and not once: update hack/mutants/table.go, so that it still takes out the check that %s",
				m.name, e.file, e.from, n, m.check)
		}
		sources[e.file] = strings.Replace(sources[e.file], e.from, e.to, 1)
	}
	return sources, nil
}
