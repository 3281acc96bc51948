// Package sample builds the Boots that tests of user data start from.
package sample

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// A Mode is an image family with one way to join.
type Mode struct {
	Family   api.Family
	SelfJoin bool
}

// The modes of the families that boot with cloud-init.
var (
	AL2023     = Mode{api.FamilyAL2023, false}
	AL2023Self = Mode{api.FamilyAL2023, true}
	AL2        = Mode{api.FamilyAL2, false}
	AL2Self    = Mode{api.FamilyAL2, true}
	Ubuntu     = Mode{api.FamilyUbuntu, true}

	CloudInit = []Mode{AL2023, AL2023Self, AL2, AL2Self, Ubuntu}
)

func (m Mode) String() string {
	if m.SelfJoin {
		return string(m.Family) + "OwnImage"
	}
	return string(m.Family)
}

// Bare returns the Boot of a pool that asks for nothing.
func (m Mode) Bare() *pool.Boot {
	return &pool.Boot{
		Pool: naming.Identity{
			Account: "111122223333", Region: "eu-west-1", Cluster: "prod", Namespace: "team-a", Name: "web",
			Storage: api.Storage{Bucket: "prod-user-data", Prefix: "nodepool", BucketOwner: "111122223333"},
		},
		Revision: "0123456789abcdef0123",
		Family:   m.Family,
		Arch:     pool.ArchX86,
		SelfJoin: m.SelfJoin,
		Cluster: pool.Cluster{
			Endpoint:             "https://api.prod.example",
			CertificateAuthority: base64.StdEncoding.EncodeToString(Certificate("kubernetes")),
			ServiceCIDR:          "172.20.0.0/16",
			DNS:                  "172.20.0.10",
			VPCCIDRs:             []string{"10.0.0.0/16"},
		},
		Storage: api.StorageAuto,
	}
}

// Full returns a Boot that uses every field of the node block.
func (m Mode) Full() *pool.Boot {
	b := m.Bare()
	if m.SelfJoin {
		b.Labels = map[string]string{"team": "a", "example.com/tier": ""}
		b.Taints = []api.Taint{{Key: "team", Value: "a", Effect: "NoSchedule"}, {Key: "new", Effect: "NoExecute"}}
	}
	if m.Family != api.FamilyUbuntu {
		b.InstanceStore = api.InstanceStoreRAID0
	}
	b.MaxPods = 58
	b.Proxy = Proxy("http://proxy.example:3128")
	b.TrustedCAs = []pool.TrustedCA{{Origin: At("trustedCAs[0]"), Name: "corp", PEM: Certificate("corp")}}
	b.RegistryMirrors = []pool.RegistryMirror{{Origin: At("registryMirrors[0]"), Registry: "docker.io", Endpoints: []string{"https://mirror.example"}}}
	b.Kubelet = pool.Kubelet{
		Config: []byte(`{"evictionHard":{"memory.available":"5%"},"podPidsLimit":4096}`),
		Flags:  []string{"--v=3", "--eviction-soft=nodefs.available<15%"},
	}
	b.Files = []pool.File{{Origin: At("files[0]"), Path: "/etc/app/app.conf", Mode: 0o640, Content: []byte("it's \"$(hostname)\" ✓\r\n")}}
	b.Units = []pool.Unit{Unit("agent.service", "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n")}
	b.Scripts = []pool.Script{
		Script("before", api.PhasePreJoin, "#!/bin/sh\necho \"before $NODEPOOL_NAME\" >>/var/log/events\n"),
		Script("after", api.PhasePostJoin, "#!/bin/sh\necho after >>/var/log/events\n"),
	}
	return b
}

// IPv6 moves a Boot to an IPv6 cluster.
func IPv6(b *pool.Boot) *pool.Boot {
	b.Cluster.IPv6, b.Cluster.ServiceCIDR, b.Cluster.DNS = true, "fd12:3:4::/108", "fd12:3:4::a"
	return b
}

// At returns the origin of a field of a pool's node block.
func At(field string) pool.Origin { return pool.Origin{Field: "spec.node." + field} }

// Proxy returns a proxy for both schemes.
func Proxy(url string) *pool.Proxy {
	return &pool.Proxy{Origin: At("proxy"), HTTP: url, HTTPS: url, NoProxy: []string{".corp"}}
}

// Unit returns a pool's first unit.
func Unit(name, content string) pool.Unit {
	return pool.Unit{Origin: At("units[0]"), Name: name, Content: []byte(content)}
}

// Script returns a pool's first script.
func Script(name string, phase api.ScriptPhase, content string) pool.Script {
	return pool.Script{Origin: At("scripts[0]"), Name: name, Phase: phase, Content: []byte(content)}
}

// UserData returns a team's own user data, to be merged.
func UserData(content string) pool.UserData {
	return pool.UserData{Origin: pool.Origin{Field: "spec.userData"}, Content: []byte(content)}
}

// MIME returns a document of parts, each given as its type and its body.
func MIME(typesAndBodies ...string) string {
	var doc strings.Builder
	doc.WriteString("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n")
	for i := 0; i < len(typesAndBodies); i += 2 {
		doc.WriteString("\n--B\nContent-Type: " + typesAndBodies[i] + "\n\n" + typesAndBodies[i+1])
	}
	return doc.String() + "\n--B--\n"
}

// NodeConfig returns a NodeConfig whose spec is one line of YAML.
func NodeConfig(spec string) string {
	return "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: " + spec + "\n"
}

// Noise returns letters that do not compress well, the same on every call.
func Noise(size int) []byte {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	random := rand.New(rand.NewPCG(1, 2))
	noise := make([]byte, size)
	for i := range noise {
		noise[i] = letters[random.IntN(len(letters))]
	}
	return noise
}

// Certificate returns a self-signed CA in PEM, the same on every call.
func Certificate(name string) []byte {
	key := ed25519.NewKeyFromSeed(Noise(ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<32, 0), IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
