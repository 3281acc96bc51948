package simulation

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// encodedMarkers are the marker in base64, at each of the three offsets.
var encodedMarkers = func() []string {
	var all []string
	for offset := range 3 {
		all = append(all, base64.StdEncoding.EncodeToString([]byte(marker[offset:offset+12])))
	}
	return all
}()

// rest ends all faults and does what a pool's conditions ask of its owner. Every
// pool must then come to be its spec, and stay so without a write.
func (h *history) rest() {
	if h.violation != "" {
		return
	}
	h.calm()
	h.checkBrakes()
	h.class.pausedAt = time.Time{}
	h.mend()
	for _, p := range h.pools {
		p.pausedAt = time.Time{}
		h.apply(p)
	}

	// A whole poll without a write shows that the provider has seen everything.
	for limit := time.Now().Add(6 * time.Hour); h.violation == ""; {
		writes := h.writes()
		h.Run(timing.Poll * 5 / 4)
		unrest := h.marks()
		for _, p := range h.pools {
			if problem := h.unrest(p); problem != "" {
				unrest = problem + "; " + h.describe(p)
				h.fix(p)
			}
		}
		if unrest == "" && writes == h.writes() {
			break
		}
		if time.Now().After(limit) {
			h.violate("no rest after hours without a fault: %s", cmp.Or(unrest, "promise 3: a settled pool goes on writing"))
		}
	}

	h.checkOldPlane()
	h.adopting, h.deafFrom = false, time.Time{}
	for _, p := range h.pools {
		p.asked, p.retries, p.mayUpgrade, p.leaving, p.orphaned, p.leastMax = 0, 0, false, false, p.orphan, p.max
		p.forced, p.retainted, p.crowded, p.attempts = p.override != nil && p.override.Force, false, false, attempts{}
		if h.checkKubernetes(p); p.care != nil {
			h.deploy(p)
		}
	}
	for _, e := range h.Events {
		h.checkSecrets(e.Message)
	}
	h.checkSecrets(h.Logs...)
	h.Events, h.Logs = nil, nil
	h.note("at rest")
}

// writes counts all writes but Crossplane's events about a pool that it cannot
// compose, of which an old control plane may have one for good.
func (h *history) writes() int {
	n := h.Writes + h.awsWrites
	if h.Cluster != nil {
		n += h.Cluster.Writes
	}
	for _, e := range h.Events {
		if h.old != nil && e.Reason == "ComposeResources" {
			n--
		}
	}
	return n
}

// mend ends all that keeps a pool from being composed.
func (h *history) mend() {
	if h.endOutage != nil {
		h.endOutage()
		h.endOutage = nil
	}
	h.class.strictAt = time.Time{}
	h.Apply(h.class.manifest())
	for _, p := range h.pools {
		p.invalidAt = time.Time{}
		h.apply(p)
	}
	h.repair()
}

func (h *history) fix(p *poolModel) {
	h.clearWay()
	progress := world.Condition(h.Pool(namespace, p.name), api.TypeProgressing).Reason
	if progress == api.ReasonWaitingForApproval {
		h.note("%s: approved", p.name)
		h.approve(p)
	}
	if valid := world.Condition(h.Pool(namespace, p.name), api.TypeValid); p.care != nil && strings.Contains(valid.Message, "use strategy Default") {
		h.note("%s: strategy Default, for %s", p.name, valid.Message)
		p.care.strategy = ""
		h.ask(p)
	}
	switch degraded := world.Condition(h.Pool(namespace, p.name), api.TypeDegraded); degraded.Reason {
	case api.ReasonDrainBlocked:
		h.makeRoom()
	case api.ReasonRolloutFailed, api.ReasonCreationFailed:
		if p.retries > 0 {
			h.makeRoom()
		}
		if strings.Contains(degraded.Message, "To go forward instead") {
			h.restart(p, degraded.Message)
			return
		}
		h.note("%s: override, for %s", p.name, degraded.Message)
		h.force(p)
	case api.ReasonObjectMissing:
		if progress == api.ReasonSoaking || progress == api.ReasonWaitingForApproval {
			return // The group that lacks it is about to go.
		}
		// Bytes are lost for good only if their Secret is gone and they cannot be
		// rendered again: an earlier release made them, or the spec has moved on.
		if h.upgraded || (h.adopting && !strings.Contains(degraded.Message, h.Pool(namespace, p.name).Status.TargetRevision)) {
			h.restart(p, degraded.Message)
		}
	}
}

func (h *history) restart(p *poolModel, why string) {
	h.note("%s: restart, for %s", p.name, why)
	p.restarted = int(time.Since(h.started) / time.Second)
	h.ask(p)
}

// unrest says how AWS differs from what a pool asks for, if it does.
func (h *history) unrest(p *poolModel) string {
	s, identity := h.AWS.Snapshot(), identityOf(p.name)
	groups, template := groupsOf(s, p), s.Template(identity.Template())
	if !p.exists {
		if len(groups) > 0 || template != nil || len(h.Composed(namespace, p.name)) > 0 {
			return "promise 2: a deleted pool has left something"
		}
		return ""
	}

	pool := h.Pool(namespace, p.name)
	if world.Condition(pool, api.TypeProgressing).Reason != api.ReasonSettled || world.Condition(pool, xpv2.TypeReady).Status != corev1.ConditionTrue {
		return "the pool has not settled"
	}
	if len(groups) != 1 || template == nil || groups[0].AutoScaling == nil {
		return fmt.Sprintf("promise 2: the pool has %d groups", len(groups))
	}
	if problem := h.compareGroup(s, p, groups[0]); problem != "" {
		return problem
	}

	if len(template.Versions) > 1+int(p.history) {
		return fmt.Sprintf("promise 2: %d versions with a history limit of %d", len(template.Versions), p.history)
	}
	for _, o := range s.Objects {
		named := slices.ContainsFunc(template.Versions, func(v awssim.Version) bool { return len(v.References) > 0 && v.References[0].Key == o.Key })
		if owner, _, _ := identity.ParseKey(o.Key); owner == identity && !o.Foreign && !named && !h.theirs(o) && !h.late[o.Key] {
			return "promise 2: nothing names " + o.Key
		}
	}
	return ""
}

// theirs reports whether a key of ours holds only what someone wrote over it,
// and the control plane that knew it for ours is gone. Promise 8 then wins.
func (h *history) theirs(o awssim.Object) bool {
	return h.rebuilt && h.spoilt[o.Key] && !slices.ContainsFunc(o.Versions, func(v awssim.ObjectVersion) bool { return len(v.Metadata) > 0 })
}

func (h *history) compareGroup(s awssim.Snapshot, p *poolModel, g awssim.Group) string {
	scaling, label, tag := g.AutoScaling, fmt.Sprint("label-", p.label), fmt.Sprint("tag-", p.tag)
	switch {
	case g.Status != ekstypes.NodegroupStatusActive:
		return "the group is " + string(g.Status)
	case g.Size.Min != p.min || g.Size.Max != p.max || !maps.Equal(g.Labels, map[string]string{label: "set", ourPrefix + "namespace": namespace, poolLabel: p.name}):
		return fmt.Sprintf("the group has size %v and labels %v", g.Size, g.Labels)
	case !slices.Equal(slices.Sorted(slices.Values(g.InstanceTypes)), p.types) || (len(g.Subnets) == 1) != h.class.oneSubnet:
		return fmt.Sprintf("the group has types %v in %v", g.InstanceTypes, g.Subnets)
	case g.Tags[tag] == "" || scaling.Tags[tag] == "" || scaling.Tags[fmt.Sprint("tag-", p.tag-1)] != "" || scaling.Tags["k8s.io/cluster-autoscaler/node-template/label/"+label] == "":
		return fmt.Sprintf("the groups have tags %v and %v", g.Tags, scaling.Tags)
	case int64(*scaling.Source.Data.BlockDeviceMappings[0].Ebs.VolumeSize) != p.disk:
		return "new nodes get another disk"
	case slices.ContainsFunc(scaling.Instances, func(i awssim.Instance) bool { return i.Source.Number != scaling.Source.Number }):
		return "nodes of another version are left"
	}

	payload := scaling.Source.UserData
	for _, ref := range scaling.Source.References {
		o := s.Object(ref.Key)
		if o == nil || o.Current == nil {
			return "promise 1: " + ref.Key + " has not been restored"
		}
		payload = o.Current.Body
	}
	for _, text := range p.wants(h.class) {
		if !holds(payload, text) {
			return "new nodes do not get " + text
		}
	}
	return ""
}

func (h *history) checkKubernetes(p *poolModel) {
	secrets := 0
	for _, o := range append(h.Composed(namespace, p.name), h.Pool(namespace, p.name)) {
		if _, isSecret := o.(*corev1.Secret); isSecret {
			secrets++
			continue
		}
		text, err := json.Marshal(o)
		if err != nil {
			h.violate("%v", err)
		}
		h.checkSecrets(string(text))
		if r, ok := o.(mr.Resource); ok && r.GetDeletionTimestamp() != nil && !h.named(r) {
			h.violate("promise 2: %s is still being deleted", r.GetName())
		}
	}
	if secrets > 1 {
		h.violate("promise 2: settled pool %s has %d payload Secrets", p.name, secrets)
	}
}

// named reports whether a resource is an Object that a version still names.
func (h *history) named(r mr.Resource) bool {
	_, isObject := r.(*mr.Object)
	return isObject && r.GetCondition(xpv2.TypeReady).Reason == api.ReasonDeletionBlocked
}

// change returns the ID of the change that a pool's group is to make.
func (h *history) change(p *poolModel) string {
	for _, o := range h.Composed(namespace, p.name) {
		if g, ok := o.(*mr.NodeGroup); ok && g.Spec.ForProvider.Target != nil {
			return g.Spec.ForProvider.Target.Gate.Change
		}
	}
	return ""
}

// deletable reports whether deleting a pool now would delete all that it has: no
// resource is under Orphan, and this control plane has taken each of them over.
func (h *history) deletable(p *poolModel) bool {
	pool := h.Pool(namespace, p.name)
	if world.Condition(pool, xpv2.TypeSynced).Reason != xpv2.ReasonReconcileSuccess || pool.DeletionTimestamp != nil || !h.Intact() {
		return false
	}
	groups, term := 0, ""
	for _, o := range h.Composed(namespace, p.name) {
		r, ok := o.(mr.Resource)
		if ok && (!slices.Contains(r.GetManagementPolicies(), xpv2.ManagementActionAll) || len(r.GetFinalizers()) == 0 || !metav1.IsControlledBy(r, pool)) {
			return false
		}
		switch o := o.(type) {
		case *mr.NodeGroup:
			if o.DeletionTimestamp != nil {
				return false
			}
			groups++
		case *mr.LaunchTemplate:
			if o.DeletionTimestamp == nil && naming.Manages(o) {
				term = naming.TermOf(o)
			}
		}
	}
	inAWS := groupsOf(h.AWS.Snapshot(), p)
	return term != "" && groups >= len(inAWS) && h.stoodDown(p) &&
		!slices.ContainsFunc(inAWS, func(g awssim.Group) bool { return serving(g) && naming.Manager(g.Tags) != term })
}
