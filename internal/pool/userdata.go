package pool

import (
	"cmp"
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
)

// resolveUserData adds the team's own user data, and decides what can be
// decided of storage before rendering.
func (r *resolver) resolveUserData(b *Boot) {
	const field = "spec.userData"
	spec := r.spec.UserData
	b.UserData = UserData{
		Origin:   Origin{Field: field},
		Replace:  spec.Mode == api.ModeReplace,
		Rotating: spec.OnChange == api.OnChangeNewNodesOnly,
	}
	if spec.Source != (api.Source{}) {
		b.UserData.Content, b.UserData.Origin = r.readText(field, spec.Source)
		if b.Traits().Format != ami.FormatOpaque {
			r.isUTF16(field, b.UserData.Content)
		}
	} else if b.UserData.Replace || b.UserData.Rotating {
		r.faults.Add(field, "Replace and NewNodesOnly apply to content, and there is none: set content or contentFrom")
	}
	if b.UserData.Replace {
		r.checkNothingToReplace(b)
	}

	pieces := append(b.Documents(), Piece{Origin: Origin{Field: "spec.node.kubelet.config"}, Size: len(b.Kubelet.Config)})
	r.checkSize(pieces)
	b.HasSecret = slices.ContainsFunc(pieces, func(p Piece) bool { return p.Secret })
	b.Storage = cmp.Or(spec.Storage, api.StorageAuto)
	switch {
	case b.UserData.Rotating && b.Storage == api.StorageInline:
		r.faults.Add(field+".storage", "NewNodesOnly content is always in S3: remove this field")
	case b.Storage == api.StorageAuto && (b.HasSecret || b.UserData.Rotating):
		b.Storage = api.StorageS3
	}
}

// checkNothingToReplace refuses fields that Replace would drop in silence.
func (r *resolver) checkNothingToReplace(b *Boot) {
	const field = "spec.userData.mode"
	if !emptyNode(&r.class.Node) {
		r.contradicts(field, "class.node")
	}
	for _, other := range []struct {
		field string
		set   bool
	}{
		{"spec.node", !emptyNode(&r.spec.Node)},
		{"spec.maxPods", b.MaxPods != 0},
		{"spec.instanceStore", b.InstanceStore != ""},
	} {
		if other.set {
			r.faults.Add(field, "Replace would drop %s: use Merge, or move that into your own user data", other.field)
		}
	}
}

func emptyNode(n *api.Node) bool {
	return n.Proxy == nil && n.Kubelet.Config == nil &&
		len(n.TrustedCAs)+len(n.RegistryMirrors)+len(n.Kubelet.Flags)+len(n.Files)+len(n.Units)+len(n.Scripts) == 0
}
