package aws

import (
	"context"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// An Update is one update of a node group.
type Update struct {
	ID      string
	Created time.Time
	// Roll is true if it replaces nodes.
	Roll    bool
	Running bool
	// Failure is set if it ended without success.
	Failure *api.Failure
	// Target is what EKS tells of a roll's aim, which may be nothing. Its
	// template has a version, but no ID.
	Target Launch
}

// UpdateIDs lists a group's updates, in no order.
func (c *Client) UpdateIDs(ctx context.Context, ref GroupRef) ([]string, error) {
	var ids []string
	pages := eks.NewListUpdatesPaginator(c.eks, &eks.ListUpdatesInput{Name: &ref.Cluster, NodegroupName: &ref.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		ids = append(ids, page.UpdateIds...)
	}
	return ids, nil
}

// Update returns one of a group's updates.
func (c *Client) Update(ctx context.Context, ref GroupRef, id string) (Update, error) {
	out, err := c.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &ref.Cluster, NodegroupName: &ref.Name, UpdateId: &id})
	if err != nil {
		return Update{}, err
	}
	u := out.Update
	update := Update{
		ID: id, Created: awssdk.ToTime(u.CreatedAt),
		Roll: u.Type == types.UpdateTypeVersionUpdate, Running: u.Status == types.UpdateStatusInProgress,
	}
	for _, param := range u.Params {
		switch value := awssdk.ToString(param.Value); param.Type { //nolint:exhaustive // The others are no part of a roll.
		case types.UpdateParamTypeLaunchTemplateVersion:
			update.Target.Template.Version = value
		case types.UpdateParamTypeVersion:
			update.Target.KubernetesVersion = value
		case types.UpdateParamTypeReleaseVersion:
			update.Target.Release = value
		}
	}
	if !update.Running && u.Status != types.UpdateStatusSuccessful {
		update.Failure = &api.Failure{Code: string(u.Status), Message: "EKS gave no reason"}
		if len(u.Errors) > 0 {
			first := u.Errors[0]
			update.Failure = new(failure(string(first.ErrorCode), first.ErrorMessage, first.ResourceIds))
		}
		update.Failure.UpdateID = id
	}
	return update, nil
}

// RollNodeGroup starts to replace a group's nodes, and returns the update's ID.
// With force, disruption budgets do not stop it.
func (c *Client) RollNodeGroup(ctx context.Context, ref GroupRef, to Launch, force bool) (string, error) {
	out, err := c.eks.UpdateNodegroupVersion(ctx, &eks.UpdateNodegroupVersionInput{
		ClusterName: &ref.Cluster, NodegroupName: &ref.Name, Force: force,
		LaunchTemplate: &types.LaunchTemplateSpecification{Id: &to.Template.ID, Version: &to.Template.Version},
		Version:        optional(to.KubernetesVersion), ReleaseVersion: optional(to.Release),
	})
	if err != nil {
		return "", err
	}
	return awssdk.ToString(out.Update.Id), nil
}

// A ConfigChange changes a group in place. What is nil or empty stays as it is.
type ConfigChange struct {
	Min, Max, Desired *int32

	SetLabels    map[string]string
	RemoveLabels []string
	SetTaints    []api.Taint
	RemoveTaints []api.Taint

	// RepairRules are sent with Repair.
	Repair      *bool
	RepairRules *api.Repair
	Pace        *mr.Pace
}

// ConfigureNodeGroup starts an update that replaces no node.
func (c *Client) ConfigureNodeGroup(ctx context.Context, ref GroupRef, change ConfigChange) error {
	in := &eks.UpdateNodegroupConfigInput{ClusterName: &ref.Cluster, NodegroupName: &ref.Name}
	if change.Min != nil || change.Max != nil || change.Desired != nil {
		in.ScalingConfig = &types.NodegroupScalingConfig{MinSize: change.Min, MaxSize: change.Max, DesiredSize: change.Desired}
	}
	if len(change.SetLabels)+len(change.RemoveLabels) > 0 {
		in.Labels = &types.UpdateLabelsPayload{AddOrUpdateLabels: change.SetLabels, RemoveLabels: change.RemoveLabels}
	}
	if len(change.SetTaints)+len(change.RemoveTaints) > 0 {
		in.Taints = &types.UpdateTaintsPayload{AddOrUpdateTaints: toTaints(change.SetTaints), RemoveTaints: toTaints(change.RemoveTaints)}
	}
	if change.Repair != nil {
		in.NodeRepairConfig = toRepairConfig(*change.Repair, change.RepairRules)
	}
	if change.Pace != nil {
		in.UpdateConfig = toUpdateConfig(*change.Pace)
	}
	_, err := c.eks.UpdateNodegroupConfig(ctx, in)
	return err
}
