package ami

import (
	"regexp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// DefaultFamily is the family of a pool that names no image. Revisions leave it
// out, so another default would roll nodes.
const DefaultFamily = api.FamilyAL2023

// A Format is a kind of user data. Each has one renderer.
type Format string

// The formats.
const (
	FormatCloudInit    Format = "cloud-init"
	FormatBottlerocket Format = "Bottlerocket"
	FormatIgnition     Format = "Ignition"
	FormatPowerShell   Format = "PowerShell"
	// FormatOpaque is passed on unread, so the team's own user data joins the node.
	FormatOpaque Format = "opaque"
)

// Traits are all that sets one family of images apart.
type Traits struct {
	// Release is the form of a release of EKS's images.
	Release ReleaseForm
	// DiskGiB is the size of the volume that holds containers in EKS's images, and RootSnapshotGiB the least for the root.
	DiskGiB, RootSnapshotGiB int32

	Format Format
	// RootDevice is that of an AMI which has not been looked up.
	RootDevice string
	// DataDevice is the image's second volume, if it has one.
	DataDevice string
	// WindowsPaths start at a drive, and ignore case.
	WindowsPaths bool

	// DefaultVariant is Standard if empty.
	DefaultVariant api.Variant
	// LastVersion is the last Kubernetes version that EKS has the image for, if it has ended.
	LastVersion string
	// OwnReleaseNumbers do not start with the Kubernetes version.
	OwnReleaseNumbers bool

	// Nodeadm joins the node. Other cloud-init images have bootstrap.sh.
	Nodeadm bool
	// Distribution is set for FormatCloudInit.
	Distribution Distribution
}

// A Distribution is what user data must know of a Linux that boots with cloud-init.
type Distribution struct {
	// Kubelet is its unit.
	Kubelet string
	// Daemons may be running already, and read the proxy and the trust store
	// only when they start.
	Daemons []string
	// Proxied need the proxy too, and start later.
	Proxied []string
	// PackageConf takes the proxy of dnf or yum. Without one, there is apt.
	PackageConf string

	Anchors     string
	UpdateTrust string
	Bundle      string

	// Snaps is true if kubelet and the AWS CLI are snaps, which do not run yet
	// when boothooks do.
	Snaps bool
	// LocalDisks is true if the join can set up instance store.
	LocalDisks bool
	// OldCloudInit knows no per-boot, per-instance or per-once parts.
	OldCloudInit bool
	// JoinsInCloudFinal is true if EKS's own user data joins the node from
	// cloud-init's last stage.
	JoinsInCloudFinal bool
	// Overruled are the kubelet settings that bootstrap.sh always passes as flags.
	Overruled []Overruled
}

// An Overruled setting of kubelet loses to a flag.
type Overruled struct {
	Key string
	// Instead says what to set.
	Instead string
}

// A ReleaseForm is how a family's releases are written.
type ReleaseForm struct {
	Pattern *regexp.Regexp
	Example string
}

var amazonLinuxRelease = ReleaseForm{regexp.MustCompile(`^1\.\d+\.\d+-\d{8}$`), "1.33.5-20261201"}

var families = map[api.Family]Traits{
	api.FamilyAL2023: {
		Format: FormatCloudInit, RootDevice: "/dev/xvda", Nodeadm: true, DiskGiB: 20, RootSnapshotGiB: 20, Release: amazonLinuxRelease,
		Distribution: Distribution{
			Kubelet:     "kubelet.service",
			Daemons:     []string{"containerd.service", "amazon-ssm-agent.service"},
			PackageConf: "/etc/dnf/dnf.conf",
			Anchors:     "/etc/pki/ca-trust/source/anchors",
			UpdateTrust: "update-ca-trust",
			Bundle:      "/etc/pki/tls/certs/ca-bundle.crt",
			LocalDisks:  true,
		},
	},
	api.FamilyAL2: {
		Format: FormatCloudInit, RootDevice: "/dev/xvda", LastVersion: "1.32", DiskGiB: 20, RootSnapshotGiB: 20, Release: amazonLinuxRelease,
		Distribution: Distribution{
			Kubelet:     "kubelet.service",
			Daemons:     []string{"containerd.service", "amazon-ssm-agent.service"},
			Proxied:     []string{"sandbox-image.service"},
			PackageConf: "/etc/yum.conf",
			Anchors:     "/etc/pki/ca-trust/source/anchors",
			UpdateTrust: "update-ca-trust",
			Bundle:      "/etc/pki/tls/certs/ca-bundle.crt",
			LocalDisks:  true, OldCloudInit: true, JoinsInCloudFinal: true,
		},
	},
	api.FamilyUbuntu: {
		Format: FormatCloudInit, RootDevice: "/dev/sda1",
		Distribution: Distribution{
			Kubelet:     "snap.kubelet-eks.daemon.service",
			Daemons:     []string{"containerd.service", "snapd.service", "snap.amazon-ssm-agent.amazon-ssm-agent.service"},
			Anchors:     "/usr/local/share/ca-certificates",
			UpdateTrust: "update-ca-certificates",
			Bundle:      "/etc/ssl/certs/ca-certificates.crt",
			Snaps:       true,
			Overruled: []Overruled{
				{"clusterDNS", "the flag --cluster-dns"}, {"clusterDomain", "the flag --cluster-domain"}, {"resolvConf", "the flag --resolv-conf"},
			},
		},
	},
	api.FamilyBottlerocket: {
		Format: FormatBottlerocket, RootDevice: "/dev/xvda", DataDevice: "/dev/xvdb", OwnReleaseNumbers: true, DiskGiB: 20, RootSnapshotGiB: 2,
		Release: ReleaseForm{regexp.MustCompile(`^\d+\.\d+\.\d+-[0-9a-f]+$`), "1.51.0-47438798, with its build"},
	},
	api.FamilyWindows: {
		Format: FormatPowerShell, RootDevice: "/dev/sda1", WindowsPaths: true, DefaultVariant: api.VariantCore2022, DiskGiB: 50, RootSnapshotGiB: 50,
		Release: ReleaseForm{regexp.MustCompile(`^1\.\d+(\.\d+)?-[0-9.]+$`), "1.33-2026.12.01"},
	},
	api.FamilyIgnition: {Format: FormatIgnition, RootDevice: "/dev/xvda"},
	api.FamilyCustom:   {Format: FormatOpaque, RootDevice: "/dev/xvda"},
}

// TraitsOf returns a family's traits. An unknown family has none.
func TraitsOf(family api.Family) Traits { return families[family] }
