// Package setup writes the CloudFormation template that prepares an AWS account
// for a class: its bucket, the policies of the provider and of the nodes, and
// the provider's access entry.
package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Logical IDs are stored in users' stacks: changing one replaces its resource.
const (
	bucketID       = "Bucket"
	bucketPolicyID = "BucketPolicy"
	// ProviderPolicyID starts the logical ID of each of the provider's policies.
	ProviderPolicyID = "ProviderPolicy"
	// NodePolicyID starts the logical ID of each node role's policy.
	NodePolicyID = "NodePolicy"
)

// maxPolicy is the most characters in a managed policy.
const maxPolicy = 6144

// Options say what a class does not.
type Options struct {
	// Namespaces each get a policy if the node role has {namespace}, beside those
	// that policy.namespaces names without a pattern.
	Namespaces []string
	// ProviderRole is the name of a role to attach the provider's policy to.
	ProviderRole string
	// ExistingBucket leaves the bucket out.
	ExistingBucket bool
	// ExistingAccessEntry leaves the access entry out. A role can have only one in a cluster.
	ExistingAccessEntry bool
}

// A scope is where a class's resources are.
type scope struct {
	naming.Identity

	partition string
	class     *api.NodePoolClassSpec
}

// New returns the template for a class that has passed its schema. An error is
// one of the options.
func New(class *api.NodePoolClass, opts Options) (t *Template, warnings []string, err error) {
	s := scope{Identity: naming.InClass(&class.Spec, "", ""), partition: strings.Split(class.Spec.NodeRoleARN, ":")[1], class: &class.Spec}
	teams, warnings, err := s.teams(opts.Namespaces)
	if err != nil {
		return nil, nil, err
	}
	t = &Template{
		Version:     "2010-09-09",
		Description: fmt.Sprintf("Storage and IAM policies for NodePoolClass %s. Deploy in account %s, region %s.", class.Name, s.Account, s.Region),
		Resources:   map[string]Resource{}, Outputs: map[string]Output{},
	}
	if owner := s.Storage.BucketOwner; owner != s.Account {
		warnings = append(warnings, fmt.Sprintf("the bucket is left out, since account %s owns it: its policy there must allow the S3 actions of these policies too", owner))
	} else if !opts.ExistingBucket {
		t.Resources[bucketID], t.Resources[bucketPolicyID] = s.bucket(), s.bucketPolicy()
	}

	var roles []string
	for _, namespace := range teams {
		role := strings.ReplaceAll(s.class.NodeRoleARN, pool.NamespacePlaceholder, namespace)
		roles = append(roles, role)
		t.addPolicy(nodePolicyID(namespace), "Lets nodes read their user data", path.Base(role), s.nodeStatements(namespace))
	}
	for i, statements := range pack(s.providerStatements(roles)) {
		id := ProviderPolicyID
		if i > 0 {
			id += strconv.Itoa(i + 1)
		}
		t.addPolicy(id, "Lets provider-nodepool manage node groups", opts.ProviderRole, statements)
	}
	if !opts.ExistingAccessEntry {
		warnings = append(warnings, t.addAccessEntry(s, opts.ProviderRole)...)
	}
	return t, warnings, nil
}

// teams returns the namespaces that have a role each, or one empty name if all share one.
//
// Each is spelled out. A principal tag would let whoever may tag a role choose
// what it reads, and a wildcard would let the provider pass unrelated roles.
func (s scope) teams(asked []string) (namespaces, warnings []string, err error) {
	if !strings.Contains(s.class.NodeRoleARN, pool.NamespacePlaceholder) {
		if len(asked) > 0 {
			return nil, nil, errors.New("all namespaces share one node role: drop --namespace, or put {namespace} in nodeRoleArn")
		}
		return []string{""}, nil, nil
	}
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
		return nil, nil, errors.New("nodeRoleArn has {namespace}, so each team gets a policy: name each with --namespace")
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), warnings, nil
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

// nodePolicyID has a hash because an ID has no hyphens, and a-b is not ab.
func nodePolicyID(namespace string) string {
	if namespace == "" {
		return NodePolicyID
	}
	var words strings.Builder
	for word := range strings.FieldsFuncSeq(namespace, func(r rune) bool { return r == '-' }) {
		words.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return NodePolicyID + words.String() + naming.Hash(8, namespace)
}

// addPolicy takes a description that never changes, since a new one replaces the policy.
func (t *Template) addPolicy(id, description, role string, statements []Statement) {
	properties := Properties{Description: description, PolicyDocument: document(statements...)}
	if role != "" {
		properties.Roles = []string{role}
	}
	t.Resources[id] = Resource{Type: "AWS::IAM::ManagedPolicy", Properties: properties}
	if role == "" {
		t.Outputs[id] = Output{Description: "Attach this policy to the provider's role", Value: Ref{id}}
	}
}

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
