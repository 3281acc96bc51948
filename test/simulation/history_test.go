package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

var timing = reconcile.Timing{Poll: 10 * time.Minute, BusyPoll: 30 * time.Second, Settle: 30 * time.Second}

// A history is some rounds of random actions under faults. After each round the
// faults stop, and every pool must come to rest as its spec says.
type history struct {
	*world.World

	rand  *rand.Rand
	class classModel
	pools []*poolModel
	// cancels end the faults that were set up for EKS's work.
	cancels []func()
	// spoilt are the keys of objects that someone has deleted or altered.
	spoilt map[string]bool
	// adopting is true from the loss of what a control plane knew until the pools have come to rest.
	adopting bool
	releases int
	// upgraded is true once the renderer has changed, and rebuilt once the control plane has.
	upgraded, rebuilt bool
	// read has the descriptions of the versions that have been searched for a Secret.
	read      map[string]bool
	awsWrites int
	// begun has the IDs of the rolls of a history with stages.
	begun []string
	// deafFrom is when a package was first lost since the last rest, so that edits may go
	// unheard. deafUntil is when the control plane was whole again, or zero if it is not.
	deafFrom, deafUntil time.Time
	// old is a control plane that Git has moved away from.
	old *world.Plane
	// late are the objects that it has created since then, which may wait a day for the class's sweep.
	late  map[string]bool
	pause *world.Pause
	// endOutage is nil while the class's facts can be read.
	endOutage func()
	drains    drains

	started   time.Time
	verbose   bool
	steps     []string
	violation string
}

func play(seed uint64, verbose bool) *history {
	h := &history{rand: rand.New(rand.NewPCG(seed, 2)), spoilt: map[string]bool{}, late: map[string]bool{}, read: map[string]bool{}, started: time.Now(), verbose: verbose}
	h.World = world.New(world.Options{Seed: seed, Timing: timing, AWS: awssim.Options{
		Seed: seed, Behavior: awssim.RandomBehavior(seed), NoCallLog: true, PageSize: pick(h, 0, 0, 0, 2),
		Durations: awssim.Durations{
			Create: 70 * time.Second, NodeRoll: 25 * time.Second, ConfigUpdate: 8 * time.Second, Delete: 50 * time.Second,
			Boot: 10 * time.Second, Shutdown: 15 * time.Second, Lag: pick(h, 0, 2*time.Second, 20*time.Second),
		},
	}})
	h.AWS.AddBucket(awssim.Bucket{Name: awssim.DefaultBucket, Versioning: pick(h, "", s3types.BucketVersioningStatusEnabled)})
	h.AWS.SetParameter(imageParameter, awssim.GoldenImage)
	if h.class = (classModel{maxConcurrent: pick[int32](h, 1, 2)}); hasStages(seed) {
		h.playStages()
		return h
	}
	h.watch()
	defer h.wakeLeader()

	if hasCluster(seed) {
		h.attachCluster()
	}
	h.Apply(h.class.manifest())
	for _, name := range []string{"web", "web-2"}[:pick(h, 1, 1, 2)] {
		p := h.newPool(name)
		h.pools = append(h.pools, p)
		h.create(p)
	}
	h.plantForeign()

	for round := range 1 + h.rand.IntN(3) {
		h.unleash()
		if round == 0 && h.chance(0.7) {
			h.Until(time.Hour, h.allReady)
		}
		// A round in which nothing asks for a roll is where an unasked one shows.
		harmless := h.chance(0.25)
		for range 1 + h.rand.IntN(6) {
			if h.violation != "" {
				return h
			}
			h.act(harmless)
			h.Run(pick(h, 0, 300*time.Millisecond, 3*time.Second, 20*time.Second, 50*time.Second, 3*time.Minute))
		}
		h.rest()
	}

	h.unleash()
	h.removeAll()
	h.Run(pick(h, 0, time.Minute, 4*time.Minute))
	h.rest()
	left := h.AWS.Leftovers()
	for _, o := range h.AWS.Snapshot().Objects {
		if h.theirs(o) {
			left = slices.DeleteFunc(left, func(name string) bool { return strings.Contains(name, o.Key) })
		}
	}
	if len(left) > 0 {
		h.violate("promise 2: after all pools were deleted, AWS still has %v", left)
	}
	return h
}

// Until lets time pass, and stops at a loop of writes, which would take hours to play.
func (h *history) Until(limit time.Duration, holds func() bool) bool {
	const perMinute, patchesPerMinute = 2000, 50
	since, writes, patches := time.Now(), h.Writes, h.drains.patches
	return h.World.Until(limit, func() bool {
		if time.Since(since) > time.Minute {
			since, writes, patches = time.Now(), h.Writes, h.drains.patches
		}
		if h.Writes-writes > perMinute {
			h.violate("a hot loop, with over %d writes to Kubernetes in a minute: %s", perMinute, h.describe(h.pools[0]))
		}
		if h.drains.patches-patches > patchesPerMinute {
			h.violate("a hot loop, with over %d patches of Nodes in a minute: %s", patchesPerMinute, h.describe(h.pools[0]))
		}
		h.checkPods()
		return h.violation != "" || holds()
	})
}

func (h *history) Run(d time.Duration) { h.Until(d, func() bool { return false }) }

// unleash lets things go wrong by chance.
func (h *history) unleash() {
	h.Chaos = world.Chaos{
		Crash: pick(h, 0, 0.001, 0.01), LostReply: pick(h, 0, 0.02, 0.1), SlowCall: pick(h, 0, 0.1),
		Lag: pick(h, 0, time.Second, maxLag),
	}
	h.AWS.Configure(func(o *awssim.Options) {
		o.Throttling.Chance, o.PartialFailureChance, o.LaunchChance = pick(h, 0, 0, 0.05, 0.3), pick(h, 0, 0.3), pick(h, 0, 0.01)
	})
	h.note("chaos %+v", h.Chaos)
}

// calm ends all faults.
func (h *history) calm() {
	h.wakeLeader()
	h.Chaos = world.Chaos{}
	h.AWS.Configure(func(o *awssim.Options) { o.Throttling.Chance, o.PartialFailureChance, o.LaunchChance = 0, 0, 0 })
	for _, cancel := range h.cancels {
		cancel()
	}
	if h.cancels = nil; h.Cluster != nil {
		h.Cluster.SetAccess(workloadsim.Reachable)
	}
	h.note("calm")
}

func (h *history) allReady() bool {
	for _, p := range h.pools {
		if world.Condition(h.Pool(namespace, p.name), "Ready").Status != corev1.ConditionTrue {
			return false
		}
	}
	return true
}

func pick[T any](h *history, choices ...T) T { return choices[h.rand.IntN(len(choices))] }

func (h *history) chance(p float64) bool { return h.rand.Float64() < p }

func (h *history) note(format string, args ...any) {
	if h.verbose && h.violation == "" {
		h.steps = append(h.steps, fmt.Sprintf("%9s  ", time.Since(h.started).Round(100*time.Millisecond))+fmt.Sprintf(format, args...))
	}
}

// violate records the first violation, of which later ones are mostly effects.
func (h *history) violate(format string, args ...any) {
	if h.violation == "" {
		h.note("VIOLATION")
		for _, p := range h.pools {
			h.note("%s", h.describe(p))
		}
		h.violation = fmt.Sprintf(format, args...)
	}
}

func (h *history) story() string { return "\n" + strings.Join(h.steps, "\n") }

func (h *history) describe(p *poolModel) string {
	pool := h.Pool(namespace, p.name)
	text := fmt.Sprintf("pool %s:", p.name)
	for _, c := range []xpv2.ConditionType{xpv2.TypeSynced, api.TypeValid, api.TypeProgressing, api.TypeDegraded} {
		if pool != nil {
			found := world.Condition(pool, c)
			text += fmt.Sprintf(" %s=%s %q", c, found.Reason, found.Message)
		}
	}
	for _, o := range h.Composed(namespace, p.name) {
		if r, ok := o.(mr.Resource); ok {
			text += fmt.Sprintf("\n\t%T %s deleting=%t %s %q", o, o.GetName(), o.GetDeletionTimestamp() != nil, r.GetCondition("Ready").Reason, r.GetCondition("Ready").Message+r.GetCondition("Synced").Message)
		}
		if g, ok := o.(*mr.NodeGroup); ok {
			text += fmt.Sprintf(" wanted=%t phase=%s", g.Spec.ForProvider.Target != nil, g.Status.AtProvider.Rollout.Phase)
		}
	}
	return text
}
