package awssim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// onceEKS is once with EKS's rules for a token.
func onceEKS[R any](r *request, clientToken *string, do func() (*R, error)) (*R, error) {
	if clientToken != nil && (len(*clientToken) < 33 || len(*clientToken) > 126) {
		return nil, invalid("The client request token must have 33 to 126 characters.")
	}
	return once(r, clientToken, invalidParameter, do)
}

func (r *request) createNodegroup(in *eks.CreateNodegroupInput) (*eks.CreateNodegroupOutput, error) {
	c, err := r.findCluster(in.ClusterName)
	if err != nil {
		return nil, err
	}
	if len(in.Tags) > 0 {
		r.need("TagResource", r.arn(EKS, "cluster/"+c.Name))
	}
	for _, action := range [...]string{"PassRole", "GetRole", "ListAttachedRolePolicies"} {
		r.needOf("iam", action, value(in.NodeRole))
	}
	r.needOf("iam", "GetRole", "arn:aws:iam::"+r.opts.Account+":role/aws-service-role/eks-nodegroup.amazonaws.com/AWSServiceRoleForAmazonEKSNodegroup")
	r.needOf(EC2, "DescribeSubnets", "*")

	g, err := onceEKS(r, in.ClientRequestToken, func() (*group, error) {
		g, err := r.newGroup(c, in)
		if err == nil {
			r.startCreation(g)
		}
		return g, err
	})
	if err != nil {
		return nil, err
	}
	return &eks.CreateNodegroupOutput{Nodegroup: r.describeGroup(g)}, nil
}

func (r *request) newGroup(c *cluster, in *eks.CreateNodegroupInput) (*group, error) {
	g := &group{
		cluster: c, name: value(in.NodegroupName), foreign: r.console, spec: new(*in), created: r.now,
		status: ekstypes.NodegroupStatusCreating, labels: merged(in.Labels), tags: merged(in.Tags), taints: in.Taints,
		size: Size{Min: 1, Max: 2, Desired: 2}.with(in.ScalingConfig), updateConfig: filledIn(in.UpdateConfig), repair: in.NodeRepairConfig,
		copies: map[target]*version{},
	}
	source, err := r.sourceOf(in.LaunchTemplate)
	if err := firstError(r.checkVacancy(c, g.name), err, r.checkCreation(c, in), r.checkSize(g.size)); err != nil {
		return nil, err
	}

	g.spec.CapacityType = cmp.Or(in.CapacityType, ekstypes.CapacityTypesOnDemand)
	g.spec.AmiType = cmp.Or(in.AmiType, ekstypes.AMITypesAl2023X8664Standard)
	switch {
	case source == nil:
		g.spec.DiskSize = new(valueOr(in.DiskSize, 20))
	case source.data.ImageId != nil && in.AmiType != "":
		return nil, invalid("You cannot specify an AMI type when the launch template has an image ID.")
	case source.data.ImageId != nil:
		g.spec.AmiType = ekstypes.AMITypesCustom
	}
	if len(in.InstanceTypes) == 0 && (source == nil || source.data.InstanceType == "") {
		g.spec.InstanceTypes = []string{"t3.medium"}
	}
	if g.running, err = r.resolve(g, source, in.Version, in.ReleaseVersion); err != nil {
		return nil, err
	}
	if g.running.version != c.Version {
		return nil, invalid("Nodegroup's Kubernetes version must be equal to the cluster's version %s.", c.Version)
	}
	if err := r.checkLaunch(g, g.running); err != nil {
		return nil, err
	}
	g.uuid, g.entry = r.newUUID(), r.entryFor(g)
	g.arn = r.arn(EKS, "nodegroup/"+groupKey(c.Name, g.name)+"/"+g.uuid)
	return g, nil
}

func (s *Sim) checkVacancy(c *cluster, name string) error {
	others := slices.DeleteFunc(s.groups.allLive(), func(g *group) bool { return g.cluster != c })
	switch {
	case c.Status != "ACTIVE" && c.Status != "UPDATING":
		return badRequest(invalidRequest, "Cluster '%s' is not in ACTIVE status", c.Name)
	case s.groups.live(groupKey(c.Name, name)) != nil:
		return inUse("NodeGroup already exists with name %s and cluster name %s", name, c.Name)
	case len(others) >= s.opts.Quotas.GroupsPerCluster:
		return badRequest("ResourceLimitExceededException", "The quota of %d node groups for a cluster is reached.", s.opts.Quotas.GroupsPerCluster)
	}
	return nil
}

func (s *Sim) startCreation(g *group) {
	s.saveGroup(g)
	creating := func() bool { return g.status == ekstypes.NodegroupStatusCreating }
	fail := func(code, message string) {
		g.status = ekstypes.NodegroupStatusCreateFailed
		s.degrade(g, ekstypes.NodegroupIssueCode(code), message, g.asg.instanceIDs()...)
	}
	half := s.opts.Durations.Create / 2
	copied, err := s.copyOf(g, g.running)
	s.after(half, func() {
		switch {
		case !creating():
		case err != nil:
			fail(invalidConfiguration, err.Error())
		default:
			s.createScalingGroup(g, copied)
		}
	})
	s.step(s.opts.Durations.Create, Creation, g, g.running, func() {
		if !creating() {
			return
		}
		if fault := s.takeFault(Creation, g, g.running, anyFault); fault != nil {
			fail(fault.codeOr("NodeCreationFailure"), fault.message())
			return
		}
		// The kubelet refuses to start with such a label.
		if g.size.Desired > 0 && slices.ContainsFunc(sortedKeys(g.labels), func(key string) bool { return strings.HasPrefix(key, "node-role.kubernetes.io/") }) {
			fail("NodeCreationFailure", "Instances failed to join the kubernetes cluster")
			return
		}
		if slices.ContainsFunc(g.asg.instances, func(i *instance) bool { return i.neverReady }) {
			fail("NodeCreationFailure", "Unhealthy nodes in the kubernetes cluster")
			return
		}
		g.status = ekstypes.NodegroupStatusActive
		s.saveGroup(g)
	})
}

func (r *request) deleteNodegroup(in *eks.DeleteNodegroupInput) (*eks.DeleteNodegroupOutput, error) {
	g, err := r.groupToChange(in.ClusterName, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	if g.active != nil {
		if !r.opts.Behavior.DeleteCancelsUpdate {
			return nil, inUse("Nodegroup cannot be deleted while update %s is in progress", g.active.id)
		}
		r.endUpdate(g, ekstypes.UpdateStatusCancelled)
	}
	if g.status != ekstypes.NodegroupStatusDeleting {
		r.startDeletion(g, r.cause(ByDeletion))
	}
	return &eks.DeleteNodegroupOutput{Nodegroup: r.describeGroup(g)}, nil
}

// startDeletion leaves the Auto Scaling group able to launch for as long as EKS drains.
func (s *Sim) startDeletion(g *group, cause Cause) {
	g.status, g.issues = ekstypes.NodegroupStatusDeleting, nil
	s.saveGroup(g)
	s.step(s.opts.Durations.Delete, Deletion, g, g.running, func() {
		if fault := s.takeFault(Deletion, g, g.running, anyFault); fault != nil {
			g.status = ekstypes.NodegroupStatusDeleteFailed
			s.degrade(g, ekstypes.NodegroupIssueCode(fault.codeOr("Ec2SecurityGroupDeletionFailure")), fault.message())
			return
		}
		if g.asg != nil {
			g.asg.closed = true
			s.resize(g, Size{Max: g.size.Max}, cause)
		}
		s.after(s.opts.Durations.Shutdown, func() {
			if g.asg != nil {
				s.scalingGroups.save(s, g.asg.name, nil)
			}
			if g.copy != nil {
				s.removeTemplate(g.copy)
			}
			s.groups.save(s, groupKey(g.cluster.Name, g.name), nil)
		})
	})
}
