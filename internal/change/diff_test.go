package change_test

import (
	"fmt"
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

func serving(p *pool.Resolved) change.Serving {
	return change.Serving{
		Group: p.Identity.Group(p.Shape), Shape: p.Shape, Revision: p.Target.Revision, Fingerprint: &p.Fingerprint,
		KubernetesVersion: p.KubernetesVersion, Release: p.Boot.Release,
	}
}

// forms are those of a fingerprint. The plain one is the first release's.
var forms = map[string]func(string) string{"plain": func(plain string) string { return plain }, "packed": change.Packed}

func TestDiffInEveryFormOfFingerprint(t *testing.T) {
	const nightly = "image: {name: nightly, release: Latest}"
	for name, c := range map[string]struct {
		before, after, class string
		effect               change.Effect
		fields               []string
		fromClass            bool
	}{
		"Nothing":       {},
		"OwnEdit":       {before: "maxPods: 8, sshKeyName: a", after: "maxPods: 9, sshKeyName: a, tags: {a: b}", effect: change.Roll, fields: []string{"tags", "maxPods"}},
		"FieldRemoved":  {before: "maxPods: 8", effect: change.Roll, fields: []string{"maxPods"}},
		"ClassDefault":  {class: "spec: {defaults: {maxPods: 9}}", effect: change.Roll, fields: []string{"maxPods"}, fromClass: true},
		"UnusedDefault": {before: "maxPods: 8", after: "maxPods: 7", class: "spec: {defaults: {maxPods: 9}}", effect: change.Roll, fields: []string{"maxPods"}},
		"NewAMI":        {before: nightly, after: nightly, class: "status: {images: [{name: nightly, id: ami-0002}]}", effect: change.Roll, fields: []string{"image"}, fromClass: true},
		"AnotherImage":  {before: nightly, after: "image: {name: golden}", effect: change.Roll, fields: []string{"image"}},
		"OwnZones":      {after: "zones: [eu-west-1a]", effect: change.Replace, fields: []string{"zones or class.subnetIds"}},
		"ClassSubnets":  {class: "spec: {subnetIds: [subnet-a]}", effect: change.Replace, fields: []string{"zones or class.subnetIds"}, fromClass: true},
		"WholeShape": {
			after: "instanceTypes: [m7g.large], capacityType: Spot", class: "spec: {nodeRoleArn: 'arn:aws:iam::111122223333:role/b'}",
			effect: change.Replace, fields: []string{"instanceTypes", "capacityType", "image", "class.nodeRoleArn"}, fromClass: true,
		},
	} {
		for stored, store := range forms {
			for written, write := range forms {
				t.Run(name+"/"+stored+"-to-"+written, func(t *testing.T) {
					from, to := resolve(t, pooltest.Inputs("", c.before)), resolve(t, pooltest.Inputs(c.class, c.after))
					from.Fingerprint, to.Fingerprint = store(from.Fingerprint), write(to.Fingerprint)
					got := change.Diff(serving(from), to)
					equal(t, "change", []any{c.effect, c.fields, c.fromClass}, []any{got.Effect, got.Names(), got.FromClass})
				})
			}
		}
	}
}

func TestAChoiceAmongTheClassesRolesAndSubnetsIsThePoolsOwn(t *testing.T) {
	const (
		role    = "optionalNodeRoles: [{name: a, arn: 'arn:aws:iam::111122223333:role/%s-{namespace}'}]"
		subnets = "optionalSubnets: [{name: a, ids: [subnet-a, subnet-%s]}]"
	)
	class := func(format, value string) string { return "spec: {" + fmt.Sprintf(format, value) + "}" }
	for name, c := range map[string]struct {
		classBefore, before, classAfter, after string
		fromClass                              bool
	}{
		"OwnRole":      {class(role, "a"), "", class(role, "a"), "nodeRole: a", false},
		"EditedRole":   {class(role, "a"), "nodeRole: a", class(role, "b"), "nodeRole: a", true},
		"DefaultRole":  {class(role, "a"), "", class(role+", defaults: {nodeRole: a}", "a"), "", true},
		"OwnSubnets":   {class(subnets, "c"), "", class(subnets, "c"), "subnets: a", false},
		"OwnZones":     {class(subnets, "c"), "subnets: a", class(subnets, "c"), "subnets: a, zones: [eu-west-1c]", false},
		"EditedSet":    {class(subnets, "c"), "subnets: a", class(subnets, "b"), "subnets: a", true},
		"DefaultOfSet": {class(subnets, "c"), "", class(subnets+", defaults: {subnets: a}", "c"), "", true},
	} {
		got := change.Diff(serving(resolve(t, pooltest.Inputs(c.classBefore, c.before))), resolve(t, pooltest.Inputs(c.classAfter, c.after)))
		equal(t, name, []any{change.Replace, 1, c.fromClass}, []any{got.Effect, len(got.Fields), got.FromClass})
	}
}

func TestARevisionThatIsNotKnownRollsWithNoFieldNamed(t *testing.T) {
	from := serving(resolve(t, pooltest.Inputs("", "")))
	from.Fingerprint = nil
	equal(t, "change", change.Change{Effect: change.Roll}, change.Diff(from, resolve(t, pooltest.Inputs("", "maxPods: 9"))))
}

func TestTheAMIIsKeptInEveryFormOfFingerprint(t *testing.T) {
	const released = "iTsPJVcTZ47DNeASTutU@1.33" // The image ubuntu, for Kubernetes 1.33.
	for name, form := range forms {
		for spec, want := range map[string]string{
			"image: {name: ubuntu}":                             "ami-runs",
			`image: {name: ubuntu}, kubernetesVersion: "1.32"`:  "ami-0132",
			"image: {name: ubuntu}, instanceTypes: [m7g.large]": "ami-0133",
			"image: {name: nightly}":                            "ami-0001",
		} {
			in := pooltest.Inputs("", spec)
			in.Running.Images = []pool.RunningImage{{ID: "ami-runs", Fingerprint: form(released)}}
			equal(t, name+" "+spec, want, resolve(t, in).Machine.ImageID)
		}
	}
}
