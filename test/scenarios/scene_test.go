package scenarios

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

const (
	namespace = "team-a"
	cluster   = awssim.DefaultCluster
	bucket    = awssim.DefaultBucket
	// patience is longer than anything takes that does not wait for a person.
	patience = 2 * time.Hour

	// The class's image nightly follows this parameter, which starts at imageA.
	nightly = "/images/nightly"
	imageA  = awssim.GoldenImage
	imageB  = "ami-0b0b0b0b0b0b0b0b0"

	// takeover is the one write with which a control plane takes a pool over.
	takeover = "TagResource"

	newRelease = "1.33.6-20270101"

	baseClass = `subnetIds: [` + awssim.DefaultSubnetA + `, ` + awssim.DefaultSubnetB + `], images: [
	  {name: golden, family: AL2023, id: ` + imageA + `}, {name: flatcar, family: Ignition, id: ` + awssim.FlatcarImage + `},
	  {name: nightly, family: AL2023, ssmParameter: ` + nightly + `}]`
)

// Patches to a pool's spec that many scenarios use.
const (
	inS3       = "userData: {storage: S3}"
	threeNodes = "size: {initial: 3}"
	otherTypes = "instanceTypes: [m5.large, m6i.large]"
	paused     = "rollout: {paused: true}"
	resumed    = "rollout: {paused: false}"
)

// file is a patch that gives nodes, of a pool or of a class, other user data.
func file(content any) string {
	return fmt.Sprintf("node: {files: [{path: /etc/motd, content: 'text %v'}]}", content)
}

// Requests that start something in EKS.
type (
	creation  = eks.CreateNodegroupInput
	roll      = eks.UpdateNodegroupVersionInput
	configure = eks.UpdateNodegroupConfigInput
	deletion  = eks.DeleteNodegroupInput
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // Worlds are small, and make much garbage.
	m.Run()
}

// A scene is a world with a class, in which one scenario plays.
type scene struct {
	*world.World

	t         *testing.T
	poll      time.Duration
	patches   []string
	awsWrites int
}

type option func(*world.Options)

// play runs a scenario, and then checks that no node has missed its user data and
// that nothing foreign was touched. The clock starts on a Saturday at 00:00 UTC.
func play(t *testing.T, scenario func(*scene), options ...option) {
	t.Helper()
	o := world.Options{
		Timing: reconcile.Timing{Poll: 10 * time.Minute, BusyPoll: 30 * time.Second, Settle: 30 * time.Second},
		AWS: awssim.Options{Durations: awssim.Durations{
			Create: 2 * time.Minute, NodeRoll: time.Minute, ConfigUpdate: 10 * time.Second, Delete: time.Minute,
			Boot: 20 * time.Second, Shutdown: 20 * time.Second, Lag: 2 * time.Second,
		}},
	}
	for _, change := range options {
		change(&o)
	}
	synctest.Test(t, func(t *testing.T) {
		s := &scene{World: world.New(o), t: t, poll: o.Timing.Poll}
		s.AfterCall = func(call awssim.Call) {
			if call.Write {
				s.awsWrites++
			}
		}
		s.AWS.AddImage(awssim.Image{ID: imageB})
		s.AWS.AddReservation(awssim.Reservation{ID: "cr-0123456789abcdef0", InstanceType: "p5.48xlarge", Zone: "eu-west-1a"})
		s.AWS.AddReservation(awssim.Reservation{ID: "cr-0a", InstanceType: "m6i.large", Zone: "eu-west-1a"})
		s.AWS.AddPlacementGroup("close", "cluster")
		s.AWS.AddSnapshot("snap-0a", 50)
		s.AWS.SetParameter(nightly, imageA)
		s.editClass(baseClass)

		scenario(s)

		s.AWS.Probe()
		for _, v := range s.AWS.Violations() {
			t.Error(v)
		}
	})
}

// hourly makes days cheap.
func hourly(o *world.Options) { o.Timing.Poll = time.Hour }

func behaving(b awssim.Behavior) option {
	return func(o *world.Options) { o.AWS.Behavior = b }
}

// playEitherWay plays with none of AWS's alternatives, and with all.
func playEitherWay(t *testing.T, scenario func(*scene)) {
	t.Helper()
	var all awssim.Behavior
	for _, value := range reflect.ValueOf(&all).Elem().Fields() {
		if value.Kind() == reflect.Bool {
			value.SetBool(true)
		}
	}
	t.Run("NoAlternative", func(t *testing.T) { play(t, scenario) })
	t.Run("AllAlternatives", func(t *testing.T) { play(t, scenario, behaving(all)) })
}

// playUnderEachBehavior also plays with each alternative alone.
func playUnderEachBehavior(t *testing.T, scenario func(*scene)) {
	t.Helper()
	playEitherWay(t, scenario)
	for field := range reflect.TypeFor[awssim.Behavior]().Fields() {
		if field.Type.Kind() == reflect.Bool {
			var one awssim.Behavior
			reflect.ValueOf(&one).Elem().FieldByIndex(field.Index).SetBool(true)
			t.Run(field.Name, func(t *testing.T) { play(t, scenario, behaving(one)) })
		}
	}
}

// playEach plays one scenario for each case of a table.
func playEach[C any](t *testing.T, cases map[string]C, scenario func(*scene, C), options ...option) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { play(t, func(s *scene) { scenario(s, c) }, options...) })
	}
}

func (s *scene) classManifest() *api.NodePoolClass {
	class := pooltest.Class(s.patches...)
	class.Status = api.NodePoolClassStatus{}
	return class
}

// editClass applies one more patch to the class's spec.
func (s *scene) editClass(patch string) {
	s.patches = append(s.patches, "spec: {"+patch+"}")
	s.Apply(s.classManifest())
}

func (s *scene) revertClass() {
	s.patches = s.patches[:len(s.patches)-1]
	s.Apply(s.classManifest())
}

// class returns the class as the API server has it, or nil.
func (s *scene) class() *api.NodePoolClass {
	class := &api.NodePoolClass{}
	if !s.findDefault(class) {
		return nil
	}
	return class
}

// secret sets the one key, value, of the Secret app.
func (s *scene) secret(value string) {
	s.Apply(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"}, Data: map[string][]byte{"value": []byte(value)}})
}

// rest lets time pass until a whole poll has gone by without a write. Events do
// not count, for Crossplane repeats that of an invalid pool.
func (s *scene) rest() {
	s.t.Helper()
	writes := func() int { return s.Writes - len(s.Events) + s.awsWrites }
	for range 12 {
		before := writes()
		if s.polls(1); before == writes() {
			return
		}
	}
	s.t.Fatalf("no rest; the writes to AWS were %v", s.writes())
}

// polls lets so much time pass that everything is looked at n times.
func (s *scene) polls(n int) { s.Run(time.Duration(n) * s.poll * 5 / 4) }

func (s *scene) await(what string, holds func() bool) {
	s.t.Helper()
	if !s.Until(patience, holds) {
		s.t.Fatalf("waited in vain for %s; the writes to AWS were %v", what, s.writes())
	}
}

// forget empties the record of calls and events.
func (s *scene) forget() {
	s.AWS.TakeCalls()
	s.Events = nil
}

// writes names the operations that have tried to write, in order.
func (s *scene) writes() []string {
	var operations []string
	for _, call := range s.AWS.Calls() {
		if call.Write {
			operations = append(operations, call.Operation)
		}
	}
	return operations
}

// calls returns the calls of one operation, refused ones too.
func calls[Input any](s *scene) []awssim.Call {
	return slices.DeleteFunc(slices.Clone(s.AWS.Calls()), func(call awssim.Call) bool {
		_, ok := call.Input.(*Input)
		return !ok
	})
}

func count[Input any](s *scene) int { return len(calls[Input](s)) }

// only returns the request of an operation that must have been called once.
func only[Input any](s *scene) *Input {
	s.t.Helper()
	found := calls[Input](s)
	if len(found) != 1 {
		s.t.Fatalf("%d requests of type %T, want 1; the writes were %v", len(found), new(Input), s.writes())
	}
	return found[0].Input.(*Input)
}

func (s *scene) console(input any) any {
	s.t.Helper()
	output, err := s.AWS.Console(input)
	s.must(err)
	return output
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) fail(work awssim.Work, code string) (cancel func()) {
	return s.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: work}, Code: code, AfterNodes: 1, Always: true})
}

func (s *scene) hold(work awssim.Work) (release func()) { return s.AWS.Hold(awssim.Match{Work: work}) }

func (s *scene) want(what string, want, got any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func (s *scene) wantText(what, text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%s lacks %q: %q", what, part, text)
		}
	}
}

func (s *scene) wantWrites(operations ...string) {
	s.t.Helper()
	s.want("writes to AWS", operations, s.writes())
}

// wantNodesKept checks that nothing was asked of EKS that replaces a node.
func (s *scene) wantNodesKept() {
	s.t.Helper()
	if count[roll](s)+count[creation](s)+count[deletion](s) > 0 {
		s.t.Errorf("nodes were replaced, with the writes %v", s.writes())
	}
}

// wantEvent checks that an object has an event of a reason that says some things.
func (s *scene) wantEvent(kind, name, reason string, parts ...string) {
	s.t.Helper()
	events := slices.DeleteFunc(slices.Clone(s.Events), func(e world.Event) bool { return e.Kind != kind || e.Name != name })
	if !slices.ContainsFunc(events, func(e world.Event) bool {
		return e.Reason == reason && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(e.Message, part) })
	}) {
		s.t.Errorf("%s %s has no event %s with %q, but %v", kind, name, reason, parts, events)
	}
}
