package awssim

import (
	"slices"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// A Machine is an instance as a workload cluster needs to know it. It shares
// memory with the Sim, so it must only be read.
type Machine struct {
	ID, Zone, InstanceType string
	// ProviderID is aws:///ZONE/ID, as on the Node.
	ProviderID     string
	Cluster, Group string
	// Size is the group's, without a roll's surge. Busy says that the group is being created, updated or deleted.
	Size Size
	Busy bool

	// Booted says that the instance has left pending, which it does at BootsAt.
	Booted  bool
	BootsAt time.Time
	// Labels and Taints are the group's present ones: EKS keeps Nodes in step with them.
	Labels map[string]string
	Taints []ekstypes.Taint

	// KubernetesVersion, Release and AMI are what the instance was launched with.
	KubernetesVersion, Release, AMI string
	Tags                            map[string]string
	// UserData is what the instance got, out of its base64; Decode undoes the rest.
	UserData []byte

	// Cordoned says that EKS keeps new pods off the node. It is true whenever Draining is.
	Cordoned bool
	// Draining says that EKS evicts the node's pods, and waits for [Sim.Drained].
	Draining bool
}

// A Cause is what ended an instance.
type Cause string

// The causes.
const (
	// ByConfigUpdate is a call that lowered the maximum or desired size.
	ByConfigUpdate Cause = "UpdateNodegroupConfig"
	// ByTermination is a call that named the instance.
	ByTermination Cause = "TerminateInstanceInAutoScalingGroup"
	ByDeletion    Cause = "DeleteNodegroup"
	// ByRoll is a roll that had drained the node, and ByForcedRoll one that gave up waiting.
	ByRoll       Cause = "roll"
	ByForcedRoll Cause = "forced roll"
	// ByEKS is the end of a roll's surge, or of a capacity block.
	ByEKS Cause = "EKS"
	// ByHand is [Sim.Scale], or anything done through [Sim.Console].
	ByHand Cause = "hand"
	// ByChance is [Sim.Launch] or LaunchChance.
	ByChance Cause = "chance"
)

func (r *request) cause(ofCall Cause) Cause {
	if r.console {
		return ByHand
	}
	return ofCall
}

// Attach says that something makes Nodes of a cluster's [Sim.Machines], and
// drains those that are Draining. From then on a roll waits for [Sim.Drained].
// A deletion asks for every node at once, and waits only for Durations.Delete.
// Attach panics if there is no such cluster.
func (s *Sim) Attach(cluster string) {
	s.enter()
	defer s.leave()
	s.clusters[cluster].attached = true
}

// Machines returns the instances that are pending or running, oldest first in each group.
func (s *Sim) Machines() []Machine {
	s.enter()
	defer s.leave()
	var machines []Machine
	for _, a := range s.scalingGroups.allLive() {
		for _, i := range a.instances {
			machines = append(machines, s.machine(i))
		}
	}
	return machines
}

func (s *Sim) machine(i *instance) Machine {
	g := i.group
	m := Machine{
		ID: i.id, Zone: i.subnet.Zone, InstanceType: i.instanceType, ProviderID: "aws:///" + i.subnet.Zone + "/" + i.id,
		Cluster: g.cluster.Name, Group: g.name, Size: g.size, Busy: g.active != nil || !g.serving(),
		Booted: !s.now.Before(i.booted), BootsAt: i.booted, Labels: g.labels, Taints: g.taints,
		AMI: value(i.from.data.ImageId), Tags: i.tags, UserData: i.from.userData,
	}
	for t, copied := range g.copies {
		if copied == i.from {
			m.KubernetesVersion, m.Release = t.version, t.release
		}
	}
	if g.cluster.attached {
		m.Draining = i.drain != nil || g.status == ekstypes.NodegroupStatusDeleting
		m.Cordoned = m.Draining || value(g.active).cordons && i.from != g.asg.launches
	}
	return m
}

// Changes returns a count that moves whenever the Machines may have changed, other than by booting.
func (s *Sim) Changes() uint64 {
	s.enter()
	defer s.leave()
	return s.changes
}

// NextChange returns when AWS next does something by itself, or zero. A cluster
// on a virtual clock need not look at the Machines before then, unless a call is made.
func (s *Sim) NextChange() time.Time {
	s.enter()
	defer s.leave()
	if len(s.events) == 0 {
		return time.Time{}
	}
	return s.events[0].at
}

// Drained reports that a Draining node has no pod left to evict.
func (s *Sim) Drained(id string) {
	s.enter()
	defer s.leave()
	if i := s.instance(id); i != nil {
		s.endDrain(i, true)
	}
}

// NeverReady reports that an instance will not become a Ready Node. The creation
// or the roll that launched it then fails with NodeCreationFailure.
func (s *Sim) NeverReady(id string) {
	s.enter()
	defer s.leave()
	if i := s.instance(id); i != nil {
		i.neverReady = true
	}
}

// EndedBy returns what ended an instance, for as long as EC2 lists it. It is empty for a live one.
func (s *Sim) EndedBy(id string) Cause {
	s.enter()
	defer s.leave()
	return value(s.instance(id)).cause
}

func (s *Sim) instance(id string) *instance {
	if at := slices.IndexFunc(s.instances, func(i *instance) bool { return i.id == id }); at >= 0 {
		return s.instances[at]
	}
	return nil
}

type drain struct{ then func(drained bool) }

// startDrain calls then once the node is drained or gone, or EKS has waited long
// enough. With no cluster attached there are no pods, and that is at once.
func (s *Sim) startDrain(i *instance, then func(drained bool)) {
	if !i.group.cluster.attached || !i.stopping.IsZero() {
		then(true)
		return
	}
	d := &drain{then}
	i.drain = d
	s.after(s.opts.Durations.Drain, func() {
		if i.drain == d {
			s.endDrain(i, false)
		}
	})
}

func (s *Sim) endDrain(i *instance, drained bool) {
	if d := i.drain; d != nil {
		i.drain = nil
		s.after(0, func() { d.then(drained) })
	}
}
