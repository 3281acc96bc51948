package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

const (
	latest      = "image: {release: Latest}"
	newerStill  = "1.33.7-20270201"
	nightlyKeep = "image: {name: nightly}"
)

// A line is a series of releases of one image, and how a pool asks for it.
type line struct {
	keep, latest, first, second string
	// requires is the entry of releases.required for the second.
	requires string
	publish  func(*scene)
}

var lines = map[string]line{
	"OfEKS": {
		"", latest, awssim.DefaultRelease, newRelease, `family: AL2023, release: "20270101"`,
		func(s *scene) { s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease) },
	},
	"OfTheClass": {
		nightlyKeep, "image: {name: nightly, release: Latest}", imageA, imageB, "image: nightly, id: " + imageB,
		func(s *scene) { s.AWS.AddImage(awssim.Image{ID: imageB}); s.AWS.SetParameter(nightly, imageB) },
	},
}

// applyClass applies another class than the default, of the same cluster.
func (s *scene) applyClass(name string, patches ...string) {
	all := []string{"spec: {" + baseClass + "}"}
	for _, patch := range patches {
		all = append(all, "spec: {"+patch+"}")
	}
	class := pooltest.Class(all...)
	class.Name, class.Status = name, api.NodePoolClassStatus{}
	s.Apply(class)
}

func (p *subject) wantRelease(release string) {
	p.s.t.Helper()
	p.s.want("the release of "+p.name, release, p.group().Release)
}

func (s *scene) wantBehind(pools ...api.NamedPool) {
	s.t.Helper()
	status := s.class().Status
	s.want("the pools that are behind", pools, status.Rollout.Behind)
	s.want("their count", len(pools), int(status.Pools.Behind))
}

func TestLatestIsWhatHasRunHealthyInTheClassThatIsFollowed(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		const soak = 90 * time.Minute
		s.applyClass("staging")
		s.editClass("releases: {follow: {className: staging, soak: 90m}}")
		staging, prod := s.create("staging", "className: staging", l.latest), s.create("prod", l.latest)
		s.settle(staging, prod)
		l.publish(s)
		taken := staging.awaitTaken()

		// Neither a new pool nor a rebuilt control plane gets it sooner.
		late := s.create("late", l.latest)
		late.settle()
		late.wantRelease(l.first)
		s.Rebuild()
		s.wantNotBefore("the promotion", taken.Add(soak), prod.awaitRoll())
		s.settle(prod, late)
		prod.wantRelease(l.second)

		// Nor does one take it back.
		s.forget()
		s.Rebuild()
		s.Run(2 * soak)
		s.wantNodesKept()
	})
}

func TestAReleaseThatFailsInOneClassReachesNoneThatFollows(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		s.applyClass("staging", "rollout: {maxConcurrent: 1}")
		s.editClass("releases: {follow: {className: staging, soak: 30m}}")
		pools := []*subject{s.create("lucky", "className: staging", l.latest), s.create("sick", "className: staging", l.latest, paused), s.create("prod", l.latest)}
		s.settle(pools...)
		l.publish(s)
		pools[0].awaitTaken()
		s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		pools[1].edit(resumed)
		s.Run(3 * time.Hour)
		pools[2].wantRelease(l.first)
		pools[2].wantReason(api.ReasonSettled)
	})
}

func TestAClassSaysThatTheOneItFollowsIsMissing(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(latest)
		s.editClass("releases: {follow: {className: stagin}}")
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		s.polls(2)
		s.wantClass(api.TypeDegraded, api.ReasonClassNotFound, "spec.releases.follow.className", "stagin")
		p.wantRelease(awssim.DefaultRelease)
	})
}

func TestNoPoolMovesToABlockedReleaseAndThoseOnItMoveOff(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		s.AttachCluster()
		s.editClass(withAccess)
		early, waiting := s.create("early", l.latest), s.create("waiting", l.latest, paused)
		s.settle(early, waiting)
		l.publish(s)
		early.awaitTaken()
		keeps := s.create("keeps", l.keep)
		keeps.settle()
		keeps.wantRelease(l.second)

		s.editClass("releases: {blocked: [" + l.second + "]}")
		waiting.edit(resumed)
		pools := []*subject{early, waiting, keeps, s.create("new", l.keep)}
		s.settle(pools...)
		for _, p := range pools {
			p.wantRelease(l.first)
		}
		s.want("changes of the pool that waited", 0, len(waiting.group().Updates))
		s.wantBehind()
	})
}

func TestAPoolWithNoReleaseToGoToWaitsForTheNext(t *testing.T) {
	play(t, func(s *scene) {
		runs := s.running("image: {release: " + awssim.DefaultRelease + "}")
		s.editClass(`releases: {blocked: ["20261201"]}`)
		fresh := s.create("new")
		fresh.await(api.ReasonReleaseBlocked)
		s.polls(1)
		s.want("creations", 0, count[creation](s))
		s.wantBehind(api.NamedPool{Pool: "team-a/web", Reason: "Pinned"})

		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		s.settle(fresh, runs)
		s.settle(fresh, runs)
		fresh.wantRelease(newRelease)
		runs.wantRelease(newRelease)
	})
}

func byIn(d time.Duration) string {
	return fmt.Sprintf("by: %q", time.Now().Add(d).UTC().Format(time.RFC3339))
}

func TestARequiredReleaseKeepsToAPoolsBrakesUntilItsDate(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		const onMondays = "rollout: {maintenanceWindows: [{schedule: '0 0 * * MON', duration: 1h}]}"
		free, braked := s.create("free", l.keep), s.create("braked", l.keep, paused, onMondays)
		s.settle(free, braked)
		l.publish(s)
		due := time.Now().Add(90 * time.Minute)
		s.editClass("releases: {required: [{" + l.requires + ", " + byIn(90*time.Minute) + "}]}")
		free.awaitTaken()
		free.wantRelease(l.second)
		s.polls(1)
		s.wantBehind(api.NamedPool{Pool: "team-a/braked", Reason: "Paused"})

		s.wantNotBefore("the roll", due, braked.awaitRoll())
		braked.settle()
		braked.wantRelease(l.second)
		s.wantBehind()

		// Its brakes are its own again.
		braked.edit(file(1))
		braked.await(api.ReasonPaused)
	})
}

func TestARequiredReleaseOverridesNeitherABudgetNorTheClassesPause(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.allow(0)
		lines["OfEKS"].publish(s)
		s.editClass("releases: {required: [{" + lines["OfEKS"].requires + ", " + byIn(0) + "}]}")
		s.editClass(classPaused)
		p.wantStill(time.Hour)
		s.revertClass()
		p.await(api.ReasonDrainBlocked)
		s.polls(1)
		s.wantBehind(api.NamedPool{Pool: "team-a/web", Reason: "DrainBlocked"})
		p.allow(1)
		p.settle()
		p.wantRelease(newRelease)
	}, blueGreen, paused, "image: {release: "+awssim.DefaultRelease+"}")
}

func TestARequiredReleaseThatIsRolledBackIsNotTriedAgain(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.spoilNew(workloadsim.DaemonUnready)
		lines["OfEKS"].publish(s)
		s.editClass("releases: {required: [{" + lines["OfEKS"].requires + "}]}")
		p.awaitRollback()
		p.wantStill(2 * time.Hour)
		s.wantBehind(api.NamedPool{Pool: "team-a/web", Reason: "RolloutFailed"})
	}, rollsBack)
}

func TestADefaultReleaseSaysAtOnceWhereItDoesNotWork(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass("defaults: {image: {release: " + awssim.DefaultRelease + "}}")
		runs, other := s.create("runs"), s.create("other", "image: {family: Bottlerocket}")
		s.settle(runs, other)
		other.wantReason(api.ReasonValid, "class.defaults.image.release", "is for another image")

		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		s.polls(1)
		fresh := s.create("new")
		s.Run(time.Second)
		fresh.wantReason(api.ReasonInvalidSpec, "pinned release", "only at the control plane's version")
		s.want("the warnings of the pool that runs", "", runs.condition(api.TypeValid).Message)
	})
}

func TestTheNextRequirementDoesNotTakeAPoolBackToItsPin(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {release: " + awssim.DefaultRelease + "}")
		lines["OfEKS"].publish(s)
		s.editClass("releases: {required: [{" + lines["OfEKS"].requires + ", " + byIn(0) + "}]}")
		p.awaitTaken()
		p.wantReason(api.ReasonValid, "spec.image.release", "no longer holds")
		s.forget()
		s.editClass(`releases: {required: [{family: AL2023, release: "20270201", ` + byIn(7*24*time.Hour) + "}]}")
		s.polls(2)
		s.wantNodesKept()
	})
}

func TestARebuildRollsNoPoolWhileTheNewestAMIIsBlocked(t *testing.T) {
	play(t, func(s *scene) {
		l := lines["OfTheClass"]
		pools := []*subject{s.create("a-stays", l.latest, paused), s.create("b-moves", l.latest)}
		s.settle(pools...)
		l.publish(s)
		pools[1].awaitTaken()
		const bad = "ami-0c0c0c0c0c0c0c0c0"
		s.editClass("releases: {blocked: [" + bad + "]}")
		s.AWS.AddImage(awssim.Image{ID: bad})
		s.AWS.SetParameter(nightly, bad)
		s.polls(1)
		s.forget()
		s.Rebuild()
		s.polls(3)
		s.wantNodesKept()
	})
}

func TestAnAMIThatCannotBeReadUndoesNoRequirement(t *testing.T) {
	playEach(t, map[string]func(*scene){
		"Edited":  func(s *scene) { s.editClass("rollout: {maxConcurrent: 1}") },
		"Rebuilt": func(s *scene) { s.Rebuild() },
	}, func(s *scene, then func(*scene)) {
		p := s.running("image: {name: golden}")
		s.AWS.AddImage(awssim.Image{ID: imageB})
		s.editClass("releases: {required: [{image: golden, id: " + imageB + "}]}")
		p.awaitTaken()
		s.forget()
		allow := s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if in, ok := call.Input.(*ec2.DescribeImagesInput); ok && slices.Contains(in.ImageIds, imageB) {
				return &awssim.Error{Status: http.StatusForbidden, Code: "UnauthorizedOperation"}
			}
			return nil
		}})
		then(s)
		s.polls(2)
		allow()
		p.settle()
		s.wantNodesKept()
	})
}

func TestAReleaseThatFailedIsNotPromotedWhenTheNextAppears(t *testing.T) {
	play(t, func(s *scene) {
		s.applyClass("staging")
		s.editClass("releases: {follow: {className: staging, soak: 30m}}")
		lucky, sick, prod := s.create("lucky", "className: staging", latest), s.create("sick", "className: staging", latest), s.create("prod", latest)
		s.settle(lucky, sick, prod)
		s.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate, Group: "*-sick-*"}, Code: "NodeCreationFailure"})
		lines["OfEKS"].publish(s)
		sick.await(api.ReasonRolloutFailed)
		s.applyClass("staging", classPaused)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newerStill)
		s.Run(2 * time.Hour)
		lucky.wantRelease(newRelease)
		prod.wantRelease(awssim.DefaultRelease)
	})
}

func TestANewPoolOnARebuiltControlPlaneDoesNotGetWhatStagingIsFailingOn(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		s.applyClass("staging")
		s.editClass("releases: {follow: {className: staging, soak: 30m}}")
		staging, prod := s.create("staging", "className: staging", l.latest), s.create("prod", l.latest)
		s.settle(staging, prod)
		s.fail(awssim.VersionUpdate, "NodeCreationFailure")
		l.publish(s)
		staging.await(api.ReasonRolloutFailed)
		s.Rebuild()
		fresh := s.create("new", l.keep)
		fresh.settle()
		fresh.wantRelease(l.first)
	})
}

func TestPoolsLeaveABlockedReleaseThatAllOfThemHaveTaken(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		s.AttachCluster()
		s.editClass(withAccess)
		p := s.running(l.latest)
		l.publish(s)
		p.awaitTaken()
		s.editClass("releases: {blocked: [" + l.second + "]}")
		p.settle()
		p.wantRelease(l.first)
	})
}

func TestWithoutClusterAccessARequiredPatchStartsNoReplacement(t *testing.T) {
	playEach(t, lines, func(s *scene, l line) {
		twins, reshaped := s.create("twins", l.keep, blueGreen), s.create("reshaped", l.keep)
		s.settle(twins, reshaped)
		reshaped.edit(paused, otherTypes)
		s.forget()
		l.publish(s)
		s.editClass("releases: {required: [{" + l.requires + ", " + byIn(0) + "}]}")
		twins.awaitTaken()
		s.polls(2)
		twins.wantRelease(l.second)
		s.want("creations", 0, count[creation](s))
		s.wantBehind(api.NamedPool{Pool: "team-a/reshaped", Reason: "Paused"})
	})
}
