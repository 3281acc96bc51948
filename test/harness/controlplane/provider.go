package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/hack/packages"
)

// KillProvider ends the provider with SIGKILL. It starts again within a second,
// and then waits for its old lease to expire, unless ProviderEnv holds
// NODEPOOL_LEADER_ELECTION=false.
func (p *Plane) KillProvider() {
	p.HoldProvider()()
}

// HoldProvider ends the provider with SIGKILL, and keeps it down until release
// is called.
func (p *Plane) HoldProvider() (release func()) {
	k := p.kubelet
	k.mu.Lock()
	defer k.mu.Unlock()
	k.held = true
	kill(k.pods[Provider]...)
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.held = false
	}
}

// ProviderPID returns the process ID of the provider's first replica, or 0 until it is ready.
func (p *Plane) ProviderPID() int {
	p.kubelet.mu.Lock()
	defer p.kubelet.mu.Unlock()
	if first := p.kubelet.pods[Provider][0]; first.ready && first.proc.running() {
		return first.proc.cmd.Process.Pid
	}
	return 0
}

// ScaleProvider asks Crossplane for one or two replicas, and waits until so many are ready.
func (p *Plane) ScaleProvider(ctx context.Context, replicas int) error {
	err := p.Apply(ctx, fmt.Sprintf(`
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata: {name: replicas-%[1]d}
spec: {deploymentTemplate: {spec: {replicas: %[1]d, selector: {}, template: {}}}}`, replicas))
	if err != nil {
		return err
	}
	provider := &pkgv1.Provider{ObjectMeta: metav1.ObjectMeta{Name: p.Packages().Name(packages.Provider)}}
	patch := fmt.Appendf(nil, `{"spec": {"runtimeConfigRef": {"name": "replicas-%d"}}}`, replicas)
	if err := p.Client.Patch(ctx, provider, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	return p.Eventually(ctx, startTimeout, func(context.Context) error {
		if ready := len(p.replicas()); ready != replicas {
			return fmt.Errorf("%d replicas of the provider are ready, want %d", ready, replicas)
		}
		return nil
	})
}

// A Replica is one process of the provider.
type Replica struct {
	proc    *process
	metrics string
}

func (p *Plane) replicas() []Replica {
	p.kubelet.mu.Lock()
	defer p.kubelet.mu.Unlock()
	var ready []Replica
	for _, pod := range p.kubelet.pods[Provider] {
		if pod.ready && pod.proc.running() {
			ready = append(ready, Replica{proc: pod.proc, metrics: pod.metrics})
		}
	}
	return ready
}

// Leader returns the replica that says that it leads. It does not ask those in
// except, since one that is frozen would not answer.
func (p *Plane) Leader(ctx context.Context, except ...Replica) (Replica, error) {
	errs := errors.New("no replica of the provider leads")
	for _, r := range p.replicas() {
		if slices.Contains(except, r) {
			continue
		}
		leads, err := r.leads(ctx)
		if leads {
			return r, nil
		}
		errs = errors.Join(errs, err)
	}
	return Replica{}, errs
}

func (r Replica) leads(ctx context.Context) (bool, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.metrics+"/metrics", nil)
	if err != nil {
		return false, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return strings.Contains(string(text), `leader_election_master_status{name="`+packages.Provider+`"} 1`), err
}

// Freeze stops the process where it is, as a paused virtual machine would.
func (r Replica) Freeze() error { return r.proc.cmd.Process.Signal(stopSignal) }

// Thaw lets a frozen process go on.
func (r Replica) Thaw() error { return r.proc.cmd.Process.Signal(continueSignal) }

// Running reports whether the process has yet to exit.
func (r Replica) Running() bool { return r.proc.running() }
