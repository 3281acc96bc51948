package compose

import (
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// Resources are what a pool is composed of. Each list is sorted by name.
type Resources struct {
	Template *mr.LaunchTemplate
	Groups   []*mr.NodeGroup
	Objects  []*mr.Object
	Secrets  []*Secret
}

// A Secret is a Kubernetes Secret whose data stays in base64, so that a payload
// passes through a settled pool without being decoded.
type Secret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Immutable bool              `json:"immutable"`
	Type      string            `json:"type"`
	Data      map[string]string `json:"data"`
}

// A Resource is any one of Resources.
type Resource interface {
	metav1.Object
}

// All lists the resources in the order in which they come to be in AWS.
func (r Resources) All() []Resource {
	var all []Resource
	for _, s := range r.Secrets {
		all = append(all, s)
	}
	for _, m := range r.managed() {
		all = append(all, m)
	}
	return all
}

func (r Resources) managed() []mr.Resource {
	var all []mr.Resource
	for _, o := range r.Objects {
		all = append(all, o)
	}
	if r.Template != nil {
		all = append(all, r.Template)
	}
	for _, g := range r.Groups {
		all = append(all, g)
	}
	return all
}

// Key returns the name by which Crossplane knows a resource within its pool.
func Key(r Resource) string {
	switch r.(type) {
	case *mr.LaunchTemplate:
		return "launch-template"
	case *mr.NodeGroup:
		return "node-group-" + r.GetName()
	case *mr.Object:
		return "object-" + r.GetName()
	default:
		return "secret-" + r.GetName()
	}
}

// Unchanged returns observed resources as desired ones that change nothing.
func (r Resources) Unchanged() Resources {
	var same Resources
	if t := r.Template; t != nil {
		same.Template = &mr.LaunchTemplate{TypeMeta: t.TypeMeta, ObjectMeta: ours(t), Spec: t.Spec}
	}
	for _, g := range r.Groups {
		same.Groups = append(same.Groups, &mr.NodeGroup{TypeMeta: g.TypeMeta, ObjectMeta: ours(g), Spec: *g.Spec.DeepCopy()})
	}
	for _, o := range r.Objects {
		same.Objects = append(same.Objects, &mr.Object{TypeMeta: o.TypeMeta, ObjectMeta: ours(o), Spec: o.Spec})
	}
	for _, s := range r.Secrets {
		same.Secrets = append(same.Secrets, &Secret{TypeMeta: s.TypeMeta, ObjectMeta: ours(s), Immutable: s.Immutable, Type: s.Type, Data: s.Data})
	}
	return same
}

// ours returns the part of a resource's metadata that we set.
func ours(r Resource) metav1.ObjectMeta {
	pick := func(from map[string]string, keys ...string) map[string]string {
		picked := map[string]string{}
		for _, key := range keys {
			if value, ok := from[key]; ok {
				picked[key] = value
			}
		}
		return picked
	}
	return metav1.ObjectMeta{
		Name: r.GetName(), Namespace: r.GetNamespace(),
		Labels:      pick(r.GetLabels(), mr.LabelPool, mr.LabelClass),
		Annotations: pick(r.GetAnnotations(), meta.AnnotationKeyExternalName, annotationRecipe, naming.AnnotationOwnerSeen),
	}
}

// metadata is built afresh, never copied from the pool: Argo CD would prune a
// resource that carried the pool's tracking label or annotation.
func (c *composer) metadata(name, externalName string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{
		Name: name, Namespace: c.pool.Identity.Namespace,
		Labels: map[string]string{mr.LabelPool: c.pool.Identity.Name, mr.LabelClass: c.pool.Class},
	}
	if externalName != "" {
		m.Annotations = map[string]string{meta.AnnotationKeyExternalName: externalName}
	}
	return m
}

func managedType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: mr.GroupVersion.String(), Kind: kind}
}

// spec returns the common spec of a resource. A retired one may be deleted
// whatever the pool's policy: Orphan is about the pool's own end.
func (c *composer) spec(retired bool) mr.ResourceSpec {
	return mr.ResourceSpec{
		Pool:               c.pool.Identity.Spec(),
		ProviderConfigRef:  api.ProviderConfigRef{Name: c.pool.ProviderConfig},
		ManagementPolicies: policies(c.pool.Orphan && !retired),
	}
}

func policies(orphan bool) xpv2.ManagementPolicies {
	if orphan {
		return xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
	}
	return xpv2.ManagementPolicies{xpv2.ManagementActionAll}
}

// deletable reports whether leaving an observed resource out would delete it in AWS.
func deletable(r mr.Resource) bool {
	return slices.Contains(r.GetManagementPolicies(), xpv2.ManagementActionAll)
}

func (c *composer) template(desired *mr.Revision) *mr.LaunchTemplate {
	t := &mr.LaunchTemplate{
		TypeMeta:   managedType(mr.LaunchTemplateKind),
		ObjectMeta: c.metadata(c.pool.Identity.Name, c.pool.Identity.Template()),
		Spec: mr.LaunchTemplateSpec{
			ResourceSpec: c.spec(false),
			ForProvider:  mr.LaunchTemplateParameters{Desired: desired, RevisionHistoryLimit: c.pool.HistoryLimit, Tags: c.pool.Target.Tags},
		},
	}
	if desired != nil {
		t.Spec.ForProvider.Hardware = &c.pool.Hardware
	}
	return t
}
