package marker

import (
	"regexp"
	"strings"
	"testing"
)

const mount = "nodepool: step script/10-mount ended with status 3."

var consoles = map[string]struct {
	console string
	want    Failure
}{
	"Bare":          {mount, Failure{"script 10-mount", 3}},
	"SerialLine":    {"\x00\x00booting\r\r\nnodepool: step down\x00load ended with status 254.\r\r\n", Failure{"download", 254}},
	"CloudInit":     {"[   12.345678] cloud-init[1402]: " + mount + "\r\n", Failure{"script 10-mount", 3}},
	"Container":     {"[    9.1] bootstrap-containers@nodepool[77]: nodepool: step checksum ended with status 1.\n", Failure{"checksum", 1}},
	"LoginPrompt":   {"ip-10-0-0-1 login: [   30.000001] boot[9]: " + mount + "\n", Failure{"script 10-mount", 3}},
	"StatusDisplay": {"[\x1b[0;31m*\x1b[0m] A start job is running\r\x1b[K" + mount + "\n", Failure{"script 10-mount", 3}},
	"WindowsCrash":  {"nodepool: step script/a ended with status -1073741819.\r\n", Failure{"script a", -1073741819}},
	"OurOwnScript":  {"nodepool: step script/units ended with status 1.\n", Failure{"units", 1}},
	"LatestBoot":    {"nodepool: step download ended with status 1.\n" + mount + "\n", Failure{"script 10-mount", 3}},
	"StatusWins":    {"nodepool: step download ended with status 254.\n[ 1.0] cloud-init[1]: nodepool: cannot download s3://b/k\n", Failure{"download", 254}},

	"OldScript":       {"[ 20.5] boot[7]: nodepool: /var/lib/nodepool/prejoin.d/001-10-mount failed\r\n", Failure{Step: "script 10-mount"}},
	"OldBootstrap":    {"nodepool: /var/lib/nodepool/join.d/001-bootstrap failed\n", Failure{Step: "bootstrap"}},
	"OldDownload":     {"nodepool: cannot download s3://b/k\n", Failure{Step: "download"}},
	"OldChecksum":     {"nodepool: s3://b/k has the wrong checksum\n", Failure{Step: "checksum"}},
	"OldBottlerocket": {"nodepool: cannot fetch s3://b/k, so this node does not join\n", Failure{Step: "download"}},

	"Empty":         {},
	"Success":       {console: "nodepool: running /var/lib/nodepool/prejoin.d/001-a\nnodepool: step setup ended with status 0.\n"},
	"CutAtTheEnd":   {console: "nodepool: step download ended with status 25"},
	"CutAtTheStart": {console: mount[4:]},
	"Interleaved":   {console: "nodepool: step script/a[ 3.2] eth0: up\nb ended with status 1.\n"},
	"Quoted":        {console: "+ echo " + mount + "\n"},
	"TextAfter":     {console: mount + " token=hunter2\n"},
	"UnknownStep":   {console: "nodepool: step hunter2 ended with status 1.\n"},
	"NotAName":      {console: "nodepool: step script/AKIA_hunter2 ended with status 1.\nnodepool: /var/lib/nodepool/prejoin.d/001-a=b failed\n"},
	"LongName":      {console: "nodepool: step script/" + strings.Repeat("a", 64) + " ended with status 1.\n"},
	"HugeStatus":    {console: "nodepool: step setup ended with status 4111111111.\n"},
}

func TestFind(t *testing.T) {
	for name, c := range consoles {
		if got, found := Find(c.console); got != c.want || found != (c.want != Failure{}) {
			t.Errorf("%s: got %+v, %t; want %+v", name, got, found, c.want)
		}
	}
}

func TestClause(t *testing.T) {
	for want, f := range map[string]Failure{
		`the step "script a" failed with exit status 3`: {"script a", 3},
		`the step "download" failed`:                    {Step: "download"},
	} {
		if f.String() != want {
			t.Errorf("got %q, want %q", f, want)
		}
	}
}

func FuzzOnlyAStepLeaves(f *testing.F) {
	for _, c := range consoles {
		f.Add(c.console)
	}
	step := regexp.MustCompile(`^(|setup|download|checksum|bootstrap|instance-store|units|user-data|script [a-z0-9-]{1,63})$`)
	f.Fuzz(func(t *testing.T, console string) {
		if got, _ := Find(console); !step.MatchString(got.Step) {
			t.Errorf("got %q", got.Step)
		}
	})
}
