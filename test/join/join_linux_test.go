package join

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const (
	ownImage = "image: {name: golden}\n"
	postJoin = "{name: after, phase: PostJoin, content: 'echo after >>/var/log/events'}"
	settings = `labels: {team: a}
taints: [{key: team, value: a, effect: NoSchedule}]
maxPods: 58
node:
  kubelet: {config: {podPidsLimit: 4096}, flags: [--v=1]}
  scripts: [{name: before, content: 'echo before >>/var/log/events'}, ` + postJoin + `]
`
	// nodeConfig says the same as settings, for a pool that replaces what NodePool writes.
	nodeConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {" +
		`cluster: {name: prod, apiServerEndpoint: '$ENDPOINT', certificateAuthority: $AUTHORITY, cidr: 172.20.0.0/16}, ` +
		`kubelet: {config: {maxPods: 58}, flags: [--node-labels=team=a, '--register-with-taints=team=a:NoSchedule']}}`
)

// teamA returns the registration that settings ask for.
func teamA() registration {
	return registration{
		Labels: map[string]string{"team": "a"}, Taints: []string{"team=a:NoSchedule"}, MaxPods: 58,
		ProviderID: "aws:///" + zone + "/" + instanceID, Address: address,
	}
}

func (r registration) ofPool(name string) registration {
	maps.Copy(r.Labels, naming.Identity{Namespace: "team-a", Name: name}.Labels())
	return r
}

func (m *machine) expectJoin(when string, want registration) {
	m.t.Helper()
	if diff := cmp.Diff(want, m.join()); diff != "" {
		m.t.Fatalf("the Node %s (-want +got):\n%s", when, diff)
	}
}

// expectReserved checks how much of its memory the Node keeps from pods, beside 100 MiB for evictions.
func (m *machine) expectReserved(want string) {
	m.t.Helper()
	status := m.node().Status
	if got := fmt.Sprint((status.Capacity.Memory().Value()-status.Allocatable.Memory().Value())>>20-100, "Mi"); got != want {
		m.t.Errorf("the Node reserves %s, want %s", got, want)
	}
}

func userData(options, content string) string {
	return fmt.Sprintf("userData: {%s, content: %q}\n", options, content)
}

func TestAL2023RegistersAsItsPoolSaysAlsoAfterAReboot(t *testing.T) {
	for name, image := range map[string]string{"EKSImage": "", "OwnImage": ownImage} {
		for _, storage := range []string{"Inline", "S3"} {
			t.Run(name+storage, func(t *testing.T) {
				m := newAL2023(t, image+settings+"userData: {storage: "+storage+"}")
				m.expectJoin("at first", teamA().ofPool("web"))
				m.await("both scripts", func() bool { return m.read("/var/log/events") == "before\nafter\n" })
				m.expectReserved("893Mi")
				m.expectJoin("after a reboot", teamA().ofPool("web"))
			})
		}
	}
}

func TestReplacedUserDataRegistersAsItSaysAlsoAfterAReboot(t *testing.T) {
	for _, storage := range []string{"Inline", "S3"} {
		t.Run(storage, func(t *testing.T) {
			document := "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: application/node.eks.aws\n\n" + nodeConfig + "\n--B--\n"
			m := newAL2023(t, ownImage+userData("mode: Replace, storage: "+storage, document))
			m.expectJoin("at first", teamA())
			m.expectJoin("after a reboot", teamA())
		})
	}
}

func TestAReplacementFromS3MayRunNodeadmItself(t *testing.T) {
	script := "#!/bin/bash\nset -e\ncat >/run/node.yaml <<'END'\n" + nodeConfig + "\nEND\nnodeadm init -c file:///run/node.yaml\necho joined >/var/log/events\n"
	m := newAL2023(t, ownImage+userData("mode: Replace, storage: S3", script))
	m.expectJoin("that its script joins", teamA())
	m.await("the script's end", func() bool { return m.read("/var/log/events") != "" })
}

func TestAScriptThatRestartsKubeletTooEarlyKeepsNoNodeOut(t *testing.T) {
	m := newAL2023(t, settings+userData("storage: Inline", "#!/bin/bash\nset -e\nsystemctl restart kubelet\n"))
	m.expectJoin("at first", teamA().ofPool("web"))
}

func TestAScriptsEditOfKubeletsFileIsKeptFromEitherStorage(t *testing.T) {
	const script = `node: {scripts: [{name: tune, content: "cd /etc/kubernetes/kubelet; jq '.maxPods = 99' config.json >new; mv new config.json"}]}` + "\n"
	for _, storage := range []string{"Inline", "S3"} {
		t.Run(storage, func(t *testing.T) {
			// As it is written, nodeadm would take this for broken JSON.
			own := "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {kubelet: {flags: [--node-labels=from=user-data]}}}"
			if got := newAL2023(t, ownImage+script+userData("storage: "+storage, own)).join(); got.MaxPods != 99 || got.Labels["from"] != "user-data" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTaintsOfATeamsNodeConfigAreAddedToThePools(t *testing.T) {
	own := "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {cluster: {name: prod}, kubelet: {flags: ['--register-with-taints=agent=b:NoExecute']}}\n"
	want := teamA().ofPool("web")
	want.Taints = append(want.Taints, "agent=b:NoExecute")
	newAL2023(t, ownImage+settings+userData("storage: Inline", own)).expectJoin("at first", want)
}

func TestAPostJoinScriptWaitsForANodeThatNeverRegisters(t *testing.T) {
	m := newAL2023(t, ownImage+"node: {kubelet: {flags: [--kubeconfig=/missing]}, scripts: ["+postJoin+"]}")
	m.boot()
	m.await("kubelet to be started again", func() bool {
		return strings.Contains(m.read("/var/log/boot-journal"), "kubelet.service: Scheduled restart job")
	})
	if m.node() != nil || m.read("/var/log/events") != "" {
		t.Errorf("the Node is %v, and the events are %q", m.node(), m.read("/var/log/events"))
	}
}

var download = regexp.MustCompile(`(?s)"path": "(/opt/[^"]+)".*?"source": "(https://[^"]+)".*?"hash": "sha256-([0-9a-f]{64})"`)

// newFlatcar returns a machine to which Ignition has applied the example, with local programs in
// place of its downloads. The served ones pass through alter.
func newFlatcar(t *testing.T, alter func([]byte) []byte) (*machine, error) {
	t.Helper()
	m := newMachine(t, "Flatcar")
	text, err := os.ReadFile(tool.File(t, "examples", "ignition.yaml"))
	m.must(err)
	example := string(text)
	for _, found := range download.FindAllStringSubmatch(example, -1) {
		name, program := path.Base(found[1]), unusedProgram
		if name != "ecr-credential-provider" {
			program, err = os.ReadFile(m.program(name))
			m.must(err)
		}
		example = strings.NewReplacer(found[2], m.cloud.URL+"/"+name, found[3], fmt.Sprintf("%x", sha256.Sum256(program))).Replace(example)
		m.cloud.serve("/"+name, alter(program))
	}
	// Ignition cannot be given another endpoint for S3.
	m.must(os.WriteFile(path.Join(m.dir, "user-data"), bytes.Replace(m.launch(example), []byte("s3:/"), []byte(m.cloud.URL), 1), 0o600))
	for _, stage := range []string{"fetch", "files"} {
		cmd := m.command(m.program("ignition"), "-platform=file", "-stage="+stage, "-root="+path.Join(m.dir, "root"),
			"-config-cache=cache", "-state-file=state", "-neednet=neednet", "-log-to-stdout")
		cmd.Env = append(os.Environ(), "IGNITION_CONFIG_FILE=user-data", "IGNITION_SYSTEM_CONFIG_DIR="+m.dir)
		if err := cmd.Run(); err != nil {
			return m, err
		}
	}
	return m, nil
}

func TestTheIgnitionExampleGivesAReadyNode(t *testing.T) {
	m, err := newFlatcar(t, bytes.Clone)
	m.must(err)
	want := registration{Labels: map[string]string{"os": "flatcar"}, MaxPods: 29, ProviderID: teamA().ProviderID, Address: address}.ofPool("flatcar")
	m.expectJoin("at first", want)
	m.expectJoin("after a reboot", want)
}

func TestTheIgnitionExampleTakesNoAlteredProgram(t *testing.T) {
	m, err := newFlatcar(t, func(program []byte) []byte { return program[1:] })
	if err == nil || !strings.Contains(m.console.String(), "hash verification failed") {
		t.Errorf("Ignition ended with %v", err)
	}
}
