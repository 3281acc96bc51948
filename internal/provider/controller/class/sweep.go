package class

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

const (
	sweepInterval = time.Hour
	// sweepAge leaves time for whoever wrote an object to come back for it.
	sweepAge = 24 * time.Hour
)

// sweep is the backstop of clean-up, for objects whose pool went without its
// finalizers. It is not done if a pool was too busy to look at.
func (r *Reconciler) sweep(ctx context.Context, conn *aws.Client, cluster naming.Identity) (done bool, err error) {
	listing, err := conn.ObjectVersions(ctx, cluster.Storage, cluster.ClusterPrefix())
	if err != nil {
		return false, err
	}
	objects := &mr.ObjectList{}
	if err := r.Client.List(ctx, objects); err != nil {
		return false, fmt.Errorf("cannot list Objects: %w", err)
	}
	kept := map[string]bool{}
	for i := range objects.Items {
		kept[naming.Of(&objects.Items[i]).Key(objects.Items[i].Spec.ForProvider.Revision)] = true
	}
	for _, v := range listing {
		kept[v.Key] = kept[v.Key] || time.Since(v.Modified) < sweepAge
	}

	forgotten := map[naming.Identity][]aws.ObjectVersion{}
	for _, v := range listing {
		if identity, _, ok := cluster.ParseKey(v.Key); ok && !kept[v.Key] {
			forgotten[identity] = append(forgotten[identity], v)
		}
	}
	done = true
	for _, identity := range slices.SortedFunc(maps.Keys(forgotten), func(a, b naming.Identity) int { return cmp.Compare(a.Owner(), b.Owner()) }) {
		swept, err := r.sweepPool(ctx, conn, identity, forgotten[identity])
		if err != nil {
			return false, err
		}
		done = done && swept
	}
	return done, nil
}

// maySweep is false for a pool that this control plane has, but may not delete from: it
// has yet to take it over, has lost it to another, or has been told to leave it alone.
func (r *Reconciler) maySweep(ctx context.Context, identity naming.Identity) (bool, error) {
	t := &mr.LaunchTemplate{}
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: identity.Namespace, Name: identity.Name}, t); err != nil {
		return kerrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	return naming.Manages(t) && reconcile.Allows(t, xpv2.ManagementActionDelete) && !meta.IsPaused(t), nil
}

func (r *Reconciler) sweepPool(ctx context.Context, conn *aws.Client, identity naming.Identity, listing []aws.ObjectVersion) (bool, error) {
	memory, unlock := r.Locks.Pool(identity)
	if memory == nil {
		return false, nil
	}
	defer unlock()
	if !memory.Consistent(r.Settle) {
		return false, nil
	}

	if may, err := r.maySweep(ctx, identity); !may {
		return err == nil, err
	}
	claimed, err := r.Claimed(ctx, identity)
	if err != nil {
		return false, err
	}
	read := inventory.Reader{AWS: conn, Identity: identity, Cache: &memory.Cache, Settle: r.Settle}
	s, err := read.Inventory(ctx)
	if err != nil {
		return false, err
	}
	orphans, err := read.Orphans(ctx, s, listing, claimed)
	if err != nil {
		return false, err
	}
	for _, orphan := range orphans {
		if orphan.Needed == "" {
			if err := conn.DeleteObjectVersions(ctx, identity.Storage, orphan.Versions); err != nil {
				return false, err
			}
			r.Log.Info("Deleted a forgotten object", "bucket", identity.Storage.Bucket, "key", identity.Key(orphan.Revision))
		}
	}
	return true, nil
}
