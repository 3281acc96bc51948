package function

import (
	"fmt"
	"testing"

	"github.com/crossplane/function-sdk-go/logging"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	"github.com/crossplane-contrib/nodepool/fn/runner"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func TestTheMeasuredPoolIsSettled(t *testing.T) {
	for size, resources := range map[int]int{2 << 10: 2, 200 << 10: 4} {
		req, err := settledRequest(size)
		if err != nil {
			t.Fatal(err)
		}
		rsp, _ := runner.New(logging.NewNopLogger(), userdata.Render).RunFunction(t.Context(), req)
		if err := checkSettled(req, rsp); err != nil || len(rsp.GetConditions()) != 3 || len(rsp.GetDesired().GetResources()) != resources {
			t.Errorf("%d bytes: %v, with conditions %v and %d resources", size, err, rsp.GetConditions(), len(rsp.GetDesired().GetResources()))
		}
	}
}

// BenchmarkBesidePeers reports Run's figures.
func BenchmarkBesidePeers(b *testing.B) {
	tool.Path(b, "function-go-templating")
	for b.Loop() {
		figures, err := Run(b.Context(), Calls)
		if err != nil {
			b.Fatal(err)
		}
		for key, value := range figures {
			b.ReportMetric(value, key)
		}
	}
}

// BenchmarkPayload shows time and memory by the size of a pool's files, up to
// what just fits in a payload. In step means that MB/s does not fall.
func BenchmarkPayload(b *testing.B) {
	for _, state := range []string{"Settled", "New"} {
		for _, kB := range []int{2, 50, 100, 200, 375} {
			b.Run(fmt.Sprintf("%s/%dkB", state, kB), func(b *testing.B) {
				req, err := settledRequest(kB * 1000)
				if err != nil {
					b.Fatal(err)
				}
				if state == "New" {
					req.Observed = &fnv1.State{Composite: req.GetObserved().GetComposite()}
				}
				r := runner.New(logging.NewNopLogger(), userdata.Render)
				b.SetBytes(int64(kB) * 1000)
				b.ReportAllocs()
				for b.Loop() {
					if rsp, _ := r.RunFunction(b.Context(), req); len(rsp.GetDesired().GetResources()) == 0 {
						b.Fatal(rsp.GetResults())
					}
				}
			})
		}
	}
}
