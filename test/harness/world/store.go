package world

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

type key struct {
	kind, namespace, name string
}

func kindOf(o any) string {
	if partial, ok := o.(*metav1.PartialObjectMetadata); ok {
		return partial.Kind
	}
	return reflect.TypeOf(o).Elem().Name()
}

func keyOf(o client.Object) key { return key{kindOf(o), o.GetNamespace(), o.GetName()} }

func poolOf(o client.Object) string { return o.GetLabels()[mr.LabelPool] }

func clone(o client.Object) client.Object {
	return o.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
}

func overwrite(into, from client.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(clone(from)).Elem())
}

// A store holds objects, which are replaced and never changed.
type store map[key]client.Object

func (s store) sorted(match func(key, client.Object) bool) []client.Object {
	var found []client.Object
	for k, o := range s {
		if match(k, o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(kindOf(a), kindOf(b)), cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return found
}

func (s store) Get(_ context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	o, exists := s[key{kindOf(into), name.Namespace, name.Name}]
	if !exists {
		return kerrors.NewNotFound(schema.GroupResource{Resource: kindOf(into)}, name.Name)
	}
	if partial, ok := into.(*metav1.PartialObjectMetadata); ok {
		meta.AsPartialObjectMetadata(o).ObjectMeta.DeepCopyInto(&partial.ObjectMeta)
		return nil
	}
	overwrite(into, o)
	return nil
}

func (s store) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options, kind := (&client.ListOptions{}).ApplyOptions(opts), kindOf(list)
	_, partial := list.(*metav1.PartialObjectMetadataList)
	if partial {
		kind = list.GetObjectKind().GroupVersionKind().Kind
	}
	var items []runtime.Object
	for _, o := range s.sorted(func(k key, o client.Object) bool {
		return k.kind == strings.TrimSuffix(kind, "List") && cmp.Or(options.Namespace, k.namespace) == k.namespace &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(o.GetLabels()))) &&
			(options.FieldSelector == nil || options.FieldSelector.Matches(fieldsOf(o)))
	}) {
		if partial {
			o = meta.AsPartialObjectMetadata(o)
		}
		items = append(items, clone(o))
	}
	return meta.SetList(list, items)
}

// fieldsOf returns what a field selector can match.
func fieldsOf(o client.Object) fields.Set {
	set := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace()}
	if e, ok := o.(*corev1.Event); ok {
		set["reason"], set["type"] = e.Reason, e.Type
		set["involvedObject.kind"], set["involvedObject.name"], set["involvedObject.uid"] = e.InvolvedObject.Kind, e.InvolvedObject.Name, string(e.InvolvedObject.UID)
	}
	if g, ok := o.(*mr.NodeGroup); ok {
		state := &g.Status.AtProvider.Rollout
		set[mr.FieldPhase], set[mr.FieldFailedClassChange] = string(state.Phase), state.FailedClassChange
	}
	return set
}
