package launchtemplate

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// keepTerm takes the pool over once it may, and ends our term once a NodeGroup has
// seen a newer one. A premature term is given back.
func (p *planner) keepTerm(ctx context.Context) error {
	status, hasTerm := &p.template.Status, naming.TermOf(p.template) != ""
	if hasTerm {
		seen, err := p.seenManager(ctx)
		if err != nil || p.yieldTo(seen) || !naming.Premature(p.template, seen, p.Settle) {
			return err
		}
	}

	groups, err := p.Read.Groups(ctx)
	manager := inventory.Manager(groups)
	if err != nil || (hasTerm && !naming.Premature(p.template, manager, p.Settle)) {
		return err
	}
	status.Term, status.SupersededBy = "", "" // A copy from a backup has those of its original.
	switch at, ever := takeover(p.template, len(groups) > 0, manager != "", p.Settle, p.Memory.Started()); {
	case !ever:
		p.cannotTakeOver = true
	case time.Now().Before(at):
		p.Again(time.Until(at))
	default:
		status.Term = naming.NewTerm(p.template, time.Now(), manager)
		if len(groups) == 0 {
			p.Memory.Mark(p.foundNoGroup())
		}
		if manager != "" {
			p.Event(corev1.EventTypeNormal, "TakenOver", "This control plane now manages the pool. One that did before stands down")
		}
	}
	return nil
}

// seenManager returns the newest term that the pool's NodeGroups have seen.
func (p *planner) seenManager(ctx context.Context) (newest string, err error) {
	groups, _, err := p.siblings(ctx, p.Client)
	for i := range groups {
		if p.SameOwner(&groups[i]) {
			newest = max(newest, groups[i].Status.AtProvider.Manager)
		}
	}
	return newest, err
}

// takeover returns when a template may take its pool over, as things stand.
//
// Where there are nodes, it must first have lived a while under a real owner. A copy
// from a backup that the garbage collector is about to delete never gets that far, and
// nor does a pool that was applied to the wrong control plane and deleted at once.
// Nor may such a copy make a group, which would go with it. It comes with our finalizer,
// which a new template gets only after this look.
func takeover(t *mr.LaunchTemplate, hasGroups, managed bool, settle time.Duration, started time.Time) (at time.Time, ever bool) {
	deleted, vouched := t.DeletionTimestamp, t.Annotations[naming.AnnotationOwnerSeen] == naming.Holder(t)
	switch at = t.CreationTimestamp.Add(2 * settle); {
	case !hasGroups && deleted != nil:
		return deleted.Add(settle), true // A group may only be too new to show.
	case !hasGroups:
		return time.Time{}, vouched || len(t.Finalizers) == 0 || metav1.GetControllerOfNoCopy(t) == nil
	case managed:
		return at, deleted == nil && vouched
	default:
		// The groups are of a release without terms. Its function may still be running, and
		// vouches for nothing, so a template from before the upgrade is taken at its age.
		trusted := t.CreationTimestamp.Time.Before(started) || metav1.GetControllerOfNoCopy(t) == nil || vouched
		return at, trusted && (deleted == nil || !deleted.Time.Before(at))
	}
}

// justTookOver reports whether the control plane that had the pool may not know yet. It
// could then still prune an object that a new version would name.
func (p *planner) justTookOver() bool {
	start := naming.TermStart(naming.TermOf(p.template))
	return naming.TookOver(p.template, p.Settle) && time.Since(start).Abs() < 2*p.Settle
}

// mayHaveRival reports whether the control plane that had the pool may still add a version, which
// would name an object that looks unused. It learns of our term only from the groups' tags.
func (p *planner) mayHaveRival(manager string) bool {
	const unaware = "found an earlier term"
	if manager != "" && manager < naming.TermOf(p.template) {
		p.Memory.Mark(unaware)
	}
	if !p.justTookOver() && !p.Memory.Within(3*p.Settle, unaware) {
		return false
	}
	p.Busy()
	return true
}

// yieldTo ends our term for good if another is newer, and reports whether it has ended.
func (p *planner) yieldTo(manager string) bool {
	if term := naming.TermOf(p.template); term != "" && manager > term {
		p.template.Status.SupersededBy = manager
	}
	return p.template.Status.SupersededBy != ""
}

// superseded plans for a template whose term has just ended.
func (p *planner) superseded() reconcile.Plan {
	if p.template.DeletionTimestamp != nil {
		return p.LetGo("another control plane manages the pool")
	}
	p.SaySuperseded()
	return reconcile.Plan{}
}
