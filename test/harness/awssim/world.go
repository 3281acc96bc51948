package awssim

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"slices"
	"time"
)

// The default world.
const (
	DefaultAccount = "111122223333"
	DefaultRegion  = "eu-west-1"
	// DefaultCluster runs DefaultVersion in DefaultVPC, which has the two subnets.
	DefaultCluster       = "prod"
	DefaultVersion       = "1.33"
	DefaultVPC           = "vpc-0a1b2c3d4e5f60000"
	DefaultSubnetA       = "subnet-0a1b2c3d4e5f60001"
	DefaultSubnetB       = "subnet-0a1b2c3d4e5f60002"
	DefaultSecurityGroup = "sg-0123456789abcdef0"
	DefaultNodeRole      = "arn:aws:iam::111122223333:role/prod-node"
	// DefaultBucket is not versioned.
	DefaultBucket = "prod-user-data"
	// DefaultRelease is the newest release of AL2023 for DefaultVersion, and PreviousRelease the other.
	DefaultRelease  = "1.33.5-20261201"
	PreviousRelease = "1.33.4-20261101"
	FlatcarImage    = "ami-0123456789abcdef0"
	GoldenImage     = "ami-0123456789abcdef1"
)

// Credentials is a shared credentials file that the simulator accepts.
const Credentials = "[default]\naws_access_key_id = SIMULATED\naws_secret_access_key = simulated\n"

//go:embed cluster-ca.crt
var clusterCA []byte

// A Cluster is an EKS control plane. An empty field is as in the default cluster.
type Cluster struct {
	Name, Version string
	// Status is ACTIVE by default. One that is CREATING has no endpoint or authority yet.
	Status   string
	Endpoint string
	// CertificateAuthority is PEM in base64.
	CertificateAuthority string
	// ServiceCIDR makes it an IPv6 cluster if it is an IPv6 range.
	ServiceCIDR          string
	VPC, SecurityGroupID string
}

type cluster struct {
	Cluster

	created time.Time
	// nextCA is the certificate that a rotation has appended, and activeCA that once it is in use.
	nextCA, activeCA []byte
	// attached says that something answers for the cluster's Nodes.
	attached bool
}

// A Subnet is in DefaultVPC unless it says otherwise.
type Subnet struct{ ID, Zone, VPC string }

// An Image is an AMI, by default for x86_64 with its root at /dev/xvda.
type Image struct {
	ID, Name, Architecture, RootDeviceName string
	// DataDeviceName is that of a second volume, as Bottlerocket has.
	DataDeviceName string
	// RootGiB is the size of the root's snapshot: by default 20, or 2 beside a second volume.
	RootGiB int32

	created time.Time
}

func (s *Sim) seed() {
	s.AddVPC(DefaultVPC, "10.0.0.0/16")
	s.AddSubnet(Subnet{ID: DefaultSubnetA, Zone: s.opts.Region + "a"})
	s.AddSubnet(Subnet{ID: DefaultSubnetB, Zone: s.opts.Region + "b"})
	s.AddCluster(Cluster{Name: DefaultCluster})
	s.AddImage(Image{ID: FlatcarImage, Name: "flatcar"})
	s.AddImage(Image{ID: GoldenImage, Name: "golden"})
	s.AddBucket(Bucket{Name: DefaultBucket})
}

// AddCluster adds a cluster, or replaces the facts of one and keeps its groups.
func (s *Sim) AddCluster(c Cluster) {
	s.enter()
	defer s.leave()
	c.Version = cmp.Or(c.Version, DefaultVersion)
	c.Status = cmp.Or(c.Status, "ACTIVE")
	c.Endpoint = cmp.Or(c.Endpoint, "https://0123ABCD.gr7."+s.opts.Region+".eks.amazonaws.com")
	c.CertificateAuthority = cmp.Or(c.CertificateAuthority, base64.StdEncoding.EncodeToString(clusterCA))
	c.ServiceCIDR = cmp.Or(c.ServiceCIDR, "172.20.0.0/16")
	c.VPC = cmp.Or(c.VPC, DefaultVPC)
	c.SecurityGroupID = cmp.Or(c.SecurityGroupID, DefaultSecurityGroup)
	if s.clusters[c.Name] == nil {
		s.clusters[c.Name] = &cluster{created: s.now}
	}
	s.clusters[c.Name].Cluster = c
}

// DeleteCluster deletes a control plane. Like EKS, it refuses one that has node groups.
func (s *Sim) DeleteCluster(name string) error {
	for _, g := range s.Snapshot().Groups {
		if g.Cluster == name {
			return fmt.Errorf("cluster %s still has node group %s", name, g.Name)
		}
	}
	s.enter()
	defer s.leave()
	delete(s.clusters, name)
	return nil
}

// UpgradeCluster moves a control plane to a Kubernetes version. Its groups stay as they are.
func (s *Sim) UpgradeCluster(name, version string) error {
	s.enter()
	defer s.leave()
	c := s.clusters[name]
	if c == nil {
		return fmt.Errorf("there is no cluster %s", name)
	}
	c.Version = version
	return nil
}

// AddVPC adds or replaces a VPC. Its ranges may be IPv4 or IPv6, the primary one first.
func (s *Sim) AddVPC(id string, cidrs ...string) {
	s.enter()
	defer s.leave()
	s.vpcs[id] = slices.Clone(cidrs)
}

// AddSubnet adds or replaces a subnet.
func (s *Sim) AddSubnet(subnet Subnet) {
	s.enter()
	defer s.leave()
	subnet.VPC = cmp.Or(subnet.VPC, DefaultVPC)
	s.subnets[subnet.ID] = subnet
}

// AddImage adds or replaces an AMI.
func (s *Sim) AddImage(image Image) {
	s.enter()
	defer s.leave()
	image.Architecture = cmp.Or(image.Architecture, amd64)
	image.RootDeviceName = cmp.Or(image.RootDeviceName, "/dev/xvda")
	image.created = time.Now()
	s.addImage(image)
}

// SetParameter sets an SSM parameter. It hides a public one of the same name.
func (s *Sim) SetParameter(name, value string) {
	s.enter()
	defer s.leave()
	s.parameters[name] = value
}
