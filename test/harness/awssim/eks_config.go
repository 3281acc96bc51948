package awssim

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

func (s *Sim) checkConfig(g *group, in *eks.UpdateNodegroupConfigInput) error {
	if in.WarmPoolConfig != nil {
		return notSimulated("warm pools")
	}
	if len(configUpdate(in).params) == 0 {
		return invalid("The request changes nothing.")
	}
	labels, taints := value(in.Labels), value(in.Taints)
	for _, key := range labels.RemoveLabels {
		if _, ok := labels.AddOrUpdateLabels[key]; ok {
			return invalid("Label %s cannot be both added and removed.", key)
		}
	}
	for _, taint := range taints.RemoveTaints {
		if slices.ContainsFunc(taints.AddOrUpdateTaints, sameTaint(taint)) {
			return invalid("Taint %s cannot be both added and removed.", value(taint.Key))
		}
	}
	return firstError(s.checkSize(g.size.with(in.ScalingConfig)), checkLabels(labels.AddOrUpdateLabels),
		s.checkTaints(taints.AddOrUpdateTaints), s.checkTaints(taints.RemoveTaints), s.checkTaints(changedTaints(g.taints, taints)),
		checkUpdateConfig(cmp.Or(in.UpdateConfig, &g.updateConfig), g.size.with(in.ScalingConfig)), checkRepair(in.NodeRepairConfig))
}

func changedTaints(taints []ekstypes.Taint, change ekstypes.UpdateTaintsPayload) []ekstypes.Taint {
	for _, taint := range slices.Concat(change.RemoveTaints, change.AddOrUpdateTaints) {
		taints = dropped(taints, sameTaint(taint))
	}
	return slices.Concat(taints, change.AddOrUpdateTaints)
}

// configUpdate returns an update with a parameter for each thing that the request sets.
func configUpdate(in *eks.UpdateNodegroupConfigInput) *update {
	u := &update{}
	add := func(kind ekstypes.UpdateParamType, given any) {
		text, err := json.Marshal(given)
		if err == nil && !reflect.ValueOf(given).IsZero() && string(text) != "[]" && string(text) != "{}" {
			u.param(kind, string(text))
		}
	}
	size, config := value(in.ScalingConfig), value(in.UpdateConfig)
	add(ekstypes.UpdateParamTypeMinSize, size.MinSize)
	add(ekstypes.UpdateParamTypeMaxSize, size.MaxSize)
	add(ekstypes.UpdateParamTypeDesiredSize, size.DesiredSize)
	add(ekstypes.UpdateParamTypeLabelsToAdd, value(in.Labels).AddOrUpdateLabels)
	add(ekstypes.UpdateParamTypeLabelsToRemove, value(in.Labels).RemoveLabels)
	add(ekstypes.UpdateParamTypeTaintsToAdd, value(in.Taints).AddOrUpdateTaints)
	add(ekstypes.UpdateParamTypeTaintsToRemove, value(in.Taints).RemoveTaints)
	add(ekstypes.UpdateParamTypeMaxUnavailable, config.MaxUnavailable)
	add(ekstypes.UpdateParamTypeMaxUnavailablePercentage, config.MaxUnavailablePercentage)
	add(ekstypes.UpdateParamTypeNodeRepairEnabled, value(in.NodeRepairConfig).Enabled)
	if config.UpdateStrategy != "" {
		u.param(ekstypes.UpdateParamTypeUpdateStrategy, string(config.UpdateStrategy))
	}
	return u
}

func (s *Sim) applyConfig(g *group, in *eks.UpdateNodegroupConfigInput, cause Cause) {
	if fault := s.takeFault(ConfigUpdate, g, g.running, anyFault); fault != nil {
		s.failUpdate(g, fault.codeOr("Unknown"), fault.message())
		return
	}
	labels := value(in.Labels)
	g.labels = without(merged(g.labels, labels.AddOrUpdateLabels), labels.RemoveLabels)
	g.taints = changedTaints(g.taints, value(in.Taints))
	if in.UpdateConfig != nil {
		g.updateConfig = filledIn(in.UpdateConfig)
	}
	if in.NodeRepairConfig != nil {
		g.repair = in.NodeRepairConfig
	}
	// The autoscaler may have moved the desired size since the request was checked.
	size := g.size.with(in.ScalingConfig)
	size.Desired = min(max(size.Desired, size.Min), size.Max)
	s.resize(g, size, cause)
	s.endUpdate(g, ekstypes.UpdateStatusSuccessful)
}
