package compose

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// A pending change is the difference between the nodes that serve and the spec.
type pending struct {
	action           api.ChangeAction
	fields           []string
	fromClass        bool
	overridesBudgets bool
}

// pendingChange returns nil if no node is to be replaced.
func (c *composer) pendingChange() *pending {
	current := c.observed.currentGroup(c.pool.Group)
	if current == nil {
		return nil
	}
	at := current.Status.AtProvider
	serving := change.Serving{
		Group: meta.GetExternalName(current), Shape: current.Spec.ForProvider.GroupShape,
		Revision: at.Revision, KubernetesVersion: at.KubernetesVersion, Release: at.Release,
	}
	if version, ok := c.observed.version(at.Revision); ok {
		serving.Fingerprint = &version.Fingerprint
	}
	diff := change.Diff(serving, c.pool)

	// Only the provider can see a failed roll to undo, or a change made in the console.
	unfinished := mr.Current(current) && at.Progress.Change != "" && !rollout.Replacing(rollout.StateOf(current))
	if diff.Effect < change.Roll && !unfinished {
		return nil
	}
	p := &pending{action: api.ActionRoll, fields: diff.Names(), fromClass: diff.FromClass}
	// EKS may report a roll that failed as done, and a rebuilt control plane knows no better. Then
	// nothing tells whose change it was, so it counts as the class's.
	if f := at.Rollout.LastFailure; diff.Effect < change.Roll && f != nil && f.Change == c.pool.Target.Gate.Change && rollout.BlamesChange(f) {
		p.fromClass = true
	}
	p.overridesBudgets = change.OverridesBudgets(change.Disrupts(max(diff.Effect, change.Roll), c.pool))
	if diff.Effect == change.Replace {
		p.action = api.ActionReplace
	}
	return p
}
