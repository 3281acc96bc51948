package awssim

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

const validationError = "ValidationError"

type scalingGroup struct {
	name    string
	group   *group
	created time.Time
	mixed   bool

	launches *version
	size     Size
	// surge is what a roll adds to the sizes.
	surge int32
	// closed is set once deletion has scaled the group to nothing.
	closed bool
	// propagated is those of the tags that instances get too.
	tags, propagated map[string]string
	instances        []*instance
}

func (s *Sim) createScalingGroup(g *group, launches *version) {
	tags := merged(g.eksTags(), map[string]string{
		"k8s.io/cluster-autoscaler/enabled":           "true",
		"k8s.io/cluster-autoscaler/" + g.cluster.Name: "owned",
		"kubernetes.io/cluster/" + g.cluster.Name:     "owned",
	})
	g.asg = &scalingGroup{
		name: "eks-" + g.name + "-" + g.uuid, group: g, created: s.now, launches: launches, tags: tags, propagated: tags,
		mixed: s.opts.Behavior.AlwaysMixedInstances && len(g.spec.InstanceTypes) > 0 ||
			len(g.spec.InstanceTypes) > 1 || g.spec.CapacityType == ekstypes.CapacityTypesSpot,
	}
	s.resize(g, g.size, ByEKS)
}

func (s *Sim) saveScalingGroup(a *scalingGroup) { s.scalingGroups.save(s, a.name, a) }

func (s *Sim) resize(g *group, size Size, cause Cause) {
	g.size, g.asg.size = size, size
	s.fit(g.asg, cause)
	s.saveGroup(g)
}

// fit launches or terminates instances until there are as many as desired.
func (s *Sim) fit(a *scalingGroup, cause Cause) {
	most := int(a.size.Desired)
	if a.group.cluster.attached && a.surge > 0 {
		most++ // The roll's successor is no surplus: pods are moving to it.
	}
	for len(a.instances) > most {
		s.terminate(a, a.instances[s.rand.IntN(len(a.instances))], cause)
	}
	for range int(a.size.Desired) - len(a.instances) {
		s.launch(a)
	}
	s.saveScalingGroup(a)
}

// outdated returns an instance that differs from what the group launches, or nil.
func (a *scalingGroup) outdated() *instance {
	for _, i := range a.instances {
		if i.from != a.launches {
			return i
		}
	}
	return nil
}

func (a *scalingGroup) instanceIDs() []string {
	var ids []string
	for _, i := range value(a).instances {
		ids = append(ids, i.id)
	}
	return ids
}

func (s *Sim) zonesOf(g *group) []string {
	zones := map[string]bool{}
	for _, id := range g.spec.Subnets {
		zones[s.subnets[id].Zone] = true
	}
	return sortedKeys(zones)
}

func (s *Sim) scalingGroupARN(a *scalingGroup) string {
	return s.arn(AutoScaling, "autoScalingGroup:"+a.group.uuid+":autoScalingGroupName/"+a.name)
}

func specificationOf(v *version) *asgtypes.LaunchTemplateSpecification {
	return &asgtypes.LaunchTemplateSpecification{LaunchTemplateId: &v.templateID, LaunchTemplateName: &v.templateName, Version: new(v.name())}
}

func (r *request) describeScalingGroup(a *scalingGroup) asgtypes.AutoScalingGroup {
	out := asgtypes.AutoScalingGroup{
		AutoScalingGroupName: &a.name, AutoScalingGroupARN: new(r.scalingGroupARN(a)), CreatedTime: &a.created,
		MinSize: &a.size.Min, MaxSize: new(a.size.Max + a.surge), DesiredCapacity: new(a.size.Desired + a.surge),
		AvailabilityZones: shuffled(r.Sim, r.zonesOf(a.group)), VPCZoneIdentifier: new(strings.Join(a.group.spec.Subnets, ",")),
		DefaultCooldown: new(int32(300)), HealthCheckType: new("EC2"), LaunchTemplate: specificationOf(a.launches),
	}
	if a.mixed {
		mixed := &asgtypes.LaunchTemplate{LaunchTemplateSpecification: out.LaunchTemplate}
		for _, name := range a.group.spec.InstanceTypes {
			mixed.Overrides = append(mixed.Overrides, asgtypes.LaunchTemplateOverrides{InstanceType: &name})
		}
		out.LaunchTemplate, out.MixedInstancesPolicy = nil, &asgtypes.MixedInstancesPolicy{LaunchTemplate: mixed}
	}
	if a.closed {
		out.Status = new("Delete in progress")
	}
	for _, key := range shuffled(r.Sim, sortedKeys(a.tags)) {
		_, propagated := a.propagated[key]
		out.Tags = append(out.Tags, asgtypes.TagDescription{
			Key: &key, Value: new(a.tags[key]), PropagateAtLaunch: &propagated, ResourceId: &a.name, ResourceType: new("auto-scaling-group"),
		})
	}
	for _, i := range shuffled(r.Sim, a.instances) {
		state := asgtypes.LifecycleStateInService
		if r.asOf.Before(i.booted) {
			state = asgtypes.LifecycleStatePending
		}
		out.Instances = append(out.Instances, asgtypes.Instance{
			InstanceId: &i.id, InstanceType: &i.instanceType, AvailabilityZone: &i.subnet.Zone, LifecycleState: state,
			HealthStatus: new("Healthy"), ProtectedFromScaleIn: new(false), LaunchTemplate: specificationOf(i.from),
		})
	}
	return out
}

func (r *request) describeAutoScalingGroups(in *autoscaling.DescribeAutoScalingGroupsInput) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	r.need(r.Operation, "*")
	var wanted filters
	for _, f := range in.Filters {
		wanted = append(wanted, filter{value(f.Name), f.Values})
	}
	if err := wanted.check(nil); err != nil {
		return nil, err
	}
	size := valueOr(in.MaxRecords, 50)
	if len(in.AutoScalingGroupNames) > int(size) {
		return nil, badRequest(validationError, "More names are given than MaxRecords allows.")
	}
	// A name that does not exist is no error.
	found := slices.DeleteFunc(r.scalingGroups.allAt(r.asOf), func(a *scalingGroup) bool {
		return len(in.AutoScalingGroupNames) > 0 && !slices.Contains(in.AutoScalingGroupNames, a.name) || !wanted.match(a.tags, nil)
	})
	found, next, err := page(r.Sim, found, func(a *scalingGroup) string { return a.name }, pager{in.NextToken, &size, 1, 100, validationError})
	out := &autoscaling.DescribeAutoScalingGroupsOutput{NextToken: next}
	for _, a := range found {
		described := r.describeScalingGroup(a)
		if !valueOr(in.IncludeInstances, true) {
			described.Instances = nil
		}
		out.AutoScalingGroups = append(out.AutoScalingGroups, described)
	}
	return out, err
}

func (r *request) createOrUpdateScalingTags(in *autoscaling.CreateOrUpdateTagsInput) (*autoscaling.CreateOrUpdateTagsOutput, error) {
	return &autoscaling.CreateOrUpdateTagsOutput{}, r.retagScalingGroup(in.Tags, func(a *scalingGroup, tag asgtypes.Tag) error {
		if tag.PropagateAtLaunch == nil {
			return badRequest(validationError, "Incomplete tags information: PropagateAtLaunch is missing for %s.", value(tag.Key))
		}
		a.tags[value(tag.Key)] = value(tag.Value)
		delete(a.propagated, value(tag.Key))
		if *tag.PropagateAtLaunch {
			a.propagated[value(tag.Key)] = value(tag.Value)
		}
		return nil
	})
}

func (r *request) deleteScalingTags(in *autoscaling.DeleteTagsInput) (*autoscaling.DeleteTagsOutput, error) {
	return &autoscaling.DeleteTagsOutput{}, r.retagScalingGroup(in.Tags, func(a *scalingGroup, tag asgtypes.Tag) error {
		delete(a.tags, value(tag.Key))
		delete(a.propagated, value(tag.Key))
		return nil
	})
}

// retagScalingGroup applies all of the tags or none.
func (r *request) retagScalingGroup(tags []asgtypes.Tag, apply func(*scalingGroup, asgtypes.Tag) error) error {
	if len(tags) == 0 {
		return badRequest(validationError, "At least one tag must be given.")
	}
	a := r.scalingGroups.live(value(tags[0].ResourceId))
	if a == nil {
		return badRequest(validationError, "AutoScalingGroup name not found - %s", value(tags[0].ResourceId))
	}
	r.need(r.Operation, r.scalingGroupARN(a))
	changed := &scalingGroup{tags: merged(a.tags), propagated: merged(a.propagated)}
	for _, tag := range tags {
		if value(tag.ResourceId) != a.name {
			return notSimulated("tagging several Auto Scaling groups at once")
		}
		if value(tag.ResourceType) != "auto-scaling-group" {
			return badRequest(validationError, "The resource type must be auto-scaling-group.")
		}
		if err := apply(changed, tag); err != nil {
			return err
		}
	}
	if err := checkTags(validationError, changed.tags); err != nil {
		return err
	}
	r.touch(a.group.foreign, "Auto Scaling group "+a.name)
	a.tags, a.propagated = changed.tags, changed.propagated
	r.saveScalingGroup(a)
	return nil
}
