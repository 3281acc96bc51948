package scenarios

import (
	"slices"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const orphan = "deletionPolicy: Orphan"

// resources returns the managed resources of a pool: template, groups, objects.
func (p *subject) resources() []mr.Resource {
	var resources []mr.Resource
	for _, o := range p.s.Composed(namespace, p.name) {
		if r, ok := o.DeepCopyObject().(mr.Resource); ok {
			resources = append(resources, r)
		}
	}
	return resources
}

func TestAPoolIsDeletedGroupFirstAndObjectsLast(t *testing.T) {
	playEitherWay(t, func(s *scene) {
		p := s.running(inS3, file(1))
		p.edit(file(2))
		p.await(api.ReasonRolling)
		s.Run(5 * time.Second)
		s.forget()
		p.delete()
		p.awaitGone()
		s.want("writes", []string{"DeleteNodegroup", "DeleteLaunchTemplate", "DeleteObject"}, slices.Compact(s.writes()))
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestWhatBlocksADeletionIsVisibleUntilItEnds(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		name := p.group().Name
		fix := s.fail(awssim.Deletion, "Ec2SecurityGroupDeletionFailure")
		p.delete()
		s.polls(2)
		s.await("another try to fail", func() bool { return p.resources()[1].GetCondition(xpv2.TypeReady).Reason == api.ReasonDeletionFailed })

		for i, cause := range []string{name, "Ec2SecurityGroupDeletionFailure", p.identity.Template()} {
			s.wantText("the message of Ready", p.resources()[i].GetCondition(xpv2.TypeReady).Message, cause)
		}
		p.wantEvent("DeletionFailed", "Ec2SecurityGroupDeletionFailure", "can fix")
		p.wantEvent("DeletionBlocked", name)
		p.wantVersions(1)
		if n := count[deletion](s); n > 4 {
			t.Errorf("%d tries in three polls", n)
		}

		fix()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestADeletionThatAWSDeniesSaysSo(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		allow := s.deny("DeleteLaunchTemplate")
		p.delete()
		s.polls(1)
		p.wantEvent(string(xpv2.ReasonReconcileError), "DeleteLaunchTemplate")
		p.wantVersions(1)
		allow()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestAClassAndItsProviderConfigStayWhileTheyAreInUse(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3)
		config := &api.ClusterProviderConfig{}
		s.want("the config exists", true, s.findDefault(config))
		s.Delete(config)
		s.Delete(s.classManifest())
		p.apply(file(1))

		inUse := s.class().Status.GetCondition(api.TypeDegraded)
		s.want("the class's reason", api.ReasonInUse, inUse.Reason)
		s.wantText("the class's message", inUse.Message, "team-a/web")
		s.want("the config exists", true, s.findDefault(config))
		late := s.create("late")
		late.await(api.ReasonClassNotReady)

		p.delete()
		p.awaitGone()
		s.Run(time.Minute)
		s.want("the class exists", false, s.class() != nil)
		s.want("the config exists", false, s.findDefault(config))
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestOrphanStillPrunesAndReplacesAndThenLeavesAWorkingPool(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, orphan, "revisionHistoryLimit: 0")
		p.apply(file(1))
		p.apply(file(2), otherTypes)
		p.wantVersions(3)

		s.forget()
		p.delete()
		p.awaitGone()
		s.Run(28 * time.Hour)
		s.wantWrites()
		s.want("state", ekstypes.NodegroupStatusActive, p.group().Status)
		p.scale(5)
		p.wantVersions(3)
	}, hourly)
}

func TestANewPoolTakesAnOrphanBack(t *testing.T) {
	playEach(t, map[string]string{"EKSImage": "", "ClassImage": "image: {name: nightly}"}, func(s *scene, image string) {
		p := s.running(inS3, image, orphan)
		p.apply(file(1))
		p.delete()
		p.awaitGone()
		s.AWS.SetParameter(nightly, imageB)
		s.AWS.PublishRelease(awssim.AL2023, "1.33", newRelease)
		s.polls(1)

		s.forget()
		p = s.create("web", inS3, image, file(1))
		p.settle()
		s.wantWrites(takeover)
		p.delete()
		p.awaitGone()
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestANewPoolOfAnotherShapeSucceedsAnOrphan(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, orphan)
		p.scale(6)
		p.delete()
		p.awaitGone()
		p.watchCapacity(6)
		p = s.create("web", inS3, otherTypes)
		p.settle()
		s.want("size", int32(6), p.group().Size.Desired)
	})
}

func TestWhatSomeoneElseMadeAtOneOfOurNamesIsRefusedAndLeft(t *testing.T) {
	// Names are the same in every world.
	var group, template, key string
	play(t, func(s *scene) {
		p := s.running(inS3)
		group, template, key = p.group().Name, p.template().Name, p.object().Key
	})
	playEach(t, map[string]func(*scene) (name string){
		"Group": func(s *scene) string {
			s.console(&creation{ClusterName: new(cluster), NodegroupName: &group, NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA}})
			return group
		},
		"Template": func(s *scene) string { s.addTemplate(template); return template },
		"Object":   func(s *scene) string { s.put(key, "theirs"); return key },
	}, func(s *scene, plant func(*scene) string) {
		name := plant(s)
		s.Run(5 * time.Second) // until every read shows it
		p := s.create("web", inS3)
		s.rest()
		p.wantReason(api.ReasonNotOwned, name, "left alone")
		s.want("creations", 0, count[creation](s))

		p.delete()
		p.awaitGone()
		left := s.AWS.Snapshot()
		s.want("things left", 1, len(left.Groups)+len(left.Templates)+len(left.Objects))
		s.want("leftovers", []string{}, s.AWS.Leftovers())
	})
}

func TestResourcesThatMayOnlyObserveWriteNothing(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(inS3, orphan)
		p.apply(file(1))
		resources, key := p.resources(), p.object().Key
		p.delete()
		p.awaitGone()
		s.forget()

		// Each has something to put right: a version to prune, a size, an altered object.
		s.put(key, "altered")
		for _, r := range resources {
			r.SetOwnerReferences(nil)
			r.SetFinalizers(nil)
			r.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionObserve})
			switch r := r.(type) {
			case *mr.LaunchTemplate:
				r.Spec.ForProvider.RevisionHistoryLimit = 0
			case *mr.NodeGroup:
				r.Spec.ForProvider.Scaling.Max++
			}
			s.Apply(r)
		}
		s.polls(2)
		observed := &mr.NodeGroup{}
		s.must(s.Kube().Get(t.Context(), client.ObjectKeyFromObject(resources[1]), observed))
		s.want("the group that is observed", p.group().ARN, observed.Status.AtProvider.ARN)

		for _, r := range resources {
			s.Delete(r)
		}
		p.awaitGone()
		s.wantWrites()
	})
}
