package pool

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// chooseRevision digests a pool. Several revisions can give it the nodes that it asks
// for, so it keeps one that runs, and otherwise takes the plainest.
func (r *resolver) chooseRevision(p *Resolved) {
	digest := func(pinned resolved.Pinned) bool {
		p.Pinned = pinned
		p.Target.Revision, p.Fingerprint = change.Digest(p)
		return r.isRunning(p.Target.Revision) && !r.outlivesCluster(p)
	}
	cas, endpoints := trusted(&p.Boot), []string{""}
	switch endpoint := p.Boot.Cluster.Endpoint; {
	case p.Boot.NamesCluster():
		endpoints = []string{endpoint}
	case p.Boot.Proxy != nil:
		endpoints = append(endpoints, endpoint)
	}
	// A pool that has waited through a whole rotation still has that roll to make.
	waits := func(v mr.Version) bool { return slices.Equal(v.Uses, []mr.Use{mr.UseDesired}) }
	if i := slices.IndexFunc(r.Running.Revisions, waits); i >= 0 && len(cas) > 1 && cas[0] == "" {
		if digest(resolved.Pinned{CA: cas[1], Endpoint: endpoints[0]}); p.Target.Revision == r.Running.Revisions[i].Revision {
			return
		}
	}
	if len(r.Running.Groups)+len(r.Running.Revisions) > 0 {
		for _, tags := range r.autoscalerTags(p) {
			for _, ca := range cas {
				if slices.ContainsFunc(endpoints, func(endpoint string) bool {
					return digest(resolved.Pinned{AutoscalerTags: tags, CA: ca, Endpoint: endpoint})
				}) {
					return
				}
			}
		}
	}
	if digest(resolved.Pinned{CA: cas[0], Endpoint: endpoints[0]}); r.outlivesCluster(p) {
		digest(resolved.Pinned{CA: cas[0], Endpoint: p.Boot.Cluster.Endpoint})
	}
}

// isRunning reports whether a group has a revision, or is being rolled to it.
func (r *resolver) isRunning(revision string) bool {
	return slices.ContainsFunc(r.Running.Groups, func(g RunningGroup) bool { return g.Revision == revision }) ||
		slices.ContainsFunc(r.Running.Revisions, func(v mr.Version) bool {
			return v.Revision == revision && slices.ContainsFunc(v.Uses, func(use mr.Use) bool { return use != mr.UseDesired })
		})
}

// outlivesCluster reports whether a pool's revision was rendered for an earlier cluster of
// this name, whose API server is the one that it would reach past the proxy.
func (r *resolver) outlivesCluster(p *Resolved) bool {
	created := r.facts.Cluster.Created
	return p.Boot.Proxy != nil && p.Pinned.Endpoint == "" && slices.ContainsFunc(r.Running.Revisions, func(v mr.Version) bool {
		return v.Revision == p.Target.Revision && v.Created.Before(created)
	})
}

// autoscalerTags lists the sets of those that a running revision may have been digested with.
func (r *resolver) autoscalerTags(p *Resolved) []map[string]string {
	sets := []map[string]string{nil}
	add := func(tags map[string]string) {
		if !slices.ContainsFunc(sets, func(other map[string]string) bool { return maps.Equal(other, tags) }) {
			sets = append(sets, tags)
		}
	}
	_, own := naming.SplitTags(p.Target.Tags)
	add(own)
	for _, v := range r.Running.Revisions {
		add(v.AutoscalerTags)
	}
	return sets
}

// trusted lists what may stand for the cluster's CA in a revision, the plainest first.
//
// A rotation appends a certificate, and later drops the old one. Nodes must be replaced
// between the two, and only then. So while there are several, the last stands for all,
// and a revision that has it stays good.
func trusted(b *Boot) []string {
	bundle := b.Cluster.CertificateAuthority
	last, several := lastCertificate(bundle)
	switch named := b.NamesCluster(); {
	case named && several:
		return []string{last, bundle}
	case named:
		return slices.Compact([]string{bundle, last})
	case b.SelfJoin: // The team's own user data has the CA, or asks EKS for it.
		return []string{""}
	case several:
		return []string{last}
	}
	return []string{"", last}
}

// lastCertificate returns the newest certificate of a bundle, written as a bundle of its own would be.
func lastCertificate(bundle string) (last string, several bool) {
	text, _ := base64.StdEncoding.DecodeString(bundle) // What is not base64 has no certificate.
	var blocks []*pem.Block
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if len(blocks) == 0 {
		return bundle, false
	}
	slices.SortStableFunc(blocks, func(a, b *pem.Block) int {
		x, errX := x509.ParseCertificate(a.Bytes)
		y, errY := x509.ParseCertificate(b.Bytes)
		if errX != nil || errY != nil {
			return 0
		}
		return x.NotBefore.Compare(y.NotBefore)
	})
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(blocks[len(blocks)-1])), len(blocks) > 1
}
