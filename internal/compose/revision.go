package compose

import (
	"encoding/base64"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

// SecretType is the type of the Secrets that hold payloads.
const SecretType = "nodepool.crossplane.io/payload"

// A revision is the desired one, rendered.
type revision struct {
	mr.Revision

	// stored is what its object should hold. It is nil if there is no object.
	stored *stored
}

// stored is what one object should hold.
type stored struct {
	payload mr.Payload
	// secret has the bytes. It is nil if we do not have them.
	secret *Secret
	// recipe is the checksum of the recipe in the secret, for a rotating payload.
	recipe string
}

// desiredRevision renders the pool, unless it has been rendered before. Once a
// version exists its bytes win, so a release that renders differently rolls nothing.
func (c *composer) desiredRevision() (revision, error) {
	p := c.pool
	r := revision{Revision: mr.Revision{
		RevisionInfo: mr.RevisionInfo{Revision: p.Target.Revision, Fingerprint: p.Fingerprint},
		Machine:      p.Machine,
	}}
	existing, exists := c.observed.version(p.Target.Revision)

	if asked := c.observed.asked(); c.reusable(asked) && (!exists || samePayload(existing.Payload, asked.Payload)) {
		r.UserData, r.Payload, r.stored = asked.UserData, asked.Payload, c.kept(asked.Payload)
		return r, nil
	}

	rendered, err := c.render(&p.Boot)
	if err != nil {
		return revision{}, err
	}
	r.UserData = rendered.Template
	switch {
	case p.Boot.UserData.Rotating:
		r.Payload, r.stored = &mr.Payload{Rotating: true}, c.rotating(&p.Boot, rendered.Payload)
		return r, nil
	case rendered.Offloaded:
		r.Payload = &mr.Payload{SHA256: node.Checksum(rendered.Payload)}
		r.stored = &stored{payload: *r.Payload, secret: c.secret(r.Payload.SHA256, map[string][]byte{mr.PayloadKey: rendered.Payload})}
	}
	if exists && !samePayload(existing.Payload, r.Payload) {
		r.stored = c.kept(existing.Payload)
	}
	return r, nil
}

// reusable reports whether what the template was last asked for is still right,
// and its bytes are at hand.
func (c *composer) reusable(asked *mr.Revision) bool {
	if asked == nil || asked.Revision != c.pool.Target.Revision {
		return false
	}
	// Rendering also refuses a release that is too old for the content.
	if release := c.pool.Target.Release; release != "" && slices.ContainsFunc(c.observed.Groups, func(g *mr.NodeGroup) bool {
		return ami.Compare(release, g.Status.AtProvider.Release) < 0
	}) {
		return false
	}
	if asked.Payload == nil {
		return true
	}
	object := c.observed.object(asked.Revision)
	altered := object != nil && object.GetCondition(xpv2.TypeReady).Reason == api.ReasonPayloadAltered
	return !asked.Payload.Rotating && !altered && c.kept(asked.Payload).secret != nil
}

// kept returns a payload with the bytes that were rendered for it earlier, if
// its Secret is still there.
func (c *composer) kept(payload *mr.Payload) *stored {
	if payload == nil {
		return nil
	}
	s := &stored{payload: *payload}
	if payload.SHA256 != "" {
		s.secret = c.keptSecret(c.secretName(payload.SHA256))
	}
	return s
}

func (c *composer) keptSecret(name string) *Secret {
	observed := c.observed.secret(name)
	if observed == nil {
		return nil
	}
	return c.encodedSecret(name, observed.Data)
}

func (c *composer) secretName(sum string) string {
	return c.pool.Identity.Name + "-payload-" + sum[:16]
}

func (c *composer) secret(sum string, data map[string][]byte) *Secret {
	encoded := make(map[string]string, len(data))
	for key, value := range data {
		encoded[key] = base64.StdEncoding.EncodeToString(value)
	}
	return c.encodedSecret(c.secretName(sum), encoded)
}

func (c *composer) encodedSecret(name string, data map[string]string) *Secret {
	return &Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: c.metadata(name, ""),
		Immutable:  true, Type: SecretType, Data: data,
	}
}

func samePayload(a, b *mr.Payload) bool {
	return a == b || (a != nil && b != nil && *a == *b)
}
