package join

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

const (
	units    = "/etc/systemd/system/"
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) { controlplane.Main(m) }

// sharedCluster ends with the process. Machines use its network, so they run one at a time.
var sharedCluster = sync.OnceValues(func() (*workloadcluster.Cluster, error) {
	ctx := context.Background()
	c, err := workloadcluster.Start(ctx, awssim.New(awssim.Options{}))
	if err != nil {
		return nil, err
	}
	// There is no image for a pod to run.
	return c, errors.Join(c.Client.DeleteAllOf(ctx, &appsv1.DaemonSet{}, client.InNamespace(metav1.NamespaceSystem)), addAddress())
})

// addAddress puts the instance's address on this namespace's loopback, since kubelet looks for it.
func addAddress() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	alias, err := unix.NewIfreq("lo:node")
	if err != nil {
		return err
	}
	return errors.Join(alias.SetInet4Addr(netip.MustParseAddr(address).AsSlice()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias))
}

// A machine is a disk that can be booted again and again.
type machine struct {
	t         *testing.T
	cluster   *workloadcluster.Cluster
	cloud     *cloud
	root, dir string
	// binds are nspawn's flags for the image's programs.
	binds   []string
	running *exec.Cmd
	console bytes.Buffer
}

// newMachine returns one with an image of testdata, and no user data.
func newMachine(t *testing.T, image string) *machine {
	t.Helper()
	workloadcluster.Require(t)
	if owners, _ := os.ReadFile("/proc/self/uid_map"); !bytes.Contains(owners, []byte("4294967295")) {
		tool.Missing(t, "booting a machine needs root")
	}
	tool.Path(t, "systemd-nspawn")
	root, err := filepath.EvalSymlinks(tool.File(t, "bin", "tools", "boot-root"))
	if err != nil {
		tool.Missing(t, "there is no bin/tools/boot-root: run make tools")
	}
	m := &machine{t: t, cloud: newCloud(t), root: root, dir: t.TempDir()}
	m.cluster, err = sharedCluster()
	m.must(err)
	m.must(os.CopyFS(m.path("/"), os.DirFS("testdata/common")))
	m.must(os.CopyFS(m.path("/"), os.DirFS("testdata/"+image)))
	for _, unit := range []string{"networking.service", "ifupdown-pre.service", "console-getty.service", "timers.target", "e2scrub_reap.service"} {
		m.must(os.Symlink("/dev/null", m.path(units+unit)))
	}
	m.write("/etc/resolv.conf", []byte("nameserver 127.0.0.1\n"))
	m.write("/etc/systemd/system.conf.d/mocks.conf", []byte("[Manager]\nDefaultEnvironment="+strings.Join(m.cloud.environment(), " ")+"\n"))
	t.Cleanup(func() {
		m.halt()
		if t.Failed() {
			t.Logf("the last boot's journal:\n%s\ncloud-init's output:\n%s\nthe console:\n%s", m.read("/var/log/boot-journal"), m.read("/var/log/cloud-init-output.log"), &m.console)
		}
	})
	return m
}

// newAL2023 returns a machine that has been launched for a pool.
func newAL2023(t *testing.T, spec string) *machine {
	t.Helper()
	m := newMachine(t, "AL2023")
	for _, file := range []string{"/etc/cloud/cloud.cfg", "/etc/dnf/dnf.conf", "/usr/local/bin/update-ca-trust", "/var/lib/cloud/seed/nocloud/meta-data"} {
		text, err := os.ReadFile("../boot/testdata/common" + file)
		m.must(err)
		m.write(file, text)
	}
	// AL2023 has neither ordering, and nodeadm's units would make cycles of them.
	for unit, line := range map[string]string{"cloud-init.service": "Before=sysinit.target", "cloud-final.service": "After=multi-user.target"} {
		text, err := fs.ReadFile(os.DirFS(m.root), "usr/lib/systemd/system/"+unit)
		m.must(err)
		m.write(units+unit, bytes.ReplaceAll(text, []byte(line), nil))
	}
	m.must(os.MkdirAll(m.path("/etc/eks/nodeadm.d"), 0o755))
	m.write("/etc/eks/image-credential-provider/ecr-credential-provider", unusedProgram)
	m.binds = []string{"--bind-ro=" + m.program("nodeadm") + ":/usr/bin/nodeadm", "--bind-ro=" + m.program("kubelet") + ":/usr/bin/kubelet"}

	spec = strings.NewReplacer("$ENDPOINT", m.cluster.Endpoint.URL(), "$AUTHORITY", m.authority()).Replace(spec)
	userData := m.launch("apiVersion: nodepool.crossplane.io/v1alpha1\nkind: NodePool\nmetadata: {name: web, namespace: team-a}\nspec:\n" +
		"  instanceTypes: [m6i.large]\n  size: {max: 3}\n  " + strings.ReplaceAll(spec, "\n", "\n  "))
	m.write("/var/lib/cloud/seed/nocloud/user-data", userData)
	return m
}

// unusedProgram stands for one that kubelet looks for, but runs only to pull an image.
var unusedProgram = []byte("#!/bin/sh\nexit 1\n")

func (m *machine) authority() string { return base64.StdEncoding.EncodeToString(m.cluster.Authority()) }

func (m *machine) program(name string) string {
	path, err := filepath.EvalSymlinks(tool.Path(m.t, name))
	m.must(err)
	return path
}

// launch renders the one pool of some manifests, and does with it what the provider and EKS do.
// It returns the instance's user data.
func (m *machine) launch(manifests string) []byte {
	m.t.Helper()
	files := manifest.Load([]string{tool.File(m.t, "examples", "class.yaml"), manifest.Stdin}, strings.NewReader(manifests))
	set := manifest.Read(files, metav1.NamespaceDefault)
	facts := set.Classes[api.DefaultName].Status.Cluster
	facts.Endpoint, facts.CertificateAuthority = m.cluster.Endpoint.URL(), m.authority()
	if len(set.Faults) > 0 || len(set.Pools) != 1 {
		m.t.Fatalf("want one pool, got %d and %v", len(set.Pools), set.Faults)
	}
	var r preview.Rendering
	for _, p := range set.Pools {
		var found preview.Findings
		if r, found = preview.Render(set, p); len(found.Errors) > 0 {
			m.t.Fatal(found.Errors)
		}
	}
	for _, ref := range awssim.References(r.UserData.Template) {
		m.cloud.serve("/"+ref.Bucket+"/"+ref.Key, r.UserData.Payload)
	}
	userData := r.UserData.Template
	if g := r.Resources.Groups[0]; g.Spec.ForProvider.AMIType != mr.AMITypeCustom {
		target := g.Spec.ForProvider.Target
		eks := awssim.Bootstrap{OS: awssim.AL2023, Labels: naming.Of(g).Labels(), Cluster: awssim.Cluster{
			Name: awssim.DefaultCluster, Endpoint: facts.Endpoint, CertificateAuthority: facts.CertificateAuthority, ServiceCIDR: facts.ServiceCIDR,
		}}
		maps.Copy(eks.Labels, target.Labels)
		for _, taint := range target.Taints {
			eks.Taints = append(eks.Taints, taint.Key+"="+taint.Value+":"+taint.Effect)
		}
		var err error
		userData, err = eks.Merge(userData)
		m.must(err)
	}
	m.cloud.serve("/latest/user-data", userData)
	return userData
}

// command returns one that finds the whole disk in the folder root.
func (m *machine) command(args ...string) *exec.Cmd {
	script, err := filepath.Abs("testdata/machine.sh")
	m.must(err)
	cmd := exec.CommandContext(context.Background(), "unshare", append([]string{"--mount", script, m.root, m.dir}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.dir, &m.console, &m.console
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return cmd
}

// boot starts the machine, after a power cut if it runs.
func (m *machine) boot() {
	m.halt()
	m.must(os.RemoveAll(m.path("/var/log/boot-journal")))
	args := []string{
		"systemd-nspawn", "--quiet", "--directory=root", "--machine=node", "--register=no", "--keep-unit", "--link-journal=no",
		"--resolv-conf=off", "--console=pipe", "--kill-signal=KILL", "--bind-ro=" + filepath.Join(m.root, "usr/lib/cni") + ":/opt/cni/bin",
	}
	m.running = m.command(slices.Concat(args, m.binds, []string{"/init"})...)
	m.must(m.running.Start())
}

// halt also removes the Node, so that the next boot has to register it anew.
func (m *machine) halt() {
	if m.running == nil {
		return
	}
	_ = m.running.Process.Signal(syscall.SIGTERM)
	_ = m.running.Wait()
	m.running = nil
	m.must(m.cluster.Client.DeleteAllOf(context.Background(), &corev1.Node{}))
}

func (m *machine) await(what string, holds func() bool) {
	m.t.Helper()
	err := wait.PollUntilContextTimeout(m.t.Context(), 200*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		m.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func (m *machine) node() *corev1.Node {
	n := &corev1.Node{}
	if m.cluster.Client.Get(m.t.Context(), client.ObjectKey{Name: workloadcluster.MachineName}, n) != nil {
		return nil
	}
	return n
}

// A registration is what a Node says of itself, less what Kubernetes adds.
type registration struct {
	Labels              map[string]string
	Taints              []string
	MaxPods             int64
	ProviderID, Address string
}

// join boots the machine, and waits until its Node is Ready.
func (m *machine) join() registration {
	m.t.Helper()
	m.boot()
	var n *corev1.Node
	m.await("a Ready Node", func() bool {
		n = m.node()
		return n != nil && slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	})
	r := registration{Labels: n.Labels, MaxPods: n.Status.Capacity.Pods().Value(), ProviderID: n.Spec.ProviderID, Address: n.Annotations["alpha.kubernetes.io/provided-node-ip"]}
	maps.DeleteFunc(r.Labels, func(key, _ string) bool { return strings.Contains(key, "kubernetes.io/") })
	for _, taint := range n.Spec.Taints {
		if !strings.Contains(taint.Key, "kubernetes.io/") {
			r.Taints = append(r.Taints, fmt.Sprintf("%s=%s:%s", taint.Key, taint.Value, taint.Effect))
		}
	}
	return r
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, "disk", name) }

// read returns a file that was written to the disk, or nothing.
func (m *machine) read(name string) string {
	content, _ := os.ReadFile(m.path(name))
	return string(content)
}

func (m *machine) write(name string, content []byte) {
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.must(os.WriteFile(m.path(name), content, 0o755))
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}
