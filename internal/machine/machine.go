// Package machine judges a pool by what EC2 says of its instance types, placement
// group, reservation and snapshots, and lays out its network interfaces. It is pure.
package machine

import (
	"fmt"
	"slices"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// A Fact is EC2's answer about one thing. The zero value says nothing, as when the read is denied.
type Fact[T any] struct {
	Value T
	// Found and Absent are both false if EC2 has not said.
	Found, Absent bool
}

// A Type is an instance type.
type Type struct {
	Architectures  []string
	Cores, Threads []int32
	// EFACards are the network cards that take an adapter.
	EFACards []int32
	// Placements are the strategies of placement groups that it can be in.
	Placements []string
}

// A Reservation is of one type in one zone.
type Reservation struct {
	Type, Zone string
	Dedicated  bool
	// Ended says how, if it has expired, failed or been cancelled.
	Ended string
}

// Facts are those about one pool.
type Facts struct {
	Types map[string]Fact[Type]
	// Zones has, for each type, those that offer it.
	Zones map[string]Fact[[]string]
	// Placement is the strategy of the placement group.
	Placement   Fact[string]
	Reservation Fact[Reservation]
	// Snapshots has sizes in GiB by ID, and ImageDisks those of an own AMI's by device.
	Snapshots  map[string]Fact[int32]
	ImageDisks map[string]int32
}

// A Request is what is about to be written.
type Request struct {
	Hardware mr.Hardware
	Machine  mr.Machine
	// NewGroup is false if a group of this shape exists. What only its creation could fail on is then let be.
	NewGroup bool
	// Cards are those with an adapter in the revision's version, if that exists.
	Cards []int32
}

// Types returns the instance types that would be launched.
func (r Request) Types() []string {
	if block := r.Machine.CapacityBlockType; block != "" {
		return []string{block}
	}
	return r.Hardware.InstanceTypes
}

type checker struct {
	Request
	Facts

	faults []mr.FieldFault
}

func (c *checker) refusef(field, format string, args ...any) {
	c.faults = append(c.faults, mr.FieldFault{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Check returns why AWS would refuse a request, or fail to launch it.
func Check(r Request, f Facts) []mr.FieldFault {
	c := &checker{Request: r, Facts: f}
	for _, name := range r.Types() {
		if t := f.Types[name]; t.Found {
			c.checkType(name, t.Value)
		} else if t.Absent && r.NewGroup {
			c.refusef("spec.instanceTypes", "EC2 has no type %s in this region%s: correct or remove it", name,
				prose.Suggest(name, slices.DeleteFunc(slices.Clone(ami.KnownTypes()), func(known string) bool { return known == name })))
		}
	}
	if r.NewGroup && len(c.faults) == 0 {
		c.checkZones()
	}
	if r.NewGroup && r.Hardware.OlderVersion != "" {
		c.refusef("spec.kubernetesVersion", "EKS creates a node group only at the control plane's version, which is past %s: remove this field and any pinned release, or move them on", r.Hardware.OlderVersion)
	}
	c.checkCards()
	if f.Placement.Absent {
		c.refusef("spec.placementGroup", "there is no placement group %q in this account and region: create it, or correct the name", r.Machine.PlacementGroup)
	}
	c.checkReservation()
	c.checkDisks()
	return c.faults
}

func (c *checker) checkType(name string, t Type) {
	m := c.Machine
	if arch := ami.Arch(name); len(t.Architectures) > 0 && !slices.Contains(t.Architectures, arch) {
		c.refusef("spec.instanceTypes", "%s is %s, and the image %s: use another type", name, strings.Join(t.Architectures, " or "), arch)
	}
	switch have := len(t.EFACards); {
	case have == 0 && m.EFAInterfaces > 0:
		c.refusef("spec.efa", "%s takes no Elastic Fabric Adapter: remove it, or use a type that does", name)
	case have < int(m.EFAInterfaces):
		c.refusef("spec.efa.interfaces", "%s takes at most %d: lower it", name, have)
	}
	if cpu := m.CPU; cpu.Cores != 0 && (!slices.Contains(t.Cores, cpu.Cores) || !slices.Contains(t.Threads, cpu.ThreadsPerCore)) {
		c.refusef("spec.cpu", "%s takes the cores %v, with %v threads each: choose from those, or remove it", name, t.Cores, t.Threads)
	}
	if strategy := c.Placement; strategy.Found && len(t.Placements) > 0 && !slices.Contains(t.Placements, strategy.Value) {
		c.refusef("spec.placementGroup", "%s cannot be in a %s placement group: use another type or group", name, strategy.Value)
	}
}

// checkZones lets a zone lack some types, since Auto Scaling then launches another.
func (c *checker) checkZones() {
	for _, zone := range c.Hardware.Zones {
		if !slices.ContainsFunc(c.Request.Types(), func(name string) bool {
			offered := c.Zones[name]
			return !offered.Absent && (!offered.Found || slices.Contains(offered.Value, zone))
		}) {
			c.refusef("spec.zones", "%s does not offer %s: leave that zone out, or add a type to spec.instanceTypes", zone, strings.Join(c.Request.Types(), " or "))
		}
	}
}

// checkCards refuses types that one version cannot serve together.
func (c *checker) checkCards() {
	if len(c.faults) > 0 || c.Machine.EFAInterfaces == 0 {
		return
	}
	cards := Cards(c.Request, c.Facts)
	for _, name := range c.Request.Types() {
		t := c.Facts.Types[name]
		lacks := func(card int32) bool { return t.Found && !slices.Contains(t.Value.EFACards, card) }
		if slices.ContainsFunc(cards, lacks) {
			c.refusef("spec.instanceTypes", "%s takes its adapters on other network cards than %s: use a pool for each", name, c.Request.Types()[0])
		} else if slices.ContainsFunc(c.Cards, lacks) {
			c.refusef("spec.instanceTypes", "%s takes its adapters on other network cards than the present revision has: also change rollout.restartedAt", name)
		}
	}
}

func (c *checker) checkReservation() {
	const field = "spec.capacityReservation.id"
	id := c.Machine.CapacityReservation.ID
	switch r := c.Reservation.Value; {
	case c.Reservation.Absent:
		c.refusef(field, "there is no reservation %s in this region that this account may use: correct it", id)
	case !c.Reservation.Found:
	case r.Ended != "":
		c.refusef(field, "reservation %s is %s: name another", id, r.Ended)
	case !slices.Contains(c.Request.Types(), r.Type):
		c.refusef("spec.instanceTypes", "reservation %s is for %s: use that type", id, r.Type)
	case !slices.Contains(c.Hardware.Zones, r.Zone):
		c.refusef("spec.zones", "reservation %s is in %s: use that zone", id, r.Zone)
	case !r.Dedicated && c.Machine.Dedicated:
		c.refusef("spec.tenancy", "reservation %s is not for dedicated instances: remove one of the two", id)
	}
}

func (c *checker) checkDisks() {
	for i, disk := range c.Machine.Disks[:min(len(c.Machine.Disks), len(c.Hardware.DiskFields))] {
		field, least := c.Hardware.DiskFields[i], c.ImageDisks[disk.DeviceName]
		if snapshot := c.Snapshots[disk.SnapshotID]; snapshot.Absent {
			c.refusef(field+".snapshotId", "there is no snapshot %s in this region that this account may use: correct it", disk.SnapshotID)
		} else if disk.SnapshotID != "" {
			least = snapshot.Value
		}
		if disk.SizeGiB != 0 && disk.SizeGiB < least {
			c.refusef(field+".size", "%dGi is smaller than its snapshot: use at least %dGi", disk.SizeGiB, least)
		}
	}
}
