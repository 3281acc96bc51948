package launchtemplate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
)

// tagPolls is how many polls pass between two looks at the tags of a template that no listing shows.
const tagPolls = 12

// listedAsPruned reports whether the cluster's listing shows the template as it was when an
// inventory found all in order. It cannot show that a version of mere history was deleted by hand.
func (p *planner) listedAsPruned(ctx context.Context) bool {
	if p.Memory.Pruned == "" || p.spec.Desired == nil || !mr.Current(p.template) {
		return false
	}
	desired := inventory.Ours(p.at.Versions, p.spec.Desired.Revision)
	if desired < 0 {
		return false
	}
	p.ReadInFullNowAndThen()
	found, versions := p.Read.UnchangedTemplate(ctx, p.at.Versions[desired].Number)
	if found == nil {
		return false
	}
	if !reconcile.Retag(found.Tags, reconcile.Tags(p.Identity, p.spec.Tags)).Empty() {
		p.Memory.Pruned = ""
		return false
	}
	p.versions, p.Memory.TagsSeen = versions, time.Now()
	state, err := p.state(ctx)
	return err == nil && p.Memory.Pruned == p.withStatus(state)
}

// stillTagged looks at the template's own tags, at every so many polls.
func (p *planner) stillTagged(ctx context.Context) (bool, error) {
	if time.Since(p.Memory.TagsSeen) < tagPolls*p.Poll {
		return true, nil
	}
	found, err := p.AWS.Template(ctx, p.Identity.Template())
	if found == nil {
		return false, err
	}
	p.Memory.TagsSeen = time.Now()
	return reconcile.Retag(found.Tags, reconcile.Tags(p.Identity, p.spec.Tags)).Empty(), nil
}

// state sums up all that could make a version worth pruning, short of an inventory.
func (p *planner) state(ctx context.Context) (string, error) {
	groups, objects, err := p.siblings(ctx, p.Client)
	if err != nil {
		return "", err
	}
	var words []string
	for _, v := range p.versions {
		words = append(words, fmt.Sprint(v.TemplateID, v.Number))
	}
	for _, g := range groups {
		at := g.Status.AtProvider
		words = append(words, fmt.Sprint(g.UID, at.State, at.TemplateVersion, at.Progress.Change, len(at.Nodes)))
	}
	for _, o := range objects {
		words = append(words, o.Name)
	}
	slices.Sort(words)
	return fmt.Sprint(p.template.UID, p.template.Generation, words), nil
}

// withStatus adds the status to a state, so that an inventory whose findings could not
// be stored is made again.
func (p *planner) withStatus(state string) string {
	status, _ := json.Marshal(p.at) //nolint:errchkjson // It is plain data.
	return naming.Hash(32, state, string(status))
}
