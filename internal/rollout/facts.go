// Package rollout decides when a node group is created, rolled and deleted. It is
// pure: the provider gathers Facts, calls Decide, stores the State that it returns,
// and carries out its one Action. Conditions, events and metrics derive from that State.
package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// State is what is stored between two decisions, in the NodeGroup's status.
type State = mr.RolloutState

// Facts are all that a decision about one group rests on.
type Facts struct {
	// Name is the group's name in EKS.
	Name string
	Spec mr.NodeGroupParameters
	// Group is nil if EKS has none of that name.
	Group *Group
	// Others are the pool's other groups in EKS.
	Others []Peer
	// Successor is set for an outgoing group, once another says that it takes its place.
	Successor *Successor
	// PoolGate is, for an outgoing group, the gate of the group that is wanted, if there is one.
	PoolGate *mr.Gate
	// Siblings are the states of the pool's other NodeGroups.
	Siblings []State
	// Old is the group that the pool takes over from, if there is one. It is none of Others.
	Old *OldGroup

	Edits Edits
	Class Class
	// ClassPaused is the class's own brake, and AwaitedStage the stage that its changes have yet to pass.
	ClassPaused  bool
	AwaitedStage string
	// ClassMissing is true if the class that the pool was composed from has gone, and both with it.
	ClassMissing bool
	// Cluster is nil without cluster access.
	Cluster *Cluster
	// Settle is how long a finding has to hold before it is believed.
	Settle time.Duration

	// Managed is true if this control plane manages the pool.
	Managed bool
	// TemplateLost is true if the group was created from a template that has been deleted.
	TemplateLost bool
	// Missing names what a node of the target could not boot without, if anything.
	Missing string
	// Refusal is why AWS has just turned down the request that starts the target.
	Refusal *api.Failure
	// Forced is true if a person has asked for a deleted pool's nodes to go with their pods.
	Forced bool
	// DeleteSent is true if EKS was asked to delete the group too recently to ask again.
	DeleteSent bool

	// Consistent is true if the reads show all that was written for the pool.
	Consistent bool
	// Fresh is true if no fact comes from a cache. Only then does a change start.
	Fresh bool
}

// A Cluster is what the workload cluster shows of the pool.
type Cluster struct {
	drain.View

	// Pods is true if the Nodes have just been read, with their pods.
	Pods bool
	// Unreachable says why they cannot be, if they cannot.
	Unreachable string
}

// A Peer is as much of a group as its successor or predecessor has to know.
type Peer struct {
	Name string
	// State is EKS's, such as ACTIVE.
	State string
	// Size is the number of nodes that it aims for, and InService the number that it has.
	Size, InService int32
	// Max is the most that the autoscaler may make of that.
	Max     int32
	Created time.Time
	// Changed is true if an update may have begun or ended too recently for Size to show it.
	Changed bool
	// Attempt is its record of the override that was last used.
	Attempt string
	// Halted is its record of a change that has failed for good.
	Halted string
	// NewTerm is true if its tags lack this control plane's term, and may yet get it.
	NewTerm bool
}

// Serving reports whether the group has come up, and is not on its way out.
func (p Peer) Serving() bool {
	return p.State == mr.StateActive || p.State == mr.StateUpdating || p.State == mr.StateDegraded
}

func (p Peer) canGrow() bool { return p.Max > max(p.Size, 1) }

func (p Peer) leaving() bool {
	return p.State == mr.StateDeleting || p.State == mr.StateDeleteFailed
}

// A Successor is the group that takes an outgoing group's place.
type Successor struct {
	Peer

	// Limit is the most nodes that its spec allows.
	Limit int32
	// Forced is true if its override waives the drain.
	Forced bool
}

// A Group is the group that is decided about.
type Group struct {
	Peer

	// Reports is what EKS says that it runs, which may be a target that a roll has not reached.
	Reports mr.Reached
	// LastGood is its record of what it ran before a roll that has yet to prove good.
	LastGood string
	// Pace is how many nodes EKS takes down at once.
	Pace mr.Pace
	// Launches is the revision that its Auto Scaling group starts, if that can be told.
	Launches string
	// LaunchesForeign is true if that group has been pointed at someone else's template.
	LaunchesForeign bool
	Issues          []api.Failure
	// Edited is true if the spec has other labels or taints, or fewer nodes.
	Edited bool

	// Updating is true while an update of any kind runs, and Rolling is set if it is a roll.
	Updating bool
	Rolling  *Roll
	// LastRoll is the last roll that has ended, if any.
	LastRoll *Roll
	// Repeated is true if the last two rolls both succeeded, with one target.
	Repeated bool
}

// A Roll is an EKS update that replaces nodes.
type Roll struct {
	ID      string
	Started time.Time
	// Failure is set if it ended without success.
	Failure *api.Failure
	// To is its target. It is nil if EKS does not tell.
	To *mr.Reached
}

// An EditState is how far one kind of edit in place is.
type EditState int

// The states of an edit in place.
const (
	// EditDone needs no write.
	EditDone EditState = iota
	// EditDue can be written now.
	EditDue
	// EditPending has been written and does not show yet, or has to wait.
	EditPending
)

// Edits are the differences that EKS can remove without replacing a node.
type Edits struct {
	Tags, Config EditState
	// Evicting is the edit that would kill pods, and so is left out of Config: a max below the
	// live size, or new NoExecute Taints. Without cluster access there is none.
	Evicting EditState
	Taints   []corev1.Taint
	// Refused is true if AWS has just refused the edit of the configuration.
	Refused bool
	// Failure is set if EKS took that edit, and then failed it.
	Failure *api.Failure
}

// Class is what the other pools of the class are doing. Each is NAMESPACE/NAME.
type Class struct {
	// Changing hold a slot each.
	Changing []string
	// Failed are those on which a change from the class has failed.
	Failed []string
}

// Predecessor returns the other group that serves with the most nodes, or nil.
func (f *Facts) Predecessor() *Peer {
	var found *Peer
	for i, other := range f.Others {
		if other.Serving() && (found == nil || other.Size > found.Size) {
			found = &f.Others[i]
		}
	}
	return found
}

// Floor returns the size that the group needs to take the others' place. While one
// of them is being updated its size includes a surge, and there is no floor.
func (f *Facts) Floor() int32 {
	if predecessor := f.Predecessor(); predecessor != nil && !AnyUpdating(f.Others) {
		return Clamp(predecessor.Size, f.Spec.Scaling)
	}
	return 0
}

// Clamp returns the size within some bounds that is nearest to another.
func Clamp(size int32, bounds mr.Scaling) int32 {
	return min(max(size, bounds.Min), bounds.Max)
}

// AnyUpdating reports whether the size of one of some groups may include a roll's surge.
func AnyUpdating(groups []Peer) bool {
	return slices.ContainsFunc(groups, func(g Peer) bool { return g.State == mr.StateUpdating || (g.Changed && g.Serving()) })
}
