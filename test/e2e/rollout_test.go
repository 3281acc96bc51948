package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

func replacement(tm *team) {
	old := tm.settle(script("a")).Status.NodeGroup.Name
	tm.autoscale(tm.web)

	release := tm.aws.Hold(tm.work(awssim.Creation))
	defer release()
	tm.pool("web", script("a"), "instanceTypes: [m6i.xlarge]")
	pool := tm.await(tm.web, stage.Ready, stage.Reason(api.TypeProgressing, api.ReasonReplacing))
	if c := pool.Status.PendingChange; c == nil || c.Action != api.ActionReplace || !slices.Contains(c.Fields, "instanceTypes") {
		tm.Errorf("got pending change %+v, want a replacement for instanceTypes", c)
	}
	tm.eventually(func(context.Context) error {
		if n := len(tm.web.InAWS().Groups); n != 2 {
			return fmt.Errorf("got %d groups, want the old and the new", n)
		}
		return nil
	})
	if g := tm.aws.Snapshot().Group(old); g.Status != ekstypes.NodegroupStatusActive || g.Size.Desired != autoscaledSize {
		tm.Errorf("the old group is %s at size %d before its successor serves", g.Status, g.Size.Desired)
	}
	release()

	pool = tm.await(tm.web, stage.Settled)
	g := tm.group(tm.web)
	if g.Name == old || g.Name != pool.Status.NodeGroup.Name || g.Size.Desired != autoscaledSize || !slices.Equal(g.InstanceTypes, []string{"m6i.xlarge"}) {
		tm.Errorf("got group %s of %d %v, want a new one of %d m6i.xlarge", g.Name, g.Size.Desired, g.InstanceTypes, autoscaledSize)
	}
	tm.runs(tm.web, pool.Status.CurrentRevision)
}

func failedUpdate(tm *team) {
	const code, noHistory = "NodeCreationFailure", "revisionHistoryLimit: 0"
	good := tm.settle(noHistory, script("good")).Status.CurrentRevision
	tm.aws.Fail(awssim.Fault{Match: tm.work(awssim.VersionUpdate), Code: code, AfterNodes: 1})

	tm.pool("web", noHistory, script("bad"))
	pool := tm.await(tm.web, stage.Ready, stage.Reason(api.TypeDegraded, api.ReasonRolloutFailed, code))
	if message := tm.health(pool, argocd.Degraded); !strings.Contains(message, code) {
		tm.Errorf("Argo CD would say %q, want AWS's code", message)
	}
	updates := tm.group(tm.web).Updates
	if f := pool.Status.Failure; f == nil || f.Code != code || f.UpdateID != updates[len(updates)-1].ID {
		tm.Errorf("got failure %+v, want %s in the last update", f, code)
	}
	tm.awaitPolls(tm.web)
	tm.versions(tm.web, 2) // Nodes of both run.
	if n := rolls(tm.group(tm.web)); n != 1 {
		tm.Errorf("got %d rolls: one that failed must not be tried again unasked", n)
	}

	tm.health(tm.settle(noHistory, script("good")), argocd.Healthy)
	tm.runs(tm.web, good)
	tm.versions(tm.web, 1)
}

func window(tm *team) {
	opens := time.Now().UTC().Add(12 * time.Hour).Truncate(time.Hour)
	tm.class(fmt.Sprintf(`rollout: {maintenanceWindows: [{schedule: "0 %d * * *", duration: 1h}]}`, opens.Hour()))
	tm.settle(script("a")) // A creation waits for no window.

	const larger = "size: {min: 3, max: 6}"
	tm.pool("web", script("b"), larger)
	pool := tm.await(tm.web, stage.Ready, stage.Reason(api.TypeProgressing, api.ReasonWaitingForWindow))
	tm.health(pool, argocd.Healthy)
	change := pool.Status.PendingChange
	if change == nil || change.EarliestStart == nil || !change.EarliestStart.Time.Equal(opens) || !slices.Contains(change.Fields, "userData") {
		tm.Fatalf("got pending change %+v, want one for userData that starts at %s", change, opens)
	}
	tm.eventually(func(context.Context) error {
		if size := tm.group(tm.web).Size; size.Min != 3 || size.Max != 6 {
			return fmt.Errorf("got size %+v: a size edit must not wait", size)
		}
		return nil
	})
	tm.status(tm.web, change.ID)
	if n := rolls(tm.group(tm.web)); n != 0 {
		tm.Fatalf("got %d rolls outside the window", n)
	}

	tm.class(`rollout: {maintenanceWindows: [{schedule: "0 * * * *", duration: 2h}]}`)
	tm.runs(tm.web, tm.await(tm.web, stage.Settled).Status.TargetRevision)
}
