package iam

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

const (
	roles       = "arn:aws:iam::111122223333:role/"
	withWindows = "spec: {optionalNodeRoles: [{name: windows, arn: '" + roles + "win-{namespace}'}]}"
	hub         = "arn:aws:eks:us-east-1:444455556666:cluster/hub"
	pods        = "pods.eks.amazonaws.com"
)

func stackOf(t *testing.T, opts setup.Options, patches ...string) *setup.Template {
	t.Helper()
	stack, _, err := setup.New(pooltest.Class(patches...), opts)
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

// inventory describes a stack's roles, and what EKS is told of each.
func inventory(t *testing.T, stack *setup.Template) []string {
	t.Helper()
	var lines []string
	name := func(ref setup.Ref) string {
		if ref.Ref != "" {
			return stack.Parameters[ref.Ref].Default
		}
		return stack.Resources[ref.Attribute[0]].Properties.RoleName
	}
	for id, r := range stack.Resources {
		switch p := r.Properties; r.Type {
		case "AWS::IAM::Role":
			lines = append(lines, strings.TrimSpace("role "+p.Path+p.RoleName+" "+r.DeletionPolicy))
		case "AWS::EKS::AccessEntry":
			lines = append(lines, p.ClusterName+" admits "+name(p.PrincipalARN)+" as "+p.Type+strings.Join(p.KubernetesGroups, ""))
		case "AWS::EKS::PodIdentityAssociation":
			lines = append(lines, p.ClusterName+" gives "+p.Namespace+"/"+p.ServiceAccount+" "+name(p.RoleARN))
		}
		for roleID, role := range stack.Resources {
			if role.Type == "AWS::IAM::Role" && slices.Contains(r.Properties.Roles, role.Properties.RoleName) != slices.Contains(r.DependsOn, roleID) {
				t.Errorf("%s is attached to %v, but waits for %v", id, r.Properties.Roles, r.DependsOn)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func TestWhichRolesAreCreated(t *testing.T) {
	const (
		association = "prod gives crossplane-system/provider-nodepool provider-nodepool-prod"
		node        = "role /prod-node RetainExceptOnCreate"
		provider    = "role provider-nodepool-prod"
	)
	for name, tc := range map[string]struct {
		class []string
		opts  setup.Options
		want  []string
	}{
		"NotAsked":  {},
		"Default":   {opts: setup.Options{CreateRoles: true}, want: []string{association, node, provider}},
		"NodeRoles": {opts: setup.Options{CreateRoles: true, ExistingNodeRoles: true}, want: []string{association, provider}},
		"ProviderRole": {
			class: []string{withAccess}, opts: setup.Options{CreateRoles: true, ExistingProviderRole: true},
			want: []string{"prod admits " + roles + "provider-nodepool-prod as nodepool:provider", node},
		},
		"Hub": {
			class: []string{withAccess}, opts: setup.Options{CreateRoles: true, Hub: hub, ProviderRole: "spoke"},
			want: []string{"prod admits spoke as nodepool:provider", node, "role spoke"},
		},
		"TeamsAndWindows": {
			class: []string{perTeam, withWindows}, opts: setup.Options{CreateRoles: true, Namespaces: []string{"team-a"}},
			want: []string{
				"prod admits win-ops as EC2_WINDOWS", "prod admits win-team-a as EC2_WINDOWS", association,
				"role /nodes/ops RetainExceptOnCreate", "role /nodes/team-a RetainExceptOnCreate",
				"role /win-ops RetainExceptOnCreate", "role /win-team-a RetainExceptOnCreate", provider,
			},
		},
		"OneRoleTwice": {
			class: []string{"spec: {optionalNodeRoles: [{name: same, arn: '" + roles + "prod-node'}]}"},
			opts:  setup.Options{CreateRoles: true}, want: []string{association, node, provider},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, inventory(t, stackOf(t, tc.opts, tc.class...))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// podTags are the session tags that Pod Identity asks for.
func podTags(cluster, namespace, account string) map[string][]string {
	return map[string][]string{
		"aws:RequestTag/eks-cluster-arn": {cluster}, "aws:RequestTag/kubernetes-namespace": {namespace}, "aws:RequestTag/kubernetes-service-account": {account},
	}
}

func TestOnlyTheProvidersPodReachesItsRole(t *testing.T) {
	const prod, hubRoot, hubRole = "arn:aws:eks:eu-west-1:111122223333:cluster/prod", "arn:aws:iam::444455556666:root", "arn:aws:iam::444455556666:role/"
	opts := setup.Options{CreateRoles: true, Hub: hub}
	other := pooltest.Class("spec: {clusterName: dev, nodeRoleArn: 'arn:aws:iam::777788889999:role/node'}")
	hubStack, err := setup.NewHub([]*api.NodePoolClass{pooltest.Class(), other}, opts)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"hub gives crossplane-system/provider-nodepool nodepool-hub-hub", "role nodepool-hub-hub"}, inventory(t, hubStack)); diff != "" {
		t.Error(diff)
	}
	own := stackOf(t, setup.Options{CreateRoles: true}).Resources[setup.ProviderRoleID].Properties.Trust
	spoke, atHub := stackOf(t, opts).Resources[setup.ProviderRoleID].Properties.Trust, hubStack.Resources[setup.HubRoleID].Properties.Trust
	caller := func(name string) map[string][]string {
		return map[string][]string{"aws:PrincipalArn": {hubRole + name}}
	}
	// Pod Identity's tags are transitive, so each step of a chain needs both.
	for _, action := range []string{"sts:AssumeRole", "sts:TagSession"} {
		for i, tc := range []struct {
			role      *setup.Trust
			principal string
			context   map[string][]string
			want      bool
		}{
			{own, pods, podTags(prod, "crossplane-system", "provider-nodepool"), true},
			{own, pods, podTags(prod, "team-a", "provider-nodepool"), false},
			{own, pods, podTags(prod, "crossplane-system", "default"), false},
			{own, pods, podTags(hub, "crossplane-system", "provider-nodepool"), false},
			{atHub, pods, podTags(hub, "crossplane-system", "provider-nodepool"), true},
			{spoke, hubRoot, caller("nodepool-hub-hub"), true},
			{spoke, hubRoot, caller("developer"), false},
			{spoke, pods, podTags(prod, "crossplane-system", "provider-nodepool"), false},
		} {
			if got := Trusts(tc.role, tc.principal, action, tc.context); got != tc.want {
				t.Errorf("case %d, %s: got %t", i, action, got)
			}
		}
		for role, want := range map[string]bool{
			roles + "provider-nodepool-prod": true, "arn:aws:iam::777788889999:role/provider-nodepool-dev": true, roles + "provider-nodepool-dev": false,
		} {
			if got := Permits(Attached(hubStack, "nodepool-hub-hub"), Request{Action: action, Resource: role}); got != want {
				t.Errorf("the hub's %s on %s: got %t", action, role, got)
			}
		}
	}
}

func TestThePoliciesCoverOptionalRolesSubnetsAndHandovers(t *testing.T) {
	const objects, old = "arn:aws:s3:::prod-user-data/nodepool/prod/", "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod/web-2024/1"
	stack := stackOf(t, setup.Options{CreateRoles: true, Namespaces: []string{"team-a", "team-b"}}, withAccess, withWindows,
		"spec: {optionalSubnets: [{name: public, ids: [subnet-c]}], handovers: [{nodeGroup: web-2024, to: team-a/web}]}")
	provider, windows := Attached(stack, "provider-nodepool-prod"), Attached(stack, "win-team-a")
	context := map[string][]string{
		"iam:PassedToService": {"eks.amazonaws.com"}, "aws:RequestedRegion": {"eu-west-1"}, "aws:ResourceTag/eks:cluster-name": {"prod"},
	}
	for _, tc := range []struct {
		who              []setup.Statement
		action, resource string
		want             bool
	}{
		{provider, "iam:PassRole", roles + "prod-node", true},
		{provider, "iam:PassRole", roles + "win-team-b", true},
		{provider, "iam:ListAttachedRolePolicies", roles + "win-team-a", true},
		{provider, "iam:PassRole", roles + "win-team-c", false},
		{windows, "s3:GetObject", objects + "team-a/web/" + revision, true},
		{windows, "s3:GetObject", objects + "team-b/web/" + revision, false},
		{Attached(stack, "prod-node"), "s3:GetObject", objects + "team-b/web/" + revision, true},
		{provider, "ec2:RunInstances", "arn:aws:ec2:eu-west-1:444455556666:subnet/subnet-c", true},
		{provider, "eks:DescribeNodegroup", old, true},
		{provider, "autoscaling:DescribeAutoScalingGroups", "*", true},
		{provider, "eks:UpdateNodegroupConfig", old, false},
		{provider, "eks:DeleteNodegroup", old, false},
	} {
		if got := Permits(tc.who, Request{tc.action, tc.resource, context}); got != tc.want {
			t.Errorf("%s on %s: got %t", tc.action, tc.resource, got)
		}
	}
}

// A stack that an earlier release printed is updated in place, with or without the roles.
func TestLogicalIDsStay(t *testing.T) {
	want := []string{"AccessEntry", "Bucket", "BucketPolicy", "NodePolicyTeamA96c2886c", "ProviderPolicy"}
	stack := stackOf(t, setup.Options{}, withAccess, perTeam, withWindows, "spec: {policy: {namespaces: [team-a]}}")
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(stack.Resources))); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsRefusedOrWarnedOf(t *testing.T) {
	optional := func(name, arn string) string {
		return "spec: {policy: {namespaces: [a, b]}, optionalNodeRoles: [{name: " + name + ", arn: '" + arn + "'}]}"
	}
	const second = "spec.optionalNodeRoles[0].arn"
	create := setup.Options{CreateRoles: true}
	for name, tc := range map[string]struct {
		class []string
		opts  setup.Options
		// One of these is set: the field at fault, or a part of the message.
		field, flag, warning string
	}{
		"WildKey":        {class: []string{"spec: {storage: {kmsKeyId: '*'}}"}, field: "spec.storage.kmsKeyId"},
		"WildParameter":  {class: []string{"spec: {images: [{name: a, family: AL2023, ssmParameter: '/a/?'}]}"}, field: "spec.images[0].ssmParameter"},
		"Variable":       {class: []string{"spec: {images: [{name: a, family: AL2023, ssmParameter: '/${aws:userid}'}]}"}, field: "spec.images[0].ssmParameter"},
		"OtherAccount":   {class: []string{optional("a", "arn:aws:iam::444455556666:role/a")}, field: second},
		"LongName":       {class: []string{optional("a", roles+strings.Repeat("a", 64)+"{namespace}")}, opts: create, field: second},
		"NoName":         {class: []string{optional("a", roles+"a/")}, opts: create, field: second},
		"TeamInThePath":  {class: []string{optional("a", roles+"{namespace}/node")}, opts: create, field: second},
		"OtherCase":      {class: []string{optional("a", roles+"Prod-Node")}, opts: create, field: second},
		"WindowsIsLinux": {class: []string{optional("windows", roles+"prod-node")}, opts: create, field: second},
		"NoTeams":        {class: []string{withWindows}, flag: "--namespace"},
		"ProviderIsNode": {opts: setup.Options{CreateRoles: true, ProviderRole: "prod-node"}, flag: "--provider-role"},
		"HubAlone":       {opts: setup.Options{Hub: hub}, flag: "--create-roles"},
		"HubByName":      {opts: setup.Options{CreateRoles: true, Hub: "hub"}, flag: "--hub"},
		"HubInChina":     {opts: setup.Options{CreateRoles: true, Hub: strings.Replace(hub, "aws", "aws-cn", 1)}, flag: "partition"},
		"SharedRole":     {class: []string{perTeam, optional("a", roles+"all")}, warning: "every team's user data"},
		"NoWindowsRole":  {class: []string{"spec: {images: [{name: a, family: Windows, id: ami-1}]}"}, opts: create, warning: "optionalNodeRoles"},
	} {
		t.Run(name, func(t *testing.T) {
			_, warnings, err := setup.New(pooltest.Class(tc.class...), tc.opts)
			fault, isField := errors.AsType[*setup.FieldError](err)
			switch {
			case tc.field != "" && isField && fault.Field == tc.field:
			case tc.flag != "" && err != nil && !isField && strings.Contains(err.Error(), tc.flag):
			case tc.warning != "" && len(warnings) == 1 && strings.Contains(warnings[0], tc.warning):
			default:
				t.Errorf("got the error %v, and the warnings %q", err, warnings)
			}
		})
	}
}
