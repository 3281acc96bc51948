package importer

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// A Cluster is what AWS says of a cluster and its managed node groups.
type Cluster struct {
	Name, Region, Account string
	Facts                 api.ClusterFacts
	Groups                []Group
}

// A Group is a managed node group. It keeps the SDK's types, so that a setting
// which NodePool does not know can still be listed.
type Group struct {
	Name string
	// Err says why the group or its template could not be read.
	Err error
	EKS ekstypes.Nodegroup

	// Template is the version that the group uses. It is empty if there is none.
	Template    ec2types.ResponseLaunchTemplateData
	Description string
	UserData    []byte

	// Launched is EKS's own copy of the template, which shows the defaults that EKS chose.
	Launched ec2types.ResponseLaunchTemplateData
	Scaling  asgtypes.AutoScalingGroup
	// Image is the AMI, if the template names one.
	Image ec2types.Image
	// Unread says which of the last three could not be read.
	Unread []error
}

type reader struct {
	eks *eks.Client
	ec2 *ec2.Client
	asg *autoscaling.Client
}

// Read describes the named groups of a cluster, or else all. It writes nothing.
func Read(ctx context.Context, config aws.Config, cluster string, names []string) (*Cluster, error) {
	r := reader{eks.NewFromConfig(config), ec2.NewFromConfig(config), autoscaling.NewFromConfig(config)}
	out, err := r.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &cluster})
	if err != nil {
		return nil, fmt.Errorf("cannot read cluster %q in %s: %w", cluster, config.Region, err)
	}
	c := &Cluster{Name: cluster, Region: config.Region, Account: naming.AccountOf(aws.ToString(out.Cluster.Arn)), Facts: factsOf(out.Cluster)}
	if len(names) == 0 {
		for pages := eks.NewListNodegroupsPaginator(r.eks, &eks.ListNodegroupsInput{ClusterName: &cluster}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("cannot list the node groups of cluster %q: %w", cluster, err)
			}
			names = append(names, page.Nodegroups...)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		g := Group{Name: name}
		g.Err = r.group(ctx, cluster, &g)
		c.Groups = append(c.Groups, g)
	}
	return c, nil
}

func factsOf(c *ekstypes.Cluster) api.ClusterFacts {
	network := value(c.KubernetesNetworkConfig)
	return api.ClusterFacts{
		Version: value(c.Version), Endpoint: value(c.Endpoint), CertificateAuthority: value(value(c.CertificateAuthority).Data),
		ServiceCIDR:     cmp.Or(value(network.ServiceIpv6Cidr), value(network.ServiceIpv4Cidr)),
		SecurityGroupID: value(value(c.ResourcesVpcConfig).ClusterSecurityGroupId),
	}
}

func (r reader) group(ctx context.Context, cluster string, g *Group) error {
	out, err := r.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &g.Name})
	if err != nil {
		return err
	}
	g.EKS = *out.Nodegroup
	if t := g.EKS.LaunchTemplate; t != nil {
		version, err := r.version(ctx, t.Id, t.Version)
		if err != nil {
			return err
		}
		g.Template, g.Description = value(version.LaunchTemplateData), value(version.VersionDescription)
		if g.UserData, err = base64.StdEncoding.DecodeString(value(g.Template.UserData)); err != nil {
			return fmt.Errorf("its user data is not base64: %w", err)
		}
	}
	if err := r.scalingGroup(ctx, g); err != nil {
		g.Unread = append(g.Unread, fmt.Errorf("its Auto Scaling group could not be read, so check that for target groups and tags: %w", err))
	}
	if err := r.image(ctx, g); err != nil {
		g.Unread = append(g.Unread, fmt.Errorf("its AMI could not be read, and no pool starts until it can: %w", err))
	}
	return nil
}

func (r reader) version(ctx context.Context, id, version *string) (ec2types.LaunchTemplateVersion, error) {
	out, err := r.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateId: id, Versions: []string{cmp.Or(value(version), "$Default")},
	})
	if err == nil && len(out.LaunchTemplateVersions) == 0 {
		err = errGone
	}
	if err != nil {
		return ec2types.LaunchTemplateVersion{}, fmt.Errorf("version %s of launch template %s: %w", value(version), value(id), err)
	}
	return out.LaunchTemplateVersions[0], nil
}

var errGone = errors.New("it does not exist")

func (r reader) scalingGroup(ctx context.Context, g *Group) error {
	groups := value(g.EKS.Resources).AutoScalingGroups
	if len(groups) == 0 {
		return errGone
	}
	out, err := r.asg.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{value(groups[0].Name)}})
	if err != nil {
		return err
	}
	if len(out.AutoScalingGroups) == 0 {
		return errGone
	}
	g.Scaling = out.AutoScalingGroups[0]
	launched := value(cmp.Or(value(value(g.Scaling.MixedInstancesPolicy).LaunchTemplate).LaunchTemplateSpecification, g.Scaling.LaunchTemplate))
	version, err := r.version(ctx, launched.LaunchTemplateId, launched.Version)
	g.Launched = value(version.LaunchTemplateData)
	return err
}

func (r reader) image(ctx context.Context, g *Group) error {
	if g.Template.ImageId == nil {
		return nil
	}
	out, err := r.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{*g.Template.ImageId}})
	if err != nil {
		return err
	}
	if len(out.Images) == 0 {
		return errGone
	}
	g.Image = out.Images[0]
	return nil
}

// value reads one of the SDK's optional fields.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
