package reconcile

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// InPool selects the resources of a pool.
func InPool(identity naming.Identity) []client.ListOption {
	return []client.ListOption{client.InNamespace(identity.Namespace), client.MatchingLabels{mr.LabelPool: identity.Name}}
}

// SameOwner reports whether a resource is not left over from an earlier pool of the same name.
func (s *Scope) SameOwner(sibling mr.Resource) bool {
	return ownerOf(sibling) == ownerOf(s.resource)
}

// Dependable reports whether a resource may be built on.
func (s *Scope) Dependable(sibling mr.Resource) bool {
	return sibling.GetDeletionTimestamp() == nil && s.SameOwner(sibling)
}

func ownerOf(o metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		return owner.UID
	}
	return ""
}

// FindTemplate returns the pool's LaunchTemplate, or nil.
func (s *Scope) FindTemplate(ctx context.Context, from client.Reader) (*mr.LaunchTemplate, error) {
	if self, ok := s.resource.(*mr.LaunchTemplate); ok {
		return self, nil
	}
	template := &mr.LaunchTemplate{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: s.Identity.Namespace, Name: s.Identity.Name}, template); err != nil || !s.SameOwner(template) {
		return nil, client.IgnoreNotFound(err)
	}
	return template, nil
}

// mayWrite reports whether a template lets this control plane write for the pool.
// Only an Object outlives its template, and then deletes what nothing else is left of.
func (s *Scope) mayWrite(template *mr.LaunchTemplate) bool {
	if template == nil {
		return s.kind == mr.ObjectKind && s.resource.GetDeletionTimestamp() != nil
	}
	return naming.Manages(template)
}

// stillCurrent asks the API server whether a plan, which was made from the cache,
// is of the present spec and term. Every write waits for this.
func (s *Scope) stillCurrent(ctx context.Context) (bool, error) {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(mr.GroupVersion.WithKind(s.kind))
	if err := s.Live.Get(ctx, client.ObjectKeyFromObject(s.resource), live); err != nil || live.ResourceVersion != s.stored.GetResourceVersion() {
		return false, client.IgnoreNotFound(err)
	}
	template, err := s.FindTemplate(ctx, s.Live)
	return err == nil && s.mayWrite(template), err
}

// termEnded asks AWS whether another control plane has taken the pool over. A NodeGroup
// sees that in every reconcile, but tells the others only at its next poll.
func (s *Scope) termEnded(ctx context.Context) (bool, error) {
	const stood = "found no newer term"
	if s.kind == mr.NodeGroupKind || s.Template == nil {
		return false, nil
	}
	term := naming.TermOf(s.Template)
	if time.Since(naming.TermStart(term)) < s.Settle || s.Memory.Within(s.Settle, stood) {
		return false, nil
	}
	groups, err := s.Read.Groups(ctx)
	if err != nil || inventory.Manager(groups) > term {
		return err == nil, err
	}
	s.Memory.Mark(stood)
	return false, nil
}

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
