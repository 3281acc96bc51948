package class

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// checkAccess says whether the class's cluster access works, and reports whether all is well.
func (r *Reconciler) checkAccess(ctx context.Context, class *api.NodePoolClass, conn *aws.Client) bool {
	if class.Spec.ClusterAccess == nil {
		class.Status.Conditions = slices.DeleteFunc(class.Status.Conditions, func(c xpv2.Condition) bool { return c.Type == api.TypeClusterAccess })
		return true
	}
	var denied []string
	cluster, err := r.Enter(ctx, class, conn)
	if err == nil {
		denied, err = cluster.Denied(ctx)
	}
	switch {
	case kerrors.IsUnauthorized(err) && class.Spec.ClusterAccess.Source == api.AccessEKS:
		set(class, api.TypeClusterAccess, false, api.ReasonAccessDenied, "The cluster does not know the provider's AWS identity. Create the access entry that nodepool setup prints.")
	case kerrors.IsUnauthorized(err):
		set(class, api.TypeClusterAccess, false, api.ReasonAccessDenied, "The cluster refuses the credentials in spec.clusterAccess.secretRef. Renew them.")
	case err != nil:
		set(class, api.TypeClusterAccess, false, api.ReasonClusterUnreachable, fmt.Sprintf("%v. Drains and health checks wait. The provider's log has the cause.", err))
		r.Log.Info("Cannot reach the cluster", "class", class.Name, "error", err, "cause", errors.Unwrap(err))
	case len(denied) > 0:
		set(class, api.TypeClusterAccess, false, api.ReasonAccessDenied,
			fmt.Sprintf("The cluster does not let the provider %s. Apply deploy/workload-rbac.yaml there.", strings.Join(denied, ", ")))
	default:
		set(class, api.TypeClusterAccess, true, xpv2.ReasonAvailable, "")
	}
	return class.Status.GetCondition(api.TypeClusterAccess).Status == corev1.ConditionTrue
}

// checkMachineReads says whether pools are checked against EC2's facts. They go on either way.
func checkMachineReads(ctx context.Context, class *api.NodePoolClass, conn *aws.Client) {
	if conn == nil {
		return
	}
	switch denied, err := conn.DeniedMachineReads(ctx); {
	case err != nil: // Other reads report an outage.
	case len(denied) > 0:
		set(class, api.TypeMachineChecks, false, api.ReasonAccessDenied, fmt.Sprintf(
			"The provider's policy lacks %s, so pools are not checked against EC2 before they are written. Deploy the stack of nodepool setup again.", strings.Join(denied, ", ")))
	default:
		set(class, api.TypeMachineChecks, true, xpv2.ReasonAvailable, "")
	}
}
