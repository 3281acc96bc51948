package aws

import (
	"fmt"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func toRepairConfig(enabled bool, rules *api.Repair) *types.NodeRepairConfig {
	config := &types.NodeRepairConfig{Enabled: &enabled}
	if rules == nil {
		return config
	}
	config.MaxParallelNodesRepairedCount, config.MaxParallelNodesRepairedPercentage = fromLimit(rules.MaxParallel)
	config.MaxUnhealthyNodeThresholdCount, config.MaxUnhealthyNodeThresholdPercentage = fromLimit(rules.MaxUnhealthy)
	if rules.Overrides != nil {
		for _, o := range *rules.Overrides {
			config.NodeRepairConfigOverrides = append(config.NodeRepairConfigOverrides, types.NodeRepairConfigOverrides{
				NodeMonitoringCondition: &o.Condition, NodeUnhealthyReason: &o.Reason, MinRepairWaitTimeMins: &o.WaitMinutes, RepairAction: types.RepairAction(o.Action),
			})
		}
	}
	return config
}

func fromLimit(limit *intstr.IntOrString) (count, percent *int32) {
	switch {
	case limit == nil:
		return nil, nil
	case limit.Type == intstr.Int:
		return &limit.IntVal, nil
	}
	percent = new(int32)
	_, _ = fmt.Sscanf(limit.StrVal, "%d%%", percent) // The function has checked it, and EKS refuses 0.
	return nil, percent
}

// RepairRules returns the limits and overrides of a group's repair, or nil if it has none.
func RepairRules(config *types.NodeRepairConfig) *api.Repair {
	if config == nil {
		return nil
	}
	rules := api.Repair{
		MaxParallel:  toLimit(config.MaxParallelNodesRepairedCount, config.MaxParallelNodesRepairedPercentage),
		MaxUnhealthy: toLimit(config.MaxUnhealthyNodeThresholdCount, config.MaxUnhealthyNodeThresholdPercentage),
	}
	var overrides []api.RepairOverride
	for _, o := range config.NodeRepairConfigOverrides {
		overrides = append(overrides, api.RepairOverride{
			Condition: awssdk.ToString(o.NodeMonitoringCondition), Reason: awssdk.ToString(o.NodeUnhealthyReason),
			WaitMinutes: awssdk.ToInt32(o.MinRepairWaitTimeMins), Action: string(o.RepairAction),
		})
		rules.Overrides = &overrides
	}
	if rules == (api.Repair{}) {
		return nil
	}
	return &rules
}

func toLimit(count, percent *int32) *intstr.IntOrString {
	switch {
	case percent != nil:
		return new(intstr.FromString(fmt.Sprintf("%d%%", *percent)))
	case count != nil:
		return new(intstr.FromInt32(*count))
	}
	return nil
}
