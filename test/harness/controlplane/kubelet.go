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
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/hack/packages"
)

const (
	kubeletLog = "kubelet"
	// restartDelay keeps a program that cannot start from taking a whole core.
	restartDelay = time.Second
)

// A kubelet stands in for the Deployment controller and the kubelet. It runs
// the newest Deployment of the provider, and of the function, as processes:
// from its image, with its certificates and under its service account.
type kubelet struct {
	plane  *Plane
	cancel context.CancelFunc
	done   chan struct{}

	mu   sync.Mutex
	pods map[string][]*pod // by Provider or Function
	// held keeps the provider down.
	held bool
}

// A pod is the place of one replica. Pods have an address each; these share one,
// and need ports of their own.
type pod struct {
	metrics, health string

	proc       *process
	deployment types.UID
	image      string
	started    time.Time
	ready      bool
}

func startKubelet(ctx context.Context, p *Plane) *kubelet {
	ctx, cancel := context.WithCancel(ctx)
	k := &kubelet{plane: p, cancel: cancel, done: make(chan struct{}), pods: map[string][]*pod{
		Function: {{metrics: functionMetricsAddress}},
		Provider: {{metrics: providerMetricsAddress, health: providerHealthAddress}, {metrics: "127.0.0.1:8182", health: "127.0.0.1:8183"}},
	}}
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
	for _, pods := range k.pods {
		kill(pods...)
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
	for role, pods := range k.pods {
		var newest *appsv1.Deployment
		for _, d := range deployments.Items {
			if strings.Contains(d.Name, role+"-nodepool") && *d.Spec.Replicas > 0 &&
				(newest == nil || newest.CreationTimestamp.Before(&d.CreationTimestamp)) {
				newest = &d
			}
		}
		if newest == nil || (role == Provider && k.held) {
			kill(pods...)
			continue
		}
		errs = errors.Join(errs, k.syncDeployment(ctx, role, newest))
	}
	return errs
}

func (k *kubelet) syncDeployment(ctx context.Context, role string, d *appsv1.Deployment) error {
	pods, n := k.pods[role], *d.Spec.Replicas
	if int(n) > len(pods) {
		return fmt.Errorf("%s asks for %d replicas, and there are ports for %d", d.Name, n, len(pods))
	}
	kill(pods[n:]...)
	var errs error
	for _, pod := range pods[:n] {
		errs = errors.Join(errs, k.syncPod(ctx, role, pod, d))
	}
	if errs != nil || d.Status.ObservedGeneration == d.Generation {
		return errs
	}
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}},
	}
	return k.plane.Client.Status().Update(ctx, d)
}

// syncPod returns nil once the pod is ready.
func (k *kubelet) syncPod(ctx context.Context, role string, pod *pod, d *appsv1.Deployment) error {
	image := d.Spec.Template.Spec.Containers[0].Image
	if d.UID != pod.deployment || image != pod.image || !pod.proc.running() {
		kill(pod)
		if time.Since(pod.started) < restartDelay {
			return fmt.Errorf("%s has ended, and waits to start again", d.Name)
		}
		proc, err := k.plane.runContainer(ctx, role, pod, &d.Spec.Template)
		if err != nil {
			return fmt.Errorf("cannot run %s: %w", d.Name, err)
		}
		pod.proc, pod.deployment, pod.image, pod.started = proc, d.UID, image, time.Now()
	}
	if !pod.ready {
		if err := pod.probe(ctx); err != nil {
			return err
		}
		pod.ready = true
	}
	return nil
}

func kill(pods ...*pod) {
	for _, pod := range pods {
		pod.proc.kill()
		pod.ready = false
	}
}

func (pod *pod) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if pod.health != "" {
		return probe(ctx, http.DefaultClient, "http://"+pod.health+"/readyz")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", functionAddress)
	if err != nil {
		return err
	}
	return conn.Close()
}

// serves returns nil if the first replica of a package's program is ready, at a release.
func (k *kubelet) serves(release packages.Release, pkg string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for role, pods := range k.pods {
		if want := release.Ref(pkg); pkg == role+"-nodepool" && (pods[0].image != want || !pods[0].ready) {
			return fmt.Errorf("%s is not ready", want)
		}
	}
	return nil
}
