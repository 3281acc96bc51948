package scenarios

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// proxy is user data that every family can have.
const proxy = "node: {proxy: {https: 'http://proxy.example:3128'}}"

// stored returns, as plain data without what is unset, what EC2 and EKS hold of a pool.
func (p *subject) stored() map[string]any {
	g := p.group()
	data := *g.Template.Data
	data.SecurityGroupIds = slices.Sorted(slices.Values(data.SecurityGroupIds))
	labels := maps.Clone(g.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool { return p.identity.Labels()[key] == value })
	text, err := json.Marshal(struct {
		ec2types.ResponseLaunchTemplateData

		Subnets, InstanceTypes []string
		CapacityType           ekstypes.CapacityTypes
		NodeRole               string
		Labels                 map[string]string
		Repair                 bool
	}{data, slices.Sorted(slices.Values(g.Subnets)), g.InstanceTypes, g.CapacityType, g.NodeRole, labels, g.Repair})
	p.s.must(err)
	var fields map[string]any
	p.s.must(json.Unmarshal(text, &fields))
	dropUnset(fields)
	return fields
}

func dropUnset(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropUnset(item)
		}
	case map[string]any:
		for key, item := range value {
			if dropUnset(item); item == nil || item == "" {
				delete(value, key)
			}
		}
	}
}

// wantStored checks some fields of stored, which are written as in a YAML flow mapping.
func (p *subject) wantStored(fields string) {
	p.s.t.Helper()
	var want map[string]any
	p.s.must(yaml.UnmarshalStrict([]byte("{"+fields+"}"), &want))
	got := p.stored()
	for key := range want {
		p.s.want(key, want[key], got[key])
	}
}

func TestAWSStoresEachFieldOfTheMachine(t *testing.T) {
	const (
		gp3      = "VolumeType: gp3, Encrypted: true, DeleteOnTermination: true"
		own      = awssim.DefaultSecurityGroup
		oneZone  = "zones: [eu-west-1a], "
		block    = "capacityReservation: {id: cr-0123456789abcdef0}"
		reserved = "CapacityReservationSpecification: {CapacityReservationTarget: {CapacityReservationId: cr-0123456789abcdef0}}"
	)
	type machine struct{ class, pool, want string }
	playEach(t, map[string]machine{
		"Nothing": {want: `BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {` + gp3 + `}}],
		  MetadataOptions: {HttpEndpoint: enabled, HttpTokens: required, HttpPutResponseHopLimit: 1, InstanceMetadataTags: disabled},
		  SecurityGroupIds: null, KeyName: null, Monitoring: null, Placement: null, ImageId: null, NetworkInterfaces: null,
		  CapacityType: ON_DEMAND, Repair: false, Subnets: [` + awssim.DefaultSubnetA + `, ` + awssim.DefaultSubnetB + `]`},
		"Zones":         {pool: "zones: [eu-west-1b]", want: "Subnets: [" + awssim.DefaultSubnetB + "]"},
		"Spot":          {pool: "capacityType: Spot", want: "CapacityType: SPOT, InstanceMarketOptions: null"},
		"NamespaceRole": {class: "nodeRoleArn: 'arn:aws:iam::111122223333:role/{namespace}'", want: "NodeRole: 'arn:aws:iam::111122223333:role/team-a'"},
		"SecurityGroups": {
			"securityGroupIds: [sg-a11]", "securityGroups: [db]", "SecurityGroupIds: [" + own + ", sg-a11, sg-db]",
		},
		"NoClusterSecurityGroup": {class: "securityGroupIds: [sg-a11], attachClusterSecurityGroup: false", want: "SecurityGroupIds: [sg-a11]"},
		"Volumes": {
			pool: `volumes: {root: {size: 50Gi, iops: 4000, throughput: 250, kmsKeyId: alias/disks},
			  additional: [{deviceName: /dev/xvdf, size: 1Ti, type: io2, iops: 9000, encrypted: false}]}`,
			want: `BlockDeviceMappings: [
			  {DeviceName: /dev/xvda, Ebs: {` + gp3 + `, VolumeSize: 50, Iops: 4000, Throughput: 250, KmsKeyId: alias/disks}},
			  {DeviceName: /dev/xvdf, Ebs: {VolumeType: io2, VolumeSize: 1024, Iops: 9000, Encrypted: false, DeleteOnTermination: true}}]`,
		},
		"BottlerocketData": {
			pool: "image: {family: Bottlerocket}, volumes: {data: {size: 80Gi}}",
			want: "BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {" + gp3 + "}}, {DeviceName: /dev/xvdb, Ebs: {" + gp3 + ", VolumeSize: 80}}]",
		},
		"WindowsRoot": {pool: "image: {family: Windows}", want: "BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {" + gp3 + "}}]"},
		"MetadataOptions": {
			pool: "metadataOptions: {hopLimit: 2, tokens: Optional}",
			want: "MetadataOptions: {HttpEndpoint: enabled, HttpTokens: optional, HttpPutResponseHopLimit: 2, InstanceMetadataTags: disabled}",
		},
		"Repair":           {pool: "repair: {enabled: true}", want: "Repair: true"},
		"Reservation":      {pool: oneZone + "instanceTypes: [p5.48xlarge], " + block, want: reserved + ", CapacityType: ON_DEMAND"},
		"ReservationsOnly": {pool: "capacityReservation: {preference: Only}", want: "CapacityReservationSpecification: {CapacityReservationPreference: capacity-reservations-only}"},
		"CPU": {
			pool: "instanceTypes: [t3.xlarge], cpu: {cores: 2, threadsPerCore: 1, credits: Standard}",
			want: "CpuOptions: {CoreCount: 2, ThreadsPerCore: 1}, CreditSpecification: {CpuCredits: standard}",
		},
		"Tenancy": {pool: "tenancy: Dedicated", want: "Placement: {Tenancy: dedicated}"},
		"PublicAddress": {
			pool: "publicAddress: true",
			want: "NetworkInterfaces: [{AssociatePublicIpAddress: true, InterfaceType: interface, NetworkCardIndex: 0, DeviceIndex: 0, DeleteOnTermination: true, Groups: [" + own + "]}]",
		},
		"Snapshot": {
			pool: "volumes: {additional: [{deviceName: /dev/xvdf, size: 50Gi, snapshotId: snap-0a}]}",
			want: "BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {" + gp3 + "}}, {DeviceName: /dev/xvdf, Ebs: {" + gp3 + ", VolumeSize: 50, SnapshotId: snap-0a}}]",
		},
		"EFAPastACardThatTakesNone": {
			pool: oneZone + "instanceTypes: [p6-b300.48xlarge], efa: {interfaces: 1}",
			want: `NetworkInterfaces: [{InterfaceType: interface, NetworkCardIndex: 0, DeviceIndex: 0, DeleteOnTermination: true, Groups: [` + own + `]},
			  {InterfaceType: efa, NetworkCardIndex: 1, DeviceIndex: 1, DeleteOnTermination: true, Groups: [` + own + `]}]`,
		},
		"EFAOnly": {
			pool: oneZone + "instanceTypes: [p5.48xlarge], efa: {interfaces: 2, only: true}",
			want: `NetworkInterfaces: [{InterfaceType: interface, NetworkCardIndex: 0, DeviceIndex: 0, DeleteOnTermination: true, Groups: [` + own + `]},
			  {InterfaceType: efa-only, NetworkCardIndex: 0, DeviceIndex: 1, DeleteOnTermination: true, Groups: [` + own + `]},
			  {InterfaceType: efa-only, NetworkCardIndex: 1, DeviceIndex: 0, DeleteOnTermination: true, Groups: [` + own + `]}]`,
		},
		"ReservationGroup": {
			pool: "capacityReservation: {resourceGroupArn: 'arn:aws:resource-groups:eu-west-1:111122223333:group/ml'}",
			want: "CapacityReservationSpecification: {CapacityReservationTarget: {CapacityReservationResourceGroupArn: 'arn:aws:resource-groups:eu-west-1:111122223333:group/ml'}}",
		},
		"NoReservation": {pool: "capacityReservation: {preference: None}", want: "CapacityReservationSpecification: {CapacityReservationPreference: none}"},
		"CapacityBlock": {
			pool: oneZone + "capacityType: CapacityBlock, instanceTypes: [p5.48xlarge], " + block,
			want: reserved + ", CapacityType: CAPACITY_BLOCK, InstanceType: p5.48xlarge, InstanceTypes: null, InstanceMarketOptions: {MarketType: capacity-block}",
		},
		"PlacementGroup": {pool: "placementGroup: close", want: "Placement: {GroupName: close}"},
		"EFA": {
			pool: oneZone + "instanceTypes: [p5.48xlarge], efa: {interfaces: 2}",
			want: `SecurityGroupIds: null, NetworkInterfaces: [
			  {InterfaceType: efa, NetworkCardIndex: 0, DeviceIndex: 0, DeleteOnTermination: true, Groups: [` + own + `]},
			  {InterfaceType: efa, NetworkCardIndex: 1, DeviceIndex: 1, DeleteOnTermination: true, Groups: [` + own + `]}]`,
		},
		"SSHKey":     {pool: "sshKeyName: ops", want: "KeyName: ops"},
		"Monitoring": {pool: "detailedMonitoring: true", want: "Monitoring: {Enabled: true}"},
		"ClassDefaults": {
			"defaults: {capacityType: Spot, labels: {a: class, b: class}, detailedMonitoring: true, repair: {enabled: true}, volumes: {root: {size: 99Gi, throughput: 250}}}",
			"labels: {b: pool}, detailedMonitoring: false, volumes: {root: {size: 30Gi}}",
			`CapacityType: SPOT, Labels: {a: class, b: pool}, Monitoring: null, Repair: true,
			  BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {` + gp3 + `, VolumeSize: 30, Throughput: 250}}]`,
		},
	}, func(s *scene, c machine) {
		// A pool gets there by creation or by an edit, and an edit takes it back.
		edited := s.running()
		plain := edited.stored()
		s.editClass(c.class)
		edited.edit(c.pool)
		created := s.create("created", c.pool)
		s.settle(edited, created)
		created.wantStored(c.want)
		edited.wantStored(c.want)

		created.delete()
		s.revertClass()
		edited.revert()
		edited.settle()
		s.want("after a revert", plain, edited.stored())
	})
}

func TestEKSTakesEveryFamilyVariantAndArchitecture(t *testing.T) {
	for _, image := range ami.Images {
		t.Run(fmt.Sprint(image.Family, "/", image.Variant, "/", image.Arch), func(t *testing.T) {
			play(t, func(s *scene) {
				first, last := image.Versions()
				s.AWS.AddCluster(awssim.Cluster{Name: cluster, Version: first + last})
				p := s.running(fmt.Sprintf("image: {family: %s, variant: %s}", image.Family, image.Variant),
					map[string]string{ami.ARM: "instanceTypes: [m7g.large]"}[image.Arch])
				s.want("AMI type", image.Type, string(p.group().AMIType))
				if image.Family != api.FamilyWindows {
					s.want("the newest release", p.group().Release, p.status().LatestRelease)
				}
				p.apply(inS3, proxy)
				s.want("rolls", 1, count[roll](s))
				s.want("objects that nodes fetch", 1, len(p.group().Template.References))
			})
		})
	}
}

func TestEKSTakesTheClassImagesOfEveryFamily(t *testing.T) {
	for _, family := range []api.Family{api.FamilyAL2023, api.FamilyAL2, api.FamilyBottlerocket, api.FamilyWindows, api.FamilyUbuntu, api.FamilyIgnition} {
		t.Run(string(family), func(t *testing.T) {
			playEach(t, map[string]string{"IPv4": "172.20.0.0/16", "IPv6": "fd12:3:4::/108"}, func(s *scene, services string) {
				s.AWS.AddCluster(awssim.Cluster{Name: cluster, ServiceCIDR: services})
				s.AWS.AddImage(awssim.Image{ID: imageB, RootDeviceName: "/dev/sdz"})
				s.editClass(fmt.Sprintf("images: [{name: own, family: %s, id: %s}]", family, imageB))
				p := s.create("web", "image: {name: own}", inS3, proxy)
				if family == api.FamilyWindows && services != "172.20.0.0/16" {
					p.await(api.ReasonInvalidSpec)
					p.wantReason(api.ReasonInvalidSpec, "IPv6")
					return
				}
				p.settle()
				g := p.group()
				s.want("AMI", []string{"CUSTOM", imageB}, []string{string(g.AMIType), g.Release})
				s.want("root device", "/dev/sdz", *g.Template.Data.BlockDeviceMappings[0].DeviceName)
				s.want("objects that nodes fetch", 1, len(g.Template.References))
			})
		})
	}
}

func TestACustomImageGetsItsOwnersBytes(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass("images: [{name: appliance, family: Custom, id: " + imageB + "}]")
		p := s.running("image: {name: appliance}, userData: {content: 'join=prod'}")
		s.want("user data", "join=prod", string(p.group().AutoScaling.Launches.UserData))
	})
}

func TestNodesOfAnIPv6ClusterGetItsAddresses(t *testing.T) {
	play(t, func(s *scene) {
		s.AWS.AddVPC(awssim.DefaultVPC, "10.0.0.0/16", "2001:db8::/56")
		s.AWS.AddCluster(awssim.Cluster{Name: cluster, ServiceCIDR: "fd12:3:4::/108"})
		byEKS, byUs := s.running(), s.fleet([]string{"own"}, "image: {name: golden}")[0]
		for _, p := range []*subject{byEKS, byUs} {
			s.want("metadata over IPv6", ec2types.LaunchTemplateInstanceMetadataProtocolIpv6Enabled, p.group().Template.Data.MetadataOptions.HttpProtocolIpv6)
		}
		s.want("the service range is passed in", true, holds(byUs.group().Template.UserData, "fd12:3:4::/108"))
		s.want("the VPC's ranges", []string{"10.0.0.0/16", "2001:db8::/56"}, s.class().Status.Cluster.VPCCIDRs)
	})
}
