package preview

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/prose"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

var placeholderMark = []byte("# placeholder for content that is not in the files\n")

// placeholder returns content that depends on a name alone. It is a certificate,
// since that is the one kind of content that is parsed before rendering.
func placeholder(name string) []byte {
	seed := sha256.Sum256([]byte(name))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Unix(0, 0), NotAfter: time.Unix(0, 0)}
	der, _ := x509.CreateCertificate(nil, template, template, key.Public(), key) // Ed25519 needs no randomness, so nothing can fail.
	return slices.Concat(placeholderMark, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func isPlaceholder(content []byte) bool { return bytes.HasPrefix(content, placeholderMark) }

// assumeContent fills in the Secrets and ConfigMaps that a side lacks: as the
// other side has them, or else with placeholders.
func (s *side) assumeContent(other pool.Content) {
	content := pool.Content{}
	for _, use := range references(&s.pool.Spec) {
		if data, ok := s.content[use.Ref]; ok {
			content[use.Ref] = data
			continue
		}
		if !slices.Contains(s.missing, use.Ref) {
			s.missing, content[use.Ref] = append(s.missing, use.Ref), map[string][]byte{}
		}
		value, ok := other[use.Ref][use.key]
		if !ok {
			value = placeholder(use.Kind + "/" + use.Name + "/" + use.key)
		}
		content[use.Ref][use.key] = value
	}
	s.content = content
}

type reference struct {
	pool.Ref

	key string
}

func references(spec *api.NodePoolSpec) []reference {
	sources := []api.Source{spec.UserData.Source}
	for _, ca := range spec.Node.TrustedCAs {
		sources = append(sources, ca.Source)
	}
	for _, file := range spec.Node.Files {
		sources = append(sources, file.Source)
	}
	for _, unit := range spec.Node.Units {
		sources = append(sources, unit.Source)
	}
	for _, script := range spec.Node.Scripts {
		sources = append(sources, script.Source)
	}
	var all []reference
	for _, source := range sources {
		switch from := source.ContentFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			all = append(all, reference{pool.Ref{Kind: pool.KindSecret, Name: from.SecretKeyRef.Name}, from.SecretKeyRef.Key})
		case from.ConfigMapKeyRef != nil:
			all = append(all, reference{pool.Ref{Kind: pool.KindConfigMap, Name: from.ConfigMapKeyRef.Name}, from.ConfigMapKeyRef.Key})
		}
	}
	return all
}

func (s *side) resolve(running pool.Running) (*pool.Resolved, error) {
	return pool.Resolve(pool.Inputs{Pool: s.pool, Class: s.class, Content: s.content, Running: running})
}

// check takes the function's steps: resolve, check and render. It renders
// without the placeholders that a family would try to parse.
func (s *side) check(running pool.Running) (p *pool.Resolved, warnings []string, err error) {
	if p, err = s.resolve(running); err != nil {
		return nil, nil, err
	}
	if warnings, err = userdata.Check(&p.Boot); err != nil {
		return nil, warnings, err
	}
	known := p.Boot
	known.Files = slices.DeleteFunc(slices.Clone(known.Files), func(f pool.File) bool { return isPlaceholder(f.Content) })
	known.Units = slices.DeleteFunc(slices.Clone(known.Units), func(u pool.Unit) bool { return isPlaceholder(u.Content) })
	known.Scripts = slices.DeleteFunc(slices.Clone(known.Scripts), func(s pool.Script) bool { return isPlaceholder(s.Content) })
	if isPlaceholder(known.UserData.Content) {
		known.UserData = pool.UserData{}
	}
	if _, err = userdata.Render(&known); err != nil {
		return nil, warnings, err
	}
	return p, slices.Concat(warnings, p.Warnings, userdata.Lint(&known), s.leftToTheProvider(p, running)), nil
}

// leftToTheProvider warns of what files cannot settle, and the provider will ask EC2.
func (s *side) leftToTheProvider(p *pool.Resolved, running pool.Running) (warnings []string) {
	for i, name := range s.pool.Spec.InstanceTypes {
		if _, known := slices.BinarySearch(ami.KnownTypes(), name); !known {
			warnings = append(warnings, fmt.Sprintf("spec.instanceTypes[%d]: %s is misspelt, or newer than this program%s", i, name, prose.Suggest(name, ami.KnownTypes())))
		}
	}
	if older := p.Hardware.OlderVersion; older != "" && !s.clusterUnknown && len(running.Groups) == 0 && s.pool.Status.KubernetesVersion == "" {
		warnings = append(warnings, fmt.Sprintf("spec.kubernetesVersion: a new pool cannot start at %s, since EKS creates node groups only at the control plane's %s", older, s.class.Status.Cluster.Version))
	}
	inOneZone := p.Machine.PlacementGroup != "" || p.Machine.CapacityReservation.ID != ""
	if inOneZone && len(p.Shape.SubnetIDs) > 1 && slices.Equal(p.Hardware.Zones, []string{unknownZone}) {
		warnings = append(warnings, "spec.zones: a reservation or a cluster placement group is in one zone, and the class's subnets may be in several: name that zone")
	}
	return warnings
}
