package launchtemplate

import (
	"context"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// addVersion creates the desired revision's version, with the template if there is none.
func (p *planner) addVersion(ctx context.Context, found *aws.Template) (reconcile.Plan, error) {
	desired := p.spec.Desired
	write := "create the launch template version of revision " + desired.Revision
	p.Busy()
	p.Ready(false, xpv2.ReasonCreating, "")
	// EC2 would make a second version of the revision, but no second template.
	if p.Wrote(write) || (found != nil && p.MayHaveWritten(write)) || (found == nil && p.at.ID != "") {
		return reconcile.Plan{}, nil
	}

	if desired.Payload != nil && p.justTookOver() {
		p.Ready(false, xpv2.ReasonCreating, "waiting for an earlier control plane to stand down")
		return reconcile.Plan{}, nil
	}

	stored, err := p.stored(ctx, p.Client)
	if stored {
		stored, err = p.stored(ctx, p.Live)
	}
	if stored {
		stored, err = p.Read.Holds(ctx, desired.RevisionInfo)
	}
	if !stored {
		p.Ready(false, xpv2.ReasonCreating, "waiting for the object of revision %s", desired.Revision)
		return reconcile.Plan{}, err
	}

	cards, err := p.efaCards(ctx)
	if err != nil {
		return reconcile.Plan{}, err
	}
	version := aws.NewVersion{
		Description: naming.Description(desired.RevisionInfo), Machine: desired.Machine, UserData: desired.UserData,
		InstanceTags: p.Identity.InstanceTags(p.spec.Tags, desired.RevisionInfo), EFACards: cards,
	}
	needs := xpv2.ManagementActionUpdate
	if found == nil {
		needs = xpv2.ManagementActionCreate
	}
	return reconcile.Plan{Needs: needs, Do: func(ctx context.Context) error {
		at, number := &p.template.Status.AtProvider, int64(1)
		err := p.Write(write, func() (err error) {
			if found == nil {
				at.ID, err = p.AWS.CreateTemplate(ctx, p.Identity.Template(), reconcile.Tags(p.Identity, p.spec.Tags), version)
			} else {
				number, err = p.AWS.CreateTemplateVersion(ctx, found.ID, version)
			}
			return err
		})
		if err != nil {
			return err
		}
		if found == nil && p.NoTemplateYet(&p.at) && p.Memory.Within(time.Hour, p.foundNoGroup()) {
			p.Memory.Founded = time.Now()
			p.Memory.Mark(p.madeNew())
		}
		// Saying so now wakes the node group, without waiting for EC2's reads.
		at.Versions = append(at.Versions, mr.Version{Number: number, RevisionInfo: desired.RevisionInfo, ImageID: desired.ImageID, Uses: []mr.Use{mr.UseDesired}})
		p.Ready(true, xpv2.ReasonAvailable, "")
		p.Event(corev1.EventTypeNormal, "VersionCreated", "Created version %d of launch template %s, for revision %s", number, p.Identity.Template(), desired.Revision)
		return nil
	}}, nil
}

// stored reports whether the desired revision needs no object, or has an Object
// that will keep it.
func (p *planner) stored(ctx context.Context, from client.Reader) (bool, error) {
	if p.spec.Desired.Payload == nil {
		return true, nil
	}
	objects := &mr.ObjectList{}
	if err := from.List(ctx, objects, reconcile.InPool(p.Identity)...); err != nil {
		return false, fmt.Errorf("cannot list the pool's Objects: %w", err)
	}
	return slices.ContainsFunc(objects.Items, func(o mr.Object) bool {
		return o.Spec.ForProvider.Revision == p.spec.Desired.Revision && p.Dependable(&o) && o.Status.AtProvider.SHA256 != ""
	}), nil
}
