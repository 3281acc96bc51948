package awssim_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestAFailedCreationCanOnlyBeDeleted(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.Creation, Group: "other*"}, Code: "NotThisOne"})
		w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.Creation, Group: "po*"}})
		w.running()
		w.want("status", "CREATE_FAILED", w.status())
		issue := w.describe().Health.Issues[0]
		w.want("code", ekstypes.NodegroupIssueCodeNodeCreationFailure, issue.Code)
		w.want("instances blamed", 2, len(issue.ResourceIds))
		w.want("update", "InvalidRequestException", code(w.roll(2)))
		w.want("creation", "ResourceInUseException", code(w.eks.CreateNodegroup(w.t.Context(), groupInput())))

		must(w.deleteGroup())
		time.Sleep(time.Hour)
		must(w.eks.CreateNodegroup(w.t.Context(), groupInput()))
		time.Sleep(time.Hour)
		w.want("status once the fault has struck", "ACTIVE", w.status())
	})
}

func TestAFailedDeletionKeepsItsNodesUntilAnotherSucceeds(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		cancel := w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.Deletion}, Always: true})
		for range 2 {
			must(w.deleteGroup())
			time.Sleep(time.Hour)
			w.want("status", "DELETE_FAILED", w.status())
			w.want("issues", 1, len(w.describe().Health.Issues))
			w.want("nodes", []int64{1, 1}, w.nodes())
		}
		cancel()
		must(w.deleteGroup())
		time.Sleep(time.Hour)
		w.want("groups", 0, len(w.Snapshot().Groups))
	})
}

func TestAFailedUpdateOfTheConfigurationChangesNothing(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.ConfigUpdate}})
		for taints, status := range []ekstypes.UpdateStatus{ekstypes.UpdateStatusFailed, ekstypes.UpdateStatusSuccessful} {
			must(w.taint("a"))
			time.Sleep(time.Hour)
			w.want("the update's status", status, w.group().Updates[taints].Status)
			w.want("taints", taints, len(w.describe().Taints))
		}
	})
}

func TestForcePassesOnlyAnEviction(t *testing.T) {
	for fault, status := range map[string]ekstypes.UpdateStatus{"PodEvictionFailure": ekstypes.UpdateStatusSuccessful, "NodeCreationFailure": ekstypes.UpdateStatusFailed} {
		slowly(t, awssim.Behavior{}, func(w *world) {
			w.running()
			w.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: fault})
			must(w.update(eks.UpdateNodegroupVersionInput{Force: true}))
			time.Sleep(time.Hour)
			w.want(fault, status, w.group().Updates[0].Status)
		})
	}
}

func TestQuotas(t *testing.T) {
	w := newWorld(t, awssim.Options{Quotas: awssim.Quotas{GroupsPerCluster: 1, NodesPerGroup: 5, Templates: 1, VersionsPerTemplate: 2}})
	must(w.template(withUserData("")))
	w.want("a second template", "LaunchTemplateLimitExceeded",
		code(w.ec2.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: new("other"), LaunchTemplateData: withUserData("")})))
	w.want("a second version", "", code(w.addVersion("", nil)))
	w.want("a third version", "VersionLimitExceeded", code(w.addVersion("", nil)))

	create := func(name string, nodes int32) string {
		in := groupInput()
		in.NodegroupName, in.ScalingConfig = &name, &ekstypes.NodegroupScalingConfig{MinSize: new(int32(1)), DesiredSize: new(int32(1)), MaxSize: &nodes}
		return code(w.eks.CreateNodegroup(t.Context(), in))
	}
	w.want("six nodes", "ResourceLimitExceededException", create("first", 6))
	w.want("five nodes", "", create("first", 5))
	w.want("a second group", "ResourceLimitExceededException", create("second", 5))
}

func TestASeedRepeatsItsAnswers(t *testing.T) {
	story := func(seed uint64) (text string) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, awssim.Options{Seed: seed, Durations: awssim.RealisticDurations(), LaunchChance: 0.2})
			w.running()
			w.Configure(func(o *awssim.Options) { o.Throttling.Chance = 0.3 })
			var codes []string
			for i := range 30 {
				codes = append(codes, code(w.roll(1+i%2)))
				time.Sleep(time.Minute)
			}
			text = fmt.Sprint(codes, string(must(json.Marshal(w.Snapshot()))))
		})
		return text
	}
	w := &world{t: t}
	w.want("one seed twice", story(1), story(1))
	w.want("two seeds agree", false, story(1) == story(2))
}
