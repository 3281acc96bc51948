package aws

import (
	"context"
	"maps"
	"slices"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
)

// A TagChange is tags to remove and then tags to set.
type TagChange struct {
	Remove []string
	Set    map[string]string
}

// Empty reports whether it changes nothing.
func (t TagChange) Empty() bool { return len(t.Remove)+len(t.Set) == 0 }

func (t TagChange) apply(remove, set func() error) error {
	if len(t.Remove) > 0 {
		if err := remove(); err != nil {
			return err
		}
	}
	if len(t.Set) > 0 {
		return set()
	}
	return nil
}

// TagTemplate changes the tags of a launch template.
func (c *Client) TagTemplate(ctx context.Context, id string, t TagChange) error {
	return t.apply(func() error {
		in := &ec2.DeleteTagsInput{Resources: []string{id}}
		for _, key := range t.Remove {
			in.Tags = append(in.Tags, ec2types.Tag{Key: &key})
		}
		_, err := c.ec2.DeleteTags(ctx, in)
		return err
	}, func() error {
		_, err := c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: toEC2Tags(t.Set)})
		return err
	})
}

// TagNodeGroup changes the tags of a node group.
func (c *Client) TagNodeGroup(ctx context.Context, arn string, t TagChange) error {
	return t.apply(func() error {
		_, err := c.eks.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: &arn, TagKeys: t.Remove})
		return err
	}, func() error {
		_, err := c.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &arn, Tags: t.Set})
		return err
	})
}

// TagScalingGroup changes the tags of an Auto Scaling group. None reaches an
// instance, whose tags are its revision's.
func (c *Client) TagScalingGroup(ctx context.Context, name string, t TagChange) error {
	tag := func(key string) asgtypes.Tag {
		return asgtypes.Tag{ResourceId: &name, ResourceType: new("auto-scaling-group"), Key: &key}
	}
	return t.apply(func() error {
		in := &autoscaling.DeleteTagsInput{}
		for _, key := range t.Remove {
			in.Tags = append(in.Tags, tag(key))
		}
		_, err := c.asg.DeleteTags(ctx, in)
		return err
	}, func() error {
		in := &autoscaling.CreateOrUpdateTagsInput{}
		for _, key := range slices.Sorted(maps.Keys(t.Set)) {
			set := tag(key)
			set.Value, set.PropagateAtLaunch = new(t.Set[key]), new(false)
			in.Tags = append(in.Tags, set)
		}
		_, err := c.asg.CreateOrUpdateTags(ctx, in)
		return err
	})
}

func toEC2Tags(tags map[string]string) []ec2types.Tag {
	out := make([]ec2types.Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		out = append(out, ec2types.Tag{Key: &key, Value: new(tags[key])})
	}
	return out
}

func fromEC2Tags(tags []ec2types.Tag) map[string]string {
	out := make(map[string]string, len(tags))
	for _, tag := range tags {
		out[awssdk.ToString(tag.Key)] = awssdk.ToString(tag.Value)
	}
	return out
}
