package awssim

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

const (
	invalidParameter = "InvalidParameterException"
	invalidRequest   = "InvalidRequestException"
)

type group struct {
	cluster         *cluster
	name, uuid, arn string
	foreign         bool
	// spec is the request that created it, with defaults filled in. Only its immutable fields are read.
	spec              *eks.CreateNodegroupInput
	created, modified time.Time

	status       ekstypes.NodegroupStatus
	issues       []ekstypes.Issue
	size         Size
	labels, tags map[string]string
	taints       []ekstypes.Taint
	updateConfig ekstypes.NodegroupUpdateConfig
	repair       *ekstypes.NodeRepairConfig

	// entry is the OS that its role's access entry is for.
	entry OS

	running target
	// copy is EKS's own template, and copies its version for each target so far.
	copy     *template
	copies   map[target]*version
	asg      *scalingGroup
	updates  []*update
	active   *update
	replaced int
}

// A target is what a group's nodes boot.
type target struct {
	// source is the user's template version, if the group has a template.
	source           *version
	version, release string
	// authority is the CA bundle that EKS merges in, for its own images.
	authority string
}

// A Size is a group's scaling configuration.
type Size struct{ Min, Max, Desired int32 }

func groupKey(cluster, name string) string { return cluster + "/" + name }

func (g *group) custom() bool { return g.spec.AmiType == ekstypes.AMITypesCustom }

func (g *group) os() OS {
	name, _, _ := strings.Cut(string(g.spec.AmiType), "_")
	return OS(name)
}

// serving reports whether the group is past its creation and short of its deletion.
func (g *group) serving() bool {
	return g.status == ekstypes.NodegroupStatusActive || g.status == ekstypes.NodegroupStatusUpdating || g.status == ekstypes.NodegroupStatusDegraded
}

// saveGroup publishes a change, and works out the status of a serving group.
func (s *Sim) saveGroup(g *group) {
	switch {
	case !g.serving():
	case g.active != nil && (g.active.target != nil || !s.opts.Behavior.ConfigUpdateStaysActive):
		g.status = ekstypes.NodegroupStatusUpdating
	case len(g.issues) > 0:
		g.status = ekstypes.NodegroupStatusDegraded
	default:
		g.status = ekstypes.NodegroupStatusActive
	}
	g.modified = s.laterThan(g.modified)
	s.groups.save(s, groupKey(g.cluster.Name, g.name), g)
}

// laterThan returns the time, or one that is still after last once both have
// crossed the wire, where a float may lose a millisecond.
func (s *Sim) laterThan(last time.Time) time.Time {
	now, least := s.now.Truncate(time.Millisecond), last.Add(2*time.Millisecond)
	if now.Before(least) {
		return least
	}
	return now
}

func (s *Sim) degrade(g *group, code ekstypes.NodegroupIssueCode, message string, resources ...string) {
	g.issues = append(dropped(g.issues, hasCode(code)), ekstypes.Issue{Code: code, Message: &message, ResourceIds: resources})
	s.saveGroup(g)
}

func hasCode(codes ...ekstypes.NodegroupIssueCode) func(ekstypes.Issue) bool {
	return func(issue ekstypes.Issue) bool { return slices.Contains(codes, issue.Code) }
}

func (s *Sim) reported(g *group) target {
	if g.active != nil && g.active.target != nil && s.opts.Behavior.ReportsTargetDuringUpdate {
		return *g.active.target
	}
	return g.running
}

func (s *Sim) describeGroup(g *group) *ekstypes.Nodegroup {
	shown, size := s.reported(g), g.size
	out := &ekstypes.Nodegroup{
		ClusterName: g.spec.ClusterName, NodegroupName: new(g.name), NodegroupArn: new(g.arn),
		CreatedAt: new(g.created), ModifiedAt: new(g.modified), Status: g.status,
		AmiType: g.spec.AmiType, CapacityType: g.spec.CapacityType, NodeRole: g.spec.NodeRole,
		DiskSize: g.spec.DiskSize, RemoteAccess: g.spec.RemoteAccess,
		InstanceTypes: g.spec.InstanceTypes, Subnets: shuffled(s, g.spec.Subnets),
		Version: &shown.version, ReleaseVersion: &shown.release,
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: &size.Min, MaxSize: &size.Max, DesiredSize: &size.Desired},
		Labels:        g.labels, Tags: g.tags, Taints: shuffled(s, g.taints),
		UpdateConfig: new(g.updateConfig), NodeRepairConfig: g.repair,
		Health: &ekstypes.NodegroupHealth{Issues: shuffled(s, g.issues)},
	}
	if v := shown.source; v != nil {
		out.LaunchTemplate = &ekstypes.LaunchTemplateSpecification{Id: &v.templateID, Name: &v.templateName, Version: new(v.name())}
	}
	if g.asg != nil {
		out.Resources = &ekstypes.NodegroupResources{AutoScalingGroups: []ekstypes.AutoScalingGroup{{Name: &g.asg.name}}}
	}
	return out
}

func notFound(format string, args ...any) error {
	return refuse(http.StatusNotFound, "ResourceNotFoundException", format, args...)
}

func inUse(format string, args ...any) error {
	return refuse(http.StatusConflict, "ResourceInUseException", format, args...)
}

func (r *request) findCluster(name *string) (*cluster, error) {
	r.need(r.Operation, r.arn(EKS, "cluster/"+value(name)))
	if c := r.clusters[value(name)]; c != nil {
		return c, nil
	}
	return nil, notFound("No cluster found for name: %s.", value(name))
}

// findGroup returns a copy of a group as the request sees it.
func (r *request) findGroup(cluster, name *string) (*group, error) {
	key := groupKey(value(cluster), value(name))
	if g := r.groups.at(key, r.asOf); g != nil {
		r.need(r.Operation, g.arn)
		return g, nil
	}
	r.need(r.Operation, r.arn(EKS, "nodegroup/"+key+"/*"))
	if r.clusters[value(cluster)] == nil {
		return nil, notFound("No cluster found for name: %s.", value(cluster))
	}
	return nil, notFound("No node group found for name: %s.", value(name))
}

func (r *request) groupToChange(cluster, name *string) (*group, error) {
	g, err := r.findGroup(cluster, name)
	if err != nil {
		return nil, err
	}
	r.touch(g.foreign, "node group "+g.name)
	return r.groups.live(groupKey(*cluster, *name)), nil
}

func (r *request) describeCluster(in *eks.DescribeClusterInput) (*eks.DescribeClusterOutput, error) {
	found, err := r.findCluster(in.Name)
	if err != nil {
		return nil, err
	}
	c := *found
	out := &ekstypes.Cluster{
		Name: &c.Name, Arn: new(r.arn(EKS, "cluster/"+c.Name)), Version: &c.Version, CreatedAt: &c.created,
		Status:                  ekstypes.ClusterStatus(c.Status),
		CertificateAuthority:    &ekstypes.Certificate{},
		ResourcesVpcConfig:      &ekstypes.VpcConfigResponse{VpcId: &c.VPC, EndpointPrivateAccess: true},
		KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigResponse{IpFamily: ekstypes.IpFamilyIpv4, ServiceIpv4Cidr: &c.ServiceCIDR},
	}
	if strings.Contains(c.ServiceCIDR, ":") {
		out.KubernetesNetworkConfig = &ekstypes.KubernetesNetworkConfigResponse{IpFamily: ekstypes.IpFamilyIpv6, ServiceIpv6Cidr: &c.ServiceCIDR}
	}
	if out.Status != ekstypes.ClusterStatusCreating {
		out.Endpoint, out.CertificateAuthority.Data = &c.Endpoint, &c.CertificateAuthority
		out.ResourcesVpcConfig.ClusterSecurityGroupId = &c.SecurityGroupID
	}
	return &eks.DescribeClusterOutput{Cluster: out}, nil
}

func (r *request) listNodegroups(in *eks.ListNodegroupsInput) (*eks.ListNodegroupsOutput, error) {
	c, err := r.findCluster(in.ClusterName)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, g := range r.groups.allAt(r.asOf) {
		if g.cluster == c {
			names = append(names, g.name)
		}
	}
	names, next, err := page(r.Sim, names, itself, pager{in.NextToken, in.MaxResults, 1, 100, invalidParameter})
	return &eks.ListNodegroupsOutput{Nodegroups: names, NextToken: next}, err
}

func itself(s string) string { return s }

func (r *request) describeNodegroup(in *eks.DescribeNodegroupInput) (*eks.DescribeNodegroupOutput, error) {
	g, err := r.findGroup(in.ClusterName, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	return &eks.DescribeNodegroupOutput{Nodegroup: r.describeGroup(g)}, nil
}

func (r *request) tagResource(in *eks.TagResourceInput) (*eks.TagResourceOutput, error) {
	return &eks.TagResourceOutput{}, r.retagGroup(value(in.ResourceArn), in.Tags, nil)
}

func (r *request) untagResource(in *eks.UntagResourceInput) (*eks.UntagResourceOutput, error) {
	return &eks.UntagResourceOutput{}, r.retagGroup(value(in.ResourceArn), nil, in.TagKeys)
}

func (r *request) retagGroup(arn string, add map[string]string, remove []string) error {
	r.need(r.Operation, arn)
	groups := r.groups.allLive()
	at := slices.IndexFunc(groups, func(g *group) bool { return g.arn == arn })
	if at < 0 {
		return refuse(http.StatusNotFound, "NotFoundException", "The resource %s was not found.", arn)
	}
	if n := len(add) + len(remove); n < 1 || n > maxTags {
		return badRequest("BadRequestException", "Between 1 and %d tags must be given.", maxTags)
	}
	g := groups[at]
	tags := without(merged(g.tags, add), remove)
	if err := checkTags("BadRequestException", tags); err != nil {
		return err
	}
	r.touch(g.foreign, "node group "+g.name)
	g.tags = tags
	r.saveGroup(g)
	return nil
}
