package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
)

const (
	// maxConsoles is how many instances are asked. A fault of user data shows on each.
	maxConsoles = 3
	// A console lags behind its instance, so it is read at an interval until consoleLag has passed.
	consoleLag      = 15 * time.Minute
	consoleInterval = 3 * time.Minute
	// consoleTimeout leaves the rest of the reconcile its time.
	consoleTimeout = 10 * time.Second
)

// explainBoot adds to a failure the step at which a node's boot failed, if its console tells.
// That is only a help, so no error of it counts.
func (p *planner) explainBoot(ctx context.Context, next *rollout.State) {
	instances := failedNodes(next.LastFailure)
	if len(instances) == 0 {
		return
	}
	failure := *next.LastFailure // The stored status may share it.
	next.LastFailure = &failure

	known := p.state.LastFailure
	if known != nil && slices.ContainsFunc(instances, func(id string) bool { return strings.HasPrefix(known.Boot, "On "+id+",") }) {
		failure.Boot = known.Boot
		return
	}
	failure.Boot = ""
	if p.consolesAreDue(instances, failedNodes(known)) {
		failure.Boot = p.readConsoles(ctx, instances[:min(len(instances), maxConsoles)])
	}
}

// failedNodes returns the instances that a failure blames for not joining, or for not being healthy.
func failedNodes(f *mr.RolloutFailure) []string {
	if f == nil || f.Cause == nil || (f.Cause.Code != "NodeCreationFailure" && f.Cause.Code != rollout.CodeUnhealthy) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.Cause.ResourceIDs), func(id string) bool { return !strings.HasPrefix(id, "i-") })
}

// consolesAreDue reports whether to read now, and asks for the reconcile that reads next.
// A provider that has just started cannot tell how long its predecessor has tried.
func (p *planner) consolesAreDue(instances, known []string) bool {
	blamed, read := "blame nodes of "+p.ref.Name, "read consoles of "+p.ref.Name
	if !slices.Equal(instances, known) {
		p.Memory.Mark(blamed)
	}
	if !p.Memory.Within(consoleLag, blamed) && time.Since(p.Memory.Started()) >= consoleLag {
		return false
	}
	p.Again(consoleInterval)
	if p.Memory.Within(consoleInterval, read) {
		return false
	}
	p.Memory.Mark(read)
	return true
}

// readConsoles returns a sentence on the first instance whose console names a failed step.
func (p *planner) readConsoles(ctx context.Context, instances []string) string {
	ctx, cancel := context.WithTimeout(ctx, consoleTimeout)
	defer cancel()
	for _, id := range instances {
		console, err := p.AWS.ConsoleOutput(ctx, id)
		if err != nil && !aws.IsNotFound(err) {
			p.Log.Info("Cannot read why a node did not join", "namespace", p.Identity.Namespace, "pool", p.Identity.Name, "instance", id, "error", aws.Stable(err))
			return ""
		}
		if failed, found := marker.Find(console); found {
			return fmt.Sprintf("On %s, %s.", id, failed)
		}
	}
	return ""
}
