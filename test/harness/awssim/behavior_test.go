package awssim_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

var token = new(strings.Repeat("t", 40))

func (w *world) group() *awssim.Group { return w.Snapshot().Group(*pool) }

func (w *world) status() string { return string(w.describe().Status) }

func (w *world) deleteGroup() (*eks.DeleteNodegroupOutput, error) {
	return w.eks.DeleteNodegroup(w.t.Context(), &eks.DeleteNodegroupInput{ClusterName: cluster, NodegroupName: pool})
}

func (w *world) update(in eks.UpdateNodegroupVersionInput) (*eks.UpdateNodegroupVersionOutput, error) {
	in.ClusterName, in.NodegroupName = cluster, pool
	return w.eks.UpdateNodegroupVersion(w.t.Context(), &in)
}

func (w *world) taint(key string) (*eks.UpdateNodegroupConfigOutput, error) {
	return w.eks.UpdateNodegroupConfig(w.t.Context(), &eks.UpdateNodegroupConfigInput{
		ClusterName: cluster, NodegroupName: pool,
		Taints: &ekstypes.UpdateTaintsPayload{AddOrUpdateTaints: []ekstypes.Taint{{Key: &key, Effect: ekstypes.TaintEffectNoSchedule}}},
	})
}

func (w *world) addVersion(userData string, clientToken *string) (*ec2.CreateLaunchTemplateVersionOutput, error) {
	return w.ec2.CreateLaunchTemplateVersion(w.t.Context(), &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateName: pool, LaunchTemplateData: withUserData(userData), ClientToken: clientToken,
	})
}

// deleteVersionInUse returns how many versions the template has left.
func (w *world) deleteVersionInUse() int {
	must(w.ec2.ModifyLaunchTemplate(w.t.Context(), &ec2.ModifyLaunchTemplateInput{LaunchTemplateName: pool, DefaultVersion: new("2")}))
	must(w.ec2.DeleteLaunchTemplateVersions(w.t.Context(), &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateName: pool, Versions: []string{"1"}}))
	return len(w.Snapshot().Template(*pool).Versions)
}

func TestEachBehaviorChangesWhatACallerSees(t *testing.T) {
	failRoll := func(w *world) {
		w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}})
		must(w.update(eks.UpdateNodegroupVersionInput{ClientRequestToken: token}))
		time.Sleep(time.Hour)
	}
	probes := map[string]struct {
		off, on any
		probe   func(*world) any
	}{
		"FailureRepointsBack": {int64(2), int64(1), func(w *world) any { failRoll(w); return w.group().AutoScaling.Launches.Number }},
		"HidesBlockScaleDown": {int32(0), int32(2), func(w *world) any { return w.endedBlock().Size.Desired }},
		"CopiesAtEveryUpdate": {0, 2, func(w *world) any {
			must(w.update(eks.UpdateNodegroupVersionInput{ReleaseVersion: new(awssim.PreviousRelease)}))
			time.Sleep(time.Hour)
			return w.group().Updates[0].Replaced
		}},
		"NoVersionBetween": {"", "InvalidParameterException", func(w *world) any {
			must(0, w.UpgradeCluster(*cluster, "1.35"))
			return code(w.update(eks.UpdateNodegroupVersionInput{Version: new("1.34")}))
		}},
		"ReportsTargetDuringUpdate": {"1", "2", func(w *world) any {
			must(w.roll(2))
			return *w.describe().LaunchTemplate.Version
		}},
		"ConfigUpdateStaysActive": {"UPDATING ResourceInUseException", "ACTIVE ResourceInUseException", func(w *world) any {
			must(w.taint("a"))
			return w.status() + " " + code(w.roll(2))
		}},
		"DeleteCancelsUpdate":   {"ResourceInUseException", "", func(w *world) any { must(w.roll(2)); return code(w.deleteGroup()) }},
		"DeletedSourceDegrades": {"ACTIVE", "DEGRADED", func(w *world) any { w.deleteVersionInUse(); return w.status() }},
		"RepointDegrades":       {"ACTIVE", "DEGRADED", func(w *world) any { must(0, w.Repoint(*cluster, *pool, "", 0)); return w.status() }},
		"ProtectsVersionsInUse": {1, 2, func(w *world) any { return w.deleteVersionInUse() }},
		"InstancesNameSource": {false, true, func(w *world) any {
			return w.group().AutoScaling.Instances[0].Tags["aws:ec2launchtemplate:id"] == w.group().Template.TemplateID
		}},
		"AlwaysMixedInstances": {false, true, func(w *world) any {
			return must(w.asg.DescribeAutoScalingGroups(w.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{
				AutoScalingGroupNames: []string{w.group().AutoScaling.Name},
			})).AutoScalingGroups[0].MixedInstancesPolicy != nil
		}},
		"UnlimitedMergedUserData": {ekstypes.UpdateStatusFailed, ekstypes.UpdateStatusSuccessful, func(w *world) any {
			must(w.addVersion(strings.Replace(stub("one"), "fetch", strings.Repeat("#", 15000), 1), nil))
			must(w.roll(3))
			time.Sleep(time.Hour)
			return w.group().Updates[0].Status
		}},
		"AllowsDowngrade": {"InvalidParameterException", "", func(w *world) any {
			must(w.roll(2))
			time.Sleep(time.Hour)
			return code(w.update(eks.UpdateNodegroupVersionInput{ReleaseVersion: new(awssim.PreviousRelease)}))
		}},
		"LongTaintKeys": {"InvalidParameterException", "", func(w *world) any { return code(w.taint("example.com/" + strings.Repeat("a", 60))) }},
		"IgnoresTokenMismatch": {"IdempotentParameterMismatch", "", func(w *world) any {
			must(w.addVersion("a", token))
			return code(w.addVersion("b", token))
		}},
		"ForgetsFailedTokens": {1, 2, func(w *world) any {
			failRoll(w)
			must(w.update(eks.UpdateNodegroupVersionInput{ClientRequestToken: token}))
			return len(w.group().Updates)
		}},
		"MissingBucketForbidden": {"NotFound", "Forbidden", func(w *world) any {
			return code(w.s3.HeadObject(w.t.Context(), &s3.HeadObjectInput{Bucket: new("no-such-bucket"), Key: pool}))
		}},
		"TokenLifetime": {int64(3), int64(4), func(w *world) any {
			must(w.addVersion("a", token))
			time.Sleep(time.Hour)
			return *must(w.addVersion("a", token)).LaunchTemplateVersion.VersionNumber
		}},
	}

	for field := range reflect.TypeFor[awssim.Behavior]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			tc, ok := probes[field.Name]
			if !ok {
				t.Fatal("no probe shows this behavior")
			}
			var behavior awssim.Behavior
			slowly(t, behavior, func(w *world) { w.running(); w.want("without it", tc.off, tc.probe(w)) })
			if value := reflect.ValueOf(&behavior).Elem().FieldByIndex(field.Index); value.CanInt() {
				value.SetInt(int64(time.Minute))
			} else {
				value.SetBool(true)
			}
			slowly(t, behavior, func(w *world) { w.running(); w.want("with it", tc.on, tc.probe(w)) })
		})
	}
}

func TestRandomBehaviorDrawsEveryAlternative(t *testing.T) {
	for field := range reflect.TypeFor[awssim.Behavior]().Fields() {
		drawn := map[string]bool{}
		for seed := range uint64(32) {
			drawn[fmt.Sprint(reflect.ValueOf(awssim.RandomBehavior(seed)).FieldByIndex(field.Index))] = true
		}
		if len(drawn) < 2 {
			t.Errorf("%s is always %v", field.Name, drawn)
		}
	}
}
