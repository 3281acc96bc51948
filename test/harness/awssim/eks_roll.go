package awssim

import (
	"slices"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

const podEvictionFailure = "PodEvictionFailure"

// startRoll repoints the Auto Scaling group before it replaces any node.
func (s *Sim) startRoll(g *group, u *update) {
	copied, err := s.copyOf(g, *u.target)
	if err != nil {
		s.after(s.opts.Durations.NodeRoll, func() {
			if g.active == u {
				s.failUpdate(g, invalidConfiguration, err.Error(), u.target.source.templateID)
			}
		})
		return
	}
	g.asg.launches = copied
	if g.updateConfig.UpdateStrategy != ekstypes.NodegroupUpdateStrategiesMinimal {
		g.asg.surge = max(2*int32(len(s.zonesOf(g))), value(g.updateConfig.MaxUnavailable))
	}
	s.rollNode(g, u)
}

// rollNode replaces one outdated node, if there is one. With no surge the node
// goes before its successor starts.
func (s *Sim) rollNode(g *group, u *update) {
	old := g.asg.outdated()
	if old == nil || g.asg.surge > 0 {
		s.startSuccessor(g, u, old)
		return
	}
	s.removeOutdated(g, u, old, nil, func() { s.startSuccessor(g, u, old) })
}

// startSuccessor launches a node in place of old, and judges it a while later.
func (s *Sim) startSuccessor(g *group, u *update, old *instance) {
	var successor *instance
	// If an old node has ended by itself, the last successor is still to spare.
	spare := g.cluster.attached && len(g.asg.instances) > int(g.asg.size.Desired)
	if old != nil && !spare {
		successor = s.launch(g.asg)
	}
	s.saveScalingGroup(g.asg)
	s.step(s.opts.Durations.NodeRoll, VersionUpdate, g, *u.target, func() {
		switch {
		case g.active != u || s.failRoll(g, old, successor):
		case old == nil:
			s.continueRoll(g, u)
		default:
			s.removeOutdated(g, u, old, successor, func() {
				u.replaced++
				g.replaced++
				s.continueRoll(g, u)
			})
		}
	})
}

// removeOutdated drains and terminates old, and then calls next, unless the update ends first.
func (s *Sim) removeOutdated(g *group, u *update, old, successor *instance, next func()) {
	u.cordons = true
	s.startDrain(old, func(drained bool) {
		switch {
		case g.active != u:
		case drained:
			s.terminate(g.asg, old, ByRoll)
			next()
		case u.force:
			s.terminate(g.asg, old, ByForcedRoll)
			next()
		default:
			s.abandonRoll(g, successor, podEvictionFailure, "Reached max retries while trying to evict pods from nodes in node group "+g.name, old)
		}
	})
}

func (s *Sim) continueRoll(g *group, u *update) {
	if g.asg.outdated() != nil {
		s.rollNode(g, u)
		return
	}
	g.running = *u.target
	if surge := g.asg.surge; s.opts.RollsKeepSurge && u.replaced > 0 {
		s.resize(g, Size{Min: g.size.Min, Max: g.size.Max + surge, Desired: g.size.Desired + surge}, ByEKS)
	}
	s.endUpdate(g, ekstypes.UpdateStatusSuccessful)
}

// failRoll fails the update if a fault is due, or the successor is not Ready.
func (s *Sim) failRoll(g *group, old, successor *instance) bool {
	u := g.active
	last := !slices.ContainsFunc(g.asg.instances, func(i *instance) bool { return i != old && i.from != g.asg.launches })
	fault := s.takeFault(VersionUpdate, g, *u.target, func(f *Fault) bool {
		return (last || u.replaced >= f.AfterNodes) && (!u.force || f.Code != podEvictionFailure)
	})
	if fault == nil && value(successor).neverReady {
		fault = &Fault{Message: "Couldn't proceed with upgrade process as new nodes are not joining node group " + g.name}
	}
	if fault == nil {
		return false
	}
	blamed := successor
	if fault.Code == podEvictionFailure {
		blamed = old
	}
	s.abandonRoll(g, successor, fault.codeOr("NodeCreationFailure"), fault.message(), blamed)
	return true
}

// abandonRoll takes the last successor away again, and fails the update.
func (s *Sim) abandonRoll(g *group, successor *instance, code, message string, blamed *instance) {
	u, ids := g.active, []string{}
	if blamed != nil {
		ids = append(ids, blamed.id)
	}
	if successor == nil {
		s.failUpdate(g, code, message, ids...)
		return
	}
	u.cordons = false
	s.startDrain(successor, func(bool) {
		if g.active == u {
			s.terminate(g.asg, successor, ByEKS)
			s.failUpdate(g, code, message, ids...)
		}
	})
}
