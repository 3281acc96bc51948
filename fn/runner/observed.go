package runner

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// observe fills in what a pool is composed of.
func observe(in *compose.Request, needs *requirements) (err error) {
	var known []*structpb.Struct
	for _, resource := range needs.req.GetObserved().GetResources() {
		known = append(known, resource.GetResource())
	}
	if in.Observed, err = sortOut(known); err != nil {
		return err
	}
	// Every pool has a template. Without one it is new, or a replace or a restore has
	// erased the references by which Crossplane finds its resources.
	if in.Observed.Template == nil && len(validation.IsValidLabelValue(in.Pool.Name)) == 0 {
		before := len(in.Observed.All())
		named := labelled(in.Pool, needs)
		in.NameInUse = slices.ContainsFunc(named, func(s *structpb.Struct) bool { return text(s, "kind") == mr.LaunchTemplateKind })
		if in.Observed, err = sortOut(slices.Concat(known, lost(in.Pool, known, named))); err != nil {
			return err
		}
		in.Recovered = len(in.Observed.All()) > before
	}
	if owner := metav1.GetControllerOf(in.Pool); owner != nil && owner.Kind == api.XNodePoolKind && (in.Observed.Template == nil || in.Observed.AwaitsTakeover()) {
		in.OwnerGone = text(needs.get(api.GroupVersion.String(), api.XNodePoolKind, "", owner.Name), "metadata", "uid") != string(owner.UID)
	}
	return nil
}

// labelled returns the resources of any pool of this name, past or present.
func labelled(p *api.NodePool, needs *requirements) []*structpb.Struct {
	found := needs.list("v1", pool.KindSecret, p.Namespace, mr.LabelPool, p.Name)
	for _, kind := range []string{mr.LaunchTemplateKind, mr.NodeGroupKind, mr.ObjectKind} {
		found = append(found, needs.list(mr.GroupVersion.String(), kind, p.Namespace, mr.LabelPool, p.Name)...)
	}
	return found
}

// lost returns those found that are not among those known, and no other's.
func lost(p *api.NodePool, known, found []*structpb.Struct) []*structpb.Struct {
	return slices.DeleteFunc(found, func(s *structpb.Struct) bool {
		isKnown := slices.ContainsFunc(known, func(k *structpb.Struct) bool {
			return text(k, "kind") == text(s, "kind") && text(k, "metadata", "name") == text(s, "metadata", "name")
		})
		othersOwn := slices.ContainsFunc(field(s, "metadata", "ownerReferences").GetListValue().GetValues(), func(ref *structpb.Value) bool {
			return field(ref.GetStructValue(), "controller").GetBoolValue() && text(ref.GetStructValue(), "uid") != string(p.UID)
		})
		return isKnown || othersOwn || text(s, "metadata", "deletionTimestamp") != ""
	})
}

// sortOut goes by kind, not by key: a team can list any object of its own among
// a pool's resources, but it cannot write one of the managed kinds.
func sortOut(resources []*structpb.Struct) (compose.Resources, error) {
	var out compose.Resources
	for _, s := range resources {
		var into compose.Resource
		switch apiVersion, kind := text(s, "apiVersion"), text(s, "kind"); {
		case apiVersion == "v1" && kind == pool.KindSecret && text(s, "type") == compose.SecretType:
			into = appendNew(&out.Secrets)
		case apiVersion != mr.GroupVersion.String():
			continue
		case kind == mr.LaunchTemplateKind:
			out.Template = &mr.LaunchTemplate{}
			into = out.Template
		case kind == mr.NodeGroupKind:
			into = appendNew(&out.Groups)
		case kind == mr.ObjectKind:
			into = appendNew(&out.Objects)
		default:
			continue
		}
		if err := decode(s, into); err != nil {
			return out, err
		}
	}
	sortByName(out.Secrets)
	sortByName(out.Groups)
	sortByName(out.Objects)
	return out, nil
}

func appendNew[T any](items *[]*T) *T {
	item := new(T)
	*items = append(*items, item)
	return item
}

func sortByName[T metav1.Object](items []T) {
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}
