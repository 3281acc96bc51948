package ignition

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	systemd "github.com/coreos/go-systemd/v22/unit"
	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// A disk is a scratch root that the real Ignition has provisioned.
type disk string

func apply(t *testing.T, userData []byte) (disk, error) {
	t.Helper()
	if bytes.Contains(userData, []byte("s3://")) {
		t.Fatal("Ignition would reach for AWS")
	}
	command := []string{tool.Path(t, "ignition")}
	if os.Geteuid() != 0 {
		// Ignition gives every file to root.
		command = []string{tool.Path(t, "unshare"), "--map-root-user", command[0]}
		if err := exec.CommandContext(t.Context(), command[0], command[1], "true").Run(); err != nil {
			tool.Missing(t, "Ignition needs root or user namespaces")
		}
	}
	root, work := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(work, "user-data"), userData, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, stage := range []string{"fetch", "files"} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Args = append(cmd.Args, "-platform", "file", "-stage", stage, "-root", root,
			"-config-cache", "cache", "-state-file", "state", "-neednet", "neednet", "-log-to-stdout")
		cmd.Dir = work
		cmd.Env = []string{"IGNITION_CONFIG_FILE=user-data", "IGNITION_SYSTEM_CONFIG_DIR=" + work, "AWS_EC2_METADATA_DISABLED=true"}
		if out, err := cmd.CombinedOutput(); err != nil {
			return disk(root), fmt.Errorf("stage %s: %w\n%s", stage, err, out[:min(len(out), 4096)])
		}
	}
	return disk(root), nil
}

// pointedAt returns a stub that fetches from a server. Ignition cannot be given
// another endpoint for S3.
func pointedAt(server string, stub []byte) []byte {
	return bytes.Replace(stub, []byte("s3:/"), []byte(server), 1)
}

// eachStorage provisions a disk from the template alone, and one through S3.
func eachStorage(t *testing.T, b *pool.Boot, check func(*testing.T, disk)) {
	t.Helper()
	payload, stub := offload(t, b)
	inline, err := Inline(b)
	if err != nil {
		t.Fatal(err)
	}
	for name, userData := range map[string][]byte{"Inline": inline, "S3": pointedAt(sampleboot.Serve(t, b, &payload).URL, stub)} {
		t.Run(name, func(t *testing.T) {
			d, err := apply(t, userData)
			if err != nil {
				t.Fatal(err)
			}
			check(t, d)
		})
	}
}

func (d disk) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(string(d) + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func (d disk) wantFile(t *testing.T, name string, mode fs.FileMode, content string) {
	t.Helper()
	if diff := cmp.Diff(content, d.read(t, name)); diff != "" {
		t.Errorf("%s: %s", name, diff)
	}
	if info, err := os.Stat(string(d) + name); err != nil || info.Mode() != mode {
		t.Errorf("%s: want mode %v, got %v, %v", name, mode, info, err)
	}
}

func (d disk) wantOption(t *testing.T, name, key string, want ...string) {
	t.Helper()
	options, err := systemd.DeserializeOptions(strings.NewReader(d.read(t, name)))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, o := range options {
		if o.Name == key {
			got = append(got, o.Value)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s in %s: %s", key, name, diff)
	}
}

const tokenConfig = `{"ignition": {"version": "3.3.0"},
 "storage": {"files": [{"path": "/etc/join-token", "mode": 384, "contents": {"source": "data:,` + sampleboot.Marker + `"}}]}}`

func TestPoolThatAsksForNothingGetsItsIdentityAndCluster(t *testing.T) {
	b := boot("")
	b.Cluster.IPv6, b.Cluster.ServiceCIDR, b.Cluster.DNS = true, "fd12:3:4::/108", "fd12:3:4::a"
	eachStorage(t, b, func(t *testing.T, d disk) {
		t.Helper()
		d.wantFile(t, node.IdentityPath, 0o644, string(node.IdentityEnv(b)))
		d.wantFile(t, clusterCAPath, 0o644, string(sampleboot.CA("cluster").PEM))
	})
}

func TestIgnitionAppliesTheNodeBlockBesideATeamsConfig(t *testing.T) {
	const agent = "[Service]\nExecStart=/opt/agent\n[Install]\nWantedBy=multi-user.target\n"
	b := boot(tokenConfig)
	b.Proxy = sampleboot.Proxy("http://user:p%40ss@127.0.0.1:1")
	b.TrustedCAs = []pool.TrustedCA{sampleboot.CA("corp"), {Name: "again", PEM: sampleboot.CA("corp").PEM}}
	b.RegistryMirrors = []pool.RegistryMirror{{Origin: at, Registry: "docker.io", Endpoints: []string{"https://mirror.example"}}}
	b.Files = []pool.File{{Origin: at, Path: "/opt/blob", Mode: 0o750, Content: []byte{0, 0xff, 0x80}}, {Origin: at, Path: "/etc/empty"}}
	b.Units = []pool.Unit{{Origin: at, Name: "agent.service", Content: []byte(agent)}}
	b.Scripts = []pool.Script{
		{Origin: at, Name: "tune", Phase: api.PhasePreJoin, Content: []byte("#!/bin/sh\n")},
		{Origin: at, Name: "tell", Phase: api.PhasePostJoin, Content: []byte("echo up\n")},
	}

	eachStorage(t, b, func(t *testing.T, d disk) {
		t.Helper()
		d.wantFile(t, "/etc/join-token", 0o600, sampleboot.Marker)
		d.wantFile(t, "/opt/blob", 0o750, "\x00\xff\x80")
		d.wantFile(t, "/etc/ssl/certs/nodepool-corp.pem", 0o644, string(b.TrustedCAs[0].PEM))
		d.wantFile(t, "/etc/containerd/certs.d/docker.io/hosts.toml", 0o644, string(node.HostsTOML(b.RegistryMirrors[0])))
		d.wantOption(t, unitDir+"update-ca-certificates.service.d/nodepool.conf", "ConditionPathIsSymbolicLink", "")
		d.wantOption(t, unitDir+"update-ca-certificates.service.d/nodepool.conf", "ExecStart", "", "/usr/sbin/update-ca-certificates")
		d.wantFile(t, unitDir+"agent.service", 0o644, agent)
		d.wantFile(t, "/etc/systemd/system-preset/20-ignition.preset", 0o644, "enable agent.service\n")
		d.wantOption(t, unitDir+"multi-user.target.d/nodepool.conf", "Wants", preJoinUnit, "agent.service")
		d.wantOption(t, unitDir+"kubelet.service.d/nodepool.conf", "Requires", preJoinUnit)
		d.wantOption(t, unitDir+"kubelet.service.d/nodepool.conf", "After", preJoinUnit)
		d.wantOption(t, unitDir+preJoinUnit, "ExecStart",
			"/usr/bin/env bash "+runPath+" tune /etc/nodepool/scripts/00-tune", "/usr/bin/touch /var/lib/nodepool/nodepool-pre-join.done")
		d.wantOption(t, unitDir+postJoinUnit, "ExecStart",
			"/usr/bin/env bash "+runPath+" tell bash /etc/nodepool/scripts/01-tell", "/usr/bin/touch /var/lib/nodepool/nodepool-post-join.done")
		if got := d.read(t, "/etc/systemd/system.conf.d/nodepool-proxy.conf"); !strings.Contains(got, `="HTTPS_PROXY=http://user:p%%40ss@127.0.0.1:1"`) {
			t.Errorf("systemd would expand the proxy's URL:\n%s", got)
		}
	})
}

func TestOnlyRootReadsAUnitFromASecret(t *testing.T) {
	const agent = "[Service]\nExecStart=/opt/agent --token=a\n[Install]\nWantedBy=multi-user.target\n"
	b := boot(tokenConfig)
	b.Units = []pool.Unit{{Origin: pool.Origin{Field: at.Field, Secret: true}, Name: "agent.service", Content: []byte(agent)}}
	eachStorage(t, b, func(t *testing.T, d disk) {
		t.Helper()
		d.wantFile(t, unitDir+"agent.service", 0o600, agent)
		d.wantFile(t, "/etc/systemd/system-preset/20-ignition.preset", 0o644, "enable agent.service\n")
	})
}

func TestEveryVersionOfSpecification3IsApplied(t *testing.T) {
	for _, v := range versions[:slices.Index(versions, "3.6.0")] { // The Ignition in tools/ is older than that one.
		eachStorage(t, boot(strings.Replace(tokenConfig, "3.3.0", v, 1)), func(t *testing.T, d disk) {
			t.Helper()
			d.wantFile(t, "/etc/join-token", 0o600, sampleboot.Marker)
			d.read(t, node.IdentityPath)
		})
	}
}

func TestReplaceAppliesTheTeamsBytesAlone(t *testing.T) {
	b := boot(tokenConfig)
	b.UserData.Replace = true
	if payload, _ := offload(t, b); string(payload) != tokenConfig {
		t.Errorf("payload: %s", payload)
	}
	eachStorage(t, b, func(t *testing.T, d disk) {
		t.Helper()
		d.wantFile(t, "/etc/join-token", 0o600, sampleboot.Marker)
		if _, err := os.Stat(string(d) + node.IdentityPath); err == nil {
			t.Error("the identity file was added")
		}
	})
}

func TestMissingOrAlteredPayloadWritesNothing(t *testing.T) {
	b := boot(tokenConfig)
	payload, stub := offload(t, b)
	altered := bytes.Replace(payload, []byte(sampleboot.Marker), []byte("other"), 1)
	for reason, object := range map[string]*[]byte{"resource not found": nil, "hash verification failed": &altered} {
		d, err := apply(t, pointedAt(sampleboot.Serve(t, b, object).URL, stub))
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("want %q, got %v", reason, err)
		}
		if entries, _ := os.ReadDir(string(d)); len(entries) > 0 {
			t.Errorf("%s, but Ignition wrote %v", reason, entries)
		}
	}
}

func TestRotatedContentReachesNewNodesThroughTheSameStub(t *testing.T) {
	b := boot(tokenConfig)
	b.UserData.Rotating = true
	_, stub := offload(t, b)

	b.UserData.Content = []byte(strings.NewReplacer(sampleboot.Marker, "next", "3.3.0", "3.5.0").Replace(tokenConfig))
	payload, again := offload(t, b)
	if diff := cmp.Diff(string(stub), string(again)); diff != "" {
		t.Error(diff)
	}
	d, err := apply(t, pointedAt(sampleboot.Serve(t, b, &payload).URL, stub))
	if err != nil {
		t.Fatal(err)
	}
	d.wantFile(t, "/etc/join-token", 0o600, "next")
}

func TestProxyCarriesTheFetch(t *testing.T) {
	b := boot(tokenConfig)
	var payload, stub []byte
	bucket := sampleboot.Serve(t, b, &payload)
	b.Proxy = sampleboot.Proxy(bucket.URL)
	payload, stub = offload(t, b)
	if _, err := apply(t, pointedAt(bucket.Remote(), stub)); err != nil || bucket.Proxied.Load() == 0 {
		t.Errorf("%d requests through the proxy: %v", bucket.Proxied.Load(), err)
	}
}

func TestLargeContentLeavesTheStubSmall(t *testing.T) {
	b := boot("")
	content := strings.Repeat("a line of a large file\n", 20000)
	b.Files = []pool.File{{Origin: at, Path: "/etc/large", Mode: 0o644, Content: []byte(content)}}
	if payload, stub := offload(t, b); len(stub) > 512 || len(payload) > pool.MaxPayload {
		t.Errorf("a stub of %d bytes for a payload of %d", len(stub), len(payload))
	}
	eachStorage(t, b, func(t *testing.T, d disk) { t.Helper(); d.wantFile(t, "/etc/large", 0o644, content) })
}

func TestAwkwardTextArrivesByteForByte(t *testing.T) {
	b := boot("")
	want := map[string]string{}
	var theirUnits, theirFiles []any
	for i, text := range sampleboot.Awkward(30) {
		name := fmt.Sprintf("n%d", i)
		path := "/etc/" + name + strings.ReplaceAll(text, "/", "")
		b.Files = append(b.Files, pool.File{Origin: at, Path: path, Mode: 0o644, Content: []byte(text)})
		b.Scripts = append(b.Scripts, pool.Script{Origin: at, Name: name, Phase: api.PhasePreJoin, Content: []byte(text)})
		want[path], want[fmt.Sprintf("/etc/nodepool/scripts/%02d-%s", i, name)] = text, text

		theirFiles = append(theirFiles, map[string]any{"path": path + "-own", "contents": map[string]any{
			"source": "data:;base64," + base64.StdEncoding.EncodeToString([]byte(text)),
		}})
		want[path+"-own"] = text

		alone := boot("")
		alone.Units = []pool.Unit{{Origin: at, Name: name + ".service", Content: []byte("[Unit]\nDescription=" + text)}}
		if _, err := Inline(alone); sampleboot.Refused(t, err) == nil {
			content := string(alone.Units[0].Content)
			b.Units = append(b.Units, alone.Units...)
			theirUnits = append(theirUnits, map[string]any{"name": "own-" + name + ".service", "contents": content})
			want[unitDir+name+".service"], want[unitDir+"own-"+name+".service"] = content, content
		}
	}
	b.UserData.Content, _ = json.Marshal(map[string]any{
		"ignition": map[string]any{"version": "3.4.0"}, "storage": map[string]any{"files": theirFiles}, "systemd": map[string]any{"units": theirUnits},
	})

	eachStorage(t, b, func(t *testing.T, d disk) {
		t.Helper()
		for path, text := range want {
			if got := d.read(t, path); got != text {
				t.Errorf("%q: want %q, got %q", path, text, got)
			}
		}
	})
}
