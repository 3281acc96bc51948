package awssim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// selectIDs returns the IDs asked for, which must all exist, or else every ID.
func selectIDs[V any](r *request, all map[string]V, ids []string, code string) ([]string, error) {
	r.need(r.Operation, "*")
	for _, id := range ids {
		if _, ok := all[id]; !ok {
			return nil, badRequest(code, "The ID '%s' does not exist", id)
		}
	}
	if len(ids) == 0 {
		return shuffled(r.Sim, sortedKeys(all)), nil
	}
	return shuffled(r.Sim, slices.Compact(slices.Sorted(slices.Values(ids)))), nil
}

func attributes(m map[string]string) func(string) string {
	return func(name string) string { return m[name] }
}

func (r *request) describeSubnets(in *ec2.DescribeSubnetsInput) (*ec2.DescribeSubnetsOutput, error) {
	ids, idErr := selectIDs(r, r.subnets, in.SubnetIds, "InvalidSubnetID.NotFound")
	wanted, filterErr := ec2Filters(in.Filters, "subnet-id", "vpc-id", "availability-zone")
	out := &ec2.DescribeSubnetsOutput{}
	for _, id := range ids {
		subnet := r.subnets[id]
		if wanted.match(nil, attributes(map[string]string{"subnet-id": id, "vpc-id": subnet.VPC, "availability-zone": subnet.Zone})) {
			out.Subnets = append(out.Subnets, ec2types.Subnet{
				SubnetId: &id, VpcId: &subnet.VPC, AvailabilityZone: &subnet.Zone,
				OwnerId: new(r.opts.Account), State: ec2types.SubnetStateAvailable,
			})
		}
	}
	return out, firstError(idErr, filterErr)
}

func (r *request) describeVpcs(in *ec2.DescribeVpcsInput) (*ec2.DescribeVpcsOutput, error) {
	ids, idErr := selectIDs(r, r.vpcs, in.VpcIds, "InvalidVpcID.NotFound")
	wanted, filterErr := ec2Filters(in.Filters, "vpc-id")
	out := &ec2.DescribeVpcsOutput{}
	associated := &ec2types.VpcCidrBlockState{State: ec2types.VpcCidrBlockStateCodeAssociated}
	for _, id := range ids {
		if !wanted.match(nil, func(string) string { return id }) {
			continue
		}
		vpc := ec2types.Vpc{VpcId: &id, OwnerId: new(r.opts.Account), State: ec2types.VpcStateAvailable}
		for _, cidr := range shuffled(r.Sim, r.vpcs[id]) {
			vpc.CidrBlock = &r.vpcs[id][0]
			if strings.Contains(cidr, ":") {
				vpc.Ipv6CidrBlockAssociationSet = append(vpc.Ipv6CidrBlockAssociationSet,
					ec2types.VpcIpv6CidrBlockAssociation{Ipv6CidrBlock: &cidr, Ipv6CidrBlockState: associated})
			} else {
				vpc.CidrBlockAssociationSet = append(vpc.CidrBlockAssociationSet,
					ec2types.VpcCidrBlockAssociation{CidrBlock: &cidr, CidrBlockState: associated})
			}
		}
		out.Vpcs = append(out.Vpcs, vpc)
	}
	return out, firstError(idErr, filterErr)
}

func (r *request) describeImages(in *ec2.DescribeImagesInput) (*ec2.DescribeImagesOutput, error) {
	ids, idErr := selectIDs(r, r.images, in.ImageIds, "InvalidAMIID.NotFound")
	wanted, filterErr := ec2Filters(in.Filters, "image-id", "name", "architecture")
	out := &ec2.DescribeImagesOutput{}
	for _, id := range ids {
		image := r.images[id]
		if wanted.match(nil, attributes(map[string]string{"image-id": id, "name": image.Name, "architecture": image.Architecture})) {
			out.Images = append(out.Images, ec2types.Image{
				ImageId: &id, Name: &image.Name, State: ec2types.ImageStateAvailable,
				CreationDate:   new(image.created.UTC().Format("2006-01-02T15:04:05.000Z")),
				Architecture:   ec2types.ArchitectureValues(image.Architecture),
				RootDeviceName: &image.RootDeviceName, RootDeviceType: ec2types.DeviceTypeEbs, BlockDeviceMappings: image.volumes(),
			})
		}
	}
	return out, firstError(idErr, filterErr)
}

// metadataOptions fills in EC2's defaults, which AL2023's AMIs change.
func (i *instance) metadataOptions() *ec2types.InstanceMetadataOptionsResponse {
	tokens, hops := ec2types.HttpTokensStateOptional, int32(1)
	if i.group.os() == AL2023 {
		tokens, hops = ec2types.HttpTokensStateRequired, 2
	}
	asked := value(i.from.data.MetadataOptions)
	return &ec2types.InstanceMetadataOptionsResponse{
		HttpTokens: cmp.Or(ec2types.HttpTokensState(asked.HttpTokens), tokens), HttpPutResponseHopLimit: cmp.Or(asked.HttpPutResponseHopLimit, &hops),
	}
}

var stateCodes = map[ec2types.InstanceStateName]int32{
	ec2types.InstanceStateNamePending: 0, ec2types.InstanceStateNameRunning: 16,
	ec2types.InstanceStateNameShuttingDown: 32, ec2types.InstanceStateNameTerminated: 48,
}

func (r *request) describeInstances(in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	r.need(r.Operation, "*")
	if len(in.InstanceIds) > 0 && in.MaxResults != nil {
		return nil, badRequest("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
	}
	wanted, err := ec2Filters(in.Filters, "instance-state-name", "instance-id")
	if err != nil {
		return nil, err
	}
	for _, id := range in.InstanceIds {
		if !slices.ContainsFunc(r.instances, func(i *instance) bool { return i.id == id && i.stateAt(r.asOf) != "" }) {
			return nil, badRequest("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
		}
	}
	var found []*instance
	for _, i := range r.instances {
		if i.stateAt(r.asOf) != "" && (len(in.InstanceIds) == 0 || slices.Contains(in.InstanceIds, i.id)) &&
			wanted.match(i.tags, func(name string) string { return i.attribute(name, r.asOf) }) {
			found = append(found, i)
		}
	}
	found, next, err := page(r.Sim, found, func(i *instance) string { return i.id }, pager{in.NextToken, in.MaxResults, 5, 1000, invalidValue})
	out := &ec2.DescribeInstancesOutput{NextToken: next}
	for _, i := range found {
		state := i.stateAt(r.asOf)
		out.Reservations = append(out.Reservations, ec2types.Reservation{
			ReservationId: new("r" + i.id[1:]),
			Instances: []ec2types.Instance{{
				InstanceId: &i.id, InstanceType: ec2types.InstanceType(i.instanceType), ImageId: i.from.data.ImageId,
				LaunchTime: &i.launched, SubnetId: &i.subnet.ID, Placement: &ec2types.Placement{AvailabilityZone: &i.subnet.Zone},
				State: &ec2types.InstanceState{Name: state, Code: new(stateCodes[state])},
				Tags:  r.tagList(i.tags), MetadataOptions: i.metadataOptions(),
			}},
		})
	}
	return out, err
}
