package scenarios

import (
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// When the health gate gives up, and for how long its verdict stands.

func TestAPoolThatCanLaunchUnhealthyNodesStaysDegraded(t *testing.T) {
	for name, act := range map[string]func(*shop){
		"RevertWhilePaused": func(p *shop) { p.edit(paused, "node: null") },
		"FixWhilePaused":    func(p *shop) { p.edit(paused, file(2)) },
		"OtherTypes":        func(p *shop) { p.edit(paused, otherTypes) },
		"OtherTypesAndBack": func(p *shop) { p.edit(paused, otherTypes); p.s.polls(2); p.revert() },
		"ScaledToZero":      func(p *shop) { p.cluster.Remove("shop"); p.scale(0) },
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				good := p.status().CurrentRevision
				p.spoilNew(workloadsim.DaemonUnready)
				p.edit(file(1))
				p.await(api.ReasonRolloutFailed)
				act(p)
				s.polls(3)
				p.wantReason(api.ReasonRolloutFailed, "NodesUnhealthy")
				s.want("the last good revision", good, p.status().CurrentRevision)
			}, "size: {min: 0}")
		})
	}
}

func TestARollbackThatEKSRefusesSaysHowToGoForward(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.RemoveBudget("shop")
		cure := p.cluster.Spoil(workloadsim.DaemonUnready, func(awssim.Machine) bool { return true })
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		s.Run(2 * time.Hour)
		p.wantReason(api.ReasonRolloutFailed, "AWS refused the rollback", "rollout.restartedAt")

		cure()
		p.edit("rollout: {restartedAt: '2000-01-01T03:00:00Z'}")
		p.settle()
		p.wantServing(true)
	}, rollsBack, "rollout: {strategy: Minimal}", "kubernetesVersion: Cluster")
}

func TestAPoolsOwnEditDoesNotReleaseTheClass(t *testing.T) {
	const restart = "rollout: {restartedAt: '2000-01-01T00:00:00Z'}"
	for name, c := range map[string]struct {
		pool []string
		flaw workloadsim.Flaw
		edit string
	}{
		"AfterARoll":           {nil, workloadsim.DaemonUnready, otherTypes},
		"AfterAHalt":           {[]string{blueGreen}, workloadsim.DaemonUnready, restart},
		"AfterARollback":       {[]string{blueGreen, rollsBack}, workloadsim.DaemonUnready, restart},
		"AfterAFailedCreation": {[]string{blueGreen}, workloadsim.NeverJoins, restart},
	} {
		t.Run(name, func(t *testing.T) {
			playShop(t, func(s *scene, p *shop) {
				next := s.fleet([]string{"next"}, paused)[0]
				p.spoil(c.flaw)
				s.editClass("rollout: {maxConcurrent: 1}, " + file(1))
				s.Run(2 * time.Hour)
				next.edit(resumed)
				next.await(api.ReasonHeldByClass)
				p.edit(paused, c.edit)
				s.Run(time.Hour)
				next.wantReason(api.ReasonHeldByClass)

				s.revertClass()
				next.settle()
			}, c.pool...)
		})
	}
}

func TestTheHealthDeadlineOutlastsInterruptions(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.spoilNew(workloadsim.DaemonUnready)
		p.edit(otherTypes)
		p.await(api.ReasonVerifying)
		for range 4 {
			s.Run(5 * time.Minute)
			p.cluster.SetAccess(workloadsim.Unreachable)
			s.Run(time.Minute)
			p.cluster.SetAccess(workloadsim.Reachable)
		}
		p.wantReason(api.ReasonRolloutFailed, "NodesUnhealthy")
	})
}

func TestAGroupThatKeepsGrowingIsNotUnhealthy(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.edit(otherTypes)
		p.await(api.ReasonSoaking)
		for nodes := int32(4); nodes < 40; nodes++ { // One of them is always booting.
			s.must(s.AWS.Scale(cluster, p.groups()[1].Name, nodes))
			s.Run(25 * time.Second)
			p.wantReason(api.ReasonHealthy)
		}
		p.settle()
		p.wantServing(false)
	}, rollsBack, "rollout: {soak: 1h}", "size: {max: 50}")
}

func TestARollbackGivesTheOldGroupTheNodesThatTheNewOneHad(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		const nodes, replicas = 10, 32
		p.cluster.RemoveBudget("shop")
		p.edit(otherTypes)
		p.await(api.ReasonSoaking)
		s.must(s.AWS.Scale(cluster, p.groups()[1].Name, nodes))
		s.Run(3 * time.Minute)
		p.cluster.Apply(workloadsim.Workload{Name: "shop", Replicas: replicas})
		s.Run(3 * time.Minute)
		p.cluster.KillNode(p.nodeOf("shop"))
		p.awaitRollback()
		s.want("ready pods", replicas, p.cluster.Ready("shop"))
		s.want("nodes", nodes, len(p.group().AutoScaling.Instances))
	}, rollsBack, "rollout: {soak: 3h}")
}

func TestARollbackWaitsForPodsThatStartSlowly(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.cluster.RemoveBudget("shop")
		p.cluster.Apply(workloadsim.Workload{Name: "shop", Replicas: shopReplicas, StartsIn: 8 * time.Minute})
		p.edit(otherTypes)
		p.await(api.ReasonSoaking)
		p.spoil(workloadsim.DaemonUnready)
		s.must(s.AWS.Scale(cluster, p.groups()[1].Name, 4))
		fewest := shopReplicas
		s.await("the rollback", func() bool { fewest = min(fewest, p.cluster.Ready("shop")); return len(p.groups()) == 1 })
		s.want("the fewest ready pods", shopReplicas-2, fewest)
	}, rollsBack, "rollout: {soak: 3h}")
}

func TestAPausedRollbackKeepsItsCordons(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		p.edit(otherTypes)
		p.await(api.ReasonSoaking)
		p.allow(0)
		p.spoil(workloadsim.DaemonUnready)
		s.must(s.AWS.Scale(cluster, p.groups()[1].Name, 4))
		p.await(api.ReasonRollingBack)
		s.Run(time.Minute)
		p.edit(paused)
		s.polls(1)
		first, others := p.cordoned()
		s.want("cordoned Nodes of the old group, and of the failed one", []int{0, 4}, []int{first, others})
	}, rollsBack, "rollout: {soak: 3h}")
}
