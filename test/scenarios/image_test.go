package scenarios

import (
	"strconv"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// An outcome is what runs after something has moved in AWS.
type outcome struct {
	spec             string
	version, release string
	rolls            int
}

func (p *subject) wantOutcome(c outcome) {
	s := p.s
	s.t.Helper()
	s.want("what EKS runs", []string{c.version, c.release}, []string{p.group().KubernetesVersion, p.group().Release})
	s.want("what the pool reports", []string{c.version, c.release}, []string{p.status().KubernetesVersion, p.status().Release})
	s.want("rolls", c.rolls, count[roll](s))
}

func TestOnlyAPoolThatFollowsTheClusterIsUpgradedWithIt(t *testing.T) {
	playEach(t, map[string]outcome{
		"Unset":         {"", "1.33", awssim.DefaultRelease, 0},
		"UnsetAtLatest": {"image: {release: Latest}", "1.33", awssim.DefaultRelease, 0},
		"Pinned":        {`kubernetesVersion: "1.33"`, "1.33", awssim.DefaultRelease, 0},
		"Cluster":       {"kubernetesVersion: Cluster", "1.34", "1.34.5-20261201", 1},
		"ClusterLatest": {"kubernetesVersion: Cluster, image: {release: Latest}", "1.34", "1.34.5-20261201", 1},
	}, func(s *scene, c outcome) {
		p := s.running(c.spec)
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		p.settle()
		p.wantOutcome(c)

		// Neither a rebuild nor a roll for another reason moves it.
		s.Rebuild()
		p.settle()
		p.apply(file(1))
		c.rolls++
		p.wantOutcome(c)
	})
}

func TestRaisingAPinnedVersionRollsOnce(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(`kubernetesVersion: "1.33"`)
		p.edit(`kubernetesVersion: "1.34"`)
		s.rest()
		p.wantReason(api.ReasonInvalidSpec, "spec.kubernetesVersion", "upgrade the cluster first")
		s.wantWrites()
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		p.settle()
		p.wantOutcome(outcome{version: "1.34", release: "1.34.5-20261201", rolls: 1})
		p.wantVersions(1)
	})
}

func TestOnlyAPoolAtLatestTakesANewRelease(t *testing.T) {
	playEach(t, map[string]outcome{
		"Unset":   {"", "1.33", awssim.DefaultRelease, 0},
		"Cluster": {"kubernetesVersion: Cluster", "1.33", awssim.DefaultRelease, 0},
		"Pinned":  {"image: {release: " + awssim.PreviousRelease + "}", "1.33", awssim.PreviousRelease, 0},
		"Latest":  {"image: {release: Latest}", "1.33", newRelease, 1},
	}, func(s *scene, c outcome) {
		p := s.running(c.spec)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		p.settle()
		p.wantOutcome(c)
		s.want("the newest release", newRelease, p.status().LatestRelease)

		s.Rebuild()
		p.settle()
		p.apply(file(1))
		c.rolls++
		p.wantOutcome(c)
	})
}

func TestLatestFollowsTheReleasesOfTheVersionThatRuns(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {release: Latest}")
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		p.settle()
		p.wantOutcome(outcome{version: "1.33", release: newRelease, rolls: 1})
	})
}

func TestDroppingAPinKeepsWhatRuns(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(`kubernetesVersion: "1.33", image: {release: ` + awssim.PreviousRelease + "}")
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		p.apply("kubernetesVersion: null, image: null")
		s.wantWrites()
	})
}

func TestAFailedRollToTheLatestReleaseIsNotRetried(t *testing.T) {
	playEach(t, upsets, func(s *scene, upset func(*scene, *subject)) {
		p := s.running(threeNodes, "image: {release: Latest}")
		s.fail(awssim.VersionUpdate, "")
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		p.await(api.ReasonRolloutFailed)
		upset(s, p)
		s.rest()
		p.wantReason(api.ReasonRolloutFailed)
		p.wantOutcome(outcome{version: "1.33", release: awssim.DefaultRelease, rolls: 1})
	})
}

func TestANewAMIIsOneUpdateThatNamesOnlyATemplateVersion(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running("image: {name: golden}", threeNodes)
		s.editClass("images: [{name: golden, family: AL2023, id: " + imageB + "}]")
		p.settle()
		s.polls(3)

		s.wantWrites("CreateLaunchTemplateVersion", "UpdateNodegroupVersion")
		update := only[roll](s)
		s.want("template version", strconv.Itoa(2), *update.LaunchTemplate.Version)
		s.want("release and Kubernetes version", "", ptr.Deref(update.ReleaseVersion, "")+ptr.Deref(update.Version, ""))
		s.want("nodes replaced", 3, p.group().Replaced)
		s.want("release", imageB, p.status().Release)
	})
}

func TestAPoolThatDoesNotFollowAParameterKeepsItsAMIAndReportsTheNewOne(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {name: nightly}", inS3)
		s.AWS.SetParameter(nightly, imageB)
		p.settle()
		s.Rebuild()
		p.settle()
		s.wantWrites(takeover)
		s.want("release and the newest one", []string{imageA, imageB}, []string{p.status().Release, p.status().LatestRelease})

		p.apply(file(1))
		s.want("the AMI after a roll", imageA, p.group().Release)
		p.apply(otherTypes)
		s.want("the AMI after a replacement", imageA, p.group().Release)
		s.want("the AMI of a new pool", imageB, s.fleet([]string{"new"}, "image: {name: nightly}")[0].group().Release)
	})
}

func TestAPoolThatFollowsAParameterMovesWithinItsWindow(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {name: nightly, release: Latest}", daily(3))
		s.AWS.SetParameter(nightly, imageB)
		p.await(api.ReasonWaitingForWindow)
		s.want("fields", []string{"image"}, p.pending().Fields)
		s.Run(time.Until(january(1, 3)))
		p.settle()
		s.wantStart(january(1, 3))
		s.want("AMI", imageB, p.group().Release)
	})
}

func TestDroppingLatestAfterAFailedRollGoesBackToTheAMIThatRan(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running("image: {name: nightly}", threeNodes)
		s.AWS.SetParameter(nightly, imageB)
		fix := s.fail(awssim.VersionUpdate, "")
		p.edit("image: {release: Latest}")
		p.await(api.ReasonRolloutFailed)
		fix()
		p.revert()
		p.settle()
		s.want("AMI", imageA, p.group().Release)
	})
}

func TestAParameterWithAVersionInItFollowsThePoolsVersion(t *testing.T) {
	type follower struct{ spec, image string }
	playEach(t, map[string]follower{
		"Unset":         {"", imageA},
		"UnsetAtLatest": {"image: {release: Latest}", imageA},
		"Pinned":        {`kubernetesVersion: "1.33"`, imageA},
		"Cluster":       {"kubernetesVersion: Cluster", imageB},
	}, func(s *scene, c follower) {
		s.AWS.SetParameter("/images/1.33", imageA)
		s.AWS.SetParameter("/images/1.34", imageB)
		s.editClass(`images: [{name: ubuntu, family: Ubuntu, ssmParameter: "/images/{version}"}]`)
		p := s.running("image: {name: ubuntu}", c.spec)
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		p.settle()
		s.want("AMI", c.image, p.group().Release)

		s.forget()
		s.Rebuild()
		p.settle()
		s.wantWrites(takeover)
	})
}

func TestAParameterThatNamesNoAMIChangesNothing(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {name: nightly, release: Latest}")
		s.AWS.SetParameter(nightly, "ami-0dead0dead0dead00")
		s.rest()
		s.wantWrites()
		p.wantReason(api.ReasonClassNotReady, "nightly")
		s.want("the class's trouble", api.ReasonImageNotFound, s.class().Status.GetCondition(api.TypeDegraded).Reason)
		s.AWS.SetParameter(nightly, imageA)
		p.settle()
		s.wantWrites()
	})
}
