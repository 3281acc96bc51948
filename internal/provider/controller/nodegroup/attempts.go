package nodegroup

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// An override is good for one try, also across crashes and rebuilds. So before
// the try the group is tagged with the change, the attempt, and the last roll
// before it. Once another roll has ended, the override is spent.

// atCreation stands for the last roll where the try is the group's creation.
const atCreation = "creation"

func attemptTag(o *api.Override, after string) map[string]string {
	return map[string]string{naming.TagAttempt: fmt.Sprintf("%s/%d/%s", o.Change, o.Attempt, after)}
}

// lastAttempt returns the attempt at the target that the group is tagged with, or 0.
// Until there is a group, its predecessor's tag counts.
func (p *planner) lastAttempt() (attempt int32, after string) {
	g := cmp.Or(p.group, p.predecessor)
	if g == nil {
		return 0, ""
	}
	parts := strings.Split(g.Tags[naming.TagAttempt], "/")
	if len(parts) != 3 || parts[0] != p.target.Gate.Change {
		return 0, ""
	}
	n, _ := strconv.ParseInt(parts[1], 10, 32)
	return int32(n), parts[2]
}

// override returns the pool's override if it has not been spent.
func (p *planner) override(lastRoll string) *api.Override {
	o := p.target.Gate.Override
	if attempt, after := p.lastAttempt(); o == nil || o.Attempt < attempt || (o.Attempt == attempt && after != lastRoll) {
		return nil
	}
	return o
}

func (p *planner) nextAttempt() int32 {
	attempt, _ := p.lastAttempt()
	return attempt + 1
}

func (p *planner) failed(reason xpv2.ConditionReason, failure *api.Failure, format string, args ...any) {
	p.progress(reason, format, args...)
	p.at.Progress.Failure = failure
}

// refusal names a request as AWS would judge it: the same one gets the same answer.
func (p *planner) refusal() string {
	return fmt.Sprint("refused ", p.ref.Name, p.resource.Generation, p.at.State)
}

// stillRefused reports, also in the status, whether AWS has just turned this down.
func (p *planner) stillRefused() bool {
	if p.was.Progress.Failure == nil || !p.Memory.Within(p.Poll, p.refusal()) {
		return false
	}
	p.at.Progress = p.was.Progress
	return true
}

// notStarted handles the error of a roll or a creation. A refusal has touched no
// node, so it gives the slot back, and is tried again at the next poll.
func (p *planner) notStarted(reason xpv2.ConditionReason, err error) error {
	if !reconcile.Refused(err) || aws.IsInUse(err) {
		return err // This try may have started, or an earlier one that is now in the way.
	}
	p.Memory.Mark(p.refusal())
	p.failed(reason, &api.Failure{Code: aws.Code(err), Message: aws.Message(err)}, "AWS refused the request, which is repeated at every poll.")
	return nil
}
