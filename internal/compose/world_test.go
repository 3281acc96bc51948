package compose_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/compose/composetest"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

// A world is one pool on a control plane.
type world struct {
	compose.Request

	t      *testing.T
	render compose.Renderer
}

func newWorld(t *testing.T, spec ...string) *world {
	t.Helper()
	return &world{t: t, render: renderer("v1"), Request: compose.Request{Pool: pooltest.Pool(spec...), Class: pooltest.Class(), Content: pooltest.Content()}}
}

// renderer stands for one release's. Its payloads can be read at a glance.
func renderer(release string) compose.Renderer {
	return func(b *pool.Boot) (userdata.UserData, error) {
		payload := fmt.Appendf(nil, "%s pods=%d %s", release, b.MaxPods, b.UserData.Content)
		if b.Storage != api.StorageS3 {
			return userdata.UserData{Payload: payload, Template: payload}, nil
		}
		return userdata.UserData{Payload: payload, Template: []byte(release + " " + b.URL()), Offloaded: true}, nil
	}
}

func (w *world) edit(spec ...string) *world {
	w.Pool.Spec = pooltest.Pool(spec...).Spec
	return w
}

// step composes once, and applies the result.
func (w *world) step() compose.Result {
	w.t.Helper()
	result, err := compose.Compose(w.Request, w.render)
	if err != nil {
		w.t.Fatal(err)
	}
	w.Pool.Status, w.Observed = result.Status, composetest.Apply(result.Resources, w.Observed)
	return result
}

// prepare goes as far as a pool does while its change waits.
func (w *world) prepare() compose.Result {
	w.t.Helper()
	for range 2 {
		w.step()
		composetest.Prepare(w.Observed)
	}
	return w.step()
}

func (w *world) settle() compose.Result {
	w.t.Helper()
	result, err := composetest.Settle(&w.Request, w.render)
	if err != nil {
		w.t.Fatal(err)
	}
	equal(w.t, "state", "Valid Settled Healthy", state(result.Status))
	return result
}

// wipe loses the control plane, and returns what its template last reported.
func (w *world) wipe() mr.LaunchTemplateObservation {
	reported := w.Observed.Template.Status.AtProvider
	w.Observed, w.Pool.Status = compose.Resources{}, api.NodePoolStatus{}
	return reported
}

func (w *world) report(at mr.LaunchTemplateObservation) {
	w.Observed.Template.Status.AtProvider, w.Observed.Template.Status.ObservedGeneration = at, w.Observed.Template.Generation
	w.Observed.Template.Status.Term = naming.NewTerm(w.Observed.Template, time.Unix(0, 0), "")
}

// group returns the observed group whose first instance type is given.
func (w *world) group(instanceType string) *mr.NodeGroup {
	w.t.Helper()
	i := slices.IndexFunc(w.Observed.Groups, func(g *mr.NodeGroup) bool { return g.Spec.ForProvider.InstanceTypes[0] == instanceType })
	if i < 0 {
		w.t.Fatalf("there is no group of %s", instanceType)
	}
	return w.Observed.Groups[i]
}

// groups describes each group, by its first instance type.
func groups(r compose.Result) map[string]string {
	roles := map[string]string{}
	for _, g := range r.Resources.Groups {
		role := "target"
		if g.Spec.ForProvider.Target == nil {
			role = "outgoing"
		}
		roles[g.Spec.ForProvider.InstanceTypes[0]] = role + policy(g)
	}
	return roles
}

// objects gives, by revision, the bytes that each object can be written from.
func objects(r compose.Result) map[string]string {
	held := map[string]string{}
	for _, o := range r.Resources.Objects {
		text := []byte("no secret")
		for _, s := range r.Resources.Secrets {
			if s.Name == o.Spec.ForProvider.SecretName {
				text, _ = base64.StdEncoding.DecodeString(s.Data[mr.PayloadKey])
			}
		}
		held[o.Spec.ForProvider.Revision] = string(text) + policy(o)
	}
	return held
}

func policy(r mr.Resource) string {
	if slices.Contains(r.GetManagementPolicies(), xpv2.ManagementActionAll) {
		return ""
	}
	return ", orphaned"
}

func state(s api.NodePoolStatus) string {
	return fmt.Sprint(s.Conditions[0].Reason, " ", s.Conditions[1].Reason, " ", s.Conditions[2].Reason)
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func inS3(content string) string { return "userData: {storage: S3, content: " + content + "}" }
