package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// parametersPerCall is the most that SSM returns at once.
const parametersPerCall = 10

// A Cluster is an EKS cluster. Until it is active, some facts are empty.
type Cluster struct {
	ARN   string
	VPC   string
	Facts api.ClusterFacts
}

// Cluster returns a cluster, without the ranges of its VPC.
func (c *Client) Cluster(ctx context.Context, name string) (Cluster, error) {
	out, err := c.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if err != nil {
		return Cluster{}, err
	}
	d := out.Cluster
	cluster := Cluster{ARN: awssdk.ToString(d.Arn), Facts: api.ClusterFacts{Version: awssdk.ToString(d.Version), Endpoint: awssdk.ToString(d.Endpoint)}}
	if d.CreatedAt != nil {
		cluster.Facts.Created = new(metav1.NewTime(*d.CreatedAt).Rfc3339Copy())
	}
	if ca := d.CertificateAuthority; ca != nil {
		cluster.Facts.CertificateAuthority = awssdk.ToString(ca.Data)
	}
	if network := d.KubernetesNetworkConfig; network != nil {
		cluster.Facts.ServiceCIDR = awssdk.ToString(network.ServiceIpv4Cidr)
		if network.IpFamily == ekstypes.IpFamilyIpv6 {
			cluster.Facts.ServiceCIDR = awssdk.ToString(network.ServiceIpv6Cidr)
		}
	}
	if vpc := d.ResourcesVpcConfig; vpc != nil {
		cluster.VPC = awssdk.ToString(vpc.VpcId)
		cluster.Facts.SecurityGroupID, cluster.Facts.PrivateEndpoint = awssdk.ToString(vpc.ClusterSecurityGroupId), &vpc.EndpointPrivateAccess
	}
	return cluster, nil
}

// VPCRanges returns a VPC's address ranges, sorted.
func (c *Client) VPCRanges(ctx context.Context, id string) ([]string, error) {
	out, err := c.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{id}})
	if err != nil {
		return nil, err
	}
	var ranges []string
	add := func(block *string, state *ec2types.VpcCidrBlockState) {
		if block != nil && (state == nil || state.State == ec2types.VpcCidrBlockStateCodeAssociated) {
			ranges = append(ranges, *block)
		}
	}
	for _, vpc := range out.Vpcs {
		add(vpc.CidrBlock, nil)
		for _, a := range vpc.CidrBlockAssociationSet {
			add(a.CidrBlock, a.CidrBlockState)
		}
		for _, a := range vpc.Ipv6CidrBlockAssociationSet {
			add(a.Ipv6CidrBlock, a.Ipv6CidrBlockState)
		}
	}
	slices.Sort(ranges)
	return slices.Compact(ranges), nil
}

// Subnets returns subnets, sorted by ID. One that is missing, or outside a VPC,
// is an error.
func (c *Client) Subnets(ctx context.Context, vpc string, ids []string) ([]api.SubnetFacts, error) {
	out, err := c.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: slices.Compact(slices.Sorted(slices.Values(ids)))})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(out.Subnets, func(a, b ec2types.Subnet) int {
		return cmp.Compare(awssdk.ToString(a.SubnetId), awssdk.ToString(b.SubnetId))
	})
	subnets := make([]api.SubnetFacts, len(out.Subnets))
	for i, s := range out.Subnets {
		subnets[i] = api.SubnetFacts{ID: awssdk.ToString(s.SubnetId), Zone: awssdk.ToString(s.AvailabilityZone)}
		if awssdk.ToString(s.VpcId) != vpc {
			return nil, fmt.Errorf("%s is not in the cluster's %s", subnets[i].ID, vpc)
		}
	}
	return subnets, nil
}

// Parameters returns the values of those SSM parameters that exist.
func (c *Client) Parameters(ctx context.Context, names []string) (map[string]string, error) {
	values := map[string]string{}
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(names))), parametersPerCall) {
		out, err := c.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: batch})
		if err != nil {
			return nil, err
		}
		for _, p := range out.Parameters {
			// A parameter is asked for by its name or its ARN, perhaps with a version or label.
			for _, name := range []*string{p.Name, p.ARN} {
				if asked := awssdk.ToString(name) + awssdk.ToString(p.Selector); slices.Contains(batch, asked) {
					values[asked] = awssdk.ToString(p.Value)
				}
			}
		}
	}
	return values, nil
}

// An Image is an AMI.
type Image struct {
	Architecture   string
	RootDeviceName string
	Created        time.Time
	// Snapshots has the ID of each device's.
	Snapshots map[string]string
}

// Images returns those AMIs that exist, by ID.
func (c *Client) Images(ctx context.Context, ids []string) (map[string]Image, error) {
	images := map[string]Image{}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	if len(ids) == 0 {
		return images, nil // EC2 would list every public image.
	}
	err := c.addImages(ctx, ids, images)
	if !isBadImage(err) {
		return images, err
	}
	// One bad ID fails the whole call.
	for _, id := range ids {
		if err := c.addImages(ctx, []string{id}, images); err != nil && !isBadImage(err) {
			return nil, err
		}
	}
	return images, nil
}

func isBadImage(err error) bool {
	return slices.Contains([]string{"InvalidAMIID.NotFound", "InvalidAMIID.Malformed", "InvalidAMIID.Unavailable"}, Code(err))
}

func (c *Client) addImages(ctx context.Context, ids []string, to map[string]Image) error {
	out, err := c.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: ids})
	if err != nil {
		return err
	}
	for _, image := range out.Images {
		created, _ := time.Parse(time.RFC3339, awssdk.ToString(image.CreationDate)) // Some very old AMIs have none.
		found := Image{Architecture: string(image.Architecture), RootDeviceName: awssdk.ToString(image.RootDeviceName), Created: created, Snapshots: map[string]string{}}
		for _, m := range image.BlockDeviceMappings {
			if m.Ebs != nil && m.Ebs.SnapshotId != nil {
				found.Snapshots[awssdk.ToString(m.DeviceName)] = *m.Ebs.SnapshotId
			}
		}
		to[awssdk.ToString(image.ImageId)] = found
	}
	return nil
}
