package iam

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/internal/machine"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

const (
	key        = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	withKey    = "spec: {storage: {kmsKeyId: '" + key + "'}}"
	withAccess = "spec: {clusterAccess: {source: EKS}}"
	perTeam    = "spec: {nodeRoleArn: 'arn:aws:iam::111122223333:role/nodes/{namespace}', policy: {namespaces: [ops, 'team-*']}}"
	revision   = "0123456789abcdef0123"
)

func template(t *testing.T, patch string, namespaces ...string) *setup.Template {
	t.Helper()
	made, _, err := setup.New(pooltest.Class(patch), setup.Options{Namespaces: namespaces})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// everyOperation takes a pool through its life, with each method of the provider's client.
func everyOperation(t *testing.T) []awssim.Call {
	t.Helper()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	sim, ctx := awssim.New(awssim.Options{}), t.Context()
	c, err := aws.NewFactory(aws.WithHTTPClient(sim), aws.WithoutRateLimits()).
		Client(ctx, aws.Config{Region: awssim.DefaultRegion, Account: awssim.DefaultAccount, Credentials: []byte(awssim.Credentials)})
	if err != nil {
		t.Fatal(err)
	}
	// Calling by name shows which methods are left out.
	client, called := reflect.ValueOf(c), map[string]bool{}
	call := func(method string, args ...any) any {
		in := []reflect.Value{reflect.ValueOf(ctx)}
		for _, arg := range args {
			in = append(in, reflect.ValueOf(arg))
		}
		out := client.MethodByName(method).Call(in)
		called[method] = true
		if err, failed := reflect.TypeAssert[error](out[len(out)-1]); failed {
			t.Fatal(method, err)
		}
		return out[0].Interface()
	}

	identity := naming.InClass(&pooltest.Class(withKey).Spec, "team-a", "web")
	subnets, tags := []string{awssim.DefaultSubnetA}, identity.Tags(map[string]string{"a": "1"})
	retag := aws.TagChange{Remove: []string{"a"}, Set: map[string]string{"b": "2"}}
	parameters := []string{"/images/nightly", "/images/ubuntu/1.33"}
	for _, image := range ami.Images {
		if image.ReleaseParameter != "" {
			parameters = append(parameters, strings.ReplaceAll(image.ReleaseParameter, ami.VersionPlaceholder, "1.33"))
		}
	}
	call("CheckAccount", identity.Cluster)
	call("Cluster", identity.Cluster)
	call("VPCRanges", awssim.DefaultVPC)
	call("Subnets", awssim.DefaultVPC, subnets)
	call("Parameters", parameters)
	call("Images", []string{awssim.GoldenImage})
	call("MachineFacts", machine.Request{Hardware: mr.Hardware{GroupShape: mr.GroupShape{InstanceTypes: []string{"m6i.large"}}}, NewGroup: true})
	call("DeniedMachineReads")
	call("ExpiringRules", identity.Storage, identity.ClusterPrefix())

	call("Object", identity.Storage, identity.Key(revision))
	call("PutObject", identity.Storage, aws.Upload{Key: identity.Key(revision), Owner: identity.Owner(), Body: []byte("a")})
	call("Object", identity.Storage, identity.Key(revision))

	version := aws.NewVersion{Description: "a", Machine: mr.Machine{Metadata: mr.Metadata{HopLimit: 1}}, InstanceTags: tags}
	call("Template", identity.Template())
	id := call("CreateTemplate", identity.Template(), tags, version).(string)
	call("CreateTemplateVersion", id, version)
	first, second := aws.TemplateRef{ID: id, Version: "1"}, aws.TemplateRef{ID: id, Version: "2"}
	call("TemplateVersions", identity.Template())
	call("TemplateVersion", first)
	call("TagTemplate", id, retag)

	shape := mr.GroupShape{
		NodeRoleARN: awssim.DefaultNodeRole, SubnetIDs: subnets, InstanceTypes: []string{"m6i.large"},
		CapacityType: api.CapacityOnDemand, AMIType: "AL2023_x86_64_STANDARD",
	}
	ref := aws.GroupRef{Cluster: identity.Cluster, Name: identity.Group(shape)}
	call("NodeGroup", ref)
	call("CreateNodeGroup", aws.GroupSpec{
		GroupRef: ref, Launch: aws.Launch{Template: first}, Shape: shape, Size: aws.Size{Min: 1, Max: 2, Desired: 1}, Tags: tags, Pace: mr.Pace{MaxUnavailable: 1},
	})
	call("NodeGroupNames", identity.Cluster)
	group := call("NodeGroup", ref).(*aws.NodeGroup)
	call("TagNodeGroup", group.ARN, retag)
	call("ScalingGroup", group.ScalingGroup)
	call("TagScalingGroup", group.ScalingGroup, retag)
	call("ConfigureNodeGroup", ref, aws.ConfigChange{Max: new(int32(3))})
	call("Update", ref, call("RollNodeGroup", ref, aws.Launch{Template: second}, false))
	call("UpdateIDs", ref)
	instances := call("Instances", identity.Tags(nil)).([]aws.Instance)
	call("ConsoleOutput", instances[0].ID)
	call("TagScalingGroup", group.ScalingGroup, aws.TagChange{Set: identity.Tags(nil)})
	call("ConfigureNodeGroup", ref, aws.ConfigChange{Min: new(int32(0))})
	call("RemoveInstance", instances[0].ID)
	call("ClusterToken", identity.Cluster)
	call("ScalingGroups", identity.Cluster, time.Minute)
	call("Templates", identity.Cluster, time.Minute)
	call("Objects", identity.Storage, identity.ClusterPrefix(), time.Minute)

	call("SetDefaultVersion", second)
	call("DeleteTemplateVersions", id, []int64{1})
	call("DeleteNodeGroup", ref)
	call("DeleteTemplate", id)
	versions := call("ObjectVersions", identity.Storage, identity.ClusterPrefix()).([]aws.ObjectVersion)
	call("VersionOwner", identity.Storage, versions[0])
	call("DeleteObjectVersions", identity.Storage, versions)

	for method := range client.Type().Methods() {
		if !called[method.Name] {
			t.Errorf("nothing shows that the policy allows %s: call it here", method.Name)
		}
	}
	return sim.Calls()
}

func TestThePolicyAllowsEveryOperationAndNoMore(t *testing.T) {
	calls := everyOperation(t)
	stack, _, err := setup.New(pooltest.Class(withKey, withAccess), setup.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// EKS needs this once in an account's life, which the simulator does not model.
	needed := []string{"iam:CreateServiceLinkedRole"}
	for _, call := range calls {
		call = Strictly(call)
		if err := Allows(stack, call); err != nil || len(call.Needs) == 0 {
			t.Errorf("%s: %v", call.Operation, err)
		}
		for _, need := range call.Needs {
			needed = append(needed, need.Action)
		}
	}
	for _, statement := range Statements(stack, setup.ProviderPolicyID) {
		for _, action := range statement.Action {
			if !slices.Contains(needed, action) {
				t.Errorf("no call needs %s", action)
			}
		}
	}

	for _, other := range []string{
		"spec: {storage: {kmsKeyId: null}}", "spec: {clusterAccess: null}", "spec: {clusterName: other}", "spec: {region: us-east-1}", "spec: {storage: {prefix: other}}",
		"spec: {images: null}", "spec: {nodeRoleArn: 'arn:aws:iam::111122223333:role/other'}",
	} {
		stack, _, _ := setup.New(pooltest.Class(withKey, withAccess, other), setup.Options{})
		if !slices.ContainsFunc(calls, func(call awssim.Call) bool { return Allows(stack, call) != nil }) {
			t.Errorf("the policy of another class (%q) allows every call", other)
		}
	}
	untagged := awssim.Call{Service: awssim.EC2, Input: &ec2.CreateLaunchTemplateInput{}, Needs: []awssim.Permission{
		{Action: "ec2:CreateLaunchTemplate", Resource: "arn:aws:ec2:eu-west-1:111122223333:launch-template/*"},
	}}
	if Allows(stack, untagged) == nil {
		t.Error("allows a template without the cluster's tag")
	}
}

func TestWhoMayDoWhat(t *testing.T) {
	const (
		objects      = "arn:aws:s3:::prod-user-data/nodepool/"
		instance     = "arn:aws:ec2:eu-west-1:111122223333:instance/i-1"
		scalingGroup = "arn:aws:autoscaling:eu-west-1:111122223333:autoScalingGroup:1:autoScalingGroupName/eks-web"
		terminate    = "autoscaling:TerminateInstanceInAutoScalingGroup"
		groups       = "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod/"
		uuid         = "a2c6e1f0-1b2c-3d4e-5f60-718293a4b5c6"
	)
	claiming := map[string][]string{"aws:RequestTag/" + naming.TagCluster: {"prod"}}
	draining := Statements(template(t, withAccess), setup.ProviderPolicyID)
	tagged := func(key, value string) map[string][]string {
		return map[string][]string{"aws:ResourceTag/" + key: {value}}
	}
	teams, alias := template(t, perTeam, "team-a", "team-ab"), template(t, "spec: {storage: {kmsKeyId: alias/data}}")
	teamA := Statements(teams, setup.NodePolicyID+"TeamA"+naming.Hash(8, "team-a"))
	provider, bucket := Statements(teams, setup.ProviderPolicyID), Statements(teams, "BucketPolicy")
	toEKS := map[string][]string{"iam:PassedToService": {"eks.amazonaws.com"}}
	throughS3 := func(alias string) map[string][]string {
		return map[string][]string{"kms:ViaService": {"s3.eu-west-1.amazonaws.com"}, "kms:ResourceAliases": {"alias/x", alias}}
	}
	for _, tc := range []struct {
		who     []setup.Statement
		request Request
		want    bool
	}{
		{teamA, Request{"s3:GetObject", objects + "prod/team-a/web/" + revision, nil}, true},
		{teamA, Request{"s3:GetObject", objects + "prod/team-ab/web/" + revision, nil}, false},
		{teamA, Request{"s3:PutObject", objects + "prod/team-a/web/" + revision, nil}, false},
		{Statements(teams, setup.NodePolicyID+"Ops"), Request{"s3:GetObject", objects + "prod/ops/web/" + revision, nil}, true},
		{Statements(alias, setup.NodePolicyID), Request{"s3:GetObject", objects + "prod2/a/web/" + revision, nil}, false},
		{Statements(alias, setup.NodePolicyID), Request{"kms:Decrypt", key, throughS3("alias/data")}, true},
		{Statements(alias, setup.NodePolicyID), Request{"kms:Decrypt", key, throughS3("alias/other")}, false},
		{provider, Request{"iam:PassRole", "arn:aws:iam::111122223333:role/nodes/team-a", toEKS}, true},
		{provider, Request{"iam:PassRole", "arn:aws:iam::111122223333:role/nodes/team-a", nil}, false},
		{provider, Request{"iam:PassRole", "arn:aws:iam::111122223333:role/nodes/admin", toEKS}, false},
		{provider, Request{"eks:DeleteNodegroup", "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod/by-hand/1", nil}, false},
		{provider, Request{"eks:TagResource", groups + "web-20240101120000000000000001/" + uuid, claiming}, false},
		{provider, Request{"eks:TagResource", groups + "team-a-web-5d1c07aa-9be2f410/" + uuid, nil}, false},
		{provider, Request{"ssm:GetParameters", "arn:aws:ssm:eu-west-1:111122223333:parameter/images/ubuntu/password", nil}, false},
		{provider, Request{"ec2:GetConsoleOutput", instance, tagged(naming.TagCluster, "prod")}, true},
		{provider, Request{"ec2:GetConsoleOutput", instance, tagged("eks:cluster-name", "prod")}, false},
		{provider, Request{terminate, scalingGroup, tagged(naming.TagCluster, "prod")}, false},
		{draining, Request{terminate, scalingGroup, tagged(naming.TagCluster, "prod")}, true},
		{draining, Request{terminate, scalingGroup, tagged("eks:cluster-name", "prod")}, false},
		{provider, Request{"ec2:CreateTags", "arn:aws:ec2:eu-west-1:111122223333:launch-template/lt-1", nil}, false},
		{slices.Concat(teamA, bucket), Request{"s3:GetObject", objects + "prod/team-a/web/x", map[string][]string{"aws:SecureTransport": {"true"}}}, true},
		{slices.Concat(teamA, bucket), Request{"s3:GetObject", objects + "prod/team-a/web/x", map[string][]string{"aws:SecureTransport": {"false"}}}, false},
	} {
		if got := Permits(tc.who, tc.request); got != tc.want || len(tc.who) == 0 {
			t.Errorf("%+v: got %t", tc.request, got)
		}
	}
}

func TestManyTeamsStayWithinThePolicyLimit(t *testing.T) {
	var namespaces []string
	for i := range 200 {
		namespaces = append(namespaces, fmt.Sprintf("team-%d", i))
	}
	stack := template(t, perTeam, namespaces...)
	for id, resource := range stack.Resources {
		if text, _ := json.Marshal(resource.Properties.PolicyDocument); len(text) > 6144 {
			t.Errorf("%s has %d characters", id, len(text))
		}
	}
	for _, namespace := range namespaces {
		if !Permits(Statements(stack, setup.ProviderPolicyID), Request{Action: "iam:GetRole", Resource: "arn:aws:iam::111122223333:role/nodes/" + namespace}) {
			t.Errorf("%s was lost", namespace)
		}
	}
}
