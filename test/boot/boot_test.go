package boot

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
)

func logs(event string) string { return "#!/bin/sh\necho " + event + " >>/var/log/events\n" }

func (m *machine) expectBoot(want ...string) {
	m.t.Helper()
	if diff := cmp.Diff(want, m.boot(), cmpopts.EquateEmpty()); diff != "" {
		m.t.Fatalf("events of the boot (-want +got):\n%s", diff)
	}
}

func (m *machine) expectLines(file string, want ...string) {
	m.t.Helper()
	for _, line := range want {
		if !slices.Contains(m.lines(file), line) {
			m.t.Errorf("%s lacks the line %q:\n%s", file, line, m.read(file))
		}
	}
}

// expectFailure checks what the provider would read on the console.
func (m *machine) expectFailure(step string, status int32) {
	m.t.Helper()
	if got, _ := marker.Find(m.read("/var/log/console")); got != (marker.Failure{Step: step, Status: status}) {
		m.t.Errorf("want step %q and status %d, got %+v from:\n%s", step, status, got, m.read("/var/log/console"))
	}
}

// expectPrepared checks what kubelet found when it started on a sample.Full.
func (m *machine) expectPrepared(b *pool.Boot) {
	m.t.Helper()
	for file, want := range map[string]string{
		"app.conf":     string(b.Files[0].Content),
		"identity.env": string(node.IdentityEnv(node.WithPoolLabels(b))),
		"hosts.toml":   string(node.HostsTOML(b.RegistryMirrors[0])),
		"agent":        "active\n",
	} {
		if diff := cmp.Diff(want, m.read("/var/log/seen/"+file)); diff != "" {
			m.t.Errorf("%s as kubelet started (-want +got):\n%s", file, diff)
		}
	}
	if !strings.Contains(m.read("/var/log/seen/ca-certificates.crt"), string(b.TrustedCAs[0].PEM)) {
		m.t.Error("the CA was not in the trust store as kubelet started")
	}

	proxy := []string{"https_proxy=" + b.Proxy.HTTPS, "NO_PROXY=" + strings.Join(node.NoProxy(b), ",")}
	m.expectLines("/var/log/seen/env", proxy...)
	m.expectLines("/var/log/seen/containerd-env", proxy...)
	if b.Family != api.FamilyAL2023 {
		m.expectLines("/var/log/bootstrap-env", proxy...)
	}
	if b.InstanceStore != "" {
		m.expectLines("/var/log/local-disks", "raid0")
	}
	m.expectKubelet(b)
}

func (m *machine) expectKubelet(b *pool.Boot) {
	m.t.Helper()
	args := m.lines("/var/log/seen/args")
	m.expectLines("/var/log/seen/args", slices.Concat(node.RegistrationFlags(node.WithPoolLabels(b)), b.Kubelet.Flags)...)
	if !b.SelfJoin {
		m.expectLines("/var/log/seen/args", "--node-labels=from=eks")
	}
	if len(slices.Compact(slices.Sorted(slices.Values(args)))) != len(args) {
		m.t.Errorf("kubelet got a flag twice: %q", args)
	}

	var config struct {
		MaxPods      json.Number       `json:"maxPods"`
		PodPidsLimit int               `json:"podPidsLimit"`
		EvictionHard map[string]string `json:"evictionHard"`
	}
	m.must(json.Unmarshal([]byte(m.read("/var/log/seen/kubelet-config.json")), &config))
	maxPods := config.MaxPods.String()
	for _, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--max-pods="); ok {
			maxPods = value
		}
	}
	if maxPods != "58" || config.PodPidsLimit != 4096 || config.EvictionHard["memory.available"] != "5%" {
		m.t.Errorf("kubelet has %s pods at most and the configuration %+v", maxPods, config)
	}
}

func eachMode(t *testing.T, test func(*testing.T, sample.Mode)) {
	t.Helper()
	t.Parallel()
	for _, mode := range sample.CloudInit {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func offloaded(b *pool.Boot) *pool.Boot {
	b.Storage = api.StorageS3
	return b
}

func TestNodeIsPreparedBeforeKubeletStarts(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		b := mode.Full()
		b.UserData = sample.UserData(logs("own"))
		// Starting this one before the join would deadlock.
		b.Units = append(b.Units, sample.Unit("late.service",
			"[Unit]\nAfter=multi-user.target\n[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo ran >/var/log/late'\n"))
		m := newMachine(t, b)
		m.expectBoot("before web", "own", "kubelet", "after")
		m.expectPrepared(b)
		m.expectLines("/var/log/late", "ran")
	})
}

func TestOffloadedNodeJoinsAndRebootsWithoutS3(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		b := sample.IPv6(mode.Full())
		b.Files[0].Content = append(sample.Noise(200<<10), 0, 0xff)
		m := newMachine(t, b)
		m.expectBoot("before web", "kubelet", "after")
		m.expectPrepared(b)

		m.removeObject()
		m.expectBoot("kubelet")
		m.expectKubelet(b)
	})
}

func TestMissingObjectStopsTheJoinUntilItIsBack(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		b := offloaded(mode.Bare())
		b.UserData = sample.UserData("#cloud-config\nbootcmd: ['echo own >>/var/log/events']\nwrite_files: [{path: /etc/own, content: written}]\n")
		if mode == sample.Ubuntu {
			b.UserData = sample.UserData(logs("own") + "echo written >/etc/own\n")
		}
		m := newMachine(t, b)
		m.removeObject()
		m.expectBoot()

		m.upload(m.payload)
		m.expectBoot("own", "kubelet")
		m.expectLines("/etc/own", "written")
	})
}

func TestAlteredObjectStopsTheJoin(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		m := newMachine(t, offloaded(mode.Full()))
		m.upload(append(m.payload, logs("altered")...))
		m.expectBoot()
		m.expectFailure("checksum", 1)
	})
}

func TestFailingPreJoinScriptStopsTheJoin(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		b := mode.Bare()
		b.Scripts = []pool.Script{
			sample.Script("fails", api.PhasePreJoin, logs("fails")+"exit 3\n"),
			sample.Script("next", api.PhasePreJoin, logs("next")),
			sample.Script("after", api.PhasePostJoin, logs("after")),
		}
		m := newMachine(t, b)
		m.expectBoot("fails")
		m.expectFailure("script fails", 3)
	})
}

func TestFailingUnitStopsTheJoin(t *testing.T) {
	t.Parallel()
	b := sample.AL2023.Bare()
	b.Units = []pool.Unit{sample.Unit("fails.service", "[Service]\nType=oneshot\nExecStart=/bin/false\n")}
	newMachine(t, b).expectBoot()
}

func TestBarePoolJoinsWithItsIdentity(t *testing.T) {
	t.Parallel()
	m := newMachine(t, sample.AL2023.Bare())
	m.expectBoot("kubelet")
	m.expectLines("/var/log/seen/identity.env", `NODEPOOL_NAME="web"`)
}

func TestImageMadeFromANodeStartsAfresh(t *testing.T) {
	t.Parallel()
	b := sample.AL2023Self.Bare()
	b.Scripts = []pool.Script{sample.Script("old", api.PhasePreJoin, logs("old"))}
	m := newMachine(t, b)
	m.expectBoot("old", "kubelet")

	b.Scripts = []pool.Script{sample.Script("new", api.PhasePreJoin, logs("new")+"exit 1\n")}
	m.write("/var/lib/cloud/seed/nocloud/meta-data", []byte("instance-id: i-second\n"))
	m.launch(b)
	m.expectBoot("new")
}

func TestEveryPartOfOwnUserDataTakesEffect(t *testing.T) {
	t.Parallel()
	own := sample.MIME(
		"text/cloud-boothook", "#cloud-boothook\n"+logs("boothook"),
		"text/cloud-config", "#cloud-config\nruncmd: ['echo runcmd >>/var/log/events']\n",
		"text/cloud-config", "#cloud-config\nwrite_files: [{path: /etc/own, content: ✓}]\n",
		"text/x-shellscript-per-boot", logs("per-boot"),
		"text/x-shellscript", logs("script"),
		"application/node.eks.aws", sample.NodeConfig("{kubelet: {flags: [--v=7]}}"),
	)
	for name, c := range map[string]struct {
		storage api.UserDataStorage
		replace bool
		want    []string
	}{
		"MergedInline":   {api.StorageInline, false, []string{"boothook", "per-boot", "runcmd", "script", "kubelet"}},
		"MergedFromS3":   {api.StorageS3, false, []string{"boothook", "per-boot", "runcmd", "script", "kubelet"}},
		"ReplacedFromS3": {api.StorageS3, true, []string{"boothook", "per-boot", "script", "runcmd", "kubelet"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := sample.AL2023Self.Bare()
			b.Storage, b.UserData = c.storage, sample.UserData(own)
			b.UserData.Replace = c.replace
			m := newMachine(t, b)
			m.expectBoot(c.want...)
			m.expectLines("/etc/own", "✓")
			m.expectLines("/var/log/seen/args", "--v=7")
		})
	}
}

func TestAReplacementFromS3MayStartKubeletItself(t *testing.T) {
	t.Parallel()
	b := offloaded(sample.AL2Self.Bare())
	b.UserData = sample.UserData(logs("own") + "/etc/eks/bootstrap.sh prod\n")
	b.UserData.Replace = true
	newMachine(t, b).expectBoot("own", "kubelet")
}

func TestABoothookWithoutAnInterpreterRuns(t *testing.T) {
	t.Parallel()
	b := sample.AL2023.Bare()
	b.UserData = sample.UserData("#cloud-boothook\necho boothook >>/var/log/events\n")
	newMachine(t, b).expectBoot("boothook", "kubelet")
}

func TestRotatingReplacementJoinsTheNodeItself(t *testing.T) {
	t.Parallel()
	for _, mode := range []sample.Mode{sample.AL2Self, sample.Ubuntu} {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			b := offloaded(mode.Bare())
			b.UserData = sample.UserData(logs("first"))
			b.UserData.Replace, b.UserData.Rotating = true, true
			m := newMachine(t, b)
			m.upload([]byte(logs("rotated") + "/etc/eks/bootstrap.sh prod\n"))
			m.expectBoot("rotated", "kubelet")
		})
	}
}
