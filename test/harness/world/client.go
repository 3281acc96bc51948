package world

import (
	"context"
	"errors"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// kube is the provider's client. It has only what the provider needs, and refuses
// what the role that Crossplane gives a provider does.
type kube struct {
	client.Client

	provider *provider
	from     store
	live     bool
}

func forbidden(kind string) error {
	return kerrors.NewForbidden(schema.GroupResource{Resource: kind}, "", errors.New("the provider's role does not allow it"))
}

func readable(kind string) bool {
	return kind != api.NodePoolKind && kind != xrdKind && kind != namespaceKind
}

func (k kube) Scheme() *runtime.Scheme { return scheme }

func (k kube) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if !readable(kindOf(into)) {
		return forbidden(kindOf(into))
	}
	return k.from.Get(ctx, name, into)
}

func (k kube) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if kind := strings.TrimSuffix(kindOf(list), "List"); !readable(kind) {
		return forbidden(kind)
	}
	err := k.from.List(ctx, list, opts...)
	if k.live {
		k.provider.world.Listed += meta.LenList(list)
	}
	return err
}

func (k kube) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	return k.write(func(s *server) error {
		if err := s.create(o); err != nil {
			return err
		}
		overwrite(o, s.objects[keyOf(o)])
		return nil
	})
}

func (k kube) Update(_ context.Context, o client.Object, _ ...client.UpdateOption) error {
	return k.write(func(s *server) error { return s.update(o, false) })
}

func (k kube) Delete(_ context.Context, o client.Object, _ ...client.DeleteOption) error {
	return k.write(func(s *server) error {
		switch kind := kindOf(o); {
		case definitionOf(kind).crd != "":
			return forbidden(kind)
		case s.objects[keyOf(o)] == nil:
			return kerrors.NewNotFound(schema.GroupResource{Resource: kind}, o.GetName())
		}
		s.delete(keyOf(o))
		return nil
	})
}

func (k kube) Status() client.SubResourceWriter { return kubeStatus{kube: k} }

func (k kube) write(do func(*server) error) error {
	p := k.provider
	if err := errors.Join(p.mayWrite(false), p.survives()); err != nil {
		return err
	}
	p.world.Writes++
	p.wrote()
	if err := do(p.server); err != nil {
		return err
	}
	return p.survives()
}

type kubeStatus struct {
	client.SubResourceWriter

	kube kube
}

func (s kubeStatus) Update(_ context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.kube.write(func(server *server) error { return server.update(o, true) })
}
