package world

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A server stands in for the API server. It has
// resource versions, generations, status subresources and finalizers.
type server struct {
	world   *World
	objects store
	version int
	// waiting has, for an object that is deleted after others, what selects them.
	waiting map[key]func(key, client.Object) bool
	// watchers are told of every change.
	watchers []func(k key, before, after client.Object)
	// lost is true once the control plane has gone.
	lost bool
	// collectorBack is when a garbage collector that has stalled goes on.
	collectorBack time.Time
	// uids has every object that exists.
	uids map[types.UID]key
	// applied is, for each object, the manifest that was last applied.
	applied map[key]client.Object
}

// same compares objects as the API server would, and bytes quickly.
var same = func() conversion.Equalities {
	e := equality.Semantic.Copy()
	must(e.AddFunc(bytes.Equal))
	return e
}()

func newServer(w *World) *server {
	return &server{
		world: w, objects: store{}, uids: map[types.UID]key{}, applied: map[key]client.Object{},
		waiting: map[key]func(key, client.Object) bool{},
	}
}

// now is the time as the API server stores it.
func now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }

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
		delete(s.uids, before.GetUID())
		delete(s.applied, k)
		s.collectDependents(before.GetUID())
		s.release()
	} else {
		s.version++
		after.SetResourceVersion(strconv.Itoa(s.version))
		s.objects[k], s.uids[after.GetUID()] = after, k
		// The collector overlooks what is added under an owner that is being deleted in
		// the foreground, unless it blocks that owner or has another that is missing.
		if slices.ContainsFunc(after.GetOwnerReferences(), s.missing) {
			s.collect(after)
		} else if before == nil {
			s.release()
		}
	}
	for _, notice := range s.watchers {
		notice(k, before, after)
	}
}

// later does something after a time, unless the control plane is lost by then.
func (s *server) later(after time.Duration, do func()) {
	s.world.agenda.add(task{at: time.Now().Add(after), do: func() {
		if !s.lost {
			do()
		}
	}})
}

// create stores a new object. A status in it is ignored.
func (s *server) create(manifest client.Object) error {
	k, next := keyOf(manifest), clone(manifest)
	if err := s.admit(k); err != nil {
		return err
	}
	if s.objects[k] != nil {
		return kerrors.NewAlreadyExists(schema.GroupResource{Resource: k.kind}, k.name)
	}
	if status := part(next, "Status"); status.IsValid() {
		status.SetZero()
	}
	s.world.uids++
	next.GetObjectKind().SetGroupVersionKind(groupVersions[k.kind].WithKind(k.kind))
	next.SetUID(types.UID(strconv.Itoa(s.world.uids) + "-" + k.name))
	next.SetGeneration(1)
	next.SetCreationTimestamp(now())
	next.SetDeletionTimestamp(nil)
	s.put(k, next)
	return nil
}

// apply is a server-side apply by an object's one field manager. It sets all but
// the status and what others keep in the metadata.
func (s *server) apply(manifest client.Object) error {
	k, next := keyOf(manifest), clone(manifest)
	before, exists := s.objects[k]
	if !exists {
		if err := s.create(manifest); err != nil {
			return err
		}
		s.applied[k] = next
		return nil
	}

	last := s.applied[k]
	if last == nil {
		last = &metav1.PartialObjectMetadata{}
	}
	// Crossplane names its field manager after a pool's name, so a pool replaces the
	// reference to an earlier one of that name, unless the object has been restored.
	if owner := controllerOf(before); owner != "" && owner != controllerOf(next) && owner != controllerOf(last) {
		return kerrors.NewInvalid(schema.GroupKind{Kind: k.kind}, k.name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "ownerReferences"), owner, "Only one reference can have Controller set to true"),
		})
	}
	s.applied[k] = clone(manifest)
	next.GetObjectKind().SetGroupVersionKind(groupVersions[k.kind].WithKind(k.kind))
	next.SetAnnotations(merge(before.GetAnnotations(), last.GetAnnotations(), next.GetAnnotations()))
	next.SetLabels(merge(before.GetLabels(), last.GetLabels(), next.GetLabels()))
	next.SetUID(before.GetUID())
	next.SetCreationTimestamp(before.GetCreationTimestamp())
	next.SetFinalizers(before.GetFinalizers())
	next.SetDeletionTimestamp(before.GetDeletionTimestamp())
	s.replace(before, next)
	return nil
}

// merge drops the keys that were applied last time, and adds those that are applied now.
func merge(stored, last, applied map[string]string) map[string]string {
	merged := map[string]string{}
	for k, v := range stored {
		if _, ours := last[k]; !ours {
			merged[k] = v
		}
	}
	if maps.Copy(merged, applied); len(merged) == 0 {
		return nil
	}
	return merged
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

// delete deletes an object, which stays while it has finalizers, such as those given.
func (s *server) delete(k key, finalizers ...string) {
	before, exists := s.objects[k]
	if !exists || before.GetDeletionTimestamp() != nil {
		return
	}
	next := clone(before)
	next.SetFinalizers(append(next.GetFinalizers(), finalizers...))
	next.SetDeletionTimestamp(new(now()))
	next.SetGeneration(before.GetGeneration() + 1)
	s.put(k, next)
}
