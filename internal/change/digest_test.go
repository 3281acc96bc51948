package change_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

func read[T any](t *testing.T, file string) map[string]T {
	t.Helper()
	var entries map[string]T
	text, err := os.ReadFile(file)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &entries)
	}
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func resolve(t *testing.T, in pool.Inputs) *pool.Resolved {
	t.Helper()
	p, err := pool.Resolve(in)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func revision(p *pool.Resolved) string {
	digest, _ := change.Digest(p)
	return digest
}

// stored is what AWS knows a pool by.
type stored struct {
	Key         string `json:"key"`
	Group       string `json:"group"`
	Change      string `json:"change"`
	Description string `json:"description"`
}

func storedOf(p *pool.Resolved) stored {
	info := mr.RevisionInfo{Revision: p.Target.Revision, Fingerprint: p.Fingerprint}
	return stored{p.Boot.Key(), p.Identity.Group(p.Shape), p.Target.Gate.Change, naming.Description(info)}
}

// If this fails for a pool that was already pinned, an upgrade would roll such
// pools. Fix the code, not the file.
func TestDigestsArePinned(t *testing.T) {
	pinned := read[stored](t, "testdata/pinned.yaml")
	for name, spec := range read[string](t, "testdata/corpus.yaml") {
		if got := storedOf(resolve(t, pooltest.Inputs("", spec))); got != pinned[name] {
			entry, _ := yaml.Marshal(map[string]stored{name: got})
			t.Errorf("want %+v, got:\n%s", pinned[name], entry)
		}
	}
}

// If this fails, the next roll of such a pool would be blamed on its class.
func TestTheClassesShareIsPinned(t *testing.T) {
	for name, c := range read[struct{ Class, Pool, Fingerprint string }](t, "testdata/classes.yaml") {
		equal(t, name, c.Fingerprint, resolve(t, pooltest.Inputs(c.Class, c.Pool)).Fingerprint)
	}
}

func TestTheCorpusCoversEveryInput(t *testing.T) {
	covered := map[string]bool{}
	for _, spec := range read[string](t, "testdata/corpus.yaml") {
		p := resolve(t, pooltest.Inputs("", spec))
		blank := serving(p)
		blank.Revision, blank.Fingerprint = "", new("")
		for _, f := range change.Diff(blank, p).Fields {
			covered[f.Name] = true
		}
	}
	for _, name := range change.Inputs() {
		if !covered[name] {
			t.Errorf("no pool in testdata/corpus.yaml sets %s: add one, and pin it", name)
		}
	}
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

func TestOrderAndSpeltOutDefaultsChangeNothing(t *testing.T) {
	defaults := []string{
		"className: default", "capacityType: OnDemand", "zones: [eu-west-1a, eu-west-1b]", "labels: {}", "taints: []", "tags: {}", "securityGroups: []",
		"volumes: {root: {type: gp3}}", "volumes: {root: {iops: 3000}}", "volumes: {root: {throughput: 125}}", "volumes: {root: {encrypted: true}}",
		"metadataOptions: {hopLimit: 1}", "metadataOptions: {tokens: Required}", "detailedMonitoring: false", "capacityReservation: {preference: Open}",
		"userData: {mode: Merge}", "userData: {storage: Auto}", "userData: {onChange: Roll}", "node: {files: [], kubelet: {flags: []}}",
	}
	classDefaults := []string{
		"spec: {storage: {prefix: nodepool}}", `spec: {storage: {bucketOwner: "111122223333"}}`, "spec: {attachClusterSecurityGroup: true}",
	}
	corpus, random := read[string](t, "testdata/corpus.yaml"), rand.New(rand.NewPCG(1, 2))
	some := func(patches []string) []string {
		return slices.DeleteFunc(slices.Clone(patches), func(string) bool { return random.IntN(2) == 0 })
	}
	for _, name := range slices.Sorted(maps.Keys(corpus)) {
		want := resolve(t, pooltest.Inputs("", corpus[name]))
		for range 10 {
			class, p := pooltest.Class(some(classDefaults)...), pooltest.Pool(append(some(defaults), corpus[name])...)
			spec, node := &p.Spec, &p.Spec.Node
			if spec.Image.Name == "" && random.IntN(2) == 0 {
				spec.Image.Family, spec.Image.Variant = want.Boot.Family, want.Boot.Variant
			}
			if len(node.Scripts) > 0 && random.IntN(2) == 0 {
				node.Files[0].Mode, node.Files[2].Mode, node.Scripts[0].Phase = "644", "0600", "PreJoin"
				node.Scripts[1], node.Scripts[2] = node.Scripts[2], node.Scripts[1] // They are of two phases.
				shuffle(random, node.Proxy.NoProxy)
			}
			for _, list := range [][]string{spec.InstanceTypes, spec.Zones, spec.SecurityGroups, node.Kubelet.Flags, class.Spec.SubnetIDs} {
				shuffle(random, list)
			}
			shuffle(random, spec.Taints)
			shuffle(random, spec.Volumes.Additional)
			shuffle(random, node.TrustedCAs)
			shuffle(random, node.RegistryMirrors)
			shuffle(random, node.Files)
			shuffle(random, node.Units)
			shuffle(random, class.Spec.Images)
			shuffle(random, class.Status.Subnets)

			got := resolve(t, pool.Inputs{Class: class, Pool: p, Content: pooltest.Content()})
			got.Fingerprint = want.Fingerprint // It also notes how the class is written.
			equal(t, name, storedOf(want), storedOf(got))
		}
	}
}

// outsideTheDigest says why a field of Machine or Boot need not be an input.
var outsideTheDigest = map[string]string{
	"Machine.Disks.DeviceName":          "the root's follows from the image",
	"Machine.Metadata.IPv6":             "a cluster never changes its IP family",
	"Boot.Pool":                         "is Pool.Identity",
	"Boot.Revision":                     "is the digest",
	"Boot.Release":                      "EKS moves it without a new version",
	"Boot.KubernetesVersion":            "is for checks",
	"Boot.GroupSettings":                "only decides where the user data is stored",
	"Boot.Cluster.Endpoint":             "is in it as Pinned.Endpoint",
	"Boot.Cluster.CertificateAuthority": "is in it as Pinned.CA",
	"Boot.Cluster.DNS":                  "follows from the service range",
	"Boot.Cluster.IPv6":                 "follows from the service range",
	"Boot.Cluster.VPCCIDRs":             "only spares a detour through the proxy",
	"Boot.HasSecret":                    "matters through Storage",
	"Boot.Kubelet.FlagFields":           "is for messages",
	"Boot.Proxy.Origin":                 "is for messages",
	"Boot.TrustedCAs.Origin":            "is for messages",
	"Boot.RegistryMirrors.Origin":       "is for messages",
	"Boot.Files.Origin":                 "is for messages",
	"Boot.Units.Origin":                 "is for messages",
	"Boot.Scripts.Origin":               "is for messages",
	"Boot.UserData.Origin":              "is for messages",
}

func TestEveryFieldOfARevisionIsInItsDigest(t *testing.T) {
	p := resolve(t, pooltest.Inputs("", read[string](t, "testdata/corpus.yaml")["everything"]))
	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		if outsideTheDigest[path] != "" {
			return
		}
		var other any
		switch value := v.Interface().(type) {
		case map[string]string:
			other = map[string]string{"other": value["a"]}
		default:
			switch {
			case v.Kind() == reflect.Struct:
				for field, inner := range v.Fields() {
					visit(path+"."+field.Name, inner)
				}
				return
			case v.Kind() == reflect.Pointer && !v.IsNil():
				visit(path, v.Elem())
				return
			case v.Kind() == reflect.Slice && v.Len() > 0:
				visit(path, v.Index(0))
				return
			case v.Kind() == reflect.Pointer:
				other = reflect.New(v.Type().Elem()).Interface()
			case v.Kind() == reflect.Slice:
				other = reflect.MakeSlice(v.Type(), 1, 1).Interface()
			case v.Kind() == reflect.String:
				other = v.String() + "x"
				if strings.HasSuffix(path, ".Arch") {
					other = pool.ArchARM
				} else if strings.HasSuffix(path, ".Phase") {
					other = "PostJoin"
				}
			case v.Kind() == reflect.Bool:
				other = !v.Bool()
			case v.CanInt():
				other = v.Int() + 1
			case v.CanUint():
				other = v.Uint() + 1
			default:
				t.Fatalf("%s is of a type that this test cannot alter yet", path)
			}
		}
		was := reflect.ValueOf(v.Interface())
		v.Set(reflect.ValueOf(other).Convert(v.Type()))
		if revision(p) == p.Target.Revision {
			t.Errorf("%s does not change the digest: give its row a digest that writes nothing for its default, or say why not", path)
		}
		v.Set(was)
	}
	equal(t, "digest", p.Target.Revision, revision(p))
	visit("Machine", reflect.ValueOf(&p.Machine).Elem())
	visit("Pinned.Endpoint", reflect.ValueOf(&p.Pinned.Endpoint).Elem())
	visit("Pinned.CA", reflect.ValueOf(&p.Pinned.CA).Elem())
	visit("Boot", reflect.ValueOf(&p.Boot).Elem())
}
