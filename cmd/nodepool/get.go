package main

import (
	"context"

	"github.com/crossplane-contrib/nodepool/internal/cli/live"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
)

// clusterFlags say which pools of which cluster to read.
type clusterFlags struct {
	Namespace     string `help:"Namespace to read. The default is the context's." short:"n" xor:"scope"`
	AllNamespaces bool   `help:"Read every namespace." short:"A" xor:"scope"`
	Kubeconfig    string `help:"Path of the kubeconfig. The default is kubectl's." placeholder:"PATH" predictor:"file"`
	Context       string `help:"Context of the kubeconfig."`
	Output        string `default:"text" enum:"text,json" help:"One of text and json." short:"o"`
}

func (f clusterFlags) read(pool string) (*live.Snapshot, error) {
	return live.Read(context.Background(), live.Query{
		Kubeconfig: f.Kubeconfig, Context: f.Context, Namespace: f.Namespace, AllNamespaces: f.AllNamespaces, Pool: pool,
	})
}

type getCommand struct {
	clusterFlags
}

func (getCommand) Help() string {
	return `Prints a line for each pool, and then totals. BEHIND says how much older its release is than the class's Latest, and whether the class requires a newer one.

Examples:

	nodepool get -A
	kubectl nodepool get -n team-a -o json`
}

func (cmd getCommand) Run(c *console) error {
	snapshot, err := cmd.read("")
	if err != nil {
		return err
	}
	c.warn(snapshot.Warnings...)
	overview := live.Survey(snapshot)
	switch {
	case cmd.Output == "json":
		return c.write(report.JSON(overview))
	case len(overview.Pools) == 0:
		c.warn("there is no pool in " + snapshot.Where())
		return nil
	default:
		return c.write([]byte(report.OverviewText(overview)), nil)
	}
}
