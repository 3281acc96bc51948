package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

func revertProvisioning(sh *shop) {
	release := sh.aws.Hold(sh.work(awssim.Creation))
	defer release()
	sh.pool("web", largerType)
	sh.awaitGroups(sh.web, ekstypes.NodegroupStatusActive, ekstypes.NodegroupStatusCreating)
	sh.progress(api.ReasonReplacing)

	sh.pool("web")
	sh.await(sh.web, stage.Synced)
	release()
	sh.returned()
	sh.evicted("", 0)
}

// spoilNewNodes keeps every instance that the pool did not begin with from being healthy.
func (sh *shop) spoilNewNodes() (mend func()) {
	return sh.cluster.Spoil(func(m awssim.Machine) bool {
		return strings.HasPrefix(m.Group, sh.name+"-") && !slices.Contains(sh.firstInstances, m.ID)
	})
}

func revertVerifying(sh *shop) {
	defer sh.spoilNewNodes()()
	sh.pool("web", largerType)
	sh.progress(api.ReasonVerifying)
	sh.awaitPolls(sh.web)
	if n := sh.cordoned(); n != 0 {
		sh.Errorf("%d old Nodes are cordoned before the new ones are healthy", n)
	}

	sh.pool("web")
	sh.returned()
	sh.evicted("", 0)
}

func revertDraining(sh *shop) {
	sh.halfDrained()
	sh.pool("web")
	sh.returned()
	sh.evicted("", 2) // One pod went, and its successor came back.
}

// revertSoaking undoes a blue-green change of user data, which EKS would have rolled.
func revertSoaking(sh *shop) {
	const blueGreen = "rollout: {strategy: BlueGreen, soak: 1h}"
	sh.pool("web", blueGreen, script("b"))
	sh.progress(api.ReasonSoaking)
	sh.evicted("", 2)
	sh.keepsFirstInstances()

	sh.pool("web", blueGreen)
	sh.returned()
	sh.evicted("", 4)
	if n := rolls(sh.group(sh.web)); n != 0 {
		sh.Errorf("EKS rolled the old group %d times", n)
	}
}

func pausedAndApproved(sh *shop) {
	release := sh.halfDrained()
	sh.pool("web", largerType, "rollout: {approval: Manual, paused: true}")
	sh.progress(api.ReasonPaused)
	release(sh)
	sh.awaitPolls(sh.web)
	sh.evicted(sh.app.Name, 1)

	sh.pool("web", largerType, "rollout: {approval: Manual}")
	pool := sh.progress(api.ReasonWaitingForApproval)
	sh.health(pool, argocd.Healthy)
	sh.evicted("", 4)
	sh.keepsFirstInstances()

	sh.pool("web", largerType, fmt.Sprintf("rollout: {approval: Manual, approved: %q}", pool.Status.PendingChange.ID))
	sh.replaced()
}

// verifiedRoll lets EKS evict. Its pods tolerate Nodes that are not healthy, so only
// the provider's own check keeps the roll from counting as good.
func verifiedRoll(sh *shop) {
	sh.must(sh.cluster.Clear(sh.Context(), sh.name))
	sh.app = sh.web.App("tolerant", 2)
	sh.app.Tolerant = true
	sh.deploy(sh.app, 1)
	mend := sh.spoilNewNodes()
	defer mend()

	sh.pool("web", script("b"))
	sh.progress(api.ReasonVerifying)
	sh.eventually(func(context.Context) error {
		for _, id := range sh.firstInstances {
			if cause := sh.aws.EndedBy(id); cause != awssim.ByRoll {
				return fmt.Errorf("%s was ended by %q, want %q", id, cause, awssim.ByRoll)
			}
		}
		return nil
	})
	if evicted := sh.record().Evicted; len(evicted) < 2 {
		sh.Errorf("got evictions of %v, want both pods", evicted)
	}
	sh.awaitPolls(sh.web)
	target := sh.progress(api.ReasonVerifying).Status.TargetRevision

	mend()
	sh.rests()
	sh.endsAt(target, 1)
}
