package awssim

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

type update struct {
	id             string
	token          tokenKey
	created, ended time.Time
	status         ekstypes.UpdateStatus
	params         []ekstypes.UpdateParam
	errors         []ekstypes.ErrorDetail

	// The rest is for a version update.
	target   *target
	force    bool
	previous *version
	replaced int
	// cordons says that the outdated nodes take no new pods.
	cordons bool
}

func (u *update) describe(asOf time.Time) *ekstypes.Update {
	out := &ekstypes.Update{Id: &u.id, CreatedAt: &u.created, Params: u.params, Type: ekstypes.UpdateTypeConfigUpdate, Status: u.status, Errors: u.errors}
	if u.target != nil {
		out.Type = ekstypes.UpdateTypeVersionUpdate
	}
	if asOf.Before(u.ended) {
		out.Status, out.Errors = ekstypes.UpdateStatusInProgress, nil
	}
	return out
}

func (u *update) param(kind ekstypes.UpdateParamType, text string) {
	u.params = append(u.params, ekstypes.UpdateParam{Type: kind, Value: &text})
}

func checkIdle(g *group) error {
	switch {
	case g.status == ekstypes.NodegroupStatusCreateFailed || g.status == ekstypes.NodegroupStatusDeleteFailed:
		return badRequest(invalidRequest, "Nodegroup cannot be updated as it is in the %s state", g.status)
	case g.active != nil || !g.serving():
		return inUse("Nodegroup cannot be updated as it is currently not in Active State")
	}
	return nil
}

func (r *request) beginUpdate(g *group, u *update, clientToken *string) {
	u.id, u.status, u.token = r.newUUID(), ekstypes.UpdateStatusInProgress, tokenKey{r.Operation, value(clientToken)}
	u.created = r.laterThan(g.modified)
	g.updates, g.active = append(slices.Clip(g.updates), u), u
	r.saveGroup(g)
}

func (s *Sim) endUpdate(g *group, status ekstypes.UpdateStatus) {
	g.active.status, g.active.ended = status, s.now
	g.active, g.asg.surge = nil, 0
	s.fit(g.asg, ByEKS)
	s.saveGroup(g)
}

func (s *Sim) failUpdate(g *group, code, message string, resources ...string) {
	u := g.active
	u.errors = []ekstypes.ErrorDetail{{ErrorCode: ekstypes.ErrorCode(code), ErrorMessage: &message, ResourceIds: resources}}
	if u.previous != nil && s.opts.Behavior.FailureRepointsBack {
		g.asg.launches = u.previous
	}
	if s.opts.Behavior.ForgetsFailedTokens {
		delete(s.tokens, u.token)
	}
	s.endUpdate(g, ekstypes.UpdateStatusFailed)
}

func (r *request) updateNodegroupVersion(in *eks.UpdateNodegroupVersionInput) (*eks.UpdateNodegroupVersionOutput, error) {
	g, err := r.groupToChange(in.ClusterName, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	u, err := onceEKS(r, in.ClientRequestToken, func() (*update, error) {
		to, err := r.targetOf(g, in)
		if err != nil {
			return nil, err
		}
		u := &update{target: &to, force: in.Force, previous: g.asg.launches}
		if to.source != nil {
			u.param(ekstypes.UpdateParamTypeLaunchTemplateName, to.source.templateName)
			u.param(ekstypes.UpdateParamTypeLaunchTemplateVersion, to.source.name())
		}
		if templateAlone := to.source != nil && to.version == g.running.version && to.release == g.running.release; !g.custom() && !templateAlone {
			u.param(ekstypes.UpdateParamTypeVersion, to.version)
			u.param(ekstypes.UpdateParamTypeReleaseVersion, to.release)
		}
		u.params = shuffled(r.Sim, u.params)
		g.issues = dropped(g.issues, hasCode(ekstypes.NodegroupIssueCodeEc2LaunchTemplateVersionMismatch))
		r.beginUpdate(g, u, in.ClientRequestToken)
		r.startRoll(g, u)
		return u, nil
	})
	if err != nil {
		return nil, err
	}
	return &eks.UpdateNodegroupVersionOutput{Update: u.describe(r.now)}, nil
}

func (r *request) targetOf(g *group, in *eks.UpdateNodegroupVersionInput) (target, error) {
	if err := checkIdle(g); err != nil {
		return target{}, err
	}
	if blocking := dropped(g.issues, hasCode("AsgInstanceLaunchFailures", "InstanceLimitExceeded", "InsufficientFreeAddresses",
		"ClusterUnreachable", "Ec2LaunchTemplateVersionMismatch")); len(blocking) > 0 {
		return target{}, badRequest(invalidRequest, "Nodegroup health has issues that prevent an update: %s", blocking[0].Code)
	}
	if g.spec.CapacityType == ekstypes.CapacityTypesCapacityBlock && g.size.Desired > 0 {
		return target{}, badRequest(invalidRequest, "A node group of a capacity block must have a desired size of 0 to be updated.")
	}
	spec, current := in.LaunchTemplate, g.running.source
	if spec == nil && current != nil {
		spec = &ekstypes.LaunchTemplateSpecification{Id: &current.templateID, Version: new(current.name())}
	}
	source, err := r.sourceOf(spec)
	if err != nil {
		return target{}, err
	}
	if value(source).templateID != value(current).templateID {
		return target{}, invalid("A node group keeps the launch template that it was created with.")
	}
	to, err := r.resolve(g, source, in.Version, in.ReleaseVersion)
	if err != nil {
		return target{}, err
	}
	return to, firstError(r.checkDowngrade(g, to), r.checkLaunch(g, to))
}

func (r *request) updateNodegroupConfig(in *eks.UpdateNodegroupConfigInput) (*eks.UpdateNodegroupConfigOutput, error) {
	g, err := r.groupToChange(in.ClusterName, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	u, err := onceEKS(r, in.ClientRequestToken, func() (*update, error) {
		if err := firstError(checkIdle(g), r.checkConfig(g, in)); err != nil {
			return nil, err
		}
		u, s := configUpdate(in), r.Sim
		r.beginUpdate(g, u, in.ClientRequestToken)
		s.step(s.opts.Durations.ConfigUpdate, ConfigUpdate, g, g.running, func() {
			if g.active == u {
				s.applyConfig(g, in, r.cause(ByConfigUpdate))
			}
		})
		return u, nil
	})
	if err != nil {
		return nil, err
	}
	return &eks.UpdateNodegroupConfigOutput{Update: u.describe(r.now)}, nil
}

func (r *request) listUpdates(in *eks.ListUpdatesInput) (*eks.ListUpdatesOutput, error) {
	if in.NodegroupName == nil {
		return nil, notSimulated("updates of clusters")
	}
	g, err := r.findGroup(in.Name, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(g.updates))
	for i, u := range g.updates {
		ids[i] = u.id
	}
	ids, next, err := page(r.Sim, ids, itself, pager{in.NextToken, in.MaxResults, 1, 100, invalidParameter})
	return &eks.ListUpdatesOutput{UpdateIds: ids, NextToken: next}, err
}

func (r *request) describeUpdate(in *eks.DescribeUpdateInput) (*eks.DescribeUpdateOutput, error) {
	g, err := r.findGroup(in.Name, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	for _, u := range g.updates {
		if u.id == value(in.UpdateId) {
			return &eks.DescribeUpdateOutput{Update: u.describe(r.asOf)}, nil
		}
	}
	return nil, notFound("No update found for ID: %s", value(in.UpdateId))
}
