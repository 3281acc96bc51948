package compose

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	changes "github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
)

// A change is the difference between the nodes that serve and the spec.
type change struct {
	action    api.ChangeAction
	fields    []string
	fromClass bool
}

// pendingChange returns nil if no node is to be replaced.
func (c *composer) pendingChange() *change {
	current := c.observed.currentGroup(c.groupName)
	if current == nil {
		return nil
	}
	at := current.Status.AtProvider
	serving := changes.Serving{
		Group: meta.GetExternalName(current), Shape: current.Spec.ForProvider.GroupShape,
		Revision: at.Revision, KubernetesVersion: at.KubernetesVersion, Release: at.Release,
	}
	if version, ok := c.observed.version(at.Revision); ok {
		serving.Fingerprint = &version.Fingerprint
	}
	diff := changes.Diff(serving, c.pool)

	// Only the provider can see a failed roll to undo, or a change made in the console.
	unfinished := mr.Current(current) && at.Progress.Change != "" && !rollout.Replacing(rollout.StateOf(current))
	if diff.Effect < changes.Roll && !unfinished {
		return nil
	}
	pending := &change{action: api.ActionRoll, fields: diff.Names(), fromClass: diff.FromClass}
	if diff.Effect == changes.Replace {
		pending.action = api.ActionReplace
	}
	return pending
}
