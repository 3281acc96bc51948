package aws

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics counts requests to AWS. It is a prometheus.Collector.
type Metrics struct {
	calls *prometheus.CounterVec
}

// NewMetrics returns Metrics for WithMetrics. The caller registers them.
func NewMetrics() *Metrics {
	return &Metrics{calls: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "nodepool_aws_calls_total",
		Help: "Requests to AWS, retries included, by result: success, not_found, conflict, throttled, denied, unavailable or error.",
	}, []string{"service", "operation", "result"})}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(ch chan<- *prometheus.Desc) { m.calls.Describe(ch) }

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(ch chan<- prometheus.Metric) { m.calls.Collect(ch) }

// count records one request. A nil *Metrics records nothing.
func (m *Metrics) count(service, operation string, err error) {
	if m == nil {
		return
	}
	// IAM's spelling: "Auto Scaling" is autoscaling.
	service = strings.ToLower(strings.ReplaceAll(service, " ", ""))
	m.calls.WithLabelValues(service, operation, resultOf(err)).Inc()
}

func resultOf(err error) string {
	switch {
	case err == nil:
		return "success"
	case IsNotFound(err):
		return "not_found"
	case IsAlreadyExists(err), IsInUse(err):
		return "conflict"
	case IsThrottled(err):
		return "throttled"
	case IsAccessDenied(err):
		return "denied"
	case IsTransient(err):
		return "unavailable"
	default:
		return "error"
	}
}
