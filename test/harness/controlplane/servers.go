package controlplane

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Servers are processes that run beside a Plane, and outlast its Rebuild. Serve
// and Stop must not overlap with other calls.
type Servers struct {
	// Dir is every server's home and working directory, and holds its log.
	Dir string

	running map[string]*process
}

// NewServers returns Servers whose folder holds some files. Call Isolate or Main first.
func NewServers(files map[string][]byte) (*Servers, error) {
	if len(hostAddresses) == 0 {
		return nil, errNotIsolated
	}
	dir, err := os.MkdirTemp("", "servers-")
	if err != nil {
		return nil, err
	}
	return &Servers{Dir: dir, running: map[string]*process{}}, writeFiles(dir, files)
}

// Serve starts a program with only the given environment.
func (s *Servers) Serve(program string, env []string, args ...string) error {
	name := filepath.Base(program)
	proc, err := spawnIn(s.Dir, filepath.Join(s.Dir, name+".log"), name, program, thrifty(env), args...)
	if err == nil {
		s.running[name] = proc
	}
	return err
}

// Await calls check until it returns nil, for as long as a start may take.
func (s *Servers) Await(ctx context.Context, check func(context.Context) error) error {
	return eventually(ctx, startTimeout, check, s.Exited)
}

// Exited is an error once a server has ended by itself.
func (s *Servers) Exited() error { return exited(s.running) }

// Tails returns the ends of the logs.
func (s *Servers) Tails() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.running)) {
		fmt.Fprintf(&b, "--- %s\n%s\n", name, tail(s.running[name].log))
	}
	return b.String()
}

// Stop ends every server and removes every file. It may be called again.
func (s *Servers) Stop() {
	for _, server := range s.running {
		server.kill()
	}
	clear(s.running)
	_ = os.RemoveAll(s.Dir)
}
