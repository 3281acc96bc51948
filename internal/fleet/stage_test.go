package fleet

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

var (
	canary = map[string]string{"tier": "canary"}
	stages = []api.Stage{
		{Name: "canary", Namespaces: []string{"platform"}, Selector: &metav1.LabelSelector{MatchLabels: canary}},
		{Name: "dev", Namespaces: []string{"*-dev", "platform"}},
	}
)

func TestAPoolIsInTheFirstStageThatItMatches(t *testing.T) {
	for name, c := range map[string]struct {
		pool metav1.ObjectMeta
		want string
	}{
		"both":           {metav1.ObjectMeta{Namespace: "platform", Labels: canary}, "canary"},
		"by its claim":   {metav1.ObjectMeta{Namespace: "platform", Annotations: map[string]string{AnnotationClaimLabels: "a=b,tier=canary"}}, "canary"},
		"namespace only": {metav1.ObjectMeta{Namespace: "platform"}, "dev"},
		"by pattern":     {metav1.ObjectMeta{Namespace: "shop-dev", Labels: canary}, "dev"},
		"label only":     {metav1.ObjectMeta{Namespace: "shop", Labels: canary}, ""},
	} {
		if got, _, err := StageOf(stages, &c.pool); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestAStageIsPassedOnlyForTheClassAsItIsNow(t *testing.T) {
	class := &api.NodePoolClass{}
	class.Spec.Rollout.Stages = stages
	before := Basis(class)
	class.Status.Images = []api.ImageFacts{{Name: "golden", ID: "ami-0002"}}
	now := Basis(class)
	for name, c := range map[string]struct {
		pool   mr.Standing
		status api.FleetStatus
		want   string
	}{
		"the first stage":  {mr.Standing{Basis: now, Stage: "canary"}, api.FleetStatus{}, ""},
		"its turn":         {mr.Standing{Basis: now, Stage: "dev"}, api.FleetStatus{Basis: now, Passed: 1}, ""},
		"not yet its turn": {mr.Standing{Basis: now}, api.FleetStatus{Basis: now, Passed: 1}, "dev"},
		"a stale status":   {mr.Standing{Basis: now}, api.FleetStatus{Basis: before, Passed: 2}, "canary"},
		"a stale pool":     {mr.Standing{Basis: before, Stage: "canary"}, api.FleetStatus{Basis: now, Passed: 2}, "canary"},
	} {
		if class.Status.Rollout = c.status; Awaited(class, c.pool) != c.want {
			t.Errorf("%s: got %q, want %q", name, Awaited(class, c.pool), c.want)
		}
	}
}
