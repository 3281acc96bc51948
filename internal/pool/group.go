package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/rollout/window"
)

// NamespacePlaceholder stands for the pool's namespace in a class's node role.
const NamespacePlaceholder = api.NamespacePlaceholder

const maxDuration = 720 * time.Hour

// shape returns all of the shape but its AMI type, which the image gives.
func (r *resolver) shape() mr.GroupShape {
	shape := mr.GroupShape{
		NodeRoleARN:   r.role(),
		SubnetIDs:     r.subnets(),
		InstanceTypes: r.spec.InstanceTypes, // In the user's order, which on-demand launches prefer.
		CapacityType:  cmp.Or(r.spec.CapacityType, api.CapacityOnDemand),
	}
	if len(shape.InstanceTypes) == 0 {
		r.faults.Add("spec.instanceTypes", "is empty: name at least one, such as m6i.large")
	}
	if shape.CapacityType == api.CapacityBlock {
		shape.InstanceTypes = nil // EKS wants it in the template.
	}
	return shape
}

func (r *resolver) role() string {
	arn := r.class.RoleFor(r.Pool.Namespace, r.spec.NodeRole)
	if r.spec.NodeRole == "" {
		return arn
	}
	var offered []string
	for _, role := range r.class.OptionalNodeRoles {
		offered = append(offered, role.Name)
	}
	switch account := naming.AccountOf(r.class.NodeRoleARN); {
	case arn == "":
		r.faults.Add("spec.nodeRole", "class %q has no role %q in optionalNodeRoles: choose from %v, or leave it out", r.Class.Name, r.spec.NodeRole, offered)
	case naming.AccountOf(arn) != account:
		r.faults.Add(fmt.Sprintf("class.optionalNodeRoles[%d].arn", slices.Index(offered, r.spec.NodeRole)), "EKS takes no node role from another account: use one of %s", account)
	}
	return arn
}

// subnetSet returns the subnets that the pool chooses from, and the class's field that has them.
func (r *resolver) subnetSet() (ids []string, field string) {
	if ids = r.class.SubnetsFor(r.spec.Subnets); r.spec.Subnets == "" {
		return ids, "class.subnetIds"
	}
	var offered []string
	for _, set := range r.class.OptionalSubnets {
		offered = append(offered, set.Name)
	}
	if len(ids) == 0 {
		r.faults.Add("spec.subnets", "class %q has no set %q in optionalSubnets: choose from %v, or leave it out", r.Class.Name, r.spec.Subnets, offered)
	}
	return ids, fmt.Sprintf("class.optionalSubnets[%d].ids", slices.Index(offered, r.spec.Subnets))
}

func (r *resolver) subnets() []string {
	set, field := r.subnetSet()
	if len(set) == 0 {
		return nil
	}
	var ids, offered, chosen []string
	for _, id := range sorted(set) {
		i := slices.IndexFunc(r.facts.Subnets, func(s api.SubnetFacts) bool { return s.ID == id })
		if i < 0 {
			r.notRead(field, "the zone of "+id)
			return nil
		}
		zone := r.facts.Subnets[i].Zone
		offered = append(offered, zone)
		if len(r.spec.Zones) == 0 || slices.Contains(r.spec.Zones, zone) {
			ids, chosen = append(ids, id), append(chosen, zone)
		}
	}
	for i, zone := range r.spec.Zones {
		if !slices.Contains(offered, zone) {
			r.faults.Add(fmt.Sprintf("spec.zones[%d]", i), "the class has no subnet in %s: choose from %v", zone, sorted(offered))
		}
	}
	if len(sorted(chosen)) > 1 && (r.spec.EFA != nil || r.spec.CapacityType == api.CapacityBlock) {
		r.faults.Add("spec.zones", "EFA and capacity blocks work within one zone: choose one of %v", sorted(chosen))
	}
	return ids
}

func (r *resolver) scaling() mr.Scaling {
	size := r.spec.Size
	least := ptr.Deref(size.Min, min(1, ptr.Deref(size.Initial, 1)))
	s := mr.Scaling{Min: least, Max: size.Max, Initial: min(max(ptr.Deref(size.Initial, least), least), size.Max)}
	if s.Max < 1 || s.Min < 0 || s.Min > s.Max {
		r.faults.Add("spec.size", "min %d and max %d are not in rising order, with max at least 1: correct them", s.Min, s.Max)
	}
	return s
}

// target returns what can change in place. The image and the digest give the rest.
func (r *resolver) target() mr.Target {
	t := mr.Target{
		Labels: r.labels(),
		Taints: r.taints(),
		Tags:   r.tags(),
		Repair: ptr.Deref(r.spec.Repair.Enabled, false),
		Pace:   r.updateConfig(),

		RepairRules: r.repairRules(),
	}
	if n := len(t.Labels) + len(t.Taints) + len(t.Tags); n > naming.MaxScalingTags {
		r.faults.Add("spec.tags", "tags, labels and taints all become tags of the Auto Scaling group, which has room for %d, not %d: remove some", naming.MaxScalingTags, n)
	}
	r.checkWindows("spec.rollout", r.spec.Rollout.MaintenanceWindows)
	r.checkWindows("class.rollout", r.class.Rollout.MaintenanceWindows)
	return t
}

func (r *resolver) updateConfig() mr.Pace {
	config := mr.Pace{Minimal: r.spec.Rollout.Strategy == api.StrategyMinimal}
	n, percent := r.countOrPercent("spec.rollout.maxUnavailable", ptr.Deref(r.spec.Rollout.MaxUnavailable, intstr.FromInt32(1)), 100)
	if percent {
		config.MaxUnavailablePercent = n
	} else {
		config.MaxUnavailable = min(n, r.spec.Size.Max) // EKS refuses more than the group can have.
	}
	return config
}

func (r *resolver) countOrPercent(field string, value intstr.IntOrString, most int64) (n int32, percent bool) {
	digits, percent := strings.CutSuffix(value.String(), "%")
	parsed, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || parsed < 1 || parsed > most || (percent && parsed > 100) {
		r.faults.Add(field, `%s is out of range: use 1 to %d, or "1%%" to "100%%"`, value.String(), most)
		return 0, false
	}
	return int32(parsed), percent
}

// repairRules returns them as EKS would give them back, or nil if there are none.
func (r *resolver) repairRules() *api.Repair {
	const mostNodes = 10_000
	limit := func(field string, value *intstr.IntOrString) *intstr.IntOrString {
		if value == nil {
			return nil
		}
		n, percent := r.countOrPercent(field, *value, mostNodes)
		if percent {
			return new(intstr.FromString(fmt.Sprintf("%d%%", n)))
		}
		return new(intstr.FromInt32(n))
	}
	spec := r.spec.Repair
	rules := api.Repair{MaxParallel: limit("spec.repair.maxParallel", spec.MaxParallel), MaxUnhealthy: limit("spec.repair.maxUnhealthy", spec.MaxUnhealthy)}
	if spec.Overrides != nil && len(*spec.Overrides) > 0 {
		rules.Overrides = spec.Overrides
	}
	if rules == (api.Repair{}) {
		return nil
	}
	if !ptr.Deref(spec.Enabled, false) {
		r.faults.Add("spec.repair.enabled", "is not true, so the limits and overrides would do nothing: set it, or remove them")
	}
	return &rules
}

func (r *resolver) checkWindows(parent string, windows []api.MaintenanceWindow) {
	for i, w := range windows {
		if err := window.Check(w); err != nil {
			r.faults.Add(fmt.Sprintf("%s.maintenanceWindows[%d]", parent, i), "%v", err)
		}
	}
}

// duration returns zero for a field that is left out.
func (r *resolver) duration(field, text string, least time.Duration) metav1.Duration {
	if text == "" {
		return metav1.Duration{}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < least || d > maxDuration {
		r.faults.Add(field, "%s is out of range: use %s to 720h", text, least)
	}
	return metav1.Duration{Duration: d}
}

// gate names a change by the group of its shape, so that the strategy is no part of it.
func (r *resolver) gate(p *Resolved, soak metav1.Duration) mr.Gate {
	rollout := r.spec.Rollout
	gate := mr.Gate{
		Change:             naming.Hash(6, p.Identity.Group(p.Shape), p.Target.Revision, p.Target.KubernetesVersion, p.Target.Release),
		Paused:             ptr.Deref(rollout.Paused, false),
		MaintenanceWindows: rollout.MaintenanceWindows,
		MaxConcurrent:      cmp.Or(r.class.Rollout.MaxConcurrent, api.DefaultMaxConcurrent),
		BlockedRelease:     p.BlockedRelease,
		Soak:               soak,
		Rollback:           rollout.OnFailure == api.OnFailureRollback,
	}
	gate.NeedsApproval = rollout.Approval == api.ApprovalManual && rollout.Approved != gate.Change
	if len(gate.MaintenanceWindows) == 0 {
		gate.MaintenanceWindows = r.class.Rollout.MaintenanceWindows
	}
	if o := rollout.Override; o != nil && o.Change == gate.Change {
		gate.Override = &api.Override{Change: o.Change, Attempt: cmp.Or(o.Attempt, 1), Force: o.Force}
	} else if o != nil && o.Force && o.Change == naming.Edit(gate.Change, p.Scaling.Max, p.Target.Taints) {
		gate.ForceEdit = &api.Override{Change: o.Change, Attempt: cmp.Or(o.Attempt, 1), Force: true}
	}
	return gate
}
