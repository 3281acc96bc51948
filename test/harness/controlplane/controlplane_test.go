package controlplane

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func TestMain(m *testing.M) { Main(m) }

const team = `
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: editor, namespace: team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: User, name: editor}]
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// composes checks that Crossplane reaches the function: only the function sets
// the Valid condition, here because the class is missing.
func composes(t *testing.T, p *Plane, name string) {
	t.Helper()
	must(t, p.Apply(t.Context(), fmt.Sprintf(`
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata: {name: %s, namespace: default}
spec: {instanceTypes: [m6i.large], size: {max: 1}}`, name)))
	must(t, p.Eventually(t.Context(), startTimeout, func(ctx context.Context) error {
		var pool v1alpha1.NodePool
		if err := p.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, &pool); err != nil {
			return err
		}
		for _, c := range pool.Status.Conditions {
			if c.Type == "Valid" && c.Status == corev1.ConditionFalse {
				return nil
			}
		}
		return fmt.Errorf("the conditions are %v", pool.Status.Conditions)
	}))
}

// TestPlane leaves Update and Rebuild, which are slow, to the end-to-end tests.
func TestPlane(t *testing.T) {
	p := StartTest(t, Options{
		ProviderEnv: []string{"NODEPOOL_LEADER_ELECTION=false"},
		Progress:    func(step string) { t.Log(time.Now().Format(time.TimeOnly), step) },
	})
	ctx := t.Context()
	must(t, p.Apply(ctx, team))

	t.Run("Composes", func(t *testing.T) {
		start := time.Now()
		composes(t, p, "first")
		must(t, probe(ctx, http.DefaultClient, ProviderMetricsURL))
		must(t, probe(ctx, http.DefaultClient, FunctionMetricsURL))
		writes, err := p.Writes(Crossplane, start)
		must(t, err)
		if !slices.ContainsFunc(writes, func(w Write) bool { return w.Object.Name == "first" }) {
			t.Errorf("the audit log has no write to the pool: %v", writes)
		}
	})

	t.Run("EditorRights", func(t *testing.T) {
		editor, err := p.ClientAs("editor")
		must(t, err)
		const pools, parts = "nodepool.crossplane.io", "nodepool.m.crossplane.io"
		for _, tc := range []struct {
			verb, group, resource, namespace string
			want                             bool
		}{
			{"create", pools, "nodepools", "team", true},
			{"delete", pools, "nodepoolclaims", "team", true},
			{"list", parts, "nodegroups", "team", true},
			{"create", pools, "nodepools", "default", false},
			{"patch", pools, "nodepoolclasses", "", false},
			{"create", parts, "objects", "team", false},
			{"patch", parts, "launchtemplates", "team", false},
			{"delete", parts, "nodegroups", "team", false},
		} {
			must(t, p.Eventually(ctx, time.Minute, func(ctx context.Context) error {
				review := &authorizationv1.SelfSubjectAccessReview{}
				review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: tc.verb, Group: tc.group, Resource: tc.resource, Namespace: tc.namespace}
				if err := editor.Create(ctx, review); err != nil || review.Status.Allowed == tc.want {
					return err
				}
				return fmt.Errorf("%+v: allowed is %t", tc, review.Status.Allowed)
			}))
		}
	})

	t.Run("ProviderHasCARoots", func(t *testing.T) {
		info, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", p.ProviderPID()))
		must(t, err)
		if !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "golang.org/x/crypto/x509roots/fallback" }) {
			t.Error("the image has no CA file, so the provider must import golang.org/x/crypto/x509roots/fallback")
		}
	})

	t.Run("ProviderRestarts", func(t *testing.T) {
		old := p.ProviderPID()
		p.KillProvider()
		must(t, p.Eventually(ctx, startTimeout, func(context.Context) error {
			if pid := p.ProviderPID(); pid == 0 || pid == old {
				return fmt.Errorf("the provider's PID is %d, and was %d", pid, old)
			}
			return nil
		}))
	})

	if t.Failed() {
		return // Stop would remove the logs.
	}
	t.Run("Stop", func(t *testing.T) {
		pids := []int{p.ProviderPID()}
		for _, server := range p.servers {
			pids = append(pids, server.cmd.Process.Pid)
		}
		p.Stop()
		for _, pid := range pids {
			if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Errorf("process %d is left", pid)
			}
		}
	})
}
