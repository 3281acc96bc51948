// Package windows renders a pool as one block of Windows PowerShell 5.1.
//
// The output is ASCII, and holds users' content only as base64: how the launch
// agent decodes other text, and where it finds the block's end, is not ours to choose.
package windows

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/trust"
)

// Check refuses the fields that a Windows node cannot carry out.
func Check(b *pool.Boot) (warnings []string, err error) {
	var faults pool.Faults
	if b.Cluster.IPv6 {
		faults.Add("spec.image", "EKS has no Windows nodes in an IPv6 cluster: choose another family")
	}
	if b.Arch == pool.ArchARM {
		faults.Add("spec.instanceTypes", "Windows runs only on x86_64: choose other instance types")
	}
	if b.InstanceStore != "" {
		faults.Add("spec.instanceStore", "is for Linux: prepare the disks in a PreJoin script")
	}
	for _, u := range b.Units {
		faults.Add(u.Field, "Windows has no systemd: register a service in a PreJoin script")
	}
	for _, m := range b.RegistryMirrors {
		faults.Add(m.Field, "is for Linux: configure containerd with files and a PreJoin script")
	}
	faults = slices.Concat(faults, checkFiles(b), checkKubelet(b))

	warnings = append(node.PasswordWarnings(b), trust.Warnings(b)...)
	if b.SelfJoin {
		warnings = append(warnings, "spec.image.name: EKS takes a group with its own AMI for Linux: "+
			"give the node role an access entry of type EC2_WINDOWS first, or pods will have no DNS")
	}
	return warnings, faults.Err()
}

var (
	// Windows drops a dot or a space from the end of a name, and keeps some names for devices.
	drivePath  = regexp.MustCompile(`^[A-Za-z]:(\\[^\x00-\x1f<>:"|?*\\]*[^\x00-\x1f<>:"|?*\\. ])+$`)
	deviceName = regexp.MustCompile(`(?i)\\(con|prn|aux|nul|com\d|lpt\d)([.\\]|$)`)
)

func checkFiles(b *pool.Boot) pool.Faults {
	const maxPath = 259
	var faults pool.Faults
	for _, f := range b.Files {
		path := strings.ToLower(nativePath(f.Path))
		switch {
		case !drivePath.MatchString(path) || deviceName.MatchString(path) || len([]rune(path)) > maxPath:
			faults.Add(f.Field+".path", `must be a path that Windows allows, from a drive and of at most %d characters, such as C:\app\config.json`, maxPath)
		case strings.HasPrefix(path+`\`, `c:\programdata\nodepool\`):
			faults.Add(f.Field+".path", "is in NodePool's own folder: choose another")
		}
	}
	return faults
}

func nativePath(path string) string { return strings.ReplaceAll(path, "/", `\`) }

// The bootstrap pastes flags into a service's command line, which two programs
// split in turn. Only text that needs no quotes is sure to pass both.
var plainFlag = regexp.MustCompile(`^[!#-~]+$`)

func checkKubelet(b *pool.Boot) pool.Faults {
	var faults pool.Faults
	if len(b.Kubelet.Config) > 0 {
		faults.Add("spec.node.kubelet.config", "the Windows bootstrap overwrites kubelet's configuration: use kubelet.flags, with one of the class's images")
	}
	if !b.SelfJoin {
		const needsImage = "EKS's Windows bootstrap takes no arguments from user data: use one of the class's images"
		if b.MaxPods > 0 {
			faults.Add("spec.maxPods", needsImage)
		}
		if len(b.Kubelet.Flags) > 0 {
			faults.Add("spec.node.kubelet.flags", needsImage)
		}
		return faults
	}
	for _, flag := range b.Kubelet.Flags {
		if name, _, _ := strings.Cut(flag, "="); !plainFlag.MatchString(flag) {
			faults.Add(b.Kubelet.FlagField(flag), "on Windows, %q may hold only ASCII, without spaces or double quotes", name)
		}
	}
	return faults
}

// Lint warns of user data that replaces ours and does not join the node.
func Lint(b *pool.Boot) []string {
	if b.SelfJoin && b.UserData.Replace && !joins(b.UserData.Content) {
		return []string{"spec.userData.mode: with Replace and the class's image, the user data must join the node, and this does not call Start-EKSBootstrap: use Merge"}
	}
	return nil
}

// Inline returns the block that prepares the node and, in our mode, joins it.
func Inline(b *pool.Boot) ([]byte, error) { return whole(b, true) }

// InlineUnmarked is Inline without the code that names a failed step on the console.
func InlineUnmarked(b *pool.Boot) ([]byte, error) { return whole(b, false) }

func whole(b *pool.Boot, marked bool) ([]byte, error) {
	if b.UserData.Replace {
		// With the pool's own AMI, only the launch agent reads it.
		return b.UserData.Content, checkReplacement(b, b.SelfJoin)
	}
	return render(b, marked)
}

// Offload returns the same block, and one that fetches and runs it.
func Offload(b *pool.Boot) (payload, stub []byte, err error) { return withStub(b, true) }

// OffloadUnmarked is Offload without the code that names a failed step on the console.
func OffloadUnmarked(b *pool.Boot) (payload, stub []byte, err error) { return withStub(b, false) }

func withStub(b *pool.Boot, marked bool) (payload, stub []byte, err error) {
	if b.UserData.Replace {
		payload, err = b.UserData.Content, checkReplacement(b, false)
	} else {
		payload, err = render(b, marked)
	}
	if err != nil {
		return nil, nil, err
	}

	checksum := ""
	if !b.UserData.Rotating {
		checksum = node.Checksum(payload)
	}
	s := script{marked: marked}
	s.useProxy(b)
	cas, _ := trust.Split(b)
	s.trust(cas)
	s.call("Invoke-NodePoolPayload", quote(b.URL()), quote(b.Pool.Region), quote(checksum))
	return payload, s.block(), nil
}
