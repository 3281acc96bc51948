package controlplane

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// crossplaneBase is what the chart makes besides roles and Deployments.
const crossplaneBase = `
{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: crossplane, namespace: crossplane-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: rbac-manager, namespace: crossplane-system}}
---
apiVersion: v1
kind: Service
metadata: {name: crossplane-webhooks, namespace: crossplane-system}
spec: {type: ExternalName, externalName: localhost}
`

func (p *Plane) startCrossplane(ctx context.Context) error {
	roles, err := chartRoles(filepath.Join(p.tools["cluster"], "charts", "crossplane", "templates"))
	if err != nil {
		return err
	}
	if err := p.Apply(ctx, crossplaneBase+roles); err != nil {
		return err
	}
	if err := p.initCrossplane(ctx); err != nil {
		return err
	}
	return p.RestartCrossplane(ctx)
}

// RestartCrossplane starts Crossplane and its RBAC manager, in place of any that run.
func (p *Plane) RestartCrossplane(ctx context.Context) error {
	server, err := p.mountSecret(ctx, "crossplane-tls-server")
	if err != nil {
		return err
	}
	clientCerts, err := p.mountSecret(ctx, "crossplane-tls-client")
	if err != nil {
		return err
	}
	core, err := p.serviceAccountEnv(ctx, "crossplane")
	if err != nil {
		return err
	}
	rbac, err := p.serviceAccountEnv(ctx, "rbac-manager")
	if err != nil {
		return err
	}
	cache := filepath.Join(p.state, "xpkg")
	if err := writeFiles(cache, nil); err != nil {
		return err
	}
	err = p.serve(Crossplane, p.tools["crossplane-core"], []string{core}, append([]string{
		"core", "start", "--xpkg-cache-dir=" + cache,
		"--webhook-port=9444", "--metrics-port=8090", "--health-probe-port=8091",
		"--tls-server-certs-dir=" + server, "--tls-client-certs-dir=" + clientCerts,
	}, p.options.CrossplaneArgs...)...)
	if err != nil {
		return err
	}
	err = p.serve("rbac-manager", p.tools["crossplane-core"], []string{rbac},
		"rbac", "start", "--provider-clusterrole=crossplane:allowed-provider-permissions")
	if err != nil {
		return err
	}
	return p.Eventually(ctx, startTimeout, func(ctx context.Context) error {
		return probe(ctx, http.DefaultClient, "http://127.0.0.1:8091/readyz")
	})
}

// initCrossplane does the init container's work. As in a pod, it takes a second
// attempt: the first cannot yet discover the kinds that it has just defined.
func (p *Plane) initCrossplane(ctx context.Context) error {
	return p.Eventually(ctx, startTimeout, func(ctx context.Context) error {
		proc, err := p.spawn("crossplane-init", p.tools["crossplane-core"], []string{"KUBECONFIG=" + p.Kubeconfig()},
			"core", "init", "--cr-ds-path="+filepath.Join(p.tools["cluster"], "crds"),
			"--webhook-configurations-path="+filepath.Join(p.tools["cluster"], "webhookconfigurations"),
			"--webhook-service-name=crossplane-webhooks", "--webhook-service-namespace="+Namespace, "--webhook-service-port=9444",
			"--tlsca-secret-name=crossplane-root-ca",
			"--tls-server-secret-name=crossplane-tls-server", "--tls-client-secret-name=crossplane-tls-client")
		if err != nil {
			return err
		}
		select {
		case <-proc.done:
		case <-ctx.Done():
			proc.kill()
		}
		if !proc.cmd.ProcessState.Success() {
			return fmt.Errorf("crossplane core init failed:\n%s", tail(proc.log))
		}
		return nil
	})
}

// chartRoles renders the roles and bindings of Crossplane's Helm chart with its
// default values, less the labels that only Helm reads.
func chartRoles(dir string) (string, error) {
	nothing := func(...any) string { return "" }
	chart, err := template.New("crossplane.name").Funcs(template.FuncMap{"include": nothing, "indent": nothing}).Parse("crossplane")
	if err != nil {
		return "", err
	}
	files := []string{
		"clusterrole.yaml", "clusterrolebinding.yaml", "rbac-manager-allowed-provider-permissions.yaml",
		"rbac-manager-clusterrole.yaml", "rbac-manager-clusterrolebinding.yaml", "rbac-manager-managed-clusterroles.yaml",
	}
	values := map[string]any{
		"Release": map[string]string{"Namespace": Namespace},
		"Values":  map[string]map[string]bool{"rbacManager": {"deploy": true}, "serviceAccount": {"create": true}},
	}
	var out bytes.Buffer
	for _, file := range files {
		if _, err := chart.ParseFiles(filepath.Join(dir, file)); err != nil {
			return "", err
		}
		out.WriteString("\n---\n")
		if err := chart.ExecuteTemplate(&out, file, values); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

// mountSecret writes one of Crossplane's TLS Secrets to a folder, and returns that.
func (p *Plane) mountSecret(ctx context.Context, name string) (string, error) {
	var secret corev1.Secret
	if err := p.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, &secret); err != nil {
		return "", err
	}
	if len(secret.Data) == 0 {
		return "", fmt.Errorf("the Secret %s is still empty", name)
	}
	dir := filepath.Join(p.state, "secrets", name)
	return dir, writeFiles(dir, secret.Data)
}
