package cloudinit

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
	"github.com/crossplane-contrib/nodepool/test/harness/sandbox"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// A machine applies user data with the real cloud-init's parser and a real
// shell, but without systemd. Package test/boot has the real boots.
type machine struct {
	*sandbox.Sandbox

	t *testing.T
	// parts is what cloud-init found in the template.
	parts []parts.Part
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	root := tool.File(t, "bin", "tools", "cloud-init-root")
	if _, err := os.Stat(root); err != nil {
		tool.Missing(t, "there is no bin/tools/cloud-init-root: run make tools")
	}
	m := &machine{Sandbox: sandbox.New(t), t: t}
	m.Env = append(m.Env, "PYTHONPATH="+m.Mount(root)+"/usr/lib/python3/dist-packages")

	for _, name := range []string{"systemctl", "sleep", "update-ca-trust", "update-ca-certificates", "setup-local-disks"} {
		m.Write("/usr/local/bin/"+name, []byte("#!/bin/sh\necho \"$*\" >>/tmp/"+name+"\n"))
	}
	m.Write("/usr/local/bin/journalctl", []byte("#!/bin/sh\necho 'Successfully registered node'\n"))
	m.Write("/usr/local/bin/nodeadm", []byte("# reads /etc/eks/nodeadm.d\n"))
	m.Write("/usr/local/bin/aws", []byte("#!/bin/bash\ncp /tmp/object \"${@: -1}\"\n"))
	m.Write("/etc/eks/bootstrap.sh", []byte("#!/bin/sh\nprintf '%s\\n' \"$@\" >/tmp/bootstrap\n"))
	m.Write("/etc/dnf/dnf.conf", []byte("[main]\n"))
	m.Write("/var/log/events", nil)
	m.Write("/etc/yum.conf", []byte("[main]\n"))
	m.Write("/var/lib/cloud/instances/i-1/scripts/.keep", nil)
	m.must(os.Symlink("instances/i-1", m.Path("/var/lib/cloud/instance")))
	return m
}

const splitWithCloudInit = `
import base64, json
from cloudinit import helpers, user_data, util
message = user_data.UserDataProcessor(helpers.Paths({})).process(open("/tmp/user-data", "rb").read())
json.dump([{"Type": p.get_content_type(), "MergeType": p["Merge-Type"], "Body": base64.b64encode(util.encode_text(util.fully_decoded_payload(p))).decode()}
           for p in message.walk() if not p.is_multipart()], open("/tmp/parts", "w"))
`

// start runs a template's boothook, and then the phase before the join.
func (m *machine) start(template []byte) (string, error) {
	m.t.Helper()
	m.Write("/tmp/user-data", template)
	if out, err := m.Run("/usr/bin/python3", "-c", splitWithCloudInit); err != nil {
		m.t.Fatalf("cloud-init refused the user data: %v\n%s", err, out)
	}
	m.must(json.Unmarshal([]byte(m.Read("/tmp/parts")), &m.parts))
	if m.parts[0].Type != parts.Boothook {
		m.t.Fatalf("cloud-init took the first part for %s", m.parts[0].Type)
	}
	m.Write("/tmp/boothook", m.parts[0].Body)
	return m.Run("sh", "-ec", "umask 077; /tmp/boothook; [ ! -e /var/lib/nodepool/boot ] || /var/lib/nodepool/boot prejoin")
}

// apply renders a Boot and starts it, with a stand-in for S3.
func (m *machine) apply(b *pool.Boot, offload bool) {
	m.t.Helper()
	payload, template, err := render(b, offload)
	m.must(err)
	m.Write("/tmp/object", payload)
	if out, err := m.start(template); err != nil {
		m.t.Fatalf("the user data failed: %v\n%s", err, out)
	}
}

func (m *machine) gateIsOpen() bool {
	_, err := os.Stat(m.Path(stateDir + "/ready"))
	return err == nil
}

// nodeConfig returns the spec that the real nodeadm merges from the template
// and the drop-ins.
func (m *machine) nodeConfig() map[string]any {
	m.t.Helper()
	m.must(os.MkdirAll(m.Path(nodeadm.DropInDir), 0o755))
	cmd := exec.CommandContext(m.t.Context(), tool.Path(m.t, "nodeadm"), "config", "dump",
		"-c", "file://"+m.Path("/tmp/user-data"), "-c", "file://"+m.Path(nodeadm.DropInDir), "-o", m.Path("/tmp/dump"))
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("nodeadm refused the user data: %v\n%s", err, out)
	}
	var dump struct{ Spec map[string]any }
	m.must(json.Unmarshal([]byte(m.Read("/tmp/dump")), &dump))
	return dump.Spec
}

func (m *machine) glob(pattern string) []string {
	names, err := filepath.Glob(m.Path(pattern))
	m.must(err)
	return names
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func render(b *pool.Boot, offload bool) (payload, template []byte, err error) {
	if _, err := Check(b); err != nil {
		return nil, nil, err
	}
	if offload {
		return Offload(b)
	}
	template, err = Inline(b)
	return template, template, err
}

func inBothPlaces(t *testing.T, name any, test func(t *testing.T, offload bool)) {
	t.Helper()
	for place, offload := range map[string]bool{"Inline": false, "S3": true} {
		t.Run(fmt.Sprint(name, "/", place), func(t *testing.T) {
			t.Parallel()
			test(t, offload)
		})
	}
}
