package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// busyPool returns a pool with a history and five nodes, which is more than it started with.
func (s *scene) busyPool() *subject {
	s.t.Helper()
	p := s.running(inS3, file(1))
	p.apply(file(2))
	p.scale(5)
	p.settle()
	s.forget()
	return p
}

// instances names the nodes of all of a pool's groups.
func (p *subject) instances() []string {
	var ids []string
	for _, g := range p.groups() {
		for _, instance := range g.AutoScaling.Instances {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// survive checks that an accident costs no node, and that the pool is then fully in hand
// again: it settles, takes an edit, and can be deleted whole.
func (p *subject) survive(accident func()) {
	s := p.s
	s.t.Helper()
	nodes := p.instances()
	accident()
	p.settle()
	s.want("nodes", nodes, p.instances())
	s.want("writes but for the takeover", []string{}, slices.DeleteFunc(s.writes(), func(op string) bool { return op == "TagResource" }))

	p.apply(file(3))
	p.delete()
	p.awaitGone()
	s.want("leftovers", []string{}, s.AWS.Leftovers())
}

func (s *scene) repair() {
	s.t.Helper()
	s.Repair()
	s.await("the repair", s.Intact)
}

func TestLosingAPackageOrACRDCostsNoNode(t *testing.T) {
	losses := map[string]func(*scene){
		"Provider":            func(s *scene) { s.LoseProvider(20 * time.Second) },
		"ProviderForAnHour":   func(s *scene) { s.LoseProvider(time.Hour) },
		"Function":            func(s *scene) { s.LoseFunction() },
		"XRD":                 func(s *scene) { s.LoseXRD() },
		"XRDWithProviderDown": func(s *scene) { s.RestartProvider(5 * time.Minute); s.LoseXRD() },
		"Everything":          func(s *scene) { s.LoseXRD(); s.LoseFunction(); s.LoseProvider(time.Minute) },
	}
	for _, kind := range []string{api.NodePoolKind, api.NodePoolClassKind, api.ClusterProviderConfigKind, mr.NodeGroupKind, mr.LaunchTemplateKind, mr.ObjectKind} {
		losses["CRDOf"+kind] = func(s *scene) { s.LoseCRD(kind) }
	}
	for name, wait := range map[string]time.Duration{"RepairedAtOnce": 3 * time.Second, "RepairedLater": 2 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			playEach(t, losses, func(s *scene, lose func(*scene)) {
				s.busyPool().survive(func() {
					lose(s)
					s.Run(wait)
					s.repair()
				})
			})
		})
	}
}

func TestRestoringADumpWithStaleOwnersCostsNoNode(t *testing.T) {
	playEach(t, map[string]world.Restore{
		"AllAtOnce":           {},
		"PoolsLast":           {PoolsAfter: 5 * time.Minute},
		"SlowCollector":       {PoolsAfter: time.Minute, CollectorAfter: 20 * time.Minute},
		"CollectorBeforePool": {PoolsAfter: 20 * time.Minute, CollectorAfter: 10 * time.Minute},
		"Velero":              {PoolsAfter: time.Minute, Status: true, FieldManagers: true},
		"VeleroSlowCollector": {PoolsAfter: 5 * time.Minute, CollectorAfter: 20 * time.Minute, Status: true, FieldManagers: true},
		"VeleroPoolsLast":     {PoolsAfter: 20 * time.Minute, CollectorAfter: 10 * time.Minute, Status: true, FieldManagers: true},
	}, func(s *scene, how world.Restore) {
		s.busyPool().survive(func() {
			s.Restore(how)
			s.Run(max(how.PoolsAfter, how.CollectorAfter))
		})
	})
}

func TestARestoredCopyDoesNotDeleteAGroupThatWasTooNewToShow(t *testing.T) {
	for age := range 8 { // Each read draws how far it trails.
		play(t, func(s *scene) {
			s.AWS.Configure(func(o *awssim.Options) { o.Durations.Lag = 29 * time.Second })
			p := s.create("web")
			s.await("the group", func() bool { return count[creation](s) > 0 })
			s.Run(time.Duration(age) * time.Second)
			s.Restore(world.Restore{PoolsAfter: 10 * time.Second, CollectorAfter: 30 * time.Second})
			s.Run(30 * time.Second)
			p.settle()
			s.want("deletions", 0, count[deletion](s))
		})
	}
}

func TestARestoredCopyMakesNoGroupThatWouldGoWithIt(t *testing.T) {
	playEach(t, map[string]bool{"WithStatus": true, "Without": false}, func(s *scene, status bool) {
		p := s.create("web")
		s.await("the template", func() bool { return count[ec2.CreateLaunchTemplateInput](s) > 0 })
		s.Restore(world.Restore{PoolsAfter: 10 * time.Second, CollectorAfter: 5 * time.Minute, Status: status})
		s.Run(5 * time.Minute)
		p.settle()
		s.want("creations and deletions", []int{1, 0}, []int{count[creation](s), count[deletion](s)})
	})
}

func TestResourcesThatAreDeletedByHandComeBackWithNoNodeTouched(t *testing.T) {
	playEach(t, map[string]func(client.Object) bool{
		"NodeGroup":      func(o client.Object) bool { _, ok := o.(*mr.NodeGroup); return ok },
		"LaunchTemplate": func(o client.Object) bool { _, ok := o.(*mr.LaunchTemplate); return ok },
		"Object":         func(o client.Object) bool { _, ok := o.(*mr.Object); return ok },
		"All":            func(client.Object) bool { return true },
	}, func(s *scene, chosen func(client.Object) bool) {
		p := s.busyPool()
		p.survive(func() {
			for _, o := range s.Composed(namespace, p.name) {
				if chosen(o) {
					s.Delete(o)
				}
			}
		})
		for _, o := range s.Composed(namespace, p.name) {
			if o.GetDeletionTimestamp() != nil {
				s.t.Errorf("%T %s is still being deleted", o, o.GetName())
			}
		}
	})
}

// A namespace's objects go one kind after another, so the pool may outlive its resources by a moment.
func TestAnEarlierDeletionByHandDoesNotLeaveADeletedPoolsNodes(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		group := func() client.Object {
			all := s.Composed(namespace, p.name)
			return all[slices.IndexFunc(all, func(o client.Object) bool { _, ok := o.(*mr.NodeGroup); return ok })]
		}
		deleteResources := func() {
			for _, o := range s.Composed(namespace, p.name) {
				s.Delete(o)
			}
		}
		s.Delete(group())
		s.Run(5 * time.Second)
		s.RemoveFinalizers(group())
		p.settle()
		deleteResources()
		s.Run(5 * time.Second)
		s.Delete(s.Pool(namespace, p.name))
		s.rest()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestAPoolTakesBackResourcesThatHaveLostTheirOwner(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		p.survive(func() {
			s.Disown(namespace, p.name)
			s.polls(1)
			s.repair()
		})
	})
}

func TestAPoolWhoseReferencesAreErasedFindsWhatIsItsOwn(t *testing.T) {
	t.Run("Settled", func(t *testing.T) {
		play(t, func(s *scene) {
			p := s.busyPool()
			p.survive(func() { s.EraseReferences(namespace, p.name) })
		})
	})
	t.Run("WithAReplacement", func(t *testing.T) {
		play(t, func(s *scene) {
			p := s.busyPool()
			p.watchCapacity(5)
			s.EraseReferences(namespace, p.name)
			p.apply(otherTypes)
		})
	})
	t.Run("WithANewPayload", func(t *testing.T) {
		play(t, func(s *scene) {
			s.secret(script("one"))
			p := s.running(rotating)
			s.EraseReferences(namespace, p.name)
			s.secret(script("two"))
			p.settle()
			secrets := slices.DeleteFunc(s.Composed(namespace, p.name), func(o client.Object) bool { _, ok := o.(*corev1.Secret); return !ok })
			s.want("payload Secrets", 1, len(secrets))
		})
	})
}

func TestEveryWayOfDeletingAPoolDeletesItsNodesUnlessItIsOrphan(t *testing.T) {
	ways := map[string]func(*subject){
		"Background":    (*subject).delete,
		"Foreground":    func(p *subject) { p.s.DeleteInForeground(p.manifest()) },
		"Namespace":     func(p *subject) { p.s.DeleteNamespace(namespace) },
		"SlowCollector": func(p *subject) { p.s.StallCollector(20 * time.Minute); p.delete() },
		"NamespaceWithProviderDown": func(p *subject) {
			p.s.RestartProvider(10 * time.Minute)
			p.s.DeleteNamespace(namespace)
		},
	}
	t.Run("Delete", func(t *testing.T) {
		playEach(t, ways, func(s *scene, remove func(*subject)) {
			p := s.busyPool()
			remove(p)
			p.awaitGone()
			s.want("leftovers", []string{}, s.AWS.Leftovers())
		})
	})
	t.Run("Orphan", func(t *testing.T) {
		playEach(t, ways, func(s *scene, remove func(*subject)) {
			p := s.running(inS3, orphan)
			remove(p)
			p.awaitGone()
			s.wantWrites()
		})
	})
}

func TestANamespaceTakesItsPoolsNodesInWhateverOrderItIsEmptied(t *testing.T) {
	for seed := range uint64(8) {
		play(t, func(s *scene) {
			p := s.running(inS3)
			s.Chaos.Lag = 20 * time.Second
			s.DeleteNamespace(namespace)
			p.awaitGone()
			s.want("leftovers", []string{}, s.AWS.Leftovers())
		}, func(o *world.Options) { o.Seed = seed })
	}
}

// groupSeen reports whether the provider has seen a NodeGroup of the pool that exists now.
func (p *subject) groupSeen() bool {
	pool := p.s.Pool(namespace, p.name)
	return pool != nil && slices.ContainsFunc(p.resources(), func(r mr.Resource) bool {
		_, isGroup := r.(*mr.NodeGroup)
		return isGroup && metav1.IsControlledBy(r, pool) && len(r.GetFinalizers()) > 0
	})
}

func TestDeletingAPoolThatHasNotBeenTakenOverLeavesItsNodes(t *testing.T) {
	play(t, func(s *scene) {
		p := s.busyPool()
		p.survive(func() {
			s.Rebuild()
			s.await("the provider to see the group", p.groupSeen)
			p.delete()
			p.awaitGone()
			s.polls(1)
			s.wantWrites()
			s.Apply(p.manifest())
		})
	})
}
