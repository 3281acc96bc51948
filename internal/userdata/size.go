package userdata

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/bottlerocket"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

const (
	// ec2Limit is the most user data that EC2 takes, before base64.
	ec2Limit = 16384
	// eksReserve is room for the bootstrap that EKS merges in.
	eksReserve = 4096
)

// Limit returns the most bytes that a Boot's launch template may hold.
func Limit(b *pool.Boot) int {
	if b.SelfJoin {
		return ec2Limit
	}
	return ec2Limit - eksReserve
}

// What EKS adds to its own images' user data, in bytes.
const (
	eksBootstrap = 2200
	// eksSecondCA is there while the cluster's CA is rotated.
	eksSecondCA = 1480
	// A label or a taint takes more than its own text: in Bottlerocket's settings, a whole path.
	eksPerFlag, eksPerSetting = 3, 42
)

// room returns the most bytes that some user data may have, so that it still fits once EKS has
// merged it. With spare, that also holds through a rotation of the cluster's CA.
func room(b *pool.Boot, text []byte, spare bool) int {
	if b.SelfJoin {
		return ec2Limit
	}
	added, each := eksBootstrap, eksPerFlag
	if b.Traits().Format == ami.FormatBottlerocket {
		added, each = added+max(0, bottlerocket.MergedSize(text)-len(text)), eksPerSetting
	}
	for _, size := range b.GroupSettings {
		added += size + each
	}
	if spare {
		added += eksSecondCA
	}
	return min(Limit(b), ec2Limit-added)
}

func fits(b *pool.Boot, text []byte, spare bool) bool {
	return len(text) <= Limit(b) && len(text) <= room(b, text, spare)
}

// A share is how many bytes one field brings.
type share struct {
	field string
	size  int
}

func userDataField(b *pool.Boot) string { return cmp.Or(b.UserData.Field, "spec.userData") }

// contents returns the fields that hold documents.
func contents(b *pool.Boot) []share {
	var shares []share
	for _, d := range b.Documents() {
		shares = append(shares, share{d.Field, d.Size})
	}
	shares[0].field = userDataField(b)
	return shares
}

// settings returns the fields that a node may need before it can fetch anything.
func settings(b *pool.Boot) []share {
	shares := []share{
		{"spec.labels", len(node.Labels(b))},
		{"spec.taints", len(node.Taints(b))},
		{"spec.node.kubelet", len(b.Kubelet.Config) + len(strings.Join(b.Kubelet.Flags, " "))},
	}
	if b.Proxy != nil {
		shares = append(shares, share{b.Proxy.Field, len(node.EnvFile(node.ProxyEnv(b)))})
	}
	return shares
}

// largestInStub returns the field without which the stub shrinks most. Families
// differ in what they keep there, so it renders to find out.
func largestInStub(f form, b *pool.Boot) string {
	type trial struct {
		field  string
		remove func(*pool.Boot)
	}
	trials := []trial{
		{"spec.labels", func(b *pool.Boot) { b.Labels = nil }},
		{"spec.taints", func(b *pool.Boot) { b.Taints = nil }},
		{"spec.node.kubelet", func(b *pool.Boot) { b.Kubelet = pool.Kubelet{} }},
	}
	if len(b.RegistryMirrors) > 0 {
		trials = append(trials, trial{b.RegistryMirrors[0].Field, func(b *pool.Boot) { b.RegistryMirrors = nil }})
	}
	if len(b.TrustedCAs) > 0 {
		ca := slices.MaxFunc(b.TrustedCAs, func(a, b pool.TrustedCA) int { return len(a.PEM) - len(b.PEM) })
		trials = append(trials, trial{ca.Field, func(b *pool.Boot) { b.TrustedCAs = nil }})
	}
	if b.Proxy != nil {
		// Without any proxy the certificates might leave the stub too.
		trials = append(trials, trial{b.Proxy.Field, func(b *pool.Boot) { b.Proxy = &pool.Proxy{Origin: b.Proxy.Origin, HTTPS: "http://proxy"} }})
	}

	var stubs []share
	for _, t := range trials {
		without := *b
		t.remove(&without)
		if _, stub, err := f.offload(&without); err == nil {
			stubs = append(stubs, share{t.field, -len(stub)})
		}
	}
	return largest(stubs)
}

func largest(shares []share) string {
	if len(shares) == 0 {
		return "spec"
	}
	return slices.MaxFunc(shares, func(a, b share) int { return a.size - b.size }).field
}

func total(shares []share) int {
	sum := 0
	for _, s := range shares {
		sum += s.size
	}
	return sum
}
