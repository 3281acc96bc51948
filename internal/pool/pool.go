// Package pool turns a class, a pool and the content that it refers to into one
// validated, normalised value, and gives that value its digest. It is pure.
package pool

import (
	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// Inputs are all that a pool's meaning depends on.
type Inputs struct {
	Pool *api.NodePool
	// Class is nil if it does not exist.
	Class   *api.NodePoolClass
	Content Content
	Running Running
	// IgnorePolicy asks what the pool would be if its class allowed everything.
	IgnorePolicy bool
}

// Running is what a pool runs now, for the fields whose absence means "keep
// it". It is empty for a new pool.
type Running struct {
	// Groups are its node groups in EKS, oldest first: two during a replacement.
	Groups []RunningGroup
	// Named are groups of which only name and shape are known: those that the template
	// reports, and then the one that was last asked for.
	Named []RunningGroup
	// Failed names the groups that EKS could not create.
	Failed []string
	// Images are the AMIs of its revisions, the one most worth keeping first.
	Images []RunningImage
	// Revisions are those that have a version of the template.
	Revisions []mr.Version
}

// A RunningImage is the AMI of a revision, and that revision's fingerprint.
type RunningImage struct {
	ID          string
	Fingerprint string
	// Asked is true if the revision has only been asked for.
	Asked bool
}

// A RunningGroup is a node group that exists.
type RunningGroup struct {
	Name string
	// Shape may be left out for a group that has the name of its shape.
	Shape   mr.GroupShape
	AMIType string

	// Revision is empty if it is not known. The group then counts as having any.
	Revision          string
	KubernetesVersion string
	Release           string
	// Change is one that has begun to roll its nodes, and has not succeeded.
	Change string
}

// The kinds that content comes from.
const (
	KindSecret    = "Secret"
	KindConfigMap = "ConfigMap"
)

// A Ref is a Secret or a ConfigMap in the pool's namespace.
type Ref struct {
	Kind string
	Name string
}

// Content holds the decoded data of the Secrets and ConfigMaps that exist.
type Content map[Ref]map[string][]byte

// MaxPayload is the most bytes that a payload, or all of its content, may have.
const MaxPayload = 512 << 10

// Architectures, as EC2 names them.
const (
	ArchX86 = ami.X86
	ArchARM = ami.ARM
)

// What Resolve returns is declared apart, so that the table of fields can read it.
type (
	// A Resolved pool is what should exist.
	Resolved = resolved.Pool
	// Boot is everything that user data is rendered from.
	Boot = resolved.Boot
	// Cluster is what a node needs to join.
	Cluster = resolved.Cluster
	// Origin is where a piece of a Boot was written.
	Origin = resolved.Origin
	// A Piece is some content of a Boot.
	Piece = resolved.Piece
	// Proxy is a Boot's HTTP proxy.
	Proxy = resolved.Proxy
	// A TrustedCA is one or more certificates.
	TrustedCA = resolved.TrustedCA
	// A RegistryMirror stands in for a registry.
	RegistryMirror = resolved.RegistryMirror
	// Kubelet adds to kubelet's configuration.
	Kubelet = resolved.Kubelet
	// A File is written to each node.
	File = resolved.File
	// A Unit is a systemd unit file.
	Unit = resolved.Unit
	// A Script runs once.
	Script = resolved.Script
	// UserData is the team's own.
	UserData = resolved.UserData
)
