package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/hack/packages"
)

const (
	kubeletLog = "kubelet"
	// restartDelay keeps a program that cannot start from taking a whole core.
	restartDelay = time.Second
)

// A kubelet stands in for the Deployment controller and the kubelet. It runs
// the newest Deployment of the provider, and of the function, as a process:
// from its image, with its certificates and under its service account.
type kubelet struct {
	plane  *Plane
	cancel context.CancelFunc
	done   chan struct{}

	mu   sync.Mutex
	pods map[string]*pod // by Provider or Function
}

type pod struct {
	proc    *process
	image   string
	started time.Time
	ready   bool
	held    bool
}

func startKubelet(ctx context.Context, p *Plane) *kubelet {
	ctx, cancel := context.WithCancel(ctx)
	k := &kubelet{plane: p, cancel: cancel, done: make(chan struct{}), pods: map[string]*pod{Provider: {}, Function: {}}}
	go func() {
		defer close(k.done)
		for ctx.Err() == nil {
			if err := k.sync(ctx); err != nil && ctx.Err() == nil {
				_ = os.WriteFile(p.logFile(kubeletLog), []byte("last error: "+err.Error()), 0o600)
			}
			time.Sleep(pollInterval)
		}
	}()
	return k
}

func (k *kubelet) stop() {
	k.cancel()
	<-k.done
	for _, pod := range k.pods {
		pod.proc.kill()
	}
}

func (k *kubelet) sync(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	if err := k.plane.Client.List(ctx, &deployments, client.InNamespace(Namespace)); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	var errs error
	for role, pod := range k.pods {
		var newest *appsv1.Deployment
		for _, d := range deployments.Items {
			if strings.Contains(d.Name, role+"-nodepool") && *d.Spec.Replicas > 0 &&
				(newest == nil || newest.CreationTimestamp.Before(&d.CreationTimestamp)) {
				newest = &d
			}
		}
		if newest == nil {
			pod.kill()
			continue
		}
		errs = errors.Join(errs, k.syncPod(ctx, role, pod, newest))
	}
	return errs
}

func (k *kubelet) syncPod(ctx context.Context, role string, pod *pod, d *appsv1.Deployment) error {
	image := d.Spec.Template.Spec.Containers[0].Image
	if image != pod.image || !pod.proc.running() {
		pod.kill()
		if pod.held || time.Since(pod.started) < restartDelay {
			return nil
		}
		proc, err := k.plane.runContainer(ctx, role, &d.Spec.Template)
		if err != nil {
			return fmt.Errorf("cannot run %s: %w", d.Name, err)
		}
		pod.proc, pod.image, pod.started = proc, image, time.Now()
	}
	if !pod.ready {
		if err := probePod(ctx, role); err != nil {
			return err
		}
		pod.ready = true
	}
	if d.Status.ObservedGeneration == d.Generation {
		return nil
	}
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
		Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}},
	}
	return k.plane.Client.Status().Update(ctx, d)
}

func (pod *pod) kill() {
	pod.proc.kill()
	pod.ready = false
}

func probePod(ctx context.Context, role string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if role == Provider {
		return probe(ctx, http.DefaultClient, "http://"+providerHealthAddress+"/readyz")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", functionAddress)
	if err != nil {
		return err
	}
	return conn.Close()
}

// serves returns nil if both of a release's programs are ready.
func (k *kubelet) serves(release packages.Release) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for role, pod := range k.pods {
		if want := release.Ref(role + "-nodepool"); pod.image != want || !pod.ready {
			return fmt.Errorf("%s is not ready", want)
		}
	}
	return nil
}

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
	provider := k.pods[Provider]
	provider.held = true
	provider.kill()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		provider.held = false
	}
}

// ProviderPID returns the provider's process ID, or 0 until it is ready.
func (p *Plane) ProviderPID() int {
	p.kubelet.mu.Lock()
	defer p.kubelet.mu.Unlock()
	if provider := p.kubelet.pods[Provider]; provider.ready && provider.proc.running() {
		return provider.proc.cmd.Process.Pid
	}
	return 0
}
