package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crossplane-contrib/nodepool/internal/cli/importer"
)

type importCommand struct {
	Cluster   string   `help:"The EKS cluster." placeholder:"NAME" required:""`
	Region    string   `help:"Its region. The default is that of your AWS profile." placeholder:"REGION"`
	NodeGroup []string `help:"Import only this group. May be repeated." placeholder:"NAME"`
	Namespace string   `default:"default" help:"The namespace of the pools." placeholder:"NAME" short:"n"`
	Class     string   `help:"The name of the class. The default is the cluster's." placeholder:"NAME"`
	Bucket    string   `help:"The class's bucket for user data. The default is nodepool-ACCOUNT-REGION-CLUSTER." placeholder:"NAME"`
}

func (importCommand) Help() string {
	return `It only reads, with the AWS SDK's usual credentials and endpoint settings.
Whatever does not carry over is listed on standard error, and above each pool.

Examples:

	nodepool import --cluster prod --region eu-west-1 -n platform > prod.yaml`
}

func (cmd importCommand) Run(c *console) error {
	for _, flag := range []struct{ name, value string }{{"namespace", cmd.Namespace}, {"class", cmd.Class}} {
		if (flag.value != "" || flag.name == "namespace") && len(validation.IsDNS1123Label(flag.value)) > 0 {
			return wrongCall("--%s: %q is not a valid name: use at most 63 lower-case letters, digits and '-'", flag.name, flag.value)
		}
	}
	ctx := context.Background()
	aws, err := config.LoadDefaultConfig(ctx, config.WithRegion(cmd.Region), config.WithLogger(logging.Nop{}))
	if err != nil {
		return fmt.Errorf("cannot configure AWS: %w", err)
	}
	if aws.Region == "" {
		return wrongCall("your AWS profile names no region: give --region")
	}
	cluster, err := importer.Read(ctx, aws, cmd.Cluster, cmd.NodeGroup)
	if err != nil {
		return err
	}
	if len(cluster.Groups) == 0 {
		return fmt.Errorf("cluster %q has no managed node group", cmd.Cluster)
	}
	text, findings, err := importer.Convert(cluster, importer.Options{Namespace: cmd.Namespace, Class: cmd.Class, Bucket: cmd.Bucket})
	if err := c.write(text, err); err != nil {
		return err
	}
	return c.report(findings)
}
