package controlplane

import (
	"context"
	"crypto/rand"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

func (p *Plane) createCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	p.Config = &rest.Config{
		Host:            "https://" + apiAddress,
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	err = writeFiles(p.dir, map[string][]byte{
		"tls.crt":     certificate,
		"tls.key":     key,
		"signing.key": signingKey,
		"tokens.csv":  []byte(p.Config.BearerToken + ",admin,admin,system:masters\n"),
		"audit.yaml":  []byte(auditPolicy),
	})
	if err != nil {
		return err
	}
	return p.writeKubeconfig(p.Kubeconfig(), apiAddress, p.Config.BearerToken)
}

func (p *Plane) startKubernetes(ctx context.Context) error {
	const etcd = "http://127.0.0.1:2379"
	err := p.serve("etcd", p.tools["etcd"], nil,
		"--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--unsafe-no-fsync", "--log-level=warn")
	if err != nil {
		return err
	}
	file := func(name string) string { return filepath.Join(p.dir, name) }
	err = p.serve("kube-apiserver", p.tools["kube-apiserver"], nil, append([]string{
		"--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/24",
		"--authorization-mode=RBAC", "--token-auth-file=" + file("tokens.csv"),
		"--tls-cert-file=" + file("tls.crt"), "--tls-private-key-file=" + file("tls.key"),
		"--service-account-issuer=https://" + apiAddress,
		"--service-account-key-file=" + file("signing.key"), "--service-account-signing-key-file=" + file("signing.key"),
		"--audit-policy-file=" + file("audit.yaml"), "--audit-log-path=" + p.logFile(auditLog), "--audit-log-maxsize=100000",
	}, p.options.APIServerArgs...)...)
	if err != nil {
		return err
	}
	admin, err := rest.HTTPClientFor(p.Config)
	if err != nil {
		return err
	}
	err = p.Eventually(ctx, startTimeout, func(ctx context.Context) error { return probe(ctx, admin, p.Config.Host+"/readyz") })
	if err != nil {
		return err
	}
	return p.RestartControllerManager()
}

// RestartControllerManager has the garbage collector look for new kinds, and at
// every owner again. By itself it does the first every 30 seconds, and the second
// with a growing delay.
func (p *Plane) RestartControllerManager() error {
	return p.serve("kube-controller-manager", p.tools["kube-controller-manager"], nil,
		"--kubeconfig="+p.Kubeconfig(), "--secure-port=0", "--leader-elect=false", "--use-service-account-credentials",
		"--kube-api-qps=500", "--kube-api-burst=1000",
		"--controllers=garbage-collector-controller,namespace-controller,clusterrole-aggregation-controller,serviceaccount-controller")
}
