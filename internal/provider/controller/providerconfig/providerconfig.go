// Package providerconfig keeps a ClusterProviderConfig while a class names it.
// Without it the class's pools could not even be deleted.
package providerconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// NewReconciler returns the reconciler of ClusterProviderConfigs.
func NewReconciler(o *reconcile.Options) cr.Reconciler {
	return cr.Func(func(ctx context.Context, req cr.Request) (cr.Result, error) {
		switch waits, err := guard(ctx, o, req); {
		case kerrors.IsConflict(err):
			return cr.Result{RequeueAfter: reconcile.Soon}, nil
		case waits:
			return cr.Result{RequeueAfter: o.Poll}, nil // No watch tells of its CRD.
		default:
			return cr.Result{}, client.IgnoreNotFound(err)
		}
	})
}

// Of returns the name of the config that a class uses.
func Of(class *api.NodePoolClass) string {
	return cmp.Or(class.Spec.ProviderConfigRef.Name, api.DefaultName)
}

// guard reports whether a config that is being deleted has to wait for a class.
func guard(ctx context.Context, o *reconcile.Options, req cr.Request) (waits bool, err error) {
	config := &api.ClusterProviderConfig{}
	if err := o.Client.Get(ctx, req.NamespacedName, config); err != nil {
		return false, err
	}
	if config.DeletionTimestamp == nil {
		if controllerutil.AddFinalizer(config, reconcile.InUseFinalizer) {
			err = o.Client.Update(ctx, config)
		}
		return false, err
	}

	// Without a config nothing reaches AWS, so classes need not keep its CRD from going.
	if !Uninstalling(ctx, o.Live, "clusterproviderconfigs") {
		classes := &api.NodePoolClassList{}
		if err := o.Live.List(ctx, classes); IgnoreNoKind(err) != nil {
			return false, fmt.Errorf("cannot list NodePoolClasses: %w", err)
		}
		if slices.ContainsFunc(classes.Items, func(class api.NodePoolClass) bool { return Of(&class) == config.Name }) {
			return true, nil
		}
	}
	if controllerutil.RemoveFinalizer(config, reconcile.InUseFinalizer) {
		err = o.Client.Update(ctx, config)
	}
	return false, err
}
