package scenarios

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const (
	publicSubnet = "subnet-0a1b2c3d4e5f6000f"
	offers       = "optionalNodeRoles: [{name: own, arn: 'arn:aws:iam::111122223333:role/node-{namespace}'}], optionalSubnets: [{name: public, ids: [" + publicSubnet + "]}]"
)

func TestAPoolGetsTheRoleAndTheSubnetsThatItNames(t *testing.T) {
	play(t, func(s *scene) {
		s.AWS.AddSubnet(awssim.Subnet{ID: publicSubnet, VPC: awssim.DefaultVPC, Zone: "eu-west-1a"})
		p := s.running()
		s.editClass(offers)
		p.settle()
		s.wantWrites()

		p.apply("nodeRole: own, subnets: public")
		created := only[creation](s)
		s.want("the role", "arn:aws:iam::111122223333:role/node-team-a", *created.NodeRole)
		s.want("the subnets", []string{publicSubnet}, created.Subnets)
	})
}

func TestAnOptionalSubnetThatIsMissingReachesOnlyItsPools(t *testing.T) {
	play(t, func(s *scene) {
		s.editClass(offers)
		p, public := s.create("web"), s.create("edge", "subnets: public")
		p.settle()
		public.wantReason(api.ReasonClassNotReady, "class.optionalSubnets[0].ids", publicSubnet)
		s.wantText("the class", s.class().Status.GetCondition(xpv2.TypeReady).Message, "spec.optionalSubnets[0].ids")

		s.AWS.AddSubnet(awssim.Subnet{ID: publicSubnet, VPC: awssim.DefaultVPC, Zone: "eu-west-1a"})
		s.settle(p, public)
	})
}
