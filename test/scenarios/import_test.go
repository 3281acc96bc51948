package scenarios

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/importer"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// importable has, for each family, patches that suit it. The first is always drawn.
var importable = [][]string{
	{"image: {family: AL2023}", "maxPods: 40", "instanceStore: RAID0", "node: {kubelet: {flags: [--v=2], config: {podPidsLimit: 9}}}", file(1)},
	{"image: {variant: NVIDIA, release: " + awssim.PreviousRelease + "}", "maxPods: 40", `userData: {content: "#!/bin/sh\ntune\n"}`, inS3},
	{"image: {name: golden}", "maxPods: 40", "node: {kubelet: {config: {podPidsLimit: 9}}}", "instanceStore: Mount", file(2)},
	{"image: {family: Bottlerocket}", "maxPods: 40", "volumes: {data: {size: 60Gi}}", `userData: {content: "settings.motd = 'hi'"}`, "instanceStore: RAID0"},
	{"image: {family: Windows}", "userData: {content: Write-Host hi}"},
	{"image: {name: flatcar}", "maxPods: 40", file(3)},
}

// anyFamily has choices, of which one or none is drawn from each row.
var anyFamily = [][]string{
	{"instanceTypes: [m6i.xlarge, m5.large]", "instanceTypes: [g5.xlarge]"},
	{"size: {min: 0, max: 4}", "size: {min: 2, max: 2}"},
	{"capacityType: Spot", "capacityReservation: {preference: Only}", "capacityReservation: {preference: None}"},
	{
		"zones: [eu-west-1b]", "publicAddress: true", "publicAddress: false", "tenancy: Dedicated",
		"instanceTypes: [p5.48xlarge], zones: [eu-west-1a], efa: {interfaces: 2}, placementGroup: close",
		"instanceTypes: [p6-b300.48xlarge], zones: [eu-west-1a], efa: {interfaces: 2, only: true}",
		"instanceTypes: [m6i.large], zones: [eu-west-1a], capacityType: OnDemand, capacityReservation: {id: cr-0a, preference: null}",
		"instanceTypes: [t3.xlarge], cpu: {cores: 2, threadsPerCore: 1, credits: Unlimited}",
	},
	{"labels: {tier: web, example.com/team: shop}"},
	{"taints: [{key: a, effect: NoExecute}, {key: b, value: c, effect: NoSchedule}]"},
	{"tags: {cost: shop, Name: web}"},
	{"volumes: {root: {size: 80Gi, iops: 4000, throughput: 250}}", "volumes: {root: {type: gp2, encrypted: false}}"},
	{"volumes: {additional: [{deviceName: /dev/xvdf, size: 2Ti, type: io2, iops: 900, kmsKeyId: alias/data}]}", "volumes: {additional: [{deviceName: /dev/xvdf, size: 60Gi, snapshotId: snap-0a}]}"},
	{"securityGroups: [db]", "securityGroups: [db, cache]"},
	{"metadataOptions: {hopLimit: 2}", "metadataOptions: {tokens: Optional}"},
	{"repair: {enabled: true}", "repair: {enabled: true, maxParallel: 2, maxUnhealthy: 30%, overrides: [{condition: A, reason: B, waitMinutes: 10, action: Reboot}]}"},
	{"sshKeyName: ops"},
	{"detailedMonitoring: true"},
	{"rollout: {maxUnavailable: 2}", "rollout: {maxUnavailable: 33%, strategy: Minimal}"},
}

func randomSpec(r *rand.Rand, family []string) []string {
	patches := []string{family[0]}
	for _, patch := range family[1:] {
		if r.IntN(3) == 0 {
			patches = append(patches, patch)
		}
	}
	for _, row := range anyFamily {
		if r.IntN(2) == 0 {
			patches = append(patches, row[r.IntN(len(row))])
		}
	}
	return patches
}

// launchSettings returns all that AWS holds of how a pool's nodes start, but for the name of its revision.
func (p *subject) launchSettings() (settings, userData string) {
	i := slices.IndexFunc(p.s.AWS.Snapshot().Groups, func(g awssim.Group) bool { return p.identity.Owns(g.Tags) })
	g := p.s.AWS.Snapshot().Groups[i]
	data := *g.Template.Data
	data.UserData = nil
	text, err := yaml.Marshal([]any{
		g.Name, g.AMIType, g.CapacityType, g.NodeRole, g.InstanceTypes, g.Subnets, g.Size.Min, g.Size.Max,
		g.Labels, g.Taints, g.UpdateConfig, g.Repair, g.KubernetesVersion, g.Release, data,
	})
	p.s.must(err)
	revision, _ := naming.ParseDescription(g.Template.Description)
	if revision.Payload != nil {
		text = bytes.ReplaceAll(text, []byte(revision.Payload.SHA256), []byte("inline"))
	}
	return strings.ReplaceAll(string(text), revision.Revision, "REVISION"), string(g.Template.UserData)
}

// A consoleClient calls AWS as a person, and not as the provider.
type consoleClient struct{ sim *awssim.Sim }

func (c consoleClient) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	c.sim.ConsoleHandler().ServeHTTP(w, r)
	return w.Result(), nil
}

func TestImportingOurOwnGroupGivesTheSameLaunchSettings(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			type launch struct{ spec, settings, userData, revision string }
			before := map[string]launch{}
			var text []byte
			var said string
			play(t, func(s *scene) {
				var pools []*subject
				for i := range 2 * len(importable) {
					pools = append(pools, s.create(fmt.Sprint("pool", i), randomSpec(r, importable[i%len(importable)])...))
				}
				s.settle(pools...)
				for _, p := range pools {
					settings, userData := p.launchSettings()
					before[p.name] = launch{fmt.Sprint(p.patches), settings, userData, p.status().CurrentRevision}
				}
				config := aws.Config{Region: awssim.DefaultRegion, HTTPClient: consoleClient{s.AWS}, Credentials: credentials.NewStaticCredentialsProvider("reader", "secret", "")}
				c, err := importer.Read(s.t.Context(), config, cluster, nil)
				s.must(err)
				manifests, findings, err := importer.Convert(c, importer.Options{Namespace: "other", Class: api.DefaultName, Bucket: bucket})
				s.must(err)
				s.want("errors", []manifest.Problem{}, findings.Errors)
				text, said = manifests, report.Findings(findings)
			}, hourly)

			// A second world has nothing but the manifests.
			play(t, func(s *scene) {
				set := manifest.Read([]manifest.File{{Data: text}}, "default")
				class := set.Classes[api.DefaultName]
				s.want("handovers", []api.Handover{}, class.Spec.Handovers)
				class.Spec.ClusterAccess = nil
				s.Apply(class)
				for _, name := range manifest.PoolNames(set) {
					s.Apply(set.Pools[name])
				}
				s.rest()
				for name, was := range before {
					p := &subject{s: s, name: name, identity: s.identity(name)}
					settings, userData := p.launchSettings()
					if diff := cmp.Diff(was.settings, settings); diff != "" {
						s.t.Errorf("%s: -made +imported:\n%s", was.spec, diff)
					}
					if strings.Contains(was.spec, inS3) {
						s.wantText("the warnings", said, p.identity.GroupPrefix(), "userData: is in S3")
					} else if diff := cmp.Diff(was.userData, strings.ReplaceAll(userData, p.status().CurrentRevision, was.revision)); diff != "" && userData != was.userData {
						s.t.Errorf("%s: user data: -made +imported:\n%s", was.spec, diff)
					}
				}
			}, hourly)
		})
	}
}
