package bottlerocket

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pelletier/go-toml/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
)

var at = sampleboot.At("class.node.item")

func boot(selfJoin bool, userData string) *pool.Boot {
	b := sampleboot.New(api.FamilyBottlerocket, selfJoin)
	b.UserData.Content = []byte(userData)
	return b
}

func withNodeBlock(selfJoin bool, userData string) *pool.Boot {
	b := boot(selfJoin, userData)
	b.Proxy = sampleboot.Proxy("http://proxy.example:3128")
	b.TrustedCAs = []pool.TrustedCA{sampleboot.CA("corp")}
	b.RegistryMirrors = []pool.RegistryMirror{{Origin: at, Registry: "docker.io", Endpoints: []string{"https://mirror.example"}}}
	b.Kubelet.Config = []byte(`{"evictionHard":{"memory.available":"5%"},"podPidsLimit":1024}`)
	b.MaxPods, b.InstanceStore = 58, api.InstanceStoreRAID0
	return b
}

func parse(tb testing.TB, document []byte) table {
	tb.Helper()
	var t struct{ Settings table }
	if err := toml.Unmarshal(document, &t); err != nil {
		tb.Fatalf("%v:\n%s", err, document)
	}
	return t.Settings
}

func inline(tb testing.TB, b *pool.Boot) []byte {
	tb.Helper()
	document, err := Inline(b)
	if err != nil {
		tb.Fatal(err)
	}
	return document
}

func offload(tb testing.TB, b *pool.Boot) (payload, stub []byte) {
	tb.Helper()
	payload, stub, err := Offload(b)
	if err != nil {
		tb.Fatal(err)
	}
	return payload, stub
}

// plainLine is a bare header, or a key and a value with no escaped quote.
var plainLine = regexp.MustCompile(`^(\[\[?[\w.-]+]]?|([\w-]+|"([^"'\\]|\\[^"])*") = ([^"']|"([^"\\]|\\[^"])*")+|)$`)

func wantSubset(tb testing.TB, document []byte) {
	tb.Helper()
	for line := range strings.SplitSeq(string(document), "\n") {
		if !plainLine.MatchString(line) {
			tb.Errorf("EKS cannot read %q", line)
		}
	}
}

func TestEKSImageThatAsksForNothingHasNoUserData(t *testing.T) {
	if got := inline(t, boot(false, "")); got != nil {
		t.Errorf("got %s", got)
	}
}

func TestJoinNeedsNoLookUp(t *testing.T) {
	b := boot(true, "")
	b.Cluster.IPv6, b.Cluster.DNS = true, "fd12:3:4::a"
	b.Labels = map[string]string{"example.com/team": "a"}
	b.Taints = []api.Taint{{Key: "gpu", Value: "true", Effect: "NoSchedule"}, {Key: "gpu", Effect: "NoExecute"}}
	want := table{kubernetes: table{
		"cluster-name": "prod", "api-server": b.Cluster.Endpoint, "cluster-certificate": b.Cluster.CertificateAuthority, "cluster-dns-ip": "fd12:3:4::a",
		"node-labels": table{"example.com/team": "a"},
		"node-taints": table{"gpu": []any{"true:NoSchedule", ":NoExecute"}},
	}}
	if diff := cmp.Diff(want, parse(t, inline(t, b))); diff != "" {
		t.Error(diff)
	}

	b.Kubelet.Config = []byte(`{"clusterDNS":["169.254.20.10"]}`)
	got, _ := lookUp(parse(t, inline(t, b)), []string{kubernetes, "cluster-dns-ip"})
	if diff := cmp.Diff([]any{"169.254.20.10"}, got); diff != "" {
		t.Error(diff)
	}
}

const additions = `
settings.kubernetes.max-pods = 58
settings.kubernetes.eviction-hard.'nodefs.available' = '10%'
settings.network.no-proxy = ['localhost', '.lab']
settings.container-registry.mirrors.'quay.io' = ['https://quay.example']
`

func TestProxyMirrorAndTheRestBecomeSettingsBesideATeams(t *testing.T) {
	b := withNodeBlock(false, additions)
	noProxy, _ := json.Marshal(append(node.NoProxy(b), ".lab"))
	want := parse(t, fmt.Appendf(nil, `[settings]
kubernetes = {max-pods = 58, pod-pids-limit = 1024, eviction-hard = {"memory.available" = "5%%", "nodefs.available" = "10%%"}}
network = {https-proxy = "http://proxy.example:3128", no-proxy = %s}
pki.nodepool-corp = {data = %q, trusted = true}
container-registry.mirrors = [{registry = "docker.io", endpoint = ["https://mirror.example"]}, {registry = "quay.io", endpoint = ["https://quay.example"]}]
[settings.bootstrap-commands.000-nodepool-instance-store]
mode = "always"
essential = true
commands = [["apiclient", "ephemeral-storage", "init"],
  ["apiclient", "ephemeral-storage", "bind", "--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"]]
`, noProxy, base64.StdEncoding.EncodeToString(b.TrustedCAs[0].PEM)))

	document := inline(t, b)
	wantSubset(t, document)
	if diff := cmp.Diff(want, parse(t, document)); diff != "" {
		t.Error(diff)
	}
}

func TestStubAndPayloadAddUpToTheInlineSettings(t *testing.T) {
	for _, selfJoin := range []bool{false, true} {
		b := withNodeBlock(selfJoin, additions+"settings.bootstrap-containers.own.mode = 'once'")
		payload, stub := offload(t, b)
		wantSubset(t, stub)

		early := parse(t, stub)
		delete(early[bootstrapContainers].(table), fetchContainer)
		for _, path := range [][]string{{"network", "https-proxy"}, {"pki"}, {bootstrapCommands}, {bootstrapContainers, "own"}} {
			if _, found := lookUp(early, path); !found {
				t.Errorf("%s would arrive too late", name(path))
			}
		}
		both := tree(append(leaves(at, early), leaves(at, parse(t, payload))...))
		if diff := cmp.Diff(parse(t, inline(t, b)), both); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSecretStaysOutOfTheStub(t *testing.T) {
	b := withNodeBlock(true, "settings.motd = '"+sampleboot.Marker+"'")
	b.UserData.Secret, b.TrustedCAs[0].Secret = true, true
	payload, stub := offload(t, b)
	script := scriptOf(t, stub)
	if _, hasCA := parse(t, stub)["pki"]; hasCA || strings.Contains(string(stub)+script, sampleboot.Marker) || !bytes.Contains(payload, []byte(sampleboot.Marker)) {
		t.Errorf("stub:\n%s\npayload:\n%s", stub, payload)
	}
	if diff := cmp.Diff([]string{node.Checksum(payload)}, regexp.MustCompile(`[0-9a-f]{64,}`).FindAllString(script, -1)); diff != "" || !strings.Contains(script, b.URL()) {
		t.Errorf("the script must name the object and its checksum: %s", diff)
	}
}

func TestBootstrapContainerThatWouldNotRunIsRefused(t *testing.T) {
	for _, u := range []pool.UserData{{Origin: pool.Origin{Secret: true}}, {Rotating: true}, {Replace: true}} {
		b := boot(true, "")
		u.Content = []byte("settings.bootstrap-containers." + sampleboot.Marker + ".mode = 'once'")
		b.UserData = u
		if _, _, err := Offload(b); sampleboot.Refused(t, err) == nil {
			t.Errorf("%+v was accepted", u)
		}
	}
}

func TestReplaceIsTheTeamsBytes(t *testing.T) {
	const theirs = "# ours\r\n[settings]\r\nmotd = 'hello'"
	b := boot(true, theirs)
	b.UserData.Replace = true
	if payload, _ := offload(t, b); string(payload) != theirs || string(inline(t, b)) != theirs {
		t.Errorf("payload: %q", payload)
	}
	b.UserData.Content = []byte("#!/bin/sh\necho")
	if _, err := Inline(b); sampleboot.Refused(t, err) == nil {
		t.Error("a shell script was accepted")
	}
}

func TestCheck(t *testing.T) {
	cases := map[string]struct {
		edit     func(*pool.Boot)
		want     []string
		warnings int
	}{
		"Everything": {edit: func(b *pool.Boot) { b.Release, b.Storage = "1.35.0-1a2b3c4d", api.StorageS3 }, warnings: 1},
		"Password":   {edit: func(b *pool.Boot) { b.Proxy = sampleboot.Proxy("http://a:b@proxy.example") }, warnings: 1},
		"HostContent": {
			edit: func(b *pool.Boot) {
				b.Files, b.Units, b.Scripts = []pool.File{{Origin: at}}, []pool.Unit{{Origin: at}}, []pool.Script{{Origin: at}}
			},
			want: []string{at.Field, at.Field, at.Field},
		},
		"Kubelet": {
			edit: func(b *pool.Boot) {
				b.Kubelet = pool.Kubelet{Flags: []string{"--v=2"}, Config: []byte(`{"featureGates":{},"kubeReserved":{"cpu":1},"maxPods":1.5}`)}
			},
			want: []string{
				"spec.node.kubelet.flags", "spec.node.kubelet.config.featureGates", "spec.node.kubelet.config.kubeReserved", "spec.node.kubelet.config.maxPods",
			},
		},
		"Mount":      {edit: func(b *pool.Boot) { b.InstanceStore = api.InstanceStoreMount }, want: []string{"spec.instanceStore"}},
		"TwoProxies": {edit: func(b *pool.Boot) { b.Proxy.HTTP = "http://other.example" }, want: []string{"spec.node.proxy"}},
		"TooOld":     {edit: func(b *pool.Boot) { b.Release = "1.9.2-1a2b3c4d" }, want: []string{"spec.image.release", "spec.image.release"}},
		"TooOldForS3": {
			edit: func(b *pool.Boot) { b.Release, b.Storage, b.Proxy = "1.34.0-1a2b3c4d", api.StorageS3, nil },
			want: []string{"spec.image.release"},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			b := withNodeBlock(false, "")
			c.edit(b)
			warnings, err := Check(b)
			if diff := cmp.Diff(c.want, sampleboot.Refused(t, err)); diff != "" || len(warnings) != c.warnings {
				t.Errorf("%s warnings: %q", diff, warnings)
			}
		})
	}
}

var refusedSettings = map[string]struct{ content, want string }{
	"Syntax":        {"\n" + sampleboot.Marker, "line 2"},
	"RepeatedKey":   {strings.Repeat("settings."+sampleboot.Marker+" = 1\n", 2), "given twice"},
	"ByteOrderMark": {"\ufeff[settings]", "line 1"},
	"OutsideOfIt":   {sampleboot.Marker + " = 1", "under [settings]"},
	"Date":          {"settings.motd = 2026-01-01", "in quotes"},
	"TooDeep":       {"settings.a = " + strings.Repeat("[", 50) + strings.Repeat("]", 50), "nested 16 deep"},
	"TooManyDots":   {"settings" + strings.Repeat(".a", 100) + " = 1", "nested 16 deep"},
	"TooMany":       {"settings.a = [" + strings.Repeat("1,", maxNodes) + "]", "at most 8192"},
	"Join":          {"settings.kubernetes.api-server = '" + sampleboot.Marker + "'", "settings.kubernetes.api-server would override"},
	"FatalLabel":    {"[settings.kubernetes.node-labels]\n'node-role.kubernetes.io/w' = '1'", "on which kubelet exits"},
	"Standalone":    {"settings.kubernetes.standalone-mode = true", "keeps the node from joining"},
	"Fetch":         {"settings.bootstrap-containers.nodepool.essential = false", "choose another name"},
	"Proxy":         {"settings.network.https-proxy = '" + sampleboot.Marker + "'", "https-proxy is set otherwise by spec.node.proxy"},
	"CA":            {"settings.pki.nodepool-corp.trusted = false", "by spec.node.trustedCAs[0]"},
	"Kubelet":       {"settings.kubernetes.eviction-hard.'memory.available' = '0%'", `eviction-hard."memory.available" is set otherwise`},
	"Mirror":        {"settings.container-registry.mirrors.'docker.io' = []", "by node.registryMirrors"},
	"ValueForTable": {"settings.network = 1", "settings.network.https-proxy is set otherwise"},
	"QuoteInValue":  {"settings." + sampleboot.Marker + ` = 'a "b"'`, "a double quote in its value, which EKS cannot read"},
	"QuoteInKey":    {`settings.'"' = 1`, "a quote in its key"},
	"MixedList":     {"settings.a = [1, 0.5]", "mixed types"},
	"QuotedHeader":  {"[settings.'a.b']\nc = 1", "a table under a quoted key"},
}

func TestInvalidOrConflictingSettingsAreRefusedWithoutQuotingThem(t *testing.T) {
	for name, c := range refusedSettings {
		t.Run(name, func(t *testing.T) {
			b := withNodeBlock(false, c.content)
			b.UserData.Secret = true
			_, err := Inline(b)
			if fields := sampleboot.Refused(t, err); len(fields) == 0 || fields[0] != "spec.userData" || !strings.Contains(err.Error(), c.want) {
				t.Errorf("want %q in spec.userData, got %v", c.want, err)
			}
		})
	}
}

func TestAwkwardTextArrivesByteForByteOrIsRefused(t *testing.T) {
	for _, text := range sampleboot.Awkward(200) {
		theirs, _ := toml.Marshal(table{"settings": table{"motd": text, "kernel": table{"sysctl": table{text: "1"}}}})
		for _, selfJoin := range []bool{false, true} {
			b := boot(selfJoin, string(theirs))
			b.Kubelet.Config, _ = json.Marshal(table{"clusterDomain": text})
			b.RegistryMirrors = []pool.RegistryMirror{{Registry: "docker.io", Endpoints: []string{text}}}

			payload, _ := offload(t, b)
			document, err := Inline(b)
			switch refused := sampleboot.Refused(t, err) != nil; {
			case refused != (!selfJoin && strings.ContainsAny(text, `"'`)):
				t.Fatalf("%q: %v", text, err)
			case refused:
				document = payload
			case !selfJoin:
				wantSubset(t, document)
			}

			for _, settings := range []table{parse(t, payload), parse(t, document)} {
				got := []any{settings["motd"], settings["kernel"], settings[kubernetes].(table)["cluster-domain"], settings["container-registry"]}
				want := []any{text, table{"sysctl": table{text: "1"}}, text, table{"mirrors": []any{table{"registry": "docker.io", "endpoint": []any{text}}}}}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatal(diff)
				}
			}
		}
	}
}

// FuzzRead wants any input refused, or written again with the same meaning.
func FuzzRead(f *testing.F) {
	f.Add([]byte(additions))
	f.Add([]byte("[[settings.a]]\nb.c = 1e3\n[[settings.a]]\n[[settings.a.d]]\n'e.f' = {g = [{}, 1, []]}"))
	for _, c := range refusedSettings {
		f.Add([]byte(c.content))
	}
	base := withNodeBlock(false, "")
	f.Fuzz(func(t *testing.T, content []byte) {
		b := *base
		b.UserData.Content = content
		settings, err := read(b.UserData)
		if err != nil {
			return
		}
		if diff := cmp.Diff(settings, parse(t, encode(settings)), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if document, err := Inline(&b); err == nil {
			wantSubset(t, document)
			if got, _ := lookUp(parse(t, document), []string{"network", "https-proxy"}); got != b.Proxy.HTTPS {
				t.Errorf("the proxy became %v", got)
			}
		}
	})
}

func BenchmarkOffload(b *testing.B) {
	in := withNodeBlock(true, "settings.motd = '"+strings.Repeat("x", 200<<10)+"'")
	for b.Loop() {
		offload(b, in)
	}
}
