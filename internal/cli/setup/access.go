package setup

import (
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const (
	accessEntryID = "AccessEntry"
	// roleParameter is a parameter because a role's name does not tell its path, nor its account.
	roleParameter = "ProviderRoleArn"

	// ProviderGroup is the Kubernetes group that deploy/workload-rbac.yaml binds.
	ProviderGroup = "nodepool:provider"
)

// AccessEntryProperties are the properties of an AWS::EKS::AccessEntry.
type AccessEntryProperties struct {
	ClusterName      string   `json:"ClusterName"`
	PrincipalARN     Ref      `json:"PrincipalArn"`
	KubernetesGroups []string `json:"KubernetesGroups"`
}

// addAccessEntry lets the provider's role sign in, if the class has it do so. The entry
// has no access policy: each of EKS's grants far more than a drain needs.
func (t *Template) addAccessEntry(s scope, role string) (warnings []string) {
	if access := s.class.ClusterAccess; access == nil || access.Source != api.AccessEKS {
		return nil
	}
	parameter := Parameter{
		Type: "String", Description: "The role with which provider-nodepool signs in to the cluster, with its path",
		AllowedPattern: `^arn:[a-z-]+:iam::\d{12}:role/.+$`,
	}
	if role != "" {
		parameter.Default = s.arn("iam", "", s.Account, "role/"+role)
	} else {
		warnings = []string{"the access entry needs the provider's role: use --provider-role, or deploy with --parameter-overrides " + roleParameter + "=ARN"}
	}
	t.Parameters = map[string]Parameter{roleParameter: parameter}
	t.Resources[accessEntryID] = Resource{Type: "AWS::EKS::AccessEntry", Properties: Properties{AccessEntryProperties: &AccessEntryProperties{
		ClusterName: s.Cluster, PrincipalARN: Ref{roleParameter}, KubernetesGroups: []string{ProviderGroup},
	}}}
	return warnings
}

// drainStatements lets a shrink end the nodes that it has drained, and not those that Auto Scaling would pick.
func (s scope) drainStatements() []Statement {
	if s.class.ClusterAccess == nil {
		return nil
	}
	return []Statement{
		allow("EndDrainedNodes", "autoscaling:TerminateInstanceInAutoScalingGroup").on(s.scalingGroups()).when(equals, "aws:ResourceTag/"+naming.TagCluster, s.Cluster),
	}
}
