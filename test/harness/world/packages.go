package world

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const (
	crdKind = "CustomResourceDefinition"
	xrdKind = "CompositeResourceDefinition"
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

// metadata stands for an object of a kind whose content nothing here reads.
func metadata(kind, name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// install creates the XRDs and CRDs that are missing.
func (s *server) install() {
	for _, d := range definitions {
		crd := metadata(crdKind, d.crd)
		if d.xrd != "" {
			_ = s.create(metadata(xrdKind, d.xrd))
			xrd := s.objects[key{kind: xrdKind, name: d.xrd}]
			crd.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(xrd, xrd.GetObjectKind().GroupVersionKind())}
		}
		_ = s.create(crd)
	}
}

var (
	crdGroupVersion = schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}
	xrdGroupVersion = schema.GroupVersion{Group: "apiextensions.crossplane.io", Version: "v2"}
)
