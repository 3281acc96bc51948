package pool

import (
	"cmp"
	"encoding/json"
	"net/netip"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// MaxPayload is the most bytes that a payload, or all of its content, may have.
const MaxPayload = 512 << 10

// Architectures, as EC2 names them.
const (
	ArchX86 = ami.X86
	ArchARM = ami.ARM
)

// Boot is everything that user data is rendered from. The class's node block
// and the pool's are merged, references are resolved, and defaults are filled
// in. It is stored as JSON beside a rotating payload, so its field names last.
type Boot struct {
	Pool     naming.Identity
	Revision string

	Family  api.Family
	Variant api.Variant // empty for one of the class's images
	Arch    string
	// Release is the release of EKS's image that will boot, if that is known.
	Release string

	// SelfJoin is true if the template names the AMI, so that the user data must
	// join the cluster. Otherwise EKS merges its own bootstrap with ours.
	SelfJoin bool
	Cluster  Cluster
	// Labels and Taints are for kubelet to register with. They are empty unless
	// we render the join.
	Labels map[string]string
	Taints []api.Taint

	MaxPods       int32
	InstanceStore api.InstanceStore

	Proxy           *Proxy
	TrustedCAs      []TrustedCA
	RegistryMirrors []RegistryMirror
	Kubelet         Kubelet
	Files           []File
	Units           []Unit
	Scripts         []Script // the class's first
	UserData        UserData

	// HasSecret is true if any content comes from a Secret.
	HasSecret bool
	// Storage is S3 wherever a Secret or rotating content calls for it. With
	// Auto, only the payload's size is left to decide.
	Storage api.UserDataStorage
}

// Key returns the key that the payload has, if it goes to S3.
func (b *Boot) Key() string { return b.Pool.Key(b.Revision) }

// URL returns the same place as an s3:// URL.
func (b *Boot) URL() string { return "s3://" + b.Pool.Storage.Bucket + "/" + b.Key() }

// Cluster is what a node needs to join. In EKS's bootstrap mode it is not part
// of the revision, so only a proxy's bypass list and IPv6 may depend on it.
type Cluster struct {
	Endpoint string
	// CertificateAuthority is base64 of PEM.
	CertificateAuthority string
	ServiceCIDR          string
	DNS                  string
	IPv6                 bool
	VPCCIDRs             []string
	// PublicOnly is true if the API server is known to have no address in the VPC.
	PublicOnly bool
}

// Origin is where a piece of a Boot was written.
type Origin struct {
	// Field is its path for error messages, such as spec.node.files[2] or
	// class.node.units[0].
	Field string
	// Secret is true if its content comes from a Secret, and may not be quoted.
	Secret bool
}

// Proxy is an HTTP proxy, with URLs that are known to parse.
type Proxy struct {
	Origin

	HTTP    string
	HTTPS   string
	NoProxy []string // the user's own, sorted
}

// A TrustedCA is one or more certificates, known to be PEM.
type TrustedCA struct {
	Origin

	Name string
	PEM  []byte
}

// A RegistryMirror has endpoints that are known to be URLs.
type RegistryMirror struct {
	Origin

	Registry  string
	Endpoints []string
}

// Kubelet adds to kubelet's configuration.
type Kubelet struct {
	// Config is a JSON object with sorted keys, or empty.
	Config json.RawMessage `json:",omitempty"`
	// Flags each start with "--", and hold no control character.
	Flags []string
	// FlagFields has the field in which each flag was written.
	FlagFields map[string]string `json:"-"`
}

// FlagField returns the field to name in a fault of a flag.
func (k Kubelet) FlagField(flag string) string {
	return cmp.Or(k.FlagFields[flag], "spec.node.kubelet.flags")
}

// A File has a clean, absolute path: with slashes, or on Windows from a drive.
type File struct {
	Origin

	Path    string
	Mode    uint32
	Content []byte
}

// A Unit is a systemd unit file.
type Unit struct {
	Origin

	Name    string
	Content []byte
}

// A Script runs once.
type Script struct {
	Origin

	Name    string
	Phase   api.ScriptPhase
	Content []byte
}

// UserData is the team's own. Content is empty if there is none.
type UserData struct {
	Origin

	Content []byte
	// Replace makes Content the whole payload. Nothing else in the Boot then
	// asks for anything.
	Replace bool
	// Rotating content is overwritten in S3, so its stub has no checksum.
	Rotating bool
}

// dnsAddress returns where EKS puts the cluster's DNS service in its range.
func dnsAddress(services netip.Prefix) netip.Addr {
	address := services.Masked().Addr().AsSlice()
	address[len(address)-1] = 10
	dns, _ := netip.AddrFromSlice(address)
	return dns
}
