package resolved

import (
	"cmp"
	"encoding/json"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Boot is everything that user data is rendered from. The class's node block
// and the pool's are merged, references are resolved, and defaults are filled
// in.
//
// Its JSON is a stored format: a rotating payload's Secret holds it, and is named
// by its hash. So no tag ever changes, and a new field's tag says omitzero.
type Boot struct {
	Pool     naming.Identity `json:"Pool"`
	Revision string          `json:"Revision"`

	Family  api.Family  `json:"Family"`
	Variant api.Variant `json:"Variant"` // empty for one of the class's images
	Arch    string      `json:"Arch"`
	// Release is the release of EKS's image that will boot, if that is known.
	Release string `json:"Release"`

	// KubernetesVersion is kubelet's, if that is known.
	KubernetesVersion string `json:"-"`

	// SelfJoin is true if the template names the AMI, so that the user data must
	// join the cluster. Otherwise EKS merges its own bootstrap with ours.
	SelfJoin bool    `json:"SelfJoin"`
	Cluster  Cluster `json:"Cluster"`
	// Labels and Taints are for kubelet to register with. They are empty unless
	// we render the join.
	Labels map[string]string `json:"Labels"`
	Taints []api.Taint       `json:"Taints"`

	// GroupSettings are the lengths of the group's labels and taints, which EKS adds to its own images' user data.
	GroupSettings []int `json:"-"`

	MaxPods       int32             `json:"MaxPods"`
	InstanceStore api.InstanceStore `json:"InstanceStore"`

	Proxy           *Proxy           `json:"Proxy"`
	TrustedCAs      []TrustedCA      `json:"TrustedCAs"`
	RegistryMirrors []RegistryMirror `json:"RegistryMirrors"`
	Kubelet         Kubelet          `json:"Kubelet"`
	Files           []File           `json:"Files"`
	Units           []Unit           `json:"Units"`
	Scripts         []Script         `json:"Scripts"` // the class's first
	UserData        UserData         `json:"UserData"`

	// HasSecret is true if any content comes from a Secret.
	HasSecret bool `json:"HasSecret"`
	// Storage is S3 wherever a Secret or rotating content calls for it. With
	// Auto, only the payload's size is left to decide.
	Storage api.UserDataStorage `json:"Storage"`
}

// Traits returns those of the image's family.
func (b *Boot) Traits() ami.Traits { return ami.TraitsOf(b.Family) }

// RendersJoin reports whether we, and neither EKS nor the team, write what joins the node.
func (b *Boot) RendersJoin() bool {
	return b.SelfJoin && b.Traits().Format != ami.FormatOpaque && !b.UserData.Replace
}

// NamesCluster reports whether the template holds the cluster's endpoint and CA. nodeadm reads
// them before anything is fetched, so even under Replace a stub has them.
func (b *Boot) NamesCluster() bool {
	return b.RendersJoin() || (b.SelfJoin && b.Traits().Nodeadm && b.Storage != api.StorageInline)
}

// Key returns the key that the payload has, if it goes to S3.
func (b *Boot) Key() string { return b.Pool.Key(b.Revision) }

// URL returns the same place as an s3:// URL.
func (b *Boot) URL() string { return "s3://" + b.Pool.Storage.Bucket + "/" + b.Key() }

// Cluster is what a node needs to join. In EKS's bootstrap mode it is not part
// of the revision, so only a proxy's bypass list and IPv6 may depend on it.
type Cluster struct {
	Endpoint string `json:"Endpoint"`
	// CertificateAuthority is base64 of PEM.
	CertificateAuthority string   `json:"CertificateAuthority"`
	ServiceCIDR          string   `json:"ServiceCIDR"`
	DNS                  string   `json:"DNS"`
	IPv6                 bool     `json:"IPv6"`
	VPCCIDRs             []string `json:"VPCCIDRs"`
	// PublicOnly is true if the API server is known to have no address in the VPC.
	PublicOnly bool `json:"PublicOnly"`
}

// AssumedEndpoint is that of a cluster whose facts a preview has made up.
const AssumedEndpoint = "https://cluster.invalid"

// Assumed reports whether the facts are made up.
func (c Cluster) Assumed() bool { return c.Endpoint == AssumedEndpoint }

// Origin is where a piece of a Boot was written.
type Origin struct {
	// Field is its path for error messages, such as spec.node.files[2] or
	// class.node.units[0].
	Field string `json:"Field"`
	// Secret is true if its content comes from a Secret, and may not be quoted.
	Secret bool `json:"Secret"`
}

// FromClass reports whether the class's node block is the origin.
func (o Origin) FromClass() bool { return strings.HasPrefix(o.Field, "class.") }

// Proxy is an HTTP proxy, with URLs that are known to parse.
type Proxy struct {
	Origin

	HTTP    string   `json:"HTTP"`
	HTTPS   string   `json:"HTTPS"`
	NoProxy []string `json:"NoProxy"` // the user's own, sorted
}

// A TrustedCA is one or more certificates, known to be PEM.
type TrustedCA struct {
	Origin

	Name string `json:"Name"`
	PEM  []byte `json:"PEM"`
}

// A RegistryMirror has endpoints that are known to be URLs.
type RegistryMirror struct {
	Origin

	Registry  string   `json:"Registry"`
	Endpoints []string `json:"Endpoints"`
}

// Kubelet adds to kubelet's configuration.
type Kubelet struct {
	// Config is a JSON object with sorted keys, or empty.
	Config json.RawMessage `json:"Config,omitempty"`
	// Flags each start with "--", and hold no control character.
	Flags []string `json:"Flags"`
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

	Path    string `json:"Path"`
	Mode    uint32 `json:"Mode"`
	Content []byte `json:"Content"`
}

// A Unit is a systemd unit file.
type Unit struct {
	Origin

	Name    string `json:"Name"`
	Content []byte `json:"Content"`
}

// A Script runs once.
type Script struct {
	Origin

	Name    string          `json:"Name"`
	Phase   api.ScriptPhase `json:"Phase"`
	Content []byte          `json:"Content"`
}

// UserData is the team's own. Content is empty if there is none.
type UserData struct {
	Origin

	Content []byte `json:"Content"`
	// Replace makes Content the whole payload. Nothing else in the Boot then
	// asks for anything.
	Replace bool `json:"Replace"`
	// Rotating content is overwritten in S3, so its stub has no checksum.
	Rotating bool `json:"Rotating"`
}

// A Piece is some content of a Boot.
type Piece struct {
	Origin

	Size int
}

// Documents lists what users wrote as whole documents, their own user data first.
func (b *Boot) Documents() []Piece {
	pieces := []Piece{{b.UserData.Origin, len(b.UserData.Content)}}
	for _, ca := range b.TrustedCAs {
		pieces = append(pieces, Piece{ca.Origin, len(ca.PEM)})
	}
	for _, file := range b.Files {
		pieces = append(pieces, Piece{file.Origin, len(file.Content)})
	}
	for _, unit := range b.Units {
		pieces = append(pieces, Piece{unit.Origin, len(unit.Content)})
	}
	for _, script := range b.Scripts {
		pieces = append(pieces, Piece{script.Origin, len(script.Content)})
	}
	return pieces
}
