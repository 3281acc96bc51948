package awssim

import (
	"fmt"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// terminatedVisible is how long EC2 still lists a terminated instance.
const terminatedVisible = time.Hour

type instance struct {
	id, instanceType string
	subnet           Subnet
	from             *version
	tags             map[string]string
	group            *group

	// drain is EKS's wait for the node's pods, while there is one.
	drain      *drain
	neverReady bool
	cause      Cause

	launched, booted, stopping, terminated time.Time
}

// stateAt returns "" for a time at which EC2 does not list the instance.
func (i *instance) stateAt(t time.Time) ec2types.InstanceStateName {
	switch alive := i.stopping.IsZero() || t.Before(i.stopping); {
	case t.Before(i.launched):
		return ""
	case alive && t.Before(i.booted):
		return ec2types.InstanceStateNamePending
	case alive:
		return ec2types.InstanceStateNameRunning
	case t.Before(i.terminated):
		return ec2types.InstanceStateNameShuttingDown
	default:
		return ec2types.InstanceStateNameTerminated
	}
}

func (i *instance) attribute(filter string, t time.Time) string {
	if filter == "instance-id" {
		return i.id
	}
	return string(i.stateAt(t))
}

// launch adds an instance to a. It returns nil if a's template version is gone.
func (s *Sim) launch(a *scalingGroup) *instance {
	g, v := a.group, a.launches
	if v.deleted {
		return nil
	}
	named := v
	if v.source != nil && s.opts.Behavior.InstancesNameSource {
		named = v.source
	}
	types := g.instanceTypes(&v.data)
	i := &instance{
		id: s.newID("i"), from: v, group: g, launched: s.now, booted: s.now.Add(s.opts.Durations.Boot),
		instanceType: types[s.rand.IntN(len(types))], subnet: s.subnets[g.spec.Subnets[s.rand.IntN(len(g.spec.Subnets))]],
		tags: merged(v.instanceTags(), a.propagated, map[string]string{
			"aws:autoscaling:groupName":     a.name,
			"aws:eks:cluster-name":          g.cluster.Name,
			"aws:ec2launchtemplate:id":      named.templateID,
			"aws:ec2launchtemplate:version": named.name(),
		}),
	}
	a.instances, s.instances = append(slices.Clip(a.instances), i), append(s.instances, i)
	s.boot(g, v, "launch of "+i.id)
	return i
}

func (s *Sim) terminate(a *scalingGroup, i *instance, cause Cause) {
	if !i.stopping.IsZero() {
		return
	}
	i.stopping, i.terminated = s.now, s.now.Add(s.opts.Durations.Shutdown)
	i.cause = cause
	a.instances = dropped(a.instances, func(other *instance) bool { return other == i })
	s.endDrain(i, true)
	s.after(s.opts.Durations.Shutdown+terminatedVisible, func() {
		s.instances = slices.DeleteFunc(s.instances, func(other *instance) bool { return other == i })
	})
}

// boot fetches what a version's user data names, as a node would.
func (s *Sim) boot(g *group, v *version, occasion string) {
	for _, ref := range v.references() {
		b := s.buckets[ref.Bucket]
		if b == nil && len(ref.Checksums) == 0 {
			continue // A user's script, with a bucket that is none of our business.
		}
		o := value(b).objects[ref.Key]
		current, kind := o.current(), MissingObject
		if current != nil {
			if ref.accepts(current) {
				continue
			}
			kind = WrongChecksum
		}
		s.violate(Violation{
			Kind: kind, Excused: value(o).spoilt,
			Detail: fmt.Sprintf("%s in node group %s needs s3://%s/%s", occasion, g.name, ref.Bucket, ref.Key),
		})
	}
}

// churn launches an instance and scales back in, as a passing load would.
func (s *Sim) churn(a *scalingGroup) {
	if a.closed {
		return
	}
	if s.launch(a) != nil {
		s.terminate(a, a.instances[s.rand.IntN(len(a.instances))], ByChance)
		s.saveScalingGroup(a)
	}
}

func (s *Sim) reboot(a *scalingGroup) {
	for _, i := range a.instances {
		s.boot(a.group, i.from, "reboot of "+i.id)
	}
}

func (s *Sim) launchByChance() {
	if !s.chance(s.opts.LaunchChance) {
		return
	}
	if all := s.scalingGroups.allLive(); len(all) > 0 {
		a := all[s.rand.IntN(len(all))]
		s.reboot(a)
		s.churn(a)
	}
}

// Launch has every Auto Scaling group, even an empty one, launch an instance
// and then terminate any one.
func (s *Sim) Launch() { s.eachScalingGroup(s.churn) }

// Reboot has every live instance fetch its user data again.
func (s *Sim) Reboot() { s.eachScalingGroup(s.reboot) }

// Probe records the violations that Launch and Reboot would, but changes nothing.
func (s *Sim) Probe() {
	s.eachScalingGroup(func(a *scalingGroup) {
		s.reboot(a)
		if !a.closed && !a.launches.deleted {
			s.boot(a.group, a.launches, "a launch")
		}
	})
}

func (s *Sim) eachScalingGroup(do func(*scalingGroup)) {
	s.enter()
	defer s.leave()
	for _, a := range s.scalingGroups.allLive() {
		do(a)
	}
}

// A ViolationKind is a way to break a promise.
type ViolationKind string

// The kinds of violation.
const (
	// MissingObject: a node booted, and the object that its user data names was not there.
	MissingObject ViolationKind = "MissingObject"
	// WrongChecksum: it was there, but not with the checksum in the user data.
	WrongChecksum ViolationKind = "WrongChecksum"
	// TouchedForeign: a call changed what the console or EKS had made.
	TouchedForeign ViolationKind = "TouchedForeign"
)

// A Violation is something that the caller should never have let happen.
type Violation struct {
	Time   time.Time
	Kind   ViolationKind
	Detail string
	// Excused says that the console or a lifecycle rule had spoilt the object,
	// and no call had written it since.
	Excused bool
}

func (v Violation) String() string {
	return fmt.Sprintf("%s %s: %s", v.Time.UTC().Format(time.RFC3339), v.Kind, v.Detail)
}

func (s *Sim) violate(v Violation) {
	v.Time = s.now
	s.violations = append(s.violations, v)
}

// Violations returns the violations so far, without the excused ones.
func (s *Sim) Violations() []Violation { return s.violationsThatAre(false) }

// ExcusedViolations returns the boots that failed through no fault of the caller.
func (s *Sim) ExcusedViolations() []Violation { return s.violationsThatAre(true) }

func (s *Sim) violationsThatAre(excused bool) []Violation {
	s.enter()
	defer s.leave()
	var found []Violation
	for _, v := range s.violations {
		if v.Excused == excused {
			found = append(found, v)
		}
	}
	return found
}
