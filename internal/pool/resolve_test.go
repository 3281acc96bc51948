package pool_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

func resolve(t *testing.T, in pool.Inputs) *pool.Resolved {
	t.Helper()
	p, err := pool.Resolve(in)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(pool.Resolved{}, "Sources")); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

// refusals lists the field and the reason of each fault.
func refusals(in pool.Inputs) string {
	_, err := pool.Resolve(in)
	var all []string
	for _, f := range pool.FaultsOf(err) {
		all = append(all, f.Field+" "+string(f.Reason))
	}
	return strings.Join(all, "; ")
}

func TestAPoolGetsOnlyARoleAndSubnetsThatItsClassCanGive(t *testing.T) {
	const class = `spec: {optionalNodeRoles: [{name: far, arn: "arn:aws:iam::444455556666:role/a"}], optionalSubnets: [{name: c, ids: [subnet-c]}, {name: new, ids: [subnet-d]}]}`
	for spec, want := range map[string]string{
		"subnets: c, zones: [eu-west-1c]":      "",
		"subnets: c, zones: [eu-west-1a]":      "spec.zones[0] InvalidSpec",
		"zones: [eu-west-1c]":                  "spec.zones[0] InvalidSpec",
		"subnets: absent, zones: [eu-west-1a]": "spec.subnets InvalidSpec",
		"subnets: new":                         "class.optionalSubnets[1].ids ClassNotReady",
		"nodeRole: absent":                     "spec.nodeRole InvalidSpec",
		"nodeRole: far":                        "class.optionalNodeRoles[0].arn InvalidSpec",
	} {
		equal(t, spec, want, refusals(pooltest.Inputs(class, spec)))
	}
}

func TestTheLeastPoolGetsEveryDefault(t *testing.T) {
	in := pooltest.Inputs("", "")
	got := resolve(t, in)
	identity := naming.Identity{
		Account: "111122223333", Region: "eu-west-1", Cluster: "prod", Namespace: "team-a", Name: "web",
		Storage: api.Storage{Bucket: "prod-user-data", Prefix: "nodepool", BucketOwner: "111122223333"},
	}
	equal(t, "pool", &pool.Resolved{
		Group:    "team-a-web-0b4ebb22-9d3f12cb",
		Identity: identity, Class: "default", ProviderConfig: "default",
		Shape: mr.GroupShape{
			NodeRoleARN: "arn:aws:iam::111122223333:role/prod-node", SubnetIDs: []string{"subnet-a", "subnet-b"},
			InstanceTypes: []string{"m6i.large"}, CapacityType: api.CapacityOnDemand, AMIType: "AL2023_x86_64_STANDARD",
		},
		Scaling:  mr.Scaling{Min: 1, Max: 10, Initial: 1},
		Hardware: mr.Hardware{GroupShape: got.Shape, Zones: []string{"eu-west-1a", "eu-west-1b"}, DiskFields: []string{"spec.volumes.root"}},
		Target:   mr.Target{Revision: got.Boot.Revision, Hints: map[string]string{"resources/ephemeral-storage": "17Gi"}, Pace: mr.Pace{MaxUnavailable: 1}, Gate: mr.Gate{Change: got.Target.Gate.Change, MaxConcurrent: 3}},
		Machine:  mr.Machine{Disks: []mr.Disk{{DeviceName: "/dev/xvda", Type: "gp3", Encrypted: true}}, Metadata: mr.Metadata{HopLimit: 1}},
		Boot: pool.Boot{
			Pool: identity, Revision: got.Target.Revision, Family: api.FamilyAL2023, Variant: api.VariantStandard, Arch: pool.ArchX86, Release: "1.33.5-20261201",
			Cluster: pool.Cluster{
				Endpoint: in.Class.Status.Cluster.Endpoint, CertificateAuthority: in.Class.Status.Cluster.CertificateAuthority,
				ServiceCIDR: "172.20.0.0/16", DNS: "172.20.0.10", VPCCIDRs: []string{"10.0.0.0/16"},
			},
			UserData: pool.UserData{Origin: pool.Origin{Field: "spec.userData"}}, Storage: api.StorageAuto, KubernetesVersion: "1.33", GroupSettings: []int{30, 38},
		},
		Fingerprint: got.Fingerprint, KubernetesVersion: "1.33", LatestRelease: "1.33.5-20261201", HistoryLimit: 2,
		Standing: mr.Standing{Basis: got.Standing.Basis, Keeps: true},
	}, got)
}

func TestResolvedValues(t *testing.T) {
	groups := func(p *pool.Resolved) any { return p.Machine.SecurityGroupIDs }
	gate := func(p *pool.Resolved) any { return p.Target.Gate.MaintenanceWindows }
	const saturday, sunday = `maintenanceWindows: [{schedule: 0 2 * * SAT, duration: 2h}]`, `maintenanceWindows: [{schedule: 0 2 * * SUN, duration: 2h}]`
	for name, c := range map[string]struct {
		class, spec string
		get         func(*pool.Resolved) any
		want        any
	}{
		"RoleOfTheTeam": {`spec: {nodeRoleArn: "arn:aws:iam::111122223333:role/{namespace}"}`, "", func(p *pool.Resolved) any { return p.Shape.NodeRoleARN }, "arn:aws:iam::111122223333:role/team-a"},
		"Zones":         {"", "zones: [eu-west-1b]", func(p *pool.Resolved) any { return p.Shape.SubnetIDs }, []string{"subnet-b"}},
		"FromZero":      {"", "size: {initial: 0}", func(p *pool.Resolved) any { return p.Scaling }, mr.Scaling{Max: 10}},
		"IPv6":          {`status: {cluster: {serviceCIDR: "fd12:3:4::/108"}}`, "", func(p *pool.Resolved) any { return []any{p.Boot.Cluster.DNS, p.Machine.Metadata.IPv6} }, []any{"fd12:3:4::a", true}},
		"Percent":       {"", "rollout: {maxUnavailable: 33%, strategy: Minimal}", func(p *pool.Resolved) any { return p.Target.Pace }, mr.Pace{MaxUnavailablePercent: 33, Minimal: true}},
		"OtherOverride": {"", "rollout: {override: {change: abcdef}}", func(p *pool.Resolved) any { return p.Target.Gate.Override == nil }, true},

		"ClusterGroupIsNamedWithOthers": {"", "securityGroups: [db]", groups, []string{"sg-c1", "sg-db"}},
		"ClusterGroupLeftOut":           {"spec: {attachClusterSecurityGroup: false, securityGroupIds: [sg-1]}", "", groups, []string{"sg-1"}},
		"ClassWindows":                  {"spec: {rollout: {" + saturday + "}}", "", gate, []api.MaintenanceWindow{{Schedule: "0 2 * * SAT", Duration: "2h"}}},
		"OwnWindowsWin":                 {"spec: {rollout: {" + saturday + "}}", "rollout: {" + sunday + "}", gate, []api.MaintenanceWindow{{Schedule: "0 2 * * SUN", Duration: "2h"}}},
		"ClassScriptsRunFirst": {
			"spec: {node: {scripts: [{name: z, content: z}]}}", "node: {scripts: [{name: p, phase: PostJoin, content: p}, {name: a, content: a}]}",
			func(p *pool.Resolved) any {
				return p.Boot.Scripts[0].Name + p.Boot.Scripts[1].Name + p.Boot.Scripts[2].Name
			}, "zap",
		},
		"KubeletConfigsMerge": {
			"spec: {node: {kubelet: {config: {kubeReserved: {cpu: 1}}}}}", "node: {kubelet: {config: {kubeReserved: {cpu: 1, memory: 1Gi}}}}",
			func(p *pool.Resolved) any { return string(p.Boot.Kubelet.Config) }, `{"kubeReserved":{"cpu":1,"memory":"1Gi"}}`,
		},
		"ASecretGoesToS3": {
			"", "node: {files: [{path: /t, contentFrom: {secretKeyRef: {name: app, key: token}}}]}",
			func(p *pool.Resolved) any { return []any{p.Boot.Storage, p.Boot.Files} },
			[]any{api.StorageS3, []pool.File{{Origin: pool.Origin{Field: "spec.node.files[0]", Secret: true}, Path: "/t", Mode: 0o600, Content: []byte(pooltest.Marker)}}},
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, "value", c.want, c.get(resolve(t, pooltest.Inputs(c.class, c.spec)))) })
	}
}

func TestClassDefaults(t *testing.T) {
	const all = `capacityType: Spot, zones: [eu-west-1a], kubernetesVersion: "1.33", image: {family: Bottlerocket, variant: FIPS, release: 1.50.0-abc},
		labels: {a: b}, taints: [{key: a, effect: NoSchedule}], tags: {a: b}, maxPods: 9, securityGroups: [db], metadataOptions: {hopLimit: 2, tokens: Optional},
		volumes: {root: {size: 9Gi, iops: 4000, throughput: 200, kmsKeyId: k}, data: {type: gp2, encrypted: false}, additional: [{deviceName: sdf, size: 1Gi}]},
		repair: {enabled: true}, instanceStore: RAID0, capacityReservation: {preference: None}, placementGroup: p, efa: {}, sshKeyName: k,
		detailedMonitoring: true, revisionHistoryLimit: 0, deletionPolicy: Orphan,
		rollout: {maxUnavailable: 2, strategy: Minimal, paused: true, restartedAt: now, maintenanceWindows: [{schedule: 0 2 * * SAT, duration: 2h}]}`
	for name, c := range map[string]struct{ defaults, spec, same string }{
		"EveryField":                {all, "", all},
		"MapsFillKeyByKey":          {"labels: {a: class, b: class}", "labels: {a: own}", "labels: {a: own, b: class}"},
		"ObjectsFillKeyByKey":       {"volumes: {root: {size: 29Gi}}", "volumes: {root: {iops: 4000}}", "volumes: {root: {size: 29Gi, iops: 4000}}"},
		"AnEmptyListIsAChoice":      {"taints: [{key: a, effect: NoSchedule}]", "taints: []", ""},
		"FalseIsAChoice":            {"detailedMonitoring: true", "detailedMonitoring: false", ""},
		"IOPSStayWithTheirType":     {"volumes: {root: {iops: 4000}}", "volumes: {root: {type: gp2}}", "volumes: {root: {type: gp2}}"},
		"AReleaseStaysWithItsImage": {"image: {release: 1.33.5-20261201}", "image: {name: golden}", "image: {name: golden}"},
		"LatestSuitsAnyImage":       {"image: {release: Latest}", "image: {name: nightly}", "image: {name: nightly, release: Latest}"},
	} {
		t.Run(name, func(t *testing.T) {
			want, got := resolve(t, pooltest.Inputs("", c.same)), resolve(t, pooltest.Inputs("spec: {defaults: {"+c.defaults+"}}", c.spec))
			got.Fingerprint, got.FollowsVersion, got.FollowsRelease = want.Fingerprint, want.FollowsVersion, want.FollowsRelease // These say who set a field.
			got.Warnings, want.Warnings = nil, nil
			equal(t, "pool", want, got)
		})
	}
}

func manyTags(n int) string {
	pairs := make([]string, n)
	for i := range pairs {
		pairs[i] = fmt.Sprintf("k%d: v", i)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func TestInvalidSpecs(t *testing.T) {
	for spec, fields := range map[string]string{
		"instanceTypes: []":                     "instanceTypes",
		"instanceTypes: [m6i.large, m7g.large]": "instanceTypes",
		"size: {min: 11}":                       "size",
		"size: {max: 0}":                        "size",
		"zones: [eu-west-1a, eu-west-1c]":       "zones[1]",
		"efa: {}":                               "zones",
		"securityGroups: [web]":                 "securityGroups[0]",

		"capacityType: Spot, capacityReservation: {id: cr-1}":                                                                           "capacityReservation",
		"capacityType: CapacityBlock, zones: [eu-west-1a]":                                                                              "capacityReservation.id",
		"capacityType: CapacityBlock, zones: [eu-west-1a], capacityReservation: {id: cr-1}, instanceTypes: [p5.48xlarge, p4d.24xlarge]": "instanceTypes",

		`kubernetesVersion: "1.34"`:                                         "kubernetesVersion",
		`kubernetesVersion: "1.33", image: {name: golden}`:                  "kubernetesVersion",
		`kubernetesVersion: "1.33", image: {release: 1.32.9-20261201}`:      "image.release",
		"image: {release: 1.34.1-20270101}":                                 "image.release",
		"image: {name: unknown}":                                            "image.name",
		"image: {name: golden, family: AL2}":                                "image",
		"image: {name: golden, release: 1.33.5-20261201}":                   "image.release",
		"image: {name: golden}, instanceTypes: [m7g.large]":                 "instanceTypes",
		"image: {family: AL2}":                                              "image.family",
		"image: {family: Ubuntu}":                                           "image.family",
		"image: {variant: FIPS}":                                            "image.variant",
		"image: {family: Windows, variant: Core2025}":                       "image.variant",
		"image: {family: Windows, release: Latest}":                         "image.release",
		"image: {family: Windows}, node: {files: [{path: /a, content: a}]}": "node.files[0].path",

		`labels: {a: ""}`:                            "labels[a]",
		`labels: {eks.amazonaws.com/x: a}`:           "labels[eks.amazonaws.com/x]",
		`labels: {nodepool.crossplane.io/x: a}`:      "labels[nodepool.crossplane.io/x]",
		`taints: [{key: "a b", effect: NoSchedule}]`: "taints[0]",

		`taints: [{key: a, effect: NoExecute}, {key: a, value: b, effect: NoExecute}]`: "taints[1]",

		`tags: {"AWS:x": a}`: "tags[AWS:x]",

		`tags: {nodepool.crossplane.io/namespace: team-b}`: "tags[nodepool.crossplane.io/namespace]",
		`tags: {k8s.io/cluster-autoscaler/prod: owned}`:    "tags[k8s.io/cluster-autoscaler/prod]",

		`tags: {a: "$(x)"}`: "tags[a]",

		"tags: " + manyTags(41): "tags",

		"tags: " + manyTags(21) + ", labels: " + manyTags(21): "tags",

		"volumes: {root: {size: 50G}}":                             "volumes.root.size",
		"volumes: {root: {type: st1}}":                             "volumes.root.type",
		"volumes: {root: {type: io2}}":                             "volumes.root.iops",
		"volumes: {root: {iops: 100}}":                             "volumes.root.iops",
		"volumes: {root: {type: gp2, iops: 100, throughput: 200}}": "volumes.root.iops volumes.root.throughput",
		"volumes: {root: {encrypted: false, kmsKeyId: k}}":         "volumes.root.kmsKeyId",
		"volumes: {data: {size: 9Gi}}":                             "volumes.data",
		"volumes: {additional: [{deviceName: sda, size: 9Gi}]}":    "volumes.additional[0].deviceName",

		"rollout: {maxUnavailable: 0}":                                     "rollout.maxUnavailable",
		"rollout: {maxUnavailable: 101%}":                                  "rollout.maxUnavailable",
		"rollout: {maintenanceWindows: [{schedule: daily, duration: 1h}]}": "rollout.maintenanceWindows[0]",

		"node: {proxy: {}}": "node.proxy",
		`node: {proxy: {http: "proxy:3128", https: "http://a b", noProxy: ["a,b"]}}`:            "node.proxy.http node.proxy.https node.proxy.noProxy[0]",
		`node: {registryMirrors: [{registry: docker.io, endpoints: ["https://u:p@mirror"]}]}`:   "node.registryMirrors[0].endpoints[0]",
		"node: {trustedCAs: [{name: a, contentFrom: {secretKeyRef: {name: app, key: token}}}]}": "node.trustedCAs[0]",
		"node: {kubelet: {config: [a]}}":                                    "node.kubelet.config",
		"node: {kubelet: {config: {registerWithTaints: []}}}":               "node.kubelet.config.registerWithTaints",
		"node: {kubelet: {flags: [-v, --node-labels=a=b]}}":                 "node.kubelet.flags[0] node.kubelet.flags[1]",
		"maxPods: 9, node: {kubelet: {config: {maxPods: 9}}}":               "maxPods",
		"node: {files: [{path: /a}]}":                                       "node.files[0]",
		"node: {files: [{path: /a, content: a, contentBase64: YQ==}]}":      "node.files[0]",
		`node: {files: [{path: /a/../b, mode: "9", contentBase64: "!"}]}`:   "node.files[0].contentBase64 node.files[0].path node.files[0].mode",
		"node: {files: [{path: /a, content: a}, {path: /a, content: b}]}":   "node.files[1]",
		"node: {files: [{path: /a, content: a}, {path: /a/b, content: b}]}": "node.files[1].path",
		`node: {units: [{name: a.service, content: " "}]}`:                  "node.units[0]",
		"node: {scripts: [{name: a, content: a}, {name: a, content: b}]}":   "node.scripts[1]",

		"userData: {mode: Replace}":                                       "userData",
		"userData: {content: a, onChange: NewNodesOnly, storage: Inline}": "userData.storage",

		"userData: {content: a, mode: Replace}, maxPods: 9, instanceStore: Mount, node: {kubelet: {flags: [--v=2]}}": "userData.mode userData.mode userData.mode",
		"userData: {content: " + strings.Repeat("a", pool.MaxPayload+1) + "}":                                        "userData",
	} {
		want := "spec." + strings.ReplaceAll(fields, " ", " InvalidSpec; spec.") + " InvalidSpec"
		equal(t, spec[:min(len(spec), 120)], want, refusals(pooltest.Inputs("", spec)))
	}
}

func TestRefusalsThatInvolveTheClassOrContent(t *testing.T) {
	const closed = "spec: {policy: {allow: null}}"
	const proxy, file = "node: {proxy: {http: http://p}}", "node: {files: [{path: /a, content: a}]}"
	inClass := func(patch string) string { return "spec: {" + patch + "}" }
	for _, c := range []struct{ class, spec, want string }{
		{"status: null", "", "spec.className ClassNotReady"},
		{"status: {cluster: {serviceCIDR: x}}", "", "class.status.cluster.serviceCIDR ClassNotReady"},
		{"status: {cluster: {securityGroupId: null}}", "securityGroups: [db]", "class.status.cluster.securityGroupId ClassNotReady"},
		{"status: {subnets: []}", "", "class.subnetIds ClassNotReady"},
		{"status: {images: []}", "image: {name: nightly}", "spec.image.name ClassNotReady"},
		{"status: {images: [], observedGeneration: 1}", "image: {name: golden}", "spec.image.name ClassNotReady"},
		{inClass("attachClusterSecurityGroup: false"), "", "class.attachClusterSecurityGroup InvalidSpec"},
		{inClass(`tags: {"aws:a": b}`), "", "class.tags[aws:a] InvalidSpec"},
		{inClass("rollout: {maintenanceWindows: [{schedule: x, duration: 1h}]}"), "", "class.rollout.maintenanceWindows[0] InvalidSpec"},
		{inClass("node: {files: [{path: /a, contentFrom: {secretKeyRef: {name: app, key: token}}}]}"), "", "class.node.files[0].contentFrom InvalidSpec"},
		{"", "userData: {contentFrom: {secretKeyRef: {name: gone, key: token}}}", "spec.userData.contentFrom ContentMissing"},
		{"", "userData: {contentFrom: {configMapKeyRef: {name: app, key: token}}}", "spec.userData.contentFrom ContentMissing"},

		{inClass(`policy: {namespaces: ["team-*"], instanceTypes: ["m6i.*"], maxSize: 10}`), "", ""},
		{inClass(`policy: {namespaces: [team, "["]}`), "", "metadata.namespace PolicyViolated"},
		{inClass(`policy: {instanceTypes: ["m6i.*"]}`), "instanceTypes: [m6i.large, m6id.large]", "spec.instanceTypes[1] PolicyViolated"},
		{inClass("policy: {maxSize: 9}"), "", "spec.size.max PolicyViolated"},
		{closed, proxy, "spec.node.proxy PolicyViolated"},
		{closed, "node: {trustedCAs: [{name: a, content: $CA}]}", "spec.node.trustedCAs PolicyViolated"},
		{closed, "node: {registryMirrors: [{registry: a, endpoints: [http://a]}]}", "spec.node.registryMirrors PolicyViolated"},
		{closed, "node: {kubelet: {flags: [--v=2]}}", "spec.node.kubelet PolicyViolated"},
		{closed, "node: {kubelet: {config: {a: b}}}", "spec.node.kubelet PolicyViolated"},
		{closed, file, "spec.node.files PolicyViolated"},
		{closed, "node: {units: [{name: a.service, content: a}]}", "spec.node.units PolicyViolated"},
		{closed, "node: {scripts: [{name: a, content: a}]}", "spec.node.scripts PolicyViolated"},
		{closed, "userData: {content: a}", "spec.userData PolicyViolated"},
		{closed, "sshKeyName: a", "spec.sshKeyName PolicyViolated"},
		{closed, "metadataOptions: {hopLimit: 2}", "spec.metadataOptions PolicyViolated"},
		{closed, "metadataOptions: {tokens: Optional}", "spec.metadataOptions PolicyViolated"},
		{closed, "metadataOptions: {hopLimit: 1, tokens: Required}", ""},
		{inClass("policy: {allow: null}, defaults: {sshKeyName: a}, " + file), "", ""},

		{inClass("tags: {a: b}"), "tags: {a: b}", ""},
		{inClass("tags: {a: b}"), "tags: {a: c}", "spec.tags[a] PolicyViolated"},
		{inClass(proxy), proxy, "spec.node.proxy PolicyViolated"},
		{inClass(file), file, "spec.node.files[0] PolicyViolated"},
		{inClass(file), "userData: {content: a, mode: Replace}", "spec.userData.mode PolicyViolated"},
		{inClass("node: {kubelet: {config: {a: {b: 1}}}}"), "node: {kubelet: {config: {a: {b: 2}}}}", "spec.node.kubelet.config.a.b PolicyViolated"},
		{inClass("node: {kubelet: {config: {readOnlyPort: 0}}}"), "node: {kubelet: {flags: [--read-only-port=1]}}", "spec.node.kubelet.flags[0] PolicyViolated"},
	} {
		equal(t, c.class+" with "+c.spec, c.want, refusals(pooltest.Inputs(c.class, c.spec)))
	}

	in := pooltest.Inputs("", "")
	in.Pool.Name = strings.Repeat("a", 64)
	equal(t, "a long name", "metadata.name InvalidSpec", refusals(in))
	in.Class = nil
	equal(t, "no class", "spec.className ClassNotFound", refusals(in))
}

// The API server lets an atomic list repeat an item.
func TestRepeatsInAListChangeNothing(t *testing.T) {
	for name, c := range map[string]struct{ class, spec string }{
		"InstanceTypes":  {spec: "instanceTypes: [m6i.large, m5.large<, m6i.large>]"},
		"CapacityBlock":  {spec: "instanceTypes: [p5.48xlarge<, p5.48xlarge>], capacityType: CapacityBlock, capacityReservation: {id: cr-1}, zones: [eu-west-1a]"},
		"Zones":          {spec: "zones: [eu-west-1a<, eu-west-1a>], efa: {}"},
		"SecurityGroups": {spec: "securityGroups: [db<, db>]"},
		"NoProxy":        {spec: "node: {proxy: {https: 'http://a', noProxy: [b<, b>]}}"},
		"OfTheClass":     {class: "spec: {subnetIds: [subnet-a<, subnet-a>], securityGroupIds: [sg-1<, sg-1>], policy: {namespaces: [team-a<, team-a>]}}"},
	} {
		once, twice := regexp.MustCompile(`<.*?>`), strings.NewReplacer("<", "", ">", "")
		want := resolve(t, pooltest.Inputs(once.ReplaceAllString(c.class, ""), once.ReplaceAllString(c.spec, "")))
		equal(t, name, want, resolve(t, pooltest.Inputs(twice.Replace(c.class), twice.Replace(c.spec))))
	}
}

func TestAMessageNamesWhatTheProviderHasNotRead(t *testing.T) {
	for _, c := range []struct{ class, spec, want string }{
		{"status: null", "", `the version, endpoint and CA of cluster "prod"`},
		{"status: {subnets: []}", "", "the zone of subnet-a"},
		{"status: {cluster: {securityGroupId: null}}", "securityGroups: [db]", "the cluster's security group"},
		{"status: {images: []}", "image: {name: ubuntu}", `the AMI of image "ubuntu" from SSM parameter /images/ubuntu/1.33`},
	} {
		if _, err := pool.Resolve(pooltest.Inputs(c.class, c.spec)); err == nil || !strings.Contains(err.Error(), "has not yet read "+c.want+":") {
			t.Errorf("%s: got %v, want it to name %s", c.class, err, c.want)
		}
	}
}
