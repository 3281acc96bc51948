package workloadsim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Budget is a PodDisruptionBudget over the pods of one workload.
type Budget struct {
	// Name must be unique in the cluster.
	Namespace, Name, Workload string
	MaxUnavailable            int
}

// SetBudget adds a budget, or replaces the one of its name.
func (c *Cluster) SetBudget(b Budget) {
	b.Namespace = cmp.Or(b.Namespace, DefaultNamespace)
	c.edit(func() { c.budgets = append(c.budgetsBut(b.Name), b) })
}

// RemoveBudget deletes a budget.
func (c *Cluster) RemoveBudget(name string) { c.edit(func() { c.budgets = c.budgetsBut(name) }) }

func (c *Cluster) budgetsBut(name string) []Budget {
	return slices.DeleteFunc(c.budgets, func(b Budget) bool { return b.Name == name })
}

func (c *Cluster) budgetStatus(b Budget) policyv1.PodDisruptionBudgetStatus {
	var expected, healthy int
	if w := c.workload(b.Workload); w != nil && w.Namespace == b.Namespace {
		expected, healthy = w.Replicas, c.available(w.Name)
	}
	desired := max(0, expected-b.MaxUnavailable)
	return policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: 1, ExpectedPods: int32(expected), CurrentHealthy: int32(healthy), DesiredHealthy: int32(desired),
		DisruptionsAllowed: int32(max(0, healthy-desired)),
	}
}

// refusal follows the API server's eviction subresource, with the default policy for unhealthy pods.
func (c *Cluster) refusal(p *pod) *kerrors.StatusError {
	budgets := slices.DeleteFunc(slices.Clone(c.budgets), func(b Budget) bool { return b.Namespace != p.of.Namespace || b.Workload != p.of.Name })
	switch {
	case len(budgets) == 0 || !p.started || p.succeeded || p.terminating():
		return nil
	case len(budgets) > 1:
		return &kerrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	s := c.budgetStatus(budgets[0])
	if s.DisruptionsAllowed > 0 || (!p.ready() && s.CurrentHealthy >= s.DesiredHealthy && s.DesiredHealthy > 0) {
		return nil
	}
	err := kerrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budgets[0].Name, s.DesiredHealthy, s.CurrentHealthy),
	}}
	return err
}

func (c *Cluster) evict(p *pod, byEKS bool) *kerrors.StatusError {
	if err := c.refusal(p); err != nil || p.terminating() {
		return err
	}
	e := Eviction{Time: c.now, ByEKS: byEKS, Pod: p.view()}
	if p.node != nil {
		e.Node = p.node.view()
	}
	c.evictions = append(c.evictions, e)
	c.stop(p)
	return nil
}

// drainForEKS heeds budgets, and nothing else that a pod may ask for.
func (c *Cluster) drainForEKS() {
	for _, n := range c.nodes {
		if !n.machine.Draining {
			continue
		}
		drained := true
		for _, p := range c.podsOn(n) {
			_ = c.evict(p, true) // A refusal is tried again when anything changes.
			drained = drained && n.dead() && p.terminating()
		}
		if drained {
			c.aws.Drained(n.machine.ID)
		}
	}
}
