package main

const (
	evidence = "internal/provider/reconcile/evidence.go"
	term     = "internal/provider/controller/launchtemplate/term.go"
	gates    = "internal/rollout/gates.go"
	hold     = "internal/compose/hold.go"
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
		{"internal/rollout/replace.go", `return covers(s.Peer, min(d.Group.Size, s.Max))`, `return true`},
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
		{gates, `gate.Held {`, `false {`},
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
		{"internal/rollout/report.go", ` || f.Reason == api.ReasonRolloutFailed):`, `):`},
	}},
}
