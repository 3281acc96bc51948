package kubelet

import (
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// lasting are the flags of every kubelet that EKS supports. A test compares them with the real one's.
var lasting = strings.Fields(`
	address allowed-unsafe-sysctls anonymous-auth application-metrics-count-limit authentication-token-webhook
	authentication-token-webhook-cache-ttl authorization-mode authorization-webhook-cache-authorized-ttl
	authorization-webhook-cache-unauthorized-ttl boot-id-file bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root cgroups-per-qos
	client-ca-file cloud-provider cluster-dns cluster-domain config container-hints container-log-max-files container-log-max-size
	container-runtime-endpoint containerd containerd-namespace contention-profiling cpu-cfs-quota cpu-cfs-quota-period
	cpu-manager-policy cpu-manager-policy-options cpu-manager-reconcile-period enable-controller-attach-detach
	enable-debugging-handlers enable-load-reader enable-server enforce-node-allocatable event-burst event-qps event-storage-age-limit
	event-storage-event-limit eviction-hard eviction-max-pod-grace-period eviction-minimum-reclaim
	eviction-pressure-transition-period eviction-soft eviction-soft-grace-period exit-on-lock-contention
	experimental-allocatable-ignore-eviction experimental-mounter-path fail-swap-on feature-gates file-check-frequency
	global-housekeeping-interval hairpin-mode healthz-bind-address healthz-port hostname-override housekeeping-interval
	http-check-frequency image-credential-provider-bin-dir image-credential-provider-config image-gc-high-threshold
	image-gc-low-threshold kernel-memcg-notification kube-api-burst kube-api-content-type kube-api-qps kube-reserved
	kube-reserved-cgroup kubeconfig kubelet-cgroups local-storage-capacity-isolation lock-file log-cadvisor-usage log-flush-frequency
	log-json-info-buffer-size log-json-split-stream log-text-info-buffer-size log-text-split-stream logging-format machine-id-file
	make-iptables-util-chains manifest-url manifest-url-header max-open-files max-pods maximum-dead-containers
	maximum-dead-containers-per-container memory-manager-policy minimum-container-ttl-duration minimum-image-ttl-duration node-ip
	node-labels node-status-max-images node-status-update-frequency oom-score-adj pod-cidr pod-manifest-path pod-max-pids
	pods-per-core port protect-kernel-defaults provider-id qos-reserved read-only-port register-node register-with-taints
	registry-burst registry-qps reserved-cpus reserved-memory resolv-conf root-dir rotate-certificates rotate-server-certificates
	runonce runtime-cgroups runtime-request-timeout seccomp-default serialize-image-pulls storage-driver-buffer-duration
	storage-driver-db storage-driver-host storage-driver-password storage-driver-secure storage-driver-table storage-driver-user
	streaming-connection-idle-timeout sync-frequency system-cgroups system-reserved system-reserved-cgroup tls-cert-file
	tls-cipher-suites tls-min-version tls-private-key-file topology-manager-policy topology-manager-policy-options
	topology-manager-scope v vmodule volume-plugin-dir volume-stats-agg-period image-service-endpoint
`)

// A span is the version that a flag came with, and the first that lacks it. Either may be empty.
type span struct{ added, removed string }

var passing = map[string]span{
	"config-dir": {added: "1.28"}, "fail-cgroupv1": {added: "1.31"}, "pod-infra-container-image": {removed: "1.35"},
	"cloud-config": {removed: "1.34"}, "register-schedulable": {removed: "1.34"},
	"iptables-drop-bit": {removed: "1.32"}, "iptables-masquerade-bit": {removed: "1.32"}, "keep-terminated-pod-volumes": {removed: "1.31"},
	"azure-container-registry-config": {removed: "1.31"},
	"container-runtime":               {removed: "1.27"}, "master-service-namespace": {removed: "1.27"},
	"alsologtostderr": {removed: "1.26"}, "log-dir": {removed: "1.26"}, "log-file": {removed: "1.26"}, "logtostderr": {removed: "1.26"}, "stderrthreshold": {removed: "1.26"},
	"cni-bin-dir": {removed: "1.24"}, "cni-conf-dir": {removed: "1.24"}, "docker-endpoint": {removed: "1.24"}, "dynamic-config-dir": {removed: "1.24"},
	"image-pull-progress-deadline": {removed: "1.24"}, "network-plugin": {removed: "1.24"}, "allow-privileged": {removed: "1.15"},
}

// oldestVersion stands in where a pool's is not known: EKS runs none before it.
const oldestVersion = "1.28"

// CheckFlag returns what is wrong with a flag for a version of kubelet, and whether that is sure to stop it.
func CheckFlag(flag, version string) (problem string, fatal bool) {
	name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
	name = strings.ReplaceAll(name, "_", "-")
	switch s, known := passing[name]; {
	case slices.Contains(lasting, name):
	case !known:
		return "kubelet exits on a flag that it does not know, and --" + name + " is misspelt or very new" + prose.Suggest(name, lasting), false
	case s.removed != "" && ami.Compare(ami.Newer(version, oldestVersion), s.removed) >= 0:
		return "kubelet lost --" + name + " in " + s.removed + ", and exits on it: remove it", true
	case s.added != "" && version != "" && ami.Compare(version, s.added) < 0:
		return "kubelet has --" + name + " only from " + s.added + ", and exits on it before: remove it", true
	}
	return "", false
}
