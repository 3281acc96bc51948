package iam

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// Allows returns nil if the provider's policies in a template allow a call, and
// else an error that names each permission that they lack. Calls to STS pass:
// which roles the provider may assume is no part of the template.
//
// The call log has tags only for a call on an instance. Any other resource is taken
// to have the tag that the policies demand at its creation, and a call that removes or changes that
// tag is refused. The simulator itself reports any write to a resource that the
// provider did not create.
func Allows(t *setup.Template, call awssim.Call) error {
	if call.Service == awssim.STS {
		return nil
	}
	statements := Statements(t, setup.ProviderPolicyID)
	cluster, region := scope(statements)
	set, removed := tagsOf(call.Input)
	var errs []error
	if value, ok := set[naming.TagCluster]; slices.Contains(removed, naming.TagCluster) || (ok && value != cluster) {
		errs = append(errs, fmt.Errorf("%s takes away the tag %s=%s, on which the policy depends", call.Operation, naming.TagCluster, cluster))
	}

	context := map[string][]string{"aws:RequestedRegion": {region}, "kms:ViaService": {call.Service + "." + region + ".amazonaws.com"}}
	for key, value := range set {
		context["aws:RequestTag/"+key] = []string{value}
	}
	switch in := call.Input.(type) {
	case *ec2.CreateLaunchTemplateInput:
		context["ec2:CreateAction"] = []string{call.Operation}
	case *eks.CreateNodegroupInput:
		context["iam:PassedToService"] = []string{"eks.amazonaws.com"}
	case *s3.ListObjectVersionsInput:
		context["s3:prefix"] = []string{awssdk.ToString(in.Prefix)}
	case *ec2.GetConsoleOutputInput, *autoscaling.TerminateInstanceInAutoScalingGroupInput:
		if call.ResourceTags == nil {
			return nil // The instance has gone, so either answer is an error.
		}
		for key, value := range call.ResourceTags {
			context["aws:ResourceTag/"+key] = []string{value}
		}
	default:
		key := naming.TagCluster
		if call.Service == awssim.AutoScaling {
			key = "eks:cluster-name"
		}
		context["aws:ResourceTag/"+key] = []string{cluster}
	}

	for _, need := range call.Needs {
		if !Permits(statements, Request{Action: need.Action, Resource: need.Resource, Context: context}) {
			errs = append(errs, fmt.Errorf("%s needs %s on %s, which the provider's policy does not allow", call.Operation, need.Action, need.Resource))
		}
	}
	return errors.Join(errs...)
}

// Strictly returns a call that also needs whatever AWS may check, where its rule is not established.
func Strictly(call awssim.Call) awssim.Call {
	needs := slices.Clone(call.Needs)
	for _, need := range call.Needs {
		also := func(action, resource string) {
			needs = append(needs, awssim.Permission{Action: action, Resource: resource})
		}
		switch need.Action {
		case "eks:CreateNodegroup":
			if in, ok := call.Input.(*eks.CreateNodegroupInput); ok && len(in.Tags) > 0 {
				also("eks:TagResource", strings.Replace(need.Resource, ":cluster/", ":nodegroup/", 1)+"/"+awssdk.ToString(in.NodegroupName)+"/*")
			}
		case "eks:DescribeUpdate", "eks:ListUpdates":
			account, group, _ := strings.Cut(need.Resource, ":nodegroup/")
			cluster, _, _ := strings.Cut(group, "/")
			also(need.Action, account+":cluster/"+cluster)
		case "ec2:RunInstances":
			account, _, _ := strings.Cut(need.Resource, ":launch-template/")
			also(need.Action, strings.Replace(account, ":ec2:", ":resource-groups:", 1)+":group/reservations")
			also(need.Action, strings.Replace(account, ":ec2:", ":license-manager:", 1)+":license-configuration:lic-1")
		case "s3:DeleteObjectVersion":
			also("s3:DeleteObject", need.Resource)
		}
	}
	call.Needs = needs
	return call
}

// scope returns the cluster that the policies are for, and its region.
func scope(statements []setup.Statement) (cluster, region string) {
	for _, s := range statements {
		if slices.Contains(s.Action, "eks:CreateNodegroup") {
			return s.Condition["StringEquals"]["aws:RequestTag/"+naming.TagCluster], strings.Split(s.Resource[0], ":")[3]
		}
	}
	return "", ""
}

// tagsOf returns the tags that a call sets on a template or a node group, and those that it removes.
func tagsOf(input any) (set map[string]string, removed []string) {
	set = map[string]string{}
	switch in := input.(type) {
	case *eks.CreateNodegroupInput:
		set = in.Tags
	case *eks.TagResourceInput:
		set = in.Tags
	case *eks.UntagResourceInput:
		removed = in.TagKeys
	case *ec2.CreateLaunchTemplateInput:
		for _, spec := range in.TagSpecifications {
			for _, tag := range spec.Tags {
				set[awssdk.ToString(tag.Key)] = awssdk.ToString(tag.Value)
			}
		}
	case *ec2.CreateTagsInput:
		for _, tag := range in.Tags {
			set[awssdk.ToString(tag.Key)] = awssdk.ToString(tag.Value)
		}
	case *ec2.DeleteTagsInput:
		for _, tag := range in.Tags {
			removed = append(removed, awssdk.ToString(tag.Key))
		}
	}
	return set, removed
}
