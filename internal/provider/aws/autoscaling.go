package aws

import (
	"context"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// A ScalingGroup is the Auto Scaling group behind a node group.
type ScalingGroup struct {
	Name    string
	Desired int32
	// Template is what it launches: a version of EKS's own copy of our template.
	Template  TemplateRef
	Instances []ScaledInstance
	Tags      map[string]string
}

// A ScaledInstance is a member of an Auto Scaling group that is not terminating.
type ScaledInstance struct {
	ID, Zone  string
	Template  TemplateRef
	InService bool
}

// ScalingGroup returns the group of a name, or nil if there is none.
func (c *Client) ScalingGroup(ctx context.Context, name string) (*ScalingGroup, error) {
	out, err := c.asg.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	if err != nil || len(out.AutoScalingGroups) == 0 {
		return nil, err
	}
	return fromScalingGroup(&out.AutoScalingGroups[0]), nil
}

func fromScalingGroup(g *types.AutoScalingGroup) *ScalingGroup {
	group := &ScalingGroup{Name: awssdk.ToString(g.AutoScalingGroupName), Desired: awssdk.ToInt32(g.DesiredCapacity), Template: templateRef(g.LaunchTemplate), Tags: map[string]string{}}
	if mixed := g.MixedInstancesPolicy; mixed != nil && mixed.LaunchTemplate != nil {
		group.Template = templateRef(mixed.LaunchTemplate.LaunchTemplateSpecification)
	}
	for _, i := range g.Instances {
		if !strings.HasPrefix(string(i.LifecycleState), "Terminat") {
			group.Instances = append(group.Instances, ScaledInstance{
				ID: awssdk.ToString(i.InstanceId), Zone: awssdk.ToString(i.AvailabilityZone),
				Template: templateRef(i.LaunchTemplate), InService: i.LifecycleState == types.LifecycleStateInService,
			})
		}
	}
	slices.SortFunc(group.Instances, func(a, b ScaledInstance) int { return strings.Compare(a.ID, b.ID) })
	for _, tag := range g.Tags {
		group.Tags[awssdk.ToString(tag.Key)] = awssdk.ToString(tag.Value)
	}
	return group
}

// RemoveInstance terminates an instance, and lowers its Auto Scaling group's size by one.
func (c *Client) RemoveInstance(ctx context.Context, id string) error {
	_, err := c.asg.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: new(true)})
	return err
}

func templateRef(spec *types.LaunchTemplateSpecification) TemplateRef {
	if spec == nil {
		return TemplateRef{}
	}
	return TemplateRef{ID: awssdk.ToString(spec.LaunchTemplateId), Version: awssdk.ToString(spec.Version)}
}
