package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// shortDeadline is set only while a change is stuck. Set earlier, it would fail a
// sound change on a busy machine.
const shortDeadline = "rollout: {deadline: 2s}"

// blockedDrain also has a budget of another namespace in the way, whose name the team must not learn.
func blockedDrain(sh *shop) {
	foreign := sh.web.App("payroll", 2)
	foreign.Namespace = sh.name + "-neighbour"
	sh.deploy(foreign, 2)
	release := sh.halfDrained()

	sh.pool("web", largerType, shortDeadline)
	pool := sh.await(sh.web, stage.Ready, stage.Reason(api.TypeDegraded, api.ReasonDrainBlocked, "ledger"))
	sh.health(pool, argocd.Degraded)
	sh.awaitPolls(sh.web)
	sh.keepsFirstInstances()
	sh.evicted("", 1) // The second batch has not begun.
	if n := sh.cordoned(); n != 2 {
		sh.Errorf("%d of the old Nodes are cordoned, want both", n)
	}
	resources, err := sh.stage.Resources(sh.Context(), sh.name)
	sh.must(err)
	if text := string(asJSON(resources)); strings.Contains(text, foreign.Name) || strings.Contains(text, foreign.Namespace) {
		sh.Errorf("a status names another namespace's workload:\n%s", text)
	}

	sh.pool("web", largerType)
	sh.progress(api.ReasonDraining)
	release(sh)
	sh.protect(foreign, 1)
	sh.replaced()
	record, err := sh.cluster.Record(sh.Context(), foreign.Namespace)
	sh.must(errors.Join(err, record.Harm(), sh.cluster.Clear(sh.Context(), foreign.Namespace)))
}

// unreachable signs in with a kubeconfig Secret, which gives it a way in that no other scenario uses.
func unreachable(sh *shop) {
	gate, err := workloadcluster.NewGate(sh.Context())
	sh.must(err)
	defer gate.Close()
	kubeconfig, err := sh.cluster.ProviderKubeconfig(gate)
	sh.must(err)
	sh.secret(string(kubeconfig) + "# " + marker + "\n")
	sh.access(fmt.Sprintf("clusterAccess: {source: Secret, secretRef: {namespace: %s, name: content, key: value}}", sh.name))
	release := sh.halfDrained()

	restore := gate.Cut()
	release(sh)
	sh.pool("web", largerType, shortDeadline)
	sh.await(sh.web, stage.Ready, stage.Reason(api.TypeDegraded, api.ReasonClusterUnreachable))
	_, err = sh.stage.AwaitAccess(sh.Context(), sh.name, corev1.ConditionFalse)
	sh.must(err)
	sh.awaitPolls(sh.web)
	sh.keepsFirstInstances()
	sh.evicted("", 1)

	sh.pool("web", largerType)
	sh.await(sh.web, stage.Synced)
	restore()
	sh.replaced()
	sh.access(accessByEKS) // The pool's deletion outlasts the gate.
}

// deadNode has a pod that can be evicted, but that no kubelet will ever stop.
func deadNode(sh *shop) {
	sh.must(sh.cluster.Kill(sh.Context(), workloadcluster.NodeName(sh.firstInstances[0])))
	sh.pool("web", largerType)
	if sh.rests() == sh.first {
		sh.Errorf("the pool still runs %s", sh.first)
	}
}

// waitsFor starts a replacement, and checks that it names some pods and leaves them running.
func (sh *shop) waitsFor(pods string, words ...string) {
	sh.Helper()
	sh.pool("web", largerType)
	sh.progress(api.ReasonDraining, append(words, pods)...)
	sh.awaitPolls(sh.web)
	sh.keepsFirstInstances()
	sh.evicted(pods, 0)
}

// twoBudgets each allow an eviction, but the API server refuses to choose between them.
func twoBudgets(sh *shop) {
	second := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: sh.name, Name: "second"}}
	sh.must(sh.cluster.Protect(sh.Context(), sh.app, second.Name, 1))
	sh.waitsFor(sh.app.Name, "budget")
	sh.must(sh.cluster.Client.Delete(sh.Context(), second))
	sh.replaced()
}

// barePod has no controller to make it again, so only its owner may end it.
func barePod(sh *shop) {
	app := sh.web.App("scratch", 1)
	template := app.Template()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: sh.name, Name: app.Name, Labels: template.Labels}, Spec: template.Spec}
	sh.must(sh.cluster.Client.Create(sh.Context(), pod))
	_, err := sh.cluster.AwaitPods(sh.Context(), app)
	sh.must(err)

	sh.waitsFor(app.Name)
	sh.must(sh.cluster.Client.Delete(sh.Context(), pod))
	sh.replaced()
}

func undisturbedJob(sh *shop) {
	app := sh.web.App("training", 1)
	template := app.Template()
	template.Annotations, template.Spec.RestartPolicy = map[string]string{"karpenter.sh/do-not-disrupt": "true"}, corev1.RestartPolicyNever
	sh.must(sh.cluster.Client.Create(sh.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: sh.name, Name: app.Name}, Spec: batchv1.JobSpec{Template: template},
	}))
	pods, err := sh.cluster.AwaitPods(sh.Context(), app)
	sh.must(err)

	sh.waitsFor(app.Name)
	for name := range pods {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: sh.name, Name: name}}
		sh.must(sh.cluster.Client.Status().Patch(sh.Context(), pod, client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`))))
	}
	sh.replaced()
	sh.evicted(app.Name, 0)
}

// midDrain has two drains stand half done while the provider is killed and the control
// plane lost. One then goes on. The other is reverted, by a provider that never saw its cordons made.
func midDrain(t *testing.T, s *stage.Stage) {
	t.Helper()
	onward, back := newShop(t, s, "onward"), newShop(t, s, "back")
	var release func(*shop)
	var successor string
	both := func(name string, run func(sh *shop, goesOn bool)) {
		passed := t.Run(name, func(t *testing.T) {
			for _, sh := range []*shop{onward, back} {
				t.Run(sh.name, func(t *testing.T) {
					t.Parallel()
					sub := sh.in(t)
					run(sub, sh == onward)
					sh.first, sh.firstInstances = sub.first, sub.firstInstances
				})
			}
		})
		if !passed {
			t.FailNow() // Each step needs the last.
		}
	}
	standsStill := func(sh *shop) {
		sh.progress(api.ReasonDraining, "ledger")
		sh.keepsFirstInstances()
		sh.evicted("", 1)
	}

	both("Begun", func(sh *shop, goesOn bool) {
		sh.open()
		if r := sh.halfDrained(); goesOn {
			release, successor = r, sh.web.InAWS().Groups[1].ARN
		}
	})
	s.KillProvider()
	both("ProviderKilled", func(sh *shop, _ bool) {
		sh.awaitPolls(sh.web)
		standsStill(sh)
	})
	must(t, s.Rebuild(t.Context()))
	both("Rebuilt", func(sh *shop, goesOn bool) {
		sh.enrol()
		sh.access(accessByEKS)
		sh.pool("web", largerType)
		standsStill(sh)
		if !goesOn {
			sh.pool("web")
			sh.returned()
			return
		}
		release(sh)
		sh.replaced()
		if got := sh.group(sh.web).ARN; got != successor {
			sh.Errorf("got group %s, want the one that was already there, %s", got, successor)
		}
	})
}
