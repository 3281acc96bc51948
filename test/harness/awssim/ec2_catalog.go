package awssim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// A Reservation is capacity of one type in one zone.
type Reservation struct {
	ID, InstanceType, Zone string
	// Ends is when it expires, if it does.
	Ends time.Time
}

// A catalog is what an account has that a launch can name.
type catalog struct {
	// withdrawn has the pairs of a type and a zone that does not offer it.
	withdrawn    map[[2]string]bool
	placements   map[string]ec2types.PlacementStrategy
	reservations map[string]Reservation
	// snapshots has sizes in GiB.
	snapshots map[string]int32
}

// WithdrawType has a zone no longer offer an instance type. Every zone begins with all that the SDK knows.
func (s *Sim) WithdrawType(instanceType, zone string) {
	s.enter()
	defer s.leave()
	s.withdrawn[[2]string{instanceType, zone}] = true
}

// AddPlacementGroup adds or replaces a placement group.
func (s *Sim) AddPlacementGroup(name string, strategy ec2types.PlacementStrategy) {
	s.enter()
	defer s.leave()
	s.placements[name] = strategy
}

// AddReservation adds or replaces a capacity reservation.
func (s *Sim) AddReservation(r Reservation) {
	s.enter()
	defer s.leave()
	s.reservations[r.ID] = r
}

// AddSnapshot adds or replaces an EBS snapshot.
func (s *Sim) AddSnapshot(id string, sizeGiB int32) {
	s.enter()
	defer s.leave()
	s.snapshots[id] = sizeGiB
}

// networkCards counts the cards of some types that take an Elastic Fabric Adapter.
var networkCards = map[string]int32{
	"c5n.18xlarge": 1, "c6i.32xlarge": 1, "c6in.32xlarge": 2, "g5.48xlarge": 1, "hpc7g.16xlarge": 1, "m6i.32xlarge": 1,
	"p4d.24xlarge": 4, "p5.48xlarge": 32, "p5en.48xlarge": 16, "p6-b200.48xlarge": 8, plainFirstCard: 17, "trn1.32xlarge": 8,
}

// plainFirstCard is a type whose card 0 takes no adapter.
const plainFirstCard = "p6-b300.48xlarge"

var (
	multiple   = regexp.MustCompile(`\.(\d*)xlarge$`)
	knownTypes = sync.OnceValue(func() map[string]bool {
		all := map[string]bool{}
		for _, name := range ec2types.InstanceType("").Values() {
			all[string(name)] = true
		}
		return all
	})
)

// typeInfo derives what it can from the name, and returns nil for a type that does not exist.
func typeInfo(name string) *ec2types.InstanceTypeInfo {
	if !knownTypes()[name] {
		return nil
	}
	architecture, threads, processors := ec2types.ArchitectureTypeX8664, []int32{1, 2}, 2
	if graviton.MatchString(name) {
		architecture, threads = ec2types.ArchitectureTypeArm64, threads[:1]
	}
	if size := multiple.FindStringSubmatch(name); size != nil {
		times, _ := strconv.Atoi(cmp.Or(size[1], "1"))
		processors = 4 * times
	}
	info := &ec2types.InstanceTypeInfo{
		InstanceType:       ec2types.InstanceType(name),
		ProcessorInfo:      &ec2types.ProcessorInfo{SupportedArchitectures: []ec2types.ArchitectureType{architecture}},
		VCpuInfo:           &ec2types.VCpuInfo{ValidThreadsPerCore: threads},
		PlacementGroupInfo: &ec2types.PlacementGroupInfo{SupportedStrategies: []ec2types.PlacementGroupStrategy{"partition", "spread"}},
		NetworkInfo:        &ec2types.NetworkInfo{EfaSupported: new(networkCards[name] > 0)},
	}
	for cores := int32(1); int(cores)*len(threads) <= processors; cores++ {
		info.VCpuInfo.ValidCores = append(info.VCpuInfo.ValidCores, cores)
	}
	if burstable := name[0] == 't' && !strings.HasPrefix(name, "trn"); !burstable {
		info.PlacementGroupInfo.SupportedStrategies = append(info.PlacementGroupInfo.SupportedStrategies, "cluster")
	}
	var adapters int32
	for card := range max(1, networkCards[name]) {
		described := ec2types.NetworkCardInfo{NetworkCardIndex: &card, InterfaceTypes: []ec2types.NetworkCardInterfaceType{"interface"}}
		if takesAdapter(name, card) {
			adapters++
			described.InterfaceTypes = append(described.InterfaceTypes, "efa", "efa-only")
		}
		info.NetworkInfo.NetworkCards = append(info.NetworkInfo.NetworkCards, described)
	}
	if adapters > 0 {
		info.NetworkInfo.EfaInfo = &ec2types.EfaInfo{MaximumEfaInterfaces: &adapters}
	}
	return info
}

func takesAdapter(instanceType string, card int32) bool {
	return card < networkCards[instanceType] && (card > 0 || instanceType != plainFirstCard)
}

func (r *request) describeInstanceTypes(in *ec2.DescribeInstanceTypesInput) (*ec2.DescribeInstanceTypesOutput, error) {
	r.need(r.Operation, "*")
	if len(in.InstanceTypes) == 0 || len(in.Filters) > 0 {
		return nil, notSimulated("searching for instance types")
	}
	out := &ec2.DescribeInstanceTypesOutput{}
	for _, name := range shuffled(r.Sim, in.InstanceTypes) {
		info := typeInfo(string(name))
		if info == nil {
			return nil, badRequest("InvalidInstanceType", "The following supplied instance types do not exist: [%s]", name)
		}
		info.NetworkInfo.NetworkCards = shuffled(r.Sim, info.NetworkInfo.NetworkCards)
		out.InstanceTypes = append(out.InstanceTypes, *info)
	}
	return out, nil
}

func (s *Sim) offers(instanceType, zone string) bool {
	return knownTypes()[instanceType] && !s.withdrawn[[2]string{instanceType, zone}]
}

func (r *request) describeInstanceTypeOfferings(in *ec2.DescribeInstanceTypeOfferingsInput) (*ec2.DescribeInstanceTypeOfferingsOutput, error) {
	r.need(r.Operation, "*")
	if in.LocationType != ec2types.LocationTypeAvailabilityZone || len(in.Filters) != 1 || value(in.Filters[0].Name) != "instance-type" {
		return nil, notSimulated("offerings other than those of some types, by zone")
	}
	zones := map[string]bool{}
	for _, subnet := range r.subnets {
		zones[subnet.Zone] = true
	}
	var found []ec2types.InstanceTypeOffering
	for _, name := range in.Filters[0].Values {
		for _, zone := range sortedKeys(zones) {
			if r.offers(name, zone) {
				found = append(found, ec2types.InstanceTypeOffering{InstanceType: ec2types.InstanceType(name), Location: &zone, LocationType: in.LocationType})
			}
		}
	}
	key := func(o ec2types.InstanceTypeOffering) string { return string(o.InstanceType) + *o.Location }
	found, next, err := page(r.Sim, found, key, pager{in.NextToken, in.MaxResults, 5, 1000, invalidValue})
	return &ec2.DescribeInstanceTypeOfferingsOutput{InstanceTypeOfferings: found, NextToken: next}, err
}

func (r *request) describePlacementGroups(in *ec2.DescribePlacementGroupsInput) (*ec2.DescribePlacementGroupsOutput, error) {
	names, err := selectIDs(r, r.placements, in.GroupNames, "InvalidPlacementGroup.Unknown")
	out := &ec2.DescribePlacementGroupsOutput{}
	for _, name := range names {
		out.PlacementGroups = append(out.PlacementGroups, ec2types.PlacementGroup{GroupName: &name, Strategy: r.placements[name], State: ec2types.PlacementGroupStateAvailable})
	}
	return out, err
}

func (r Reservation) expiredAt(t time.Time) bool { return !r.Ends.IsZero() && !t.Before(r.Ends) }

func (r *request) describeCapacityReservations(in *ec2.DescribeCapacityReservationsInput) (*ec2.DescribeCapacityReservationsOutput, error) {
	ids, err := selectIDs(r, r.reservations, in.CapacityReservationIds, "InvalidCapacityReservationId.NotFound")
	out := &ec2.DescribeCapacityReservationsOutput{}
	for _, id := range ids {
		found, state := r.reservations[id], ec2types.CapacityReservationStateActive
		if found.expiredAt(r.asOf) {
			state = ec2types.CapacityReservationStateExpired
		}
		out.CapacityReservations = append(out.CapacityReservations, ec2types.CapacityReservation{
			CapacityReservationId: &id, InstanceType: &found.InstanceType, AvailabilityZone: &found.Zone, State: state, Tenancy: ec2types.CapacityReservationTenancyDefault,
		})
	}
	return out, err
}

func (r *request) describeSnapshots(in *ec2.DescribeSnapshotsInput) (*ec2.DescribeSnapshotsOutput, error) {
	ids, err := selectIDs(r, r.snapshots, in.SnapshotIds, "InvalidSnapshot.NotFound")
	out := &ec2.DescribeSnapshotsOutput{}
	for _, id := range ids {
		out.Snapshots = append(out.Snapshots, ec2types.Snapshot{SnapshotId: &id, VolumeSize: new(r.snapshots[id]), State: ec2types.SnapshotStateCompleted})
	}
	return out, err
}

// addImage also adds the image's snapshots.
func (s *Sim) addImage(image Image) {
	s.images[image.ID] = image
	for _, volume := range image.volumes() {
		s.snapshots[*volume.Ebs.SnapshotId] = *volume.Ebs.VolumeSize
	}
}

func (image Image) volumes() []ec2types.BlockDeviceMapping {
	var all []ec2types.BlockDeviceMapping
	add := func(device string, size int32) {
		snapshot := "snap-" + strconv.Itoa(len(all)) + strings.TrimPrefix(image.ID, "ami-0")
		all = append(all, ec2types.BlockDeviceMapping{DeviceName: &device, Ebs: &ec2types.EbsBlockDevice{
			SnapshotId: &snapshot, VolumeSize: &size, VolumeType: ec2types.VolumeTypeGp3, Encrypted: new(false), DeleteOnTermination: new(true),
		}})
	}
	if image.DataDeviceName == "" {
		add(image.RootDeviceName, cmp.Or(image.RootGiB, 20))
		return all
	}
	add(image.RootDeviceName, cmp.Or(image.RootGiB, 2))
	add(image.DataDeviceName, 1)
	return all
}

// snapshotOf returns the snapshot that an image has for a device, if any.
func (image Image) snapshotOf(device string) string {
	volumes := image.volumes()
	if i := slices.IndexFunc(volumes, func(v ec2types.BlockDeviceMapping) bool { return *v.DeviceName == device }); i >= 0 {
		return *volumes[i].Ebs.SnapshotId
	}
	return ""
}
