package pool

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/rollout/window"
)

// Brakes are what a pool says that takes effect whatever else is wrong with it. They
// need none of the class's facts.
type Brakes struct {
	Paused bool
	// Windows count only if WindowsValid is true.
	Windows      []api.MaintenanceWindow
	WindowsValid bool
	// DeletionPolicy is empty if it would come from a class that is missing.
	DeletionPolicy api.DeletionPolicy
	// Size is zero unless it is in order, and the class's policy allows it.
	Size mr.Scaling
}

// BrakesOf returns a pool's brakes. The class is nil if it does not exist.
func BrakesOf(p *api.NodePool, class *api.NodePoolClass) Brakes {
	r := lenient(p, class)
	b := Brakes{Paused: ptr.Deref(r.spec.Rollout.Paused, false), Windows: r.spec.Rollout.MaintenanceWindows, DeletionPolicy: r.spec.DeletionPolicy}
	if len(b.Windows) == 0 {
		b.Windows = r.class.Rollout.MaintenanceWindows
	}
	b.WindowsValid = (class != nil || len(b.Windows) > 0) && !slices.ContainsFunc(b.Windows, func(w api.MaintenanceWindow) bool { return window.Check(w) != nil })
	if class == nil {
		return b
	}
	b.DeletionPolicy = cmp.Or(b.DeletionPolicy, api.DeletionPolicyDelete)
	size, policy := r.scaling(), r.class.Policy
	if len(r.faults) == 0 && matchesAny(policy.Namespaces, p.Namespace) && size.Max <= cmp.Or(policy.MaxSize, size.Max) {
		b.Size = size
	}
	return b
}

// Place updates where a pool stands in its class. The pool need not be valid.
func Place(standing *mr.Standing, p *api.NodePool, class *api.NodePoolClass) {
	lenient(p, class).place(standing)
}

// LatestRelease returns the newest release or AMI of what a group runs, as far as
// the class knows. The pool need not be valid.
func LatestRelease(p *api.NodePool, class *api.NodePoolClass, runs RunningGroup) string {
	if class == nil || class.Status.Cluster == nil {
		return ""
	}
	r := lenient(p, class)
	if runs.AMIType != mr.AMITypeCustom {
		return ami.Newer(runs.Release, r.imageFacts(runs.AMIType, runs.KubernetesVersion).Release)
	}
	return cmp.Or(r.imageFacts(r.spec.Image.Name, runs.KubernetesVersion).ID, r.imageFacts(r.spec.Image.Name, "").ID)
}

// lenient returns a resolver for a pool whose class may be missing, or unread.
func lenient(p *api.NodePool, class *api.NodePoolClass) *resolver {
	if class == nil {
		class = &api.NodePoolClass{}
	}
	r := &resolver{Inputs: Inputs{Pool: p, Class: class}, class: &class.Spec, facts: &class.Status, spec: p.Spec}
	r.spec.Settings = withDefaults(p.Spec.Settings, class.Spec.Defaults)
	return r
}
