package bottlerocket

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/kubelet"
)

// A kind is the type of a field of kubelet's configuration, as messages name it.
type kind string

const (
	text    kind = "a string"
	integer kind = "a whole number"
	boolean kind = "true or false"
	texts   kind = "a list of strings"
	textMap kind = "a map of strings"
)

// kubeletSettings has the name under settings.kubernetes of each field that
// Bottlerocket copies into kubelet's configuration.
var kubeletSettings = map[string]struct {
	name string
	kind kind
}{
	"allowedUnsafeSysctls":            {"allowed-unsafe-sysctls", texts},
	"clusterDNS":                      {"cluster-dns-ip", texts},
	"clusterDomain":                   {"cluster-domain", text},
	"containerLogMaxFiles":            {"container-log-max-files", integer},
	"containerLogMaxSize":             {"container-log-max-size", text},
	"cpuCFSQuota":                     {"cpu-cfs-quota-enforced", boolean},
	"cpuManagerPolicy":                {"cpu-manager-policy", text},
	"cpuManagerReconcilePeriod":       {"cpu-manager-reconcile-period", text},
	"eventBurst":                      {"event-burst", integer},
	"eventRecordQPS":                  {"event-qps", integer},
	"evictionHard":                    {"eviction-hard", textMap},
	"evictionMaxPodGracePeriod":       {"eviction-max-pod-grace-period", integer},
	"evictionSoft":                    {"eviction-soft", textMap},
	"evictionSoftGracePeriod":         {"eviction-soft-grace-period", textMap},
	"imageGCHighThresholdPercent":     {"image-gc-high-threshold-percent", integer},
	"imageGCLowThresholdPercent":      {"image-gc-low-threshold-percent", integer},
	"kubeAPIBurst":                    {"kube-api-burst", integer},
	"kubeAPIQPS":                      {"kube-api-qps", integer},
	"kubeReserved":                    {"kube-reserved", textMap},
	"maxPods":                         {"max-pods", integer},
	"podPidsLimit":                    {"pod-pids-limit", integer},
	"registryBurst":                   {"registry-burst", integer},
	"registryPullQPS":                 {"registry-qps", integer},
	"seccompDefault":                  {"seccomp-default", boolean},
	"serverTLSBootstrap":              {"server-tls-bootstrap", boolean},
	"shutdownGracePeriod":             {"shutdown-grace-period", text},
	"shutdownGracePeriodCriticalPods": {"shutdown-grace-period-for-critical-pods", text},
	"systemReserved":                  {"system-reserved", textMap},
	"topologyManagerPolicy":           {"topology-manager-policy", text},
	"topologyManagerScope":            {"topology-manager-scope", text},
}

// kubeletConfig returns kubelet.config as settings.
func kubeletConfig(b *pool.Boot) (settings []setting, faults pool.Faults) {
	const field = "spec.node.kubelet.config"
	if len(b.Kubelet.Config) == 0 {
		return nil, nil
	}
	var config map[string]json.RawMessage
	if err := json.Unmarshal(b.Kubelet.Config, &config); err != nil {
		return nil, pool.Faults{pool.Invalid(field, "must be an object")}
	}
	delete(config, "apiVersion")
	delete(config, "kind")

	for _, key := range slices.Sorted(maps.Keys(config)) {
		origin := pool.Origin{Field: field + "." + key}
		known, ok := kubeletSettings[key]
		if !ok {
			faults.Add(origin.Field, "cannot be passed to Bottlerocket: remove it, or use settings.kubernetes in userData")
			continue
		}
		value, ok := known.kind.decode(config[key])
		if !ok {
			faults.Add(origin.Field, "must be %s", known.kind)
			continue
		}
		if problem := outsideLimits(known.name, value); problem != "" {
			faults.Add(origin.Field, "%s", problem)
		}
		for _, p := range kubelet.CheckConfig(map[string]json.RawMessage{key: config[key]}) {
			faults.Add(origin.Field, "%s", p.Message)
		}
		settings = append(settings, leaves(origin, table{known.name: value}, kubernetes)...)
	}
	return settings, faults
}

// Bottlerocket takes fewer of these than kubelet does.
var (
	signals    = []string{"memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree", "pid.available"}
	reservable = []string{"cpu", "memory", "ephemeral-storage"}
	knownKeys  = map[string][]string{
		"eviction-hard": signals, "eviction-soft": signals, "eviction-soft-grace-period": signals, "kube-reserved": reservable, "system-reserved": reservable,
	}
)

// outsideLimits says why Bottlerocket would stop its boot at a setting under settings.kubernetes, or nothing.
func outsideLimits(name string, value any) string {
	var problems []string
	entries, _ := value.(table)
	for _, key := range sortedKeys(entries) {
		if allowed, limited := knownKeys[name]; limited && !slices.Contains(allowed, key) {
			problems = append(problems, fmt.Sprintf("has no %s, but only %v", key, allowed))
		} else if text, _ := entries[key].(string); limited && strings.HasPrefix(text, "100") && strings.HasSuffix(text, "%") {
			problems = append(problems, fmt.Sprintf("takes a percentage for %s only below 100", key))
		}
	}
	if len(problems) == 0 {
		return ""
	}
	return "Bottlerocket would stop its boot: it " + strings.Join(problems, ", and ")
}

func (k kind) decode(raw json.RawMessage) (any, bool) {
	var value any
	if json.Unmarshal(raw, &value) != nil {
		return nil, false
	}
	notText := func(item any) bool { _, ok := item.(string); return !ok }
	switch v := value.(type) {
	case string:
		return v, k == text
	case bool:
		return v, k == boolean
	case float64:
		n, err := strconv.ParseInt(string(raw), 10, 64)
		return n, k == integer && err == nil
	case []any:
		return v, k == texts && !slices.ContainsFunc(v, notText)
	case table:
		return v, k == textMap && !slices.ContainsFunc(slices.Collect(maps.Values(v)), notText)
	}
	return nil, false
}
