// Package fleet sees a class's pools as a whole: which stage a change has reached, what
// has proved itself, and what the class's status says. It is pure.
package fleet

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// AnnotationClaimLabels holds a claim's labels on its pool. As labels, Argo CD's would get the pool pruned.
const AnnotationClaimLabels = naming.TagPrefix + "claim-labels"

// Basis identifies all of a class that a pool is composed from. A canary that has nothing
// pending says nothing until it has been composed from the class as that is now.
func Basis(class *api.NodePoolClass) string {
	s := &class.Status
	text, _ := json.Marshal([]any{class.Generation, s.Cluster, s.Subnets, s.Images, s.Required}) //nolint:errchkjson // It was read from JSON.
	return naming.Hash(8, string(text))
}

// StageOf returns the name of a pool's stage, or nothing if it matches none. An
// error is that of the stage at an index.
func StageOf(stages []api.Stage, pool metav1.Object) (name string, at int, err error) {
	own := labels.Set(pool.GetLabels())
	if ofClaim, err := labels.ConvertSelectorToLabelsMap(pool.GetAnnotations()[AnnotationClaimLabels]); err == nil {
		own = labels.Merge(ofClaim, own)
	}
	for i, stage := range slices.Backward(stages) {
		matches := len(stage.Namespaces) == 0
		for _, pattern := range stage.Namespaces {
			matched, err := path.Match(pattern, pool.GetNamespace())
			if err != nil {
				return "", i, fmt.Errorf("namespaces has %q: %w", pattern, err)
			}
			matches = matches || matched
		}
		selector, err := metav1.LabelSelectorAsSelector(stage.Selector)
		if err != nil {
			return "", i, fmt.Errorf("selector: %w", err)
		}
		if matches && (stage.Selector == nil || selector.Matches(own)) {
			name = stage.Name
		}
	}
	return name, 0, nil
}

// Place returns how many stages come before one.
func Place(stages []api.Stage, name string) int {
	if i := slices.IndexFunc(stages, func(s api.Stage) bool { return s.Name == name }); i >= 0 {
		return i
	}
	return len(stages)
}

// Awaited returns the stage that a change from the class has to pass before it may start on
// a pool, if there is one.
func Awaited(class *api.NodePoolClass, standing mr.Standing) string {
	stages, passed := class.Spec.Rollout.Stages, 0
	if len(stages) == 0 {
		return ""
	}
	basis := Basis(class)
	if standing.Basis != basis {
		return stages[0].Name // The pool may be in another stage by now.
	}
	if s := class.Status.Rollout; s.Basis == basis {
		passed = int(s.Passed)
	}
	if passed < Place(stages, standing.Stage) {
		return stages[passed].Name
	}
	return ""
}

// soak returns zero for a field that is left out. The schema lets nothing else fail to parse.
func soak(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}
