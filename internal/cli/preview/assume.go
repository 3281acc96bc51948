package preview

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

const (
	// anyVersion is a control plane's version where nothing hints at one.
	anyVersion = "1.35"
	// unknownAMI starts the ID that stands for an SSM parameter's value.
	unknownAMI = "ami-00000000"
	// unknownZone stands for all zones that a pool does not name.
	unknownZone = "other"
)

// A side is one pool with all that it depends on, before or after an edit.
// What the files lack is made up, in the same way on both sides.
type side struct {
	pool *api.NodePool
	// class is nil if there is none.
	class   *api.NodePoolClass
	content pool.Content

	// clusterUnknown is true if the cluster's facts are made up.
	clusterUnknown bool
	// zonesUnknown is true if a subnet's zone is made up, and that matters.
	zonesUnknown bool
	// missing lists the Secrets and ConfigMaps that are not in this side's files.
	missing []pool.Ref
}

// version returns what the pool, or else its class, says of the Kubernetes version.
func (s *side) version() string {
	return cmp.Or(s.pool.Spec.KubernetesVersion, s.class.Spec.Defaults.KubernetesVersion)
}

func (s *side) release() string {
	return cmp.Or(s.pool.Spec.Image.Release, s.class.Spec.Defaults.Image.Release)
}

func (s *side) family() api.Family {
	return cmp.Or(s.pool.Spec.Image.Family, s.class.Spec.Defaults.Image.Family)
}

func (s *side) zones() []string {
	if s.pool.Spec.Zones == nil {
		return s.class.Spec.Defaults.Zones
	}
	return s.pool.Spec.Zones
}

func (s *side) needsOneZone() bool {
	own, defaults := &s.pool.Spec, &s.class.Spec.Defaults
	return cmp.Or(own.EFA, defaults.EFA) != nil || cmp.Or(own.CapacityType, defaults.CapacityType) == api.CapacityBlock
}

// assumeFacts gives the sides of one pool copies of their classes, each with a
// status that covers its spec.
func assumeFacts(sides ...*side) {
	sides = slices.DeleteFunc(slices.Clone(sides), func(s *side) bool { return s.class == nil })
	var lender *api.NodePoolClass
	for _, s := range slices.Backward(sides) {
		if s.class.Status.Cluster != nil {
			lender = s.class
		}
	}
	version, zones := plausibleVersion(sides), plausibleZones(sides)
	for _, s := range sides {
		s.class = s.class.DeepCopy()
		status := &s.class.Status
		if status.Cluster == nil {
			if lender != nil {
				*status = *lender.Status.DeepCopy()
			}
			s.assumeRequired(lender)
		}
		if status.Cluster == nil {
			s.clusterUnknown = true
			status.Cluster = &api.ClusterFacts{
				Version: version, Endpoint: resolved.AssumedEndpoint, ServiceCIDR: "172.20.0.0/16", SecurityGroupID: "sg-00000000",
				CertificateAuthority: base64.StdEncoding.EncodeToString(placeholder("cluster")),
			}
		}
		s.assumeSubnets(zones)
		s.assumeImages(lender)
	}
}

// plausibleVersion returns a version of the control plane that the pool does not rule out.
func plausibleVersion(sides []*side) string {
	named, fallback := "", anyVersion
	for _, s := range sides {
		for _, version := range []string{s.version(), ami.VersionOf(s.family(), s.release()), s.pool.Status.KubernetesVersion} {
			if version != api.VersionCluster {
				named = ami.Newer(named, version)
			}
		}
		if _, last := (ami.Image{Family: s.family()}).Versions(); last != "" {
			fallback = last
		}
	}
	return cmp.Or(named, fallback)
}

func plausibleZones(sides []*side) []string {
	var zones []string
	for _, s := range sides {
		zones = append(zones, s.zones()...)
	}
	if len(zones) == 0 || !slices.ContainsFunc(sides, (*side).needsOneZone) {
		zones = append(zones, unknownZone)
	}
	return slices.Compact(slices.Sorted(slices.Values(zones)))
}

// assumeSubnets puts a subnet of unknown zone in every zone at once. Whatever
// edit might change the pool's subnets then does.
func (s *side) assumeSubnets(zones []string) {
	spec := &s.class.Spec
	chosen := cmp.Or(s.pool.Spec.Subnets, spec.Defaults.Subnets)
	spec.SubnetIDs = s.assumeZones(spec.SubnetIDs, zones, chosen == "")
	for i, set := range spec.OptionalSubnets {
		spec.OptionalSubnets[i].IDs = s.assumeZones(set.IDs, zones, chosen == set.Name)
	}
}

// assumeZones returns what stands for one set of subnets. chosen is true if it is the pool's.
func (s *side) assumeZones(set, zones []string, chosen bool) (ids []string) {
	status := &s.class.Status
	for _, id := range set {
		if slices.ContainsFunc(status.Subnets, func(known api.SubnetFacts) bool { return known.ID == id }) {
			ids = append(ids, id)
			continue
		}
		s.zonesUnknown = s.zonesUnknown || (chosen && len(s.zones()) > 0)
		for _, zone := range zones {
			ids = append(ids, id+"/"+zone)
			status.Subnets = append(status.Subnets, api.SubnetFacts{ID: id + "/" + zone, Zone: zone})
		}
	}
	return ids
}

// assumeImages drops the facts that were found for what an image was before,
// and makes up those that are missing.
func (s *side) assumeImages(lender *api.NodePoolClass) {
	status := &s.class.Status
	for _, image := range s.class.Spec.Images {
		edited := lender != nil && !slices.Contains(lender.Spec.Images, image)
		status.Images = slices.DeleteFunc(status.Images, func(facts api.ImageFacts) bool {
			if image.ID != "" {
				return facts.Name == image.Name && facts.ID != image.ID
			}
			return facts.Name == image.Name && edited && slices.Contains(lender.Status.Images, facts)
		})
		// The first facts that match count, so these only fill gaps.
		for _, version := range ami.Supported(status.Cluster.Version) {
			parameter := strings.ReplaceAll(image.SSMParameter, ami.VersionPlaceholder, version)
			id := cmp.Or(image.ID, unknownAMI+naming.Hash(9, parameter))
			status.Images = append(status.Images, api.ImageFacts{Name: image.Name, KubernetesVersion: version, ID: id, SSMParameter: image.SSMParameter})
		}
	}
}
