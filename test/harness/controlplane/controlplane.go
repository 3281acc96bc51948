// Package controlplane runs real etcd, Kubernetes and Crossplane as local
// processes, and installs this checkout's packages with the real package
// manager. Tests, the demo and the benchmark share it.
//
// Call Isolate or Main first. Ports are fixed, so a process runs one Plane at a time.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// The processes, as Log and Writes name them.
const (
	Provider   = "provider"
	Function   = "function"
	Crossplane = "crossplane"
)

// Where the installed packages are found.
const (
	Namespace          = "crossplane-system"
	FunctionName       = "nodepool-function-nodepool"
	ProviderMetricsURL = "http://" + providerMetricsAddress + "/metrics"
	FunctionMetricsURL = "http://" + functionMetricsAddress + "/metrics"
)

// PodPorts has, by package, where each port of its pod is found, since the programs share one address.
var PodPorts = map[string]map[int32]string{
	packages.Provider: {8080: providerMetricsAddress, 8081: providerHealthAddress},
	packages.Function: {8080: functionMetricsAddress, 9443: functionAddress},
}

// What the namespaces hold ready for a workload cluster.
const (
	WorkloadAPIAddress = "127.0.0.1:7443"
	// STSHost resolves to loopback: aws-iam-authenticator asks only hosts with STS's real names.
	STSHost = "sts.eu-west-1.amazonaws.com"
)

const (
	apiAddress             = "127.0.0.1:6443"
	registryAddress        = "127.0.0.1:5000"
	functionAddress        = "127.0.0.1:9443"
	functionMetricsAddress = "127.0.0.1:8280"
	providerMetricsAddress = "127.0.0.1:8180"
	providerHealthAddress  = "127.0.0.1:8181"

	pollInterval = 200 * time.Millisecond
	// startTimeout is generous, because a busy machine is no fault.
	startTimeout = 3 * time.Minute
)

// Options tune a Plane. The zero value is Crossplane as it ships.
type Options struct {
	// ProviderEnv and FunctionEnv hold NAME=VALUE pairs. Neither process sees
	// this program's environment.
	ProviderEnv, FunctionEnv []string
	// ProviderProgram, if set, is the path of a program to run in place of the one
	// in the provider's image.
	ProviderProgram string
	// CrossplaneArgs are added to "crossplane core start", such as
	// --max-concurrent-reconciles=200.
	CrossplaneArgs []string
	// APIServerArgs are added to kube-apiserver's, such as --max-requests-inflight=800.
	APIServerArgs []string
	// Progress, if set, is told of each slow step before it starts.
	Progress func(step string)
}

// A Plane is a running control plane. What installs, updates, rebuilds or restarts
// must not overlap with other calls, nor must Stop.
type Plane struct {
	// Config and Client are a cluster admin's, uncached and without a rate
	// limit. They stay valid through Rebuild.
	Config *rest.Config
	Client client.Client

	options Options
	tools   map[string]string
	dir     string // credentials and logs
	state   string // all that Rebuild wipes
	servers map[string]*process
	kubelet *kubelet
	version string // of the installed packages
}

var active atomic.Pointer[Plane]

// Start runs Kubernetes and Crossplane, with no package installed. The context
// bounds only the start.
func Start(ctx context.Context, o Options) (*Plane, error) {
	tools, err := findTools()
	if err != nil {
		return nil, err
	}
	p := &Plane{options: o, tools: tools, servers: map[string]*process{}}
	if !active.CompareAndSwap(nil, p) {
		return nil, errors.New("a control plane already runs in this process: stop it first")
	}
	if err := p.start(ctx); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

// StartTest starts a Plane with the packages installed at Version. It stops
// with the test, and prints the logs' ends if that failed.
func StartTest(tb testing.TB, o Options) *Plane {
	tb.Helper()
	Require(tb)
	p, err := Start(tb.Context(), o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(p.Tails())
		}
		p.Stop()
	})
	if err := p.Install(tb.Context(), Version); err != nil {
		tb.Fatal(err)
	}
	return p
}

// Stop ends every process and removes every file. It may be called again.
func (p *Plane) Stop() {
	p.halt()
	_ = os.RemoveAll(p.dir)
	active.CompareAndSwap(p, nil)
}

// Rebuild loses the whole control plane at once, so that no finalizer runs, and
// starts an empty one with the same packages.
func (p *Plane) Rebuild(ctx context.Context) error {
	p.halt()
	if err := os.RemoveAll(p.state); err != nil {
		return err
	}
	if err := p.boot(ctx); err != nil || p.version == "" {
		return err
	}
	return p.Install(ctx, p.version)
}

func (p *Plane) start(ctx context.Context) (err error) {
	if p.dir, err = os.MkdirTemp("", "plane-"); err != nil {
		return err
	}
	p.state = filepath.Join(p.dir, "state")
	if err := p.createCredentials(); err != nil {
		return err
	}
	if p.Client, err = newClient(p.Config); err != nil {
		return err
	}
	return p.boot(ctx)
}

func (p *Plane) boot(ctx context.Context) error {
	if err := os.Mkdir(p.state, 0o700); err != nil {
		return err
	}
	p.progress("Starting etcd and Kubernetes")
	if err := p.startKubernetes(ctx); err != nil {
		return fmt.Errorf("cannot start Kubernetes: %w", err)
	}
	p.progress("Starting Crossplane")
	if err := p.startCrossplane(ctx); err != nil {
		return fmt.Errorf("cannot start Crossplane: %w", err)
	}
	p.kubelet = startKubelet(context.WithoutCancel(ctx), p)
	return nil
}

func (p *Plane) halt() {
	if p.kubelet != nil {
		p.kubelet.stop()
	}
	for _, server := range p.servers {
		server.kill()
	}
	clear(p.servers)
}

func (p *Plane) progress(step string) {
	if p.options.Progress != nil {
		p.options.Progress(step)
	}
}

func findTools() (map[string]string, error) {
	if len(hostAddresses) == 0 {
		return nil, errNotIsolated
	}
	root, err := tool.Root()
	if err != nil {
		return nil, err
	}
	cluster := filepath.Join(root, "bin", "tools", "crossplane-module", "cluster")
	if _, err := os.Stat(cluster); err != nil {
		return nil, fmt.Errorf("run make tools: %w", err)
	}
	tools := map[string]string{"root": root, "cluster": cluster}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "crossplane-core", "crossplane"} {
		if tools[name], err = tool.Find(name); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// writeFiles creates a folder that holds the given files.
func writeFiles(dir string, files map[string][]byte) error {
	err := os.MkdirAll(dir, 0o700)
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return err
}
