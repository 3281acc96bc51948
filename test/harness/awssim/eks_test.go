package awssim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestCreateNodegroupRefuses(t *testing.T) {
	type (
		data  = ec2types.RequestLaunchTemplateData
		input = eks.CreateNodegroupInput
	)
	image := new(awssim.GoldenImage)
	for name, spoil := range map[string]func(*data, *input){
		"DiskSize":         func(_ *data, in *input) { in.DiskSize = new(int32(20)) },
		"ImageAndAMIType":  func(d *data, in *input) { d.ImageId, in.AmiType = image, ekstypes.AMITypesAl2023X8664Standard },
		"ImageAndVersion":  func(d *data, in *input) { d.ImageId, in.Version = image, new(awssim.DefaultVersion) },
		"TypesInBoth":      func(d *data, in *input) { d.InstanceType, in.InstanceTypes = "m6i.large", []string{"m6i.large"} },
		"Architecture":     func(_ *data, in *input) { in.InstanceTypes = []string{"m7g.large"} },
		"Shutdown":         func(d *data, _ *input) { d.InstanceInitiatedShutdownBehavior = "stop" },
		"IDAndName":        func(_ *data, in *input) { in.LaunchTemplate.Id = new("lt-0123456789abcdef0") },
		"MissingVersion":   func(_ *data, in *input) { in.LaunchTemplate.Version = new("2") },
		"OlderKubernetes":  func(_ *data, in *input) { in.Version = new("1.32") },
		"UnknownRelease":   func(_ *data, in *input) { in.ReleaseVersion = new("1.33.0-20000101") },
		"LongName":         func(_ *data, in *input) { in.NodegroupName = new(strings.Repeat("a", 64)) },
		"ReservedLabel":    func(_ *data, in *input) { in.Labels = map[string]string{"k8s.io/a": "b"} },
		"ReservedTag":      func(_ *data, in *input) { in.Tags = map[string]string{"aws:a": "b"} },
		"KubernetesEffect": func(_ *data, in *input) { in.Taints = []ekstypes.Taint{{Key: new("a"), Effect: "NoSchedule"}} },
		"ShortToken":       func(_ *data, in *input) { in.ClientRequestToken = new("short") },
		"UnknownSubnet":    func(_ *data, in *input) { in.Subnets = []string{"subnet-1"} },
	} {
		t.Run(name, func(t *testing.T) {
			w, d, in := newWorld(t, awssim.Options{}), withUserData(""), groupInput()
			spoil(d, in)
			must(w.template(d))
			w.want("code", "InvalidParameterException", code(w.eks.CreateNodegroup(t.Context(), in)))
		})
	}
}

func TestUserDataThatEKSCannotMergeFailsCreation(t *testing.T) {
	for _, userData := range []string{"#!/bin/sh\n", strings.Replace(stub("a"), "fetch", strings.Repeat("#", 15000), 1)} {
		w := newWorld(t, awssim.Options{})
		must(w.template(withUserData(userData)))
		must(w.eks.CreateNodegroup(t.Context(), groupInput()))
		w.want("status", ekstypes.NodegroupStatusCreateFailed, w.describe().Status)
	}
}

func TestRollAndTeardown(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		ctx := w.t.Context()
		w.running()
		must(w.roll(2))
		w.want("second update", "ResourceInUseException", code(w.roll(1)))
		w.want("nodes at the start", []int64{1, 1, 2}, w.nodes())
		time.Sleep(4 * time.Minute)
		w.want("nodes halfway", []int64{1, 2, 2}, w.nodes())
		time.Sleep(time.Hour)
		w.want("nodes at the end", []int64{2, 2}, w.nodes())
		w.want("release, which was left out", awssim.DefaultRelease, *w.describe().ReleaseVersion)

		name := *w.describe().Resources.AutoScalingGroups[0].Name
		launches := must(w.asg.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})).AutoScalingGroups[0].LaunchTemplate
		w.want("launches EKS's copy", true, strings.HasPrefix(*launches.LaunchTemplateName, "eks-"))
		live := must(w.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{
			{Name: new("tag:eks:nodegroup-name"), Values: []string{"pool"}}, {Name: new("instance-state-name"), Values: []string{"running"}},
		}}))
		w.want("running instances", 2, len(live.Reservations))

		must(w.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: cluster, NodegroupName: pool}))
		w.want("status", ekstypes.NodegroupStatusDeleting, w.describe().Status)
		time.Sleep(time.Hour)
		w.want("leftovers", []string{"launch template pool", "object s3://prod-user-data/one", "object s3://prod-user-data/two"}, w.Leftovers())
		w.want("violations", 0, len(w.Violations()))
	})
}

func TestFailedUpdateAndRevert(t *testing.T) {
	for back, launches := range map[bool]int64{false: 2, true: 1} {
		slowly(t, awssim.Behavior{FailureRepointsBack: back}, func(w *world) {
			w.running()
			release := w.Hold(awssim.Match{Work: awssim.VersionUpdate})
			id := must(w.roll(2)).Update.Id
			time.Sleep(time.Hour)
			w.want("status while held", ekstypes.NodegroupStatusUpdating, w.describe().Status)
			w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: "PodEvictionFailure", AfterNodes: 1})
			release()
			time.Sleep(time.Hour)

			failure := must(w.eks.DescribeUpdate(w.t.Context(), &eks.DescribeUpdateInput{Name: cluster, NodegroupName: pool, UpdateId: id})).Update.Errors[0]
			w.want("code", ekstypes.ErrorCodePodEvictionFailure, failure.ErrorCode)
			w.want("instances blamed", 1, len(failure.ResourceIds))
			w.want("reported version", "1", *w.describe().LaunchTemplate.Version)
			w.want("launched version", launches, w.Snapshot().Group("pool").AutoScaling.Source.Number)
			w.want("nodes", []int64{1, 2}, w.nodes())
			must(w.roll(1))
			time.Sleep(time.Hour)
			w.want("nodes after the revert", []int64{1, 1}, w.nodes())
		})
	}
}

func TestDegradedGroupTakesNoUpdate(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		w.want("degrade", nil, w.Degrade(*cluster, *pool, "IamNodeRoleNotFound", "gone"))
		w.want("update", "InvalidRequestException", code(w.roll(2)))
		w.want("heal", nil, w.Heal(*cluster, *pool))
		w.want("update", "", code(w.roll(2)))
	})
}

func TestViolations(t *testing.T) {
	type count = map[awssim.ViolationKind]int
	remove := &s3.DeleteObjectInput{Bucket: bucket, Key: new("one")}
	for name, tc := range map[string]struct {
		do   func(*world)
		want count
	}{
		"Intact":  {func(*world) {}, count{}},
		"Altered": {func(w *world) { w.put("one", "other") }, count{awssim.WrongChecksum: 3}},
		"DeletedWithItsTemplate": {func(w *world) {
			must(w.ec2.DeleteLaunchTemplate(w.t.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: pool}))
			must(w.s3.DeleteObject(w.t.Context(), remove))
		}, count{awssim.MissingObject: 3}},
		"DeletedByHand": {func(w *world) { must(w.Console(remove)) }, count{}},
		"Foreign": {func(w *world) {
			must(w.Console(&s3.PutObjectInput{Bucket: bucket, Key: new("theirs")}))
			w.put("theirs", "ours")
		}, count{awssim.TouchedForeign: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			slowly(t, awssim.Behavior{}, func(w *world) {
				w.running()
				tc.do(w)
				w.Reboot()
				w.Launch()
				w.want("violations", tc.want, kinds(w.Violations()))
			})
		})
	}
}
