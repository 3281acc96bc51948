package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// resolveImage returns the name of the image's root device.
func (r *resolver) resolveImage(p *Resolved) string {
	p.Boot.Arch = r.arch()
	if r.spec.Image.Name != "" {
		return r.resolveClassImage(p)
	}
	r.resolveEKSImage(p)
	return p.Boot.Traits().RootDevice
}

func (r *resolver) arch() string {
	types := r.spec.InstanceTypes
	if len(types) == 0 {
		return ArchX86
	}
	arch := ami.Arch(types[0])
	if i := slices.IndexFunc(types, func(t string) bool { return ami.Arch(t) != arch }); i >= 0 {
		r.faults.Add("spec.instanceTypes", "%s is %s but %s is %s, and one image cannot boot both: use a pool for each", types[0], arch, types[i], ami.Arch(types[i]))
	}
	return arch
}

// askedVersion returns the Kubernetes version that the spec asks for, if any.
func (r *resolver) askedVersion() string {
	cluster, asked := r.facts.Cluster.Version, r.spec.KubernetesVersion
	if asked == api.VersionCluster {
		return cluster
	}
	if ami.Compare(asked, cluster) > 0 {
		r.faults.Add("spec.kubernetesVersion", "%s is ahead of the control plane: upgrade the cluster first, or use %s", asked, cluster)
	}
	return asked
}

// imageFacts returns what the class knows of an image for a Kubernetes version.
func (r *resolver) imageFacts(name, version string) api.ImageFacts {
	cluster := r.facts.Cluster.Version
	for _, facts := range r.facts.Images {
		if facts.Name == name && cmp.Or(facts.KubernetesVersion, cluster) == cmp.Or(version, cluster) {
			return facts
		}
	}
	return api.ImageFacts{}
}

func (r *resolver) resolveClassImage(p *Resolved) (rootDevice string) {
	spec := r.spec.Image
	p.Shape.AMIType, p.Boot.SelfJoin = mr.AMITypeCustom, true
	i := slices.IndexFunc(r.class.Images, func(image api.ClassImage) bool { return image.Name == spec.Name })
	if i < 0 {
		names := make([]string, len(r.class.Images))
		for i, image := range r.class.Images {
			names[i] = image.Name
		}
		r.faults.Add("spec.image.name", "class %q has no image %q: choose from %v", r.Class.Name, spec.Name, names)
		return ""
	}
	image := r.class.Images[i]
	p.Boot.Family = image.Family
	if spec.Family != "" || spec.Variant != "" {
		r.faults.Add("spec.image", "the class says what a named image is: remove family and variant")
	}
	if spec.Release != "" && spec.Release != api.ReleaseLatest {
		r.faults.Add("spec.image.release", "only EKS's images have releases to pin: use Latest, or remove it to keep what runs")
	}

	source := resolved.ImageSource{Name: image.Name, Kind: string(image.Family) + " " + p.Boot.Arch}
	if strings.Contains(image.SSMParameter, ami.VersionPlaceholder) {
		_, running := r.runningImage(source)
		source.Version = cmp.Or(r.askedVersion(), running, r.facts.Cluster.Version)
	} else if r.Pool.Spec.KubernetesVersion != "" {
		r.faults.Add("spec.kubernetesVersion", "image %q is one AMI, which decides the version: remove this field", image.Name)
	}

	facts := r.imageFacts(image.Name, source.Version)
	// The class lists an image that it could not read without an AMI, and facts of another
	// parameter are another image's. Going on with neither would guess at the root device, and roll.
	reported := r.facts.ObservedGeneration > 0
	unread := reported && facts.Name != "" && image.ID == "" && (facts.ID == "" || facts.SSMParameter != image.SSMParameter)
	p.KubernetesVersion = source.Version
	running, _ := r.runningImage(source)
	r.chooseAMI(p, image, facts, running)
	switch {
	case unread || p.Machine.ImageID == "" || (reported && image.ID != "" && facts.ID != image.ID):
		r.notRead("spec.image.name", describeImage(image, source.Version))
	case facts.Architecture != "" && facts.Architecture != p.Boot.Arch:
		r.faults.Add("spec.instanceTypes", "are %s, but image %q is %s: change one of them", p.Boot.Arch, image.Name, facts.Architecture)
	}
	p.Sources.Image = source
	return cmp.Or(facts.RootDeviceName, p.Boot.Traits().RootDevice)
}

func describeImage(image api.ClassImage, version string) string {
	if image.ID != "" {
		return fmt.Sprintf("AMI %s of image %q", image.ID, image.Name)
	}
	return fmt.Sprintf("the AMI of image %q from SSM parameter %s", image.Name, strings.ReplaceAll(image.SSMParameter, ami.VersionPlaceholder, version))
}

// runningImage returns the AMI that runs from a source, and the Kubernetes
// version that it was looked up for. Where either has no version, any will do.
func (r *resolver) runningImage(source resolved.ImageSource) (id, version string) {
	for _, image := range r.Running.Images {
		if image.Asked && len(r.Running.Groups) == 0 && r.holdsBack() {
			continue // A new pool has nothing to keep, and may have waited for another AMI.
		}
		version, same := change.SameImage(image.Fingerprint, source)
		if same && (version == "" || source.Version == "" || version == source.Version) {
			return image.ID, version
		}
	}
	return "", ""
}

func (r *resolver) resolveEKSImage(p *Resolved) {
	family := cmp.Or(r.spec.Image.Family, ami.DefaultFamily)
	variant := cmp.Or(r.spec.Image.Variant, ami.DefaultVariant(family))
	p.Boot.Family, p.Boot.Variant = family, variant
	version, release := r.spec.KubernetesVersion, r.spec.Image.Release
	p.FollowsRelease = release == api.ReleaseLatest || release != r.Pool.Spec.Image.Release
	p.FollowsVersion = version == api.VersionCluster || version != r.Pool.Spec.KubernetesVersion || (p.FollowsRelease && release != api.ReleaseLatest)
	image, found := ami.Find(family, variant, p.Boot.Arch)
	if !found {
		if variants := ami.Variants(family, p.Boot.Arch); len(variants) > 0 {
			r.faults.Add("spec.image.variant", "%s has no variant %s for %s: choose from %v", family, variant, p.Boot.Arch, variants)
		} else {
			r.faults.Add("spec.image.family", "EKS has no %s image for %s: use other instance types, or one of the class's images by name", family, p.Boot.Arch)
		}
		return
	}
	p.Shape.AMIType = image.Type
	if form := ami.TraitsOf(family).Release; release != "" && release != api.ReleaseLatest && !form.Pattern.MatchString(release) {
		r.faults.Add("spec.image.release", "%s is not a release of %s: write it like %s", release, family, form.Example)
		return
	}

	own, other := r.runningGroups(p)
	r.resolveVersion(p, image, own, other)

	// A replacement keeps its predecessor's release where it can.
	var kept string
	g := own
	if own.Name == "" {
		g = other
	}
	if g.AMIType == image.Type && g.KubernetesVersion == p.KubernetesVersion {
		kept = g.Release
	}
	r.chooseRelease(p, image, kept)
	p.Boot.Release = cmp.Or(p.Target.Release, kept, p.Target.FirstRelease, p.LatestRelease)
}

// runningGroups returns the running group that is taken for the pool's own, and another.
func (r *resolver) runningGroups(p *Resolved) (own, other RunningGroup) {
	var name string
	if same := ofShape(r.Running.Groups, p); r.nth < len(same) {
		name = same[r.nth].Name
	}
	for _, g := range r.Running.Groups {
		if g.Name == name {
			own = g
		} else if other.Name == "" {
			other = g
		}
	}
	return own, other
}

func (r *resolver) resolveVersion(p *Resolved, image ami.Image, own, other RunningGroup) {
	cluster, asked := r.facts.Cluster.Version, r.askedVersion()
	if r.spec.KubernetesVersion == api.VersionCluster {
		asked = ami.Newer(asked, own.KubernetesVersion) // The class's status may trail an upgrade.
	}
	if pinned := ami.VersionOf(image.Family, r.spec.Image.Release); pinned != "" {
		if asked != "" && asked != pinned || ami.Compare(pinned, cluster) > 0 {
			r.faults.Add("spec.image.release", "%s is for Kubernetes %s, not %s: choose a release for that version", r.spec.Image.Release, pinned, cmp.Or(asked, cluster))
		}
		asked = pinned
	}
	p.Target.KubernetesVersion = asked
	p.KubernetesVersion = cmp.Or(asked, own.KubernetesVersion, cluster)

	if own.Name == "" && other.Name != "" && p.KubernetesVersion != cluster {
		r.faults.Add("spec.kubernetesVersion", "this edit needs a new node group, which EKS creates only at the control plane's %s: move the version, and any pinned release, to that", cluster)
	}
	if first, last := image.Versions(); !image.ExistsFor(p.KubernetesVersion) {
		if last != "" {
			r.faults.Add("spec.image.family", "%s ends at Kubernetes %s, and these nodes would be %s: use AL2023, or set kubernetesVersion if the pool already runs", image.Family, last, p.KubernetesVersion)
		} else {
			r.faults.Add("spec.image.variant", "%s needs Kubernetes %s, and these nodes would be %s: use an earlier edition", image.Variant, first, p.KubernetesVersion)
		}
	}
}
