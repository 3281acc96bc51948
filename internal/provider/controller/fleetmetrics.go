package controller

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
)

var (
	classPools = prometheus.NewDesc("nodepool_class_pools", "A class's pools, by state.", []string{"class", "state"}, nil)
	classStage = prometheus.NewDesc("nodepool_class_stage", "1 for the stage that a change from the class is in.", []string{"class", "stage"}, nil)
	classNodes = prometheus.NewDesc("nodepool_class_nodes", "A class's nodes, by the release that their group last reached.", []string{"class", "kubernetes_version", "release"}, nil)
	poolBehind = prometheus.NewDesc("nodepool_pool_behind", "1 for each pool that runs a blocked release, or one older than is required.", []string{"class", "pool_namespace", "pool", "reason"}, nil)
)

func collectClasses(ch chan<- prometheus.Metric, classes []api.NodePoolClass, groups []mr.NodeGroup) {
	gauge := func(desc *prometheus.Desc, value int32, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for i := range classes {
		class, now := &classes[i], time.Now()
		pools := fleet.Pools(class, groups)
		c := fleet.Summarize(class, pools, now, now).Pools
		for state, n := range map[string]int32{"settled": c.Settled, "waiting": c.Waiting, "changing": c.Changing, "failed": c.Failed, "invalid": c.Invalid} {
			gauge(classPools, n, class.Name, state)
		}
		if stage := class.Status.Rollout.Stage; stage != "" {
			gauge(classStage, 1, class.Name, stage)
		}
		for _, p := range pools {
			if p.Behind != "" {
				gauge(poolBehind, 1, class.Name, p.Namespace, p.Name, p.Behind)
			}
		}
	}

	nodes := map[[3]string]int32{}
	for i := range groups {
		at := &groups[i].Status.AtProvider
		for _, n := range at.Nodes {
			nodes[[3]string{groups[i].Labels[mr.LabelClass], at.KubernetesVersion, at.Release}] += n.Count
		}
	}
	for labels, n := range nodes {
		gauge(classNodes, n, labels[:]...)
	}
}
