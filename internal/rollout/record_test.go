package rollout

import (
	"testing"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

func TestRecordsAreStoredFormats(t *testing.T) {
	const (
		good   = "0123456789abcdef0123/7/1.33/1.33.5-20261201"
		halted = "3f9a1c/2/RolloutFailed/NodesUnhealthy/"
	)
	want := mr.Reached{Revision: "0123456789abcdef0123", TemplateVersion: 7, KubernetesVersion: "1.33", Release: "1.33.5-20261201"}
	if got := ParseLastGood(good + "/a later word"); got != want || formatLastGood(got) != good {
		t.Errorf("read %s as %+v", good, got)
	}
	if f := parseHalt(halted + "/a later word"); f.Change != "3f9a1c" || f.Halt.Attempt != 2 || f.Cause.Code != CodeUnhealthy || formatHalt(f) != halted {
		t.Errorf("read %s as %+v", halted, f)
	}
	if parseHalt("edited by hand") != nil || ParseLastGood("edited by hand") != (mr.Reached{}) {
		t.Error("a record was read from other text")
	}
}
