package pool

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/release"
)

// An offer is what a class has for one image.
type offer struct {
	// latest is what Latest stands for, and newest what AWS has.
	latest, newest string
	// unproven is true while the class follows another in which nothing has proved itself.
	// latest is then only for a pool that has nothing to keep.
	unproven bool
}

func (r *resolver) offerOf(facts api.ImageFacts, rules release.Rules) offer {
	o := offer{latest: cmp.Or(facts.Release, facts.ID), unproven: r.class.Releases.Follow != nil && !facts.Proven}
	if o.newest = cmp.Or(facts.Newest, o.latest); !rules.Usable(o.latest) || o.latest == facts.Newest {
		o.latest = ""
	}
	return o
}

// runs reports whether something is true of the release of any group of an AMI type.
func (r *resolver) runs(amiType string, is func(string) bool) bool {
	return slices.ContainsFunc(r.Running.Groups, func(g RunningGroup) bool { return g.AMIType == amiType && is(g.Release) })
}

// chooseRelease decides which release of one of EKS's images a pool asks for. kept is
// the one that it has if it asks for none, and is empty where EKS would choose.
func (r *resolver) chooseRelease(p *Resolved, image ami.Image, kept string) {
	asked, rules := r.spec.Image.Release, release.OfFamily(r.Class, image.Family)
	o := r.offerOf(r.imageFacts(image.Type, p.KubernetesVersion), rules)
	p.Standing.Pinned, p.Standing.Keeps = asked != "" && asked != api.ReleaseLatest, asked == ""

	// The class's status may trail what EKS chose, and Latest never goes back.
	if p.LatestRelease = o.latest; rules.Usable(kept) && (o.unproven || ami.Compare(kept, o.latest) >= 0) {
		p.LatestRelease = kept
	}
	// A pool that a requirement has taken past its pin does not go back for the next one.
	passed := rules.Unmet(asked) != nil && ami.Compare(kept, asked) > 0
	switch {
	case p.Standing.Pinned && rules.Usable(asked) && !rules.Overdue(asked) && !passed:
		p.Target.Release = asked
		return
	case p.Standing.Pinned:
		p.Warnings = append(p.Warnings, r.releaseField()+": the class blocks "+asked+" or requires a newer release, so this pin no longer holds: move it, or remove it")
	case asked != api.ReleaseLatest:
	case image.ReleaseParameter == "":
		if r.Pool.Spec.Image.Release != "" {
			r.faults.Add("spec.image.release", "AWS does not publish the newest release of %s: pin one, or remove this field", image.Family)
		}
	case kept != "" || (!o.unproven && (p.Target.KubernetesVersion != "" || len(r.Running.Groups) > 0)):
		// With neither, a group of an older version may exist that we have yet to see.
		p.Target.Release = p.LatestRelease
	}

	switch has := cmp.Or(p.Target.Release, kept); {
	case has == "":
		r.chooseFirstRelease(p, rules, o)
	case rules.Behind(has) || r.runs(image.Type, rules.Behind):
		// A successor that has a good release names it too, or its change would get another ID.
		if to := moveTo(has, rules, o); to != "" {
			p.Target.Release, p.FollowsRelease, p.Moved = to, true, to != p.Target.Release
			p.Overdue = r.runs(image.Type, rules.Overdue) && !rules.Overdue(to)
		}
	}
}

// moveTo returns the release for a pool that is behind, or nothing if there is none. Once
// a requirement is due, the newest will do even if it has not proved itself.
func moveTo(has string, rules release.Rules, o offer) string {
	switch {
	case rules.Good(has):
		return has
	case rules.Good(o.latest):
		return o.latest
	case rules.Overdue(has) && rules.Good(o.newest):
		return o.newest
	case !rules.Usable(has):
		return o.latest
	default:
		return ""
	}
}

// chooseFirstRelease keeps EKS from choosing a release that the class holds back. It asks for
// none, since after a rebuild a group may run that has yet to be seen.
func (r *resolver) chooseFirstRelease(p *Resolved, rules release.Rules, o offer) {
	if !r.holdsBack() {
		return
	}
	if p.Target.FirstRelease = cmp.Or(moveTo(o.latest, rules, o), o.latest); p.Target.FirstRelease == "" {
		p.BlockedRelease = o.newest
	}
}

// holdsBack reports whether the class may offer another release than the newest.
func (r *resolver) holdsBack() bool {
	return r.class.Releases.Follow != nil || len(r.class.Releases.Blocked) > 0
}

// chooseAMI decides which AMI of one of the class's images a pool asks for.
func (r *resolver) chooseAMI(p *Resolved, image api.ClassImage, facts api.ImageFacts, running string) {
	rules := release.OfImage(r.Class, image.Name)
	o := r.offerOf(facts, rules)
	if image.ID != "" {
		o = offer{newest: image.ID}
		if rules.Usable(image.ID) {
			o.latest = image.ID
		}
	}
	p.Standing.Image, p.Standing.Keeps = image.Name, image.ID == "" && r.spec.Image.Release == ""
	// What stands in for a blocked AMI may be older than the one that runs.
	standsIn := o.latest != o.newest && !facts.Proven
	p.KeepsImage = p.Standing.Keeps || o.unproven || standsIn
	p.LatestRelease = cmp.Or(o.latest, o.newest)

	has := p.LatestRelease
	if p.KeepsImage && rules.Usable(running) {
		has = running
	} else if p.KeepsImage && o.latest == "" {
		has = cmp.Or(running, has)
	}
	if unmet := rules.Unmet(has); unmet != nil {
		switch {
		case rules.Good(o.latest) && !o.unproven:
			has = o.latest
		case rules.Usable(unmet.ID):
			has = unmet.ID
		}
		p.Moved = true
	}
	p.Machine.ImageID, p.Moved = has, p.Moved || release.Blocked(r.Class, running)
	p.Overdue = r.runs(p.Shape.AMIType, rules.Overdue) && !rules.Overdue(has)
	held := release.Blocked(r.Class, has) || (o.latest == "" && has == o.newest)
	if held && !r.runs(p.Shape.AMIType, func(id string) bool { return id == has }) {
		p.BlockedRelease = has
	}
	for i, required := range r.class.Releases.Required {
		if required.Image == image.Name && i < len(r.facts.Required) && r.facts.Required[i].Unread {
			r.notRead(fmt.Sprintf("class.releases.required[%d].id", i), "AMI "+required.ID)
		}
	}
}

// checkRequired refuses a requirement that could never apply.
func (r *resolver) checkRequired() {
	for i, required := range r.class.Releases.Required {
		field := fmt.Sprintf("class.releases.required[%d]", i)
		switch {
		case required.Image == "" && !ami.FromEKS(required.Family):
			r.faults.Add(field+".family", "EKS has no releases of %s: name one of the class's images, and an id", required.Family)
		case required.Image != "" && !slices.ContainsFunc(r.class.Images, func(image api.ClassImage) bool { return image.Name == required.Image }):
			r.faults.Add(field+".image", "the class has no image %q: correct the name, or remove the entry", required.Image)
		}
	}
}

// warnOfRelease says where a pinned release misses a pool, or would keep it from being created. The
// second is no fault: after a rebuild, a pool that runs looks new for a moment.
func (r *resolver) warnOfRelease(p *Resolved) {
	pinned, cluster := r.class.Defaults.Image.Release, r.facts.Cluster.Version
	if pinned != "" && r.spec.Image.Release == "" {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"class.defaults.image.release: %s is for another image, so this pool keeps what it runs: set its own image.release, or use the class's releases.required", pinned))
	}
	if version := ami.VersionOf(p.Boot.Family, r.spec.Image.Release); version != "" && ami.Compare(version, cluster) < 0 && len(r.Running.Groups) == 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"%s: %s is for Kubernetes %s, and EKS creates a node group only at the control plane's %s: unless this pool runs already, choose a release for that", r.releaseField(), r.spec.Image.Release, version, cluster))
	}
}

func (r *resolver) releaseField() string {
	if r.Pool.Spec.Image.Release == "" {
		return "class.defaults.image.release"
	}
	return "spec.image.release"
}

// liftBrakes lets a patch that is overdue pass the pool's own pause and windows, unless
// they also hold back a replacement that would override disruption budgets.
func liftBrakes(p *Resolved, running Running) {
	replaces := len(running.Groups) > 0 && running.Groups[0].Name != p.Group
	if p.Overdue && (p.Drain.ClusterAccess || !replaces) {
		p.Target.Gate.Paused, p.Target.Gate.MaintenanceWindows = false, nil
	}
}
