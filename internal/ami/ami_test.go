package ami

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func TestArch(t *testing.T) {
	for want, families := range map[string]string{
		ARM: "a1 t4g m6g m7gd c7gn c8g r8g x2gd im4gn is4gen i8g g5g hpc7g p6e-gb200",
		X86: "t3a m5 m6i m7i-flex c7a r5dn g4dn g4ad g5 g6e gr6 p5en p6-b200 inf2 trn1n hpc6id x2iedn u-6tb1 u7i-12tb",
	} {
		for family := range strings.FieldsSeq(families) {
			if got := Arch(family + ".large"); got != want {
				t.Errorf("%s is %s, want %s", family, got, want)
			}
		}
	}
}

func TestVersions(t *testing.T) {
	for _, c := range []struct{ got, want any }{
		{Newer("1.9", "1.10"), "1.10"},
		{Newer("1.33.10-20260101", "1.33.9-20261201"), "1.33.10-20260101"},
		{Newer("1.33.5-20261101", "1.33.5-20261201"), "1.33.5-20261201"},
		{Newer("1.50.0-abc", "1.51.0-0de"), "1.51.0-0de"},
		{Newer("", "1.33"), "1.33"},
		{Newer("1.33", ""), "1.33"},
		{VersionOf(api.FamilyAL2023, "1.33.5-20261201"), "1.33"},
		{VersionOf(api.FamilyWindows, "1.33-2026.12.01"), "1.33"},
		{VersionOf(api.FamilyBottlerocket, "1.50.0-abc"), ""},
		{VersionOf(api.FamilyAL2023, api.ReleaseLatest), ""},
		{Supported("1.33"), []string{"1.33", "1.32", "1.31", "1.30"}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestEveryFamilyOfTheAPIHasTraits(t *testing.T) {
	types, err := os.ReadFile("../../apis/v1alpha1/machine.go")
	if err != nil {
		t.Fatal(err)
	}
	enum := regexp.MustCompile(`Enum=(.*)\ntype Family `).FindSubmatch(types)
	names := strings.Split(string(enum[1]), ";")
	for _, name := range names {
		traits := TraitsOf(api.Family(name))
		if traits.Format == "" || traits.RootDevice == "" || (traits.Format == FormatCloudInit) != (traits.Distribution.Kubelet != "") {
			t.Errorf("%s needs a format, a root device, and with cloud-init a distribution: it has %+v", name, traits)
		}
	}
	if len(names) != len(families) {
		t.Errorf("the API has the families %v, and the table %d rows", names, len(families))
	}
}
