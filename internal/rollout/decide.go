package rollout

import (
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/drain"
)

// A Verb is a kind of write to AWS.
type Verb string

// The verbs. The zero value does nothing.
const (
	Create    Verb = "Create"
	RollNodes Verb = "Roll"
	Tag       Verb = "Tag"
	Configure Verb = "Configure"
	Delete    Verb = "Delete"
	// RollBack rolls to the last good target.
	RollBack Verb = "RollBack"
	// Note sets or removes one of the records that have to outlive a control plane.
	Note Verb = "Note"
	// Terminate ends some drained instances, by which the group shrinks.
	Terminate Verb = "Terminate"
	// Cap keeps the autoscaler from growing the group of a deleted pool.
	Cap Verb = "Cap"
	// ConfigureAll is Configure with the edit that would have killed pods.
	ConfigureAll Verb = "ConfigureAll"
)

// An Action is the one write to AWS that is due, and the next step with the pool's Nodes.
type Action struct {
	Verb Verb
	// Attempt records the override that a creation or a roll uses up, if it uses one.
	Attempt string
	// Force lets a roll override disruption budgets.
	Force bool
	// Record is what a Note writes, or what a roll writes first.
	Record Record
	// Instances are those to terminate.
	Instances []string

	// Look is true if the decision depends on pods. Unless the facts have them, it is to
	// be made again with them, and then with the workloads that Orders concern.
	Look bool
	// Orders are for the pool's own Nodes, and for those of a group that it takes over from.
	Orders []drain.Order
	// Step is what Orders need written now.
	Step drain.Step
	// Stranded are the pods that fit only that group.
	Stranded []*corev1.Pod
}

// Starts reports whether the action starts nodes.
func (a Action) Starts() bool { return a.Verb == Create || a.Verb == RollNodes || a.Verb == RollBack }

// Same reports whether two actions are the same write to AWS.
func (a Action) Same(b Action) bool {
	return a.Verb == b.Verb && a.Attempt == b.Attempt && a.Force == b.Force && a.Record == b.Record && slices.Equal(a.Instances, b.Instances)
}

// A decision holds what every step of Decide needs.
type decision struct {
	Facts

	// target is nil for an outgoing group.
	target    *mr.Target
	now       time.Time
	was, next State
	action    Action

	// deleted is true if the group's pool has been.
	deleted bool

	// look, order and step go into the action. order is nil until a step gives one.
	look  bool
	order *drain.Order
	step  drain.Step
	old   oldNodes
}

// Decide returns a group's next state, and what to do. A state that says that a
// change has started must be stored before the action is carried out.
func Decide(state State, facts Facts, now time.Time) (State, Action) {
	d := &decision{
		Facts: facts, target: facts.Spec.Target, now: now, was: state,
		next: State{Attempts: state.Attempts},
	}
	switch g, halted := facts.Group, d.halted(); {
	case halted != nil:
		d.stayHalted(halted)
	case g == nil:
		d.absent()
	case g.Serving():
		d.serving()
	default:
		d.notServing()
	}
	d.haltIfDue()
	// Until it is tagged, the control plane that had the pool goes on managing it.
	if g := facts.Group; g != nil && !g.leaving() && g.NewTerm && facts.Edits.Tags == EditDue && d.action.Verb == "" {
		d.action = Action{Verb: Tag}
	}
	d.dropOldRecords()
	d.spendForce()
	d.handOver()
	d.restoreNodes()
	d.rememberClassFailure()
	if !facts.Managed && d.next.Phase == mr.PhaseSettled && d.target != nil {
		d.next.WaitingFor = managed(d)
	}
	d.keepTime()
	d.noteTrial()
	return d.end(facts.Managed)
}

// end returns the decision, with no write unless this control plane may make one.
func (d *decision) end(mayWrite bool) (State, Action) {
	d.action.Step = drain.Step{Edits: slices.Concat(d.step.Edits, d.old.step.Edits), Evictions: slices.Concat(d.step.Evictions, d.old.step.Evictions)}
	if !mayWrite {
		d.action = Action{}
	}
	d.action.Look, d.action.Stranded, d.action.Orders = d.look, d.old.stranded, []drain.Order{d.old.order}
	if d.order != nil {
		d.action.Orders = append(d.action.Orders, *d.order)
	}
	return d.next, d.action
}

func (d *decision) serving() {
	d.noteLastGood()
	d.noteLastRoll()
	switch {
	case d.rollMayRun():
		d.rolling()
	case d.unverified() && d.launchesTarget():
		d.verifyRoll()
		d.editInPlace()
	case d.Group.Updating:
		d.updatingInPlace()
		d.makeRoom()
	case d.target == nil && d.succeeded():
		d.retire()
	default:
		d.converge()
		d.editInPlace()
	}
}

// converge ends a replacement before it looks at the group's own nodes, unless the
// replacement cannot end, which a roll may be the way out of. But no pod is moved to
// nodes that are about to be rolled.
func (d *decision) converge() {
	switch {
	case d.target == nil:
		d.next.Phase = mr.PhaseSettled
	case d.canRetireOthers() && (d.Cluster == nil || d.TemplateLost || d.upToDate()):
		d.takeOver(true)
	case d.TemplateLost:
		d.fail(api.ReasonTemplateLost, nil, "The launch template of node group %s has been deleted, and EKS cannot give a group another. Its nodes serve but cannot roll. The pool's team can fix it with an edit that replaces the group, such as one more instance type. Without cluster access, EKS overrides disruption budgets when it deletes the old group.", d.Name)
	case d.upToDate():
		d.settleOrReplace()
	case d.Group.Reports.Revision == "" && !d.Consistent:
		d.settleOrReplace() // Its version may only be too new to read.
		d.sayUpdating()
	default:
		d.roll()
	}
}

// updatingInPlace lets a change that waits, or has failed, stay so while EKS resizes the group.
func (d *decision) updatingInPlace() {
	lifted := d.was.LastFailure != nil && d.was.LastFailure.Halt != nil // Else it would not have got here.
	stands := d.was.Phase == mr.PhaseWaiting || (d.was.Phase == mr.PhaseFailed && !lifted)
	if stands && d.target != nil && d.was.Change == d.target.Gate.Change {
		d.next.Phase, d.next.Change, d.next.WaitingFor, d.next.LastFailure = d.was.Phase, d.was.Change, d.was.WaitingFor, d.was.LastFailure.DeepCopy()
		return
	}
	d.settleOrReplace()
	d.sayUpdating()
}

// editInPlace puts edits before a roll, which then runs with the new bounds and pace.
func (d *decision) editInPlace() {
	switch edits := d.Edits; {
	case edits.Failure != nil && d.next.Phase == mr.PhaseSettled:
		d.fail(api.ReasonAWSError, edits.Failure, "The edit replaces no node, and is tried again every half hour.")
	case edits.Tags != EditDone || edits.Config != EditDone || edits.Evicting != EditDone:
		d.sayUpdating()
	}
	d.makeRoom()
	switch {
	case d.action.Verb != "" || d.Group.Updating:
	case d.Edits.Tags == EditDue:
		d.action = Action{Verb: Tag}
	case d.Edits.Config == EditDue:
		d.action = Action{Verb: Configure}
	}
}

func (d *decision) sayUpdating() {
	if d.next.Phase == mr.PhaseSettled {
		d.next.WaitingFor = mr.Wait{Reason: api.ReasonUpdating}
	}
}

// notePending records that nodes are to be replaced.
func (d *decision) notePending() {
	if d.target != nil {
		d.next.Change = d.target.Gate.Change
	}
}

func waitf(reason xpv2.ConditionReason, format string, args ...any) mr.Wait {
	return mr.Wait{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (d *decision) wait(w mr.Wait) {
	d.next.Phase, d.next.WaitingFor = mr.PhaseWaiting, w
}

func (d *decision) work(phase mr.Phase, format string, args ...any) {
	d.next.Phase, d.next.WaitingFor = phase, waitf("", format, args...)
}

// The time that a phase may take. EKS has its own, shorter limits on each step, so
// these only end a wait that nothing else would.
const (
	phaseLimit = time.Hour
	nodeLimit  = 20 * time.Minute
)

func (d *decision) keepTime() {
	d.next.Since = d.was.Since
	released := Working(d.was) && d.was.WaitingFor.Reason != "" && d.next.WaitingFor.Reason == ""
	released = released || (!d.was.Due.IsZero() && d.next.Due.IsZero()) // What follows a drain has its own time.
	if d.next.Phase != d.was.Phase || d.was.Since.IsZero() || d.Fresh || released {
		d.next.Since = d.stamp()
	}
	var nodes int32
	if d.Group != nil {
		nodes = d.Group.Size
	}
	d.next.Overdue = overdue(d.next, nodes, d.now)
}

func (d *decision) stamp() metav1.Time { return metav1.NewTime(d.now.Truncate(time.Second)) }

func overdue(s State, nodes int32, now time.Time) bool {
	if !s.Due.IsZero() {
		return Working(s) && now.After(s.Due.Time)
	}
	limit := phaseLimit
	if s.Phase == mr.PhaseRolling || s.Phase == mr.PhaseRollingBack || s.Phase == mr.PhaseDeleting {
		limit += time.Duration(nodes) * nodeLimit
	}
	return Working(s) && !s.Since.IsZero() && now.Sub(s.Since.Time) > limit
}
