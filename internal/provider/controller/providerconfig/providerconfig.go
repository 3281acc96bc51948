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
		err := guard(ctx, o, req)
		if kerrors.IsConflict(err) {
			return cr.Result{RequeueAfter: reconcile.Soon}, nil
		}
		return cr.Result{}, client.IgnoreNotFound(err)
	})
}

// Of returns the name of the config that a class uses.
func Of(class *api.NodePoolClass) string {
	return cmp.Or(class.Spec.ProviderConfigRef.Name, api.DefaultName)
}

func guard(ctx context.Context, o *reconcile.Options, req cr.Request) error {
	config := &api.ClusterProviderConfig{}
	if err := o.Client.Get(ctx, req.NamespacedName, config); err != nil {
		return err
	}
	if config.DeletionTimestamp == nil {
		if controllerutil.AddFinalizer(config, reconcile.InUseFinalizer) {
			return o.Client.Update(ctx, config)
		}
		return nil
	}

	classes := &api.NodePoolClassList{}
	if err := o.Live.List(ctx, classes); err != nil {
		return fmt.Errorf("cannot list NodePoolClasses: %w", err)
	}
	inUse := slices.ContainsFunc(classes.Items, func(class api.NodePoolClass) bool { return Of(&class) == config.Name })
	if !inUse && controllerutil.RemoveFinalizer(config, reconcile.InUseFinalizer) {
		return o.Client.Update(ctx, config)
	}
	return nil
}
