package aws

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

var errLapsed = errors.New("lapsed")

func operations(sim *awssim.Sim) []string {
	var names []string
	for _, call := range sim.Calls() {
		names = append(names, call.Operation)
	}
	return names
}

func TestTheFenceStopsEachAttemptOfAWrite(t *testing.T) {
	bucket := api.Storage{Bucket: awssim.DefaultBucket, BucketOwner: awssim.DefaultAccount}
	remove := func(ctx context.Context, c *Client) error {
		return c.DeleteNodeGroup(ctx, GroupRef{Cluster: awssim.DefaultCluster, Name: "web"})
	}
	for name, tc := range map[string]struct {
		// lapsesAt is the call during which the fence closes.
		lapsesAt string
		answer   error
		call     func(context.Context, *Client) error
		want     error
		sent     []string
	}{
		"Open":                     {"", nil, remove, nil, []string{"AssumeRole", "DeleteNodegroup"}},
		"WhileFetchingCredentials": {"AssumeRole", nil, remove, errLapsed, []string{"AssumeRole"}},
		"BeforeARetry":             {"DeleteNodegroup", awssim.ThrottledAsBadRequest(), remove, errLapsed, []string{"AssumeRole", "DeleteNodegroup"}},
		"Upload": {"AssumeRole", nil, func(ctx context.Context, c *Client) error {
			return c.PutObject(ctx, bucket, Upload{Key: "a", Body: []byte("a")})
		}, errLapsed, []string{"AssumeRole"}},
		"ReadsPass": {"AssumeRole", nil, func(ctx context.Context, c *Client) error {
			_, err := c.Object(ctx, bucket, "a")
			return err
		}, nil, []string{"AssumeRole", "HeadObject"}},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				fence   error
				refused int
			)
			sim, cfg := awssim.New(awssim.Options{}), simulatedConfig()
			cfg.AssumeRoles = []Role{{ARN: awssim.DefaultNodeRole}}
			sim.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
				if call.Operation != tc.lapsesAt {
					return nil
				}
				fence = errLapsed
				return tc.answer
			}})
			c, err := NewFactory(WithHTTPClient(sim), WithBackoff(func(int) time.Duration { return 0 }), WithFence(func() error {
				if fence != nil {
					refused++
				}
				return fence
			})).Client(t.Context(), cfg)
			if err != nil {
				t.Fatal(err)
			}
			if err := tc.call(t.Context(), c); !errors.Is(err, tc.want) || Code(err) != "" || refused > 1 {
				t.Errorf("got %v, with AWS's code %q, after %d refusals; want %v", err, Code(err), refused, tc.want)
			}
			if diff := cmp.Diff(tc.sent, operations(sim)); diff != "" {
				t.Errorf("calls: -want +got:\n%s", diff)
			}
		})
	}
}

func TestTheFenceIsCheckedAfterTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, metrics, start := awssim.New(awssim.Options{}), NewMetrics(), time.Now()
		c, err := NewFactory(WithHTTPClient(sim), WithMetrics(metrics), WithFence(func() error {
			if time.Since(start) > 0 {
				return errLapsed
			}
			return nil
		})).Client(t.Context(), simulatedConfig())
		for err == nil {
			err = c.DeleteNodeGroup(t.Context(), GroupRef{Cluster: awssim.DefaultCluster, Name: "web"})
		}
		if sent, results := len(sim.Calls()), testutil.CollectAndCount(metrics); !errors.Is(err, errLapsed) || sent != writeBurst || results != 1 {
			t.Errorf("got %v after %d calls with %d kinds of result, want only the %d that did not wait", err, sent, results, writeBurst)
		}
	})
}
