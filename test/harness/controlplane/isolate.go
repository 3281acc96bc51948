package controlplane

import (
	"fmt"
	"io"
	"net"
	"os"
	"testing"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

var (
	// exposed are the API servers that can be reached from outside the namespace.
	exposed = []string{apiAddress, WorkloadAPIAddress}
	// hostAddresses has the address on the host's loopback of each of those. It is
	// empty until Isolate succeeds.
	hostAddresses = map[string]string{}
	// errNotIsolated is why hostAddresses is empty.
	errNotIsolated = fmt.Errorf("call controlplane.Isolate or controlplane.Main first: %w", os.ErrInvalid)
)

// Isolate runs this program again in private network and mount namespaces,
// where only loopback exists, and exits with its status. It returns nil in that
// second run, or an error where namespaces cannot be had. Call it first in main.
//
// Crossplane binds fixed ports on every interface, which is safe only there.
func Isolate() error {
	if err := isolate(); err != nil {
		errNotIsolated = fmt.Errorf("the local control plane needs Linux, and either root or unprivileged user namespaces "+
			"(on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0): %w", err)
		return errNotIsolated
	}
	return nil
}

// Main is a TestMain that isolates the tests. Where it cannot, Require says why.
func Main(m *testing.M) {
	_ = Isolate()
	os.Exit(m.Run())
}

// Require ends a test, as tool.Missing does, if no control plane can start.
func Require(tb testing.TB) {
	tb.Helper()
	if _, err := findTools(); err != nil {
		tool.Missing(tb, err.Error())
	}
}

// HostAddress returns where an API server is found from outside the namespaces.
func HostAddress(address string) string { return hostAddresses[address] }

// relay passes connections from the host's loopback to an API server.
func relay(l net.Listener, address string) {
	for {
		outer, err := l.Accept()
		if err != nil {
			return
		}
		go Splice(outer, address)
	}
}

// Splice joins a connection to an address on loopback, until either end closes.
func Splice(outer net.Conn, address string) {
	defer outer.Close()
	inner, err := net.Dial("tcp", address) //nolint:noctx // Loopback answers at once.
	if err != nil {
		return
	}
	go func() {
		defer inner.Close()
		_, _ = io.Copy(inner, outer)
	}()
	_, _ = io.Copy(outer, inner)
}
