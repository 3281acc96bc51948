package live

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A LeftGroup is a node group in EKS that no NodeGroup on this control plane manages.
type LeftGroup struct {
	api.LeftBehindGroup `json:",inline"`

	// Class is the class that lists it.
	Class   string `json:"class"`
	Region  string `json:"region"`
	Cluster string `json:"clusterName"`
}

// fillLeftBehind takes from the classes the groups of the namespace and pool that are asked for.
func (s *Snapshot) fillLeftBehind(ctx context.Context, client dynamic.Interface, name string) error {
	switch err := list(ctx, client.Resource(api.GroupVersion.WithResource("nodepoolclasses")), metav1.ListOptions{}, &s.Classes); {
	case apierrors.IsForbidden(err):
		s.Warnings = append(s.Warnings, "node groups that were left behind, and pools that must move, are not shown, since you may not list NodePoolClasses")
	case err != nil && !apierrors.IsNotFound(err):
		return fmt.Errorf("cannot list classes: %w", err)
	}
	for i := range s.Classes {
		class := &s.Classes[i]
		if len(class.Status.LeftBehind) >= api.MaxLeftBehind {
			s.Warnings = append(s.Warnings, fmt.Sprintf("class %s lists only the first %d node groups that were left behind", class.Name, api.MaxLeftBehind))
		}
		for _, g := range class.Status.LeftBehind {
			if (s.Namespace == "" || g.Namespace == s.Namespace) && (name == "" || g.Pool == name) {
				s.LeftBehind = append(s.LeftBehind, LeftGroup{LeftBehindGroup: g, Class: class.Name, Region: class.Spec.Region, Cluster: class.Spec.ClusterName})
			}
		}
	}
	return nil
}

// addLeftBehind passes over a group that has been taken back since its class last looked,
// and one that another class of the cluster has listed.
func (p *Summary) addLeftBehind(left LeftGroup) {
	takenBack := slices.ContainsFunc(p.Groups, func(g Group) bool { return g.Name == left.Name })
	listed := slices.ContainsFunc(p.LeftBehind, func(g LeftGroup) bool { return g.Name == left.Name && g.Region == left.Region })
	if takenBack || listed {
		return
	}
	if p.LeftBehind = append(p.LeftBehind, left); p.Class == "" {
		p.Class = left.Class
	}
}
