package awssim

import (
	"encoding/base64"
	"fmt"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const invalidConfiguration = "Ec2LaunchTemplateInvalidConfiguration"

// copyOf returns the version of EKS's own template that boots t, and makes it if need be.
func (s *Sim) copyOf(g *group, t target) (*version, error) {
	if v := g.copies[t]; v != nil && !v.deleted && !s.opts.Behavior.CopiesAtEveryUpdate {
		return v, nil
	}
	source := value(t.source)
	v := &version{source: t.source, data: source.data, userData: source.userData}
	if !g.custom() {
		v.data.ImageId = new(s.imageOf(g, t).ID)
		var err error
		if v.userData, err = g.bootstrap(t, *v.data.ImageId).Merge(source.userData); err != nil {
			return nil, err
		}
		if len(v.userData) > maxUserData && !s.opts.Behavior.UnlimitedMergedUserData {
			return nil, fmt.Errorf("user data is limited to %d bytes, and has %d once merged", maxUserData, len(v.userData))
		}
		v.data.UserData = new(base64.StdEncoding.EncodeToString(v.userData))
	}
	if t.source == nil {
		withoutTemplate(g, &v.data)
	}
	v.data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecification{Name: new("eks-" + g.uuid)}
	if len(v.data.SecurityGroupIds)+len(v.data.NetworkInterfaces) == 0 {
		v.data.SecurityGroupIds = []string{g.cluster.SecurityGroupID}
	}
	if g.copy == nil {
		g.copy = s.newTemplate("eks-"+g.uuid, g.eksTags())
		g.copy.copied = true
	}
	s.addVersion(g.copy, v)
	g.copies[t] = v
	return v, nil
}

// withoutTemplate adds what EKS chooses for a group that has no template.
func withoutTemplate(g *group, data *ec2types.ResponseLaunchTemplateData) {
	device, hops := "/dev/xvda", int32(2)
	switch g.os() {
	case AL2023:
		hops = 1
	case Bottlerocket:
		device = "/dev/xvdb"
	case Windows:
		device = "/dev/sda1"
	case AL2, Ubuntu:
	}
	data.MetadataOptions = &ec2types.LaunchTemplateInstanceMetadataOptions{HttpPutResponseHopLimit: &hops}
	data.BlockDeviceMappings = []ec2types.LaunchTemplateBlockDeviceMapping{{
		DeviceName: &device, Ebs: &ec2types.LaunchTemplateEbsBlockDevice{VolumeSize: g.spec.DiskSize, DeleteOnTermination: new(true)},
	}}
}

func (g *group) eksTags() map[string]string {
	return map[string]string{"eks:cluster-name": g.cluster.Name, "eks:nodegroup-name": g.name}
}
