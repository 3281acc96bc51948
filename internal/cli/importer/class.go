package importer

import (
	"cmp"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
)

// classFor returns a class that offers what some pools need and no more, and
// has each pool name its choices.
func classFor(drafts []*draft) *api.NodePoolClass {
	c, o := drafts[0].cluster, drafts[0].options
	spec := api.NodePoolClassSpec{
		Region: c.Region, ClusterName: c.Name, Storage: api.Storage{Bucket: o.Bucket},
		ClusterAccess: &api.ClusterAccess{Source: api.AccessEKS},
		NodeRoleARN:   commonest(drafts, func(d *draft) string { return d.role }).role,
		SubnetIDs:     commonest(drafts, func(d *draft) string { return strings.Join(d.subnets, " ") }).subnets,
	}
	if slices.ContainsFunc(drafts, func(d *draft) bool { return !slices.Contains(d.securityGroups, c.Facts.SecurityGroupID) }) {
		spec.AttachClusterSecurityGroup = new(false)
	}
	for _, d := range drafts {
		d.chooseRole(&spec)
		d.chooseSubnets(&spec)
		d.chooseSecurityGroups(&spec)
		d.chooseImage(&spec)
		spec.Policy.Namespaces = sorted(append(spec.Policy.Namespaces, d.name.namespace))
		for _, f := range change.Fields {
			if f.Capability != "" && f.Uses(&d.pool.Spec) && !slices.Contains(spec.Policy.Allow, f.Capability) {
				spec.Policy.Allow = append(spec.Policy.Allow, f.Capability)
			}
		}
		if _, ours := d.group.owner(); !ours {
			spec.Handovers = append(spec.Handovers, api.Handover{NodeGroup: d.group.Name, To: d.name.namespace + "/" + d.name.name})
		}
	}
	slices.Sort(spec.Policy.Allow)
	return &api.NodePoolClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.NodePoolClassKind},
		ObjectMeta: metav1.ObjectMeta{Name: o.Class},
		Spec:       spec,
	}
}

// commonest returns the first draft that has the key which most have.
func commonest(drafts []*draft, key func(*draft) string) *draft {
	count := map[string]int{}
	for _, d := range drafts {
		count[key(d)]++
	}
	return slices.MaxFunc(drafts, func(a, b *draft) int { return count[key(a)] - count[key(b)] })
}

// offer returns the name of the entry that matches. If none does, it adds one under a free name.
func offer[T any](list *[]T, wanted string, nameOf func(T) string, matches func(T) bool, entry func(name string) T) string {
	if i := slices.IndexFunc(*list, matches); i >= 0 {
		return nameOf((*list)[i])
	}
	name := freeName(validName(wanted), func(name string) bool {
		return slices.ContainsFunc(*list, func(other T) bool { return nameOf(other) == name })
	})
	*list = append(*list, entry(name))
	return name
}

func (d *draft) chooseRole(class *api.NodePoolClassSpec) {
	if d.pool.Spec.NodeRole = ""; d.role != class.NodeRoleARN {
		d.pool.Spec.NodeRole = offer(&class.OptionalNodeRoles, cmp.Or(validName(terraformSuffix.ReplaceAllString(path.Base(d.role), "")), d.name.name),
			func(r api.NodeRole) string { return r.Name },
			func(r api.NodeRole) bool { return r.ARN == d.role },
			func(name string) api.NodeRole { return api.NodeRole{Name: name, ARN: d.role} })
	}
}

func (d *draft) chooseSubnets(class *api.NodePoolClassSpec) {
	if d.pool.Spec.Subnets = ""; !slices.Equal(d.subnets, class.SubnetIDs) {
		d.pool.Spec.Subnets = offer(&class.OptionalSubnets, d.name.name,
			func(s api.SubnetSet) string { return s.Name },
			func(s api.SubnetSet) bool { return slices.Equal(s.IDs, d.subnets) },
			func(name string) api.SubnetSet { return api.SubnetSet{Name: name, IDs: d.subnets} })
	}
}

func (d *draft) chooseSecurityGroups(class *api.NodePoolClassSpec) {
	d.pool.Spec.SecurityGroups = nil
	for _, id := range d.securityGroups {
		wanted := id
		if id == d.cluster.Facts.SecurityGroupID {
			if wanted = "cluster"; class.AttachClusterSecurityGroup == nil {
				continue
			}
		}
		d.pool.Spec.SecurityGroups = append(d.pool.Spec.SecurityGroups, offer(&class.OptionalSecurityGroups, wanted,
			func(g api.SecurityGroup) string { return g.Name },
			func(g api.SecurityGroup) bool { return g.ID == id },
			func(name string) api.SecurityGroup { return api.SecurityGroup{Name: name, ID: id} }))
	}
}

func (d *draft) chooseImage(class *api.NodePoolClassSpec) {
	if id := value(d.group.Template.ImageId); id != "" {
		d.pool.Spec.Image.Name = offer(&class.Images, d.name.name,
			func(i api.ClassImage) string { return i.Name },
			func(i api.ClassImage) bool { return i.ID == id && i.Family == d.family },
			func(name string) api.ClassImage { return api.ClassImage{Name: name, Family: d.family, ID: id} })
	}
}
