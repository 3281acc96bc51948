package workloadsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const token = "simulated"

// Kubeconfig is one that the cluster accepts, for a class whose access is a Secret.
const Kubeconfig = `apiVersion: v1
kind: Config
current-context: simulated
clusters: [{name: simulated, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: simulated, context: {cluster: simulated, user: simulated}}]
users: [{name: simulated, user: {token: ` + token + `}}]
`

// Access is how the API server meets the provider. EKS and the autoscaler always reach it.
type Access string

// The kinds of access.
const (
	Reachable   Access = ""
	Unreachable Access = "unreachable"
	// Unauthorized is a role with no access entry, and Forbidden one that is bound to no cluster role.
	Unauthorized Access = "unauthorized"
	Forbidden    Access = "forbidden"
)

// SetAccess changes how requests are answered.
func (c *Cluster) SetAccess(a Access) { c.access = a }

// ErrRefused is what a request to an unreachable cluster gets.
var ErrRefused error = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

// A route is one thing that the provider's role allows.
type route struct {
	// pattern has a * for each name in the path.
	pattern               string
	verb, group, resource string
	handle                func(c *Cluster, r *http.Request, names []string) (any, *kerrors.StatusError)
}

const accessReviews = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

var routes = []route{
	{"GET /api/v1/nodes", "list", "", "nodes", (*Cluster).listNodes},
	{"PATCH /api/v1/nodes/*", "patch", "", "nodes", (*Cluster).patchNode},
	{"GET /api/v1/pods", "list", "", "pods", (*Cluster).listPods},
	{"POST /api/v1/namespaces/*/pods/*/eviction", "create", "", "pods/eviction", (*Cluster).postEviction},
	{"GET /apis/policy/v1/namespaces/*/poddisruptionbudgets", "list", "policy", "poddisruptionbudgets", (*Cluster).listBudgets},
	{"GET /apis/apps/v1/namespaces/*/replicasets/*", "get", "apps", "replicasets", getOwner(ReplicaSet)},
	{"GET /apis/apps/v1/namespaces/*/statefulsets/*", "get", "apps", "statefulsets", getOwner(StatefulSet)},
}

// IsWrite reports whether a request asks to change something.
func IsWrite(r *http.Request) bool { return r.Method != http.MethodGet && r.URL.Path != accessReviews }

// RoundTrip answers a request in process, whatever its host.
func (c *Cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if c.access == Unreachable {
		return nil, ErrRefused
	}
	if c.Requests++; IsWrite(r) {
		c.Writes++
	}
	c.Step()
	answer, refusal := c.serve(r)
	c.Step()

	code := http.StatusOK
	switch {
	case refusal != nil:
		refusal.ErrStatus.TypeMeta = typeMeta("v1", "Status")
		answer, code = refusal.ErrStatus, int(refusal.ErrStatus.Code)
	case r.Method == http.MethodPost:
		code = http.StatusCreated
	}
	body, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: code, Status: strconv.Itoa(code) + " " + http.StatusText(code), Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)), Request: r,
	}, nil
}

func (c *Cluster) serve(r *http.Request) (any, *kerrors.StatusError) {
	bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if c.access == Unauthorized || (bearer != token && !strings.HasPrefix(bearer, "k8s-aws-v1.")) {
		return nil, kerrors.NewUnauthorized("Unauthorized")
	}
	if r.Method == http.MethodPost && r.URL.Path == accessReviews {
		return c.reviewAccess(r)
	}
	for _, route := range routes {
		if names, ok := match(route.pattern, r.Method+" "+r.URL.Path); ok && c.access != Forbidden && !r.URL.Query().Has("watch") {
			return route.handle(c, r, names)
		}
	}
	return nil, forbidden(r.Method + " " + r.URL.Path)
}

func match(pattern, request string) (names []string, ok bool) {
	ok = slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(request, "/"), func(want, got string) bool {
		if want == "*" {
			names = append(names, got)
		}
		return want == "*" || want == got
	})
	return names, ok
}

func forbidden(what string) *kerrors.StatusError {
	return kerrors.NewForbidden(schema.GroupResource{}, "", errors.New("the provider's role does not allow "+what))
}

// decode refuses a field that the target lacks, so that nothing is silently left undone.
func decode(r *http.Request, contentType string, into any) *kerrors.StatusError {
	if r.Body == nil || r.Header.Get("Content-Type") != contentType {
		return kerrors.NewBadRequest("the body must be " + contentType)
	}
	d := json.NewDecoder(r.Body)
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return kerrors.NewBadRequest(err.Error())
	}
	return nil
}

func (c *Cluster) reviewAccess(r *http.Request) (any, *kerrors.StatusError) {
	var review authorizationv1.SelfSubjectAccessReview
	if err := decode(r, "application/json", &review); err != nil {
		return nil, err
	}
	review.TypeMeta = typeMeta("authorization.k8s.io/v1", "SelfSubjectAccessReview")
	if a := review.Spec.ResourceAttributes; a != nil && c.access != Forbidden {
		resource := strings.TrimSuffix(a.Resource+"/"+a.Subresource, "/")
		review.Status.Allowed = slices.ContainsFunc(routes, func(r route) bool { return r.verb == a.Verb && r.group == a.Group && r.resource == resource })
	}
	return review, nil
}

func (c *Cluster) listNodes(r *http.Request, _ []string) (any, *kerrors.StatusError) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "0"))
	if err != nil || query.Get("labelSelector")+query.Get("fieldSelector") != "" {
		return nil, kerrors.NewBadRequest("Nodes are listed with a whole number as the limit, and no selector")
	}
	list := corev1.NodeList{TypeMeta: typeMeta("v1", "NodeList")}
	for _, n := range slices.SortedFunc(slices.Values(c.nodes), func(a, b *node) int { return cmp.Compare(a.machine.ID, b.machine.ID) }) {
		if !n.registered || n.machine.ID <= query.Get("continue") {
			continue
		}
		if limit > 0 && len(list.Items) == limit {
			list.Continue = list.Items[limit-1].Name
			break
		}
		list.Items = append(list.Items, n.object())
	}
	return list, nil
}

type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		// Unschedulable is raw, because null differs from absent.
		Unschedulable json.RawMessage `json:"unschedulable"`
	} `json:"spec"`
}

func (c *Cluster) patchNode(r *http.Request, names []string) (any, *kerrors.StatusError) {
	// A map that the patch sets to null is told from an absent one by becoming nil.
	var patch nodePatch
	patch.Metadata.Annotations = map[string]*string{}
	if err := decode(r, "application/merge-patch+json", &patch); err != nil {
		return nil, err
	}
	n := c.node(names[0])
	if n == nil {
		return nil, kerrors.NewNotFound(corev1.Resource("nodes"), names[0])
	}
	if v := patch.Metadata.ResourceVersion; v != "" && v != strconv.Itoa(n.version) {
		return nil, kerrors.NewConflict(corev1.Resource("nodes"), names[0], errors.New("the object has been modified"))
	}
	if patch.Metadata.Annotations == nil {
		n.annotations = nil
	}
	n.labels, n.annotations = patched(n.labels, patch.Metadata.Labels), patched(n.annotations, patch.Metadata.Annotations)
	if raw := patch.Spec.Unschedulable; raw != nil {
		n.cordoned = string(raw) == "true"
	}
	n.version, c.changed = c.next(), true
	return n.object(), nil
}

func (c *Cluster) listPods(r *http.Request, _ []string) (any, *kerrors.StatusError) {
	name, ok := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "spec.nodeName=")
	if !ok || name == "" || strings.Contains(name, ",") {
		return nil, forbidden("a list of more than one Node's pods")
	}
	list := corev1.PodList{TypeMeta: typeMeta("v1", "PodList")}
	if n := c.node(name); n != nil {
		list.Items = append(list.Items, n.daemonPod())
		for _, p := range c.podsThat(func(p *pod) bool { return p.node == n }) {
			list.Items = append(list.Items, p.object())
		}
	}
	return list, nil
}

func (c *Cluster) postEviction(r *http.Request, names []string) (any, *kerrors.StatusError) {
	var eviction policyv1.Eviction
	if err := decode(r, "application/json", &eviction); err != nil {
		return nil, err
	}
	p, options := c.pod(names[0], names[1]), eviction.DeleteOptions
	switch {
	case eviction.Name != names[1]:
		return nil, kerrors.NewBadRequest("name in URL does not match name in Eviction object")
	case names[0] == daemonNamespace && strings.HasPrefix(names[1], daemonSet):
		return nil, forbidden("the eviction of a DaemonSet's pod")
	case p == nil:
		return nil, kerrors.NewNotFound(corev1.Resource("pods"), names[1])
	case options != nil && options.Preconditions != nil && options.Preconditions.UID != nil && string(*options.Preconditions.UID) != p.uid:
		return nil, kerrors.NewConflict(corev1.Resource("pods"), names[1], errors.New("the UID in the precondition does not match the UID in record"))
	}
	return map[string]any{"apiVersion": "v1", "kind": "Status", "status": "Success", "code": http.StatusCreated}, c.evict(p, false)
}

func (c *Cluster) listBudgets(_ *http.Request, names []string) (any, *kerrors.StatusError) {
	list := policyv1.PodDisruptionBudgetList{TypeMeta: typeMeta("policy/v1", "PodDisruptionBudgetList")}
	for _, b := range c.budgets {
		if b.Namespace == names[0] {
			list.Items = append(list.Items, c.budgetObject(b))
		}
	}
	return list, nil
}

func getOwner(kind Kind) func(*Cluster, *http.Request, []string) (any, *kerrors.StatusError) {
	return func(c *Cluster, _ *http.Request, names []string) (any, *kerrors.StatusError) {
		if w := c.workload(names[1]); w != nil && w.Namespace == names[0] && w.Kind == kind {
			return c.ownerObject(w), nil
		}
		return nil, kerrors.NewNotFound(schema.GroupResource{Group: "apps", Resource: strings.ToLower(string(kind)) + "s"}, names[1])
	}
}
