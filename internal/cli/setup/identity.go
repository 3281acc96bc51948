package setup

import (
	"cmp"
	"fmt"
	"regexp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// The provider's service account, as deploy/ names it.
const (
	ProviderNamespace      = "crossplane-system"
	ProviderServiceAccount = "provider-nodepool"
)

const maxRoleName = 64

// assume has TagSession because Pod Identity tags its session, and those tags pass to every further role.
var assume = []string{"sts:AssumeRole", "sts:TagSession"}

var (
	clusterARN = regexp.MustCompile(`^arn:(aws[a-z-]*):eks:([a-z0-9-]+):(\d{12}):cluster/([0-9A-Za-z][\w-]*)$`)
	roleName   = regexp.MustCompile(`^[\w+=,.@-]{1,64}$`)
)

// hubOf returns the scope of the cluster that has an ARN, from which the provider is to manage s.
func (s scope) hubOf(arn string) (scope, error) {
	parts := clusterARN.FindStringSubmatch(arn)
	switch {
	case parts == nil:
		return scope{}, fmt.Errorf("--hub %q is not the ARN of an EKS cluster, such as %s", arn, s.clusterARN())
	case parts[1] != s.partition:
		return scope{}, fmt.Errorf("--hub is in partition %s, from which no role in %s can be assumed", parts[1], s.partition)
	}
	return scope{partition: parts[1], Identity: naming.Identity{Region: parts[2], Account: parts[3], Cluster: parts[4]}}, nil
}

func (s scope) providerRoleName(asked string) string {
	return cmp.Or(asked, fitRoleName("provider-nodepool-"+s.Cluster))
}

func (s scope) hubRoleName() string { return fitRoleName("nodepool-hub-" + s.Cluster) }

func fitRoleName(name string) string {
	if len(name) <= maxRoleName {
		return name
	}
	return name[:maxRoleName-9] + "-" + naming.Hash(8, name)
}

// addProviderRole creates the role that has the provider's policy. It belongs to
// the provider's pod, or with a hub to the role that that pod has there.
func (t *Template) addProviderRole(s scope, name, hubARN string) error {
	if hubARN == "" {
		t.addPodRole(s, ProviderRoleID, name)
		return nil
	}
	hub, err := s.hubOf(hubARN)
	if err != nil {
		return err
	}
	// As a principal, the hub's role would have to exist first, and could never be made anew.
	only := Condition{"ArnEquals": {"aws:PrincipalArn": hub.roleARN(hub.hubRoleName())}}
	t.addRole(ProviderRoleID, name, trusting(Principal{AWS: hub.arn("iam", "", hub.Account, "root")}, only, assume...))
	t.Outputs[ProviderRoleID] = Output{Description: "Put this role in the assumeRoleChain of the class's provider config", Value: arnOf(ProviderRoleID)}
	return nil
}

// addPodRole creates a role that only the provider's service account in one cluster can have.
func (t *Template) addPodRole(s scope, id, name string) {
	only := Condition{equals: {
		"aws:RequestTag/eks-cluster-arn":            s.clusterARN(),
		"aws:RequestTag/kubernetes-namespace":       ProviderNamespace,
		"aws:RequestTag/kubernetes-service-account": ProviderServiceAccount,
	}}
	t.addRole(id, name, trusting(Principal{Service: []string{"pods.eks.amazonaws.com"}}, only, assume...))
	t.Resources[PodIdentityID] = Resource{Type: "AWS::EKS::PodIdentityAssociation", Properties: Properties{
		ClusterName:           s.Cluster,
		PodIdentityProperties: &PodIdentityProperties{Namespace: ProviderNamespace, ServiceAccount: ProviderServiceAccount, RoleARN: arnOf(id)},
	}}
}

func (t *Template) addRole(id, name string, trust *Trust) {
	t.Resources[id] = Resource{Type: roleType, Properties: Properties{RoleProperties: &RoleProperties{RoleName: name, Trust: trust}}}
}

// NewHub returns the template for the cluster of opts.Hub. A service account has
// one role, so that role may do nothing but assume the provider's role of each class.
func NewHub(classes []*api.NodePoolClass, opts Options) (*Template, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	var (
		hub   scope
		roles []string
		err   error
	)
	for _, class := range classes {
		s := scopeOf(class)
		if hub, err = s.hubOf(opts.Hub); err != nil {
			return nil, err
		}
		roles = append(roles, s.roleARN(s.providerRoleName(opts.ProviderRole)))
	}
	t := newTemplate("The identity of provider-nodepool in cluster "+hub.Cluster, hub)
	t.addPodRole(hub, HubRoleID, hub.hubRoleName())
	t.addPolicies(HubPolicyID, "Lets provider-nodepool assume its role for each cluster", []string{hub.hubRoleName()},
		[]Statement{allow("AssumeProviderRoles", assume...).on(unique(roles)...)})
	return t, nil
}
