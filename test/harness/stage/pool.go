package stage

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// A Pool finds one NodePool in Kubernetes and in AWS, whether or not it exists.
type Pool struct {
	Namespace, Name string

	stage *Stage
}

// Pool returns the pool of a name.
func (s *Stage) Pool(namespace, name string) Pool {
	return Pool{Namespace: namespace, Name: name, stage: s}
}

func (p Pool) String() string { return p.Namespace + "/" + p.Name }

// A Check says what is not yet true of a pool.
type Check func(*api.NodePool) error

// Condition returns a pool's condition, which is Unknown if it has none.
func Condition(pool *api.NodePool, t xpv2.ConditionType) xpv2.Condition {
	return (&xpv2.ConditionedStatus{Conditions: pool.Status.Conditions}).GetCondition(t)
}

// Reason checks the reason of a condition, and that its message has some words.
func Reason(t xpv2.ConditionType, reason xpv2.ConditionReason, words ...string) Check {
	return func(pool *api.NodePool) error {
		c := Condition(pool, t)
		if c.Reason != reason || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Message, w) }) {
			return fmt.Errorf("want %s to be %s and to say %q", t, reason, words)
		}
		return nil
	}
}

// Ready checks that nodes serve.
func Ready(pool *api.NodePool) error {
	if Condition(pool, xpv2.TypeReady).Status != corev1.ConditionTrue {
		return errors.New("want it to be Ready")
	}
	return nil
}

// Synced checks that the function has answered, and that Crossplane has applied the answer.
func Synced(pool *api.NodePool) error {
	return Reason(xpv2.TypeSynced, xpv2.ReasonReconcileSuccess)(pool)
}

// Settled checks that a healthy pool runs what its spec says.
func Settled(pool *api.NodePool) error {
	if s := pool.Status; s.CurrentRevision == "" || s.CurrentRevision != s.TargetRevision || s.PendingChange != nil {
		return fmt.Errorf("want it to run revision %q with no change pending; it runs %q", s.TargetRevision, s.CurrentRevision)
	}
	return errors.Join(Ready(pool), Synced(pool),
		Reason(api.TypeProgressing, api.ReasonSettled)(pool),
		Reason(api.TypeDegraded, api.ReasonHealthy)(pool))
}

// Past checks that a pool's target is no longer a revision. An edit of a Secret
// or a ConfigMap shows in nothing else.
func Past(revision string) Check {
	return func(pool *api.NodePool) error {
		if pool.Status.TargetRevision == revision {
			return fmt.Errorf("want a revision after %s", revision)
		}
		return nil
	}
}

// Await returns the pool once its status is of its present spec, and passes the checks.
func (p Pool) Await(ctx context.Context, checks ...Check) (pool *api.NodePool, err error) {
	err = p.stage.Await(ctx, func(ctx context.Context) error {
		pool = &api.NodePool{}
		if err := p.stage.Client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.Name}, pool); err != nil {
			return err
		}
		var errs error
		if !pool.Current() {
			errs = fmt.Errorf("want a status of generation %d", pool.Generation)
		}
		for _, check := range checks {
			errs = errors.Join(errs, check(pool))
		}
		if errs != nil {
			return fmt.Errorf("pool %s: %w\nit has %s", p, errs, summary(pool.Status.Conditions))
		}
		return nil
	})
	return pool, err
}

// Delete asks for the pool's deletion.
func (p Pool) Delete(ctx context.Context, options ...client.DeleteOption) error {
	return p.stage.Client.Delete(ctx, &api.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}}, options...)
}

// A Footprint is what a pool has in AWS.
type Footprint struct {
	Groups []awssim.Group
	// Template is nil if there is none.
	Template *awssim.Template
	// Objects includes keys that have only old versions or delete markers.
	Objects []awssim.Object
}

// InAWS returns what the pool has in AWS now.
func (p Pool) InAWS() Footprint {
	var f Footprint
	now := p.stage.AWS.Snapshot()
	identity := naming.Identity{Cluster: awssim.DefaultCluster, Namespace: p.Namespace, Name: p.Name}
	for _, g := range now.Groups {
		if identity.Owns(g.Tags) {
			f.Groups = append(f.Groups, g)
		}
	}
	f.Template = now.Template(identity.Template())
	for _, o := range now.Objects {
		if strings.HasSuffix(path.Dir(o.Key), "/"+p.String()) {
			f.Objects = append(f.Objects, o)
		}
	}
	return f
}

// Empty is an error if the footprint holds anything.
func (f Footprint) Empty() error {
	if len(f.Groups) > 0 || f.Template != nil || len(f.Objects) > 0 {
		return fmt.Errorf("want nothing in AWS, got %d groups, %d template versions and %d objects", len(f.Groups), len(f.Versions()), len(f.Objects))
	}
	return nil
}

// Versions returns the template's versions, oldest first.
func (f Footprint) Versions() []awssim.Version {
	if f.Template == nil {
		return nil
	}
	return f.Template.Versions
}

// AwaitVersions returns the footprint once it has so many template versions, and
// exactly the objects that they name.
func (p Pool) AwaitVersions(ctx context.Context, want int) (f Footprint, err error) {
	err = p.stage.Await(ctx, func(context.Context) error {
		f = p.InAWS()
		var named, stored []string
		for _, v := range f.Versions() {
			for _, ref := range v.References {
				named = append(named, ref.Key)
			}
		}
		for _, o := range f.Objects {
			stored = append(stored, o.Key)
		}
		slices.Sort(named)
		if len(f.Versions()) != want || !slices.Equal(slices.Compact(named), stored) {
			return fmt.Errorf("pool %s: want %d versions, each with its object; got %d that name %v, and objects %v", p, want, len(f.Versions()), named, stored)
		}
		return nil
	})
	return f, err
}

// Revision returns the revision that a template version holds.
func Revision(v awssim.Version) string {
	info, _ := naming.ParseDescription(v.Description)
	return info.Revision
}
