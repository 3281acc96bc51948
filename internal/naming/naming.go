// Package naming derives every name, key and tag that a pool has in AWS.
//
// They depend on the cluster, the namespace and the pool's name alone, so a
// control plane rebuilt from Git finds its pools again. All are stored formats:
// a change here loses what earlier releases created.
package naming

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"strconv"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// DefaultPrefix starts the keys of a class that names no prefix.
const DefaultPrefix = "nodepool"

// RevisionLength is the number of hex digits in a revision.
const RevisionLength = 20

var revisionPattern = regexp.MustCompile(`^[0-9a-f]{20}$`)

// An Identity says which pool is meant, among all accounts and clusters. Its JSON
// is stored in a rotating payload's Secret.
type Identity struct {
	Account   string `json:"Account"`
	Region    string `json:"Region"`
	Cluster   string `json:"Cluster"`
	Namespace string `json:"Namespace"`
	Name      string `json:"Name"`
	// Storage has its defaults filled in.
	Storage api.Storage `json:"Storage"`
}

// InClass returns the identity of a pool of a class.
func InClass(class *api.NodePoolClassSpec, namespace, name string) Identity {
	p := Identity{Region: class.Region, Cluster: class.ClusterName, Namespace: namespace, Name: name, Storage: class.Storage}
	// EKS takes no node role from another account, so the role tells the cluster's.
	p.Account = AccountOf(class.NodeRoleARN)
	return p.withDefaults()
}

// AccountOf returns the account in an ARN, or nothing.
func AccountOf(arn string) string {
	if parts := strings.Split(arn, ":"); len(parts) > 4 {
		return parts[4]
	}
	return ""
}

// Of returns the identity of the pool that a managed resource belongs to. The
// namespace is the resource's own, so no resource reaches another's.
func Of(r mr.Resource) Identity {
	spec, _ := r.Common()
	p := spec.Pool
	return Identity{
		Account: p.Account, Region: p.Region, Cluster: p.ClusterName,
		Namespace: r.GetNamespace(), Name: p.Name, Storage: p.Storage,
	}.withDefaults()
}

func (p Identity) withDefaults() Identity {
	p.Storage.Prefix = cmp.Or(p.Storage.Prefix, DefaultPrefix)
	p.Storage.BucketOwner = cmp.Or(p.Storage.BucketOwner, p.Account)
	return p
}

// Spec returns the identity as a managed resource's spec holds it.
func (p Identity) Spec() mr.Pool {
	return mr.Pool{Name: p.Name, Account: p.Account, Region: p.Region, ClusterName: p.Cluster, Storage: p.Storage}
}

// Owner identifies the pool among all clusters, which may share a bucket and
// even a name.
func (p Identity) Owner() string {
	return path.Join(p.Account, p.Region, p.Cluster, p.Namespace, p.Name)
}

// ClusterPrefix starts the key of every payload of the cluster.
func (p Identity) ClusterPrefix() string {
	return path.Join(p.Storage.Prefix, p.Cluster) + "/"
}

// KeyPrefix starts the key of every payload of the pool.
func (p Identity) KeyPrefix() string {
	return p.ClusterPrefix() + p.Namespace + "/" + p.Name + "/"
}

// Key returns the key of a revision's payload.
func (p Identity) Key(revision string) string {
	return p.KeyPrefix() + revision
}

// ParseKey returns the pool of the same cluster, and the revision, that have a key.
func (p Identity) ParseKey(key string) (owner Identity, revision string, ok bool) {
	rest, ok := strings.CutPrefix(key, p.ClusterPrefix())
	parts := strings.Split(rest, "/")
	if !ok || len(parts) != 3 || !IsRevision(parts[2]) {
		return Identity{}, "", false
	}
	p.Namespace, p.Name = parts[0], parts[1]
	return p, parts[2], true
}

// IsRevision reports whether text has the form of a revision.
func IsRevision(text string) bool {
	return revisionPattern.MatchString(text)
}

// Template returns the name of the pool's launch template.
func (p Identity) Template() string {
	const limit = 128
	name := path.Join("nodepool", p.Cluster, p.Namespace, p.Name)
	if len(name) <= limit {
		return name
	}
	return name[:limit-13] + "_" + Hash(12, name)
}

// GroupPrefix starts the name of every node group of the pool. Its hash tells
// a/b-c from a-b/c.
func (p Identity) GroupPrefix() string {
	readable := strings.ReplaceAll(p.Namespace+"-"+p.Name, ".", "-")
	return readable[:min(len(readable), 45)] + "-" + Hash(8, p.Cluster, p.Namespace, p.Name) + "-"
}

// Group returns the name of the pool's node group of one shape.
func (p Identity) Group(shape mr.GroupShape) string {
	return p.GroupPrefix() + shapeKey(shape)
}

// Twin returns the name of a group that takes the place of another of its shape. The
// words tell it from others.
func (p Identity) Twin(shape mr.GroupShape, words ...string) string {
	return p.GroupPrefix() + Hash(8, append([]string{shapeKey(shape)}, words...)...)
}

// Edit returns the ID by which an override forces the edits in place that evict pods.
// It is not the change's own, so that force for a roll never reaches a later shrink.
func Edit(change string, maxSize int32, taints []api.Taint) string {
	words := []string{change, strconv.Itoa(int(maxSize))}
	for _, t := range taints {
		words = append(words, t.Key, t.Value, t.Effect)
	}
	return Hash(6, words...)
}

// Hash returns the first hex digits of a digest of some words.
func Hash(digits int, words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:])[:digits]
}
