package preview

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	changes "github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// A Verdict is what an edit does to a pool's nodes.
type Verdict string

// The verdicts.
const (
	// None leaves the node group, and what its nodes boot, as they are.
	None Verdict = "none"
	// Create makes a new pool.
	Create Verdict = "create"
	// InPlace changes the node group or the payload, and replaces no node.
	InPlace Verdict = "in-place"
	// Roll replaces every node within the node group.
	Roll Verdict = "roll"
	// Replace moves the pool to a new node group.
	Replace Verdict = "replace"
	// Delete removes the pool.
	Delete Verdict = "delete"
)

var severity = []Verdict{None, Create, InPlace, Roll, Replace, Delete}

// AtLeast reports whether a verdict is as disruptive as another, or more so.
func (v Verdict) AtLeast(other Verdict) bool {
	return slices.Index(severity, v) >= slices.Index(severity, other)
}

func worse(a, b Verdict) Verdict {
	if a.AtLeast(b) {
		return a
	}
	return b
}

// A Comparison is what applying one set of objects over another does. Its errors
// are those of the new set: the old set's are only warnings.
type Comparison struct {
	// Verdict is the worst of the pools'.
	Verdict Verdict  `json:"verdict"`
	Pools   []Change `json:"pools"`
	// Order is that in which edits of classes replace nodes.
	Order []Step `json:"order,omitempty"`

	Findings
}

// A Change is what happens to one pool.
type Change struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Verdict   Verdict `json:"verdict"`
	// Refused is true if the edit is invalid, and so replaces no node.
	Refused bool `json:"refused,omitempty"`
	// RemovesOrphan is true if deleting the pool left its nodes running before the
	// edit, and deletes them after it.
	RemovesOrphan bool `json:"removesOrphan,omitempty"`
	// RemovesClusterAccess is true if the pool's class loses clusterAccess, and with it every drain.
	RemovesClusterAccess bool `json:"removesClusterAccess,omitempty"`
	// Fields are those that differ, the most disruptive first.
	Fields []Field `json:"fields,omitempty"`
	// Disruptions are the ways in which pods lose their node, whatever the verdict.
	Disruptions []changes.Disruption `json:"disruptions,omitempty"`
	// Class names the pool's class if an edit of it is among the causes.
	Class string `json:"class,omitempty"`
	// Notes say more of what will happen.
	Notes []string `json:"notes,omitempty"`
	// Unknown lists what the files do not tell, and the verdict may depend on.
	Unknown []string `json:"unknown,omitempty"`
	// UserData is a unified diff of what the user data is made from.
	UserData string `json:"userData,omitempty"`
}

// Options adjust a comparison.
type Options struct {
	// ShowSecrets puts Secrets' values in Change.UserData.
	ShowSecrets bool
}

// Diff returns what happens to each pool when one set of objects, which has
// settled, is replaced by another. It changes neither.
func Diff(from, to *manifest.Set, opts Options) Comparison {
	d := differ{from: from, to: to, opts: opts, refusedClasses: map[string]bool{}}
	d.Comparison = Comparison{Verdict: None, Pools: []Change{}, Findings: Findings{Errors: slices.Clone(to.Faults)}}
	d.warnOfOld(from.Faults)
	for name, class := range to.Classes {
		id := manifest.ClassID(name)
		var refusals []manifest.Problem
		if old := from.Classes[name]; old != nil && !from.Refused(id) {
			refusals = to.CheckEdit(id, old, class)
		}
		d.Errors, d.refusedClasses[name] = append(d.Errors, refusals...), len(refusals) > 0 || to.Refused(id)
		d.gather(checkHandovers(to, class))
	}
	for _, name := range manifest.PoolNames(from, to) {
		change := d.change(from.Pools[name], to.Pools[name])
		change.Namespace, change.Name = name.Namespace, name.Name
		change.RemovesOrphan = d.removesOrphan(from.Pools[name], to.Pools[name])
		change.RemovesClusterAccess = d.removesAccess(from.Pools[name])
		d.handover(&change, from.Pools[name], to.Pools[name])
		d.Pools, d.Verdict = append(d.Pools, change), worse(d.Verdict, change.Verdict)
	}
	d.Order = d.order()
	d.Add(Findings{})
	return d.Comparison
}

type differ struct {
	Comparison

	from, to       *manifest.Set
	opts           Options
	refusedClasses map[string]bool
}

func (d *differ) warnOfOld(faults []manifest.Problem) {
	for _, fault := range faults {
		fault.Message = "before the edit: " + fault.Message
		d.Warnings = append(d.Warnings, fault)
	}
}

func (d *differ) change(was, is *api.NodePool) Change {
	switch {
	case is == nil && d.to.Partial:
		return Change{Verdict: None, Refused: true, Unknown: []string{"whether the pool is deleted, or is in a document that cannot be read"}}
	case is == nil:
		return d.deletion(was)
	case was == nil:
		return d.creation(is)
	case cmp.Or(was.Kind, api.NodePoolKind) != cmp.Or(is.Kind, api.NodePoolKind):
		d.creation(is)
		change := d.deletion(was)
		change.Fields = []Field{{"kind", Delete}}
		change.Notes = append(change.Notes, fmt.Sprintf("the %s is deleted before the %s can take its name", was.Kind, is.Kind))
		return change
	default:
		return d.edit(was, is)
	}
}

func (d *differ) deletion(was *api.NodePool) Change {
	change := Change{Verdict: Delete}
	if orphans(was, d.from, d.to) && !d.removesOrphan(was, nil) {
		change.Notes = []string{"deletionPolicy is Orphan, so the node group stays in AWS"}
	} else {
		// The deletion may come before an edit of the class, or after it.
		drain := mr.Drain{ClusterAccess: hasAccess(was, d.from, d.to) && hasAccess(was, d.to, d.from)}
		change.Disruptions = []changes.Disruption{changes.Removal(&pool.Resolved{Drain: drain})}
	}
	return change
}

func (d *differ) creation(is *api.NodePool) Change {
	after := newSide(d.to, is)
	assumeFacts(after)
	after.assumeContent(d.from.Content[is.Namespace])
	if d.admit(after, pool.Running{}) == nil {
		return Change{Verdict: None, Refused: true}
	}
	change := Change{Verdict: Create, Unknown: missingContent(after)}
	if d.from.Partial {
		change.Unknown = append(change.Unknown, "whether the pool is new, or was in a document that cannot be read")
	}
	return change
}

// admit returns a pool as it will be, or nil if anything refuses it.
func (d *differ) admit(after *side, running pool.Running) *pool.Resolved {
	p, warnings, err := after.check(running)
	d.gather(after.findings(d.to, warnings, err))
	refusedContent := slices.ContainsFunc(pool.References(&after.pool.Spec), func(ref pool.Ref) bool {
		return d.to.Refused(manifest.ID{Kind: ref.Kind, Namespace: after.pool.Namespace, Name: ref.Name})
	})
	if refusedContent || d.to.Refused(manifest.PoolID(after.pool)) || d.refusedClasses[pool.ClassName(&after.pool.Spec)] {
		return nil
	}
	return p
}

func (d *differ) edit(was, is *api.NodePool) Change {
	id := manifest.PoolID(is)
	if pool.ClassName(&was.Spec) != pool.ClassName(&is.Spec) && !d.from.Refused(id) {
		d.Errors = append(d.Errors, d.to.CheckEdit(id, was, is)...)
		return Change{Verdict: None, Refused: true}
	}
	before, after := newSide(d.from, was), newSide(d.to, is)
	var unknown []string
	if before.class == nil && after.class != nil {
		before.class = after.class
		unknown = append(unknown, fmt.Sprintf("what NodePoolClass %q was before: taken to be unchanged", after.class.Name))
	}
	classEdited := after.class != nil && !equality.Semantic.DeepEqual(before.class, after.class)
	assumeFacts(before, after)
	before.assumeContent(d.to.Content[is.Namespace])
	after.assumeContent(d.from.Content[is.Namespace])

	old, running, err := before.settled()
	edited := d.admit(after, running)
	if edited == nil {
		return Change{Verdict: None, Refused: true}
	}
	if err != nil {
		d.warnOfOld(locate(d.from, was, nil, err).Errors)
		return Change{
			Verdict: Replace, Disruptions: changes.Disrupts(changes.Replace, edited),
			Unknown: []string{"what runs, since the pool was invalid before the edit: the verdict is the worst that can happen"},
		}
	}
	if d.from.Refused(id) || d.from.Refused(manifest.ClassID(before.class.Name)) {
		unknown = append(unknown, "what runs, since the pool or its class was invalid before the edit: taken to be its valid fields")
	}

	change := Change{Verdict: None, Fields: changedFields(old, edited, running), UserData: diffUserData(&old.Boot, &edited.Boot, d.opts)}
	change.Unknown = slices.Concat(unknown, missingContent(before, after))
	change.doubt(before, after, old, edited)
	slices.SortStableFunc(change.Fields, func(a, b Field) int { return slices.Index(severity, b.Verdict) - slices.Index(severity, a.Verdict) })
	if len(change.Fields) > 0 {
		change.Verdict = change.Fields[0].Verdict
		if classEdited && (classMatters(before, after, edited, running) || mayHaveToMove(before, after, old)) {
			change.Class = after.class.Name
		}
	}
	change.Disruptions = disruptions(change.Verdict, was, old, edited)
	if change.Verdict.AtLeast(Roll) {
		change.Notes = append(change.Notes, gateNotes(edited)...)
	}
	if old.Group == edited.Group && !slices.Equal(old.Shape.InstanceTypes, edited.Shape.InstanceTypes) {
		change.Notes = append(change.Notes, "the order of instanceTypes is the priority of on-demand launches, and takes effect when the node group is next replaced")
	}
	if change.Verdict == Replace {
		change.Notes = append(change.Notes, retirementNotes(edited.Target.Gate)...)
	}
	return change
}

// classMatters reports whether the edited pool would differ under the old class.
func classMatters(before, after *side, edited *pool.Resolved, running pool.Running) bool {
	mixed := side{pool: after.pool, class: before.class, content: after.content}
	p, err := mixed.resolve(running)
	return err != nil || len(changedFields(p, edited, runningOf(p, running))) > 0
}

func gateNotes(p *pool.Resolved) []string {
	switch gate := p.Target.Gate; {
	case p.Sources.Class.Spec.Rollout.Paused:
		return []string{"the class's rollout.paused holds the change back"}
	case gate.Override != nil:
		return nil
	case gate.Paused:
		return []string{"rollout.paused holds the change back"}
	case len(gate.MaintenanceWindows) > 0:
		return []string{"the change starts in a maintenance window"}
	default:
		return nil
	}
}

// retirementNotes says what keeps a replacement's old group, and its cost, once the new one serves.
func retirementNotes(gate mr.Gate) []string {
	var notes []string
	if gate.Soak.Duration > 0 {
		notes = append(notes, "the old group is kept for a soak of "+gate.Soak.Duration.String())
	}
	if gate.NeedsApproval {
		notes = append(notes, "the old group is kept until rollout.approved names the pending change")
	}
	return notes
}
