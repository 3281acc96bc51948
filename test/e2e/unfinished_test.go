package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// These are the unfinished changes that TestUpgrade carries from the release to
// this checkout.

const (
	paused       = "rollout: {paused: true}"
	largerType   = "instanceTypes: [m6i.xlarge]"
	tokenContent = "userData: {onChange: NewNodesOnly, contentFrom: {secretKeyRef: {name: content, key: value}}}"
)

// endsAt checks that web settles at a revision, after so many rolls in all.
func (tm *team) endsAt(revision string, want int) {
	tm.Helper()
	tm.await(tm.web, stage.Settled)
	tm.runs(tm.web, revision)
	if got := rolls(tm.group(tm.web)); got != want {
		tm.Errorf("got %d rolls, want %d", got, want)
	}
}

// awaitGroups waits until EKS has groups of a pool in these states, oldest first.
func (tm *team) awaitGroups(p stage.Pool, want ...ekstypes.NodegroupStatus) {
	tm.Helper()
	tm.eventually(func(context.Context) error {
		var got []ekstypes.NodegroupStatus
		for _, g := range p.InAWS().Groups {
			got = append(got, g.Status)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the groups of %s are %v, want %v", p, got, want)
		}
		return nil
	})
}

// pausedChange is started by an override with the ID that the release gave it.
func pausedChange(tm *team) func(*team) {
	tm.settle(script("a"))
	tm.pool("web", script("b"), paused)
	status := tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonPaused)).Status
	return func(tm *team) {
		tm.pool("web", script("b"), fmt.Sprintf("rollout: {paused: true, override: {change: %q}}", status.PendingChange.ID))
		tm.endsAt(status.TargetRevision, 1)
	}
}

func changeBeforeWindow(tm *team) func(*team) {
	tm.class(fmt.Sprintf(`rollout: {maintenanceWindows: [{schedule: "0 %d * * *", duration: 1h}]}`, time.Now().UTC().Add(12*time.Hour).Hour()))
	tm.settle(script("a"))
	tm.pool("web", script("b"))
	target := tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonWaitingForWindow)).Status.TargetRevision
	return func(tm *team) {
		tm.class(`rollout: {maintenanceWindows: [{schedule: "0 * * * *", duration: 2h}]}`)
		tm.endsAt(target, 1)
	}
}

func midCreation(tm *team) func(*team) {
	release := tm.aws.Hold(tm.work(awssim.Creation))
	tm.pool("web", script("a"))
	tm.awaitGroups(tm.web, ekstypes.NodegroupStatusCreating)
	target := tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonCreating)).Status.TargetRevision
	return func(tm *team) {
		release()
		tm.endsAt(target, 0)
	}
}

func midRoll(tm *team) func(*team) {
	tm.settle(script("a"))
	release := tm.aws.Hold(tm.work(awssim.VersionUpdate))
	tm.pool("web", script("b"))
	tm.awaitGroups(tm.web, ekstypes.NodegroupStatusUpdating)
	target := tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonRolling)).Status.TargetRevision
	return func(tm *team) {
		release()
		tm.endsAt(target, 1)
		tm.versions(tm.web, 2)
	}
}

// replacing holds a replacement of a group that has been scaled up, in some work of EKS.
func (tm *team) replacing(work awssim.Work, old, successor ekstypes.NodegroupStatus) func(*team) {
	tm.Helper()
	tm.settle(script("a"))
	tm.autoscale(tm.web)
	release := tm.aws.Hold(tm.work(work))
	tm.pool("web", script("a"), largerType)
	tm.awaitGroups(tm.web, old, successor)
	target := tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonReplacing)).Status.TargetRevision
	arn := tm.web.InAWS().Groups[1].ARN
	return func(tm *team) {
		release()
		tm.awaitGroups(tm.web, ekstypes.NodegroupStatusActive)
		tm.endsAt(target, 0)
		if g := tm.group(tm.web); g.ARN != arn || g.Size.Desired != autoscaledSize {
			tm.Errorf("got group %s of %d nodes, want %s of %d", g.ARN, g.Size.Desired, arn, autoscaledSize)
		}
	}
}

func midReplacement(tm *team) func(*team) {
	return tm.replacing(awssim.Creation, ekstypes.NodegroupStatusActive, ekstypes.NodegroupStatusCreating)
}

func midRetirement(tm *team) func(*team) {
	return tm.replacing(awssim.Deletion, ekstypes.NodegroupStatusDeleting, ekstypes.NodegroupStatusActive)
}

// awaitEmpty checks that a pool leaves nothing in AWS, once nothing is left of the team's pools in Kubernetes.
func (tm *team) awaitEmpty(pools ...stage.Pool) {
	tm.Helper()
	tm.eventually(func(ctx context.Context) error { return tm.stage.Remains(ctx, tm.name) })
	for _, p := range pools {
		if err := p.InAWS().Empty(); err != nil {
			tm.Errorf("%s: %v", p, err)
		}
	}
}

func midDeletion(tm *team) func(*team) {
	tm.settle(script("a"))
	release := tm.aws.Hold(tm.work(awssim.Deletion))
	tm.must(tm.web.Delete(tm.Context()))
	tm.awaitGroups(tm.web, ekstypes.NodegroupStatusDeleting)
	return func(tm *team) {
		release()
		tm.awaitEmpty(tm.web)
	}
}

func settledThenDeleted(tm *team) func(*team) {
	tm.settle(script("a"))
	return func(tm *team) {
		tm.must(tm.web.Delete(tm.Context()))
		tm.awaitEmpty(tm.web)
	}
}

// failedRoll is not tried again, and a revert puts every node back.
func failedRoll(tm *team) func(*team) {
	good := tm.settle(script("good")).Status.CurrentRevision
	tm.aws.Fail(awssim.Fault{Match: tm.work(awssim.VersionUpdate), Code: "NodeCreationFailure", AfterNodes: 1})
	tm.pool("web", script("bad"))
	tm.await(tm.web, stage.Reason(api.TypeDegraded, api.ReasonRolloutFailed))
	return func(tm *team) {
		tm.pool("web", script("good"))
		tm.endsAt(good, 2)
	}
}

// tokenWhileWaiting has two revisions of a rotating payload. The one that runs is
// then known only from what the release stored in its Secret.
func tokenWhileWaiting(tm *team) func(*team) {
	const edit = "node: {files: [{path: /etc/edited, content: edited}]}"
	tm.secret(secretScript("first"))
	running := tm.settle(tokenContent).Status.CurrentRevision
	tm.pool("web", tokenContent, edit, paused)
	target := tm.await(tm.web, stage.Reason(api.TypeProgressing, api.ReasonPaused)).Status.TargetRevision
	return func(tm *team) {
		tm.secret(secretScript("second"))
		tm.eventually(func(context.Context) error {
			if !holds(tm.web, running, "second") || !holds(tm.web, target, "second") {
				return errors.New("the objects of both revisions must hold the new token")
			}
			return nil
		})
		tm.runs(tm.web, running)
		tm.pool("web", tokenContent, edit)
		tm.endsAt(target, 1)
	}
}
