// Package bottlerocket renders a pool as Bottlerocket's settings, in TOML.
package bottlerocket

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/trust"
)

// The oldest releases that can do what we render.
const (
	// settingsRelease has bootstrap commands, and all of kubeletSettings.
	settingsRelease = "1.22.0"
	// offloadRelease has a default image for bootstrap containers.
	offloadRelease = "1.35.0"
)

// Check refuses the fields that Bottlerocket has no setting for.
func Check(b *pool.Boot) (warnings []string, err error) {
	var faults pool.Faults
	const useContainer = "use settings.bootstrap-containers or settings.host-containers in userData"
	for _, f := range b.Files {
		faults.Add(f.Field, "Bottlerocket takes no files: %s", useContainer)
	}
	for _, u := range b.Units {
		faults.Add(u.Field, "Bottlerocket takes no units: %s", useContainer)
	}
	for _, s := range b.Scripts {
		faults.Add(s.Field, "Bottlerocket has no shell: %s", useContainer)
	}
	if len(b.Kubelet.Flags) > 0 {
		faults.Add("spec.node.kubelet.flags", "Bottlerocket takes no kubelet flags: use kubelet.config, or settings.kubernetes in userData")
	}
	_, refused := kubeletConfig(b)
	faults = append(faults, refused...)
	if b.InstanceStore == api.InstanceStoreMount {
		faults.Add("spec.instanceStore", "Bottlerocket uses local disks only as one array: choose RAID0")
	}
	if p := b.Proxy; p != nil && p.HTTP != "" && p.HTTP != p.HTTPS {
		faults.Add(p.Field, "Bottlerocket has one proxy setting: set https, and http to the same URL or not at all")
	}

	if b.InstanceStore != "" {
		faults = append(faults, needRelease(b, settingsRelease, "instanceStore")...)
	}
	if len(b.Kubelet.Config) > 0 {
		faults = append(faults, needRelease(b, settingsRelease, "kubelet.config")...)
	}
	warnings = append(node.PasswordWarnings(b), trust.Warnings(b)...)
	if b.Storage == api.StorageS3 {
		faults = append(faults, needOffloadRelease(b)...)
		if b.Proxy != nil {
			warnings = append(warnings, b.Proxy.Field+": Bottlerocket may pull the container that fetches the payload "+
				"without the proxy: give the VPC endpoints for ECR and S3")
		}
	}
	return warnings, faults.Err()
}

func needOffloadRelease(b *pool.Boot) pool.Faults {
	return needRelease(b, offloadRelease, "a payload in S3")
}

// needRelease refuses a release, such as 1.30.0-1a2b3c4d, that is known to be too old.
func needRelease(b *pool.Boot, oldest, feature string) pool.Faults {
	version, _, _ := strings.Cut(b.Release, "-")
	if !semver.IsValid("v"+version) || semver.Compare("v"+version, "v"+oldest) >= 0 {
		return nil
	}
	return pool.Faults{pool.Invalid("spec.image.release", "%s needs Bottlerocket %s or later, not %s: set a newer release", feature, oldest, version)}
}

// Inline returns all the settings. It is empty if EKS's own are enough.
func Inline(b *pool.Boot) ([]byte, error) {
	theirs, err := read(b.UserData)
	if err != nil {
		return nil, err
	}
	if b.UserData.Replace {
		return b.UserData.Content, checkForEKS(b, theirs, theirs)
	}

	early, late, err := combine(b, theirs)
	if err != nil {
		return nil, err
	}
	all := tree(append(early, late...))
	if len(all) == 0 {
		return nil, nil
	}
	return encode(all), checkForEKS(b, all, theirs)
}

// Offload returns the settings that can wait until just before kubelet starts,
// and the others with a bootstrap container that fetches and applies the first.
// The payload repeats nothing that it need not, since that restarts services.
func Offload(b *pool.Boot) (payload, stub []byte, err error) {
	if err := needOffloadRelease(b).Err(); err != nil {
		return nil, nil, err
	}
	theirs, err := read(b.UserData)
	if err != nil {
		return nil, nil, err
	}

	var early, late []setting
	if b.UserData.Replace {
		// The boot needs a cluster before any container runs. The payload's own wins.
		early, late = joinSettings(b), leaves(b.UserData.Origin, theirs)
	} else if early, late, err = combine(b, theirs); err != nil {
		return nil, nil, err
	}
	if early, late, err = advanceBootstrap(b, early, late); err != nil {
		return nil, nil, err
	}
	if payload = b.UserData.Content; !b.UserData.Replace {
		payload = encode(tree(late))
	}

	fetch, err := fetchSettings(b, payload)
	if err != nil {
		return nil, nil, err
	}
	inTemplate := tree(append(early, fetch...))
	return payload, encode(inTemplate), checkForEKS(b, inTemplate, nil)
}

// advanceBootstrap moves to the stub those of a team's settings that would arrive too late in the payload.
func advanceBootstrap(b *pool.Boot, early, late []setting) (first, rest []setting, err error) {
	var faults pool.Faults
	u := b.UserData
	for _, s := range late {
		switch name, fatal := needed(s.path); {
		case name == "" || (!movable(u) && !fatal):
			rest = append(rest, s)
		case !movable(u):
			if fault := pool.Invalid(u.Field, "settings.%s would arrive from S3 too late: %s", name, keepInTemplate); !slices.Contains(faults, fault) {
				faults = append(faults, fault)
			}
		default:
			early = append(slices.DeleteFunc(early, func(ours setting) bool { return slices.Equal(ours.path, s.path) }), s)
		}
	}
	return early, rest, faults.Err()
}

const keepInTemplate = "give the user data as content or from a ConfigMap, with mode Merge and onChange Roll, or set storage: Inline"

// movable reports whether some of a team's user data may go into the template although the rest is in S3.
func movable(u pool.UserData) bool { return !u.Secret && !u.Rotating && !u.Replace }

// earlySettings take effect only from the template. With true, the boot may not survive them in
// a payload: a proxy's restarts the runtime of the container that applies it.
var earlySettings = map[string]bool{
	bootstrapContainers: true, bootstrapCommands: true, "network.https-proxy": true, "network.no-proxy": true,
	"kernel.lockdown": false, "kubernetes.hostname-override": false, "kubernetes.hostname-override-source": false,
}

// needed returns the early setting that a path is in, if any.
func needed(path []string) (name string, fatal bool) {
	for n := 1; n <= min(2, len(path)); n++ {
		if fatal, early := earlySettings[strings.Join(path[:n], ".")]; early {
			return strings.Join(path[:n], "."), fatal
		}
	}
	return "", false
}

// Lint warns of a team's settings that would not take effect, or would stop the boot.
func Lint(b *pool.Boot) (warnings []string) {
	u := b.UserData
	theirs, err := read(u)
	if err != nil {
		return nil // Rendering refuses it.
	}
	for _, s := range leaves(u.Origin, theirs) {
		if name, fatal := needed(s.path); name != "" && !fatal && !movable(u) && b.Storage == api.StorageS3 {
			warnings = append(warnings, u.Field+": settings."+name+" arrives from S3 too late to take effect: "+keepInTemplate)
		}
	}
	section, _ := theirs[kubernetes].(table)
	for _, name := range sortedKeys(section) {
		if problem := outsideLimits(name, section[name]); problem != "" && !u.Secret {
			warnings = append(warnings, u.Field+": settings.kubernetes."+name+": "+problem)
		}
	}
	if b.SelfJoin && u.Replace && b.Storage != api.StorageS3 && section["api-server"] == nil {
		warnings = append(warnings, "spec.userData.mode: with Replace and the class's image, the user data must join the node, and this has no settings.kubernetes.api-server: use Merge")
	}
	return warnings
}

// MergedSize returns the size of some settings once EKS has written each with its whole path.
func MergedSize(text []byte) int {
	settings, _ := decode(text, true) // What cannot be read has been refused.
	size := 0
	for _, s := range leaves(pool.Origin{}, settings) {
		size += len(name(s.path)) + len(" = \n") + len(encodeValue(s.value))
	}
	return size
}
