package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const (
	equals           = "StringEquals"
	nodeGroupService = "eks-nodegroup.amazonaws.com"
	// ourGroupNames matches the two hashes that end the name of each of our node groups.
	ourGroupNames = "*-????????-????????"
	anyVersion    = "1.??"
)

func (s scope) arn(service, region, account, resource string) string {
	return strings.Join([]string{"arn", s.partition, service, region, account, resource}, ":")
}

func (s scope) regional(service, resource string) string {
	return s.arn(service, s.Region, s.Account, resource)
}

func (s scope) clusterARN() string { return s.regional("eks", "cluster/"+s.Cluster) }

func (s scope) roleARN(name string) string { return s.arn("iam", "", s.Account, "role/"+name) }

// checkWildcards refuses what IAM would read as a wildcard or a variable. No key or parameter has such a name.
func (s scope) checkWildcards() error {
	const special, message = "*?$", "%q would match others in an IAM policy: give one %s, without * ? or $"
	if key := s.Storage.KMSKeyID; strings.ContainsAny(key, special) {
		return &FieldError{"spec.storage.kmsKeyId", fmt.Sprintf(message, key, "key")}
	}
	for i, image := range s.class.Images {
		if strings.ContainsAny(image.SSMParameter, special) {
			return &FieldError{fmt.Sprintf("spec.images[%d].ssmParameter", i), fmt.Sprintf(message, image.SSMParameter, "parameter")}
		}
	}
	return nil
}

func (s scope) bucketARN() string { return s.arn("s3", "", "", s.Storage.Bucket) }

// keyARN returns the ARN of the class's KMS key, or of its alias.
func (s scope) keyARN() string {
	switch key := s.Storage.KMSKeyID; {
	case strings.HasPrefix(key, "arn:"):
		return key
	case strings.HasPrefix(key, "alias/"):
		return s.regional("kms", key)
	default:
		return s.regional("kms", "key/"+key)
	}
}

// keyStatements allows actions on the class's KMS key, if it has one, through S3 alone.
func (s scope) keyStatements(actions ...string) []Statement {
	if s.Storage.KMSKeyID == "" {
		return nil
	}
	use := allow("UseKey", actions...).on(s.keyARN()).when(equals, "kms:ViaService", "s3."+s.Region+".amazonaws.com")
	// IAM takes no alias as a resource.
	if account, alias, ok := strings.Cut(s.keyARN(), ":alias/"); ok {
		use = use.on(account+":key/*").when("ForAnyValue:StringEquals", "kms:ResourceAliases", "alias/"+alias)
	}
	return []Statement{use}
}

// nodeStatements covers one namespace, or with an empty name the whole cluster.
func (s scope) nodeStatements(namespace string) []Statement {
	prefix := s.ClusterPrefix()
	if namespace != "" {
		prefix += namespace + "/"
	}
	read := allow("ReadUserData", "s3:GetObject").on(s.bucketARN() + "/" + prefix + "*")
	return append([]Statement{read}, s.keyStatements("kms:Decrypt")...)
}

// providerStatements allows the calls in internal/provider/aws, and what EKS checks on
// their caller. Only what was created with the cluster's tag can be changed. Where
// it is not established which resource AWS checks, both are allowed.
func (s scope) providerStatements(nodeRoles []string) []Statement {
	var (
		cluster   = s.clusterARN()
		groups    = s.regional("eks", "nodegroup/"+s.Cluster+"/*")
		templates = s.regional("ec2", "launch-template/*")
		linked    = s.roleARN("aws-service-role/" + nodeGroupService + "/AWSServiceRoleForAmazonEKSNodegroup")
		tagged    = "aws:RequestTag/" + naming.TagCluster
		owned     = "aws:ResourceTag/" + naming.TagCluster
	)
	return slices.Concat([]Statement{
		allow("ReadCluster", "eks:DescribeCluster", "eks:DescribeUpdate", "eks:ListNodegroups", "eks:ListUpdates").on(cluster),
		allow("ReadNodeGroups", "eks:DescribeNodegroup", "eks:DescribeUpdate", "eks:ListUpdates").on(groups),
		allow("CreateNodeGroups", "eks:CreateNodegroup", "eks:TagResource").on(cluster).when(equals, tagged, s.Cluster),
		// A new group has no tag to go by, so its name keeps the provider from claiming someone else's.
		allow("TagNewNodeGroups", "eks:TagResource").on(s.regional("eks", "nodegroup/"+s.Cluster+"/"+ourGroupNames+"/*")).when(equals, tagged, s.Cluster),
		allow("ChangeNodeGroups", "eks:DeleteNodegroup", "eks:TagResource", "eks:UntagResource", "eks:UpdateNodegroupConfig", "eks:UpdateNodegroupVersion").
			on(groups).when(equals, owned, s.Cluster),

		// These take no resource.
		allow("Describe", "autoscaling:DescribeAutoScalingGroups", "ec2:DescribeCapacityReservations", "ec2:DescribeImages",
			"ec2:DescribeInstanceTypeOfferings", "ec2:DescribeInstanceTypes", "ec2:DescribeInstances", "ec2:DescribeLaunchTemplateVersions",
			"ec2:DescribeLaunchTemplates", "ec2:DescribePlacementGroups", "ec2:DescribeSnapshots", "ec2:DescribeSubnets", "ec2:DescribeVpcs").
			on("*").when(equals, "aws:RequestedRegion", s.Region),
		allow("CreateTemplates", "ec2:CreateLaunchTemplate").on(templates).when(equals, tagged, s.Cluster),
		allow("TagNewTemplates", "ec2:CreateTags").on(templates).when(equals, "ec2:CreateAction", "CreateLaunchTemplate"),
		allow("ChangeTemplates", "ec2:CreateLaunchTemplateVersion", "ec2:CreateTags", "ec2:DeleteLaunchTemplate",
			"ec2:DeleteLaunchTemplateVersions", "ec2:DeleteTags", "ec2:ModifyLaunchTemplate").on(templates).when(equals, owned, s.Cluster),
		allow("TagScalingGroups", "autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags").
			on(s.scalingGroups()).when(equals, "aws:ResourceTag/eks:cluster-name", s.Cluster),
		allow("ReadConsoles", "ec2:GetConsoleOutput").on(s.regional("ec2", "instance/*")).when(equals, owned, s.Cluster),

		// The provider launches nothing, but EKS asks whether its caller could. Images,
		// subnets, reservations, their groups and licences may be other accounts'.
		allow("PassLaunchCheck", "ec2:RunInstances").on(s.arn("ec2", s.Region, "*", "*"),
			s.arn("license-manager", s.Region, "*", "license-configuration:*"), s.arn("resource-groups", s.Region, "*", "group/*")),
		allow("PassLaunchTagCheck", "ec2:CreateTags").on(s.regional("ec2", "*")).when(equals, "ec2:CreateAction", "RunInstances"),
		allow("PassNodeRoles", "iam:PassRole").on(nodeRoles...).when(equals, "iam:PassedToService", "eks.amazonaws.com"),
		allow("ReadNodeRoles", "iam:GetRole", "iam:ListAttachedRolePolicies").on(nodeRoles...),
		// IAM looks a role that does not exist yet up without its path.
		allow("ReadServiceRole", "iam:GetRole").on(linked, s.roleARN("AWSServiceRoleForAmazonEKSNodegroup")),
		allow("CreateServiceRole", "iam:CreateServiceLinkedRole").on(linked).when(equals, "iam:AWSServiceName", nodeGroupService),

		allow("ReadImageParameters", "ssm:GetParameters").on(s.parameters()...),

		// In a bucket without versioning, S3 may check a deletion of the version null as a plain one.
		allow("KeepUserData", "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:GetObject", "s3:GetObjectVersion", "s3:PutObject").
			on(s.bucketARN() + "/" + s.ClusterPrefix() + "*"),
		allow("ListUserData", "s3:ListBucketVersions").on(s.bucketARN()).when("StringLike", "s3:prefix", s.ClusterPrefix()+"*"),
		// Without ListBucket, S3 answers 403 for a missing object, and that check has no prefix.
		allow("ReadBucket", "s3:GetLifecycleConfiguration", "s3:ListBucket").on(s.bucketARN()),
	}, s.keyStatements("kms:Decrypt", "kms:GenerateDataKey"), s.drainStatements())
}

// scalingGroups matches the Auto Scaling groups that EKS makes.
func (s scope) scalingGroups() string {
	return s.regional("autoscaling", "autoScalingGroup:*:autoScalingGroupName/eks-*")
}

// parameters returns the ARNs of EKS's release parameters, and of the class's own.
func (s scope) parameters() []string {
	var names []string
	for _, image := range ami.Images {
		if family, _, ok := strings.Cut(image.ReleaseParameter, ami.VersionPlaceholder); ok {
			names = append(names, family+"*")
		}
	}
	for _, image := range s.class.Images {
		if image.SSMParameter != "" {
			names = append(names, strings.ReplaceAll(image.SSMParameter, ami.VersionPlaceholder, anyVersion))
		}
	}
	arns := make([]string, len(names))
	for i, name := range names {
		switch {
		case strings.HasPrefix(name, "arn:"):
		case strings.HasPrefix(name, "/aws/service/"):
			name = s.arn("ssm", s.Region, "", "parameter"+name)
		default:
			name = s.regional("ssm", "parameter/"+strings.TrimPrefix(name, "/"))
		}
		// A seventh part is a version or a label, which IAM does not look at.
		parts := strings.Split(name, ":")
		arns[i] = strings.Join(parts[:min(len(parts), 6)], ":")
	}
	return unique(arns)
}
