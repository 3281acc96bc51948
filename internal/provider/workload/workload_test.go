package workload

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crossplane-contrib/nodepool/internal/drain"
)

const kubeconfig = `
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", CLUSTER}}]
users: [{name: u, user: {USER}}]
contexts: [{name: x, context: {cluster: c, user: u}}]
`

func config(cluster, user string) []byte {
	return []byte(strings.NewReplacer("CLUSTER", cluster, "USER", user).Replace(kubeconfig))
}

// A server gives one answer to every request, and keeps their bodies.
type server struct {
	code   int
	answer string
	bodies []string
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	s.bodies = append(s.bodies, string(body))
	header := http.Header{"Content-Type": {"application/json"}, "Retry-After": {"10"}}
	return &http.Response{StatusCode: s.code, Header: header, Body: io.NopCloser(strings.NewReader(s.answer))}, nil
}

func connectTo(t *testing.T, s *server, opts ...Option) *Cluster {
	t.Helper()
	c, err := NewFactory(append(opts, WithTransport(s))...).Cluster(Access{Kubeconfig: config("", "token: a")})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAKubeconfigMayNeitherRunAProgramNorNameAFile(t *testing.T) {
	asSaved := "\ufeff" + strings.ReplaceAll(string(config("", "token: hunter2")), "\n", "\r\n")
	for text, want := range map[string]string{
		asSaved: "",
		string(config("", "exec: {command: aws}")):         "runs a program",
		string(config("", "auth-provider: {name: oidc}")):  "runs a program",
		string(config("", "tokenFile: token")):             "names a file",
		string(config("", "client-key: key")):              "names a file",
		string(config("certificate-authority: ca", "")):    "names a file",
		string(config("", "")) + "current-context: absent": "current-context",
		"users: [{user: {token: [hunter2]}}]":              "no kubeconfig",
	} {
		_, err := fromKubeconfig([]byte(text))
		if (err == nil) != (want == "") || (err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2"))) {
			t.Errorf("got %v, want %q for %s", err, want, text)
		}
	}
}

const oneNode = `{"kind": "NodeList", "apiVersion": "v1", "items": [{"spec": {"providerID": "aws:///eu-west-1a/i-1", "unschedulable": true},
  "metadata": {"name": "a", "resourceVersion": "7", "annotations": {"theirs": "kept", "nodepool.crossplane.io/cordoned": "true"}}}]}`

func TestRemovingOurLastMarkLeavesTheAnnotationsOfOthers(t *testing.T) {
	s := &server{code: http.StatusOK, answer: oneNode}
	c := connectTo(t, s)
	nodes, err := c.Nodes(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	step, _ := (&drain.View{}).Plan(drain.Order{Serve: []drain.Member{{Node: nodes["i-1"][0]}}}, time.Now())
	s.answer = `{"kind": "Node", "apiVersion": "v1"}`
	if err := c.Edit(t.Context(), step.Edits[0]); err != nil {
		t.Fatal(err)
	}
	const want = `{"metadata":{"resourceVersion":"7","annotations":{"nodepool.crossplane.io/cordoned":null}},"spec":{"unschedulable":false}}`
	if s.bodies[1] != want {
		t.Errorf("got %s, want %s", s.bodies[1], want)
	}
}

func TestPoolsShareAListOfNodesUnlessTheyAskForAFreshOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{code: http.StatusOK, answer: oneNode}
		c := connectTo(t, s)
		for i, step := range []struct {
			maxAge time.Duration
			lists  int
		}{{time.Minute, 1}, {time.Minute, 1}, {0, 2}, {0, 3}} {
			if _, err := c.Nodes(t.Context(), step.maxAge); err != nil || len(s.bodies) != step.lists {
				t.Fatalf("step %d: %d lists, want %d: %v", i, len(s.bodies), step.lists, err)
			}
		}
	})
}

func TestARefusedEvictionIsNotWaitedFor(t *testing.T) {
	s := &server{code: http.StatusTooManyRequests, answer: `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 429}`}
	var refusal error
	pods := []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "b", UID: "the-uid"}}}
	err := connectTo(t, s).Evict(t.Context(), pods, func(_ *corev1.Pod, refused, _ error) { refusal = refused })
	if refusal == nil || err != nil || len(s.bodies) != 1 || !strings.Contains(s.bodies[0], "the-uid") {
		t.Errorf("got the refusal %v and the error %v, after the requests %v", refusal, err, s.bodies)
	}
}

func TestNoWriteLeavesALeaderWhoseLeaseMayHaveLapsed(t *testing.T) {
	s, lapsed := &server{code: http.StatusOK, answer: oneNode}, errors.New("lapsed")
	c := connectTo(t, s, WithFence(func() error { return lapsed }))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	evictErr := c.Evict(t.Context(), []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "b"}}}, func(*corev1.Pod, error, error) {})
	if editErr := c.Edit(t.Context(), drain.Edit{From: node, To: node}); !errors.Is(evictErr, lapsed) || !errors.Is(editErr, lapsed) || len(s.bodies) > 0 {
		t.Errorf("got %v and %v, after the requests %v", evictErr, editErr, s.bodies)
	}
}
