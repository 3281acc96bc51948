package world

import (
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A Plane is a control plane: an API server, Crossplane and the provider.
type Plane struct {
	// AWSWrites counts the requests to write that it has sent to AWS.
	AWSWrites int

	world    *World
	server   *server
	composer *crossplane
	provider *provider
	// uninstalled is true while the Provider is not installed.
	uninstalled bool
	// pause waits for its moment.
	pause *Pause
	// manifests are what Git holds.
	manifests []client.Object
}

// Twin starts another control plane on the same AWS account, from the manifests that
// this one has now. Later edits reach only the plane that they are applied to.
func (p *Plane) Twin() *Plane {
	twin := &Plane{world: p.world, manifests: slices.Clone(p.manifests)}
	twin.Rebuild()
	return twin
}

// Shutdown loses the control plane, finalizers and all.
func (p *Plane) Shutdown() {
	if p.server != nil {
		p.server.lost = true
		p.provider.kill()
	}
}

// Rebuild loses the control plane, and applies the manifests to a new one.
func (p *Plane) Rebuild() {
	p.start()
	p.sync()
}

// start puts an empty control plane, with the packages, in the place of this one.
func (p *Plane) start() {
	p.Shutdown()
	p.server, p.uninstalled = newServer(p.world), false
	p.server.install()
	p.composer = newCrossplane(p.server)
	p.provider = startProvider(p)
	p.server.watchers = append(p.server.watchers, func(k key, _, after client.Object) { p.provider.notice(k, after) }, p.composer.notice, p.reestablish)
}

func (p *Plane) sync() {
	for _, manifest := range p.manifests {
		_ = p.server.apply(manifest) // Repair tries again.
	}
}

// RestartProvider kills the provider, and starts another after a time.
func (p *Plane) RestartProvider(after time.Duration) {
	if p.provider.pause == nil { // One that is paused has a successor coming.
		p.provider.kill()
		p.replace(p.provider, after)
	}
}

func (p *Plane) replace(old *provider, after time.Duration) {
	p.server.later(after, func() {
		if p.provider == old && !p.uninstalled {
			p.provider = startProvider(p)
		}
	})
}

// Apply creates or edits objects, as from Git. A status in them is ignored. What
// the API server refuses stays in Git, for Repair.
func (p *Plane) Apply(objects ...client.Object) {
	for _, o := range objects {
		p.forget(o)
		p.manifests = append(p.manifests, clone(o))
		_ = p.server.apply(o)
	}
}

// Delete deletes an object, and in the background what it owns.
func (p *Plane) Delete(o client.Object) {
	p.forget(o)
	p.server.delete(keyOf(o))
}

// DeleteInForeground deletes an object after what it owns, as Argo CD does.
func (p *Plane) DeleteInForeground(o client.Object) {
	p.forget(o)
	p.server.deleteInForeground(keyOf(o))
}

// RemoveFinalizers does as a person does to an object that will not go.
func (p *Plane) RemoveFinalizers(o client.Object) {
	if stored := p.server.objects[keyOf(o)]; stored != nil {
		next := clone(stored)
		next.SetFinalizers(nil)
		p.server.put(keyOf(next), next)
	}
}

// Annotate does as kubectl annotate does, to an object that is not in Git.
func (p *Plane) Annotate(o client.Object, key, value string) {
	if stored := p.server.objects[keyOf(o)]; stored != nil {
		next := clone(stored)
		meta.AddAnnotations(next, map[string]string{key: value})
		p.server.put(keyOf(next), next)
	}
}

// DeleteNamespace deletes a namespace with all that is in it. Once it is empty it can be used again.
func (p *Plane) DeleteNamespace(name string) {
	p.manifests = slices.DeleteFunc(p.manifests, func(o client.Object) bool { return o.GetNamespace() == name })
	namespace := metadata(namespaceKind, name)
	_ = p.server.create(namespace) // Only one that is being deleted is stored, as this may be.
	p.server.terminate(keyOf(namespace), func(k key, _ client.Object) bool { return k.namespace == name })
}

func (p *Plane) forget(o client.Object) {
	p.manifests = slices.DeleteFunc(p.manifests, func(manifest client.Object) bool { return keyOf(manifest) == keyOf(o) })
}

// Kube reads from the API server.
func (p *Plane) Kube() client.Reader { return p.server.objects }

// Pool returns a pool as the API server has it, or nil. It must only be read.
func (p *Plane) Pool(namespace, name string) *api.NodePool { return p.server.pool(namespace, name) }

func (s *server) pool(namespace, name string) *api.NodePool {
	p, _ := s.objects[key{api.NodePoolKind, namespace, name}].(*api.NodePool)
	return p
}

// Composed returns all that carries a pool's label, by kind and name. It must only be read.
func (p *Plane) Composed(namespace, name string) []client.Object {
	return p.server.objects.sorted(func(k key, o client.Object) bool { return k.namespace == namespace && poolOf(o) == name })
}
