package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func TestAClassDeletedByMistakeComesBackWithNoNodeTouched(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, "image: {name: nightly}")
		s.Delete(s.classManifest())
		s.Run(time.Minute)
		s.wantText("the class's message", s.class().Status.GetCondition(api.TypeDegraded).Message,
			`kubectl patch nodepoolclass default --type=merge -p '{"metadata":{"finalizers":null}}'`, "apply the class again")

		s.RemoveFinalizers(s.classManifest())
		s.AWS.SetParameter(nightly, imageB)
		s.polls(3)
		s.want("the class exists", false, s.class() != nil)
		p.wantReady()
		s.Apply(s.classManifest())
		p.settle()
		s.wantWrites()
		s.fleet([]string{"late"})
	})
}

func TestAClassOrConfigInUseDoesNotHoldItsCRD(t *testing.T) {
	playEach(t, map[string]client.Object{"Class": &api.NodePoolClass{}, "Config": &api.ClusterProviderConfig{}}, func(s *scene, o client.Object) {
		p := s.running(inS3)
		s.findDefault(o)
		s.LoseCRD(o.GetObjectKind().GroupVersionKind().Kind)
		s.Run(time.Minute)
		s.want("it exists", false, s.findDefault(o))
		s.Repair()
		p.settle()
		s.wantWrites()
	})
}

func TestTheSweepLeavesAPoolThatThisControlPlaneMayNotDeleteFrom(t *testing.T) {
	type pool struct {
		spec       string
		superseded bool
	}
	playEach(t, map[string]pool{"Superseded": {superseded: true}, "Orphan": {spec: "deletionPolicy: Orphan"}}, func(s *scene, c pool) {
		p := s.running(inS3, c.spec)
		if c.superseded {
			twin := s.Twin()
			p.await(api.ReasonSuperseded)
			twin.Shutdown()
		}
		key := p.identity.Key("0123456789abcdef0123")
		s.console(&s3.PutObjectInput{Bucket: new(bucket), Key: &key, Body: strings.NewReader("a"), Metadata: map[string]string{"nodepool-owner": p.identity.Owner()}})
		s.Run(28 * time.Hour)
		s.want("the object exists", true, s.AWS.Snapshot().Object(key) != nil)
	}, hourly)
}
