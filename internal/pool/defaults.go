package pool

import (
	"cmp"
	"maps"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
)

// withDefaults fills in what a pool leaves out: objects and maps key by key,
// lists as a whole.
func withDefaults(s, d api.Settings) api.Settings {
	return api.Settings{
		CapacityType:      cmp.Or(s.CapacityType, d.CapacityType),
		Zones:             orList(s.Zones, d.Zones),
		KubernetesVersion: cmp.Or(s.KubernetesVersion, d.KubernetesVersion),
		Image:             defaultImage(s.Image, d.Image),
		Labels:            overlay(d.Labels, s.Labels),
		Taints:            orList(s.Taints, d.Taints),
		Tags:              overlay(d.Tags, s.Tags),
		MaxPods:           cmp.Or(s.MaxPods, d.MaxPods),
		Volumes: api.Volumes{
			Root:       defaultVolume(s.Volumes.Root, d.Volumes.Root),
			Data:       defaultVolume(s.Volumes.Data, d.Volumes.Data),
			Additional: orList(s.Volumes.Additional, d.Volumes.Additional),
		},
		SecurityGroups: orList(s.SecurityGroups, d.SecurityGroups),
		MetadataOptions: api.MetadataOptions{
			HopLimit: cmp.Or(s.MetadataOptions.HopLimit, d.MetadataOptions.HopLimit),
			Tokens:   cmp.Or(s.MetadataOptions.Tokens, d.MetadataOptions.Tokens),
		},
		Repair:               cmp.Or(s.Repair, d.Repair),
		InstanceStore:        cmp.Or(s.InstanceStore, d.InstanceStore),
		CapacityReservation:  cmp.Or(s.CapacityReservation, d.CapacityReservation),
		PlacementGroup:       cmp.Or(s.PlacementGroup, d.PlacementGroup),
		EFA:                  cmp.Or(s.EFA, d.EFA),
		SSHKeyName:           cmp.Or(s.SSHKeyName, d.SSHKeyName),
		DetailedMonitoring:   cmp.Or(s.DetailedMonitoring, d.DetailedMonitoring),
		RevisionHistoryLimit: cmp.Or(s.RevisionHistoryLimit, d.RevisionHistoryLimit),
		Rollout: api.Rollout{
			MaxUnavailable:     cmp.Or(s.Rollout.MaxUnavailable, d.Rollout.MaxUnavailable),
			Strategy:           cmp.Or(s.Rollout.Strategy, d.Rollout.Strategy),
			MaintenanceWindows: orList(s.Rollout.MaintenanceWindows, d.Rollout.MaintenanceWindows),
			Paused:             cmp.Or(s.Rollout.Paused, d.Rollout.Paused),
			RestartedAt:        cmp.Or(s.Rollout.RestartedAt, d.Rollout.RestartedAt),
			Override:           s.Rollout.Override,
		},
		DeletionPolicy: cmp.Or(s.DeletionPolicy, d.DeletionPolicy),
	}
}

// defaultImage keeps a default from mixing with another image: a variant or a
// pinned release means something only for the image that it was written for.
func defaultImage(s, d api.Image) api.Image {
	sameImage := (s.Name == "" && s.Family == "" && (s.Variant == "" || d.Name == "")) ||
		(s.Name == d.Name && cmp.Or(s.Family, ami.DefaultFamily) == cmp.Or(d.Family, ami.DefaultFamily))
	if sameImage {
		return api.Image{
			Name: d.Name, Family: d.Family,
			Variant: cmp.Or(s.Variant, d.Variant), Release: cmp.Or(s.Release, d.Release),
		}
	}
	if s.Release == "" && d.Release == api.ReleaseLatest {
		s.Release = d.Release
	}
	return s
}

func defaultVolume(s, d api.Volume) api.Volume {
	if s.Type != "" && s.Type != cmp.Or(d.Type, defaultVolumeType) {
		d.IOPS, d.Throughput = 0, 0 // They were chosen for another type.
	}
	if s.Encrypted != nil && !*s.Encrypted {
		d.KMSKeyID = ""
	}
	return api.Volume{
		Size:       cmp.Or(s.Size, d.Size),
		Type:       cmp.Or(s.Type, d.Type),
		IOPS:       cmp.Or(s.IOPS, d.IOPS),
		Throughput: cmp.Or(s.Throughput, d.Throughput),
		Encrypted:  cmp.Or(s.Encrypted, d.Encrypted),
		KMSKeyID:   cmp.Or(s.KMSKeyID, d.KMSKeyID),
	}
}

// orList takes the default only for a list that is left out: an empty one is a choice.
func orList[T any](list, fallback []T) []T {
	if list == nil {
		return fallback
	}
	return list
}

func overlay(under, over map[string]string) map[string]string {
	if len(under)+len(over) == 0 {
		return nil
	}
	merged := make(map[string]string, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
