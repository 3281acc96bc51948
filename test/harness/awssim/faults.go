package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// Work is something that EKS does in the background.
type Work string

// The kinds of work.
const (
	Creation      Work = "Creation"
	VersionUpdate Work = "VersionUpdate"
	ConfigUpdate  Work = "ConfigUpdate"
	Deletion      Work = "Deletion"
)

// A Match selects work. Fields other than Work match everything when empty.
type Match struct {
	Work Work
	// Cluster and Group are names, in which * and ? are wildcards.
	Cluster, Group string
	// When sees the template version that the work leads to. It must not call the Sim.
	When func(Version) bool
}

func (m Match) matches(work Work, g *group, to target) bool {
	return m.Work == work && wildcard(cmp.Or(m.Cluster, "*"), g.cluster.Name) && wildcard(cmp.Or(m.Group, "*"), g.name) &&
		(m.When == nil || m.When(to.source.snapshot()))
}

// A Fault fails work that EKS has accepted, also work that is under way.
type Fault struct {
	Match

	// Code is the issue or error code; the default suits the work. A
	// PodEvictionFailure does not stop a forced update.
	Code    string
	Message string
	// AfterNodes lets a version update replace so many nodes first, but never the last.
	AfterNodes int
	// Always fails all matching work, and not only the next.
	Always bool
}

func (f *Fault) codeOr(fallback string) string { return cmp.Or(f.Code, fallback) }
func (f *Fault) message() string               { return cmp.Or(f.Message, "A simulated failure occurred.") }

// Fail installs a fault until it strikes or cancel is called.
func (s *Sim) Fail(f Fault) (cancel func()) {
	s.enter()
	defer s.leave()
	s.faults = append(s.faults, &f)
	return func() {
		s.enter()
		defer s.leave()
		s.faults = dropped(s.faults, func(other *Fault) bool { return other == &f })
	}
}

func anyFault(*Fault) bool { return true }

func (s *Sim) takeFault(work Work, g *group, to target, due func(*Fault) bool) *Fault {
	for i, f := range s.faults {
		if f.matches(work, g, to) && due(f) {
			if !f.Always {
				s.faults = slices.Delete(s.faults, i, i+1)
			}
			return f
		}
	}
	return nil
}

type hold struct {
	Match

	parked []func()
}

// Hold keeps matching work in progress until release is called. A held version
// update has repointed its Auto Scaling group and launched one new node.
func (s *Sim) Hold(m Match) (release func()) {
	s.enter()
	defer s.leave()
	h := &hold{Match: m}
	s.holds = append(s.holds, h)
	return func() {
		s.enter()
		defer s.leave()
		s.holds = dropped(s.holds, func(other *hold) bool { return other == h })
		for _, resume := range h.parked {
			s.after(0, resume)
		}
		h.parked = nil
	}
}

// step schedules a piece of work that a hold can delay.
func (s *Sim) step(d time.Duration, work Work, g *group, to target, run func()) {
	var try func()
	try = func() {
		for _, h := range s.holds {
			if h.matches(work, g, to) {
				h.parked = append(h.parked, try)
				return
			}
		}
		run()
	}
	s.after(d, try)
}

// onGroup runs a control on a group that has its Auto Scaling group.
func (s *Sim) onGroup(cluster, name string, do func(*group) error) error {
	s.enter()
	defer s.leave()
	g := s.groups.live(groupKey(cluster, name))
	if g == nil || g.asg == nil || g.asg.closed {
		return fmt.Errorf("cluster %s has no node group %s with an Auto Scaling group", cluster, name)
	}
	return do(g)
}

// Scale sets a group's desired size as an autoscaler does: on the Auto Scaling
// group, with no update, and kept within the bounds.
func (s *Sim) Scale(cluster, name string, desired int32) error {
	return s.onGroup(cluster, name, func(g *group) error {
		s.resize(g, Size{Min: g.size.Min, Max: g.size.Max, Desired: min(max(desired, g.size.Min), g.size.Max)}, ByHand)
		return nil
	})
}

// EndCapacityBlock scales a capacity block's group to zero, as EKS does 40 minutes before the block ends.
func (s *Sim) EndCapacityBlock(cluster, name string) error {
	return s.onGroup(cluster, name, func(g *group) error {
		if g.spec.CapacityType != ekstypes.CapacityTypesCapacityBlock {
			return fmt.Errorf("node group %s has no capacity block", name)
		}
		shown := g.size
		if s.resize(g, Size{Max: g.size.Max}, ByEKS); s.opts.Behavior.HidesBlockScaleDown {
			g.size = shown
			s.saveGroup(g)
		}
		return nil
	})
}

// Degrade gives a group a health issue.
func (s *Sim) Degrade(cluster, name, code, message string) error {
	return s.onGroup(cluster, name, func(g *group) error {
		s.degrade(g, ekstypes.NodegroupIssueCode(code), message, g.asg.name)
		return nil
	})
}

// Heal ends all of a group's health issues.
func (s *Sim) Heal(cluster, name string) error {
	return s.onGroup(cluster, name, func(g *group) error {
		g.issues = nil
		s.saveGroup(g)
		return nil
	})
}

// Repoint has a group's Auto Scaling group launch from a template version,
// behind EKS's back. With no template ID it first adds a version to EKS's copy,
// like the one in use but for its key pair, as an edit in the console does.
func (s *Sim) Repoint(cluster, name, templateID string, number int64) error {
	return s.onGroup(cluster, name, func(g *group) error {
		var v *version
		if t := s.templates.live(templateID); t != nil {
			v = t.version(fmt.Sprint(number))
		} else if templateID == "" {
			v = new(*g.asg.launches)
			v.data.KeyName, v.deleted = new("by-hand"), false
			s.addVersion(g.copy, v)
		}
		if v == nil {
			return fmt.Errorf("launch template %s has no version %d", templateID, number)
		}
		g.asg.launches = v
		s.saveScalingGroup(g.asg)
		if s.opts.Behavior.RepointDegrades {
			s.degrade(g, ekstypes.NodegroupIssueCodeEc2LaunchTemplateVersionMismatch, "The Auto Scaling group's launch template version is not the one that EKS created.", g.asg.name)
		}
		return nil
	})
}
