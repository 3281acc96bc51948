package windows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// eksCommands stands in for what EKS appends, and shows if our settings reach it.
const eksCommands = `& "$env:ProgramFiles/Amazon/EKS/Start-EKSBootstrap.ps1" -EKSClusterName "eks-$ErrorActionPreference"`

// A machine is a scratch drive on which PowerShell has run user data.
type machine struct {
	drive  string
	calls  [][]string
	output string
	failed bool
}

// launch runs user data. The object is what S3 holds, or nil.
func launch(t *testing.T, b *pool.Boot, userData, object []byte) machine {
	t.Helper()
	pwsh, work := tool.Path(t, "pwsh"), t.TempDir()
	m := machine{drive: t.TempDir()}

	// The launch agent ends the block at the first closing tag.
	body, _, _ := strings.Cut(strings.TrimPrefix(string(userData), openTag), closeTag)
	if !b.SelfJoin {
		body += eksCommands
	}
	bootstrap, err := os.ReadFile("testdata/Start-EKSBootstrap.ps1")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{
		"user-data.ps1": []byte(body), "calls": nil, "Amazon/EKS/Start-EKSBootstrap.ps1": bootstrap,
		"powershell.exe": []byte("#!/bin/sh\nexec \"$PWSH\" \"$@\"\n"),
	}
	if object != nil {
		files["object"] = object
	}
	for name, content := range files {
		name = filepath.Join(work, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, content, 0o700); err != nil {
			t.Fatal(err)
		}
	}

	// A launcher may look for the program beside itself.
	if pwsh, err = filepath.EvalSymlinks(pwsh); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), pwsh, "-NoProfile", "-NonInteractive", "-File", "testdata/host.ps1")
	cmd.Env = []string{
		"PATH=" + work + ":" + os.Getenv("PATH"), "HOME=" + work, "PWSH=" + pwsh, "NO_COLOR=1",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
		"DRIVE=" + m.drive, "ProgramData=" + m.drive + "/ProgramData", "ProgramFiles=" + work,
		"USER_DATA=" + work + "/user-data.ps1", "OBJECT=" + work + "/object", "CALLS=" + work + "/calls",
	}
	out, err := cmd.CombinedOutput()
	m.output, m.failed = string(out), err != nil

	calls, _ := os.ReadFile(work + "/calls")
	for line := range bytes.Lines(calls) {
		var call []string
		if err := json.Unmarshal(line, &call); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		m.calls = append(m.calls, call)
	}
	return m
}

func (m machine) want(t *testing.T, want [][]string, commands ...string) {
	t.Helper()
	got := slices.DeleteFunc(slices.Clone(m.calls), func(call []string) bool { return !slices.Contains(commands, call[0]) })
	if diff := cmp.Diff(want, got); diff != "" || m.failed {
		t.Errorf("%s\n%s", diff, m.output)
	}
}

func (m machine) wantFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(m.drive, name)); err != nil || string(got) != want {
		t.Errorf("%q: want %q, got %q, %v", name, want, got, err)
	}
}

var toSerialPort = regexp.MustCompile(`^\(echo\.&echo ([^&|<>()^%"]+)\)>COM1$`)

// console returns the lines that were sent to the serial port.
func (m machine) console() []string {
	var lines []string
	for _, call := range m.calls {
		if match := toSerialPort.FindStringSubmatch(call[len(call)-1]); call[0] == "cmd" && match != nil {
			lines = append(lines, match[1])
		}
	}
	return lines
}

// recording returns a script that records an expression.
func recording(expression string) string {
	return `Add-Content $env:CALLS ('["script","' + ` + expression + ` + '"]')`
}

func eksJoin() []string { return []string{"join", "eks-Continue", "", "", "", "", ""} }

func TestNodeIsPreparedThenJoinedInOrder(t *testing.T) {
	b := boot(true, openTag+recording("'user data ✓'")+"; exit 0"+closeTag)
	b.Proxy = sampleboot.Proxy("http://proxy.example:3128")
	b.TrustedCAs = []pool.TrustedCA{{Name: "two", PEM: slices.Concat(sampleboot.CA("a").PEM, sampleboot.CA("b").PEM)}}
	b.Files = []pool.File{{Path: `C:\app\token`, Mode: 0o600, Content: []byte{0, 0xff}}, {Path: "C:/app/empty", Mode: 0o644}}
	b.Scripts = []pool.Script{
		{Name: "pre", Phase: api.PhasePreJoin, Content: []byte(recording("$env:HTTPS_PROXY"))},
		{Name: "post", Phase: api.PhasePostJoin, Content: []byte(recording("'post'"))},
	}
	b.Labels, b.Taints = map[string]string{"team": "a"}, []api.Taint{{Key: "os", Value: "windows", Effect: "NoSchedule"}}
	b.MaxPods, b.Kubelet.Flags = 20, []string{"--eviction-hard=memory.available<5%", "--a='$(b)'"}

	m := launch(t, b, inline(t, b), nil)
	env := []string{"HTTP_PROXY=" + b.Proxy.HTTP, "HTTPS_PROXY=" + b.Proxy.HTTPS, "NO_PROXY=" + strings.Join(node.NoProxy(b), ",")}
	m.want(t, [][]string{
		append([]string{"environment", "containerd"}, env...),
		append([]string{"environment", "AmazonSSMAgent"}, env...),
		{"restart", "AmazonSSMAgent"},
		{"trust", `Cert:\LocalMachine\Root`, "CN=a"},
		{"trust", `Cert:\LocalMachine\Root`, "CN=b"},
		{"icacls", "token"},
		{"icacls", "00-pre.ps1"},
		{"script", b.Proxy.HTTPS},
		{"icacls", "01-post.ps1"},
		{"icacls", "user-data.ps1"},
		{"script", "user data ✓"},
		{"icacls", "post-join.ps1"},
		{"proxy", "http://proxy.example:3128/", "", "", "http://169.254.169.254/latest", "https://git.corp.example:8443"},
		{
			"join", "prod", b.Cluster.Endpoint, b.Cluster.CertificateAuthority, "172.20.0.0/16", "172.20.0.10",
			"--node-labels=team=a --register-with-taints=os=windows:NoSchedule --max-pods=20 --eviction-hard=memory.available<5% --a='$(b)'",
		},
		{"script", "post"},
	}, "environment", "restart", "trust", "icacls", "script", "proxy", "join")
	m.wantFile(t, "app/token", "\x00\xff")
	m.wantFile(t, "app/empty", "")
}

func TestEKSJoinsAPoolThatAsksForNothing(t *testing.T) {
	b := boot(false, "")
	m := launch(t, b, inline(t, b), nil)
	m.want(t, [][]string{eksJoin()}, "join")
	m.wantFile(t, "ProgramData/NodePool/identity.env",
		"NODEPOOL_CLUSTER=prod\r\nNODEPOOL_REGION=eu-west-1\r\nNODEPOOL_NAMESPACE=team-a\r\nNODEPOOL_NAME=web\r\nNODEPOOL_REVISION="+b.Revision+"\r\n")
}

func TestStubFetchesALargePayloadThroughTheProxyBeforeEKSJoins(t *testing.T) {
	const password = `p@ss'"$(x)</powershell>’`
	content := strings.Repeat("x", 200<<10)
	b := boot(false, "")
	b.Proxy = sampleboot.Proxy("http://" + url.UserPassword("me", password).String() + "@proxy.example")
	b.TrustedCAs = []pool.TrustedCA{sampleboot.CA("proxy")}
	b.Files = []pool.File{{Path: `C:\large`, Mode: 0o644, Content: []byte(content)}}
	payload, stub := offload(t, b)

	m := launch(t, b, stub, payload)
	trusted := []string{"trust", `Cert:\LocalMachine\Root`, "CN=proxy"}
	proxy := []string{"proxy", "http://proxy.example/", "me", password, "http://169.254.169.254/latest", "https://git.corp.example:8443"}
	m.want(t, [][]string{trusted, proxy, {"fetch", "eu-west-1", b.URL()}, trusted, proxy, eksJoin()}, "trust", "proxy", "fetch", "join")
	m.wantFile(t, "large", content)
	if _, err := os.Stat(m.drive + "/ProgramData/NodePool/payload"); err == nil || len(stub) > 6<<10 {
		t.Errorf("the payload must not stay on disk (%v), and the stub has %d bytes", err, len(stub))
	}
}

func TestRotatedReplacementReachesNewNodesThroughTheSameStub(t *testing.T) {
	b := boot(true, openTag+closeTag)
	b.UserData.Replace, b.UserData.Rotating = true, true
	_, stub := offload(t, b)
	b.UserData.Content = []byte("\r\n" + openTag + "\r\n<# ours #> Record script '✓ > <'\r\n" + closeTag + "\r\n")
	payload, again := offload(t, b)
	if !bytes.Equal(stub, again) || !bytes.Equal(payload, b.UserData.Content) {
		t.Errorf("stub:\n%s\npayload:\n%s", again, payload)
	}
	launch(t, b, stub, payload).want(t, [][]string{{"script", "✓ > <"}}, "script", "join")
}

func TestFailureStopsTheJoin(t *testing.T) {
	cases := map[string]struct {
		edit   func(*pool.Boot)
		object func([]byte) []byte
		want   string
		step   string
		status int32
	}{
		"MissingObject": {object: func([]byte) []byte { return nil }, want: "cannot fetch", step: "download"},
		"AlteredObject": {object: func(payload []byte) []byte { return append(payload, ' ') }, want: "checksum", step: "checksum"},
		"ScriptExits": {
			edit: func(b *pool.Boot) { b.Scripts = []pool.Script{{Name: "10-mount", Content: []byte("exit 3")}} },
			want: "status", step: "script 10-mount", status: 3,
		},
		"BootstrapThrows": {edit: func(b *pool.Boot) { b.SelfJoin, b.Pool.Cluster = true, "unreachable" }, want: "no such cluster", step: "bootstrap"},
		"ScriptThrows":    {edit: func(b *pool.Boot) { b.UserData.Content = []byte("throw 'no'") }, want: "status", step: "user-data"},
		"ReplacementExits": {
			edit: func(b *pool.Boot) { b.UserData.Content, b.UserData.Replace = []byte(openTag+"exit 1"+closeTag), true },
			want: "payload failed", step: "user-data",
		},
		"FileCannotBeWritten": {
			edit: func(b *pool.Boot) {
				b.Files = []pool.File{{Path: `C:\ProgramData`, Mode: 0o644, Content: []byte(sampleboot.Marker)}}
			},
			want: "denied", step: "setup",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			b := boot(false, "")
			if c.edit != nil {
				c.edit(b)
			}
			object, stub := offload(t, b)
			if c.object != nil {
				object = c.object(object)
			}
			m := launch(t, b, stub, object)
			joined := slices.ContainsFunc(m.calls, func(call []string) bool { return call[0] == "join" })
			if joined || !m.failed || !strings.Contains(m.output, c.want) || strings.Contains(m.output, encoded([]byte(sampleboot.Marker))) {
				t.Errorf("want %q and no join, got %v:\n%s", c.want, m.calls, m.output)
			}
			console, want := m.console(), marker.Failure{Step: c.step, Status: max(c.status, 1)}
			if got, _ := marker.Find(strings.Join(console, "\r\n")); got != want || len(console) != 1 {
				t.Errorf("want one line for %+v on the console, got %q", want, console)
			}
		})
	}
}

func TestAwkwardTextArrivesByteForByteOrIsRefused(t *testing.T) {
	b := boot(true, "")
	want := map[string]string{}
	accepted := func(edit func(*pool.Boot)) bool {
		alone := boot(true, "")
		edit(alone)
		_, refused := Check(alone)
		_, err := Inline(alone)
		if refused == nil && err == nil {
			edit(b)
		}
		return refused == nil && err == nil
	}
	texts := sampleboot.Awkward(60)
	for i, text := range texts {
		name := fmt.Sprintf("n%d", i)
		b.Files = append(b.Files, pool.File{Path: `C:\` + name, Mode: 0o644, Content: []byte(text)})
		want[name] = text

		if path := "named" + name + strings.ReplaceAll(text, `\`, "") + "x"; accepted(func(b *pool.Boot) {
			b.Files = append(b.Files, pool.File{Path: `C:\` + path, Mode: 0o644, Content: []byte(name)})
		}) {
			want[path] = name
		}
		accepted(func(b *pool.Boot) { b.Kubelet.Flags = append(b.Kubelet.Flags, "--a="+text) })
	}
	// In a comment, the text can be both checked and run.
	theirs := "<#" + strings.ReplaceAll(strings.Join(texts, ""), "#", "") + "#>"
	b.UserData.Content, b.Scripts = []byte(theirs), []pool.Script{{Name: "a", Content: []byte("\ufeff" + theirs)}}
	want["ProgramData/NodePool/user-data.ps1"], want["ProgramData/NodePool/00-a.ps1"] = "\ufeff"+theirs, "\ufeff"+theirs

	userData := inline(t, b)
	if bytes.ContainsFunc(userData, func(r rune) bool { return r > '~' }) || bytes.Count(userData, []byte("<")) != 2 {
		t.Error("the launch agent would meet a tag, or other than ASCII")
	}
	m := launch(t, b, userData, nil)
	m.want(t, [][]string{{
		"join", "prod", b.Cluster.Endpoint, b.Cluster.CertificateAuthority, "172.20.0.0/16", "172.20.0.10", strings.Join(b.Kubelet.Flags, " "),
	}}, "join")
	for name, text := range want {
		m.wantFile(t, name, text)
	}
}
