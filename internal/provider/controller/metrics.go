package controller

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

var (
	poolsWaiting = prometheus.NewDesc("nodepool_pools_waiting", "Pools whose change has not started, by what it waits for.", []string{"reason"}, nil)
	objectsKept  = prometheus.NewDesc("nodepool_objects_kept", "Payloads kept in S3.", nil, nil)
	poolTrouble  = prometheus.NewDesc("nodepool_pool_trouble", "1 for each pool and reason that may need a person.", []string{"pool_namespace", "pool", "reason"}, nil)
)

// A Collector reports the state of all pools from the cache, so a pool that has
// gone leaves no series behind.
type Collector struct {
	Cache client.Reader
}

// Describe implements prometheus.Collector.
func (Collector) Describe(ch chan<- *prometheus.Desc) {
	ch <- poolsWaiting
	ch <- objectsKept
	ch <- poolTrouble
	for _, d := range []*prometheus.Desc{classPools, classStage, classNodes, poolBehind} {
		ch <- d
	}
	statemetrics.NewMRStateMetrics().Describe(ch)
}

// Collect implements prometheus.Collector. It reports nothing until the cache is filled.
func (c Collector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	groups, templates, objects := &mr.NodeGroupList{}, &mr.LaunchTemplateList{}, &mr.ObjectList{}
	classes := &api.NodePoolClassList{}
	for _, list := range []client.ObjectList{groups, templates, objects, classes} {
		if c.Cache.List(ctx, list, client.UnsafeDisableDeepCopy) != nil {
			return
		}
	}

	states := statemetrics.NewMRStateMetrics()
	defer states.Collect(ch)
	found, waiting, kept := troubles{}, map[xpv2.ConditionReason]int{}, 0
	for i := range groups.Items {
		g := &groups.Items[i]
		waiting[g.Status.AtProvider.Progress.Reason]++
		found.add(g, g.GetCondition(xpv2.TypeReady).Reason)
		if trouble := rollout.Trouble(rollout.StateOf(g)); trouble != nil {
			found.add(g, trouble.Reason)
		}
		if g.Status.AtProvider.State == mr.StateDegraded {
			found.set(g, api.ReasonNodeGroupDegraded)
		}
		if g.Spec.ForProvider.Standing.Invalid != "" {
			found.set(g, api.ReasonInvalid)
		}
		count(states, mr.NodeGroupKind, g)
	}
	living := map[client.ObjectKey]*mr.LaunchTemplate{}
	for i := range templates.Items {
		t := &templates.Items[i]
		count(states, mr.LaunchTemplateKind, t)
		found.add(t, t.GetCondition(xpv2.TypeReady).Reason)
		if t.DeletionTimestamp == nil {
			living[client.ObjectKeyFromObject(t)] = t
		}
	}
	for i := range objects.Items {
		o := &objects.Items[i]
		count(states, mr.ObjectKind, o)
		if o.Status.AtProvider.SHA256 != "" {
			kept++
		}
		// In a living pool, history may be lost, and a version may keep an Object, without harm.
		t, reason := living[client.ObjectKey{Namespace: o.Namespace, Name: o.Labels[mr.LabelPool]}], o.GetCondition(xpv2.TypeReady).Reason
		if t != nil && reason != api.ReasonNotOwned && (reason == api.ReasonDeletionBlocked || !t.Status.AtProvider.InUse(o.Spec.ForProvider.Revision)) {
			reason = ""
		}
		found.add(o, reason)
	}

	collectClasses(ch, classes.Items, groups.Items)
	ch <- prometheus.MustNewConstMetric(objectsKept, prometheus.GaugeValue, float64(kept))
	for _, reason := range api.WaitingReasons() {
		ch <- prometheus.MustNewConstMetric(poolsWaiting, prometheus.GaugeValue, float64(waiting[reason]), string(reason))
	}
	for labels := range found {
		ch <- prometheus.MustNewConstMetric(poolTrouble, prometheus.GaugeValue, 1, labels[:]...)
	}
}

// count adds a resource to crossplane-runtime's standard gauges.
func count(states *statemetrics.MRStateMetrics, kind string, r mr.Resource) {
	labels := prometheus.Labels{"gvk": mr.GroupVersion.WithKind(kind).String()}
	states.Exists.With(labels).Inc()
	for t, gauge := range map[xpv2.ConditionType]prometheus.Gauge{xpv2.TypeReady: states.Ready.With(labels), xpv2.TypeSynced: states.Synced.With(labels)} {
		if r.GetCondition(t).Status == corev1.ConditionTrue {
			gauge.Inc()
		}
	}
}

// troubles is a set of namespace, pool and reason.
type troubles map[[3]string]bool

func (t troubles) add(r mr.Resource, reasons ...xpv2.ConditionReason) {
	if r.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcileError {
		reasons = append(reasons, api.ReasonAWSError)
	}
	for _, reason := range reasons {
		if rollout.NeedsPerson(reason) || reason == api.ReasonDeletionBlocked || reason == api.ReasonDeletionUnconfirmed {
			t.set(r, reason)
		}
	}
}

func (t troubles) set(r mr.Resource, reason xpv2.ConditionReason) {
	t[[3]string{r.GetNamespace(), r.GetLabels()[mr.LabelPool], string(reason)}] = true
}
