package scenarios

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// classOutages are the ways in which a service can fail.
var classOutages = map[string]func(service string) *awssim.Error{"Denied": awssim.Denied, "Down": awssim.Internal, "Throttled": awssim.Throttled}

// classGrace outlasts the time for which a passing fault goes unreported, and the next try.
const classGrace = 10 * time.Minute

// classImage returns the release or the AMI that the class has for an image.
func (s *scene) classImage(name string) string {
	for _, image := range s.class().Status.Images {
		if image.Name == name && image.KubernetesVersion == "" {
			return image.Release + image.ID
		}
	}
	return ""
}

// wantLookupFailed checks that the class's conditions name some things.
func (s *scene) wantLookupFailed(parts ...string) (message string) {
	s.t.Helper()
	ready, degraded := s.class().Status.GetCondition(xpv2.TypeReady), s.class().Status.GetCondition(api.TypeDegraded)
	s.want("Ready and Degraded", []any{corev1.ConditionFalse, api.ReasonLookupFailed, ready.Message}, []any{ready.Status, degraded.Reason, degraded.Message})
	s.wantText("the class's message", ready.Message, parts...)
	return ready.Message
}

func TestAClassesFactsFailOneByOne(t *testing.T) {
	const amiType, newRange = "AL2023_x86_64_STANDARD", "100.64.0.0/16"
	type outcome struct {
		fields []string
		// stale are the facts that keep their last value.
		stale string
	}
	for operation, c := range map[string]outcome{
		"DescribeCluster":                 {[]string{"spec.clusterName"}, "endpoint ranges"},
		"DescribeVpcs":                    {[]string{"status.cluster.vpcCIDRs"}, "ranges"},
		"DescribeSubnets":                 {[]string{"spec.subnetIds"}, ""},
		"GetParameters":                   {[]string{"EKS's releases", "spec.images[2]"}, "release nightly"},
		"DescribeImages":                  {[]string{"spec.images[0]", "spec.images[2]"}, "nightly"},
		"GetBucketLifecycleConfiguration": {[]string{"spec.storage.bucket"}, ""},
	} {
		t.Run(operation, func(t *testing.T) {
			play(t, func(s *scene) {
				s.rest()
				before := s.class().Status
				allow := s.refuse(operation, awssim.Internal)
				s.AWS.AddCluster(awssim.Cluster{Name: cluster, Endpoint: "https://new.example.com"})
				s.AWS.AddVPC(awssim.DefaultVPC, "10.0.0.0/16", newRange)
				s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
				s.AWS.SetParameter(nightly, imageB)
				stale := func() string {
					now, facts := s.class().Status, ""
					for _, fact := range []struct {
						name  string
						stale bool
					}{
						{"endpoint", now.Cluster.Endpoint == before.Cluster.Endpoint},
						{"ranges", slices.Equal(now.Cluster.VPCCIDRs, before.Cluster.VPCCIDRs)},
						{"release", s.classImage(amiType) == awssim.DefaultRelease},
						{"nightly", s.classImage("nightly") == imageA},
					} {
						if fact.stale {
							facts += " " + fact.name
						}
					}
					s.want("how many subnets and images there are", []int{len(before.Subnets), len(before.Images)}, []int{len(now.Subnets), len(now.Images)})
					return strings.TrimSpace(facts)
				}

				s.polls(2)
				s.wantLookupFailed(append(c.fields, operation)...)
				s.want("the facts that stayed", c.stale, stale())
				allow()
				s.polls(1)
				s.want("the facts that stayed afterwards", "", stale())
				s.want("Ready", corev1.ConditionTrue, s.class().Status.GetCondition(xpv2.TypeReady).Status)
			})
		})
	}
}

func TestADeniedParameterAffectsOnlyItsImage(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running("image: {name: nightly, release: Latest}")
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if in, ok := call.Input.(*ssm.GetParametersInput); ok && slices.Contains(in.Names, "/secret") {
				return awssim.Denied(call.Service)
			}
			return nil
		}})
		s.AWS.SetParameter(nightly, imageB)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		s.editClass("images: [{name: secret, family: AL2023, ssmParameter: /secret}, {name: nightly, family: AL2023, ssmParameter: " + nightly + "}]")
		p.settle()
		s.want("the AMI, and EKS's release", []string{imageB, newRelease}, []string{p.group().Release, s.classImage("AL2023_x86_64_STANDARD")})
		if message := s.wantLookupFailed("spec.images[0]: SSM GetParameters"); strings.Contains(message, "images[1]") || strings.Contains(message, "releases") {
			s.t.Errorf("the message blames more than the image: %s", message)
		}
		s.create("other", "image: {name: secret}").await(api.ReasonClassNotReady)
	})
}

func TestAClassesPauseNeedsNoSSM(t *testing.T) {
	playEach(t, classOutages, func(s *scene, outage func(string) *awssim.Error) {
		p := s.running("image: {name: nightly}")
		s.refuse("GetParameters", outage)
		s.editClass("defaults: {" + paused + "}")
		s.Run(10 * time.Second)
		s.want("the generation that was read", s.class().Generation, s.class().Status.ObservedGeneration)
		p.edit(file(1))
		p.await(api.ReasonPaused)
		s.wantNodesKept()
	})
}

func TestHalfAClassEditRollsNothing(t *testing.T) {
	for name, image := range map[string]string{"Follows": "image: {name: own, release: Latest}", "Keeps": "image: {name: own}"} {
		t.Run(name, func(t *testing.T) {
			playEach(t, classOutages, func(s *scene, outage func(string) *awssim.Error) {
				const first, second = "ami-0c0c0c0c0c0c0c0c0", "ami-0d0d0d0d0d0d0d0d0"
				for _, id := range []string{first, second} {
					s.AWS.AddImage(awssim.Image{ID: id, RootDeviceName: "/dev/sda1"})
					s.AWS.SetParameter("/images/"+id[4:], id)
				}
				from := func(id string) string {
					return "images: [{name: own, family: AL2023, ssmParameter: /images/" + id[4:] + "}]"
				}
				s.editClass(from(first))
				p, other := s.running(image), s.fleet([]string{"other"})[0]

				allow := s.refuse("GetParameters", outage)
				s.editClass(from(second) + ", " + file(1))
				s.Run(classGrace)
				s.want("the generation that was read", s.class().Generation, s.class().Status.ObservedGeneration)
				s.wantLookupFailed("spec.images[0]")
				s.Run(time.Hour)
				p.wantReason(api.ReasonClassNotReady, "own")
				other.wantHealthy()
				s.want("rolls of the pool that needs no image", 1, count[roll](s))

				allow()
				s.settle(p, other)
				s.want("rolls of both", 2, count[roll](s))
			})
		})
	}
}

func TestTheImageOfOneKubernetesVersionNeverStandsInForAnother(t *testing.T) {
	play(t, func(s *scene) {
		s.AWS.SetParameter("/images/1.33", imageA)
		s.AWS.SetParameter("/images/1.34", imageB)
		s.editClass(`images: [{name: ubuntu, family: Ubuntu, ssmParameter: "/images/{version}"}]`)
		follows := s.running("image: {name: ubuntu, release: Latest}", "kubernetesVersion: Cluster")
		stays := s.fleet([]string{"stays"}, "image: {name: ubuntu, release: Latest}")[0]

		allow := s.refuse("GetParameters", awssim.Internal)
		s.must(s.AWS.UpgradeCluster(cluster, "1.34"))
		s.polls(3)
		s.want("the version, and the images for it", "1.34", s.class().Status.Cluster.Version+s.classImage("ubuntu")+s.classImage("AL2023_x86_64_STANDARD"))
		follows.wantReason(api.ReasonClassNotReady, `"ubuntu"`, "/images/1.34")
		stays.wantHealthy()
		s.wantWrites()

		allow()
		follows.settle()
		s.want("the AMI and the rolls", []any{imageB, 1}, []any{follows.group().Release, count[roll](s)})
	})
}

func TestARebuiltClassPublishesNoClusterWithoutItsRanges(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running()
		allow := s.deny("DescribeVpcs")
		s.Rebuild()
		s.polls(1)
		s.wantLookupFailed("status.cluster.vpcCIDRs")
		p.wantReason(api.ReasonClassNotReady)
		allow()
		p.settle()
		s.wantNodesKept()
	})
}

func TestCredentialsOfAnotherAccountAreNeverReadAsGone(t *testing.T) {
	const other = "444455556666"
	play(t, func(s *scene) {
		p := s.running()
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Service == awssim.EKS && strings.Contains(call.Principal, other) {
				return &awssim.Error{Status: http.StatusNotFound, Code: "ResourceNotFoundException", Message: "No cluster found."}
			}
			return nil
		}})
		config := &api.ClusterProviderConfig{}
		s.findDefault(config)
		wrong := config.DeepCopy()
		wrong.Spec.AssumeRoleChain = []api.AssumeRole{{RoleARN: "arn:aws:iam::" + other + ":role/provider"}}
		s.Apply(wrong)
		s.polls(1)
		s.wantLookupFailed(other, awssim.DefaultAccount, "spec.assumeRoleChain")
		p.wantReason(api.ReasonAWSError, other, awssim.DefaultAccount)

		p.delete()
		s.polls(2)
		s.wantWrites()
		s.Apply(config)
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestAPoolWhoseClusterHasBeenDeletedCanBeDeleted(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		// New credentials make a new client, which has to check its account.
		config := &api.ClusterProviderConfig{}
		s.findDefault(config)
		config.Spec.AssumeRoleChain = []api.AssumeRole{{RoleARN: "arn:aws:iam::" + awssim.DefaultAccount + ":role/provider"}}
		allow := s.deny("CreateNodegroup")
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		s.await("the group to go", func() bool { return len(p.groups()) == 0 })
		s.must(s.AWS.DeleteCluster(cluster))
		allow()
		s.Apply(config)

		p.delete()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}
