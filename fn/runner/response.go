package runner

import (
	"errors"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

func desiredState(rsp *fnv1.RunFunctionResponse) *fnv1.State {
	if rsp.GetDesired() == nil {
		rsp.Desired = &fnv1.State{}
	}
	if rsp.Desired.Resources == nil {
		rsp.Desired.Resources = map[string]*fnv1.Resource{}
	}
	return rsp.GetDesired()
}

func readiness(ready bool) fnv1.Ready {
	if ready {
		return fnv1.Ready_READY_TRUE
	}
	return fnv1.Ready_READY_FALSE
}

// setResources leaves readiness to the node groups, so that a new revision's
// Object does not make a serving pool unready.
func setResources(rsp *fnv1.RunFunctionResponse, resources compose.Resources, serving bool) error {
	desired := desiredState(rsp)
	for _, r := range resources.All() {
		encoded, err := encode(r)
		if err != nil {
			return err
		}
		_, isGroup := r.(*mr.NodeGroup)
		desired.Resources[compose.Key(r)] = &fnv1.Resource{Resource: encoded, Ready: readiness(serving || !isGroup)}
	}
	return nil
}

// forXRD leaves out what the installed XRD lacks, for which the API server would refuse the
// whole status. The Configuration is updated after the function, and its input says what it has.
func forXRD(status api.NodePoolStatus, req *fnv1.RunFunctionRequest) api.NodePoolStatus {
	level := field(req.GetInput(), "statusLevel").GetNumberValue()
	if level < 2 {
		status.Handover = nil
	}
	if level < 1 && status.PendingChange != nil {
		status.PendingChange = status.PendingChange.DeepCopy()
		status.PendingChange.OverridesBudgets = false
	}
	return status
}

func setStatus(rsp *fnv1.RunFunctionResponse, status api.NodePoolStatus, ready bool) error {
	conditions := xpv2.ConditionedStatus{Conditions: status.Conditions}
	if reason := conditions.GetCondition(api.TypeProgressing).Reason; reason == api.ReasonSettled || reason == api.ReasonInvalid || compose.Waiting(reason) {
		rsp.Meta.Ttl = durationpb.New(settledTTL)
	}
	status.Conditions = nil // They travel in a field of their own.
	encoded, err := encode(&struct {
		Status api.NodePoolStatus `json:"status"`
	}{status})
	if err != nil {
		return err
	}
	desiredState(rsp).Composite = &fnv1.Resource{Resource: encoded, Ready: readiness(ready)}
	return nil
}

func setConditions(rsp *fnv1.RunFunctionResponse, conditions []xpv2.Condition, target fnv1.Target) {
	for _, c := range conditions {
		status := fnv1.Status_STATUS_CONDITION_UNKNOWN
		switch c.Status {
		case corev1.ConditionTrue:
			status = fnv1.Status_STATUS_CONDITION_TRUE
		case corev1.ConditionFalse:
			status = fnv1.Status_STATUS_CONDITION_FALSE
		}
		rsp.Conditions = append(rsp.Conditions, &fnv1.Condition{
			Type: string(c.Type), Status: status, Reason: string(c.Reason), Message: &c.Message, Target: &target,
		})
	}
}

// warn makes an event of a new fault, and of each warning once for each revision: a
// settled pool writes nothing. The Valid condition goes on saying them.
func warn(rsp *fnv1.RunFunctionResponse, before api.NodePoolStatus, result compose.Result) {
	was := (&xpv2.ConditionedStatus{Conditions: before.Conditions}).GetCondition(api.TypeValid)
	is := (&xpv2.ConditionedStatus{Conditions: result.Status.Conditions}).GetCondition(api.TypeValid)
	if is.Status == corev1.ConditionFalse && is.Message != was.Message {
		response.Warning(rsp, errors.New(is.Message))
	}
	if before.TargetRevision == result.Status.TargetRevision {
		return
	}
	const most, longest = 8, 1000
	for _, warning := range result.Warnings[:min(len(result.Warnings), most)] {
		response.Warning(rsp, errors.New(prose.Clip(warning, longest)))
	}
}
