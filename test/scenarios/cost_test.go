package scenarios

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

func roomy(o *world.Options) { o.AWS.Quotas.GroupsPerCluster = 1000 }

// resting returns pools with user data in S3, once they have come to share their reads.
func (s *scene) resting(n int) []*subject {
	s.t.Helper()
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("pool-", i)
	}
	pools := s.fleet(names, inS3, file(0))
	s.polls(2)
	s.forget()
	return pools
}

func TestSettledPoolsShareAllReadsButThatOfTheirGroup(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass("images: []")
		pools := s.resting(25)
		for _, p := range pools {
			p.edit(file(1)) // Most pools have some history.
		}
		s.Run(time.Hour)
		s.settle(pools...)
		s.polls(10)
		s.forget()
		s.Run(60 * s.poll)
		if reads := float64(len(s.AWS.Calls())) / float64(count[eks.DescribeNodegroupInput](s)); reads > 1.5 {
			byOperation := map[string]int{}
			for _, call := range s.AWS.Calls() {
				byOperation[call.Operation]++
			}
			t.Errorf("%.2f reads for a pool in a poll, want at most 1.5: %v", reads, byOperation)
		}
		s.wantWrites()
	})
}

func TestWhatIsLostIsNoticedWithinAPollThoughReadsAreShared(t *testing.T) {
	type loss struct {
		lose    func(*subject) any
		mending string
	}
	playEach(t, map[string]loss{
		"Object": {func(p *subject) any { return &s3.DeleteObjectInput{Bucket: new(bucket), Key: new(p.object().Key)} }, "PutObject"},
		"ObjectsContent": {func(p *subject) any {
			return &s3.PutObjectInput{Bucket: new(bucket), Key: new(p.object().Key), Body: strings.NewReader("spoilt")}
		}, "PutObject"},
		"Template": {func(p *subject) any { return &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(p.template().ID)} }, "CreateLaunchTemplate"},
	}, func(s *scene, c loss) {
		// Each is lost at another moment between two listings.
		for i, p := range s.resting(4) {
			s.Run(time.Duration(i) * s.poll / 4)
			s.console(c.lose(p))
			s.forget()
			mended := func() bool { return slices.Contains(s.writes(), c.mending) }
			if !s.Until(s.poll*6/5+time.Minute, mended) {
				s.t.Fatalf("no %s for %s within a poll", c.mending, p.name)
			}
			s.polls(3)
		}
	})
}

func TestPoolsReadForThemselvesWhereAListingIsDenied(t *testing.T) {
	play(t, func(s *scene) {
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Operation == "ListObjectsV2" {
				return &awssim.Error{Status: http.StatusForbidden, Code: "AccessDenied", Message: "Access Denied"}
			}
			return nil
		}})
		pools := s.resting(3)
		s.polls(1)
		if heads := count[s3.HeadObjectInput](s); heads < len(pools) {
			t.Errorf("%d objects were read, want all %d", heads, len(pools))
		}
		s.settle(pools...)
	})
}

func TestANewPoolTakesFewCallsToAWS(t *testing.T) {
	type pool struct {
		patch string
		most  int
	}
	playEach(t, map[string]pool{"Inline": {threeNodes, 9}, "InS3": {inS3 + ", " + file(1), 13}}, func(s *scene, c pool) {
		s.running() // EC2's facts are read once for all pools.
		s.create("fresh", c.patch).await(api.ReasonSettled)
		s.Run(2 * time.Minute)
		var own []string
		for _, call := range s.AWS.Calls() {
			if input, _ := json.Marshal(call.Input); strings.Contains(string(input), "fresh") {
				own = append(own, call.Operation)
			}
		}
		if len(own) > c.most {
			s.t.Errorf("%d calls name the pool, want at most %d: %v", len(own), c.most, own)
		}
	}, func(o *world.Options) {
		o.AWS.Durations.Create, o.AWS.Durations.Boot, o.AWS.Durations.Lag = 5*time.Second, time.Second, 100*time.Millisecond
	})
}

func slowToCreate(o *world.Options) { o.AWS.Durations.Create = 4 * o.Timing.Poll }

func TestANewPoolNeedsNoInventoryThoughEKSTakesSeveralPolls(t *testing.T) {
	play(t, func(s *scene) {
		s.create("slow", threeNodes).await(api.ReasonSettled)
		s.polls(2)
		s.want("looks for instances", 0, count[ec2.DescribeInstancesInput](s))
	}, slowToCreate)
}

func TestATemplateThatIsLostWhileItsGroupIsCreatedIsNoticedWithinAPoll(t *testing.T) {
	play(t, func(s *scene) {
		p := s.create("slow", threeNodes)
		p.await(api.ReasonCreating)
		s.polls(1)
		s.console(&ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(p.template().ID)})
		s.forget()
		if !s.Until(s.poll*6/5+time.Minute, func() bool { return slices.Contains(s.writes(), "CreateLaunchTemplate") }) {
			s.t.Fatal("the template was not made again within a poll")
		}
	}, slowToCreate)
}

// A cost is the work for one pool. pages are those of the calls that fetch more of a cluster's
// groups, which EKS lists a hundred at a time and with no filter.
type cost struct{ compositions, writes, calls, pages, listed float64 }

// stagedEdit returns what it costs to take an edit of the class through its stages, one
// pool at a time. Polls are left out: they go on whether or not anything changes.
func stagedEdit(t *testing.T, pools int) (c cost) {
	t.Helper()
	play(t, func(s *scene) {
		s.editClass(twoStages)
		s.editClass(oneAtATime)
		for i := range pools {
			s.inTier([]string{"canary", "dev", "dev", "prod", "prod", "prod", "prod", "prod", "prod", "prod"}[i%10], fmt.Sprint("pool-", i))
		}
		done := func() bool {
			class := s.class()
			return class.Status.ObservedGeneration == class.Generation && class.Status.Pools != nil && int(class.Status.Pools.Settled) == pools &&
				class.Status.GetCondition(api.TypeProgressing).Reason == api.ReasonSettled
		}
		s.Run(time.Hour)
		s.await("the pools", done)
		s.forget()
		before := cost{compositions: float64(s.Compositions), writes: float64(s.Writes), listed: float64(s.Listed)}
		s.editClass(file(1))
		s.Run(time.Hour)
		for hours := 0; !done(); hours++ {
			if s.Run(time.Hour); hours > pools {
				t.Fatalf("the class has not settled: %+v", s.class().Status)
			}
		}
		s.want("rolls", pools, count[roll](s))
		n := float64(pools)
		c = cost{
			compositions: (float64(s.Compositions) - before.compositions) / n, writes: (float64(s.Writes) - before.writes) / n,
			calls: float64(len(s.AWS.Calls())) / n, listed: (float64(s.Listed) - before.listed) / n,
		}
		for _, call := range s.AWS.Calls() {
			if in, ok := call.Input.(*eks.ListNodegroupsInput); ok && in.NextToken != nil {
				c.pages += 1 / n
			}
		}
	}, roomy, func(o *world.Options) { o.Timing.Poll = 1000 * time.Hour })
	return c
}

var manyPools = flag.Int("pools", 80, "how many pools take a staged edit, to compare with a quarter as many")

func TestAStagedClassEditCostsTheSameForEachPoolHoweverMany(t *testing.T) {
	few, many := stagedEdit(t, *manyPools/4), stagedEdit(t, *manyPools)
	t.Logf("compositions, writes, calls, further pages and objects listed, for each of %d pools %.1f, and of %d %.1f", *manyPools/4, few, *manyPools, many)
	const slack = 1.3 // With the square, it would be 4.
	if many.compositions > slack*few.compositions || many.writes > slack*few.writes || many.calls-many.pages > slack*(few.calls-few.pages) || many.listed > slack*few.listed {
		t.Error("the cost for a pool has grown with their number")
	}
}
