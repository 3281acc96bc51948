package e2e

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/tofu"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// migration moves a fleet in from OpenTofu, as docs/migrating.md says. It needs the cluster to itself.
func migration(sh *shop) {
	ctx := sh.Context()
	workspace := tofu.New(sh, sh.aws, filepath.Join("testdata", "tofu"))
	sh.must(workspace.Run(ctx, "apply", "-auto-approve"))
	sh.app = workloadcluster.App{Namespace: sh.name, Name: "checkout", Replicas: 2, NodeLabels: map[string]string{"workload": "shop"}}
	sh.deploy(sh.app, 1)

	nodepool, file := buildCommandLine(sh.T, sh.TempDir()), filepath.Join(sh.TempDir(), "prod.yaml")
	run := func(args ...string) (stdout []byte, stderr string) {
		var warnings bytes.Buffer
		cmd := exec.CommandContext(ctx, nodepool, args...)
		cmd.Env, cmd.Stderr = workspace.Env, &warnings
		out, err := cmd.Output()
		if sh.Logf("$ nodepool %s\n%s%s", strings.Join(args, " "), out, &warnings); err != nil {
			sh.Fatal(err)
		}
		return out, warnings.String()
	}
	text, warnings := run("import", "--cluster", awssim.DefaultCluster, "--region", awssim.DefaultRegion, "-n", sh.name, "--class", "imported", "--bucket", awssim.DefaultBucket)
	for _, want := range []string{"launchTemplate.privateDnsNameOptions.enableResourceNameDnsARecord: true does not carry over", "node group system: userData: may hold secrets"} {
		if !strings.Contains(warnings, want) {
			sh.Errorf("import does not say %q", want)
		}
	}
	sh.must(os.WriteFile(file, text, 0o600))
	run("validate", file)

	sh.must(sh.stage.Apply(ctx, string(text)))
	class := manifest.Read([]manifest.File{{Data: text}}, "default").Classes["imported"]
	sh.Cleanup(func() { sh.must(sh.stage.Client.Delete(context.WithoutCancel(ctx), class)) })
	if len(class.Spec.Handovers) != 5 {
		sh.Fatalf("got the handovers %v, want one for each of five groups", class.Spec.Handovers)
	}
	var pools []stage.Pool
	for _, h := range class.Spec.Handovers {
		p := sh.stage.Pool(sh.name, filepath.Base(h.To))
		sh.await(p, handoverIs(api.HandoverDrained))
		groups := sh.aws.Snapshot().Groups
		sameLaunch(sh.T, groups[slices.IndexFunc(groups, func(g awssim.Group) bool { return g.Name == h.NodeGroup })], sh.group(p))
		pools = append(pools, p)
	}
	intact := watchNodes(pools...)
	sh.evicted(sh.app.Name, int(sh.app.Replicas))

	// Nothing was written to the old groups, and the simulator gives back what it was sent.
	sh.must(workspace.Run(ctx, "plan", "-detailed-exitcode"))
	sh.must(workspace.Run(ctx, "destroy", "-auto-approve"))
	for _, p := range pools {
		sh.await(p, handoverIs(api.HandoverNotFound), stage.Settled)
	}
	sh.must(intact())
	sh.rests()
	sh.must(errors.Join(sh.record().Harm(), sh.cluster.Clear(ctx, sh.name)))
}

func handoverIs(phase api.HandoverPhase) stage.Check {
	return func(pool *api.NodePool) error {
		if h := pool.Status.Handover; h == nil || h.Phase != phase {
			return errors.New("want the handover to be " + string(phase) + ", got " + string(asJSON(h)))
		}
		return nil
	}
}

// sameLaunch compares what an old group and its successor launch.
func sameLaunch(t *testing.T, old, successor awssim.Group) {
	t.Helper()
	settings := func(g awssim.Group) string {
		data := g.AutoScaling.Launches.Data
		types, sizes := g.InstanceTypes, map[string]int32{}
		if data.InstanceType != "" {
			types = []string{string(data.InstanceType)}
		}
		for _, m := range data.BlockDeviceMappings {
			if m.Ebs.VolumeSize != nil {
				sizes[*m.DeviceName] = *m.Ebs.VolumeSize
			}
		}
		var taints []string
		for _, taint := range g.Taints {
			taints = append(taints, *taint.Key+"="+aws.ToString(taint.Value)+":"+string(taint.Effect))
		}
		return string(asJSON([]any{
			g.AMIType, g.Release, g.CapacityType, g.NodeRole, slices.Sorted(slices.Values(g.Subnets)), g.Size, taints, g.Repair,
			types, sizes, data.ImageId, slices.Sorted(slices.Values(data.SecurityGroupIds)),
		}))
	}
	if was, is := settings(old), settings(successor); was != is {
		t.Errorf("%s launches\n%s\nbut its successor\n%s", old.Name, was, is)
	}
}

// buildCommandLine returns the path of nodepool, built in a folder.
func buildCommandLine(t *testing.T, dir string) string {
	t.Helper()
	program := filepath.Join(dir, "nodepool")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, tool.File(t, "cmd", "nodepool")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}
