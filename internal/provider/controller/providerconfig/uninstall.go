package providerconfig

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// Uninstalling reports whether the CRD of a class or a config, named by its plural, is
// being deleted. If it cannot be read, the next poll will tell.
func Uninstalling(ctx context.Context, live client.Reader, plural string) bool {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	return live.Get(ctx, client.ObjectKey{Name: plural + "." + api.GroupVersion.Group}, crd) == nil && crd.DeletionTimestamp != nil
}

// IgnoreNoKind drops the error of listing a kind that no longer exists, and so has no objects.
func IgnoreNoKind(err error) error {
	if meta.IsNoMatchError(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
