package runner

import (
	"maps"
	"slices"
	"strings"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
)

// The keys of what a claim's composite composes.
const (
	poolKey         = "node-pool"
	compositePrefix = "composite-"
)

func runClaim(req *fnv1.RunFunctionRequest, rsp *fnv1.RunFunctionResponse) error {
	needs := &requirements{req: req, rsp: rsp}
	claim, err := readClaim(req, needs)
	if err != nil {
		return err
	}
	if needs.unmet {
		// Crossplane calls again. One that did not must still delete nothing.
		for key, observed := range req.GetObserved().GetResources() {
			desiredState(rsp).Resources[key] = &fnv1.Resource{Resource: observed.GetResource()}
		}
		return nil
	}

	result, err := compose.ComposeClaim(claim)
	setConditions(rsp, result.Status.Conditions, fnv1.Target_TARGET_COMPOSITE_AND_CLAIM)
	if err != nil {
		return err
	}
	desired := map[string]any{}
	if result.Pool != nil {
		desired[poolKey] = result.Pool
	}
	for i := range result.Composites {
		desired[compositePrefix+result.Composites[i].Name] = &result.Composites[i]
	}
	for key, resource := range desired {
		encoded, err := encode(resource)
		if err != nil {
			return err
		}
		desiredState(rsp).Resources[key] = &fnv1.Resource{Resource: encoded, Ready: readiness(result.Ready)}
	}
	return setStatus(rsp, forXRD(result.Status, req), result.Ready)
}

func readClaim(req *fnv1.RunFunctionRequest, needs *requirements) (claim compose.Claim, err error) {
	xr := req.GetObserved().GetComposite().GetResource()
	claim.Name = claimOf(xr)
	if claim.Self, err = decodeComposite(xr); err != nil || claim.Name.Namespace == "" {
		return claim, err
	}
	for _, key := range slices.Sorted(maps.Keys(req.GetObserved().GetResources())) {
		if name, ok := strings.CutPrefix(key, compositePrefix); ok {
			claim.Composed = append(claim.Composed, name)
		}
	}
	if existing := needs.get(api.GroupVersion.String(), api.NodePoolKind, claim.Name.Namespace, claim.Name.Name); existing != nil {
		claim.Existing, claim.SharedSpec = &api.NodePool{}, specManagers(existing) > 1
		dropOutOfBounds(field(existing, "spec"), "spec") //nolint:errcheck // That pool reports them.
		if err := decode(existing, claim.Existing); err != nil {
			return claim, err
		}
	}
	if needs.unmet || !claim.NeedsBinding() {
		return claim, nil
	}

	found := needs.get(api.GroupVersion.String(), api.NodePoolClaimKind, claim.Name.Namespace, claim.Name.Name)
	claim.Found, claim.Bound = found != nil, text(found, "spec", "resourceRef", "name")
	for _, item := range compositesOf(claim.Name, needs) {
		other, err := decodeComposite(item)
		if err != nil {
			return claim, err
		}
		if other.Name != claim.Self.Name && claimOf(item) == claim.Name {
			claim.Others = append(claim.Others, other)
		}
	}
	return claim, nil
}

// compositesOf asks for the composites that carry a claim's labels.
func compositesOf(claim types.NamespacedName, needs *requirements) []*structpb.Struct {
	found, answered := needs.ask(api.XNodePoolKind+"/"+claim.String(), "", &fnv1.ResourceSelector{
		ApiVersion: api.GroupVersion.String(), Kind: api.XNodePoolKind,
		Match: &fnv1.ResourceSelector_MatchLabels{MatchLabels: &fnv1.MatchLabels{
			Labels: map[string]string{compose.LabelClaimNamespace: claim.Namespace, compose.LabelClaimName: claim.Name},
		}},
	})
	needs.unmet = needs.unmet || !answered
	return found
}

func claimOf(xr *structpb.Struct) types.NamespacedName {
	return types.NamespacedName{Namespace: text(xr, "spec", "claimRef", "namespace"), Name: text(xr, "spec", "claimRef", "name")}
}

func decodeComposite(xr *structpb.Struct) (compose.Composite, error) {
	decoded := &api.NodePool{} // It has a pool's spec, beside Crossplane's own fields.
	if err := dropOutOfBounds(field(xr, "spec"), "spec").Err(); err != nil {
		return compose.Composite{}, err
	}
	err := decode(xr, decoded)
	hadPool := slices.ContainsFunc(field(xr, "spec", "resourceRefs").GetListValue().GetValues(), func(ref *structpb.Value) bool {
		return text(ref.GetStructValue(), "kind") == api.NodePoolKind
	})
	return compose.Composite{ObjectMeta: decoded.ObjectMeta, Spec: decoded.Spec, HadPool: hadPool}, err
}

// specManagers counts the field managers of a pool's spec, apart from Crossplane's own part.
func specManagers(pool *structpb.Struct) int {
	n := 0
	for _, entry := range field(pool, "metadata", "managedFields").GetListValue().GetValues() {
		for name := range field(entry.GetStructValue(), "fieldsV1", "f:spec").GetStructValue().GetFields() {
			if name != "." && name != "f:crossplane" {
				n++
				break
			}
		}
	}
	return n
}
