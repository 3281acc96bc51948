package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// A deletion timestamp is no order to delete nodes. The garbage collector sets one
// when a CRD, an XRD or an owner reference goes, and a person may set one by hand. The
// order is a pool that has gone from a control plane which managed it, and whose
// definitions all still stand.
//
// Crossplane lets a provider read CRDs and events, and write Leases, but not read
// pools or XRDs. The evidence is gathered with no more than that.

// labelClaim is on all that Crossplane composes for a claim.
const labelClaim = "crossplane.io/claim-name"

// terminationEvents are the reasons of the events with which Crossplane deletes an
// XRD's objects. Their CRD shows nothing until the last has gone.
var terminationEvents = []string{"TerminateComposite", "RedactClaim"}

// An ownerCheck finds out whether a pool exists. It gives the pool a Lease to own,
// which the garbage collector removes exactly if the pool is gone or going.
type ownerCheck struct {
	owner types.UID
	// asked is when the Lease was created, and gone when the pool was found gone.
	asked, gone time.Time
	// confirmed is true once the definitions still stood a while after that.
	confirmed bool
}

func (s *Scope) ownerCheck() *ownerCheck {
	owner := ownerOf(s.resource)
	if s.Memory.owners[owner] == nil {
		s.Memory.owners[owner] = &ownerCheck{owner: owner}
	}
	return s.Memory.owners[owner]
}

// LetGo plans to let a resource go, and to leave AWS as it is.
func (s *Scope) LetGo(why string) Plan {
	if s.waitsForFinalizer() {
		return Plan{}
	}
	s.Event(corev1.EventTypeWarning, "LeftInAWS", "%s %s is removed without deleting anything in AWS, because %s. Apply the pool to take its nodes back.", s.kind, s.resource.GetName(), why)
	return Plan{Gone: true}
}

// reasonToLetGo says why a resource's deletion is no order, if that is known.
func (s *Scope) reasonToLetGo(ctx context.Context) (why string, err error) {
	check := s.ownerCheck()
	settled := !check.gone.IsZero() && time.Since(check.gone) >= s.Settle
	crds := []string{strings.ToLower(s.kind) + "s." + mr.GroupVersion.Group}
	// An Object of a living pool is deleted because it has been pruned.
	pruned := s.kind == mr.ObjectKind && s.Template != nil && s.Template.DeletionTimestamp == nil
	if !pruned && !check.confirmed && check.owner != "" {
		crds = append(crds, "nodepools."+api.GroupVersion.Group)
		if s.resource.GetLabels()[labelClaim] != "" {
			crds = append(crds, "xnodepools."+api.GroupVersion.Group, "nodepoolclaims."+api.GroupVersion.Group)
		}
	}
	for _, name := range crds {
		if why, err = s.lostDefinition(ctx, name); why != "" || err != nil {
			return why, err
		}
	}
	check.confirmed = check.confirmed || (settled && !pruned)

	if s.Template, err = s.FindTemplate(ctx, s.Live); err != nil {
		return "", err
	}
	switch t := s.Template; {
	case t == nil && s.kind == mr.NodeGroupKind && !check.confirmed:
		return "its pool has no LaunchTemplate to confirm the deletion", nil
	case t == nil:
		return "", nil
	case naming.TermOf(t) != "" && !naming.Manages(t):
		return "another control plane manages the pool", nil
	case t.DeletionTimestamp != nil && !Allows(t, xpv2.ManagementActionDelete):
		return "its pool's LaunchTemplate may not be deleted", nil
	default:
		return "", nil
	}
}

// lostDefinition says how a CRD has gone since the pool was composed, if it has.
func (s *Scope) lostDefinition(ctx context.Context, name string) (string, error) {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	err := s.Live.Get(ctx, client.ObjectKey{Name: name}, crd)
	missing := kerrors.IsNotFound(err)
	if err != nil && !missing {
		return "", fmt.Errorf("cannot read CRD %s, to tell whether the pool was deleted: %w", name, err)
	}
	known := s.resource.GetCreationTimestamp().Time
	if s.Template != nil {
		if start := naming.TermStart(naming.TermOf(s.Template)); start.After(known) {
			known = start
		}
	} else if s.kind == mr.ObjectKind {
		// The template that knew of this CRD has gone. An Object then deletes only what nothing is left of.
		known = crd.CreationTimestamp.Time
	}
	if missing || crd.DeletionTimestamp != nil || crd.CreationTimestamp.After(known) {
		return "the CRD " + name + " has been deleted", nil
	}

	xrd := metav1.GetControllerOfNoCopy(crd)
	if xrd == nil || xrd.Kind != "CompositeResourceDefinition" {
		return "", nil
	}
	events := &corev1.EventList{}
	if err := s.Live.List(ctx, events, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.uid": string(xrd.UID)}); err != nil {
		return "", fmt.Errorf("cannot read the events of XRD %s, to tell whether the pool was deleted: %w", xrd.Name, err)
	}
	if slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return slices.Contains(terminationEvents, e.Reason) }) {
		return "the XRD " + xrd.Name + " is being deleted", nil
	}
	return "", nil
}

// PoolDeleted reports whether there is evidence that the pool of a resource that is
// being deleted was deleted itself. Until there is, it looks for some.
//
// It never concludes the opposite, since the garbage collector may just be slow. It
// says DeletionUnconfirmed, and if the pool exists, the function answers that by
// taking Delete out of the resource's policies.
func (s *Scope) PoolDeleted(ctx context.Context) (bool, error) {
	check := s.ownerCheck()
	if check.confirmed || check.owner == "" {
		return s.Template != nil && Allows(s.Template, xpv2.ManagementActionDelete), nil
	}
	if check.gone.IsZero() {
		gone, err := s.ownerGone(ctx, check)
		if err != nil {
			return false, fmt.Errorf("cannot tell whether the pool was deleted: %w", err)
		}
		if gone {
			check.gone = time.Now()
		}
	}
	// The Lease may be left from an earlier deletion, of another resource.
	switch waited := min(time.Since(check.asked), time.Since(s.resource.GetDeletionTimestamp().Time)); {
	case !check.gone.IsZero():
		// If the pool went with its definition, that shows by then.
		s.Again(s.Settle - time.Since(check.gone))
	case waited < s.Settle:
		s.Again(max(Soon, waited/2))
	default:
		s.Busy()
		s.Ready(false, api.ReasonDeletionUnconfirmed, "%s %s is being deleted, but its pool is not, so nothing is deleted in AWS. The pool makes it again once it is valid. To delete the nodes, delete the pool.", s.kind, s.resource.GetName())
	}
	return false, nil
}

func (s *Scope) ownerGone(ctx context.Context, check *ownerCheck) (bool, error) {
	probe := s.probe()
	if !check.asked.IsZero() {
		err := s.Live.Get(ctx, client.ObjectKeyFromObject(probe), probe)
		return kerrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	err := s.Client.Create(ctx, probe)
	if kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return true, nil
	}
	if err = client.IgnoreAlreadyExists(err); err == nil {
		check.asked = time.Now()
	}
	return false, err
}

func (s *Scope) probe() *coordinationv1.Lease {
	pool := metav1.GetControllerOfNoCopy(s.resource)
	name := "nodepool-owner-check-" + naming.Hash(16, string(pool.UID))
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.Identity.Namespace, Name: name,
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: pool.APIVersion, Kind: pool.Kind, Name: pool.Name, UID: pool.UID},
			// The collector does not look at what is created under an owner that is already
			// being deleted in the foreground. An owner that never existed makes it look.
			{APIVersion: "v1", Kind: "ConfigMap", Name: name, UID: types.UID(name)},
		},
	}}
}

// endOwnerCheck removes the Lease when a resource has gone from a pool that exists.
func (s *Scope) endOwnerCheck(ctx context.Context) error {
	check := s.ownerCheck()
	if s.read.GetDeletionTimestamp() == nil || check.asked.IsZero() || !check.gone.IsZero() {
		return nil
	}
	delete(s.Memory.owners, check.owner)
	return client.IgnoreNotFound(s.Client.Delete(ctx, s.probe()))
}
