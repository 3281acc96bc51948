package aws

import (
	"context"
	"maps"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// A Listing is one read for all of a cluster's pools. It can only show that something is
// as it was. One that failed is empty, so each pool then reads for itself, and reports
// its own error.
type Listing[T any] struct {
	// Items are by name or key. They must only be read.
	Items map[string]T
	Began time.Time
}

// listings keeps the last Listing of each scope.
type listings[T any] struct {
	mu   sync.Mutex
	last map[[3]string]pendingListing[T]
}

type pendingListing[T any] struct {
	began time.Time
	items func() map[string]T
}

func (l *listings[T]) get(scope [3]string, maxAge time.Duration, list func() map[string]T) Listing[T] {
	l.mu.Lock()
	last := l.last[scope]
	if time.Since(last.began) >= maxAge {
		if l.last == nil {
			l.last = map[[3]string]pendingListing[T]{}
		}
		maps.DeleteFunc(l.last, func(_ [3]string, old pendingListing[T]) bool { return time.Since(old.began) > clientIdleTime })
		last = pendingListing[T]{time.Now(), sync.OnceValue(list)}
		l.last[scope] = last
	}
	l.mu.Unlock()
	return Listing[T]{Items: last.items(), Began: last.began}
}

// ScalingGroups lists those behind a cluster's node groups, as they were at most some time ago.
func (c *Client) ScalingGroups(ctx context.Context, cluster string, maxAge time.Duration) Listing[*ScalingGroup] {
	return c.scalingGroups.get([3]string{cluster}, maxAge, func() map[string]*ScalingGroup {
		groups := map[string]*ScalingGroup{}
		pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(c.asg, &autoscaling.DescribeAutoScalingGroupsInput{
			Filters: []asgtypes.Filter{{Name: new("tag:eks:cluster-name"), Values: []string{cluster}}}, MaxRecords: new(int32(100)),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil
			}
			for i := range page.AutoScalingGroups {
				g := fromScalingGroup(&page.AutoScalingGroups[i])
				groups[g.Name] = g
			}
		}
		return groups
	})
}

// Templates lists those of a cluster's pools, as they were at most some time ago.
func (c *Client) Templates(ctx context.Context, cluster string, maxAge time.Duration) Listing[*Template] {
	return c.templates.get([3]string{cluster}, maxAge, func() map[string]*Template {
		templates := map[string]*Template{}
		pages := ec2.NewDescribeLaunchTemplatesPaginator(c.ec2, &ec2.DescribeLaunchTemplatesInput{
			Filters: []ec2types.Filter{{Name: new("tag:" + naming.TagCluster), Values: []string{cluster}}}, MaxResults: new(int32(200)),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil
			}
			for _, t := range page.LaunchTemplates {
				templates[awssdk.ToString(t.LaunchTemplateName)] = fromTemplate(t)
			}
		}
		return templates
	})
}

// Objects lists the current objects under a prefix, as they were at most some time ago.
func (c *Client) Objects(ctx context.Context, at api.Storage, prefix string, maxAge time.Duration) Listing[Stamp] {
	return c.objects.get([3]string{at.BucketOwner, at.Bucket, prefix}, maxAge, func() map[string]Stamp {
		stamps := map[string]Stamp{}
		pages := s3.NewListObjectsV2Paginator(c.s3, &s3.ListObjectsV2Input{Bucket: &at.Bucket, Prefix: &prefix, ExpectedBucketOwner: &at.BucketOwner})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil
			}
			for _, o := range page.Contents {
				stamps[awssdk.ToString(o.Key)] = stampOf(o.ETag, o.LastModified)
			}
		}
		return stamps
	})
}
