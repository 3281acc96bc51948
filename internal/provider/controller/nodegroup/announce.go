package nodegroup

import (
	corev1 "k8s.io/api/core/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// announce makes an event, and a count, of the end of a roll or a replacement.
func announce(v *reconcile.Scope, before, after *mr.NodeGroup) {
	was, is := before.Status.AtProvider.Progress, after.Status.AtProvider.Progress
	moved := was.Reason == api.ReasonRolling || was.Reason == api.ReasonReplacing
	switch {
	case is.Failure != nil && is.Reason != api.ReasonDeletionFailed && (was.Failure == nil || was.Failure.UpdateID != is.Failure.UpdateID):
		v.Event(corev1.EventTypeWarning, is.Reason, "%s: %s", is.Failure.Code, is.Failure.Message)
		if is.Change != "" {
			v.Rollouts.WithLabelValues(reconcile.OutcomeFailed).Inc()
		}
	case moved && is.Change == "" && after.DeletionTimestamp == nil && after.Spec.ForProvider.Target != nil,
		was.Reason == api.ReasonRolling && after.Status.AtProvider.TemplateVersion != before.Status.AtProvider.TemplateVersion:
		v.Event(corev1.EventTypeNormal, "RolloutSucceeded", "The nodes run revision %s", after.Status.AtProvider.Revision)
		v.Rollouts.WithLabelValues(reconcile.OutcomeSucceeded).Inc()
	}
}
