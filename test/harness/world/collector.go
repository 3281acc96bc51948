package world

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The garbage collector deletes an object once all of its owners have gone.

func (s *server) gone(owner metav1.OwnerReference) bool { return !s.uids[owner.UID] }

// collect has the garbage collector look at an object, if an owner of it has gone.
func (s *server) collect(o client.Object) {
	if o.GetDeletionTimestamp() != nil || !slices.ContainsFunc(o.GetOwnerReferences(), s.gone) {
		return
	}
	s.world.later(s.world.lag(), func() {
		stored := s.objects[keyOf(o)]
		if stored == nil || !slices.ContainsFunc(stored.GetOwnerReferences(), s.gone) {
			return
		}
		next := clone(stored)
		if next.SetOwnerReferences(slices.DeleteFunc(next.GetOwnerReferences(), s.gone)); len(next.GetOwnerReferences()) > 0 {
			s.put(keyOf(o), next)
		} else {
			s.delete(keyOf(o))
		}
	})
}

func (s *server) collectDependents(owner types.UID) {
	for _, o := range s.objects.sorted(func(_ key, o client.Object) bool { return ownedBy(o, owner) }) {
		s.collect(o)
	}
}

func ownedBy(o client.Object, owner types.UID) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner })
}

func controllerOf(o client.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		return owner.UID
	}
	return ""
}
