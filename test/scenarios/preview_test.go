package scenarios

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

var previewPairs = flag.Int("pairs", 80, "how many random pairs of specs to hold the preview against")

// files returns a pool's manifests as a reviewer has them.
func files(class *api.NodePoolClass, p *api.NodePool, secret string) *manifest.Set {
	set := &manifest.Set{}
	set.AddClass(class)
	set.AddPool(p)
	set.AddContent(namespace, pool.Ref{Kind: pool.KindSecret, Name: "app"}, map[string][]byte{"value": []byte(secret)})
	return set
}

// verdict says what the writes so far have done to nodes. Pruning does nothing to them.
func (s *scene) verdict() preview.Verdict {
	switch {
	case count[creation](s) > 0:
		return preview.Replace
	case count[roll](s) > 0:
		return preview.Roll
	case slices.ContainsFunc(s.writes(), func(operation string) bool { return strings.Contains(operation, "Tag") }),
		count[configure](s)+count[s3.PutObjectInput](s) > 0:
		return preview.InPlace
	default:
		return preview.None
	}
}

func TestThreeEditsDoWhatThePreviewSaid(t *testing.T) {
	type prediction struct {
		class, pool, field string
		verdict            preview.Verdict
	}
	playEach(t, map[string]prediction{
		"MaxSize":  {"", "size: {max: 20}", "size.max", preview.InPlace},
		"UserData": {"", `userData: {content: "#!/bin/sh\ntrue\n"}`, "userData", preview.Roll},
		"Subnets":  {"subnetIds: [" + awssim.DefaultSubnetA + "]", "", "subnetIds", preview.Replace},
	}, func(s *scene, c prediction) {
		p := s.running()
		from := files(s.classManifest(), p.manifest(), "")
		s.editClass(c.class)
		p.apply(c.pool)
		change := preview.Diff(from, files(s.classManifest(), p.manifest(), ""), preview.Options{}).Pools[0]
		s.want("the preview's verdict", c.verdict, change.Verdict)
		s.wantText("the preview's fields", fmt.Sprint(change.Fields), c.field)
		s.want("what happened", c.verdict, s.verdict())
	})
}

func TestThePreviewSaysWhatFilesFromGitCannotTell(t *testing.T) {
	type doubt struct{ edit, unknown string }
	playEach(t, map[string]doubt{
		"ThatTheImageIsOfAnotherArchitecture": {"instanceTypes: [m7g.large], image: {name: golden}", "architecture"},
		"ThatThePinnedReleaseAlreadyRuns":     {"image: {release: " + awssim.DefaultRelease + "}", "image.release"},
	}, func(s *scene, c doubt) {
		p := s.running()
		from := files(s.classManifest(), p.manifest(), "")
		p.edit(c.edit)
		s.rest()
		s.wantWrites()
		change := preview.Diff(from, files(s.classManifest(), p.manifest(), ""), preview.Options{}).Pools[0]
		s.wantText("what the preview could not know", fmt.Sprint(change.Unknown), c.unknown)
	})
}

// Each dial has some positions, of which the first leaves it out. Some positions
// only spell a default out, or put a list in another order.
var (
	poolDials = [][]string{
		{"", "instanceTypes: [m5.large, m6i.large]", "instanceTypes: [m6i.large, m5.large]", "instanceTypes: [m7g.large]"},
		{"", "size: {min: 1}", "size: {min: 2}", "size: {max: 4}", "size: {initial: 2}", "size: {initial: 0}"},
		{"", "capacityType: OnDemand", "capacityType: Spot"},
		{"", "zones: [eu-west-1a]", "zones: [eu-west-1b, eu-west-1a]"},
		{"", "kubernetesVersion: Cluster", `kubernetesVersion: "1.33"`},
		{"", "image: {family: AL2023}", "image: {family: Bottlerocket}", "image: {variant: NVIDIA}", "image: {name: golden}", "image: {name: nightly}", "image: {name: flatcar}"},
		{"", "image: {release: Latest}", "image: {release: " + awssim.DefaultRelease + "}", "image: {release: " + awssim.PreviousRelease + "}"},
		{"", "labels: {job: a}", "labels: {job: b}"},
		{"", "taints: [{key: a, effect: NoSchedule}, {key: b, effect: NoExecute}]", "taints: [{key: b, effect: NoExecute}, {key: a, effect: NoSchedule}]"},
		{"", "tags: {team: a}", "tags: {team: b}"},
		{"", "maxPods: 20"},
		{"", "volumes: {root: {type: gp3, iops: 3000}}", "volumes: {root: {size: 50Gi}}", "volumes: {root: {size: 51200Mi}}"},
		{"", "securityGroups: [db]"},
		{"", "metadataOptions: {hopLimit: 1}", "metadataOptions: {hopLimit: 2}"},
		{"", "repair: {enabled: false}", "repair: {enabled: true}"},
		{"", "detailedMonitoring: true", "sshKeyName: ops", "capacityReservation: {preference: Open}"},
		{"", file(1), file(2), "node: {files: [{path: /etc/token, contentFrom: {secretKeyRef: {name: app, key: value}}}]}"},
		{"", rotating, "userData: {contentFrom: {secretKeyRef: {name: app, key: value}}}", inS3, "userData: {storage: Auto}", "userData: {storage: Inline}"},
		{"", "rollout: {maxUnavailable: 1}", "rollout: {maxUnavailable: 50%}", "rollout: {strategy: Minimal}", "rollout: {restartedAt: now}"},
		{"", "revisionHistoryLimit: 0", orphan},
	}
	classDials = [][]string{
		{"", "subnetIds: [" + awssim.DefaultSubnetA + "]", "subnetIds: [" + awssim.DefaultSubnetB + ", " + awssim.DefaultSubnetA + "]"},
		{"", "nodeRoleArn: 'arn:aws:iam::111122223333:role/{namespace}'"},
		{"", "securityGroupIds: [sg-a11]", "attachClusterSecurityGroup: true", "optionalSecurityGroups: [{name: db, id: sg-db2}]"},
		{"", "images: [{name: golden, family: AL2023, id: " + imageB + "}, {name: nightly, family: AL2023, ssmParameter: " + nightly + "}]"},
		{"", "tags: {org: a}", "tags: {org: b}"},
		{"", "node: {kubelet: {config: {podPidsLimit: 999}}}"},
		{"", "defaults: {capacityType: Spot}", "defaults: {labels: {job: a}}", "defaults: {maxPods: 20}", "defaults: {repair: {enabled: true}}", "defaults: {image: {release: Latest}}"},
		{"", oneAtATime, "policy: {maxSize: 5}"},
	}
	secretDial = []string{script("token-1"), script("token-2")}
	dials      = slices.Concat(poolDials, classDials, [][]string{secretDial})
)

// A setting has a position for each of the dials.
type setting []int

// turned returns a setting with so many dials turned by chance.
func (from setting) turned(r *rand.Rand, turns int) setting {
	to := slices.Clone(from)
	for range turns {
		i := r.IntN(len(dials))
		to[i] = (to[i] + 1 + r.IntN(len(dials[i])-1)) % len(dials[i])
	}
	return to
}

// apply makes a setting all that Git holds, and returns that.
func (from setting) apply(p *subject) *manifest.Set {
	s := p.s
	s.patches, p.patches = s.patches[:1], nil
	var patches []string
	for i, position := range from[:len(poolDials)] {
		patches = append(patches, poolDials[i][position])
	}
	for i, dial := range classDials {
		s.patches = append(s.patches, "spec: {"+dial[from[len(poolDials)+i]]+"}")
	}
	secret := secretDial[from[len(from)-1]]
	s.Apply(s.classManifest())
	s.secret(secret)
	p.edit(patches...)
	return files(s.classManifest(), p.manifest(), secret)
}

func (from setting) String() string {
	var set []string
	for i, position := range from {
		if position > 0 {
			set = append(set, dials[i][position])
		}
	}
	return strings.Join(set, "; ")
}

func TestTheVerdictOfThePreviewIsWhatHappens(t *testing.T) {
	pairs := *previewPairs
	seen, played, cautious := map[preview.Verdict]int{}, 0, 0
	for seed := range uint64(pairs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			played++
			play(t, func(s *scene) {
				r := rand.New(rand.NewPCG(seed, 0))
				p := &subject{s: s, name: "web", identity: s.identity("web")}
				before := make(setting, len(dials)).turned(r, r.IntN(9))
				after := before.turned(r, 1+r.IntN(2))
				fromGit := before.apply(p)
				s.polls(1)
				if _, settled := p.says(api.ReasonSettled); !settled {
					return // The function or EKS refuses it, so there is nothing to edit.
				}
				// The same, as kubectl would print it.
				live := files(s.class(), s.Pool(namespace, p.name).DeepCopy(), secretDial[before[len(before)-1]])

				s.forget()
				to := after.apply(p)
				s.polls(1)
				happened := s.verdict()
				seen[happened]++
				refused := p.condition(api.TypeValid).Status != corev1.ConditionTrue
				for source, from := range map[string]*manifest.Set{"Git": fromGit, "the cluster": live} {
					change := preview.Diff(from, to, preview.Options{}).Pools[0]
					switch {
					case change.Verdict == happened && change.Refused == refused:
					case len(change.Unknown) > 0 && change.Verdict.AtLeast(happened):
						cautious++ // It says what it could not know, and errs on the safe side.
					default:
						t.Errorf("from %s, the preview says %+v\nbut what happened is %s, with %v: %s\nfrom: %s\nto:   %s", source, change, happened, s.writes(), p, before, after)
					}
				}
			}, behaving(awssim.Behavior{AllowsDowngrade: true}))
		})
	}
	rarest := min(seen[preview.None], seen[preview.InPlace], seen[preview.Roll], seen[preview.Replace])
	t.Logf("what happened: %v; previews that erred on the safe side: %d", seen, cautious)
	if cautious > pairs/10 {
		t.Error("the preview pleads ignorance too often")
	}
	if played == pairs && rarest < pairs/20 {
		t.Errorf("the pairs meet some verdict too seldom: %v", seen)
	}
}
