package world

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// syncInterval is how often a repair applies the manifests again.
const syncInterval = 20 * time.Second

// LoseProvider deletes the Provider, and so its CRDs and all of their objects. After a
// time Crossplane installs it again, as a dependency.
func (p *Plane) LoseProvider(down time.Duration) {
	p.uninstalled = true
	if p.provider.pause == nil {
		// Its pod takes a moment to stop, and sees the first deletions.
		p.server.later(min(down, p.world.lag()), p.provider.kill)
	}
	for _, d := range definitions {
		if provided(d.kind) {
			p.server.later(p.world.lag(), func() { p.server.deleteCRD(d) })
		}
	}
	p.server.later(down, p.installProvider)
}

func (p *Plane) installProvider() {
	if !p.uninstalled {
		return
	}
	p.uninstalled = false
	for _, d := range definitions {
		if provided(d.kind) {
			p.server.establish(d)
		}
	}
	if p.provider.pause != nil {
		p.replace(p.provider, leaseDuration)
	}
	p.RestartProvider(time.Second)
}

// LoseFunction deletes the Function. No pool is composed until Repair.
func (p *Plane) LoseFunction() { p.composer.noFunction = true }

// LoseXRD deletes the pools' XRD, as deleting the Configuration does, and so every pool.
func (p *Plane) LoseXRD() { p.server.deleteXRD(definitionOf(api.NodePoolKind)) }

// LoseCRD deletes the CRD of a kind, and so its objects. Crossplane then makes it anew.
func (p *Plane) LoseCRD(kind string) { p.server.deleteCRD(definitionOf(kind)) }

// reestablish is Crossplane making a CRD again that has gone.
func (p *Plane) reestablish(k key, _, after client.Object) {
	if k.kind != crdKind || after != nil {
		return
	}
	d := definitions[slices.IndexFunc(definitions, func(d definition) bool { return d.crd == k.name })]
	p.server.later(p.world.lag(), func() {
		if !p.uninstalled || !provided(d.kind) {
			p.server.establish(d)
		}
	})
}

// Repair installs the packages and applies the manifests, again and again as a GitOps
// tool does, until nothing of them is missing or being deleted.
func (p *Plane) Repair() {
	p.composer.noFunction = false
	p.installProvider()
	p.server.install()
	p.sync()
	// A deletion that was asked for a moment ago may not show yet, so it looks later.
	p.server.later(syncInterval, func() {
		if !p.Intact() {
			p.Repair()
		}
	})
}

// Intact reports whether the packages and all manifests are there, and are not being deleted.
func (p *Plane) Intact() bool {
	missing := func(k key) bool {
		return p.server.objects[k] == nil || p.server.objects[k].GetDeletionTimestamp() != nil
	}
	return !p.uninstalled && !p.composer.noFunction &&
		!slices.ContainsFunc(p.manifests, func(o client.Object) bool { return missing(keyOf(o)) }) &&
		!slices.ContainsFunc(definitions, func(d definition) bool {
			return missing(key{kind: crdKind, name: d.crd}) || (d.xrd != "" && missing(key{kind: xrdKind, name: d.xrd}))
		})
}

// StallCollector delays all that the garbage collector has yet to learn of. A real one
// stalls while it looks for new kinds, and for good while one of them cannot be listed.
func (p *Plane) StallCollector(d time.Duration) { p.server.collectorBack = time.Now().Add(d) }

// EraseReferences makes a pool forget what it has composed, as kubectl replace does.
func (p *Plane) EraseReferences(namespace, name string) {
	pool := p.Pool(namespace, name)
	if pool == nil || p.composer.composites[pool.UID] == nil {
		return
	}
	p.composer.composites[pool.UID].refs = nil
	next := pool.DeepCopy()
	next.Generation++
	p.server.put(keyOf(next), next)
}

// Disown deletes a pool as kubectl delete --cascade=orphan does: what it has composed
// stays, with no owner. The pool stays in Git.
func (p *Plane) Disown(namespace, name string) {
	pool := p.Pool(namespace, name)
	if pool == nil {
		return
	}
	for _, o := range p.server.objects.sorted(func(_ key, o client.Object) bool { return ownedBy(o, pool.UID) }) {
		next := clone(o)
		next.SetOwnerReferences(slices.DeleteFunc(next.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == pool.UID }))
		p.server.put(keyOf(next), next)
	}
	p.server.delete(keyOf(pool))
}

// A Restore says how a dump is brought back.
type Restore struct {
	// PoolsAfter is how long the pools come after all else.
	PoolsAfter time.Duration
	// CollectorAfter is how long the garbage collector takes to start.
	CollectorAfter time.Duration
	// Status and FieldManagers are restored too, as Velero can and kubectl does not.
	Status, FieldManagers bool
}

// Restore dumps the control plane, loses it, and restores the dump to a new one. Every
// object gets a new UID, and keeps the owner references that it had.
func (p *Plane) Restore(how Restore) {
	old, composites := p.server, p.composer.composites
	p.start()
	p.StallCollector(how.CollectorAfter)
	restore := func(o client.Object) {
		k := keyOf(o)
		if p.server.create(o) != nil {
			return
		}
		if how.FieldManagers && old.applied[k] != nil {
			p.server.applied[k] = old.applied[k]
		}
		if next := clone(p.server.objects[k]); how.Status && part(next, "Status").IsValid() {
			part(next, "Status").Set(part(clone(o), "Status"))
			p.server.put(k, next)
		}
		if xr := composites[o.GetUID()]; xr != nil {
			p.composer.composites[p.server.objects[k].GetUID()] = &composite{refs: maps.Clone(xr.refs)}
		}
	}
	for _, o := range old.objects.sorted(func(k key, o client.Object) bool {
		return o.GetDeletionTimestamp() == nil && !slices.Contains([]string{crdKind, xrdKind, "Event"}, k.kind)
	}) {
		if kindOf(o) == api.NodePoolKind {
			p.server.later(how.PoolsAfter, func() { restore(o) })
		} else {
			restore(o)
		}
	}
}
