package cloudinit

import (
	"strconv"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/userdata/kubelet"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

// bootstrap configures kubelet on the images that join with bootstrap.sh.
func (p *plan) bootstrap() {
	b := p.boot
	flags := node.RegistrationFlags(b)
	if b.MaxPods > 0 {
		flags = append(flags, "--max-pods="+strconv.Itoa(int(b.MaxPods)))
	}
	flags = append(flags, b.Kubelet.Flags...)
	disks := strings.ToLower(string(b.InstanceStore))

	if !b.SelfJoin {
		if disks != "" {
			p.commands(preJoin, "instance-store", command("setup-local-disks", disks))
		}
		p.amendKubelet(flags)
		return
	}

	p.amendKubelet(nil)
	words := []string{
		"/etc/eks/bootstrap.sh", b.Pool.Cluster,
		"--apiserver-endpoint", b.Cluster.Endpoint,
		"--dns-cluster-ip", b.Cluster.DNS,
	}
	if b.Cluster.IPv6 {
		words = append(words, "--ip-family", "ipv6", "--service-ipv6-cidr", b.Cluster.ServiceCIDR)
	}
	if b.MaxPods > 0 {
		words = append(words, "--use-max-pods", "false")
	}
	if disks != "" {
		words = append(words, "--local-disks", disks)
	}
	if len(flags) > 0 {
		words = append(words, "--kubelet-extra-args", strings.Join(flags, " "))
	}
	// The CA is in the identity file already, and a second copy would cost a
	// tenth of the template.
	p.commands(join, "bootstrap", command(words...)+` --b64-cluster-ca "$NODEPOOL_CA_BASE64"`)
}

// amendKubelet applies settings as kubelet starts. Any earlier, bootstrap.sh
// would overwrite them, and EKS gives no way to add to the flags that it passes.
func (p *plan) amendKubelet(flags []string) {
	config := kubelet.WithReservedMemory(p.boot)
	if len(config) == 0 && len(flags) == 0 {
		return
	}
	p.put(stateDir+"/kubelet", 0o700, execute("kubelet.tmpl", struct{ Config, Flags string }{string(config), strings.Join(flags, " ")}))
	p.put(dropInPath(p.image.Kubelet, "settings"), 0o644,
		[]byte("[Service]\nExecStartPre="+stateDir+"/kubelet\nEnvironmentFile=-/run/nodepool-kubelet.env\n"))
}
