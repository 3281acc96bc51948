package pool

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// resolveBoot merges the class's node block with the pool's.
func (r *resolver) resolveBoot(p *Resolved) {
	b := &p.Boot
	b.MaxPods, b.InstanceStore, b.KubernetesVersion = r.spec.MaxPods, r.spec.InstanceStore, p.KubernetesVersion
	r.addNode(b, "class.node", &r.class.Node)
	r.addNode(b, "spec.node", &r.spec.Node)
	b.Kubelet = r.kubelet()

	sortUnique(r, b.TrustedCAs, func(c TrustedCA) (string, Origin) { return c.Name, c.Origin })
	sortUnique(r, b.RegistryMirrors, func(m RegistryMirror) (string, Origin) { return m.Registry, m.Origin })
	sortUnique(r, b.Units, func(u Unit) (string, Origin) { return u.Name, u.Origin })
	sortUnique(r, b.Files, func(f File) (string, Origin) { return pathKey(b.Family, f.Path), f.Origin })
	r.checkNesting(b)
	// Scripts keep their order, but how the phases interleave means nothing.
	sortUnique(r, slices.Clone(b.Scripts), func(s Script) (string, Origin) { return s.Name, s.Origin })
	slices.SortStableFunc(b.Scripts, func(x, y Script) int { return cmp.Compare(y.Phase, x.Phase) })

	r.resolveUserData(b)
	if b.RendersJoin() {
		b.Labels, b.Taints = p.Target.Labels, p.Target.Taints
	}
	for key, value := range change.Overlay(p.Target.Labels, p.Identity.Labels()) {
		b.GroupSettings = append(b.GroupSettings, len(key)+len(value))
	}
	for _, t := range p.Target.Taints {
		b.GroupSettings = append(b.GroupSettings, len(t.Key)+len(t.Value)+len(t.Effect))
	}
	slices.Sort(b.GroupSettings)
}

func (r *resolver) addNode(b *Boot, parent string, node *api.Node) {
	item := func(list string, i int) string { return fmt.Sprintf("%s.%s[%d]", parent, list, i) }
	if node.Proxy != nil {
		if b.Proxy != nil {
			r.contradicts(parent+".proxy", b.Proxy.Field)
		}
		b.Proxy = r.proxy(parent+".proxy", node.Proxy)
	}
	for i, ca := range node.TrustedCAs {
		content, origin, ok := r.read(item("trustedCAs", i), ca.Source)
		if !onlyCertificates(content) {
			content = bytes.ReplaceAll(content, ByteOrderMark, nil) // Each file of a bundle may have had one.
		}
		if ok && !r.isUTF16(origin.Field, content) && !onlyCertificates(content) {
			r.faults.Add(origin.Field, "is not a list of PEM certificates: give the CA's certificate, without its key")
		}
		b.TrustedCAs = append(b.TrustedCAs, TrustedCA{Origin: origin, Name: ca.Name, PEM: content})
	}
	for i, mirror := range node.RegistryMirrors {
		b.RegistryMirrors = append(b.RegistryMirrors, r.mirror(item("registryMirrors", i), mirror))
	}
	for i, file := range node.Files {
		b.Files = append(b.Files, r.file(item("files", i), file, b.Family))
	}
	for i, unit := range node.Units {
		content, origin := r.readText(item("units", i), unit.Source)
		r.isUTF16(origin.Field, content)
		b.Units = append(b.Units, Unit{Origin: origin, Name: unit.Name, Content: content})
	}
	for i, script := range node.Scripts {
		content, origin := r.readText(item("scripts", i), script.Source)
		r.isUTF16(origin.Field, content)
		b.Scripts = append(b.Scripts, Script{Origin: origin, Name: script.Name, Phase: cmp.Or(script.Phase, api.PhasePreJoin), Content: content})
	}
}

// readText is read for content that means nothing when it is empty.
func (r *resolver) readText(field string, s api.Source) ([]byte, Origin) {
	content, origin, ok := r.read(field, s)
	if ok && len(bytes.TrimSpace(content)) == 0 {
		r.faults.Add(field, "is empty: give it content, or remove it")
	}
	return content, origin
}

// ByteOrderMark is what some editors start a file of UTF-8 with.
var ByteOrderMark = []byte("\uFEFF")

// isUTF16 refuses text as Windows PowerShell saves it by default.
func (r *resolver) isUTF16(field string, content []byte) bool {
	wide := bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff})
	if wide {
		r.faults.Add(field, "is UTF-16: save it as UTF-8")
	}
	return wide
}

func (r *resolver) contradicts(field, classField string) {
	r.faults.addAsf(api.ReasonPolicyViolated, field, "would undo %s of class %q, which a pool may not: remove it", classField, r.Class.Name)
}

// sortUnique sorts items whose order means nothing, and refuses two of one key.
func sortUnique[T any](r *resolver, items []T, identify func(T) (string, Origin)) {
	slices.SortStableFunc(items, func(a, b T) int {
		x, _ := identify(a)
		y, _ := identify(b)
		return cmp.Compare(x, y)
	})
	for i := 1; i < len(items); i++ {
		previous, first := identify(items[i-1])
		switch key, second := identify(items[i]); {
		case key != previous:
		case first.FromClass() && !second.FromClass():
			r.contradicts(second.Field, first.Field)
		default:
			r.faults.Add(second.Field, "repeats %s of %s: keep one", key, first.Field)
		}
	}
}

func onlyCertificates(text []byte) bool {
	found := 0
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil || block.Type != "CERTIFICATE" {
			return false
		}
		found++
	}
	// pem.Decode passes over a damaged block in silence.
	return found > 0 && found == bytes.Count(text, []byte("-----BEGIN"))
}

var windowsPath = regexp.MustCompile(`^[A-Za-z]:[\\/][^:*?"<>|]+$`)

// pathKey returns a path in the form in which its file system compares it.
func pathKey(family api.Family, name string) string {
	if ami.TraitsOf(family).WindowsPaths {
		return strings.ToLower(strings.ReplaceAll(name, `\`, "/"))
	}
	return name
}

func (r *resolver) file(field string, spec api.File, family api.Family) File {
	f := File{Origin: Origin{Field: field}, Path: spec.Path}
	if spec.ContentBase64 == nil {
		f.Content, f.Origin, _ = r.read(field, spec.Source)
	} else if spec.Source != (api.Source{}) {
		r.faults.Add(field, "needs exactly one source: set content, contentBase64 or contentFrom")
	} else if content, err := base64.StdEncoding.DecodeString(*spec.ContentBase64); err == nil {
		f.Content = content
	} else {
		r.faults.Add(field+".contentBase64", "is not base64: encode the file with the standard alphabet and padding")
	}

	absolute, example := path.IsAbs(f.Path), "/etc/app/config"
	if ami.TraitsOf(family).WindowsPaths {
		absolute, example = windowsPath.MatchString(f.Path), `C:\app\config`
	}
	if key := pathKey(family, f.Path); !absolute || path.Clean(key) != key || key == "/" || strings.ContainsFunc(key, unicode.IsControl) {
		r.faults.Add(field+".path", "%q is not a plain absolute path: write it like %s, with no '..' and no control character", f.Path, example)
	}

	f.Mode = resolved.DefaultFileMode
	if f.Secret {
		f.Mode = 0o600
	}
	if spec.Mode != "" {
		mode, err := strconv.ParseUint(spec.Mode, 8, 9)
		if err != nil {
			r.faults.Add(field+".mode", `%q is not an octal mode: write it like "0644"`, spec.Mode)
		}
		f.Mode = uint32(mode)
	}
	return f
}

// checkNesting refuses a file whose path is another's folder.
func (r *resolver) checkNesting(b *Boot) {
	fields := make(map[string]string, len(b.Files))
	for _, f := range b.Files {
		fields[pathKey(b.Family, f.Path)] = f.Field
	}
	for _, f := range b.Files {
		for dir := path.Dir(pathKey(b.Family, f.Path)); len(dir) > 1; dir = path.Dir(dir) {
			if other, taken := fields[dir]; taken {
				r.faults.Add(f.Field+".path", "is inside %s, which %s makes a file: move one of them", dir, other)
			}
		}
	}
}
