package naming

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// A term is one control plane's right to manage a pool: TIME/HOLDER. Terms sort as
// text, and the newest wins. The holder is one LaunchTemplate under one owner, so a
// copy of it from a backup, which has another UID, holds no term.

const termTime = "2006-01-02T15:04:05.000Z"

// AnnotationOwnerSeen is set by the function, on a LaunchTemplate that has no term, to
// its holder. Only a pool that exists is composed, so this shows that the owner is real.
const AnnotationOwnerSeen = "nodepool.crossplane.io/owner-seen"

// Holder identifies a LaunchTemplate under its present owner.
func Holder(t *mr.LaunchTemplate) string {
	var owner string
	if ref := metav1.GetControllerOfNoCopy(t); ref != nil {
		owner = string(ref.UID)
	}
	return Hash(16, string(t.UID), owner)
}

// NewTerm returns a term that is newer than another, whatever the two clocks say.
func NewTerm(t *mr.LaunchTemplate, now time.Time, after string) string {
	if next := TermStart(after).Add(time.Millisecond); next.After(now) {
		now = next
	}
	return now.UTC().Format(termTime) + "/" + Holder(t)
}

// TermStart returns when a term began, or the zero time if text is no term.
func TermStart(text string) time.Time {
	when, _, _ := strings.Cut(text, "/")
	start, _ := time.Parse(termTime, when)
	return start
}

// TermOf returns the term that a LaunchTemplate was given, or nothing.
func TermOf(t *mr.LaunchTemplate) string {
	if !strings.HasSuffix(t.Status.Term, "/"+Holder(t)) {
		return ""
	}
	return t.Status.Term
}

// Manages reports whether a LaunchTemplate has a term that no other has ended.
func Manages(t *mr.LaunchTemplate) bool {
	return TermOf(t) != "" && t.Status.SupersededBy == ""
}

// TookOver reports whether a LaunchTemplate had lived for twice settle when it got its
// term. Only one that found no groups gets a term sooner.
func TookOver(t *mr.LaunchTemplate, settle time.Duration) bool {
	return TermStart(TermOf(t)).Sub(t.CreationTimestamp.Time) >= 2*settle
}

// Premature reports whether a LaunchTemplate got its term only because a group, which
// has an earlier one, was too new to show. Such a term gives no right to that group.
func Premature(t *mr.LaunchTemplate, manager string, settle time.Duration) bool {
	return manager != "" && manager < TermOf(t) && !TookOver(t, settle)
}

// Manager returns the term in a node group's tags, or nothing.
func Manager(tags map[string]string) string {
	if TermStart(tags[TagManager]).IsZero() {
		return ""
	}
	return tags[TagManager]
}
