package main

const (
	evidence = "internal/provider/reconcile/evidence.go"
	term     = "internal/provider/controller/launchtemplate/term.go"
	gates    = "internal/rollout/gates.go"
	hold     = "internal/compose/hold.go"
	drains   = "internal/rollout/drain.go"
	replace  = "internal/rollout/replace.go"
	health   = "internal/drain/health.go"
	pods     = "internal/drain/pods.go"
	marks    = "internal/drain/marks.go"
	survey   = "internal/fleet/survey.go"

	replacing = "replace nodes that have pods"
	blocked   = "change a pool whose drain is blocked"
	unhealthy = "ship an unhealthy image"
	shipping  = "ship a good edit through the stages"
)

var mutants = []mutant{
	// User data, and rolls.
	{"object-in-use", "an object stays until nothing names it", "", []edit{
		{"internal/provider/controller/object/remove.go", `if why != "" {`, `if false {`},
	}},
	{"object-first", "a version waits for its object", "", []edit{
		{"internal/provider/controller/launchtemplate/create.go", `if !stored {`, `if false {`},
	}},
	{"object-owner", "only the pool's own objects are deleted", "", []edit{
		{"internal/provider/inventory/objects.go", `(seen || !content)`, `(seen || !content || true)`},
	}},
	{"settle", "reads are not trusted soon after a write", "", []edit{
		{"internal/provider/reconcile/memory.go", `time.Since(m.written) >= settle`, `true`},
	}},
	{"no-retry", "a failed roll is not tried again unasked", "fail a roll", []edit{
		{"internal/rollout/roll.go", `case override == nil && failure != nil && failure.Change == d.next.Change:`, `case false:`},
	}},
	{"successor", "a group is retired only while its successor serves", "delete the successor of a replacement", []edit{
		{replace, `return covers(s.Peer, min(d.Group.Size, s.Limit))`, `return true`},
	}},

	// Evidence for a deletion.
	{"pool-gone", "a deleted resource's pool has gone too", "delete resources by hand", []edit{
		{evidence, `return kerrors.IsNotFound(err), client.IgnoreNotFound(err)`, `return true, client.IgnoreNotFound(err)`},
	}},
	{"crd-deleted", "no CRD is missing or being deleted", "lose a package or a CRD", []edit{
		{evidence, `missing || crd.DeletionTimestamp != nil || `, ``},
	}},
	{"crd-made-anew", "no CRD is younger than the pool's term", "lose a package or a CRD", []edit{
		{evidence, ` || crd.CreationTimestamp.After(known)`, ``},
	}},
	{"xrd-deleted", "the XRD is not being deleted", "lose a package or a CRD", []edit{
		{evidence, `return slices.Contains(terminationEvents, e.Reason)`, `return false`},
	}},

	// One control plane, and one leader.
	{"term", "a control plane deletes only what it has taken over", "restore a dump", []edit{
		{term, `takeover(p.template, len(groups) > 0, manager != "", p.Settle, p.Memory.Started())`, `takeover(&mr.LaunchTemplate{}, false, false, 0, time.Time{})`},
	}},
	{"real-owner", "only a pool that exists takes nodes over", "restore a dump", []edit{
		{term, `deleted == nil && vouched`, `deleted == nil`},
	}},
	{"copy-creates", "a copy from a backup makes no group", "restore a dump", []edit{
		{term, `vouched || len(t.Finalizers) == 0`, `true`},
	}},
	{"term-first", "a group is replaced only once it shows our term", "ask two control planes for other types", []edit{
		{"internal/rollout/create.go", `case predecessor.NewTerm:`, `case false:`},
	}},
	{"stand-down", "a control plane stands down for a newer term", "start a second control plane", []edit{
		{term, `term != "" && manager > term`, `term != "" && false`},
		{"internal/provider/controller/nodegroup/facts.go", `p.manager() > naming.TermOf(t)`, `false`},
	}},
	{"newer-term", "user data is not written without a look for a newer term", "start a second control plane", []edit{
		{"internal/provider/reconcile/siblings.go", `inventory.Manager(groups) > term`, `inventory.Manager(groups) > term && false`},
	}},
	{"fence", "no write leaves a leader whose lease may have lapsed", "pause the leader over an edit", []edit{
		{"internal/provider/aws/fence.go", `if err := f.fence(); err != nil {`, `if err := f.fence(); false {`},
	}},

	// The brakes.
	{"held-gate", "no change starts on an invalid pool", "queue an edit, and break the spec", []edit{
		{gates, `gate.Held || d.ClassMissing {`, `false {`},
	}},
	{"paused-gate", "no change starts on a paused pool", "queue an edit, and break the spec", []edit{
		{gates, `gate.Paused {`, `false {`},
	}},
	{"invalid-orphan", "Orphan takes effect on an invalid pool", "delete under Orphan, and create again", []edit{
		{hold, `if brakes.DeletionPolicy != "" {`, `if false {`},
	}},
	{"invalid-size", "a larger size takes effect on an invalid pool", "brake an invalid pool", []edit{
		{hold, `max(spec.Scaling.Max, brakes.Size.Max)`, `spec.Scaling.Max`},
	}},
	{"failed-launchable", "a pool is Degraded while it can launch a failed revision", "fail a roll, and revert behind a brake", []edit{
		{"internal/rollout/report.go", ` || f.Reason == api.ReasonRolloutFailed || f.Halt`, ` || f.Halt`},
	}},

	// Pods are moved, not killed.
	{"drain-replaced", "the old group of a replacement is drained first", blocked, []edit{
		{drains, `(progress.Done() || d.forced()):`, `true:`},
		{replace, `d.DeleteSent || d.isEmpty() {`, `true {`},
	}},
	{"drain-deleted", "a deleted pool is drained first", blocked, []edit{
		{drains, `len(d.own()) == 0 || d.Forced {`, `true {`},
	}},
	{"drain-again", "a group that EKS failed to delete is drained before another try", "fail the deletion of a group that pods can reach", []edit{
		{"internal/rollout/create.go", `d.Group.State == mr.StateDeleting || d.DeleteSent ||`, `d.Group.leaving() || d.DeleteSent ||`},
	}},
	{"drain-surplus", "an instance is terminated only once it is drained", "shrink", []edit{
		{drains, `case !progress.Done():`, `case progress.Done() && false:`},
	}},
	{"lower-max", "a lower max does not reach EKS before the drain", "shrink", []edit{
		{"internal/provider/controller/nodegroup/config.go", `bounds.Max = max(bounds.Max, live)`, ``},
	}},
	{"drain-tainted", "pods leave before a NoExecute taint", "add or drop a NoExecute taint", []edit{
		{drains, `(surplus <= 0 && len(edits.Taints) == 0)`, `surplus <= 0`},
	}},
	{"unreachable", "an unreachable cluster does not count as drained", "lose or regain the cluster", []edit{
		{drains, `return d.Cluster.Pods && d.Cluster.Unreachable == ""`, `return d.Cluster.Pods || d.Cluster.Unreachable != ""`},
	}},
	{"bare-pod", "a pod with no controller is waited for", blocked, []edit{
		{pods, `metav1.GetControllerOfNoCopy(pod) == nil &&`, `false &&`},
	}},
	{"do-not-disrupt", "a pod that asks to be left is waited for", blocked, []edit{
		{pods, `pod.Annotations[annotationDoNotDisrupt] == yes || safe == "false"`, `false`},
	}},
	{"paused-drain", "a pause stops evictions", "pause in mid-drain", []edit{
		{replace, `d.verifyAndDrain(covered && !braked)`, `d.verifyAndDrain(covered)`},
	}},
	{"uncordon", "our cordons are undone", "force a deletion, or call it off", []edit{
		{marks, `n.Spec.Unschedulable = false`, ``},
	}},
	{"own-marks", "only our own marks are undone", "mark a Node by hand", []edit{
		{marks, `case !m.cordoned && n.Annotations[AnnotationCordoned] != "":`, `case !m.cordoned:`},
	}},

	// A bad change stops where it first fails.
	{"start-up-taint", "a Node with a start-up taint is not healthy", unhealthy, []edit{
		{health, `range m.Node.Spec.Taints {`, `range m.Node.Spec.Taints[:0] {`},
	}},
	{"daemon-pods", "a Node with an unready DaemonSet pod is not healthy", unhealthy, []edit{
		{health, `unready.count() > 0 {`, `false {`},
	}},
	{"recovered", "no batch follows one whose workloads have not recovered", unhealthy, []edit{
		{"internal/drain/drain.go", `len(nodes) == 0 && progress.Recovered {`, `len(nodes) == 0 {`},
	}},
	{"halt-record", "a rebuilt control plane does not try a rolled-back change again", unhealthy, []edit{
		{"internal/rollout/halt.go", `parseHalt(g.Halted); d.stands(f) {`, `parseHalt(g.Halted); false {`},
	}},
	{"stage-gate", "a change from the class waits for the stages before", shipping, []edit{
		{gates, `gate.FromClass && d.AwaitedStage != "" {`, `false {`},
	}},
	{"stage-soak", "a stage's soak counts from when its pools took the change", shipping, []edit{
		{survey, `ends = latest(ends, p.Since.Add(soak))`, ``},
	}},
	{"stage-pending", "a stage waits for all of its pools", shipping, []edit{
		{survey, `return p.Verdict == mr.VerdictPending && p.composed }`, `return false }`},
		{survey, `case p.Open || p.Invalid != "":`, `case p.Open:` + "\n\t\t" + `case p.Invalid != "":`},
	}},
	{"class-failure", "a change from the class that has failed reaches no other pool", "ship an edit that fails on one pool", []edit{
		{gates, `gate.FromClass && len(d.Class.Failed) > 0 &&`, `false &&`},
	}},
	{"class-pause", "no change starts while its class is paused", "brake or release the stages", []edit{
		{gates, `if d.ClassPaused {`, `if false {`},
	}},
	{"soak", "the old group is kept for the soak", replacing, []edit{
		{replace, `case onwards && d.now.Before(ends):`, `case false:`},
	}},
	{"approval", "the old group is kept until the change is approved", replacing, []edit{
		{replace, `case onwards && gate.NeedsApproval:`, `case false:`},
	}},
}
