// Command demo runs NodePool's main job on a local control plane and a simulated
// AWS, and says what it does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/crossplane-contrib/nodepool/test/demo/story"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func main() {
	keep := flag.Bool("keep", false, "leave the control plane running afterwards, with kubeconfigs in bin/")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*keep); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(keep bool) error {
	if err := controlplane.Isolate(); err != nil {
		return err
	}
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()

	n := story.NewNarrator(os.Stdout)
	n.Sayf("Kubernetes, Crossplane and NodePool's packages are real here, and run as local processes.")
	n.Sayf("AWS is a simulator, in which minutes take seconds. Nothing leaves this machine.")
	n.Chapter("Start a control plane, and install NodePool")
	s, err := stage.Start(ctx, stage.Options{Progress: func(step string) { n.Stepf("%s", step) }})
	if err != nil {
		return err
	}
	defer s.Stop()
	n.Stepf("The Configuration, and the function and provider that it pulled in, are healthy")

	err = tell(ctx, s, n)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case err != nil:
		fmt.Fprint(os.Stderr, s.Describe(ctx, story.Namespace), s.Tails())
	}
	if keep {
		return errors.Join(err, stay(ctx, s, n))
	}
	if err == nil {
		n.Sayf("\nDone. To try pools of your own on this control plane: make demo KEEP=1")
	}
	return err
}

func tell(ctx context.Context, s *stage.Stage, n *story.Narrator) error {
	if err := story.Tell(ctx, s, n); err != nil {
		return err
	}
	if err := story.StartCluster(ctx, s, n); err != nil {
		return err
	}
	return story.TellWorkloads(ctx, s, n)
}

// stay keeps the stage open to kubectl until the user ends it.
func stay(ctx context.Context, s *stage.Stage, n *story.Narrator) error {
	root, err := tool.Root()
	if err != nil {
		return err
	}
	kubeconfig := filepath.Join(root, "bin", "demo.kubeconfig")
	if err := s.Expose(kubeconfig); err != nil {
		return err
	}
	defer os.Remove(kubeconfig)
	n.Sayf(`
The control plane keeps running until Ctrl-C. In another terminal:

  export KUBECONFIG=%q
  bin/tools/kubectl apply -f examples/al2023.yaml
  bin/tools/kubectl get -n %s npool,nodepoolparts
  go run ./cmd/nodepool status -n %[2]s al2023`, kubeconfig, story.Namespace)
	if s.Cluster != nil {
		workload := filepath.Join(root, "bin", "demo-workload.kubeconfig")
		if err := s.Cluster.Expose(workload); err != nil {
			return err
		}
		defer os.Remove(workload)
		n.Sayf(`
The class default has cluster access. A pool's Nodes are in the workload cluster, where pods only pretend to run:

  bin/tools/kubectl --kubeconfig %q get nodes -L nodepool.crossplane.io/pool`, workload)
	}
	<-ctx.Done()
	return nil
}
