// Package object keeps a revision's payload in S3 for exactly as long as
// anything can launch that revision.
package object

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cr "sigs.k8s.io/controller-runtime/pkg/reconcile"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// historyPolls is how many polls pass between two looks at an object that could
// not be restored anyway.
const historyPolls = 10

// NewReconciler returns the reconciler of Objects.
func NewReconciler(o *reconcile.Options) cr.Reconciler {
	return reconcile.New(o, reconcile.Kind[*mr.Object]{
		Name: mr.ObjectKind, New: func() *mr.Object { return &mr.Object{} }, Plan: plan,
		Early: func(_ *reconcile.Scope, t *mr.LaunchTemplate) bool {
			return t.Status.AtProvider.ID == "" && !mr.Current(t)
		},
	})
}

type planner struct {
	*reconcile.Scope

	object *mr.Object
	spec   mr.ObjectParameters
	key    string
}

func plan(ctx context.Context, s *reconcile.Scope, object *mr.Object) (reconcile.Plan, error) {
	p := &planner{Scope: s, object: object, spec: object.Spec.ForProvider, key: s.Identity.Key(object.Spec.ForProvider.Revision)}
	if object.DeletionTimestamp != nil {
		return p.remove(ctx)
	}
	if p.spec.SecretName == "" {
		p.Idle(historyPolls)
	}
	p.ReadInFullNowAndThen() // A listing shows no lifecycle rule, nor a key that no longer decrypts.
	return p.keep(ctx)
}

func (p *planner) url() string { return "s3://" + p.Identity.Storage.Bucket + "/" + p.key }

// seen reports whether the object has ever been found intact.
func (p *planner) seen() bool { return p.object.Status.AtProvider.SHA256 != "" }

// intact reports whether an object is ours, and holds the bytes of a checksum.
func (p *planner) intact(found *aws.Object, sum string) bool {
	return found != nil && found.Owner == p.Identity.Owner() && (found.SHA256 == sum || sum == "") &&
		(found.KMS || p.Identity.Storage.KMSKeyID == "")
}

func (p *planner) keep(ctx context.Context) (reconcile.Plan, error) {
	found, err := p.Read.Object(ctx, p.spec.Revision)
	switch {
	case err != nil:
		return reconcile.Plan{}, err
	case p.intact(found, p.spec.SHA256):
		p.available(found)
		return reconcile.Plan{}, nil
	case found != nil && found.Owner != "" && found.Owner != p.Identity.Owner():
		p.notOwned()
		return reconcile.Plan{}, nil
	}

	named, err := p.named(ctx, found)
	switch {
	case err != nil:
		return reconcile.Plan{}, err
	case named != nil && named.SHA256 != "" && named.SHA256 != p.spec.SHA256:
		// An earlier release rendered this revision, and its bytes win. The
		// function learns of them from the template.
		if found != nil && found.SHA256 == named.SHA256 {
			p.available(found)
			return reconcile.Plan{}, nil
		}
		p.missing()
		return reconcile.Plan{}, nil
	case found == nil || named != nil || (p.spec.Rotating && found.Owner != ""):
	case !p.Consistent:
		// A version that names the bytes in S3 may not show yet.
		p.Busy()
		return reconcile.Plan{Unsure: true}, nil
	case found.Owner == "" && !p.seen():
		p.notOwned()
		return reconcile.Plan{}, nil
	}
	return p.upload(ctx, found, named != nil)
}

// named returns the payload that something in AWS expects at the key, if
// anything does. Only before an overwrite is it worth looking past the versions.
func (p *planner) named(ctx context.Context, found *aws.Object) (*mr.Payload, error) {
	if t := p.Template; found == nil && !p.seen() && t != nil && p.NoTemplateYet(&t.Status.AtProvider) {
		return nil, nil // A version comes after its object.
	}
	versions, err := p.Read.Versions(ctx)
	if err != nil {
		return nil, err
	}
	s := inventory.Inventory{Versions: versions}
	if _, payload := s.Needs(p.Identity, p.spec.Revision); payload != nil || found == nil {
		return payload, nil
	}
	if s, err = p.Read.InventoryWith(ctx, versions); err != nil {
		return nil, err
	}
	_, payload := s.Needs(p.Identity, p.spec.Revision)
	return payload, nil
}

func (p *planner) upload(ctx context.Context, found *aws.Object, needed bool) (reconcile.Plan, error) {
	if p.spec.SecretName == "" {
		p.missing()
		return reconcile.Plan{}, nil
	}
	if t := p.Template; t != nil && !needed && found == nil && !naming.Passed(t) {
		p.Ready(false, xpv2.ReasonCreating, "waiting for the pool to be checked against EC2's facts")
		return reconcile.Plan{}, nil // The template wakes us.
	}
	secret := &corev1.Secret{}
	err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Identity.Namespace, Name: p.spec.SecretName}, secret)
	if kerrors.IsNotFound(err) {
		// Crossplane applies a pool's resources in no order.
		p.Again(reconcile.Jitter(min(2*reconcile.Soon, p.BusyPoll), p.key))
		if needed && found == nil {
			p.missing()
			return reconcile.Plan{}, nil
		}
		return reconcile.Plan{Unsure: true}, nil
	}
	if err != nil {
		return reconcile.Plan{}, fmt.Errorf("cannot get Secret %q: %w", p.spec.SecretName, err)
	}
	// A team can replace a Secret in its namespace, but not the checksum here.
	body := secret.Data[mr.PayloadKey]
	if sum := sha256.Sum256(body); hex.EncodeToString(sum[:]) != p.spec.SHA256 {
		p.Ready(false, api.ReasonPayloadAltered, "Secret %q does not hold the payload that was rendered, so %s cannot be written. Delete that Secret, and it is made again.", p.spec.SecretName, p.url())
		p.Busy()
		return reconcile.Plan{}, nil
	}

	if found == nil && !needed {
		p.Ready(false, xpv2.ReasonCreating, "")
	} else if !p.spec.Rotating || found == nil {
		p.missing()
	}
	needs := xpv2.ManagementActionUpdate
	if found == nil {
		needs = xpv2.ManagementActionCreate
	}
	return reconcile.Plan{Needs: needs, Do: func(ctx context.Context) error {
		upload := aws.Upload{Key: p.key, Owner: p.Identity.Owner(), Body: body, Overwrite: found != nil}
		if err := p.WriteS3("put object "+p.key, func() error { return p.AWS.PutObject(ctx, p.Identity.Storage, upload) }); err != nil {
			return err
		}
		if needed && (found == nil || found.Owner == "" || !p.spec.Rotating) {
			p.Event(corev1.EventTypeWarning, "ObjectRestored", "Restored %s, which had been deleted or altered", p.url())
		}
		p.available(&aws.Object{SHA256: p.spec.SHA256, Size: int64(len(body))})
		return nil
	}}, nil
}

func (p *planner) available(found *aws.Object) {
	if p.object.DeletionTimestamp == nil && found.SHA256 == p.spec.SHA256 {
		p.Finished() // S3's reads do not trail.
	}
	p.object.Status.AtProvider = mr.ObjectObservation{SHA256: found.SHA256, Size: found.Size}
	if found.Expires {
		p.Ready(true, api.ReasonObjectExpiring, "A lifecycle rule of the bucket will delete %s while nodes need it. The platform team can fix it: keep the rule away from %s.", p.url(), p.Identity.ClusterPrefix())
	} else {
		p.Ready(true, xpv2.ReasonAvailable, "")
	}
}

func (p *planner) missing() {
	p.Ready(false, api.ReasonObjectMissing, "%s is missing or altered, so no node of revision %s can join. If it is not restored, set rollout.restartedAt to roll to a new revision.", p.url(), p.spec.Revision)
}

func (p *planner) notOwned() {
	p.Ready(false, api.ReasonNotOwned, "%s was not put there for this pool, and is left alone. Remove it, or give the class a prefix of its own.", p.url())
}
