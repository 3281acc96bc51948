package class

import (
	"context"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crossplane-contrib/nodepool/internal/provider/controller/providerconfig"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// uninstalled is an API server on which the object that is asked for is being deleted,
// and no other kind can be listed.
type uninstalled struct {
	client.Client

	listErr  error
	released bool
}

func (*uninstalled) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if _, isCRD := into.(*metav1.PartialObjectMetadata); !isCRD {
		into.SetDeletionTimestamp(new(metav1.Now()))
		into.SetFinalizers([]string{reconcile.InUseFinalizer})
	}
	return nil
}

func (u *uninstalled) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return u.listErr
}

func (u *uninstalled) Update(_ context.Context, o client.Object, _ ...client.UpdateOption) error {
	u.released = len(o.GetFinalizers()) == 0
	return nil
}

func TestAKindThatNoLongerExistsHoldsNoFinalizer(t *testing.T) {
	for name, tc := range map[string]struct {
		listErr  error
		released bool
	}{
		"NoLongerServed":  {kerrors.NewNotFound(schema.GroupResource{}, ""), true},
		"NeverDiscovered": {&meta.NoKindMatchError{}, true},
		"Unavailable":     {kerrors.NewServiceUnavailable("busy"), false},
	} {
		t.Run(name, func(t *testing.T) {
			server := &uninstalled{listErr: tc.listErr}
			o := &reconcile.Options{Client: server, Live: server}
			for kind, r := range map[string]cr.Reconciler{"class": NewReconciler(o), "config": providerconfig.NewReconciler(o)} {
				server.released = false
				if _, err := r.Reconcile(t.Context(), cr.Request{}); server.released != tc.released || (err == nil) != tc.released {
					t.Errorf("%s: released is %t, with the error %v", kind, server.released, err)
				}
			}
		})
	}
}
