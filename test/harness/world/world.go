// Package world runs the real function and the real reconcilers in one
// goroutine, against the AWS simulator and stand-ins for the API server and
// Crossplane. Inside a testing/synctest bubble, days pass in milliseconds and a
// seed repeats a history exactly.
package world

import (
	"container/heap"
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// Options configure a World.
type Options struct {
	Seed uint64
	AWS  awssim.Options
	// Timing is the provider's defaults if it is zero.
	Timing reconcile.Timing
}

// Chaos is what goes wrong by chance. It may be changed at any time.
type Chaos struct {
	// Crash is the chance that the provider dies before or after any one call, to
	// AWS or to Kubernetes.
	Crash float64
	// LostReply is the chance that AWS or the workload cluster carries a call out, and its answer is lost.
	LostReply float64
	// SlowCall is the chance that such a call takes seconds, in which the rest
	// of the world moves on.
	SlowCall float64
	// Lag is the most that the provider's cache, Crossplane and the garbage
	// collector each trail the API server.
	Lag time.Duration
}

// A World is an AWS account and its control planes. It is not safe for concurrent use.
type World struct {
	// Plane is the control plane in use, which is at first the only one.
	*Plane

	AWS *awssim.Sim
	// Cluster is the workload cluster, or nil before AttachCluster.
	Cluster *workloadsim.Cluster
	Chaos   Chaos
	// Render is the function's renderer. Another stands for another release.
	Render compose.Renderer
	// Events and Logs are all that the function and the provider have said.
	Events []Event
	Logs   []string
	// Writes counts the requests to write that reached the API server.
	Writes int
	// Compositions counts Crossplane's runs of the function, and Listed the objects that the provider's lists took from the API server.
	Compositions, Listed int
	// AfterCall, if set, sees every call that AWS has judged, even if its answer is lost.
	AfterCall func(awssim.Call)
	// AfterClusterWrite, if set, sees every patch and eviction that the workload cluster has judged.
	AfterClusterWrite func(r *http.Request, status int)

	timing reconcile.Timing
	rand   *rand.Rand
	agenda agenda
	uids   int
	caller *Plane
}

// An Event is a Kubernetes event.
type Event struct {
	// Kind and Name are of the object that it is about.
	Kind, Name            string
	Type, Reason, Message string
}

// New returns a World with a running provider and its default provider config.
func New(o Options) *World {
	if o.Timing == (reconcile.Timing{}) {
		o.Timing = reconcile.Timing{Poll: 2 * time.Minute, BusyPoll: 10 * time.Second, Settle: 30 * time.Second}
	}
	w := &World{AWS: awssim.New(o.AWS), Render: userdata.Render, timing: o.Timing, rand: rand.New(rand.NewPCG(o.Seed, 1))}
	w.AWS.AddHook(awssim.Hook{Before: w.beforeCall, After: w.afterCall})

	w.Plane = &Plane{world: w, manifests: []client.Object{
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "crossplane-system", Name: "aws"}, Data: map[string][]byte{"credentials": []byte(awssim.Credentials)}},
		&api.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: api.DefaultName}, Spec: api.ProviderConfigSpec{
			Endpoint: "http://127.0.0.1",
			Credentials: api.Credentials{Source: api.CredentialsSecret, SecretRef: &xpv2.SecretKeySelector{
				SecretReference: xpv2.SecretReference{Namespace: "crossplane-system", Name: "aws"}, Key: "credentials",
			}},
		}},
	}}
	w.Rebuild()
	return w
}

// Condition returns a condition of a pool, if the pool's present spec has been composed.
func Condition(p *api.NodePool, t xpv2.ConditionType) xpv2.Condition {
	if p == nil || !p.Current() {
		return xpv2.Condition{}
	}
	return (&xpv2.ConditionedStatus{Conditions: p.Status.Conditions}).GetCondition(t)
}

// Run lets time pass.
func (w *World) Run(d time.Duration) {
	w.Until(d, func() bool { return false })
}

// Until lets time pass until something holds, and reports whether it came to
// within a limit.
func (w *World) Until(limit time.Duration, holds func() bool) bool {
	for end := time.Now().Add(limit); !holds(); {
		idle := len(w.agenda.tasks) == 0 || w.agenda.tasks[0].at.After(end)
		if due := w.stepCluster(); !due.IsZero() && !due.After(end) && (idle || !due.After(w.agenda.tasks[0].at)) {
			time.Sleep(time.Until(due))
			w.stepCluster()
			continue
		}
		if idle {
			time.Sleep(time.Until(end))
			return holds()
		}
		next := w.agenda.next()
		time.Sleep(time.Until(next.at))
		next.do()
	}
	return true
}

func (w *World) chance(p float64) bool { return p > 0 && w.rand.Float64() < p }

// lag draws a delay that is mostly short, as real ones are.
func (w *World) lag() time.Duration {
	f := w.rand.Float64()
	return time.Millisecond + time.Duration(f*f*f*float64(w.Chaos.Lag))
}

// Caller returns, within AfterCall or AfterClusterWrite, the control plane that made the call.
func (w *World) Caller() *Plane { return w.caller }

func (w *World) beforeCall(ctx context.Context, call awssim.Call) error {
	return providerOf(ctx).beforeCall(call.Write)
}

func (p *provider) beforeCall(write bool) error {
	w := p.world
	if w.chance(w.Chaos.SlowCall) {
		time.Sleep(time.Duration(w.rand.Int64N(int64(3 * time.Second))))
		w.catchUp()
	}
	w.stepCluster()
	if !write { // A write has passed the fence, and is on its way.
		p.mayPause(false)
	}
	return p.survives()
}

func (w *World) afterCall(ctx context.Context, call awssim.Call) error {
	p := providerOf(ctx)
	if w.caller = p.plane; call.Write {
		p.plane.AWSWrites++
		p.wrote()
	}
	if w.stepCluster(); w.AfterCall != nil {
		w.AfterCall(call)
	}
	return p.afterCall()
}

func (p *provider) afterCall() error {
	if p.mayPause(false); p.world.chance(p.world.Chaos.LostReply) {
		return awssim.ErrDisconnect
	}
	return p.survives()
}

// catchUp does, in the middle of a reconcile, all that is due and is not one.
func (w *World) catchUp() {
	var postponed []task
	for len(w.agenda.tasks) > 0 && !w.agenda.tasks[0].at.After(time.Now()) {
		if next := w.agenda.next(); next.reconcile {
			postponed = append(postponed, next)
		} else {
			next.do()
		}
	}
	for _, t := range postponed {
		heap.Push(&w.agenda, t)
	}
}
