package change

import (
	"cmp"
	"maps"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// WithDefaults fills in what a pool leaves out: objects and maps key by key,
// lists as a whole.
func WithDefaults(own, defaults api.Settings) api.Settings {
	for _, f := range Fields {
		if f.fill != nil {
			f.fill(&own, &defaults)
		}
	}
	return own
}

func defaultVolumes(s, d api.Volumes) api.Volumes {
	return api.Volumes{Root: defaultVolume(s.Root, d.Root), Data: defaultVolume(s.Data, d.Data), Additional: orList(s.Additional, d.Additional)}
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
	if s.Type != "" && s.Type != cmp.Or(d.Type, resolved.DefaultVolumeType) {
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
		SnapshotID: cmp.Or(s.SnapshotID, d.SnapshotID),
	}
}

func defaultRepair(s, d api.Repair) api.Repair {
	if s.Enabled != nil && !*s.Enabled {
		return s
	}
	return api.Repair{
		Enabled: cmp.Or(s.Enabled, d.Enabled), Overrides: cmp.Or(s.Overrides, d.Overrides),
		MaxParallel: cmp.Or(s.MaxParallel, d.MaxParallel), MaxUnhealthy: cmp.Or(s.MaxUnhealthy, d.MaxUnhealthy),
	}
}

// orList takes the default only for a list that is left out: an empty one is a choice.
func orList[T any](list, fallback []T) []T {
	if list == nil {
		return fallback
	}
	return list
}

// Overlay returns a map with another's keys on top, and changes neither.
func Overlay(under, over map[string]string) map[string]string {
	if len(under)+len(over) == 0 {
		return nil
	}
	merged := make(map[string]string, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
