package change

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// A fingerprint is short enough for a template version's description, and tells
// which fields differ between two revisions long after their specs are gone. It
// has a note for each field that is set, and then perhaps "@" and the Kubernetes
// version that the AMI was looked up for. The notes take one of two forms:
//
//	plain   iNNkZ47D            each note is a code and three characters of a hash
//	packed  ~AAAABAIAAAA47DNN   "~", a bit for each code, then the hashes in the order of the bits
//
// Plain has room for 32 notes. It is written wherever it fits, as every release reads it.
// Packed has room for 54 fields beside the three notes that are no field, by keeping
// two characters of a field's hash.
const (
	// maxFingerprint is the API's limit, and all but what a description has left.
	maxFingerprint = 136

	hashLength       = 3
	packedHashLength = 2
	packedMark       = "~"
	// allCodes gives each code its bit.
	allCodes     = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	bitmapLength = 11

	imageCode   = "i"
	clusterCode = "J"
	// These notes are no inputs of the revision.
	imageNameCode = "N"
	imageKindCode = "T"
	classCode     = "Z"
)

type note struct{ code, hash string }

func newNote(code string, sum []byte) note {
	return note{code, base64.RawURLEncoding.EncodeToString(sum[:3])[:hashLength]}
}

func textNote(code string, text []byte) note {
	sum := sha256.Sum256(text)
	return newNote(code, sum[:])
}

func imageNotes(source resolved.ImageSource) []note {
	if source.Name == "" {
		return nil
	}
	return []note{textNote(imageNameCode, []byte(source.Name)), textNote(imageKindCode, []byte(source.Kind))}
}

// A summary is what a fingerprint says, in either form.
type summary struct {
	notes   []note
	version string
}

// String returns the fingerprint.
func (s summary) String() string {
	var version string
	if s.version != "" {
		version = "@" + s.version
	}
	var plain strings.Builder
	for _, n := range s.notes {
		plain.WriteString(n.code + n.hash)
	}
	if plain.Len()+len(version) <= maxFingerprint {
		return plain.String() + version
	}
	return s.packed() + version
}

func (s summary) packed() string {
	var present uint64
	var hashes strings.Builder
	for bit, code := range strings.Split(allCodes, "") {
		if hash := s.hash(code); hash != "" {
			present |= 1 << bit
			hashes.WriteString(hash[:packedLength(code)])
		}
	}
	return packedMark + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, present)) + hashes.String()
}

// packedLength shortens only the notes of fields. The others decide which AMI is
// kept, and whether a failure holds the class.
func packedLength(code string) int {
	if code == imageNameCode || code == imageKindCode || code == classCode {
		return hashLength
	}
	return packedHashLength
}

// parse reads as much of a fingerprint as is whole.
func parse(fingerprint string) summary {
	text, version, _ := strings.Cut(fingerprint, "@")
	if packed, ok := strings.CutPrefix(text, packedMark); ok {
		return summary{unpack(packed), version}
	}
	var notes []note
	for ; len(text) > hashLength; text = text[1+hashLength:] {
		notes = append(notes, note{text[:1], text[1 : 1+hashLength]})
	}
	return summary{notes, version}
}

func unpack(text string) []note {
	bitmap, err := base64.RawURLEncoding.DecodeString(text[:min(len(text), bitmapLength)])
	if err != nil || len(bitmap) != 8 {
		return nil
	}
	var notes []note
	present, hashes := binary.BigEndian.Uint64(bitmap), text[bitmapLength:]
	for bit, code := range strings.Split(allCodes, "") {
		if present&(1<<bit) == 0 {
			continue
		}
		n := packedLength(code)
		if len(hashes) < n {
			break
		}
		notes, hashes = append(notes, note{code, hashes[:n]}), hashes[n:]
	}
	return notes
}

// hash returns nothing for a field that has its default.
func (s summary) hash(code string) string {
	for _, n := range s.notes {
		if n.code == code {
			return n.hash
		}
	}
	return ""
}

// differs compares as much of two hashes as both have.
func (s summary) differs(other summary, code string) bool {
	a, b := s.hash(code), other.hash(code)
	n := min(len(a), len(b))
	return (a == "") != (b == "") || a[:n] != b[:n]
}

// classChanged reports whether the class is among the causes of the difference
// between two revisions.
func classChanged(from, to summary) bool {
	sameClassImage := to.hash(imageNameCode) != "" && !from.differs(to, imageNameCode)
	return from.differs(to, classCode) || (sameClassImage && from.differs(to, imageCode)) || (!from.differs(to, imageNameCode) && clusterChanged(from, to))
}

// clusterChanged is false for a revision on EKS's image that only ceases to pin a CA.
func clusterChanged(from, to summary) bool {
	return from.differs(to, clusterCode) && (to.hash(clusterCode) != "" || from.hash(imageNameCode) != "")
}

// SameImage reports whether a fingerprint is of one of the class's images, and which
// Kubernetes version its AMI was looked up for.
func SameImage(fingerprint string, source resolved.ImageSource) (version string, same bool) {
	running, asked := parse(fingerprint), summary{notes: imageNotes(source)}
	if source.Name == "" || running.differs(asked, imageNameCode) || running.differs(asked, imageKindCode) {
		return "", false
	}
	return running.version, true
}
