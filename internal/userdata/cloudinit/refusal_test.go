package cloudinit

import (
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
)

func expectFault(t *testing.T, err error, field, says string) {
	t.Helper()
	faults := pool.FaultsOf(err)
	if says == "" && len(faults) == 0 {
		return
	}
	if says == "" || len(faults) != 1 || faults[0].Field != field || !strings.Contains(faults[0].Message, says) {
		t.Errorf("want %q of %s; got %v", says, field, err)
	}
}

func TestWhatAFamilyCannotDoIsRefusedByName(t *testing.T) {
	t.Parallel()
	const old, flags, path = "1.33.5-20250920", "spec.node.kubelet.flags", "spec.node.files[0].path"
	flag := func(flag string) func(*pool.Boot) { return func(b *pool.Boot) { b.Kubelet.Flags = []string{flag} } }
	config := func(text string) func(*pool.Boot) { return func(b *pool.Boot) { b.Kubelet.Config = []byte(text) } }
	file := func(path string) func(*pool.Boot) { return func(b *pool.Boot) { b.Files[0].Path = path } }
	script := func(text string) func(*pool.Boot) { return func(b *pool.Boot) { b.Scripts[0].Content = []byte(text) } }
	for name, c := range map[string]struct {
		mode        sample.Mode
		edit        func(*pool.Boot)
		field, says string
	}{
		"UbuntuFromEKS":       {sample.Ubuntu, func(b *pool.Boot) { b.SelfJoin = false }, "spec.image.family", "spec.image.name"},
		"UbuntuInstanceStore": {sample.Ubuntu, func(b *pool.Boot) { b.InstanceStore = api.InstanceStoreMount }, "spec.instanceStore", "local disks"},
		"ProxyOnOldRelease":   {sample.AL2023, func(b *pool.Boot) { b.Release = old }, "spec.node.proxy", "20251007"},
		"ProxyOnFirstRelease": {sample.AL2023, func(b *pool.Boot) { b.Release = "1.33.5-20251007" }, "", ""},
		"ProxyOnOldAL2":       {sample.AL2, func(b *pool.Boot) { b.Release = old }, "", ""},
		"QuoteInProxy":        {sample.Ubuntu, func(b *pool.Boot) { b.Proxy.HTTP = "http://a:b'c@proxy" }, "spec.node.proxy", "percent-encode"},
		"SpaceInFlag":         {sample.AL2023, flag("--v 3"), flags, "--name=value"},
		"QuoteInFlag":         {sample.AL2Self, flag("--root-dir='/a'"), flags, "quote"},
		"SpecifierInFlag":     {sample.AL2Self, flag("--root-dir=%h"), flags, "systemd"},
		"MaxPodsTwice":        {sample.AL2, flag("--max-pods=9"), flags, "spec.maxPods"},
		"TaintsTwice":         {sample.Ubuntu, flag("--register-with-taints=a:NoSchedule"), flags, "spec.taints"},
		"OverruledDNS":        {sample.Ubuntu, config(`{"clusterDNS":[]}`), "spec.node.kubelet.config.clusterDNS", "--cluster-dns"},
		"OverruledMaxPods":    {sample.AL2, config(`{"maxPods":9}`), "spec.node.kubelet.config.maxPods", "spec.maxPods"},
		"OurFile":             {sample.AL2023, file("/etc/nodepool/identity.env"), path, "NodePool's own"},
		"FileInTheWayOfOurs":  {sample.AL2023, file("/etc/nodepool"), path, "NodePool's own"},
		"FileBesideOurs":      {sample.AL2023, file("/etc/nodepool/team.env"), "", ""},
		"FileThatOpensGate":   {sample.AL2023, file("/var/lib/nodepool/ready"), path, "NodePool's own"},
		"FileOverGate":        {sample.AL2023, file(dropInPath("kubelet.service", "gate")), path, "NodePool's own"},
		"FileOverMirror":      {sample.AL2, file("/etc/containerd/certs.d/docker.io/hosts.toml"), path, "registryMirrors[0]"},
		"FileOverUnit":        {sample.AL2, file("/etc/systemd/system/agent.service"), path, "units[0]"},
		"FileOverProxy":       {sample.AL2, file("/etc/yum.conf"), path, "spec.node.proxy"},
		"NewlineInPath":       {sample.AL2, file("/etc/a\nb"), path, "control character"},
		"LongFileName":        {sample.AL2, file("/" + strings.Repeat("a", 256)), path, "255"},
		"SecretDropIn": {
			sample.AL2023, func(b *pool.Boot) { b.Files[0].Path, b.Files[0].Secret = "/etc/eks/nodeadm.d/a.yaml", true }, "spec.node.files[0]", "logs",
		},
		"DropInOnOldRelease": {
			sample.AL2023, func(b *pool.Boot) { b.Files[0].Path, b.Release = "/etc/eks/nodeadm.d/a.yaml", "1.33.5-20251016" }, "spec.node.files[0]", "20251023",
		},
		"KubeletUnit":       {sample.AL2, func(b *pool.Boot) { b.Units[0].Name = "kubelet.service" }, "spec.node.units[0].name", "drop-in"},
		"NotAUnit":          {sample.AL2, func(b *pool.Boot) { b.Units[0].Content = []byte("#!/bin/sh\n") }, "spec.node.units[0]", "systemd unit"},
		"ScriptJoins":       {sample.AL2, script("#!/bin/sh\n  sudo /etc/eks/bootstrap.sh prod\n"), "spec.node.scripts[0]", "remove the call"},
		"ScriptPatchesJoin": {sample.AL2, script("#!/bin/sh\nsed -i s/a/b/ /etc/eks/bootstrap.sh\n# nodeadm init\n"), "", ""},
	} {
		inBothPlaces(t, name, func(t *testing.T, offload bool) {
			t.Helper()
			b := c.mode.Full()
			c.edit(b)
			_, _, err := render(b, offload)
			expectFault(t, err, c.field, c.says)
		})
	}
}

func TestOwnUserDataIsRefusedBeforeAnyOfItIsLost(t *testing.T) {
	t.Parallel()
	const config, script = "text/cloud-config", "text/x-shellscript"
	for name, c := range map[string]struct {
		mode    sample.Mode
		content string
		// What a refusal says in each place. Empty is accepted, and "=" the same as inline.
		inline, s3 string
	}{
		"PlainText":         {sample.AL2023, "echo hello", "no type", "="},
		"UnknownType":       {sample.AL2023, sample.MIME("text/x-shelscript", "#!/bin/sh"), "part 1: is of no type", "="},
		"HandledType":       {sample.AL2023, sample.MIME("text/part-handler", "#", "text/mine", "x"), "", "text/part-handler"},
		"Include":           {sample.AL2023, "#include\nfile:///a\n", "", "text/x-include-url"},
		"Jinja":             {sample.AL2, "## template: jinja\n#!/bin/sh\n", "", "text/jinja2"},
		"PerBootOnAL2":      {sample.AL2, sample.MIME(parts.PerBoot, "#!/bin/sh"), "too old", "="},
		"UbuntuCloudConfig": {sample.Ubuntu, "#cloud-config\nruncmd: [ls]", "", "Ubuntu cannot apply"},
		"JoinsTwice":        {sample.AL2Self, "#!/bin/sh\n/etc/eks/bootstrap.sh prod", "mode: Replace", "="},
		"JoinsInRuncmd":     {sample.AL2023, "#cloud-config\nruncmd:\n  - [nodeadm, init]", "mode: Replace", "="},
		"BadYAML":           {sample.AL2, "#cloud-config\na: b\n c: d", "line 3", "="},
		"NotAMapping":       {sample.AL2, "#cloud-config\n- a", "one YAML document", "="},
		"TwoDocuments":      {sample.AL2, "#cloud-config\na: 1\n---\nb: 2", "one YAML document", "="},
		"NotUTF8":           {sample.AL2, "#cloud-config\na: \xff", "UTF-8", "="},
		"KeyTwice":          {sample.AL2, "#cloud-config\nruncmd: [a]\nruncmd: [b]", `repeats "runcmd"`, "="},
		"KeyInTwoParts":     {sample.AL2, sample.MIME(config, "runcmd: [a]", config, "runcmd: [b]"), "merge_how", "cannot be merged"},
		"KeyMerged":         {sample.AL2, sample.MIME(config, "runcmd: [a]", config, "runcmd: [b]\nmerge_how: list(append)"), "", "cannot be merged"},
		"OverwritesFile":    {sample.AL2, "#cloud-config\nwrite_files: [{path: /etc//app/app.conf}]", "spec.node.files[0]", "="},
		"OverwritesByAlias": {sample.AL2, "#cloud-config\nx: &f {path: /etc/app/app.conf}\nwrite_files: [*f]", "spec.node.files[0]", "="},
		"RemovesCAs":        {sample.AL2, "#cloud-config\nca_certs: {remove_defaults: true}", "trustedCAs[0]", "="},
		"OtherAptProxy":     {sample.AL2, "#cloud-config\napt: {proxy: http://other}", "spec.node.proxy", "="},
		"NodeConfigOnAL2":   {sample.AL2, sample.NodeConfig("{}"), "no nodeadm", "="},
		"NodeConfigTypo":    {sample.AL2023, sample.NodeConfig("{kubelet: {Flags: []}}"), "spec.kubelet.Flags", "="},
		"NodeConfigType":    {sample.AL2023, sample.NodeConfig("{kubelet: {flags: a}}"), "not a valid NodeConfig", "="},
		"NodeConfigKind":    {sample.AL2023, "apiVersion: node.eks.aws/v1alpha1\nkind: Other", "kind: NodeConfig", "="},
		"OtherCluster":      {sample.AL2023Self, sample.NodeConfig("{cluster: {name: other}}"), "spec.cluster.name", "="},
		"OtherProxy":        {sample.AL2023, sample.NodeConfig("{instance: {environment: {kubelet: {no_proxy: '*'}}}}"), "kubelet.no_proxy", "="},
		"OtherDisks":        {sample.AL2023, sample.NodeConfig("{instance: {localStorage: {strategy: Mount}}}"), "strategy", "="},
		"OtherMaxPods":      {sample.AL2023, sample.NodeConfig("{kubelet: {config: {maxPods: 9}}}"), "config.maxPods", "="},
		"OtherEviction":     {sample.AL2023, sample.NodeConfig("{kubelet: {config: {evictionHard: {memory.available: 1%}}}}"), "evictionHard", "="},
		"OtherFlag":         {sample.AL2023, sample.NodeConfig("{kubelet: {flags: [--v=9]}}"), "flags --v", "="},
		"FatalLabel":        {sample.AL2023, sample.NodeConfig("{kubelet: {flags: ['--node-labels=a=b,node-role.kubernetes.io/w=1']}}"), "--node-labels", "="},
		"MoreLabels":        {sample.AL2023Self, sample.NodeConfig("{kubelet: {flags: [--node-labels=a=b]}}"), "", ""},
	} {
		inBothPlaces(t, name, func(t *testing.T, offload bool) {
			t.Helper()
			b := c.mode.Full()
			b.UserData = sample.UserData(c.content)
			says := c.inline
			if offload && c.s3 != "=" {
				says = c.s3
			}
			_, _, err := render(b, offload)
			expectFault(t, err, "spec.userData", says)
		})
	}
}

func TestReplacementMustSuitItsReaderAsItIs(t *testing.T) {
	config := sample.NodeConfig("{cluster: {name: prod}}")
	for name, c := range map[string]struct {
		mode          sample.Mode
		content, says string
	}{
		"Script":           {sample.AL2Self, "#!/bin/sh\n/etc/eks/bootstrap.sh prod # ✓", ""},
		"NodeConfig":       {sample.AL2023Self, gzipped(config), ""},
		"MIMEForEKS":       {sample.AL2023, sample.MIME(parts.NodeConfig, config), ""},
		"ScriptForEKS":     {sample.AL2, "#!/bin/sh\n", "MIME multipart"},
		"GzipForEKS":       {sample.AL2, gzipped(sample.MIME(parts.Script, "#!/bin/sh")), "uncompressed"},
		"NoVersion":        {sample.AL2, strings.TrimPrefix(sample.MIME(parts.Script, "#!/bin/sh"), "MIME-Version: 1.0\n"), "MIME-Version"},
		"Raw8Bit":          {sample.AL2, sample.MIME(parts.Script, "#!/bin/sh\necho ✓"), "base64"},
		"HiddenNodeConfig": {sample.AL2023, sample.MIME("text/plain", config), "top-level part"},
		"TwoNodeConfigs":   {sample.AL2023Self, config + "---\n" + config, "only the first"},
	} {
		t.Run(name, func(t *testing.T) {
			b := c.mode.Bare()
			b.UserData = sample.UserData(c.content)
			b.UserData.Replace = true
			payload, _, err := render(b, false)
			expectFault(t, err, "spec.userData", c.says)
			if err == nil {
				expect(t, "the payload", c.content, string(payload))
			}
		})
	}
}

func TestOldReleaseTakesANodeConfigOnlyInline(t *testing.T) {
	b := sample.AL2023.Bare()
	b.Release, b.UserData = "1.33.5-20251016", sample.UserData(sample.NodeConfig("{kubelet: {flags: [--v=7]}}"))
	_, err := Inline(b)
	expectFault(t, err, "", "")
	_, _, err = Offload(b)
	expectFault(t, err, "spec.userData", "20251023")
}

func TestRefusalsQuoteNoSecret(t *testing.T) {
	const marker = "s3cr3t"
	for _, content := range []string{
		marker,
		"Content-Type: " + marker + "/;;\n\nx",
		"Content-Type: multipart/mixed; boundary=B\n\n--B\n" + marker + "\n\n--B--",
		sample.MIME("text/"+marker, marker),
		sample.MIME("text/plain\nContent-Transfer-Encoding: "+marker, "#!/bin/sh"),
		"#cloud-config\na: *" + marker,
		"#cloud-config\n" + marker + ": 1\n" + marker + ": 2",
		"#cloud-config\nwrite_files: [{path: /var/lib/nodepool/" + marker + "}]",
		"#cloud-config\nwrite_files: [{path: /etc/eks/nodeadm.d/" + marker + "}]",
		sample.NodeConfig("{" + marker + ": 1}"),
		sample.NodeConfig("{containerd: {config: " + marker + "}}"),
	} {
		for _, offload := range []bool{false, true} {
			b := sample.AL2023.Bare()
			b.UserData = sample.UserData(content)
			b.UserData.Secret = true
			if _, _, err := render(b, offload); err == nil || strings.Contains(err.Error(), marker) {
				t.Errorf("for %q, got %v", content, err)
			}
		}
	}
}

func TestProxyPasswordDrawsAWarningThatDoesNotQuoteIt(t *testing.T) {
	b := sample.AL2023.Full()
	if warnings, _ := Check(b); len(warnings) > 0 {
		t.Errorf("without a password: %q", warnings)
	}
	b.Proxy.HTTPS = "http://user:s3cr3t@proxy.example"
	warnings, _ := Check(b)
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "spec.node.proxy: ") || strings.Contains(warnings[0], "s3cr3t") {
		t.Errorf("with a password: %q", warnings)
	}
}

// FuzzOwnUserData checks that any document is refused by its field, or renders
// as ASCII, which cloud-init leaves intact.
func FuzzOwnUserData(f *testing.F) {
	f.Add([]byte("#cloud-config\na: &a [*a]\nwrite_files: [{path: /a}]\n"), true)
	f.Add([]byte("#cloud-config\na: "+strings.Repeat("[", 20000)), false)
	f.Add([]byte(sample.NodeConfig("{kubelet: {config: {a: &a [1, 1], b: [*a, *a]}}}")), true)
	f.Add([]byte(sample.MIME(parts.Script, "#!/bin/sh", parts.Boothook, "x", parts.PerBoot, "#!/bin/sh")), true)
	b := *sample.AL2023Self.Full()
	f.Fuzz(func(t *testing.T, content []byte, offload bool) {
		b.UserData = sample.UserData(string(content))
		_, template, err := render(&b, offload)
		for _, fault := range pool.FaultsOf(err) {
			expect(t, "the field of a fault", "spec.userData", fault.Field)
		}
		if err != nil || len(template) > 16384 {
			return
		}
		if !parts.IsPlain(template) {
			t.Errorf("the template is not ASCII: %q", template)
		}
	})
}
