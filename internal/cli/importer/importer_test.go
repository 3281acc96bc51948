package importer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

const (
	role = "arn:aws:iam::111122223333:role/prod-node"
	// stated leaves nothing to AWS's defaults.
	stated = `{MetadataOptions: {HttpPutResponseHopLimit: 1, HttpTokens: required}, BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {VolumeType: gp3, Encrypted: true}}]}`
	ownAMI = "{ImageId: ami-601d}"
)

func decode(t *testing.T, into any, layers ...string) {
	t.Helper()
	for _, layer := range layers {
		text, err := yaml.YAMLToJSON([]byte(layer))
		if err == nil {
			err = json.Unmarshal(text, into)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// group returns one with the SDK's fields of a node group and of its template, in YAML.
func group(t *testing.T, name, fields string, template ...string) Group {
	t.Helper()
	g := Group{Name: name}
	decode(t, &g.EKS, `{ClusterName: prod, NodeRole: "`+role+`", Subnets: [subnet-a], InstanceTypes: [m6i.large], Version: "1.33", CapacityType: ON_DEMAND,
	  AmiType: AL2023_x86_64_STANDARD, ReleaseVersion: 1.33.4-20261101, ScalingConfig: {MinSize: 1, MaxSize: 3, DesiredSize: 2}}`, fields)
	decode(t, &g.Template, template...)
	return g
}

// imported returns what the manifests hold, and what was said of them. They must be valid unless an error was reported.
func imported(t *testing.T, groups ...Group) (*manifest.Set, string) {
	t.Helper()
	c := &Cluster{Name: "prod", Region: "eu-west-1", Account: "111122223333", Facts: *pooltest.Class().Status.Cluster, Groups: groups}
	text, findings, err := Convert(c, Options{Namespace: "platform"})
	if err != nil {
		t.Fatal(err)
	}
	set := manifest.Read([]manifest.File{{Data: text}}, "default")
	if faults := preview.Validate(set).Errors; len(faults) > 0 && len(findings.Errors) == 0 {
		t.Errorf("%v, in:\n%s", faults, text)
	}
	return set, report.Findings(findings)
}

func specOf(t *testing.T, set *manifest.Set, name string) api.NodePoolSpec {
	t.Helper()
	p := set.Pools[types.NamespacedName{Namespace: "platform", Name: name}]
	if p == nil {
		t.Fatalf("there is no pool %s among %v", name, manifest.PoolNames(set))
	}
	return p.Spec
}

func same(t *testing.T, want, got any) {
	t.Helper()
	a, errA := yaml.Marshal(want)
	b, errB := yaml.Marshal(got)
	if diff := cmp.Diff(string(a), string(b)); diff != "" || errors.Join(errA, errB) != nil {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func says(t *testing.T, said string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(said, line) {
			t.Errorf("want %q in:\n%s", line, said)
		}
	}
	if len(lines) == 0 && said != "" {
		t.Errorf("want no warning, got:\n%s", said)
	}
}

const pinned = `{className: prod, instanceTypes: [m6i.large], size: {min: 1, max: 3}, kubernetesVersion: "1.33", image: {family: AL2023, release: 1.33.4-20261101}}`

func TestSettingsCarryOverOrAreListed(t *testing.T) {
	for name, c := range map[string]struct {
		group, template, want string
		says                  []string
	}{
		"Plain": {template: stated},
		"Group": {
			group: `{CapacityType: SPOT, InstanceTypes: [m6i.large, m5.large], Labels: {a: b}, Tags: {team: shop}, NodeRepairConfig: {Enabled: true},
			  Taints: [{Key: k, Effect: NO_EXECUTE}], UpdateConfig: {MaxUnavailablePercentage: 33, UpdateStrategy: MINIMAL}, ScalingConfig: {MinSize: 0}}`,
			template: stated,
			want: `{capacityType: Spot, instanceTypes: [m6i.large, m5.large], labels: {a: b}, tags: {team: shop}, repair: {enabled: true},
			  taints: [{key: k, effect: NoExecute}], rollout: {maxUnavailable: 33%, strategy: Minimal}, size: {min: 0}}`,
		},
		"BehindTheControlPlane": {
			group: `{Version: "1.32", ReleaseVersion: 1.32.9-20261101}`, want: `{kubernetesVersion: "", image: {release: ""}}`,
			template: stated, says: []string{"the handover upgrades these nodes"},
		},
		"NoTemplate": {
			group: `{DiskSize: 50, RemoteAccess: {Ec2SshKey: ops, SourceSecurityGroups: [sg-1]}}`,
			want:  `{volumes: {root: {size: 50Gi}}, sshKeyName: ops}`,
			says:  []string{"remoteAccess.sourceSecurityGroups[0]: sg-1 does not", "/dev/xvda was left to AWS", "taken to be 1"},
		},
		"BottlerocketsDiskIsItsDataVolume": {
			group: `{DiskSize: 50, AmiType: BOTTLEROCKET_x86_64_NVIDIA, ReleaseVersion: 1.50.0-1a2b3c4d}`,
			want: `{volumes: {data: {size: 50Gi}}, image: {family: Bottlerocket, variant: NVIDIA, release: 1.50.0-1a2b3c4d},
			  metadataOptions: {hopLimit: 2, tokens: Optional}}`,
			says: []string{"IMDSv1", "taken to be 2"},
		},
		"Template": {
			group: `{InstanceTypes: null}`,
			template: `{InstanceType: c6i.large, Monitoring: {Enabled: true}, MetadataOptions: {HttpPutResponseHopLimit: 2, HttpTokens: required},
			  NetworkInterfaces: [{InterfaceType: efa, Groups: [sg-c1]}], Placement: {GroupName: hpc, Tenancy: default},
			  CapacityReservationSpecification: {CapacityReservationTarget: {CapacityReservationId: cr-1}}, BlockDeviceMappings: [
			  {DeviceName: /dev/xvda, Ebs: {VolumeType: gp2, VolumeSize: 80, Iops: 240, Encrypted: false}},
			  {DeviceName: /dev/xvdf, Ebs: {VolumeType: io2, VolumeSize: 1024, Iops: 4000, Encrypted: true, KmsKeyId: key}}]}`,
			want: `{instanceTypes: [c6i.large], detailedMonitoring: true, metadataOptions: {hopLimit: 2}, efa: {interfaces: 1}, placementGroup: hpc,
			  capacityReservation: {id: cr-1}, volumes: {root: {type: gp2, size: 80Gi, encrypted: false},
			  additional: [{deviceName: /dev/xvdf, type: io2, size: 1Ti, iops: 4000, kmsKeyId: key}]}}`,
		},
		"Hardware": {
			group: `{NodeRepairConfig: {Enabled: true, MaxParallelNodesRepairedCount: 2, MaxUnhealthyNodeThresholdPercentage: 30}}`,
			template: `{CpuOptions: {CoreCount: 1, ThreadsPerCore: 1}, Placement: {Tenancy: dedicated}, NetworkInterfaces: [{AssociatePublicIpAddress: true}],
			  BlockDeviceMappings: [{DeviceName: /dev/xvdf, Ebs: {SnapshotId: snap-1, VolumeSize: 30, VolumeType: gp3, Encrypted: true}}]}`,
			want: `{repair: {enabled: true, maxParallel: 2, maxUnhealthy: 30%}, cpu: {cores: 1, threadsPerCore: 1}, tenancy: Dedicated, publicAddress: true,
			  volumes: {additional: [{deviceName: /dev/xvdf, size: 30Gi, snapshotId: snap-1}]}}`,
			says: []string{"/dev/xvda was left to AWS"},
		},
		"NoFieldForIt": {
			template: `{CpuOptions: {ThreadsPerCore: 1}, Placement: {Tenancy: host}, EnclaveOptions: {Enabled: true},
			  NetworkInterfaces: [{}, {DeviceIndex: 1}], MetadataOptions: {InstanceMetadataTags: enabled},
			  BlockDeviceMappings: [{DeviceName: /dev/xvdf, Ebs: {SnapshotId: snap-1, DeleteOnTermination: false}}]}`,
			says: []string{
				"cpuOptions: has only one", "tenancy: host", "enclaveOptions.enabled: true", "networkInterfaces: has 2", "instanceMetadataTags: enabled",
				"deleteOnTermination: false", "/dev/xvdf does not carry over",
			},
		},
		"LabelsAndTagsThatNoPoolMayHave": {
			group:    `{Labels: {node-role.kubernetes.io/web: "yes", a: b}, Tags: {"aws:cloudformation:stack-name": s, alpha.eksctl.io/nodegroup-name: web, team: a}}`,
			template: `{TagSpecifications: [{Tags: [{Key: team, Value: b}]}]}`,
			want:     `{labels: {a: b}, tags: {team: b}}`,
			says:     []string{"labels[node-role.kubernetes.io/web]: does not", "tags[aws:cloudformation:stack-name]: does not", "alpha.eksctl.io/nodegroup-name", `"b" and as "a"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			set, said := imported(t, group(t, "web", c.group, c.template))
			var want api.NodePoolSpec
			decode(t, &want, pinned, c.want)
			same(t, want, specOf(t, set, "web"))
			says(t, said, c.says...)
		})
	}
}

func TestEKSsOwnCopyAndTheAutoScalingGroupCount(t *testing.T) {
	g := group(t, "web", "{Labels: {a: b}}")
	decode(t, &g.Launched, stated, "{MetadataOptions: {HttpPutResponseHopLimit: 3}}")
	g.Scaling = asgtypes.AutoScalingGroup{TargetGroupARNs: []string{"arn:ingress"}}
	decode(t, &g.Scaling, `{Tags: [{Key: "eks:cluster-name", Value: prod}, {Key: k8s.io/cluster-autoscaler/node-template/label/a, Value: b}, {Key: cost, Value: c}]}`)
	set, said := imported(t, g)
	var want api.NodePoolSpec
	decode(t, &want, pinned, "{labels: {a: b}, tags: {cost: c}, metadataOptions: {hopLimit: 3}}")
	same(t, want, specOf(t, set, "web"))
	same(t, "warning: node group web: autoScalingGroup.targetGroupARNs[0]: arn:ingress does not carry over\n", said)
}

func TestTheClassOffersWhatEachGroupHas(t *testing.T) {
	set, _ := imported(t,
		group(t, "gpu", `{NodeRole: "arn:aws:iam::111122223333:role/eks/GPU_Nodes", Subnets: [subnet-c, subnet-b]}`, "{SecurityGroupIds: [sg-db], KeyName: ops}"),
		group(t, "Web_A", ""), group(t, "web-a", ""), group(t, "web-a-2024010112345678900000000a", ""),
	)
	var want api.NodePoolClassSpec
	decode(t, &want, `{region: eu-west-1, clusterName: prod, clusterAccess: {source: EKS}, storage: {bucket: nodepool-111122223333-eu-west-1-prod},
	  nodeRoleArn: "`+role+`", optionalNodeRoles: [{name: gpu-nodes, arn: "arn:aws:iam::111122223333:role/eks/GPU_Nodes"}],
	  subnetIds: [subnet-a], optionalSubnets: [{name: gpu, ids: [subnet-b, subnet-c]}], policy: {namespaces: [platform], allow: [sshKeyName]},
	  attachClusterSecurityGroup: false, optionalSecurityGroups: [{name: sg-db, id: sg-db}, {name: cluster, id: sg-c1}],
	  handovers: [{nodeGroup: gpu, to: platform/gpu}, {nodeGroup: Web_A, to: platform/web-a}, {nodeGroup: web-a, to: platform/web-a-2},
	    {nodeGroup: web-a-2024010112345678900000000a, to: platform/web-a-3}]}`)
	same(t, want, set.Classes["prod"].Spec)
	gpu, web := specOf(t, set, "gpu"), specOf(t, set, "web-a")
	same(t, []any{"gpu-nodes", "gpu", []string{"sg-db"}, []string{"cluster"}}, []any{gpu.NodeRole, gpu.Subnets, gpu.SecurityGroups, web.SecurityGroups})
}

func TestOneGroupDoesNotStopTheOthers(t *testing.T) {
	going := group(t, "going", "")
	going.EKS.Status = ekstypes.NodegroupStatusDeleting
	long := strings.Repeat("x", 63)
	set, said := imported(t, Group{Name: "hidden", Err: errors.New("denied")}, going, group(t, "novel", "{AmiType: AL2031_x86_64}"),
		group(t, long, ""), group(t, strings.ToUpper(long), ""))
	says(t, said, "error: node group hidden: is left out, since it cannot be read: denied", "warning: node group going: is left out", "error: node group novel: amiType")
	same(t, 3, len(set.Pools))
	specOf(t, set, long[:61]+"-2")
	same(t, true, set.Refused(manifest.ID{Kind: api.NodePoolKind, Namespace: "platform", Name: "novel"}))
}

func mime(parts ...string) string {
	text := "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n"
	for part := range slices.Chunk(parts, 2) {
		text += "\n--B\nContent-Type: " + part[0] + "\n\n" + part[1]
	}
	return text + "\n--B--\n"
}

const (
	nodeConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n"
	joins      = nodeConfig + "  cluster: {name: prod, apiServerEndpoint: https://api, certificateAuthority: Q0E=, cidr: 172.20.0.0/16}\n"
	bootstrap  = "/etc/eks/bootstrap.sh prod"
)

func TestTheJoinIsTakenOutOfUserData(t *testing.T) {
	for name, c := range map[string]struct {
		userData string
		family   api.Family
		want     string
	}{
		"NodeConfig": {
			mime("text/x-shellscript", "#!/bin/sh\ntune\n", "application/node.eks.aws", joins+`  instance: {localStorage: {strategy: RAID0}}
  kubelet:
    config: {maxPods: 30, clusterDNS: [172.20.0.10], podPidsLimit: 9}
    flags: ["--node-labels=a=b,eks.amazonaws.com/nodegroup=web --v 2", '--register-with-taints="k=v:NoSchedule,j:NoExecute"']`),
			api.FamilyAL2023, `{labels: {a: b}, taints: [{key: k, value: v, effect: NoSchedule}, {key: j, effect: NoExecute}], maxPods: 30, instanceStore: RAID0,
			  node: {kubelet: {config: {podPidsLimit: 9}, flags: [--v=2]}}, userData: {content: "#!/bin/sh\ntune\n"}}`,
		},
		"RestOfANodeConfig": {
			joins + "  featureGates: {FastImagePull: true}\n", api.FamilyAL2023,
			`{userData: {content: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  featureGates:\n    FastImagePull: true\n"}}`,
		},
		"Bootstrap": {
			"#!/bin/bash\nset -e\nCA=Q0E=\nARGS='--node-labels=a=b'\n" + bootstrap + ` --b64-cluster-ca $CA \` + "\n" + ` --kubelet-extra-args "$ARGS --v=2" --use-max-pods false --dns-cluster-ip 169.254.20.10`,
			api.FamilyAL2, `{labels: {a: b}, maxPods: 110, node: {kubelet: {flags: [--v=2, --cluster-dns=169.254.20.10]}}}`,
		},
		"AroundBootstrap": {
			"#!/bin/bash\nset -e\nA=1\nbefore\n" + bootstrap + "\nafter $A\n", api.FamilyAL2,
			`{userData: {content: "#!/bin/bash\nset -e\nA=1\nbefore\n"}, node: {scripts: [{name: after-bootstrap, phase: PostJoin, content: "#!/bin/bash\nset -e\nA=1\nafter $A\n"}]}}`,
		},
		"Bottlerocket": {
			"[settings.kubernetes]\ncluster-name = 'prod'\napi-server = 'https://api'\nmax-pods = 50\nnode-labels = {a = 'b'}\nnode-taints = {k = ['v:NoSchedule'], j = ':NoExecute'}\n" +
				"[settings.kernel]\nlockdown = 'integrity'\n",
			api.FamilyBottlerocket, `{labels: {a: b}, taints: [{key: j, effect: NoExecute}, {key: k, value: v, effect: NoSchedule}], maxPods: 50,
			  userData: {content: "[settings]\n[settings.kernel]\nlockdown = 'integrity'\n"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := group(t, "web", "", stated, ownAMI)
			g.UserData = []byte(c.userData)
			set, said := imported(t, g)
			var want api.NodePoolSpec
			decode(t, &want, `{className: prod, instanceTypes: [m6i.large], size: {min: 1, max: 3}, image: {name: web}}`, c.want)
			same(t, want, specOf(t, set, "web"))
			same(t, []api.ClassImage{{Name: "web", Family: c.family, ID: "ami-601d"}}, set.Classes["prod"].Spec.Images)
			same(t, want.UserData.Content != nil, strings.Contains(said, "may hold secrets"))
		})
	}
}

func TestUserDataThatCannotBeTakenApartIsKeptWhole(t *testing.T) {
	script := func(lines ...string) string { return "#!/bin/bash\n" + strings.Join(lines, "\n") + "\n" }
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write([]byte(script(bootstrap + " $(args)"))); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	for why, userData := range map[string]string{
		"computed as the node boots":   script("A=1", "if spot; then A=2; fi", bootstrap+" --kubelet-extra-args --v=$A"),
		"arguments of bootstrap.sh":    zipped.String(),
		"runs source":                  script("source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh", bootstrap),
		"exports":                      script("export USE_MAX_PODS=false", bootstrap),
		"plain command":                script(bootstrap + " || halt"),
		"the option --pause-container": script(bootstrap + " --pause-container-version 3"),
		"another cluster":              script("/etc/eks/bootstrap.sh staging --use-max-pods true"),
		"may depend":                   script("cd /opt", bootstrap, "./agent"),
		"a script follows":             mime("text/x-shellscript", script(bootstrap), "text/x-shellscript", script("agent")),
		"not in a NodeConfig":          "#cloud-config\nruncmd: [" + bootstrap + "]\n",
		"does not know":                joins + "  novel: true\n",
		"would be refused":             joins + "  kubelet: {config: {registerWithTaints: []}}\n",
		"this format":                  "<powershell>\r\n& Start-EKSBootstrap.ps1\r\n</powershell>\r\n",
		"family is Custom":             "\x00\xff join",
	} {
		t.Run(why, func(t *testing.T) {
			g := group(t, "web", "", stated, ownAMI)
			g.UserData = []byte(userData)
			set, said := imported(t, g)
			says(t, said, why, "kept whole", "may hold secrets")
			boot, err := preview.Boot(set, set.Pools[types.NamespacedName{Namespace: "platform", Name: "web"}])
			if err != nil {
				t.Fatal(err)
			}
			same(t, pool.UserData{Origin: boot.UserData.Origin, Content: g.UserData, Replace: boot.Family != api.FamilyCustom}, boot.UserData)
		})
	}
}

func TestUserDataBesideEKSsJoinStaysAsWritten(t *testing.T) {
	g := group(t, "web", "", stated)
	g.UserData = []byte(mime("text/x-shellscript", "#!/bin/sh\necho 'a: #b'  \r\n", "text/cloud-config", "packages: [jq]\n"))
	set, _ := imported(t, g)
	same(t, api.UserData{Source: api.Source{Content: new(string(g.UserData))}}, specOf(t, set, "web").UserData)
}
