package cloudinit

import (
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Places on a node.
const (
	stateDir     = "/var/lib/nodepool"
	proxyEnvPath = "/etc/nodepool/proxy.env"
	unitDir      = "/etc/systemd/system"
	aptProxyPath = "/etc/apt/apt.conf.d/90nodepool-proxy"
)

// The first releases of AL2023 whose nodeadm has a feature.
const (
	environmentRelease = "20251007"
	dropInRelease      = "20251023"
)

func distribution(b *pool.Boot) ami.Distribution { return b.Traits().Distribution }

func caPath(b *pool.Boot, ca pool.TrustedCA) string {
	return distribution(b).Anchors + "/nodepool-" + ca.Name + ".crt"
}

// dropInPath names every drop-in of ours, so that a user's file can be told apart.
func dropInPath(unit, purpose string) string {
	return unitDir + "/" + unit + ".d/nodepool-" + purpose + ".conf"
}

// joinsInCloudFinal reports whether EKS's own script joins the node from inside
// cloud-init's last stage, so that nothing before the join can wait for that stage.
func joinsInCloudFinal(b *pool.Boot) bool { return distribution(b).JoinsInCloudFinal && !b.SelfJoin }

// olderThan reports whether the release, such as 1.33.5-20261201, is known to
// have been built before a date.
func olderThan(b *pool.Boot, date string) bool {
	_, built, _ := strings.Cut(b.Release, "-")
	return len(built) == len(date) && built < date
}
