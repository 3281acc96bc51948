package scenarios

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const kmsKey = "arn:aws:kms:eu-west-1:111122223333:key/11111111-2222-3333-4444-555555555555"

var versionings = map[string]s3types.BucketVersioningStatus{
	"Unversioned": "", "Versioned": s3types.BucketVersioningStatusEnabled, "Suspended": s3types.BucketVersioningStatusSuspended,
}

func (s *scene) put(key, body string) {
	s.t.Helper()
	s.console(&s3.PutObjectInput{Bucket: new(bucket), Key: &key, Body: strings.NewReader(body)})
}

func TestALargePayloadIsInS3BeforeItsVersionExists(t *testing.T) {
	playEach(t, map[string]int{"AtTheLimit": 16384, "PastTheLimit": 16385, "200KB": 200_000}, func(s *scene, size int) {
		noise := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		content := script(base64.RawURLEncoding.EncodeToString(noise))[:size]
		p := s.create("web", fmt.Sprintf("userData: {content: %q}", content))
		p.settle()
		s.want("the first writes", []string{"PutObject", "CreateLaunchTemplate", "CreateNodegroup"}, s.writes()[:3])
		s.want("the object has the script", true, holds(p.object().Current.Body, content))
		s.want("the stub has its checksum", true, slices.Contains(p.group().Template.References[0].Checksums, p.object().Current.SHA256))
	})
}

func TestASecretIsInTheEncryptedObjectAndNowhereElse(t *testing.T) {
	const marker = "a-marker-of-the-secret"
	play(t, func(s *scene) {
		s.editClass("storage: {kmsKeyId: '" + kmsKey + "'}")
		s.secret(marker)
		p := s.create("web", "node: {files: [{path: /etc/token, contentFrom: {secretKeyRef: {name: app, key: value}}}]}")
		p.settle()
		s.want("the object has it", true, holds(p.object().Current.Body, marker))
		s.want("the object's key", kmsKey, p.object().Current.KMSKey)
		s.want("the template has it", false, holds(p.group().AutoScaling.Launches.UserData, marker))

		// A Secret that is refused is the likeliest to be quoted.
		p.edit("node: {trustedCAs: [{name: ca, contentFrom: {secretKeyRef: {name: app, key: value}}}]}")
		p.await(api.ReasonInvalidSpec)
		visible := []any{s.Pool(namespace, p.name), s.Events, s.Logs, p.template(), p.group()}
		for _, o := range s.Composed(namespace, p.name) {
			if _, isSecret := o.(*corev1.Secret); !isSecret {
				visible = append(visible, o)
			}
		}
		for _, thing := range visible {
			text, err := json.Marshal(thing)
			s.must(err)
			found := strings.Contains(string(text), marker)
			for offset := range 3 {
				found = found || strings.Contains(string(text), base64.StdEncoding.EncodeToString([]byte(marker[offset:offset+18])))
			}
			s.want(fmt.Sprintf("a %T has it", thing), false, found)
		}
	})
}

func TestHistoryIsPrunedAroundARevisionThatAGroupIsStuckOn(t *testing.T) {
	playEach(t, versionings, func(s *scene, versioning s3types.BucketVersioningStatus) {
		s.AWS.AddBucket(awssim.Bucket{Name: bucket, Versioning: versioning})
		p := s.running(inS3, file(1), "revisionHistoryLimit: 3")
		before := s.AfterCall
		s.AfterCall = func(call awssim.Call) {
			if before(call); !call.Write {
				return
			}
			for _, v := range p.template().Versions {
				if o := s.AWS.Snapshot().Object(v.References[0].Key); o == nil || o.Current == nil {
					s.t.Errorf("after %s, version %d has no object", call.Operation, v.Number)
				}
			}
		}
		p.apply(file(2))
		for revision := 3; revision <= 10; revision++ {
			p.edit(file(revision), paused)
			s.Run(2 * time.Minute)
		}
		s.rest()
		p.wantVersions(2, 7, 8, 9, 10)

		p.apply(resumed)
		p.wantVersions(7, 8, 9, 10)
		p.apply("revisionHistoryLimit: 0")
		p.wantVersions(10)
	})
}

func TestGoingBackToAKeptRevisionReusesItsVersion(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, file(1))
		p.apply(file(2))
		s.forget()
		p.apply(file(1))
		s.wantWrites("UpdateNodegroupVersion")
		s.want("version", int64(1), p.group().Template.Number)
	})
}

func TestASpoiltObjectIsRestoredAndLeavesNoTraceInTheEnd(t *testing.T) {
	playEach(t, versionings, func(s *scene, versioning s3types.BucketVersioningStatus) {
		s.AWS.AddBucket(awssim.Bucket{Name: bucket, Versioning: versioning})
		s.editClass("storage: {kmsKeyId: '" + kmsKey + "'}")
		p := s.running(inS3)
		intact := p.object()
		for _, spoil := range []func(){
			func() { s.console(&s3.DeleteObjectInput{Bucket: new(bucket), Key: &intact.Key}) },
			func() { s.put(intact.Key, "altered") },
			func() { s.put(intact.Key, string(intact.Current.Body)) },
		} {
			s.forget()
			spoil()
			p.settle()
			s.wantWrites("PutObject")
			s.want("checksum and key", []string{intact.Current.SHA256, kmsKey}, []string{p.object().Current.SHA256, p.object().Current.KMSKey})
			p.wantEvent("ObjectRestored", intact.Key)
		}
		p.delete()
		p.awaitGone()
		s.want("objects", []string{}, p.keys())
	})
}

func TestEveryRotatedTokenGoesWithItsPool(t *testing.T) {
	play(t, func(s *scene) {
		s.AWS.AddBucket(awssim.Bucket{Name: bucket, Versioning: s3types.BucketVersioningStatusEnabled, KMSKey: kmsKey})
		s.secret(script("token-1"))
		p := s.running(rotating)
		s.secret(script("token-2"))
		p.settle()
		s.wantWrites("PutObject")
		p.delete()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestALifecycleRuleThatWouldExpireALiveObjectDrawsAWarning(t *testing.T) {
	type rule struct {
		rule  awssim.LifecycleRule
		warns bool
	}
	playEach(t, map[string]rule{
		"WholeBucket": {awssim.LifecycleRule{}, true},
		"OurPrefix":   {awssim.LifecycleRule{Prefix: "nodepool/"}, true},
		"OneTeam":     {awssim.LifecycleRule{Prefix: "nodepool/prod/team-a/"}, true},
		"Elsewhere":   {awssim.LifecycleRule{Prefix: "nodepool/prod-2/"}, false},
		"Disabled":    {awssim.LifecycleRule{Disabled: true}, false},
	}, func(s *scene, c rule) {
		p := s.running(inS3)
		c.rule.ID, c.rule.Days = "tidy-up", 30
		s.AWS.AddBucket(awssim.Bucket{Name: bucket, Lifecycle: []awssim.LifecycleRule{c.rule}})
		s.rest()
		if c.warns {
			s.wantEvent(api.NodePoolClassKind, api.DefaultName, string(api.ReasonLifecycleRule), "tidy-up")
			p.wantReason(api.ReasonObjectExpiring, p.object().Key)
			p.wantReady()
			s.AWS.AddBucket(awssim.Bucket{Name: bucket})
		}
		p.settle()
		s.want("the class's trouble", api.ReasonHealthy, s.class().Status.GetCondition(api.TypeDegraded).Reason)
		s.wantWrites()
	})
}

// lose has a pool leave Git while its control plane is lost, so that no finalizer runs.
func (p *subject) lose() {
	p.delete()
	p.s.Rebuild()
}

func TestTheSweepRemovesWhatIsOursAndADayOldAndNamedByNothing(t *testing.T) {
	playEach(t, versionings, func(s *scene, versioning s3types.BucketVersioningStatus) {
		s.AWS.AddBucket(awssim.Bucket{Name: bucket, Versioning: versioning})
		pools := s.fleet([]string{"forgotten", "has-template", "has-group", "managed"}, inS3)
		forgotten, hasTemplate, hasGroup := pools[0], pools[1], pools[2]
		for _, p := range pools[:3] {
			p.lose()
		}
		for _, p := range []*subject{forgotten, hasTemplate} {
			s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		}
		for _, p := range []*subject{forgotten, hasGroup} {
			s.console(&ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(p.template().ID)})
		}
		s.put(forgotten.identity.Key("0123456789abcdef0123"), "looks like ours")
		s.put(forgotten.identity.KeyPrefix()+"notes.txt", "under our prefix")
		keys := func() (keys []string) {
			for _, o := range s.AWS.Snapshot().Objects {
				keys = append(keys, o.Key)
			}
			return keys
		}
		all := keys()
		doomed := slices.IndexFunc(s.AWS.Snapshot().Objects, func(o awssim.Object) bool {
			return !o.Foreign && strings.HasPrefix(o.Key, forgotten.identity.KeyPrefix())
		})

		s.Run(time.Until(january(1, 23)))
		s.wantWrites(takeover)
		s.Run(5 * time.Hour)
		s.want("objects", slices.Delete(all, doomed, doomed+1), keys())
	}, hourly)
}

func TestTheSweepKeepsEverythingWhileALookUpFails(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		p.lose()
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		s.console(&ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(p.template().ID)})
		allow := s.deny("DescribeInstances")
		s.Run(28 * time.Hour)
		s.want("objects", 1, len(p.keys()))
		s.wantEvent(api.NodePoolClassKind, api.DefaultName, "SweepFailed", "DescribeInstances")
		allow()
		s.Run(3 * time.Hour)
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	}, hourly)
}

func TestAnObjectWhoseResourceWasLostIsPrunedWhateverTheDeletionPolicy(t *testing.T) {
	playEach(t, map[string]string{"Delete": "", "Orphan": orphan}, func(s *scene, policy string) {
		p := s.running(inS3, policy)
		p.apply(file(1))
		s.console(&ec2.ModifyLaunchTemplateInput{LaunchTemplateId: new(p.template().ID), DefaultVersion: new("2")})
		s.Run(time.Minute)
		s.console(&ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: new(p.template().ID), Versions: []string{"1"}})
		s.Rebuild()
		p.settle()
		p.wantVersions(2)
	})
}
