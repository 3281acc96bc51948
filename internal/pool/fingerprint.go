package pool

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A fingerprint is short enough for a template version's description, and tells
// which fields differ between two revisions long after their specs are gone.
// It is a run of notes, each a code and three characters of a hash, and then
// perhaps "@" and the Kubernetes version that the AMI was looked up for.
const (
	noteLength = 4

	imageCode   = 'i'
	clusterCode = 'J'
	// These notes are no inputs of the revision.
	imageNameCode = 'N'
	imageKindCode = 'T'
	classCode     = 'Z'
)

func appendNote(notes []byte, code byte, sum []byte) []byte {
	return append(append(notes, code), base64.RawURLEncoding.EncodeToString(sum[:3])[:noteLength-1]...)
}

func textNote(code byte, text []byte) string {
	sum := sha256.Sum256(text)
	return string(appendNote(nil, code, sum[:]))
}

// note returns a fingerprint's note of one code, or nothing.
func note(fingerprint string, code byte) string {
	notes, _, _ := strings.Cut(fingerprint, "@")
	for ; len(notes) >= noteLength; notes = notes[noteLength:] {
		if notes[0] == code {
			return notes[:noteLength]
		}
	}
	return ""
}

func (r *resolver) fingerprint(p *Resolved, notes []byte, source imageSource) string {
	fingerprint := string(notes) + textNote(classCode, r.classShare(p))
	if source.name != "" {
		fingerprint += textNote(imageNameCode, []byte(source.name)) + textNote(imageKindCode, []byte(source.kind))
	}
	if source.version != "" {
		fingerprint += "@" + source.version
	}
	return fingerprint
}

// classShare is what the class's spec adds to this pool's revision, and no more: a
// class edit that makes no revision must not be blamed for the pool's next own one.
func (r *resolver) classShare(p *Resolved) []byte {
	own, all, d := &r.Pool.Spec.Settings, &r.spec.Settings, &r.class.Defaults
	var share []byte
	add := func(name string, applies bool, value any) {
		if applies && !reflect.ValueOf(value).IsZero() {
			text, _ := json.Marshal(value) //nolint:errchkjson // It was read from JSON.
			share = append(append(share, name...), text...)
		}
	}
	add("node", true, r.class.Node)
	add("tags", true, r.class.Tags)
	add("groups", true, sorted(r.class.SecurityGroupIDs))
	add("noClusterGroup", true, !ptr.Deref(r.class.AttachClusterSecurityGroup, true))
	for _, group := range r.class.OptionalSecurityGroups {
		add("optionalGroup", slices.Contains(all.SecurityGroups, group.Name), group.ID)
	}

	filled := func(own, all any) bool { return !equality.Semantic.DeepEqual(own, all) }
	add("image", own.Image.Name == "" && own.Image.Family == "", api.Image{Name: d.Image.Name, Family: d.Image.Family, Variant: d.Image.Variant})
	add("labels", len(p.Boot.Labels) > 0 && filled(own.Labels, all.Labels), d.Labels)
	add("taints", len(p.Boot.Taints) > 0 && own.Taints == nil, d.Taints)
	add("defaultTags", filled(own.Tags, all.Tags), d.Tags)
	add("volumes", filled(own.Volumes, all.Volumes), d.Volumes)
	add("metadata", filled(own.MetadataOptions, all.MetadataOptions), d.MetadataOptions)
	add("maxPods", own.MaxPods == 0, d.MaxPods)
	add("instanceStore", own.InstanceStore == "", d.InstanceStore)
	add("reservation", own.CapacityReservation == api.CapacityReservation{}, d.CapacityReservation)
	add("placement", own.PlacementGroup == "", d.PlacementGroup)
	add("efa", own.EFA == nil, d.EFA)
	add("key", own.SSHKeyName == "", d.SSHKeyName)
	add("monitoring", own.DetailedMonitoring == nil, d.DetailedMonitoring)
	add("restartedAt", own.Rollout.RestartedAt == "", d.Rollout.RestartedAt)
	return share
}

// runningSource reports whether a fingerprint is of one of the class's images,
// and which Kubernetes version its AMI was looked up for.
func runningSource(fingerprint string, source imageSource) (version string, same bool) {
	if note(fingerprint, imageNameCode) != textNote(imageNameCode, []byte(source.name)) ||
		note(fingerprint, imageKindCode) != textNote(imageKindCode, []byte(source.kind)) {
		return "", false
	}
	_, version, _ = strings.Cut(fingerprint, "@")
	return version, true
}

// ChangedFields names the fields that differ between two revisions, given their
// fingerprints. The class may have set a field that the pool did not.
func ChangedFields(from, to string) []string {
	var fields []string
	for _, in := range inputs {
		if note(from, in.code) != note(to, in.code) {
			fields = append(fields, in.field)
		}
	}
	return fields
}

// ClassChanged reports whether the class is among the causes of the difference
// between two revisions.
func ClassChanged(from, to string) bool {
	differs := func(code byte) bool { return note(from, code) != note(to, code) }
	sameClassImage := note(to, imageNameCode) != "" && !differs(imageNameCode)
	return differs(classCode) || (sameClassImage && (differs(imageCode) || differs(clusterCode)))
}
