package awssim_test

import (
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// Terraform's AWS provider compares these with what it sent, and would change them at every run.
func TestWhatIsSentComesBack(t *testing.T) {
	w := newWorld(t, awssim.Options{})
	data := &ec2types.RequestLaunchTemplateData{}
	for _, kind := range []ec2types.ResourceType{"volume", "instance"} {
		data.TagSpecifications = append(data.TagSpecifications, ec2types.LaunchTemplateTagSpecificationRequest{ResourceType: kind, Tags: []ec2types.Tag{{Key: pool}}})
		data.BlockDeviceMappings = append(data.BlockDeviceMappings, ec2types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: new("/dev/xvd" + string(kind[0]))})
	}
	must(w.template(data))
	in := groupInput()
	in.InstanceTypes = []string{"m6i.large", "m5.large", "m6a.large"}
	must(w.eks.CreateNodegroup(t.Context(), in))

	for range 8 {
		got := must(w.ec2.DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: pool})).LaunchTemplateVersions[0].LaunchTemplateData
		w.want("first device", "/dev/xvdv", *got.BlockDeviceMappings[0].DeviceName)
		w.want("first tagged", ec2types.ResourceTypeVolume, got.TagSpecifications[0].ResourceType)
		w.want("instance types", in.InstanceTypes, w.describe().InstanceTypes)
	}
	w.want("strategy", ekstypes.NodegroupUpdateStrategies(""), w.describe().UpdateConfig.UpdateStrategy)
}

func TestConsoleHandlerMakesForeignGroups(t *testing.T) {
	w := newWorld(t, awssim.Options{})
	server := httptest.NewServer(w.ConsoleHandler())
	defer server.Close()
	in := groupInput()
	in.LaunchTemplate = nil
	must(w.eks.CreateNodegroup(t.Context(), in, func(o *eks.Options) { o.BaseEndpoint, o.HTTPClient = &server.URL, server.Client() }))
	w.want("calls", 0, len(w.Calls()))

	must(w.eks.DeleteNodegroup(t.Context(), &eks.DeleteNodegroupInput{ClusterName: cluster, NodegroupName: pool}))
	w.want("violations", map[awssim.ViolationKind]int{awssim.TouchedForeign: 1}, kinds(w.Violations()))
}
