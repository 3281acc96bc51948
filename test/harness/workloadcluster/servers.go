package workloadcluster

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const (
	apiURL = "https://" + controlplane.WorkloadAPIAddress
	// The control plane's etcd is lost in a rebuild, so this cluster has its own.
	etcdURL, etcdPeerURL = "http://127.0.0.1:2479", "http://127.0.0.1:2480"
	authenticatorAddress = "127.0.0.1:21362"
)

//go:embed kubelet.yaml
var kubeletStages []byte

var controllers = []string{
	"deployment-controller", "replicaset-controller", "statefulset-controller", "job-controller", "daemonset-controller",
	"disruption-controller", "pod-garbage-collector-controller", "node-lifecycle-controller", "taint-eviction-controller",
	"serviceaccount-controller", "namespace-controller", "garbage-collector-controller",
}

// secrets are made anew for each cluster. One certificate serves the API server, the
// authenticator and STS.
type secrets struct {
	certificate, key, signingKey []byte
	adminToken, providerToken    string
}

func newSecrets() (secrets, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{controlplane.STSHost})
	signingKey, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	return secrets{certificate, key, signingKey, rand.Text(), rand.Text()}, errors.Join(err, keyErr)
}

func (s secrets) kubeconfig(server, token string) ([]byte, error) {
	const name = awssim.DefaultCluster
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: s.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

func (s secrets) files() (map[string][]byte, error) {
	admin, adminErr := s.kubeconfig(apiURL, s.adminToken)
	webhook, webhookErr := s.kubeconfig("https://"+authenticatorAddress+"/authenticate", "")
	return map[string][]byte{
		// The authenticator looks for these two names.
		"cert.pem": s.certificate, "key.pem": s.key,
		"signing.key":        s.signingKey,
		"tokens.csv":         fmt.Appendf(nil, "%s,admin,admin,system:masters\n%s,provider,provider,%s\n", s.adminToken, s.providerToken, providerGroup),
		"admin.kubeconfig":   admin,
		"webhook.kubeconfig": webhook,
		"kubelet.yaml":       kubeletStages,
		// This stands in for two access entries.
		"authenticator.yaml": fmt.Appendf(nil, `clusterID: %s
server:
  mapUsers: [{userARN: %q, username: provider, groups: [%q]}]
  mapRoles: [{roleARN: %q, username: "system:node:{{SessionNameRaw}}", groups: ["system:nodes"]}]
`, awssim.DefaultCluster, providerARN, providerGroup, awssim.DefaultNodeRole),
	}, errors.Join(adminErr, webhookErr)
}

func findTools() (map[string]string, error) {
	tools := map[string]string{}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kwok", "aws-iam-authenticator"} {
		path, err := tool.Find(name)
		if err != nil {
			return nil, err
		}
		tools[name] = path
	}
	return tools, nil
}

func (c *Cluster) startServers(ctx context.Context) error {
	tools, err := findTools()
	if err != nil {
		return err
	}
	files, err := c.secrets.files()
	if err != nil {
		return err
	}
	if c.servers, err = controlplane.NewServers(files); err != nil {
		return err
	}
	sts, err := serveSTS(ctx, c.secrets)
	if err != nil {
		return err
	}
	c.closers = append(c.closers, sts)
	if err := c.startAPIServer(ctx, tools); err != nil {
		return err
	}
	return c.startControllers(ctx, tools)
}

func (c *Cluster) startAPIServer(ctx context.Context, tools map[string]string) error {
	_, port, _ := strings.Cut(controlplane.WorkloadAPIAddress, ":")
	_, authenticatorPort, _ := strings.Cut(authenticatorAddress, ":")
	err := errors.Join(
		c.servers.Serve(tools["etcd"], nil, "--data-dir=etcd", "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
			"--listen-peer-urls="+etcdPeerURL, "--unsafe-no-fsync", "--log-level=warn"),
		c.servers.Serve(tools["aws-iam-authenticator"], []string{"SSL_CERT_FILE=cert.pem", "AWS_REGION=" + awssim.DefaultRegion},
			"server", "--config=authenticator.yaml", "--state-dir=.", "--kubeconfig-pregenerated", "--address=127.0.0.1", "--port="+authenticatorPort),
		c.servers.Serve(tools["kube-apiserver"], nil, "--etcd-servers="+etcdURL,
			"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--endpoint-reconciler-type=none",
			"--service-cluster-ip-range=172.20.0.0/24", "--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem",
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
			"--token-auth-file=tokens.csv", "--authentication-token-webhook-config-file=webhook.kubeconfig",
			"--service-account-issuer="+apiURL, "--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
			// A pod needs no token here, and would wait for its namespace's account.
			"--disable-admission-plugins=ServiceAccount"),
	)
	if err != nil {
		return err
	}
	return c.servers.Await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", authenticatorAddress)
		if err != nil {
			return err
		}
		return errors.Join(conn.Close(), c.core.Get().AbsPath("/readyz").Do(ctx).Error())
	})
}

func (c *Cluster) startControllers(ctx context.Context, tools map[string]string) error {
	kubeconfig := "--kubeconfig=" + filepath.Join(c.servers.Dir, "admin.kubeconfig")
	component := func(args ...string) []string {
		return append(args, kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000")
	}
	err := errors.Join(
		c.servers.Serve(tools["kube-scheduler"], nil, component()...),
		c.servers.Serve(tools["kube-controller-manager"], nil, component("--controllers="+strings.Join(controllers, ","),
			"--node-monitor-period="+c.heartbeat.monitor.String(), "--node-monitor-grace-period="+c.heartbeat.grace.String())...),
		c.servers.Serve(tools["kwok"], nil, kubeconfig, "--config=kubelet.yaml",
			"--manage-nodes-with-label-selector="+kubeletLabel+"="+kubeletRunning, fmt.Sprint("--node-lease-duration-seconds=", c.heartbeat.lease.Seconds())),
	)
	if err != nil {
		return err
	}
	return c.servers.Await(ctx, func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "default"}, &corev1.ServiceAccount{})
	})
}
