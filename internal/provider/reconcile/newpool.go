package reconcile

import (
	"fmt"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// noTemplatePolls is how long a pool is taken to have no template, without another look.
// One that appeared meanwhile does no harm: EC2 refuses a second of the name.
const noTemplatePolls = 5

func (s *Scope) noTemplate() string {
	return fmt.Sprint("found no template ", s.Template.UID, s.Template.Generation)
}

// NoteNoTemplate records that EC2 has no template for a new pool.
func (s *Scope) NoteNoTemplate() { s.Memory.Mark(s.noTemplate()) }

// NoTemplateYet reports whether that was lately noted for the LaunchTemplate's present
// spec, and its status tells of nothing since.
func (s *Scope) NoTemplateYet(at *mr.LaunchTemplateObservation) bool {
	return at.ID == "" && len(at.NodeGroups) == 0 && s.Memory.Within(noTemplatePolls*s.Poll, s.noTemplate())
}
