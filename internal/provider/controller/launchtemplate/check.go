package launchtemplate

import (
	"context"
	"slices"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/machine"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/inventory"
)

// request says what the spec would have written.
func (p *planner) request() machine.Request {
	shape := p.Identity.Group(p.spec.Hardware.GroupShape)
	r := machine.Request{Hardware: *p.spec.Hardware, Machine: p.spec.Desired.Machine}
	r.NewGroup = !slices.ContainsFunc(p.at.NodeGroups, func(g mr.GroupSummary) bool { return p.Identity.Group(g.GroupShape) == shape })
	if i := inventory.Ours(p.at.Versions, p.spec.Desired.Revision); i >= 0 {
		if j := slices.IndexFunc(p.versions, func(v aws.TemplateVersion) bool { return v.Number == p.at.Versions[i].Number }); j >= 0 {
			r.Cards = p.versions[j].EFACards
		}
	}
	return r
}

// check judges the spec by EC2's facts, until it has passed once. What runs already is
// not judged: nothing would be written for it.
func (p *planner) check(ctx context.Context) error {
	of := naming.CheckOf(&p.spec)
	if of == "" || (p.at.Check.Of == of && len(p.at.Check.Faults) == 0) {
		p.at.Check = mr.MachineCheck{Of: of}
		return nil
	}
	r, check := p.request(), mr.MachineCheck{Of: of}
	if r.NewGroup || inventory.Ours(p.at.Versions, p.spec.Desired.Revision) < 0 {
		facts, err := p.AWS.MachineFacts(ctx, r)
		if err != nil {
			return err
		}
		check.Faults = machine.Check(r, facts)
	}
	p.at.Check = check
	return nil
}

// efaCards returns where the desired revision's adapters go, if EC2 says.
func (p *planner) efaCards(ctx context.Context) ([]int32, error) {
	if p.spec.Hardware == nil || p.spec.Desired.EFAInterfaces == 0 {
		return nil, nil
	}
	r := p.request()
	facts, err := p.AWS.MachineFacts(ctx, r)
	return machine.Cards(r, facts), err
}
