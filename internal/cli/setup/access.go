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

// AccessEntryProperties are the properties of an AWS::EKS::AccessEntry, but for its cluster.
type AccessEntryProperties struct {
	PrincipalARN     Ref      `json:"PrincipalArn"`
	Type             string   `json:"Type,omitempty"`
	KubernetesGroups []string `json:"KubernetesGroups,omitempty"`
}

// addAccessEntry lets the provider's role sign in, if the class has it do so. The entry
// has no access policy: each of EKS's grants far more than a drain needs.
func (t *Template) addAccessEntry(s scope, role string) (warnings []string) {
	if access := s.class.ClusterAccess; access == nil || access.Source != api.AccessEKS {
		return nil
	}
	principal := arnOf(ProviderRoleID)
	if _, created := t.Resources[ProviderRoleID]; !created {
		principal, warnings = Ref{Ref: roleParameter}, t.addRoleParameter(s, role)
	}
	t.Resources[accessEntryID] = Resource{Type: accessEntryType, Properties: Properties{
		ClusterName: s.Cluster, AccessEntryProperties: &AccessEntryProperties{PrincipalARN: principal, KubernetesGroups: []string{ProviderGroup}},
	}}
	return warnings
}

func (t *Template) addRoleParameter(s scope, role string) (warnings []string) {
	parameter := Parameter{
		Type: "String", Description: "The role with which provider-nodepool signs in to the cluster, with its path",
		AllowedPattern: `^arn:[a-z-]+:iam::\d{12}:role/.+$`,
	}
	if role != "" {
		parameter.Default = s.roleARN(role)
	} else {
		warnings = []string{"the access entry needs the provider's role: use --provider-role, or deploy with --parameter-overrides " + roleParameter + "=ARN"}
	}
	t.Parameters = map[string]Parameter{roleParameter: parameter}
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
