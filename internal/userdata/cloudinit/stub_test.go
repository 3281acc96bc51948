package cloudinit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// useRealCLI gives the machine the AWS CLI, pointed at one of the test's servers.
func (m *machine) useRealCLI(endpoint string) {
	m.t.Helper()
	cli, err := filepath.EvalSymlinks(tool.Path(m.t, "aws"))
	m.must(err)
	if prefix := filepath.Dir(filepath.Dir(cli)); prefix != "/usr" {
		m.Mount(prefix)
	}
	m.Write("/usr/local/bin/aws", []byte("#!/bin/sh\nunset PYTHONPATH\nexec "+command(cli, "--endpoint-url", endpoint)+" \"$@\"\n"))
	m.Env = append(m.Env, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test")
	m.Loopback = true
}

// bucket serves one object as S3 would, to a request that names its owner.
func bucket(b *pool.Boot, object func() []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		signed := strings.Contains(r.Header.Get("Authorization"), "/"+b.Pool.Region+"/s3/")
		if !signed || r.Header.Get("X-Amz-Expected-Bucket-Owner") != b.Pool.Storage.BucketOwner {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		content := object()
		if content == nil || "s3:/"+r.URL.Path != b.URL() {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
			return
		}
		_, _ = w.Write(content)
	}
}

func TestStubWithTheRealAWSCLI(t *testing.T) {
	t.Parallel()
	b := sample.AL2023Self.Bare()
	b.Files = []pool.File{{Path: "/etc/token", Mode: 0o600, Content: []byte("token")}}
	payload, stub, err := Offload(b)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		// answers are given in turn, and the last again and again.
		answers [][]byte
		says    string
	}{
		"AppliesTheObject":              {answers: [][]byte{payload}},
		"TriesAgain":                    {answers: [][]byte{nil, payload}},
		"RefusesAMissingObject":         {[][]byte{nil}, "cannot download " + b.URL()},
		"CorruptedDownloadIsNotRun":     {[][]byte{append([]byte(" "), payload...)}, "wrong checksum"},
		"ObjectThatWasCutShortIsNotRun": {[][]byte{payload[:len(payload)-1]}, "wrong checksum"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			s3 := httptest.NewServer(bucket(b, func() []byte { return c.answers[min(int(calls.Add(1)), len(c.answers))-1] }))
			defer s3.Close()
			m := newMachine(t)
			m.useRealCLI(s3.URL)

			out, err := m.start(stub)
			joins := c.says == ""
			if (err == nil) != joins || m.gateIsOpen() != joins || (m.Read("/etc/token") != "") != joins || !strings.Contains(out, c.says) {
				t.Errorf("want joining %t; got error %v, gate open %t, file %q and:\n%s", joins, err, m.gateIsOpen(), m.Read("/etc/token"), out)
			}
		})
	}
}

func TestStubFetchesThroughAProxyWithAPrivateCA(t *testing.T) {
	t.Parallel()
	const host = "s3.test" // Only the proxy knows it.
	b := sample.AL2023.Bare()
	var payload []byte
	s3 := httptest.NewUnstartedServer(bucket(b, func() []byte { return payload }))
	certificate := selfSigned(t, host)
	s3.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	proxy := httptest.NewServer(tunnelTo(s3.Listener.Addr().String()))
	defer proxy.Close()

	b.Proxy = sample.Proxy(proxy.URL)
	b.TrustedCAs = []pool.TrustedCA{{Name: "corp", PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})}}
	payload, stub, err := Offload(b)
	s3.StartTLS()
	defer s3.Close()
	m := newMachine(t)
	m.must(err)
	m.useRealCLI("https://" + host)
	m.Write("/usr/local/bin/update-ca-trust",
		[]byte("#!/bin/sh\nmkdir -p /etc/pki/tls/certs\ncat /etc/pki/ca-trust/source/anchors/* >/etc/pki/tls/certs/ca-bundle.crt\n"))
	if out, err := m.start(stub); err != nil || !m.gateIsOpen() {
		t.Errorf("the node did not join: %v\n%s", err, out)
	}
}

func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(client, server) //nolint:errcheck // The CLI reports a broken tunnel.
		_, _ = io.Copy(server, client)
	}
}

func selfSigned(t *testing.T, host string) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{host}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<32, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = host
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func TestIPv6StubAlsoTriesTheDualStackEndpoint(t *testing.T) {
	payload, stub, err := Offload(sample.IPv6(sample.AL2023.Bare()))
	m := newMachine(t)
	m.must(err)
	m.Write("/tmp/object", payload)
	m.Write("/usr/local/bin/aws", []byte("#!/bin/bash\n$AWS_USE_DUALSTACK_ENDPOINT && cp /tmp/object \"${@: -1}\"\n"))
	if out, err := m.start(stub); err != nil || m.Read("/tmp/sleep") != "2\n" {
		t.Errorf("the second attempt did not succeed: %v\n%s", err, out)
	}
}
