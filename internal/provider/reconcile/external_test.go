package reconcile

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// pollThatPlansAWrite observes a template at its routine poll, at which listings may stand in for reads.
func pollThatPlansAWrite(t *testing.T, read func(*Scope)) *external[*mr.LaunchTemplate] {
	t.Helper()
	scheme, config := runtime.NewScheme(), &api.ClusterProviderConfig{}
	const manifest = "{metadata: {name: default}, spec: {credentials: {source: Secret, secretRef: {namespace: system, name: aws, key: ini}}}}"
	if err := errors.Join(corev1.AddToScheme(scheme), api.AddToScheme(scheme), yaml.UnmarshalStrict([]byte(manifest), config)); err != nil {
		t.Fatal(err)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "aws"}, Data: map[string][]byte{"ini": []byte(awssim.Credentials)}}
	kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(config, secret).Build()

	template := &mr.LaunchTemplate{}
	template.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll})
	template.Spec.ProviderConfigRef.Name = config.Name
	template.Spec.Pool.Account, template.Spec.Pool.Region, template.Spec.Pool.ClusterName = awssim.DefaultAccount, awssim.DefaultRegion, awssim.DefaultCluster
	template.Status.Term = naming.NewTerm(template, time.Now(), "")

	e := &external[*mr.LaunchTemplate]{
		Scope: &Scope{
			Options: &Options{
				Timing: Timing{Poll: time.Minute}, Client: kube, Live: kube, Log: logging.NewNopLogger(),
				AWS: aws.NewFactory(aws.WithHTTPClient(awssim.New(awssim.Options{}))),
			},
			Identity: naming.Of(template), Memory: newMemory(time.Now()), Consistent: true,
			again: math.MaxInt64, rested: rest{poll: time.Minute, due: time.Now()},
		},
		planner: func(_ context.Context, s *Scope, _ *mr.LaunchTemplate) (Plan, error) {
			if s.Read.Sharing.MaxAge == 0 {
				t.Error("a routine poll may use no listing")
			}
			read(s)
			return Plan{Do: func(context.Context) error { return nil }}, nil
		},
	}
	if _, err := e.Observe(t.Context(), template); err != nil || e.failed {
		t.Fatal("the poll failed:", err)
	}
	return e
}

func TestAWriteThatWasPlannedOnAListingIsPlannedAgainAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := pollThatPlansAWrite(t, func(s *Scope) { s.Read.Sharing.AsOf = time.Now() })
		if e.plan.Do != nil || e.again != 0 || e.idle {
			t.Errorf("write due: %t, again in %s, idle: %t; want no write, and a reconcile at once that is no routine poll", e.plan.Do != nil, e.again, e.idle)
		}
	})
}

func TestTheSecondLookBeforeAWriteUsesNoListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := pollThatPlansAWrite(t, func(*Scope) {})
		if e.plan.Do == nil || e.Read.Sharing.MaxAge != 0 {
			t.Errorf("write due: %t, with listings of up to %s; want a write, and no listing", e.plan.Do != nil, e.Read.Sharing.MaxAge)
		}
	})
}
