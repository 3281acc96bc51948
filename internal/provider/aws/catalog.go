package aws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/crossplane-contrib/nodepool/internal/machine"
)

const (
	// lasting is how long an answer is kept that only AWS can change.
	lasting = 6 * time.Hour
	// passing is how long one is kept that a person may be about to change.
	passing = time.Minute
)

// The reads, as IAM names them.
const (
	readTypes        = "ec2:DescribeInstanceTypes"
	readOfferings    = "ec2:DescribeInstanceTypeOfferings"
	readPlacements   = "ec2:DescribePlacementGroups"
	readReservations = "ec2:DescribeCapacityReservations"
	readSnapshots    = "ec2:DescribeSnapshots"
)

// A catalog keeps what EC2 has said of machines, for all pools of one account and region.
type catalog struct {
	mu      sync.Mutex
	answers map[[2]string]answer
	// allowed says until when each action is taken to be allowed.
	allowed map[string]time.Time
}

type answer struct {
	fact    any
	expires time.Time
}

// ask returns a kept fact, or else reads it. read returns nil if there is no such thing.
// A refusal tells nothing, and is no error: pools must go on under a policy that denies these reads.
func ask[T any](c *catalog, action, key string, keep time.Duration, read func() (*T, error)) (fact machine.Fact[T], err error) {
	now := time.Now()
	c.mu.Lock()
	kept := c.answers[[2]string{action, key}]
	c.mu.Unlock()
	if fact, known := kept.fact.(machine.Fact[T]); known && now.Before(kept.expires) {
		return fact, nil
	}
	found, err := read()
	switch code := Code(err); {
	case err == nil && found != nil:
		fact = machine.Fact[T]{Value: *found, Found: true}
	case err == nil, strings.HasSuffix(code, ".NotFound"), strings.HasSuffix(code, ".Malformed"), strings.HasSuffix(code, ".Unknown"), code == "InvalidInstanceType":
		fact, keep = machine.Fact[T]{Absent: true}, passing
	case code == "" || IsTransient(err):
		return fact, err
	default:
		keep = passing
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers, c.allowed = map[[2]string]answer{}, map[string]time.Time{}
	}
	if c.allowed[action] = now.Add(lasting); IsAccessDenied(err) {
		delete(c.allowed, action)
	}
	maps.DeleteFunc(c.answers, func(_ [2]string, a answer) bool { return now.After(a.expires) })
	c.answers[[2]string{action, key}] = answer{fact, now.Add(keep)}
	return fact, nil
}

// MachineFacts returns what EC2 says of all that a request names.
func (c *Client) MachineFacts(ctx context.Context, r machine.Request) (machine.Facts, error) {
	f := machine.Facts{
		Types: map[string]machine.Fact[machine.Type]{}, Zones: map[string]machine.Fact[[]string]{},
		Snapshots: map[string]machine.Fact[int32]{}, ImageDisks: map[string]int32{},
	}
	var err error
	for _, name := range r.Types() {
		if f.Types[name], err = c.instanceType(ctx, name); err == nil && r.NewGroup {
			f.Zones[name], err = c.zonesOf(ctx, name)
		}
		if err != nil {
			return f, err
		}
	}
	m := r.Machine
	if m.PlacementGroup != "" {
		f.Placement, err = c.placement(ctx, m.PlacementGroup)
	}
	if id := m.CapacityReservation.ID; id != "" && err == nil {
		f.Reservation, err = c.reservation(ctx, id)
	}
	for _, disk := range m.Disks {
		switch {
		case err != nil:
		case disk.SnapshotID != "":
			f.Snapshots[disk.SnapshotID], err = c.snapshot(ctx, disk.SnapshotID)
		case m.ImageID != "" && disk.SizeGiB != 0:
			f.ImageDisks[disk.DeviceName], err = c.imageDisk(ctx, m.ImageID, disk.DeviceName)
		}
	}
	return f, err
}

// DeniedMachineReads names the actions of MachineFacts that the policy leaves out. It tries each
// that has not been seen to work lately.
func (c *Client) DeniedMachineReads(ctx context.Context) (denied []string, err error) {
	const anyType = "m5.large"
	for _, read := range []struct {
		action string
		try    func() error
	}{
		{readReservations, func() error { return second(c.reservation(ctx, "cr-00000000000000000")) }},
		{readOfferings, func() error { return second(c.zonesOf(ctx, anyType)) }},
		{readTypes, func() error { return second(c.instanceType(ctx, anyType)) }},
		{readPlacements, func() error { return second(c.placement(ctx, "nodepool")) }},
		{readSnapshots, func() error { return second(c.snapshot(ctx, "snap-00000000000000000")) }},
	} {
		if !c.catalog.allows(read.action) {
			if err := read.try(); err != nil {
				return nil, err
			}
		}
		if !c.catalog.allows(read.action) {
			denied = append(denied, read.action)
		}
	}
	return denied, nil
}

func second[T any](_ T, err error) error { return err }

func (c *catalog) allows(action string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Before(c.allowed[action])
}

func (c *Client) instanceType(ctx context.Context, name string) (machine.Fact[machine.Type], error) {
	return ask(&c.catalog, readTypes, name, lasting, func() (*machine.Type, error) {
		out, err := c.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(name)}})
		if err != nil || len(out.InstanceTypes) == 0 {
			return nil, err
		}
		info, t := out.InstanceTypes[0], &machine.Type{}
		if info.ProcessorInfo != nil {
			t.Architectures = names(info.ProcessorInfo.SupportedArchitectures)
		}
		if info.PlacementGroupInfo != nil {
			t.Placements = names(info.PlacementGroupInfo.SupportedStrategies)
		}
		if info.VCpuInfo != nil {
			t.Cores, t.Threads = info.VCpuInfo.ValidCores, info.VCpuInfo.ValidThreadsPerCore
		}
		if info.NetworkInfo != nil && awssdk.ToBool(info.NetworkInfo.EfaSupported) {
			t.EFACards = efaCards(info.NetworkInfo)
		}
		return t, nil
	})
}

func names[T ~string](values []T) (names []string) {
	for _, value := range values {
		names = append(names, string(value))
	}
	return names
}

// efaCards takes a card that lists no types of interface to take any.
func efaCards(network *types.NetworkInfo) (cards []int32) {
	for _, card := range network.NetworkCards {
		if kinds := names(card.InterfaceTypes); len(kinds) == 0 || slices.Contains(kinds, machine.EFA) || slices.Contains(kinds, machine.EFAOnly) {
			cards = append(cards, awssdk.ToInt32(card.NetworkCardIndex))
		}
	}
	slices.Sort(cards)
	if network.EfaInfo != nil && network.EfaInfo.MaximumEfaInterfaces != nil {
		return cards[:min(len(cards), int(*network.EfaInfo.MaximumEfaInterfaces))]
	}
	return cards
}

func (c *Client) zonesOf(ctx context.Context, name string) (machine.Fact[[]string], error) {
	return ask(&c.catalog, readOfferings, name, lasting, func() (*[]string, error) {
		var zones []string
		pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(c.ec2, &ec2.DescribeInstanceTypeOfferingsInput{
			LocationType: types.LocationTypeAvailabilityZone, Filters: []types.Filter{{Name: new("instance-type"), Values: []string{name}}},
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			for _, offering := range page.InstanceTypeOfferings {
				zones = append(zones, awssdk.ToString(offering.Location))
			}
		}
		return &zones, nil
	})
}

func (c *Client) placement(ctx context.Context, name string) (machine.Fact[string], error) {
	return ask(&c.catalog, readPlacements, name, passing, func() (*string, error) {
		out, err := c.ec2.DescribePlacementGroups(ctx, &ec2.DescribePlacementGroupsInput{GroupNames: []string{name}})
		if err != nil || len(out.PlacementGroups) == 0 {
			return nil, err
		}
		return new(string(out.PlacementGroups[0].Strategy)), nil
	})
}

func (c *Client) reservation(ctx context.Context, id string) (machine.Fact[machine.Reservation], error) {
	return ask(&c.catalog, readReservations, id, passing, func() (*machine.Reservation, error) {
		out, err := c.ec2.DescribeCapacityReservations(ctx, &ec2.DescribeCapacityReservationsInput{CapacityReservationIds: []string{id}})
		if err != nil || len(out.CapacityReservations) == 0 {
			return nil, err
		}
		found := out.CapacityReservations[0]
		r := &machine.Reservation{
			Type: awssdk.ToString(found.InstanceType), Zone: awssdk.ToString(found.AvailabilityZone), Dedicated: found.Tenancy == types.CapacityReservationTenancyDedicated,
		}
		if state := string(found.State); slices.Contains([]string{"expired", "cancelled", "failed", "payment-failed"}, state) {
			r.Ended = state
		}
		return r, nil
	})
}

func (c *Client) snapshot(ctx context.Context, id string) (machine.Fact[int32], error) {
	return ask(&c.catalog, readSnapshots, id, lasting, func() (*int32, error) {
		out, err := c.ec2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{SnapshotIds: []string{id}})
		if err != nil || len(out.Snapshots) == 0 {
			return nil, err
		}
		return out.Snapshots[0].VolumeSize, nil
	})
}

// imageDisk returns the size of the snapshot that an AMI has for a device, or 0. An AMI may be shared without its snapshots.
func (c *Client) imageDisk(ctx context.Context, id, device string) (int32, error) {
	image, err := ask(&c.catalog, "ec2:DescribeImages", id, lasting, func() (*Image, error) {
		images, err := c.Images(ctx, []string{id})
		return new(images[id]), err
	})
	if snapshot := image.Value.Snapshots[device]; snapshot != "" {
		size, err := c.snapshot(ctx, snapshot)
		return size.Value, err
	}
	return 0, err
}
