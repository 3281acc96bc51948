// Package resolved declares a pool after validation and defaults. It is plain data:
// pool makes it, and change compares it.
package resolved

import (
	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Defaults that a revision's digest leaves out. Another value would roll nodes.
const (
	DefaultVolumeType = "gp3"
	DefaultFileMode   = 0o644
)

// TokensOptional is the value of metadataOptions.tokens that allows IMDSv1.
const TokensOptional = "Optional"

// A Pool is what should exist, with nothing left to look up or to default.
type Pool struct {
	Identity       naming.Identity
	Class          string
	ProviderConfig string

	// Group is the name of the node group that is wanted.
	Group string
	// Shape is what only a new node group can change.
	Shape   mr.GroupShape
	Scaling mr.Scaling
	Drain   mr.Drain
	// Target is what the group's nodes should be.
	Target mr.Target

	// Machine and Boot, with the target's tags, make up the revision.
	Machine mr.Machine
	Boot    Boot
	// Hardware is what EC2's facts are asked about.
	Hardware mr.Hardware
	// Pinned are the inputs of the revision that the spec alone does not decide.
	Pinned Pinned
	// Fingerprint notes the revision's inputs, for change.Diff.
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

	// BlockedRelease is the one that new nodes would get, if the class blocks it.
	BlockedRelease string
	// Moved is true while the class's releases move the pool, and Overdue if they do so past its own brakes.
	Moved, Overdue bool
	// Warnings name fields that do not do what they seem to.
	Warnings []string
	// Standing is the pool's within its class.
	Standing mr.Standing

	// BlueGreen is true if a new group stands in for every roll.
	BlueGreen bool

	HistoryLimit int32
	Orphan       bool

	RestartedAt string

	Sources Sources
}

// Sources are what a pool was resolved from. They tell a change that the class
// caused from the pool's own.
type Sources struct {
	// Own is what the pool itself says, and Merged that with the class's defaults.
	Own, Merged *api.Settings
	Class       *api.NodePoolClass
	Image       ImageSource
}

// An ImageSource is the class's image that an AMI came from. It is no part of the
// revision, so that renaming an image rolls nothing.
type ImageSource struct {
	Name string
	// Kind is its family and architecture. An AMI of another kind cannot be kept.
	Kind string
	// Version is the Kubernetes version that stood in the SSM parameter's name.
	Version string
}

// Pinned inputs let a pool keep a running revision that is as good as the one it would ask for.
type Pinned struct {
	// AutoscalerTags were part of a revision in the first release.
	AutoscalerTags map[string]string
	// CA is what the nodes must trust, and Endpoint where they reach it, if those are part of the revision.
	CA, Endpoint string
}
