package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
)

type namespaceFlag struct {
	Namespace string `default:"default" help:"Namespace of the objects that name none." short:"n"`
}

type secretsFlag struct {
	ShowSecrets bool `help:"Print the values of Secrets."`
}

type fileArgs struct {
	Files []string `arg:"" help:"YAML or JSON files, folders, or - for standard input." name:"file" predictor:"file" sep:"none"`
}

func (a fileArgs) read(c *console, namespace string) *manifest.Set {
	return manifest.Read(manifest.Load(a.Files, c.in), namespace)
}

type renderFlags struct {
	fileArgs
	namespaceFlag
	secretsFlag

	Pool string `help:"Only this pool." placeholder:"[NAMESPACE/]NAME"`
}

// render renders the chosen pools, or none if anything is wrong.
func (f renderFlags) render(c *console, onlyOne bool) ([]preview.Rendering, error) {
	set := f.read(c, f.Namespace)
	if len(set.Faults) > 0 {
		return nil, c.report(preview.Findings{Errors: preview.Validate(set).Errors})
	}
	all := manifest.PoolNames(set)
	chosen := slices.DeleteFunc(slices.Clone(all), func(name types.NamespacedName) bool {
		return f.Pool != "" && f.Pool != name.Name && f.Pool != name.String()
	})
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("there is no NodePool or NodePoolClaim in %s", strings.Join(f.Files, ", "))
	case len(chosen) == 0:
		return nil, wrongCall("--pool %s is not in these files: choose from %v", f.Pool, all)
	case len(chosen) > 1 && onlyOne:
		return nil, wrongCall("there are several pools: choose one of %v with --pool", chosen)
	}

	var findings preview.Findings
	renderings := make([]preview.Rendering, len(chosen))
	for i, name := range chosen {
		var found preview.Findings
		renderings[i], found = preview.Render(set, set.Pools[name])
		findings.Add(found)
	}
	return renderings, c.report(findings)
}

type renderCommand struct{ renderFlags }

func (renderCommand) Help() string {
	return `The class needs its status, as a cluster prints it. Content from a Secret is redacted.

Examples:

	nodepool render class.yaml pool.yaml
	kubectl get nodepoolclass default -o yaml | nodepool render - pools/`
}

func (cmd renderCommand) Run(c *console) error {
	renderings, err := cmd.render(c, false)
	if err != nil {
		return err
	}
	for _, r := range renderings {
		if err := c.write(report.Resources(r, cmd.ShowSecrets)); err != nil {
			return err
		}
	}
	return nil
}

type userdataCommand struct {
	renderFlags

	Payload bool `help:"Print what the node applies, which may be in S3, instead of what the launch template holds."`
}

func (userdataCommand) Help() string {
	return `Bytes that hold a Secret's value are refused without --show-secrets.

Examples:

	nodepool userdata class.yaml pool.yaml
	nodepool userdata --payload --pool team-a/web class.yaml pools/`
}

func (cmd userdataCommand) Run(c *console) error {
	renderings, err := cmd.render(c, true)
	if err != nil {
		return err
	}
	r := renderings[0]
	data, secret := r.UserData.Template, r.SecretInTemplate()
	if cmd.Payload {
		data, secret = r.UserData.Payload, r.SecretInPayload
	}
	if secret && !cmd.ShowSecrets {
		return errors.New("these bytes hold a Secret's value: add --show-secrets to print them")
	}
	return c.write(data, nil)
}
