package class

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// A lookup is one image for one Kubernetes version.
type lookup struct {
	step string
	// version is empty for an image that is the same for all.
	version string
	// parameter holds the release of one of EKS's images, or else an AMI's ID.
	parameter string
	// asked is what the spec says of the image.
	asked api.ImageFacts
}

func imageStep(i int) string { return fmt.Sprintf("spec.images[%d]", i) }

// lookups lists every image for the cluster's version, and for the older versions
// that nodes may have. Of EKS's many, only those in use get the older ones.
func lookups(own []api.ClassImage, groups []mr.NodeGroup, clusterVersion string) []lookup {
	var all []lookup
	for age, version := range ami.Supported(clusterVersion) {
		var older string
		if age > 0 {
			older = version
		}
		for _, image := range ami.Images {
			l := lookup{
				step: stepReleases, version: version, parameter: strings.ReplaceAll(image.ReleaseParameter, ami.VersionPlaceholder, version),
				asked: api.ImageFacts{Name: image.Type, KubernetesVersion: older},
			}
			if l.parameter != "" && image.ExistsFor(version) && (age == 0 || inUse(groups, image.Type, version)) && !slices.Contains(all, l) {
				all = append(all, l)
			}
		}
		for i, image := range own {
			l := lookup{
				step: imageStep(i), parameter: strings.ReplaceAll(image.SSMParameter, ami.VersionPlaceholder, version),
				asked: api.ImageFacts{Name: image.Name, KubernetesVersion: older, ID: image.ID, SSMParameter: image.SSMParameter},
			}
			if l.parameter != image.SSMParameter {
				l.version = version
			}
			if age == 0 || l.version != "" {
				all = append(all, l)
			}
		}
	}
	return all
}

func inUse(groups []mr.NodeGroup, amiType, version string) bool {
	return slices.ContainsFunc(groups, func(g mr.NodeGroup) bool {
		spec := g.Spec.ForProvider
		return spec.AMIType == amiType && (g.Status.AtProvider.KubernetesVersion == version || (spec.Target != nil && spec.Target.KubernetesVersion == version))
	})
}

// readImages lists the images that exist.
func (r *reading) readImages(ctx context.Context) {
	if r.cluster == nil {
		r.incomplete = true
		return
	}
	all := lookups(r.class.Spec.Images, r.groups, r.cluster.Version)
	found := answers{values: map[string]string{}, errs: map[string]error{}, offer: r.offer}
	if r.conn != nil {
		found.read(ctx, r.conn, all)
	}
	for _, l := range all {
		facts, exists := found.facts(l)
		if r.conn == nil || !r.passed(l.step, found.errs[l.step]) {
			facts, exists = r.lastFacts(l)
		}
		if exists {
			r.images = append(r.images, facts)
		}
	}
}

// recorded returns what the status has for a look-up. The facts of an image that has since been
// edited, or of another Kubernetes version, do not count.
func (r *reading) recorded(l lookup) (facts api.ImageFacts, exists bool) {
	last := r.class.Status
	for _, f := range last.Images {
		if last.Cluster != nil && l.isOf(f) && (l.version == "" || l.version == cmp.Or(f.KubernetesVersion, last.Cluster.Version)) {
			f.KubernetesVersion = l.asked.KubernetesVersion
			return f, true
		}
	}
	return api.ImageFacts{}, false
}

func (l lookup) isOf(f api.ImageFacts) bool {
	return f.Name == l.asked.Name && f.SSMParameter == l.asked.SSMParameter && (l.asked.ID == "" || f.ID == l.asked.ID)
}

// lastFacts returns what stands in for a look-up that has failed.
func (r *reading) lastFacts(l lookup) (facts api.ImageFacts, exists bool) {
	if facts, exists = r.recorded(l); exists {
		return facts, true
	}
	if last := r.class.Status; last.Cluster != nil {
		// An image with no facts was not found, if it was looked for.
		lookedFor := last.ObservedGeneration == r.class.Generation || slices.ContainsFunc(last.Images, l.isOf)
		if (lookedFor || l.step == stepReleases) && (l.version == "" || ami.Compare(l.version, last.Cluster.Version) <= 0) {
			return api.ImageFacts{}, false
		}
	}
	r.incomplete = true
	// A pool that keeps its AMI does without an image that was not found. For one that is
	// listed with no AMI it waits, since its root device is still to be learnt.
	return l.asked, l.asked.SSMParameter != ""
}

// answers are what SSM and EC2 said of some look-ups.
type answers struct {
	values map[string]string
	amis   map[string]aws.Image
	// errs has the steps that failed.
	errs map[string]error
	// offer applies the class's rules for releases to the newest.
	offer func(l lookup, newest string) fleet.Offer
}

func (a *answers) read(ctx context.Context, conn *aws.Client, all []lookup) {
	parameters := map[string][]string{}
	for _, l := range all {
		if l.parameter != "" {
			parameters[l.step] = append(parameters[l.step], l.parameter)
		}
	}
	a.readParameters(ctx, conn, parameters, slices.Sorted(maps.Keys(parameters)))

	var ids, steps []string
	for _, l := range all {
		if id := a.offered(l).ID; strings.HasPrefix(id, "ami-") {
			ids, steps = append(ids, id), append(steps, l.step)
		}
	}
	var err error
	a.amis, err = conn.Images(ctx, ids)
	for _, step := range steps {
		a.errs[step] = cmp.Or(a.errs[step], err)
	}
}

// readParameters asks for those of several steps together. SSM refuses a whole call for
// one parameter, so after a refusal each step asks for its own.
func (a *answers) readParameters(ctx context.Context, conn *aws.Client, parameters map[string][]string, steps []string) {
	var names []string
	for _, step := range steps {
		names = append(names, parameters[step]...)
	}
	values, err := conn.Parameters(ctx, names)
	maps.Copy(a.values, values)
	for _, step := range steps {
		if err != nil && !aws.IsTransient(err) && len(steps) > 1 {
			a.readParameters(ctx, conn, parameters, []string{step})
		} else {
			a.errs[step] = err
		}
	}
}

// offered returns a look-up's facts, but for those from EC2. An AMI that is held back stays
// if there is no other, for the sake of those.
func (a *answers) offered(l lookup) api.ImageFacts {
	facts, newest := l.asked, a.values[l.parameter]
	if newest == "" {
		return facts
	}
	offer := a.offer(l, newest)
	if facts.Proven, facts.Previous = offer.Proven, offer.Previous; offer.Release != newest {
		facts.Newest = newest
	}
	if l.step == stepReleases {
		facts.Release = offer.Release
	} else {
		facts.ID = cmp.Or(offer.Release, newest)
	}
	return facts
}

func (a *answers) facts(l lookup) (facts api.ImageFacts, exists bool) {
	if facts = a.offered(l); l.step == stepReleases {
		return facts, a.values[l.parameter] != ""
	}
	image, exists := a.amis[facts.ID]
	facts.Architecture, facts.RootDeviceName = image.Architecture, image.RootDeviceName
	return facts, exists
}
