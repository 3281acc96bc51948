package compose

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

// fullBoot has every field that the first release stored.
func fullBoot() pool.Boot {
	origin := func(field string) pool.Origin { return pool.Origin{Field: field, Secret: true} }
	return pool.Boot{
		Pool: naming.Identity{
			Account: "111122223333", Region: "eu-west-1", Cluster: "prod", Namespace: "team-a", Name: "web",
			Storage: api.Storage{Bucket: "data", Prefix: "nodepool", KMSKeyID: "key", BucketOwner: "444455556666"},
		},
		Revision: "0123456789abcdef0123", Family: api.FamilyAL2023, Variant: api.VariantNVIDIA, Arch: pool.ArchARM,
		Release: "1.33.5-20261201", SelfJoin: true,
		Cluster: pool.Cluster{
			Endpoint: "https://cluster.example", CertificateAuthority: "Y2E=", ServiceCIDR: "fd12::/108", DNS: "fd12::a",
			IPv6: true, VPCCIDRs: []string{"10.0.0.0/16"}, PublicOnly: true,
		},
		Labels: map[string]string{"b": "2", "a": "1"}, Taints: []api.Taint{{Key: "a", Value: "b", Effect: "NoSchedule"}},
		MaxPods: 58, InstanceStore: "RAID0",
		Proxy:           &pool.Proxy{Origin: origin("spec.node.proxy"), HTTP: "http://a&b@proxy:1", HTTPS: "http://proxy:2", NoProxy: []string{".a"}},
		TrustedCAs:      []pool.TrustedCA{{Origin: origin("class.node.trustedCAs[0]"), Name: "ca", PEM: []byte("pem")}},
		RegistryMirrors: []pool.RegistryMirror{{Origin: origin("spec.node.registryMirrors[0]"), Registry: "a.io", Endpoints: []string{"https://a"}}},
		Kubelet: pool.Kubelet{
			Config: []byte(`{"evictionHard":{"memory.available":"<5%"}}`), Flags: []string{"--v=2"},
			FlagFields: map[string]string{"--v=2": "spec.node.kubelet.flags[0]"},
		},
		Files:     []pool.File{{Origin: origin("spec.node.files[0]"), Path: "/a", Mode: 0o600, Content: []byte("file")}},
		Units:     []pool.Unit{{Origin: origin("spec.node.units[0]"), Name: "a.service", Content: []byte("unit")}},
		Scripts:   []pool.Script{{Origin: origin("spec.node.scripts[0]"), Name: "a", Phase: api.PhasePostJoin, Content: []byte("script")}},
		UserData:  pool.UserData{Origin: origin("spec.userData"), Content: []byte("token"), Replace: true, Rotating: true},
		HasSecret: true, Storage: api.StorageS3,
	}
}

// releasedRecipe returns a recipe that the first release wrote, packed as in its Secret.
func releasedRecipe(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("testdata/recipe-" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if _, err := zip.Write(text); err != nil {
		t.Fatal(err)
	}
	if err := zip.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// If this fails, running pools' Secrets would be renamed or misread. Fix the code, not the files.
func TestRecipesArePinned(t *testing.T) {
	for name, boot := range map[string]pool.Boot{"full": fullBoot(), "empty": {}} {
		t.Run(name, func(t *testing.T) {
			released := releasedRecipe(t, name)
			if written, err := encodeRecipe(boot); err != nil || !bytes.Equal(released, written) {
				t.Errorf("the recipe's bytes have changed (error: %v): keep every JSON tag, and give a new field omitzero", err)
			}

			read, ok := decodeRecipe(base64.StdEncoding.EncodeToString(released), node.Checksum(released))
			boot.Release, boot.UserData.Content, boot.Kubelet.FlagFields = "", nil, nil // These are not stored.
			if diff := cmp.Diff(boot, read); !ok || diff != "" {
				t.Errorf("decoded: %t, -want +got:\n%s", ok, diff)
			}
		})
	}
}

func TestEveryFieldOfARecipeNamesItsKey(t *testing.T) {
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		if kind := of.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
			visit(of.Elem())
		} else if kind == reflect.Struct {
			for field := range of.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key == "" && !field.Anonymous {
					t.Errorf("%s.%s has no JSON key, so renaming it would lose what is stored", of, field.Name)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[pool.Boot]())
}
