// Package awssim is a stateful AWS for tests: the parts of EKS, EC2, Auto
// Scaling, S3, SSM and STS that a node pool touches, in one account and region.
//
// The real SDK speaks to it, either over a socket, for a [Sim] is an
// http.Handler, or in process, for it is also an HTTP client. It accepts any
// access key and does not verify signatures.
//
// It refuses what AWS refuses. Where AWS's behaviour is not established, a
// [Behavior] picks one of the alternatives. Its Auto Scaling groups launch
// pretend instances, and each must find the object that its user data names,
// or [Sim.Violations] says so.
//
// A workload cluster can make Nodes of its instances: see [Sim.Machines].
//
// It has no goroutine or timer. Each call first plays out what has fallen due
// by time.Now, so it works in a testing/synctest bubble. The same seed and the
// same calls at the same times give the same answers. All methods are safe for
// concurrent use.
package awssim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/time/rate"
)

// A Sim is one simulated account in one region.
type Sim struct {
	catalog

	requests atomic.Uint64

	mu     sync.Mutex
	opts   Options
	rand   *rand.Rand
	now    time.Time
	events events
	serial uint64
	// changes counts the events that have run, and the saves of anything.
	changes uint64

	clusters   map[string]*cluster
	subnets    map[string]Subnet
	vpcs       map[string][]string
	images     map[string]Image
	parameters map[string]string
	releases   map[releaseLine][]string
	roles      map[string]string
	sessions   map[string]session
	buckets    map[string]*bucket
	// untaggable has the roles whose trust policy lacks sts:TagSession, and tagged the callers that need it.
	untaggable, tagged map[string]bool

	groups          history[group]
	scalingGroups   history[scalingGroup]
	templates       history[template]
	templatesByName history[template]
	instances       []*instance
	tokens          map[tokenKey]token

	consoleText func(Machine) string
	hooks       []*Hook
	faults      []*Fault
	holds       []*hold
	limiters    map[*operation]*rate.Limiter
	calls       []Call
	violations  []Violation
}

// New returns a Sim that holds the default world: see [DefaultCluster].
func New(opts Options) *Sim {
	s := &Sim{
		opts:       opts.withDefaults(),
		rand:       rand.New(rand.NewPCG(opts.Seed, 0)),
		clusters:   map[string]*cluster{},
		subnets:    map[string]Subnet{},
		vpcs:       map[string][]string{},
		images:     map[string]Image{},
		parameters: map[string]string{},
		releases:   map[releaseLine][]string{},
		roles:      map[string]string{},
		sessions:   map[string]session{},
		buckets:    map[string]*bucket{},
		untaggable: map[string]bool{},
		tagged:     map[string]bool{},
		tokens:     map[tokenKey]token{},
		limiters:   map[*operation]*rate.Limiter{},
	}
	s.catalog = catalog{map[[2]string]bool{}, map[string]ec2types.PlacementStrategy{}, map[string]Reservation{}, map[string]int32{}}
	s.seed()
	return s
}

// enter locks s and brings it up to the present.
func (s *Sim) enter() {
	s.mu.Lock()
	now := time.Now()
	for len(s.events) > 0 && !s.events[0].at.After(now) {
		next, _ := heap.Pop(&s.events).(event)
		s.now = next.at
		s.changes++
		next.run()
	}
	s.now = now
}

func (s *Sim) leave() { s.mu.Unlock() }

// after schedules run, which sees its own time in s.now.
func (s *Sim) after(d time.Duration, run func()) {
	heap.Push(&s.events, event{at: s.now.Add(max(d, 0)), serial: s.next(), run: run})
}

func (s *Sim) next() uint64 {
	s.serial++
	return s.serial
}

func (s *Sim) chance(p float64) bool {
	return p > 0 && s.rand.Float64() < p
}

// newID returns an ID in EC2's style, such as lt-0123456789abcdef0.
func (s *Sim) newID(prefix string) string {
	return fmt.Sprintf("%s-0%016x", prefix, s.rand.Uint64())
}

func (s *Sim) newUUID() string {
	h := fmt.Sprintf("%016x%016x", s.rand.Uint64(), s.rand.Uint64())
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func (s *Sim) arn(service, resource string) string {
	return "arn:aws:" + service + ":" + s.opts.Region + ":" + s.opts.Account + ":" + resource
}

type event struct {
	at     time.Time
	serial uint64
	run    func()
}

// events is a heap, earliest first.
type events []event

func (e *events) Len() int      { return len(*e) }
func (e *events) Swap(i, j int) { (*e)[i], (*e)[j] = (*e)[j], (*e)[i] }

func (e *events) Less(i, j int) bool {
	a, b := (*e)[i], (*e)[j]
	return a.at.Before(b.at) || a.at.Equal(b.at) && a.serial < b.serial
}

func (e *events) Push(x any) {
	added, _ := x.(event)
	*e = append(*e, added)
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
