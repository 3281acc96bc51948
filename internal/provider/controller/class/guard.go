package class

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller/providerconfig"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// guard keeps a class from being deleted while it is in use, and names a pool
// that uses a class that is being deleted.
func (r *Reconciler) guard(ctx context.Context, class *api.NodePoolClass) (user string, err error) {
	if class.DeletionTimestamp == nil {
		if controllerutil.AddFinalizer(class, reconcile.InUseFinalizer) {
			err = r.Client.Update(ctx, class)
		}
		return "", err
	}
	// Pools hold while their class is missing, so they need not keep its CRD from going.
	if !providerconfig.Uninstalling(ctx, r.Live, "nodepoolclasses") {
		if user, err = r.user(ctx, class); user != "" || err != nil {
			return user, err
		}
	}
	if controllerutil.RemoveFinalizer(class, reconcile.InUseFinalizer) {
		err = r.Client.Update(ctx, class)
	}
	return "", err
}

func (r *Reconciler) user(ctx context.Context, class *api.NodePoolClass) (string, error) {
	for _, kind := range []string{mr.LaunchTemplateKind, mr.NodeGroupKind, mr.ObjectKind} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(mr.GroupVersion.WithKind(kind + "List"))
		if err := r.Live.List(ctx, list, client.MatchingLabels{mr.LabelClass: class.Name}); providerconfig.IgnoreNoKind(err) != nil {
			return "", fmt.Errorf("cannot list the class's resources: %w", err)
		}
		if len(list.Items) > 0 {
			return list.Items[0].Namespace + "/" + list.Items[0].Labels[mr.LabelPool], nil
		}
	}
	return "", nil
}

func inUseMessage(class *api.NodePoolClass, user string) string {
	return fmt.Sprintf("The class is being deleted, and stays until its pools have gone, such as %s. If that was a mistake, run "+
		`kubectl patch nodepoolclass %s --type=merge -p '{"metadata":{"finalizers":null}}' and apply the class again. `+
		"Its pools hold while it is missing, and no node is touched.", user, class.Name)
}
