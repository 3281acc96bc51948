package importer

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
)

const userDataKey = "user-data"

func (d *draft) configMapName() string { return d.name.name + "-" + userDataKey }

// encode writes the class and the pools, each pool under its notes, so that a reviewer sees them too.
func encode(class *api.NodePoolClass, drafts []*draft) ([]byte, error) {
	type document struct {
		comments []string
		object   metav1.Object
	}
	documents := []document{{[]string{
		"The pools use the old groups' roles and security groups: keep those when you destroy the groups.",
	}, class}}
	for _, d := range drafts {
		comments := []string{"From node group " + d.group.Name + "."}
		for _, note := range slices.Concat(d.faults, d.notes) {
			comments = append(comments, "- "+manifest.Problem{Field: note.Field, Message: note.Message}.String())
		}
		documents = append(documents, document{comments, &d.pool})
		if d.binary != nil {
			documents = append(documents, document{object: &corev1.ConfigMap{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
				ObjectMeta: metav1.ObjectMeta{Namespace: d.name.namespace, Name: d.configMapName()},
				BinaryData: map[string][]byte{userDataKey: d.binary},
			}})
		}
	}

	var out []byte
	for _, doc := range documents {
		text, err := yaml.Marshal(doc.object)
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", doc.object.GetName(), err)
		}
		out = append(out, "---\n"...)
		for _, comment := range doc.comments {
			out = fmt.Appendf(out, "# %s\n", comment)
		}
		out = append(out, text...)
	}
	return out, nil
}
