package aws

import (
	"cmp"
	"context"
	"slices"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A GroupRef names a node group.
type GroupRef struct {
	Cluster string
	Name    string
}

// Size is a node group's scaling configuration.
type Size struct {
	Min, Max, Desired int32
}

// A Launch is what a group's nodes boot. Changing it replaces them.
type Launch struct {
	Template TemplateRef
	// KubernetesVersion and Release may not be sent with an AMI of our own. In
	// an update, leaving one out takes the newest.
	KubernetesVersion string
	Release           string
}

// A GroupSpec is all that is said of a group when it is created.
type GroupSpec struct {
	GroupRef
	Launch

	Shape  mr.GroupShape
	Size   Size
	Labels map[string]string
	Taints []api.Taint
	Tags   map[string]string
	Repair bool
	Pace   mr.Pace
	// RepairRules has the limits and overrides of repair, if there are any.
	RepairRules *api.Repair
}

// A NodeGroup is a group as EKS reports it, with its lists sorted.
type NodeGroup struct {
	GroupSpec

	ARN          string
	State        string
	Created      time.Time
	Modified     time.Time
	ScalingGroup string
	Issues       []api.Failure
}

var (
	capacityTypes = map[api.CapacityType]types.CapacityTypes{
		api.CapacityOnDemand: types.CapacityTypesOnDemand,
		api.CapacitySpot:     types.CapacityTypesSpot,
		api.CapacityBlock:    types.CapacityTypesCapacityBlock,
	}
	taintEffects = map[string]types.TaintEffect{
		"NoSchedule":       types.TaintEffectNoSchedule,
		"PreferNoSchedule": types.TaintEffectPreferNoSchedule,
		"NoExecute":        types.TaintEffectNoExecute,
	}
)

func keyOf[K, V comparable](m map[K]V, value V) (key K) {
	for k, v := range m {
		if v == value {
			return k
		}
	}
	return key
}

// NodeGroupNames lists a cluster's groups. A cluster that is gone has none.
func (c *Client) NodeGroupNames(ctx context.Context, cluster string) ([]string, error) {
	var names []string
	pages := eks.NewListNodegroupsPaginator(c.eks, &eks.ListNodegroupsInput{ClusterName: &cluster})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, unlessNotFound(err)
		}
		names = append(names, page.Nodegroups...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// NodeGroup returns a group, or nil if there is none.
func (c *Client) NodeGroup(ctx context.Context, ref GroupRef) (*NodeGroup, error) {
	out, err := c.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &ref.Cluster, NodegroupName: &ref.Name})
	if err != nil {
		return nil, unlessNotFound(err)
	}
	g := out.Nodegroup
	group := &NodeGroup{
		GroupSpec: fromNodegroup(ref, g), ARN: awssdk.ToString(g.NodegroupArn), State: string(g.Status),
		Created: awssdk.ToTime(g.CreatedAt), Modified: awssdk.ToTime(g.ModifiedAt),
	}
	if g.Resources != nil && len(g.Resources.AutoScalingGroups) > 0 {
		group.ScalingGroup = awssdk.ToString(g.Resources.AutoScalingGroups[0].Name)
	}
	if g.Health != nil {
		for _, issue := range g.Health.Issues {
			group.Issues = append(group.Issues, failure(string(issue.Code), issue.Message, issue.ResourceIds))
		}
		slices.SortFunc(group.Issues, func(a, b api.Failure) int {
			return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
		})
	}
	return group, nil
}

func failure(code string, message *string, resources []string) api.Failure {
	return api.Failure{Code: code, Message: awssdk.ToString(message), ResourceIDs: slices.Sorted(slices.Values(resources))}
}

func fromNodegroup(ref GroupRef, g *types.Nodegroup) GroupSpec {
	spec := GroupSpec{
		GroupRef: ref,
		Launch:   Launch{KubernetesVersion: awssdk.ToString(g.Version), Release: awssdk.ToString(g.ReleaseVersion)},
		Shape: mr.GroupShape{
			NodeRoleARN: awssdk.ToString(g.NodeRole), AMIType: string(g.AmiType), CapacityType: keyOf(capacityTypes, g.CapacityType),
			SubnetIDs: slices.Sorted(slices.Values(g.Subnets)), InstanceTypes: slices.Sorted(slices.Values(g.InstanceTypes)),
		},
		Labels: g.Labels, Tags: g.Tags,
		Repair: g.NodeRepairConfig != nil && awssdk.ToBool(g.NodeRepairConfig.Enabled), RepairRules: RepairRules(g.NodeRepairConfig),
	}
	if t := g.LaunchTemplate; t != nil {
		spec.Template = TemplateRef{ID: awssdk.ToString(t.Id), Version: awssdk.ToString(t.Version)}
	}
	if s := g.ScalingConfig; s != nil {
		spec.Size = Size{Min: awssdk.ToInt32(s.MinSize), Max: awssdk.ToInt32(s.MaxSize), Desired: awssdk.ToInt32(s.DesiredSize)}
	}
	if u := g.UpdateConfig; u != nil {
		spec.Pace = mr.Pace{
			MaxUnavailable: awssdk.ToInt32(u.MaxUnavailable), MaxUnavailablePercent: awssdk.ToInt32(u.MaxUnavailablePercentage),
			Minimal: u.UpdateStrategy == types.NodegroupUpdateStrategiesMinimal,
		}
	}
	for _, t := range g.Taints {
		spec.Taints = append(spec.Taints, api.Taint{Key: awssdk.ToString(t.Key), Value: awssdk.ToString(t.Value), Effect: keyOf(taintEffects, t.Effect)})
	}
	slices.SortFunc(spec.Taints, func(a, b api.Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return spec
}

// CreateNodeGroup creates a group, and returns its ARN.
func (c *Client) CreateNodeGroup(ctx context.Context, g GroupSpec) (string, error) {
	in := &eks.CreateNodegroupInput{
		ClusterName: &g.Cluster, NodegroupName: &g.Name,
		NodeRole: &g.Shape.NodeRoleARN, Subnets: g.Shape.SubnetIDs, InstanceTypes: g.Shape.InstanceTypes,
		CapacityType:   capacityTypes[g.Shape.CapacityType],
		LaunchTemplate: &types.LaunchTemplateSpecification{Id: &g.Template.ID, Version: &g.Template.Version},
		Version:        optional(g.KubernetesVersion), ReleaseVersion: optional(g.Release),
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: &g.Size.Min, MaxSize: &g.Size.Max, DesiredSize: &g.Size.Desired},
		Labels:        g.Labels, Taints: toTaints(g.Taints), Tags: g.Tags,
		UpdateConfig: toUpdateConfig(g.Pace),
	}
	if g.Shape.AMIType != mr.AMITypeCustom {
		in.AmiType = types.AMITypes(g.Shape.AMIType)
	}
	if g.Repair {
		in.NodeRepairConfig = toRepairConfig(true, g.RepairRules)
	}
	out, err := c.eks.CreateNodegroup(ctx, in)
	if err != nil {
		return "", err
	}
	return awssdk.ToString(out.Nodegroup.NodegroupArn), nil
}

// DeleteNodeGroup starts to delete a group, if it exists.
func (c *Client) DeleteNodeGroup(ctx context.Context, ref GroupRef) error {
	_, err := c.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &ref.Cluster, NodegroupName: &ref.Name})
	return unlessNotFound(err)
}

func toTaints(taints []api.Taint) []types.Taint {
	var out []types.Taint
	for _, t := range taints {
		out = append(out, types.Taint{Key: &t.Key, Value: optional(t.Value), Effect: taintEffects[t.Effect]})
	}
	return out
}

func toUpdateConfig(p mr.Pace) *types.NodegroupUpdateConfig {
	config := &types.NodegroupUpdateConfig{
		MaxUnavailable: optional(p.MaxUnavailable), MaxUnavailablePercentage: optional(p.MaxUnavailablePercent),
		UpdateStrategy: types.NodegroupUpdateStrategiesDefault,
	}
	if p.Minimal {
		config.UpdateStrategy = types.NodegroupUpdateStrategiesMinimal
	}
	return config
}
