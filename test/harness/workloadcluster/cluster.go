// Package workloadcluster is the EKS cluster that the simulator's instances join: a
// real API server, scheduler and controllers, with kwok as every kubelet and
// aws-iam-authenticator for the sign-in. It does what EKS and the kubelets do, and
// nothing that the provider should.
//
// Call controlplane.Isolate or controlplane.Main first. Ports are fixed, so a process
// runs one Cluster at a time.
package workloadcluster

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// providerGroup is the group that deploy/workload-rbac.yaml binds, and the name of the binding.
const providerGroup = "nodepool:provider"

// agent is on every Node, as a network plugin is.
const agent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: kube-system}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: agent}]
`

// A Cluster is the simulator's default cluster.
type Cluster struct {
	// Client is a cluster admin's, uncached. No Gate is in its way.
	Client client.WithWatch
	// Endpoint is what the simulator's EKS reports.
	Endpoint *Gate

	sim     *awssim.Sim
	core    rest.Interface
	secrets secrets
	servers *controlplane.Servers
	bridge  *bridge
	watcher *watcher

	heartbeat heartbeat

	closers []io.Closer
	cancel  context.CancelFunc
	tasks   sync.WaitGroup
}

// Require ends a test, as tool.Missing does, if no Cluster can start.
func Require(tb testing.TB) {
	tb.Helper()
	controlplane.Require(tb)
	if _, err := findTools(); err != nil {
		tool.Missing(tb, err.Error())
	}
}

// Start runs a cluster, and makes it the simulator's default one. The provider has
// its role there. The context bounds only the start.
func Start(ctx context.Context, sim *awssim.Sim) (*Cluster, error) {
	// A lease is renewed after a quarter of its duration. The grace period leaves
	// a busy machine four tries, and is how long a dead Node goes unnoticed.
	return launch(ctx, &Cluster{sim: sim, heartbeat: heartbeat{lease: 24 * time.Second, grace: 25 * time.Second, monitor: time.Second}})
}

// StartLarge is Start for a cluster with thousands of Nodes that have no kubelet. It notices no dead Node.
func StartLarge(ctx context.Context, sim *awssim.Sim) (*Cluster, error) {
	return launch(ctx, &Cluster{sim: sim, heartbeat: heartbeat{lease: 10 * time.Minute, grace: 24 * time.Hour, monitor: 30 * time.Second}})
}

// heartbeat is how the cluster tells that a Node is alive.
type heartbeat struct{ lease, grace, monitor time.Duration }

func launch(ctx context.Context, c *Cluster) (*Cluster, error) {
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.cancel = cancel
	if err := c.start(ctx, background); err != nil {
		defer c.Stop()
		return nil, fmt.Errorf("cannot start the workload cluster: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx, background context.Context) (err error) {
	if c.secrets, err = newSecrets(); err != nil {
		return err
	}
	if c.Client, err = client.NewWithWatch(c.adminConfig(), client.Options{}); err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(c.adminConfig())
	if err != nil {
		return err
	}
	c.core = core.RESTClient()
	if err := c.startServers(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.GrantRole(ctx), c.Apply(ctx, agent)); err != nil {
		return err
	}
	if c.Endpoint, err = NewGate(ctx); err != nil {
		return err
	}
	c.closers = append(c.closers, c.Endpoint)
	if c.watcher, err = startWatcher(background, c.Client); err != nil {
		return err
	}
	c.sim.AddCluster(awssim.Cluster{
		Name: awssim.DefaultCluster, Endpoint: c.Endpoint.URL(),
		CertificateAuthority: base64.StdEncoding.EncodeToString(c.Authority()),
	})
	c.bridge = newBridge(c.sim, c.Client, c.core)
	c.tasks.Go(func() { c.bridge.run(background) })
	return nil
}

// Stop ends every process and removes every file. It may be called again.
func (c *Cluster) Stop() {
	c.cancel()
	c.tasks.Wait()
	for _, closer := range c.closers {
		_ = closer.Close()
	}
	if c.servers != nil {
		c.servers.Stop()
	}
}

// Exited is an error once one of the cluster's servers has ended by itself.
func (c *Cluster) Exited() error { return c.servers.Exited() }

// Tails returns the ends of the servers' logs.
func (c *Cluster) Tails() string { return c.servers.Tails() + c.bridge.tail() }

// Apply applies YAML documents as the admin.
func (c *Cluster) Apply(ctx context.Context, documents string) error {
	return controlplane.Apply(ctx, c.Client, documents)
}

// GrantRole applies deploy/workload-rbac.yaml, which is all that the provider may do.
func (c *Cluster) GrantRole(ctx context.Context) error {
	root, err := tool.Root()
	if err != nil {
		return err
	}
	documents, err := os.ReadFile(filepath.Join(root, "deploy", "workload-rbac.yaml"))
	if err != nil {
		return err
	}
	return c.Apply(ctx, string(documents))
}

// RevokeRole leaves the provider able to sign in, and to do nothing.
func (c *Cluster) RevokeRole(ctx context.Context) error {
	return c.Client.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: providerGroup}})
}

// ProviderKubeconfig returns a kubeconfig with the provider's role, that leads through a Gate.
func (c *Cluster) ProviderKubeconfig(through *Gate) ([]byte, error) {
	return c.secrets.kubeconfig(through.URL(), c.secrets.providerToken)
}

// Authority returns the cluster's CA, in PEM, without the server's own certificate before it.
// EKS reports two only during a rotation.
func (c *Cluster) Authority() []byte {
	_, authority := pem.Decode(c.secrets.certificate)
	return authority
}

// Expose writes an admin's kubeconfig that works outside the namespaces.
func (c *Cluster) Expose(file string) error {
	config, err := c.secrets.kubeconfig("https://"+controlplane.HostAddress(controlplane.WorkloadAPIAddress), c.secrets.adminToken)
	if err != nil {
		return err
	}
	return os.WriteFile(file, config, 0o600)
}

// Kubectl runs kubectl as the admin.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) error {
	program, err := tool.Find("kubectl")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"--kubeconfig=admin.kubeconfig", "--cache-dir=kubectl"}, args...)...)
	cmd.Dir = c.servers.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w\n%s", args[0], err, out)
	}
	return nil
}

func (c *Cluster) adminConfig() *rest.Config {
	return &rest.Config{
		Host: apiURL, BearerToken: c.secrets.adminToken, TLSClientConfig: rest.TLSClientConfig{CAData: c.secrets.certificate},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
}
