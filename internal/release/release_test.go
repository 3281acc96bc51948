package release

import (
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func TestWhichReleasesAPoolHasToLeave(t *testing.T) {
	class := &api.NodePoolClass{}
	class.Spec.Releases = api.Releases{
		Blocked: []string{"20270301", "1.34.1-20270401", "1.50.0", "ami-0bad"},
		Required: []api.Requirement{
			{Family: api.FamilyAL2023, Release: "20270101"},
			{Family: api.FamilyAL2023, Release: "1.33.7-20270201"},
			{Family: api.FamilyBottlerocket, Release: "1.45.0"},
			{Family: api.FamilyWindows, Release: "2027.01.15"},
			{Image: "golden", ID: "ami-0002"},
		},
	}
	class.Status.Required = []api.RequirementFacts{{Due: true}, {}, {}, {}, {Older: []string{"ami-0001"}}}
	linux, rocket, windows := OfFamily(class, api.FamilyAL2023), OfFamily(class, api.FamilyBottlerocket), OfFamily(class, api.FamilyWindows)
	for _, c := range []struct {
		rules           Rules
		release         string
		behind, overdue bool
	}{
		{linux, "", false, false},
		{linux, "1.34.9-20261201", true, true},
		{linux, "1.32.9-20270101", true, false},
		{linux, "1.32.9-20270201", false, false},
		{linux, "1.32.9-20270301", true, false},
		{linux, "1.34.1-20270401", true, false},
		{linux, "1.33.9-20270401", false, false},
		{OfFamily(class, api.FamilyAL2), "1.32.9-20261201", false, false},
		{rocket, "1.9.0-cafe0123", true, false},
		{rocket, "1.45.0-00001234", false, false},
		{rocket, "1.50.0-cafe0123", true, false},
		{windows, "1.33-2026.12.20", true, false},
		{windows, "1.33-2027.02.01", false, false},
		{OfImage(class, "golden"), "ami-0001", true, false},
		{OfImage(class, "golden"), "ami-0002", false, false},
		{OfImage(class, "other"), "ami-0001", false, false},
		{OfImage(class, "other"), "ami-0bad", true, false},
	} {
		if behind, overdue := c.rules.Behind(c.release), c.rules.Overdue(c.release); behind != c.behind || overdue != c.overdue {
			t.Errorf("%q: got behind %t and overdue %t, want %t and %t", c.release, behind, overdue, c.behind, c.overdue)
		}
	}
}
