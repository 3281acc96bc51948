package cloudinit

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/kubelet"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
)

// rewritten are the files that nodeadm writes at every boot, each with the way that lasts.
var rewritten = []struct{ path, instead string }{
	{"/etc/containerd/config.toml", "containerd.config in a NodeConfig in userData"},
	{"/etc/containerd/base-runtime-spec.json", "containerd.baseRuntimeSpec in a NodeConfig in userData"},
	{"/etc/eks/image-credential-provider/config.json", "a file at another path, with the kubelet flag --image-credential-provider-config"},
	{"/etc/kubernetes/kubelet/config.json.d/40-nodeadm.conf", "node.kubelet.config"},
	{"/etc/kubernetes/kubelet/config.json", "node.kubelet.config"},
	{"/etc/eks/kubelet/environment", "node.kubelet.flags"},
	{"/var/lib/kubelet/kubeconfig", "a file at another path, with the kubelet flag --kubeconfig"},
}

var (
	startsKubelet = regexp.MustCompile(`(?m)^[^#\n]*\b(systemctl( +-\S+)* +(re)?start +kubelet|service +kubelet +(re)?start)\b`)
	joinsSomehow  = regexp.MustCompile(`bootstrap\.sh|nodeadm|kubelet\b[^:]|#include`)
)

type linter struct {
	boot     *pool.Boot
	warnings []string
}

func (l *linter) warn(field, message string) {
	if warning := field + ": " + message; !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}

// Lint warns of content that a node takes, but that does not do what it seems to.
func Lint(b *pool.Boot) []string {
	l := &linter{boot: b}
	for _, f := range b.Files {
		l.file(f.Field, func(path string) bool { return path == f.Path })
	}
	for _, s := range b.Scripts {
		l.script(s.Origin, s.Content, s.Phase != api.PhasePostJoin)
	}
	var config map[string]json.RawMessage
	if json.Unmarshal(b.Kubelet.Config, &config) == nil && config["maxPods"] != nil && distribution(b).Snaps {
		l.warn("spec.node.kubelet.config.maxPods", string(b.Family)+" overrides it with a flag: use spec.maxPods")
	}

	doc, _ := parts.Read(b.UserData.Content) // Rendering refuses what cannot be read.
	joins := !b.SelfJoin || !b.UserData.Replace || (b.Traits().Nodeadm && b.Storage == api.StorageS3)
	for _, p := range doc.Parts {
		switch {
		case p.Type == parts.NodeConfig:
			joins = l.nodeConfig(p.Body) || joins
			continue
		case p.Type == parts.CloudConfig:
			l.cloudConfig(p.Body)
		case p.Type == parts.Boothook || strings.HasPrefix(p.Type, parts.Script):
			l.script(b.UserData.Origin, node.Clean(p.Body), !b.UserData.Replace)
		}
		joins = joins || joinsSomehow.Match(p.Body)
	}
	if !joins {
		l.warn("spec.userData.mode", "with Replace and the class's image, the user data must join the node, and this names no cluster and calls no bootstrap: use Merge")
	}
	return l.warnings
}

func (l *linter) file(field string, touches func(path string) bool) {
	for _, f := range rewritten {
		if l.boot.Traits().Nodeadm && touches(f.path) {
			l.warn(field, "nodeadm writes "+f.path+" anew at every boot, so a change of it does not last: use "+f.instead)
		}
	}
}

func (l *linter) script(origin pool.Origin, text []byte, beforeJoin bool) {
	l.warnings = append(l.warnings, node.LintShell(origin, text)...)
	l.file(origin.Field, func(path string) bool {
		_, after, found := bytes.Cut(text, []byte(path))
		return found && !bytes.HasPrefix(after, []byte(".d"))
	})
	if beforeJoin && bytes.Contains(text, []byte("kubelet")) && startsKubelet.Match(text) {
		l.warn(origin.Field, "starts kubelet before the join, which has no effect: remove that line, or use a PostJoin script")
	}
}

// nodeConfig reports whether one names a cluster.
func (l *linter) nodeConfig(text []byte) (joins bool) {
	origin := l.boot.UserData.Origin
	docs, _ := nodeadm.Read(text) // Rendering refuses what cannot be read, and any from a Secret.
	for _, doc := range docs {
		if joins = joins || doc.Spec.Cluster.APIServerEndpoint != ""; origin.Secret {
			continue
		}
		for _, p := range kubelet.CheckConfig(doc.Spec.Kubelet.Config) {
			l.warn(origin.Field, "kubelet.config."+p.Key+": "+p.Message)
		}
		for word := range strings.FieldsSeq(strings.Join(doc.Spec.Kubelet.Flags, " ")) {
			if problem, _ := kubelet.CheckFlag(word, l.boot.KubernetesVersion); problem != "" && strings.HasPrefix(word, "--") {
				l.warn(origin.Field, problem)
			}
		}
	}
	return joins
}

func (l *linter) cloudConfig(text []byte) {
	var doc yaml.Node
	if yaml.Unmarshal(text, &doc) != nil || len(doc.Content) == 0 {
		return
	}
	config, at := doc.Content[0], l.boot.UserData.Field
	if l.boot.Traits().Nodeadm && field(config, "packages", "package_update", "package_upgrade") != nil {
		l.warn(at, "cloud-init on EKS's AL2023 images installs no packages, and ignores that key: run dnf in a script")
	}
	if files := field(config, "write_files"); files != nil {
		for _, file := range files.Content {
			l.file(at, func(path string) bool { name := field(file, "path"); return name != nil && name.Value == path })
		}
	}
}
