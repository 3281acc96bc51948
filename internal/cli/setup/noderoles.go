package setup

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// windowsRole is the name, or starts the name, of an optional node role that is for Windows.
const windowsRole = "windows"

// A nodeRole is one IAM role that a class's nodes may have.
type nodeRole struct {
	arn string
	// field is where the class names it.
	field string
	// team is the namespace whose role it is. It is empty if all share it.
	team    string
	windows bool
}

func (r nodeRole) name() string { return path.Base(r.arn) }

// id follows from the name alone, so that moving a role between fields does not replace it.
func (r nodeRole) id() string { return logicalID(NodeRoleID, r.name()) }

func perTeam(r nodeRole) bool { return strings.Contains(r.arn, pool.NamespacePlaceholder) }

// offeredRoles returns the roles as the class writes them, with {namespace}.
func (s scope) offeredRoles() []nodeRole {
	roles := []nodeRole{{arn: s.class.NodeRoleARN, field: "spec.nodeRoleArn"}}
	for i, r := range s.class.OptionalNodeRoles {
		roles = append(roles, nodeRole{
			arn: r.ARN, field: fmt.Sprintf("spec.optionalNodeRoles[%d].arn", i),
			windows: r.Name == windowsRole || strings.HasPrefix(r.Name, windowsRole+"-"),
		})
	}
	return roles
}

// nodeRoles returns every role that a pool of the class can have. One that two fields name is there twice.
func (s scope) nodeRoles(asked []string) (roles []nodeRole, warnings []string, err error) {
	offered := s.offeredRoles()
	var teams []string
	switch {
	case slices.ContainsFunc(offered, perTeam):
		if teams, warnings, err = s.teams(asked); err != nil {
			return nil, nil, err
		}
	case len(asked) > 0:
		return nil, nil, errors.New("all namespaces share one node role: drop --namespace, or put {namespace} in nodeRoleArn")
	}
	for _, r := range offered {
		if !strings.HasPrefix(r.arn, s.roleARN("")) {
			return nil, nil, &FieldError{r.field, fmt.Sprintf("EKS takes no node role from another account: use one that starts with %s", s.roleARN(""))}
		}
		if !perTeam(r) {
			roles = append(roles, r)
			if perTeam(offered[0]) {
				warnings = append(warnings, r.field+" is one role for all teams, so it reads every team's user data: put {namespace} in it")
			}
			continue
		}
		for _, team := range teams {
			own := r
			own.arn, own.team = strings.ReplaceAll(r.arn, pool.NamespacePlaceholder, team), team
			roles = append(roles, own)
		}
	}
	return roles, warnings, nil
}

// teams returns the namespaces that have roles of their own.
//
// Each is spelled out. A principal tag would let whoever may tag a role choose
// what it reads, and a wildcard would let the provider pass unrelated roles.
func (s scope) teams(asked []string) (namespaces, warnings []string, err error) {
	allowed := s.class.Policy.Namespaces
	for _, namespace := range asked {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, nil, fmt.Errorf("--namespace %q is not the name of a namespace", namespace)
		}
		if len(allowed) > 0 && !slices.ContainsFunc(allowed, func(pattern string) bool { return matches(pattern, namespace) }) {
			return nil, nil, fmt.Errorf("--namespace %s may not use this class; allowed: %v", namespace, allowed)
		}
	}
	namespaces = slices.Clone(asked)
	for _, pattern := range allowed {
		if len(validation.IsDNS1123Label(pattern)) == 0 {
			namespaces = append(namespaces, pattern)
		} else if !slices.ContainsFunc(asked, func(namespace string) bool { return matches(pattern, namespace) }) {
			warnings = append(warnings, fmt.Sprintf("no namespace that matches %q gets a policy: name each with --namespace", pattern))
		}
	}
	if len(namespaces) == 0 {
		return nil, nil, errors.New("a node role has {namespace}, so each team gets a policy: name each with --namespace")
	}
	return unique(namespaces), warnings, nil
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

// addNodePolicies gives each team's roles one policy, and the shared roles another.
func (t *Template) addNodePolicies(s scope, roles []nodeRole) {
	names := map[string][]string{}
	for _, r := range roles {
		names[r.team] = append(names[r.team], r.name())
	}
	for team := range names {
		id := NodePolicyID
		if team != "" {
			id = logicalID(NodePolicyID, team)
		}
		t.addPolicy(id, "Lets nodes read their user data", unique(names[team]), s.nodeStatements(team))
	}
}

// addNodeRoles creates the roles. They outlive the stack, since running nodes need them.
func (t *Template) addNodeRoles(s scope, roles []nodeRole) (warnings []string, err error) {
	if err := checkCreatable(roles); err != nil {
		return nil, err
	}
	for _, r := range roles {
		t.Resources[r.id()] = retained(roleType, Properties{RoleProperties: s.nodeRoleProperties(r)})
		// EKS makes an entry itself, but takes a group with its own AMI for Linux.
		if r.windows {
			t.Resources[logicalID(accessEntryID, r.name())] = retained(accessEntryType, Properties{
				ClusterName: s.Cluster, AccessEntryProperties: &AccessEntryProperties{PrincipalARN: arnOf(r.id()), Type: "EC2_WINDOWS"},
			})
		}
	}
	hasWindows := s.class.Defaults.Image.Family == api.FamilyWindows ||
		slices.ContainsFunc(s.class.Images, func(image api.ClassImage) bool { return image.Family == api.FamilyWindows })
	if hasWindows && !slices.ContainsFunc(roles, func(r nodeRole) bool { return r.windows }) {
		warnings = []string{"the class has a Windows image, and Windows nodes cannot share a role with Linux: add one named windows to optionalNodeRoles"}
	}
	return warnings, nil
}

// checkCreatable refuses roles that IAM would, or that two systems would share.
func checkCreatable(roles []nodeRole) error {
	// IAM tells roles apart by neither path nor case.
	seen := map[string]nodeRole{}
	for _, r := range roles {
		key := strings.ToLower(r.name())
		switch other, taken := seen[key]; {
		case strings.HasSuffix(r.arn, "/") || len(r.name()) > maxRoleName:
			return &FieldError{r.field, fmt.Sprintf("%s must end in a name of 1 to %d characters", r.arn, maxRoleName)}
		case taken && other.arn != r.arn:
			return &FieldError{r.field, fmt.Sprintf("%s and %s are one role to IAM, which ignores path and case: change the part after the last slash", other.arn, r.arn)}
		case taken && other.windows != r.windows:
			return &FieldError{r.field, fmt.Sprintf("%s is also %s, but Windows and Linux nodes cannot share a role: name another", r.arn, other.field)}
		}
		seen[key] = r
	}
	return nil
}

func (s scope) nodeRoleProperties(r nodeRole) *RoleProperties {
	services := []string{"ec2.amazonaws.com"}
	if s.partition == "aws-cn" {
		services = append(services, "ec2.amazonaws.com.cn")
	}
	managed := func(name string) string { return s.arn("iam", "", "aws", "policy/"+name) }
	_, resource, _ := strings.Cut(r.arn, ":role")
	return &RoleProperties{
		RoleName: r.name(), Path: strings.TrimSuffix(resource, r.name()),
		Trust:             trusting(Principal{Service: services}, nil, "sts:AssumeRole"),
		ManagedPolicyARNs: []string{managed("AmazonEKSWorkerNodePolicy"), managed("AmazonEC2ContainerRegistryPullOnly"), managed("AmazonEKS_CNI_Policy")},
		// AWS's policy for the CNI lacks this, and a class does not tell its cluster's IP family.
		Policies: []InlinePolicy{{"IPv6", document(allow("AssignIPv6", "ec2:AssignIpv6Addresses").on(s.arn("ec2", s.Region, "*", "network-interface/*")))}},
	}
}

// logicalID has a hash because an ID has only letters and digits, and a-b is not ab.
func logicalID(prefix, name string) string {
	var words strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("-_+=,.@", r) }) {
		words.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return prefix + words.String() + naming.Hash(8, name)
}
