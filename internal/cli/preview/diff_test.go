package preview

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

const (
	fromGit     = "status: null"
	secretToken = "node: {files: [{path: /etc/token, contentFrom: {secretKeyRef: {name: app, key: token}}}]}"
)

func set(spec string, classPatches ...string) *manifest.Set {
	s := &manifest.Set{Content: map[string]pool.Content{"team-a": pooltest.Content()}}
	s.AddClass(pooltest.Class(classPatches...))
	s.AddPool(pooltest.Pool(spec))
	return s
}

// outcome returns "VERDICT: FIELD, FIELD".
func outcome(c Change) string {
	names := make([]string, len(c.Fields))
	for i, f := range c.Fields {
		names[i] = f.Name
	}
	return strings.TrimSuffix(string(c.Verdict)+": "+strings.Join(names, ", "), ": ")
}

func TestVerdicts(t *testing.T) {
	const (
		script   = `userData: {content: "#!/bin/sh\necho one"}`
		rotating = `userData: {onChange: NewNodesOnly, content: "#!/bin/sh\necho one"}`
		newAMIs  = "spec: {images: [{name: golden, family: AL2023, id: ami-0002}, {name: nightly, family: AL2023, ssmParameter: /other}]}"
	)
	two := strings.NewReplacer("one", "two").Replace
	for name, tc := range map[string]struct {
		from, to, class string
		want            string
		// blind is the outcome for a class with no status, where that differs.
		blind string
	}{
		"nothing":              {want: "none"},
		"defaults spelled out": {to: "capacityType: OnDemand, image: {family: AL2023}, size: {min: 1}", want: "none"},
		"reordered":            {from: "instanceTypes: [m5.large, m6i.large]", to: "instanceTypes: [m6i.large, m5.large]", want: "none"},
		"gates and history":    {to: "rollout: {paused: true}, revisionHistoryLimit: 5, deletionPolicy: Orphan", want: "none: rollout.paused, revisionHistoryLimit, deletionPolicy"},
		"initial size":         {to: "size: {initial: 3}", want: "none: size.initial"},
		"max size":             {to: "size: {max: 20}", want: "in-place: size.max"},
		"labels":               {to: "labels: {a: b}, repair: {enabled: true}, rollout: {maxUnavailable: 2}", want: "in-place: labels, repair, rollout.maxUnavailable"},
		"labels that we pass":  {from: "image: {name: golden}", to: "image: {name: golden}, labels: {a: b}", want: "roll: labels"},
		"user data":            {from: script, to: two(script) + ", size: {max: 20}", want: "roll: userData, size.max"},
		"rotating user data":   {from: rotating, to: two(rotating), want: "in-place: userData"},
		"instance types":       {to: "instanceTypes: [m5.large]", want: "replace: instanceTypes"},
		"subnets":              {class: "spec: {subnetIds: [subnet-a, subnet-c]}", want: "replace: zones or class.subnetIds"},
		"zones":                {from: "zones: [eu-west-1a]", to: "zones: [eu-west-1b]", want: "replace: zones or class.subnetIds"},
		"all zones named":      {to: "zones: [eu-west-1a, eu-west-1b]", want: "none", blind: "replace: zones or class.subnetIds"},
		"one zone for EFA":     {from: "zones: [eu-west-1a]", to: "zones: [eu-west-1a], efa: {}", want: "roll: securityGroups, efa"},
		"upgrade":              {from: `kubernetesVersion: "1.32"`, to: `kubernetesVersion: "1.33"`, want: "roll: kubernetesVersion, image.release"},
		"version unset":        {from: `kubernetesVersion: "1.32"`, want: "none"},
		"version followed":     {from: `kubernetesVersion: "1.33"`, to: "kubernetesVersion: Cluster", want: "none", blind: "roll: kubernetesVersion"},
		"release unset":        {from: "image: {release: 1.33.4-20261101}", want: "none"},
		"release followed":     {from: "image: {release: 1.33.4-20261101}", to: "image: {release: Latest}", want: "roll: image.release"},
		"AL2":                  {from: `image: {family: AL2}, kubernetesVersion: "1.32"`, to: "image: {family: AL2}", want: "none"},
		"pinned AMI moves":     {from: "image: {name: golden}", to: "image: {name: golden}", class: newAMIs, want: "roll: image"},
		"pinned AMI followed":  {from: "image: {name: golden}", to: "image: {name: golden, release: Latest}", want: "none"},
		"kept AMI stays":       {from: "image: {name: nightly}", to: "image: {name: nightly}", class: newAMIs, want: "none"},
		"followed AMI moves":   {from: "image: {name: nightly, release: Latest}", to: "image: {name: nightly, release: Latest}", class: newAMIs, want: "roll: image"},
		"class tags":           {class: "spec: {tags: {a: b}}", want: "roll: tags"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, status := range [][2]string{{"", ""}, {"", fromGit}, {fromGit, ""}, {fromGit, fromGit}} {
				want, from, to := tc.want, set(tc.from, status[0]), set(tc.to, tc.class, status[1])
				got := Diff(from, to, Options{})
				change := got.Pools[0]
				if status == [2]string{fromGit, fromGit} && tc.blind != "" {
					if want = tc.blind; len(change.Unknown) == 0 {
						t.Error("does not say what it could not know")
					}
				}
				if outcome(change) != want || len(got.Errors) > 0 {
					t.Errorf("with %q: got %s and %v, want %s", status, outcome(change), got.Errors, want)
				}
				if byClass := tc.class != "" && want != "none"; byClass != (change.Class != "") {
					t.Errorf("with %q: class is %q", status, change.Class)
				}
				if !cmp.Equal(from.Classes["default"], pooltest.Class(status[0])) {
					t.Error("changed its input")
				}
			}
		})
	}
}

func TestSidesThatAreInvalidOrMissing(t *testing.T) {
	noClass, claim := set(""), set("")
	noClass.Classes = nil
	for _, p := range claim.Pools {
		p.Kind = api.NodePoolClaimKind
	}
	for name, tc := range map[string]struct {
		from, to         *manifest.Set
		want             string
		refused, unknown bool
	}{
		"created":              {from: &manifest.Set{}, to: set(""), want: "create"},
		"deleted":              {from: set(""), to: &manifest.Set{}, want: "delete"},
		"becomes a claim":      {from: set(""), to: claim, want: "delete: kind"},
		"perhaps unreadable":   {from: set(""), to: &manifest.Set{Partial: true, Faults: []manifest.Problem{{}}}, want: "none", refused: true, unknown: true},
		"bad edit":             {from: set(""), to: set("zones: [mars]"), want: "none", refused: true},
		"bad user data":        {from: set(""), to: set("image: {name: flatcar}, userData: {content: '{'}"), want: "none", refused: true},
		"policy tightened":     {from: set(""), to: set("", "spec: {policy: {maxSize: 5}}"), want: "none", refused: true},
		"brought in to policy": {from: set("", "spec: {policy: {maxSize: 5}}"), to: set("size: {max: 5}"), want: "in-place: size.max"},
		"immutable in class":   {from: set(""), to: set("", "spec: {storage: {bucket: other}}"), want: "none", refused: true},
		"immutable in pool":    {from: set(""), to: set("className: b", "metadata: {name: b}"), want: "none", refused: true},
		"fixed":                {from: set("zones: [mars]"), to: set(""), want: "replace", unknown: true},
		"class only after":     {from: noClass, to: set("size: {max: 5}"), want: "in-place: size.max", unknown: true},
		"class on no side":     {from: noClass, to: noClass, want: "none", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			got := Diff(tc.from, tc.to, Options{})
			c := got.Pools[0]
			if outcome(c) != tc.want || c.Refused != tc.refused || (len(got.Errors) > 0) != tc.refused || (len(c.Unknown) > 0) != tc.unknown {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAPoolsStatusSaysWhatRuns(t *testing.T) {
	for _, tc := range []struct{ from, to, version, release, want string }{
		{"", "image: {release: Latest}", "1.33", "1.33.4-20261101", "roll: image.release"},
		{"", "image: {release: Latest}", "1.33", "1.33.5-20261201", "none"},
		{"", "kubernetesVersion: Cluster", "1.32", "1.32.9-20261201", "roll: kubernetesVersion, image.release"},
		{"", "", "1.32", "1.32.1-20260101", "none"},
		{"image: {name: nightly}", "image: {name: nightly}", "", "ami-01d", "none"},
		{"image: {name: nightly}", "image: {name: nightly, release: Latest}", "", "ami-01d", "roll: image"},
	} {
		p, err := pool.Resolve(pooltest.Inputs("", tc.from))
		if err != nil {
			t.Fatal(err)
		}
		from := set(tc.from)
		for _, running := range from.Pools {
			running.Status = api.NodePoolStatus{KubernetesVersion: tc.version, Release: tc.release, NodeGroup: &api.NodeGroupIdentifiers{Name: p.Identity.Group(p.Shape)}}
		}
		if got := Diff(from, set(tc.to, fromGit), Options{}).Pools[0]; outcome(got) != tc.want || len(got.Unknown) > 0 {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestSecretsThatAreNotInGit(t *testing.T) {
	const ref = "contentFrom: {secretKeyRef: {name: vault, key: a}}"
	const all = "node: {trustedCAs: [{name: a, " + ref + "}], files: [{path: /etc/a, " + ref + "}], " +
		"units: [{name: a.service, " + ref + "}], scripts: [{name: a, " + ref + "}]}, userData: {" + ref + "}"
	for _, spec := range []string{
		all, all + ", image: {name: flatcar}", all + ", image: {name: ubuntu}",
		"image: {family: Bottlerocket}, userData: {" + ref + "}",
		"image: {family: Windows}, userData: {onChange: NewNodesOnly, " + ref + "}",
		"image: {name: flatcar}, userData: {mode: Replace, " + ref + "}",
		"image: {name: appliance}, userData: {storage: Inline, " + ref + "}",
	} {
		s := set(spec, fromGit)
		if got := Diff(s, s, Options{}); got.Verdict != None || len(got.Errors) > 0 || len(got.Pools[0].Unknown) != 1 {
			t.Errorf("%s: got %+v", spec, got)
		}
		if got := Validate(s); len(got.Errors) > 0 || len(got.Warnings) < 2 {
			t.Errorf("%s: got %+v", spec, got)
		}
	}
	if got := Diff(set(all), set(strings.ReplaceAll(all, "vault", "other")), Options{}); got.Verdict != Roll {
		t.Errorf("another Secret: got %+v", got)
	}
}

func TestUserDataDiff(t *testing.T) {
	const inline = "node: {files: [{path: /etc/token, content: " + pooltest.Marker + "!}]}"
	for _, tc := range []struct {
		from, to string
		opts     Options
		want     string
	}{
		{
			`node: {scripts: [{name: a, content: "x\ny\n"}]}`, `node: {scripts: [{name: a, phase: PostJoin, content: "x\nz\n"}]}`, Options{},
			"--- node.scripts[a] (PreJoin)\n+++ node.scripts[a] (PostJoin)\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n",
		},
		{
			inline, secretToken, Options{},
			"--- node.files[/etc/token] (mode 0644)\n+++ node.files[/etc/token] (mode 0600)\n(the content differs, and is redacted because it comes from a Secret)\n",
		},
		{
			"", "node: {files: [{path: /etc/a, contentBase64: AAEC}]}", Options{},
			"--- node.files[/etc/a]\n+++ node.files[/etc/a] (mode 0644)\n(binary content: 0 bytes, then 3)\n",
		},
	} {
		if diff := cmp.Diff(tc.want, Diff(set(tc.from), set(tc.to), tc.opts).Pools[0].UserData); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAClassThatNoPoolUses(t *testing.T) {
	for patch, want := range map[string][]string{
		"": nil,
		`spec: {node: {files: [{path: 'C:\a', content: a}]}}`:                        nil,
		"spec: {defaults: {image: {name: golden}}, policy: {namespaces: [a]}}":       nil,
		"spec: {node: {trustedCAs: [{name: a, content: junk}]}}":                     {"spec.node.trustedCAs[0]"},
		"spec: {defaults: {image: {name: gone}}}":                                    {"spec.defaults.image.name"},
		"spec: {rollout: {maintenanceWindows: [{schedule: someday, duration: 1h}]}}": {"spec.rollout.maintenanceWindows[0]"},
	} {
		s := &manifest.Set{}
		s.AddClass(pooltest.Class(patch, fromGit))
		var got []string
		for _, fault := range Validate(s).Errors {
			got = append(got, fault.Field)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", patch, diff)
		}
	}
}

func TestANewParameterInAClassReadFromTheCluster(t *testing.T) {
	const (
		live   = "status: {observedGeneration: 1, images: [{name: nightly, id: ami-0001, ssmParameter: /images/nightly}]}"
		edited = "spec: {images: [{name: nightly, family: AL2023, ssmParameter: /other}]}"
	)
	for spec, want := range map[string]string{"image: {name: nightly}": "none", "image: {name: nightly, release: Latest}": "roll: image"} {
		if got := Diff(set(spec, live), set(spec, edited, fromGit), Options{}); outcome(got.Pools[0]) != want || len(got.Errors) > 0 {
			t.Errorf("%s: got %+v", spec, got)
		}
	}
}
