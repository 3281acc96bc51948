package reconcile

import (
	"context"
	"fmt"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Claimed lists the revisions of a pool that have an Object, which alone may
// delete them from S3.
func (o *Options) Claimed(ctx context.Context, identity naming.Identity) ([]string, error) {
	objects := &mr.ObjectList{}
	if err := o.Live.List(ctx, objects, InPool(identity)...); err != nil {
		return nil, fmt.Errorf("cannot list the pool's Objects: %w", err)
	}
	revisions := make([]string, len(objects.Items))
	for i := range objects.Items {
		revisions[i] = objects.Items[i].Spec.ForProvider.Revision
	}
	return revisions, nil
}
