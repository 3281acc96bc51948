package class

import (
	"fmt"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// graceSettles is how long a passing fault may keep an edit from the pools, in units of --settle.
const graceSettles = 4

// A trouble is a run of failures of one step.
type trouble struct {
	reconcile.Trouble

	since time.Time
}

// publish puts a reading in its class's status, and returns when to read again.
func (m *memory) publish(r *reading, timing reconcile.Timing) time.Duration {
	var (
		wait, troubles = r.wait, map[string]*trouble{}
		reported       []failure
		inGrace        bool
	)
	for _, f := range r.failures {
		t := m.troubles[f.step]
		if t == nil {
			t = &trouble{since: time.Now()}
		}
		passing := aws.IsTransient(f.err)
		again, report := t.Again(timing, f.err, passing)
		early := passing && time.Since(t.since) <= graceSettles*timing.Settle
		// Throttling too is worth a report once it has cost the pools a fact.
		if report || (!early && r.incomplete) {
			reported = append(reported, f)
		}
		troubles[f.step], wait, inGrace = t, min(wait, again), inGrace || early
	}
	m.troubles = troubles

	// Pools hold while observedGeneration trails, which keeps even a pause from them. So it
	// waits only for a fact that has no value, and only while the fault is likely to pass.
	// After that the pools that need the fact say so, and the others go on.
	if status := &r.class.Status; !r.incomplete || !inGrace {
		status.ObservedGeneration, status.Cluster, status.Subnets, status.Images = r.class.Generation, r.cluster, r.subnets, r.images
		status.Required = r.required
	}
	switch {
	case len(reported) > 0:
		message := describe(reported)
		set(r.class, xpv2.TypeReady, false, api.ReasonLookupFailed, message)
		set(r.class, api.TypeDegraded, true, api.ReasonLookupFailed, message)
	case len(r.failures) == 0:
		set(r.class, xpv2.TypeReady, true, xpv2.ReasonAvailable, "")
	}
	return wait
}

// describe names each step that failed, and gives a cause that several share once.
func describe(failures []failure) string {
	var causes []string
	steps := map[string][]string{}
	for _, f := range failures {
		cause := aws.Stable(f.err).Error()
		if steps[cause] == nil {
			causes = append(causes, cause)
		}
		steps[cause] = append(steps[cause], f.step)
	}
	for i, cause := range causes {
		causes[i] = strings.Join(steps[cause], ", ") + ": " + cause
	}
	return strings.Join(causes, "; ")
}

// warning says what is wrong with facts that have all been read.
func (r *reading) warning() (reason xpv2.ConditionReason, message string) {
	if c := r.class.Status.GetCondition(api.TypeClusterAccess); c.Status == corev1.ConditionFalse {
		return c.Reason, c.Message
	}
	if len(r.expiring) > 0 {
		return api.ReasonLifecycleRule, fmt.Sprintf(
			"Lifecycle rules %q of bucket %s would delete or archive user data that nodes need. Keep them away from %s, or let them expire only noncurrent versions.",
			r.expiring, r.identity.Storage.Bucket, r.identity.ClusterPrefix())
	}
	for i, image := range r.class.Spec.Images {
		if !slices.ContainsFunc(r.images, func(found api.ImageFacts) bool { return found.Name == image.Name }) {
			return api.ReasonImageNotFound, fmt.Sprintf(
				"%s: no AMI was found for %q in %s. Correct its id or ssmParameter, or share the AMI with this account.", imageStep(i), image.Name, r.identity.Region)
		}
	}
	if follow := r.class.Spec.Releases.Follow; follow != nil && r.followed == nil {
		return api.ReasonClassNotFound, fmt.Sprintf("spec.releases.follow.className: there is no NodePoolClass %q, so no release is promoted. Create it, or name one that exists.", follow.ClassName)
	}
	return poolsWarning(&r.class.Status)
}

func set(class *api.NodePoolClass, t xpv2.ConditionType, holds bool, reason xpv2.ConditionReason, message string) {
	c := xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now(), ObservedGeneration: class.Generation}
	if holds {
		c.Status = corev1.ConditionTrue
	}
	class.Status.SetConditions(c)
}
