package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// Three classes of ten pools follow one another. Production changes only at night.
func TestAWeekOfPatches(t *testing.T) {
	const (
		day   = 24 * time.Hour
		rules = withAccess + ", defaults: {image: {release: Latest}, rollout: {onFailure: Rollback, deadline: 10m}}"
		dev   = "rollout: {maxConcurrent: 1, stages: [{name: canary, selector: {matchLabels: {tier: canary}}, soak: 4h}]}"
		prod  = `releases: {follow: {className: staging, soak: 24h}},
		  rollout: {maxConcurrent: 2, maintenanceWindows: [{schedule: "0 2 * * *", duration: 1h}]}`
	)
	play(t, func(s *scene) {
		nodes := s.AttachCluster()
		s.applyClass("dev", rules, dev)
		s.applyClass("staging", rules, "releases: {follow: {className: dev, soak: 12h}}")
		s.editClass(rules + ", " + prod)
		pools := map[string][]*subject{}
		for _, class := range []string{"dev", "staging", api.DefaultName} {
			for i := range 10 {
				tier, patch := "other", "className: "+class
				if class == "dev" && i >= 8 {
					tier = "canary"
				} else if class == api.DefaultName && i == 9 {
					patch += ", image: {release: " + awssim.DefaultRelease + "}, " + paused
				}
				pools[class] = append(pools[class], s.inTier(tier, fmt.Sprint(class, "-", i), patch))
			}
		}
		canaries, others, staging := pools["dev"][8:], pools["dev"][:8], pools["staging"]
		production, stubborn := pools[api.DefaultName][:9], pools[api.DefaultName][9]
		all := slices.Concat(pools["dev"], staging, production)
		s.settle(all...)

		// span returns when the first and the last group of a release was made for some pools.
		span := func(release string, pools []*subject) (first, last time.Time) {
			t.Helper()
			var times []time.Time
			for _, p := range pools {
				p.wantRelease(release)
				times = append(times, p.group().Created)
			}
			return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
		}

		// Saturday: an AMI appears. By Wednesday it is everywhere, but for the pool that pins.
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		s.Run(4 * day)
		_, canariesDone := span(newRelease, canaries)
		devBegan, devDone := span(newRelease, others)
		stagingBegan, stagingDone := span(newRelease, staging)
		productionBegan, _ := span(newRelease, production)
		s.wantNotBefore("the rest of dev", canariesDone.Add(4*time.Hour), devBegan)
		s.wantNotBefore("staging", devDone.Add(12*time.Hour), stagingBegan)
		s.wantNotBefore("production", stagingDone.Add(day), productionBegan)
		for _, p := range production {
			s.want("the hour at which "+p.name+" changed", 2, p.group().Created.UTC().Hour())
		}
		stubborn.wantRelease(awssim.DefaultRelease)

		// Wednesday: a bad one appears.
		s.forget()
		nodes.Spoil(workloadsim.DaemonUnready, func(m awssim.Machine) bool { return m.Release == newerStill })
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newerStill)
		s.Run(day)
		s.want("the groups that it reached", 1, count[creation](s))
		s.want("rolls", 0, count[roll](s))
		s.wantText("the group", *only[creation](s).NodegroupName, "dev-")
		class := &api.NodePoolClass{}
		s.must(s.Kube().Get(t.Context(), client.ObjectKey{Name: "dev"}, class))
		s.want("the stage", "canary", class.Status.Rollout.Stage)
		s.want("the class's Degraded", api.ReasonChangeFailed, class.Status.GetCondition(api.TypeDegraded).Reason)
		span(newRelease, all)

		// Thursday: it is blocked, and the good one is required by Friday.
		s.forget()
		s.applyClass("dev", rules, dev, "releases: {blocked: ["+newerStill+"]}")
		due := time.Now().Add(day)
		s.editClass(`releases: {required: [{family: AL2023, release: "20270101", ` + byIn(day) + "}]}")
		s.Run(day - time.Hour)
		s.wantNodesKept()
		s.wantBehind(api.NamedPool{Pool: "team-a/default-9", Reason: "Pinned"})

		s.Run(day)
		patched, _ := span(newRelease, []*subject{stubborn})
		s.wantNotBefore("the required patch", due, patched)
		s.want("the groups that were made since", 1, count[creation](s))
		s.want("production's counts", &api.PoolCounts{Total: 10, Settled: 10}, s.class().Status.Pools)
		s.settle(append(all, stubborn)...)
		s.want("killed pods", 0, len(nodes.Kills()))
	}, func(o *world.Options) { o.Timing.Poll, o.AWS.Quotas.GroupsPerCluster = 3*time.Hour, 40 })
}
