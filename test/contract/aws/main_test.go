package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/test/artifacts/iam"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// A cloud is the simulator, with a CloudFormation that makes a stack's bucket and holds its role to its policy.
type cloud struct {
	*awssim.Sim

	stack *setup.Template
	// deleted is true once there has been a stack, and it has gone.
	deleted bool
	out     strings.Builder
}

func (c *cloud) Do(r *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(r.URL.Host, "cloudformation.") {
		return c.Sim.Do(r)
	}
	w, action, result := httptest.NewRecorder(), r.PostFormValue("Action"), ""
	switch action {
	case "CreateStack":
		if err := json.Unmarshal([]byte(r.PostFormValue("TemplateBody")), &c.stack); err != nil {
			return nil, err
		}
		c.AddBucket(awssim.Bucket{Name: c.stack.Resources["Bucket"].Properties.BucketName, Versioning: s3types.BucketVersioningStatusEnabled})
	case "DeleteStack":
		c.deleted = true
	case "DescribeStacks":
		status := map[bool]string{false: "CREATE_COMPLETE", true: "DELETE_COMPLETE"}[c.deleted]
		result = "<Stacks><member><StackStatus>" + status + "</StackStatus></member></Stacks>"
	}
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	return w.Result(), nil
}

// inCloud runs a test on a virtual clock, with credentials that only the simulator sees.
func inCloud(t *testing.T, o awssim.Options, test func(*testing.T, *cloud)) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "admin", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
	synctest.Test(t, func(t *testing.T) {
		o.Durations = awssim.RealisticDurations()
		c := &cloud{Sim: awssim.New(o)}
		// No instance boots here, so this stands for the line that the first revision's script writes.
		c.SetConsole(func(awssim.Machine) string { return "nodepool-contract booted revision 1" })
		c.AddHook(awssim.Hook{After: func(_ context.Context, call awssim.Call) error {
			if strings.Contains(call.Principal, ":assumed-role/") && iam.Allows(c.stack, iam.Strictly(call)) != nil {
				return awssim.Denied(call.Service)
			}
			return nil
		}})
		test(t, c)
	})
}

func (c *cloud) run(t *testing.T, f flags, answer string, interruptible func(context.Context) context.Context) error {
	t.Helper()
	f.File, f.InstanceType, f.Settle = tool.File(t, "examples", "class.yaml"), "t3.medium", 30*time.Second
	if interruptible == nil {
		interruptible = func(ctx context.Context) context.Context { return ctx }
	}
	err := f.run(t.Context(), process{in: strings.NewReader(answer), out: &c.out, http: c, interruptible: interruptible})
	t.Logf("%s%v", &c.out, err)
	return err
}

func (c *cloud) wantClean(t *testing.T) {
	t.Helper()
	if left, broken := c.Leftovers(), c.Violations(); len(left)+len(broken) > 0 || !c.deleted {
		t.Errorf("the run left %v, with the violations %v; stack deleted: %t", left, broken, c.deleted)
	}
}

func (c *cloud) wantSaid(t *testing.T, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(c.out.String()) {
			t.Errorf("the output does not match %q", pattern)
		}
	}
}

func TestTheSimulatorConfirmsEveryAssumptionUnderThePrintedPolicy(t *testing.T) {
	for name, o := range map[string]awssim.Options{"Plain": {}, "Paged": {PageSize: 1, Behavior: awssim.Behavior{AlwaysMixedInstances: true}}} {
		t.Run(name, func(t *testing.T) {
			inCloud(t, o, func(t *testing.T, c *cloud) {
				t.Helper()
				if err := c.run(t, flags{}, "yes\n", nil); err != nil {
					t.Error(err)
				}
				c.wantSaid(t, `(?s)creates and then deletes.*AWS::IAM::Role.*Go on\?`, `confirmed +NodeGroups/Roll `, ` 0 not confirmed, 2 not checked`)
				c.wantClean(t)
			})
		})
	}
}

func TestNothingIsCreatedWithoutConsent(t *testing.T) {
	inCloud(t, awssim.Options{}, func(t *testing.T, c *cloud) {
		t.Helper()
		if err := c.run(t, flags{}, "", nil); err == nil || c.stack != nil || len(c.Calls()) != 1 {
			t.Errorf("got %v, after the calls %v", err, c.Calls())
		}
	})
}

func TestAFailedRollIsReportedAndCleanedUp(t *testing.T) {
	inCloud(t, awssim.Options{}, func(t *testing.T, c *cloud) {
		t.Helper()
		c.Fail(awssim.Fault{Match: awssim.Match{Work: awssim.VersionUpdate}, Code: "NodeCreationFailure", Always: true})
		if err := c.run(t, flags{Yes: true}, "", nil); err == nil {
			t.Error("the run succeeded")
		}
		c.wantSaid(t, `NOT CONFIRMED +NodeGroups/Roll .*\n.*NodeCreationFailure`, `not checked +NodeGroups/RollTarget`)
		c.wantClean(t)
	})
}

func TestAnInterruptedRunCleansUp(t *testing.T) {
	inCloud(t, awssim.Options{}, func(t *testing.T, c *cloud) {
		t.Helper()
		err := c.run(t, flags{Yes: true}, "", func(ctx context.Context) context.Context {
			ctx, interrupt := context.WithCancel(ctx)
			c.AddHook(awssim.Hook{After: func(_ context.Context, call awssim.Call) error {
				if call.Operation == "UpdateNodegroupVersion" {
					interrupt()
				}
				return nil
			}})
			return ctx
		})
		if err == nil || !strings.Contains(err.Error(), "interrupted") {
			t.Errorf("got %v", err)
		}
		c.wantClean(t)
	})
}

func TestWhatCouldNotBeDeletedIsNamedAndCleanedLater(t *testing.T) {
	inCloud(t, awssim.Options{}, func(t *testing.T, c *cloud) {
		t.Helper()
		allow := c.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if call.Operation == "DeleteNodegroup" {
				return awssim.Denied(call.Service)
			}
			return nil
		}})
		_, id, named := strings.Cut(fmt.Sprint(c.run(t, flags{Yes: true}, "", nil)), "--clean ")
		if !named || c.deleted {
			t.Fatalf("want the way to clean up, and the node role kept; stack deleted: %t", c.deleted)
		}
		allow()
		if err := c.run(t, flags{Clean: id}, "", nil); err != nil {
			t.Error(err)
		}
		c.wantClean(t)
	})
}
