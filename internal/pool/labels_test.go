package pool_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

var labels = []struct {
	key, value string
	accepted   bool
}{
	{"team", "a", true},
	{"example.com/team", strings.Repeat("a", 63), true},
	{"node.kubernetes.io/pool", "a", true},
	{"a.kubelet.kubernetes.io/pool", "a", true},
	{"notkubernetes.io/pool", "a", true},
	{"kubernetes.io", "a", true},
	{"node-role.kubernetes.io/worker", "a", false},
	{"node-restriction.kubernetes.io/team", "a", false},
	{"kubernetes.io/role", "a", false},
	{"a.k8s.io/role", "a", false},
	{"team", strings.Repeat("a", 64), false},
	{"team", "a b", false},
	{"-team", "a", false},
}

func TestLabels(t *testing.T) {
	for _, l := range labels {
		faults := refusals(pooltest.Inputs("", fmt.Sprintf("labels: {%q: %q}", l.key, l.value)))
		equal(t, l.key+"="+l.value, l.accepted, faults == "")
	}
}

func TestKubeletAgreesOnLabels(t *testing.T) {
	kubelet := tool.Path(t, "kubelet")
	for _, l := range labels {
		// With these it always exits, and gets to maxPods only past the labels.
		out, _ := exec.CommandContext(t.Context(), kubelet, "--node-labels="+l.key+"="+l.value, "--max-pods=-1").CombinedOutput()
		if passed := strings.Contains(string(out), "maxPods"); passed != l.accepted {
			t.Errorf("%s=%s is accepted: %t, but kubelet says: %s", l.key, l.value, l.accepted, out)
		}
	}
}
