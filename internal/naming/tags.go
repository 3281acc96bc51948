package naming

import (
	"maps"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// Tags that we put on things in AWS. No user may set one under TagPrefix.
const (
	TagPrefix    = "nodepool.crossplane.io/"
	TagCluster   = TagPrefix + "cluster"
	TagNamespace = TagPrefix + "namespace"
	TagPool      = TagPrefix + "pool"
	// TagRevision and TagPayload are on instances. EKS copies them with the
	// template, so they also tell what an Auto Scaling group launches.
	TagRevision = TagPrefix + "revision"
	TagPayload  = TagPrefix + "payload"
	// TagKeys records which of a resource's other tags are ours to remove.
	TagKeys = TagPrefix + "keys"
	// TagAttempt records, on a node group, the override that was last used.
	TagAttempt = TagPrefix + "attempt"
	// TagLastGood holds, on a node group, what it ran before a roll that has yet to prove good.
	TagLastGood = TagPrefix + "last-good"
	// TagHalted holds, on the node group that serves, a change that is not to be tried again unasked.
	TagHalted = TagPrefix + "halted"
	// TagManager holds, on a node group, the term of the control plane that manages it.
	TagManager = TagPrefix + "manager"
	// TagClass names a node group's class, which lists the group if it is left behind.
	TagClass = TagPrefix + "class"
)

// AutoscalerPrefix starts the tags that only Cluster Autoscaler reads, from an Auto Scaling group.
const AutoscalerPrefix = "k8s.io/cluster-autoscaler/"

// SplitTags parts the tags that go on what is launched from the autoscaler's. Either is nil if it is empty.
func SplitTags(tags map[string]string) (launched, autoscaler map[string]string) {
	for key, value := range tags {
		to := &launched
		if strings.HasPrefix(key, AutoscalerPrefix) {
			to = &autoscaler
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = value
	}
	return launched, autoscaler
}

// MaxUserTags is what EKS's five tags and our five leave on an instance.
const MaxUserTags = 40

// MaxScalingTags is what EKS's five tags and our four leave of an Auto Scaling group's fifty.
const MaxScalingTags = 41

// Labels that every Node of a pool has. Kubelet can set them, so nothing trusts them.
const (
	LabelNamespace = TagNamespace
	LabelPool      = TagPool
)

// Labels returns the labels that name the pool on its Nodes.
func (p Identity) Labels() map[string]string {
	return map[string]string{LabelNamespace: p.Namespace, LabelPool: p.Name}
}

// Tags returns the user's tags with those that mark the pool as their owner.
func (p Identity) Tags(user map[string]string) map[string]string {
	tags := make(map[string]string, len(user)+6)
	maps.Copy(tags, user)
	tags[TagCluster], tags[TagNamespace], tags[TagPool] = p.Cluster, p.Namespace, p.Name
	return tags
}

// Owns reports whether tags mark the pool as their owner.
func (p Identity) Owns(tags map[string]string) bool {
	return tags[TagCluster] == p.Cluster && tags[TagNamespace] == p.Namespace && tags[TagPool] == p.Name
}

// InstanceTags returns the tags of an instance of a revision.
func (p Identity) InstanceTags(user map[string]string, r mr.RevisionInfo) map[string]string {
	user, _ = SplitTags(user)
	tags := p.Tags(user)
	if _, named := tags["Name"]; !named && len(user) < MaxUserTags {
		tags["Name"] = p.Cluster + "/" + p.Namespace + "/" + p.Name
	}
	tags[TagRevision], tags[TagPayload] = r.Revision, formatPayload(r.Payload)
	return tags
}

// ParseInstanceTags returns the revision of the pool that tags name.
func (p Identity) ParseInstanceTags(tags map[string]string) (mr.RevisionInfo, bool) {
	if !p.Owns(tags) || !IsRevision(tags[TagRevision]) {
		return mr.RevisionInfo{}, false
	}
	return mr.RevisionInfo{Revision: tags[TagRevision], Payload: parsePayload(tags[TagPayload])}, true
}

const descriptionFormat = "nodepool/v1"

// Description returns the description of a revision's template version.
func Description(r mr.RevisionInfo) string {
	return descriptionFormat + " rev=" + r.Revision + " payload=" + formatPayload(r.Payload) + " in=" + r.Fingerprint
}

// ParseDescription reads a description. It fails for a version that we did not
// create, and passes over words that a later release may add.
func ParseDescription(description string) (mr.RevisionInfo, bool) {
	rest, ok := strings.CutPrefix(description, descriptionFormat+" ")
	var r mr.RevisionInfo
	for word := range strings.FieldsSeq(rest) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "rev":
			r.Revision = value
		case "payload":
			r.Payload = parsePayload(value)
		case "in":
			r.Fingerprint = value
		}
	}
	return r, ok && IsRevision(r.Revision)
}

const (
	payloadInline   = "inline"
	payloadRotating = "rotating"
)

func formatPayload(p *mr.Payload) string {
	switch {
	case p == nil:
		return payloadInline
	case p.Rotating:
		return payloadRotating
	default:
		return p.SHA256
	}
}

func parsePayload(text string) *mr.Payload {
	switch {
	case text == payloadInline:
		return nil
	case text == payloadRotating:
		return &mr.Payload{Rotating: true}
	case len(text) == 64 && strings.Trim(text, "0123456789abcdef") == "":
		return &mr.Payload{SHA256: text}
	default:
		// Someone edited the tag. There may be an object, of unknown content.
		return &mr.Payload{}
	}
}
