package preview

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// An input is one of the texts that user data is made from.
type input struct {
	content []byte
	secret  bool
	// attribute is what else there is to say of it, such as a file's mode.
	attribute string
}

func inputsOf(b *pool.Boot) map[string]input {
	lines := func(items ...string) input {
		if len(items) == 0 {
			return input{}
		}
		return input{content: []byte(strings.Join(items, "\n") + "\n")}
	}
	all := map[string]input{
		"userData":           {content: b.UserData.Content, secret: b.UserData.Secret},
		"node.kubelet.flags": lines(b.Kubelet.Flags...),
	}
	if config, err := yaml.JSONToYAML(b.Kubelet.Config); err == nil && len(b.Kubelet.Config) > 0 {
		all["node.kubelet.config"] = input{content: config}
	}
	if p := b.Proxy; p != nil {
		all["node.proxy"] = lines("http: "+withoutPassword(p.HTTP), "https: "+withoutPassword(p.HTTPS), "noProxy: "+strings.Join(p.NoProxy, ","))
	}
	for _, m := range b.RegistryMirrors {
		all["node.registryMirrors["+m.Registry+"]"] = lines(m.Endpoints...)
	}
	for _, ca := range b.TrustedCAs {
		all["node.trustedCAs["+ca.Name+"]"] = input{content: ca.PEM, secret: ca.Secret}
	}
	for _, f := range b.Files {
		all["node.files["+f.Path+"]"] = input{f.Content, f.Secret, fmt.Sprintf("mode %04o", f.Mode)}
	}
	for _, u := range b.Units {
		all["node.units["+u.Name+"]"] = input{content: u.Content, secret: u.Secret}
	}
	for _, s := range b.Scripts {
		all["node.scripts["+s.Name+"]"] = input{s.Content, s.Secret, string(s.Phase)}
	}
	return all
}

func withoutPassword(address string) string {
	u, _ := url.Parse(address)
	return u.Redacted()
}

// diffUserData compares inputs, since rendered bytes are encoded and compressed.
func diffUserData(from, to *pool.Boot, opts Options) string {
	before, after := inputsOf(from), inputsOf(to)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)

	var out strings.Builder
	for _, name := range slices.Compact(names) {
		a, b := before[name], after[name]
		same := bytes.Equal(a.content, b.content)
		if same && a.attribute == b.attribute {
			continue
		}
		fmt.Fprintf(&out, "--- %s\n+++ %s\n", a.label(name), b.label(name))
		switch {
		case same:
		case isPlaceholder(a.content) || isPlaceholder(b.content):
			out.WriteString("(the content is not in the files)\n")
		// Text that moves into or out of a Secret would give it away from the other side.
		case (a.secret || b.secret) && !opts.ShowSecrets:
			out.WriteString("(the content differs, and is redacted because it comes from a Secret)\n")
		case !printable(a.content) || !printable(b.content):
			fmt.Fprintf(&out, "(binary content: %d bytes, then %d)\n", len(a.content), len(b.content))
		default:
			out.WriteString(strings.TrimPrefix(udiff.Unified("a", "b", string(a.content), string(b.content)), "--- a\n+++ b\n"))
		}
	}
	return out.String()
}

func (in input) label(name string) string {
	if in.attribute == "" {
		return name
	}
	return name + " (" + in.attribute + ")"
}

// printable is false for what could steer a terminal.
func printable(content []byte) bool {
	return utf8.Valid(content) && !bytes.ContainsFunc(content, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) })
}
