// Package live reads pools from a cluster, and sums up their revisions.
package live

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const requestTimeout = time.Minute

// A Query says which pools to read. Its empty fields are as kubectl would choose them.
type Query struct {
	Kubeconfig string
	Context    string

	Namespace     string
	AllNamespaces bool
	// Pool is empty for all pools.
	Pool string
}

// A Snapshot is pools and their managed resources. Either may be there without the other.
type Snapshot struct {
	// Namespace is the one that was read, or empty for all.
	Namespace string

	Pools     []api.NodePool
	Templates []mr.LaunchTemplate
	Groups    []mr.NodeGroup
	Objects   []mr.Object
	// Classes is empty for a user who may not list them.
	Classes []api.NodePoolClass
	// LeftBehind are the pools' groups that have no managed resource.
	LeftBehind []LeftGroup
	// Warnings say what may be missing, such as a kind that the user may not list.
	Warnings []string
}

// Where names the namespaces that were read.
func (s *Snapshot) Where() string {
	if s.Namespace == "" {
		return "any namespace"
	}
	return "namespace " + s.Namespace
}

// Read lists pools, their managed resources and what they left behind. It reads no Secret.
func Read(ctx context.Context, q Query) (*Snapshot, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = q.Kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: q.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no cluster is configured: give --kubeconfig, or set %s", clientcmd.RecommendedConfigPathEnvVar)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	config.Timeout = requestTimeout
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the cluster: %w", err)
	}

	s := &Snapshot{Namespace: q.Namespace}
	if q.AllNamespaces {
		s.Namespace = ""
	} else if s.Namespace == "" {
		if s.Namespace, _, err = loader.Namespace(); err != nil {
			return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
		}
	}
	return s, s.fill(ctx, client, q.Pool)
}

func (s *Snapshot) fill(ctx context.Context, client dynamic.Interface, name string) error {
	pools, parts := metav1.ListOptions{}, metav1.ListOptions{LabelSelector: mr.LabelPool}
	if name != "" {
		pools.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
		parts.LabelSelector = labels.Set{mr.LabelPool: name}.String()
	}
	in := func(version schema.GroupVersion, resource string) dynamic.ResourceInterface {
		return client.Resource(version.WithResource(resource)).Namespace(s.Namespace)
	}

	switch err := list(ctx, in(api.GroupVersion, "nodepools"), pools, &s.Pools); {
	case apierrors.IsNotFound(err):
		s.Warnings = append(s.Warnings, "the cluster has no kind NodePool: is the Configuration installed?")
	case err != nil:
		return fmt.Errorf("cannot list pools: %w", err)
	}
	for _, err := range []error{
		list(ctx, in(mr.GroupVersion, "launchtemplates"), parts, &s.Templates),
		list(ctx, in(mr.GroupVersion, "nodegroups"), parts, &s.Groups),
		list(ctx, in(mr.GroupVersion, "objects"), parts, &s.Objects),
	} {
		if apierrors.IsForbidden(err) {
			s.Warnings = append(s.Warnings, "revisions are incomplete: "+err.Error())
		} else if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot list managed resources: %w", err)
		}
	}
	return s.fillLeftBehind(ctx, client, name)
}

func list[T any](ctx context.Context, from dynamic.ResourceInterface, opts metav1.ListOptions, into *[]T) error {
	found, err := from.List(ctx, opts)
	if err != nil {
		return err
	}
	*into = make([]T, len(found.Items))
	for i, item := range found.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &(*into)[i]); err != nil {
			return fmt.Errorf("cannot read %s %s: %w", item.GetKind(), item.GetName(), err)
		}
	}
	return nil
}
