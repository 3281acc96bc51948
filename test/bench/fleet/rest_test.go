package fleet

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestReadsPerPoll(t *testing.T) {
	const pools = 10
	end := time.Unix(1, 0)
	reconcile := []awssim.Call{{Operation: "DescribeNodegroup"}, {Operation: "HeadObject"}, {Operation: "Late", Time: end}, {Operation: "PutObject", Write: true}}
	for name, tc := range map[string]struct {
		reconciles int
		want       float64
	}{
		"OnTime":   {polls * pools, 1},
		"Behind":   {pools, 1},
		"TooOften": {3 * polls * pools, 3},
	} {
		want := map[string]float64{"DescribeNodegroup": tc.want, "HeadObject": tc.want}
		if diff := cmp.Diff(want, readsPerPoll(slices.Repeat(reconcile, tc.reconciles), end, pools)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func TestEveryKindOfChangeIsAWrite(t *testing.T) {
	got := writes([]awssim.Call{{Operation: "HeadObject"}, {Operation: "PutObject", Write: true}},
		map[string]string{"same": "1", "changed": "1", "deleted": "1"},
		map[string]string{"same": "1", "changed": "2", "created": "1"})
	if diff := cmp.Diff([]string{"PutObject", "changed", "created", "deleted"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
