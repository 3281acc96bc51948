package scenarios

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// gauges returns the series of a prefix that are not zero, each by its name and its labels' values.
func (s *scene) gauges(prefix string) map[string]float64 {
	s.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	s.must(registry.Register(controller.Collector{Cache: s.Kube()}))
	families, err := registry.Gather()
	s.must(err)
	gauges := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			words := []string{family.GetName()}
			for _, label := range metric.GetLabel() {
				words = append(words, label.GetValue())
			}
			if value := metric.GetGauge().GetValue(); value != 0 && strings.HasPrefix(words[0], prefix) {
				gauges[strings.Join(words, " ")] = value
			}
		}
	}
	return gauges
}

func TestMetricsFollowThePoolsAndGoWithThem(t *testing.T) {
	play(t, func(s *scene) {
		pools := s.fleet([]string{"paused", "waiting", "failed", "stuck"}, inS3)
		s.want("settled", map[string]float64{
			"nodepool_objects_kept":                             4,
			"nodepool_class_pools default settled":              4,
			"nodepool_class_nodes default 1.33 1.33.5-20261201": 4,
		}, s.gauges("nodepool_"))

		s.fail(awssim.VersionUpdate, "")
		fix := s.fail(awssim.Deletion, "")
		pools[0].edit(file(1), paused)
		pools[1].edit(file(1), onSaturdays)
		pools[2].edit(file(1))
		pools[3].delete()
		pools[2].await(api.ReasonRolloutFailed)
		s.polls(1)
		s.await("another deletion to fail", func() bool { return s.gauges("nodepool_")["nodepool_pool_trouble stuck team-a DeletionFailed"] == 1 })
		s.want("in trouble", map[string]float64{
			"nodepool_objects_kept":                              7,
			"nodepool_class_pools default failed":                1,
			"nodepool_class_pools default waiting":               2,
			"nodepool_class_nodes default 1.33 1.33.5-20261201":  3,
			"nodepool_pools_waiting Paused":                      1,
			"nodepool_pools_waiting WaitingForWindow":            1,
			"nodepool_pool_trouble failed team-a RolloutFailed":  1,
			"nodepool_pool_trouble stuck team-a DeletionFailed":  1,
			"nodepool_pool_trouble stuck team-a DeletionBlocked": 1,
		}, s.gauges("nodepool_"))
		const groups = " nodepool.m.crossplane.io/v1alpha1, Kind=NodeGroup"
		standard := s.gauges("crossplane_managed_resource_")
		s.want("node groups, and those that are ready", []float64{4, 3},
			[]float64{standard["crossplane_managed_resource_exists"+groups], standard["crossplane_managed_resource_ready"+groups]})

		fix()
		for _, p := range pools {
			p.delete()
			p.awaitGone()
		}
		s.want("with no pool", map[string]float64{}, s.gauges(""))
	})
}
