package runner

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/function-sdk-go/logging"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/structpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

const fromSecret = "userData: {contentFrom: {secretKeyRef: {name: app, key: script}}}"

// ofWeb ends the key of the requirement for all of the pool's resources of a kind.
const ofWeb = "?" + mr.LabelPool + "=web"

// resource encodes an object, or YAML, without the codec under test.
func resource(t *testing.T, object any) *fnv1.Resource {
	t.Helper()
	text, err := json.Marshal(object)
	if document, ok := object.(string); ok {
		text, err = yaml.YAMLToJSON([]byte(document))
	}
	s := &structpb.Struct{}
	if err != nil || s.UnmarshalJSON(text) != nil {
		t.Fatalf("cannot encode %v", object)
	}
	return &fnv1.Resource{Resource: s}
}

func answer(t *testing.T, object any) *fnv1.Resources {
	t.Helper()
	return &fnv1.Resources{Items: []*fnv1.Resource{resource(t, object)}}
}

func inputs(spec string) compose.Request {
	return compose.Request{Pool: pooltest.Pool(spec), Class: pooltest.Class(), Content: pooltest.Content()}
}

func settled(t *testing.T, spec string) (compose.Request, compose.Result) {
	t.Helper()
	in := inputs(spec)
	result, err := composetest.Settle(&in, userdata.Render)
	if err != nil {
		t.Fatal(err)
	}
	return in, result
}

// request has every requirement answered.
func request(t *testing.T, in compose.Request) *fnv1.RunFunctionRequest {
	t.Helper()
	req := &fnv1.RunFunctionRequest{
		Observed:          &fnv1.State{Composite: resource(t, in.Pool), Resources: map[string]*fnv1.Resource{}},
		RequiredResources: map[string]*fnv1.Resources{"NodePoolClass/default": answer(t, in.Class)},
	}
	for _, kind := range []string{pool.KindSecret, mr.ObjectKind, mr.LaunchTemplateKind, mr.NodeGroupKind} {
		req.RequiredResources[kind+ofWeb] = &fnv1.Resources{}
	}
	for ref, data := range in.Content {
		key := map[string]string{pool.KindSecret: "data", pool.KindConfigMap: "binaryData"}[ref.Kind]
		req.RequiredResources[ref.Kind+"/"+ref.Name] = answer(t, map[string]any{"metadata": map[string]string{"namespace": "team-a"}, key: data})
	}
	for _, r := range in.Observed.All() {
		req.Observed.Resources[compose.Key(r)] = resource(t, r)
	}
	return req
}

func call(t *testing.T, req *fnv1.RunFunctionRequest) *fnv1.RunFunctionResponse {
	t.Helper()
	rsp, err := New(logging.NewNopLogger(), userdata.Render).RunFunction(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return rsp
}

// summary gives a response's conditions, results and TTL.
func summary(rsp *fnv1.RunFunctionResponse) string {
	var words []string
	for _, c := range rsp.GetConditions() {
		words = append(words, c.GetType()+"="+strings.TrimPrefix(c.GetStatus().String(), "STATUS_CONDITION_")+"/"+c.GetReason())
	}
	for _, r := range rsp.GetResults() {
		words = append(words, r.GetSeverity().String())
	}
	return strings.Join(append(words, rsp.GetMeta().GetTtl().AsDuration().Round(time.Second).String()), " ")
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func TestASettledPool(t *testing.T) {
	in, result := settled(t, fromSecret+`, volumes: {root: {size: 50Gi}}, labels: {a: b}, taints: [], node: {kubelet: {config: {podPidsLimit: 4096000}}},
		rollout: {maxUnavailable: 33%, maintenanceWindows: [{schedule: 0 2 * * SAT, duration: 2h}]}`)
	result.Status.Conditions = nil
	want := &fnv1.State{Composite: resource(t, map[string]any{"status": result.Status}), Resources: map[string]*fnv1.Resource{}}
	want.Composite.Ready = fnv1.Ready_READY_TRUE
	for _, r := range result.Resources.All() {
		want.Resources[compose.Key(r)] = &fnv1.Resource{Resource: resource(t, r).GetResource(), Ready: fnv1.Ready_READY_TRUE}
	}
	req := request(t, in)
	req.Observed.Resources["foreign"] = resource(t, "{apiVersion: v1, kind: Secret, type: Opaque, metadata: {name: app}}")
	rsp := call(t, req)
	equal(t, "desired", want, rsp.GetDesired())
	equal(t, "summary", "Valid=TRUE/Valid Progressing=FALSE/Settled Degraded=FALSE/Healthy 15m0s", summary(rsp))

	req.RequiredResources = nil
	equal(t, "before requirements are met", want.GetResources(), func() map[string]*fnv1.Resource {
		unmet := call(t, req).GetDesired().GetResources()
		for _, r := range unmet {
			r.Ready = fnv1.Ready_READY_TRUE
		}
		return unmet
	}())
}

func TestRequirementsStayInThePoolsNamespace(t *testing.T) {
	req := request(t, inputs(fromSecret+", node: {files: [{path: /a, contentFrom: {configMapKeyRef: {name: team-b/app, key: a}}}]}"))
	named := func(apiVersion, kind, name string, namespace *string) *fnv1.ResourceSelector {
		return &fnv1.ResourceSelector{ApiVersion: apiVersion, Kind: kind, Namespace: namespace, Match: &fnv1.ResourceSelector_MatchName{MatchName: name}}
	}
	labelled := func(apiVersion, kind string) *fnv1.ResourceSelector {
		match := &fnv1.ResourceSelector_MatchLabels{MatchLabels: &fnv1.MatchLabels{Labels: map[string]string{mr.LabelPool: "web"}}}
		return &fnv1.ResourceSelector{ApiVersion: apiVersion, Kind: kind, Namespace: new("team-a"), Match: match}
	}
	equal(t, "requirements", map[string]*fnv1.ResourceSelector{
		"NodePoolClass/default": named("nodepool.crossplane.io/v1alpha1", "NodePoolClass", "default", nil),
		"Secret/app":            named("v1", "Secret", "app", new("team-a")),
		"ConfigMap/team-b/app":  named("v1", "ConfigMap", "team-b/app", new("team-a")),

		"Secret?nodepool.crossplane.io/pool=web":         labelled("v1", "Secret"),
		"Object?nodepool.crossplane.io/pool=web":         labelled(mr.GroupVersion.String(), "Object"),
		"LaunchTemplate?nodepool.crossplane.io/pool=web": labelled(mr.GroupVersion.String(), "LaunchTemplate"),
		"NodeGroup?nodepool.crossplane.io/pool=web":      labelled(mr.GroupVersion.String(), "NodeGroup"),
	}, call(t, req).GetRequirements().GetResources())
}

func TestAPoolThatIsMadeAgainAfterItsClaimWasDeletedComposesNothing(t *testing.T) {
	for composite, composes := range map[string]bool{"{metadata: {uid: owner}}": true, "{metadata: {uid: another}}": false, "": false} {
		in := inputs(fromSecret)
		in.Pool.OwnerReferences = []metav1.OwnerReference{{Kind: api.XNodePoolKind, Name: "web-abc", UID: "owner", Controller: new(true)}}
		req := request(t, in)
		req.RequiredResources[mr.LaunchTemplateKind+ofWeb] = answer(t, "{kind: LaunchTemplate, metadata: {namespace: team-a, name: web, ownerReferences: [{uid: first, controller: true}]}}")
		if req.RequiredResources["XNodePool/web-abc"] = (&fnv1.Resources{}); composite != "" {
			req.RequiredResources["XNodePool/web-abc"] = answer(t, composite)
		}
		equal(t, "composes under "+composite, composes, len(call(t, req).GetDesired().GetResources()) > 0)
	}
}

func TestWhatCannotBeComposedIsFatalOrHeld(t *testing.T) {
	const refused, fatal = " Progressing=FALSE/Invalid Degraded=FALSE/Healthy SEVERITY_FATAL 3m0s", "SEVERITY_FATAL 3m0s"
	for name, c := range map[string]struct{ key, object, want string }{
		"NoClass":           {"NodePoolClass/default", "", "Valid=FALSE/ClassNotFound" + refused},
		"NoSecret":          {"Secret/app", "", "Valid=FALSE/ContentMissing" + refused},
		"AnotherNamespaces": {"Secret/app", "{metadata: {namespace: team-b}, stringData: {script: a}}", "Valid=FALSE/ContentMissing" + refused},
		"NotBase64":         {"Secret/app", "{metadata: {namespace: team-a}, data: {script: '!'}}", fatal},
		"UnreadableClass":   {"NodePoolClass/default", "{spec: {subnetIds: 1}}", fatal},
	} {
		running, _ := settled(t, fromSecret)
		// A pool that runs is held, so that its brakes still work.
		held := strings.Replace(c.want, "Healthy SEVERITY_FATAL 3m0s", "Healthy SEVERITY_WARNING 15m0s", 1)
		for _, pool := range []struct {
			in   compose.Request
			want string
		}{{inputs(fromSecret), c.want}, {running, held}} {
			req := request(t, pool.in)
			if req.RequiredResources[c.key] = (&fnv1.Resources{}); c.object != "" {
				req.RequiredResources[c.key] = answer(t, c.object)
			}
			equal(t, name, pool.want, summary(call(t, req)))
		}
	}
	equal(t, "no composite", fatal, summary(call(t, &fnv1.RunFunctionRequest{})))

	broken := New(logging.NewNopLogger(), func(*pool.Boot) (userdata.UserData, error) { panic("bug") })
	rsp, _ := broken.RunFunction(t.Context(), request(t, inputs("")))
	equal(t, "a panic", fatal, summary(rsp))
}

// Crossplane repeats the last reconcile's answers, and after a fatal result fetches no more.
func TestAnInvalidPoolWhoseReferencesAreErasedIsHeld(t *testing.T) {
	in, _ := settled(t, "")
	template := in.Observed.Template
	in.Observed, in.Pool.Spec.Zones = compose.Resources{}, []string{"mars-1a"}
	req := request(t, in)
	delete(req.GetRequiredResources(), mr.LaunchTemplateKind+ofWeb)
	equal(t, "before the lists are answered", "3m0s", summary(call(t, req)))

	req.RequiredResources[mr.LaunchTemplateKind+ofWeb] = answer(t, template)
	rsp := call(t, req)
	equal(t, "then", "Valid=FALSE/InvalidSpec Progressing=FALSE/Invalid Degraded=FALSE/Healthy SEVERITY_WARNING 15m0s", summary(rsp))
	equal(t, "resources", []string{"launch-template"}, slices.Collect(maps.Keys(rsp.GetDesired().GetResources())))
}

func TestASecretStaysInThePayloadSecret(t *testing.T) {
	const ref = "contentFrom: {secretKeyRef: {name: app, key: script}}"
	// Base64 has three alignments.
	forms := []string{pooltest.Marker}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(pooltest.Marker[skip:skip+9])))
	}
	for _, image := range []string{"{}", "{name: golden}", "{name: ubuntu}", "{name: flatcar}", "{name: appliance}", "{family: Bottlerocket}", "{family: Windows}"} {
		for _, use := range []string{
			"userData: {" + ref + "}", "userData: {mode: Replace, " + ref + "}", "userData: {onChange: NewNodesOnly, " + ref + "}",
			"node: {files: [{path: /etc/a, " + ref + "}]}", "node: {scripts: [{name: a, " + ref + "}]}",
			"node: {units: [{name: a.service, " + ref + "}]}", "node: {trustedCAs: [{name: a, " + ref + "}]}",
		} {
			in := inputs("image: " + image + ", " + use)
			in.Observed.Template = &mr.LaunchTemplate{}
			in.Observed.Template.SetGroupVersionKind(mr.GroupVersion.WithKind(mr.LaunchTemplateKind))
			in.Observed.Template.Status.ObservedGeneration = 1
			rsp := call(t, request(t, in))
			resources := rsp.GetDesired().GetResources()
			maps.DeleteFunc(resources, func(key string, _ *fnv1.Resource) bool { return strings.HasPrefix(key, "secret-") })
			stub, _ := base64.StdEncoding.DecodeString(text(resources["launch-template"].GetResource(), "spec", "forProvider", "desired", "userData"))
			shown := protojson.Format(rsp) + string(stub)
			if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(shown, form) }) {
				t.Errorf("%s with %s shows the Secret: %s", image, use, shown)
			}
		}
	}
}

func TestAWarningIsAnEventOnce(t *testing.T) {
	const spec = "node: {proxy: {https: 'http://user:password@proxy:3128'}}"
	in, _ := settled(t, spec)
	equal(t, "new", "Valid=TRUE/Valid Progressing=TRUE/Creating Degraded=FALSE/Healthy SEVERITY_WARNING 3m0s", summary(call(t, request(t, inputs(spec)))))
	equal(t, "settled", "Valid=TRUE/Valid Progressing=FALSE/Settled Degraded=FALSE/Healthy 15m0s", summary(call(t, request(t, in))))
}

func TestAClaimBecomesAPoolOfItsOwnNamespace(t *testing.T) {
	const spec = "instanceTypes: [m6i.large], size: {max: 3}, taints: [], volumes: {root: {size: 50Gi}}, node: {kubelet: {config: {podPidsLimit: 4096000}}}"
	req := &fnv1.RunFunctionRequest{
		Observed: &fnv1.State{Composite: resource(t, `{kind: XNodePool,
  metadata: {uid: composite, labels: {app.kubernetes.io/instance: a}, annotations: {argocd.argoproj.io/tracking-id: a}},
  spec: {claimRef: {namespace: team-a, name: web}, compositionRef: {name: a}, `+spec+`}}`)},
		RequiredResources: map[string]*fnv1.Resources{"NodePool/web": {}, "NodePoolClaim/web": {}, "XNodePool/team-a/web": {}},
	}
	// A stage selects by the claim's labels, and Argo CD must not.
	want := resource(t, `{apiVersion: nodepool.crossplane.io/v1alpha1, kind: NodePool,
  metadata: {namespace: team-a, name: web, annotations: {nodepool.crossplane.io/claim-labels: app.kubernetes.io/instance=a}}, spec: {`+spec+"}}")
	want.Ready = fnv1.Ready_READY_FALSE
	equal(t, "desired", map[string]*fnv1.Resource{poolKey: want}, call(t, req).GetDesired().GetResources())

	req.RequiredResources["NodePool/web"] = answer(t, `{metadata: {namespace: team-a, generation: 2, ownerReferences: [{uid: composite, controller: true}]},
  spec: {`+spec+`}, status: {currentRevision: abc, conditions: [{type: Synced, status: "True", observedGeneration: 2}, {type: Ready, status: "True"},
  {type: Valid, status: "True", reason: Valid}, {type: Progressing, status: "True", reason: Paused}, {type: Degraded, status: Unknown, reason: FatalError}]}}`)
	rsp := call(t, req)
	status := resource(t, map[string]any{"status": api.NodePoolStatus{CurrentRevision: "abc"}})
	status.Ready = fnv1.Ready_READY_TRUE
	equal(t, "status", status, rsp.GetDesired().GetComposite())
	equal(t, "summary", "Valid=TRUE/Valid Progressing=TRUE/Paused Degraded=UNKNOWN/FatalError 15m0s", summary(rsp))
	equal(t, "target", fnv1.Target_TARGET_COMPOSITE_AND_CLAIM, rsp.GetConditions()[0].GetTarget())
}

func TestANumberThatWouldHangOrWrapIsRefusedByItsField(t *testing.T) {
	for field, value := range map[string]map[string]any{
		"volumes": {"root": map[string]any{"size": "1e-200000000"}},
		"size":    {"max": 2147483648.0},
	} {
		req := request(t, inputs(""))
		altered, err := structpb.NewValue(value)
		if err != nil {
			t.Fatal(err)
		}
		req.GetObserved().GetComposite().GetResource().GetFields()["spec"].GetStructValue().GetFields()[field] = altered
		if said := fmt.Sprint(call(t, req).GetConditions()); !strings.Contains(said, "spec."+field+".") || !strings.Contains(said, "far out of range") {
			t.Errorf("%s: got %s", field, said)
		}
	}
}
