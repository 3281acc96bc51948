package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	managed "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func newClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientscheme.AddToScheme, extv1.AddToScheme,
		pkgv1.AddToScheme, xpextv1.AddToScheme, v1alpha1.AddToScheme, managed.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

// ConfigAs returns the configuration of a user who holds only what RBAC grants.
func (p *Plane) ConfigAs(user string, groups ...string) *rest.Config {
	config := rest.CopyConfig(p.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return config
}

// ClientAs returns a client for ConfigAs.
func (p *Plane) ClientAs(user string, groups ...string) (client.Client, error) {
	return newClient(p.ConfigAs(user, groups...))
}

// Apply applies YAML documents as the admin.
func (p *Plane) Apply(ctx context.Context, documents string) error {
	return Apply(ctx, p.Client, documents)
}

// Apply applies YAML documents on the server, in order. A field that an earlier
// Apply set and this one leaves out is removed; an unknown field is an error.
func Apply(ctx context.Context, c client.Client, documents string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("cannot read YAML: %w", err)
		case object == nil:
			continue
		}
		err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("controlplane"), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("cannot apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// Kubeconfig returns the path of the admin's kubeconfig, for programs that this
// one starts.
func (p *Plane) Kubeconfig() string {
	return filepath.Join(p.dir, "kubeconfig")
}

// Expose writes an admin's kubeconfig that works outside the namespaces, for as
// long as the Plane runs.
func (p *Plane) Expose(file string) error {
	return p.writeKubeconfig(file, HostAddress(apiAddress), p.Config.BearerToken)
}

func (p *Plane) writeKubeconfig(file, address, token string) error {
	const name = "nodepool"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: p.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, file)
}

// serviceAccountEnv returns the variable that makes a process run as one of the
// service accounts in Namespace.
func (p *Plane) serviceAccountEnv(ctx context.Context, name string) (string, error) {
	const month = 30 * 24 * 60 * 60
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(month))}}
	if err := p.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("cannot get a token for %s: %w", name, err)
	}
	file := filepath.Join(p.state, name+".kubeconfig")
	return "KUBECONFIG=" + file, p.writeKubeconfig(file, apiAddress, request.Status.Token)
}
