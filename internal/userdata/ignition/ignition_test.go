package ignition

import (
	"bytes"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
)

var at = sampleboot.At("class.node.item")

// boot returns a pool whose user data, if any, is a Secret.
func boot(userData string) *pool.Boot {
	b := sampleboot.New(api.FamilyIgnition, true)
	b.UserData.Content, b.UserData.Secret = []byte(userData), userData != ""
	return b
}

func offload(tb testing.TB, b *pool.Boot) (payload, stub []byte) {
	tb.Helper()
	payload, stub, err := Offload(b)
	if err != nil {
		tb.Fatal(err)
	}
	return payload, stub
}

func v3(members string) string { return `{"ignition":{"version":"3.4.0"},` + members + `}` }

func merging(child string) string {
	return `{"ignition":{"version":"3.4.0","config":{"merge":[{"source":"` + dataURL([]byte(child)) + `"}]}}}`
}

func TestCheckRefusesWhatIgnitionCannotDo(t *testing.T) {
	b := boot("")
	b.Kubelet = pool.Kubelet{Config: []byte(`{"maxPods":1}`), Flags: []string{"--v=2"}}
	b.InstanceStore = api.InstanceStoreRAID0
	for _, path := range []string{"/usr/bin/x", "/run/x", "/usr/local/bin/x", "/running"} {
		b.Files = append(b.Files, pool.File{Origin: sampleboot.At(path), Path: path})
	}
	_, err := Check(b)
	want := []string{"spec.node.kubelet.config", "spec.node.kubelet.flags", "spec.instanceStore", "/usr/bin/x.path", "/run/x.path", "/usr/local/bin/x.path"}
	if diff := cmp.Diff(want, sampleboot.Refused(t, err)); diff != "" {
		t.Error(diff)
	}
}

func TestCheckWarnsOfWhatDependsOnTheTeamsUnits(t *testing.T) {
	b := boot(tokenConfig)
	if warnings, err := Check(b); warnings != nil || err != nil {
		t.Errorf("a plain pool: %q, %v", warnings, err)
	}
	b.Proxy = sampleboot.Proxy("http://user:password@proxy.example")
	b.RegistryMirrors, b.Scripts = []pool.RegistryMirror{{Origin: at}}, []pool.Script{{Origin: at}}
	if warnings, err := Check(b); len(warnings) != 3 || err != nil {
		t.Errorf("want warnings of the password, the mirror and the script, got %q, %v", warnings, err)
	}
}

func TestSecretStaysOutOfTheStub(t *testing.T) {
	b := boot(tokenConfig)
	b.TrustedCAs = []pool.TrustedCA{sampleboot.CA("private")}
	b.TrustedCAs[0].Secret = true
	payload, stub := offload(t, b)
	want := `{"ignition":{"version":"3.1.0","config":{"merge":[{"source":"` + b.URL() +
		`","verification":{"hash":"sha256-` + node.Checksum(payload) + `"}}]}}}` + "\n"
	if diff := cmp.Diff(want, string(stub)); diff != "" {
		t.Error(diff)
	}
}

func TestSpecification2IsPassedThrough(t *testing.T) {
	const theirs = `{"ignition":{"version":"2.3.0"},"networkd":{"units":[{"name":"00-eth0.network","contents":"[Match]"}]}}`
	b := boot(theirs)
	payload, stub := offload(t, b)

	var got config
	if err := json.Unmarshal(payload, &got); err != nil {
		t.Fatal(err)
	}
	appended, _ := unpack(got.Ignition.Config.Append[0])
	if f := got.Storage.Files[0]; string(appended) != theirs || f.Filesystem != "root" || f.Path != node.IdentityPath || got.Ignition.Version != "2.2.0" {
		t.Errorf("payload: %s", payload)
	}
	want := fmt.Sprintf(`{"ignition":{"version":"2.2.0","config":{"append":[{"source":%q,"verification":{"hash":"sha512-%x"}}]}}}`+"\n",
		b.URL(), sha512.Sum512(payload))
	if diff := cmp.Diff(want, string(stub)); diff != "" {
		t.Error(diff)
	}

	b.UserData.Rotating = true
	if _, _, err := Offload(b); sampleboot.Refused(t, err) == nil {
		t.Error("a rotating stub took its format from the content")
	}
}

var refusedConfigs = map[string]struct{ content, want string }{
	"Butane":          {"variant: " + sampleboot.Marker, "not JSON"},
	"ByteOrderMark":   {"\ufeff" + tokenConfig, "byte order mark"},
	"NotUTF8":         {v3("\"a\":\"\xff\""), "not UTF-8"},
	"TwoDocuments":    {tokenConfig + tokenConfig, "one JSON object"},
	"NoVersion":       {`{}`, "ignition.version"},
	"UnknownVersion":  {`{"ignition":{"version":"` + sampleboot.Marker + `"}}`, "ignition.version"},
	"WrongType":       {v3(`"storage":{"files":"` + sampleboot.Marker + `"}`), "storage.files has the wrong type"},
	"UnknownKey":      {v3(`"storage":{"` + sampleboot.Marker + `":1}`), "does not know one of the keys in $.storage"},
	"NewerKey":        {`{"ignition":{"version":"3.0.0"},"kernelArguments":{"shouldExist":["a"]}}`, "3.0.0 does not know"},
	"RepeatedKey":     {v3(`"storage":{},"storage":{}`), "given twice"},
	"RelativePath":    {v3(`"storage":{"files":[{"path":"` + sampleboot.Marker + `"}]}`), "$.storage.files.0.path"},
	"BadDataURL":      {v3(`"storage":{"files":[{"path":"/a","contents":{"source":"data:` + sampleboot.Marker + `"}}]}`), "contents.source"},
	"BadChild":        {merging(`{}`), "ignition.config.merge[0]: ignition.version"},
	"TooDeep":         {v3(`"a":` + strings.Repeat("[", 100)), "nested 16 deep"},
	"TooLong":         {v3(`"a":[` + strings.Repeat("0,", maxItems) + `0]`), "at most 1024 items"},
	"Replace":         {`{"ignition":{"version":"3.4.0","config":{"replace":{"source":"https://config.example"}}}}`, "config.replace would discard"},
	"Proxy":           {`{"ignition":{"version":"3.4.0","proxy":{"httpProxy":"http://other.example"}}}`, "would undo spec.node.proxy"},
	"Identity":        {v3(`"storage":{"files":[{"path":"/etc/nodepool/identity.env"}]}`), "storage.files[0] would undo /etc/nodepool/identity.env"},
	"ClassFile":       {v3(`"storage":{"directories":[{"path":"/etc/app/conf"}]}`), "/etc/app/conf, which class.node.item writes"},
	"LinkOverFolder":  {v3(`"storage":{"links":[{"path":"/etc/app","target":"/tmp"}]}`), "storage.links[0] would undo /etc/app/conf"},
	"FileUnderFile":   {v3(`"storage":{"files":[{"path":"/etc/app/conf/` + sampleboot.Marker + `"}]}`), "would undo /etc/app/conf,"},
	"MaskedUnit":      {v3(`"systemd":{"units":[{"name":"agent.service","mask":true}]}`), "systemd.units[0] would undo"},
	"DropInAsFile":    {v3(`"storage":{"files":[{"path":"/etc/systemd/system/agent.service.d/a.conf"}]}`), "agent.service, which"},
	"Gate":            {v3(`"systemd":{"units":[{"name":"kubelet.service","dropins":[{"name":"nodepool.conf"}]}]}`), "dropins[0] would undo"},
	"ConflictInChild": {merging(merging(v3(`"storage":{"files":[{"path":"/etc/app/conf"}]}`))), "merge[0]: ignition.config.merge[0]: storage.files[0]"},
	"ConflictIn2":     {`{"ignition":{"version":"2.2.0"},"storage":{"files":[{"path":"/etc//app/conf"}]}}`, "would undo /etc/app/conf"},
}

func withNodeBlock(userData string) *pool.Boot {
	b := boot(userData)
	b.Proxy = sampleboot.Proxy("http://proxy.example")
	b.TrustedCAs = []pool.TrustedCA{sampleboot.CA("corp")}
	b.Files = []pool.File{{Origin: at, Path: "/etc/app/conf"}}
	b.Units = []pool.Unit{{Origin: at, Name: "agent.service", Content: []byte("[Unit]\nDescription=a\n")}}
	b.Scripts = []pool.Script{{Origin: at, Name: "tune", Phase: api.PhasePreJoin}}
	return b
}

func TestInvalidOrConflictingConfigIsRefusedWithoutQuotingIt(t *testing.T) {
	for name, c := range refusedConfigs {
		t.Run(name, func(t *testing.T) {
			_, err := Inline(withNodeBlock(c.content))
			if fields := sampleboot.Refused(t, err); len(fields) == 0 || fields[0] != "spec.userData" || !strings.Contains(err.Error(), c.want) {
				t.Errorf("want %q in spec.userData, got %v", c.want, err)
			}
		})
	}
}

func TestUnknownKeyIsNamedUnlessItIsASecret(t *testing.T) {
	b := boot(v3("\n" + `"storage":{"fils":[1]}`))
	b.UserData.Secret, b.UserData.Replace = false, true
	if _, err := Inline(b); err == nil || !strings.Contains(err.Error(), "line 2: version 3.4.0 does not know fils in $.storage") {
		t.Error(err)
	}
}

func TestEmbeddedConfigsCannotUnpackWithoutLimit(t *testing.T) {
	bomb, _ := json.Marshal(embed(append([]byte(tokenConfig), bytes.Repeat([]byte(" "), 4*maxBytes)...)))
	_, err := Inline(boot(`{"ignition":{"version":"3.4.0","config":{"merge":[` + string(bomb) + `]}}}`))
	if err == nil || !strings.Contains(err.Error(), "KiB in all") {
		t.Error(err)
	}
}

func TestPoolsFileCannotDisplaceOurs(t *testing.T) {
	b := boot("")
	b.Files = []pool.File{{Origin: at, Path: "/etc/nodepool"}}
	b.Units = []pool.Unit{{Origin: sampleboot.At("unit"), Name: "a.service", Content: []byte("[Unit")}}
	_, err := Inline(b)
	if diff := cmp.Diff([]string{"unit", at.Field}, sampleboot.Refused(t, err)); diff != "" {
		t.Error(diff)
	}
}

var acceptedConfigs = []string{
	tokenConfig,
	merging(tokenConfig),
	v3(`"networkd":{},"storage":null`),
	v3(`"storage":{"directories":[{"path":"/etc/app","mode":448}]}`),
	v3(`"systemd":{"units":[{"name":"kubelet.service","enabled":true,"contents":"[Install]\nWantedBy=multi-user.target"}]}`),
	`{"ignition":{"version":"3.1.0","security":{"tls":{"certificateAuthorities":[{"source":"` + dataURL(sampleboot.CA("corp").PEM) + `"}]}}}}`,
}

func TestConfigThatOnlyAddsIsAccepted(t *testing.T) {
	for _, content := range acceptedConfigs {
		if _, err := Inline(withNodeBlock(content)); err != nil {
			t.Errorf("%s: %v", content, err)
		}
	}
}

// FuzzRead wants any input refused, or rendered as a config that Ignition takes,
// and the same each time.
func FuzzRead(f *testing.F) {
	for _, content := range acceptedConfigs {
		f.Add([]byte(content))
	}
	for _, c := range refusedConfigs {
		f.Add([]byte(c.content))
	}
	base := withNodeBlock(tokenConfig)
	f.Fuzz(func(t *testing.T, content []byte) {
		b := *base
		b.UserData.Content = content
		payload, legacy, err := render(&b, true)
		again, _, errAgain := render(&b, true)
		if !bytes.Equal(payload, again) || fmt.Sprint(err) != fmt.Sprint(errAgain) {
			t.Fatalf("two results: %v, %v", err, errAgain)
		}
		if sampleboot.Refused(t, err) != nil || legacy {
			return
		}
		if _, report, err := v3_5.ParseCompatibleVersion(payload); err != nil {
			t.Errorf("%v: %v", err, report)
		}
	})
}

func BenchmarkOffload(b *testing.B) {
	in := boot(v3(`"storage":{"files":[{"path":"/a","contents":{"source":"data:,` + strings.Repeat("x", 200<<10) + `"}}]}`))
	for b.Loop() {
		offload(b, in)
	}
}
