package awssim

import (
	"maps"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// A Snapshot is all that exists at one moment, without lag. Later calls do not
// change it. It shares memory with the Sim, so it must only be read.
type Snapshot struct {
	Groups []Group
	// Templates leaves out EKS's copies, which show in each group's AutoScaling.
	Templates []Template
	// Objects has every key with a version or a delete marker.
	Objects []Object
}

// A Group is a node group.
type Group struct {
	Cluster, Name, ARN string
	Foreign            bool
	Status             ekstypes.NodegroupStatus
	Issues             []ekstypes.Issue
	Created, Modified  time.Time

	AMIType                ekstypes.AMITypes
	CapacityType           ekstypes.CapacityTypes
	NodeRole               string
	InstanceTypes, Subnets []string
	Size                   Size
	Labels, Tags           map[string]string
	Taints                 []ekstypes.Taint
	UpdateConfig           ekstypes.NodegroupUpdateConfig
	Repair                 bool

	// Template, KubernetesVersion and Release are those of the creation or the last successful update.
	Template                   Version
	KubernetesVersion, Release string
	// Updates are oldest first.
	Updates []Update
	// Replaced counts the nodes that updates have replaced.
	Replaced int
	// AutoScaling is nil until EKS has created it.
	AutoScaling *AutoScalingGroup
}

// An Update is a change to a node group.
type Update struct {
	ID      string
	Work    Work
	Status  ekstypes.UpdateStatus
	Created time.Time
	// Ended is zero while it is in progress.
	Ended  time.Time
	Errors []ekstypes.ErrorDetail

	// The rest is for a version update.
	Template                   Version
	KubernetesVersion, Release string
	Force                      bool
	Replaced                   int
}

// An AutoScalingGroup launches a group's instances.
type AutoScalingGroup struct {
	Name string
	Tags map[string]string
	// Launches is a version of EKS's copy, and Source the user's version behind it.
	Launches, Source Version
	// Instances are those that are pending or running.
	Instances []Instance
}

// An Instance is a pretend machine.
type Instance struct {
	ID, Type, Zone string
	Launched       time.Time
	Tags           map[string]string
	// Source is the user's template version that it booted, which may have been deleted.
	Source Version
}

// A Template is a launch template.
type Template struct {
	ID, Name       string
	Foreign        bool
	Tags           map[string]string
	DefaultVersion int64
	// Versions are oldest first.
	Versions []Version
}

// A Version is a version of a launch template. It is zero for a group that has none.
type Version struct {
	TemplateID  string
	Number      int64
	Description string
	Foreign     bool
	Data        *ec2types.ResponseLaunchTemplateData
	// UserData is out of its base64; Decode undoes the rest.
	UserData   []byte
	References []Reference
}

// An Object is a key in a bucket.
type Object struct {
	Bucket, Key string
	// Foreign says that only the console has ever written the key.
	Foreign bool
	// Current is what a plain read finds, or nil behind a delete marker.
	Current *ObjectVersion
	// Versions are oldest first.
	Versions []ObjectVersion
}

// An ObjectVersion is the content of an object, or a delete marker.
type ObjectVersion struct {
	ID           string
	Written      time.Time
	DeleteMarker bool
	Body         []byte
	// SHA256 is in hex.
	SHA256   string
	KMSKey   string
	Metadata map[string]string
}

// Snapshot returns what exists now: groups and templates in the order in which
// they first appeared, and objects by bucket and key.
func (s *Sim) Snapshot() Snapshot {
	s.enter()
	defer s.leave()
	var snap Snapshot
	for _, g := range s.groups.allLive() {
		snap.Groups = append(snap.Groups, g.snapshot())
	}
	for _, t := range s.templates.allLive() {
		if !t.copied {
			snap.Templates = append(snap.Templates, t.snapshot())
		}
	}
	for _, name := range sortedKeys(s.buckets) {
		for _, o := range s.buckets[name].list("", "") {
			if len(o.versions) > 0 {
				snap.Objects = append(snap.Objects, o.snapshot(name))
			}
		}
	}
	return snap
}

// Group returns the first group whose name matches a pattern with * and ?, or nil.
func (s Snapshot) Group(pattern string) *Group {
	return first(s.Groups, func(g Group) bool { return wildcard(pattern, g.Name) })
}

// Template returns the first template whose name or ID matches a pattern with * and ?, or nil.
func (s Snapshot) Template(pattern string) *Template {
	return first(s.Templates, func(t Template) bool { return wildcard(pattern, t.Name) || t.ID == pattern })
}

// Object returns the first object whose key matches a pattern with * and ?, or nil.
func (s Snapshot) Object(pattern string) *Object {
	return first(s.Objects, func(o Object) bool { return wildcard(pattern, o.Key) })
}

func first[T any](list []T, match func(T) bool) *T {
	if at := slices.IndexFunc(list, match); at >= 0 {
		return &list[at]
	}
	return nil
}

// Leftovers names all that calls have created and that still exists, old object
// versions and delete markers included. After a teardown it is empty.
func (s *Sim) Leftovers() []string {
	var left []string
	snap := s.Snapshot()
	for _, g := range snap.Groups {
		if !g.Foreign {
			left = append(left, "node group "+groupKey(g.Cluster, g.Name))
		}
	}
	for _, t := range snap.Templates {
		if !t.Foreign {
			left = append(left, "launch template "+t.Name)
		}
	}
	for _, o := range snap.Objects {
		if !o.Foreign {
			left = append(left, "object s3://"+o.Bucket+"/"+o.Key)
		}
	}
	return left
}

func (g *group) snapshot() Group {
	out := Group{
		Cluster: g.cluster.Name, Name: g.name, ARN: g.arn, Foreign: g.foreign, Status: g.status, Issues: g.issues, Created: g.created, Modified: g.modified,
		AMIType: g.spec.AmiType, CapacityType: g.spec.CapacityType, NodeRole: value(g.spec.NodeRole),
		InstanceTypes: g.spec.InstanceTypes, Subnets: g.spec.Subnets, Size: g.size,
		Labels: maps.Clone(g.labels), Tags: maps.Clone(g.tags), Taints: g.taints, UpdateConfig: g.updateConfig, Repair: value(value(g.repair).Enabled),
		Template: g.running.source.snapshot(), KubernetesVersion: g.running.version, Release: g.running.release, Replaced: g.replaced,
	}
	for _, u := range g.updates {
		shown := Update{ID: u.id, Work: ConfigUpdate, Status: u.status, Created: u.created, Ended: u.ended, Errors: u.errors, Force: u.force, Replaced: u.replaced}
		if to := u.target; to != nil {
			shown.Work, shown.Template, shown.KubernetesVersion, shown.Release = VersionUpdate, to.source.snapshot(), to.version, to.release
		}
		out.Updates = append(out.Updates, shown)
	}
	if a := g.asg; a != nil {
		out.AutoScaling = &AutoScalingGroup{Name: a.name, Tags: maps.Clone(a.tags), Launches: a.launches.snapshot(), Source: a.launches.origin().snapshot()}
		for _, i := range a.instances {
			out.AutoScaling.Instances = append(out.AutoScaling.Instances,
				Instance{ID: i.id, Type: i.instanceType, Zone: i.subnet.Zone, Launched: i.launched, Tags: i.tags, Source: i.from.origin().snapshot()})
		}
	}
	return out
}

// origin returns the version that v is EKS's copy of, or else v.
func (v *version) origin() *version {
	if v.source != nil {
		return v.source
	}
	return v
}

func (v *version) snapshot() Version {
	if v == nil {
		return Version{}
	}
	return Version{
		TemplateID: v.templateID, Number: v.number, Description: value(v.description), Foreign: v.foreign,
		Data: &v.data, UserData: v.userData, References: v.references(),
	}
}

func (t *template) snapshot() Template {
	out := Template{ID: t.id, Name: t.name, Foreign: t.foreign, Tags: maps.Clone(t.tags), DefaultVersion: t.defaultNumber}
	for _, v := range t.versions {
		out.Versions = append(out.Versions, v.snapshot())
	}
	return out
}

func (o *object) snapshot(bucket string) Object {
	out := Object{Bucket: bucket, Key: o.key, Foreign: !o.ours && !slices.ContainsFunc(o.versions, func(v *objectVersion) bool { return !v.foreign })}
	for _, v := range o.versions {
		out.Versions = append(out.Versions, ObjectVersion{
			ID: v.id, Written: v.written, DeleteMarker: v.marker, Body: v.body, SHA256: v.sha256, KMSKey: v.kmsKey, Metadata: value(v.put).Metadata,
		})
	}
	if o.current() != nil {
		out.Current = &out.Versions[len(out.Versions)-1]
	}
	return out
}
