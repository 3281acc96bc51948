package ignition

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	systemd "github.com/coreos/go-systemd/v22/unit"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

// Users' units refer to these, so they last.
const (
	clusterCAPath = "/etc/nodepool/cluster-ca.crt"
	kubeletUnit   = "kubelet.service"
	preJoinUnit   = "nodepool-pre-join.service"
	postJoinUnit  = "nodepool-post-join.service"
)

const (
	unitDir = "/etc/systemd/system/"
	// itself owns what no field asks for.
	itself = "NodePool"
	// runPath holds runScript.
	runPath = "/etc/nodepool/scripts/run"
)

// runScript takes a script's name and its command. If that fails, it writes
// the line that package marker reads.
//
//go:embed run.sh
var runScript []byte

// A plan is our part of the configuration, and the field that each path is for.
type plan struct {
	config

	legacy bool
	// marked is true if scripts run through runScript.
	marked bool
	faults pool.Faults
	// files has each file's owner, and folders has a file under each folder.
	files      map[string]string
	folders    map[string]string
	proxyField string
}

func newPlan(b *pool.Boot, legacy, marked bool) *plan {
	p := &plan{legacy: legacy, marked: marked, files: map[string]string{}, folders: map[string]string{}}
	p.Ignition = newHeader(b, b.TrustedCAs, legacy)

	p.addFile(itself, node.IdentityPath, 0o644, node.IdentityEnv(b))
	clusterCA, err := base64.StdEncoding.DecodeString(b.Cluster.CertificateAuthority)
	if err != nil {
		p.faults.Add("class.status.cluster.certificateAuthority", "is not base64")
	}
	p.addFile(itself, clusterCAPath, 0o644, clusterCA)

	p.addProxy(b)
	for _, ca := range b.TrustedCAs {
		// Flatcar reads the first and Fedora CoreOS the second, at boot.
		for _, dir := range []string{"/etc/ssl/certs", "/etc/pki/ca-trust/source/anchors"} {
			p.addFile(ca.Field, dir+"/nodepool-"+ca.Name+".pem", 0o644, ca.PEM)
		}
	}
	if len(b.TrustedCAs) > 0 {
		// Flatcar rebuilds its bundle only if that is no longer the link that it ships, and then
		// with --skip-rehash, which leaves out a certificate that has no link by its hash yet.
		p.addFile(itself, unitDir+"update-ca-certificates.service.d/nodepool.conf", 0o644, serialize(
			option("Unit", "ConditionPathIsSymbolicLink", ""), option("Service", "ExecStart", ""), option("Service", "ExecStart", "/usr/sbin/update-ca-certificates")))
	}
	for _, m := range b.RegistryMirrors {
		p.addFile(m.Field, node.HostsPath(m), 0o644, node.HostsTOML(m))
	}
	p.addUnits(b)
	for _, f := range b.Files {
		p.addFile(f.Field, f.Path, f.Mode, f.Content)
	}
	return p
}

// Unit files have C's escapes, and specifiers that start with a percent sign.
var unitEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`)

func (p *plan) addProxy(b *pool.Boot) {
	if b.Proxy == nil {
		return
	}
	p.proxyField = b.Proxy.Field
	var options []*systemd.UnitOption
	for _, v := range node.ProxyEnv(b) {
		options = append(options, option("Manager", "DefaultEnvironment", `"`+v.Name+"="+unitEscaper.Replace(v.Value)+`"`))
	}
	p.addFile(b.Proxy.Field, "/etc/systemd/system.conf.d/nodepool-proxy.conf", 0o644, serialize(options...))
}

// addUnits adds the pool's units, and those that run its scripts.
func (p *plan) addUnits(b *pool.Boot) {
	if p.marked && len(b.Scripts) > 0 {
		p.addFile(itself, runPath, 0o700, runScript)
	}
	var wanted, aroundKubelet []*systemd.UnitOption
	if run := p.addScripts(b, api.PhasePreJoin); run != nil {
		p.addOneshot(preJoinUnit, run, option("Unit", "Wants", "network-online.target"), option("Unit", "After", "network-online.target"))
		wanted = append(wanted, option("Unit", "Wants", preJoinUnit))
		aroundKubelet = append(aroundKubelet, option("Unit", "Requires", preJoinUnit), option("Unit", "After", preJoinUnit))
	}
	if run := p.addScripts(b, api.PhasePostJoin); run != nil {
		running := option("Service", "ExecStartPre", `/usr/bin/env bash -c "until grep -q '`+node.Registered+`' <(journalctl -b -u `+kubeletUnit+`); do sleep 2; done"`)
		p.addOneshot(postJoinUnit, append(run, running), option("Unit", "After", kubeletUnit))
		aroundKubelet = append(aroundKubelet, option("Unit", "Wants", postJoinUnit))
	}

	for _, u := range b.Units {
		options, err := systemd.DeserializeOptions(bytes.NewReader(u.Content))
		if err != nil || len(options) == 0 || !utf8.Valid(u.Content) {
			p.faults.Add(u.Field, "Ignition cannot read this unit: it needs sections of KEY=VALUE lines, in UTF-8, each under 2,048 bytes")
			continue
		}
		// A template has nothing to start, and enabling needs an [Install] section.
		if !strings.Contains(u.Name, "@.") {
			wanted = append(wanted, option("Unit", "Wants", u.Name))
		}
		installs := slices.ContainsFunc(options, func(o *systemd.UnitOption) bool { return o.Section == "Install" })
		if u.Secret {
			// Ignition would write it for all to read.
			p.addFile(u.Field, unitDir+u.Name, 0o600, u.Content)
			p.Systemd.Units = append(p.Systemd.Units, unit{Name: u.Name, Enabled: installs})
		} else {
			p.addUnit(u.Field, unit{Name: u.Name, Enabled: installs, Contents: string(u.Content)})
		}
	}

	if wanted != nil {
		p.addFile(itself, unitDir+"multi-user.target.d/nodepool.conf", 0o644, serialize(wanted...))
	}
	if aroundKubelet != nil {
		p.addFile(itself, unitDir+kubeletUnit+".d/nodepool.conf", 0o644, serialize(aroundKubelet...))
	}
}

// addScripts writes a phase's scripts, and returns the lines that run them.
func (p *plan) addScripts(b *pool.Boot, phase api.ScriptPhase) []*systemd.UnitOption {
	var run []*systemd.UnitOption
	for i, s := range b.Scripts {
		if s.Phase != phase {
			continue
		}
		script := fmt.Sprintf("/etc/nodepool/scripts/%02d-%s", i, s.Name)
		p.addFile(s.Field, script, 0o700, s.Content)

		// SELinux lets systemd run nothing under /etc directly.
		runner := "/usr/bin/env "
		if p.marked {
			runner += "bash " + runPath + " " + s.Name + " "
		}
		if !bytes.HasPrefix(s.Content, []byte("#!")) {
			runner += "bash "
		}
		run = append(run, option("Service", "ExecStart", runner+script))
	}
	return run
}

// addOneshot adds a service that runs at each boot until it has succeeded once.
func (p *plan) addOneshot(name string, run []*systemd.UnitOption, order ...*systemd.UnitOption) {
	done := "/var/lib/nodepool/" + strings.TrimSuffix(name, ".service") + ".done"
	options := slices.Concat(order, []*systemd.UnitOption{
		option("Unit", "ConditionPathExists", "!"+done),
		option("Service", "Type", "oneshot"),
		option("Service", "RemainAfterExit", "yes"),
		option("Service", "StateDirectory", "nodepool"),
		option("Service", "EnvironmentFile", node.IdentityPath),
	}, run, []*systemd.UnitOption{option("Service", "ExecStart", "/usr/bin/touch "+done)})
	p.addUnit(itself, unit{Name: name, Contents: string(serialize(options...))})
}

func (p *plan) addUnit(owner string, u unit) {
	p.claim(owner, unitDir+u.Name)
	p.Systemd.Units = append(p.Systemd.Units, u)
}

func (p *plan) addFile(owner, name string, mode uint32, content []byte) {
	p.claim(owner, name)
	f := file{Path: name, Mode: mode, Overwrite: true}
	if p.legacy {
		f.Filesystem, f.Contents.Source = "root", dataURL(content)
	} else {
		f.Contents = embed(content)
	}
	p.Storage.Files = append(p.Storage.Files, f)
}

func (p *plan) claim(owner, name string) {
	if taken := p.displacedBy(name, false); taken != "" {
		p.faults.Add(owner, "%s is in the way of %s, which %s writes: choose another name", name, taken, p.files[taken])
		return
	}
	p.files[name] = owner
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		p.folders[dir] = name
	}
}

// displacedBy returns the file of ours that cannot exist beside another, or
// beside a folder, if there is one.
func (p *plan) displacedBy(name string, folder bool) string {
	if under, ok := p.folders[name]; ok && !folder {
		return under
	}
	for at := name; at != ""; at = at[:max(strings.LastIndexByte(at, '/'), 0)] {
		if _, ok := p.files[at]; ok {
			return at
		}
	}
	return ""
}

func option(section, name, value string) *systemd.UnitOption {
	return systemd.NewUnitOption(section, name, value)
}

func serialize(options ...*systemd.UnitOption) []byte {
	text, _ := io.ReadAll(systemd.Serialize(options)) // It reads from memory.
	return text
}
