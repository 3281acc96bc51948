// Package iam judges calls to the AWS simulator by the policies that nodepool
// setup prints. It knows the part of IAM that those policies use, and panics at
// any other.
package iam

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
)

// A Request is one thing that IAM checks.
type Request struct {
	Action   string
	Resource string
	// Context has the values of the condition keys that are present.
	Context map[string][]string
}

// Statements returns those of the policies whose logical ID has a prefix.
func Statements(t *setup.Template, prefix string) []setup.Statement {
	var statements []setup.Statement
	for id, resource := range t.Resources {
		if strings.HasPrefix(id, prefix) && resource.Properties.PolicyDocument != nil {
			statements = append(statements, resource.Properties.PolicyDocument.Statement...)
		}
	}
	return statements
}

// Attached returns the statements of the policies that a template attaches to a role.
func Attached(t *setup.Template, role string) []setup.Statement {
	var statements []setup.Statement
	for _, resource := range t.Resources {
		if slices.Contains(resource.Properties.Roles, role) {
			statements = append(statements, resource.Properties.PolicyDocument.Statement...)
		}
	}
	return statements
}

// Permits reports whether some statement allows a request, and none denies it.
func Permits(statements []setup.Statement, r Request) bool {
	allowed := false
	for _, s := range statements {
		if !applies(s, r) {
			continue
		}
		if s.Effect != "Allow" {
			return false
		}
		allowed = true
	}
	return allowed
}

func applies(s setup.Statement, r Request) bool {
	if !slices.ContainsFunc(s.Action, func(action string) bool { return like(strings.ToLower(action), strings.ToLower(r.Action)) }) ||
		!slices.ContainsFunc(s.Resource, func(resource string) bool { return likeARN(resource, r.Resource) }) {
		return false
	}
	return met(s.Condition, r.Context)
}

// Trusts reports whether a role's trust policy lets a service, or a caller from an account's root, take an action.
func Trusts(trust *setup.Trust, principal, action string, context map[string][]string) bool {
	return slices.ContainsFunc(trust.Statement, func(s setup.TrustStatement) bool {
		return s.Effect == "Allow" && (s.Principal.AWS == principal || slices.Contains(s.Principal.Service, principal)) &&
			slices.Contains(s.Action, action) && met(s.Condition, context)
	})
}

func met(condition setup.Condition, context map[string][]string) bool {
	for operator, keys := range condition {
		for key, wanted := range keys {
			if !holds(operator, wanted, context[key]) {
				return false
			}
		}
	}
	return true
}

func holds(operator, wanted string, values []string) bool {
	switch operator {
	case "StringEquals", "ArnEquals", "Bool":
		return len(values) == 1 && values[0] == wanted
	case "StringLike":
		return len(values) == 1 && like(wanted, values[0])
	case "ForAnyValue:StringEquals":
		return slices.Contains(values, wanted)
	default:
		panic("iam: no such operator here: " + operator)
	}
}

// likeARN matches part by part, since only the last wildcard of an ARN spans colons.
func likeARN(pattern, arn string) bool {
	return pattern == "*" || slices.EqualFunc(strings.SplitN(pattern, ":", 6), strings.SplitN(arn, ":", 6), like)
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func like(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == text
	}
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
}
