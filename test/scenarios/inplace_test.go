package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

const (
	nodeTemplate = "k8s.io/cluster-autoscaler/node-template/"
	rotating     = "userData: {onChange: NewNodesOnly, contentFrom: {secretKeyRef: {name: app, key: value}}}"
)

func script(token string) string { return "#!/bin/bash\necho " + token + "\n" }

func (p *subject) tagScalingGroup(key, value string) {
	p.s.t.Helper()
	p.s.console(&autoscaling.CreateOrUpdateTagsInput{Tags: []asgtypes.Tag{{
		ResourceId: &p.group().AutoScaling.Name, ResourceType: new("auto-scaling-group"), Key: &key, Value: &value, PropagateAtLaunch: new(false),
	}}})
}

// tagged returns the value of a tag in every place where a pool's tags belong.
func (p *subject) tagged(key string) map[string]string {
	g := p.group()
	values := map[string]string{
		"node group": g.Tags[key], "Auto Scaling group": g.AutoScaling.Tags[key], "template": p.template().Tags[key],
		"a node": g.AutoScaling.Instances[0].Tags[key],
	}
	for _, spec := range g.Template.Data.TagSpecifications {
		values[string(spec.ResourceType)] = ""
		for _, tag := range spec.Tags {
			if *tag.Key == key {
				values[string(spec.ResourceType)] = *tag.Value
			}
		}
	}
	return values
}

func everywhere(value string) map[string]string {
	values := map[string]string{}
	for _, place := range []string{"node group", "Auto Scaling group", "template", "a node", "instance", "volume", "network-interface"} {
		values[place] = value
	}
	return values
}

// scaleFromZero returns the tags that tell Cluster Autoscaler what a node would be.
func (p *subject) scaleFromZero() map[string]string {
	tags := map[string]string{}
	for key, value := range p.group().AutoScaling.Tags {
		if rest, ok := strings.CutPrefix(key, nodeTemplate); ok {
			tags[rest] = value
		}
	}
	return tags
}

func (p *subject) taints() []string {
	var taints []string
	for _, taint := range p.group().Taints {
		taints = append(taints, *taint.Key+"="+*taint.Value+":"+string(taint.Effect))
	}
	return slices.Sorted(slices.Values(taints))
}

func TestTagsReachEverythingAndThoseOfOthersSurvive(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass("tags: {org: shop}")
		p := s.running("tags: {team: pay}")
		s.want("the pool's tag", everywhere("pay"), p.tagged("team"))
		s.want("the class's tag", everywhere("shop"), p.tagged("org"))

		p.tagScalingGroup("backup", "daily")
		p.apply("tags: {team: null, cost: low}")
		s.want("a dropped tag", everywhere(""), p.tagged("team"))
		s.want("a new tag", everywhere("low"), p.tagged("cost"))
		s.want("another's tag", "daily", p.group().AutoScaling.Tags["backup"])
		s.want("EKS's tag", "true", p.group().AutoScaling.Tags["k8s.io/cluster-autoscaler/enabled"])
	})
}

func TestAnEmptyGroupTellsTheAutoscalerItsLabelsAndTaints(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(`size: {min: 0}, instanceStore: RAID0, labels: {job: train}, taints: [{key: gpu, value: "true", effect: NoSchedule}]`)
		s.want("nodes", 0, len(p.group().AutoScaling.Instances))
		want := map[string]string{
			"label/job": "train", "taint/gpu": "true:NoSchedule",
			"label/nodepool.crossplane.io/namespace": namespace, "label/nodepool.crossplane.io/pool": "web",
		}
		s.want("tags", want, p.scaleFromZero())
		p.tagScalingGroup(nodeTemplate+"resources/ephemeral-storage", "20G")
		s.polls(1)
		p.apply("labels: null, instanceStore: null")
		delete(want, "label/job")
		want["resources/ephemeral-storage"] = "20G"
		s.want("tags", want, p.scaleFromZero())
	})
}

func TestTheInitialSizeIsSentOnlyAtCreation(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("size: {initial: 0}")
		s.want("size", awssim.Size{Max: 10}, p.group().Size)
		p.scale(2)
		for _, edit := range []string{"tags: {team: pay}", "labels: {job: train}", "size: {max: 5}", "size: {min: 0, initial: 4}"} {
			p.apply(edit)
			s.want("size after "+edit, int32(2), p.group().Size.Desired)
		}
		for _, call := range calls[configure](s) {
			if scaling := call.Input.(*configure).ScalingConfig; scaling != nil && scaling.DesiredSize != nil {
				t.Errorf("a request sets the desired size to %d", *scaling.DesiredSize)
			}
		}
	})
}

func TestNewBoundsTakeTheDesiredSizeWithThemInOneUpdate(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		p.scale(3)
		p.apply("size: {min: 12, max: 20}")
		s.want("desired size sent", int32(12), *only[configure](s).ScalingConfig.DesiredSize)
		s.wantWrites("UpdateNodegroupConfig")

		s.forget()
		p.apply("size: {min: 1, max: 5}")
		s.want("size", awssim.Size{Min: 1, Max: 5, Desired: 5}, p.group().Size)
		s.wantWrites("UpdateNodegroupConfig")
	})
}

func TestScalingByAnAutoscalerIsCountedAndNeverAnswered(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		for _, nodes := range []int32{9, 2} {
			p.scale(nodes)
			p.settle()
			s.want("nodes", nodes, p.status().Nodes.Total)
		}
		s.wantWrites()
	})
}

func TestASizeEditWaitsForARollAndDoesNotKeepItsSurge(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running(threeNodes)
		p.edit(file(1))
		p.await(api.ReasonRolling)
		p.apply("size: {max: 6}")
		s.wantWrites("CreateLaunchTemplateVersion", "UpdateNodegroupVersion", "UpdateNodegroupConfig")
		s.want("size", awssim.Size{Min: 1, Max: 6, Desired: 3}, p.group().Size)
	})
}

func TestLabelsAndTaintsChangeInPlaceWhereEKSJoinsTheNode(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(paused, "labels: {kept: a, edited: a, dropped: a}",
			"taints: [{key: value, value: a, effect: NoSchedule}, {key: effect, value: a, effect: NoSchedule}, {key: dropped, value: a, effect: NoExecute}]")
		p.apply("labels: {edited: b, dropped: null, added: b}",
			"taints: [{key: value, value: b, effect: NoSchedule}, {key: effect, value: a, effect: PreferNoSchedule}]")
		s.want("labels", p.withOurLabels(map[string]string{"kept": "a", "edited": "b", "added": "b"}), p.group().Labels)
		s.want("taints", []string{"effect=a:PREFER_NO_SCHEDULE", "value=b:NO_SCHEDULE"}, p.taints())
		s.want("updates", 1, count[configure](s))
		s.wantNodesKept()
		p.wantVersions(1)
	})
}

func TestLabelsRollNodesThatJoinByTheirUserData(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {name: golden}")
		p.apply("labels: {job: train}")
		s.want("rolls", 1, count[roll](s))
		s.want("labels", p.withOurLabels(map[string]string{"job": "train"}), p.group().Labels)
		s.want("kubelet gets the label", true, holds(p.group().Template.UserData, "job=train"))
	})
}

func TestARotatedTokenReachesNewNodesAndRollsNone(t *testing.T) {
	play(t, func(s *scene) {
		s.secret(script("token-1"))
		p := s.running(rotating)
		s.secret(script("token-2"))
		s.Run(time.Minute)
		s.want("new nodes get the new token", true, holds(p.object().Current.Body, "token-2"))
		p.settle()
		s.wantWrites("PutObject")
		p.wantVersions(1)
	})
}

func TestARotatedTokenReachesTheRevisionThatRunsWhileAChangeWaits(t *testing.T) {
	playEach(t, map[string]string{"Roll": file("new"), "Replace": otherTypes + ", " + file("new")}, func(s *scene, edit string) {
		s.secret(script("token-1"))
		p := s.running(rotating, file("old"), paused)
		p.edit(edit)
		s.rest()
		change := p.pending().ID
		for _, token := range []string{"token-2", "token-3"} {
			s.secret(script(token))
			s.Run(time.Minute)
			s.want("new nodes get "+token, true, holds(p.object().Current.Body, token))
			s.want("new nodes keep the old file", true, holds(p.object().Current.Body, "text old"))
		}
		s.want("change", change, p.pending().ID)
		s.wantNodesKept()

		p.apply(resumed)
		s.want("the token after the change", true, holds(p.object().Current.Body, "token-3"))
		s.want("the file after the change", true, holds(p.object().Current.Body, "text new"))
	})
}

func TestARotatedSecretRollsNodesUnlessToldOtherwise(t *testing.T) {
	play(t, func(s *scene) {
		s.secret(script("token-1"))
		p := s.running(rotating, "userData: {onChange: Roll}")
		s.secret(script("token-2"))
		p.settle()
		s.wantWrites("PutObject", "CreateLaunchTemplateVersion", "UpdateNodegroupVersion")
		s.want("nodes get the new token", true, holds(p.object().Current.Body, "token-2"))
	})
}

func TestAPoolWarnsOfARevisionThatItsTokenNoLongerReaches(t *testing.T) {
	play(t, func(s *scene) {
		s.secret(script("token-1"))
		p := s.running(rotating, file("old"), paused)
		running := s.Pool("team-a", "web").Status.CurrentRevision
		p.edit(file("new"))
		s.rest()
		s.Rebuild()
		s.rest()
		s.wantText("the warning", world.Condition(s.Pool("team-a", "web"), api.TypeValid).Message, "does not reach revision "+running)
	})
}
