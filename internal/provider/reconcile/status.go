package reconcile

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// withClient is a manager that hands out another client.
type withClient struct {
	manager.Manager

	client client.Client
}

func (m withClient) GetClient() client.Client { return m.client }

// A statusClient is the client of crossplane-runtime's reconciler, which would write
// every status at every poll. With it, a status is written only if it has changed,
// survives an update of the resource, and keeps our Ready condition, which says more
// than "Deleting".
type statusClient struct {
	client.Client
}

func clone(r client.Object) mr.Resource {
	return r.DeepCopyObject().(mr.Resource) //nolint:forcetypeassert // It is only given managed resources.
}

func (c statusClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, into, opts...)
	if s := scopeOf(ctx); err == nil {
		s.read = clone(into)
		s.stored = s.read
	}
	return err
}

func (c statusClient) Update(ctx context.Context, r client.Object, opts ...client.UpdateOption) error {
	return scopeOf(ctx).send(r, func(sent client.Object) error { return c.Client.Update(ctx, sent, opts...) })
}

func (c statusClient) Status() client.SubResourceWriter { return statusWriter{c.Client.Status()} }

type statusWriter struct {
	client.SubResourceWriter
}

func (statusWriter) Update(ctx context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	s, r := scopeOf(ctx), clone(o)
	_, status := r.Common()
	_, stored := s.stored.Common()

	// Starting from what is stored keeps the time of a condition that has not changed.
	synced := status.GetCondition(xpv2.TypeSynced)
	status.ConditionedStatus = *stored.ConditionedStatus.DeepCopy()
	if !s.keepSynced {
		status.SetConditions(synced)
	}
	if s.ready != nil {
		status.SetConditions(*s.ready)
	}
	if equality.Semantic.DeepEqual(statusOf(r), statusOf(s.stored)) {
		return nil
	}
	return client.IgnoreNotFound(s.save(ctx, r))
}

func statusOf(r mr.Resource) any {
	switch r := r.(type) {
	case *mr.NodeGroup:
		return r.Status
	case *mr.LaunchTemplate:
		return r.Status
	case *mr.Object:
		return r.Status
	default:
		return r
	}
}

// SaveStatus writes the status now. It fails if the resource has changed since
// it was read, so what follows acts on the present spec.
func (s *Scope) SaveStatus(ctx context.Context) error {
	return s.save(ctx, s.resource)
}

func (s *Scope) save(ctx context.Context, r mr.Resource) error {
	return s.send(r, func(sent client.Object) error { return s.Client.Status().Update(ctx, sent) })
}

// send writes a copy, so that the answer does not overwrite a status in the making.
func (s *Scope) send(r client.Object, write func(client.Object) error) error {
	sent := clone(r)
	if err := write(sent); err != nil {
		return err
	}
	s.stored = sent
	r.SetResourceVersion(sent.GetResourceVersion())
	r.SetManagedFields(sent.GetManagedFields())
	return nil
}
