package pool

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

const (
	defaultHistoryLimit = 2
	// maxName is the length of a label's value, which is what a pool's name becomes.
	maxName = 63
)

// ClassName returns the name of a pool's class.
func ClassName(spec *api.NodePoolSpec) string {
	return cmp.Or(spec.ClassName, api.DefaultName)
}

// withDefaults fills in what a pool's settings leave out.
func withDefaults(own, defaults api.Settings) api.Settings { return change.WithDefaults(own, defaults) }

// A resolver collects faults as it goes, so that all are reported at once.
type resolver struct {
	Inputs

	class *api.NodePoolClassSpec
	facts *api.NodePoolClassStatus
	// spec is the pool's, with the class's defaults filled in.
	spec api.NodePoolSpec
	// nth says which of the running groups of the pool's shape is taken for its own.
	nth    int
	faults Faults
}

// Resolve validates and normalises a pool. Its error is a Faults.
func Resolve(in Inputs) (*Resolved, error) {
	if err := checkClass(in); err != nil {
		return nil, err
	}
	p, err := chooseGroup(in)
	if err == nil {
		liftBrakes(p, in.Running)
	}
	return p, err
}

// resolveFor resolves a pool for one of the groups of its shape. Even with an error, the
// result has the pool's identity and shape.
func resolveFor(in Inputs, nth int) (*Resolved, error) {
	r := &resolver{Inputs: in, class: &in.Class.Spec, facts: &in.Class.Status, spec: in.Pool.Spec, nth: nth}
	r.spec.Settings = withDefaults(in.Pool.Spec.Settings, r.class.Defaults)
	r.spec.InstanceTypes = unique(r.spec.InstanceTypes) // A repeat would rename the group, and EKS refuses one.
	if !in.IgnorePolicy {
		r.checkPolicy()
	}
	if len(in.Pool.Name) > maxName {
		r.faults.Add("metadata.name", "is longer than %d characters: shorten it", maxName)
	}

	p := &Resolved{
		Identity:       naming.InClass(r.class, in.Pool.Namespace, in.Pool.Name),
		Class:          in.Class.Name,
		ProviderConfig: cmp.Or(r.class.ProviderConfigRef.Name, api.DefaultName),
		HistoryLimit:   ptr.Deref(r.spec.RevisionHistoryLimit, defaultHistoryLimit),
		Orphan:         r.spec.DeletionPolicy == api.DeletionPolicyOrphan,
		BlueGreen:      r.spec.Rollout.Strategy == api.StrategyBlueGreen,
		Drain:          mr.Drain{ClusterAccess: r.class.ClusterAccess != nil, Deadline: r.duration("spec.rollout.deadline", r.spec.Rollout.Deadline, time.Second)},
		RestartedAt:    r.spec.Rollout.RestartedAt,
		Sources:        resolved.Sources{Own: &in.Pool.Spec.Settings, Merged: &r.spec.Settings, Class: in.Class},
	}
	p.Boot.Pool, p.Boot.Cluster = p.Identity, r.cluster()
	p.Shape, p.Scaling, p.Target = r.shape(), r.scaling(), r.target()
	r.resolveMachine(p, r.resolveImage(p))
	r.resolveBoot(p)
	p.Target.Hints, p.Hardware = hints(p), r.hardware(p)
	r.checkTypes()
	r.checkRequired()
	r.warnOfRelease(p)
	r.place(&p.Standing)
	soak := r.duration("spec.rollout.soak", r.spec.Rollout.Soak, 0)
	if err := r.faults.Err(); err != nil {
		return p, err
	}

	r.advise(p)
	r.chooseRevision(p)
	p.Boot.Revision = p.Target.Revision
	p.Target.Gate = r.gate(p, soak)
	return p, nil
}

// place says where the pool stands in its class.
func (r *resolver) place(standing *mr.Standing) {
	stage, at, err := fleet.StageOf(r.class.Rollout.Stages, r.Pool)
	if err != nil {
		r.faults.Add(fmt.Sprintf("class.rollout.stages[%d]", at), "%v: correct it", err)
	}
	standing.Basis, standing.Stage = fleet.Basis(r.Class), stage
}

func checkClass(in Inputs) error {
	name := ClassName(&in.Pool.Spec)
	var faults Faults
	switch {
	case in.Class == nil:
		faults.addAsf(api.ReasonClassNotFound, "spec.className", "there is no NodePoolClass %q: create it, or name one that exists", name)
	case in.Class.Status.Cluster == nil:
		faults.addAsf(api.ReasonClassNotReady, "spec.className",
			"the provider has not yet read the version, endpoint and CA of cluster %q: wait, or see the conditions of NodePoolClass %q", in.Class.Spec.ClusterName, name)
	}
	return faults.Err()
}

func (r *resolver) cluster() Cluster {
	facts := r.facts.Cluster
	services, err := netip.ParsePrefix(facts.ServiceCIDR)
	if err != nil {
		r.notRead("class.status.cluster.serviceCIDR", "the cluster's range of service addresses")
		return Cluster{}
	}
	return Cluster{
		Endpoint:             facts.Endpoint,
		CertificateAuthority: facts.CertificateAuthority,
		ServiceCIDR:          facts.ServiceCIDR,
		DNS:                  DNSAddress(facts.ServiceCIDR),
		IPv6:                 services.Addr().Is6(),
		VPCCIDRs:             sorted(facts.VPCCIDRs),
		PublicOnly:           !ptr.Deref(facts.PrivateEndpoint, true),
	}
}

// notRead records that the class's status lacks something that the pool needs.
func (r *resolver) notRead(field, what string) {
	r.faults.addAsf(api.ReasonClassNotReady, field, "the provider has not yet read %s: wait, or see the conditions of NodePoolClass %q", what, r.Class.Name)
}

// unique returns a list in its own order, without repeats.
func unique(items []string) []string {
	var kept []string
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// sorted returns a list as a set, so that neither order nor repeats matter.
func sorted(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// DNSAddress returns where EKS puts the cluster's DNS service in its range, or nothing if that is no range.
func DNSAddress(serviceCIDR string) string {
	services, err := netip.ParsePrefix(serviceCIDR)
	if err != nil {
		return ""
	}
	address := services.Masked().Addr().AsSlice()
	address[len(address)-1] = 10
	dns, _ := netip.AddrFromSlice(address)
	return dns.String()
}
