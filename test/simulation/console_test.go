package simulation

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// What people do to AWS by hand.

func (h *history) drift(_ *poolModel, g awssim.Group) {
	// AWS refuses some of these some of the time, as it would a person.
	_, _ = h.AWS.Console(pick[any](h,
		&eks.UpdateNodegroupConfigInput{ClusterName: &g.Cluster, NodegroupName: &g.Name, Labels: &ekstypes.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"by": "hand"}}},
		&eks.UpdateNodegroupConfigInput{ClusterName: &g.Cluster, NodegroupName: &g.Name, ScalingConfig: &ekstypes.NodegroupScalingConfig{MaxSize: new(int32(9))}},
		&autoscaling.CreateOrUpdateTagsInput{Tags: []asgtypes.Tag{{
			ResourceId: &g.AutoScaling.Name, ResourceType: new("auto-scaling-group"), Key: new("theirs"), Value: new("kept"), PropagateAtLaunch: new(false),
		}}},
	))
}

func (h *history) spoil(_ *poolModel, g awssim.Group) {
	for _, ref := range g.AutoScaling.Source.References {
		h.spoilt[ref.Key] = true
		_, _ = h.AWS.Console(pick[any](h,
			&s3.DeleteObjectInput{Bucket: &ref.Bucket, Key: &ref.Key},
			&s3.PutObjectInput{Bucket: &ref.Bucket, Key: &ref.Key, Body: strings.NewReader("altered")},
		))
	}
}

// plantForeign makes things by hand that look like ours. The simulator notices a
// call that touches one.
func (h *history) plantForeign() {
	for _, input := range []any{
		&s3.PutObjectInput{Bucket: new(awssim.DefaultBucket), Key: new("nodepool/prod/team-a/web/0123456789abcdef0123"), Body: strings.NewReader("theirs")},
		&ec2.CreateLaunchTemplateInput{LaunchTemplateName: new("nodepool/prod/team-a/web-3"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{KeyName: new("theirs")}},
		&eks.CreateNodegroupInput{
			ClusterName: new(awssim.DefaultCluster), NodegroupName: new(identityOf("web").GroupPrefix() + "byhand"),
			NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
		},
	} {
		if h.chance(0.3) {
			if _, err := h.AWS.Console(input); err != nil {
				h.violate("cannot plant a %T: %v", input, err)
			}
		}
	}
}
