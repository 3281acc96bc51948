package runner

import (
	"encoding/base64"
	"fmt"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

func (r *Runner) runPool(req *fnv1.RunFunctionRequest, rsp *fnv1.RunFunctionResponse) error {
	in := compose.Request{Pool: &api.NodePool{}, Content: pool.Content{}, Lint: lint}
	in.Unread = dropOutOfBounds(field(req.GetObserved().GetComposite().GetResource(), "spec"), "spec")
	var err error
	if err = decode(req.GetObserved().GetComposite().GetResource(), in.Pool); err != nil {
		return err
	}
	needs := requirements{req: req, rsp: rsp}
	if err := observe(&in, &needs); err != nil {
		return err
	}
	class := needs.get(api.GroupVersion.String(), api.NodePoolClassKind, "", pool.ClassName(&in.Pool.Spec))
	// Crossplane could read any namespace. The pool's own is the only one we ask for.
	for _, ref := range pool.References(&in.Pool.Spec) {
		if found := needs.get("v1", ref.Kind, in.Pool.Namespace, ref.Name); found != nil {
			if in.Content[ref], err = content(found, ref); err != nil {
				return err
			}
		}
	}
	if needs.unmet {
		// Crossplane calls again. One that did not must still delete nothing.
		return setResources(rsp, in.Observed.Unchanged(), false)
	}
	if class != nil {
		in.Class, in.Unread = &api.NodePoolClass{}, append(in.Unread, dropOutOfBounds(field(class, "spec"), "class")...)
		if err := decode(class, in.Class); err != nil {
			return err
		}
	}

	result, err := compose.Compose(in, r.render)
	if err != nil && needs.unlisted {
		return nil // After a fatal result Crossplane would not look, and the pool may have nodes to hold.
	}
	setConditions(rsp, result.Status.Conditions, fnv1.Target_TARGET_COMPOSITE)
	if err != nil {
		return err
	}
	warn(rsp, in.Pool.Status, result)
	if err := setResources(rsp, result.Resources, result.Ready); err != nil {
		return err
	}
	return setStatus(rsp, forXRD(result.Status, req), result.Ready)
}

// content returns the decoded data of a Secret or a ConfigMap.
func content(s *structpb.Struct, ref pool.Ref) (map[string][]byte, error) {
	data, encoded := map[string][]byte{}, "data"
	if ref.Kind == pool.KindConfigMap {
		encoded = "binaryData"
		for key, value := range field(s, "data").GetStructValue().GetFields() {
			data[key] = []byte(value.GetStringValue())
		}
	}
	for key, value := range field(s, encoded).GetStructValue().GetFields() {
		decoded, err := base64.StdEncoding.DecodeString(value.GetStringValue())
		if err != nil {
			return nil, fmt.Errorf("key %q of %s %q is not base64: %w", key, ref.Kind, ref.Name, err)
		}
		data[key] = decoded
	}
	// An API server moves stringData to data, but crossplane composition render
	// hands us the user's file as it is.
	for key, value := range field(s, "stringData").GetStructValue().GetFields() {
		data[key] = []byte(value.GetStringValue())
	}
	return data, nil
}
