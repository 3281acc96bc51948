package cloudinit

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/coreos/go-systemd/v22/unit"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/kubelet"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
	"github.com/crossplane-contrib/nodepool/internal/userdata/trust"
)

// Check refuses what the family cannot do. It reads no content.
func Check(b *pool.Boot) (warnings []string, err error) {
	var faults pool.Faults
	if !b.SelfJoin && !ami.FromEKS(b.Family) {
		faults.Add("spec.image.family", "EKS has no %s image of its own: list one in the class and name it in spec.image.name", b.Family)
	}
	if b.InstanceStore != "" && !distribution(b).LocalDisks {
		faults.Add("spec.instanceStore", "the %s family cannot set up local disks: do it in a PreJoin script", b.Family)
	}
	checkProxy(b, &faults)
	checkFlags(b, &faults)
	checkKubeletConfig(b, &faults)
	checkFiles(b, &faults)
	warnings, refused := kubelet.Check(b)
	faults = append(faults, refused...)
	for _, u := range b.Units {
		if isOurUnit(b, u.Name) {
			faults.Add(u.Field+".name", "the join depends on %s: rename the unit, or change that one with a drop-in in node.files", u.Name)
		}
	}
	return slices.Concat(warnings, node.PasswordWarnings(b), trust.Warnings(b)), faults.Err()
}

// unsafeInWord reports whether a character would not survive in a value that an
// image writes to its own files without quoting it.
func unsafeInWord(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("\"'`\\$", r)
}

func checkProxy(b *pool.Boot, faults *pool.Faults) {
	if b.Proxy == nil {
		return
	}
	if strings.ContainsFunc(b.Proxy.HTTP+b.Proxy.HTTPS+strings.Join(b.Proxy.NoProxy, ""), unsafeInWord) {
		faults.Add(b.Proxy.Field, "package managers cannot read a space, quote, backslash or $ here: remove it, or in a URL percent-encode it")
	}
	if b.Traits().Nodeadm && olderThan(b, environmentRelease) {
		faults.Add(b.Proxy.Field, "release %s cannot join through a proxy: set spec.image.release to one from %s or later", b.Release, environmentRelease)
	}
}

// specifier is what systemd would expand in the unit file that bootstrap.sh writes.
var specifier = regexp.MustCompile(`%[%A-Za-z0-9]`)

func checkFlags(b *pool.Boot, faults *pool.Faults) {
	for _, flag := range b.Kubelet.Flags {
		switch name, field := nodeadm.FlagName(flag), b.Kubelet.FlagField(flag); {
		case strings.ContainsFunc(flag, unsafeInWord):
			faults.Add(field, "%s passes flags unquoted, so %q cannot hold a space, quote, backslash or $: write --name=value, or use kubelet.config", b.Family, name)
		case !b.Traits().Nodeadm && specifier.MatchString(flag):
			faults.Add(field, "systemd would expand the %% in %q: use kubelet.config", name)
		case name == "--max-pods" && b.MaxPods > 0:
			faults.Add(field, "--max-pods would undo spec.maxPods: remove one")
		case name == "--register-with-taints" && len(b.Taints) > 0:
			faults.Add(field, "--register-with-taints would undo spec.taints: move its taints there")
		}
	}
}

// checkKubeletConfig refuses the settings that would lose to a flag of bootstrap.sh.
func checkKubeletConfig(b *pool.Boot, faults *pool.Faults) {
	overruled := distribution(b).Overruled
	if joinsInCloudFinal(b) {
		overruled = append(slices.Clip(overruled), ami.Overruled{Key: "maxPods", Instead: "spec.maxPods"})
	}
	if len(overruled) == 0 {
		return
	}
	var config map[string]json.RawMessage
	_ = json.Unmarshal(b.Kubelet.Config, &config) // Empty, or known to be an object.
	for _, o := range overruled {
		if config[o.Key] != nil {
			faults.Add("spec.node.kubelet.config."+o.Key, "%s overrides it with a flag: use %s", b.Family, o.Instead)
		}
	}
}

func checkFiles(b *pool.Boot, faults *pool.Faults) {
	taken := takenPaths(b)
	for _, f := range b.Files {
		if owner := taken.owner(f.Path); owner != "" {
			faults.Add(f.Field+".path", "%q collides with a file of %s: choose another path", f.Path, owner)
		}
		if strings.ContainsFunc(f.Path, unicode.IsControl) || !strings.HasPrefix(f.Path, "/") {
			faults.Add(f.Field+".path", "must start with / and hold no control character")
		}
		if slices.ContainsFunc(strings.Split(f.Path, "/"), func(name string) bool { return len(name) > 255 }) {
			faults.Add(f.Field+".path", "Linux allows 255 bytes between slashes: shorten it")
		}
		if isDropIn(b, f.Path) && f.Secret {
			faults.Add(f.Field, "%s", secretNodeConfig)
		}
		if isDropIn(b, f.Path) && olderThan(b, dropInRelease) {
			faults.Add(f.Field, "release %s reads no NodeConfig from a file: set spec.image.release to one from %s or later", b.Release, dropInRelease)
		}
	}
}

const secretNodeConfig = "nodeadm logs every NodeConfig to the console, so none may come from a Secret: " +
	"keep the NodeConfig as content or in a ConfigMap, and the secret in one of node.files"

// A claim is a file that is written for a field, or for NodePool itself.
type claim struct{ path, owner string }

type claims []claim

const ourselves = "NodePool's own"

// takenPaths returns the files that we write, other than node.files.
func takenPaths(b *pool.Boot) claims {
	taken := claims{{node.IdentityPath, ourselves}, {proxyEnvPath, ourselves}, {stateDir, ourselves}, {aptProxyPath, ourselves}}
	if conf := distribution(b).PackageConf; b.Proxy != nil && conf != "" {
		taken = append(taken, claim{conf, b.Proxy.Field})
	}
	for _, ca := range b.TrustedCAs {
		taken = append(taken, claim{caPath(b, ca), ca.Field})
	}
	for _, m := range b.RegistryMirrors {
		taken = append(taken, claim{node.HostsPath(m), m.Field})
	}
	for _, u := range b.Units {
		taken = append(taken, claim{unitDir + "/" + u.Name, u.Field})
	}
	return taken
}

// owner says whose file a path would replace, lie inside or stand in the way of.
func (cs claims) owner(file string) string {
	if strings.HasPrefix(file, unitDir+"/") && strings.HasPrefix(path.Base(file), "nodepool-") {
		return ourselves
	}
	for _, c := range cs {
		if within(file, c.path) || within(c.path, file) {
			return c.owner
		}
	}
	return ""
}

func within(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return ok && (rest == "" || rest[0] == '/')
}

func isOurUnit(b *pool.Boot, name string) bool {
	return strings.HasPrefix(name, "nodepool-") || slices.Contains([]string{
		distribution(b).Kubelet, "nodeadm-config.service", "nodeadm-run.service",
		"cloud-init.service", "cloud-config.service", "cloud-final.service",
	}, name)
}

// checkContent refuses scripts and units that could only fail on the node.
func checkContent(b *pool.Boot, faults *pool.Faults) {
	for _, s := range b.Scripts {
		if s.Phase != api.PhasePostJoin && callsJoin(s.Content) {
			faults.Add(s.Field, "it runs bootstrap.sh or nodeadm init, which runs after it anyway: remove the call")
		}
	}
	for _, u := range b.Units {
		if options, err := unit.DeserializeOptions(bytes.NewReader(u.Content)); err != nil || len(options) == 0 {
			faults.Add(u.Field, "is not a systemd unit: it needs [Section] headers, Name=value lines, and no line over %d bytes", unit.SYSTEMD_LINE_MAX)
		}
	}
}

// joinCall is a line of a script, or an item of runcmd, that starts with the join.
var joinCall = regexp.MustCompile(`^\s*(-\s+\[?\s*["']?)?((sudo|exec|bash|sh)\s+)*(/etc/eks/bootstrap\.sh|(/usr/bin/)?nodeadm["',\s]+init)(["',\]\s]|$)`)

func callsJoin(text []byte) bool {
	for line := range bytes.Lines(text) {
		if (bytes.Contains(line, []byte("bootstrap.sh")) || bytes.Contains(line, []byte("nodeadm"))) && joinCall.Match(line) {
			return true
		}
	}
	return false
}
