package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func simulatedConfig() Config {
	return Config{Region: awssim.DefaultRegion, Account: awssim.DefaultAccount, Credentials: []byte(awssim.Credentials)}
}

func describeWith(ctx context.Context, f *Factory, cfg Config) error {
	c, err := f.Client(ctx, cfg)
	if err == nil {
		_, err = c.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new(awssim.DefaultCluster)})
	}
	return err
}

func TestRotatedSecretsDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, cfg := NewFactory(WithHTTPClient(awssim.New(awssim.Options{}))), simulatedConfig()
		for i := range 10 {
			cfg.Credentials = fmt.Appendf(nil, "%saws_session_token = %d", awssim.Credentials, i)
			if err := describeWith(t.Context(), f, cfg); err != nil {
				t.Fatal(err)
			}
			time.Sleep(2 * clientIdleTime)
		}
		if len(f.clients) != 1 {
			t.Errorf("%d clients are kept, want 1", len(f.clients))
		}
	})
}

func TestWebIdentityAndChainedRolesAreAssumedOnce(t *testing.T) {
	const role = "arn:aws:iam::111122223333:role/"
	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("token"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "", "AWS_PROFILE": "", "AWS_ROLE_SESSION_NAME": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": role + "pod",
	} {
		t.Setenv(name, value)
	}
	sim := awssim.New(awssim.Options{})
	sim.RequireExternalID(role+"b", "id")
	server := httptest.NewServer(sim)
	defer server.Close()

	f := NewFactory()
	cfg := Config{Region: awssim.DefaultRegion, Endpoint: server.URL, AssumeRoles: []Role{{ARN: role + "a"}, {ARN: role + "b", ExternalID: "id"}}}
	if err := errors.Join(describeWith(t.Context(), f, cfg), describeWith(t.Context(), f, cfg)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, call := range sim.Calls() {
		got = append(got, call.Operation+" "+filepath.Base(filepath.Dir(call.Principal)))
	}
	want := []string{"AssumeRoleWithWebIdentity .", "AssumeRole pod", "AssumeRole a", "DescribeCluster b", "DescribeCluster b"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("calls, with their roles: -want +got:\n%s", diff)
	}
}

func TestBadCredentialsAreNotQuoted(t *testing.T) {
	for _, file := range []string{"", "hunter2", "[default]\nhunter2", "[default]\naws_secret_access_key = hunter2", awssim.Credentials + "credential_process = hunter2"} {
		if _, err := staticCredentials([]byte(file)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives the error %v", file, err)
		}
	}
}

func TestRateLimitStaysUnderAWS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		metrics := NewMetrics()
		f := NewFactory(WithHTTPClient(awssim.New(awssim.Options{Throttling: awssim.Throttling{Rates: true}})), WithMetrics(metrics))
		for range 300 {
			if err := describeWith(t.Context(), f, simulatedConfig()); err != nil {
				t.Fatal(err)
			}
		}
		count := func(result string) float64 {
			return testutil.ToFloat64(metrics.calls.WithLabelValues("eks", "DescribeCluster", result))
		}
		if count("success") != 300 || count("throttled") != 0 {
			t.Errorf("%v successes and %v throttled, want 300 and 0", count("success"), count("throttled"))
		}
	})
}

func TestErrorClasses(t *testing.T) {
	type result struct {
		Class, Text string
		Attempts    int
	}
	for name, tc := range map[string]struct {
		err       error
		operation string
		want      result
	}{
		"ThrottledAs400": {awssim.ThrottledAsBadRequest(), "DescribeCluster", result{"throttled", "InvalidRequestException: Request limit exceeded.", maxAttempts}},
		"Disconnected":   {awssim.ErrDisconnect, "DescribeCluster", result{"unavailable", "connection reset by peer", maxAttempts}},
		"Absent":         {&awssim.Error{Status: 404, Code: "ResourceNotFoundException", Message: "Gone, Request ID: 1-2"}, "DescribeCluster", result{"not_found", "ResourceNotFoundException: Gone", 1}},
		"Forbidden":      {&awssim.Error{Status: 403, Code: "NotFound", Message: "No"}, "DescribeCluster", result{"denied", "NotFound: No", 1}},
		"Busy":           {&awssim.Error{Status: 409, Code: "ResourceInUseException"}, "DescribeCluster", result{"conflict", "ResourceInUseException", 1}},
		"AbsentRole":     {&awssim.Error{Status: 404, Code: "NotFound", Message: "No role"}, "AssumeRole", result{"error", "cannot get credentials: STS AssumeRole: NotFound: No role", 1}},
	} {
		t.Run(name, func(t *testing.T) {
			sim, cfg, attempts := awssim.New(awssim.Options{}), simulatedConfig(), 0
			sim.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
				if call.Operation != tc.operation {
					return nil
				}
				attempts++
				return tc.err
			}})
			cfg.AssumeRoles = []Role{{ARN: awssim.DefaultNodeRole}}
			err := Stable(describeWith(t.Context(), NewFactory(WithHTTPClient(sim), WithBackoff(func(int) time.Duration { return 0 })), cfg))
			tc.want.Text = "EKS DescribeCluster: " + tc.want.Text
			if diff := cmp.Diff(tc.want, result{resultOf(err), fmt.Sprint(err), attempts}); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}
