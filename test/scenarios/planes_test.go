package scenarios

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// migrate starts a second control plane, plays on in it, and returns the first.
func (s *scene) migrate() (old *world.Plane) {
	old, s.Plane = s.Plane, s.Twin()
	return old
}

func (p *subject) wantSupersededOn(plane *world.Plane) {
	p.s.t.Helper()
	p.s.want("what the other control plane says", api.ReasonSuperseded, world.Condition(plane.Pool(namespace, p.name), api.TypeDegraded).Reason)
}

func TestASecondControlPlaneTakesOverAndTheFirstStandsDown(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		var old *world.Plane
		var writes int
		p.survive(func() { old = s.migrate(); writes = old.AWSWrites })
		s.polls(2)
		p.wantSupersededOn(old)
		s.want("writes of the first", writes, old.AWSWrites)
	})
}

func TestControlPlanesThatAreACommitApartChangeAPoolOnce(t *testing.T) {
	playEach(t, disruptions, func(s *scene, edit string) {
		p := s.busyPool()
		p.watchCapacity(5)
		old := s.migrate()
		writes := old.AWSWrites
		p.edit(edit)
		s.Run(3 * time.Hour)
		p.wantHealthy()
		p.wantSupersededOn(old)
		s.want("rolls and replacements", 1, len(s.starts()))
		s.want("writes of the first", writes, old.AWSWrites)
	})
}

func TestANewControlPlaneReplacesNoGroupThatLacksItsTerm(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		allow := s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Operation == "TagResource" {
				return awssim.Throttled(call.Service)
			}
			return nil
		}})
		s.migrate()
		p.edit(otherTypes)
		s.Run(10 * time.Minute)
		s.want("replacements that the first control plane could not know of", 0, len(s.starts()))
		allow()
		p.settle()
		s.want("replacements", 1, len(s.starts()))
	})
}

func TestAnInvalidPoolKeepsAndGrowsAGroupThatTheLastControlPlaneMade(t *testing.T) {
	playEach(t, map[string]int{"InMidReplacement": 2, "Replaced": 1}, func(s *scene, groups int) {
		p := s.running(threeNodes)
		allow := s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Operation == "TagResource" || call.Operation == "CreateTags" {
				return awssim.Throttled(call.Service)
			}
			return nil
		}})
		old := s.migrate()
		s.polls(1)
		p.invalidate(invalidations["BadField"])

		old.Apply((&subject{s: s, name: p.name, patches: [][]string{{threeNodes, otherTypes}}}).manifest())
		s.await("a successor", func() bool { return len(p.groups()) == 2 })
		s.await("the replacement to get that far", func() bool { return len(p.groups()) == groups })
		allow()
		s.forget()

		p.edit("size: {min: 4, initial: 4, max: 20}")
		s.Run(time.Hour)
		s.want("groups", groups, len(p.groups()))
		for _, g := range p.groups() {
			s.want("size", awssim.Size{Min: 4, Max: 20, Desired: 4}, g.Size)
		}
		s.wantNodesKept()

		p.apply("zones: null", otherTypes)
		s.want("further rolls and replacements", 0, len(s.starts()))
	})
}

func TestANewControlPlaneThatMayNotTagStillReplacesAGroup(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Operation == "TagResource" {
				return awssim.Denied(call.Service)
			}
			return nil
		}})
		s.migrate()
		p.edit(otherTypes)
		s.await("the replacement", func() bool { return len(s.starts()) == 1 })
	})
}

func TestASupersededControlPlaneNeitherEditsNorDeletes(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		old := s.migrate()
		p.settle()
		s.forget()

		edited := &subject{s: s, name: p.name, patches: [][]string{{inS3, file(9), otherTypes, "size: {min: 0, max: 1, initial: 1}"}}}
		old.Apply(edited.manifest())
		s.polls(2)
		p.wantSupersededOn(old)
		old.Delete(p.manifest())
		s.await("its resources to go", func() bool { return len(old.Composed(namespace, p.name)) == 0 })
		s.polls(1)
		s.wantWrites()
		p.wantHealthy()
	})
}

func TestAPoolIsNotDeletedByAControlPlaneThatHasYetToSeeItWasSuperseded(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		old := s.migrate()
		old.RestartProvider(time.Hour)
		p.settle()
		s.forget()
		old.Delete(p.manifest())
		s.await("its resources to go", func() bool { return len(old.Composed(namespace, p.name)) == 0 })
		s.wantWrites()
		p.wantHealthy()
	})
}

func TestAControlPlaneLooksForANewerTermBeforeItWritesUserData(t *testing.T) {
	play(t, func(s *scene) {
		s.secret(script("one"))
		p := s.running(rotating)
		old := s.migrate()
		s.Run(3 * time.Minute) // Past the takeover, and short of a poll.
		s.forget()

		old.Apply(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"}, Data: map[string][]byte{"value": []byte(script("stale"))}})
		s.polls(1)
		s.wantWrites()
		p.wantSupersededOn(old)
	}, hourly)
}

func TestApplyingAPoolAgainOnASupersededControlPlaneTakesItBack(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		var second *world.Plane
		p.survive(func() {
			first := s.migrate()
			p.settle()
			second, s.Plane = s.Plane, first
			p.delete()
			p.awaitGone()
			s.Apply(p.manifest())
		})
		p.wantSupersededOn(second)
	})
}

// pauseAtEachWrite plays once for each write to AWS that an edit leads to, with the
// leader paused just before it. It wakes after the world has moved on.
func pauseAtEachWrite(t *testing.T, edit string, meanwhile func(*subject)) {
	t.Helper()
	for n, reached := 0, true; reached && !t.Failed(); n++ {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			play(t, func(s *scene) {
				p := s.busyPool()
				left := n
				pause := s.PauseLeader(func(beforeAWSWrite bool) bool {
					if beforeAWSWrite {
						left--
					}
					return left < 0
				})
				defer pause.Wake()
				p.edit(edit)
				if reached = s.Until(30*time.Minute, pause.Begun); !reached {
					s.want("some write was reached", true, n > 0)
					return
				}

				meanwhile(p)
				pause.Wake()
				s.rest()
				s.want("writes of the old leader", 0, pause.Writes)
				if s.Pool(namespace, p.name) == nil {
					s.want("leftovers", []string{}, s.AWS.Leftovers())
				} else {
					p.settle()
				}
			})
		})
	}
}

func TestALeaderThatWakesPastItsLeaseWritesNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(*subject){
		// Within a minute, the reconcile that was paused has yet to time out.
		"RevertedBriefly": func(p *subject) { p.watchCapacity(5); p.revert(); p.s.Run(45 * time.Second) },
		"Reverted":        func(p *subject) { p.watchCapacity(5); p.revert(); p.settle() },
		"Deleted":         func(p *subject) { p.delete(); p.awaitGone() },
	} {
		t.Run(name, func(t *testing.T) { pauseAtEachWrite(t, otherTypes+", "+file(3), meanwhile) })
	}
}

func TestALeaderThatWakesPastItsLeaseDoesNotShrinkAGroup(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		pause := s.PauseLeader(func(beforeAWSWrite bool) bool { return beforeAWSWrite })
		defer pause.Wake()
		p.edit("size: {max: 3}")
		s.await("the leader to be paused", pause.Begun)
		p.revert()
		pause.Wake()
		p.settle()
		s.want("nodes", 5, len(p.instances()))
	})
}

func TestANewControlPlaneNamesNoObjectWhileTheLastMayStillPruneIt(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		s.Rebuild()
		p.edit(file(1))
		s.await("the takeover", func() bool { return slices.Contains(s.writes(), takeover) })
		s.Run(50 * time.Second)
		s.want("the versions", []int64{1}, p.versions())
		p.settle()
	})
}
