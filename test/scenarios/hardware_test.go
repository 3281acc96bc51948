package scenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

func TestWhatEC2WouldRefuseIsNamedBeforeAnyWrite(t *testing.T) {
	const a, gpu = "zones: [eu-west-1a], ", "instanceTypes: [p5.48xlarge], "
	playEach(t, map[string]struct{ pool, says string }{
		"NoSuchType":             {"instanceTypes: [m6z.large]", "spec.instanceTypes: EC2 has no type m6z.large"},
		"ATypeThatAZoneLacks":    {"instanceTypes: [c5.large]", "spec.zones: eu-west-1b does not offer c5.large"},
		"NoAdapter":              {a + "efa: {}", "spec.efa: m6i.large takes no"},
		"TooManyAdapters":        {a + "instanceTypes: [p4d.24xlarge], efa: {interfaces: 5}", "spec.efa.interfaces: p4d.24xlarge takes at most 4"},
		"AdaptersOnOtherCards":   {a + "instanceTypes: [p5.48xlarge, p6-b300.48xlarge], efa: {}", "other network cards"},
		"TooManyCores":           {"cpu: {cores: 8, threadsPerCore: 1}", "spec.cpu: m6i.large takes the cores [1]"},
		"NoSuchPlacementGroup":   {a + "placementGroup: far", "spec.placementGroup: there is no"},
		"BurstableInACluster":    {a + "instanceTypes: [t3.large], placementGroup: close", "spec.placementGroup: t3.large cannot be"},
		"NoSuchReservation":      {a + "capacityReservation: {id: cr-0b}", "spec.capacityReservation.id: there is no"},
		"AnEndedReservation":     {a + "capacityReservation: {id: cr-0e}", "cr-0e is expired"},
		"AReservationOfAnother":  {a + gpu + "capacityReservation: {id: cr-0a}", "spec.instanceTypes: reservation cr-0a is for m6i.large"},
		"AReservationElsewhere":  {"zones: [eu-west-1b], capacityReservation: {id: cr-0a}", "spec.zones: reservation cr-0a is in eu-west-1a"},
		"NoSuchSnapshot":         {"volumes: {additional: [{deviceName: sdf, size: 9Gi, snapshotId: snap-0b}]}", "spec.volumes.additional[0].snapshotId"},
		"SmallerThanItsSnapshot": {"volumes: {additional: [{deviceName: sdf, size: 9Gi, snapshotId: snap-0a}]}", "spec.volumes.additional[0].size: 9Gi is smaller"},
		"SmallerThanItsImage":    {"image: {name: golden}, volumes: {root: {size: 9Gi}}", "spec.volumes.root.size: 9Gi is smaller"},
		"AnOlderVersion":         {`kubernetesVersion: "1.32"`, "spec.kubernetesVersion"},
	}, func(s *scene, c struct{ pool, says string }) {
		s.AWS.WithdrawType("c5.large", "eu-west-1b")
		s.AWS.AddReservation(awssim.Reservation{ID: "cr-0e", InstanceType: "m6i.large", Zone: "eu-west-1a", Ends: time.Now()})
		p := s.create("web", inS3, c.pool)
		s.rest()
		p.wantReason(api.ReasonInvalidSpec, c.says)
		s.wantWrites()

		p.revert()
		p.settle()
		if strings.HasPrefix(c.pool, "kubernetesVersion") {
			return // A group that runs is refused an older version by the function.
		}
		s.forget()
		p.edit(c.pool)
		s.rest()
		p.wantReason(api.ReasonInvalidSpec, c.says)
		p.wantReady()
		s.wantWrites()
	})
}

func TestAPoolGoesOnOnceWhatItNamesExists(t *testing.T) {
	play(t, func(s *scene) {
		p := s.create("web", "placementGroup: late")
		s.rest()
		s.AWS.AddPlacementGroup("late", "spread")
		s.polls(1)
		p.settle()
		p.wantStored("Placement: {GroupName: late}")
	})
}

func TestPoolsOfOneAccountShareWhatEC2SaysOfAType(t *testing.T) {
	play(t, func(s *scene) {
		s.running()
		s.forget()
		s.fleet([]string{"a", "b", "c"})
		s.want("reads of types", 0, count[ec2.DescribeInstanceTypesInput](s)+count[ec2.DescribeInstanceTypeOfferingsInput](s))
	})
}

func TestAPolicyThatDeniesReadsOfMachinesStopsNoPool(t *testing.T) {
	play(t, func(s *scene) {
		denied := []string{"DescribeInstanceTypes", "DescribeInstanceTypeOfferings", "DescribePlacementGroups", "DescribeCapacityReservations", "DescribeSnapshots"}
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if slices.Contains(denied, call.Operation) {
				return awssim.Denied(call.Service)
			}
			return nil
		}})
		s.RestartProvider(time.Second)
		p := s.running("instanceTypes: [p5.48xlarge], zones: [eu-west-1a], efa: {interfaces: 2}, placementGroup: close")
		s.want("adapters", 2, len(p.group().Template.Data.NetworkInterfaces))
		checks := s.class().Status.GetCondition(api.TypeMachineChecks)
		s.want("the reason", api.ReasonAccessDenied, checks.Reason)
		s.wantText("the message", checks.Message, denied...)

		denied = nil
		s.polls(2)
		s.want("with the new policy", corev1.ConditionTrue, s.class().Status.GetCondition(api.TypeMachineChecks).Status)
	})
}

func TestNodesStartWhereTheAccountPutsTagsInMetadata(t *testing.T) {
	play(t, func(s *scene) { s.running().wantHealthy() }, func(o *world.Options) { o.AWS.TagsInMetadata = true })
}

func TestTheAutoscalerLearnsWhatAnEmptyPoolsNodesWouldHave(t *testing.T) {
	const prefix = "k8s.io/cluster-autoscaler/node-template/"
	playEach(t, map[string]struct{ pool, key, want string }{
		"Storage":      {"volumes: {root: {size: 200Gi}}", "resources/ephemeral-storage", "179Gi"},
		"Bottlerocket": {"image: {family: Bottlerocket}, volumes: {data: {size: 100Gi}}", "resources/ephemeral-storage", "89Gi"},
		"TheTeamsOwn":  {"tags: {" + prefix + "resources/ephemeral-storage: 1Gi}", "resources/ephemeral-storage", "1Gi"},
		"Windows":      {"image: {family: Windows}", "label/kubernetes.io/os", "windows"},
		"Addresses":    {"image: {family: Windows}", "resources/vpc.amazonaws.com/PrivateIPv4Address", "5"},
	}, func(s *scene, c struct{ pool, key, want string }) {
		s.want(c.key, c.want, s.running("size: {min: 0}", c.pool).group().AutoScaling.Tags[prefix+c.key])
	})
}

func TestATagForTheAutoscalerAloneRollsNoNode(t *testing.T) {
	play(t, func(s *scene) {
		const key = "k8s.io/cluster-autoscaler/node-template/resources/example.com/dongle"
		p := s.running()
		for _, value := range []string{"1", "2"} {
			p.apply(fmt.Sprintf("tags: {%s: %q}", key, value))
			s.want("the tag", value, p.group().AutoScaling.Tags[key])
			s.wantNodesKept()
		}
		p.wantVersions(1)
	})
}

func TestASettingThatEKSRefusesHoldsNoSizeBack(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if in, ok := call.Input.(*eks.UpdateNodegroupConfigInput); ok && in.NodeRepairConfig != nil {
				return &awssim.Error{Status: 400, Code: "InvalidParameterException", Message: "Node repair is not supported in this region"}
			}
			return nil
		}})
		p.edit("size: {min: 6, max: 20}, repair: {enabled: true}")
		s.Run(5 * time.Minute)
		s.want("the size", awssim.Size{Min: 6, Max: 20, Desired: 6}, p.group().Size)
		s.polls(2)
		s.want("degraded", corev1.ConditionTrue, p.condition(api.TypeDegraded).Status)
		s.wantText("the cause", p.condition(api.TypeDegraded).Message, "not supported in this region")
	})
}

func TestRepairRulesChangeInPlaceAndCanBeTakenAway(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("repair: {enabled: true}")
		p.apply("repair: {maxParallel: 2, maxUnhealthy: 30%, overrides: [{condition: A, reason: B, waitMinutes: 10, action: Reboot}]}")
		sent := only[configure](s).NodeRepairConfig
		s.want("the limits", []int32{2, 30, 10}, []int32{
			*sent.MaxParallelNodesRepairedCount, *sent.MaxUnhealthyNodeThresholdPercentage, *sent.NodeRepairConfigOverrides[0].MinRepairWaitTimeMins,
		})
		s.forget()
		p.revert()
		p.settle()
		s.want("the limit afterwards", (*int32)(nil), only[configure](s).NodeRepairConfig.MaxParallelNodesRepairedCount)
		s.wantNodesKept()
	})
}

func TestTheInitialSizeBlocksNoLaterBounds(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("size: {min: 1, initial: 2, max: 3}")
		p.apply("size: {min: 5, max: 9}")
		s.want("the size", awssim.Size{Min: 5, Max: 9, Desired: 5}, p.group().Size)
	})
}

func TestAnImageInAnUnknownNamespaceFailsAlone(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass("images: [{name: nightly, family: AL2023, ssmParameter: " + nightly + "}, {name: typo, family: AL2023, ssmParameter: /aws/servce/image}]")
		s.running("image: {name: nightly}").wantHealthy()
		s.create("eks").settle()
		typo := s.create("typo", "image: {name: typo}")
		s.rest()
		typo.wantReason(api.ReasonClassNotReady)
	})
}

func TestUserDataThatWouldNotFitOnceMergedGoesToS3(t *testing.T) {
	var labels, settings []string
	for i := range 38 {
		labels = append(labels, fmt.Sprintf("platform.example.com/attribute-number-%02d: a-value-of-ordinary-length", i))
	}
	for i := range 290 {
		settings = append(settings, fmt.Sprintf(`"net.ipv4.conf.eth%d.rp_filter" = "0"`, i))
	}
	playEach(t, map[string]string{
		"Labels":       fmt.Sprintf("labels: {%s}, node: {files: [{path: /a, content: %q}]}", strings.Join(labels, ","), strings.Repeat("line 0000 of an ordinary configuration file\n", 205)),
		"Bottlerocket": fmt.Sprintf("image: {family: Bottlerocket}, userData: {content: %q}", "[settings.kernel.sysctl]\n"+strings.Join(settings, "\n")),
	}, func(s *scene, pool string) {
		s.want("objects", 1, len(s.running(pool).group().Template.References))
	})
}

func TestAnObjectGetsItsBucketsEncryptionAndAnInstanceAName(t *testing.T) {
	play(t, func(s *scene) {
		p := s.create("web", inS3)
		p.settle()
		s.want("encryption", "", string(only[s3.PutObjectInput](s).ServerSideEncryption))
		out, _ := s.console(&ec2.DescribeInstancesInput{}).(*ec2.DescribeInstancesOutput)
		tags := map[string]string{}
		for _, tag := range out.Reservations[0].Instances[0].Tags {
			tags[*tag.Key] = *tag.Value
		}
		s.want("the name", "prod/team-a/web", tags["Name"])
	})
}

func TestAPoolIsWarnedOfWhatAWSDoesNotReport(t *testing.T) {
	const efa = "instanceTypes: [p5.48xlarge], image: {variant: NVIDIA}, zones: [eu-west-1a], efa: {}"
	type setting struct {
		version, pool, field string
		defects              []awssim.Defect
	}
	playEach(t, map[string]setting{
		"WindowsOnTheLinuxRole": {"1.33", "image: {family: Windows}", "spec.nodeRole", []awssim.Defect{awssim.NoKubeProxy}},
		"WindowsOnItsOwn":       {version: "1.33", pool: "image: {family: Windows}, nodeRole: windows"},
		"EFABeforeItsRule":      {"1.32", efa, "spec.securityGroups", []awssim.Defect{awssim.NoEFATraffic}},
		"EFAWithItsRule":        {version: "1.33", pool: efa},
	}, func(s *scene, c setting) {
		s.AWS.AddCluster(awssim.Cluster{Name: cluster, Version: c.version})
		s.editClass("optionalNodeRoles: [{name: windows, arn: 'arn:aws:iam::111122223333:role/windows'}]")
		s.create("linux").settle()
		p := s.running(c.pool)
		s.want("defects", c.defects, s.AWS.Defects(cluster, p.group().Name))
		field, _, _ := strings.Cut(p.condition(api.TypeValid).Message, ":")
		s.want("the warning", c.field, field)
	})
}
