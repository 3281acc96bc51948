package cloudinit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func expect(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// at returns a field of a JSON object, as JSON.
func at(object map[string]any, path string) string {
	var value any = object
	for key := range strings.SplitSeq(path, ".") {
		object, _ = value.(map[string]any)
		value = object[key]
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

func TestNodeadmReadsTheIntendedValues(t *testing.T) {
	t.Parallel()
	inBothPlaces(t, "IPv6", func(t *testing.T, offload bool) {
		t.Helper()
		b := sample.IPv6(sample.AL2023Self.Full())
		b.UserData = sample.UserData(sample.NodeConfig("{kubelet: {config: {evictionHard: {nodefs.available: 9%}}, flags: [--root-dir=/✓]}}") +
			"---\n" + sample.NodeConfig("{featureGates: {FastImagePull: true}, instance: {environment: {default: {TEAM: a}}}}"))
		m := newMachine(t)
		m.apply(b, offload)

		spec := m.nodeConfig()
		for path, want := range map[string]string{
			"cluster.name":                             `"prod"`,
			"cluster.apiServerEndpoint":                `"https://api.prod.example"`,
			"cluster.certificateAuthority":             `"` + b.Cluster.CertificateAuthority + `"`,
			"cluster.cidr":                             `"fd12:3:4::/108"`,
			"instance.localStorage.strategy":           `"RAID0"`,
			"instance.environment.default.HTTPS_PROXY": `"http://proxy.example:3128"`,
			"instance.environment.default.TEAM":        `"a"`,
			"featureGates":                             `{"FastImagePull":true}`,
			"kubelet.config": `{"clusterDNS":["fd12:3:4::a"],"evictionHard":{"memory.available":"5%","nodefs.available":"9%"},` +
				`"kubeReserved":{"memory":"893Mi"},"maxPods":58,"podPidsLimit":4096}`,
			"kubelet.flags": `["--node-labels=example.com/tier=,team=a","--register-with-taints=team=a:NoSchedule,new:NoExecute",` +
				`"--v=3","--eviction-soft=nodefs.available<15%","--root-dir=/✓"]`,
		} {
			expect(t, path, want, at(spec, path))
		}
	})
}

func TestProxyIsInEffectBeforeNodeadmsFirstCall(t *testing.T) {
	// Its first run reads the template alone.
	_, stub, err := Offload(sample.AL2023.Full())
	m := newMachine(t)
	m.must(err)
	m.Write("/tmp/user-data", stub)
	spec := m.nodeConfig()
	expect(t, "the proxy", `"http://proxy.example:3128"`, at(spec, "instance.environment.default.https_proxy"))
	expect(t, "the cluster, which is EKS's to give", "{}", at(spec, "cluster"))
}

func TestLargeKubeletSettingsLeaveTheStub(t *testing.T) {
	b := sample.AL2023Self.Bare()
	b.Kubelet.Config = fmt.Appendf(nil, `{"providerID":%q}`, sample.Noise(20000))
	m := newMachine(t)
	m.apply(b, true)
	expect(t, "providerID", fmt.Sprintf("%q", sample.Noise(20000)), at(m.nodeConfig(), "kubelet.config.providerID"))
	if size := len(m.Read("/tmp/user-data")); size > 8<<10 {
		t.Errorf("the stub has %d bytes", size)
	}
}

func TestNodeadmThatIgnoresDropInsStopsTheJoin(t *testing.T) {
	for _, replace := range []bool{false, true} {
		b := sample.AL2023Self.Bare()
		b.UserData = sample.UserData(sample.NodeConfig("{kubelet: {flags: [--v=7]}}"))
		b.UserData.Replace = replace
		payload, stub, err := Offload(b)
		m := newMachine(t)
		m.must(err)
		m.Write("/tmp/object", payload)
		m.Write("/usr/local/bin/nodeadm", []byte("# an old one\n"))
		if out, _ := m.start(stub); m.gateIsOpen() || !strings.Contains(out, "too old") {
			t.Errorf("with Replace %t, the gate is open or nothing says why not:\n%s", replace, out)
		}
	}
}

func TestBootstrapIsToldAllItWouldLookUp(t *testing.T) {
	t.Parallel()
	full := sample.IPv6(sample.AL2Self.Full())
	for name, c := range map[string]struct {
		boot *pool.Boot
		want string
	}{
		"Bare": {sample.Ubuntu.Bare(), "--dns-cluster-ip\n172.20.0.10\n"},
		"Full": {full, "--dns-cluster-ip\nfd12:3:4::a\n--ip-family\nipv6\n--service-ipv6-cidr\nfd12:3:4::/108\n--use-max-pods\nfalse\n" +
			"--local-disks\nraid0\n--kubelet-extra-args\n--node-labels=example.com/tier=,team=a " +
			"--register-with-taints=team=a:NoSchedule,new:NoExecute --max-pods=58 --v=3 --eviction-soft=nodefs.available<15%\n"},
	} {
		inBothPlaces(t, name, func(t *testing.T, offload bool) {
			t.Helper()
			m := newMachine(t)
			m.apply(c.boot, offload)
			want := "prod\n--apiserver-endpoint\nhttps://api.prod.example\n" + c.want + "--b64-cluster-ca\n" + full.Cluster.CertificateAuthority + "\n"
			expect(t, "the arguments", want, m.Read("/tmp/bootstrap"))
		})
	}
}

func TestProxyReachesThePackageManagerAndSSMAgent(t *testing.T) {
	const yum = "[main]\n\nproxy=http://proxy.example:3128\n"
	for mode, c := range map[sample.Mode]struct{ file, want, agent string }{
		sample.AL2023: {"/etc/dnf/dnf.conf", yum, "amazon-ssm-agent"},
		sample.AL2:    {"/etc/yum.conf", yum, "amazon-ssm-agent"},
		sample.Ubuntu: {
			aptProxyPath, "Acquire::http::Proxy \"http://proxy.example:3128\";\nAcquire::https::Proxy \"http://proxy.example:3128\";\n",
			"snap.amazon-ssm-agent.amazon-ssm-agent",
		},
	} {
		m := newMachine(t)
		m.apply(mode.Full(), true)
		expect(t, c.file, c.want, m.Read(c.file))
		expect(t, c.agent, "[Service]\nEnvironmentFile=/etc/nodepool/proxy.env\n", m.Read(dropInPath(c.agent+".service", "proxy")))
		if !strings.Contains(m.Read("/tmp/systemctl"), "try-restart --no-block "+c.agent) {
			t.Errorf("%s was not restarted", c.agent)
		}
	}
}

func TestMirrorGivesContainerdAValidHostsFile(t *testing.T) {
	m := newMachine(t)
	m.apply(sample.AL2023.Full(), false)
	var hosts map[string]any
	m.must(toml.Unmarshal([]byte(m.Read("/etc/containerd/certs.d/docker.io/hosts.toml")), &hosts))
	expect(t, "hosts.toml", `{"https://mirror.example":{"capabilities":["pull","resolve"]}}`, at(hosts, "host"))
}

func TestPoolThatAsksForNothingGetsItsIdentity(t *testing.T) {
	t.Parallel()
	for _, mode := range sample.CloudInit {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.apply(mode.Bare(), false)
			expect(t, "the identity", string(node.IdentityEnv(mode.Bare())), m.Read(node.IdentityPath))
		})
	}
}

func TestUnitsStartOnlyWhereTheyCan(t *testing.T) {
	b := sample.AL2023.Bare()
	for _, u := range [][2]string{
		{"a-needs-late.service", "[Unit]\nRequires=late.service"},
		{"backup.service", "[Service]\nType=oneshot"},
		{"backup.timer", "[Timer]\nOnCalendar=daily"},
		{"late.service", "[Unit]\nAfter=network.target kubelet.service"},
		{"worker@.service", "[Service]\nType=oneshot"},
	} {
		b.Units = append(b.Units, sample.Unit(u[0], u[1]))
	}
	m := newMachine(t)
	m.apply(b, false)
	_, before, _ := strings.Cut(m.Read("/tmp/systemctl"), "nodepool-postjoin.service\n")
	expect(t, "before the join", "enable backup.service\nenable backup.timer\nstart backup.timer\n", before)

	m.Write("/tmp/systemctl", nil)
	_, err := m.Run(stateDir+"/boot", "postjoin")
	m.must(err)
	expect(t, "after the join", "enable a-needs-late.service\nstart --no-block a-needs-late.service\n"+
		"enable late.service\nstart --no-block late.service\n", m.Read("/tmp/systemctl"))
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func TestNoPartOfANestedDocumentIsLost(t *testing.T) {
	t.Parallel()
	script := func(word string) string { return "#!/bin/sh\necho " + word + " >>/tmp/ran\n" }
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(gzipped(text))) }
	inner := sample.MIME("text/plain", strings.ReplaceAll(script("windows"), "\n", "\r\n"), "application/node.eks.aws", encoded(sample.NodeConfig("{kubelet: {flags: [--v=7]}}")))
	_, inner, _ = strings.Cut(inner, "\n\n")
	own := gzipped(sample.MIME(
		"text/x-shellscript\nContent-Disposition: attachment; filename=\"z.sh\"", script("last"),
		"application/x-gzip\nContent-Transfer-Encoding: base64", encoded(script("gzip")),
		"multipart/mixed; boundary=\"C\"", strings.ReplaceAll(inner, "--B", "--C"),
		"text/x-shellscript", "\n",
	))

	test := func(t *testing.T, offload, replace bool) {
		t.Helper()
		b := sample.AL2023Self.Bare()
		b.UserData = sample.UserData(own)
		b.UserData.Replace = replace
		m := newMachine(t)
		m.apply(b, offload)
		if replace {
			expect(t, "the payload", own, m.Read("/tmp/object"))
			_, err := m.Run("sh", "-ec", "for script in /var/lib/cloud/instance/scripts/*; do $script; done")
			m.must(err)
		}
		expect(t, "the scripts that ran", "gzip\nwindows\nlast\n", m.Read("/tmp/ran"))
		expect(t, "the flags", `["--v=7"]`, at(m.nodeConfig(), "kubelet.flags"))
	}
	inBothPlaces(t, "Merge", func(t *testing.T, offload bool) { t.Helper(); test(t, offload, false) })
	t.Run("Replace", func(t *testing.T) { t.Parallel(); test(t, true, true) })
}

func TestReplacementOfOnePartReachesItsReader(t *testing.T) {
	for content, file := range map[string]string{
		"#cloud-config\nruncmd: [ls]\n":                    "/etc/cloud/cloud.cfg.d/99-nodepool-001.cfg",
		sample.NodeConfig("{kubelet: {flags: [--v=7]}}"):   "/etc/eks/nodeadm.d/60-nodepool-001.yaml",
		"#!/bin/sh\ncat <<E\nContent-Type: text/html\nE\n": "/var/lib/cloud/instance/scripts/nodepool-part-001",
	} {
		b := sample.AL2023Self.Bare()
		b.UserData = sample.UserData(content)
		b.UserData.Replace = true
		m := newMachine(t)
		m.apply(b, true)
		expect(t, file, content, m.Read(file))
	}
}

func TestPartsThatOnlyCloudInitCanReadPassThrough(t *testing.T) {
	b := sample.Ubuntu.Bare()
	want := []parts.Part{
		{Type: parts.Jinja, Body: []byte("## template: jinja\n#cloud-config\nhostname: {{ v1.region }}\n")},
		{Type: parts.CloudConfig, Body: []byte("runcmd: [a]")},
		{Type: parts.CloudConfig, Body: []byte("runcmd: [✓]\n# --//\n"), MergeType: "list(append)+dict(recurse_array)"},
	}
	b.UserData = sample.UserData(string(parts.Write(want)))
	m := newMachine(t)
	m.apply(b, false)
	expect(t, "what cloud-init found", want, m.parts[1:])
}

func TestShellcheckPassesEveryScript(t *testing.T) {
	t.Parallel()
	boots := map[string]*pool.Boot{}
	for _, mode := range sample.CloudInit {
		boots[mode.String()] = sample.IPv6(mode.Full())
		replaced := mode.Bare()
		replaced.UserData = sample.UserData(sample.MIME("text/x-shellscript", "#!/bin/sh\ntrue\n"))
		replaced.UserData.Replace, replaced.UserData.Rotating = true, true
		boots[mode.String()+"Replaced"] = replaced
	}
	for name, b := range boots {
		inBothPlaces(t, name, func(t *testing.T, offload bool) {
			t.Helper()
			if b.UserData.Replace && !offload {
				return // Nothing of it is ours.
			}
			m := newMachine(t)
			m.apply(b, offload)
			files := append(m.glob(stateDir+"/*.d/*"), m.Path("/tmp/boothook"))
			files = append(append(files, m.glob(stateDir+"/kubelet")...), m.glob("/var/lib/cloud/instance/scripts/0*")...)
			if offload && !b.UserData.Replace {
				files = append(files, m.Path("/tmp/object"))
			}
			if out, err := exec.CommandContext(t.Context(), tool.Path(t, "shellcheck"), files...).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestSecretsAreReadableByRootAlone(t *testing.T) {
	b := sample.AL2023.Bare()
	b.Units = []pool.Unit{sample.Unit("agent.service", "[Service]\nEnvironment=TOKEN=x\n")}
	b.Scripts = []pool.Script{sample.Script("s", api.PhasePreJoin, "#!/bin/sh\n")}
	b.UserData = sample.UserData("#cloud-config\nruncmd: [ls]\n")
	b.Units[0].Secret, b.Scripts[0].Secret, b.UserData.Secret = true, true, true
	m := newMachine(t)
	m.apply(b, true)
	for _, name := range []string{stateDir, unitDir + "/agent.service", "/etc/cloud/cloud.cfg.d/99-nodepool-001.cfg"} {
		info, err := os.Stat(m.Path(name))
		m.must(err)
		expect(t, "others' access to "+name, os.FileMode(0), info.Mode()&0o077)
	}
	expect(t, "the payload left on the disk", "", m.Read(stateDir+"/payload"))
}
