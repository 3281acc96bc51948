// Package pool turns a class, a pool and the content that it refers to into one
// validated, normalised value, and gives that value its digest. It is pure.
package pool

import (
	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Inputs are all that a pool's meaning depends on.
type Inputs struct {
	Pool *api.NodePool
	// Class is nil if it does not exist.
	Class   *api.NodePoolClass
	Content Content
	Running Running
}

// Running is what a pool runs now, for the fields whose absence means "keep
// it". It is empty for a new pool.
type Running struct {
	// Groups are its node groups in EKS: two during a replacement.
	Groups []RunningGroup
	// Images are the AMIs of its revisions, the one most worth keeping first.
	Images []RunningImage
}

// A RunningImage is the AMI of a revision, and that revision's fingerprint.
type RunningImage struct {
	ID          string
	Fingerprint string
}

// A RunningGroup is a node group that exists.
type RunningGroup struct {
	Name              string
	AMIType           string
	KubernetesVersion string
	Release           string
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

// A Resolved pool is what should exist, with nothing left to look up or to default.
type Resolved struct {
	Identity       naming.Identity
	Class          string
	ProviderConfig string

	// Shape is what only a new node group can change.
	Shape   mr.GroupShape
	Scaling mr.Scaling
	// Target is what the group's nodes should be.
	Target mr.Target

	// Machine and Boot, with the target's tags, make up the revision.
	Machine mr.Machine
	Boot    Boot
	// Fingerprint notes the revision's inputs, for ChangedFields.
	Fingerprint string

	// KeepsImage is true if Machine.ImageID is whatever runs, once anything does.
	KeepsImage bool
	// FollowsVersion and FollowsRelease are true if that is the class's to move: it
	// tracks the class's status, or is one of its defaults.
	FollowsVersion, FollowsRelease bool
	// KubernetesVersion is the version that the nodes will have, if that is known.
	KubernetesVersion string
	// LatestRelease is the newest release or AMI for the nodes' version, if known.
	LatestRelease string

	HistoryLimit int32
	Orphan       bool

	restartedAt string
	// own is what the pool itself says, and subnets all that its class offers.
	own     api.Settings
	subnets []api.SubnetFacts
}
