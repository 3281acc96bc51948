// Package setup writes the CloudFormation template that prepares an AWS account
// for a class: its bucket, the policies of the provider and of the nodes, the
// provider's access entry, and if asked their roles.
package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Logical IDs are stored in users' stacks: changing one replaces its resource.
const (
	bucketID       = "Bucket"
	bucketPolicyID = "BucketPolicy"
	// ProviderPolicyID starts the logical ID of each of the provider's policies.
	ProviderPolicyID = "ProviderPolicy"
	// NodePolicyID starts the logical ID of each node role's policy.
	NodePolicyID = "NodePolicy"
	// NodeRoleID starts the logical ID of each node role.
	NodeRoleID = "NodeRole"
	// ProviderRoleID is the role that has the provider's policies.
	ProviderRoleID = "ProviderRole"
	// PodIdentityID is the association that gives the provider's pod a role.
	PodIdentityID = "PodIdentity"
	// HubRoleID is the role of the provider's pod in a hub.
	HubRoleID = "HubRole"
	// HubPolicyID starts the logical ID of each of that role's policies.
	HubPolicyID = "HubPolicy"
)

// maxPolicy is the most characters in a managed policy.
const maxPolicy = 6144

// Options say what a class does not.
type Options struct {
	// Namespaces each get a policy if a node role has {namespace}, beside those
	// that policy.namespaces names without a pattern.
	Namespaces []string
	// ProviderRole is the name of a role to attach the provider's policy to.
	// With CreateRoles, the default is named after the cluster.
	ProviderRole string
	// CreateRoles creates the node roles and the provider's.
	CreateRoles bool
	// Hub is the ARN of the cluster that the provider runs in, if that is not the class's.
	Hub string
	// ExistingBucket leaves the bucket out.
	ExistingBucket bool
	// ExistingAccessEntry leaves the access entry out. A role can have only one in a cluster.
	ExistingAccessEntry bool
	// ExistingNodeRoles and ExistingProviderRole leave those out of CreateRoles.
	ExistingNodeRoles, ExistingProviderRole bool
}

func (o Options) check() error {
	switch {
	case o.ProviderRole != "" && !roleName.MatchString(o.ProviderRole):
		return errors.New("--provider-role takes a role's name, without its ARN or path")
	case !o.CreateRoles && (o.Hub != "" || o.ExistingNodeRoles || o.ExistingProviderRole):
		return errors.New("--hub, --existing-node-roles and --existing-provider-role say which roles to create: add --create-roles")
	case o.Hub != "" && o.ExistingProviderRole:
		return errors.New("--hub says whom a new provider's role trusts: drop it, or --existing-provider-role")
	}
	return nil
}

// A FieldError is a field of a class for which no sound template can be written.
type FieldError struct{ Field, Message string }

func (e *FieldError) Error() string { return e.Field + ": " + e.Message }

// A scope is where a class's resources are.
type scope struct {
	naming.Identity

	partition string
	class     *api.NodePoolClassSpec
}

func scopeOf(class *api.NodePoolClass) scope {
	return scope{Identity: naming.InClass(&class.Spec, "", ""), partition: strings.Split(class.Spec.NodeRoleARN, ":")[1], class: &class.Spec}
}

// New returns the template for a class that has passed its schema. An error is
// a *FieldError, or else one of the options.
func New(class *api.NodePoolClass, opts Options) (t *Template, warnings []string, err error) {
	s := scopeOf(class)
	if err := opts.check(); err != nil {
		return nil, nil, err
	}
	if err := s.checkWildcards(); err != nil {
		return nil, nil, err
	}
	roles, warnings, err := s.nodeRoles(opts.Namespaces)
	if err != nil {
		return nil, nil, err
	}
	t = newTemplate("Storage and IAM policies for NodePoolClass "+class.Name, s)
	if owner := s.Storage.BucketOwner; owner != s.Account {
		warnings = append(warnings, fmt.Sprintf("the bucket is left out, since account %s owns it: its policy there must allow the S3 actions of these policies too", owner))
	} else if !opts.ExistingBucket {
		t.Resources[bucketID], t.Resources[bucketPolicyID] = s.bucket(), s.bucketPolicy()
	}
	if opts.CreateRoles {
		opts.ProviderRole = s.providerRoleName(opts.ProviderRole)
		more, err := t.addRoles(s, roles, opts)
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, more...)
	}

	t.addNodePolicies(s, roles)
	var passed, holders []string
	for _, r := range roles {
		passed = append(passed, r.arn)
	}
	if opts.ProviderRole != "" {
		holders = []string{opts.ProviderRole}
	}
	t.addPolicies(ProviderPolicyID, "Lets provider-nodepool manage node groups", holders, s.providerStatements(unique(passed)))
	if !opts.ExistingAccessEntry {
		warnings = append(warnings, t.addAccessEntry(s, opts.ProviderRole)...)
	}
	return t, warnings, nil
}

func newTemplate(what string, s scope) *Template {
	return &Template{
		Version: "2010-09-09", Description: fmt.Sprintf("%s. Deploy in account %s, region %s.", what, s.Account, s.Region),
		Resources: map[string]Resource{}, Outputs: map[string]Output{},
	}
}

func (t *Template) addRoles(s scope, roles []nodeRole, opts Options) (warnings []string, err error) {
	for _, r := range roles {
		if strings.EqualFold(r.name(), opts.ProviderRole) {
			return nil, fmt.Errorf("%s is a node role, and nodes must not have the provider's permissions: name another with --provider-role", r.name())
		}
	}
	if !opts.ExistingProviderRole {
		if err := t.addProviderRole(s, opts.ProviderRole, opts.Hub); err != nil {
			return nil, err
		}
	}
	if opts.ExistingNodeRoles {
		return nil, nil
	}
	return t.addNodeRoles(s, roles)
}

// addPolicies adds as many policies as some statements need.
func (t *Template) addPolicies(prefix, description string, roles []string, statements []Statement) {
	for i, part := range pack(statements) {
		id := prefix
		if i > 0 {
			id += strconv.Itoa(i + 1)
		}
		t.addPolicy(id, description, roles, part)
	}
}

// addPolicy comes after those of its roles that the template has. It takes a
// description that never changes, since a new one replaces the policy.
func (t *Template) addPolicy(id, description string, roles []string, statements []Statement) {
	policy := Resource{Type: "AWS::IAM::ManagedPolicy", Properties: Properties{Description: description, PolicyDocument: document(statements...), Roles: roles}}
	for other, r := range t.Resources {
		if r.Type == roleType && slices.Contains(roles, r.Properties.RoleName) {
			policy.DependsOn = append(policy.DependsOn, other)
		}
	}
	slices.Sort(policy.DependsOn)
	t.Resources[id] = policy
	if len(roles) == 0 {
		t.Outputs[id] = Output{Description: "Attach this policy to the provider's role", Value: Ref{Ref: id}}
	}
}

func unique(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// pack spreads statements over as many policies as IAM's limit calls for.
func pack(statements []Statement) [][]Statement {
	var policies [][]Statement
	var current []Statement
	for len(statements) > 0 {
		next := statements[0]
		switch half := len(next.Resource) / 2; {
		case fits(append(slices.Clip(current), next)...):
			current, statements = append(current, next), statements[1:]
		case !fits(next) && half > 0:
			first, second := next.on(next.Resource[:half]...), next.on(next.Resource[half:]...)
			first.Sid, second.Sid = next.Sid+"A", next.Sid+"B"
			statements = append([]Statement{first, second}, statements[1:]...)
		default:
			policies, current, statements = append(policies, current), []Statement{next}, statements[1:]
		}
	}
	return append(policies, current)
}

func fits(statements ...Statement) bool {
	text, err := json.Marshal(document(statements...))
	return err == nil && len(text) <= maxPolicy
}
