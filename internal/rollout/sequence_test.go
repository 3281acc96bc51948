package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A scene is the facts of one group, as a sequence of events changes them.
type scene struct {
	Facts

	now     time.Time
	rolls   int
	attempt string
}

type event func(*scene)

// A step is something that happens, and the decision after it as summary gives it.
type step struct {
	event event
	want  string
}

// settled returns a group of three nodes that is on its target, a. It is Saturday, 00:00.
func settled() *scene {
	return &scene{now: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), Facts: Facts{
		Name: "web", Managed: true, Consistent: true,
		Spec: mr.NodeGroupParameters{
			Scaling: mr.Scaling{Min: 1, Max: 9},
			Target:  &mr.Target{Revision: "a", Gate: mr.Gate{Change: "to-a", MaxConcurrent: 1}},
		},
		Group: &Group{Peer: Peer{Name: "web", State: mr.StateActive, Size: 3, InService: 3}, Reports: mr.Reached{Revision: "a"}, Launches: "a"},
	}}
}

// summary gives the phase, the reason if it says more, the action, trouble, and what
// the group means for its class.
func summary(s State, a Action, spec mr.NodeGroupParameters, now time.Time) string {
	words := []string{string(s.Phase)}
	if reason := s.WaitingFor.Reason; reason != "" {
		words[0] += "/" + string(reason)
	}
	if a.Verb != "" {
		words = append(words, "do:"+string(a.Verb))
	}
	if h := s.Handover; h.Phase != "" {
		words = append(words, handoverSummary(h, a.Step))
	}
	if trouble := Trouble(s); trouble != nil {
		words = append(words, "degraded:"+string(trouble.Reason))
	}
	g := mr.NodeGroup{Spec: mr.NodeGroupSpec{ForProvider: spec}}
	g.Status.AtProvider.DesiredSize = 3
	Store(&g.Status.AtProvider, s)
	class := ClassOf([]mr.NodeGroup{g}, "another", "pool", now)
	if len(class.Changing) > 0 {
		words = append(words, "slot")
	}
	if len(class.Failed) > 0 {
		words = append(words, "holds-class")
	}
	return strings.Join(words, " ")
}

// play decides after each event as the provider does: first on cached facts, and
// then, if that starts a change, on fresh ones.
func play(t *testing.T, sequences map[string][]step) {
	t.Helper()
	for name, steps := range sequences {
		t.Run(name, func(t *testing.T) {
			s := settled()
			state, _ := Decide(State{}, s.Facts, s.now)
			for i, step := range steps {
				s.now = s.now.Add(time.Minute)
				step.event(s)
				next, action := Decide(state, s.Facts, s.now)
				if action.Starts() {
					if phases[next.Phase].slot {
						t.Fatalf("step %d: a change has begun on cached facts", i)
					}
					fresh := s.Facts
					fresh.Fresh = true
					next, action = Decide(state, fresh, s.now)
					if s.attempt = cmp.Or(action.Attempt, s.attempt); s.Group != nil {
						s.Group.Attempt = s.attempt
					}
				}
				if diff := gocmp.Diff(step.want, summary(next, action, s.Spec, s.now)); diff != "" {
					t.Fatalf("step %d: -want +got:\n%s", i, diff)
				}
				state = next
			}
		})
	}
}

func all(events ...event) event {
	return func(s *scene) {
		for _, e := range events {
			e(s)
		}
	}
}

func nothing(*scene) {}

func after(d time.Duration) event { return func(s *scene) { s.now = s.now.Add(d) } }

func gated(change func(*mr.Gate)) event { return func(s *scene) { change(&s.Spec.Target.Gate) } }

func edit(revision string) event {
	return func(s *scene) {
		t := s.Spec.Target
		t.Revision, t.Gate.Change, t.Gate.Override = revision, "to-"+revision, nil
	}
}

// fromClass says which of the class's edits the change comes from, if any.
func fromClass(id string) event {
	return gated(func(g *mr.Gate) { g.FromClass, g.ClassChange = id != "", id })
}

func override(attempt int32) event {
	return gated(func(g *mr.Gate) { g.Override = &api.Override{Change: g.Change, Attempt: attempt} })
}

var (
	pause     = gated(func(g *mr.Gate) { g.Paused = true })
	resume    = gated(func(g *mr.Gate) { g.Paused = false })
	hold      = gated(func(g *mr.Gate) { g.Held = true })
	release   = gated(func(g *mr.Gate) { g.Held = false })
	onSundays = gated(func(g *mr.Gate) {
		g.MaintenanceWindows = []api.MaintenanceWindow{{Schedule: "0 0 * * SUN", Duration: "2h"}}
	})
)

func state(name string) event { return func(s *scene) { s.Group.State = name } }

func rollRuns(s *scene) {
	s.rolls++
	g := s.Group
	g.State, g.Updating, g.Launches = mr.StateUpdating, true, s.Spec.Target.Revision
	g.Rolling = &Roll{ID: fmt.Sprint("update-", s.rolls), Started: s.now, To: &mr.Reached{Revision: g.Launches}}
}

func rollEnds(s *scene) {
	g := s.Group
	g.State, g.Updating, g.LastRoll, g.Rolling = mr.StateActive, false, g.Rolling, nil
}

func rollSucceeds(s *scene) {
	rollEnds(s)
	s.Group.Reports.Revision = s.Group.Launches
}

func rollFails(code string) event {
	return func(s *scene) {
		rollEnds(s)
		s.Group.LastRoll.Failure = &api.Failure{Code: code, UpdateID: s.Group.LastRoll.ID}
	}
}

// successor makes the group one that does not exist yet, beside one of three nodes.
func successor(s *scene) {
	s.Group, s.Others = nil, []Peer{{Name: "old", State: mr.StateActive, Size: 3, InService: 3}}
}

func comesUp(name string, inService int32, issues ...api.Failure) event {
	return func(s *scene) {
		revision := s.Spec.Target.Revision
		s.Group = &Group{Peer: Peer{Name: "web", State: name, Size: 3, InService: inService, Attempt: s.attempt}, Reports: mr.Reached{Revision: revision}, Launches: revision, Issues: issues}
	}
}

func oldGroup(name string) event { return func(s *scene) { s.Others[0].State = name } }

func oldGroupGone(s *scene) { s.Others = nil }
