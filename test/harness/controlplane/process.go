package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// A process is a server that cannot outlive this program.
type process struct {
	log  string
	cmd  *exec.Cmd
	done chan struct{}
}

// spawn starts a program with only the given environment, and appends its
// output to the log of that name.
func (p *Plane) spawn(name, program string, env []string, args ...string) (*process, error) {
	return spawnIn(p.state, p.logFile(name), name, program, env, args...)
}

func spawnIn(home, logFile, name, program string, env []string, args ...string) (*process, error) {
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env = append([]string{"HOME=" + home, "TMPDIR=" + home, "AWS_EC2_METADATA_DISABLED=true"}, env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = home, log, log, childAttributes()

	proc := &process{log: logFile, cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer close(proc.done)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", name, err)
	}
	return proc, nil
}

// serve starts one of the control plane's own servers, in place of any of that name.
func (p *Plane) serve(name, program string, env []string, args ...string) error {
	p.servers[name].kill()
	proc, err := p.spawn(name, program, thrifty(env), args...)
	p.servers[name] = proc
	return err
}

// thrifty lets others' servers use memory in place of processor time, which tests are short of.
// The demo and the benchmarks run them as they ship, and so do tests for NodePool's own programs.
func thrifty(env []string) []string {
	if !testing.Testing() {
		return env
	}
	return append([]string{"GOGC=300"}, env...)
}

func (proc *process) kill() {
	if proc != nil {
		_ = proc.cmd.Process.Kill()
		<-proc.done
	}
}

func (proc *process) running() bool {
	if proc == nil {
		return false
	}
	select {
	case <-proc.done:
		return false
	default:
		return true
	}
}

// Eventually calls check until it returns nil. It gives up with check's last
// error when the time is over, or as soon as a server has died.
func (p *Plane) Eventually(ctx context.Context, timeout time.Duration, check func(context.Context) error) error {
	return eventually(ctx, timeout, check, func() error { return exited(p.servers) })
}

func eventually(ctx context.Context, timeout time.Duration, check func(context.Context) error, fatal func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if err := fatal(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), last)
		case <-time.After(pollInterval):
		}
	}
}

func exited(servers map[string]*process) error {
	for name, server := range servers {
		if server != nil && !server.running() {
			return fmt.Errorf("%s has exited:\n%s", name, tail(server.log))
		}
	}
	return nil
}

func (p *Plane) logFile(name string) string {
	return filepath.Join(p.dir, name+".log")
}

// Log returns all that a process has printed, over every restart.
func (p *Plane) Log(name string) string {
	data, _ := os.ReadFile(p.logFile(name)) // A process that never ran has printed nothing.
	return string(data)
}

func (p *Plane) tail(name string) string { return tail(p.logFile(name)) }

func tail(file string) string {
	data, _ := os.ReadFile(file) // A process that never ran has printed nothing.
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}

// Tails returns the ends of the logs that explain most failures.
func (p *Plane) Tails() string {
	var b strings.Builder
	for _, name := range []string{Crossplane, kubeletLog, Function, Provider} {
		fmt.Fprintf(&b, "--- %s\n%s\n", name, p.tail(name))
	}
	return b.String()
}

func probe(ctx context.Context, c *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := c.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, resp.Status)
	}
	return nil
}
