package windows

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
)

var at = sampleboot.At("item")

func boot(selfJoin bool, userData string) *pool.Boot {
	b := sampleboot.New(api.FamilyWindows, selfJoin)
	b.UserData.Content = []byte(userData)
	return b
}

func inline(tb testing.TB, b *pool.Boot) []byte {
	tb.Helper()
	userData, err := Inline(b)
	if err != nil {
		tb.Fatal(err)
	}
	return userData
}

func offload(tb testing.TB, b *pool.Boot) (payload, stub []byte) {
	tb.Helper()
	payload, stub, err := Offload(b)
	if err != nil {
		tb.Fatal(err)
	}
	return payload, stub
}

func TestCheckRefusesWhatWindowsCannotDo(t *testing.T) {
	b := boot(false, "")
	if warnings, err := Check(b); warnings != nil || err != nil {
		t.Errorf("a plain pool: %q, %v", warnings, err)
	}
	b.Cluster.IPv6, b.Arch, b.InstanceStore, b.MaxPods = true, pool.ArchARM, api.InstanceStoreRAID0, 20
	b.Units, b.RegistryMirrors = []pool.Unit{{Origin: at}}, []pool.RegistryMirror{{Origin: at}}
	b.Kubelet = pool.Kubelet{Config: []byte(`{"a":1}`), Flags: []string{"--v=2"}}
	_, err := Check(b)
	want := []string{"spec.image", "spec.instanceTypes", "spec.instanceStore", "item", "item", "spec.node.kubelet.config", "spec.maxPods", "spec.node.kubelet.flags"}
	if diff := cmp.Diff(want, sampleboot.Refused(t, err)); diff != "" {
		t.Error(diff)
	}
}

func TestCheckWarnsOfAPasswordAndOfTheAccessEntry(t *testing.T) {
	b := boot(true, "")
	b.Proxy = sampleboot.Proxy("http://a:b@proxy.example")
	if warnings, err := Check(b); len(warnings) != 2 || err != nil {
		t.Errorf("%q, %v", warnings, err)
	}
}

func TestPathThatWindowsWouldChangeIsRefused(t *testing.T) {
	for path, ok := range map[string]bool{
		`C:\Program Files\app\[a] ’.json`: true, `d:/console`: true, `C:\ProgramData\NodePools`: true,
		`/etc/a`: false, `C:\a.`: false, `C:\a \b`: false, `C:\a:stream`: false, `C:\a\NUL.txt`: false,
		`c:/programdata/NodePool/identity.env`: false, `C:\` + strings.Repeat("a", 257): false,
	} {
		b := boot(false, "")
		b.Files = []pool.File{{Origin: at, Path: path}}
		if _, err := Check(b); (err == nil) != ok {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSecretStaysOutOfTheStub(t *testing.T) {
	b := boot(true, "'"+sampleboot.Marker+"'")
	b.TrustedCAs = []pool.TrustedCA{sampleboot.CA("private")}
	b.UserData.Secret, b.TrustedCAs[0].Secret = true, true
	payload, stub := offload(t, b)
	if diff := cmp.Diff([]string{node.Checksum(payload)}, regexp.MustCompile(`[0-9a-f]{64,}`).FindAllString(string(stub), -1)); diff != "" {
		t.Error(diff)
	}

	// But for the checksum, it is the stub of a pool that asks for nothing.
	plainPayload, plain := offload(t, boot(true, ""))
	want := strings.Replace(string(plain), node.Checksum(plainPayload), node.Checksum(payload), 1)
	if diff := cmp.Diff(want, string(stub)); diff != "" || !bytes.Contains(stub, []byte(b.URL())) {
		t.Errorf("%s\n%s", diff, stub)
	}
}

func TestUserDataIsRunWholeOrRefused(t *testing.T) {
	const block = openTag + "'" + sampleboot.Marker + "'" + closeTag
	// Each case says where it is accepted: merged, replacing with our image,
	// replacing with EKS's, and replacing from S3.
	cases := map[string]struct {
		content string
		want    [4]bool
	}{
		"Block":            {block, [4]bool{true, true, true, true}},
		"NoTags":           {"<# a #> echo 1", [4]bool{true}},
		"ByteOrderMark":    {"\ufeff" + block, [4]bool{true}},
		"TwoBlocks":        {block + block, [4]bool{false, true}},
		"Persist":          {block + "<persist>true</persist>", [4]bool{false, true}},
		"AgentYAML":        {"version: 1.1\ntasks: []", [4]bool{false, true}},
		"Joins":            {openTag + "& start-eksbootstrap.ps1" + closeTag, [4]bool{false, true, false, true}},
		"CommentOnTheJoin": {"# before Start-EKSBootstrap\n<#\nStart-EKSBootstrap\n#>", [4]bool{true}},
		"Unclosed":         {content: openTag + sampleboot.Marker},
		"Shell":            {content: "#!/bin/bash\necho " + sampleboot.Marker},
		"UTF16":            {content: "\xff\xfea\x00"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			ours, eks := boot(true, c.content), boot(false, c.content)
			_, merged := Inline(ours)
			ours.UserData.Replace, eks.UserData.Replace = true, true
			_, replaced := Inline(ours)
			_, replacedForEKS := Inline(eks)
			_, _, offloaded := Offload(ours)

			var got [4]bool
			for i, err := range []error{merged, replaced, replacedForEKS, offloaded} {
				got[i] = sampleboot.Refused(t, err) == nil
			}
			if got != c.want {
				t.Errorf("want %v, got %v", c.want, got)
			}
		})
	}
}

func BenchmarkOffload(b *testing.B) {
	in := boot(true, "# "+strings.Repeat("x", 200<<10))
	for b.Loop() {
		offload(b, in)
	}
}
