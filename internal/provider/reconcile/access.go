package reconcile

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/workload"
)

// Enter returns the way into the cluster of a class that has cluster access. conn is
// the class's way to AWS, or nil if there is none.
func (o *Options) Enter(ctx context.Context, class *api.NodePoolClass, conn *aws.Client) (*workload.Cluster, error) {
	if ref := class.Spec.ClusterAccess.SecretRef; ref != nil {
		secret := &corev1.Secret{}
		if err := o.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret); err != nil {
			return nil, fmt.Errorf("spec.clusterAccess.secretRef: %w", err)
		}
		if len(secret.Data[ref.Key]) == 0 {
			return nil, fmt.Errorf("spec.clusterAccess.secretRef: Secret %s/%s has nothing under key %q", ref.Namespace, ref.Name, ref.Key)
		}
		cluster, err := o.Workload.Cluster(workload.Access{Kubeconfig: secret.Data[ref.Key]})
		if err != nil {
			return nil, fmt.Errorf("spec.clusterAccess.secretRef: %w", err)
		}
		return cluster, nil
	}

	facts, name := class.Status.Cluster, class.Spec.ClusterName
	if facts == nil || conn == nil {
		return nil, errors.New("the provider has not yet read the cluster's endpoint, or has no way to AWS")
	}
	ca, err := base64.StdEncoding.DecodeString(facts.CertificateAuthority)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's CA: %w", err)
	}
	return o.Workload.Cluster(workload.Access{
		Endpoint: facts.Endpoint, CA: ca, Identity: name + "/" + class.Spec.ProviderConfigRef.Name,
		Token: func(ctx context.Context) (string, error) { return conn.ClusterToken(ctx, name) },
	})
}
