package awssim_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestEKSRefusesWhatEC2CannotLaunch(t *testing.T) {
	const refused, off = "InvalidRequestException", "MetadataOptions: {InstanceMetadataTags: disabled}, "
	for data, want := range map[string]string{
		off + "InstanceType: m6i.large": "",
		"InstanceType: m6i.large":       refused,
		off + "InstanceType: m6i.lrage": "InvalidParameterException",
		off + "InstanceType: c5.large":  refused,

		off + "InstanceType: p5.48xlarge, NetworkInterfaces: [{InterfaceType: efa}]":      "",
		off + "InstanceType: p5.48xlarge, NetworkInterfaces: [{InterfaceType: efa-only}]": refused,
		off + "InstanceType: p6-b300.48xlarge, NetworkInterfaces: [{InterfaceType: efa}]": refused,

		off + "BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {VolumeSize: 19}}]":                   refused,
		off + "BlockDeviceMappings: [{DeviceName: /dev/xvdf, Ebs: {VolumeSize: 124, VolumeType: st1}}]": refused,
		off + "BlockDeviceMappings: [{DeviceName: /dev/xvdf, Ebs: {VolumeSize: 125, VolumeType: st1}}]": "",
		off + "BlockDeviceMappings: [{DeviceName: /dev/xvdf, Ebs: {SnapshotId: snap-1}}]":               refused,

		off + "Placement: {GroupName: absent}":                refused,
		off + "CpuOptions: {CoreCount: 9, ThreadsPerCore: 1}": refused,
	} {
		w, template := newWorld(t, awssim.Options{TagsInMetadata: true}), &ec2types.RequestLaunchTemplateData{}
		w.WithdrawType("c5.large", "eu-west-1a")
		must(0, yaml.UnmarshalStrict([]byte("{"+data+"}"), template))
		must(w.template(template))
		w.want(data, want, code(w.eks.CreateNodegroup(t.Context(), groupInput())))
	}
}

func TestAnUpdateOfTheTemplateAloneNamesNoRelease(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		out := must(w.update(eks.UpdateNodegroupVersionInput{
			LaunchTemplate: &ekstypes.LaunchTemplateSpecification{Name: pool, Version: new("2")}, ReleaseVersion: new(awssim.PreviousRelease),
		}))
		w.want("parameters", 2, len(out.Update.Params))
	})
}

func TestOneNameInAnUnknownNamespaceDeniesABatchOfParameters(t *testing.T) {
	w := newWorld(t, awssim.Options{})
	for name, want := range map[string]string{"/aws/service/eks/absent": "", "/aws/service/absent/image": "AccessDeniedException"} {
		w.want(name, want, code(w.ssm.GetParameters(t.Context(), &ssm.GetParametersInput{Names: []string{"/own", name}})))
	}
}

func TestPodIdentityAssumesOnlyARoleThatTakesItsTags(t *testing.T) {
	w := newWorld(t, awssim.Options{})
	w.UsePodIdentity("POD")
	w.ForbidTagSession(awssim.DefaultNodeRole)
	for key, want := range map[string]string{"KEY": "", "POD": "AccessDenied"} {
		client := sts.NewFromConfig(aws.Config{Region: awssim.DefaultRegion, HTTPClient: w.Sim, Credentials: credentials.NewStaticCredentialsProvider(key, "secret", "")})
		w.want(key, want, code(client.AssumeRole(t.Context(), &sts.AssumeRoleInput{RoleArn: new(awssim.DefaultNodeRole), RoleSessionName: new("test")})))
	}
}

func TestEKSAddsAboutAsMuchAsItsRealBootstrap(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		if added := len(w.group().AutoScaling.Launches.UserData) - len(stub("one")); added < 2000 || added > 2400 {
			t.Errorf("EKS adds %d bytes", added)
		}
	})
	eks := awssim.Bootstrap{OS: awssim.Bottlerocket, Cluster: awssim.Cluster{CertificateAuthority: base64.StdEncoding.EncodeToString([]byte("ca"))}}
	if merged := string(must(eks.Merge([]byte("[settings.kernel.sysctl]\n'a.b' = '1'")))); !strings.Contains(merged, "settings.kernel.sysctl.'a.b' = '1'\n") {
		t.Errorf("a key lacks its whole path:\n%s", merged)
	}
}
