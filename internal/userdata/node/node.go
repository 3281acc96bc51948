// Package node derives what a node is told in the same way on every image
// family: who it is, how it registers, and how it reaches the network.
package node

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// IdentityPath is where a Linux node holds IdentityEnv.
const IdentityPath = "/etc/nodepool/identity.env"

// A Var is an environment variable.
type Var struct {
	Name  string
	Value string
}

// Identity returns the variables that tell a node which pool it is in and, if
// we join it, how to join. Users' scripts read them, so the names last.
func Identity(b *pool.Boot) []Var {
	vars := []Var{
		{"NODEPOOL_CLUSTER", b.Pool.Cluster},
		{"NODEPOOL_REGION", b.Pool.Region},
		{"NODEPOOL_NAMESPACE", b.Pool.Namespace},
		{"NODEPOOL_NAME", b.Pool.Name},
		{"NODEPOOL_REVISION", b.Revision},
	}
	if !b.SelfJoin {
		return vars
	}
	maxPods := ""
	if b.MaxPods > 0 {
		maxPods = strconv.Itoa(int(b.MaxPods))
	}
	return append(vars,
		Var{"NODEPOOL_API_ENDPOINT", b.Cluster.Endpoint},
		Var{"NODEPOOL_CA_BASE64", b.Cluster.CertificateAuthority},
		Var{"NODEPOOL_SERVICE_CIDR", b.Cluster.ServiceCIDR},
		Var{"NODEPOOL_DNS_ADDRESS", b.Cluster.DNS},
		Var{"NODEPOOL_LABELS", Labels(b)},
		Var{"NODEPOOL_TAINTS", Taints(b)},
		Var{"NODEPOOL_MAX_PODS", maxPods},
	)
}

// IdentityEnv returns the content of the file at IdentityPath.
func IdentityEnv(b *pool.Boot) []byte { return EnvFile(Identity(b)) }

// Between double quotes, a shell and systemd escape the same four characters.
var envEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// EnvFile returns variables as a file that a shell's source and systemd's
// EnvironmentFile read alike.
func EnvFile(vars []Var) []byte {
	var file []byte
	for _, v := range vars {
		file = append(file, v.Name+`="`+envEscaper.Replace(v.Value)+"\"\n"...)
	}
	return file
}

// WithPoolLabels returns a Boot that also registers with the labels that name its pool,
// if we render the join. They follow from its identity, so they are no part of a revision.
func WithPoolLabels(b *pool.Boot) *pool.Boot {
	if !b.RendersJoin() {
		return b
	}
	labelled := *b
	labelled.Labels = map[string]string{}
	maps.Copy(labelled.Labels, b.Labels)
	maps.Copy(labelled.Labels, b.Pool.Labels())
	return &labelled
}

// Labels returns the value of kubelet's --node-labels, which may be empty.
func Labels(b *pool.Boot) string {
	labels := make([]string, 0, len(b.Labels))
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		labels = append(labels, key+"="+b.Labels[key])
	}
	return strings.Join(labels, ",")
}

// Taints returns the value of kubelet's --register-with-taints, which may be empty.
func Taints(b *pool.Boot) string {
	taints := make([]string, len(b.Taints))
	for i, t := range b.Taints {
		taints[i] = t.Key + ":" + t.Effect
		if t.Value != "" {
			taints[i] = t.Key + "=" + t.Value + ":" + t.Effect
		}
	}
	return strings.Join(taints, ",")
}

// RegistrationFlags returns the kubelet flags for the labels and taints that there are.
func RegistrationFlags(b *pool.Boot) []string {
	var flags []string
	if len(b.Labels) > 0 {
		flags = append(flags, "--node-labels="+Labels(b))
	}
	if len(b.Taints) > 0 {
		flags = append(flags, "--register-with-taints="+Taints(b))
	}
	return flags
}

// Checksum returns a payload's SHA-256 in lower-case hex.
func Checksum(payload []byte) string {
	sum := sha256.Sum256(payload)
	return hex.EncodeToString(sum[:])
}
