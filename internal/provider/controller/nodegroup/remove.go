package nodegroup

import (
	"context"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// remove plans for a NodeGroup that is being deleted.
func (p *planner) remove() reconcile.Plan {
	p.Ready(false, xpv2.ReasonDeleting, "")
	if p.group == nil || !p.Identity.Owns(p.group.Tags) {
		// A group that has just been created may not show yet.
		return reconcile.Plan{Gone: p.Consistent}
	}
	p.at.ARN, p.at.State, p.at.Issues = p.group.ARN, p.group.State, p.group.Issues
	return p.deleteGroup()
}

// deleteGroup deletes the group, and tries again at every poll if EKS fails to.
func (p *planner) deleteGroup() reconcile.Plan {
	write := "delete " + p.ref.Name
	p.progress(api.ReasonPreparing, "EKS is deleting node group %s", p.ref.Name)
	if p.group.State == mr.StateDeleteFailed {
		issue := p.firstIssue()
		p.failed(api.ReasonDeletionFailed, issue, "The deletion is tried again at every poll.")
		p.Ready(false, api.ReasonDeletionFailed, "EKS cannot delete node group %s: %s: %s [%s]. The platform team can fix it in AWS; the deletion is tried again at every poll.",
			p.ref.Name, issue.Code, issue.Message, strings.Join(issue.ResourceIDs, " "))
		if p.Memory.Within(p.Poll, write) {
			return reconcile.Plan{}
		}
	}
	p.Busy()
	if p.group.State == mr.StateDeleting || p.Wrote(write) {
		return reconcile.Plan{}
	}
	return reconcile.Plan{Do: func(ctx context.Context) error {
		if err := p.Write(write, func() error { return p.AWS.DeleteNodeGroup(ctx, p.ref) }); err != nil {
			return err
		}
		p.Event(corev1.EventTypeNormal, "NodeGroupDeleted", "Deleting node group %s", p.ref.Name)
		return nil
	}}
}
