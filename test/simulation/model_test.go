package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

const (
	namespace      = "team-a"
	imageParameter = "/images/golden"
	// marker is in every value of every Secret.
	marker = "top-secret-marker"
	// maxLag is the most that one hop through Kubernetes takes.
	maxLag = 8 * time.Second
	// propagation is the most that an edit takes to reach the provider.
	propagation = 2 * time.Minute
	// A window opens at every half hour.
	windowEvery, windowLength = 30 * time.Minute, 10 * time.Minute
)

// The model is what was asked for, in terms of its own. It knows nothing of digests.

type classModel struct {
	file          int
	oneSubnet     bool
	maxConcurrent int32
	access        *api.ClusterAccess
	stages        *stagesModel
	// strictAt is when the policy came to refuse every pool, and pausedAt when the
	// class paused them. Each is zero while it is not so.
	strictAt, pausedAt time.Time
}

func (c classModel) manifest() *api.NodePoolClass {
	class := &api.NodePoolClass{ObjectMeta: metav1.ObjectMeta{Name: api.DefaultName}, Spec: api.NodePoolClassSpec{
		Region: awssim.DefaultRegion, ClusterName: awssim.DefaultCluster, NodeRoleARN: awssim.DefaultNodeRole,
		SubnetIDs:     []string{awssim.DefaultSubnetA, awssim.DefaultSubnetB},
		ClusterAccess: c.access,
		Storage:       api.Storage{Bucket: awssim.DefaultBucket},
		Images: []api.ClassImage{
			{Name: "golden", Family: api.FamilyAL2023, SSMParameter: imageParameter},
			{Name: "flatcar", Family: api.FamilyIgnition, ID: awssim.FlatcarImage},
		},
		Node:    api.Node{Files: []api.File{{Path: "/etc/class", Source: api.Source{Content: new(fmt.Sprintf("class-file-%d.", c.file))}}}},
		Policy:  api.Policy{Allow: []api.Capability{api.AllowFiles, api.AllowUserData}},
		Rollout: api.ClassRollout{MaxConcurrent: c.maxConcurrent},
	}}
	if c.stages != nil {
		c.stages.addTo(&class.Spec.Rollout)
	}
	if c.oneSubnet {
		class.Spec.SubnetIDs = class.Spec.SubnetIDs[:1]
	}
	if !c.strictAt.IsZero() {
		class.Spec.Policy.Allow = []api.Capability{api.AllowUserData}
	}
	if !c.pausedAt.IsZero() {
		class.Spec.Defaults.Rollout.Paused = new(true)
	}
	return class
}

// nodes are the fields whose edit replaces nodes.
type nodes struct {
	image     string
	types     []string
	file      int
	secret    int // 0 for none
	inS3      bool
	disk      int64
	tag       int
	restarted int
}

type poolModel struct {
	nodes

	name    string
	tier    string
	exists  bool
	earlier []nodes

	min, max int32
	label    int
	history  int32
	orphan   bool
	// token is rotating user data, if it is above 0.
	token    int
	latest   bool
	follows  bool
	reversed bool
	override *api.Override
	// care is nil without cluster access.
	care *careModel

	// pausedAt and windowedAt are zero while there is no pause, or no window.
	pausedAt, windowedAt time.Time
	// toggledAt is when a pool in a stage was last paused or resumed.
	toggledAt time.Time
	// invalidAt is zero unless the pool names a Secret that does not exist.
	invalidAt time.Time
	// createdAt is when the pool was last created, and scaledAt when its size was last
	// set from outside. brokenAt is when someone last deleted a group of it in the console.
	createdAt, scaledAt, brokenAt time.Time
	// leastMax is the smallest size.max since the pool was at rest.
	leastMax int32
	// manager is the control plane that last put its term on a group, first at managedAt.
	manager   *world.Plane
	managedAt time.Time
	// asked is how many rolls and replacements have been asked for and not begun.
	asked int
	// retries is the same for overrides.
	retries int
	// mayUpgrade is true if a change of the release or the AMI has been asked for.
	mayUpgrade bool
	// leaving is true until what a deleted pool had has gone.
	leaving bool
	// orphaned is true if the pool has had Orphan since it was at rest.
	orphaned bool
	// Since it was at rest, forced says that a drain was waived, retainted that its taints
	// were edited, and crowded that a group had more nodes than size.max.
	forced, retainted, crowded bool
	attempts                   attempts
	// ran has the targets that its groups have rolled away from.
	ran []string
}

func (h *history) newPool(name string) *poolModel {
	p := &poolModel{name: name, min: pick[int32](h, 0, 1, 2), max: 4, leastMax: 4, history: pick[int32](h, 0, 1, 2), nodes: nodes{
		image: pick(h, "", "", "golden", "flatcar"), types: []string{"m5.large", "m6i.large"},
		secret: pick(h, 0, 1), inS3: h.chance(0.6), disk: 20,
	}}
	if h.chance(0.2) {
		p.token = 1
	}
	p.latest, p.follows, p.orphan = h.chance(0.2), h.chance(0.3), h.chance(0.2)
	if h.Cluster != nil {
		h.addWorkloads(p)
	}
	return p
}

func (p *poolModel) manifest() *api.NodePool {
	pool := &api.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: p.name, Labels: map[string]string{"tier": p.tier}}}
	spec := &pool.Spec
	spec.InstanceTypes, spec.Size = slices.Clone(p.types), api.Size{Min: &p.min, Max: p.max}
	spec.Image.Name, spec.RevisionHistoryLimit = p.image, &p.history
	spec.Labels = map[string]string{fmt.Sprint("label-", p.label): "set"}
	spec.Tags = map[string]string{fmt.Sprint("tag-", p.tag): "set"}
	spec.Volumes.Root.Size = resource.NewQuantity(p.disk<<30, resource.BinarySI)
	spec.Node.Files = []api.File{{Path: "/etc/pool", Source: api.Source{Content: new(fmt.Sprintf("pool-file-%d.", p.file))}}}
	if p.secret > 0 {
		spec.Node.Files = append(spec.Node.Files, api.File{Path: "/etc/secret", Source: p.fromSecret("file")})
	}
	if p.token > 0 {
		spec.UserData = api.UserData{Source: p.fromSecret("token"), OnChange: api.OnChangeNewNodesOnly}
		if p.image == "flatcar" {
			spec.UserData.Source = p.fromSecret("ignition")
		}
	}
	if p.inS3 {
		spec.UserData.Storage = api.StorageS3
	}
	if p.latest {
		spec.Image.Release = api.ReleaseLatest
	}
	if p.follows && p.image == "" {
		spec.KubernetesVersion = api.VersionCluster
	}
	if p.orphan {
		spec.DeletionPolicy = api.DeletionPolicyOrphan
	}
	if p.reversed {
		slices.Reverse(spec.InstanceTypes)
		slices.Reverse(spec.Node.Files)
	}
	if !p.invalidAt.IsZero() {
		spec.Node.Files[0].Source = api.Source{ContentFrom: &api.ContentFrom{SecretKeyRef: &api.KeyRef{Name: "missing", Key: "file"}}}
	}
	spec.Rollout = api.Rollout{RestartedAt: fmt.Sprint(p.restarted), Override: p.override}
	if !p.pausedAt.IsZero() {
		spec.Rollout.Paused = new(true)
	}
	if !p.windowedAt.IsZero() {
		spec.Rollout.MaintenanceWindows = []api.MaintenanceWindow{{Schedule: "*/30 * * * *", Duration: "10m"}}
	}
	if p.care != nil {
		p.care.addTo(spec)
	}
	return pool
}

func (p *poolModel) fromSecret(key string) api.Source {
	return api.Source{ContentFrom: &api.ContentFrom{SecretKeyRef: &api.KeyRef{Name: p.name, Key: key}}}
}

func (p *poolModel) tokenText() string { return fmt.Sprintf("%s-token-%d.", marker, p.token) }

func (p *poolModel) secretText() string { return fmt.Sprintf("%s-file-%d.", marker, p.secret) }

func (p *poolModel) secretManifest() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: p.name}, Data: map[string][]byte{
		"file":     []byte(p.secretText()),
		"token":    []byte("#!/bin/bash\necho " + p.tokenText() + "\n"),
		"ignition": fmt.Appendf(nil, `{"ignition":{"version":"3.3.0"},"storage":{"files":[{"path":"/etc/token","contents":{"source":"data:,%s"}}]}}`, p.tokenText()),
	}}
}

// wants lists text that a node of the spec must get.
func (p *poolModel) wants(class classModel) []string {
	texts := []string{fmt.Sprintf("pool-file-%d.", p.file), fmt.Sprintf("class-file-%d.", class.file)}
	if p.secret > 0 {
		texts = append(texts, p.secretText())
	}
	if p.token > 0 {
		texts = append(texts, p.tokenText())
	}
	return texts
}
