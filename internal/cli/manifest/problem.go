package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Problem is a fault or a warning, with as much of its place as is known. It
// never quotes a Secret.
type Problem struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Object is a kind and a name, such as "NodePool team-a/web".
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := []string{place, p.Object, p.Field, p.Message}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	for i, part := range parts {
		// A problem is one line, and shows what cannot be seen.
		if strings.ContainsFunc(part, func(r rune) bool { return !strconv.IsPrint(r) }) {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, ": ")
}

// Sorted returns problems in the order of their files and lines, each once.
func Sorted(problems []Problem) []Problem {
	return slices.Compact(slices.SortedFunc(slices.Values(problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.String(), b.String()))
	}))
}

// A source is where an object was written.
type source struct {
	file   string
	object string
	// lines has the line of every field, and under "" that of the object.
	lines map[string]int
	// faulty lists the fields that have a fault.
	faulty []string
}

// locate gives a field that is not there the line of its nearest parent.
func (s *source) locate(field, message string) Problem {
	at := field
	for at != "" && s.lines[at] == 0 {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	return Problem{File: s.file, Line: s.lines[at], Object: s.object, Field: field, Message: message}
}

func (s *source) explains(field string) bool {
	return slices.ContainsFunc(s.faulty, func(faulty string) bool {
		return field == faulty || below(field, faulty) || (below(faulty, field) && field != "spec")
	})
}

func below(field, parent string) bool {
	return strings.HasPrefix(field, parent+".") || strings.HasPrefix(field, parent+"[")
}
