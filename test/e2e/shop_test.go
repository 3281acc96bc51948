package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// A shop is a team whose class has cluster access, and whose pool web runs a Deployment
// with one pod on each of its two Nodes. Its budget lets one pod go at a time.
type shop struct {
	*team

	cluster *workloadcluster.Cluster
	app     workloadcluster.App
	// first is the node group that the pool began with, and firstInstances are its instances.
	first          string
	firstInstances []string
	// forced says that the scenario ends by killing pods on purpose.
	forced bool
}

// newShop returns a shop that has yet to open. The test fails if any of its pods
// is ever killed, or any of its budgets broken.
func newShop(t *testing.T, s *stage.Stage, name string) *shop {
	t.Helper()
	sh := &shop{team: newTeam(t, s, name), cluster: s.Cluster}
	sh.app = sh.web.App("checkout", 2)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		record, err := sh.cluster.Record(ctx, sh.name)
		if !sh.forced {
			err = errors.Join(err, record.Harm())
		}
		if err != nil {
			t.Error(err)
		}
		if !t.Failed() {
			must(t, sh.cluster.Clear(ctx, sh.name))
		}
	})
	return sh
}

// in returns the shop for a subtest.
func (sh *shop) in(t *testing.T) *shop {
	t.Helper()
	sub := *sh
	sub.team = sh.team.in(t)
	return &sub
}

func (sh *shop) open() {
	sh.Helper()
	sh.access(accessByEKS)
	sh.first = sh.settle().Status.NodeGroup.Name
	sh.firstInstances = instances(sh.web)
	sh.eventually(sh.web.Unmarked)
	sh.deploy(sh.app, 1)
}

// deploy runs an app, with a budget of the same name.
func (sh *shop) deploy(app workloadcluster.App, minAvailable int32) {
	sh.Helper()
	sh.must(sh.cluster.Deploy(sh.Context(), app))
	sh.protect(app, minAvailable)
}

func (sh *shop) protect(app workloadcluster.App, minAvailable int32) {
	sh.Helper()
	sh.must(sh.cluster.Protect(sh.Context(), app, app.Name, minAvailable))
}

func (sh *shop) record() workloadcluster.Record {
	sh.Helper()
	record, err := sh.cluster.Record(sh.Context(), sh.name)
	sh.must(err)
	return record
}

// evicted checks how many of the pods whose names start alike have been evicted so far.
func (sh *shop) evicted(prefix string, want int) {
	sh.Helper()
	pods := slices.DeleteFunc(sh.record().Evicted, func(pod string) bool { return !strings.HasPrefix(pod, prefix) })
	if len(pods) != want {
		sh.Errorf("got evictions of %v, want %d", pods, want)
	}
}

// progress waits until web's Progressing condition has a reason, and says some words.
func (sh *shop) progress(reason xpv2.ConditionReason, words ...string) *api.NodePool {
	sh.Helper()
	return sh.await(sh.web, stage.Ready, stage.Reason(api.TypeProgressing, reason, words...))
}

// halfDrained starts a replacement, and returns once it has moved a pod of the shop's
// app and waits for a second one, whose budget lets no pod go until release is called.
func (sh *shop) halfDrained() (release func(*shop)) {
	sh.Helper()
	ledger := sh.web.App("ledger", 2)
	sh.deploy(ledger, 2)
	sh.pool("web", largerType)
	sh.progress(api.ReasonDraining, ledger.Name)
	sh.eventually(func(context.Context) error {
		if len(sh.record().Evicted) == 0 {
			return errors.New("no pod has been evicted")
		}
		return nil
	})
	return func(sh *shop) { sh.protect(ledger, 1) }
}

// keepsFirstInstances checks that every instance that the pool began with still runs.
func (sh *shop) keepsFirstInstances() {
	sh.Helper()
	for _, id := range sh.firstInstances {
		if !slices.Contains(instances(sh.web), id) {
			sh.Fatalf("%s was ended by %s", id, sh.aws.EndedBy(id))
		}
	}
}

// rests waits until the pool has settled on one group, whose Nodes have no mark and
// run all of the app's pods. It returns that group's name.
func (sh *shop) rests() string {
	sh.Helper()
	sh.await(sh.web, stage.Settled, func(*api.NodePool) error {
		if n := len(sh.web.InAWS().Groups); n != 1 {
			return fmt.Errorf("want one group, got %d", n)
		}
		return nil
	})
	sh.eventually(sh.web.Unmarked)
	sh.eventually(func(ctx context.Context) error {
		pods, errs := sh.cluster.AwaitPods(ctx, sh.app)
		for pod, node := range pods {
			if !slices.ContainsFunc(instances(sh.web), func(id string) bool { return workloadcluster.NodeName(id) == node }) {
				errs = errors.Join(errs, fmt.Errorf("%s is on %s, which is not the pool's", pod, node))
			}
		}
		return errs
	})
	return sh.group(sh.web).Name
}

// replaced checks that a replacement ends, and has moved each pod of the app once.
func (sh *shop) replaced() {
	sh.Helper()
	if sh.rests() == sh.first {
		sh.Errorf("the pool still runs %s", sh.first)
	}
	sh.evicted(sh.app.Name, int(sh.app.Replicas))
}

// returned checks that the pool comes to rest on the very instances that it began with.
func (sh *shop) returned() {
	sh.Helper()
	sh.rests()
	if diff := cmp.Diff(sh.firstInstances, instances(sh.web)); diff != "" {
		sh.Errorf("instances (-first +now):\n%s", diff)
	}
}

// cordoned counts the Nodes of the pool's first group that take no new pod.
func (sh *shop) cordoned() (n int) {
	sh.Helper()
	nodes, err := sh.cluster.Nodes(sh.Context(), map[string]string{workloadcluster.GroupLabel: sh.first})
	sh.must(err)
	for _, node := range nodes {
		if node.Spec.Unschedulable {
			n++
		}
	}
	return n
}
