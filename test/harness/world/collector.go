package world

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The garbage collector deletes an object once all of its owners have gone.

// gone is also true of an owner that only waits for its dependents.
func (s *server) gone(owner metav1.OwnerReference) bool {
	return s.missing(owner) || slices.Contains(s.objects[s.uids[owner.UID]].GetFinalizers(), metav1.FinalizerDeleteDependents)
}

func (s *server) missing(owner metav1.OwnerReference) bool {
	_, exists := s.uids[owner.UID]
	return !exists
}

// collect has the garbage collector look at an object, if an owner of it has gone.
func (s *server) collect(o client.Object) {
	if o.GetDeletionTimestamp() != nil || !slices.ContainsFunc(o.GetOwnerReferences(), s.gone) {
		return
	}
	s.later(max(0, time.Until(s.collectorBack))+s.world.lag(), func() {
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

// deleteInForeground keeps an object until all that it controls has gone.
func (s *server) deleteInForeground(k key) {
	if o := s.objects[k]; o != nil && o.GetDeletionTimestamp() == nil {
		s.deleteAfter(k, func(_ key, other client.Object) bool { return controllerOf(other) == o.GetUID() }, metav1.FinalizerDeleteDependents)
		s.collectDependents(o.GetUID())
	}
}

// deleteAfter deletes an object, and keeps it by a finalizer while some others exist.
func (s *server) deleteAfter(k key, waitsFor func(key, client.Object) bool, finalizer string) {
	s.waiting[k] = waitsFor
	s.delete(k, finalizer)
	s.release()
}

// release lets each object go that has nothing left to wait for.
func (s *server) release() {
	if len(s.waiting) == 0 {
		return
	}
	s.later(s.world.lag(), func() {
		for _, o := range s.objects.sorted(func(k key, _ client.Object) bool { return s.waiting[k] != nil }) {
			k := keyOf(o)
			left := s.objects.sorted(s.waiting[k])
			for _, blocking := range left {
				s.collect(blocking)
			}
			if len(left) == 0 {
				delete(s.waiting, k)
				s.put(k, nil)
			}
		}
	})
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
