package live

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// A State is how much of a pool exists.
type State string

// The states of a pool.
const (
	Present  State = "Present"
	Deleting State = "Deleting"
	// Gone means that only managed resources, or groups in EKS, are left.
	Gone State = "Gone"
)

// Reasons to keep a revision, beside the uses that its template reports.
const (
	// KeptAsHistory is within revisionHistoryLimit, or about to be pruned.
	KeptAsHistory = "History"
	// KeptUnlisted has an object or nodes, but no version that the template reports.
	KeptUnlisted = "Unlisted"
)

// A Summary sums up one pool.
type Summary struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Class     string `json:"class"`
	State     State  `json:"state"`
	// Stale is true while the conditions describe an earlier spec.
	Stale bool `json:"stale,omitempty"`

	api.NodePoolStatus `json:",inline"`

	// Revisions are in the order of their versions, newest first.
	Revisions []Revision `json:"revisions,omitempty"`
	Groups    []Group    `json:"nodeGroups,omitempty"`
	// Deletions are the managed resources that are on their way out.
	Deletions []Deletion `json:"deletions,omitempty"`
	// LeftBehind are the groups in EKS that have no managed resource.
	LeftBehind []LeftGroup `json:"leftBehind,omitempty"`
}

// A Revision is one version of a pool's template, with what belongs to it.
type Revision struct {
	// Revision is empty for the nodes that no revision of the pool launched.
	Revision string `json:"revision"`
	// TemplateVersion is 0 if there is none.
	TemplateVersion int64 `json:"templateVersion,omitempty"`
	// Object is nil if the template holds the whole payload.
	Object  *Object  `json:"object,omitempty"`
	Nodes   int32    `json:"nodes"`
	KeptFor []string `json:"keptFor"`
}

// An Object is a revision's payload in S3.
type Object struct {
	URL  string `json:"url"`
	Size int64  `json:"size,omitempty"`
	// State is the reason of its Ready condition, or Unknown.
	State string `json:"state"`
}

// A Group is a node group.
type Group struct {
	Name        string `json:"name"`
	State       string `json:"state,omitempty"`
	DesiredSize int32  `json:"desiredSize"`
	// Outgoing is true if another group is to take its place.
	Outgoing bool `json:"outgoing,omitempty"`

	// Phase is where it is in its rollout, and Since when it got there.
	Phase mr.Phase    `json:"phase,omitempty"`
	Since metav1.Time `json:"since,omitzero"`
	// Due is when the phase is overdue, where a deadline or a soak says so.
	Due metav1.Time `json:"due,omitzero"`
	// WaitingFor is what keeps it in the phase, if that is more than EKS's work.
	WaitingFor string `json:"waitingFor,omitempty"`
	// Drain is what keeps a drain from ending, of its own nodes or its predecessor's.
	Drain string `json:"drain,omitempty"`
}

// A Deletion is a managed resource that is being deleted, and what it waits for.
type Deletion struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

const unknown = "Unknown"

// Summarise returns every pool of which anything exists, sorted.
func Summarise(s *Snapshot) []*Summary {
	pools := summaries{}
	for i := range s.Pools {
		p := &s.Pools[i]
		summary := pools.named(p.Namespace, p.Name)
		summary.Class, summary.State, summary.NodePoolStatus = pool.ClassName(&p.Spec), Present, p.Status
		if p.DeletionTimestamp != nil {
			summary.State = Deleting
		}
		summary.Stale = summary.State == Present && !p.Current()
	}
	for i := range s.Templates {
		pools.of(mr.LaunchTemplateKind, &s.Templates[i]).addTemplate(&s.Templates[i])
	}
	for i := range s.Objects {
		pools.of(mr.ObjectKind, &s.Objects[i]).addObject(&s.Objects[i])
	}
	for i := range s.Groups {
		pools.of(mr.NodeGroupKind, &s.Groups[i]).addGroup(&s.Groups[i])
	}
	for _, g := range s.LeftBehind {
		pools.named(g.Namespace, g.Pool).addLeftBehind(g)
	}
	return slices.SortedFunc(maps.Values(pools), func(a, b *Summary) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

type summaries map[types.NamespacedName]*Summary

func (all summaries) named(namespace, name string) *Summary {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if all[key] == nil {
		all[key] = &Summary{Namespace: namespace, Name: name, State: Gone}
	}
	return all[key]
}

// of returns a managed resource's pool, and notes the resource's deletion there.
func (all summaries) of(kind string, r mr.Resource) *Summary {
	p := all.named(r.GetNamespace(), r.GetLabels()[mr.LabelPool])
	p.Class = cmp.Or(p.Class, r.GetLabels()[mr.LabelClass])
	deletion := Deletion{Kind: kind, Name: r.GetName(), Reason: string(xpv2.ReasonDeleting)}
	switch ready, synced := r.GetCondition(xpv2.TypeReady), r.GetCondition(xpv2.TypeSynced); {
	case ready.Reason == api.ReasonDeletionBlocked || ready.Reason == api.ReasonDeletionFailed:
		deletion.Reason, deletion.Message = string(ready.Reason), ready.Message
	case r.GetDeletionTimestamp() == nil:
		return p
	case synced.Status == corev1.ConditionFalse:
		deletion.Reason, deletion.Message = string(synced.Reason), synced.Message
	case ready.Reason == xpv2.ReasonDeleting:
		deletion.Message = ready.Message // It says what a drain waits for, and how to end it.
	}
	p.Deletions = append(p.Deletions, deletion)
	return p
}

func (p *Summary) addTemplate(t *mr.LaunchTemplate) {
	for _, v := range slices.Backward(t.Status.AtProvider.Versions) {
		r := Revision{Revision: v.Revision, TemplateVersion: v.Number}
		for _, use := range v.Uses {
			r.KeptFor = append(r.KeptFor, string(use))
		}
		if len(r.KeptFor) == 0 {
			r.KeptFor = []string{KeptAsHistory}
		}
		if v.Payload != nil {
			r.Object = &Object{URL: url(t, v.Revision), State: unknown}
		}
		p.Revisions = append(p.Revisions, r)
	}
	if desired := t.Spec.ForProvider.Desired; desired != nil && t.DeletionTimestamp == nil && p.index(desired.Revision) < 0 {
		r := Revision{Revision: desired.Revision, KeptFor: []string{string(mr.UseDesired)}}
		if desired.Payload != nil {
			r.Object = &Object{URL: url(t, desired.Revision), State: unknown}
		}
		p.Revisions = slices.Insert(p.Revisions, 0, r)
	}
}

func (p *Summary) addObject(o *mr.Object) {
	revision := o.Spec.ForProvider.Revision
	p.revision(revision)
	object := &Object{URL: url(o, revision), Size: o.Status.AtProvider.Size, State: cmp.Or(string(o.GetCondition(xpv2.TypeReady).Reason), unknown)}
	// A revision can have several versions.
	for i := range p.Revisions {
		if p.Revisions[i].Revision == revision {
			p.Revisions[i].Object = object
		}
	}
}

func (p *Summary) addGroup(g *mr.NodeGroup) {
	at, state := g.Status.AtProvider, rollout.StateOf(g)
	p.Groups = append(p.Groups, Group{
		Name: meta.GetExternalName(g), State: at.State, DesiredSize: at.DesiredSize, Outgoing: g.Spec.ForProvider.Target == nil,
		Phase: state.Phase, Since: state.Since, Due: state.Due, Drain: state.Drain.WaitingFor,
		WaitingFor: cmp.Or(state.WaitingFor.Message, string(state.WaitingFor.Reason)),
	})
	for _, nodes := range at.Nodes {
		p.revision(nodes.Revision).Nodes += nodes.Count
	}
}

func (p *Summary) index(revision string) int {
	return slices.IndexFunc(p.Revisions, func(r Revision) bool { return r.Revision == revision })
}

// revision returns a revision's entry, and adds one if there is none.
func (p *Summary) revision(revision string) *Revision {
	if p.index(revision) < 0 {
		p.Revisions = append(p.Revisions, Revision{Revision: revision, KeptFor: []string{KeptUnlisted}})
	}
	return &p.Revisions[p.index(revision)]
}

func url(r mr.Resource, revision string) string {
	place := naming.Of(r)
	return "s3://" + place.Storage.Bucket + "/" + place.Key(revision)
}
