package stage

import (
	"context"
	"fmt"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// Resources returns the claims, pools and managed resources of a namespace, or
// with none given of all.
func (s *Stage) Resources(ctx context.Context, namespace string) ([]unstructured.Unstructured, error) {
	var all []unstructured.Unstructured
	for _, kind := range []schema.GroupVersionKind{
		api.GroupVersion.WithKind(api.NodePoolClaimKind), api.GroupVersion.WithKind(api.NodePoolKind),
		mr.GroupVersion.WithKind(mr.ObjectKind), mr.GroupVersion.WithKind(mr.LaunchTemplateKind), mr.GroupVersion.WithKind(mr.NodeGroupKind),
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := s.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	return all, nil
}

// Remains is an error while a namespace holds a pool, or anything composed for one.
func (s *Stage) Remains(ctx context.Context, namespace string) error {
	resources, err := s.Resources(ctx, namespace)
	if err != nil {
		return err
	}
	var secrets corev1.SecretList
	if err := s.Client.List(ctx, &secrets, client.InNamespace(namespace), client.HasLabels{mr.LabelPool}); err != nil {
		return err
	}
	var names []string
	for _, r := range resources {
		names = append(names, r.GetKind()+" "+r.GetNamespace()+"/"+r.GetName())
	}
	for _, secret := range secrets.Items {
		names = append(names, "Secret "+secret.Namespace+"/"+secret.Name)
	}
	if len(names) > 0 {
		return fmt.Errorf("the control plane still holds %s", strings.Join(names, ", "))
	}
	return nil
}

// Describe returns the statuses and events of a namespace, to explain a failure.
func (s *Stage) Describe(ctx context.Context, namespace string) string {
	resources, err := s.Resources(ctx, namespace)
	if err != nil {
		return err.Error()
	}
	var b strings.Builder
	for _, r := range resources {
		status, _ := yaml.Marshal(r.Object["status"]) // It was read from JSON.
		fmt.Fprintf(&b, "--- %s %s/%s, generation %d, deleting: %t\n%s", r.GetKind(), r.GetNamespace(), r.GetName(), r.GetGeneration(), r.GetDeletionTimestamp() != nil, status)
	}
	b.WriteString(s.describeCluster(ctx, namespace))
	var events corev1.EventList
	if err := s.Client.List(ctx, &events, client.InNamespace(namespace)); err != nil {
		return b.String() + err.Error()
	}
	b.WriteString("--- events\n")
	for _, e := range events.Items {
		if e.Type == corev1.EventTypeWarning || e.InvolvedObject.APIVersion == mr.GroupVersion.String() {
			fmt.Fprintf(&b, "%s %s %s: %s: %s\n", e.LastTimestamp.Format("15:04:05"), e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message)
		}
	}
	return b.String()
}

func summary(conditions []xpv2.Condition) string {
	var parts []string
	for _, c := range conditions {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message)))
	}
	return "[" + strings.Join(parts, " | ") + "]"
}
