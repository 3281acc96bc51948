package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// stageVariable tells a run of this program that it is inside the namespaces.
	stageVariable = "NODEPOOL_ISOLATED"
	// A probe only sets the namespaces up. Some systems let a user create them,
	// and then refuse every use.
	stageProbe = "probe"
	stageRun   = "run"
)

const stopSignal, continueSignal = syscall.SIGSTOP, syscall.SIGCONT

func isolate() error {
	stage := os.Getenv(stageVariable)
	if stage == "" {
		status, err := runIsolated()
		if err != nil {
			return err
		}
		os.Exit(status)
	}
	err := errors.Join(os.Unsetenv(stageVariable), raiseLoopback(), mountResolverFiles())
	if stage == stageProbe {
		if err != nil {
			fmt.Fprint(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	if err != nil {
		return err
	}
	for i, address := range exposed {
		inherited := os.NewFile(uintptr(3+i), "host listener")
		l, err := net.FileListener(inherited)
		if err := errors.Join(err, inherited.Close()); err != nil {
			return err
		}
		hostAddresses[address] = l.Addr().String()
		go relay(l, address)
	}
	return nil
}

// hostSocket listens on a free port of the host's loopback.
func hostSocket() (*os.File, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.File()
}

func runIsolated() (int, error) {
	// The child's temporary files go here, so that even a panic leaves none.
	tmp, err := os.MkdirTemp("", "nodepool-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(tmp)

	// The parent-death signal follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if out, err := self(stageProbe, tmp).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w %s", err, out)
	}

	cmd := self(stageRun, tmp)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	for range exposed {
		socket, err := hostSocket()
		if err != nil {
			return 0, err
		}
		defer socket.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, socket)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s)
		}
	}()
	_ = cmd.Wait()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func self(stage, tmp string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), "/proc/self/exe")
	cmd.Args = os.Args
	cmd.Env = append(os.Environ(), stageVariable+"="+stage, "TMPDIR="+tmp, "AWS_EC2_METADATA_DISABLED=true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

// childAttributes end a server when this process ends, however it does. Its own
// process group keeps a terminal's Ctrl-C from reaching it before we clean up.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo); err != nil {
		return fmt.Errorf("cannot bring loopback up: %w", err)
	}
	return nil
}

// mountResolverFiles stands in for DNS, in this namespace alone.
func mountResolverFiles() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot make mounts private: %w", err)
	}
	for target, content := range map[string]string{
		"/etc/hosts":       "127.0.0.1 localhost " + FunctionName + "." + Namespace + " " + STSHost + "\n",
		"/etc/resolv.conf": "nameserver 127.0.0.1\n",
	} {
		source := filepath.Join(os.TempDir(), filepath.Base(target))
		if err := os.WriteFile(source, []byte(content), 0o644); err != nil {
			return err
		}
		if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("cannot mount %s: %w", target, err)
		}
	}
	return nil
}
