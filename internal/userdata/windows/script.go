package windows

import (
	_ "embed"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

const (
	openTag  = "<powershell>"
	closeTag = "</powershell>"
)

//go:embed functions.ps1
var functions string

//go:embed marker.ps1
var markerSource string

var (
	definition = regexp.MustCompile(`(?ms)^function (\S+?)[ (].*?^}$`)
	comment    = regexp.MustCompile(`(?m)^ *#.*\n`)
	// library has each function's text and name, callers before what they call.
	library = definition.FindAllStringSubmatch(comment.ReplaceAllString(strings.ReplaceAll(functions, "\r", ""), ""), -1)
	// writeMarker is for a catch block.
	writeMarker = comment.ReplaceAllString(strings.ReplaceAll(markerSource, "\r", ""), "")
)

// A script is a list of commands, most of them from functions.ps1.
type script struct {
	// marked is true if a failure is named on the console.
	marked   bool
	commands []string
	lines    []string
}

// call adds a command. Its arguments are PowerShell expressions.
func (s *script) call(command string, args ...string) {
	if !slices.Contains(s.commands, command) {
		s.commands = append(s.commands, command)
	}
	s.lines = append(s.lines, strings.Join(append([]string{command}, args...), " "))
}

// body returns the commands, after the functions that they need.
//
// They run in a scope of their own, so that EKS's commands, which follow in the
// same file, meet none of our settings. Any error ends that file, and so stops the
// join. It is thrown anew because the first quotes its line, which may hold a Secret.
func (s *script) body() []byte {
	needed := slices.Clone(s.commands)
	var definitions []string
	for _, f := range library {
		text, name := f[0], f[1]
		if slices.ContainsFunc(needed, func(user string) bool { return strings.Contains(user, name) }) {
			definitions = append(definitions, text)
			needed = append(needed, text)
		}
	}
	onFailure := `throw "nodepool: $($_.Exception.Message)"`
	if s.marked {
		onFailure = writeMarker + onFailure
	}
	return []byte(strings.Join(slices.Concat(
		[]string{"try { & {", "$ErrorActionPreference = 'Stop'", "$own = Join-Path $env:ProgramData 'NodePool'"},
		definitions,
		s.lines,
		[]string{"} } catch {", onFailure, "}", ""},
	), "\n"))
}

// block returns the script as user data.
func (s *script) block() []byte {
	return slices.Concat([]byte(openTag+"\n"), s.body(), []byte(closeTag+"\n"))
}

// quote returns an expression for any text. PowerShell also ends a string at a
// typographic quote, so only ASCII is written as it is.
func quote(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '<' }) {
		return "([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String(" + encoded([]byte(text)) + ")))"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// encoded returns an expression for the base64 of some content.
func encoded(content []byte) string {
	return "'" + base64.StdEncoding.EncodeToString(content) + "'"
}

func array(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "@(" + strings.Join(quoted, ", ") + ")"
}

// ownPath returns an expression for a file in our folder.
func ownPath(name string) string { return "(Join-Path $own " + quote(name) + ")" }
