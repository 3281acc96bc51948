package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/kubelet"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
)

// liftFromNodeConfig moves kubelet's settings into the pool, drops the cluster's facts,
// and returns what is left.
func (d *draft) liftFromNodeConfig(text []byte) ([]byte, error) {
	docs, err := nodeadm.Read(text)
	if err != nil {
		return nil, fmt.Errorf("its NodeConfig cannot be read: %w", err)
	}
	if len(docs) != 1 || len(docs[0].Unknown) > 0 {
		return nil, errors.New("its NodeConfig has several documents, or a field that NodePool does not know")
	}
	s, spec := docs[0].Spec, &d.pool.Spec
	s.Cluster.Name, s.Cluster.APIServerEndpoint, s.Cluster.CertificateAuthority, s.Cluster.CIDR = "", "", "", ""
	if disks := &s.Instance.LocalStorage; slices.Contains([]api.InstanceStore{api.InstanceStoreRAID0, api.InstanceStoreMount}, api.InstanceStore(disks.Strategy)) {
		spec.InstanceStore, disks.Strategy = api.InstanceStore(disks.Strategy), ""
	}
	// A later NodeConfig's settings stay where they are, for nodeadm to merge.
	if spec.Node.Kubelet.Config == nil {
		if err := d.liftKubeletConfig(s.Kubelet.Config); err != nil {
			return nil, err
		}
		s.Kubelet.Config = nil
	}
	if err := d.liftFlags(strings.Join(s.Kubelet.Flags, " ")); err != nil {
		return nil, err
	}
	s.Kubelet.Flags = nil
	return s.YAML()
}

func (d *draft) liftKubeletConfig(config map[string]json.RawMessage) error {
	spec := &d.pool.Spec
	if spec.MaxPods == 0 && json.Unmarshal(config["maxPods"], &spec.MaxPods) == nil {
		delete(config, "maxPods")
	}
	var reserved map[string]string
	if json.Unmarshal(config["kubeReserved"], &reserved) == nil && maps.Equal(reserved, map[string]string{"memory": kubelet.ReservedMemory(spec.MaxPods)}) {
		delete(config, "kubeReserved")
	}
	var dns []string
	if json.Unmarshal(config["clusterDNS"], &dns) == nil && slices.Equal(dns, []string{d.clusterDNS()}) {
		delete(config, "clusterDNS")
	}
	if len(config) == 0 {
		return nil
	}
	raw, err := json.Marshal(config)
	spec.Node.Kubelet.Config = &runtime.RawExtension{Raw: raw}
	return err
}

// clusterDNS returns the address that a node gets unless it is told another.
func (d *draft) clusterDNS() string { return pool.DNSAddress(d.cluster.Facts.ServiceCIDR) }

// liftFlags takes kubelet's flags as systemd would split them.
func (d *draft) liftFlags(line string) error {
	spec := &d.pool.Spec
	for words := strings.Fields(line); len(words) > 0; words = words[1:] {
		name, text, valued := strings.Cut(words[0], "=")
		if !valued && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
			words = words[1:]
			text, valued = words[0], true
		}
		if strings.ContainsAny(name+text, "$`") {
			return fmt.Errorf("kubelet's flag %s has a value that is computed", name)
		}
		items := strings.FieldsFunc(strings.Trim(text, `"'`), func(r rune) bool { return r == ',' })
		switch {
		case name == "--node-labels":
			for _, label := range items {
				key, text, _ := strings.Cut(label, "=")
				d.addLabel(key, text)
			}
		case name == "--register-with-taints":
			for _, taint := range items {
				d.addTaint(parseTaint(taint))
			}
		case name == "--max-pods":
			n, err := strconv.ParseInt(text, 10, 32)
			if err != nil {
				return fmt.Errorf("kubelet's flag %s is not a number", name)
			}
			spec.MaxPods = int32(n)
		case valued:
			spec.Node.Kubelet.Flags = append(spec.Node.Kubelet.Flags, name+"="+text)
		default:
			spec.Node.Kubelet.Flags = append(spec.Node.Kubelet.Flags, name)
		}
	}
	return nil
}

// parseTaint reads KEY=VALUE:EFFECT, or KEY:EFFECT.
func parseTaint(text string) api.Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, text, _ := strings.Cut(pair, "=")
	return api.Taint{Key: key, Value: text, Effect: effect}
}
