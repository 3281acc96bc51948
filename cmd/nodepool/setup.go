package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
)

type setupCommand struct {
	fileArgs

	Class                string   `help:"The class, if the files hold several." placeholder:"NAME"`
	Namespace            []string `help:"A team's namespace, if a node role has {namespace}. May be repeated." placeholder:"NAME" short:"n"`
	CreateRoles          bool     `help:"Also create the node roles, the provider's role and its Pod Identity association."`
	ProviderRole         string   `help:"Attach the provider's policy to this IAM role. With --create-roles the default is provider-nodepool-CLUSTER." placeholder:"NAME"`
	Hub                  string   `help:"The EKS cluster that Crossplane runs in, if that is not the class's. It may be in another account." placeholder:"ARN"`
	HubStack             bool     `help:"Print the hub's own stack, for all classes in the files."`
	ExistingBucket       bool     `help:"Leave the bucket out."`
	ExistingAccessEntry  bool     `help:"Leave the access entry out, as the provider's role has one."`
	ExistingNodeRoles    bool     `help:"Leave the node roles out of --create-roles."`
	ExistingProviderRole bool     `help:"Leave the provider's role and its association out of --create-roles."`
	Output               string   `default:"yaml" enum:"yaml,json" help:"One of yaml and json." short:"o"`
}

func (setupCommand) Help() string {
	return `Without --create-roles, the node roles must exist.
For a class with clusterAccess, also apply deploy/workload-rbac.yaml in its cluster.

Examples:

	nodepool setup class.yaml --create-roles > stack.yaml
	aws cloudformation deploy --stack-name nodepool --template-file stack.yaml --capabilities CAPABILITY_NAMED_IAM`
}

func (cmd setupCommand) Run(c *console) error {
	if cmd.HubStack && cmd.Hub == "" {
		return wrongCall("--hub-stack needs --hub, with the ARN of the cluster that Crossplane runs in")
	}
	set := cmd.read(c, "default")
	if err := c.report(preview.Findings{Errors: set.Faults}); err != nil {
		return err
	}
	classes, err := cmd.choose(set)
	if err != nil {
		return err
	}
	template, warnings, err := cmd.template(classes)
	if fault, ok := errors.AsType[*setup.FieldError](err); ok {
		return c.report(preview.Findings{Errors: []manifest.Problem{set.Locate(manifest.ClassID(classes[0].Name), fault.Field, fault.Message)}})
	}
	if err != nil {
		return wrongCall("%v", err)
	}
	c.warn(warnings...)
	if cmd.Output == "json" {
		return c.write(report.JSON(template))
	}
	return c.write(yaml.Marshal(template))
}

// choose returns one class, or for a hub's stack at least one.
func (cmd setupCommand) choose(set *manifest.Set) ([]*api.NodePoolClass, error) {
	names := slices.Sorted(maps.Keys(set.Classes))
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("there is no NodePoolClass in %s", strings.Join(cmd.Files, ", "))
	case set.Classes[cmd.Class] != nil:
		names = []string{cmd.Class}
	case cmd.Class != "" || (len(names) > 1 && !cmd.HubStack):
		return nil, wrongCall("choose one of the classes %v with --class", names)
	}
	classes := make([]*api.NodePoolClass, len(names))
	for i, name := range names {
		classes[i] = set.Classes[name]
	}
	return classes, nil
}

func (cmd setupCommand) template(classes []*api.NodePoolClass) (*setup.Template, []string, error) {
	opts := setup.Options{
		Namespaces: cmd.Namespace, CreateRoles: cmd.CreateRoles, ProviderRole: cmd.ProviderRole, Hub: cmd.Hub,
		ExistingBucket: cmd.ExistingBucket, ExistingAccessEntry: cmd.ExistingAccessEntry,
		ExistingNodeRoles: cmd.ExistingNodeRoles, ExistingProviderRole: cmd.ExistingProviderRole,
	}
	if cmd.HubStack {
		template, err := setup.NewHub(classes, opts)
		return template, nil, err
	}
	return setup.New(classes[0], opts)
}
