package scenarios

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/world"
)

// A subject is one pool of a scene. Its spec is pooltest's, with patches.
type subject struct {
	s        *scene
	name     string
	identity naming.Identity
	labels   map[string]string
	patches  [][]string
}

// create applies a pool.
func (s *scene) create(name string, patches ...string) *subject {
	p := &subject{s: s, name: name, identity: s.identity(name)}
	p.edit(patches...)
	return p
}

// running returns the pool web once it has settled, and forgets how it came to be.
func (s *scene) running(patches ...string) *subject {
	s.t.Helper()
	return s.fleet([]string{"web"}, patches...)[0]
}

// fleet is running for several pools alike.
func (s *scene) fleet(names []string, patches ...string) []*subject {
	s.t.Helper()
	var pools []*subject
	for _, name := range names {
		pools = append(pools, s.create(name, patches...))
	}
	s.settle(pools...)
	s.forget()
	return pools
}

// settle waits until some pools have settled for good, each with one healthy group.
func (s *scene) settle(pools ...*subject) {
	s.t.Helper()
	s.rest()
	for _, p := range pools {
		if p.condition(api.TypeProgressing).Reason != api.ReasonSettled {
			p.await(api.ReasonSettled)
			s.rest()
		}
	}
	for _, p := range pools {
		p.wantHealthy()
	}
}

func (s *scene) identity(name string) naming.Identity {
	return naming.InClass(&s.classManifest().Spec, namespace, name)
}

// findDefault reads the default class or provider config, and reports whether it exists.
func (s *scene) findDefault(into client.Object) bool {
	return s.Kube().Get(s.t.Context(), client.ObjectKey{Name: api.DefaultName}, into) == nil
}

func (p *subject) manifest() *api.NodePool {
	manifest := pooltest.Pool(slices.Concat(p.patches...)...)
	manifest.Name, manifest.Labels = p.name, p.labels
	return manifest
}

// edit applies more patches, as one commit.
func (p *subject) edit(patches ...string) {
	p.patches = append(p.patches, patches)
	p.s.Apply(p.manifest())
}

// revert takes the last commit back.
func (p *subject) revert() {
	p.patches = p.patches[:len(p.patches)-1]
	p.s.Apply(p.manifest())
}

// apply edits the pool, and waits until it has settled.
func (p *subject) apply(patches ...string) {
	p.s.t.Helper()
	p.edit(patches...)
	p.settle()
}

func (p *subject) settle() {
	p.s.t.Helper()
	p.s.settle(p)
}

func (p *subject) override(change string, attempt int) {
	p.edit(fmt.Sprintf("rollout: {override: {change: %q, attempt: %d}}", change, attempt))
}

func (p *subject) delete() { p.s.Delete(p.manifest()) }

// awaitGone waits until a deleted pool has left nothing in Kubernetes.
func (p *subject) awaitGone() {
	p.s.t.Helper()
	p.s.await("the pool's resources to go", func() bool { return len(p.s.Composed(namespace, p.name)) == 0 })
}

func (p *subject) status() api.NodePoolStatus { return p.s.Pool(namespace, p.name).Status }

func (p *subject) condition(t xpv2.ConditionType) xpv2.Condition {
	return world.Condition(p.s.Pool(namespace, p.name), t)
}

func (p *subject) pending() api.PendingChange {
	p.s.t.Helper()
	if p.status().PendingChange == nil {
		p.s.t.Fatalf("no pending change: %s", p)
	}
	return *p.status().PendingChange
}

func (p *subject) String() string {
	var text strings.Builder
	text.WriteString("pool " + p.name)
	for _, c := range p.status().Conditions {
		fmt.Fprintf(&text, "\n\t%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message)
	}
	return text.String()
}

// says returns the condition that has a reason, if one has.
func (p *subject) says(reason xpv2.ConditionReason) (xpv2.Condition, bool) {
	for _, t := range []xpv2.ConditionType{api.TypeValid, api.TypeProgressing, api.TypeDegraded} {
		if c := p.condition(t); c.Reason == reason {
			return c, true
		}
	}
	return xpv2.Condition{}, false
}

// await waits until Valid, Progressing or Degraded has a reason.
func (p *subject) await(reason xpv2.ConditionReason) {
	p.s.t.Helper()
	if !p.s.Until(patience, func() bool { _, ok := p.says(reason); return ok }) {
		p.s.t.Fatalf("waited in vain for %s: %s\nthe writes to AWS were %v", reason, p, p.s.writes())
	}
}

// wantReason checks that a condition has a reason, and a message that says some things.
func (p *subject) wantReason(reason xpv2.ConditionReason, parts ...string) {
	p.s.t.Helper()
	c, ok := p.says(reason)
	if !ok {
		p.s.t.Fatalf("no condition says %s: %s\nthe writes to AWS were %v", reason, p, p.s.writes())
	}
	p.s.wantText("the message of "+string(reason), c.Message, parts...)
}

func (p *subject) wantReady() {
	p.s.t.Helper()
	if p.condition(xpv2.TypeReady).Status != corev1.ConditionTrue {
		p.s.t.Errorf("not ready: %s", p)
	}
}

func (p *subject) wantEvent(reason string, parts ...string) {
	p.s.t.Helper()
	p.s.wantEvent(api.NodePoolKind, p.name, reason, parts...)
}

// wantHealthy checks that the pool says that all is done, and that AWS agrees.
func (p *subject) wantHealthy() {
	s := p.s
	s.t.Helper()
	p.wantReady()
	p.wantReason(api.ReasonSettled)
	p.wantReason(api.ReasonHealthy)
	g, status := p.group(), p.status()
	s.want("the group's state", ekstypes.NodegroupStatusActive, g.Status)
	s.want("the pending change", (*api.PendingChange)(nil), status.PendingChange)
	s.want("the failure", (*api.Failure)(nil), status.Failure)
	s.want("the current revision", status.TargetRevision, status.CurrentRevision)
	s.wantText("the version that new nodes get", g.AutoScaling.Source.Description, status.TargetRevision)
	for _, instance := range g.AutoScaling.Instances {
		s.wantText("the version of "+instance.ID, instance.Source.Description, status.TargetRevision)
	}
	nodes := int32(len(g.AutoScaling.Instances))
	s.want("the count of nodes", &api.NodeCount{Total: nodes, Updated: nodes}, status.Nodes)
}

// groups returns the groups that have one of the pool's names, oldest first.
func (p *subject) groups() []awssim.Group {
	return slices.DeleteFunc(slices.Clone(p.s.AWS.Snapshot().Groups), func(g awssim.Group) bool {
		return !strings.HasPrefix(g.Name, p.identity.GroupPrefix())
	})
}

func (p *subject) group() awssim.Group {
	p.s.t.Helper()
	groups := p.groups()
	if len(groups) != 1 {
		p.s.t.Fatalf("%d node groups, want 1: %s", len(groups), p)
	}
	return groups[0]
}

// scale does as an autoscaler does, to the oldest group.
func (p *subject) scale(nodes int32) {
	p.s.t.Helper()
	p.s.must(p.s.AWS.Scale(cluster, p.groups()[0].Name, nodes))
	p.s.Run(5 * time.Second) // until every read shows it
}

func (p *subject) template() awssim.Template {
	p.s.t.Helper()
	for _, template := range p.s.AWS.Snapshot().Templates {
		if template.Name == p.identity.Template() {
			return template
		}
	}
	p.s.t.Fatalf("no launch template: %s", p)
	return awssim.Template{}
}

func (p *subject) versions() []int64 {
	var numbers []int64
	for _, v := range p.template().Versions {
		numbers = append(numbers, v.Number)
	}
	return numbers
}

// keys lists what the pool has in S3, also behind a delete marker.
func (p *subject) keys() []string {
	var keys []string
	for _, o := range p.s.AWS.Snapshot().Objects {
		if strings.HasPrefix(o.Key, p.identity.KeyPrefix()) {
			keys = append(keys, o.Key)
		}
	}
	return keys
}

// wantVersions checks the template's versions, and that S3 has their objects and no other.
func (p *subject) wantVersions(numbers ...int64) {
	p.s.t.Helper()
	p.s.want("template versions", numbers, p.versions())
	var named []string
	for _, v := range p.template().Versions {
		for _, ref := range v.References {
			named = append(named, ref.Key)
		}
	}
	p.s.want("objects", slices.Compact(slices.Sorted(slices.Values(named))), p.keys())
}

// object returns the object that a node would fetch if it started now.
func (p *subject) object() awssim.Object {
	p.s.t.Helper()
	for _, ref := range p.groups()[0].AutoScaling.Source.References {
		if o := p.s.AWS.Snapshot().Object(ref.Key); o != nil && o.Current != nil {
			return *o
		}
	}
	p.s.t.Fatalf("new nodes find no object: %s", p)
	return awssim.Object{}
}

// holds reports whether user data has a text in it, however it is encoded.
func holds(userData []byte, text string) bool {
	return slices.ContainsFunc(append(awssim.Decode(userData), userData), func(part []byte) bool { return bytes.Contains(part, []byte(text)) })
}

var suggestion = regexp.MustCompile(`change: "([0-9a-f]{6})"`)

// suggestedChange returns the ID that Degraded tells the team to override.
func (p *subject) suggestedChange() string {
	p.s.t.Helper()
	found := suggestion.FindStringSubmatch(p.condition(api.TypeDegraded).Message)
	if found == nil {
		p.s.t.Fatalf("no override is suggested: %s", p)
	}
	return found[1]
}

// withOurLabels adds the labels that name the pool.
func (p *subject) withOurLabels(labels map[string]string) map[string]string {
	return change.Overlay(labels, p.identity.Labels())
}
