package main

import (
	"context"
	"fmt"

	"github.com/crossplane-contrib/nodepool/internal/cli/live"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
)

type statusCommand struct {
	Pool string `arg:"" help:"A pool or a claim. The default is all." optional:""`

	Namespace     string `help:"Namespace to read. The default is the context's." short:"n" xor:"scope"`
	AllNamespaces bool   `help:"Read every namespace." short:"A" xor:"scope"`
	Kubeconfig    string `help:"Path of the kubeconfig. The default is kubectl's." placeholder:"PATH" predictor:"file"`
	Context       string `help:"Context of the kubeconfig."`
	Output        string `default:"text" enum:"text,json" help:"One of text and json." short:"o"`
}

func (statusCommand) Help() string {
	return `Shows each revision with its template version, object, nodes and why it is kept, and what a deletion waits for, also once the pool itself is gone. It also shows node groups that were left behind in EKS, and how to take one back or delete it.

Examples:

	nodepool status web -n team-a
	kubectl nodepool status -A -o json`
}

func (cmd statusCommand) Run(c *console) error {
	snapshot, err := live.Read(context.Background(), live.Query{
		Kubeconfig: cmd.Kubeconfig, Context: cmd.Context, Namespace: cmd.Namespace, AllNamespaces: cmd.AllNamespaces, Pool: cmd.Pool,
	})
	if err != nil {
		return err
	}
	c.warn(snapshot.Warnings...)
	pools, where := live.Summarise(snapshot), "any namespace"
	if snapshot.Namespace != "" {
		where = "namespace " + snapshot.Namespace
	}
	switch {
	case len(pools) == 0 && cmd.Pool != "":
		return fmt.Errorf("there is no pool %q in %s, and nothing is left of one", cmd.Pool, where)
	case cmd.Output == "json":
		return c.write(report.JSON(struct {
			Pools []*live.Summary `json:"pools"`
		}{append([]*live.Summary{}, pools...)}))
	case len(pools) == 0:
		c.warn("there is no pool in " + where)
	}
	return c.write([]byte(report.StatusText(pools)), nil)
}
