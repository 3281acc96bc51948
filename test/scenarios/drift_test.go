package scenarios

import (
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// addVersion makes a version by hand from the pool's first, and returns its number.
func (p *subject) addVersion() int64 {
	p.s.t.Helper()
	return *p.s.console(&ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: new(p.template().ID), SourceVersion: new("1"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{KeyName: new("theirs")},
	}).(*ec2.CreateLaunchTemplateVersionOutput).LaunchTemplateVersion.VersionNumber
}

// addTemplate makes a launch template by hand, and returns its ID.
func (s *scene) addTemplate(name string) string {
	s.t.Helper()
	return *s.console(&ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{KeyName: new("theirs"), ImageId: new(imageB)},
	}).(*ec2.CreateLaunchTemplateOutput).LaunchTemplate.LaunchTemplateId
}

func TestDriftInTheConsoleIsPutRightWithoutARoll(t *testing.T) {
	reconfigure := func(in configure) func(*subject) any {
		return func(p *subject) any {
			in.ClusterName, in.NodegroupName = new(cluster), new(p.group().Name)
			return &in
		}
	}
	playEach(t, map[string]func(*subject) any{
		"Labels": reconfigure(configure{Labels: &ekstypes.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"by": "hand"}, RemoveLabels: []string{"job"}}}),
		"Taints": reconfigure(configure{Taints: &ekstypes.UpdateTaintsPayload{AddOrUpdateTaints: []ekstypes.Taint{{Key: new("by"), Value: new("hand"), Effect: ekstypes.TaintEffectNoExecute}}}}),
		"Bounds": reconfigure(configure{ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(0)), MaxSize: new(int32(99))}}),
		"Pace":   reconfigure(configure{UpdateConfig: &ekstypes.NodegroupUpdateConfig{MaxUnavailablePercentage: new(int32(100))}}),
		"Repair": reconfigure(configure{NodeRepairConfig: &ekstypes.NodeRepairConfig{Enabled: new(true)}}),
		"GroupTag": func(p *subject) any {
			return &eks.TagResourceInput{ResourceArn: new(p.group().ARN), Tags: map[string]string{"team": "other"}}
		},
		"ScalingGroupTag": func(p *subject) any {
			return &autoscaling.DeleteTagsInput{Tags: []asgtypes.Tag{{ResourceId: &p.group().AutoScaling.Name, ResourceType: new("auto-scaling-group"), Key: new("team")}}}
		},
		"TemplateTag": func(p *subject) any {
			return &ec2.DeleteTagsInput{Resources: []string{p.template().ID}, Tags: []ec2types.Tag{{Key: new("team")}}}
		},
	}, func(s *scene, drift func(*subject) any) {
		p := s.running(threeNodes, "labels: {job: train}, tags: {team: pay}")
		settings := func() []any {
			g := p.group()
			return []any{maps.Clone(g.Labels), p.taints(), g.Size, g.UpdateConfig.MaxUnavailable, g.Repair, p.tagged("team")}
		}
		before := settings()
		s.console(drift(p))
		// The template's own tags are looked at only now and then.
		s.polls(12)
		p.settle()
		s.want("settings", before, settings())
		s.wantNodesKept()
	})
}

func TestADeletedVersionComesBackWithoutARoll(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, file(1))
		p.apply(file(2))
		s.forget()
		s.console(&ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: new(p.template().ID), Versions: []string{"2"}})
		p.settle()
		s.wantWrites("CreateLaunchTemplateVersion")
		p.wantVersions(1, 3)
		s.Rebuild()
		p.settle()
		s.wantNodesKept()
	})
}

func TestAVersionMadeByHandIsLeftAloneWithTheObjectThatItNames(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, file(1), "revisionHistoryLimit: 0")
		theirs := p.addVersion()
		p.settle()
		s.wantWrites()
		p.apply(file(2))
		p.wantVersions(theirs, 3)
	})
}

func TestAGroupThatWasRolledByHandIsRolledBackWhenItMay(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running(inS3, threeNodes, paused)
		s.console(&roll{ClusterName: new(cluster), NodegroupName: new(p.group().Name), LaunchTemplate: &ekstypes.LaunchTemplateSpecification{
			Id: new(p.template().ID), Version: new(strconv.FormatInt(p.addVersion(), 10)),
		}})
		s.rest()
		p.wantReason(api.ReasonPaused)
		s.wantNodesKept()
		p.apply(resumed)
		s.wantWrites("UpdateNodegroupVersion")
		s.want("version", int64(1), p.group().Template.Number)
	})
}

func TestARepointedAutoScalingGroupIsPutBack(t *testing.T) {
	for name, degrades := range map[string]bool{"EKSNotices": true, "EKSDoesNot": false} {
		t.Run(name, func(t *testing.T) {
			playEach(t, map[string]func(*subject) (string, int64){
				"AnEarlierVersion": func(p *subject) (string, int64) { return p.template().ID, 1 },
				"AnotherTemplate":  func(p *subject) (string, int64) { return p.s.addTemplate("theirs"), 1 },
			}, func(s *scene, to func(*subject) (string, int64)) {
				p := s.running(inS3, threeNodes, file(1))
				p.apply(file(2))
				s.forget()
				id, number := to(p)
				s.must(s.AWS.Repoint(cluster, p.group().Name, id, number))
				p.settle()
				s.wantWrites("UpdateNodegroupVersion")
			}, behaving(awssim.Behavior{RepointDegrades: degrades}))
		})
	}
}

func TestAnEditOfEKSsOwnTemplateIsUndoneOnceEKSReportsIt(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		s.must(s.AWS.Repoint(cluster, p.group().Name, "", 0))
		p.settle()
		s.wantWrites("UpdateNodegroupVersion")
		s.want("key pair", (*string)(nil), p.group().AutoScaling.Launches.Data.KeyName)
	}, behaving(awssim.Behavior{RepointDegrades: true}))
}

func TestADeletedGroupComesBackAtItsSizeEvenWhilePaused(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, paused)
		p.scale(6)
		p.settle()
		old := p.group()
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: &old.Name})
		p.settle()
		s.want("name", old.Name, *only[creation](s).NodegroupName)
		s.want("size", int32(6), p.group().Size.Desired)
		p.wantVersions(1)
	})
}

func TestAGroupWhoseDeletionByHandIsSeenUnderWayComesBackAtItsSize(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		p.scale(6)
		p.settle()
		release := s.hold(awssim.Deletion)
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		s.polls(1)
		release()
		p.settle()
		s.want("size", int32(6), p.group().Size.Desired)
	}, func(o *world.Options) { o.AWS.Durations.Shutdown = 2 * time.Minute })
}

func TestAnUpgradeByHandStaysWhereThePoolKeepsWhatRuns(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(threeNodes)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		s.console(&roll{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		p.settle()
		s.wantWrites()
		s.want("release", newRelease, p.status().Release)
	})
}

func TestAGroupThatADeletedVersionDegradesSaysHowToReplaceIt(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, file(1))
		p.apply(file(2))
		s.forget()
		s.console(&ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: new(p.template().ID), Versions: []string{"2"}})
		s.rest()
		p.wantReason(api.ReasonNodeGroupDegraded, "SourceEc2LaunchTemplateNotFound", "instance type")
		s.wantNodesKept()
		p.apply(otherTypes)
	}, behaving(awssim.Behavior{DeletedSourceDegrades: true}))
}
