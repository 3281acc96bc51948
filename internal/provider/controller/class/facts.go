package class

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// The steps of a reading, by the field that each is about. Each of the class's own
// images, and each of its optional sets of subnets, is one more.
const (
	stepConnect   = "spec.providerConfigRef"
	stepCluster   = "spec.clusterName"
	stepVPC       = "status.cluster.vpcCIDRs"
	stepSubnets   = "spec.subnetIds"
	stepReleases  = "status.images (EKS's releases)"
	stepLifecycle = "spec.storage.bucket"
)

// A failure is a step that could not be read.
type failure struct {
	step string
	err  error
}

// A reading is one look at a class's facts. They fail one by one, and the last good
// value stands in for one that does, so that pools go on working.
type reading struct {
	// class has the last facts in its status.
	class    *api.NodePoolClass
	identity naming.Identity
	// groups are the class's NodeGroups.
	groups []mr.NodeGroup
	// fleet is the class with its pools. followed is the one that it follows, if that exists.
	fleet    fleet.Class
	followed *fleet.Class
	// conn is nil if there is no way to AWS.
	conn *aws.Client

	// vpc is empty unless the cluster has been read this time.
	vpc string
	// cluster is nil until all of it is known, since a part would give other user data.
	cluster  *api.ClusterFacts
	subnets  []api.SubnetFacts
	images   []api.ImageFacts
	required []api.RequirementFacts
	// wait is the most time until the next reading.
	wait time.Duration
	// expiring are the lifecycle rules that would remove user data.
	expiring []string

	failures []failure
	// incomplete is true if a failure has left a fact with no value at all.
	incomplete bool
}

func (r *reading) read(ctx context.Context) {
	r.readCluster(ctx)
	r.readSubnets(ctx)
	r.readImages(ctx)
	r.readRequirements(ctx)
	r.readLifecycle(ctx)
}

// passed records the outcome of a step.
func (r *reading) passed(step string, err error) bool {
	if err != nil && !slices.ContainsFunc(r.failures, func(f failure) bool { return f.step == step }) {
		r.failures = append(r.failures, failure{step: step, err: err})
	}
	return err == nil
}

func (r *reading) readCluster(ctx context.Context) {
	last := r.class.Status.Cluster
	r.cluster = last
	if r.conn == nil {
		return
	}
	found, err := r.conn.Cluster(ctx, r.identity.Cluster)
	if facts := found.Facts; err == nil && (found.VPC == "" || facts.Endpoint == "" || facts.CertificateAuthority == "" || facts.ServiceCIDR == "") {
		err = fmt.Errorf("EKS has not finished creating %s", r.identity.Cluster)
	}
	if !r.passed(stepCluster, err) {
		return
	}
	r.vpc = found.VPC
	if found.Facts.VPCCIDRs, err = r.conn.VPCRanges(ctx, r.vpc); !r.passed(stepVPC, err) {
		if last == nil {
			return
		}
		found.Facts.VPCCIDRs = last.VPCCIDRs
	}
	r.cluster = &found.Facts
}

// readSubnets reads each set on its own, so that a fault in one reaches only its pools.
func (r *reading) readSubnets(ctx context.Context) {
	read := r.readSubnetSet(ctx, stepSubnets, r.class.Spec.SubnetIDs)
	for i, set := range r.class.Spec.OptionalSubnets {
		read = r.readSubnetSet(ctx, fmt.Sprintf("spec.optionalSubnets[%d].ids", i), set.IDs) && read
	}
	if !read {
		r.subnets = append(r.subnets, r.class.Status.Subnets...)
	}
	slices.SortStableFunc(r.subnets, func(a, b api.SubnetFacts) int { return strings.Compare(a.ID, b.ID) })
	r.subnets = slices.CompactFunc(r.subnets, func(a, b api.SubnetFacts) bool { return a.ID == b.ID })
}

// readSubnetSet needs the cluster, in whose VPC they must be.
func (r *reading) readSubnetSet(ctx context.Context, step string, ids []string) bool {
	if r.vpc != "" {
		if found, err := r.conn.Subnets(ctx, r.vpc, ids); r.passed(step, err) {
			r.subnets = append(r.subnets, found...)
			return true
		}
	}
	for _, id := range ids {
		r.incomplete = r.incomplete || !slices.ContainsFunc(r.class.Status.Subnets, func(s api.SubnetFacts) bool { return s.ID == id })
	}
	return false
}

func (r *reading) readLifecycle(ctx context.Context) {
	if r.conn == nil {
		return
	}
	var err error
	// Only a warning depends on this, so being denied it is no failure.
	if r.expiring, err = r.conn.ExpiringRules(ctx, r.identity.Storage, r.identity.ClusterPrefix()); !aws.IsAccessDenied(err) {
		r.passed(stepLifecycle, err)
	}
}
