package change

import (
	"bytes"
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

const (
	versionPath = "kubernetesVersion"
	releasePath = "image.release"
)

// Fields is the table. CONTRIBUTING.md says how to add a row.
var Fields = []*Field{
	{Path: "className", Effect: Refused},
	{
		Path: "instanceTypes", Effect: Replace,
		Notes: "A capacity block's one type is in the launch template, so changing that rolls.",
		shape: func(g mr.GroupShape) string { return set(g.InstanceTypes) },
		code:  "b", digest: func(d *digester, p *resolved.Pool) { d.text("block", p.Machine.CapacityBlockType) },
	},
	{
		Path: "size.min", Effect: InPlace, Notes: "The live size moves only to get inside the new bounds.",
		differs: in(func(p *resolved.Pool) any { return p.Scaling.Min }),
	},
	{
		Path: "size.max", Effect: InPlace, Notes: "The same. With cluster access, the nodes that go are drained first.",
		differs: in(func(p *resolved.Pool) any { return p.Scaling.Max }),
	},
	{
		Path: "size.initial", Effect: Nothing, Notes: "It is used at creation.",
		differs: func(from, to *resolved.Pool) bool {
			return from.Scaling.Initial != to.Scaling.Initial && from.Scaling.Min == to.Scaling.Min // Unset, it follows min.
		},
	},
	{
		Path: "capacityType", Effect: Replace,
		fill:          func(s, d *api.Settings) { s.CapacityType = cmp.Or(s.CapacityType, d.CapacityType) },
		shape:         func(g mr.GroupShape) string { return string(g.CapacityType) },
		classReshapes: func(_ mr.GroupShape, to *resolved.Pool) bool { return to.Sources.Own.CapacityType == "" },
	},
	{
		Path: "image", Effect: Replace,
		Notes: "`family` and `variant`. It rolls where EKS has one image for both variants.",
		fill:  func(s, d *api.Settings) { s.Image = defaultImage(s.Image, d.Image) },
		shape: func(g mr.GroupShape) string { return g.AMIType }, classReshapes: classChoseImage,
		code: imageCode, digest: digestImage, share: share{"image", imageShare},
	},
	{Path: "image.name", Effect: Roll, Notes: "Going between a named image and one of EKS's replaces."},
	{Path: releasePath, Effect: Roll, Notes: "If it differs from what runs. Removing it keeps what runs."},
	{
		Path: versionPath, Effect: Roll, Notes: "If it differs from what runs. Removing it keeps what runs.",
		fill: func(s, d *api.Settings) { s.KubernetesVersion = cmp.Or(s.KubernetesVersion, d.KubernetesVersion) },
	},
	{
		Path: "nodeRole", Effect: Replace, name: "nodeRole or class.optionalNodeRoles", Notes: "If it stands for another role.",
		fill:  func(s, d *api.Settings) { s.NodeRole = cmp.Or(s.NodeRole, d.NodeRole) },
		shape: func(g mr.GroupShape) string { return g.NodeRoleARN }, classReshapes: classChoseRole,
		decides: func(s *api.Settings) bool { return s.NodeRole != "" },
	},
	{
		Path: "subnets", Effect: Replace, name: "subnets, zones or class.optionalSubnets", Notes: "If it stands for other subnets.",
		fill:  func(s, d *api.Settings) { s.Subnets = cmp.Or(s.Subnets, d.Subnets) },
		shape: func(g mr.GroupShape) string { return set(g.SubnetIDs) }, classReshapes: classChoseSubnets,
		decides: func(s *api.Settings) bool { return s.Subnets != "" },
	},
	{
		Path: "zones", Effect: Replace, name: "zones or class.subnetIds",
		fill:  func(s, d *api.Settings) { s.Zones = orList(s.Zones, d.Zones) },
		shape: func(g mr.GroupShape) string { return set(g.SubnetIDs) }, classReshapes: classChoseSubnets,
		decides: func(s *api.Settings) bool { return s.Subnets == "" },
	},
	{
		Path: "labels", Effect: InPlace,
		Notes:   "There they are in the user data, unless the family is Custom or `userData.mode` is Replace.",
		fill:    func(s, d *api.Settings) { s.Labels = Overlay(d.Labels, s.Labels) },
		differs: in(func(p *resolved.Pool) any { return p.Target.Labels }),
		code:    "l", digest: func(d *digester, p *resolved.Pool) { d.pairs(p.Boot.Labels) },
		share: ifWeJoin(ifDefaulted("labels", func(s *api.Settings) any { return s.Labels })),
	},
	{
		Path: "taints", Effect: InPlace, Notes: "`key`, `value` and `effect`, as for labels.",
		fill:    func(s, d *api.Settings) { s.Taints = orList(s.Taints, d.Taints) },
		differs: in(func(p *resolved.Pool) any { return p.Target.Taints }),
		code:    "a", digest: digestTaints,
		share: ifWeJoin(ifDefaulted("taints", func(s *api.Settings) any { return s.Taints })),
	},
	{
		Path: "tags", Effect: Roll, Notes: "Instances and volumes get theirs at launch. Those under `k8s.io/cluster-autoscaler/` change in place.",
		differs: in(func(p *resolved.Pool) any { _, tags := naming.SplitTags(p.Target.Tags); return tags }),
		fill:    func(s, d *api.Settings) { s.Tags = Overlay(d.Tags, s.Tags) },
		code:    "t", digest: digestTags,
		share: ifDefaulted("defaultTags", func(s *api.Settings) any { return s.Tags }),
	},
	{
		Path: "maxPods", Effect: Roll,
		fill: func(s, d *api.Settings) { s.MaxPods = cmp.Or(s.MaxPods, d.MaxPods) },
		code: "x", digest: func(d *digester, p *resolved.Pool) { d.number("pods", p.Boot.MaxPods) },
		share: ifDefaulted("maxPods", func(s *api.Settings) any { return s.MaxPods }),
	},
	{
		Path: "volumes", Effect: Roll,
		Notes:      "`size`, `type`, `iops`, `throughput`, `encrypted`, `kmsKeyId` and `snapshotId` of `root`, `data` and `additional`, and `deviceName`. Only a snapshot needs permission.",
		Capability: api.AllowSnapshots, Uses: func(s *api.NodePoolSpec) bool {
			return s.Volumes.Data.SnapshotID != "" || slices.ContainsFunc(s.Volumes.Additional, func(v api.AdditionalVolume) bool { return v.SnapshotID != "" })
		},
		fill: func(s, d *api.Settings) { s.Volumes = defaultVolumes(s.Volumes, d.Volumes) },
		code: "v", digest: digestVolumes,
		share: ifDefaulted("volumes", func(s *api.Settings) any { return s.Volumes }),
	},
	{
		Path: "securityGroups", Effect: Roll,
		fill: func(s, d *api.Settings) { s.SecurityGroups = orList(s.SecurityGroups, d.SecurityGroups) },
		code: "g", digest: func(d *digester, p *resolved.Pool) { d.list("id", p.Machine.SecurityGroupIDs) },
		share: share{"optionalGroup", optionalGroupsShare},
	},
	{
		Path: "metadataOptions", Effect: Roll, Notes: "`hopLimit` and `tokens`. The strictest values, 1 and Required, need no permission.",
		Capability: api.AllowMetadataOptions, Uses: func(s *api.NodePoolSpec) bool {
			return s.MetadataOptions.HopLimit > 1 || s.MetadataOptions.Tokens == resolved.TokensOptional
		},
		fill: func(s, d *api.Settings) {
			s.MetadataOptions.HopLimit = cmp.Or(s.MetadataOptions.HopLimit, d.MetadataOptions.HopLimit)
			s.MetadataOptions.Tokens = cmp.Or(s.MetadataOptions.Tokens, d.MetadataOptions.Tokens)
		},
		code: "m", digest: digestMetadata,
		share: ifDefaulted("metadata", func(s *api.Settings) any { return s.MetadataOptions }),
	},
	{
		Path: "repair", Effect: InPlace, Notes: "`enabled`, `maxParallel`, `maxUnhealthy` and `overrides`, with `condition`, `reason`, `waitMinutes` and `action`.",
		fill:    func(s, d *api.Settings) { s.Repair = defaultRepair(s.Repair, d.Repair) },
		differs: in(func(p *resolved.Pool) any { return [2]any{p.Target.Repair, p.Target.RepairRules} }),
	},
	{
		Path: "instanceStore", Effect: Roll,
		fill: func(s, d *api.Settings) { s.InstanceStore = cmp.Or(s.InstanceStore, d.InstanceStore) },
		code: "s", digest: func(d *digester, p *resolved.Pool) { d.text("use", string(p.Boot.InstanceStore)) },
		share: ifDefaulted("instanceStore", func(s *api.Settings) any { return s.InstanceStore }),
	},
	{
		Path: "capacityReservation", Effect: Roll, Notes: "`id`, `resourceGroupArn` and `preference`.",
		fill: func(s, d *api.Settings) { s.CapacityReservation = cmp.Or(s.CapacityReservation, d.CapacityReservation) },
		code: "r", digest: digestReservation,
		share: ifDefaulted("reservation", func(s *api.Settings) any { return s.CapacityReservation }),
	},
	{
		Path: "placementGroup", Effect: Roll,
		fill: func(s, d *api.Settings) { s.PlacementGroup = cmp.Or(s.PlacementGroup, d.PlacementGroup) },
		code: "p", digest: func(d *digester, p *resolved.Pool) { d.text("name", p.Machine.PlacementGroup) },
		share: ifDefaulted("placement", func(s *api.Settings) any { return s.PlacementGroup }),
	},
	{
		Path: "efa", Effect: Roll, Notes: "`interfaces` and `only`.",
		fill: func(s, d *api.Settings) { s.EFA = cmp.Or(s.EFA, d.EFA) },
		code: "e", digest: digestEFA,
		share: ifDefaulted("efa", func(s *api.Settings) any { return s.EFA }),
	},
	{
		Path: "publicAddress", Effect: Roll, Notes: "Only true needs permission.",
		Capability: api.AllowPublicAddress, Uses: func(s *api.NodePoolSpec) bool { return s.PublicAddress != nil && *s.PublicAddress },
		fill: func(s, d *api.Settings) { s.PublicAddress = cmp.Or(s.PublicAddress, d.PublicAddress) },
		code: "u", digest: digestPublicAddress,
		share: ifDefaulted("publicAddress", func(s *api.Settings) any { return s.PublicAddress }),
	},
	{
		Path: "cpu", Effect: Roll, Notes: "`cores`, `threadsPerCore` and `credits`.",
		fill: func(s, d *api.Settings) {
			s.CPU = api.CPU{Cores: cmp.Or(s.CPU.Cores, d.CPU.Cores), ThreadsPerCore: cmp.Or(s.CPU.ThreadsPerCore, d.CPU.ThreadsPerCore), Credits: cmp.Or(s.CPU.Credits, d.CPU.Credits)}
		},
		code: "c", digest: digestCPU,
		share: ifDefaulted("cpu", func(s *api.Settings) any { return s.CPU }),
	},
	{
		Path: "tenancy", Effect: Roll,
		fill: func(s, d *api.Settings) { s.Tenancy = cmp.Or(s.Tenancy, d.Tenancy) },
		code: "n", digest: func(d *digester, p *resolved.Pool) { d.flag("dedicated", p.Machine.Dedicated) },
		share: ifDefaulted("tenancy", func(s *api.Settings) any { return s.Tenancy }),
	},
	{
		Path: "sshKeyName", Effect: Roll,
		Capability: api.AllowSSHKeyName, Uses: func(s *api.NodePoolSpec) bool { return s.SSHKeyName != "" },
		fill: func(s, d *api.Settings) { s.SSHKeyName = cmp.Or(s.SSHKeyName, d.SSHKeyName) },
		code: "k", digest: func(d *digester, p *resolved.Pool) { d.text("name", p.Machine.KeyName) },
		share: ifDefaulted("key", func(s *api.Settings) any { return s.SSHKeyName }),
	},
	{
		Path: "detailedMonitoring", Effect: Roll,
		fill: func(s, d *api.Settings) { s.DetailedMonitoring = cmp.Or(s.DetailedMonitoring, d.DetailedMonitoring) },
		code: "d", digest: func(d *digester, p *resolved.Pool) { d.flag("enabled", p.Machine.DetailedMonitoring) },
		share: ifDefaulted("monitoring", func(s *api.Settings) any { return s.DetailedMonitoring }),
	},
	{
		Path: "rollout.maxUnavailable", Effect: InPlace,
		fill: func(s, d *api.Settings) {
			s.Rollout.MaxUnavailable = cmp.Or(s.Rollout.MaxUnavailable, d.Rollout.MaxUnavailable)
		},
		differs: in(func(p *resolved.Pool) any {
			return [2]int32{p.Target.Pace.MaxUnavailable, p.Target.Pace.MaxUnavailablePercent}
		}),
	},
	{
		Path: "rollout.strategy", Effect: InPlace, Notes: "Under BlueGreen, every edit that rolls replaces instead.",
		fill:    func(s, d *api.Settings) { s.Rollout.Strategy = cmp.Or(s.Rollout.Strategy, d.Rollout.Strategy) },
		differs: in(func(p *resolved.Pool) any { return p.Target.Pace.Minimal }),
	},
	{
		Path: "rollout.soak", Effect: Control, Notes: "It also applies to a soak that has begun.",
		fill:    func(s, d *api.Settings) { s.Rollout.Soak = cmp.Or(s.Rollout.Soak, d.Rollout.Soak) },
		differs: in(func(p *resolved.Pool) any { return p.Target.Gate.Soak }),
	},
	{
		Path: "rollout.deadline", Effect: Control, Notes: "It needs cluster access.",
		fill:    func(s, d *api.Settings) { s.Rollout.Deadline = cmp.Or(s.Rollout.Deadline, d.Rollout.Deadline) },
		differs: in(func(p *resolved.Pool) any { return p.Drain.Deadline }),
	},
	{
		Path: "rollout.onFailure", Effect: Control, Notes: "Rollback also undoes a change that has already failed. With cluster access it makes an edit of the version or release replace, unless the strategy is Minimal.",
		fill:    func(s, d *api.Settings) { s.Rollout.OnFailure = cmp.Or(s.Rollout.OnFailure, d.Rollout.OnFailure) },
		differs: in(func(p *resolved.Pool) any { return p.Target.Gate.Rollback }),
	},
	{
		Path: "rollout.approval", Effect: Control, Notes: "Automatic lets a waiting replacement end.",
		fill:    func(s, d *api.Settings) { s.Rollout.Approval = cmp.Or(s.Rollout.Approval, d.Rollout.Approval) },
		differs: in(func(p *resolved.Pool) any { return p.Sources.Merged.Rollout.Approval == api.ApprovalManual }),
	},
	{
		Path: "rollout.approved", Effect: Nothing, Notes: "Unless it is the pending change: its old group may then be deleted.",
		differs: in(func(p *resolved.Pool) any { return p.Sources.Own.Rollout.Approved }),
	},
	{
		Path: "rollout.paused", Effect: Control, Notes: "Removing it can let a waiting change start.",
		fill:    func(s, d *api.Settings) { s.Rollout.Paused = cmp.Or(s.Rollout.Paused, d.Rollout.Paused) },
		differs: in(func(p *resolved.Pool) any { return p.Target.Gate.Paused }),
	},
	{
		Path: "rollout.maintenanceWindows", Effect: Control,
		Notes: "`schedule`, `duration` and `timeZone`. They can let a waiting change start.",
		fill: func(s, d *api.Settings) {
			s.Rollout.MaintenanceWindows = orList(s.Rollout.MaintenanceWindows, d.Rollout.MaintenanceWindows)
		},
		differs: in(func(p *resolved.Pool) any { return p.Target.Gate.MaintenanceWindows }),
	},
	{
		Path: "rollout.restartedAt", Effect: Roll, Notes: "Removing it rolls too.",
		fill: func(s, d *api.Settings) { s.Rollout.RestartedAt = cmp.Or(s.Rollout.RestartedAt, d.Rollout.RestartedAt) },
		code: "R", digest: func(d *digester, p *resolved.Pool) { d.text("at", p.RestartedAt) },
		share: ifDefaulted("restartedAt", func(s *api.Settings) any { return s.Rollout.RestartedAt }),
	},
	{
		Path: "rollout.override", Effect: Nothing,
		Notes:   "Unless `change` is the pending change: that starts, again for each `attempt`, and with `force` if set.",
		differs: in(func(p *resolved.Pool) any { return [2]any{p.Target.Gate.Override, p.Target.Gate.ForceEdit} }),
	},
	{
		Path: "revisionHistoryLimit", Effect: Control, Notes: "Lowering it deletes old versions and their objects.",
		fill: func(s, d *api.Settings) {
			s.RevisionHistoryLimit = cmp.Or(s.RevisionHistoryLimit, d.RevisionHistoryLimit)
		},
		differs: in(func(p *resolved.Pool) any { return p.HistoryLimit }),
	},
	{
		Path: "deletionPolicy", Effect: Control, Notes: "`nodepool diff` warns of an edit that takes Orphan away.",
		fill:    func(s, d *api.Settings) { s.DeletionPolicy = cmp.Or(s.DeletionPolicy, d.DeletionPolicy) },
		differs: in(func(p *resolved.Pool) any { return p.Orphan }),
	},
	{
		Path: "node.proxy", Effect: Roll, Notes: "`http`, `https` and `noProxy`.",
		Capability: api.AllowProxy, Uses: func(s *api.NodePoolSpec) bool { return s.Node.Proxy != nil },
		code: "P", digest: digestProxy,
	},
	{
		Path: "node.trustedCAs", Effect: Roll, Notes: "`name`, `content` and `contentFrom`.",
		Capability: api.AllowTrustedCAs, Uses: func(s *api.NodePoolSpec) bool { return len(s.Node.TrustedCAs) > 0 },
		code: "C", digest: digestTrustedCAs,
	},
	{
		Path: "node.registryMirrors", Effect: Roll, Notes: "`registry` and `endpoints`.",
		Capability: api.AllowRegistryMirrors, Uses: func(s *api.NodePoolSpec) bool { return len(s.Node.RegistryMirrors) > 0 },
		code: "M", digest: digestMirrors,
	},
	{
		Path: "node.kubelet", Effect: Roll, Notes: "`config` and `flags`.",
		Capability: api.AllowKubelet, Uses: func(s *api.NodePoolSpec) bool { return s.Node.Kubelet.Config != nil || len(s.Node.Kubelet.Flags) > 0 },
		code: "K", digest: digestKubelet,
	},
	{
		Path: "node.files", Effect: Roll, Notes: "`path`, `mode`, `content`, `contentBase64` and `contentFrom`.",
		Capability: api.AllowFiles, Uses: func(s *api.NodePoolSpec) bool { return len(s.Node.Files) > 0 },
		code: "F", digest: digestFiles,
	},
	{
		Path: "node.units", Effect: Roll, Notes: "`name`, `content` and `contentFrom`.",
		Capability: api.AllowUnits, Uses: func(s *api.NodePoolSpec) bool { return len(s.Node.Units) > 0 },
		code: "U", digest: digestUnits,
	},
	{
		Path: "node.scripts", Effect: Roll, Notes: "`name`, `phase`, `content` and `contentFrom`.",
		Capability: api.AllowScripts, Uses: func(s *api.NodePoolSpec) bool { return len(s.Node.Scripts) > 0 },
		code: "S", digest: digestScripts,
	},
	{
		Path: "userData", Effect: Roll,
		Notes:      "`content`, `contentFrom`, `mode` and `onChange`. Under NewNodesOnly, new content applies in place.",
		Capability: api.AllowUserData, Uses: func(s *api.NodePoolSpec) bool { return s.UserData.Source != api.Source{} },
		code: "D", digest: digestUserData,
		differs: func(from, to *resolved.Pool) bool {
			return !bytes.Equal(from.Boot.UserData.Content, to.Boot.UserData.Content)
		},
	},
	{
		Path: "userData.storage", Effect: Roll,
		code: "O", digest: digestStorage,
	},

	{Path: "class.region", Effect: Refused},
	{Path: "class.clusterName", Effect: Refused},
	{Path: "class.storage", Effect: Refused, Notes: "`bucket`, `prefix`, `kmsKeyId` and `bucketOwner`."},
	{
		Path: "class.providerConfigRef", Effect: Control, Notes: "`name`.",
		differs: in(func(p *resolved.Pool) any { return p.ProviderConfig }),
	},
	{
		Path: "class.clusterAccess", Effect: Control, Notes: "`source`. Without it, EKS overrides disruption budgets when it deletes or shrinks a group.",
		differs: in(func(p *resolved.Pool) any { return p.Sources.Class.Spec.ClusterAccess }),
	},
	{Path: "class.clusterAccess.secretRef", Effect: Nothing, Notes: "`namespace`, `name` and `key`. The provider reads them from the class."},
	{
		Path: "class.nodeRoleArn", Effect: Replace, Notes: "Its account is immutable.",
		shape: func(g mr.GroupShape) string { return g.NodeRoleARN }, classReshapes: classChoseRole,
		decides: func(s *api.Settings) bool { return s.NodeRole == "" },
	},
	{Path: "class.optionalNodeRoles.arn", Effect: Replace, Notes: "It reaches the pools that name it."},
	{Path: "class.optionalNodeRoles.name", Effect: Nothing, Notes: "Pools that have the old name are invalid until they have the new one."},
	{Path: "class.subnetIds", Effect: Replace, Notes: "A pool with `zones` is reached only by the subnets in those."},
	{Path: "class.optionalSubnets.ids", Effect: Replace, Notes: "The same, for the pools that name the set."},
	{Path: "class.optionalSubnets.name", Effect: Nothing, Notes: "Pools that have the old name are invalid until they have the new one."},
	{
		Path: "class.securityGroupIds", Effect: Roll,
		share: always("groups", func(c *api.NodePoolClassSpec) any { return sorted(c.SecurityGroupIDs) }),
	},
	{
		Path: "class.attachClusterSecurityGroup", Effect: Roll,
		share: always("noClusterGroup", func(c *api.NodePoolClassSpec) any { return !ptr.Deref(c.AttachClusterSecurityGroup, true) }),
	},
	{Path: "class.optionalSecurityGroups.id", Effect: Roll},
	{Path: "class.optionalSecurityGroups.name", Effect: Nothing, Notes: "Pools that have the old name are invalid until they have the new one."},
	{Path: "class.images.name", Effect: Nothing, Notes: "The same. A pool that kept an older AMI of an SSM parameter then moves to the newest."},
	{Path: "class.images.family", Effect: Roll},
	{Path: "class.images.id", Effect: Roll},
	{Path: "class.images.ssmParameter", Effect: Nothing, Notes: "Pools with `image.release: Latest` roll whenever its value changes."},
	{Path: "class.defaults", Effect: AsInAPool, Notes: "It reaches the pools that leave the field out."},
	{
		Path: "class.node", Effect: AsInAPool,
		share: always("node", func(c *api.NodePoolClassSpec) any { return c.Node }),
	},
	{
		Path: "class.tags", Effect: Roll,
		share: always("tags", func(c *api.NodePoolClassSpec) any { return c.Tags }),
	},
	{Path: "class.policy", Effect: Nothing, Notes: "`namespaces`, `instanceTypes`, `maxSize` and `allow`. A pool that breaks a rule keeps running, and is invalid until it complies."},
	{
		Path: "class.rollout.maxConcurrent", Effect: Control,
		differs: in(func(p *resolved.Pool) any { return p.Target.Gate.MaxConcurrent }),
	},
	{Path: "class.rollout.maintenanceWindows", Effect: Control, Notes: "`schedule`, `duration` and `timeZone`."},
	{
		Path: "class.rollout.paused", Effect: Nothing, Notes: "The provider reads it from the class. Removing it can let waiting changes start.",
		differs: in(func(p *resolved.Pool) any { return p.Sources.Class.Spec.Rollout.Paused }),
	},
	{
		Path: "class.rollout.stages", Effect: Nothing,
		Notes:   "`name`, `namespaces`, `soak`, and `selector` with `matchLabels` and `matchExpressions` (`key`, `operator`, `values`). They can let a waiting change start.",
		differs: in(func(p *resolved.Pool) any { return p.Sources.Class.Spec.Rollout.Stages }),
	},
	{
		Path: "class.releases.follow", Effect: Nothing, Notes: "`className` and `soak`. Pools with `image.release: Latest` roll whenever that comes to stand for a newer release.",
		differs: in(func(p *resolved.Pool) any { return p.Sources.Class.Spec.Releases.Follow }),
	},
	{Path: "class.releases.blocked", Effect: Roll, Notes: "It reaches the pools that run one of them. With cluster access, the way back to an older release of EKS's replaces."},
	{Path: "class.releases.required", Effect: Roll, Notes: "`family`, `release`, `image`, `id` and `by`. It reaches the pools that run something older."},
	{
		Path: "class.handovers", Effect: Nothing,
		Notes: "`nodeGroup` and `to`. The provider reads them from the class. Adding one drains that group, and removing one uncordons it.",
		differs: in(func(p *resolved.Pool) any {
			return p.Sources.Class.Spec.HandoverTo(p.Identity.Namespace, p.Identity.Name)
		}),
	},
	{
		Path: "class.status.cluster", Effect: Roll,
		code: clusterCode, digest: digestCluster,
	},
}
