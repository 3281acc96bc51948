package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
)

type setupCommand struct {
	fileArgs

	Class               string   `help:"The class, if the files hold several." placeholder:"NAME"`
	Namespace           []string `help:"A team's namespace, if nodeRoleArn has {namespace}. May be repeated." placeholder:"NAME" short:"n"`
	ProviderRole        string   `help:"Attach the provider's policy to this IAM role." placeholder:"NAME"`
	ExistingBucket      bool     `help:"Leave the bucket out."`
	ExistingAccessEntry bool     `help:"Leave the access entry out, as the provider's role has one."`
	Output              string   `default:"yaml" enum:"yaml,json" help:"One of yaml and json." short:"o"`
}

func (setupCommand) Help() string {
	return `The stack attaches a policy to each node role, so those roles must exist.
For a class with clusterAccess, also apply deploy/workload-rbac.yaml in its cluster.

Examples:

	nodepool setup class.yaml --provider-role provider-nodepool > stack.yaml
	aws cloudformation deploy --stack-name nodepool --template-file stack.yaml --capabilities CAPABILITY_IAM`
}

func (cmd setupCommand) Run(c *console) error {
	if strings.ContainsAny(cmd.ProviderRole, ":/") {
		return wrongCall("--provider-role takes a role's name, without its ARN or path")
	}
	set := cmd.read(c, "default")
	if err := c.report(preview.Findings{Errors: set.Faults}); err != nil {
		return err
	}
	names, name := slices.Sorted(maps.Keys(set.Classes)), cmd.Class
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch {
	case len(names) == 0:
		return fmt.Errorf("there is no NodePoolClass in %s", strings.Join(cmd.Files, ", "))
	case set.Classes[name] == nil:
		return wrongCall("choose one of the classes %v with --class", names)
	}

	template, warnings, err := setup.New(set.Classes[name], setup.Options{
		Namespaces: cmd.Namespace, ProviderRole: cmd.ProviderRole, ExistingBucket: cmd.ExistingBucket, ExistingAccessEntry: cmd.ExistingAccessEntry,
	})
	if err != nil {
		return wrongCall("%v", err)
	}
	c.warn(warnings...)
	if cmd.Output == "json" {
		return c.write(report.JSON(template))
	}
	return c.write(yaml.Marshal(template))
}
