package runner

import (
	"testing"
	"time"

	"github.com/crossplane/function-sdk-go/logging"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

func TestAPoolIsPolledWhileTheBreakerDropsItsEvents(t *testing.T) {
	for name, tc := range map[string]struct {
		status string
		age    time.Duration
		want   time.Duration
	}{
		"Open":           {"False", time.Minute, breakerOpenTTL},
		"CooledDownLong": {"False", time.Hour, changingTTL},
		"CooledDown":     {"False", 10 * time.Minute, longCooldownTTL},
		"Closed":         {"True", time.Minute, changingTTL},
	} {
		t.Run(name, func(t *testing.T) {
			xr, err := structpb.NewStruct(map[string]any{"kind": "NodePool", "status": map[string]any{"conditions": []any{
				map[string]any{"type": "Responsive", "status": tc.status, "lastTransitionTime": time.Now().Add(-tc.age).Format(time.RFC3339)},
			}}})
			if err != nil {
				t.Fatal(err)
			}
			rsp, err := New(logging.NewNopLogger(), userdata.Render).RunFunction(t.Context(), &fnv1.RunFunctionRequest{Observed: &fnv1.State{Composite: &fnv1.Resource{Resource: xr}}})
			if got := rsp.GetMeta().GetTtl().AsDuration(); err != nil || got != tc.want {
				t.Errorf("TTL is %v (error %v), want %v", got, err, tc.want)
			}
		})
	}
}
