package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// Histories of a class with stages, in which only the class is edited: promise 12.

// tiers are the stages in their order. The last is that of the pools which match none.
var tiers = []string{"canary", "dev", "prod"}

// stagesModel is the class's stages, and what has been asked of its pools.
type stagesModel struct {
	soaks []time.Duration
	// askedAt is when the class came to have its present file. files counts those that it has had.
	askedAt time.Time
	files   int
	// brakedAt is when the class's own pause was set.
	brakedAt time.Time
}

func (m *stagesModel) addTo(rollout *api.ClassRollout) {
	rollout.Paused = !m.brakedAt.IsZero()
	for i, soak := range m.soaks {
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"tier": tiers[i]}}
		rollout.Stages = append(rollout.Stages, api.Stage{Name: tiers[i], Selector: selector, Soak: soak.String()})
	}
}

var stageActions = []action{
	{"ship a good edit through the stages", 4, true, func(h *history, _ *poolModel) { h.ship(h.class.stages.files + 1) }},
	{"ship an edit that fails on one pool", 4, true, func(h *history, p *poolModel) {
		next := h.class.stages.files + 1
		h.cancels = append(h.cancels, h.AWS.Fail(awssim.Fault{
			Match: awssim.Match{Work: awssim.VersionUpdate, Group: identityOf(p.name).GroupPrefix() + "*", When: func(v awssim.Version) bool { return hasFile(v, next) }},
			Code:  "NodeCreationFailure", Always: h.chance(0.5),
		}))
		h.ship(next)
		if h.chance(0.5) {
			h.Until(30*time.Minute, func() bool {
				return world.Condition(h.Pool(namespace, p.name), api.TypeDegraded).Reason == api.ReasonRolloutFailed
			})
		}
	}},
	{"revert the class", 3, true, func(h *history, _ *poolModel) { h.ship(max(0, h.class.file-1)) }},
	{"retry in a stage", 4, true, func(h *history, _ *poolModel) {
		for _, p := range h.pools {
			if world.Condition(h.Pool(namespace, p.name), api.TypeDegraded).Reason == api.ReasonRolloutFailed {
				h.force(p)
			}
		}
	}},
	{"go on to the next roll", 10, false, func(h *history, _ *poolModel) { h.untilNextRoll() }},
	{"restart in a stage", 3, false, func(h *history, _ *poolModel) { h.RestartProvider(pick(h, time.Second, 2*time.Minute)) }},
	{"rebuild in a stage", 4, false, func(h *history, _ *poolModel) { h.Rebuild() }},
	{"pause or resume in a stage", 2, false, tweak(func(_ *history, p *poolModel) {
		toggle(&p.pausedAt)
		p.toggledAt = time.Now()
	})},
	{"brake or release the stages", 2, false, tweakClass(func(c *classModel) { toggle(&c.stages.brakedAt) })},
}

// hasStages is true for every eighth seed, none of which has a cluster.
func hasStages(seed uint64) bool {
	return (seed%8 == 1 && focus == "") || slices.ContainsFunc(stageActions, isFocus)
}

func (h *history) playStages() {
	h.class.stages = &stagesModel{soaks: []time.Duration{pick(h, 0, 5*time.Minute, 15*time.Minute), pick(h, 0, 5*time.Minute)}}
	h.Apply(h.class.manifest())
	rollback := h.chance(0.4)
	for i, tier := range []int{2, 1, 0, pick(h, 0, 1, 2)} {
		p := &poolModel{name: fmt.Sprint(tiers[tier], "-", i), tier: tiers[tier], min: 1, max: 2, history: 2, nodes: nodes{types: []string{"m6i.large"}, disk: 20}}
		if rollback {
			p.care = &careModel{batch: 1, rollback: true}
		}
		h.pools = append(h.pools, p)
		h.create(p)
	}
	h.AfterCall = func(call awssim.Call) {
		if in, ok := call.Input.(*eks.UpdateNodegroupVersionInput); ok {
			h.checkStages(*in.NodegroupName)
		}
	}
	h.awaitStages()

	h.unleash()
	h.note("soaks %v, rollback %t", h.class.stages.soaks, rollback)
	for n := range 6 + h.rand.IntN(10) {
		choices := stageActions
		if n == 0 {
			choices = stageActions[:2]
		}
		a, p := h.draw(choices), pick(h, h.pools...)
		h.note("%s: %s", p.name, a.name)
		a.do(h, p)
		h.Run(pick(h, 0, 3*time.Second, 50*time.Second, 4*time.Minute))
	}

	// Whatever has happened, a good edit reaches every pool.
	h.calm()
	h.class.stages.brakedAt = time.Time{}
	for _, p := range h.pools {
		p.pausedAt, p.toggledAt = time.Time{}, time.Now()
		h.apply(p)
	}
	h.ship(h.class.stages.files + 1)
	h.awaitStages()
}

func (h *history) ship(file int) {
	m := h.class.stages
	if file != h.class.file {
		h.class.file, m.files, m.askedAt = file, max(m.files, file), time.Now()
	}
	h.note("    the class has file %d", file)
	h.Apply(h.class.manifest())
}

func hasFile(v awssim.Version, file int) bool {
	return holds(v.UserData, fmt.Sprintf("class-file-%d.", file))
}

func (h *history) untilNextRoll() {
	before := len(h.begun)
	h.Until(25*time.Minute, func() bool { return len(h.begun) > before })
}

// awaitStages waits until the class says that all of its pools are settled, which must then be so.
func (h *history) awaitStages() {
	class := &api.NodePoolClass{}
	for range 90 {
		h.Run(2 * time.Minute)
		err := h.Kube().Get(context.Background(), client.ObjectKey{Name: api.DefaultName}, class)
		c := class.Status.GetCondition(api.TypeProgressing)
		if err != nil || c.Reason != api.ReasonSettled || c.ObservedGeneration != class.Generation || int(class.Status.Pools.Settled) < len(h.pools) {
			continue
		}
		for _, g := range h.AWS.Snapshot().Groups {
			if !hasFile(g.AutoScaling.Source, h.class.file) {
				h.violate("the class says that it is settled, and %s lacks its edit", g.Name)
			}
		}
		return
	}
	h.violate("a change has not passed its stages after hours without a fault: %+v", class.Status.Rollout)
}

// checkStages judges a roll that has just begun.
func (h *history) checkStages(group string) {
	s, m := h.AWS.Snapshot(), h.class.stages
	g := s.Group(group)
	past := rolls(g)
	if len(past) == 0 || slices.Contains(h.begun, past[len(past)-1].ID) {
		return // It was refused, or is a repeat.
	}
	p, to := h.owner(g), past[len(past)-1].Template
	file := m.files
	for file > 0 && !hasFile(to, file) {
		file--
	}
	h.begun = append(h.begun, past[len(past)-1].ID)
	h.note("    %s rolls to file %d", p.name, file)
	if !m.brakedAt.IsZero() && time.Since(m.brakedAt) > propagation {
		h.violate("promise 10: a roll of %s began while its class was paused", p.name)
	}
	// After a failure a pool goes back, or is tried again, out of turn.
	if len(past) > 1 && past[len(past)-2].Status == ekstypes.UpdateStatusFailed || p.retries > 0 && p.override.Change == h.change(p) {
		return
	}
	for _, other := range h.pools {
		theirs := &groupsOf(s, other)[0]
		// With more than one slot, a roll may begin before another's failure has been read.
		failed := failedOn(theirs, file)
		known := failed.After(m.askedAt) && (h.class.maxConcurrent == 1 || time.Since(failed) > propagation)
		if known && other != p && file == h.class.file && failedOn(g, file).IsZero() {
			h.violate("promise 12: file %d reached %s after it had failed on %s", file, p.name, other.name)
		}
		stage := slices.Index(tiers, other.tier)
		if stage >= slices.Index(tiers, p.tier) || !other.pausedAt.IsZero() || other.toggledAt.After(m.askedAt.Add(-propagation)) || time.Since(other.toggledAt) < propagation {
			continue
		}
		if !ran(theirs, file, m.soaks[stage]) {
			h.violate("promise 12: file %d reached %s before it had run on %s for %s", file, p.name, other.name, m.soaks[stage])
		}
	}
}

// failedOn returns when a group's last roll to a file failed, unless one has succeeded since.
func failedOn(g *awssim.Group, file int) (at time.Time) {
	for _, u := range rolls(g) {
		if hasFile(u.Template, file) && u.Status == ekstypes.UpdateStatusFailed {
			at = u.Ended
		} else if hasFile(u.Template, file) && !u.Ended.IsZero() {
			at = time.Time{}
		}
	}
	return at
}

// ran reports whether a group has ever had a file, and no roll, for some time.
func ran(g *awssim.Group, file int, soak time.Duration) bool {
	if file == 0 {
		return true // Every group began with it.
	}
	past := rolls(g)
	for i, u := range past {
		until := time.Now()
		if i+1 < len(past) {
			until = past[i+1].Created
		}
		if hasFile(u.Template, file) && u.Status == ekstypes.UpdateStatusSuccessful && until.Sub(u.Ended) >= soak-time.Second {
			return true
		}
	}
	return false
}
