package reconcile

import (
	"context"
	"reflect"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// A statusKeeper is the client that crossplane-runtime's reconciler gets for one
// reconcile. With it, a status is written only if it has changed, survives an update
// of the resource, and keeps our Ready condition, which says more than "Deleting".
type statusKeeper struct {
	client.Client

	// stored is the resource as the API server has it.
	stored mr.Resource
	ready  *xpv2.Condition
	// keepSynced is true after a fault that is not worth a report, nor a success.
	keepSynced bool
}

func clone(r client.Object) mr.Resource {
	return r.DeepCopyObject().(mr.Resource) //nolint:forcetypeassert // It is only given managed resources.
}

func statusOf(r mr.Resource) any {
	return reflect.ValueOf(r).Elem().FieldByName("Status").Interface()
}

// Get returns the resource that the pool was locked for.
func (k *statusKeeper) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	if key != client.ObjectKeyFromObject(k.stored) || into.GetName() != "" {
		return k.Client.Get(ctx, key, into, opts...)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(clone(k.stored)).Elem())
	return nil
}

func (k *statusKeeper) Update(ctx context.Context, r client.Object, opts ...client.UpdateOption) error {
	return k.send(r, func(sent client.Object) error { return k.Client.Update(ctx, sent, opts...) })
}

func (k *statusKeeper) Status() client.SubResourceWriter {
	return statusWriter{SubResourceWriter: k.Client.Status(), keeper: k}
}

type statusWriter struct {
	client.SubResourceWriter

	keeper *statusKeeper
}

func (w statusWriter) Update(ctx context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	k, r := w.keeper, clone(o)
	_, status := r.Common()
	_, stored := k.stored.Common()

	// Starting from what is stored keeps the time of a condition that has not changed.
	now := status.ConditionedStatus
	status.ConditionedStatus = *stored.ConditionedStatus.DeepCopy()
	if !k.keepSynced {
		status.SetConditions(now.GetCondition(xpv2.TypeSynced))
	}
	if k.ready != nil {
		status.SetConditions(*k.ready)
	}
	if equality.Semantic.DeepEqual(statusOf(r), statusOf(k.stored)) {
		return nil
	}
	return client.IgnoreNotFound(k.save(ctx, r))
}

func (k *statusKeeper) save(ctx context.Context, r mr.Resource) error {
	return k.send(r, func(sent client.Object) error { return k.Client.Status().Update(ctx, sent) })
}

// send writes a copy, so that the answer does not overwrite a status in the making.
func (k *statusKeeper) send(r client.Object, write func(client.Object) error) error {
	sent := clone(r)
	if err := write(sent); err != nil {
		return err
	}
	k.stored = sent
	r.SetResourceVersion(sent.GetResourceVersion())
	r.SetManagedFields(sent.GetManagedFields())
	return nil
}
