package simulation

import (
	"fmt"
	"os"
	"slices"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

type action struct {
	name   string
	weight int
	// asks is true if it may lead to a roll or a replacement.
	asks bool
	do   func(*history, *poolModel)
}

var (
	editFile  = edit(func(_ *history, n *nodes) { n.file++ })
	editTypes = edit(func(h *history, n *nodes) {
		n.types = pick(h, []string{"m5.large", "m6i.large"}, []string{"c6i.large"}, []string{"m5.large", "r6i.large"})
	})
)

var actions = []action{
	{"edit a file", 8, true, editFile},
	{"rotate the Secret", 3, true, edit(func(_ *history, n *nodes) { n.secret++ })},
	{"move the payload", 1, true, edit(func(_ *history, n *nodes) { n.inS3 = !n.inS3 })},
	{"grow the disk", 1, true, edit(func(_ *history, n *nodes) { n.disk++ })},
	{"change a tag", 2, true, edit(func(_ *history, n *nodes) { n.tag++ })},
	{"change instance types", 5, true, editTypes},
	{"change the image", 2, true, func(h *history, p *poolModel) {
		p.mayUpgrade = true
		edit(func(h *history, n *nodes) { n.image = pick(h, "", "golden", "flatcar") })(h, p)
	}},
	{"revert", 8, true, (*history).revert},
	{"edit the class", 3, true, (*history).editClass},
	{"override", 1, true, (*history).force},
	{"delete or recreate", 3, true, (*history).recreate},
	{"follow the newest image, or stop", 1, true, func(h *history, p *poolModel) {
		p.latest, p.mayUpgrade = !p.latest, true
		h.ask(p)
	}},
	{"repoint the Auto Scaling group", 1, true, onGroup(func(h *history, p *poolModel, g awssim.Group) {
		p.asked++
		_ = h.AWS.Repoint(g.Cluster, g.Name, "", 0)
	})},

	{"fail a roll, and revert behind a brake", 2, true, (*history).failAndRevert},
	{"queue an edit, and break the spec", 2, true, (*history).queueAndBreak},
	{"delete the successor of a replacement", 1, true, (*history).breakSuccessor},
	{"ask two control planes for other types", 1, true, (*history).diverge},
	{"pause the leader over an edit", 3, true, func(h *history, p *poolModel) {
		h.pauseLeader(p)
		pick(h, editFile, editTypes)(h, p)
	}},

	{"fail a roll", 5, false, fail(awssim.VersionUpdate)},
	{"fail a creation", 2, false, fail(awssim.Creation)},
	{"fail a deletion", 1, false, fail(awssim.Deletion)},
	{"resize", 3, false, tweak(func(h *history, p *poolModel) { p.min, p.max = pick[int32](h, 0, 1, 2, 3), pick[int32](h, 3, 4, 6) })},
	{"relabel", 2, false, func(h *history, p *poolModel) {
		if p.image == "" {
			tweak(func(_ *history, p *poolModel) { p.label++ })(h, p)
		}
	}},
	{"reorder lists", 1, false, tweak(func(_ *history, p *poolModel) { p.reversed = !p.reversed })},
	{"change the history limit", 1, false, tweak(func(h *history, p *poolModel) { p.history = pick[int32](h, 0, 1, 2) })},
	{"change the deletion policy", 1, false, tweak(func(_ *history, p *poolModel) { p.orphan = !p.orphan })},
	{"pause or resume", 2, false, tweak(func(_ *history, p *poolModel) { toggle(&p.pausedAt) })},
	{"add or drop a window", 1, false, tweak(func(_ *history, p *poolModel) { toggle(&p.windowedAt) })},
	{"break or fix the spec", 2, false, tweak(func(_ *history, p *poolModel) { toggle(&p.invalidAt) })},
	{"tighten or loosen the policy", 1, false, tweakClass(func(c *classModel) { toggle(&c.strictAt) })},
	{"pause or resume the class", 1, false, tweakClass(func(c *classModel) { toggle(&c.pausedAt) })},
	{"hide the class's facts", 1, false, (*history).outage},
	{"brake an invalid pool", 2, false, (*history).brakeInvalid},
	{"delete under Orphan, and create again", 2, false, (*history).abandon},
	{"lose a package or a CRD", 4, false, (*history).losePackage},
	{"repair", 1, false, func(h *history, _ *poolModel) { h.Repair() }},
	{"restore a dump", 2, false, (*history).restore},
	{"lose references", 2, false, (*history).loseReferences},
	{"delete resources by hand", 2, false, (*history).deleteByHand},
	{"start a second control plane", 3, false, (*history).secondPlane},
	{"pause the leader", 1, false, (*history).pauseLeader},
	{"rotate the token", 2, false, tweak(func(_ *history, p *poolModel) { p.token += min(p.token, 1) })},
	{"scale", 4, false, onGroup(func(h *history, p *poolModel, g awssim.Group) {
		p.scaledAt = time.Now()
		_ = h.AWS.Scale(g.Cluster, g.Name, h.rand.Int32N(6))
	})},
	{"launch and reboot nodes", 2, false, func(h *history, _ *poolModel) { h.AWS.Launch(); h.AWS.Reboot() }},
	{"publish images", 2, false, (*history).publish},
	{"upgrade the cluster", 1, false, (*history).upgradeCluster},
	{"restart the provider", 2, false, func(h *history, _ *poolModel) { h.RestartProvider(pick(h, time.Second, 2*time.Minute)) }},
	{"upgrade this project", 2, false, (*history).upgradeProject},
	{"rebuild the control plane", 3, false, (*history).rebuild},
	{"drift in the console", 2, false, onGroup((*history).drift)},
	{"spoil a live object", 2, false, onGroup((*history).spoil)},
}

// focus names an action that is drawn half of the time, if it is not empty.
var focus = os.Getenv("FOCUS")

func isFocus(a action) bool { return a.name == focus }

func (h *history) act(harmless bool) {
	all := actions
	if h.Cluster != nil {
		all = slices.Concat(actions, clusterActions, clusterActions)
		h.noteHealth(h.AWS.Snapshot())
		h.drains.unrecovered = nil
	}
	if harmless {
		all = slices.DeleteFunc(slices.Clone(all), func(a action) bool { return a.asks })
	}
	a, p := h.draw(all), pick(h, h.pools...)
	if h.pause != nil && h.pause.Begun() && h.chance(0.4) {
		h.wakeLeader()
	}
	if h.old != nil && h.chance(0.5) {
		h.useOldPlane(p, harmless)
	}
	h.note("%s: %s", p.name, a.name)
	a.do(h, p)
}

// draw goes by weight, but for the action in focus.
func (h *history) draw(all []action) action {
	if i := slices.IndexFunc(all, isFocus); i >= 0 && h.chance(0.5) {
		return all[i]
	}
	var choices []action
	for _, a := range all {
		choices = append(choices, slices.Repeat([]action{a}, a.weight)...)
	}
	return pick(h, choices...)
}

func toggle(since *time.Time) {
	if since.IsZero() {
		*since = time.Now()
	} else {
		*since = time.Time{}
	}
}

func (h *history) apply(p *poolModel) {
	p.orphaned, p.leastMax = p.orphaned || p.orphan, min(p.leastMax, p.max)
	if p.exists {
		h.Apply(p.secretManifest(), p.manifest())
	}
}

func (h *history) ask(p *poolModel) {
	p.asked++
	h.apply(p)
}

func edit(change func(*history, *nodes)) func(*history, *poolModel) {
	return func(h *history, p *poolModel) {
		p.earlier = append(p.earlier, p.nodes)
		change(h, &p.nodes)
		h.ask(p)
	}
}

func tweak(change func(*history, *poolModel)) func(*history, *poolModel) {
	return func(h *history, p *poolModel) {
		was := *p
		change(h, p)
		// Fewer nodes, or other labels, are something new to try for a group that EKS could not create.
		if (p.min < was.min || p.max < was.max || p.label != was.label) && slices.ContainsFunc(groupsOf(h.AWS.Snapshot(), p), func(g awssim.Group) bool { return !serving(g) }) {
			p.asked++
		}
		h.apply(p)
	}
}

func tweakClass(change func(*classModel)) func(*history, *poolModel) {
	return func(h *history, _ *poolModel) {
		change(&h.class)
		h.Apply(h.class.manifest())
	}
}

func (h *history) revert(p *poolModel) {
	if n := len(p.earlier); n > 0 {
		back := p.earlier[max(0, n-pick(h, 1, 1, 2, 4))]
		p.mayUpgrade = p.mayUpgrade || back.image != p.image
		edit(func(_ *history, n *nodes) { *n = back })(h, p)
	}
}

func (h *history) editClass(*poolModel) {
	if h.chance(0.3) {
		h.class.oneSubnet = !h.class.oneSubnet
	} else {
		h.class.file = h.rand.IntN(3)
	}
	for _, p := range h.pools {
		p.asked++
	}
	h.Apply(h.class.manifest())
}

// force starts, or tries again, the change that the pool shows.
func (h *history) force(p *poolModel) {
	change := h.change(p)
	if change == "" {
		return
	}
	p.retries++
	p.override = &api.Override{Change: change, Attempt: h.rand.Int32N(2) + 1 + int32(time.Since(h.started)/time.Second)*2}
	h.ask(p)
}

func (h *history) create(p *poolModel) {
	p.exists, p.mayUpgrade, p.createdAt = true, true, time.Now()
	h.ask(p)
}

// prepareRemoval withdraws Orphan, and waits until the control plane has the pool in
// hand. What is left behind otherwise is no leak, and would hide one.
func (h *history) prepareRemoval(p *poolModel) {
	takeover := h.adopting || p.leaving
	if !p.exists || (!takeover && !p.orphaned) {
		return
	}
	if p.orphan = false; takeover || h.endOutage != nil {
		h.mend()
	}
	if takeover {
		h.clearWay()
	}
	h.apply(p)
	if !h.Until(time.Hour, func() bool { return h.deletable(p) }) {
		h.violate("Orphan was not withdrawn, or the pool not taken back: %s", h.describe(p))
	}
}

// remove deletes a pool for good.
func (h *history) remove(p *poolModel) {
	if h.prepareRemoval(p); !p.exists {
		return
	}
	p.exists, p.leaving = false, true
	h.note("%s: deleted", p.name)
	pick(h, h.Delete, h.Delete, h.DeleteInForeground)(p.manifest())
}

// removeAll deletes the pools one by one, or their namespace.
func (h *history) removeAll() {
	if h.chance(0.7) {
		for _, p := range h.pools {
			h.remove(p)
		}
		return
	}
	for _, p := range h.pools {
		h.prepareRemoval(p)
	}
	for _, p := range h.pools {
		p.exists, p.leaving = false, true
	}
	h.note("the namespace is deleted")
	h.DeleteNamespace(namespace)
}

func (h *history) recreate(p *poolModel) {
	existed := p.exists
	if h.remove(p); !existed || h.chance(0.6) {
		h.Run(pick(h, 0, 5*time.Second, time.Minute))
		h.note("%s: created", p.name)
		h.create(p)
	}
}

func fail(work awssim.Work) func(*history, *poolModel) {
	return func(h *history, _ *poolModel) {
		h.cancels = append(h.cancels, h.AWS.Fail(awssim.Fault{Match: awssim.Match{Work: work}, AfterNodes: h.rand.IntN(3), Always: h.chance(0.2)}))
	}
}

func onGroup(do func(*history, *poolModel, awssim.Group)) func(*history, *poolModel) {
	return func(h *history, p *poolModel) {
		if groups := groupsOf(h.AWS.Snapshot(), p); len(groups) > 0 && groups[0].AutoScaling != nil {
			do(h, p, groups[0])
		}
	}
}

func (h *history) publish(*poolModel) {
	h.releases++
	for _, version := range []string{"1.33", "1.34"} {
		h.AWS.PublishRelease(awssim.AL2023, version, fmt.Sprintf("%s.9-202801%02d", version, h.releases))
	}
	id := fmt.Sprintf("ami-0fedcba98765432%02d", h.releases)
	h.AWS.AddImage(awssim.Image{ID: id})
	h.AWS.SetParameter(imageParameter, id)
	for _, p := range h.pools {
		if p.latest {
			p.asked, p.mayUpgrade = p.asked+1, true
		}
	}
}

func (h *history) upgradeCluster(*poolModel) {
	_ = h.AWS.UpgradeCluster(awssim.DefaultCluster, "1.34")
	for _, p := range h.pools {
		if p.follows {
			p.asked, p.mayUpgrade = p.asked+1, true
		}
	}
}

// upgradeProject stands for a release that renders other bytes from the same inputs.
func (h *history) upgradeProject(*poolModel) {
	extra := pool.File{Path: "/etc/zz-release", Mode: 0o644, Content: fmt.Append(nil, time.Since(h.started))}
	h.upgraded = true
	h.Render = func(b *pool.Boot) (userdata.UserData, error) {
		changed := *b
		changed.Files = append(slices.Clone(b.Files), extra)
		return userdata.Render(&changed)
	}
	h.RestartProvider(time.Second)
}
