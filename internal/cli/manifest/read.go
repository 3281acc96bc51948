package manifest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// Read returns the objects in some files. Those without a namespace get the one
// that is given, and unrelated kinds are passed over.
func Read(files []File, namespace string) *Set {
	r := reader{Set: &Set{}, namespace: namespace}
	for _, f := range files {
		documents, problems := parse(f)
		r.unreadable(problems...)
		for _, document := range documents {
			r.document(f.Name, document)
		}
	}
	r.Faults = Sorted(r.Faults)
	return r.Set
}

type reader struct {
	*Set

	namespace string
}

func (r *reader) unreadable(problems ...Problem) {
	r.Faults, r.Partial = append(r.Faults, problems...), r.Partial || len(problems) > 0
}

// child returns the value of a map's key, which is empty if there is none. A
// key in the wrong case counts here, so that it is refused rather than passed over.
func child(n *yaml.Node, key string) *yaml.Node {
	if n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			if strings.EqualFold(pair[0].Value, key) {
				return target(pair[1])
			}
		}
	}
	return &yaml.Node{}
}

func (r *reader) document(file string, n *yaml.Node) {
	apiVersion, kind := child(n, "apiVersion").Value, child(n, "kind").Value
	if items := child(n, "items"); strings.HasSuffix(kind, "List") && items.Kind == yaml.SequenceNode && items.Anchor == "" {
		n = items
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			r.document(file, item)
		}
		return
	}
	if field, problem := checkType(apiVersion, kind); problem != "" {
		r.unreadable(Problem{File: file, Line: cmp.Or(child(n, field).Line, n.Line), Field: field, Message: problem})
		return
	}
	// What SOPS has encrypted is as good as not there.
	if wanted, ours := apiVersions[kind]; ours && apiVersion == wanted && child(n, "sops").Kind != yaml.MappingNode {
		r.object(file, kind, n)
	}
}

var (
	ourKinds    = []string{api.NodePoolKind, api.NodePoolClaimKind, api.NodePoolClassKind, api.ClusterProviderConfigKind}
	apiVersions = map[string]string{
		api.NodePoolKind: api.GroupVersion.String(), api.NodePoolClaimKind: api.GroupVersion.String(),
		api.NodePoolClassKind: api.GroupVersion.String(), api.ClusterProviderConfigKind: api.GroupVersion.String(),
		pool.KindSecret: "v1", pool.KindConfigMap: "v1",
	}
)

// checkType tells a slip in one of our types from another project's type, such
// as Karpenter's NodePool.
func checkType(apiVersion, kind string) (field, problem string) {
	group, _, _ := strings.Cut(apiVersion, "/")
	wanted, known := apiVersions[kind]
	switch {
	case known && apiVersion == wanted:
	case known && (apiVersion == "" || prose.Nearest(group, []string{api.GroupVersion.Group}) != "" || !strings.Contains(group, ".")):
		return "apiVersion", fmt.Sprintf("a %s needs %q", kind, wanted)
	case group == api.GroupVersion.Group && kind != api.XNodePoolKind:
		if meant := prose.Nearest(kind, ourKinds); meant != "" {
			return "kind", fmt.Sprintf("unknown kind %q: did you mean %q?", kind, meant)
		}
		return "kind", "must be one of " + strings.Join(ourKinds, ", ")
	case apiVersion == "v1":
		if meant := prose.Nearest(kind, []string{pool.KindSecret, pool.KindConfigMap}); meant != "" {
			return "kind", fmt.Sprintf("unknown kind %q: did you mean %q?", kind, meant)
		}
	}
	return "", ""
}

func (r *reader) object(file, kind string, n *yaml.Node) {
	id := ID{Kind: kind}
	if kind != api.NodePoolClassKind && kind != api.ClusterProviderConfigKind {
		id.Namespace = r.namespace
	}
	c := &converter{source: &source{file: file, lines: map[string]int{"": n.Line}}, secret: kind == pool.KindSecret}
	k := kinds[kind]()
	object, _ := c.convert(n, k.fields, "", 0).(map[string]any)

	var meta metav1.ObjectMeta
	if err := decode(object["metadata"], &meta); err != nil {
		c.faultf("metadata", "%v", err)
	}
	if id.Name = meta.Name; id.Name == "" && c.explains("metadata.name") {
		id.Name = child(child(n, "metadata"), "name").Value // It was refused, but still tells the object.
	}
	if id.Namespace != "" {
		id.Namespace = cmp.Or(meta.Namespace, id.Namespace)
	}
	// The rest of the metadata is a cluster's, and means nothing here.
	meta = metav1.ObjectMeta{Name: id.Name, Namespace: id.Namespace, Labels: meta.Labels, Annotations: meta.Annotations, OwnerReferences: meta.OwnerReferences}
	c.report(validation.ValidateObjectMeta(&meta, id.Namespace != "", validation.NameIsDNSSubdomain, field.NewPath("metadata")))

	c.object = id.String()
	switch kind {
	case api.NodePoolKind, api.NodePoolClaimKind:
		r.addPool(c, kind, meta, object)
	case api.NodePoolClassKind:
		k.admit(c, object)
		class := &api.NodePoolClass{ObjectMeta: meta}
		c.decode("spec", object, &class.Spec)
		c.decode("status", object, &class.Status)
		if r.register(c, id) {
			r.AddClass(class)
		}
	case api.ClusterProviderConfigKind:
		k.admit(c, object)
		r.register(c, id)
	default:
		if data := c.content(kind, object); r.register(c, id) {
			r.AddContent(id.Namespace, pool.Ref{Kind: kind, Name: id.Name}, data)
		}
	}
	for _, fault := range c.faults {
		fault.Object = c.object
		r.Faults = append(r.Faults, fault)
	}
}

func (r *reader) addPool(c *converter, kind string, meta metav1.ObjectMeta, object map[string]any) {
	p := &api.NodePool{TypeMeta: metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: kind}, ObjectMeta: meta}
	// An API server passes over the status of what is applied, so this cannot be a fault.
	if decode(object["status"], &p.Status) != nil {
		p.Status = api.NodePoolStatus{}
	}
	delete(object, "status")
	kinds[kind]().admit(c, object)
	c.decode("spec", object, &p.Spec)

	// A cluster lists both a claim and the pool that it became. The claim stands for both.
	for _, other := range r.Pools {
		switch {
		case PoolID(other) != PoolID(p) || other.Kind == p.Kind:
		case claimed(p):
			return
		case claimed(other):
			delete(r.sources, PoolID(p))
		}
	}
	if r.register(c, PoolID(p)) {
		r.AddPool(p)
	}
}

func claimed(p *api.NodePool) bool {
	owner := metav1.GetControllerOf(p)
	return owner != nil && owner.Kind == api.XNodePoolKind
}

// register reports whether an object is the first of its ID.
func (r *reader) register(c *converter, id ID) bool {
	if id.Name == "" {
		r.Partial = true
		return false
	}
	if first := r.sources[id]; first != nil {
		c.faultf("metadata.name", "%s is also at %s:%d: keep one", first.object, first.file, first.lines[""])
		first.faulty = append(first.faulty, "metadata.name")
		return false
	}
	put(&r.sources, id, c.source)
	return true
}

func decode(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (c *converter) decode(field string, object map[string]any, into any) {
	if err := decode(object[field], into); err != nil {
		if len(c.faults) == 0 {
			c.faultf(field, "%v", err)
		}
		c.faulty = append(c.faulty, field) // What follows the bad value was not read.
	}
}

// content returns the decoded data of a Secret or a ConfigMap.
func (c *converter) content(kind string, object map[string]any) map[string][]byte {
	encoded, plain := "data", "stringData"
	if kind == pool.KindConfigMap {
		encoded, plain = "binaryData", "data"
	}
	data := map[string][]byte{}
	for _, section := range []string{encoded, plain} {
		values, _ := object[section].(map[string]any)
		for key, value := range values {
			text, _ := value.(string)
			if _, twice := data[key]; twice && kind == pool.KindConfigMap {
				c.faultf(section+"."+key, "is also in %s: keep one", encoded)
			}
			var err error
			if section == plain {
				data[key] = []byte(text)
			} else if data[key], err = base64.StdEncoding.DecodeString(text); err != nil {
				c.faultf(section+"."+key, "is not base64: encode it, or move it to %s", plain)
			}
		}
	}
	return data
}
