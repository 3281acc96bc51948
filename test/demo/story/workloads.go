package story

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

const (
	replicas, minAvailable = 4, 3
	// badCommand stands for whatever leaves a node Ready, but unfit for pods.
	badCommand = "install-broken-driver"
)

const shopPool = `
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata: {name: shop, namespace: team-a}
spec:
  size: {min: 2, max: 4}
  instanceTypes: [%s]
`

const badChange = `  rollout: {strategy: BlueGreen, deadline: 10s, onFailure: Rollback}
  userData:
    content: "#!/bin/bash\n` + badCommand + `\n"
`

type workloads struct {
	*Narrator

	stage *stage.Stage
	shop  stage.Pool
	app   workloadcluster.App
}

// StartCluster starts the workload cluster, for TellWorkloads.
func StartCluster(ctx context.Context, s *stage.Stage, n *Narrator) error {
	n.Chapter("The platform team lets NodePool into the cluster")
	n.Stepf("Starting a second Kubernetes, whose Nodes are the simulator's instances, with deploy/workload-rbac.yaml")
	return s.StartCluster(ctx)
}

// TellWorkloads plays the story's second half, on a stage with a workload cluster. It
// leaves the class of examples/class.yaml with cluster access, and an empty Namespace.
func TellWorkloads(ctx context.Context, s *stage.Stage, n *Narrator) error {
	t := workloads{Narrator: n, stage: s, shop: s.Pool(Namespace, "shop")}
	t.app = t.shop.App("checkout", replicas)
	for _, chapter := range []func(context.Context) error{t.grant, t.replace, t.rollBack, t.remove} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t workloads) grant(ctx context.Context) error {
	t.Stepf("Setting clusterAccess: {source: EKS} on the class")
	class := &api.NodePoolClass{ObjectMeta: metav1.ObjectMeta{Name: api.DefaultName}}
	err := errors.Join(t.stage.ApplyExample(ctx, "class.yaml"), t.stage.AddNamespace(ctx, Namespace),
		t.stage.Client.Patch(ctx, class, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"clusterAccess": {"source": "EKS"}}}`))))
	if err != nil {
		return err
	}
	if _, err := t.stage.AwaitAccess(ctx, class.Name, corev1.ConditionTrue); err != nil {
		return err
	}
	t.Stepf("ClusterAccess is True: the provider signed in with its AWS identity, through aws-iam-authenticator")
	return nil
}

func (t workloads) replace(ctx context.Context) error {
	t.Chapter("A Deployment lives through a change of instance types")
	t.Stepf("Applying the pool shop, and a Deployment of %d pods with a budget of at least %d", replicas, minAvailable)
	cluster := t.stage.Cluster
	if err := t.stage.Apply(ctx, fmt.Sprintf(shopPool, "m6i.large")); err != nil {
		return err
	}
	if _, err := t.shop.Await(ctx, stage.Settled); err != nil {
		return err
	}
	if err := errors.Join(cluster.Deploy(ctx, t.app), cluster.Protect(ctx, t.app, t.app.Name, minAvailable), t.showNodes(ctx)); err != nil {
		return err
	}

	t.Stepf("Changing instanceTypes to m6i.xlarge, which takes a new node group")
	if err := t.stage.Apply(ctx, fmt.Sprintf(shopPool, "m6i.xlarge")); err != nil {
		return err
	}
	if _, err := t.follow(ctx, stage.Settled, t.hasOneGroup); err != nil {
		return err
	}
	if err := t.showNodes(ctx); err != nil {
		return err
	}
	record, err := cluster.Record(ctx, Namespace)
	if err := errors.Join(err, record.Harm()); err != nil {
		return err
	}
	if len(record.Evicted) != replicas {
		return fmt.Errorf("each of %d pods must move once, but these were evicted: %v", replicas, record.Evicted)
	}
	t.Stepf("%d pods were evicted and none was killed. At least %d were ready throughout.", len(record.Evicted), record.FewestReady[t.app.Name])
	return nil
}

func (t workloads) rollBack(ctx context.Context) error {
	t.Chapter("A change whose nodes never become healthy is rolled back")
	cluster := t.stage.Cluster
	defer cluster.Spoil(func(m awssim.Machine) bool {
		return slices.ContainsFunc(append(awssim.Decode(m.UserData), m.UserData), func(part []byte) bool { return bytes.Contains(part, []byte(badCommand)) })
	})()
	before, err := cluster.AwaitPods(ctx, t.app)
	if err != nil {
		return err
	}
	t.Stepf("Adding user data whose nodes are Ready, which satisfies EKS, but never lose their start-up taint")
	t.quote("spec:\n" + badChange)
	if err := t.stage.Apply(ctx, fmt.Sprintf(shopPool, "m6i.xlarge")+badChange); err != nil {
		return err
	}
	pool, err := t.follow(ctx, stage.Ready, stage.Reason(api.TypeDegraded, api.ReasonRolloutFailed), t.hasOneGroup)
	if err != nil {
		return err
	}
	if f := pool.Status.Failure; f == nil || f.Code != "NodesUnhealthy" {
		return fmt.Errorf("the failure must be NodesUnhealthy, and is %+v", f)
	}
	t.Stepf("The new group is gone. The pool is Ready, and stays Degraded: %s", stage.Condition(pool, api.TypeDegraded).Message)
	after, err := cluster.AwaitPods(ctx, t.app)
	if err := errors.Join(err, t.showNodes(ctx)); err != nil {
		return err
	}
	if !maps.Equal(before, after) {
		return fmt.Errorf("no pod must move, but %v became %v", before, after)
	}
	t.Stepf("No pod moved, and no Node is cordoned")
	return nil
}

func (t workloads) remove(ctx context.Context) error {
	t.Stepf("Deleting the Deployment and the pool")
	if err := errors.Join(t.stage.Cluster.Clear(ctx, Namespace), t.shop.Delete(ctx)); err != nil {
		return err
	}
	return t.stage.Await(ctx, func(ctx context.Context) error {
		return errors.Join(t.shop.InAWS().Empty(), t.stage.Remains(ctx, Namespace))
	})
}

func (t workloads) hasOneGroup(*api.NodePool) error {
	if n := len(t.shop.InAWS().Groups); n != 1 {
		return fmt.Errorf("want one node group, got %d", n)
	}
	return nil
}

// follow says each phase that it sees, until the pool passes the checks.
func (t workloads) follow(ctx context.Context, checks ...stage.Check) (*api.NodePool, error) {
	var last string
	return t.shop.Await(ctx, append(checks, func(pool *api.NodePool) error {
		if c := stage.Condition(pool, api.TypeProgressing); pool.Current() && c.Status == corev1.ConditionTrue && c.Message != "" && string(c.Reason) != last {
			last = string(c.Reason)
			t.Stepf("%s: %s", c.Reason, c.Message)
		}
		return nil
	})...)
}

// showNodes prints the pool's Nodes with their pods, once none is marked.
func (t workloads) showNodes(ctx context.Context) error {
	if err := t.stage.Await(ctx, t.shop.Unmarked); err != nil {
		return err
	}
	nodes, err := t.shop.Nodes(ctx)
	if err != nil {
		return err
	}
	pods, err := t.stage.Cluster.AwaitPods(ctx, t.app)
	if err != nil {
		return err
	}
	rows := []string{"NODE\tTYPE\tPODS"}
	for _, node := range nodes {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(pods)), func(pod string) bool { return pods[pod] != node.Name })
		id, _, _ := strings.Cut(node.Name, ".")
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s", id, node.Labels[corev1.LabelInstanceTypeStable], strings.Join(names, " ")))
	}
	t.quote(strings.Join(rows, "\n"))
	return nil
}
