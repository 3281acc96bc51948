package awssim_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func (w *world) terminate(id string, decrement bool) string {
	return code(w.asg.TerminateInstanceInAutoScalingGroup(w.t.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &id, ShouldDecrementDesiredCapacity: &decrement,
	}))
}

func (w *world) lastCall() awssim.Call {
	calls := w.Calls()
	return calls[len(calls)-1]
}

// wishes says what EKS wants of each node: d for a drain, c for a cordon alone, and - for nothing.
func (w *world) wishes() string {
	var all strings.Builder
	for _, m := range w.Machines() {
		switch {
		case m.Draining:
			all.WriteString("d")
		case m.Cordoned:
			all.WriteString("c")
		default:
			all.WriteString("-")
		}
	}
	return all.String()
}

func (w *world) drain() {
	for _, m := range w.Machines() {
		if m.Draining {
			w.Drained(m.ID)
		}
	}
}

func attached(t *testing.T, test func(*world)) {
	t.Helper()
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.Attach(*cluster)
		w.running()
		test(w)
	})
}

func TestTerminatingAnInstanceKeepsToTheMinimum(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		first, second := w.Machines()[0].ID, w.Machines()[1].ID
		w.want("an unknown instance", "ValidationError", w.terminate("i-00000000000000000", true))
		w.want("above the minimum", "", w.terminate(first, true))
		w.want("the resource", true, strings.HasSuffix(w.lastCall().Needs[0].Resource, ":autoScalingGroupName/"+w.group().AutoScaling.Name))
		w.want("the cause", awssim.ByTermination, w.EndedBy(first))
		w.want("EKS's desired size", int32(1), *w.describe().ScalingConfig.DesiredSize)
		w.want("the same again", "ValidationError", w.terminate(first, false))
		w.want("at the minimum", "ValidationError", w.terminate(second, true))
		w.want("with no decrement", "", w.terminate(second, false))
		w.want("its replacement", true, len(w.Machines()) == 1 && w.Machines()[0].ID != second)
	})
}

func TestAConsoleKeepsItsEndAndOutlivesItsInstance(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		w.SetConsole(func(m awssim.Machine) string { return strings.Repeat(".", 1<<17) + m.ID })
		read := func(id string) (*ec2.GetConsoleOutputOutput, error) {
			return w.ec2.GetConsoleOutput(w.t.Context(), &ec2.GetConsoleOutputInput{InstanceId: &id})
		}
		id := w.Machines()[0].ID
		w.terminate(id, false)
		w.want("while pending", (*string)(nil), must(read(w.Machines()[1].ID)).Output)
		time.Sleep(30 * time.Minute)
		text := string(must(base64.StdEncoding.DecodeString(*must(read(id)).Output)))
		w.want("the last 64 KB", true, len(text) == 1<<16 && strings.HasSuffix(text, id))
		w.want("the tag that IAM sees", *pool, w.lastCall().ResourceTags["eks:nodegroup-name"])
		time.Sleep(time.Hour)
		w.want("much later", "InvalidInstanceID.NotFound", code(read(id)))
	})
}

func TestAMachineHasItsOwnReleaseAndItsGroupsPresentTaints(t *testing.T) {
	attached(t, func(w *world) {
		must(w.taint("a"))
		time.Sleep(time.Minute)
		must(w.roll(2))
		old, successor := w.Machines()[0], w.Machines()[2]
		w.want("the provider ID", "aws:///eu-west-1a/"+old.ID, old.ProviderID)
		w.want("taints", 1, len(old.Taints))
		w.want("releases", []string{awssim.PreviousRelease, awssim.DefaultRelease}, []string{old.Release, successor.Release})
		w.want("booted", []bool{true, false}, []bool{old.Booted, successor.Booted})
		w.want("user data", "two", awssim.References(successor.UserData)[0].Key)
	})
}

func TestARollWaitsForEachDrain(t *testing.T) {
	attached(t, func(w *world) {
		first := w.Machines()[0].ID
		must(w.roll(2))
		w.want("before the successor is Ready", "---", w.wishes())
		time.Sleep(10 * time.Minute)
		w.want("after it", "dc-", w.wishes())
		w.drain()
		w.want("the cause", awssim.ByRoll, w.EndedBy(first))
		time.Sleep(10 * time.Minute)
		w.want("the second node", "d--", w.wishes())
		w.drain()
		w.want("the update", ekstypes.UpdateStatusSuccessful, w.group().Updates[0].Status)
		w.want("nodes", []int64{2, 2}, w.nodes())
	})
}

func TestADrainThatDoesNotEndFailsARoll(t *testing.T) {
	attached(t, func(w *world) {
		must(w.roll(2))
		time.Sleep(20 * time.Minute)
		w.want("pods go back", "--d", w.wishes())
		w.drain()
		w.want("the error", ekstypes.ErrorCodePodEvictionFailure, w.group().Updates[0].Errors[0].ErrorCode)
		w.want("nodes", []int64{1, 1}, w.nodes())
	})
}

func TestAForcedRollGivesUpOnADrain(t *testing.T) {
	attached(t, func(w *world) {
		first := w.Machines()[0].ID
		must(w.update(eks.UpdateNodegroupVersionInput{Force: true}))
		time.Sleep(40 * time.Minute)
		w.want("the cause", awssim.ByForcedRoll, w.EndedBy(first))
		w.want("the update", ekstypes.UpdateStatusSuccessful, w.group().Updates[0].Status)
	})
}

func TestANodeThatIsNeverReadyFailsARoll(t *testing.T) {
	attached(t, func(w *world) {
		must(w.roll(2))
		w.NeverReady(w.Machines()[2].ID)
		time.Sleep(time.Hour)
		w.want("the error", ekstypes.ErrorCodeNodeCreationFailure, w.group().Updates[0].Errors[0].ErrorCode)
		w.want("nodes", []int64{1, 1}, w.nodes())
	})
}

func TestADeletionWaitsForNoDrain(t *testing.T) {
	attached(t, func(w *world) {
		first := w.Machines()[0].ID
		must(w.deleteGroup())
		w.want("at once", "dd", w.wishes())
		time.Sleep(5 * time.Minute)
		w.want("the cause", awssim.ByDeletion, w.EndedBy(first))
	})
}

func TestALowerMaximumDrainsNothing(t *testing.T) {
	attached(t, func(w *world) {
		before := w.Machines()
		must(w.eks.UpdateNodegroupConfig(w.t.Context(), &eks.UpdateNodegroupConfigInput{
			ClusterName: cluster, NodegroupName: pool, ScalingConfig: &ekstypes.NodegroupScalingConfig{MaxSize: new(int32(1)), DesiredSize: new(int32(1))},
		}))
		time.Sleep(time.Minute)
		w.want("causes", []awssim.Cause{"", awssim.ByConfigUpdate}, slices.Sorted(slices.Values([]awssim.Cause{w.EndedBy(before[0].ID), w.EndedBy(before[1].ID)})))
	})
}

func TestARollCanKeepItsSurge(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.running()
		w.Configure(func(o *awssim.Options) { o.RollsKeepSurge = true })
		must(w.roll(2))
		time.Sleep(time.Hour)
		w.want("the size", awssim.Size{Min: 1, Max: 4, Desired: 4}, w.group().Size)
		w.want("nodes", []int64{2, 2, 2, 2}, w.nodes())
	})
}

func TestEKSScalesACapacityBlockToZero(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		w.want("the size", awssim.Size{Max: 2}, w.endedBlock().Size)
		w.want("machines", 0, len(w.Machines()))
	})
}

// endedBlock returns a group whose capacity block is about to end.
func (w *world) endedBlock() *awssim.Group {
	name := new("block")
	w.AddReservation(awssim.Reservation{ID: "cr-1", InstanceType: "p5.48xlarge", Zone: "eu-west-1a"})
	must(w.ec2.CreateLaunchTemplate(w.t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
		InstanceType:          ec2types.InstanceTypeP548xlarge,
		InstanceMarketOptions: &ec2types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: ec2types.MarketTypeCapacityBlock},
		CapacityReservationSpecification: &ec2types.LaunchTemplateCapacityReservationSpecificationRequest{
			CapacityReservationTarget: &ec2types.CapacityReservationTarget{CapacityReservationId: new("cr-1")},
		},
	}}))
	in := groupInput()
	in.NodegroupName, in.LaunchTemplate.Name, in.CapacityType = name, name, ekstypes.CapacityTypesCapacityBlock
	must(w.eks.CreateNodegroup(w.t.Context(), in))
	time.Sleep(time.Hour)
	must(0, w.EndCapacityBlock(*cluster, *name))
	return w.Snapshot().Group(*name)
}
