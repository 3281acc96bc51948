package preview

import (
	"cmp"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// A Field is one that differs, with what that alone would do.
type Field struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
}

// settled returns a pool as it runs. For a field that keeps what runs, that is
// what its status says, or else what a new pool would get.
func (s *side) settled() (*pool.Resolved, pool.Running, error) {
	if s.class != nil {
		// A pool that a tightened policy refuses keeps running.
		s.class.Spec.Policy = api.Policy{Allow: change.Capabilities()}
	}
	var reported pool.Running
	status := &s.pool.Status
	if status.NodeGroup != nil {
		reported.Groups = []pool.RunningGroup{{Name: status.NodeGroup.Name, KubernetesVersion: status.KubernetesVersion, Release: status.Release}}
	}
	p, err := s.resolve(reported)
	if err != nil {
		return nil, pool.Running{}, err
	}
	if status.NodeGroup != nil {
		// The status still says what runs if the files would name the group otherwise.
		reported.Groups[0].Name = p.Identity.Group(p.Shape)
	}
	if p.KeepsImage && strings.HasPrefix(status.Release, "ami-") {
		reported.Images = []pool.RunningImage{{ID: status.Release, Fingerprint: p.Fingerprint}}
	}
	if p, err = s.resolve(reported); err != nil {
		return nil, pool.Running{}, err
	}
	return p, runningOf(p, reported), nil
}

// runningOf returns what runs once a pool has reached its target from an earlier state.
func runningOf(p *pool.Resolved, earlier pool.Running) pool.Running {
	group := pool.RunningGroup{
		Name: p.Group, Shape: p.Shape, AMIType: p.Shape.AMIType, Revision: p.Target.Revision,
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

// changedFields compares a settled pool, and what it runs, with another.
func changedFields(from, to *pool.Resolved, running pool.Running) []Field {
	group := running.Groups[0]
	diff := change.Diff(change.Serving{
		Group: group.Name, Shape: from.Shape, Revision: from.Target.Revision, Fingerprint: &from.Fingerprint,
		// Where only the AMI knows its version, take it to be the control plane's.
		KubernetesVersion: cmp.Or(group.KubernetesVersion, from.Sources.Class.Status.Cluster.Version),
		Release:           group.Release, Pool: from,
	}, to)
	var fields []Field
	for _, f := range diff.Fields {
		fields = append(fields, Field{f.Name, verdicts[f.Effect]})
	}
	return fields
}

var verdicts = map[change.Effect]Verdict{
	change.Nothing: None, change.Control: None, change.InPlace: InPlace, change.Roll: Roll, change.Replace: Replace,
}
