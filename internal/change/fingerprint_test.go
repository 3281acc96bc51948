package change

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const mostFields = 54

// longest returns the summary of a pool that sets some fields, on a class's image.
func longest(fields int) summary {
	s := summary{version: "1.100"}
	for code := range strings.SplitSeq(allCodes, "") {
		if packedLength(code) == packedHashLength {
			if fields--; fields < 0 {
				continue
			}
		}
		s.notes = append(s.notes, textNote(code, []byte(code)))
	}
	return s
}

func TestTheLongestFingerprintFitsADescription(t *testing.T) {
	if len(inputs) > mostFields {
		t.Errorf("a revision has %d fields, and a fingerprint room for %d", len(inputs), mostFields)
	}
	for fields := range mostFields + 1 {
		s := longest(fields)
		info := mr.RevisionInfo{Revision: strings.Repeat("a", naming.RevisionLength), Payload: &mr.Payload{SHA256: strings.Repeat("b", 64)}, Fingerprint: s.String()}
		description := naming.Description(info)
		if len(info.Fingerprint) > maxFingerprint || len(description) > 255 {
			t.Errorf("%d fields make a fingerprint of %d characters, and a description of %d", fields, len(info.Fingerprint), len(description))
		}

		stored, _ := naming.ParseDescription(description)
		read := parse(stored.Fingerprint)
		if len(read.notes) != len(s.notes) || read.version != s.version {
			t.Errorf("%d fields: %s is read as %v", fields, info.Fingerprint, read)
		}
		for _, n := range s.notes {
			if other := (summary{notes: []note{{n.code, n.hash[:1] + "!!"}}}); read.differs(s, n.code) || !read.differs(other, n.code) {
				t.Errorf("%d fields: note %v is read as %q", fields, n, read.hash(n.code))
			}
		}
	}
}

func TestThePackedFormIsPinned(t *testing.T) {
	if diff := cmp.Diff("~AAAABAIIIgAVceASutU47DTs@1.33", Packed("iTsPJVcTZ47DNeASTutU@1.33")); diff != "" {
		t.Error(diff)
	}
}

// Anyone who may edit the template can shorten a description.
func TestAFingerprintThatIsCutShortGivesNoWrongNote(t *testing.T) {
	for _, s := range []summary{longest(5), longest(mostFields)} {
		whole := s.String()
		for end := range len(whole) {
			read := parse(whole[:end])
			for _, n := range read.notes {
				if read.differs(s, n.code) {
					t.Errorf("%s has the note %v", whole[:end], n)
				}
			}
		}
	}
}
