package awssim

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// A Defect is something wrong with a group's nodes that AWS does not report.
type Defect string

// The defects.
const (
	// NoKubeProxy: Windows nodes have a role whose one access entry is for Linux.
	NoKubeProxy Defect = "NoKubeProxy"
	// NoEFATraffic: the adapters have only the security group of a cluster from before 1.33.
	NoEFATraffic Defect = "NoEFATraffic"
	// DistrustsCluster: a node lacks the CA that the API server's certificate is now from.
	DistrustsCluster Defect = "DistrustsCluster"
)

// firstWithEFARule is the first minor version whose clusters' security group lets EFA's traffic out.
const firstWithEFARule = 33

// AppendCA begins a rotation: the cluster's bundle gains a certificate, in PEM.
func (s *Sim) AppendCA(name string, certificate []byte) error {
	s.enter()
	defer s.leave()
	c := s.clusters[name]
	if c == nil {
		return fmt.Errorf("there is no cluster %s", name)
	}
	bundle, err := base64.StdEncoding.DecodeString(c.CertificateAuthority)
	c.CertificateAuthority = base64.StdEncoding.EncodeToString(append(bundle, certificate...))
	c.nextCA = certificate
	return err
}

// ActivateCA has the API server change to the certificate that was appended, as AWS does by itself in the end.
func (s *Sim) ActivateCA(name string) {
	s.enter()
	defer s.leave()
	if c := s.clusters[name]; c != nil {
		c.activeCA = c.nextCA
	}
}

// Defects returns those of a node group.
func (s *Sim) Defects(cluster, name string) []Defect {
	s.enter()
	defer s.leave()
	g := s.groups.live(groupKey(cluster, name))
	if g == nil || g.asg == nil {
		return nil
	}
	var found []Defect
	if g.os() == Windows && g.entry != Windows {
		found = append(found, NoKubeProxy)
	}
	if slices.ContainsFunc(g.asg.launches.data.NetworkInterfaces, func(nic ec2types.LaunchTemplateInstanceNetworkInterfaceSpecification) bool {
		ownGroup := slices.ContainsFunc(nic.Groups, func(id string) bool { return id != g.cluster.SecurityGroupID })
		return value(nic.InterfaceType) != "interface" && nic.InterfaceType != nil && !ownGroup && minor(g.cluster.Version) < firstWithEFARule
	}) {
		found = append(found, NoEFATraffic)
	}
	if ca := g.cluster.activeCA; ca != nil && slices.ContainsFunc(g.asg.instances, func(i *instance) bool { return !s.bootsWith(i.from, ca) }) {
		found = append(found, DistrustsCluster)
	}
	return found
}

// bootsWith reports whether a version's user data, or an object that it names, has some text.
func (s *Sim) bootsWith(v *version, text []byte) bool {
	texts := Decode(v.userData)
	for _, ref := range v.references() {
		texts = append(texts, Decode(value(value(s.buckets[ref.Bucket]).objects[ref.Key].current()).body)...)
	}
	return slices.ContainsFunc(texts, func(in []byte) bool { return bytes.Contains(in, text) })
}

// entryFor returns the kind of access entry that a new group's role has: the first group that uses a role makes it.
func (s *Sim) entryFor(g *group) OS {
	for _, other := range s.groups.allLive() {
		if other.cluster == g.cluster && value(other.spec.NodeRole) == value(g.spec.NodeRole) {
			return other.entry
		}
	}
	return g.os()
}
