// Command function-nodepool serves the NodePool composition function.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/crossplane/function-sdk-go"

	"github.com/crossplane-contrib/nodepool/fn/runner"
	"github.com/crossplane-contrib/nodepool/internal/memlimit"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/internal/version"
)

// maxRequest holds a pool, its payloads, and the Secrets and ConfigMaps that it
// reads, of which each may have a mebibyte.
const maxRequest = 64 << 20

// gcPercent suits a heap that holds next to nothing between calls. At Go's default
// it would be collected every few calls. softLimit bounds what that costs, where the
// container has no limit to follow.
const (
	gcPercent = 800
	softLimit = 256 << 20
)

type flags struct {
	Address        string `default:":9443" env:"NODEPOOL_ADDRESS"         help:"Where to serve gRPC."`
	MetricsAddress string `default:":8080" env:"NODEPOOL_METRICS_ADDRESS" help:"Where to serve metrics. Empty serves none."`

	TLSServerCertsDir string `env:"TLS_SERVER_CERTS_DIR" help:"The folder of tls.key, tls.crt, and the ca.crt that clients must be signed by." name:"tls-server-certs-dir"`
	Insecure          bool   `help:"Serve without mTLS, for crossplane composition render."`

	Debug   bool             `env:"NODEPOOL_DEBUG" help:"Log every call."    short:"d"`
	Version kong.VersionFlag `help:"Print the version."`
}

func (f *flags) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	limited := memlimit.FollowContainer()
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(gcPercent)
		if !limited {
			debug.SetMemoryLimit(softLimit)
		}
	}
	failed := make(chan error, 1)
	go func() { failed <- f.serve() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil // A call changes nothing, and Crossplane repeats one that is cut short.
	}
}

func (f *flags) serve() error {
	log, err := function.NewLogger(f.Debug)
	if err != nil {
		return fmt.Errorf("cannot set up logging: %w", err)
	}
	return function.Serve(runner.New(log, userdata.Render),
		function.Listen("tcp", f.Address),
		function.MTLSCertificates(f.TLSServerCertsDir),
		function.Insecure(f.Insecure),
		function.MaxRecvMessageSize(maxRequest),
		function.WithMetricsServer(f.MetricsAddress),
	)
}

func main() {
	ctx := kong.Parse(&flags{}, kong.Name("function-nodepool"), kong.Description("The NodePool composition function."), kong.Vars{"version": version.String()})
	ctx.FatalIfErrorf(ctx.Run())
}
