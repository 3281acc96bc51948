package compose

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// The provider cannot read pools, but the function runs only for one that exists.
// So where the provider has to know that, the function says so.

// AwaitsTakeover reports whether the provider has seen the template, and given it no term.
func (r Resources) AwaitsTakeover() bool {
	t := r.Template
	return t != nil && t.Status.ObservedGeneration > 0 && naming.TermOf(t) == ""
}

// vouch tells the provider that the template has a real owner, so that it may take
// the pool over. Once said it stays, which saves a write.
func vouch(desired *mr.LaunchTemplate, req Request) {
	observed := req.Observed.Template
	if desired == nil || observed == nil {
		return
	}
	holder := naming.Holder(observed)
	if (req.Observed.AwaitsTakeover() && !req.OwnerGone) || observed.Annotations[naming.AnnotationOwnerSeen] == holder {
		meta.AddAnnotations(desired, map[string]string{naming.AnnotationOwnerSeen: holder})
	}
}

// release lets resources that were deleted by hand go without their nodes. The next
// composition makes them again.
//
// It waits for the provider to ask. When a namespace is deleted, a pool may be
// composed once more after its resources have begun to go.
func release(desired, observed Resources) {
	for _, o := range observed.managed() {
		if o.GetDeletionTimestamp() == nil || o.GetCondition(xpv2.TypeReady).Reason != api.ReasonDeletionUnconfirmed {
			continue
		}
		for _, d := range desired.managed() {
			if Key(d) == Key(o) {
				d.SetManagementPolicies(policies(true))
			}
		}
	}
}
