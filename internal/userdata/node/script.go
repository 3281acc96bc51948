package node

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"mvdan.cc/sh/v3/syntax"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Registered is in both lines that kubelet logs once its Node exists: "Successfully registered node" and
// "Node was previously registered". It is short because it takes room from users.
const Registered = "ly registered"

// Clean returns a script or a unit as Linux can read it: without a byte order mark, and
// with Unix line endings if its first line shows that it was saved on Windows.
func Clean(text []byte) []byte {
	text = bytes.TrimPrefix(text, pool.ByteOrderMark)
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text
}

var shell = regexp.MustCompile(`^#!.*\b(ba|da)?sh\b`)

// maxNesting keeps the parser, which recurses, from a script of nothing but brackets.
const maxNesting = 20_000

// LintShell returns a warning if a shell script does not parse. A shell runs one up to
// that line, so it may have worked all the same.
func LintShell(origin pool.Origin, script []byte) []string {
	nesting := 0
	for _, opener := range []string{"(", "{", "if ", "do ", "case ", "!"} {
		nesting += bytes.Count(script, []byte(opener))
	}
	if (bytes.HasPrefix(script, []byte("#!")) && !shell.Match(script)) || nesting > maxNesting {
		return nil
	}
	_, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
	fault, found := errors.AsType[syntax.ParseError](err)
	if !found {
		return nil
	}
	if origin.Secret {
		fault.Text = "run bash -n on it" // The parser quotes its input.
	}
	return []string{fmt.Sprintf("%s: has a syntax error on line %d, where a shell would stop: %s", origin.Field, fault.Pos.Line(), fault.Text)}
}
