package iam

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func TestOnlyAClassThatSignsInWithEKSGetsAnAccessEntry(t *testing.T) {
	const withSecret = "spec: {clusterAccess: {source: Secret, secretRef: {namespace: a, name: b, key: c}}}"
	for name, tc := range map[string]struct {
		class        string
		opts         setup.Options
		entry, warns bool
		role         string
	}{
		"EKS":      {class: withAccess, opts: setup.Options{ProviderRole: "provider"}, entry: true, role: "arn:aws:iam::111122223333:role/provider"},
		"NoRole":   {class: withAccess, entry: true, warns: true},
		"Existing": {class: withAccess, opts: setup.Options{ExistingAccessEntry: true}},
		"Secret":   {class: withSecret},
		"NoAccess": {class: withKey},
	} {
		t.Run(name, func(t *testing.T) {
			stack, warnings, err := setup.New(pooltest.Class(tc.class), tc.opts)
			if err != nil {
				t.Fatal(err)
			}
			var want *setup.AccessEntryProperties
			if tc.entry {
				want = &setup.AccessEntryProperties{PrincipalARN: setup.Ref{Ref: "ProviderRoleArn"}, KubernetesGroups: []string{"nodepool:provider"}}
			}
			if diff := cmp.Diff(want, stack.Resources["AccessEntry"].Properties.AccessEntryProperties); diff != "" {
				t.Error(diff)
			}
			if parameter, ok := stack.Parameters["ProviderRoleArn"]; ok != tc.entry || parameter.Default != tc.role || (len(warnings) > 0) != tc.warns {
				t.Errorf("got the parameters %+v, and the warnings %q", stack.Parameters, warnings)
			}
		})
	}
}

func TestTheAccessEntrysGroupMayDrainAndNoMore(t *testing.T) {
	text, err := os.ReadFile(tool.File(t, "deploy", "workload-rbac.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var role rbacv1.ClusterRole
	var binding rbacv1.ClusterRoleBinding
	first, second, _ := strings.Cut(string(text), "\n---\n")
	if err := errors.Join(yaml.UnmarshalStrict([]byte(first), &role), yaml.UnmarshalStrict([]byte(second), &binding)); err != nil {
		t.Fatal(err)
	}
	subjects := []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: setup.ProviderGroup}}
	if !cmp.Equal(subjects, binding.Subjects) || binding.RoleRef.Name != role.Name {
		t.Errorf("the binding is %+v", binding)
	}

	var writes []string
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				if (verb != "get" && verb != "list") || resource == "secrets" || resource == "*" {
					writes = append(writes, verb+" "+resource)
				}
			}
		}
	}
	if diff := cmp.Diff([]string{"patch nodes", "create pods/eviction"}, writes); diff != "" {
		t.Error("beside harmless reads:", diff)
	}
}
