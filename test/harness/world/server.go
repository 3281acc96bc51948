package world

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A server stands in for the API server and the garbage collector. It has
// resource versions, generations, status subresources and finalizers.
type server struct {
	world   *World
	objects store
	version int
}

// same compares objects as the API server would, and bytes quickly.
var same = func() conversion.Equalities {
	e := equality.Semantic.Copy()
	must(e.AddFunc(bytes.Equal))
	return e
}()

func newServer(w *World) *server { return &server{world: w, objects: store{}} }

// part returns an object's Spec or Status, which some kinds lack.
func part(o client.Object, name string) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByName(name)
}

// put stores an object, or removes it if that is nil, and tells those who watch.
func (s *server) put(k key, after client.Object) {
	before := s.objects[k]
	if after != nil && after.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) == 0 {
		after = nil
	}
	if after != nil && before != nil && same.DeepEqual(before, after) {
		return
	}
	if after == nil {
		delete(s.objects, k)
		s.collect(before.GetUID())
	} else {
		s.version++
		after.SetResourceVersion(strconv.Itoa(s.version))
		s.objects[k] = after
	}
	s.world.provider.notice(k, after)
	s.world.composer.notice(before, after)
}

func (s *server) collect(owner types.UID) {
	for _, o := range s.objects.sorted(func(_ key, o client.Object) bool { return controllerOf(o) == owner }) {
		s.world.later(s.world.lag(), func() {
			if now := s.objects[keyOf(o)]; now != nil && controllerOf(now) == owner {
				s.delete(keyOf(o))
			}
		})
	}
}

func controllerOf(o client.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		return owner.UID
	}
	return ""
}

// apply sets all of an object but its status and what others keep in its metadata.
func (s *server) apply(manifest client.Object) {
	k, next := keyOf(manifest), clone(manifest)
	if status := part(next, "Status"); status.IsValid() {
		status.SetZero()
	}
	next.GetObjectKind().SetGroupVersionKind(groupVersions[k.kind].WithKind(k.kind))
	before, exists := s.objects[k]
	if !exists {
		next.SetUID(types.UID(strconv.Itoa(s.version) + "-" + k.name))
		next.SetGeneration(1)
		next.SetCreationTimestamp(metav1.Now())
		s.put(k, next)
		return
	}

	annotations := maps.Clone(before.GetAnnotations())
	if annotations != nil {
		maps.Copy(annotations, next.GetAnnotations())
		next.SetAnnotations(annotations)
	}
	next.SetUID(before.GetUID())
	next.SetCreationTimestamp(before.GetCreationTimestamp())
	next.SetFinalizers(before.GetFinalizers())
	next.SetDeletionTimestamp(before.GetDeletionTimestamp())
	s.replace(before, next)
}

func (s *server) replace(before, next client.Object) {
	next.SetResourceVersion(before.GetResourceVersion())
	next.SetGeneration(before.GetGeneration())
	if spec := part(next, "Spec"); spec.IsValid() && !same.DeepEqual(spec.Interface(), part(before, "Spec").Interface()) {
		next.SetGeneration(before.GetGeneration() + 1)
	}
	if status := part(next, "Status"); status.IsValid() {
		status.Set(part(before, "Status"))
	}
	s.put(keyOf(next), next)
}

// update is a PUT of an object, or of its status, which then holds the answer.
func (s *server) update(o client.Object, status bool) error {
	s.world.Writes++
	k := keyOf(o)
	before, exists := s.objects[k]
	switch {
	case !exists:
		return kerrors.NewNotFound(schema.GroupResource{Resource: k.kind}, k.name)
	case before.GetResourceVersion() != o.GetResourceVersion():
		return kerrors.NewConflict(schema.GroupResource{Resource: k.kind}, k.name, errors.New("the object has been modified"))
	case status:
		next := clone(before)
		part(next, "Status").Set(part(clone(o), "Status"))
		s.put(k, next)
	default:
		s.replace(before, clone(o))
	}
	if after, exists := s.objects[k]; exists {
		overwrite(o, after)
	}
	return nil
}

func (s *server) delete(k key) {
	before, exists := s.objects[k]
	if !exists || before.GetDeletionTimestamp() != nil {
		return
	}
	next := clone(before)
	next.SetDeletionTimestamp(new(metav1.Now()))
	next.SetGeneration(before.GetGeneration() + 1)
	s.put(k, next)
}
