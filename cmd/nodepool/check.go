package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
)

type validateCommand struct {
	fileArgs
	namespaceFlag

	Output string `default:"text" enum:"text,json" help:"One of text and json." short:"o"`
	Strict bool   `help:"Take warnings for errors."`
}

func (validateCommand) Help() string {
	return `Applies the schema, its CEL rules and the function's own checks. A class needs no status, and Secrets may be missing: a warning says what that leaves unchecked.

Examples:

	nodepool validate classes/ pools/
	kustomize build overlays/prod | nodepool validate -`
}

func (cmd validateCommand) Run(c *console) error {
	set := cmd.read(c, cmd.Namespace)
	findings := preview.Validate(set)
	if len(set.Pools)+len(set.Classes)+len(findings.Errors) == 0 {
		findings.Errors = []manifest.Problem{{Message: "there is no pool or class in " + strings.Join(cmd.Files, ", ")}}
	}
	if cmd.Strict {
		findings = preview.Findings{Errors: manifest.Sorted(append(findings.Errors, findings.Warnings...))}
	}
	if cmd.Output == "json" {
		return errors.Join(c.write(report.JSON(findings)), failIfInvalid(findings))
	}
	if err := c.report(findings); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.out, "valid (pools: %d, classes: %d)\n", len(set.Pools), len(set.Classes))
	return err
}

type diffCommand struct {
	From []string `help:"Files or folders before the edit. May be repeated." placeholder:"PATH" predictor:"file" required:"" sep:"none"`
	To   []string `help:"Files or folders after the edit. May be repeated."  placeholder:"PATH" predictor:"file" required:"" sep:"none"`

	namespaceFlag
	secretsFlag

	Output string  `default:"text" enum:"text,json,markdown" help:"One of text, json and markdown." short:"o"`
	FailOn *string `enum:"roll,replace,delete,disruption" help:"Exit with status 3 on this verdict or a worse one: roll, replace or delete. Or disruption: if pods would be evicted or killed." placeholder:"VERDICT"`
}

func (diffCommand) Help() string {
	return `Prints NAMESPACE/POOL: VERDICT for each pool, then the fields that cause it. From mildest to worst, the verdicts are none, create, in-place, roll, replace and delete.

Examples:

	nodepool diff --from main/pools --to branch/pools --fail-on replace
	kubectl get nodepoolclass,npool -A -o yaml | nodepool diff --from - --to pools/ -o markdown`
}

func (cmd diffCommand) Run(c *console) error {
	if slices.Contains(cmd.From, manifest.Stdin) && slices.Contains(cmd.To, manifest.Stdin) {
		return wrongCall("only one of --from and --to can read standard input")
	}
	// The edit may be what adds a file or a folder.
	var absent preview.Findings
	before := slices.DeleteFunc(manifest.Load(cmd.From, c.in), func(f manifest.File) bool {
		missing := errors.Is(f.Err, fs.ErrNotExist)
		if missing {
			absent.Warnings = append(absent.Warnings, manifest.Problem{File: f.Name, Message: "does not exist, and is taken to be empty"})
		}
		return missing
	})
	from, to := manifest.Read(before, cmd.Namespace), manifest.Read(manifest.Load(cmd.To, c.in), cmd.Namespace)
	comparison := preview.Diff(from, to, preview.Options{ShowSecrets: cmd.ShowSecrets})
	if len(comparison.Pools) == 0 {
		absent.Warnings = append(absent.Warnings, manifest.Problem{Message: "neither side has a pool"})
	}
	comparison.Add(absent)

	var err error
	switch cmd.Output {
	case "json":
		err = c.write(report.JSON(comparison))
	case "markdown":
		err = c.write([]byte(report.DiffMarkdown(comparison)), nil)
	default:
		err = c.write([]byte(report.DiffText(comparison)), nil)
	}
	if err = errors.Join(err, c.report(comparison.Findings)); err != nil {
		return err
	}
	switch {
	case cmd.FailOn == nil:
	case *cmd.FailOn == "disruption":
		if comparison.Disrupts() {
			return exitError{exitFailOn, "pods would be evicted or killed, and --fail-on is disruption"}
		}
	case comparison.Verdict.AtLeast(preview.Verdict(*cmd.FailOn)):
		return exitError{exitFailOn, fmt.Sprintf("the verdict is %s, and --fail-on is %s", comparison.Verdict, *cmd.FailOn)}
	}
	return nil
}
