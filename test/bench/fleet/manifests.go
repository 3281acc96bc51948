package fleet

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// PoolsPerClass stays within EKS's quota of 30 groups: each class has a cluster.
const PoolsPerClass = 25

// The file of every other pool is too large for a launch template.
const (
	inlineBytes = 2 << 10
	storedBytes = 32 << 10
)

// team names a namespace, its class and its cluster.
func team(i int) string { return fmt.Sprintf("team-%d", i) }

func class(name string) string {
	return fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]q}}
---
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePoolClass
metadata: {name: %[1]q}
spec:
  region: %[2]q
  clusterName: %[1]q
  nodeRoleArn: %[3]q
  subnetIds: [%[4]q, %[5]q]
  storage: {bucket: %[6]q}
  policy: {allow: [files]}
`, name, awssim.DefaultRegion, awssim.DefaultNodeRole, awssim.DefaultSubnetA, awssim.DefaultSubnetB, awssim.DefaultBucket)
}

func pool(team, name string, fileBytes, seed int) string {
	return fmt.Sprintf(`
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata: {namespace: %[1]q, name: %[2]q}
spec:
  className: %[1]q
  instanceTypes: [m6i.large]
  size: {min: 1, max: 10, initial: 3}
  labels: {pool: %[2]q}
  node:
    files: [{path: /etc/app/data, content: %[3]q}]
`, team, name, noise(seed, fileBytes))
}

// noise returns random text.
func noise(seed, size int) string {
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(random)
	return base64.StdEncoding.EncodeToString(random)[:size]
}

func (f *Fleet) addClasses(ctx context.Context) error {
	classes := (f.options.Pools + PoolsPerClass - 1) / PoolsPerClass
	for i := range classes {
		f.aws.AddCluster(awssim.Cluster{Name: team(i)})
		if err := f.plane.Apply(ctx, class(team(i))); err != nil {
			return err
		}
	}
	return f.plane.Eventually(ctx, patience, func(ctx context.Context) error {
		var list api.NodePoolClassList
		if err := f.plane.Client.List(ctx, &list); err != nil {
			return err
		}
		for i := range list.Items {
			if ready := list.Items[i].Status.GetCondition(xpv2.TypeReady); ready.Status != corev1.ConditionTrue {
				return fmt.Errorf("class %s is not ready: %s", list.Items[i].Name, ready.Message)
			}
		}
		return nil
	})
}
