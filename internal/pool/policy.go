package pool

import (
	"fmt"
	"path"
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
)

// checkPolicy judges what the pool itself wrote. What the class's defaults add
// is the platform team's own choice.
func (r *resolver) checkPolicy() {
	policy, spec := r.class.Policy, &r.Pool.Spec
	if !matchesAny(policy.Namespaces, r.Pool.Namespace) {
		r.refusef("metadata.namespace", "namespaces", "%q may not use this class; allowed: %v", r.Pool.Namespace, policy.Namespaces)
	}
	for i, instanceType := range spec.InstanceTypes {
		if !matchesAny(policy.InstanceTypes, instanceType) {
			r.refusef(fmt.Sprintf("spec.instanceTypes[%d]", i), "instanceTypes", "%s is not allowed; allowed: %v", instanceType, policy.InstanceTypes)
		}
	}
	if policy.MaxSize > 0 && spec.Size.Max > policy.MaxSize {
		r.refusef("spec.size.max", "maxSize", "%d is too many; allowed: at most %d", spec.Size.Max, policy.MaxSize)
	}

	for _, f := range change.Fields {
		if f.Capability != "" && f.Uses(spec) && !slices.Contains(policy.Allow, f.Capability) {
			r.refusef("spec."+f.Path, "allow", "remove it, or ask the platform team to allow %s; allowed: %v", f.Capability, policy.Allow)
		}
	}
}

func (r *resolver) refusef(field, rule, format string, args ...any) {
	r.faults.addAsf(api.ReasonPolicyViolated, field, "refused by policy.%s of class %q: %s", rule, r.Class.Name, fmt.Sprintf(format, args...))
}

// matchesAny is true for no patterns, which is no limit. A malformed pattern
// matches nothing.
func matchesAny(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
