package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// noteTrial records what the pool says for or against its class's change. All of its times
// are this control plane's own, so one that was rebuilt starts every soak again.
func (d *decision) noteTrial() {
	t := d.lastTrial()
	if d.next.Trial = t; d.target == nil {
		return
	}
	if d.was.Phase == "" && d.Group != nil && t.Asked.IsZero() {
		t.Asked = d.stamp() // It may have taken a change a moment ago.
	}
	asked := d.classChange()
	if asked != "" && (!t.Open || t.ClassChange != asked) {
		t.ClassChange, t.Asked = asked, d.stamp()
	}
	t.Open, t.Unseen = asked != "" || (t.Open && Working(d.next)), d.Cluster != nil && d.Cluster.Unreachable != ""

	was, verdict := t.Verdict, d.verdict(t)
	holds := func(v mr.Verdict) bool { return v == "" || v == mr.VerdictPending || v == mr.VerdictUnhealthy }
	if t.Verdict = verdict; was != verdict && (holds(was) || holds(verdict) || verdict == mr.VerdictInvalid) {
		t.Since = d.stamp()
	}

	g := d.Group
	switch serves := g != nil && g.Serving() && g.InService > 0 && verdict != mr.VerdictUnhealthy && Trouble(d.next) == nil; {
	case !serves:
		t.Serving = metav1.Time{}
	case t.Serving.IsZero() || d.was.LastGood.Release != d.next.LastGood.Release:
		t.Serving = d.stamp()
	}
	d.next.Trial = t
}

// lastTrial returns the group's own, or else the newest of the pool's other groups.
func (d *decision) lastTrial() mr.Trial {
	t := d.was.Trial
	for _, other := range d.Siblings {
		if d.was.Phase == "" && !other.Trial.Since.Before(&t.Since) {
			t = other.Trial
		}
	}
	return t
}

func (d *decision) verdict(t mr.Trial) mr.Verdict {
	gate, trouble, g := d.target.Gate, Trouble(d.next), d.Group
	switch {
	case d.next.FailedClassChange != "" || (!t.Open && d.sick(t)):
		return mr.VerdictUnhealthy
	case t.Verdict == mr.VerdictUnhealthy && (t.Open || gate.Held):
		return t.Verdict // The next change may have the same fault in it, and only this pool can tell.
	case t.Open && unproven(d.next):
		return mr.VerdictPending
	case trouble != nil:
		return mr.VerdictBlocked
	case d.Spec.Standing.Invalid != "":
		return mr.VerdictInvalid
	case t.Open && gate.Paused && d.next.WaitingFor.Reason == api.ReasonPaused:
		return mr.VerdictPaused
	case t.Open || (!d.Managed && !t.Asked.IsZero()): // Until the takeover, the function may not know what is pending.
		return mr.VerdictPending
	case t.Verdict == mr.VerdictHealthy && d.Predecessor() != nil:
		return t.Verdict // The pool's own replacement says nothing of the class.
	case g == nil || !g.Serving() || g.InService == 0:
		return mr.VerdictEmpty
	default:
		return mr.VerdictHealthy
	}
}

// sick reports whether the group's nodes have gone bad, for a reason that a change could be.
// It needs no pods, so it costs nothing at rest.
func (d *decision) sick(t mr.Trial) bool {
	g := d.Group
	switch {
	case g == nil:
		return false
	case g.State == mr.StateDegraded && slices.ContainsFunc(g.Issues, func(f api.Failure) bool { return !slices.Contains(localCodes, f.Code) }):
		return true
	case d.Cluster == nil:
		return false
	case t.Unseen:
		return t.Verdict == mr.VerdictUnhealthy
	default:
		return !Working(d.next) && slices.ContainsFunc(d.own(), drain.Member.WentBad)
	}
}
