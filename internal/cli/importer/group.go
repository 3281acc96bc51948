package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	provider "github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// eksDefaultType is what EKS launches if neither the group nor its template names a type.
const eksDefaultType = "t3.medium"

var (
	capacityTypes = map[ekstypes.CapacityTypes]api.CapacityType{
		ekstypes.CapacityTypesSpot: api.CapacitySpot, ekstypes.CapacityTypesCapacityBlock: api.CapacityBlock,
	}
	taintEffects = map[ekstypes.TaintEffect]string{
		ekstypes.TaintEffectNoSchedule: "NoSchedule", ekstypes.TaintEffectPreferNoSchedule: "PreferNoSchedule", ekstypes.TaintEffectNoExecute: "NoExecute",
	}
)

// carryGroup fills in what EKS itself keeps.
func (d *draft) carryGroup() {
	g, spec := &d.group.EKS, &d.pool.Spec
	d.role, d.subnets = value(g.NodeRole), sorted(g.Subnets)
	if spec.InstanceTypes = g.InstanceTypes; len(spec.InstanceTypes) == 0 {
		spec.InstanceTypes = []string{cmp.Or(string(d.group.Template.InstanceType), eksDefaultType)}
	}
	size := value(g.ScalingConfig)
	spec.Size = api.Size{Min: new(value(size.MinSize)), Max: value(size.MaxSize)}
	spec.CapacityType = capacityTypes[g.CapacityType]
	d.carryImage()

	for _, key := range sortedKeys(g.Labels) {
		d.addLabel(key, g.Labels[key])
	}
	for _, t := range g.Taints {
		d.addTaint(api.Taint{Key: value(t.Key), Value: value(t.Value), Effect: taintEffects[t.Effect]})
	}
	if value(value(g.NodeRepairConfig).Enabled) {
		spec.Repair = value(provider.RepairRules(g.NodeRepairConfig))
		spec.Repair.Enabled = new(true)
	}
	update := value(g.UpdateConfig)
	if percent := update.MaxUnavailablePercentage; percent != nil {
		spec.Rollout.MaxUnavailable = new(intstr.FromString(fmt.Sprintf("%d%%", *percent)))
	} else if n := value(update.MaxUnavailable); n > 1 {
		spec.Rollout.MaxUnavailable = new(intstr.FromInt32(n))
	}
	if update.UpdateStrategy == ekstypes.NodegroupUpdateStrategiesMinimal {
		spec.Rollout.Strategy = api.StrategyMinimal
	}
}

func (g *Group) ownImage() bool { return g.Template.ImageId != nil }

// carryImage pins EKS's image at the release that runs. An own AMI is the class's to name.
func (d *draft) carryImage() {
	g, spec := &d.group.EKS, &d.pool.Spec
	if d.group.ownImage() {
		return
	}
	i := slices.IndexFunc(ami.Images, func(image ami.Image) bool { return image.Type == string(g.AmiType) })
	if i < 0 {
		d.faults = append(d.faults, d.group.problem("amiType", "NodePool does not know %s: choose spec.image yourself", g.AmiType))
		// No family has this variant, so the pool cannot start on a wrong image.
		spec.Image.Variant = api.Variant(g.AmiType)
		return
	}
	image := ami.Images[i]
	spec.Image = api.Image{Family: image.Family}
	if image.Variant != api.VariantStandard {
		spec.Image.Variant = image.Variant
	}
	if _, ours := d.group.owner(); !ours && value(g.Version) != d.cluster.Facts.Version {
		d.notef("version", "%s and release %s do not carry over, since EKS creates groups only at the control plane's %s: the handover upgrades these nodes",
			value(g.Version), value(g.ReleaseVersion), d.cluster.Facts.Version)
		return
	}
	spec.KubernetesVersion, spec.Image.Release = value(g.Version), value(g.ReleaseVersion)
}

func (d *draft) addLabel(key, text string) { d.add("labels", &d.pool.Spec.Labels, key, text) }

// add keeps the first value that a key is given, and passes over NodePool's own keys.
func (d *draft) add(field string, to *map[string]string, key, text string) {
	first, given := (*to)[key]
	switch {
	case strings.HasPrefix(key, naming.TagPrefix):
	case given && first != text:
		d.notef(field+"["+key+"]", "is given as %q and as %q: the first is kept", first, text)
	case *to == nil:
		*to = map[string]string{key: text}
	default:
		(*to)[key] = text
	}
}

func (d *draft) addTaint(taint api.Taint) {
	taints := &d.pool.Spec.Taints
	i := slices.IndexFunc(*taints, func(t api.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect })
	if i < 0 {
		*taints = append(*taints, taint)
	} else if first := (*taints)[i].Value; first != taint.Value {
		d.notef("taints["+taint.Key+"]", "is given as %q and as %q: the first is kept", first, taint.Value)
	}
}

// carryTags joins those of the group, of what it launches and of its Auto Scaling
// group, since a pool has one set for all.
func (d *draft) carryTags() {
	g := d.group
	var eksctl []string
	add := func(key, text string) {
		if strings.Contains(key, "eksctl.") {
			eksctl = append(eksctl, key)
		} else if !d.setAnyway(key) {
			d.add("tags", &d.pool.Spec.Tags, key, text)
		}
	}
	for _, spec := range g.Template.TagSpecifications {
		for _, tag := range spec.Tags {
			add(value(tag.Key), value(tag.Value))
		}
	}
	for _, key := range sortedKeys(g.EKS.Tags) {
		add(key, g.EKS.Tags[key])
	}
	for _, tag := range g.Scaling.Tags {
		add(value(tag.Key), value(tag.Value))
	}
	if len(eksctl) > 0 {
		d.notef("tags", "%s do not carry over, so that eksctl does not take the new group for its own", strings.Join(sorted(eksctl), ", "))
	}
}

// setAnyway reports whether EKS or NodePool gives the new group such a tag.
func (d *draft) setAnyway(key string) bool {
	const autoscaler = naming.AutoscalerPrefix
	spec := &d.pool.Spec
	if label, ok := strings.CutPrefix(key, autoscaler+"node-template/label/"); ok {
		return spec.Labels[label] != "" || strings.HasPrefix(label, naming.TagPrefix)
	}
	if taint, ok := strings.CutPrefix(key, autoscaler+"node-template/taint/"); ok {
		return slices.ContainsFunc(spec.Taints, func(t api.Taint) bool { return t.Key == taint })
	}
	if _, ours := d.group.owner(); ours {
		// A hint may be the pool's own tag, but then the node group has it too.
		_, own := d.group.EKS.Tags[key]
		if !own && (key == "Name" || strings.HasPrefix(key, autoscaler)) {
			return true
		}
	}
	return slices.Contains([]string{
		"eks:cluster-name", "eks:nodegroup-name", "kubernetes.io/cluster/" + d.cluster.Name, autoscaler + "enabled", autoscaler + d.cluster.Name,
	}, key)
}
