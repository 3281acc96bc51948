package compose

import (
	"errors"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// A Claim is a NodePoolClaim, as one of its composites sees it. It becomes one NodePool,
// of the claim's name and namespace, so every rule for pools holds for it too.
type Claim struct {
	// Name is the claim's.
	Name types.NamespacedName
	// Self is the composite that is being composed.
	Self Composite
	// Composed names the composites among Self's observed resources.
	Composed []string
	// Existing is the NodePool of that name, whoever made it, or nil.
	Existing *api.NodePool
	// SharedSpec is true if more than one field manager has set that pool's spec.
	SharedSpec bool

	// The rest is read only if NeedsBinding says so.

	// Found is true if the claim exists.
	Found bool
	// Bound names the composite in the claim's resourceRef, if it has one.
	Bound string
	// Others are the claim's composites but Self.
	Others []Composite
}

// A ClaimResult is what one composite composes, and the pool's status as its own.
type ClaimResult struct {
	// Pool is nil if another composite keeps it.
	Pool *api.NodePool
	// Composites are the claim's earlier composites that this one is to own.
	Composites []metav1.PartialObjectMetadata
	Status     api.NodePoolStatus
	Ready      bool
}

// ComposeClaim returns what one of a claim's composites is made of. With an error only
// the result's conditions count, and nothing may be changed.
func ComposeClaim(c Claim) (ClaimResult, error) { //nolint:revive // Compose is taken, by pools.
	var faults pool.Faults
	if c.Name.Namespace == "" {
		faults.Add("spec.claimRef", "an XNodePool exists only for a claim: create a NodePoolClaim, or a NodePool")
	}
	// Crossplane would take over a pool that nothing controls, and delete it with the claim.
	if c.nameTaken() {
		faults.Add("metadata.name", "there is already a NodePool %s: choose another name", c.Name)
	}
	if len(faults) > 0 {
		return ClaimResult{Status: api.NodePoolStatus{Conditions: invalidConditions(Resources{}, faults)}}, faults
	}

	bound, keeper, why := c.roles()
	if why != "" {
		return ClaimResult{Status: api.NodePoolStatus{Conditions: preparing(why)}}, errors.New(why)
	}
	result := ClaimResult{Composites: c.composites(bound, keeper)}
	if keeper.UID == c.Self.UID {
		result.Pool = &api.NodePool{
			TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.NodePoolKind},
			ObjectMeta: metav1.ObjectMeta{Name: c.Name.Name, Namespace: c.Name.Namespace},
			Spec:       bound.Spec,
		}
		if len(bound.Labels) > 0 {
			result.Pool.Annotations = map[string]string{fleet.AnnotationClaimLabels: labels.Set(bound.Labels).String()}
		}
	}
	result.Status, result.Ready = c.mirror(&bound.Spec)
	return result, nil
}

func preparing(why string) []xpv2.Condition {
	return []xpv2.Condition{valid(), progressing(api.ReasonPreparing, why), degraded(Resources{})}
}

// mirror returns the pool's status, with its conditions once they describe a spec.
func (c *Claim) mirror(spec *api.NodePoolSpec) (status api.NodePoolStatus, ready bool) {
	waiting := fmt.Sprintf("waiting for NodePool %s", c.Name)
	if c.Existing == nil {
		return api.NodePoolStatus{Conditions: preparing(waiting)}, false
	}
	reported := xpv2.ConditionedStatus{Conditions: c.Existing.Status.Conditions}
	status, ready = c.Existing.Status, reported.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue
	applied := equality.Semantic.DeepEqual(&c.Existing.Spec, spec)
	if !applied && c.SharedSpec {
		waiting += ". Something else has also written its spec, as a restore does: if this lasts, remove from the NodePool the fields that the claim no longer has"
	}
	status.Conditions = preparing(waiting)
	if !applied || !c.Existing.Current() {
		return status, ready
	}

	for i, own := range status.Conditions {
		if theirs := reported.GetCondition(own.Type); theirs.Reason != "" {
			status.Conditions[i] = theirs
		}
	}
	// A claim's own Synced says nothing of its pool's.
	explained := reported.GetCondition(api.TypeValid).Status == corev1.ConditionFalse || reported.GetCondition(api.TypeDegraded).Status == corev1.ConditionTrue
	if synced := reported.GetCondition(xpv2.TypeSynced); synced.Reason == xpv2.ReasonReconcileError && !explained {
		status.Conditions[2] = condition(api.TypeDegraded, true, synced.Reason, synced.Message)
	}
	return status, ready
}
