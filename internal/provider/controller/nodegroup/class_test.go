package nodegroup

import (
	"context"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// oldServer answers as Kubernetes 1.30 does, which selects by no field of a custom resource.
type oldServer struct {
	client.Reader

	groups []mr.NodeGroup
}

func (s oldServer) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	if (&client.ListOptions{}).ApplyOptions(options).FieldSelector != nil {
		return kerrors.NewBadRequest("field label not supported")
	}
	list.(*mr.NodeGroupList).Items = s.groups
	return nil
}

func TestWithoutSelectableFieldsEachGroupOfTheClassIsListedOnce(t *testing.T) {
	server := oldServer{groups: []mr.NodeGroup{{ObjectMeta: metav1.ObjectMeta{Name: "web"}}}}
	p := &planner{Scope: &reconcile.Scope{Options: &reconcile.Options{Live: server}}, resource: &mr.NodeGroup{}}
	if groups, err := p.listHolders(t.Context()); err != nil || len(groups) != 1 {
		t.Errorf("got %d groups and %v, want the one", len(groups), err)
	}
}
