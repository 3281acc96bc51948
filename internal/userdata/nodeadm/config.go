// Package nodeadm writes and checks the NodeConfig that AL2023 joins with.
package nodeadm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/kubelet"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

// DropInDir holds NodeConfigs that nodeadm merges over those in user data.
const DropInDir = "/etc/eks/nodeadm.d"

const (
	apiVersion = "node.eks.aws/v1alpha1"
	kind       = "NodeConfig"
)

type config struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   json.RawMessage `json:"metadata,omitempty"`
	Spec       Spec            `json:"spec"`
}

// Spec has every field of a NodeConfig's spec, since nodeadm drops those that
// it does not know without a word.
type Spec struct {
	Cluster      cluster         `json:"cluster,omitzero"`
	Containerd   containerd      `json:"containerd,omitzero"`
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	Instance     instance        `json:"instance,omitzero"`
	Kubelet      kubeletSpec     `json:"kubelet,omitzero"`
}

type cluster struct {
	Name                 string `json:"name,omitempty"`
	APIServerEndpoint    string `json:"apiServerEndpoint,omitempty"`
	CertificateAuthority string `json:"certificateAuthority,omitempty"`
	CIDR                 string `json:"cidr,omitempty"`
	EnableOutpost        bool   `json:"enableOutpost,omitempty"`
	ID                   string `json:"id,omitempty"`
}

type containerd struct {
	Config          string         `json:"config,omitempty"`
	BaseRuntimeSpec map[string]any `json:"baseRuntimeSpec,omitempty"`
}

type instance struct {
	Environment  map[string]map[string]string `json:"environment,omitempty"`
	LocalStorage localStorage                 `json:"localStorage,omitzero"`
	Network      network                      `json:"network,omitzero"`
}

type localStorage struct {
	Strategy       string   `json:"strategy,omitempty"`
	MountPath      string   `json:"mountPath,omitempty"`
	DisabledMounts []string `json:"disabledMounts,omitempty"`
}

type network struct {
	Nameservers []string `json:"nameservers,omitempty"`
	Domains     []string `json:"domains,omitempty"`
}

type kubeletSpec struct {
	Config            map[string]json.RawMessage `json:"config,omitempty"`
	Flags             []string                   `json:"flags,omitempty"`
	MaxPodsExpression string                     `json:"maxPodsExpression,omitempty"`
}

// For returns the spec that a Boot asks for.
func For(b *pool.Boot) (Spec, error) {
	var s Spec
	if b.SelfJoin {
		s.Cluster = cluster{
			Name: b.Pool.Cluster, APIServerEndpoint: b.Cluster.Endpoint,
			CertificateAuthority: b.Cluster.CertificateAuthority, CIDR: b.Cluster.ServiceCIDR,
		}
	}
	if b.Proxy != nil {
		env := map[string]string{}
		for _, v := range node.ProxyEnv(b) {
			env[v.Name] = v.Value
		}
		s.Instance.Environment = map[string]map[string]string{"default": env}
	}
	s.Instance.LocalStorage.Strategy = string(b.InstanceStore)

	settings := map[string]json.RawMessage{}
	if b.SelfJoin {
		dns, err := json.Marshal([]string{b.Cluster.DNS})
		if err != nil {
			return Spec{}, err
		}
		settings["clusterDNS"] = dns
	}
	if config := kubelet.WithReservedMemory(b); len(config) > 0 {
		if err := json.Unmarshal(config, &settings); err != nil {
			return Spec{}, fmt.Errorf("cannot read kubelet's configuration: %w", err)
		}
	}
	s.Kubelet.Flags = node.RegistrationFlags(b)
	if b.MaxPods > 0 {
		maxPods := strconv.Itoa(int(b.MaxPods))
		settings["maxPods"] = json.RawMessage(maxPods)
		// EKS sets maxPods too, and a flag wins whichever NodeConfig comes last.
		if !b.SelfJoin {
			s.Kubelet.Flags = append(s.Kubelet.Flags, "--max-pods="+maxPods)
		}
	}
	s.Kubelet.Flags = append(s.Kubelet.Flags, b.Kubelet.Flags...)
	if len(settings) > 0 {
		s.Kubelet.Config = settings
	}
	return s, nil
}

// Split returns what nodeadm needs before cloud-init has run, and what can wait
// for a drop-in.
func (s Spec) Split() (early, late Spec) {
	late.Kubelet, s.Kubelet = s.Kubelet, kubeletSpec{}
	return s, late
}

// YAML returns the spec as a NodeConfig, or nothing if it sets nothing.
func (s Spec) YAML() ([]byte, error) {
	if spec, err := json.Marshal(s); err != nil || string(spec) == "{}" {
		return nil, err
	}
	text, err := json.Marshal(config{APIVersion: apiVersion, Kind: kind, Spec: s})
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(notYAML.ReplaceAllFunc(text, func(character []byte) []byte {
		r, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, r)
	}))
}

// notYAML are the characters that JSON leaves bare, and YAML refuses or folds.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)
