package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

const restrictedNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system, labels: {pod-security.kubernetes.io/enforce: restricted}}}`

// checkInstall judges what Crossplane has made of the install file, in restrictedNamespace.
func checkInstall(t *testing.T, s *stage.Stage) {
	t.Helper()
	for pkg, ports := range controlplane.PodPorts {
		pod := podOf(t, s, pkg)
		container := pod.Spec.Containers[0]
		if err := s.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll); err != nil {
			t.Errorf("the pod of %s is refused: %v", pkg, err)
		}
		pod.Spec.SecurityContext.SeccompProfile = nil
		if err := s.Client.Create(t.Context(), pod, client.DryRunAll); !apierrors.IsForbidden(err) {
			t.Errorf("the restricted level is not in force: without its seccomp profile, the pod of %s got %v", pkg, err)
		}
		if container.Resources.Limits.Memory().IsZero() || container.Resources.Requests.Cpu().IsZero() {
			t.Errorf("%s has the resources %v", pkg, container.Resources)
		}
		if got := pod.Spec.ServiceAccountName; pkg == packages.Provider && got != "provider-nodepool" {
			t.Errorf("the provider's service account is %s, which its IAM role does not trust", got)
		}
		must(t, s.Await(t.Context(), func(ctx context.Context) error {
			return errors.Join(runProbe(ctx, container, container.ReadinessProbe, ports), runProbe(ctx, container, container.LivenessProbe, ports))
		}))
	}
	awaitGuard(t, s)
}

// podOf returns the pod that a package's Deployment asks for.
func podOf(t *testing.T, s *stage.Stage, pkg string) *corev1.Pod {
	t.Helper()
	var deployments appsv1.DeploymentList
	must(t, s.Client.List(t.Context(), &deployments, client.InNamespace(controlplane.Namespace)))
	i := slices.IndexFunc(deployments.Items, func(d appsv1.Deployment) bool {
		return d.Spec.Template.Spec.Containers[0].Image == s.Packages().Ref(pkg)
	})
	if i < 0 {
		t.Fatalf("no Deployment runs %s", s.Packages().Ref(pkg))
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.Namespace, Name: pkg}, Spec: deployments.Items[i].Spec.Template.Spec}
}

// runProbe does as a kubelet would.
func runProbe(ctx context.Context, c corev1.Container, probe *corev1.Probe, ports map[int32]string) error {
	address := func(port intstr.IntOrString) string {
		for _, p := range c.Ports {
			if port.Type == intstr.String && p.Name == port.StrVal {
				return ports[p.ContainerPort]
			}
		}
		return ports[port.IntVal]
	}
	switch {
	case probe == nil:
		return fmt.Errorf("%s lacks a probe", c.Image)
	case probe.TCPSocket != nil:
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address(probe.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	target := url.URL{Scheme: "http", Host: address(probe.HTTPGet.Port), Path: probe.HTTPGet.Path}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", &target, response.Status)
	}
	return nil
}
