package nodeadm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

const (
	maxDocuments = 16
	taintsFlag   = "--register-with-taints"
)

// A Document is one of a user's NodeConfigs.
type Document struct {
	// Respelt is true if nodeadm could not read it as it was written.
	Respelt bool
	Text    []byte
	Spec    Spec
	// Unknown describes the fields that nodeadm would drop.
	Unknown []error
}

// Read returns each NodeConfig in a stream of YAML, of which nodeadm would read
// only the first. Its errors quote the text.
func Read(text []byte) ([]Document, error) {
	var docs []Document
	stream := yamlutil.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for range maxDocuments + 1 {
		text, err := stream.Read()
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err != nil {
			return nil, err
		}
		if expands(text) {
			return nil, fmt.Errorf("its aliases stand for more than %d KiB: write out less", pool.MaxPayload>>10)
		}
		asJSON, err := yaml.YAMLToJSONStrict(text)
		if err != nil {
			return nil, err
		}
		if string(asJSON) == "null" {
			continue
		}
		var c config
		unknown, err := strictjson.UnmarshalStrict(asJSON, &c)
		if err != nil {
			return nil, err
		}
		if c.APIVersion != apiVersion || c.Kind != kind {
			return nil, fmt.Errorf("set apiVersion: %s and kind: %s", apiVersion, kind)
		}
		doc := Document{Text: text, Spec: c.Spec, Unknown: unknown}
		// nodeadm takes whatever starts with a brace for JSON.
		if yamlutil.IsJSONBuffer(text) && !json.Valid(text) {
			doc.Text, doc.Respelt = asJSON, true
		}
		docs = append(docs, doc)
	}
	return nil, fmt.Errorf("there are more than %d documents: join some", maxDocuments)
}

// expands reports whether a document's aliases make it larger than any payload. It measures each node once.
func expands(text []byte) bool {
	var document yamlv3.Node
	if !bytes.ContainsRune(text, '*') || yamlv3.Unmarshal(text, &document) != nil {
		return false
	}
	const tooLarge = pool.MaxPayload + 1
	sizes := map[*yamlv3.Node]int{}
	var size func(n *yamlv3.Node) int
	size = func(n *yamlv3.Node) int {
		if n.Alias != nil {
			return cmp.Or(sizes[n.Alias], tooLarge) // An anchor that has no size yet contains itself.
		}
		total := 1 + len(n.Value)
		for _, child := range n.Content {
			total = min(total+size(child), tooLarge)
		}
		sizes[n] = total
		return total
	}
	return size(&document) >= tooLarge
}

// Beside returns a user's NodeConfig as it can follow ours: without the cluster's facts, which
// would outlast a new CA, and with the pool's taints in any flag that replaces them.
func (d Document) Beside(b *pool.Boot) ([]byte, error) {
	s := d.Spec
	s.Cluster.Name, s.Cluster.APIServerEndpoint, s.Cluster.CertificateAuthority, s.Cluster.CIDR = "", "", "", ""
	s.Kubelet.Flags = slices.Clone(s.Kubelet.Flags)
	for i, flag := range s.Kubelet.Flags {
		if FlagName(flag) == taintsFlag && len(b.Taints) > 0 {
			s.Kubelet.Flags[i] = taintsFlag + "=" + node.Taints(b) + "," + strings.Trim(flag[len(taintsFlag):], `= "'`)
		}
	}
	if s.Cluster == d.Spec.Cluster && slices.Equal(s.Kubelet.Flags, d.Spec.Kubelet.Flags) {
		return d.Text, nil
	}
	return s.YAML()
}

// Overrides returns the fields of a spec that would undo the join, or something
// that a Boot asks for.
func (s Spec) Overrides(b *pool.Boot) []string {
	var fields []string
	add := func(conflict bool, field string) {
		if conflict {
			fields = append(fields, "spec."+field)
		}
	}
	other := func(theirs, ours string) bool { return theirs != "" && !strings.EqualFold(theirs, ours) }
	add(other(s.Cluster.Name, b.Pool.Cluster), "cluster.name")
	add(other(s.Cluster.APIServerEndpoint, b.Cluster.Endpoint) && !b.Cluster.Assumed(), "cluster.apiServerEndpoint")
	add(other(s.Cluster.CIDR, b.Cluster.ServiceCIDR) && !b.Cluster.Assumed(), "cluster.cidr")
	add(s.Instance.LocalStorage.Strategy != "" && b.InstanceStore != "", "instance.localStorage.strategy")

	for _, service := range slices.Sorted(maps.Keys(s.Instance.Environment)) {
		for _, v := range node.ProxyEnv(b) {
			_, set := s.Instance.Environment[service][v.Name]
			add(set, "instance.environment."+service+"."+v.Name)
		}
	}

	add(b.MaxPods > 0 && s.Kubelet.Config["maxPods"] != nil, "kubelet.config.maxPods")
	add(b.MaxPods > 0 && s.Kubelet.MaxPodsExpression != "", "kubelet.maxPodsExpression")
	var ours map[string]any
	_ = json.Unmarshal(b.Kubelet.Config, &ours) // Empty, or known to be an object.
	for _, key := range slices.Sorted(maps.Keys(s.Kubelet.Config)) {
		var theirs any
		_ = json.Unmarshal(s.Kubelet.Config[key], &theirs) // It was parsed before.
		if value, set := ours[key]; set {
			add(overlap(value, theirs), "kubelet.config."+key)
		}
	}

	for _, flag := range s.Kubelet.Flags {
		name := FlagName(flag)
		// kubelet adds up labels, but keeps only the last of most flags.
		given := name != "--node-labels" && slices.ContainsFunc(b.Kubelet.Flags, func(f string) bool { return FlagName(f) == name })
		add(given || (name == "--max-pods" && b.MaxPods > 0), "kubelet.flags "+name)
		add(name == "--node-labels" && stopsKubelet(flag[len(name):]), "kubelet.flags --node-labels under kubernetes.io or k8s.io")
	}
	return fields
}

// stopsKubelet reports whether kubelet would exit on a value of --node-labels.
func stopsKubelet(labels string) bool {
	return slices.ContainsFunc(strings.Split(strings.TrimLeft(labels, `= "'`), ","), func(label string) bool {
		key, _, _ := strings.Cut(label, "=")
		return pool.StopsKubelet(key)
	})
}

// overlap reports whether a deep merge would replace any value of ours.
func overlap(ours, theirs any) bool {
	a, aIsMap := ours.(map[string]any)
	b, bIsMap := theirs.(map[string]any)
	if !aIsMap || !bIsMap {
		return true
	}
	for key, value := range a {
		if other, set := b[key]; set && overlap(value, other) {
			return true
		}
	}
	return false
}

// FlagName returns a kubelet flag without its value.
func FlagName(flag string) string {
	if end := strings.IndexAny(flag, "= "); end >= 0 {
		return flag[:end]
	}
	return flag
}
