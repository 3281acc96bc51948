package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/test/contract"
)

func printPlan(out io.Writer, a *account, template *setup.Template) {
	t, p := a.trial, a.trial.Identity()
	fmt.Fprintf(out, "As %s, in region %s, this creates and then deletes:\n\n", a.callerARN, p.Region)
	row := func(kind, what string) { fmt.Fprintf(out, "  %-26s %s\n", kind, what) }

	row("CloudFormation stack", a.stack.name)
	for _, id := range slices.Sorted(maps.Keys(template.Resources)) {
		resource := template.Resources[id]
		switch properties := resource.Properties; {
		case properties.BucketProperties != nil:
			id = properties.BucketName
		case properties.RoleProperties != nil:
			id = properties.RoleName
		}
		row("  "+resource.Type, id)
	}
	pool, scratch := t.Templates()
	row("S3 objects", p.KeyPrefix()+"*")
	row("Launch template", pool)
	row("Launch template", scratch)
	row("Node groups", fmt.Sprintf("%s* in cluster %s: one, and an empty one that EKS should refuse", p.GroupPrefix(), p.Cluster))
	row("Instances", fmt.Sprintf("one %s in %s, and up to three during the roll", t.InstanceType, t.Class.Spec.SubnetIDs[0]))
	fmt.Fprintln(out, "\nThe instances cost money. They join the cluster, with a taint that keeps workloads off.")
}

func printResult(out io.Writer, r contract.Result) {
	fmt.Fprintf(out, "%-13s  %-25s  %s\n", r.Verdict, r.Name, r.Assumption)
	for line := range strings.Lines(r.Detail) {
		fmt.Fprintf(out, "%-13s  %s\n", "", strings.TrimSpace(line))
	}
}
