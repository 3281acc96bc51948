package cloudinit

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
)

func (p *plan) identity() { p.put(node.IdentityPath, 0o644, node.IdentityEnv(p.boot)) }

func (p *plan) proxy() {
	proxy := p.boot.Proxy
	if proxy == nil {
		return
	}
	env := node.ProxyEnv(p.boot)
	if len(p.boot.TrustedCAs) > 0 {
		// The AWS CLI has a trust store of its own.
		env = append(env, node.Var{Name: "AWS_CA_BUNDLE", Value: p.image.Bundle})
	}
	p.put(proxyEnvPath, 0o600, node.EnvFile(env))

	units := slices.Concat([]string{p.image.Kubelet, "cloud-config.service", "cloud-final.service"}, p.image.Daemons, p.image.Proxied)
	p.line("for service in " + command(units...) + "; do")
	p.line(`  put "` + dropInPath("$service", "proxy") + `" 0644 ` + quote("[Service]\nEnvironmentFile="+proxyEnvPath+"\n"))
	p.line("done")

	if conf := p.image.PackageConf; conf != "" {
		p.line("sed -i '/^proxy *=/d' " + conf)
		p.line(command("printf", `\nproxy=%s\n`, cmp.Or(proxy.HTTPS, proxy.HTTP)) + " >>" + conf)
	} else {
		p.put(aptProxyPath, 0o644, fmt.Appendf(nil, "Acquire::http::Proxy \"%s\";\nAcquire::https::Proxy \"%s\";\n",
			cmp.Or(proxy.HTTP, "DIRECT"), cmp.Or(proxy.HTTPS, "DIRECT")))
	}
	p.line("systemctl daemon-reload")
	p.restartDaemons()
}

func (p *plan) trust(cas []pool.TrustedCA) {
	if len(cas) == 0 {
		return
	}
	for _, ca := range cas {
		p.put(caPath(p.boot, ca), 0o644, ca.PEM)
	}
	p.line(p.image.UpdateTrust)
	p.restartDaemons()
}

// restartDaemons takes one unit at a time, as an image may lack any of them.
func (p *plan) restartDaemons() {
	p.line("for service in " + command(p.image.Daemons...) + `; do systemctl try-restart --no-block "$service" || true; done`)
}

// prepare adds all that a node needs apart from its way out to the network.
func (p *plan) prepare(own []parts.Part) {
	b := p.boot
	for _, m := range b.RegistryMirrors {
		p.put(node.HostsPath(m), 0o644, node.HostsTOML(m))
	}
	for _, f := range b.Files {
		p.put(f.Path, f.Mode, f.Content)
		if isDropIn(b, f.Path) {
			p.requireDropIns()
		}
	}
	if !b.Traits().Nodeadm {
		p.bootstrap()
	}
	for _, s := range b.Scripts {
		if s.Phase != api.PhasePostJoin {
			p.script(preJoin, s.Name, s.Content)
		}
	}
	for _, s := range own {
		p.script(preJoin, "user-data", node.Clean(s.Body))
	}
	// Units start after the scripts, which may install what they run.
	p.units()
	for _, s := range b.Scripts {
		if s.Phase == api.PhasePostJoin {
			p.script(postJoin, s.Name, s.Content)
		}
	}
}

// handOver writes the user's parts where cloud-init looks next, as
// they would not be found in a payload.
func (p *plan) handOver(own []parts.Part) {
	for i, part := range own {
		number := fmt.Sprintf("%03d", i+1)
		switch part.Type {
		case parts.NodeConfig:
		case parts.CloudConfig:
			p.put("/etc/cloud/cloud.cfg.d/99-nodepool-"+number+".cfg", 0o600, part.Body)
		case parts.Boothook:
			body := bytes.TrimPrefix(bytes.TrimLeft(node.Clean(part.Body), " \t\r\n"), []byte("#cloud-boothook"))
			p.put(stateDir+"/boothook.d/"+number, 0o700, bytes.TrimLeft(body, " \t\r\n"))
		default:
			frequency := strings.TrimPrefix(part.Type, parts.Script+"-")
			p.put("/var/lib/cloud/scripts/"+frequency+"/nodepool-"+number, 0o700, node.Clean(part.Body))
		}
	}
}

// configureNodeadm gives it the NodeConfigs that are not in the template. It applies them at
// once, or it would do so after the pool's files and scripts, and undo what those changed.
func (p *plan) configureNodeadm(ours []byte, own []parts.Part) {
	before := p.Len()
	if ours != nil {
		p.dropIn("kubelet", ours)
	}
	for i, part := range own {
		if part.Type == parts.NodeConfig {
			p.dropIn(fmt.Sprintf("user-data-%03d", i+1), part.Body)
		}
	}
	if p.Len() > before {
		const cache = "/run/eks/nodeadm/config.json"
		p.line("[[ ! -e " + cache + " ]] || nodeadm init --skip run -c imds://user-data -c file://" + nodeadm.DropInDir + "/ --config-cache " + cache + " || true")
	}
}

func (p *plan) dropIn(name string, config []byte) {
	p.requireDropIns()
	p.put(nodeadm.DropInDir+"/50-nodepool-"+name+".yaml", 0o600, config)
}

// requireDropIns stops a node whose nodeadm would ignore them. The release of
// one of the class's images is not known before it boots.
func (p *plan) requireDropIns() { p.line(string(execute("drop-ins.tmpl", nil))) }

func isDropIn(b *pool.Boot, path string) bool {
	return b.Traits().Nodeadm && strings.HasPrefix(path, nodeadm.DropInDir+"/")
}
