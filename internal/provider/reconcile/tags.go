package reconcile

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// keyMark is how many characters stand for one key. Fifty fit in a tag's value.
const keyMark = 5

func mark(key string) string {
	sum := sha256.Sum256([]byte(key))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:keyMark]
}

// Tags returns the tags of something that a pool owns. They include a record of
// the user's keys, from which a tag that the pool drops is later told from one
// that someone else added.
func Tags(identity naming.Identity, user map[string]string) map[string]string {
	var record strings.Builder
	record.WriteString("v1:")
	for _, key := range slices.Sorted(maps.Keys(user)) {
		record.WriteString(mark(key))
	}
	tags := identity.Tags(user)
	tags[naming.TagKeys] = record.String()
	return tags
}

// marks returns those of the keys that the pool has set.
func marks(have map[string]string) (ours []string) {
	for chunk := range slices.Chunk([]byte(strings.TrimPrefix(have[naming.TagKeys], "v1:")), keyMark) {
		ours = append(ours, string(chunk))
	}
	return ours
}

// Foreign reports whether someone else has set a tag.
func Foreign(have map[string]string, key string) bool {
	_, set := have[key]
	return set && !slices.Contains(marks(have), mark(key))
}

// Retag returns the change that gives something the tags we want, and leaves
// those of others.
func Retag(have, want map[string]string) aws.TagChange {
	ours := marks(have)
	change := aws.TagChange{Set: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(have)) {
		if _, wanted := want[key]; !wanted && slices.Contains(ours, mark(key)) {
			change.Remove = append(change.Remove, key)
		}
	}
	for key, value := range want {
		if now, has := have[key]; !has || now != value {
			change.Set[key] = value
		}
	}
	return change
}
