// Package sampleboot builds inputs for the tests of the image families.
package sampleboot

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Marker stands for a Secret's value.
const Marker = "hunter2-marker"

// New returns the Boot of a pool that asks for nothing.
func New(family api.Family, selfJoin bool) *pool.Boot {
	return &pool.Boot{
		Pool: naming.Identity{
			Account: "111122223333", Region: "eu-west-1", Cluster: "prod", Namespace: "team-a", Name: "web",
			Storage: api.Storage{Bucket: "prod-user-data", Prefix: "nodepool", BucketOwner: "111122223333"},
		},
		Revision: "0123456789abcdef0123",
		Family:   family,
		Arch:     pool.ArchX86,
		SelfJoin: selfJoin,
		Cluster: pool.Cluster{
			Endpoint:             "https://api.prod.example",
			CertificateAuthority: base64.StdEncoding.EncodeToString(CA("cluster").PEM),
			ServiceCIDR:          "172.20.0.0/16",
			DNS:                  "172.20.0.10",
			VPCCIDRs:             []string{"10.0.0.0/16"},
		},
		UserData: pool.UserData{Origin: At("spec.userData")},
		Storage:  api.StorageAuto,
	}
}

// At returns the origin of content that is given in place.
func At(field string) pool.Origin { return pool.Origin{Field: field} }

// Proxy returns one proxy for both schemes.
func Proxy(url string) *pool.Proxy {
	return &pool.Proxy{Origin: At("spec.node.proxy"), HTTP: url, HTTPS: url, NoProxy: []string{".corp.example"}}
}

// CA returns a certificate that is always the same for a name.
func CA(name string) pool.TrustedCA {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	subject := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(nil, subject, subject, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return pool.TrustedCA{Origin: At("spec.node.trustedCAs[0]"), Name: name, PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
}

var awkward = []string{
	`"`, `'`, `\`, "`", "\n", "\r\n", "\t", " ", "$(touch pwned)", "${HOME}", "$env:PATH", "%H", "%", "#", "&", ";", "+", "=", "[", "]]",
	"\n--==BOUNDARY==--\n", "</powershell>", "<powershell>", `"""`, "'''", "\n'@\n", "’", "“", "✓", "日本", "😀", "\ufeff", "\u2028", "\x7f", "word",
}

// Awkward returns texts that break careless quoting: each known piece alone, then
// as many seeded mixtures as are asked for.
func Awkward(mixtures int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := slices.Clone(awkward)
	for range mixtures {
		var text strings.Builder
		for range 2 + random.IntN(10) {
			text.WriteString(awkward[random.IntN(len(awkward))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

// Refused returns the fields that an error names. The error must be a
// pool.Faults, and must not quote Marker.
func Refused(tb testing.TB, err error) []string {
	tb.Helper()
	if err == nil {
		return nil
	}
	faults, ok := errors.AsType[pool.Faults](err)
	if !ok || strings.Contains(err.Error(), Marker) {
		tb.Fatalf("want faults that quote no Secret, got %T: %v", err, err)
	}
	var fields []string
	for _, f := range faults {
		fields = append(fields, f.Field)
	}
	return fields
}

// A Bucket serves one object over loopback, directly or as a proxy.
type Bucket struct {
	URL string
	// Proxied counts the requests that took it for a proxy.
	Proxied atomic.Int32
}

// Serve returns a bucket with an object where a Boot's stub looks, unless it is nil.
func Serve(tb testing.TB, b *pool.Boot, object *[]byte) *Bucket {
	tb.Helper()
	bucket, path := &Bucket{}, "/"+b.Pool.Storage.Bucket+"/"+b.Key()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.IsAbs() {
			bucket.Proxied.Add(1)
		}
		if object == nil || r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(*object)
	}))
	tb.Cleanup(server.Close)
	bucket.URL = server.URL
	return bucket
}

// Remote returns the bucket's URL in a form that is on no bypass list, but still
// means this machine.
func (b *Bucket) Remote() string { return strings.Replace(b.URL, "127.0.0.1", "0.0.0.0", 1) }
