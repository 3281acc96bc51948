package scenarios

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// refuse fails all calls of an operation.
func (s *scene) refuse(operation string, with func(service string) *awssim.Error) (allow func()) {
	return s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
		if call.Operation == operation {
			return with(call.Service)
		}
		return nil
	}})
}

func (s *scene) deny(operation string) (allow func()) { return s.refuse(operation, awssim.Denied) }

// undisturbed reports whether some pools have settled. It fails the test if one is degraded.
func undisturbed(pools ...*subject) bool {
	for _, p := range pools {
		if p.condition(api.TypeDegraded).Status == corev1.ConditionTrue {
			p.s.t.Fatalf("degraded: %s", p)
		}
	}
	return len(saying(pools, api.ReasonSettled)) == len(pools)
}

func TestASettledPoolWritesNothingInAHundredPolls(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, otherTypes, "labels: {a: a, b: b}, tags: {a: a, b: b}, securityGroups: [db, cache]",
			"taints: [{key: b, effect: NoExecute}, {key: a, value: a, effect: NoSchedule}]")
		before := s.Writes
		s.polls(50)
		s.RestartProvider(time.Second)
		s.polls(50)
		s.want("writes to Kubernetes", before, s.Writes)

		p.apply("instanceTypes: [m6i.large, m5.large], securityGroups: [cache, db]",
			"taints: [{key: a, value: a, effect: NoSchedule}, {key: b, effect: NoExecute}]")
		s.wantWrites()
		p.wantVersions(1)
	}, func(o *world.Options) { o.AWS.PageSize = 1 })
}

func TestASettledPoolCostsAtMostFourReadsAPoll(t *testing.T) {
	play(t, func(s *scene) {
		var pools []*subject
		for i := range 25 {
			pools = append(pools, s.create(fmt.Sprint("pool-", i), []string{inS3, ""}[i%2]))
		}
		s.settle(pools...)
		s.forget()
		s.polls(10)
		// A group is described once in each of its polls.
		reads := float64(len(s.AWS.Calls())) / float64(count[eks.DescribeNodegroupInput](s))
		if t.Logf("%.2f reads for each pool and poll", reads); reads > 4 {
			t.Error("want at most 4")
		}
		if polls := count[eks.DescribeNodegroupInput](s) / len(pools); polls > 13 {
			t.Errorf("each group was described %d times in 12.5 intervals", polls)
		}
	})
}

func TestUnderHeavyThrottlingAllConvergesAndNoPoolIsDegraded(t *testing.T) {
	play(t, func(s *scene) {
		var pools []*subject
		for _, name := range []string{"a", "b", "c", "d"} {
			pools = append(pools, s.create(name, inS3, threeNodes))
		}
		for _, edit := range []string{"", file(1), "size: {max: 5}, tags: {team: pay}", otherTypes} {
			for _, p := range pools {
				p.edit(edit)
			}
			s.await("all to settle", func() bool { return undisturbed(pools...) })
		}
		for _, p := range pools {
			s.want("types", 2, len(p.group().InstanceTypes))
			p.delete()
		}
		for _, p := range pools {
			p.awaitGone()
		}
		s.want("leftovers", []string{}, s.AWS.Leftovers())
		s.want("warnings", []world.Event{}, slices.DeleteFunc(s.Events, func(e world.Event) bool { return e.Type != corev1.EventTypeWarning }))
		s.want("the 400 kind was met", true, slices.ContainsFunc(s.AWS.Calls(), func(c awssim.Call) bool { return c.Code() == awssim.ThrottledAsBadRequest().Code }))
	}, func(o *world.Options) { o.AWS.Throttling = awssim.Throttling{Rates: true, Chance: 0.5} })
}

func TestThrottlingThatLooksLikeABadRequestIsNoFailure(t *testing.T) {
	type write struct{ operation, edit string }
	playEach(t, map[string]write{
		"Creation": {"CreateNodegroup", otherTypes}, "Roll": {"UpdateNodegroupVersion", file(1)},
		"Size": {"UpdateNodegroupConfig", "size: {max: 5}"}, "Deletion": {"DeleteNodegroup", otherTypes},
	}, func(s *scene, c write) {
		p := s.running()
		allow := s.refuse(c.operation, func(string) *awssim.Error { return awssim.ThrottledAsBadRequest() })
		p.edit(c.edit)
		s.want("settled while throttled", false, s.Until(45*time.Minute, func() bool { return undisturbed(p) }))
		allow()
		s.await("the pool to settle", func() bool { return undisturbed(p) })
	})
}

func TestADeniedCallIsNamedOnThePoolAndNothingIsLost(t *testing.T) {
	operations := map[string]string{}
	for _, operation := range []string{"PutObject", "HeadObject", "CreateLaunchTemplateVersion", "DescribeAutoScalingGroups", "DescribeInstances", "DeleteLaunchTemplateVersions"} {
		operations[operation] = operation
	}
	playEach(t, operations, func(s *scene, operation string) {
		p := s.running(inS3, "revisionHistoryLimit: 0")
		allow := s.deny(operation)
		p.edit(file(1))
		s.polls(2)
		p.wantReason(api.ReasonAWSError, operation)
		p.wantReady()
		s.want("the first version", int64(1), p.versions()[0])
		allow()
		p.settle()
		p.wantVersions(2)
	})
}

func TestATightenedPolicyOrAMissingSecretChangesNothingInAWS(t *testing.T) {
	play(t, func(s *scene) {
		s.secret(script("token"))
		p := s.running(rotating)
		s.editClass("policy: {maxSize: 5}")
		s.rest()
		p.wantReason(api.ReasonPolicyViolated, "spec.size.max")
		p.wantReady()
		s.revertClass()
		p.edit("userData: {contentFrom: {secretKeyRef: {key: other}}}")
		s.rest()
		p.wantReason(api.ReasonContentMissing, "other")
		p.revert()
		p.settle()
		s.wantWrites()
	})
}
