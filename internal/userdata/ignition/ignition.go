// Package ignition renders user data for images that Ignition provisions, such
// as Flatcar and Fedora CoreOS.
//
// These images have no bootstrap for EKS, so the team's own units join the
// node. They find the cluster's facts in the identity file.
package ignition

import (
	"crypto/sha512"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/trust"
)

// Check refuses the fields that an Ignition image cannot carry out.
func Check(b *pool.Boot) (warnings []string, err error) {
	var faults pool.Faults
	const ownKubelet = "on an Ignition image your own unit starts kubelet: set this there"
	if len(b.Kubelet.Config) > 0 {
		faults.Add("spec.node.kubelet.config", ownKubelet)
	}
	if len(b.Kubelet.Flags) > 0 {
		faults.Add("spec.node.kubelet.flags", ownKubelet)
	}
	if b.InstanceStore != "" {
		faults.Add("spec.instanceStore", "an Ignition image does not find its local disks: declare them under storage in userData")
	}
	for _, f := range b.Files {
		if !writable(f.Path) {
			faults.Add(f.Field+".path", "Ignition cannot keep a file at %q: choose a path under /etc, /opt or /var", f.Path)
		}
	}

	warnings = append(node.PasswordWarnings(b), trust.Warnings(b)...)
	if len(b.RegistryMirrors) > 0 {
		warnings = append(warnings, b.RegistryMirrors[0].Field+
			": on an Ignition image, mirrors apply only if containerd's config_path is /etc/containerd/certs.d")
	}
	if len(b.Scripts) > 0 && !slices.ContainsFunc(b.Units, func(u pool.Unit) bool { return u.Name == kubeletUnit }) {
		warnings = append(warnings, b.Scripts[0].Field+
			": on an Ignition image, scripts keep their place around the join only if kubelet's unit is named "+kubeletUnit)
	}
	return warnings, faults.Err()
}

// Lint warns of a pool that nothing in sight joins to the cluster.
func Lint(b *pool.Boot) (warnings []string) {
	mentions := joiner.Match(b.UserData.Content)
	for _, u := range b.Units {
		mentions = mentions || joiner.MatchString(u.Name) || joiner.Match(u.Content)
	}
	for _, s := range b.Scripts {
		mentions = mentions || joiner.Match(s.Content)
		warnings = append(warnings, node.LintShell(s.Origin, s.Content)...)
	}
	if !mentions {
		warnings = append(warnings, "spec.node.units: no unit starts kubelet, so the node joins only if its image does that by itself: see examples/ignition.yaml")
	}
	return warnings
}

// joiner also matches a config that merges another, which may have the unit.
var joiner = regexp.MustCompile(`kubelet|bootstrap\.sh|"(merge|append|replace)"\s*:\s*[\[{]\s*[{"]`)

// writable reports whether a file that Ignition writes is there after the boot.
func writable(path string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch top {
	case "dev", "proc", "run", "sys", "tmp", "usr":
		return false
	}
	return utf8.ValidString(path)
}

// Inline returns the whole configuration.
func Inline(b *pool.Boot) ([]byte, error) {
	payload, _, err := render(b, true)
	return payload, err
}

// InlineUnmarked is Inline without the code that names a failed script on the console.
func InlineUnmarked(b *pool.Boot) ([]byte, error) {
	payload, _, err := render(b, false)
	return payload, err
}

// Offload returns the whole configuration, and one that merges it from S3.
func Offload(b *pool.Boot) (payload, stub []byte, err error) { return withStub(b, true) }

// OffloadUnmarked is Offload without the code that names a failed script on the console.
func OffloadUnmarked(b *pool.Boot) (payload, stub []byte, err error) { return withStub(b, false) }

func withStub(b *pool.Boot, marked bool) (payload, stub []byte, err error) {
	payload, legacy, err := render(b, marked)
	if err != nil {
		return nil, nil, err
	}
	if legacy && b.UserData.Rotating {
		// The stub's format would follow the content, which can change under it.
		return nil, nil, pool.Faults{pool.Invalid(b.UserData.Field,
			"onChange: NewNodesOnly needs an Ignition config of version 3: convert it, or remove onChange")}
	}

	source := resource{Source: b.URL()}
	switch {
	case legacy:
		sum := sha512.Sum512(payload)
		source.Verification.Hash = "sha512-" + hex.EncodeToString(sum[:])
	case !b.UserData.Rotating:
		source.Verification.Hash = "sha256-" + node.Checksum(payload)
	}
	cas, _ := trust.Split(b)
	c := config{Ignition: newHeader(b, cas, legacy)}
	c.Ignition.include(source, legacy)
	stub, err = encode(c)
	return payload, stub, err
}

// render returns the payload, and whether it is of specification 2.
func render(b *pool.Boot, marked bool) (payload []byte, legacy bool, err error) {
	var theirs *document
	if len(b.UserData.Content) > 0 || b.UserData.Replace {
		if theirs, err = read(b.UserData); err != nil {
			return nil, false, err
		}
		legacy = theirs.legacy()
	}
	if b.UserData.Replace {
		return b.UserData.Content, legacy, nil
	}

	ours := newPlan(b, legacy, marked)
	if theirs != nil {
		ours.checkAgainst(theirs)
	}
	if err := ours.faults.Err(); err != nil {
		return nil, false, err
	}

	switch {
	case theirs == nil:
		payload, err = encode(ours.config)
	case legacy:
		ours.Ignition.include(resource{Source: dataURL(b.UserData.Content)}, legacy)
		payload, err = encode(ours.config)
	default:
		payload, err = theirs.extendedBy(ours.config)
	}
	return payload, legacy, err
}
