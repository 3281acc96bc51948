package world

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const (
	crdKind       = "CustomResourceDefinition"
	xrdKind       = "CompositeResourceDefinition"
	namespaceKind = "Namespace"
	// eventLife is how long the API server keeps an event.
	eventLife = time.Hour
)

// A definition is a kind that a package installs.
type definition struct {
	kind, crd string
	// xrd is the XRD that Crossplane makes the CRD from. The provider's kinds have none.
	xrd string
}

var definitions = []definition{
	{api.NodePoolKind, "nodepools.nodepool.crossplane.io", "nodepools.nodepool.crossplane.io"},
	{"XNodePool", "xnodepools.nodepool.crossplane.io", "xnodepools.nodepool.crossplane.io"},
	{"NodePoolClaim", "nodepoolclaims.nodepool.crossplane.io", "xnodepools.nodepool.crossplane.io"},
	{api.NodePoolClassKind, "nodepoolclasses.nodepool.crossplane.io", ""},
	{api.ClusterProviderConfigKind, "clusterproviderconfigs.nodepool.crossplane.io", ""},
	{mr.ObjectKind, "objects.nodepool.m.crossplane.io", ""},
	{mr.LaunchTemplateKind, "launchtemplates.nodepool.m.crossplane.io", ""},
	{mr.NodeGroupKind, "nodegroups.nodepool.m.crossplane.io", ""},
}

// definitionOf returns the zero definition for a kind that Kubernetes has built in.
func definitionOf(kind string) definition {
	if i := slices.IndexFunc(definitions, func(d definition) bool { return d.kind == kind }); i >= 0 {
		return definitions[i]
	}
	return definition{}
}

// provided reports whether a kind is one of the provider's.
func provided(kind string) bool {
	d := definitionOf(kind)
	return d.crd != "" && d.xrd == ""
}

// metadata stands for an object of a kind whose content nothing here reads.
func metadata(kind, name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// install creates the XRDs and CRDs that are missing.
func (s *server) install() {
	for _, d := range definitions {
		if d.xrd != "" {
			_ = s.create(metadata(xrdKind, d.xrd)) // It may exist.
		}
		s.establish(d)
	}
}

// establish creates a CRD that is missing, unless its XRD is going or has gone.
func (s *server) establish(d definition) {
	crd := metadata(crdKind, d.crd)
	if d.xrd != "" {
		xrd := s.objects[key{kind: xrdKind, name: d.xrd}]
		if xrd == nil || xrd.GetDeletionTimestamp() != nil {
			return
		}
		crd.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(xrd, xrd.GetObjectKind().GroupVersionKind())}
	}
	_ = s.create(crd) // It may exist.
}

// admit refuses a new object if its CRD or its namespace is going.
func (s *server) admit(k key) error {
	resource := schema.GroupResource{Resource: k.kind}
	if d := definitionOf(k.kind); d.crd != "" {
		switch crd := s.objects[key{kind: crdKind, name: d.crd}]; {
		case crd == nil:
			return kerrors.NewNotFound(resource, "")
		case crd.GetDeletionTimestamp() != nil:
			return kerrors.NewForbidden(resource, k.name, fmt.Errorf("create not allowed while custom resource definition %s is terminating", d.crd))
		}
	}
	if s.objects[key{kind: namespaceKind, name: k.namespace}] != nil {
		err := kerrors.NewForbidden(resource, k.name, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", k.namespace))
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"}}
		return err
	}
	return nil
}

// terminate deletes a CRD or a namespace: first all that is in it, in any order.
func (s *server) terminate(k key, contains func(key, client.Object) bool) {
	if o := s.objects[k]; o == nil || o.GetDeletionTimestamp() != nil {
		return
	}
	s.deleteAfter(k, contains, "kubernetes")
	s.deleteAll(contains)
}

func (s *server) deleteAll(match func(key, client.Object) bool) {
	for _, o := range s.objects.sorted(match) {
		s.later(time.Duration(s.world.rand.Int64N(int64(time.Second)))+s.world.lag(), func() {
			if k, exists := s.uids[o.GetUID()]; exists {
				s.delete(k)
			}
		})
	}
}

func (s *server) deleteCRD(d definition) {
	s.terminate(key{kind: crdKind, name: d.crd}, ofKind(d.kind))
}

func ofKind(kind string) func(key, client.Object) bool {
	return func(k key, _ client.Object) bool { return k.kind == kind }
}

// deleteXRD does as Crossplane does: the composites go, then their CRD, then the
// XRD. Until the CRD is deleted, only an event shows why the composites went.
func (s *server) deleteXRD(d definition) {
	k := key{kind: xrdKind, name: d.xrd}
	xrd := s.objects[k]
	if xrd == nil || xrd.GetDeletionTimestamp() != nil {
		return
	}
	s.deleteAfter(k, func(_ key, o client.Object) bool { return controllerOf(o) == xrd.GetUID() }, "defined.apiextensions.crossplane.io")
	s.later(s.world.lag(), func() {
		for _, o := range s.objects.sorted(ofKind(d.kind)) {
			s.delete(keyOf(o))
		}
		event := &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: d.xrd + "." + strconv.Itoa(s.version)},
			Type:       corev1.EventTypeNormal, Reason: "TerminateComposite", InvolvedObject: corev1.ObjectReference{Kind: xrdKind, Name: d.xrd, UID: xrd.GetUID()},
		}
		s.later(s.world.lag(), func() { must(s.create(event)) })
		s.later(eventLife, func() { s.delete(keyOf(event)) })
		// Crossplane looks again with a backoff of up to a minute.
		s.later(time.Duration(s.world.rand.Int64N(int64(time.Minute))), func() {
			if _, exists := s.uids[xrd.GetUID()]; exists { // If not, the CRD is its successor's.
				s.deleteCRD(d)
			}
		})
	})
}

var (
	crdGroupVersion = schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}
	xrdGroupVersion = schema.GroupVersion{Group: "apiextensions.crossplane.io", Version: "v2"}
)
