package main

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const asProgram = "NODEPOOL_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func TestSIGTERMIsACleanExit(t *testing.T) {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	function := exec.CommandContext(t.Context(), os.Args[0], "--insecure", "--address", address, "--metrics-address=")
	function.Env, function.Stderr = []string{asProgram + "=true"}, t.Output()
	if err := errors.Join(free.Close(), function.Start()); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- function.Wait() }()
	for {
		select {
		case err := <-ended:
			t.Fatalf("it ended before it served: %v", err)
		case <-time.After(10 * time.Millisecond):
		}
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			if err := errors.Join(conn.Close(), function.Process.Signal(syscall.SIGTERM), <-ended); err != nil {
				t.Error(err)
			}
			return
		}
	}
}
