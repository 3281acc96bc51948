package cloudinit

import (
	"bytes"
	"embed"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
)

//go:embed scripts
var scriptFiles embed.FS

var scripts = template.Must(template.New("").Funcs(template.FuncMap{"quote": quote, "registered": func() string { return node.Registered }}).ParseFS(scriptFiles, "scripts/*"))

var bareWord = regexp.MustCompile(`^[A-Za-z0-9_./:=@,+-]+$`)

// quote returns text as one word of shell. It keeps line breaks, so that a
// file reads as it was written. The text holds no NUL.
func quote(text string) string {
	if len(text) < 256 && bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// A plan is shell that prepares a node. It runs once, and stops at a failure.
type plan struct {
	strings.Builder

	boot  *pool.Boot
	image ami.Distribution
	steps int
}

func newPlan(b *pool.Boot) *plan { return &plan{boot: b, image: distribution(b)} }

func (p *plan) line(shell string) { fmt.Fprintln(p, shell) }

// put writes a file. Text stays readable, unless its quotes would make it
// longer than base64.
func (p *plan) put(path string, mode uint32, content []byte) {
	if parts.IsPlain(content) && bytes.Count(content, []byte("'")) <= len(content)/9 {
		fmt.Fprintf(p, "put %s %04o %s\n", quote(path), mode, quote(string(content)))
		return
	}
	fmt.Fprintf(p, "put %s %04o '\n%s' base64 -d\n", quote(path), mode, parts.Base64Lines(content))
}

// The phases of a node's scripts. Kubelet's gate opens after the first.
const (
	preJoin  = "prejoin"
	join     = "join"
	postJoin = "postjoin"
)

// script adds a program to a phase, after those that it has.
func (p *plan) script(phase, name string, content []byte) {
	p.steps++
	p.put(fmt.Sprintf("%s/%s.d/%03d-%s", stateDir, phase, p.steps, name), 0o700, content)
}

// commands adds lines of our own shell to a phase.
func (p *plan) commands(phase, name string, lines ...string) {
	p.script(phase, name, []byte("#!/bin/bash\nset -eu\n"+strings.Join(lines, "\n")+"\n"))
}

// standalone returns the plan as a script of its own.
func (p *plan) standalone() []byte {
	return append(execute("prelude.tmpl", nil), p.String()...)
}

type hookOptions struct {
	Plan string
	// URL is empty unless there is a payload to fetch, and Checksum if it rotates.
	URL      string
	Checksum string
}

func boothook(b *pool.Boot, o hookOptions) []byte {
	return execute("boothook.tmpl", struct {
		hookOptions
		*pool.Boot

		// URL hides the method of Boot.
		URL          string
		Kubelet      string
		Nodeadm      bool
		Snaps        bool
		InCloudFinal bool
	}{o, b, o.URL, distribution(b).Kubelet, b.Traits().Nodeadm, distribution(b).Snaps, joinsInCloudFinal(b)})
}

func execute(name string, data any) []byte {
	var out bytes.Buffer
	if err := scripts.ExecuteTemplate(&out, name, data); err != nil {
		// The templates are fixed and call nothing that fails, so no input gets here.
		panic(err)
	}
	return out.Bytes()
}
