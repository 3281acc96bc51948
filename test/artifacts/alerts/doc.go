// Package alerts tests deploy/alerts.yaml with promtool, on the series that the
// provider's own collector gives.
package alerts
