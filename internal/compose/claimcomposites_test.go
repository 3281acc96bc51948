package compose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
)

// composite returns an XNodePool whose name is one letter, which also gives its age. Its
// first owner is its controller.
func composite(name string, owners ...string) compose.Composite {
	x := compose.Composite{Spec: api.NodePoolSpec{ClassName: name}}
	x.Name, x.UID, x.CreationTimestamp = name, types.UID(name), metav1.NewTime(time.Unix(int64(name[0]), 0))
	for i, owner := range owners {
		x.OwnerReferences = append(x.OwnerReferences, metav1.OwnerReference{Kind: api.XNodePoolKind, Name: owner, UID: types.UID(owner), Controller: new(i == 0)})
		x.Annotations = map[string]string{"crossplane.io/composition-resource-name": "composite-" + name}
	}
	return x
}

func claimed(claim string, owners ...string) *api.NodePool {
	return &api.NodePool{ObjectMeta: metav1.ObjectMeta{
		Labels:          map[string]string{compose.LabelClaimNamespace: "team-a", compose.LabelClaimName: claim},
		OwnerReferences: composite("p", owners...).OwnerReferences,
	}}
}

func TestTheCompositesOfOneClaim(t *testing.T) {
	type all = []compose.Composite
	a, b, c, ofA := composite("a"), composite("b"), composite("c"), claimed("web", "a")
	restored, deleted := composite("a", "b"), a
	restored.OwnerReferences, restored.HadPool, deleted.DeletionTimestamp = nil, true, &metav1.Time{}
	othersPool := claimed("web", "z")
	othersPool.OwnerReferences[0].Kind = "XCluster"

	for name, tc := range map[string]struct {
		// composites begins with the one that is composed.
		composites      all
		bound, composed string
		pool            *api.NodePool
		want            string
	}{
		"TheNewOneOwnsTheKeeper":        {all{b, a}, "b", "", ofA, "a"},
		"AndGoesOnOwningIt":             {all{b, composite("a", "b")}, "b", "a", ofA, "a"},
		"TheKeeperUsesTheBoundSpec":     {all{composite("a", "b"), b}, "b", "", ofA, "pool as b"},
		"TheKeeperWaitsForABinding":     {all{composite("a", "b"), b}, "", "", ofA, "unchanged"},
		"TheKeeperMakesALostPoolAgain":  {all{restored, b}, "b", "", nil, "pool as b"},
		"AnEarlierOneChangesNothing":    {all{b, composite("a", "b"), c}, "c", "a", ofA, "unchanged"},
		"TheNextTakesTheKeeperOver":     {all{c, composite("a", "b"), b}, "c", "", ofA, "a(b:false) b"},
		"NoneGoesWhileItOwnsTheKeeper":  {all{c, composite("a", "c", "b"), composite("b", "c")}, "c", "a b", ofA, "a b"},
		"NorWhileItControlsIt":          {all{c, composite("a", "b"), composite("b", "c")}, "c", "b", ofA, "a(b:false) b"},
		"ThenTheEarlierOneGoes":         {all{c, composite("a", "c"), composite("b", "c")}, "c", "a b", ofA, "a"},
		"ANewerOneIsLeftAlone":          {all{b, composite("a", "b"), c}, "b", "a", ofA, "a"},
		"BoundBackToTheKeeper":          {all{composite("a", "b"), b}, "a", "", ofA, "pool as a"},
		"AnOwnedOneTakesNothing":        {all{composite("b", "c"), composite("a", "c"), c}, "b", "", ofA, ""},
		"AnUnboundOneMakesNoPool":       {all{a, b}, "b", "", nil, "unchanged"},
		"NorOneWhoseClaimHasGone":       {all{restored}, "", "", nil, "unchanged"},
		"TheKeeperIsBeingDeleted":       {all{b, deleted}, "b", "", ofA, "unchanged"},
		"RestoredWithoutComposites":     {all{b}, "b", "", claimed("web"), "pool as b"},
		"RestoredKeeperTakesThePool":    {all{restored, b}, "b", "", claimed("web"), "pool as b"},
		"RestoredBoundOneLeavesItToIt":  {all{b, restored}, "b", "a", claimed("web"), "a"},
		"RestoredKeeperWaitsForItsSpec": {all{restored}, "b", "", claimed("web"), "unchanged"},
		"AnotherClaimsPool":             {all{b}, "b", "", claimed("db"), "refused"},
		"AnotherCompositionsPool":       {all{b}, "b", "", othersPool, "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := compose.ComposeClaim(compose.Claim{
				Name: types.NamespacedName{Namespace: "team-a", Name: "web"}, Existing: tc.pool, Found: tc.bound != "", Bound: tc.bound,
				Self: tc.composites[0], Others: tc.composites[1:], Composed: strings.Fields(tc.composed),
			})
			var got []string
			switch {
			case result.Status.Conditions[0].Reason == api.ReasonInvalidSpec:
				got = append(got, "refused")
			case err != nil:
				got = append(got, "unchanged")
			case result.Pool != nil:
				got = append(got, "pool as "+result.Pool.Spec.ClassName)
			}
			for _, x := range result.Composites {
				for _, owner := range x.OwnerReferences {
					x.Name += fmt.Sprintf("(%s:%t)", owner.Name, *owner.Controller)
				}
				got = append(got, x.Name)
			}
			equal(t, "what is composed", tc.want, strings.Join(got, " "))
		})
	}
}
