package preview

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// A Field is one that differs, with what that alone would do.
type Field struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
}

var everyCapability = []api.Capability{
	api.AllowProxy, api.AllowTrustedCAs, api.AllowRegistryMirrors, api.AllowKubelet, api.AllowFiles,
	api.AllowUnits, api.AllowScripts, api.AllowUserData, api.AllowSSHKeyName, api.AllowMetadataOptions,
}

// settled returns a pool as it runs. For a field that keeps what runs, that is
// what its status says, or else what a new pool would get.
func (s *side) settled() (*pool.Resolved, pool.Running, error) {
	if s.class != nil {
		// A pool that a tightened policy refuses keeps running.
		s.class.Spec.Policy = api.Policy{Allow: everyCapability}
	}
	var reported pool.Running
	status := &s.pool.Status
	if status.NodeGroup != nil {
		reported.Groups = []pool.RunningGroup{{Name: status.NodeGroup.Name, KubernetesVersion: status.KubernetesVersion, Release: status.Release}}
	}
	p, err := s.resolve(reported)
	if err == nil && p.KeepsImage && strings.HasPrefix(status.Release, "ami-") {
		reported.Images = []pool.RunningImage{{ID: status.Release, Fingerprint: p.Fingerprint}}
		p, err = s.resolve(reported)
	}
	if err != nil {
		return nil, pool.Running{}, err
	}
	return p, runningOf(p, reported), nil
}

// runningOf returns what runs once a pool has reached its target from an earlier state.
func runningOf(p *pool.Resolved, earlier pool.Running) pool.Running {
	group := pool.RunningGroup{
		Name: p.Identity.Group(p.Shape), AMIType: p.Shape.AMIType,
		KubernetesVersion: p.KubernetesVersion, Release: p.Boot.Release,
	}
	for _, g := range earlier.Groups {
		if g.Name == group.Name && g.KubernetesVersion == group.KubernetesVersion {
			group.Release = cmp.Or(p.Target.Release, g.Release, group.Release)
		}
	}
	running := pool.Running{Groups: []pool.RunningGroup{group}}
	if p.Machine.ImageID != "" {
		running.Images = []pool.RunningImage{{ID: p.Machine.ImageID, Fingerprint: p.Fingerprint}}
	}
	return running
}

// changedFields compares two pools. running is the first one's.
func changedFields(from, to *pool.Resolved, running pool.Running) []Field {
	var fields []Field
	add := func(verdict Verdict, differs bool, names ...string) {
		for _, name := range names {
			if differs && !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name }) {
				fields = append(fields, Field{name, verdict})
			}
		}
	}
	a, b, group := &from.Target, &to.Target, running.Groups[0]

	add(Replace, true, naming.ShapeChanges(from.Shape, to.Shape)...)

	inputs := pool.ChangedFields(from.Fingerprint, to.Fingerprint)
	if len(inputs) == 0 {
		inputs = []string{"revision"} // A fingerprint is short enough to miss a change.
	}
	add(Roll, a.Revision != b.Revision, inputs...)
	if !to.Boot.SelfJoin && !from.Boot.SelfJoin {
		add(Roll, b.KubernetesVersion != "" && b.KubernetesVersion != group.KubernetesVersion, "kubernetesVersion")
		add(Roll, b.Release != "" && b.Release != group.Release, "image.release")
	}

	add(InPlace, from.Scaling.Min != to.Scaling.Min, "size.min")
	add(InPlace, from.Scaling.Max != to.Scaling.Max, "size.max")
	add(InPlace, !maps.Equal(a.Labels, b.Labels), "labels")
	add(InPlace, !slices.Equal(a.Taints, b.Taints), "taints")
	add(InPlace, a.Repair != b.Repair, "repair")
	add(InPlace, a.Pace.MaxUnavailable != b.Pace.MaxUnavailable || a.Pace.MaxUnavailablePercent != b.Pace.MaxUnavailablePercent, "rollout.maxUnavailable")
	add(InPlace, a.Pace.Minimal != b.Pace.Minimal, "rollout.strategy")
	add(InPlace, !bytes.Equal(from.Boot.UserData.Content, to.Boot.UserData.Content), "userData")

	// These change what the provider may do later, and nothing about the group or its nodes.
	add(None, from.Scaling.Initial != to.Scaling.Initial && from.Scaling.Min == to.Scaling.Min, "size.initial")
	add(None, a.Gate.Paused != b.Gate.Paused, "rollout.paused")
	add(None, !slices.Equal(a.Gate.MaintenanceWindows, b.Gate.MaintenanceWindows), "rollout.maintenanceWindows")
	add(None, !equality.Semantic.DeepEqual(a.Gate.Override, b.Gate.Override), "rollout.override")
	add(None, a.Gate.MaxConcurrent != b.Gate.MaxConcurrent, "class.rollout.maxConcurrent")
	add(None, from.HistoryLimit != to.HistoryLimit, "revisionHistoryLimit")
	add(None, from.Orphan != to.Orphan, "deletionPolicy")
	add(None, from.ProviderConfig != to.ProviderConfig, "class.providerConfigRef")
	return fields
}
