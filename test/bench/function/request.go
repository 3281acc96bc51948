package function

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

//go:embed go-templating.tmpl
var peerTemplate string

type object = map[string]any

const (
	someTime = "2026-01-01T00:00:00Z"
	someUID  = "6f1f6a5e-3c1b-4f0e-9d53-0d6f4b7a2c11"
)

// poolOf returns a pool with some bytes of random text, in four files.
func poolOf(size int) *api.NodePool {
	const files = 4
	p, random := pooltest.Pool("className: default, size: {min: 1}, labels: {team: a}"), rand.NewChaCha8([32]byte{})
	for i := range files {
		noise := make([]byte, size/files)
		_, _ = random.Read(noise)
		content := base64.StdEncoding.EncodeToString(noise)[:len(noise)]
		p.Spec.Node.Files = append(p.Spec.Node.Files, api.File{Path: fmt.Sprintf("/etc/app/%d", i), Source: api.Source{Content: &content}})
	}
	return p
}

// class returns a class whose status lists EKS's images, as the provider's does.
func class() *api.NodePoolClass {
	c := pooltest.Class("spec: {images: null, optionalSecurityGroups: null}, status: {observedGeneration: 1, images: null}")
	c.Generation = 1
	c.Status.SetConditions(xpv2.Available())
	for _, image := range ami.Images {
		if image.ReleaseParameter != "" && image.ExistsFor(c.Status.Cluster.Version) {
			c.Status.Images = append(c.Status.Images, api.ImageFacts{Name: image.Type, Release: "1.33.5-20261201"})
		}
	}
	return c
}

// settledRequest returns what Crossplane sends us for a settled pool.
func settledRequest(size int) (*fnv1.RunFunctionRequest, error) {
	in := compose.Request{Pool: poolOf(size), Class: class()}
	if _, err := composetest.Settle(&in, userdata.Render); err != nil {
		return nil, err
	}
	in.Pool.Status.Conditions = append(in.Pool.Status.Conditions, xpv2.ReconcileSuccess(), xpv2.Available())
	composed := map[string]object{}
	for _, r := range in.Observed.All() {
		composed[compose.Key(r)] = asObject(r)
	}
	req := request(in.Pool, composed)
	req.RequiredResources = map[string]*fnv1.Resources{"NodePoolClass/default": {Items: []*fnv1.Resource{stored(asObject(in.Class))}}}
	return req, nil
}

// peerRequest returns what Crossplane sends the peer for the same pool: its
// template, and its own composed resources. It needs no class, and the status of
// its resources is far shorter than provider-upjet-aws writes.
func peerRequest(ctx context.Context, peer *server, size int) (*fnv1.RunFunctionRequest, error) {
	p := poolOf(size)
	p.Status.Conditions = []xpv2.Condition{xpv2.ReconcileSuccess(), xpv2.Available()}
	input := asStruct(object{
		"apiVersion": "gotemplating.fn.crossplane.io/v1beta1", "kind": "GoTemplate", "source": "Inline", "inline": object{"template": peerTemplate},
	})
	req := request(p, nil)
	req.Input = input
	rsp, err := peer.call(ctx, req)
	if err != nil {
		return nil, err
	}
	composed := map[string]object{}
	for key, r := range rsp.GetDesired().GetResources() {
		o := r.GetResource().AsMap()
		child(o, "metadata")["name"] = p.Name + "-" + key
		o["status"] = asObject(object{"atProvider": object{"id": key, "latestVersion": 1}, "conditions": p.Status.Conditions})
		composed[key] = o
	}
	req = request(p, composed)
	req.Input = input
	return req, nil
}

// request adds what Crossplane puts on a composite and on what it composes.
func request(p *api.NodePool, composed map[string]object) *fnv1.RunFunctionRequest {
	observed, refs := &fnv1.State{Resources: map[string]*fnv1.Resource{}}, []any{}
	for key, o := range composed {
		metadata := child(o, "metadata")
		metadata["namespace"], metadata["generateName"] = p.Namespace, p.Name+"-"
		metadata["ownerReferences"] = []any{object{
			"apiVersion": p.APIVersion, "kind": p.Kind, "name": p.Name, "uid": someUID, "controller": true, "blockOwnerDeletion": true,
		}}
		if o["status"] != nil {
			metadata["finalizers"] = []any{"finalizer.managedresource.crossplane.io"}
		}
		child(metadata, "labels")["crossplane.io/composite"] = p.Name
		child(metadata, "annotations")["crossplane.io/composition-resource-name"] = key
		refs = append(refs, object{"apiVersion": o["apiVersion"], "kind": o["kind"], "name": metadata["name"]})
		observed.Resources[key] = stored(o)
	}
	xr := asObject(p)
	child(xr, "spec")["crossplane"] = object{
		"compositionRef": object{"name": "nodepools.nodepool.crossplane.io"}, "compositionUpdatePolicy": "Automatic",
		"compositionRevisionRef": object{"name": "nodepools.nodepool.crossplane.io-0123456"}, "resourceRefs": refs,
	}
	observed.Composite = stored(xr)
	return &fnv1.RunFunctionRequest{Meta: &fnv1.RequestMeta{Tag: someUID}, Observed: observed, Desired: &fnv1.State{}}
}

// stored adds what an API server puts on an object.
func stored(o object) *fnv1.Resource {
	var managed []any
	for _, part := range []string{"metadata", "spec", "data", "status"} {
		if o[part] != nil {
			managed = append(managed, object{
				"apiVersion": o["apiVersion"], "manager": "owner-of-" + part, "operation": "Apply", "time": someTime,
				"fieldsType": "FieldsV1", "fieldsV1": fieldSet(object{part: o[part]}),
			})
		}
	}
	metadata := child(o, "metadata")
	metadata["managedFields"], metadata["uid"], metadata["resourceVersion"], metadata["creationTimestamp"] = managed, someUID, "12345", someTime
	if metadata["generation"] == nil {
		metadata["generation"] = 1
	}
	return &fnv1.Resource{Resource: asStruct(o)}
}

// listKeys are the keys of the lists that an API server tracks item by item.
var listKeys = map[string]string{"conditions": "type", "files": "path", "ownerReferences": "uid"}

func fieldSet(value any) object {
	set := object{}
	fields, _ := value.(object)
	for name, field := range fields {
		inner := fieldSet(field)
		if items, isList := field.([]any); isList && listKeys[name] != "" {
			for _, item := range items {
				keyed, _ := item.(object)
				inner[fmt.Sprintf("k:{%q:%q}", listKeys[name], keyed[listKeys[name]])] = fieldSet(item)
			}
		}
		set["f:"+name] = inner
	}
	return set
}

func child(o object, name string) object {
	inner, ok := o[name].(object)
	if !ok {
		inner = object{}
		o[name] = inner
	}
	return inner
}

// asObject and asStruct panic, for all that they are given is JSON by construction.
func asObject(value any) object {
	var o object
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &o)
	}
	if err != nil {
		panic(err)
	}
	return o
}

func asStruct(o object) *structpb.Struct {
	s, err := structpb.NewStruct(o)
	if err != nil {
		panic(err)
	}
	return s
}
