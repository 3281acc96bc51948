package nodegroup

import (
	"context"
	"fmt"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// mayHold selects, between them, every group that can keep others waiting. A group turns from
// holding a slot to having failed in one write, so in this order it is seen at least once.
var mayHold = []fields.Selector{
	fields.AndSelectors(fields.OneTermNotEqualSelector(mr.FieldPhase, string(mr.PhaseSettled)), fields.OneTermNotEqualSelector(mr.FieldPhase, string(mr.PhaseWaiting))),
	fields.OneTermNotEqualSelector(mr.FieldFailedClassChange, ""),
}

// gatherClass looks at the class's other pools, in the cache.
func (p *planner) gatherClass(ctx context.Context) error {
	groups, err := p.listClass(ctx, p.Client, client.UnsafeDisableDeepCopy)
	p.facts.Class = rollout.ClassOf(groups, p.Identity.Namespace, p.Identity.Name, time.Now())
	return err
}

// confirmClass asks the API server instead. Each pool of a class does, so it asks for few.
func (p *planner) confirmClass(ctx context.Context) error {
	groups, err := p.listHolders(ctx)
	p.facts.Class = rollout.ClassOf(groups, p.Identity.Namespace, p.Identity.Name, time.Now())
	return err
}

// listHolders returns at least those of the class's groups that can keep others waiting.
func (p *planner) listHolders(ctx context.Context) ([]mr.NodeGroup, error) {
	var groups []mr.NodeGroup
	for _, selector := range mayHold {
		found, err := p.listClass(ctx, p.Live, client.MatchingFieldsSelector{Selector: selector})
		if kerrors.IsBadRequest(err) {
			return p.listClass(ctx, p.Live) // Kubernetes before 1.31 selects by no field of a custom resource.
		}
		if err != nil {
			return nil, err
		}
		groups = append(groups, found...)
	}
	return groups, nil
}

func (p *planner) listClass(ctx context.Context, from client.Reader, options ...client.ListOption) ([]mr.NodeGroup, error) {
	groups := &mr.NodeGroupList{}
	if err := from.List(ctx, groups, append(options, client.MatchingLabels{mr.LabelClass: p.resource.Labels[mr.LabelClass]})...); err != nil {
		return nil, fmt.Errorf("cannot list the class's NodeGroups: %w", err)
	}
	return groups.Items, nil
}
