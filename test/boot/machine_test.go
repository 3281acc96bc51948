package boot

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

const units = "/etc/systemd/system/"

// A machine is a disk that can be booted again and again.
type machine struct {
	t       *testing.T
	root    string
	dir     string
	object  string
	payload []byte
}

func newMachine(t *testing.T, b *pool.Boot) *machine {
	t.Helper()
	if os.Geteuid() != 0 {
		tool.Missing(t, "booting a machine needs root")
	}
	tool.Path(t, "systemd-nspawn")
	root, err := filepath.EvalSymlinks(tool.File(t, "bin", "tools", "boot-root"))
	if err != nil {
		tool.Missing(t, "there is no bin/tools/boot-root: run make tools")
	}
	m := &machine{t: t, root: root, dir: t.TempDir()}
	m.must(os.Mkdir(filepath.Join(m.dir, "s3"), 0o755))
	m.installImage(b.Family)
	m.launch(b)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last boot's journal:\n%s\ncloud-init's output:\n%s", m.read("/var/log/boot-journal"), m.read("/var/log/cloud-init-output.log"))
		}
	})
	return m
}

func (m *machine) installImage(family api.Family) {
	m.must(os.CopyFS(m.path("/"), os.DirFS("testdata/common")))
	for _, unit := range []string{"networking.service", "ifupdown-pre.service", "console-getty.service", "timers.target", "e2scrub_reap.service"} {
		m.must(os.Symlink("/dev/null", m.path(units+unit)))
	}
	switch family {
	case api.FamilyAL2023:
		m.must(os.CopyFS(m.path("/"), os.DirFS("testdata/AL2023")))
		// AL2023 has neither ordering, and nodeadm's units would make cycles of them.
		for unit, line := range map[string]string{"cloud-init.service": "Before=sysinit.target", "cloud-final.service": "After=multi-user.target"} {
			text, err := fs.ReadFile(os.DirFS(m.root), "usr/lib/systemd/system/"+unit)
			m.must(err)
			m.write(units+unit, bytes.ReplaceAll(text, []byte(line), nil))
		}
	case api.FamilyUbuntu:
		m.must(os.Rename(m.path(units+"kubelet.service"), m.path(units+"snap.kubelet-eks.daemon.service")))
		// A snap does not run until cloud-init's early stages are over.
		m.write("/usr/local/bin/aws", bytes.Replace([]byte(m.read("/usr/local/bin/aws")), []byte("\n"),
			[]byte("\nsystemctl is-active --quiet cloud-init.service || exit 1\n"), 1))
	}
}

// launch gives the machine a Boot's user data, and puts any payload in S3.
func (m *machine) launch(b *pool.Boot) {
	_, err := userdata.Check(b)
	m.must(err)
	u, err := userdata.Render(b)
	m.must(err)
	m.write("/var/lib/cloud/seed/nocloud/user-data", m.withEKSBootstrap(b, u.Template))
	m.object, m.payload = filepath.Join(m.dir, "s3", b.Pool.Storage.Bucket, b.Key()), u.Payload
	if u.Offloaded {
		m.upload(u.Payload)
	}
}

// withEKSBootstrap adds the part that EKS adds for its own images.
func (m *machine) withEKSBootstrap(b *pool.Boot, template []byte) []byte {
	if b.SelfJoin {
		return template
	}
	merged, err := awssim.Bootstrap{
		OS: awssim.OS(b.Family), Labels: map[string]string{"from": "eks"},
		Cluster: awssim.Cluster{Name: b.Pool.Cluster, Endpoint: b.Cluster.Endpoint, CertificateAuthority: b.Cluster.CertificateAuthority, ServiceCIDR: b.Cluster.ServiceCIDR},
	}.Merge(template)
	m.must(err)
	return merged
}

func (m *machine) upload(payload []byte) {
	m.must(os.MkdirAll(filepath.Dir(m.object), 0o755))
	m.must(os.WriteFile(m.object, payload, 0o644))
}

func (m *machine) removeObject() { m.must(os.RemoveAll(m.object)) }

// boot runs the machine until it is idle, and returns what its scripts and
// kubelet logged meanwhile.
func (m *machine) boot() []string {
	m.t.Helper()
	m.must(os.RemoveAll(m.path("/var/log/events")))
	m.must(os.RemoveAll(m.path("/var/log/boot-journal")))
	nodeadm, err := filepath.EvalSymlinks(tool.Path(m.t, "nodeadm"))
	m.must(err)
	out, err := exec.CommandContext(m.t.Context(), "unshare", "--mount", "testdata/boot.sh", m.root, m.dir, nodeadm).CombinedOutput()
	if err != nil || m.read("/var/log/boot-journal") == "" {
		m.t.Fatalf("the machine did not finish booting: %v\n%s", err, out)
	}
	if strings.Contains(m.read("/var/log/boot-journal"), "ordering cycle") {
		m.t.Error("the units have an ordering cycle")
	}
	return m.lines("/var/log/events")
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, "disk", name) }

// read returns a file that was written to the disk, or nothing.
func (m *machine) read(name string) string {
	content, _ := os.ReadFile(m.path(name))
	return string(content)
}

func (m *machine) lines(name string) []string {
	return strings.FieldsFunc(m.read(name), func(r rune) bool { return r == '\n' })
}

func (m *machine) write(name string, content []byte) {
	m.must(os.WriteFile(m.path(name), content, 0o644))
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}
