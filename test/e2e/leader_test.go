package e2e

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// frozenLeader stops the leader at the worst moment of a replacement: EKS has
// failed its call to delete the old group, and the SDK is about to try again.
// By the time that it wakes, the edit is reverted and only that group serves.
func frozenLeader(st *site) {
	st.must(st.stage.ScaleProvider(st.Context(), 2))
	var leader controlplane.Replica
	st.eventually(func(ctx context.Context) (err error) {
		leader, err = st.stage.Leader(ctx)
		return err
	})
	defer func() { _ = leader.Thaw() }()

	old := st.group(st.web).Name
	var freeze sync.Once
	var frozen atomic.Bool
	allowDeletion := st.aws.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
		if in, ok := call.Input.(*eks.DeleteNodegroupInput); !ok || *in.NodegroupName != old {
			return nil
		}
		freeze.Do(func() { frozen.Store(leader.Freeze() == nil) })
		return awssim.Internal(awssim.EKS)
	}})
	defer allowDeletion()
	st.pool("web", script("a"), largerType)
	st.eventually(func(context.Context) error {
		if !frozen.Load() {
			return errors.New("the leader has not tried to delete the old group")
		}
		return nil
	})

	st.pool("web", script("a"))
	st.eventually(func(ctx context.Context) error {
		_, err := st.stage.Leader(ctx, leader)
		return err
	})
	st.awaitGroups(st.web, ekstypes.NodegroupStatusActive)
	st.await(st.web, stage.Settled)

	allowDeletion()
	st.firstCall = len(st.aws.Calls())
	st.must(leader.Thaw())
	st.awaitIntact(func(context.Context) error {
		if leader.Running() {
			return errors.New("the old leader has not given up")
		}
		return nil
	})
	st.recovers()
	st.must(st.stage.ScaleProvider(st.Context(), 1))
}
